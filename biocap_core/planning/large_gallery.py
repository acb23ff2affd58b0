"""Which matchers a gallery far larger than the pilot needs, by the model of `joint_tail`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from numbers import Integral
from typing import Literal

import numpy as np

from biocap_core.computed import product_batches
from biocap_core.data import ScoreSet, first_seen_codes
from biocap_core.defaults import DEFAULT_FPIR
from biocap_core.errors import InputError
from biocap_core.evaluation.cmc import MateRanks
from biocap_core.evaluation.folds import subject_folds
from biocap_core.evaluation.forecast.reach import MIN_PEOPLE
from biocap_core.evaluation.intervals import effective_probes, rate_band
from biocap_core.fusion.subsets import MOST_FOR_EVERY_SUBSET, Subset
from biocap_core.planning.joint_tail import (
    MIN_PAIRS,
    MOST_MATCHERS,
    JointTail,
    PilotEvidence,
    contradicts,
)

Band = tuple[float, float]
Verdict = Literal["met", "missed", "undecided", "contradicted"]
#: A pilot with more non-mated pairs, or more of their scores, is sampled, to bound the memory.
MOST_PAIRS, MOST_SCORES = 10_000_000, 40_000_000
# The larger pilots that are tried, as multiples of this one's people.
_LARGER_PILOTS = (1.5, 2, 3, 5, 10, 20)
# The next pilot's estimate will move too. To decide four times in five, its band must fit this many
# times over: (1.645 + 0.84) / 1.645, as in a power calculation.
_ROOM = 1.5
# With too many matchers to try every set, the people of this many folds put them in order.
_ORDERING_FOLDS = 2


@dataclass(frozen=True)
class MatcherSet:
    """What the model says of some matchers in one gallery. Every band is a 90% band.

    Attributes
    ----------
    matchers
        Their names.
    threshold
        On their summed evidence, in nats.
    fnir, band
        The share of mated searches that fail. The band allows for the threshold's being wrong.
    dependence
        The power of the independent tail: 1 for independent matchers, and less for others.
    independent_fnir, independent_fpir
        The FNIR if independence set the threshold, and the FPIR that the model expects there. They
        are None if there is no such threshold.
    confirmed_fmr
        How far down the pilot's own count agrees with the model.
    fpir_band
        The FPIR that ``threshold`` may really give.
    false_alarms, false_alarms_band
        If everybody enrolled is searched for among the others, the searches that raise an alarm.
    false_pairs
        If every two of them are compared once, the pairs that match.
    pilot_false_matches
        The pilot's non-mated pairs that reach ``threshold``.
    is_contradicted
        Whether those are too many for the model. Look among them for twins and duplicates.
    """

    matchers: tuple[str, ...]
    threshold: float
    fnir: float
    band: Band
    dependence: float
    independent_fnir: float | None
    independent_fpir: float | None
    confirmed_fmr: float
    fpir_band: Band
    false_alarms: float
    false_alarms_band: Band
    false_pairs: float
    pilot_false_matches: int
    is_contradicted: bool


@dataclass(frozen=True)
class LargeGallery:
    """The plan for one gallery size. It is a model, and its thresholds are not for deployment.

    Attributes
    ----------
    gallery, fpir, target_fnir
        What was asked.
    fmr
        The false match rate that holds that FPIR.
    sets
        Each set that the pilot can take down to that FMR; smaller ones first, then better ones.
    out_of_reach
        For each other set, the lowest FMR to which the pilot can take it. Its FNIR is unknown.
    chosen
        The smallest set whose whole band meets the target or, if none does, the best set. It is
        None if all are out of reach.
    verdict
        ``"met"`` if there is such a set. Otherwise ``"contradicted"`` if the pilot refutes the
        model of the best set; ``"missed"`` if every band lies above the target, and no larger pilot
        is expected to change that; or ``"undecided"``.
    people_needed
        If undecided, about how many people a pilot needs to decide. None if no pilot of up to
        twenty times as many is expected to, or if it is decided.
    people, pairs
        How many people's searches measured the FNIR, and how many non-mated pairs were fitted.
    is_greedy
        Whether matchers were added one at a time, so that some sets were not tried.
    """

    gallery: int
    fpir: float
    target_fnir: float
    fmr: float
    sets: tuple[MatcherSet, ...]
    out_of_reach: dict[tuple[str, ...], float]
    chosen: MatcherSet | None
    verdict: Verdict
    people_needed: int | None
    people: int
    pairs: int
    is_greedy: bool


def plan_large_galleries(
    scores: ScoreSet,
    galleries: Sequence[int],
    fpir: float = DEFAULT_FPIR,
    target_fnir: float = 0.05,
    seed: int = 0,
) -> tuple[LargeGallery, ...]:
    """Find the fewest matchers that hold an FPIR and an FNIR in each of some large galleries.

    A gallery of N needs FMR = 1 − (1 − FPIR)^(1/N), and `fit_joint_tail` gives its threshold t
    from non-mated scores alone. A mate with the fused score s is found if s ≥ t and nobody else
    scores as high, so FNIR = 1 − mean(1[s ≥ t] × (1 − FMR(s))^(N − 1)).

    Up to six matchers, every set is tried. With more, two fifths of the people put them in order,
    they are added one at a time, and the other people measure the FNIR.

    Parameters
    ----------
    scores : ScoreSet
        Full matrices of scores or distances, for 20 people or more. A failed comparison earns no
        evidence. Each score must depend on its two samples alone, and not on the gallery.
    galleries : sequence of int
        The sizes N, each 2 or more.
    fpir : float
        The share of strangers' searches that may raise an alarm, between 0 and 1.
    target_fnir : float
        The share of mated searches that may fail, from 0 to 1.
    seed : int
        Seeds the folds, and the sample of a pilot with over ten million pairs.

    Returns
    -------
    tuple of LargeGallery
        One for each of ``galleries``, in their order.

    Examples
    --------
    >>> from biocap_core.simulate.tails import TailWorld
    >>> pilot = TailWorld(np.eye(5)).searches(people=200)
    >>> (plan,) = plan_large_galleries(pilot, [100_000_000])
    >>> plan.verdict, len(plan.chosen.matchers)
    ('met', 4)
    """
    _check(scores, galleries, fpir, target_fnir)
    if not len(galleries):
        return ()
    pilot = _Pilot(scores, seed)
    tails = {subset: pilot.evidence.tail(subset) for subset in pilot.subsets}
    return tuple(_plan(pilot, tails, int(size), fpir, target_fnir) for size in galleries)


def why_no_plan(scores: ScoreSet) -> str | None:
    """Why `plan_large_galleries` would refuse these scores at sight, or None.

    Parameters
    ----------
    scores : ScoreSet
        The pilot.

    Examples
    --------
    >>> why_no_plan(ScoreSet.from_arrays({"face": np.eye(9)}, np.arange(9)))
    'a joint tail needs the mated searches of 20 people or more, not 9'
    """
    people = len(np.unique(scores.person[scores.mates >= 0]))
    if scores.depth is not None or any(matcher.kind == "ranks" for matcher in scores.matchers):
        return "a joint tail needs every score of every matcher, not ranks or candidate lists"
    if len(scores.matchers) > MOST_MATCHERS:
        return f"a joint tail takes up to {MOST_MATCHERS} matchers, not {len(scores.matchers)}"
    if people < MIN_PEOPLE:
        return f"a joint tail needs the mated searches of {MIN_PEOPLE} people or more, not {people}"
    return None


def _check(scores: ScoreSet, galleries: Sequence[int], fpir: float, target_fnir: float) -> None:
    if np.ndim(galleries) != 1 or not all(isinstance(n, Integral) and n >= 2 for n in galleries):
        raise InputError(f"`galleries` must list whole numbers of 2 or more, not {galleries!r}")
    if not 0 < fpir < 1:
        raise InputError(f"`fpir` must be between 0 and 1, not {fpir!r}")
    if not 0 <= target_fnir <= 1:
        raise InputError(f"`target_fnir` must be from 0 to 1, not {target_fnir!r}")
    if reason := why_no_plan(scores):
        raise InputError(reason)


class _Pilot:
    """The non-mated evidence, the sets to try, and the mates that measure them."""

    def __init__(self, scores: ScoreSet, seed: int) -> None:
        self.names, count = scores.names, len(scores.names)
        self.most_pairs = min(MOST_PAIRS, MOST_SCORES // count)
        mated, non_mated, pair_people = _mated_and_not(scores, self.most_pairs, seed)
        if len(non_mated) < MIN_PAIRS:
            raise InputError(
                f"a joint tail needs {MIN_PAIRS} non-mated pairs with a score, not {len(non_mated)}"
            )
        self.evidence = PilotEvidence(non_mated, pair_people)
        person = first_seen_codes(scores.person[scores.mates >= 0])
        self.all_people = int(person.max()) + 1
        self.is_greedy = count > MOST_FOR_EVERY_SUBSET
        if self.is_greedy:
            orders = subject_folds(person, seed) < _ORDERING_FOLDS
            order = tuple(_best_first(self.evidence, mated[orders]))
            self.subsets = [order[:size] for size in range(1, count + 1)]
            mated, person = mated[~orders], first_seen_codes(person[~orders])
        else:
            # In this order, most sets add one matcher to the set before.
            sizes = range(1, count + 1)
            self.subsets = sorted(s for size in sizes for s in combinations(range(count), size))
        self.mated, self.person = mated, person

    def named(self, subset: Subset) -> tuple[str, ...]:
        return tuple(self.names[k] for k in sorted(subset))

    def fnirs(
        self, tail: JointTail, subset: Subset, gallery: int, fpir: float, growth: float = 1
    ) -> tuple[float, Band, float]:
        """The FNIR, its band from ``growth`` times the people, and the FNIR by independence."""
        fused = tail.score(self.mated[:, subset])
        fmrs = np.array([tail.fmr(fused), *tail.band(fused), tail.independent_fmr(fused)])
        passes = fused >= np.array(tail.thresholds(_fmr_for(fpir, gallery)))[:, None]
        missed = 1 - passes * (1 - _fpir_for(fmrs, gallery - 1))
        fnir, lowest, highest, independent = missed.mean(axis=1)
        unranked = np.zeros_like(self.person)
        people = MateRanks(unranked, unranked + 1, self.person, gallery)
        probes = growth * effective_probes(passes[0].astype(float), people)
        down, up = np.hypot([lowest - fnir, highest - fnir], rate_band(fnir, probes) - fnir)
        return (
            float(fnir),
            (float(max(fnir - down, 0)), float(min(fnir + up, 1))),
            float(independent),
        )

    def measure(self, tail: JointTail, subset: Subset, gallery: int, fpir: float) -> MatcherSet:
        threshold, _, _, independent = tail.thresholds(_fmr_for(fpir, gallery))
        fnir, band, independent_fnir = self.fnirs(tail, subset, gallery, fpir)
        fmr, fmr_band = float(tail.fmr(threshold)), tail.band(threshold)
        alarms = gallery * _fpir_for(np.array([fmr, *fmr_band]), gallery - 1)
        low, high = _fpir_for(fmr_band, gallery).tolist()
        seen = round(float(tail.counted_fmr(threshold)) * self.evidence.pairs)
        independent_fpir = float(_fpir_for(tail.fmr(independent), gallery))
        return MatcherSet(
            matchers=self.named(subset),
            threshold=threshold,
            fnir=fnir,
            band=band,
            dependence=tail.dependence,
            independent_fnir=independent_fnir if independent < np.inf else None,
            independent_fpir=independent_fpir if independent < np.inf else None,
            confirmed_fmr=tail.confirmed_fmr,
            fpir_band=(low, high),
            false_alarms=float(alarms[0]),
            false_alarms_band=(float(alarms[1]), float(alarms[2])),
            false_pairs=fmr * gallery * (gallery - 1) / 2,
            pilot_false_matches=seen,
            is_contradicted=bool(contradicts(seen, fmr * self.evidence.pairs)),
        )

    def larger_bands(
        self, subsets: set[Subset], gallery: int, fpir: float
    ) -> Iterator[tuple[int, np.ndarray]]:
        """The people in each larger pilot, and the lowest ends of the bands that it might give."""
        for growth in _LARGER_PILOTS:
            more_pairs, bands = min(growth**2, self.most_pairs / self.evidence.pairs), []
            for subset in subsets:
                tail = self.evidence.tail(subset, more_pairs)
                fnir, band, _ = self.fnirs(tail, subset, gallery, fpir, growth)
                is_in_reach = np.isfinite(tail.thresholds(_fmr_for(fpir, gallery))[2])
                roomy = fnir + _ROOM * (np.array(band) - fnir)
                bands.append(roomy if is_in_reach else np.array([0, np.inf]))
            yield int(float(f"{growth * self.all_people:.2g}")), np.min(bands, axis=0)


def _plan(
    pilot: _Pilot, tails: dict[Subset, JointTail], gallery: int, fpir: float, target: float
) -> LargeGallery:
    fmr, by_size = _fmr_for(fpir, gallery), sorted(tails, key=len)
    sets = {
        s: pilot.measure(tails[s], s, gallery, fpir) for s in tails if tails[s].lowest_fmr <= fmr
    }
    best_first = sorted(sets, key=lambda subset: (sets[subset].fnir, sets[subset].band[1]))
    in_order = [sets[subset] for subset in sorted(best_first, key=len)]
    enough = [found for found in in_order if found.band[1] <= target and not found.is_contradicted]
    chosen = enough[0] if enough else min(in_order, key=lambda found: found.fnir, default=None)
    verdict: Verdict
    if enough:
        verdict, people_needed = "met", None
    elif chosen and chosen.is_contradicted:
        verdict, people_needed = "contradicted", None
    else:
        larger = list(pilot.larger_bands({*best_first[:1], by_size[-1]}, gallery, fpir))
        all_miss = bool(sets) and all(found.band[0] > target for found in in_order)
        verdict, people_needed = _outlook(larger, target, all_miss)
    return LargeGallery(
        gallery=gallery,
        fpir=fpir,
        target_fnir=target,
        fmr=fmr,
        sets=tuple(in_order),
        out_of_reach={pilot.named(s): tails[s].lowest_fmr for s in by_size if s not in sets},
        chosen=chosen,
        verdict=verdict,
        people_needed=people_needed,
        people=int(pilot.person.max()) + 1,
        pairs=pilot.evidence.pairs,
        is_greedy=pilot.is_greedy,
    )


def _outlook(
    larger: list[tuple[int, np.ndarray]], target: float, all_miss: bool
) -> tuple[Verdict, int | None]:
    """The verdict where no set meets the target, and the people in a pilot that would decide.

    A larger pilot also lets a mate earn more evidence, so a band above the target is not final.
    """
    for people, (_, high) in larger:
        if high <= target:
            return "undecided", people
    missing = [people for people, (low, _) in larger if low > target]
    if larger[-1][0] not in missing:
        return "undecided", None
    return ("missed", None) if all_miss else ("undecided", missing[0])


def _fmr_for(fpir: float, gallery: int) -> float:
    return float(-np.expm1(np.log1p(-fpir) / gallery))


def _fpir_for(fmr: np.ndarray, gallery: int) -> np.ndarray:
    return -np.expm1(float(gallery) * np.log1p(-np.minimum(fmr, 1 - 1e-16)))


def _mated_and_not(scores: ScoreSet, most_pairs: int, seed: int) -> tuple[np.ndarray, ...]:
    """Mated scores (probes, matchers), non-mated ones (pairs, matchers), and the pairs' people."""
    probes, columns = len(scores.mates), len(scores.gallery_subjects)
    codes = first_seen_codes(np.append(scores.probe_subjects, scores.gallery_subjects))
    probe_person, gallery_person = np.split(codes.astype(np.int32), [probes])
    share, rng = most_pairs / (probes * columns), np.random.default_rng(seed)
    parts = []
    for rows in product_batches(probes, columns * len(scores.matchers), 4):
        block = np.array([matcher.read(rows) for matcher in scores.matchers])
        is_mate = scores.mates[rows, None] == np.arange(columns)
        # A pair without any score may have been left out by the protocol. Counting it as rejected
        # would flatter the FMR.
        is_kept = ~is_mate & ~np.isnan(block).all(axis=0)
        if share < 1:
            is_kept &= rng.random(is_kept.shape) < share
        row, column = np.nonzero(is_kept)
        people = np.array([probe_person[rows][row], gallery_person[column]])
        parts.append((block[:, is_mate], block[:, row, column], people))
    return tuple(np.hstack(arrays).T for arrays in zip(*parts, strict=True))


def _best_first(evidence: PilotEvidence, mated: np.ndarray) -> Iterator[int]:
    """The matchers, each chosen to raise the d′ of the summed evidence most.

    d′ needs only means and covariances, which pass over a copy of a matcher already chosen.
    """
    step = max(evidence.pairs // 100_000, 1)
    non_mated = np.array([levels[::step] for levels in evidence.levels], float)
    mate_levels = evidence.levels_of(mated)
    gap = mate_levels.mean(axis=1) - non_mated.mean(axis=1)
    spread = np.cov(non_mated) + np.cov(mate_levels)
    taken = np.zeros(len(gap))
    for _ in gap:
        trials = taken + np.eye(len(gap))
        d_prime = trials @ gap / np.sqrt(np.sum(trials @ spread * trials, axis=1) + 1e-9)
        best = int(np.argmax(np.where(taken, -np.inf, d_prime)))
        taken[best] = 1
        yield best
