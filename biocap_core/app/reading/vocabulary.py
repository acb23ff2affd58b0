"""The usual names, and the layouts without a header, of each kind of input. It is all data.

Rules and layouts are tried in their order here.
"""

from biocap_core.app.options.values import SIDES, SPLIT_ROLES
from biocap_core.app.reading import contents, names
from biocap_core.app.reading.names import joined
from biocap_core.app.reading.roles import Layout, Usual, Vocabulary

_PAIR_ROLES = tuple(names.ROLE_NAMES)


def _pair(*roles: str) -> list[Usual]:
    # A rarer name, such as `test`, may as well be that of a matcher.
    return [
        Usual(role, usual - names.MODEL_NAMES, contents.anything if place < 2 else contents.ids)
        for role in roles
        for place, usual in enumerate(names.ROLE_NAMES[role])
    ]


def _plural(usual: frozenset[str]) -> frozenset[str]:
    return usual | {name + "s" for name in usual}


LABEL = (
    Usual("mated", (names.MATED_NAMES - names.MATCH_NAMES), contents.labels, "any"),
    Usual("mated", names.NON_MATED_NAMES, contents.labels, "any"),
    Usual("mated", None, contents.verdicts, "any"),
    Usual("mated", names.MATCH_NAMES, contents.labels, "any"),
)
_ATTACKS = (
    Usual("attack", names.ATTACK_NAMES | names.BONA_FIDE_NAMES, contents.ids, "all"),
    Usual("attack", None, contents.text, "all", word=joined("attack spoof pai")),
    Usual("attack", None, contents.attack_types, "all"),
)
_FOLD = Usual("fold", names.FOLD_NAMES, contents.ids, "any")
#: Names of the gallery's column that hold only where another names the probes.
LOOSE_GALLERY = (
    Usual("gallery", names.MODEL_NAMES, contents.several_names),
    Usual("gallery", joined("target match", "- id"), contents.several_names),
)
#: In a table with all the scores in one column, the one that says whose each is.
MATCHER = Usual("matcher", names.MODEL_NAMES | names.MATCHER_NAMES, contents.several_words)
#: The sides of a table whose columns do not say which is the probe.
PAIRED = [Usual(role, usual, contents.ids, "any") for role, usual in names.PAIRED_NAMES.items()]

SCORES = Vocabulary(
    stated=(*_PAIR_ROLES, "score", "rank", "mated", *SPLIT_ROLES, "fold", "matcher", "count"),
    usual=(
        *_pair(*_PAIR_ROLES),
        *LABEL,
        *_ATTACKS,
        _FOLD,
        Usual("assigned", names.ASSIGNED_NAMES, contents.flags),
    ),
    layouts=(
        Layout("TREC's", "probe:ids -:constant gallery:ids rank:whole score:numbers -:anything"),
        Layout("NIST's", "-:sexes gallery:ids -:decisions probe:ids score:numbers"),
        Layout("NIST's", "-:sexes gallery:ids probe:ids -:decisions score:numbers"),
        Layout("NIST's", "gallery:ids -:sexes probe:ids -:decisions score:numbers"),
        Layout("NIST's", "gallery:ids probe:ids -:sexes -:decisions score:numbers"),
        Layout(
            "ASVspoof's", "gallery:ids probe:ids attack:attack_types mated:verdicts score:numbers"
        ),
        Layout(
            "bob's", "gallery_subject:ids gallery:ids probe_subject:ids probe:ids score:numbers"
        ),
        Layout("Kaldi's", "gallery:ids probe:ids score:numbers mated:verdicts"),
        Layout("Kaldi's", "mated:verdicts gallery:ids probe:ids score:numbers"),
        Layout("Kaldi's", "score:numbers gallery:ids probe:ids mated:verdicts"),
        Layout("a plain", "probe:text rank:places gallery:text score:numbers"),
        Layout("bob's", "gallery_subject:whole probe_subject:whole probe:text score:numbers"),
        Layout("SpeechBrain's", "gallery:ids probe:ids mated:sure_labels score:numbers"),
        Layout("a plain", "probe:ids gallery:ids score:numbers mated:sure_labels"),
        Layout("VoxCeleb's", "mated:sure_labels probe:ids gallery:ids score:numbers"),
        Layout("VoxCeleb's", "score:numbers probe:ids gallery:ids mated:sure_labels"),
        Layout("VoxCeleb's", "score:fractions mated:sure_labels probe:ids gallery:ids"),
        Layout("VoxCeleb's", "mated:sure_labels score:fractions probe:ids gallery:ids"),
        Layout("bob's", "gallery_subject:ids probe_subject:ids probe:ids score:numbers"),
        Layout("a plain", "trial:distinct score:numbers mated:verdicts"),
        Layout("a plain", "trial:distinct score:fractions mated:sure_labels"),
        Layout("a plain", "trial:distinct mated:sure_labels score:numbers"),
        Layout("a plain", "mated:sure_labels trial:distinct score:numbers"),
        Layout("a plain", "score:fractions trial:distinct mated:sure_labels"),
        Layout("a plain", "score:fractions mated:sure_labels trial:distinct"),
        Layout("a plain", "-:ids score:numbers mated:verdicts"),
        Layout("a plain", "-:ids score:fractions mated:sure_labels"),
        Layout("a plain", "-:ids mated:verdicts score:numbers"),
        Layout("pyeer's", "probe:ids gallery:ids score:numbers"),
        Layout("VoxCeleb's", "score:numbers probe:ids gallery:ids"),
        Layout("a plain", "probe:ids score:fractions gallery:ids"),
        Layout("a plain", "score:numbers mated:sure_labels"),
        Layout("a plain", "mated:sure_labels score:numbers"),
        Layout("a plain", "trial:distinct score:fractions"),
        Layout("a plain", "-:ids score:fractions"),
        Layout("a plain", "score:fractions -:ids"),
        Layout("a plain", "-:text score:numbers"),
        Layout("a plain", "score:numbers -:text"),
        Layout("a plain", "score:numbers"),
    ),
)

