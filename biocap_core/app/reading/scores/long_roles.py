"""The roles in a table with a row for each comparison, if it is one."""

from dataclasses import replace
from itertools import islice

from biocap_core.app.options.values import SIDES
from biocap_core.app.reading import contents, names
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.roles import Roles, Usual, Vocabulary, resolve
from biocap_core.app.reading.tables import Table
from biocap_core.app.reading.tables.ids import name_key
from biocap_core.app.reading.vocabulary import LOOSE_GALLERY, PAIRED, SCORES

#: In `Roles.layout`: nothing says which of the two columns of IDs holds the probes.
UNORDERED = "an unordered"
# A table with more columns of numbers than this is a matrix, unless its names say otherwise.
_MOST_UNNAMED_MATCHERS = 8
_BESIDE_SCORES = names.DECISION_NAMES | names.BOOKKEEPING_NAMES
_FIRSTS_OF_A_PAIR = names.PAIRED_NAMES["probe"] | names.PAIRED_NAMES["probe_subject"]


def side_facts(request: Request) -> list[Usual]:
    """The columns or arrays that --apart and --group name: ``probe_camera``, ``gender``."""
    usual = []
    if request.setting:
        key = name_key(request.setting)
        usual += [
            Usual(f"{side}_setting", names.setting_names(side, spelling))
            for spelling in (key, key[:3])
            for side in SIDES
        ]
    if request.group:
        key = name_key(request.group)
        usual += [Usual("group", names.setting_names("probe", key)), Usual("group", {key})]
    return usual


def lacking_sides(roles: Roles) -> list[str]:
    """The sides that no column names, by sample or by person."""
    return [side for side in SIDES if side not in roles and f"{side}_subject" not in roles]


def long_roles(table: Table, request: Request) -> Roles | None:
    """The roles of all but the matchers' columns; None for a matrix."""
    numbers = list(islice(filter(contents.numbers, table.fields), _MOST_UNNAMED_MATCHERS + 1))
    is_wide = len(numbers) > _MOST_UNNAMED_MATCHERS
    vocabulary = SCORES.with_first(*side_facts(request))
    # A matrix's gallery may be called person1, person2 and so on.
    keys = {column.key for column in table.fields}
    is_series = any(key[:-1] + "3" in keys for key in keys & _FIRSTS_OF_A_PAIR)
    pairing = [] if is_series else PAIRED
    if is_wide:  # The type of each of a matrix's many columns is not worth finding.
        usual = [rule for rule in (*vocabulary.usual, *LOOSE_GALLERY) if rule.names is not None]
        if lacking_sides(_resolved(table, replace(vocabulary, usual=[*usual, *pairing]), request)):
            return None
    roles = _resolved(table, vocabulary, request)
    if "probe" not in lacking_sides(roles):
        has_score = any(column.key in names.VALUE_NAMES for column in table.fields)
        roles.follow(LOOSE_GALLERY[: 2 if has_score and lacking_sides(roles) else 1])
    _follow_stated_pair(roles)
    if not lacking_sides(roles) or not any(table.header):
        return roles if "score" in roles or not lacking_sides(roles) else None
    if len(lacking_sides(roles)) == 2:
        paired = replace(roles, places=dict(roles.places), layout=UNORDERED)
        paired.follow(pairing)
        if not lacking_sides(paired) and (
            "score" in paired or any(map(contents.numbers, paired.free))
        ):
            return paired
    headings = [column.name for column in numbers]
    texts = filter(contents.text, table.fields)
    if any(2 * column.ids.categories.isin(headings).sum() > len(headings) > 1 for column in texts):
        return None  # The same IDs stand down a column and along the header.
    has_value_name = any(column.key in names.VALUE_NAMES for column in table.fields)
    has_corner = not table.header[0] and len(numbers) == table.width - 1
    if not numbers or (has_corner and not has_value_name and "mated" not in roles):
        return None
    return _by_types(roles, has_value_name, request)


def _resolved(table: Table, vocabulary: Vocabulary, request: Request) -> Roles:
    if request.has_truth:
        # With a key, a number is meant for that, and so is a name that the scores also have.
        vocabulary = replace(vocabulary, by_number={"ignore", *vocabulary.stated} - {"mated"})
    roles = resolve(table, vocabulary, request.columns)
    if request.has_truth and "mated" in roles.stated and not contents.labels(roles["mated"]):
        del roles.places["mated"]
        roles.stated.remove("mated")
    return roles


def _follow_stated_pair(roles: Roles) -> None:
    """Once ``file2`` is said to be the probe, ``subject2`` is its person."""
    for side in roles.stated.intersection(SIDES):
        for mark in SIDES:
            if roles[side].key in names.PAIRED_NAMES[mark]:
                subjects = names.PAIRED_NAMES[f"{mark}_subject"]
                roles.follow([Usual(f"{side}_subject", subjects, contents.ids, "any")])


def _by_types(roles: Roles, has_value_name: bool, request: Request) -> Roles | None:
    """Give the sides to the columns of text; or else take a list of scores without IDs."""
    lacking = lacking_sides(roles)
    no_ids = names.TRIAL_NAMES | names.MATCHER_NAMES
    texts = [column for column in roles.free if contents.text(column) and column.key not in no_ids]
    texts = [
        column for column in texts if len(texts) == len(lacking) or not contents.constant(column)
    ]
    if "probe" in roles and roles["probe"].is_unique and not has_value_name:
        # In a matrix, the probes' people may follow their IDs.
        texts = [column for column in texts if column.key not in names.SUBJECT_NAMES]
    if len(texts) == len(lacking) and (len(lacking) == 2 or texts[0].name):
        # By name, so that the order of the columns does not matter.
        for side, column in zip(lacking, sorted(texts, key=lambda column: column.key), strict=True):
            roles.give(side, [column])
        return replace(roles, layout=UNORDERED) if len(lacking) == 2 else roles
    if len(lacking) < 2 or len(texts) > 1:
        return None
    roles.follow([Usual("trial", names.TRIAL_NAMES, contents.distinct, "any")])
    has_score = has_value_name or request.trials or "score" in roles
    has_score |= (
        all(column.has_fractions or column.key in _BESIDE_SCORES for column in roles.free)
        and "mated" in roles
    )
    is_plain = has_score or "trial" in roles or roles.table.width == 2 + len(texts)
    is_labelled = "mated" in roles or (request.has_truth and has_score)
    is_list = roles.table.width == 1 or request.one_kind or (is_labelled and is_plain)
    return roles if is_list else None
