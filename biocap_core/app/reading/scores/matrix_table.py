"""A score table with a row for each probe, and a column for each gallery entry."""

import re
from collections import Counter
from dataclasses import replace
from string import digits

import numpy as np

from biocap_core.app.reading import contents, names
from biocap_core.app.reading.attacks import without_attacks
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.comparisons import Comparisons
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.roles import FileReading, Roles, Usual, resolve
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.scores.long_roles import side_facts
from biocap_core.app.reading.scores.repeats import exact_repeats
from biocap_core.app.reading.tables import Field, Table
from biocap_core.app.reading.tables.ids import id_text, name_key
from biocap_core.app.reading.tables.numbers import is_fraction, is_number
from biocap_core.app.reading.vocabulary import MATRIX, ROW_ID_NAMES
from biocap_core.errors import InputError

_EXPECTED = (
    "expected a matrix with gallery IDs in its first row and probe IDs in its first column, or "
    "columns named probe, gallery and score"
)
_NAME_THEM = "name them, as in --column probe=NAME --column gallery=NAME --column score=NAME"
_GALLERY_NAMES = names.ANY_ROLE_NAME["gallery"] | names.ANY_ROLE_NAME["gallery_subject"]
_GALLERY_NAMES |= names.joined("galleries references candidates")
_PROBE_NAMES = names.ANY_ROLE_NAME["probe"] | names.ANY_ROLE_NAME["probe_subject"]
_SUBJECT_NAMES = names.ANY_ROLE_NAME["probe_subject"] | names.SUBJECT_NAMES
# These may be somebody's name or initials.
_FACT_WORDS = names.CIRCUMSTANCES - {"cam", "ms", "sec"}
_FACT_WORDS |= names.VALUE_NAMES | names.RANK_NAMES
_OUTCOME_WORDS = names.OUTCOME_WORDS | names.joined("max min true is match ms s")


def table_matrix(table: Table, request: Request) -> Comparisons:
    """The matrix, with the probes in its rows whichever way the file has it."""
    bare = _without_ids(table, request)
    if bare is not None:
        return bare.transposed() if request.transpose else bare
    roles = without_attacks(_roles(table, request), request)
    table, columns = roles.table, roles.all("gallery")
    corner = roles["probe" if "probe" in roles else "probe_subject"]
    _check_header(table, corner, columns)
    probes = corner.texts
    table.refuse_rows(probes == "", "the probe's ID is empty")
    entries = _spelled_as_rows([id_text(column.name) for column in columns], probes, table, request)
    values = _values(table, columns, probes, entries)
    rows = Roster(probes, roles.texts("probe_subject"), groups=roles.texts("group"))
    matrix = Comparisons(table.name, rows, Roster(entries), values)
    if "probe" not in roles or (np.array_equal(probes, entries) and not corner.is_unique):
        # The rows are labelled by person, so each is a sample without an ID.
        rows = replace(Roster.numbered(len(probes), probes), groups=rows.groups)
        people = Roster.numbered(len(entries), entries)
        is_square = np.array_equal(probes, entries)
        matrix = replace(matrix, probes=rows, entries=people, has_one_roster=is_square)
        is_turned = request.transpose
    else:
        is_turned = _rows_are_the_gallery(roles, matrix, request)
    del roles.places["gallery"]
    _account(roles, columns, is_turned, request)
    if is_turned:
        if not matrix.entries.index.is_unique:
            matrix = replace(matrix, entries=Roster.numbered(len(entries), entries))
        return matrix.transposed()
    if matrix.probes.index.is_unique:
        return matrix
    _, first, inverse = np.unique(corner.ids.codes, return_index=True, return_inverse=True)
    advice = (
        f"remove one; or, if that column names people, pass "
        f"{column_option('probe_subject', corner.place + 1)}; or, if each row is one comparison, "
        f"{_NAME_THEM}"
    )
    keep = ~exact_repeats(table, values, first[inverse], advice, request.notes)
    return matrix.of_samples(keep, np.ones(len(entries), dtype=bool))


def _account(roles: Roles, entries: list[Field], is_turned: bool, request: Request) -> None:
    roles.give("entries", entries)
    layout = f"a matrix with a {'column' if is_turned else 'row'} for each probe"
    request.account_for(roles, layout)
    del request.readings[-1].roles["entries"]  # Their names are IDs.


def _roles(table: Table, request: Request) -> Roles:
    """The probes' IDs, any facts about them, and the role ``gallery`` for each column of scores."""
    roles = resolve(table, MATRIX, request.columns)
    if "probe" not in roles and roles.places.get("probe_subject") != [0]:
        roles.give("probe", _row_ids(roles))
    roles.give(
        "-",
        (
            column
            for column in roles.free
            if column.key in names.INDEX_NAMES and contents.distinct(column)
        ),
    )
    roles.follow(
        [Usual("probe_subject", _SUBJECT_NAMES, contents.ids, "any"), *side_facts(request)]
    )
    ids = set(roles["probe"].ids.categories) if "probe" in roles else set()
    columns = roles.free
    ends = [*columns[:3], *columns[-3:]]
    facts = [column for column in ends if _is_named_as_fact(column)]
    # Where the columns further in are named so too, such words are part of the IDs.
    are_ids = len(facts) == len(ends) or all(map(_is_named_as_fact, columns[3:-3] or ends))
    facts = [] if are_ids else facts
    texts = [column for column in columns if not column.is_numeric]
    others = {*facts, *(texts if 2 * len(texts) < len(columns) else ())}
    roles.give(
        "gallery", (column for column in columns if column not in others or column.name in ids)
    )
    return roles


