"""Scores of every sample against every sample: telling them by their pairs, and completing them."""

import heapq
from dataclasses import replace

import numpy as np
import pandas as pd

from biocap_core.app.protocol.record import Mirroring
from biocap_core.app.reading.comparisons import Comparisons, own_entries
from biocap_core.app.reading.lazy_matrix import placed, with_opposites
from biocap_core.app.reading.request import Request

SAMPLES_EXAMINED = 200


def probes_to_examine(comparisons: Comparisons) -> np.ndarray:
    """Some of the probes whose ID an entry has, whatever the order of the rows."""
    rows = np.flatnonzero(own_entries(comparisons) >= 0)
    ids = comparisons.probes.ids[rows]
    last = max(heapq.nsmallest(SAMPLES_EXAMINED, ids.tolist()), default="")
    rows = rows[ids <= last]
    return rows[np.argsort(comparisons.probes.ids[rows])][:SAMPLES_EXAMINED]


def square_part(comparisons: Comparisons, rows: np.ndarray) -> np.ndarray:
    """The values among these probes and their own entries, in that order."""
    return values_between(comparisons, rows, own_entries(comparisons)[rows])


def values_between(comparisons: Comparisons, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The values between these probes and entries, with NaN where there is none."""
    if comparisons.cells is None:
        return comparisons.values[np.ix_(rows, columns)].astype(float)
    row_at = np.full(len(comparisons.probes), -1)
    column_at = np.full(len(comparisons.entries), -1)
    row_at[rows], column_at[columns] = np.arange(len(rows)), np.arange(len(columns))
    probe, entry = comparisons.cells
    listed = np.flatnonzero((row_at >= 0)[probe])
    # The spare column takes the entries that are not wanted.
    values = np.full((len(rows), len(columns) + 1), np.nan)
    values[row_at[probe[listed]], column_at[entry[listed]]] = comparisons.values[listed]
    return values[:, :-1]


def mirroring(comparisons: Comparisons, request: Request) -> Mirroring | None:
    """How the input holds each pair of one set of samples; None if it is any other search.

    Two captures of each person give scores that are neither symmetric nor a triangle.
    """
    shared = np.count_nonzero(own_entries(comparisons) >= 0)
    sizes = len(comparisons.probes), len(comparisons.entries)
    # A few new probes may look like a triangle by chance, and each must rank as it would alone.
    fewest = max(3 if request.labelled else 8, max(sizes) / 2)
    if shared < fewest or comparisons.kind == "ranks":
        return None
    upper, lower = _both_ways(comparisons)
    has_upper, has_lower = ~np.isnan(upper), ~np.isnan(lower)
    has_both = has_upper & has_lower
    if not has_both.any() and np.mean(has_upper | has_lower) >= 0.9:
        return "once"
    if _filler(upper, lower) is not None:
        return "once, opposite a filler"
    is_square = min(sizes) == max(sizes) == shared and has_both.sum() >= max(6, 0.75 * len(upper))
    return "both ways" if is_square and _agree(upper[has_both], lower[has_both]) else None


def _both_ways(comparisons: Comparisons) -> tuple[np.ndarray, np.ndarray]:
    square = square_part(comparisons, probes_to_examine(comparisons))
    above = np.triu_indices(len(square), 1)
    return square[above], square.T[above]


def _agree(upper: np.ndarray, lower: np.ndarray) -> bool:
    """Whether pairs have one score both ways, to within rounding."""
    rounding = 1e-4 * np.ptp(np.quantile(np.nan_to_num(upper), [0.1, 0.9]))
    agrees = np.isclose(upper, lower, 0, rounding)
    if agrees.mean() < 0.95 or len(np.unique(upper)) < 3:
        return False
    # Pairs at the commonest score, such as 0, agree by chance.
    commonest = pd.Series(upper).mode()[0]
    return bool(agrees[(upper != commonest) | (lower != commonest)].mean() >= 0.95)


def _filler(upper: np.ndarray, lower: np.ndarray) -> float | None:
    """The value that every pair has one way round, as numpy.triu leaves zeros, or None."""
    for filler in (upper[0], lower[0]):
        scores = np.where(upper == filler, lower, upper)
        if ((upper == filler) | (lower == filler)).all() and len(np.unique(scores)) >= 5:
            is_triangle = (upper == filler).all() or (lower == filler).all()
            # Were the two ways independent, over ten pairs would have a score in both.
            if is_triangle or np.sum(scores != filler) ** 2 > 40 * len(scores):
                return float(filler)
    return None


def mirrored(comparisons: Comparisons, how: Mirroring, request: Request) -> Comparisons:
    """Every sample on both sides, with each empty cell filled from its mirror image."""
    samples, columns = comparisons.probes.united(comparisons.entries)
    count = len(samples)
    request.limits.check_cells(count**2, comparisons.source)
    if comparisons.cells is None:
        rows = np.arange(len(comparisons.probes))
        values = placed(comparisons.values, rows, columns, (count, count))
    else:
        values = np.full((count, count), np.nan, np.result_type(comparisons.values.dtype, "f4"))
        values[comparisons.cells[0], columns[comparisons.cells[1]]] = comparisons.values
    if how != "both ways":
        filler = None if how == "once" else _filler(*_both_ways(comparisons))

        def filled(own: np.ndarray, opposite: np.ndarray) -> np.ndarray:
            is_filler = filler is not None and (own == filler) & ~np.isnan(opposite)
            return np.where(np.isnan(own) | is_filler, opposite, own)

        values = with_opposites(values, filled)
    whole = Comparisons(comparisons.source, samples, samples, values, comparisons.kind)
    return replace(whole, column=comparisons.column, is_symmetric=True)
