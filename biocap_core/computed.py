"""Arrays that are never stored: each block of scores, or of features, is made when it is read."""

from collections.abc import Callable, Iterable, Sequence
from contextvars import Context
from dataclasses import dataclass
from functools import partialmethod, reduce
from typing import Any

import numpy as np

from biocap_core.parallel import PRODUCT_CELLS, row_blocks, thread_map

Index = slice | np.ndarray

#: Rows with more values than this in all are left where they are, and not copied.
MOST_VALUES_COPIED = 2**25
# With fewer probes than this, a product spends much of its time in fetching the gallery.
_PROBES_FOR_A_PRODUCT = 128
# The scores of one batch against a wide gallery, over all its matchers: 1 GB in single precision.
_MOST_SCORES_IN_A_BATCH = 2**28
# A tile of the gallery stays in the cache between its making and its product.
_TILE_VALUES = 2**19
_TILE_ROWS = (64, 8192)


@dataclass(frozen=True, eq=False)
class ComputedRows:
    """Values[row, column], of which ``read(rows)`` makes those that are asked for.

    It stands in for a read-only array, in code that reads a block of rows at a time. A slice of it
    is an array. So is any other choice of rows, up to `MOST_VALUES_COPIED`.
    """

    shape: tuple[int, int]
    dtype: np.dtype
    read: Callable[[np.ndarray], np.ndarray]
    ndim = 2

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Index | tuple[Index, Index | int]) -> np.ndarray:
        """Some rows, or some columns of each of some rows."""
        chosen = index[0] if isinstance(index, tuple) else index
        if isinstance(chosen, slice):
            rows = np.arange(*chosen.indices(len(self)))
        else:
            rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen % len(self)
        if isinstance(index, tuple):
            blocks = row_blocks(len(rows), self.shape[1]) or [slice(0)]
            return np.concatenate([self.read(rows[block])[:, index[1]].copy() for block in blocks])
        if isinstance(chosen, slice):
            return self.read(rows)
        return computed_rows(len(rows), lambda some: self.read(rows[some]))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        values = np.empty(self.shape, dtype or self.dtype)
        for block in row_blocks(*self.shape):
            values[block] = self[block]
        return values

    astype = __array__

    def _reduced(self, how: Any, axis: int | None = None, **options: Any) -> Any:
        parts = [how(self[block], axis, **options) for block in row_blocks(*self.shape)]
        return np.concatenate(parts) if axis == 1 else how(parts, 0)

    all, any = partialmethod(_reduced, np.all), partialmethod(_reduced, np.any)
    min, max = partialmethod(_reduced, np.min), partialmethod(_reduced, np.max)
    sum = partialmethod(_reduced, np.sum)


def computed_rows(
    count: int, read: Callable[[np.ndarray], np.ndarray], is_stored: bool = False
) -> np.ndarray:
    """The rows that ``read`` makes: as an array if they are few or ``is_stored``, else on demand.

    `ComputedRows` pass for an array here, so that the code that reads them is written once.
    """
    first = read(np.arange(min(count, 1)))
    rows: Any = ComputedRows((count, first.shape[1]), first.dtype, read)
    return np.asarray(rows) if is_stored or rows.size <= MOST_VALUES_COPIED else rows


