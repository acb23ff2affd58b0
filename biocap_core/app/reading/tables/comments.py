"""Lines of a text table that are no rows: comments, and a header that recurs.

They are emptied and not removed, so that every other line keeps its number.
"""

import codecs
import re
from collections.abc import Collection

from biocap_core.app.reading.names import ANY_ROLE_NAME, joined
from biocap_core.app.reading.tables import delimited
from biocap_core.app.reading.tables.ids import name_key
from biocap_core.app.reading.tables.numbers import is_fraction, is_missing, is_number

# A spreadsheet's error values start with the same mark.
_MARKED_LINE = re.compile(rb"^[ \t]*#(?!N/A|[A-Z/0]+[!?]).*", re.MULTILINE)
_MARKED_CELL = re.compile(rb"#[^\s,;|\"#]+")
_INNER_MARKED_CELL = re.compile(rb"[ \t,;|\"](#[^\s,;|\"#]+)")
_PROSE_WORDS = joined("of the for from by with on in and is are to at")
_SIDE_NAMES = frozenset().union(*ANY_ROLE_NAME.values()) - {"test", "model", "search"}


def without_comments(data: bytes, names: Collection[str]) -> tuple[bytes, int]:
    """The text without the lines that start with ``#``, and how many they were.

    A header stays, as numpy.savetxt writes it. So do rows whose ID starts with the mark: most rows
    then do, or the ID also stands in another column.
    """
    marked = list(_MARKED_LINE.finditer(data)) if b"#" in data else []
    if not marked:
        return data, 0
    rest = _MARKED_LINE.sub(b"", data)
    starts = {line.start(): _MARKED_CELL.match(line[0].lstrip()) for line in marked}
    cells = {start: cell[0] for start, cell in starts.items() if cell}
    if len(cells) >= len(re.findall(rb"^.*\S", rest, re.MULTILINE)):
        kept = set(cells)
    else:
        ids = set(_INNER_MARKED_CELL.findall(rest))
        kept = {start for start, cell in cells.items() if cell in ids}

    def emptied() -> bytes:
        return _MARKED_LINE.sub(lambda line: line[0] if line.start() in kept else b"", data)

    first_row = re.search(rb"^[ \t]*[^#\s]", data, re.MULTILINE)
    top = min([first_row.start() if first_row else len(data), *kept])
    body = delimited.head(emptied())
    leading = [line for line in marked if line.start() < top]
    kept.update([line.start() for line in leading if _is_header(line[0], body, names)][-1:])
    return emptied(), len(marked) - len(kept)


def _is_header(line: bytes, body: bytes, names: Collection[str]) -> bool:
    """Whether a comment above the ``body`` of a table names its columns."""
    separator = delimited.find_separator(body)
    if separator == delimited.WHITESPACE:
        line, body = delimited.single_spaced(line), delimited.single_spaced(body)
    header, below = (next(delimited.rows(text, separator), (0, []))[1] for text in (line, body))
    is_spaced = separator == delimited.WHITESPACE
    # Between spaces, the mark may stand for a matrix's corner, or for no column at all.
    width = len(header) - (is_spaced and header[0] == "#")
    if len(below) - width not in (0, 1) or any(map(is_fraction, header)):
        return False
    known, known_below = (
        sum(name_key(cell) in names or name_key(cell) in _SIDE_NAMES for cell in row[:50])
        for row in (header, below)
    )
    if not is_spaced and len(header) > 1:
        return known > known_below or not known_below
    is_prose = not _PROSE_WORDS.isdisjoint(header) or b":" in line
    # Names such as f1 and f2, or a matrix's IDs, which also start its rows.
    starts = {cells[0] for _, cells in delimited.rows(body, separator)}
    are_ids = all(re.search(r"\d", cell) or cell in starts for cell in header[1:])
    return not is_prose and (known > known_below or width > 12 or (width > 1 and are_ids))


def without_repeated_header(
    data: bytes, line: int, first_rows: list[list[str]], names: Collection[str]
) -> tuple[bytes, int]:
    """The text without the headers that joining files has left among its rows, and their number.

    The header is on this ``line``, and starts the ``first_rows``.
    """
    header, *below = (row[:50] for row in first_rows[:4])
    has_names = any(name_key(cell) in names for cell in header)
    heads_numbers = len(header) > 1 and any(
        not is_number(cell) and not is_missing(cell) and any(map(is_number, cells))
        for cell, *cells in zip(header, *below, strict=False)
    )
    if not (has_names or heads_numbers or not header[0]):
        return data, 0
    start = 0
    for _ in range(line - 1):
        start = data.index(b"\n", start) + 1
    end = data.find(b"\n", start)
    text = data[start:end]
    # One byte is found far sooner than a line, and most headers have a letter that no row has.
    rarest = min(set(text), key=data[end : end + 10_000].count, default=0)
    if end < 0 or data.find(rarest, end) < 0 or data.find(text, end) < 0:
        return data, 0
    again = re.compile(b"^(%s)?%s$" % (codecs.BOM_UTF8, re.escape(text)), re.MULTILINE)
    rows, count = again.subn(b"", data[end:])
    return data[:end] + rows, count
