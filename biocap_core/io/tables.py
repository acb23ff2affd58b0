"""Tables as people save them: delimited or whitespace text, gzip, xlsx, or a DataFrame.

Reading takes two steps, so that pandas parses each column once, as what it is::

    table = read_table(path, names={"label", "person"})
    label = table.find({"label", "person"})
    cells = table.read(text=[label], numbers=[c for c in range(table.width) if c != label])
    cells.text[label], cells.numbers, table.where(row)
"""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from biocap_core.errors import InputError
from biocap_core.io.cells import as_ids, as_numbers, is_missing, is_number, name_key
from biocap_core.io.files import reading
from biocap_core.io.limits import DEFAULT_LIMITS, Limits
from biocap_core.io.text import WHITESPACE, head, rows, table_text


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows below the header, without blank ones.

    Attributes
    ----------
    text
        By column, the cells as stripped text, with ``""`` for an empty one. ``np.asarray`` of a
        column gives its strings.
    numbers : ndarray of float64, shape (rows, columns asked for)
        NaN for an empty cell, NA or NaN.
    """

    text: dict[int, pd.Categorical]
    numbers: np.ndarray


@dataclass(frozen=True, eq=False)
class Table:
    """A table whose first rows are known.

    Attributes
    ----------
    name
        What messages call it.
    header
        The first row below any title, which may turn out to be data: see `headerless`.
    sample
        Some rows below the header, as text, padded to `width`.
    notes
        Sentences for the report: the encoding, a skipped title, the sheet read.
    """

    name: str
    header: tuple[str, ...]
    sample: tuple[tuple[str, ...], ...]
    notes: tuple[str, ...]

    @property
    def width(self) -> int:
        """The number of columns. Columns that are empty throughout do not count."""
        return len(self.header)

    def find(self, names: Collection[str]) -> int | None:
        """The column whose `name_key` is among ``names``, or None. Two are an error."""
        found = [column for column, name in enumerate(self.header) if name_key(name) in names]
        if len(found) > 1:
            first, second = (self.header[column] for column in found[:2])
            raise InputError(
                f"{self.name}: columns {first!r} and {second!r} mean the same; keep one"
            )
        return found[0] if found else None

    def is_numeric(self, column: int) -> bool:
        """Whether the column starts mostly with numbers, so that a stray word in it is an error."""
        cells = [row[column] for row in self.sample[:20] if not is_missing(row[column])]
        return 2 * sum(map(is_number, cells)) >= len(cells)

    def headerless(self) -> Self:
        """The same table with its first row as data, and blank column names."""
        return self

    def with_corner(self) -> Self:
        """The same table with a blank name in front, if the header is one cell short, as in R."""
        return self

    def read(self, text: Sequence[int] = (), numbers: Sequence[int] = ()) -> Cells:
        """Parse these columns. A bad or ambiguous number is an error that names its line."""
        raise NotImplementedError

    def where(self, row: int, column: int | None = None) -> str:
        """``file, line 7`` for a row of `Cells`, and its column if given. Slow: for errors."""
        place = f"{self.name}, {self.place(row)}"
        if column is None:
            return place
        return f"{place}, column {repr(self.header[column]) if self.header[column] else column + 1}"

    def place(self, row: int) -> str:
        """``line 7`` for a row of `Cells`."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class _FrameTable(Table):
    frame: pd.DataFrame

    def read(self, text: Sequence[int] = (), numbers: Sequence[int] = ()) -> Cells:
        values = self.frame.iloc[:, list(numbers)]
        if all(dtype.kind in "biuf" for dtype in values.dtypes):
            parsed = values.to_numpy(float, na_value=np.nan)
        else:
            parsed = as_numbers(
                values.to_numpy(object), ",", lambda r, c: self.where(r, numbers[c])
            )
        return Cells({column: as_ids(self.frame.iloc[:, column]) for column in text}, parsed)

    def place(self, row: int) -> str:
        return f"row {row + 1}"


