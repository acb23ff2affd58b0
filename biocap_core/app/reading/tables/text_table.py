"""Delimited text as a `Table`, parsed by Arrow."""

import csv
import io
from collections.abc import Collection, Mapping
from functools import cache, partial
from itertools import islice, pairwise, zip_longest

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from biocap_core.app.messages import with_ids
from biocap_core.app.options.limits import Limits
from biocap_core.app.reading.files import reading
from biocap_core.app.reading.tables.comments import without_repeated_header
from biocap_core.app.reading.tables.delimited import WHITESPACE, head, header_row, rows
from biocap_core.app.reading.tables.numbers import Notation, is_fraction
from biocap_core.app.reading.tables.table import Field, Table
from biocap_core.errors import InputError

_REPEATED_TEXT = pa.dictionary(pa.int32(), pa.string())
# Inside a wider table, whole numbers are scores or features. In a narrower one they are often IDs.
_WIDEST_WITH_IDS = 12


def text_table(
    name: str,
    data: bytes,
    separator: str,
    names: Collection[str] | None,
    notation: Notation,
    limits: Limits,
) -> Table:
    """The table below any title. Its header holds most of ``names``; without those, is first."""
    lines, first_rows, notes = _first_rows(name, data, separator, names)
    if names is not None:
        data, repeats = without_repeated_header(data, lines[0], first_rows, names)
        if repeats:
            lines, first_rows, _ = _first_rows(name, data, separator, names)
            notes.append(f"{name}: lines that repeat the header were left out: {repeats:,}.")
    first, *below = first_rows
    header = ["", *first] if _lacks_corner(first, below) else first
    width = max(map(len, [header, *below]))
    notation = notation.of_text(separator, (cell for row in below[:20] for cell in row[:20]))
    types = _types(below, notation)
    _check_size(name, data, lines[0], max(1, [*types.values()].count(pa.float64())), limits)

    @cache
    def texts() -> list[pa.ChunkedArray]:
        return _as_text(name, data, separator, lines[1], width, limits) if below else []

    def place(row: int) -> str:
        with reading(name, csv.Error):
            return f"line {next(islice(rows(data, separator, lines[0]), row + 1, None))[0]}"

    columns = (below and _as_types(data, separator, lines[1], types, notation)) or texts()
    absent = pa.chunked_array([pa.nulls(len(columns[0]) if columns else 0, pa.string())])
    fields: list[Field] = []
    first_row, fault = [], None
    for at, (cells, heading, first_cell) in enumerate(zip_longest(columns, header, first)):
        cells = absent if cells is None else cells
        is_parsed = cells.type == pa.float64()
        if not (heading or is_parsed or pc.any(_has_text(cells)).as_py()):
            continue
        if heading is None and fault is None:
            row = pc.index(cells.is_valid() if is_parsed else _has_text(cells), True).as_py()
            fault = (
                f"{name}, {place(row)}: has {at + 1} cells where the table has {len(header)} "
                "columns"
            )
        as_written = partial(lambda at: texts()[at], at) if is_parsed else None
        fields.append(Field(heading or "", len(fields), cells, notation, as_written=as_written))
        first_row.append(first_cell or "")
    table = Table(name, tuple(fields), place, tuple(first_row), fault, notes=tuple(notes))
    _refuse_open_quotes(table, data)
    return table


def _check_size(name: str, data: bytes, line: int, width: int, limits: Limits) -> None:
    if len(data) * width > limits.max_cells:  # Else no need to count lines.
        limits.check_cells((data.count(b"\n") - line) * width, name)


def _first_rows(
    name: str, data: bytes, separator: str, names: Collection[str] | None
) -> tuple[list[int], list[list[str]], list[str]]:
    """The line numbers and the cells of the header and of some rows, and any note on a title."""
    numbered = dict(rows(head(data), separator))
    if not numbered:
        raise InputError(f"{name}: is empty")
    lines, first_rows = list(numbered), list(numbered.values())
    top = 0 if names is None else header_row(first_rows, names)
    title = repr(" ".join(filter(None, first_rows[0]))[:40])
    notes = [with_ids(f"{name}: what precedes line {lines[top]} was taken as a title.", title)]
    if separator == WHITESPACE and first_rows[top][0] == "#" and first_rows[top][1:]:
        del first_rows[top][0]
    return lines[top:], first_rows[top:], notes if top else []


def _lacks_corner(first: list[str], below: list[list[str]]) -> bool:
    """Whether the header is one cell short, as R writes it, and as spaces leave a blank corner."""
    lengths = [len(row) for row in below]
    if below and min(lengths) == len(first) + 1:
        return any(row[len(first)] for row in below)
    # No row of a triangle need be longer than its header, but both start with the same ID.
    steps = {later - earlier for earlier, later in pairwise(lengths)}
    return steps in ({1}, {-1}) and first[0] == below[0][0] != ""


