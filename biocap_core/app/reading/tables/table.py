"""What every source becomes: named fields, which are Arrow columns or NumPy arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from biocap_core.app.reading.tables.ids import as_ids, name_key
from biocap_core.app.reading.tables.numbers import Notation, is_number, side_by_side
from biocap_core.errors import InputError

#: A column with more distinct values than this holds IDs or scores, and no labels.
MOST_WORDS = 40
_CELLS_EXAMINED = 50


@dataclass(frozen=True, eq=False)
class Field:
    """A column of a table, or an array of an archive.

    Attributes
    ----------
    place
        Its position, from 0.
    cells
        Numbers or text. In text, a null is a cell that its row lacks. A matrix has none.
    array
        In an archive, the array itself.
    as_written
        For numbers that were parsed from text, gives that text: the IDs 1.1 and 1.10 differ.
    """

    name: str
    place: int
    cells: pa.ChunkedArray
    notation: Notation = Notation()
    array: np.ndarray | None = None
    as_written: Callable[[], pa.ChunkedArray] | None = None

    @cached_property
    def key(self) -> str:
        """The name as `name_key` spells it, without that of any struct around an array."""
        return name_key(self.name if self.array is None else self.name.rpartition(".")[2])

    @property
    def title(self) -> str:
        """What a message calls it: its quoted name or, without one, its number."""
        return repr(self.name) if self.name else str(self.place + 1)

    @property
    def option_name(self) -> str:
        """What --column calls it. There, a number is always a position."""
        return self.name if self.name and not self.name.isdecimal() else str(self.place + 1)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the array, or (rows,)."""
        return (len(self.cells),) if self.array is None else self.array.shape

    @cached_property
    def is_typed(self) -> bool:
        """Whether the cells are numbers or booleans already."""
        return not (pa.types.is_string(self.cells.type) or pa.types.is_dictionary(self.cells.type))

    @cached_property
    def labels(self) -> pd.Categorical:
        """The cells as text, with ``""`` for an empty one, and 1 for a parsed 1.0."""
        return as_ids(self.cells)

    @cached_property
    def ids(self) -> pd.Categorical:
        """The cells as text, just as the file has them."""
        return self.labels if self.as_written is None else as_ids(self.as_written())

    @property
    def texts(self) -> np.ndarray:
        """`ids` as an array of ``str``."""
        return np.asarray(self.ids, dtype=object)

    @cached_property
    def words(self) -> frozenset[str]:
        """The distinct values that are not missing, if they are few; else none."""
        if len(set(self.cells[: 2 * MOST_WORDS].to_pylist())) > MOST_WORDS:
            return frozenset()
        distinct = self.labels.categories
        if len(distinct) > MOST_WORDS:
            return frozenset()
        return frozenset(word for word in distinct if not self.notation.is_missing(word))

    @cached_property
    def examples(self) -> list[str]:
        """Some filled cells, from all over the column."""
        rows = np.unique(np.linspace(0, len(self.cells), _CELLS_EXAMINED, False, dtype=int))
        cells = (self.cells[row].as_py() for row in rows[: len(self.cells)].tolist())
        texts = (str(cell).strip() for cell in cells)
        return [text for text in texts if not self.notation.is_missing(text)]

    @property
    def is_filled(self) -> bool:
        """Whether it has any values."""
        return self.cells.null_count < len(self.cells) if self.is_typed else bool(self.examples)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most cells are numbers, so that a stray word among them is an error."""
        if self.is_typed:
            return not pa.types.is_boolean(self.cells.type)
        return 2 * sum(map(is_number, self.examples)) >= len(self.examples)

    @cached_property
    def has_fractions(self) -> bool:
        """Whether it holds numbers that no ID or label would be."""
        if not self.is_numeric:
            return False
        if self.is_typed:
            parts = (part.to_numpy() for part in (self.cells[:_CELLS_EXAMINED], self.cells))
            return any((np.modf(part.astype(float))[0] ** 2 > 0).any() for part in parts)
        has_decimals = r"\d[.,]\d*[1-9]\d*(\s*$|[eE]-)|^\s*-?[.,]\d|\d[eE]-0*[1-9]"
        distinct = (getattr(chunk, "dictionary", chunk) for chunk in self.cells.chunks)
        return any(
            pc.any(pc.match_substring_regex(text, has_decimals)).as_py() for text in distinct
        )

    @property
    def is_unique(self) -> bool:
        """Whether every row has a value of its own."""
        return len(self.ids.categories) == len(self.cells)

    def changed(self, change: Callable[[pa.ChunkedArray], pa.ChunkedArray]) -> Field:
        """The field with ``change`` made to its cells, however they are kept."""
        as_written = self.as_written
        return replace(
            self,
            cells=change(self.cells if self.is_typed else self.cells.cast(pa.string())),
            as_written=as_written and (lambda: change(as_written())),
        )

    def starting_with(self, cell: str) -> Field:
        """The column without a name, and with this cell above the others."""

        def as_written() -> pa.ChunkedArray:
            below = self.as_written() if self.as_written else self.cells
            return pa.chunked_array([pa.array([cell]).cast(below.type), *below.chunks])

        value = self.notation.value(cell) if self.is_typed else None
        if value is None:
            return replace(self, name="", cells=as_written(), as_written=None)
        cells = pa.chunked_array([pa.array([value]), *self.cells.chunks])
        return replace(self, name="", cells=cells, as_written=as_written)


@dataclass(frozen=True, eq=False)
class Table:
    """The fields of one source.

    Attributes
    ----------
    name
        What messages call it.
    place
        Gives ``line 7`` for a row, and for −1 the place of the header. It may be slow.
    first_row
        In text, the row that was taken for the header, which may turn out to be data.
    fault
        Why its rows do not fit that header, if they do not. Only the resolver of roles minds.
    sheet
        Its title, in a workbook that has several sheets of data.
    notes
        Sentences for the report: the encoding, a skipped title, the sheets not read.
    """

    name: str
    fields: tuple[Field, ...]
    place: Callable[[int], str] = field(default=lambda row: f"row {row + 1}")
    first_row: tuple[str, ...] | None = None
    fault: str | None = None
    sheet: str | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def header(self) -> tuple[str, ...]:
        """The names of the fields."""
        return tuple(column.name for column in self.fields)

    @property
    def width(self) -> int:
        """The number of fields."""
        return len(self.fields)

    @property
    def height(self) -> int:
        """The number of rows."""
        return len(self.fields[0].cells)

    @property
    def is_archive(self) -> bool:
        """Whether the fields are arrays, which need not be of one length."""
        return any(column.array is not None for column in self.fields[:1])

    def headerless(self) -> Table:
        """This table with its first row as data, and no names."""
        if self.first_row is None:
            return self
        fields = tuple(map(Field.starting_with, self.fields, self.first_row))
        return replace(self, fields=fields, place=lambda row: self.place(row - 1), first_row=None)

    def take(self, times: np.ndarray) -> Table:
        """Each row so many ``times``, or those in a mask. Messages still give the file's lines."""
        rows = np.repeat(np.arange(self.height), times)
        fields = tuple(column.changed(lambda cells: cells.take(rows)) for column in self.fields)
        return replace(self, fields=fields, place=lambda row: self.place(int(rows[row])))

    def where(self, row: int, column: Field | None = None) -> str:
        """``file, line 7`` for a row, and its column if given."""
        place = f"{self.name}, {self.place(row)}"
        return place if column is None else f"{place}, column {column.title}"

    def refuse_rows(self, is_faulty: np.ndarray, why: str) -> None:
        """Raise an `InputError` for the first row in the mask, if there is one."""
        if is_faulty.any():
            raise InputError(f"{self.where(int(np.argmax(is_faulty)))}: {why}")

    def row_lengths(self) -> np.ndarray:
        """The number of cells in each row."""
        texts = [column.cells for column in self.fields if not column.is_typed]
        absent = (cells.is_null().to_numpy() for cells in texts if cells.null_count)
        return self.width - sum(absent, np.zeros(self.height, int))

    def numbers(self, columns: Sequence[Field], short_rows: bool = False) -> np.ndarray:
        """These columns as float64[row, column], with NaN for a missing value.

        A bad or ambiguous number is an error that names its line. So is a row that ends before its
        numbers do, unless ``short_rows`` makes them NaN.
        """
        parsed = [column.cells for column in columns]
        texts = {at: column for at, column in enumerate(columns) if not column.is_typed}
        for column in () if short_rows else texts.values():
            if column.cells.null_count:
                row = pc.index(column.cells.is_null(), True).as_py()
                raise InputError(
                    f"{self.where(row)}: has {self.row_lengths()[row]} cells where the table has "
                    f"{self.width} columns"
                )
        notation = self.fields[0].notation
        if texts:
            chunks = [c.cast(pa.string()) for column in texts.values() for c in column.cells.chunks]

            def where(index: int) -> str:
                return self.where(index % self.height, list(texts.values())[index // self.height])

            values = notation.numbers(pa.chunked_array(chunks).fill_null(""), where)
            if len(texts) == len(columns):
                return notation.without_codes(values.reshape(-1, self.height).T)
            for at, column_values in zip(texts, values.reshape(-1, self.height), strict=True):
                parsed[at] = pa.chunked_array([column_values])
        return notation.without_codes(side_by_side(parsed, self.height))
