"""How many samples to enrol: what each adds to capacity, to rank-1 and to the FNIR.

The rates are measured as far as the pilot's samples go. Beyond, a Gaussian model predicts them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from numbers import Integral
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from biocap_core.capacity.gaussian import component_information
from biocap_core.capacity.pca import fit_pca
from biocap_core.data import SampleSet, first_seen_codes, turns
from biocap_core.defaults import DEFAULT_FPIR
from biocap_core.errors import InputError
from biocap_core.evaluation.accuracy import Accuracy
from biocap_core.evaluation.cmc import MateRanks
from biocap_core.evaluation.intervals import Estimate, paired_gain
from biocap_core.evaluation.open_set import Searches
from biocap_core.evaluation.operating_point import fnir_gain
from biocap_core.fusion.engine import search
from biocap_core.fusion.rules import SingleMatcher
from biocap_core.matching.gallery import Gallery
from biocap_core.matching.matchers import Rotations
from biocap_core.matching.searches import (
    REFERENCE_FEATURES,
    is_code,
    untrained_scores,
    with_masks_applied,
)
from biocap_core.parallel import row_blocks
from biocap_core.planning.codec import unfit_rows

# The curve is measured while this many people, or half of those with a probe, have the samples.
# It is the fewest searches that support an FPIR of 1%.
ENOUGH_PEOPLE = 300
# These bound the cost. Templates longer than `REFERENCE_FEATURES` get fewer people, and one
# person's further probes would hardly narrow an interval by person.
MOST_PEOPLE, MOST_PROBES_A_PERSON = 3000, 10
#: A prediction needs this many people, and this many errors, to set the model's noise by.
PEOPLE_TO_PREDICT, ERRORS_TO_PREDICT = 20, 3
#: A predicted range allows the true gain, in probits, to be these multiples of the model's.
#: They were chosen on simulated people alone.
GAIN_FACTORS = (0.5, 1.4)
_MODEL_COMPONENTS, _MODEL_PAIRS, _SIMULATED_PROBES = 128, 500, 2000

Verdict = Literal["levels off", "still paying", "unclear", "not measured"]


@dataclass(frozen=True)
class EnrolmentPoint:
    """The rates, as fractions, with so many ``samples`` enrolled for everybody.

    Attributes
    ----------
    fnir
        None if the searches are too few for the FPIR.
    predicted
        Whether the rates are the model's. Each ``interval`` is then a range that also allows for
        the model's error, and has no stated level.
    rank1_to_gain, fnir_to_gain
        How much better the most samples measured do than these, with the paired 95% interval.
        None from that number on.
    """

    samples: int
    rank1: Estimate
    fnir: Estimate | None
    predicted: bool = False
    rank1_to_gain: Estimate | None = None
    fnir_to_gain: Estimate | None = None


@dataclass(frozen=True)
class Enrolment:
    """Accuracy against the number of samples enrolled, on the same people and the same probes.

    Attributes
    ----------
    points
        For 1, 2, 3… samples: those measured, and then those predicted.
    gallery, people, probes
        How many people were enrolled, how many of those searched, and with how many probes.
    left_out
        How many people are not in that gallery, for want of samples or to bound the cost.
    enough
        The fewest samples that the most measured are not shown to beat by ``margin``, in rank-1 or
        in FNIR. Shown means that the gain reaches the margin, and its interval excludes 0.
    verdict
        ``"levels off"`` if the intervals rule out such a gain past ``enough``, and ``"unclear"``
        if they do not. ``"still paying"`` if ``enough`` is the most measured, and
        ``"not measured"`` if that is one sample.
    why_no_prediction
        Part of a sentence, if the points stop short of the number asked for; otherwise ``""``.
    """

    points: tuple[EnrolmentPoint, ...]
    matcher: str
    pool: str
    fpir: float
    margin: float
    gallery: int
    people: int
    probes: int
    left_out: int
    enough: int
    verdict: Verdict
    why_no_prediction: str


def enrolled_information(between: ArrayLike, within: ArrayLike, samples: float = 1) -> float:
    """The information between one probe and the mean of n enrolled samples.

    I_n = ½ Σ [ln(1 + b/w) − ln(1 + b / (n b + w))], over independent Gaussian components. The first
    term is the limit, and has the form of eq. (3) of Nicolo and Schmid.

    Parameters
    ----------
    between : array, shape (components,)
        b, the variance of each component between people.
    within : array, shape (components,), or one number
        w, its variance between one person's captures, in the same units.
    samples : float
        n, from 1. ``np.inf`` gives the limit.

    Returns
    -------
    float
        Nats, over all components.

    Examples
    --------
    >>> [round(enrolled_information([3], 1, n), 3) for n in (1, 2, 3, np.inf)]
    [0.413, 0.515, 0.562, 0.693]
    """
    if not samples >= 1:
        raise InputError(f"`samples` must be 1 or more, not {samples!r}")
    limit = component_information(between, within)
    ratio = np.expm1(2 * limit)
    lost = np.log1p(ratio / samples / (ratio + 1 / samples)) / 2 if samples < np.inf else 0
    return float(np.sum(limit - lost))


def plan_enrolment(
    samples: SampleSet,
    matcher: str = "cosine",
    pool: str | None = None,
    *,
    most_samples: int = 5,
    fpir: float = DEFAULT_FPIR,
    margin: float = 0.01,
    rotations: Rotations | None = None,
    seed: int = 0,
) -> Enrolment:
    """Rank-1 and FNIR with each person's first 1, 2, 3… samples enrolled.

    Every point has the same gallery and the same probes, so people with too few samples for the
    last measured point are in none. Nobody has more probes than the median person. If the samples
    have settings, no probe shares one with any enrolled sample of its mate. Samples that failed,
    or that lie far from all the others, are in the searches, but the model is not fitted to them.

    Parameters
    ----------
    samples : SampleSet
        Features of shape (samples, r). If it states a gallery, only those rows are ever enrolled,
        and only the others are probes.
    matcher : str
        ``"cosine"``, ``"euclidean"`` or ``"hamming"``.
    pool : str, optional
        A person scores as their ``"best"`` sample or as their ``"mean"``; by default, as
        ``samples`` says.
    most_samples : int
        Where the curve ends. What the pilot cannot measure up to there is predicted.
    fpir : float
        The FPIR of each FNIR, as a fraction. Each point has its own threshold.
    margin : float
        The smallest gain in either rate that is worth more samples, as a fraction.
    rotations : Rotations, optional
        The circular shifts that ``"hamming"`` tries.
    seed : int
        Seeds the intervals, the model's simulation, and the choice of people if there are too many.

    Returns
    -------
    Enrolment

    Examples
    --------
    Three samples a person measure two points, since one must be the probe.

    >>> from biocap_core.simulate.gaussian import gaussian_identities
    >>> pilot = gaussian_identities(300, 3, between=np.full(16, 3.0))
    >>> plan = plan_enrolment(pilot, "euclidean", "mean", most_samples=3)
    >>> [point.predicted for point in plan.points], plan.verdict
    ([False, False, True], 'still paying')
    """
    samples = replace(with_masks_applied(samples), pool=pool or samples.pool)
    _check(samples, matcher, most_samples, fpir, margin)
    length = samples.features.shape[1] * (2 * rotations.reach + 1 if rotations else 1)
    affordable = int(MOST_PEOPLE * np.sqrt(REFERENCE_FEATURES / length))
    most_people = min(max(affordable, ENOUGH_PEOPLE), MOST_PEOPLE)
    sides = _same_people_and_probes(samples, most_samples, most_people, seed)
    entries, probes = map(samples.take, sides)
    turn, scorer = turns(entries.person), partial(untrained_scores, matcher, rotations=rotations)
    searches = []
    for count in range(1, turn.max() + 2):
        gallery = Gallery(probes, entries.take(turn < count))
        scores = gallery.score_set([gallery.matcher(matcher, matcher, scorer)])
        one_fold = np.zeros(len(scores.mates), int)
        searches += search(scores, [[SingleMatcher((0,))]], one_fold, with_rivals=False)
    points = [_measured(count, searches, fpir, seed) for count in range(1, len(searches) + 1)]
    enough, verdict = _where_gains_stop(points, margin)
    ranks, why_not = searches[-1].ranks, ""
    if len(points) < most_samples:
        is_unfit = unfit_rows(samples)
        # No number of enrolled samples saves these probes, so their errors say nothing of noise.
        is_lost = is_unfit[sides[1]][gallery.mates >= 0] & (ranks.hits() < 1)
        usable = [rows[~is_unfit[rows]] for rows in sides]
        pairs = len(np.intersect1d(*(samples.person[rows] for rows in usable)))
        why_not = _why_no_prediction(ranks, is_lost, pairs, rotations)
    if len(points) < most_samples and not why_not:
        model = _Population.fit(samples.take(usable[0]), samples.take(usable[1]), matcher)
        simulation = model.simulation(entries.identities, most_samples, entries.pool, fpir, seed)
        lost = ranks.mean(is_lost * (1 - ranks.hits()))
        predicted = _predicted(points[-1], most_samples, simulation, lost)
        points += predicted
        why_not = "" if predicted else "no level of noise gives the model the measured rank-1"
    return Enrolment(
        tuple(points),
        matcher,
        samples.pool,
        fpir,
        margin,
        gallery=entries.identities,
        people=ranks.people,
        probes=len(ranks.person),
        left_out=len(set(samples.person[samples.gallery_rows].tolist())) - entries.identities,
        enough=enough,
        verdict=verdict,
        why_no_prediction=why_not,
    )


def _check(samples: SampleSet, matcher: str, most_samples: int, fpir: float, margin: float) -> None:
    if matcher not in ("cosine", "euclidean", "hamming"):
        raise InputError(f"`matcher` must be cosine, euclidean or hamming, not {matcher!r}")
    if samples.pool not in ("best", "mean"):
        raise InputError(f"`pool` must be best or mean, not {samples.pool!r}")
    if not isinstance(most_samples, Integral) or most_samples < 1:
        raise InputError(f"`most_samples` must be a whole number from 1, not {most_samples!r}")
    if not (0 < fpir < 1 and 0 < margin < 1):
        raise InputError(f"`fpir` and `margin` must lie between 0 and 1, not {fpir} and {margin}")
    if matcher == "hamming" and not is_code(samples.features):
        raise InputError(f"{samples.name}: the Hamming distance needs features of two values")
    if samples.pool == "mean" and matcher == "hamming":
        raise InputError(f"{samples.name}: the mean of binary codes is no code; pass `pool=best`")


def _same_people_and_probes(
    samples: SampleSet, most_samples: int, most_people: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the largest gallery that can be measured, and those of its probes."""
    person, stated = samples.person, samples.is_enrolled
    count_by_person = partial(np.bincount, minlength=samples.identities)
    may_enrol = np.ones(len(person), bool) if stated is None else stated
    turn = np.full(len(person), np.inf)
    turn[may_enrol] = turns(person[may_enrol])
    available = count_by_person(person[may_enrol])
    may_search = np.ones(len(person), bool) if stated is None else ~stated
    # A row can search until it is enrolled, or until a mate with its setting is. Merely leaving
    # that comparison out would count a sample as enrolled that could never help.
    until = turn
    if samples.settings is not None:
        sitting = first_seen_codes(first_seen_codes(samples.settings) * len(person) + person)
        earliest = np.full(len(person), np.inf)
        np.minimum.at(earliest, sitting, turn)
        until = earliest[sitting]

    def searchers(count: int) -> np.ndarray:
        return (count_by_person(person[may_search & (until >= count)]) > 0) & (available >= count)

    if not searchers(1).any() or np.count_nonzero(available) < 2:
        raise InputError(f"{samples.name}: needs two people enrolled, and a probe of one of them")
    needed = max(min(ENOUGH_PEOPLE, searchers(1).sum() / 2), 2)
    counts = range(2, min(most_samples, available.max()) + 1)
    most = max((count for count in counts if searchers(count).sum() >= needed), default=1)
    # Rivals with fewer samples than the mate would be weaker, and flatter the later points.
    is_listed = searchers(most) if stated is None and most > 1 else available >= most
    # The lots follow the data, so that names and the people's order change nothing.
    sums = count_by_person(person, _checksums(samples.features))
    order = np.random.default_rng(seed).permutation(np.argsort(sums, kind="stable"))
    order = order[np.argsort(~searchers(most)[order], kind="stable")]
    listed, strangers = (order[mask[order]][:most_people] for mask in (is_listed, available == 0))
    rows = np.flatnonzero(may_search & (until >= most) & np.isin(person, [*listed, *strangers]))
    mated = count_by_person(person[rows])[listed]
    affordable = max(most_people // len(np.unique(person[rows])), 1)
    each = min(np.median(mated[mated > 0]), affordable, MOST_PROBES_A_PERSON)
    entries = np.flatnonzero((turn < most) & np.isin(person, listed))
    return entries, rows[turns(person[rows]) < each]


def _checksums(features: np.ndarray) -> np.ndarray:
    """A number for each row. The weights are uneven, as plain sums of binary codes often tie."""
    weights = np.sqrt(np.arange(features.shape[1]) + 2.0)
    blocks = row_blocks(*features.shape)
    return np.concatenate([np.einsum("ij,j->i", features[rows], weights) for rows in blocks])


def _measured(count: int, searches: Sequence[Searches], fpir: float, seed: int) -> EnrolmentPoint:
    these, most = searches[count - 1], searches[-1]
    accuracy = Accuracy("", these, seed, fpir=fpir)
    point = EnrolmentPoint(count, accuracy.rank1, accuracy.fnir)
    if these is most:
        return point
    return replace(
        point,
        rank1_to_gain=paired_gain(most.ranks.hits(), these.ranks.hits(), most.ranks.person, seed),
        fnir_to_gain=fnir_gain(most, these, fpir, seed) if point.fnir else None,
    )


def _where_gains_stop(points: Sequence[EnrolmentPoint], margin: float) -> tuple[int, Verdict]:
    if len(points) == 1:
        return 1, "not measured"
    for point in points[:-1]:
        gains = [gain for gain in (point.rank1_to_gain, point.fnir_to_gain) if gain]
        if not any(gain.value >= margin and gain.interval[0] > 0 for gain in gains):
            is_ruled_out = all(gain.interval[1] < margin for gain in gains)
            return point.samples, "levels off" if is_ruled_out else "unclear"
    return len(points), "still paying"


def _why_no_prediction(
    ranks: MateRanks, is_lost: np.ndarray, pairs: int, rotations: Rotations | None
) -> str:
    is_scored = (ranks.tied > 0) & ~is_lost
    if rotations:
        return "the model has no rotations"
    if min(pairs, len(np.unique(ranks.person[is_scored]))) < PEOPLE_TO_PREDICT:
        return f"the model needs probes of {PEOPLE_TO_PREDICT} people"
    if np.all(ranks.tied[ranks.tied > 0] == ranks.gallery_size):
        return "the scores are all alike"
    if np.sum(1 - ranks.hits()[is_scored]) < ERRORS_TO_PREDICT:
        return f"the model needs {ERRORS_TO_PREDICT} errors at rank 1 to set its noise by"
    return ""


#: From a factor on the noise and a number of samples, to the probits of rank-1 and of 1 − FNIR.
_Simulation = Callable[[float, int], np.ndarray]


@dataclass(frozen=True, eq=False)
class _Population:
    """The paper's independent Gaussian components, with captures of uneven quality.

    Attributes
    ----------
    mean, between, within : ndarray, shape (components,)
    quality
        The standard deviation, over captures, of the logarithm of their noise.
    """

    mean: np.ndarray
    between: np.ndarray
    within: np.ndarray
    quality: float
    is_angular: bool

    @classmethod
    def fit(cls, entries: SampleSet, probes: SampleSet, matcher: str) -> Self:
        """From one entry and one probe of each of some people."""
        _, *rows = np.intersect1d(entries.labels, probes.labels, return_indices=True)
        order = np.argsort(_checksums(entries.features)[rows[0]], kind="stable")
        order = np.random.default_rng(0).permutation(order)[:_MODEL_PAIRS]
        sides = entries.features[rows[0][order]], probes.features[rows[1][order]]
        features = np.vstack(sides, dtype=float)
        if matcher == "hamming":
            # On ±1, the Hamming distance orders pairs as the cosine does.
            features = 2 * features - features.min() - features.max()
        if matcher != "euclidean":
            features = _unit(features)
        pca = fit_pca(features, _MODEL_COMPONENTS)
        first, second = np.split(pca.encode(features), 2)
        squares = (first - second) ** 2 / 2
        within, between = squares.mean(axis=0), np.maximum(np.mean(first * second, axis=0), 0)
        # Gaussian noise alone spreads the mated distances. The excess is put down to quality.
        distances = squares.sum(axis=1)
        distances, excess = distances[distances > 1e-9 * distances.max()], 0
        if len(distances):
            excess = np.log(distances).var() - 2 * (within @ within) / within.sum() ** 2
        # Angles depend on the mean, part of which lies off the axes, and becomes one more.
        mean = pca.components @ pca.mean * (matcher != "euclidean")
        rest = np.sqrt(max(pca.mean @ pca.mean - mean @ mean, 0)) * (matcher != "euclidean")
        scale = np.sqrt(between.sum() + within.sum())
        return cls(
            np.append(mean, rest) / scale,
            np.append(between, 0) / scale**2,
            np.append(within, 0) / scale**2,
            quality=float(np.sqrt(max(excess, 0) / 2)),
            is_angular=matcher != "euclidean",
        )

    def simulation(self, gallery: int, most: int, pool: str, fpir: float, seed: int) -> _Simulation:
        """Searches among new people. Every call has the same draws, so that they are paired."""
        rng = np.random.default_rng(seed)
        # A small gallery is drawn many times over.
        shape = (-(-_SIMULATED_PROBES // gallery), gallery, len(self.mean))
        people = (self.mean + np.sqrt(self.between) * rng.standard_normal(shape)).astype(np.float32)
        noise = rng.standard_normal((most + 1, *shape), np.float32)
        noise *= np.sqrt(self.within)
        noise *= np.exp(self.quality * (rng.standard_normal((*noise.shape[:3], 1)) - self.quality))
        mated = np.arange(gallery)

        @cache
        def probits(factor: float, count: int) -> np.ndarray:
            captures = people + np.float32(factor) * noise[: count + 1]
            captures = _unit(captures) if self.is_angular else captures
            probes, entries = captures[0], captures[1:]
            if pool == "mean":
                entries = entries.mean(axis=0, keepdims=True)
                entries = _unit(entries) if self.is_angular else entries
            # Distances order unit vectors as cosines do, and centring keeps their digits.
            centre = probes.mean(axis=(0, 1))
            probes, entries = probes - centre, entries - centre
            scores = np.full((len(people), gallery, gallery), -np.inf, np.float32)
            for entry in entries:
                products = probes @ entry.mT
                products -= np.vecdot(entry, entry)[:, None] / 2
                np.maximum(scores, products, out=scores)
            mates = scores[:, mated, mated]
            scores[:, mated, mated] = -np.inf
            level = np.vecdot(probes, probes) / 2
            mates, rivals = mates - level, scores.max(axis=2) - level
            barred = np.maximum(rivals, np.quantile(rivals, 1 - fpir))
            found = np.array([np.sum(mates > rivals), np.sum(mates > barred)])
            return special.ndtri((found + 0.5) / (mates.size + 1))

        return probits


def _unit(rows: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def _predicted(
    last: EnrolmentPoint, most: int, simulation: _Simulation, lost: float
) -> list[EnrolmentPoint]:
    """The points after the ``last`` measured, or none if the model cannot match its rank-1.

    Real errors are seldom as rare as Gaussian ones. So the model's noise is scaled until it errs as
    often as the pilot, and only its gains, in probits, are added to the measured rates. The share
    of the probes that is ``lost`` stays lost, and the model speaks only of the rest.
    """

    def excess(log_factor: float) -> float:
        rank1 = simulation(np.exp(log_factor), last.samples)[0]
        return float(rank1 - special.ndtri(last.rank1.value / (1 - lost)))

    direction = np.sign(excess(0)) or 1
    ends = (end for end in direction * np.array([0.5, 1, 2]) if direction * excess(end) <= 0)
    end = next(ends, None)
    if end is None:
        return []
    factor = np.exp(optimize.brentq(excess, 0, end, xtol=0.03))
    points = []
    for count in range(last.samples + 1, most + 1):
        gains = simulation(factor, count) - simulation(factor, last.samples)
        fnir = _shifted(last.fnir, -gains[1], lost, 1) if last.fnir else None
        rank1 = _shifted(last.rank1, gains[0], 0, 1 - lost)
        points.append(EnrolmentPoint(count, rank1, fnir, predicted=True))
    return points


def _shifted(rate: Estimate, probits: float, floor: float, ceiling: float) -> Estimate:
    """The rate moved by so many probits, and its interval's ends by `GAIN_FACTORS` of them.

    The probits are those of the share of the way from ``floor`` to ``ceiling``.
    """
    rates = np.array([rate.value, *rate.interval])
    shifts = np.append(probits, np.sort(probits * np.array(GAIN_FACTORS)))
    shares = np.clip((rates - floor) / (ceiling - floor), 0, 1)
    moved = special.ndtr(special.ndtri(shares) + shifts) - shares
    value, low, high = (rates + (ceiling - floor) * moved).tolist()
    return Estimate(value, (low, high))