def rows_at(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """These rows as an array, which is a view if they follow one another."""
    if isinstance(values, ComputedRows):
        return values.read(rows)
    is_run = len(rows) and (np.diff(rows) == 1).all()
    return values[rows[0] : rows[-1] + 1] if is_run else values[rows]


def stacked(parts: Sequence[np.ndarray]) -> np.ndarray:
    """The rows of all the parts, one part after another, as `computed_rows` gives them."""
    starts = np.cumsum([0, *map(len, parts)])
    dtype = np.result_type(*(part.dtype for part in parts))

    def read(rows: np.ndarray) -> np.ndarray:
        places = np.searchsorted(starts, rows, "right") - 1
        if len(rows) and (places == places[0]).all():
            return rows_at(parts[places[0]], rows - starts[places[0]]).astype(dtype, copy=False)
        values = np.empty((len(rows), parts[0].shape[1]), dtype)
        for place, part in enumerate(parts):
            values[places == place] = rows_at(part, rows[places == place] - starts[place])
        return values

    return computed_rows(int(starts[-1]), read)


def is_wide(gallery: int) -> bool:
    """Whether a gallery is so large that all the threads should share one batch of scores."""
    return gallery * _PROBES_FOR_A_PRODUCT > PRODUCT_CELLS


def product_batches(probes: int, gallery: int, matchers: int = 1) -> list[slice]:
    """The probes to score at a time: few enough to hold, and enough for a product to be quick."""
    wanted = min(_PROBES_FOR_A_PRODUCT * gallery, _MOST_SCORES_IN_A_BATCH // matchers)
    return row_blocks(probes, gallery, max(wanted, PRODUCT_CELLS))


def _products(probes: np.ndarray, gallery: np.ndarray, are_paired: bool) -> np.ndarray:
    return np.vecdot(probes, gallery) if are_paired else probes @ gallery.T


@dataclass(frozen=True, eq=False)
class ComputedScores:
    """Scores[probe, gallery] = finish(compare(factor(probe), gallery_factor)).

    It can be indexed as an array is: by rows, by two slices, or by two arrays of paired indices.

    Attributes
    ----------
    probes : ndarray, shape (probes, r)
    probe_factors
        Turns some probes into one array of shape (probes, d) for each alignment to try. Of several,
        the least result counts.
    gallery_factor : ndarray or ComputedRows, shape (gallery, d)
    finish
        Turns the results into scores. It may overwrite them.
    failures
        How many of the scores are NaN.
    compare
        Compares each row of one factor with each of the other or, if told that they are paired,
        with its partner. By default it is the matrix product.
    """

    probes: np.ndarray
    probe_factors: Callable[[np.ndarray], Iterable[np.ndarray]]
    gallery_factor: np.ndarray
    finish: Callable[[np.ndarray], np.ndarray]
    failures: int = 0
    compare: Callable[[np.ndarray, np.ndarray, bool], np.ndarray] = _products
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.probes), len(self.gallery_factor)

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def dtype(self) -> np.dtype:
        nobody = self.gallery_factor[:0]
        return self.compare(nobody, nobody, True).dtype

    def __getitem__(self, index: Index | tuple[Index, Index]) -> np.ndarray:
        rows, columns = index if isinstance(index, tuple) else (index, slice(None))
        rows = np.arange(len(self.probes))[rows]

        def scores(block: slice) -> np.ndarray:
            factors = list(self.probe_factors(rows_at(self.probes, rows[block])))
            if isinstance(columns, slice):
                return self._against(factors, columns)
            return self._scores(factors, np.asarray(self.gallery_factor[columns[block]]), True)

        blocks = row_blocks(len(rows), self.probes.shape[1], PRODUCT_CELLS) or [slice(0)]
        return scores(blocks[0]) if len(blocks) == 1 else np.concatenate(list(map(scores, blocks)))

    def _scores(self, factors: list[np.ndarray], gallery: np.ndarray, paired: bool) -> np.ndarray:
        return self.finish(reduce(np.fmin, (self.compare(f, gallery, paired) for f in factors)))

    def _against(self, factors: list[np.ndarray], columns: slice) -> np.ndarray:
        """Their scores in these columns. A wide or a computed gallery is taken a tile at a time."""
        gallery = self.gallery_factor
        count = len(range(len(gallery))[columns])
        if not (is_wide(count) or isinstance(gallery, ComputedRows)):
            return self._scores(factors, gallery[columns], False)
        entries = np.arange(*columns.indices(len(gallery)))
        scores = np.empty((len(factors[0]), count), self.dtype)

        def fill(tile: slice) -> None:
            scores[:, tile] = self._scores(factors, rows_at(gallery, entries[tile]), False)

        tiles = row_blocks(count, 1, int(np.clip(_TILE_VALUES // gallery.shape[1], *_TILE_ROWS)))
        if is_wide(count):
            Context().run(thread_map, fill, tiles, "")  # With no bar under the caller's own.
        else:  # The threads then have a batch each.
            for tile in tiles:
                fill(tile)
        return scores
