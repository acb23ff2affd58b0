"""The two error rates of a threshold on scores, and the threshold for a given rate.

A score is accepted if it is at or above the threshold. One that failed is below every threshold.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # Its submodules load on first use, which a refusal of bad input never needs.

# The rule of three: with no false match in n trials, the rate may still be 3 / n.
FEWEST_FALSE_MATCHES = 3
DET_POINTS = 200
_MOST_CORNERS = 100_000


def trials_needed(rate: float) -> int:
    """The fewest non-mated trials or searches that can support this rate of false matches."""
    return math.ceil(FEWEST_FALSE_MATCHES / rate - 1e-6)


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    """The false match and false non-match rates at each of some rising ``thresholds``."""

    thresholds: np.ndarray
    fmr: np.ndarray
    fnmr: np.ndarray

    def equal_error(self, fmr_shift: np.ndarray, fnmr_shift: np.ndarray) -> np.ndarray:
        """The EER of this curve when it is moved by each pair of shifts."""
        gap, shift = self.fnmr - self.fmr, fmr_shift - fnmr_shift
        after = np.clip(np.searchsorted(gap, shift), 1, len(gap) - 1)
        # No threshold lies inside a tie of both kinds of score, so there the nearer end counts.
        is_tie = (np.diff(self.fmr) != 0)[after - 1] & (np.diff(self.fnmr) != 0)[after - 1]
        nearer = after - (shift - gap[after - 1] < gap[after] - shift)
        at_an_end = (self.fmr[nearer] + fmr_shift + self.fnmr[nearer] + fnmr_shift) / 2
        return np.where(is_tie, at_an_end, np.interp(shift, gap, self.fnmr) + fnmr_shift)


class SortedScores:
    """The mated and the non-mated scores in rising order, with −inf for each that failed."""

    def __init__(self, mated: np.ndarray, non_mated: np.ndarray) -> None:
        self.mated, self.non_mated = np.sort(mated), np.sort(non_mated)

    def at(self, thresholds: np.ndarray) -> ErrorCurve:
        """The rates at these rising thresholds."""
        rejected = np.searchsorted(self.non_mated, thresholds)
        missed = np.searchsorted(self.mated, thresholds)
        fmr = (len(self.non_mated) - rejected) / len(self.non_mated)
        return ErrorCurve(thresholds, fmr, missed / len(self.mated))

    def corners(self) -> ErrorCurve:
        """The curve just at and above each mated score, which is where the FNMR moves.

        Of very many mated scores, `_MOST_CORNERS` stand for all.
        """
        is_few = len(self.mated) <= _MOST_CORNERS
        levels = np.unique(self.mated if is_few else _probit_spread(self.mated, _MOST_CORNERS))
        above = np.nextafter(levels, np.inf)
        both = np.concatenate([[-np.inf], np.column_stack([levels, above]).ravel(), [np.inf]])
        return self.at(both.astype(self.mated.dtype))

    def equal_error_rate(self) -> tuple[float, np.floating]:
        """The mean of the FMR and the FNMR where they are closest, and the threshold there.

        Tied scores may keep them from meeting. Two thresholds that come as close count alike.
        """

        def excess_of_misses(threshold: np.floating) -> float:
            curve = self.at(np.array([threshold]))
            return float(curve.fnmr[0] - curve.fmr[0])

        both = self.mated, self.non_mated
        crossings = (bisect_left(scores, 0.0, key=excess_of_misses) for scores in both)
        near = np.concatenate(
            [s[max(at - 1, 0) : at + 1] for s, at in zip(both, crossings, strict=True)]
        )
        near = np.append(near, np.nextafter(near, np.inf))
        curve = self.at(near[near > -np.inf])
        gap = np.abs(curve.fmr - curve.fnmr)
        closest = ((curve.fmr + curve.fnmr) / 2)[gap <= gap.min() + 1e-12]
        return float((closest.min() + closest.max()) / 2), curve.thresholds[gap.argmin()]

    @cached_property
    def _beaten(self) -> np.ndarray:
        """For each mated score, how many non-mated ones are below it."""
        return np.searchsorted(self.non_mated, self.mated)

    def auc(self) -> float:
        """The chance that a mated score is above a non-mated one. A tie counts half."""
        is_tied = self.non_mated.take(self._beaten, mode="clip") == self.mated
        ties = np.searchsorted(self.non_mated, self.mated[is_tied], "right") - self._beaten[is_tied]
        return float((self._beaten.sum() + ties.sum() / 2) / len(self.mated) / len(self.non_mated))

    def hull(self, with_failures: bool = False) -> ErrorCurve:
        """The corners of the ROC's convex hull, among which every prior finds its best threshold.

        Only ``with_failures`` does it start by accepting the comparisons that failed.
        """
        # A threshold gains by rising only where it passes a non-mated score on its way to a mated.
        levels = self.mated[np.flatnonzero(np.diff(self._beaten, prepend=0))]
        lowest = [-np.inf] * with_failures + [np.finfo(levels.dtype).min]
        curve = self.at(np.concatenate([lowest, levels, [np.inf]]).astype(levels.dtype))
        mated_share = np.diff(curve.fnmr)
        weights = mated_share - np.diff(curve.fmr)
        steps = np.flatnonzero(weights > 0)
        if len(steps):
            posterior = mated_share[steps] / weights[steps]
            pools = scipy.optimize.isotonic_regression(posterior, weights=weights[steps]).blocks
            steps = steps[pools[:-1]]
        return self.at(curve.thresholds[np.append(steps, -1)])

    def det(self) -> ErrorCurve:
        """Up to `DET_POINTS` points of the curve, evenly spread on probit axes."""
        picked = [_probit_spread(s, DET_POINTS // 2) for s in (self.mated, self.non_mated)]
        thresholds = np.unique(np.concatenate(picked))
        return self.at(thresholds[thresholds > -np.inf])

    def threshold_for(self, fmr: float) -> np.floating:
        """The lowest score observed at which the FMR is at most ``fmr``."""
        allowed = min(int(fmr * len(self.non_mated) + 1e-9), len(self.non_mated))
        barred = self.non_mated[-allowed - 1] if allowed < len(self.non_mated) else -np.inf
        higher = [
            s[np.searchsorted(s, barred, "right") :][:1] for s in (self.mated, self.non_mated)
        ]
        return min(np.concatenate(higher), default=np.nextafter(barred, np.inf))


def _probit_spread(ordered: np.ndarray, count: int) -> np.ndarray:
    """Some of the scores, from the least to the greatest, with most of them in the two tails."""
    reach = -scipy.special.ndtri(0.5 / len(ordered))
    shares = scipy.special.ndtr(np.linspace(-reach, reach, count))
    return ordered[(shares * len(ordered)).astype(int)]
