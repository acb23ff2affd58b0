"""A table's file as UTF-8 text, and that text as rows of cells."""

import codecs
import csv
import io
import math
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import charset_normalizer

from biocap_core.errors import InputError
from biocap_core.io.files import read_bytes, reading
from biocap_core.io.limits import Limits

WHITESPACE = " "

# What spreadsheets write on Windows and macOS.
_ENCODINGS = [
    *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp1250", "cp1251"),
    *("cp932", "gb18030", "cp949", "cp950"),
]
_OTHER_FORMATS = (".xls", ".ods", ".parquet", ".mat", ".h5", ".pkl", ".json", ".zip", ".npy")


def table_text(path: Path, encoding: str | None, limits: Limits) -> tuple[bytes, str, list[str]]:
    """The table in UTF-8 with ``\\n`` line ends, its separator, and notes on how it was read."""
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{path}: a {path.suffix} file is not read as a table; save it as CSV")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        text, notes = _sheet_as_csv(path, limits)
        return text.encode(), ",", notes
    data, notes = _as_utf8(read_bytes(path, limits), path, encoding)
    if b"\0" in data:
        raise InputError(f"{path}: holds NUL characters; if it is text, pass its --encoding")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = data.removeprefix(codecs.BOM_UTF8)
    with reading(path, csv.Error):
        return data, _separator(data), notes


def rows(data: bytes, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The first line, from 1, and the stripped cells of each row that is not blank."""
    lines: Iterable[str] = (line.decode() for line in io.BytesIO(data))
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield line, cells
        line = reader.line_num + 1


def head(data: bytes) -> bytes:
    """Enough whole lines to tell the layout by: 200, or as few as 12 if they are very long."""
    file = io.BytesIO(data)
    for count, _ in enumerate(islice(filter(bytes.strip, file), 200), 1):
        if count >= 12 and file.tell() > 200_000:
            break
    return data[: file.tell()]


def _separator(data: bytes) -> str:
    """The mark that splits the most lines evenly. Titles come first, so later lines decide."""
    lines = [line for line in head(data).decode().split("\n") if line.strip()]
    agreeing = {}
    for mark in "\t;,|":
        split = [line for line in lines if mark in line]
        later = lines[len(lines) // 2 :]
        if split and 2 * sum(mark in line for line in later) >= len(later):
            # Quoted text may hold any mark.
            widths = Counter("".join(line.split('"')[::2]).count(mark) for line in split)
            if count := max((n for width, n in widths.items() if width), default=0):
                agreeing[mark] = count
    return max(agreeing, key=agreeing.__getitem__, default=WHITESPACE)


def _as_utf8(data: bytes, path: Path, encoding: str | None) -> tuple[bytes, list[str]]:
    if encoding:
        try:
            return data.decode(encoding).encode(), []
        except (LookupError, UnicodeError) as error:
            raise InputError(f"{path}: cannot be read by --encoding {encoding}: {error}") from None
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    # Names are not prose, and can look more like Korean than like the UTF-8 that they are.
    match = max(matches, key=lambda one: one.encoding == "utf_8", default=None)
    if match is None:
        raise InputError(f"{path}: is not text in a known encoding; pass its --encoding")
    if match.encoding == "utf_8":
        return data, []
    return str(match).encode(), [f"{path} was read as {match.encoding}; --encoding overrides that."]


def _sheet_as_csv(path: Path, limits: Limits) -> tuple[str, list[str]]:
    """The visible sheet with the most cells, one line a row, so that lines are row numbers."""
    import openpyxl  # Slow to import, and seldom needed.

    sheets: dict[str, list[tuple]] = {}
    with reading(path, KeyError, SyntaxError, TypeError), warnings.catch_warnings(action="ignore"):
        with zipfile.ZipFile(path) as archive:
            limits.check_bytes(sum(member.file_size for member in archive.infolist()), path)
        with open(path, "rb") as file:
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()
                    sheets[sheet.title], cells = [], 0
                    for row in sheet.iter_rows(values_only=True):
                        cells += len(row) + 1
                        limits.check_cells(cells, path)
                        sheets[sheet.title].append(row)
    sizes = {title: sum(map(len, sheet)) for title, sheet in sheets.items()}
    title = max(sizes, key=sizes.__getitem__, default="")
    width, text = max(map(len, sheets.get(title, [])), default=0), io.StringIO()
    limits.check_cells(width * len(sheets.get(title, [])), path)
    csv.writer(text, lineterminator="\n").writerows(
        [" ".join(cell.splitlines()) if isinstance(cell, str) else cell for cell in row]
        + [None] * (width - len(row))
        for row in sheets.get(title, [])
    )
    several = sum(size > 0 for size in sizes.values()) > 1
    return text.getvalue(), [f"Of {path}, only the largest sheet, {title!r}, was read."] * several
