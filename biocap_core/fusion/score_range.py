"""Where a matcher's scores lay in training, so that `biocap apply` can notice the wrong file."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from biocap_core.data import Matcher
from biocap_core.parallel import row_blocks

_VALUES_SAMPLED = 1_000_000
_VALUES_FOR_A_SPREAD = 50
_DECILES = np.arange(1, 10) / 10
# A range that ends this many times further out than its bulk has no bound to speak of.
_MAX_SPAN_OVER_BULK = 100
# As a share of the span of the other scores.
_GAP_OF_A_CODE = 0.1


@dataclass(frozen=True)
class ScoreRange:
    """The least value, the 1st and 99th percentiles, and the greatest, in the matcher's units.

    ``deciles`` are the nine of all the scores of searches, or of the non-mated ones of trials.
    """

    least: float
    low: float
    high: float
    greatest: float
    deciles: tuple[float, ...] = ()

    @classmethod
    def of(cls, matcher: Matcher, non_mated: Matcher | None = None) -> Self | None:
        """From an even sample of the probes; None for ranks, or if every comparison failed."""
        values = sampled_values(matcher)
        bulk = values if non_mated is None else sampled_values(non_mated)
        if matcher.kind == "ranks" or not len(bulk):
            return None
        least, low, high, greatest = np.quantile(
            values, [0, 0.01, 0.99, 1], method="nearest"
        ).tolist()
        deciles = np.quantile(bulk, _DECILES, method="nearest")
        return cls(least, low, high, greatest, tuple(deciles.tolist()))

    def misfit(self, values: np.ndarray, is_distance: bool, are_alike: bool) -> bool:
        """Whether new ``values`` lie too far out to be the same matcher's.

        ``are_alike`` is whether both are full searches. The top of a list may lie anywhere.
        """
        low, high = (self.low, self.high) if are_alike else (self.least, self.greatest)
        are_many = len(values) >= _VALUES_FOR_A_SPREAD
        best = values.min() if is_distance else values.max()
        span = self.greatest - self.least
        if are_many:
            is_outside = bool(np.mean((values < self.least) | (values > self.greatest)) > 0.3)
        else:
            is_outside = not low - span / 4 <= np.median(values) <= high + span / 4
        # Raw likelihood ratios set a new record by many powers of ten.
        is_bounded = span <= _MAX_SPAN_OVER_BULK * (self.high - self.low) or self.high == self.low
        return bool(
            (are_alike and not low <= np.median(values) <= high)
            or is_outside
            or (are_alike and are_many and 10 * np.ptp(values) < self._bulk)
            or (is_distance and best < 0 < self.least)
            or (is_bounded and not self.least - 2 * span <= best <= self.greatest + 2 * span)
        )

    def has_code(self, values: np.ndarray, is_distance: bool) -> bool:
        """Whether the best new value recurs, and stands apart from the others and from training."""
        best = values.min() if is_distance else values.max()
        others = values[values != best]
        # A few mates may well tie at a new record, on a scale of whole numbers.
        if len(values) - len(others) < (5 if best else 2) or len(others) < _VALUES_FOR_A_SPREAD:
            return False
        least, greatest = min(others.min(), self.least), max(others.max(), self.greatest)
        return bool(max(least - best, best - greatest) > _GAP_OF_A_CODE * (greatest - least))

    def drift(self, values: np.ndarray) -> tuple[float, float]:
        """The largest share of new ``values`` that has crossed a decile: downwards, and upwards.

        The larger of the two is Kolmogorov's distance, which suits any scale and allows for ties.
        """
        if not self.deciles:
            return 0, 0
        ordered = np.sort(values)
        below, up_to = (np.searchsorted(ordered, self.deciles, side) for side in ("left", "right"))
        down, up = below / len(values) - _DECILES, _DECILES - up_to / len(values)
        return float(down.max(initial=0)), float(up.max(initial=0))

    @property
    def _bulk(self) -> float:
        return self.deciles[-1] - self.deciles[0] if self.deciles else self.high - self.low


def sampled_values(matcher: Matcher) -> np.ndarray:
    """The scores of an even sample of the probes, in the matcher's units, without failures."""
    probes, width = matcher.values.shape
    step = len(row_blocks(probes, width, _VALUES_SAMPLED))
    values = matcher.read(slice(None, None, step)).ravel().astype(float)
    return values[~np.isnan(values)] * (1 if matcher.kind == "scores" else -1)
