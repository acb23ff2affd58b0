"""A matrix that follows from another, and is never stored, so that a mapped file stays on disk."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from biocap_core.parallel import row_blocks, thread_map

#: A matrix of up to this many cells, or 128 MB as float32, is worth storing for repeated reading.
MOST_CELLS_KEPT = 2**25
# Enough rows that reading them down the columns of a file wastes little of each cache line.
_BLOCK_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class LazyMatrix:
    """Floats that are worked out when they are read, a block of rows at a time.

    It can be indexed as an array is: by rows, by two slices, by `numpy.ix_`, or by two arrays of
    paired indices.

    Attributes
    ----------
    cells
        Gives ``values[rows, columns]``, where ``rows`` has the shape of ``columns`` or is a column
        itself. The result may be a view of the source, and must not be written to.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    cells: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ndim = 2

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def T(self) -> LazyMatrix:  # noqa: N802
        """The transpose."""
        return LazyMatrix(self.shape[::-1], self.dtype, lambda *at: _opposite(self, *at))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> np.ndarray:
        sides = index if isinstance(index, tuple) else (index, slice(None))
        rows, columns = (np.arange(n)[at].ravel() for n, at in zip(self.shape, sides, strict=True))
        if all(np.ndim(side) == 1 for side in sides):
            return self.cells(rows, columns)
        return _in_blocks(
            lambda block: self.cells(rows[block, None], columns), len(rows), len(columns)
        )

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        values = np.empty(self.shape, dtype or self.dtype)

        def fill(rows: slice) -> None:
            values[rows] = self[rows]

        thread_map(fill, row_blocks(len(self), self.shape[1]), "Aligning")
        return values


Values = np.ndarray | LazyMatrix


def kept_if_small(values: Values) -> Values:
    """The values as an array, unless that would take much memory."""
    is_small = isinstance(values, LazyMatrix) and values.size <= MOST_CELLS_KEPT
    return np.asarray(values) if is_small else values


def changed(values: Values, change: Callable[[np.ndarray], np.ndarray]) -> Values:
    """A matrix or a list with ``change`` made to each value. It is given floats."""
    dtype = _float_type(values)
    if values.ndim == 1:
        return change(np.asarray(values, dtype))
    return LazyMatrix(
        values.shape, dtype, lambda *at: change(np.asarray(_cells(values, *at), dtype))
    )


def picked(values: Values, rows: np.ndarray, columns: np.ndarray) -> Values:
    """These rows and columns. One that is given as −1 is NaN throughout."""
    if all(map(np.array_equal, (rows, columns), map(np.arange, values.shape))):
        return values
    dtype = _float_type(values)

    def cells(row: np.ndarray, column: np.ndarray) -> np.ndarray:
        row, column = rows[row], columns[column]
        found = np.asarray(_cells(values, row.clip(0), column.clip(0)), dtype)
        has_gaps = (row < 0).any() or (column < 0).any()
        return np.where((row < 0) | (column < 0), np.nan, found) if has_gaps else found

    return LazyMatrix((len(rows), len(columns)), dtype, cells)


def placed(values: Values, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> Values:
    """A matrix of this ``shape`` with the values in these rows and columns, and NaN elsewhere."""
    down, across = np.full(shape[0], -1), np.full(shape[1], -1)
    down[rows], across[columns] = np.arange(len(rows)), np.arange(len(columns))
    return picked(values, down, across)


def with_opposites(
    square: Values, combine: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> LazyMatrix:
    """``combine(square, square.T)``, for a function that works on floats value by value."""
    dtype = _float_type(square)

    def cells(*at: np.ndarray) -> np.ndarray:
        return combine(*(np.asarray(way(square, *at), dtype, "C") for way in (_cells, _opposite)))

    return LazyMatrix(square.shape, dtype, cells)


def by_rows(source: Values, width: int, read: Callable[[np.ndarray], np.ndarray]) -> LazyMatrix:
    """The matrix whose rows, of this ``width``, ``read(rows)`` makes from those of ``source``."""

    def cells(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        def of_block(block: slice) -> np.ndarray:
            whole = read(rows[block].ravel())
            places = np.arange(len(whole)).reshape(rows[block].shape)
            return _cells(whole, places, columns if rows.ndim == 2 else columns[block])

        return _in_blocks(of_block, len(rows), source.shape[1])

    return LazyMatrix((len(source), width), _float_type(source), cells)


def without(values: Values, cells: np.ndarray) -> LazyMatrix:
    """A matrix with NaN in these ``cells``, which are rising positions in its flattened form."""
    width = values.shape[1]
    starts, columns = np.searchsorted(cells, width * np.arange(len(values) + 1)), cells % width

    def read(rows: np.ndarray) -> np.ndarray:
        whole = _cells(values, rows[:, None], np.arange(width))
        block = np.array(whole, _float_type(values), order="C")
        for row, start, end in zip(block, starts[rows], starts[rows + 1], strict=True):
            row[columns[start:end]] = np.nan
        return block

    return by_rows(values, width, read)


def _float_type(values: Values) -> np.dtype:
    return np.result_type(values.dtype, np.float32)


def _in_blocks(read: Callable[[slice], np.ndarray], rows: int, width: int) -> np.ndarray:
    blocks = row_blocks(rows, width, _BLOCK_CELLS) or [slice(0)]
    # A few columns may be a view of whole rows, which a copy lets go of.
    return read(blocks[0]) if len(blocks) == 1 else np.concatenate([read(b).copy() for b in blocks])


def _cells(values: Values, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`LazyMatrix.cells` of any matrix. Slices and whole rows are far quicker than single cells."""
    if isinstance(values, LazyMatrix):
        return values.cells(rows, columns)
    values = np.asarray(values)
    if rows.ndim == 1:
        return values[rows, columns]
    down, across = _as_slice(rows[:, 0]), _as_slice(columns)
    if isinstance(across, slice):
        return values[down, across]
    is_most_of_a_row = 8 * len(columns) > values.shape[1]
    return values[down].take(columns, axis=1) if is_most_of_a_row else values[rows, columns]


def _opposite(values: Values, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`_cells` of the transpose."""
    if rows.ndim == 1:
        return _cells(values, columns, rows)
    return _cells(values, columns[:, None], rows[:, 0]).T


def _as_slice(places: np.ndarray) -> np.ndarray | slice:
    is_run = len(places) and (np.diff(places) == 1).all()
    return slice(places[0], places[-1] + 1) if is_run else places
