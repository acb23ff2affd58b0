"""The roles in a table with a row for each comparison, if it is one."""

from dataclasses import replace
from itertools import islice

from biocap_core.app.options.values import SIDES
from biocap_core.app.reading import contents, names
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.roles import Roles, Usual, Vocabulary, resolve
from biocap_core.app.reading.tables import Field, Table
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
    vocabulary = SCORES.with_first(*side_facts(request))
    if len(numbers) > _MOST_UNNAMED_MATCHERS:
        # The type of each of a matrix's many columns is not worth finding.
        named = [rule for rule in vocabulary.usual if rule.names is not None]
        if lacking_sides(_by_names(table, replace(vocabulary, usual=named), request)):
            return None
    roles = _by_names(table, vocabulary, request)
    if not lacking_sides(roles):
        return roles
    if not any(table.header):
        return roles if "score" in roles else None
    if not numbers or _is_matrix(roles, numbers):
        return None
    return _by_types(roles, request)


def _by_names(table: Table, vocabulary: Vocabulary, request: Request) -> Roles:
    """The roles by the usual names, and then by those that need their context."""
    roles = _resolved(table, vocabulary, request)
    if "probe" not in lacking_sides(roles):
        is_open = _has_value_name(table) and lacking_sides(roles)
        people = len(roles["gallery_subject"].ids.categories) if "gallery_subject" in roles else 0
        models = (column for column in roles.free if column.key in names.MODEL_NAMES)
        # Fewer models than people are networks, and not enrolments.
        if all(len(column.ids.categories) >= people for column in models):
            roles.follow(LOOSE_GALLERY if is_open else LOOSE_GALLERY[:1])
    _follow_stated_pair(roles)
    # A matrix's gallery may be called person1, person2 and so on.
    keys = {column.key for column in table.fields}
    is_series = any(key[:-1] + "3" in keys for key in keys & _FIRSTS_OF_A_PAIR)
    if len(lacking_sides(roles)) < 2 or is_series:
        return roles
    paired = replace(roles, places=dict(roles.places), layout=UNORDERED)
    paired.follow(PAIRED)
    has_scores = "score" in paired or any(map(contents.numbers, paired.free))
    return paired if has_scores and not lacking_sides(paired) else roles


def _has_value_name(table: Table) -> bool:
    return any(column.key in names.VALUE_NAMES for column in table.fields)


def _is_matrix(roles: Roles, numbers: list[Field]) -> bool:
    """Whether its corner is blank, or the same IDs stand down a column and along the header."""
    table, headings = roles.table, [column.name for column in numbers]
    texts = filter(contents.text, table.fields)
    if any(2 * column.ids.categories.isin(headings).sum() > len(headings) > 1 for column in texts):
        return True
    has_corner = not table.header[0] and len(numbers) == table.width - 1
    return has_corner and not _has_value_name(table) and "mated" not in roles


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


def _by_types(roles: Roles, request: Request) -> Roles | None:
    """Give the sides to the columns of text; or else take a list of scores without IDs."""
    lacking, texts = lacking_sides(roles), _possible_ids(roles)
    if len(texts) == len(lacking) and (len(lacking) == 2 or texts[0].name):
        for side, column in zip(lacking, texts, strict=True):
            roles.give(side, [column])
        return replace(roles, layout=UNORDERED) if len(lacking) == 2 else roles
    return _as_list(roles, len(texts), request) if len(lacking) == 2 and len(texts) <= 1 else None


def _as_list(roles: Roles, text_columns: int, request: Request) -> Roles | None:
    """The roles of a list of scores without IDs, alone or each with its label; else None."""
    roles.follow([Usual("trial", names.TRIAL_NAMES, contents.distinct, "any")])
    width = roles.table.width
    has_score = _has_value_name(roles.table) or request.trials or "score" in roles
    if "mated" not in roles:
        # New trials have no labels, and no column of probes' IDs as a matrix has.
        has_row_ids = contents.distinct(roles.table.fields[0]) and "trial" not in roles
        are_new = request.trials and not request.labelled and not has_row_ids
        is_list = width == 1 or are_new or request.one_kind or (request.has_truth and has_score)
        return roles if is_list else None
    are_scores = all(column.has_fractions or column.key in _BESIDE_SCORES for column in roles.free)
    return (
        roles if has_score or are_scores or "trial" in roles or width == 2 + text_columns else None
    )


def _possible_ids(roles: Roles) -> list[Field]:
    """The free columns of text, by name, so that the order of the columns does not matter."""
    no_ids = names.TRIAL_NAMES | names.MATCHER_NAMES
    if "probe" in roles and roles["probe"].is_unique and not _has_value_name(roles.table):
        no_ids |= names.SUBJECT_NAMES  # In a matrix, the probes' people may follow their IDs.
    texts = [column for column in roles.free if contents.text(column) and column.key not in no_ids]
    if len(texts) != len(lacking_sides(roles)):
        texts = [column for column in texts if not contents.constant(column)]
    return sorted(texts, key=lambda column: column.key)