def _is_named_as_fact(column: Field) -> bool:
    words = names.words(column.name.rstrip(digits))
    # Best may be a surname, and Max a first name.
    is_outcome = _OUTCOME_WORDS.issuperset(words) and not names.OUTCOME_WORDS.isdisjoint(words)
    return is_outcome or not _FACT_WORDS.isdisjoint(words[-1:])


def _row_ids(roles: Roles) -> list[Field]:
    """The column of the probes' IDs, which may have been moved, or have an index before it."""
    free = roles.free
    named = [column for column in free if column.key in ROW_ID_NAMES and contents.ids(column)]
    texts = [column for column in free if not column.is_numeric and contents.text(column)]
    choices = (
        [column for column in named if column.key in names.ANY_ROLE_NAME["probe"] | {"id"}],
        [column for column in named if column in texts],
        [column for column in texts if column.is_unique],
        named,
        [] if "probe_subject" in roles and free and free[0].has_fractions else texts + free,
    )
    return next(filter(None, choices), [])[:1]


def _without_ids(table: Table, request: Request) -> Comparisons | None:
    """Numbers alone, perhaps below pandas' 0, 1, 2…, whose rows and columns --labels names."""
    if not request.has_labels or not all(map(is_number, table.header)):
        return None
    if table.fault or not table.fields[0].is_numeric:
        return None
    is_counting = table.header == tuple(map(str, range(table.width)))
    table = table if is_counting else table.headerless()
    request.readings.append(FileReading(table.name, "a matrix without IDs"))
    return Comparisons.of_matrix(table.name, table.numbers(table.fields))


def _check_header(table: Table, corner: Field, columns: list[Field]) -> None:
    entries = [column.name for column in columns]
    if not corner.name and all(entries) and set(corner.ids.categories) <= set(entries):
        return  # IDs such as 1.2 look like scores, but for standing on both sides.
    if not entries or corner.has_fractions:
        apart = (
            "; for mated and non-mated scores side by side, pass --column mated_score=NAME "
            "--column non_mated_score=NAME"
        )
        raise InputError(
            f"{table.name}: has no IDs to align by; {_EXPECTED}. For a bare matrix, name its "
            "people with --labels FILE, or --labels probe=FILE --labels gallery=FILE"
            + (apart if table.width == 2 else "")
        )
    if corner.name and all(map(is_fraction, entries)):
        raise InputError(f"{table.name}: its first row holds scores; {_EXPECTED}")
    stems = Counter(column.key.rstrip(digits) for column in columns if column.name[-1:].isdigit())
    if len(stems) > 1 and any(stems[name] > 1 for name in names.VALUE_NAMES):
        raise InputError(
            f"{table.name}: has candidates and their scores side by side; give a row to each, "
            "under the header probe,candidate,score"
        )
    is_long = any(not column.is_numeric or column.key in names.VALUE_NAMES for column in columns)
    if table.width <= 12 and is_long:
        raise InputError(
            f"{table.name}: has the columns {list(table.header)}; {_EXPECTED}; {_NAME_THEM}"
        )
    if "" in entries:
        raise InputError(
            f"{table.name}: column {columns[entries.index('')].title} has no gallery ID"
        )


def _spelled_as_rows(
    entries: list[str], probes: np.ndarray, table: Table, request: Request
) -> np.ndarray:
    """The header's IDs. A tool that tidies headers may have changed the case or spacing of all."""
    if set(entries).isdisjoint(probes) and not (request.has_truth or request.has_labels):
        by_key = {name_key(probe): probe for probe in probes}
        keys = list(map(name_key, entries))
        is_clear = len(by_key) == len(set(probes)) and len(set(keys)) == len(set(entries))
        if is_clear and 2 * sum(key in by_key for key in keys) > min(len(keys), len(by_key)):
            note = (
                f"{table.name}: its header spells the IDs otherwise, and was matched to its rows."
            )
            request.notes.append(note)
            entries = [by_key.get(key, entry) for key, entry in zip(keys, entries, strict=True)]
    return np.array(entries, dtype=object)


def _values(
    table: Table, columns: list[Field], probes: np.ndarray, entries: np.ndarray
) -> np.ndarray:
    """The scores. Only in a triangle may rows be short: each by one value more, or one fewer."""
    lengths = table.row_lengths() - (table.width - len(columns))
    steps = set(np.diff(lengths))
    is_triangle = steps in ({1}, {-1}) and len(set(probes) & set(entries)) >= len(entries) - 1
    values = table.numbers(columns, short_rows=is_triangle)
    if is_triangle and steps == {-1}:
        values = np.array(values)
        for row, length in zip(values, lengths, strict=True):
            row[:] = np.roll(row, len(row) - length)
    return values


def _rows_are_the_gallery(roles: Roles, matrix: Comparisons, request: Request) -> bool:
    corner = roles["probe"].name
    # A corner such as probe\gallery names the rows first.
    rows, *others = map(name_key, re.split(r"[\\/|]", corner))
    if request.remembered.transpose and rows in _PROBE_NAMES:
        return False
    if request.transpose or "probe" in roles.stated or rows not in _GALLERY_NAMES:
        return request.transpose
    is_plain = _PROBE_NAMES.intersection(others) or set(matrix.entries.ids) < set(matrix.probes.ids)
    if not is_plain:
        raise InputError(
            f"{matrix.source}: its corner says {corner!r}; if its rows are the gallery, pass "
            f"--transpose, and if they are the probes, {column_option('probe', corner)}"
        )
    return True
