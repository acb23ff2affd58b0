"""Fuse or not? Nested cross-validation of the best rule against the best single matcher."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from biocap_core.data import ScoreSet
from biocap_core.errors import InputError
from biocap_core.evaluation.cmc import MateRanks
from biocap_core.evaluation.folds import subject_folds
from biocap_core.evaluation.intervals import Estimate, paired_gain
from biocap_core.evaluation.open_set import Searches
from biocap_core.fusion.blocks import slot_count
from biocap_core.fusion.methods import METHODS
from biocap_core.fusion.model import FusionModel
from biocap_core.fusion.passes import FOLDS, each_matcher, score_rules, survey
from biocap_core.fusion.rules import Rule, SingleMatcher
from biocap_core.parallel import progress

Decision = Literal["fuse", "keep", "undecided"]

# Eq. (3) compares every training ranking with every other, so it holds them all in memory.
MAX_RANKS_FOR_MOMENTS = 1_000_000_000
ALL_FOLDS = tuple(range(FOLDS))


@dataclass(frozen=True, eq=False)
class Verdict:
    """The chosen rule against the best single matcher, both chosen inside the training folds.

    Attributes
    ----------
    method, best_matcher
        The two choices when all probes are used for training.
    fused, single
        The held-out results of choosing in that way.
    gain
        The rank-1 of ``fused`` minus that of ``single``.
    contributions
        For each matcher, the rank-1 lost when the rule is fitted again without it.
    """

    decision: Decision
    method: str
    best_matcher: str
    fused: MateRanks
    single: MateRanks
    gain: Estimate
    margin: float
    contributions: dict[str, Estimate]

    @property
    def recommended(self) -> MateRanks:
        """The held-out results of the fusion if it is worth it, and of one matcher otherwise."""
        return self.fused if self.decision == "fuse" else self.single


@dataclass(frozen=True, eq=False)
class FusionStudy:
    """All that `study_fusion` finds. With one matcher there are no methods and no verdict.

    Attributes
    ----------
    matchers, methods
        The outcome of each search, by name. A method's come from folds that it was not fitted on.
    rules
        Each method fitted on all probes.
    skipped
        Why a method was not run.
    model
        What is recommended, ready for new probes.
    """

    matchers: dict[str, Searches]
    methods: dict[str, Searches]
    rules: dict[str, Rule]
    skipped: dict[str, str]
    verdict: Verdict | None
    model: FusionModel
    folds: np.ndarray


def decide(gain: Estimate, margin: float) -> Decision:
    """``fuse`` if the gain's interval lies above 0, ``keep`` if below ``margin``, else neither."""
    low, high = gain.interval
    return "fuse" if low > 0 else "keep" if high < margin else "undecided"


def study_fusion(
    scores: ScoreSet, *, margin: float = 0.02, seed: int = 0, folds: np.ndarray | None = None
) -> FusionStudy:
    """Evaluate each matcher and each fusion method, and decide whether to fuse.

    Parameters
    ----------
    margin
        The smallest gain in rank-1, as a fraction, that would be worth fusing for.
    folds : ndarray of int, shape (probes,), optional
        Each probe's fold from 0 to 4. By default, people are dealt at random.
    """
    if not (scores.mates >= 0).any():
        raise InputError("no probe has a mate in the gallery")
    folds = subject_folds(scores.person, FOLDS, seed) if folds is None else np.asarray(folds)
    if folds.shape != scores.mates.shape or not np.isin(folds, ALL_FOLDS).all():
        raise InputError(f"folds must give each probe a number from 0 to {FOLDS - 1}")
    if len(scores.matchers) > 1:
        return _compare(scores, folds, margin, seed)
    (searches,) = score_rules(scores, folds, each_matcher(scores))
    model = FusionModel.of(scores, "best_single", SingleMatcher((0,)))
    return FusionStudy({scores.names[0]: searches}, {}, {}, {}, None, model, folds)


