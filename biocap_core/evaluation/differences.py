"""Differences between systems, with intervals that allow for how many are looked at.

Among n differences, each interval is at the level 1 − 0.05 / n (Bonferroni), so that all n hold
together 95 times in 100.
"""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
from scipy import special

from biocap_core.data import first_seen_codes
from biocap_core.evaluation.intervals import Estimate
from biocap_core.evaluation.resampling import PersonRate, PersonWeights, estimate, widening

# A test that is sized to show a gap should succeed this often.
_POWER = 0.8


class Pairing:
    """Rates that are resampled together: a person has one weight in all that name them.

    So what is hard for every system cancels. People whom only one rate has are independent.
    """

    def __init__(self, rates: Mapping[Any, PersonRate], seed: int) -> None:
        self._rates = rates
        names = [np.asarray(rate.people, object) for rate in rates.values()]
        numbers = first_seen_codes(np.concatenate(names))
        places = np.split(numbers, np.cumsum(list(map(len, names)))[:-1])
        records = [
            np.bincount(place, fact, numbers.max() + 1)
            for rate, place in zip(rates.values(), places, strict=True)
            for fact in rate.records
        ]
        weights = PersonWeights(np.array(records), seed)
        placed = list(zip(rates.items(), places, strict=True))
        self._draws = {key: rate.resample(weights.of(place)) for (key, rate), place in placed[::-1]}

    def difference(self, first: object, second: object, family: int = 1) -> Estimate:
        """The first rate less the second, as one of a ``family`` of so many differences."""
        rates = self._rates[first], self._rates[second]
        draws = self._draws[first] - self._draws[second]
        people = min(rate.scarcer for rate in rates)
        return estimate(rates[0].value - rates[1].value, draws, people, -1, family)


def error_reduction(errors: PersonRate, baseline: PersonRate, seed: int = 0) -> Estimate:
    """The baseline's error rate less the other's, paired by person."""
    return Pairing({"errors": errors, "baseline": baseline}, seed).difference("baseline", "errors")


def unpaired_difference(first: Estimate, second: Estimate, family: int = 1) -> Estimate:
    """The first rate less the second, from their own intervals, as Newcombe combines them.

    It takes the two as independent, and so is too wide if the same people are hard for both.
    """
    value, factor = first.value - second.value, widening(family)
    down = math.hypot(first.value - first.interval[0], second.interval[1] - second.value)
    up = math.hypot(first.interval[1] - first.value, second.value - second.interval[0])
    return Estimate(value, (max(value - factor * down, -1), min(value + factor * up, 1)))


def surest_gap(rates: Mapping[str, Estimate], kinds: int = 1) -> tuple[str, str, Estimate]:
    """The higher and the lower of the two that differ most surely, and their difference.

    The interval allows for every pair, in each of so many ``kinds`` of rate.
    """
    pairs = list(combinations(sorted(rates, key=lambda name: -rates[name].value), 2))
    gaps = [
        (high, low, unpaired_difference(rates[high], rates[low], kinds * len(pairs)))
        for high, low in pairs
    ]
    return max(gaps, key=lambda gap: gap[2].value / max(gap[2].value - gap[2].interval[0], 1e-12))


def people_to_tell(difference: Estimate, people: int, family: int = 1) -> int | None:
    """How many people would show a difference of this size four times in five, to two digits.

    An interval narrows as 1 / √people. None if the measured difference is 0.
    """
    size = abs(difference.value)
    if size < 1e-9:
        return None
    reach = abs(difference.value - difference.interval[difference.value < 0])
    z = -special.ndtri(0.025 / family)
    needed = people * (reach / size * (z + special.ndtri(_POWER)) / z) ** 2
    return int(float(f"{needed:.2g}"))