#: What the first column of a matrix is called, when it holds the probes' IDs.
ROW_ID_NAMES = names.ANY_ROLE_NAME["probe"] | names.ANY_ROLE_NAME["probe_subject"]
ROW_ID_NAMES |= names.INDEX_NAMES | names.SUBJECT_NAMES | {"id"}

MATRIX = Vocabulary(
    stated=("probe", "probe_subject"),
    usual=(Usual("attack", names.ATTACK_NAMES | names.BONA_FIDE_NAMES, contents.ids, "all"),),
)

SCORE_ARRAYS = Vocabulary(
    stated=(*_PAIR_ROLES, "person", "id", "score", "mated", *SPLIT_ROLES),
    usual=(
        Usual("mated", names.MATED_NAMES | joined("mask matches mates"), contents.wide_matrix),
        *(
            Usual(role, _plural(usual), if_several="any")
            for role, preferred in names.ROLE_NAMES.items()
            for usual in preferred
        ),
        Usual("person", names.PERSON_NAMES | {"y", "gnd"}, if_several="agree"),
        Usual("id", joined("ids names files paths"), if_several="any"),
    ),
)

_MATE_SUBJECTS = names.SUBJECT_NAMES.union(*(names.ANY_ROLE_NAME[f"{s}_subject"] for s in SIDES))
_PROBE_OF_TRUTH = (*_pair("probe"), Usual("probe", {"id"}))
#: A truth's column of mates, by preference. The third holds people, and the others gallery IDs.
MATE = (
    *_pair("gallery"),
    Usual("gallery", names.MODEL_NAMES),
    Usual("gallery", joined("mate mateid")),
    Usual("person", _MATE_SUBJECTS),
    Usual("gallery", joined("truth match label")),
)
TRUTH_HEADER_NAMES = names.SCORE_HEADER_NAMES.union(
    *(rule.names or () for rule in (*_PROBE_OF_TRUTH, *MATE)), names.TRIAL_NAMES
)

TRUTH = Vocabulary(
    stated=(*_PAIR_ROLES, "person", "mated", "fold"),
    by_number=("mated",),
    usual=(*_PROBE_OF_TRUTH, *_ATTACKS[:2], _FOLD),
    layouts=(
        Layout("ASVspoof's", "gallery:ids probe:ids attack:attack_types mated:verdicts"),
        Layout("Kaldi's", "gallery:ids probe:ids -:anything mated:verdicts"),
        Layout("Kaldi's", "gallery:ids probe:ids mated:verdicts -:anything"),
        Layout("TREC's", "probe:ids -:constant gallery:ids mated:whole"),
        Layout("Kaldi's", "gallery:ids probe:ids mated:verdicts"),
        Layout("Kaldi's", "mated:verdicts gallery:ids probe:ids"),
        Layout("a plain", "probe:anything gallery:anything mated:sure_labels"),
        Layout("VoxCeleb's", "mated:sure_labels probe:anything gallery:anything"),
        Layout("a plain", "probe:anything gallery:anything mated:flags"),
        Layout("VoxCeleb's", "mated:flags probe:anything gallery:anything"),
        Layout("a plain", "probe:anything mated:flags gallery:anything"),
        Layout("a plain", "trial:distinct mated:verdicts"),
        Layout("pyeer's", "probe:anything gallery:anything"),
        Layout("a plain", "mated:labels"),
    ),
)
#: A key's column that judges each pair. BEIR's qrels call their grades ``score``.
JUDGEMENT = (*LABEL, Usual("mated", {"score"}, contents.grades), _ATTACKS[2])

#: What may stand beside the samples, or in their labels, and say who is compared with whom.
SIDES_AND_ATTACKS = (
    Usual("side", names.SIDE_COLUMN_NAMES, contents.some_sides),
    Usual("side", names.SIDE_OF_FLAG, contents.both_flags, "agree"),
    Usual("side", None, contents.both_sides),
    *_ATTACKS,
)

LABELS_HEADER_NAMES = names.PERSON_NAMES | names.SAMPLE_NAMES | {"name", "y"}
LABELS = Vocabulary(
    stated=("person", "id"),
    by_number=("person", "id"),
    usual=(
        Usual("person", {"person"}),
        Usual("person", names.PERSON_NAMES, if_several="agree"),
        Usual("id", {"id"}),
        Usual("id", names.SAMPLE_NAMES, if_several="any"),
    ),
    layouts=(
        Layout("Kaldi's", "id:numbered person:varied"),
        Layout("a plain", "person:varied id:numbered"),
        Layout("a plain", "person:anything"),
    ),
)

SAMPLE_TABLE = Vocabulary(stated=("person", "id", "side", "mask", "features"), usual=())

SAMPLE_ARRAYS = Vocabulary(
    stated=("person", "id", "side", "mask", "features"),
    by_number=(),
    usual=(
        Usual("mask", None, contents.wide_matrix, word=names.MASK_WORDS),
        Usual("features", {"features"}, contents.wide_matrix),
        Usual("features", names.FEATURE_NAMES, contents.wide_matrix),
        Usual("features", None, contents.wide_matrix),
        Usual("features", names.FEATURE_NAMES, contents.matrix),
        Usual("features", None, contents.matrix),
    ),
)
SAMPLE_ID_ARRAY = Usual("id", _plural(names.SAMPLE_NAMES), contents.distinct, "any")
