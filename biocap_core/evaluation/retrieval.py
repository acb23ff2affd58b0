"""Measures of a ranking in which a probe may have several mates, as re-identification has them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from biocap_core.data import Kind, as_array, is_missing
from biocap_core.errors import InputError
from biocap_core.evaluation.cmc import MateRanks
from biocap_core.sample_ranks import SampleRanks


@dataclass(frozen=True, eq=False)
class Retrieval:
    """The measures of Market-1501, as means over the probes that have a mate.

    Attributes
    ----------
    map
        As in `mean_average_precision`.
    minp
        The mean inverse negative penalty: a probe's mates over the rank of its last one.
    cmc : ndarray, shape (entries,)
        How often some mate is within each rank. A tie counts at its expected value.
    """

    map: float
    minp: float
    cmc: np.ndarray


def retrieval(ranks: SampleRanks, kind: Kind = "scores") -> Retrieval:
    """Measure the searches of a gallery's samples. A mate whose comparison failed is not found."""
    above = np.where(ranks.level > 0, ranks.higher if kind == "scores" else ranks.lower, np.inf)
    order = np.lexsort((above, ranks.search))
    search, above, tied = ranks.search[order], above[order], ranks.level[order]
    mates = np.bincount(search)
    first = np.cumsum(mates) - mates
    # Mates that tie stand in a run, and each takes the last place of its run.
    run = np.cumsum(np.append(False, (search[1:] != search[:-1]) | (above[1:] != above[:-1])))
    run_sizes = np.bincount(run)
    precision = (np.cumsum(run_sizes)[run] - first[search]) / (above + tied)
    found = _first_mates(above[first], tied[first], run_sizes[run[first]], ranks.entries)
    return Retrieval(
        float(np.mean(np.bincount(search, precision) / mates)),
        float(np.mean(precision[first + mates - 1])),
        np.minimum(np.cumsum(found) / len(mates), 1),
    )


def retrieval_of_people(ranks: MateRanks) -> Retrieval:
    """The same, for whole searches of a gallery in which each person has one sample."""
    searches, size = np.arange(len(ranks.above)), ranks.gallery_size or 0
    below = size - ranks.above - ranks.tied
    return retrieval(SampleRanks(searches, ranks.above, ranks.tied, below, size))


def _first_mates(above: np.ndarray, tied: np.ndarray, mates: np.ndarray, size: int) -> np.ndarray:
    """How many searches meet their first mate at each rank, when ties fall in a random order."""
    found = np.zeros(size)
    kinds, counts = np.unique(
        np.array([above, tied, mates])[:, tied > 0], axis=1, return_counts=True
    )
    for (start, places, among), count in zip(kinds.T.astype(int), counts, strict=True):
        left = places - np.arange(places - among + 1)
        none_yet = np.cumprod(np.append(1, 1 - among / left))
        found[start : start + len(left)] -= count * np.diff(none_yet)
    return found


def mean_average_precision(
    scores: ArrayLike, probe_labels: ArrayLike, gallery_labels: ArrayLike
) -> float:
    """The mean, over the probes that have a mate, of the average precision of their rankings.

    A probe's average precision is the mean over its mates of (mates at or above that one's score)
    / (entries at or above it). So a tie counts at its last place, as in scikit-learn's
    ``average_precision_score``.

    Parameters
    ----------
    scores : array, shape (probes, gallery)
        Higher is better. A comparison that failed, as in `cmc`, is never retrieved, and a mate with
        one has a precision of 0.
    probe_labels : array, shape (probes,)
        The person in each probe.
    gallery_labels : array, shape (gallery,)
        The person in each entry. Equal labels are mates. A masked probe or entry is left out.

    Returns
    -------
    float
        A fraction; higher is better.

    Examples
    --------
    >>> from biocap_core import mean_average_precision
    >>> mean_average_precision([[0.9, 0.8, 0.7, 0.6]], ["ann"], ["ann", "bo", "cy", "ann"])
    0.75
    """
    scores = as_array(scores, "scores")
    if scores.ndim != 2 or scores.dtype.kind not in "biuf":
        raise InputError(f"scores must be numbers of shape (probes, gallery), not {scores.shape}")
    numbers: dict[object, int] = {}
    probes = _numbered(probe_labels, "probe_labels", len(scores), numbers)
    entries = _numbered(gallery_labels, "gallery_labels", scores.shape[1], numbers)
    is_entry = entries >= 0
    with_mate = np.flatnonzero((probes >= 0) & np.isin(probes, entries))
    if not len(with_mate):
        raise InputError("no probe has a mate in the gallery")
    searches = ((scores[row, is_entry], entries[is_entry] == probes[row]) for row in with_mate)
    return retrieval(SampleRanks.of(searches)).map


def _numbered(labels: ArrayLike, name: str, count: int, numbers: dict[object, int]) -> np.ndarray:
    """Each label's entry in ``numbers``, which grows to hold it; −1 for one that is masked."""
    given: np.ma.MaskedArray = np.ma.asarray(labels, dtype=object)
    if given.shape != (count,):
        raise InputError(f"{name} must have the shape ({count},), not {given.shape}")
    if is_missing(given.compressed()).any():
        raise InputError(f"{name} has a missing label; mask it, or leave that sample out")
    return np.array(
        [
            -1 if label is None else numbers.setdefault(label, len(numbers))
            for label in given.tolist()
        ],
        int,
    )
