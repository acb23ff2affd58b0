"""The false match rate of several matchers together, far beyond the pairs of a pilot.

Each score becomes its evidence, −ln of the share of non-mated scores that reach it, and the fused
score is the sum. Convolution gives its tail Q(t) if the matchers are independent. They are not, so
the tail is taken to fall as a power of Q, fitted on the pilot's highest pairs.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from biocap_core.data import as_array, failures_as_nan, first_seen_codes
from biocap_core.errors import InputError
from biocap_core.evaluation.forecast.reach import MIN_PEOPLE

MIN_PAIRS = 300
#: With many more, the independent tail would fall below the smallest float.
MOST_MATCHERS = 40
#: The pilot confirms the model at a threshold that this many pairs reach, within this factor.
CONFIRMING_PAIRS, CONFIRMING_FACTOR = 10, 2.0
# Evidence is counted in whole steps, so that sums tie exactly and convolution is exact.
_STEPS_PER_NAT = 10
_JACKKNIFE_GROUPS = 40
# A larger pilot is imagined by continuing the slope of each matcher's last five nats.
_SLOPE_STEPS = 50
# The pilot refutes a model under which its count at some threshold has less than this chance.
_REFUTING_CHANCE = 0.001
# The rest are frozen. They were chosen on `simulate.tails.TUNING`, and on nothing else.
# The power is fitted on the highest pairs: this many times the square root of their number.
_TAIL_PAIRS = 1.5
# Dependence grows down the tail, so the power is lowered by this share of itself, but by no more
# than half of its distance from 1.
_POWER_DRIFT = 0.05
# The standard error of ln FMR that the model's form adds for each nat of extrapolation: for any
# matchers, and more for each unit of 1 − power.
_FORM_ERROR, _FORM_ERROR_BY_DEPENDENCE = 0.08, 0.1
# Pairs that share people vary this many times as much as independent ones.
_UNKNOWN_PEOPLE_VARIANCE = 2.0


@dataclass(frozen=True, eq=False)
class JointTail:
    """A fused score, and a model of its FMR. `fit_joint_tail` makes one.

    Attributes
    ----------
    cuts : tuple of ndarray
        For each matcher, the lowest score that earns 0.1, 0.2… nats of evidence.
    curves : ndarray, shape (5, levels)
        At fused scores of 0, 0.1… nats: the FMR, the two ends of its band, Q, and the share of
        the pilot's pairs that reach it.
    dependence : float
        The power of Q: 1 for independent matchers, down to 1 / matchers for copies of one.
    confirmed_fmr : float
        The lowest FMR down to which the model is within a factor of 2 of the pilot's own count,
        while that count is ten pairs or more. Anything lower is extrapolated. These are the pairs
        that it was fitted on, so this checks the model's form, and is no test on new people.

    Examples
    --------
    >>> tail = fit_joint_tail(np.random.default_rng(0).normal(size=(10_000, 3)))
    >>> threshold = tail.threshold(1e-8)
    >>> low, high = tail.band(threshold)
    >>> bool(low < tail.fmr(threshold) <= 1e-8 < high)
    True
    >>> (tail.score([[5, 5, 5], [5, 0, np.nan]]) >= threshold).tolist()
    [True, False]
    """

    cuts: tuple[np.ndarray, ...]
    curves: np.ndarray
    dependence: float
    confirmed_fmr: float

    @property
    def lowest_fmr(self) -> float:
        """The FMR of a pair that tops the pilot on every matcher. No threshold gives less."""
        return float(self.curves[0, -1])

    def score(self, scores: ArrayLike) -> np.ndarray:
        """The fused score. A score above all of the pilot's earns no more than their highest.

        Parameters
        ----------
        scores : array, shape (..., matchers)
            Higher is better. NaN is a failed comparison, which earns nothing.

        Returns
        -------
        ndarray, shape (...)
            In nats.
        """
        scores = _checked(scores, "scores")
        if scores.shape[-1:] != (len(self.cuts),):
            raise InputError(f"`scores` needs shape (..., {len(self.cuts)}), not {scores.shape}")
        levels = [_levels(cuts, scores[..., k]) for k, cuts in enumerate(self.cuts)]
        return np.sum(levels, axis=0) / _STEPS_PER_NAT

    def fmr(self, threshold: ArrayLike) -> np.ndarray:
        """The modelled share of non-mated pairs whose fused score is ``threshold`` or more.

        Parameters
        ----------
        threshold : float or array
            In nats. The result has its shape, and is 0 above the highest possible score.
        """
        return self._read(threshold)[0]

    def band(self, threshold: ArrayLike) -> np.ndarray:
        """The low and high ends of the FMR's 90% band; shape (2, ...).

        Parameters
        ----------
        threshold : float or array, shape (...)
            In nats.
        """
        return self._read(threshold)[1:3]

    def independent_fmr(self, threshold: ArrayLike) -> np.ndarray:
        """Q, the FMR if the matchers were independent.

        Parameters
        ----------
        threshold : float or array
            In nats. The result has its shape.
        """
        return self._read(threshold)[3]

    def counted_fmr(self, threshold: ArrayLike) -> np.ndarray:
        """The share of the pilot's own pairs whose fused score is ``threshold`` or more.

        Parameters
        ----------
        threshold : float or array
            In nats. The result has its shape.
        """
        return self._read(threshold)[4]

    def threshold(self, fmr: float) -> float:
        """The lowest threshold, in nats, whose modelled FMR is at most ``fmr``.

        Parameters
        ----------
        fmr : float
            Above 0, and at most 1. Below `lowest_fmr`, the threshold is infinite.
        """
        return self.thresholds(fmr)[0]

    def thresholds(self, fmr: float) -> list[float]:
        """Four thresholds: by the model, by the low and high ends of its band, and by Q.

        Parameters
        ----------
        fmr : float
            Above 0, and at most 1. A curve that does not fall so far gives an infinite threshold.
        """
        if not 0 < fmr <= 1:
            raise InputError(f"`fmr` must be above 0 and at most 1, not {fmr!r}")
        levels = np.sum(self.curves[:4] > fmr, axis=1)
        return np.where(levels < self.curves.shape[1], levels / _STEPS_PER_NAT, np.inf).tolist()

    def _read(self, threshold: ArrayLike) -> np.ndarray:
        level = np.ceil(np.asarray(threshold, float) * _STEPS_PER_NAT - 1e-6)
        if np.isnan(level).any():
            raise InputError("`threshold` must be a number, not NaN")
        padded = np.pad(self.curves, ((0, 0), (0, 1)))
        return padded[:, np.clip(level, 0, self.curves.shape[1]).astype(int)]


def fit_joint_tail(non_mated: ArrayLike, people: ArrayLike | None = None) -> JointTail:
    """Model the FMR of several matchers' summed evidence, allowing for their dependence.

    Up to a threshold t₀ that 1.5 √pairs of the pilot's pairs reach, the FMR is counted. Above it,

        FMR(t) = FMR(t₀) × (Q(t) / Q(t₀)) ^ dependence,

    where Q is the tail under independence. The band joins a jackknife over people to an allowance
    for the model's form, which grows with the distance extrapolated. It cannot allow for a kind of
    pair that is too rare to be in the pilot, such as twins.

    Parameters
    ----------
    non_mated : array, shape (pairs, matchers)
        Each matcher's score for the same non-mated pairs, of which there are 300 or more. Higher
        is better, scores may tie, and NaN is a failed comparison.
    people : array, shape (pairs, 2), optional
        The labels of each pair's two people. Without them, the band makes a fixed allowance for
        pairs that share a person, which is too small if a few people draw most high scores.

    Returns
    -------
    JointTail

    Examples
    --------
    Ten thousand pairs take three independent matchers to an FMR of 1e-9, but not three copies of
    one matcher.

    >>> scores = np.random.default_rng(0).normal(size=(10_000, 3))
    >>> tail = fit_joint_tail(scores)
    >>> tail.dependence > 0.9, tail.lowest_fmr < 1e-9 < tail.confirmed_fmr
    (True, True)
    >>> fit_joint_tail(scores[:, [0, 0, 0]]).threshold(1e-9)
    inf
    """
    evidence = PilotEvidence(non_mated, people)
    return evidence.tail(tuple(range(len(evidence.levels))))


class PilotEvidence:
    """What all sets of a pilot's matchers share. The arguments are those of `fit_joint_tail`."""

    def __init__(self, non_mated: ArrayLike, people: ArrayLike | None = None) -> None:
        scores = _checked(non_mated, "non_mated")
        if scores.ndim != 2 or len(scores) < MIN_PAIRS or not 0 < scores.shape[1] <= MOST_MATCHERS:
            raise InputError(
                f"`non_mated` needs shape (pairs, matchers), with {MIN_PAIRS} pairs or more and "
                f"1 to {MOST_MATCHERS} matchers, not {scores.shape}"
            )
        self.pairs = len(scores)
        self._cuts = [_cuts(column) for column in scores.T]
        self.levels = [_levels(*pair) for pair in zip(self._cuts, scores.T, strict=True)]
        self._groups = _groups(reduce(np.add, self.levels), people)
        self._shares = [self._jackknifed(levels) for levels in self.levels]
        self._variance_factor = _UNKNOWN_PEOPLE_VARIANCE if people is None else 1.0
        self._last_sum: tuple[tuple[int, ...], np.ndarray, np.ndarray] | None = None

    def levels_of(self, scores: np.ndarray) -> np.ndarray:
        """The steps of evidence that ``scores[pair, matcher]`` earn; shape (matchers, pairs)."""
        columns = _checked(scores, "scores").T
        return np.array([_levels(*pair) for pair in zip(self._cuts, columns, strict=True)])

    def tail(self, matchers: tuple[int, ...], growth: float = 1) -> JointTail:
        """The model for these columns of the scores.

        With ``growth``, it is the model that so many times the pairs might give. That guesses at
        each matcher's tail, so it serves to size the next pilot, and never to set a threshold.
        """
        fused, if_independent = self._sum(matchers)
        independent = _at_or_above(if_independent)
        shares = self._jackknifed(fused, independent.shape[1])
        counted = _at_or_above(shares)
        start = np.flatnonzero(counted[0] >= _TAIL_PAIRS / np.sqrt(self.pairs))[-1]
        seen = 1 / _mean_depth(_depth(independent, start), shares[:, start:])
        if start == counted.shape[1] - 1 and independent[0, -1] < 0.5:
            # Scores so coarse that the top level is crowded leave no slope to fit.
            seen[:] = np.log(counted[0, -1]) / np.log(independent[0, -1])
        drift = min((1 - seen[0]) / 2, _POWER_DRIFT * seen[0])
        power = float(np.clip(seen[0] - drift, 1 / len(matchers), 1))

        cuts = [self._cuts[k] for k in matchers]
        if growth > 1:
            cuts, marginals = map(
                list, zip(*(self._grown(k, growth) for k in matchers), strict=True)
            )
            independent = _at_or_above(reduce(_convolved, marginals))
            counted = np.pad(counted, ((0, 0), (0, independent.shape[1] - counted.shape[1])))
        log_fmr = np.log(counted[:, np.minimum(np.arange(counted.shape[1]), start)])
        # The jackknife's rows move as their own powers do, even where the estimate is at a bound.
        log_fmr[:, start:] -= (power * seen / seen[0])[:, None] * _depth(independent, start)
        fmr = np.exp(log_fmr[0])
        pairs = np.rint(counted[0] * self.pairs)
        agrees = np.maximum(counted[0], fmr) <= CONFIRMING_FACTOR * np.minimum(counted[0], fmr)
        confirmed = np.logical_and.accumulate(agrees & (pairs >= CONFIRMING_PAIRS))
        low, high = self._band(log_fmr, power, pairs, growth)
        return JointTail(
            cuts=tuple(cuts),
            curves=np.array([fmr, low, high, independent[0], counted[0]]),
            dependence=power,
            confirmed_fmr=float(counted[0, confirmed][-1]),
        )

    def _band(
        self, log_fmr: np.ndarray, power: float, pairs: np.ndarray, growth: float
    ) -> tuple[np.ndarray, np.ndarray]:
        # Half a group's weight moves an estimate half as far as the whole group would.
        variance = 4 * np.sum((log_fmr[1:] - log_fmr[1:].mean(axis=0)) ** 2, axis=0)
        variance *= self._variance_factor / np.sqrt(growth)
        beyond = np.maximum(np.log(CONFIRMING_PAIRS / self.pairs / growth) - log_fmr[0], 0)
        form_error = (_FORM_ERROR + _FORM_ERROR_BY_DEPENDENCE * (1 - power)) * beyond
        margin = special.ndtri(0.95) * np.sqrt(variance + form_error**2)
        low, high = np.exp(np.minimum(log_fmr[0] + np.outer([-1, 1], margin), 0))
        # The truth cannot rise with the threshold, so neither need its bounds.
        low, high = np.maximum.accumulate(low[::-1])[::-1], np.minimum.accumulate(high)
        # One person under two names tops every matcher, where the model expects nobody.
        fmr = np.exp(log_fmr[0])
        refuting = np.where(contradicts(pairs, fmr * self.pairs), pairs / self.pairs, fmr)
        high = np.maximum.accumulate(np.maximum(high, refuting)[::-1])[::-1]
        return np.minimum(low, fmr), high

    def _sum(self, matchers: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's fused level, and the shares of the levels under independence.

        The last set is kept, so that adding matchers one at a time takes linear time.
        """
        done, fused, shares = matchers[:1], self.levels[matchers[0]], self._shares[matchers[0]]
        if self._last_sum and matchers[: len(self._last_sum[0])] == self._last_sum[0]:
            done, fused, shares = self._last_sum
        for k in matchers[len(done) :]:
            fused, shares = fused + self.levels[k], _convolved(shares, self._shares[k])
        self._last_sum = matchers, fused, shares
        return fused, shares

    def _grown(self, matcher: int, growth: float) -> tuple[np.ndarray, np.ndarray]:
        """One matcher's cuts and shares, with an exponential tail in place of its top level."""
        cuts, shares = self._cuts[matcher], self._shares[matcher]
        if shares[0, -1] * self.pairs >= CONFIRMING_PAIRS:
            return cuts, shares  # Its scores have a ceiling, which more pairs would not lift.
        steps = np.arange(round(np.log(growth) * _STEPS_PER_NAT) + 1)
        last = cuts[-_SLOPE_STEPS:].astype(float)
        higher = last[-1] + steps[1:] * np.ptp(last) / len(last)
        spread = -np.diff(np.exp(-steps / _STEPS_PER_NAT), append=0)
        return np.append(cuts, higher), np.hstack([shares[:, :-1], shares[:, -1:] * spread])

    def _jackknifed(self, levels: np.ndarray, size: int = 0) -> np.ndarray:
        """The share of pairs at each level: as seen, then with each group at half weight.

        Leaving a group out altogether could empty the top level, on which the far tail rests.
        """
        size = size or int(levels.max()) + 1
        cells = (_JACKKNIFE_GROUPS + 1) * size
        first, second = (
            np.bincount(side.astype(np.intp) * size + levels, minlength=cells).reshape(-1, size)
            for side in self._groups
        )
        total = first.sum(axis=0)
        counts = np.vstack([total, total - (first + second)[:-1] / 2])
        return counts / counts.sum(axis=1, keepdims=True)


def contradicts(pairs: ArrayLike, expected: ArrayLike) -> np.ndarray:
    """Whether a count of pairs is too high for a Poisson draw around twice the ``expected``."""
    chance = special.gammainc(pairs, CONFIRMING_FACTOR * np.asarray(expected))
    return (np.asarray(pairs) > 0) & (chance < _REFUTING_CHANCE)


def _checked(scores: ArrayLike, name: str) -> np.ndarray:
    """Scores as floats, with −inf for a failure, which so ranks below every score."""
    array = as_array(scores, f"`{name}`")
    if array.dtype.kind not in "biuf":
        raise InputError(f"`{name}` must hold real numbers, not {array.dtype}")
    array = failures_as_nan(array)
    if np.any(array == np.inf):
        raise InputError(f"`{name}` holds +inf; write a finite score, or NaN for a failure")
    return np.where(np.isnan(array), -np.inf, array)


def _cuts(scores: np.ndarray) -> np.ndarray:
    """The lowest of the scores that earns each step of evidence. Tied scores earn the same."""
    values, counts = np.unique(scores, return_counts=True)
    levels = np.rint(-np.log(_at_or_above(counts) / len(scores)) * _STEPS_PER_NAT)
    return values[np.searchsorted(levels, np.arange(1, levels[-1] + 1))]


def _levels(cuts: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.searchsorted(cuts, scores, side="right").astype(np.int16)


def _at_or_above(shares: np.ndarray) -> np.ndarray:
    return np.cumsum(shares[..., ::-1], axis=-1)[..., ::-1]


def _convolved(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Row by row, and term by term: a Fourier transform would lose the tail in its rounding."""
    return np.array([np.convolve(*rows) for rows in zip(first, second, strict=True)])


def _depth(independent: np.ndarray, start: int) -> np.ndarray:
    """How many nats Q falls from the level ``start`` to each level from there up."""
    logs = np.log(np.maximum(independent[:, start:], np.finfo(float).tiny))
    return logs[:, :1] - logs


def _mean_depth(depth: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each row's mean of ``depth[row, level]``, by ``shares``. It is 1 under independence.

    A level covers a range of depths, which is wide if scores tie. Its pairs count at the mean of
    a unit exponential over that range; the top level's range has no end.
    """
    width = np.diff(depth, axis=1)
    within = np.pad(1 - 1 / special.exprel(width), ((0, 0), (0, 1)), constant_values=1)
    return np.sum(shares * (depth + within), axis=1) / shares.sum(axis=1)


def _groups(fused: np.ndarray, people: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """The jackknife groups of each pair's two people. The same group twice counts once."""
    if people is None:
        first = np.empty(len(fused), np.uint8)
        dealt = np.random.default_rng(0).permutation(len(fused)) % _JACKKNIFE_GROUPS
        first[np.argsort(fused, kind="stable")] = dealt
        return first, np.full_like(first, _JACKKNIFE_GROUPS)
    person = np.asarray(people)
    if person.shape != (len(fused), 2):
        raise InputError(f"`people` needs shape ({len(fused)}, 2), not {person.shape}")
    if person.dtype.kind != "i" or person.min() < 0 or person.max() > person.size:
        person = first_seen_codes(person.ravel()).reshape(-1, 2)
    squares, size = fused.astype(float) ** 2, int(person.max()) + 1
    present = np.flatnonzero(sum(np.bincount(side, minlength=size) for side in person.T))
    if len(present) < MIN_PEOPLE:
        raise InputError(f"the pairs must show {MIN_PEOPLE} people or more, not {len(present)}")
    # People are shuffled from the order of their scores, so that their names change nothing.
    totals = np.sum([np.bincount(side, squares, size) for side in person.T], axis=0)
    group = np.zeros(size, np.uint8)
    dealt = np.random.default_rng(0).permutation(len(present)) % _JACKKNIFE_GROUPS
    group[present[np.argsort(totals[present], kind="stable")]] = dealt
    first, second = group[person.T]
    return first, np.where(first == second, np.uint8(_JACKKNIFE_GROUPS), second)