def _compare(scores: ScoreSet, folds: np.ndarray, margin: float, seed: int) -> FusionStudy:
    skipped = _unavailable_methods(scores)
    methods = [name for name in METHODS if name not in skipped]
    gathered = survey(scores, folds, seed, any(METHODS[name].needs_moments for name in methods))
    everyone = tuple(range(len(scores.matchers)))
    validation = [gathered.training([fold], everyone) for fold in ALL_FOLDS]

    @cache
    def fitted(train: tuple[int, ...]) -> dict[str, Rule]:
        training = gathered.training(train, everyone)
        return {name: METHODS[name].fit(training) for name in methods}

    def choose(train: tuple[int, ...]) -> str:
        def validated(name: str) -> np.ndarray:
            return np.hstack([validation[f].hits(fitted(_without(train, f))[name]) for f in train])

        return _first_as_good_as_best({name: validated(name) for name in methods})

    outer = [_without(ALL_FOLDS, fold) for fold in ALL_FOLDS]
    chosen = [choose(train) for train in progress(outer, "Choosing a rule")]
    rules = each_matcher(scores) + [[fitted(train)[name] for train in outer] for name in methods]
    for j in progress(everyone, "Leaving each matcher out"):
        trainings = (gathered.training(train, _without(everyone, j)) for train in outer)
        rules.append([METHODS[name].fit(t) for name, t in zip(chosen, trainings, strict=True)])
    outcomes = iter(score_rules(scores, folds, rules))
    by_matcher = {name: next(outcomes) for name in scores.names}
    by_method = {name: next(outcomes) for name in methods}
    without = {name: next(outcomes).ranks for name in scores.names}

    mated_folds = folds[scores.mates >= 0]
    singles = [_best_matcher(by_matcher, mated_folds != fold) for fold in ALL_FOLDS]
    single = _splice([by_matcher[name].ranks for name in singles], mated_folds)
    fused = _splice([by_method[name].ranks for name in chosen], mated_folds)

    def gain_over(baseline: MateRanks) -> Estimate:
        return paired_gain(fused.hits(), baseline.hits(), fused.person, seed)

    gain, method = gain_over(single), choose(ALL_FOLDS)
    best = _best_matcher(by_matcher, mated_folds >= 0)
    contributions = {name: gain_over(ranks) for name, ranks in without.items()}
    verdict = Verdict(
        decide(gain, margin), method, best, fused, single, gain, margin, contributions
    )
    final = fitted(ALL_FOLDS)
    if verdict.decision == "fuse":
        model = FusionModel.of(scores, method, final[method])
    else:
        model = FusionModel.of(scores, "best_single", SingleMatcher((scores.names.index(best),)))
    return FusionStudy(by_matcher, by_method, final, skipped, verdict, model, folds)


def _unavailable_methods(scores: ScoreSet) -> dict[str, str]:
    ranks = len(scores.matchers) * len(scores.mates) * slot_count(scores)
    reasons = {}
    for name, method in METHODS.items():
        if method.needs_scores and all(matcher.kind == "ranks" for matcher in scores.matchers):
            reasons[name] = "The matchers gave ranks, not scores."
        elif method.needs_gallery_size and scores.gallery_size is None:
            reasons[name] = "Lists do not reveal the gallery's size; give --gallery-size."
        elif method.needs_moments and ranks > MAX_RANKS_FOR_MOMENTS:
            reasons[name] = (
                f"It would hold {ranks:,} ranks; the limit is {MAX_RANKS_FOR_MOMENTS:,}."
            )
    return reasons


def _without(items: tuple[int, ...], left_out: int) -> tuple[int, ...]:
    return tuple(item for item in items if item != left_out)


def _first_as_good_as_best(hits: dict[str, np.ndarray]) -> str:
    """The first method within one paired standard error of the best: small leads are luck."""
    best = max(hits.values(), key=lambda values: round(values.sum(), 9))
    return next(
        name
        for name, values in hits.items()
        if (best - values).sum() <= np.linalg.norm(best - values) + 1e-9
    )


def _best_matcher(by_matcher: dict[str, Searches], probes: np.ndarray) -> str:
    """The matcher with most hits on these probes; a draw goes to deeper ranks, then the name."""

    def record(name: str) -> list[float]:
        return [round(by_matcher[name].ranks.hits(rank)[probes].sum(), 9) for rank in (1, 2, 5, 20)]

    return max(sorted(by_matcher), key=record)


def _splice(by_fold: Sequence[MateRanks], folds: np.ndarray) -> MateRanks:
    """Each probe's result from the entry of ``by_fold`` for its fold."""
    return replace(
        by_fold[0],
        above=np.choose(folds, [ranks.above for ranks in by_fold]),
        tied=np.choose(folds, [ranks.tied for ranks in by_fold]),
        depth=min((ranks.depth for ranks in by_fold if ranks.depth), default=None),
    )
