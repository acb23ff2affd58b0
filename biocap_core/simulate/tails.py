"""Simulated matchers whose joint false match rate is known far beyond any pilot.

A pair's non-mated scores are a mixture of correlated Gaussians. One Gaussian has no dependence in
the far tail, however correlated. A second, wider or higher, makes matchers err together there.
`TUNING` chose the settings of `fit_joint_tail`; `HELD_OUT` is for reporting alone.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from biocap_core.data import Provenance, ScoreSet
from biocap_core.errors import InputError

# Importance sampling spreads its draws evenly over this range of standard deviations, along the
# line on which all scores rise together. Less than 1e-18 of a Gaussian lies above it.
_SAMPLED_RANGE = (-5.0, 9.0)


@dataclass(frozen=True, eq=False)
class TailWorld:
    """Matchers whose non-mated scores are ``shift + scale × z``, where z is N(0, correlation).

    Attributes
    ----------
    correlation : ndarray, shape (matchers, matchers)
        Of z. It is positive definite.
    kinds : tuple of (share, shift, scale)
        The kinds of pair, such as ordinary ones and look-alikes. All matchers see the same kind.
    by_probe : bool
        Whether a probe has one kind for its whole search, as a poor capture does.
    person_share : float
        The share of the variance of z that is due to the two people, from 0 to 1.
    step : float
        Scores are rounded down to multiples of this, unless it is 0.
    failure_rate : float
        The share of each matcher's comparisons that give NaN.
    separation : float
        The mean of mated scores, whose standard deviation is 1.5.

    Examples
    --------
    Two independent matchers both pass 4.75 once in a million million pairs.

    >>> world = TailWorld(np.eye(2))
    >>> fmr = world.true_fmr(lambda scores: scores.min(axis=1), [4.75])
    >>> round(float(np.log10(fmr[0])))
    -12
    """

    correlation: np.ndarray
    kinds: tuple[tuple[float, float, float], ...] = ((1.0, 0.0, 1.0),)
    by_probe: bool = False
    person_share: float = 0.1
    step: float = 0.0
    failure_rate: float = 0.0
    separation: float = 6.0

    def __post_init__(self) -> None:
        if np.linalg.eigvalsh(self.correlation)[0] <= 0:
            raise InputError("`correlation` must be positive definite")
        if not np.isclose(sum(share for share, _, _ in self.kinds), 1):
            raise InputError("the shares of `kinds` must add up to 1")

    def searches(self, people: int, seed: int = 0) -> ScoreSet:
        """A pilot in which everybody is enrolled, and is searched for once.

        Parameters
        ----------
        people : int
            How many take part.
        seed : int
            Seeds the people and their scores.

        Returns
        -------
        ScoreSet
            Matchers "A", "B"…, each of shape (people, people), with mates on the diagonal.
        """
        rng, root = np.random.default_rng(seed), np.linalg.cholesky(self.correlation)
        traits = rng.standard_normal((people, len(root))) * np.sqrt(self.person_share / 2)
        noise = rng.standard_normal((people, people, len(root))) * np.sqrt(1 - self.person_share)
        shares, shifts, scales = np.transpose(self.kinds)
        kind = rng.choice(len(shares), (people, 1 if self.by_probe else people, 1), p=shares)
        scores = shifts[kind] + scales[kind] * ((traits[:, None] + traits + noise) @ root.T)
        mates = np.arange(people)
        scores[mates, mates] = self._mated(people, rng)
        matrices = np.moveaxis(self._as_reported(scores, rng), 2, 0)
        named = {
            chr(ord("A") + k % 26) * (1 + k // 26): matrix for k, matrix in enumerate(matrices)
        }
        return ScoreSet.from_arrays(named, mates, Provenance(simulated=True))

    def mated(self, people: int, seed: int = 0) -> np.ndarray:
        """New people's mated scores; shape (people, matchers).

        Parameters
        ----------
        people : int
            How many.
        seed : int
            Seeds their scores.
        """
        rng = np.random.default_rng(seed)
        return self._as_reported(self._mated(people, rng), rng)

    def true_fmr(
        self,
        score: Callable[[np.ndarray], np.ndarray],
        thresholds: np.ndarray | list[float],
        draws: int = 100_000,
        seed: int = 0,
    ) -> np.ndarray:
        """The share of new people's pairs that reach each threshold, by importance sampling.

        Pairs are drawn from a density q that favours high scores, and FMR(t) is the mean of
        1[score ≥ t] × p / q, where p is the true density.

        Parameters
        ----------
        score : callable
            From scores of shape (pairs, matchers) to a fused score that rises with each of them.
        thresholds : array, shape (thresholds,)
            In the fused score's units.
        draws : int
            The default gives an error of about 10% at an FMR of 1e-12.
        seed : int
            Seeds the draws.

        Returns
        -------
        ndarray, shape (thresholds,)
        """
        rng, root = np.random.default_rng(seed), np.linalg.cholesky(self.correlation)
        direction = root.sum(axis=0) / np.linalg.norm(root.sum(axis=0))
        along = rng.uniform(*_SAMPLED_RANGE, draws)
        # Across that line they are wider than the truth, to find pairs high on a few matchers.
        width = 1 + 1 / np.sqrt(len(root))
        across = rng.normal(0, width, (draws, len(root)))
        across -= np.outer(across @ direction, direction)
        weights = stats.norm.pdf(along) * np.ptp(_SAMPLED_RANGE) * width ** (len(root) - 1)
        weights *= np.exp(-0.5 * (1 - width**-2) * np.sum(across**2, axis=1))
        # Each kind gets as many draws, however rare it is.
        shares, shifts, scales = np.transpose(self.kinds)[:, np.arange(draws) % len(self.kinds)]
        weights *= shares * len(self.kinds) / draws
        z = (across + np.outer(along, direction)) @ root.T
        fused = score(self._as_reported(shifts[:, None] + scales[:, None] * z, rng))
        order = np.argsort(fused)
        above = np.append(np.cumsum(weights[order][::-1])[::-1], 0)
        return np.minimum(above[np.searchsorted(fused[order], thresholds)], 1)

    def _mated(self, people: int, rng: np.random.Generator) -> np.ndarray:
        root = np.linalg.cholesky(self.correlation)
        return self.separation + 1.5 * rng.standard_normal((people, len(root))) @ root.T

    def _as_reported(self, scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.step:
            scores = np.floor(scores / self.step) * self.step
        if self.failure_rate:
            scores = np.where(rng.random(scores.shape) < self.failure_rate, np.nan, scores)
        return scores


def equally_correlated(matchers: int, correlation: float) -> np.ndarray:
    """A correlation matrix with one value everywhere off its diagonal.

    Parameters
    ----------
    matchers : int
        Its number of rows.
    correlation : float
        That of any two matchers.

    Returns
    -------
    ndarray, shape (matchers, matchers)

    Examples
    --------
    >>> equally_correlated(2, 0.5).tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """
    return np.where(np.eye(matchers, dtype=bool), 1.0, correlation)


def _grouped(groups: list[int], within: float, across: float) -> np.ndarray:
    return np.where(np.equal.outer(groups, groups), equally_correlated(len(groups), within), across)


def _rare(share: float, shift: float, scale: float = 1.0) -> tuple[tuple[float, float, float], ...]:
    return (1 - share, 0.0, 1.0), (share, shift, scale)


def _student(freedom: float) -> tuple[tuple[float, float, float], ...]:
    """Student's t as twelve scales, whose shares fall to 1e-8."""
    edges = np.array([1, 0.8, 0.5, 0.2, 0.05, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 0])
    scales = np.sqrt(freedom / stats.chi2.ppf((edges[:-1] + edges[1:]) / 2, freedom))
    return tuple((share, 0.0, scale) for share, scale in zip(-np.diff(edges), scales, strict=True))