def _types(first_rows: list[list[str]], notation: Notation) -> dict[int, pa.DataType]:
    """What each column is best parsed as. This bears on the speed alone."""
    types = {}
    for at, cells in enumerate(zip(*first_rows[:2], strict=False)):
        are_numbers = any(cells) and all(map(notation.can_read, cells))
        is_wide = len(first_rows[0]) > _WIDEST_WITH_IDS and 0 < at < len(first_rows[0]) - 1
        is_float = are_numbers and (is_wide or any(map(is_fraction, cells)))
        types[at] = pa.float64() if is_float else _REPEATED_TEXT
    return types


def _as_types(
    data: bytes, separator: str, line: int, types: Mapping[int, pa.DataType], notation: Notation
) -> list[pa.ChunkedArray] | None:
    """The columns from this line on, converted as they are parsed; None if any row is unusual."""
    columns = _rectangle(data, separator, line, types, **notation.arrow_options())
    if columns is None:
        return None
    first = columns[0]
    may_have_blank_rows = first.null_count or (
        first.type != pa.float64()
        and not all(pc.all(_has_text(chunk.dictionary)).as_py() for chunk in first.chunks)
    )
    return None if may_have_blank_rows else columns


def _as_text(
    name: str, data: bytes, separator: str, line: int, width: int, limits: Limits
) -> list[pa.ChunkedArray]:
    """The columns from this line on, without blank rows. A cell that its row lacks is null."""
    columns = _rectangle(data, separator, line, {})
    if columns is None:
        _check_size(name, data, line, width, limits)
        with reading(name, csv.Error):
            ragged = [cells for _, cells in rows(data, separator, line)]
        end = None if any(cells[-1] for cells in ragged) else -1  # A separator may end every row.
        # Cells beyond the width are joined into one, so that one wild row costs no memory.
        cut = (
            [*cells[:width], "".join(cells[width:])] if len(cells) > width else cells[:end]
            for cells in ragged
        )
        return [pa.chunked_array([column], pa.string()) for column in zip_longest(*cut)]
    is_filled = _has_text(columns[0])
    for column in columns[1:]:
        if pc.all(is_filled).as_py():
            return columns
        is_filled = pc.or_(is_filled, _has_text(column))
    return [column.filter(is_filled) for column in columns]


def _rectangle(
    data: bytes, separator: str, line: int, types: Mapping[int, pa.DataType], **conversion: object
) -> list[pa.ChunkedArray] | None:
    """The columns as Arrow parses them, as text but for ``types``, or None if it cannot.

    Arrow is much the faster, but takes only rows of one length, and no space before a quote.
    """
    has_quotes = b'"' in data
    if has_quotes and any(f'{mark} "'.encode() in data for mark in (separator, "\n")):
        return None
    _, first_row = next(rows(data, separator, line))
    columns = {str(at): types.get(at, pa.string()) for at in range(len(first_row))}
    start = sum(map(len, islice(io.BytesIO(data), line - 1)))
    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(data)[start:],
            # Arrow pays for each column of each block, so a wide table needs large blocks.
            pyarrow.csv.ReadOptions(
                column_names=list(columns), block_size=min(max(2**20, 4000 * len(columns)), 2**28)
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes),
            pyarrow.csv.ConvertOptions(column_types=columns, check_utf8=False, **conversion),
        ).columns
    except pa.ArrowInvalid:
        return None


def _has_text(cells: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray:
    return pc.not_equal(pc.utf8_trim_whitespace(cells.cast(pa.string())), "").fill_null(False)


def _refuse_open_quotes(table: Table, data: bytes) -> None:
    """A quote that is left open swallows the rows up to the next one, or all the rest."""
    if b'"' not in data:
        return
    # A note may run over lines, as does a vector that NumPy printed. A row has separators.
    swallowed = r"\n" if data.count(b'"') % 2 else r"(?s)\n.*[,;\t|].*[,;\t|].*\n"
    for column in table.fields:
        if column.is_typed:
            continue
        cells = column.cells.cast(pa.string())
        swallows_rows = pc.match_substring_regex(cells, swallowed)
        for row in pc.indices_nonzero(swallows_rows.fill_null(False)).to_pylist():
            if not cells[row].as_py().strip().endswith(("]", ")")):
                place = table.where(row, column)
                raise InputError(f'{place}: the cell runs over lines; is a " left open?')
