"""Cells of text as numbers, with either decimal mark."""

import re
import shlex
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from biocap_core.errors import InputError
from biocap_core.parallel import row_blocks, thread_map

MISSING = frozenset({"", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none"})

# By decimal mark. The other mark, a space or an apostrophe may group the thousands.
_NUMBER = {
    ".": re.compile(r"[+-]?([1-9]\d{0,2}([, ']\d{3})+|\d*)(\.\d*)?(e[+-]?\d+)?"),
    ",": re.compile(r"[+-]?([1-9]\d{0,2}([. ']\d{3})+|\d*)(,\d*)?(e[+-]?\d+)?"),
}
_PLAIN = {mark: re.compile(rf"-?[0-9]+([{mark}][0-9]+)?") for mark in ".,"}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, with either decimal mark."""
    return not is_missing(cell) and any(_value(cell, mark) is not None for mark in ".,")


def is_fraction(cell: str) -> bool:
    """Whether a cell is a number that no ID would be."""
    return not cell.isdigit() and is_number(cell)


def is_missing(cell: str) -> bool:
    """Whether a cell of a column of numbers is empty, or says that it is."""
    return _tidy(cell) in MISSING


@dataclass(frozen=True)
class Notation:
    """How one table writes its numbers.

    One decimal mark holds for all cells, and is taken from those that allow only one, such as
    ``0,5`` or ``1,234.5``. If none does, ``1,234`` is refused, except that it is a decimal
    between semicolons, where ``1.234`` is refused.

    Attributes
    ----------
    missing
        The words that stand for a missing number.
    advice
        Ends the message for a cell that is not a number, with that cell for ``{cell}``.
    example
        A cell that shows the decimal mark, if one has been seen.
    """

    missing: frozenset[str] = MISSING
    advice: str = ""
    usual_mark: str = "."
    example: str | None = None

    @classmethod
    def with_words(cls, missing: Collection[str], advice: str) -> Self:
        """The notation in which the user's own words, in any case, are missing numbers too."""
        return cls(MISSING.union(map(_tidy, missing)), advice)

    def of_text(self, separator: str, first_cells: Iterable[str]) -> Self:
        """The notation of delimited text that starts with these cells."""
        example = next(filter(_mark_shown, first_cells), None)
        return replace(self, usual_mark="," if separator == ";" else ".", example=example)

    @cached_property
    def mark(self) -> str:
        """The decimal mark."""
        return _mark_shown(self.example or "") or self.usual_mark

    def is_missing(self, cell: str) -> bool:
        """Whether a cell stands for a missing number."""
        return _tidy(cell) in self.missing

    def value(self, cell: str) -> float | None:
        """The number in a cell, NaN for a missing one, or None."""
        return np.nan if self.is_missing(cell) else _value(cell, self.mark)

    def can_read(self, cell: str) -> bool:
        """Whether a cell has a `value`."""
        return _value(cell, self.mark) is not None or self.is_missing(cell)

    def arrow_options(self) -> dict[str, object]:
        """Options with which Arrow's CSV reader gives what `numbers` would, or else fails."""
        words = {word for word in self.missing if not is_number(word)}
        spellings = {case(word) for word in words for case in (str.lower, str.upper, str.title)}
        nulls = ["NaN", *filter(self.is_missing, spellings)]
        return {"decimal_point": self.mark, "null_values": nulls}

    def without_codes(self, values: np.ndarray) -> np.ndarray:
        """The values with NaN for a missing word that is a number: -999 may be written -999.0."""
        codes = [_value(word, _mark_shown(word) or ".") for word in self.missing if is_number(word)]
        return np.where(np.isin(values, np.array(codes)), np.nan, values) if codes else values

    def numbers(self, cells: pa.ChunkedArray, where: Callable[[int], str]) -> np.ndarray:
        """Turn text into float64, with NaN for a missing word. ``where(index)`` names a cell."""
        if self.mark == ".":
            with suppress(pa.ArrowInvalid):
                return _parsed(cells)
        notation = replace(self, example=self.example or _cell_that_shows_the_mark(cells))
        mark = notation.mark

        def checked_value(cell: str) -> float:
            value, why = notation._value_or_fault(cell)
            if value is None:
                place = where(pc.index(cells, cell).as_py())
                raise InputError(f"{place}: {cell.strip()[:40]!r} {why}")
            return value

        # Arrow converts the plain cells, and Python each distinct one of the rest.
        is_plain = pc.match_substring_regex(cells, rf"^ *-?\d+([{mark}]\d+)?([eE][+-]?\d+)? *$")
        plain = pc.ascii_trim_whitespace(pc.if_else(is_plain, cells, "0"))
        values = _parsed(pc.replace_substring(plain, ",", ".") if mark == "," else plain)
        unusual = cells.filter(pc.invert(is_plain)).combine_chunks().dictionary_encode()
        distinct = np.array([checked_value(cell) for cell in unusual.dictionary.to_pylist()])
        values[~is_plain.to_numpy()] = distinct[unusual.indices.to_numpy()]
        return values

    def _value_or_fault(self, cell: str) -> tuple[float | None, str]:
        other_mark = "." if self.mark == "," else ","
        if self.example is None and other_mark in _tidy(cell) and is_number(cell):
            return None, (
                f"is ambiguous: {other_mark!r} may mark decimals or thousands; "
                "save the numbers without thousands separators, or with more decimals"
            )
        if is_number(cell):
            return self.value(cell), f"and {self.example!r} have different decimal marks; use one"
        advice = self.advice.format(cell=shlex.quote(cell.strip()[:40]))
        why = f"is not a number; correct it, or empty the cell if it has no value{advice}"
        return self.value(cell), why


def side_by_side(columns: Sequence[pa.ChunkedArray], height: int) -> np.ndarray:
    """Columns of numbers as float64[row, column], with NaN for a null."""
    values = np.empty((height, len(columns)), order="F")
    floats = [
        column if column.type == pa.float64() else column.cast(pa.float64(), safe=False)
        for column in columns
    ]
    batches = pa.table(floats, [""] * len(floats)).to_batches() if floats else []
    starts = np.cumsum([0, *map(len, batches)])

    def copy(batch: int) -> None:
        block = batches[batch].to_tensor(null_to_nan=True, row_major=False)
        values[starts[batch] : starts[batch + 1]] = block.to_numpy()

    thread_map(copy, range(len(batches)), "Reading numbers")
    return values


def _parsed(cells: pa.ChunkedArray) -> np.ndarray:
    values = np.empty(len(cells))

    def parse(part: slice) -> None:
        values[part] = cells[part].cast(pa.float64()).to_numpy()

    thread_map(parse, row_blocks(len(cells), 1), "Reading numbers")
    return values


def _cell_that_shows_the_mark(cells: pa.ChunkedArray) -> str | None:
    """The first cell that is a number with one decimal mark, and not with the other."""
    for chunk in cells.chunks:
        for marked in pc.unique(chunk.filter(pc.match_substring_regex(chunk, "[.,．，]"))):
            cell = marked.as_py()
            if _mark_shown(cell):
                return cell.strip()
    return None


def _mark_shown(cell: str) -> str | None:
    marks = [mark for mark in ".," if _value(cell, mark) is not None]
    return marks[0] if len(marks) == 1 else None


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().lower().replace("\N{MINUS SIGN}", "-")


def _value(cell: str, mark: str) -> float | None:
    if _PLAIN[mark].fullmatch(cell):  # Most are, and a wide table has thousands to look at.
        return float(cell.replace(",", "."))
    text = _tidy(cell)
    if text in MISSING:
        return np.nan
    if _NUMBER[mark].fullmatch(text) or text.lstrip("+-") in ("inf", "infinity"):
        with suppress(ValueError):
            return float(text.translate(_TO_PLAIN[mark]))
    return None