TUNING = {
    "independent": TailWorld(np.eye(3), person_share=0.0),
    "independent, with wolves": TailWorld(np.eye(4), person_share=0.3),
    "slightly correlated": TailWorld(equally_correlated(4, 0.1)),
    "correlated": TailWorld(equally_correlated(5, 0.3), person_share=0.2),
    "two correlated": TailWorld(equally_correlated(2, 0.5), person_share=0.2),
    "twelve correlated": TailWorld(equally_correlated(12, 0.25)),
    "one close pair": TailWorld(_grouped([0, 0, 1, 2], 0.7, 0.0), step=0.25),
    "look-alikes": TailWorld(equally_correlated(4, 0.05), _rare(0.01, 1.0)),
    "two look-alike": TailWorld(equally_correlated(2, 0.1), _rare(0.01, 1.5)),
    "erratic pairs": TailWorld(equally_correlated(4, 0.05), _rare(0.1, 0.0, 1.3)),
}

#: The families of simulated matchers that no setting was chosen on, by name.
HELD_OUT = {
    "five independent": TailWorld(np.eye(5), person_share=0.15),
    "two modalities": TailWorld(_grouped([0, 0, 1, 1], 0.45, 0.05), person_share=0.2),
    "three modalities": TailWorld(_grouped([0, 0, 0, 1, 1, 2], 0.6, 0.1)),
    "sixteen, in fours": TailWorld(_grouped([k // 4 for k in range(16)], 0.5, 0.1)),
    "a chain": TailWorld(0.35 ** np.abs(np.subtract.outer(np.arange(4), np.arange(4)))),
    "coarse, with failures": TailWorld(equally_correlated(4, 0.15), step=0.6, failure_rate=0.03),
    "poor captures": TailWorld(np.eye(4), _rare(0.08, 0.7), by_probe=True),
    "Student's t": TailWorld(equally_correlated(4, 0.05), _student(30)),
    "relatives": TailWorld(np.eye(4), ((0.949, 0.0, 1.0), (0.05, 0.6, 1.0), (0.001, 1.3, 1.0))),
}

#: Independent matchers, but for one pair in a million that scores nearly as a mate does. No pilot
#: of a few hundred is likely to hold one, so no model fitted on it can be right.
TWINS = TailWorld(np.eye(4), _rare(1e-6, 4.0))
