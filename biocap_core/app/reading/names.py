"""What people call their columns, and the words that they write in them. It is all data.

Everything is spelled as `name_key` spells it: in lower case, without spaces or punctuation.
"""

import re


def joined(starts: str, ends: str = "-") -> frozenset[str]:
    """Each start joined to each end, where ``-`` is nothing: "cam", "- id" give cam and camid."""
    return frozenset((a + b).strip("-") for a in starts.split() for b in ends.split())


def words(name: str) -> list[str]:
    """The words of a name: ``probeQuality`` and ``probe_quality`` both give two."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


# Samples and people.

PERSON_NAMES = joined("label person subject identity class user speaker individual", "- s id name")
PERSON_NAMES |= joined("pid pids spk spkid")
#: In an archive, as scikit-learn and MATLAB's users call them.
PERSON_ARRAY_NAMES = PERSON_NAMES | joined("y gnd target targets people identities")
CLASS_LIST_NAMES = joined("classes classnames targetnames labelnames")
SAMPLE_NAMES = joined("sample image img file utt utterance template", "- id name path")
SAMPLE_NAMES |= joined("id ids path key imagefile")
FEATURE_NAMES = joined("feature feat fea embedding emb vector descriptor x data", "- s")
#: What pandas calls the index that it wrote.
INDEX_NAMES = joined("- index unnamed0")
#: Numbers in a table of samples that only count or date them.
COUNTER_NAMES = joined("sample image capture session row frame trial file", "- id no number index")
COUNTER_NAMES |= joined("unnamed0 fold timestamp date name") | SAMPLE_NAMES
#: Last words of columns that tell about a capture or a run, and measure no person.
CIRCUMSTANCES = joined(
    "quality time timestamp date elapsed latency duration ms sec secs seconds threshold age "
    "gender sex session camera cam camid sensor device fold split"
)
#: A series of columns with such a name is one whole embedding.
EMBEDDING_NAMES = joined("embedding emb vector descriptor", "- s")
#: Words in the names of what a detector writes beside an embedding.
DETECTOR_WORDS = joined(
    "bbox box rect x y w h width height left top right bottom xmin ymin xmax ymax det detection "
    "confidence conf landmark landmarks kps keypoints yaw pitch roll pose"
)
MASK_WORDS = joined("mask masks valid")
#: Columns that say which of a person's eyes, fingers or the like a sample shows.
TRAITS = joined("eye iris ear hand palm finger fgp laterality side position")
TRAIT_NAMES = joined(" ".join(TRAITS), "- s id side position index no")
TRAIT_NAMES -= joined("side position", "- s id index no")  # These may as well be of a pose.
# The sides of a protocol for samples.

SPLIT_NAMES = joined("split subset partition", "- s name") | joined("istest istrain")
SIDE_COLUMN_NAMES = SPLIT_NAMES | joined("side set role usage purpose phase", "- s name")
_GALLERY_WORDS = joined(
    "gallery gal g enrol enroll enrolled enrolment enrollment reference ref", "- s"
)
_GALLERY_WORDS |= joined("registration register registered distractor distractors")
_GALLERY_WORDS |= joined("boundingboxtest")  # Market-1501's
_PROBE_WORDS = joined("probe query queries q test search", "- s")
_PROBE_WORDS |= joined("verification verify identification identify authentication")
_PROBE_WORDS |= joined("prob prb questioned")
#: The side that each word stands for. Samples for training are on neither.
SIDE_OF_WORD = dict.fromkeys(_GALLERY_WORDS, "gallery") | dict.fromkeys(_PROBE_WORDS, "probe")
SIDE_OF_WORD |= dict.fromkeys(joined("train training val valid validation dev"), "")
SIDE_OF_WORD |= dict.fromkeys(joined("background cohort ubm world"), "")
SIDE_OF_WORD |= dict.fromkeys(joined("boundingboxtrain gtbbox gtquery"), "")
#: The words that tell of a protocol wherever they stand.
PROTOCOL_WORDS = joined(
    "gallery enrol enroll enrolled enrolment enrollment probe probes query queries"
)
#: As one of a column's two values, these may tell of one too.
LOOSE_PROTOCOL_WORDS = joined("reference template known")
#: Columns of flags, by the side that they are true for.
SIDE_OF_FLAG = {
    start + word: side
    for start in ("", "is", "in", "for")
    for word, side in (SIDE_OF_WORD | {"template": "gallery"}).items()
    if side and len(word) > 2 and word not in ("test", "registered", "prob")
}


def side_in(name: str) -> str | None:
    """What `SIDE_OF_WORD` gives for a name such as ``gallery_set`` or ``query2``, or None."""
    first = re.sub(r"\d.*", "", "".join(words(name)[:1]))
    return SIDE_OF_WORD.get("".join(words(name)), SIDE_OF_WORD.get(first))


# The two samples of a comparison.

_PROBES, _GALLERIES = "probe query search", "gallery candidate reference ref bioref enrolled model"
_MORE_PROBES = f"{_PROBES} q prb test topic segment"
_MORE_GALLERIES = f"{_GALLERIES} g gal cand enrol enroll enrolment enrollment doc document neighbor"
_MORE_GALLERIES += " template"
_ID_ENDS = "- id name label key file image sample sampleid template templateid"
_MORE_ID_ENDS = (
    f"{_ID_ENDS} path filename filepath imagepath imageid img url utt wav idx index no referenceid"
)
_SUBJECT_ENDS = "subject subjectid person personid identity"
_MORE_SUBJECT_ENDS = f"{_SUBJECT_ENDS} subj sub pid speaker speakerid spk class user userid"


# Alone, such a column names the sample, as in bob's files. Beside an ID, it names the person.
_PROBE_LABELS, _GALLERY_LABELS = joined(_MORE_PROBES, "label"), joined(_MORE_GALLERIES, "label")
_LABELS = _PROBE_LABELS | _GALLERY_LABELS


def _by_preference(usual: frozenset[str], rarer: frozenset[str]) -> list[frozenset[str]]:
    # bob's files have both probe_key and probe_template_id.
    with_id = frozenset(name for name in usual if name.endswith("id"))
    return [with_id, usual - _LABELS, rarer - _LABELS - {"q", "g"}]


#: For each role, sets of names. A later set is tried only if the earlier ones find no column.
ROLE_NAMES = {
    "probe": _by_preference(joined(_PROBES, _ID_ENDS), joined(_MORE_PROBES, _MORE_ID_ENDS)),
    "gallery": _by_preference(joined(_GALLERIES, _ID_ENDS), joined(_MORE_GALLERIES, _MORE_ID_ENDS)),
    "probe_subject": _by_preference(
        joined(_PROBES, _SUBJECT_ENDS) | {"realid", "trueid"},
        joined(_MORE_PROBES, _MORE_SUBJECT_ENDS),
    ),
    "gallery_subject": _by_preference(
        joined(_GALLERIES, _SUBJECT_ENDS) | {"claimedid"},
        joined(_MORE_GALLERIES, _MORE_SUBJECT_ENDS),
    ),
}
for _side, _labels in (("probe", _PROBE_LABELS), ("gallery", _GALLERY_LABELS)):
    ROLE_NAMES[_side].append(_labels)
    ROLE_NAMES[f"{_side}_subject"].append(_labels)
ANY_ROLE_NAME = {role: frozenset().union(*names) for role, names in ROLE_NAMES.items()}
SUBJECT_NAMES = joined(_SUBJECT_ENDS) | joined("identityid")
_PAIRED = {
    "": " ".join(SAMPLE_NAMES | joined("idx index face imagenum audio wav")),
    "_subject": " ".join(PERSON_NAMES | {"name"}),
}
#: Columns such as ``img1`` and ``img2``, which do not say which is the probe.
PAIRED_NAMES = {
    side + role: joined(starts, " ".join(joined(marks, "- id name path")))
    for role, starts in _PAIRED.items()
    for side, marks in (("probe", "1 a x"), ("gallery", "2 b y"))
}
#: Names of the gallery's column which say that the rows are what a search returned.
CANDIDATE_NAMES = joined("candidate cand neighbor", f"{_MORE_ID_ENDS} {_MORE_SUBJECT_ENDS}")
NEIGHBOUR_NAMES = joined("i idx ids index indices labels neighbors neighbours")
#: A speaker's enrolled model, or else the network that gave the score.
MODEL_NAMES = joined("model", "- name")
SURE_MATCHER_NAMES = joined(
    "matcher algorithm algo modality backbone encoder extractor comparator", "- name id version"
)
MATCHER_NAMES = SURE_MATCHER_NAMES | joined(
    "system method vendor engine checkpoint sdk",
    "- name id version",
)
#: Words in the names of columns whose numbers could tell matchers apart.
VERSIONS = MATCHER_NAMES | MODEL_NAMES | joined("version run epoch experiment config")
#: Words in the names of columns that tell samples or people apart, and never matchers.
SAMPLE_WORDS = (
    CIRCUMSTANCES | joined(f"{_MORE_PROBES} {_MORE_GALLERIES} sample image") - MODEL_NAMES
)
SAMPLE_WORDS |= joined("race ethnicity skin group attempt capture entry frame video visit")
SAMPLE_WORDS |= joined("dataset subset site region country language condition lighting pose source")
TRIAL_NAMES = joined("trial pair", "- id")
ROW_NUMBER_NAMES = INDEX_NAMES | TRIAL_NAMES | joined("id idx no row line rowid comparisonid")
FOLD_NAMES = joined("fold", "- id no")


def setting_names(side: str, setting: str) -> frozenset[str]:
    """Names for the column of ``"probe"`` or ``"gallery"`` that holds, say, the ``camera``."""
    starts = _MORE_PROBES if side == "probe" else _MORE_GALLERIES
    return joined(starts, f"{setting} {setting}s {setting}id {setting}ids") | joined(
        setting, f"{starts} {'1 a' if side == 'probe' else '2 b'}"
    )


# What a matcher gives, and what stands beside it.

VALUE_NAMES = joined("score scores similarity distance dist")
RANK_NAMES = joined("rank ranks ranking position topk")
#: What marks a row as the header of scores. A bare word such as ``test`` could be data.
SCORE_HEADER_NAMES = VALUE_NAMES.union({"rank"}, *ANY_ROLE_NAME.values()) - (
    joined(f"{_MORE_PROBES} {_MORE_GALLERIES}") - joined(f"{_PROBES} {_GALLERIES}")
)
#: Last words of further columns beside scores that are no matcher's.
RUN_WORDS = (
    CIRCUMSTANCES | DETECTOR_WORDS | joined("gap status batch year position nfiq shift count at")
)
#: Words in the names of columns that say whether a comparison could be made.
STATUS_WORDS = joined("status error err code success ok failed failure exception message")
COUNT_WORDS = joined("count counts n num freq frequency occurrences weight")
#: Words in the names of columns that were worked out from a matrix's scores, and stand beside them.
OUTCOME_WORDS = VALUE_NAMES | RANK_NAMES | joined("best top margin confidence correct hit label")
OUTCOME_WORDS |= joined("pred predicted prediction decision genuine mate truth time")
DECISION_NAMES = joined("- is y", "pred predicted prediction decision accept accepted correct hit")
BOOKKEEPING_NAMES = INDEX_NAMES | TRIAL_NAMES | joined("idx id row")
BOOKKEEPING_NAMES |= joined(
    "comparison job record request transaction return error exit status", "id code"
)
#: Columns of candidate lists that are false in the rows which only fill a list up, as in FRTE.
ASSIGNED_NAMES = joined("- is", "assigned")
#: Words of which the title of a sheet without data is made.
NOTES_SHEET_NAMES = joined(
    "note notes readme read me info information about legend comments description settings "
    "parameters config changelog cover summary"
)

# Which comparisons are mated.

GRADE_NAMES = joined("relevant relevance rel grade judgment judgement qrel")
#: These may as well be what the matcher decided.
MATCH_NAMES = joined("- is", "match")
MATED_NAMES = GRADE_NAMES | MATCH_NAMES
MATED_NAMES |= joined(
    "- is", "mate mated genuine same sameperson samespeaker sameid target targettype"
)
MATED_NAMES |= joined(
    "label labels lab truth groundtruth gt y ytrue truelabel class actual actuals"
)
NON_MATED_NAMES = joined("- is", "impostor imposter nonmate nonmated nonmatch nontarget different")
#: Cells that say what they mean under any heading.
VERDICTS = dict.fromkeys(
    joined("target tgt genuine gen same mate mated client relevant intra"), 1.0
)
VERDICTS |= dict.fromkeys(
    joined("nontarget nontgt impostor imposter imp different diff nonmate nonmated")
    | joined("notrelevant nonrelevant irrelevant inter"),
    0.0,
)
#: Cells that need the heading: a matcher's decision is written in the same way.
YES_AND_NO = dict.fromkeys(joined("true yes y t match pos positive g wahr vrai verdadero"), 1.0)
YES_AND_NO |= dict.fromkeys(
    joined("false no n f nonmatch nomatch mismatch neg negative i falsch faux falso"), 0.0
)

# Attacks.

ATTACK_NAMES = joined(
    "- probe query test",
    "attack attacktype attackid attacklabel spoof spooftype paitype paispecies",
)
ATTACK_NAMES |= joined(
    "isattack isspoof isfake attackkind attackname presentation presentationtype padlabel"
)
ATTACK_NAMES |= joined("- is", "forgery forged forgerytype morph morphed deepfake")
BONA_FIDE_NAMES = joined("- is probeis", "bonafide live") | joined("liveness isreal")
ATTACK_WORDS = joined("spoof spoofed attack fake replay morph deepfake print photo")
ATTACK_WORDS |= joined("forged forgery skilledforgery silicone synthetic tts voiceclone")
#: These name attacks only beside a word such as ``live``: a real face may wear a mask.
ARTEFACT_WORDS = joined("mask printed skilled gelatin gelatine latex playdoh glue woodglue ecoflex")
BONA_FIDE_WORDS = joined("- bonafide bf real live genuine authentic licit normal human noattack")
BONA_FIDE_WORDS |= joined("original skin randomforgery")
BONA_FIDE_WORDS |= joined("zeroeffort impostor imposter target nontarget")

# Files, columns or arrays that hold the scores of one kind of comparison alone.

_OF_MATED = joined("genuine genuines gen mated mate mates target targets tar client clients")
_OF_MATED |= joined("positive positives pos match matches authentic true")
_OF_NON_MATED = joined("impostor impostors imposter imposters imp false")
_OF_NON_MATED |= joined("negative negatives neg mismatch non") | joined("non", " ".join(_OF_MATED))
_KINDS = dict.fromkeys(_OF_MATED, True) | dict.fromkeys(_OF_NON_MATED, False)
# These may as well be said of a camera or a session, and so need one of `_OF_PEOPLE` or no word.
_LOOSE_KINDS = {"same": True, "intra": True, "different": False, "diff": False, "inter": False}
_OF_PEOPLE = PERSON_NAMES | VALUE_NAMES | joined("people id pairs distances")


def kind_of_scores(name: str) -> tuple[bool, str] | None:
    """Whether a name says mated or non-mated, and its other words; None if it says neither.

    ``face_impostor_scores`` gives ``(False, "face")``.
    """
    spaced = re.sub(r"\bnon (?=\w)", "non", " ".join(words(name)))
    parts = list(filter(None, (re.sub(r"scores?$", "", part) for part in spaced.split())))
    is_of_people = _OF_PEOPLE.issuperset(set(parts) - set(_LOOSE_KINDS))
    kinds = _KINDS | _LOOSE_KINDS if is_of_people else _KINDS
    said = [part for part in parts if part in kinds]
    if len(said) != 1:
        return None
    return kinds[said[0]], "_".join(part for part in parts if part not in said)
