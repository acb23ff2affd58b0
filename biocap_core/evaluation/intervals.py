"""95% intervals that count people, not probes, as the independent units.

Rates and paired gains use a Bayesian bootstrap. Each resample gives every person a random weight,
so that one person's probes move together. Half an imaginary person is added at each extreme
(Jeffreys' prior). Without that, ten hits out of ten would give the interval [1, 1].
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from biocap_core.evaluation.cmc import MateRanks

RESAMPLES = 10_000


@dataclass(frozen=True)
class Estimate:
    """A measured value with its 95% interval."""

    value: float
    interval: tuple[float, float]


def bootstrap_means(
    values: np.ndarray, person: np.ndarray, extremes: tuple[float, float], seed: int = 0
) -> np.ndarray:
    """Resampled means of ``values[probe]``, which lie within ``extremes``; shape (RESAMPLES,)."""
    _, row_person, probes = np.unique(person, return_inverse=True, return_counts=True)
    totals = np.round(np.bincount(row_person, values), 9)
    # People with the same record share one gamma weight, so the cost does not grow with their
    # number, and the result does not depend on their names or order.
    records, people = np.unique(totals + 1j * probes, return_counts=True)
    imaginary = probes.mean() * np.array([extremes, (1, 1)])
    records = np.hstack([[records.real, records.imag], imaginary])
    total, count = records @ _gamma_weights((*people.tolist(), 0.5, 0.5), seed).T
    return total / count


@lru_cache(maxsize=8)
def _gamma_weights(shapes: tuple[float, ...], seed: int) -> np.ndarray:
    return np.random.default_rng(seed).gamma(shapes, size=(RESAMPLES, len(shapes)))


def bootstrap_estimate(
    values: np.ndarray, person: np.ndarray, extremes: tuple[float, float], seed: int
) -> Estimate:
    low, high = np.quantile(bootstrap_means(values, person, extremes, seed), [0.025, 0.975])
    mean = float(values.mean())
    return Estimate(mean, (min(float(low), mean), max(float(high), mean)))


def hit_rate(hits: np.ndarray, person: np.ndarray, seed: int = 0) -> Estimate:
    """The mean of the probes' hits, with a 95% interval from a Bayesian bootstrap over people.

    Parameters
    ----------
    hits : ndarray, shape (probes,)
        1 for a hit, 0 for a miss, or a fraction for a tie.
    person : ndarray of int, shape (probes,)
        Whose probe each is. One person's probes are resampled together.
    seed : int
        Seeds the resampling.

    Returns
    -------
    Estimate
        Its ``value`` and the two ends of its ``interval`` are fractions.

    Examples
    --------
    With one probe a person, this is Jeffreys' interval: here that of Beta(80.5, 20.5).

    >>> rate = hit_rate(np.repeat([1.0, 0.0], [80, 20]), person=np.arange(100))
    >>> rate.value, [round(end, 2) for end in rate.interval]
    (0.8, [0.71, 0.87])
    """
    return bootstrap_estimate(hits, person, (0, 1), seed)


def rate_within(ranks: MateRanks, rank: int = 1, seed: int = 0) -> Estimate:
    """How often the mate is within the first ``rank`` places, with its interval."""
    if not ranks.by_person:
        return hit_rate(ranks.hits(rank), ranks.person, seed)
    people = np.unique(ranks.person)
    return hit_rate(
        np.bincount(ranks.person, ranks.weights * ranks.hits(rank))[people], people, seed
    )


def effective_probes(hits: np.ndarray, ranks: MateRanks) -> float:
    """How many independent probes would give the same variance: from one a person to all."""
    mean, weights = ranks.mean(hits), ranks.weights
    people = np.unique(ranks.person, return_inverse=True)[1]
    variance = np.sum(np.bincount(people, weights * (hits - mean)) ** 2) / weights.sum() ** 2
    matching = mean * (1 - mean) / variance if variance > 1e-20 else 0
    return float(np.clip(matching, people.max() + 1, len(hits)))


def rate_band(rates: np.ndarray | float, probes: float) -> np.ndarray:
    """The ends of the 90% band that resampling gives, in closed form; shape (2, rates)."""
    hits, misses = probes * rates + 0.5, probes * np.maximum(1 - rates, 0) + 0.5
    low, high = (special.betaincinv(hits, misses, end) for end in (0.05, 0.95))
    return np.array([np.minimum(low, rates), np.maximum(high, rates)])


def paired_gain(
    hits: np.ndarray, baseline_hits: np.ndarray, person: np.ndarray, seed: int = 0
) -> Estimate:
    """The gain in hit rate over a baseline on the same probes, with its 95% interval.

    The differences are resampled, so probes that both get right or both get wrong cancel.

    Parameters
    ----------
    hits, baseline_hits : ndarray, shape (probes,)
        For each system, 1 for a hit, 0 for a miss, or a fraction for a tie.
    person : ndarray of int, shape (probes,)
        Whose probe each is. One person's probes are resampled together.
    seed : int
        Seeds the resampling.

    Returns
    -------
    Estimate
        Its ``value`` and the ends of its ``interval`` are differences of fractions, from −1 to 1.

    Examples
    --------
    One system finds 90 of 100 people, and the baseline 80 of those 90.

    >>> person = np.arange(100)
    >>> gain = paired_gain(1.0 * (person < 90), 1.0 * (person < 80), person)
    >>> gain.value, gain.interval[0] > 0
    (0.1, True)
    """
    return bootstrap_estimate(hits - baseline_hits, person, (-1, 1), seed)


def cross_validated_mean(by_person: np.ndarray, folds: np.ndarray) -> Estimate:
    """The mean of an unbounded score that each person got while their fold was held out.

    Student's interval would take the fitted models as given, and be up to half too narrow. So the
    variance is the larger of those between people and between folds, times Nadeau and Bengio's
    allowance for overlapping training sets (*Inference for the Generalization Error*).
    """
    mean, people, sizes = float(by_person.mean()), len(by_person), np.bincount(folds)
    count = len(sizes)
    between_folds = sizes @ (np.bincount(folds, by_person) / sizes - mean) ** 2 / (count - 1)
    variance = max(by_person.var(ddof=1), between_folds) * (1 + count / (count - 1)) / people
    reach = float(special.stdtrit(people - 1, 0.975) * np.sqrt(variance))
    return Estimate(mean, (mean - reach, mean + reach))
