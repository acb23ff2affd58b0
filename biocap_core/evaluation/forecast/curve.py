"""Rank-1 against gallery size: exact below the size observed, and extrapolated above it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from biocap_core.evaluation.cmc import MateRanks
from biocap_core.evaluation.forecast.blend import from_scores
from biocap_core.evaluation.forecast.by_ranks import from_ranks
from biocap_core.evaluation.forecast.reach import MIN_GALLERY, MIN_PEOPLE, Pilot
from biocap_core.evaluation.forecast.readings import has_heavy_tail
from biocap_core.evaluation.intervals import Estimate, effective_probes, rate_band
from biocap_core.evaluation.rivals import Rivals

# A mate past the end of its list might win in a small gallery. Sizes where that could move rank-1
# by more than this are left out.
_MAX_UNKNOWN_RANK1 = 0.001


@dataclass(frozen=True)
class Point:
    """The rank-1 expected in a gallery of this size, with its 90% band."""

    gallery: int
    rank1: float
    band: tuple[float, float]
    extrapolated: bool

    @property
    def estimate(self) -> Estimate:
        """The rate with its band."""
        return Estimate(self.rank1, self.band)

    @property
    def missed(self) -> Estimate:
        """One less the rate, with its band: of an open-set forecast, the FNIR."""
        return Estimate(1 - self.rank1, (1 - self.band[1], 1 - self.band[0]))


@dataclass(frozen=True)
class Forecast:
    """Points by ascending gallery size, and the reason if some or all are missing.

    Attributes
    ----------
    heavy_tail
        Whether the best non-mated scores stand too far out for the forecast to be trusted.
    """

    points: tuple[Point, ...]
    reason: str | None = None
    pilot: Pilot | None = None
    heavy_tail: bool = False

    def at(self, gallery: int) -> Point | None:
        """The point for exactly this size, if there is one."""
        return next((point for point in self.points if point.gallery == gallery), None)

    def rank1_at(self, gallery: int) -> float:
        """The rate between the points, interpolated in the logarithm of the size."""
        sizes, rates = zip(*((point.gallery, point.rank1) for point in self.points), strict=True)
        return float(np.interp(np.log(gallery), np.log(sizes), rates))

    def largest_gallery(self, target: float, end: int | None = None) -> int | None:
        """The largest gallery whose rank-1 reaches ``target``, interpolated in its logarithm.

        ``end`` 0 or 1 reads the band's lower or upper end instead. None if even the first point
        falls short. If the last one does not, its gallery is returned, and the truth is larger.
        """
        rates = np.array([p.rank1 if end is None else p.band[end] for p in self.points])
        sizes = np.array([point.gallery for point in self.points])
        reached = int(np.argmin(np.append(rates >= target, False)))
        if reached in (0, len(rates)):
            return int(sizes[-1]) if reached else None
        around = [reached, reached - 1]
        return int(np.exp(np.interp(target, rates[around], np.log(sizes[around]))) + 1e-6)


def subsampled_hits(ranks: MateRanks, gallery: int) -> np.ndarray:
    """Each probe's chance of rank 1 in a smaller gallery, of its mate and random rivals.

    With k of the N − 1 rivals ahead of the mate, the chance among n is C(N−1−k, n−1) / C(N−1, n−1).
    It is averaged over the places of a tie.

    Parameters
    ----------
    ranks : MateRanks
        The mates' places in a gallery of known size N, as from `mate_ranks`.
    gallery : int
        The smaller size n, in people, counting the mate.

    Returns
    -------
    ndarray, shape (mated probes,)
        Probabilities, whose mean is the expected rank-1.

    Examples
    --------
    One of four rivals beats this mate, so it wins three of the four galleries of two.

    >>> from biocap_core.evaluation.cmc import mate_ranks
    >>> subsampled_hits(mate_ranks([[8, 9, 3, 2, 1]], [0]), gallery=2).round(3).tolist()
    [0.75]
    """
    size = ranks.gallery_size or 0

    def all_from(entries: np.ndarray) -> np.ndarray:
        """C(entries, n) / C(N, n)."""
        safe = np.maximum(entries, gallery)
        log_ratio = special.betaln(size - gallery + 1, gallery)
        log_ratio = log_ratio - special.betaln(safe - gallery + 1, gallery)
        return np.where(entries >= gallery, np.exp(log_ratio), 0)

    summed = all_from(size - ranks.above) - all_from(size - ranks.above - ranks.tied)
    return np.clip(summed * size / gallery / np.maximum(ranks.tied, 1), 0, 1)


def rank1_curve(
    ranks: MateRanks, rivals: Rivals | None = None, asked: Sequence[int] = (), seed: int = 0
) -> Forecast:
    """Rank-1 at round gallery sizes from 2 to the pilot's reach.

    Up to the pilot's size, the rate is the mean of `subsampled_hits`. Beyond, it is extrapolated:
    up to people × gallery with the ``rivals``, and to ten times the gallery from the ranks alone.

    Parameters
    ----------
    ranks : MateRanks
        The mates' places in the pilot, from `mate_ranks` or `ranks_and_rivals`.
    rivals : Rivals, optional
        The best non-mated scores of those searches, from `ranks_and_rivals`.
    asked : sequence of int
        More sizes to include, in people. Any past the reach are left out.
    seed : int
        Seeds the simulation, and the breaking of ties.

    Returns
    -------
    Forecast
        Its ``points``, by rising ``gallery``, each have a ``rank1`` and a 90% ``band``, as
        fractions. Its ``reason`` says why there are none, or why none is extrapolated.

    Examples
    --------
    One of four rivals beats this mate. A gallery of n leaves it out with the chance (5 − n) / 4.

    >>> from biocap_core.evaluation.cmc import mate_ranks
    >>> curve = rank1_curve(mate_ranks([[8, 9, 3, 2, 1]], [0]))
    >>> [(point.gallery, round(point.rank1, 2)) for point in curve.points]
    [(2, 0.75), (3, 0.5), (4, 0.25), (5, 0.0)]
    >>> curve.reason
    'Extrapolating takes probes of 20 people and a gallery of 5.'
    """
    size = ranks.gallery_size
    if size is None:
        return Forecast((), "Lists do not reveal the gallery's size; give `gallery_size`.")
    if size < 2:
        return Forecast((), "The gallery holds one person.")
    pilot = pilot_of(ranks, rivals)
    sizes = sorted({*round_sizes(2, size), *round_sizes(size, pilot.reach), *asked})
    points = points_at(ranks, rivals, sizes, seed)
    if pilot.is_too_small:
        why = f"Extrapolating takes probes of {MIN_PEOPLE} people and a gallery of {MIN_GALLERY}."
        return Forecast(points, why, pilot)
    is_heavy = has_heavy_tail(rivals) if rivals and pilot.uses_scores else False
    return Forecast(points, None, pilot, is_heavy)


def pilot_of(ranks: MateRanks, rivals: Rivals | None) -> Pilot:
    """The size and kind of these searches, whose gallery's size is known."""
    return Pilot(ranks.people, ranks.gallery_size or 0, bool(rivals and rivals.show_a_tail))


