"""A Bayesian bootstrap over people, for rates whose threshold is set again in each resample."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from threading import Lock
from typing import Self

import numpy as np
from scipy import special

from biocap_core.evaluation.intervals import Estimate

RESAMPLES = 2000
# More people than this are resampled in lots, which keeps the variance and bounds the cost.
_MOST_LOTS = 1000
# From this many people, allowing for their number would widen an interval by under 6%.
_FEW_PEOPLE = 30


class _Draws:
    """Each person's lot, the lots' weights, and those of imaginary people. Rates share them."""

    def __init__(self, people: int, seed: int) -> None:
        self._rng, self._lock = np.random.default_rng(seed), Lock()
        self.lots = self._rng.permutation(people) % _MOST_LOTS
        self.weights = self._rng.exponential(size=(min(people, _MOST_LOTS), RESAMPLES))
        self._halves: list[np.ndarray] = []

    def halves(self, place: int) -> np.ndarray:
        """The weights of the pair of half people at this place, from 0."""
        with self._lock:
            while len(self._halves) <= place:
                self._halves.append(self._rng.gamma(0.5, size=(2, RESAMPLES)))
        return self._halves[place]


_drawn = lru_cache(maxsize=4)(_Draws)


class PersonWeights:
    """A random weight for each person in each resample. Rates that share them are paired.

    Parameters
    ----------
    records : ndarray, shape (facts, people)
        What was measured of each person. The weights are dealt in order of these, so that renaming
        people changes no interval. Somebody with a record of zeros took no part.
    """

    def __init__(self, records: np.ndarray, seed: int) -> None:
        present = np.flatnonzero(records.any(axis=0))
        self._draws, self._halves_taken = _drawn(len(present), seed), count()
        self._weights = self._draws.weights
        self._lot = np.zeros(records.shape[1], np.intp)
        in_order = present[np.lexsort(records[:, present])]
        self._lot[in_order] = self._draws.lots

    def of(self, people: np.ndarray) -> Self:
        """The same weights, for a rate that numbers these ``people`` from 0."""
        weights = copy.copy(self)
        weights._lot = self._lot[people]
        return weights

    def totals(self, counts: np.ndarray) -> np.ndarray:
        """The weighted sums of ``counts[row, person]``; shape (rows, RESAMPLES)."""
        lots = len(self._weights)
        return np.array([np.bincount(self._lot, row, lots) for row in counts]) @ self._weights

    def totals_above(
        self, levels: np.ndarray, scores: np.ndarray, person: np.ndarray, worth: np.ndarray
    ) -> np.ndarray:
        """The weighted ``worth`` of the scores above each rising level; (levels, RESAMPLES)."""
        lots, passed = len(self._weights), np.searchsorted(levels, scores)
        table = np.bincount(passed * lots + self._lot[person], worth, (len(levels) + 1) * lots)
        return np.cumsum(table.reshape(-1, lots)[:0:-1], axis=0)[::-1] @ self._weights

    def two_halves(self) -> np.ndarray:
        """The weights of two imaginary half people, one at each extreme; shape (2, RESAMPLES).

        They are Jeffreys' prior, which keeps an interval from closing when no error was seen.
        """
        return self._draws.halves(next(self._halves_taken))


@dataclass(frozen=True, eq=False)
class PersonRate:
    """A rate, with what it takes to resample it together with others.

    Attributes
    ----------
    people, records
        The names of its people, and the ``records[fact, person]`` of `PersonWeights`.
    resample
        From the weights of those people to the rate in each resample.
    scarcer
        How many people stand behind the scarcer side, the mated or the non-mated.
    """

    value: float
    people: np.ndarray
    records: np.ndarray
    resample: Callable[[PersonWeights], np.ndarray]
    scarcer: int

    def estimate(self, seed: int) -> Estimate:
        """The rate with its own 95% interval."""
        return estimate(self.value, self.resample(PersonWeights(self.records, seed)), self.scarcer)

    @classmethod
    def of_hits(cls, people: np.ndarray, hits: np.ndarray, probes: np.ndarray) -> Self:
        """The hit rate, from each person's ``hits`` among their ``probes``; shapes (people,)."""
        records = np.round([hits, probes], 9)

        def resample(weights: PersonWeights) -> np.ndarray:
            found, searched = weights.totals(records)
            always, never = probes.mean() * weights.two_halves()
            return (found + always) / (searched + always + never)

        return cls(float(hits.sum() / probes.sum()), people, records, resample, len(people))


def widening(family: int, people: float = np.inf) -> float:
    """How much wider each of so many 95% intervals must be for all to hold together."""
    degrees = min(people - 1, 1e9)
    return float(special.stdtrit(degrees, 0.025 / family) / special.stdtrit(degrees, 0.025))


def estimate(
    value: float, resampled: np.ndarray, people: int, lowest: float = 0, family: int = 1
) -> Estimate:
    """A rate, or with ``lowest`` at −1 a difference of two, with its 95% interval.

    ``people`` is how many stand behind the scarcer side, the mated or the non-mated. Resamples of
    a few vary too little, so the percentiles move out as Student's t does from the normal. The
    resamples are too few for the percentiles of a large ``family``, so those are scaled instead.
    """
    tail, people = 0.025, max(people, 2)
    if people < _FEW_PEOPLE:
        tail = special.ndtr(special.stdtrit(people - 1, tail) * np.sqrt(people / (people - 1)))
    ends = np.quantile(resampled, [tail, 1 - tail])
    ends += (widening(family, people) - 1) * (ends - np.median(resampled))
    low, high = np.clip(ends, lowest, 1)
    return Estimate(float(value), (float(min(low, value)), float(max(high, value))))
