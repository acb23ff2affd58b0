"""Delimited text: which mark separates its cells, and where its header is."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import compress, islice, pairwise, takewhile

from biocap_core.app.reading.tables.ids import name_key

WHITESPACE = " "
_QUOTED = re.compile(rb'"(?:[^"]|"")*+"')
_OPENS_A_CELL = re.compile(rb'(^|[\s,;|])"')


def head(data: bytes) -> bytes:
    """Enough whole lines to tell the layout by: 200, or as few as 12 if they are very long."""
    file = io.BytesIO(data)
    for count, _ in enumerate(islice(filter(bytes.strip, file), 200), 1):
        if count >= 12 and file.tell() > 200_000:
            break
    return data[: file.tell()]


def find_separator(data: bytes) -> str:
    """The mark that splits the most lines evenly. Titles come first, so later lines decide."""
    # Quoted text may hold any mark, and run over lines.
    top = head(data)
    text = b"".join(top.split(b'"')[::2]) if b'"' in top and _OPENS_A_CELL.search(top) else top
    lines = [line.strip("\r") for line in text.decode().split("\n") if line.strip()]
    if _is_one_column_of_decimals(lines):
        return ";"
    later = lines[len(lines) // 2 :]
    even_lines = {}
    for mark in "\t;,|":
        if 2 * sum(mark in line for line in later) >= len(later):
            widths = [line.count(mark) for line in lines]
            counts = Counter(filter(None, widths))
            if counts:
                # Decimal commas may form a triangle too, but not one with a header above it.
                stepped = triangle_rows(widths)
                has_header = any(widths[: max(1, len(widths) - stepped)])
                even_lines[mark] = max(*counts.values(), stepped if has_header else 0)
    return max(even_lines, key=even_lines.__getitem__, default=WHITESPACE)


def _is_one_column_of_decimals(lines: list[str]) -> bool:
    """Whether each line is a number such as 0,05 and, by a header or a 0, cannot be two."""
    if len(lines) < 3 or not all(
        re.fullmatch(r"-?(0|[1-9]\d*)(,\d+)?", line) for line in lines[1:]
    ):
        return False
    has_comma = ["," in line for line in lines]
    if len({line.partition(",")[0] for line in lines}) == len(lines) or lines[0].startswith(","):
        return not has_comma[0] and any(has_comma)  # What precedes the comma may number the rows.
    return any(has_comma[1:]) and (
        not all(has_comma) or any(re.search(r",0\d", line) for line in lines)
    )


def triangle_rows(lengths: Sequence[int]) -> int:
    """How many of the last rows each grow, or each shrink, by a cell; 0 unless most rows do."""
    steps = [later - earlier for earlier, later in pairwise(lengths)][::-1]
    if not steps or abs(steps[0]) != 1:
        return 0
    count = 1 + len(list(takewhile(steps[0].__eq__, steps)))
    return count if count >= 3 and 2 * count > len(lengths) else 0


def quoted_lines(data: bytes) -> bytes:
    """Each line as one quoted cell, whether or not it was one."""
    lines = (line.strip() for line in data.split(b"\n"))
    return b"\n".join(
        line if _QUOTED.fullmatch(line) else b'"%s"' % line.replace(b'"', b'""') for line in lines
    )


def single_spaced(data: bytes) -> bytes:
    """Text that is laid out with spaces or tabs, with exactly one space between cells."""
    data = data.replace(b"\t", b" ")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")


def rows(data: bytes, separator: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """The line number and the stripped cells of each row that is not blank."""
    lines = map(bytes.decode, islice(io.BytesIO(data), first_line - 1, None))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    for row in reader:
        cells = list(map(str.strip, row))
        if any(cells):
            yield line, cells
        line = first_line + reader.line_num


def header_row(first_rows: list[list[str]], known_names: Collection[str]) -> int:
    """The first row that spans the table, unless a later one holds more of the known names."""
    filled = [list(compress(range(len(row)), row)) for row in first_rows]
    left = min(places[0] for places in filled)
    spans = [places[-1] + 1 - left for places in filled]
    usual = Counter(reversed(spans)).most_common(1)[0][0]
    count = triangle_rows(spans)
    if count:
        usual = max(spans[-count:])
    # A header may lack its corner cell.
    spanning = [row for row, span in enumerate(spans) if span >= max(usual - 1, min(usual, 2))]
    return max(
        spanning[:20],
        key=lambda row: sum(name_key(cell) in known_names for cell in first_rows[row][:50]),
    )