@dataclass(frozen=True, eq=False)
class _TextTable(Table):
    data: bytes
    separator: str
    positions: tuple[int, ...]  # Of each column among a row's cells.
    longest: int  # The most cells in one of the first rows.
    header_line: int
    first_line: int
    header_cells: int | None  # How many the header has, if it names the columns.
    limits: Limits

    def headerless(self) -> Self:
        blank, sample = ("",) * self.width, (self.header, *self.sample)
        return replace(
            self, header=blank, sample=sample, first_line=self.header_line, header_cells=None
        )

    def with_corner(self) -> Self:
        if self.header_cells != self.positions[-1]:
            return self
        return replace(self, header=("", *self.header[:-1]), header_cells=None)

    def read(self, text: Sequence[int] = (), numbers: Sequence[int] = ()) -> Cells:
        if len(self.data) * len(numbers) > self.limits.max_cells:  # Else no need to count lines.
            lines = self.data.count(b"\n") - self.first_line + 1
            self.limits.check_cells(lines * len(numbers), self.name)
        if self.header_cells is not None and self.header_cells <= self.positions[-1]:
            self._check_rows(needed=0)
        wanted = [self.positions[column] for column in numbers]
        frame, plain = self._parse(wanted)
        others = {place: as_ids(frame[place]) for place in frame.columns.difference(wanted)}
        values = frame[wanted].to_numpy(float if plain else object)
        empty = np.isnan(values) if plain else _blank(values)
        filled = ~empty.all(axis=1)
        for ids in others.values():
            filled |= ids != ""
        if not filled.any():
            raise InputError(f"{self.name}: has no rows below its header")
        # pandas pads a row that is cut short, which would pass for missing values.
        cut = bool(wanted) and (empty[:, np.argmax(wanted)] & filled).any()
        stray = any((others[place] != "").any() for place in others.keys() - set(self.positions))
        if cut or stray:
            self._check_rows(needed=max(wanted, default=-1) + 1)
        ids = {column: others[self.positions[column]] for column in text}
        if not filled.all():
            values, ids = values[filled], {c: as_ids(cells[filled]) for c, cells in ids.items()}
        for column, cells in ids.items():
            if broken := [cell for cell in cells.categories if "\n" in cell]:
                place = self.where(int(np.argmax(cells == broken[0])), column)
                raise InputError(f'{place}: the cell runs over lines; is a " left open?')
        if not plain:
            values = as_numbers(values, self.separator, lambda r, c: self.where(r, numbers[c]))
        return Cells(ids, values)

    def place(self, row: int) -> str:
        lines = (line for line, _ in rows(self.data, self.separator) if line >= self.first_line)
        with reading(self.name, csv.Error):
            return f"line {next(islice(lines, row, None))}"

    def _parse(self, wanted: list[int]) -> tuple[pd.DataFrame, bool]:
        """All cells, and whether the ``wanted`` ones were plain numbers or are still text."""
        # Between semicolons, even 1.234 needs a closer look.
        if self.separator != ";":
            try:
                return self._read_csv(wanted, float), True
            except ValueError:
                pass
        try:
            return self._read_csv(wanted, object), False
        except pd.errors.ParserError as error:
            self._check_rows(needed=0)
            raise InputError(
                f'{self.name}: its rows do not line up; is a " left open? ({str(error).strip()})'
            ) from None

    def _read_csv(self, wanted: list[int], dtype: type) -> pd.DataFrame:
        file = io.BytesIO(self.data)
        for _ in range(self.first_line - 1):
            file.readline()
        narrow = self.longest < 100
        return pd.read_csv(
            file,
            sep=r"\s+" if self.separator == WHITESPACE else self.separator,
            header=None,
            names=range(self.longest),
            index_col=False,
            dtype=dict.fromkeys(range(self.longest), "category") | dict.fromkeys(wanted, dtype),
            keep_default_na=False,
            na_values=dict.fromkeys(wanted, ["", "nan", "NaN", "NA"]) if dtype is float else {},
            skipinitialspace=True,
            low_memory=narrow,
        )

    def _check_rows(self, needed: int) -> None:
        """Refuse the first row with under ``needed`` cells, or with a cell in no column."""
        expected = self.header_cells or self.positions[-1] + 1
        known = {place for place in self.positions if place < expected}
        with reading(self.name, csv.Error):
            for line, cells in rows(self.data, self.separator):
                if line < self.first_line or len(cells) == len(known) == expected:
                    continue
                if not needed <= len(cells) <= self.longest or any(
                    cell and place not in known for place, cell in enumerate(cells)
                ):
                    raise InputError(
                        f"{self.name}, line {line}: has {len(cells)} cells where the table has "
                        f"{len(known)} columns: {self.separator.join(cells)[:60]!r}"
                    )