def points_at(
    ranks: MateRanks, rivals: Rivals | None, sizes: Sequence[int], seed: int = 0
) -> tuple[Point, ...]:
    """The points for those of these ascending ``sizes`` that the searches can answer for."""
    pilot = pilot_of(ranks, rivals)
    points = [_measured(ranks, n) for n in sizes if n <= pilot.gallery and _is_known(ranks, n)]
    larger = [n for n in sizes if pilot.gallery < n <= pilot.reach]
    if larger:
        if rivals and pilot.has_scores:
            rows = from_scores(ranks, rivals, np.array(larger), seed)
        else:
            rows = from_ranks(ranks, np.array(larger), seed)
        # Rounding down keeps the scores' units out of the last digits.
        rows = np.floor(rows * 1e7 + 1e-6) / 1e7
        for gallery, (rate, *band) in zip(larger, rows.T.tolist(), strict=True):
            points.append(Point(gallery, rate, tuple(band), True))
    return tuple(points)


def round_sizes(first: int, last: int) -> list[int]:
    """Both ends, some multiples of the first, and the round numbers in between."""
    steps = (1, 1.5, 2, 3, 5, 7)
    marks = {round(step * 10**power) for power in range(len(str(last))) for step in steps}
    multiples = {first * times for times in (1, 2, 5, 10, 100)}
    return sorted(n for n in {*multiples, last, *marks} if first <= n <= last)


def _is_known(ranks: MateRanks, gallery: int) -> bool:
    if ranks.depth is None or gallery == ranks.gallery_size:
        return True
    beyond = np.where(ranks.tied == 0, ranks.above > 0, ranks.above >= ranks.depth)
    at_best = replace(ranks, above=np.minimum(ranks.above, ranks.depth), tied=beyond.astype(int))
    return bool(subsampled_hits(at_best, gallery).mean() <= _MAX_UNKNOWN_RANK1)


def _measured(ranks: MateRanks, gallery: int) -> Point:
    hits = ranks.hits() if gallery == ranks.gallery_size else subsampled_hits(ranks, gallery)
    rate = ranks.mean(hits)
    low, high = rate_band(rate, effective_probes(hits, ranks)).tolist()
    return Point(gallery, rate, (low, high), False)