def _blank(cells: np.ndarray) -> np.ndarray:
    return pd.isna(cells) | np.frompyfunc(lambda cell: not str(cell).strip(), 1, 1)(cells).astype(
        bool
    )


def read_table(
    source: Path | pd.DataFrame,
    *,
    names: Collection[str] = (),
    encoding: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    label: str = "the DataFrame",
) -> Table:
    """Open a table and find its header.

    Parameters
    ----------
    names
        Column names that the caller knows, as `name_key` gives them. They tell the header from
        the rows of a title above it.
    encoding
        That of a text file. By default it is detected.
    label
        What messages call a DataFrame. Its index is not read.
    """
    if isinstance(source, pd.DataFrame):
        if source.empty:
            raise InputError(f"{label}: is empty")
        sample = tuple(tuple(map(str, row)) for row in source.head(20).to_numpy(object))
        return _FrameTable(label, tuple(as_ids(list(source.columns))), sample, (), source)

    data, separator, notes = table_text(source, encoding, limits)
    with reading(source, csv.Error):
        first = list(rows(head(data), separator))
    if not first:
        raise InputError(f"{source}: is empty")
    top = _header_row([cells for _, cells in first], names, separator)
    if top:
        title = " ".join(filter(None, first[0][1]))[:40]
        notes.append(
            f"{source}: what precedes line {first[top][0]} ({title!r}) was taken as a title."
        )
    lines = [line for line, _ in first[top:]]
    cells = [_uncommented(first[top][1], separator), *(row for _, row in first[top + 1 :])]
    longest = max(map(len, cells))
    padded = [row + [""] * (longest - len(row)) for row in cells]
    positions = tuple(
        place for place, column in enumerate(zip(*padded, strict=True)) if any(column)
    )
    header, *below = [tuple(row[place] for place in positions) for row in padded]
    return _TextTable(
        name=str(source),
        header=header,
        sample=tuple(below),
        notes=tuple(notes),
        data=data,
        separator=separator,
        positions=positions,
        longest=longest,
        header_line=lines[0],
        first_line=lines[1] if below else data.count(b"\n") + 2,
        header_cells=len(cells[0]),
        limits=limits,
    )


def _uncommented(row: list[str], separator: str) -> list[str]:
    """A header without the ``#`` that `numpy.savetxt` puts before it."""
    return row[1:] if separator == WHITESPACE and row[0] == "#" and row[1:] else row


def _header_row(first: list[list[str]], names: Collection[str], separator: str) -> int:
    """The first row that spans the table, unless a later one holds more of the known names."""
    first = [_uncommented(row, separator) for row in first[:1]] + first[1:]
    filled = [[place for place, cell in enumerate(row) if cell] for row in first]
    left = min(places[0] for places in filled)
    spans = [places[-1] + 1 - left for places in filled]
    usual = Counter(reversed(spans)).most_common(1)[0][0]
    # A header may lack its corner cell.
    spanning = [row for row, span in enumerate(spans) if span >= max(usual - 1, min(usual, 2))]
    known = {row: sum(name_key(cell) in names for cell in first[row][:50]) for row in spanning[:20]}
    return max(known, key=known.__getitem__)
