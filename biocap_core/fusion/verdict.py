"""Fuse or not? Cross-validate every rule, choose one, and set it against each single matcher."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from biocap_core.data import ScoreSet
from biocap_core.defaults import DEFAULT_MARGIN
from biocap_core.errors import InputError
from biocap_core.evaluation.cmc import MateRanks
from biocap_core.evaluation.folds import FOLDS, subject_folds
from biocap_core.evaluation.intervals import Estimate, paired_gain
from biocap_core.evaluation.open_set import Searches
from biocap_core.fusion.block import slot_count
from biocap_core.fusion.decision import Verdict
from biocap_core.fusion.engine import SHORTEST_LIST, search
from biocap_core.fusion.held_out import ALL_FOLDS, TRAINING_FOLDS, Choice, HeldOutRules, without
from biocap_core.fusion.methods import METHODS, LikelihoodRatio, SearchLikelihoodRatio
from biocap_core.fusion.ranker import Ranker
from biocap_core.fusion.rules import Rule, SingleMatcher
from biocap_core.fusion.shuffle import shuffle
from biocap_core.fusion.subsets import MOST_FOR_EVERY_SUBSET
from biocap_core.fusion.training import sample_for_training
from biocap_core.parallel import thread_map

# Eq. (3) compares every training ranking with every other, so it holds them all in memory.
MAX_RANKS_FOR_MOMENTS = 1_000_000_000


@dataclass(frozen=True, eq=False)
class FusionStudy:
    """All that `study_fusion` finds. With one matcher there are no methods and no verdict.

    Attributes
    ----------
    matchers, methods
        The outcome of each search, by name. A method's come from folds that it was not fitted on,
        with scores in the units of its entry in ``rules``.
    rules
        Each method fitted on all probes.
    fold_rules
        Each method as it was fitted without fold 0, without fold 1, and so on.
    skipped
        Why a method was not run.
    model
        What is recommended on rank-1, ready for new probes.
    held_out
        For searching with other rules or subsets of the matchers, on the same folds.
    """

    matchers: dict[str, Searches]
    methods: dict[str, Searches]
    rules: dict[str, Rule]
    fold_rules: dict[str, list[Rule]]
    skipped: dict[str, str]
    verdict: Verdict | None
    model: Ranker
    folds: np.ndarray
    held_out: HeldOutRules | None = None


def study_fusion(
    scores: ScoreSet,
    *,
    margin: float = DEFAULT_MARGIN,
    seed: int = 0,
    folds: np.ndarray | None = None,
    thinning: int | None = None,
    with_subsets: bool = False,
) -> FusionStudy:
    """Evaluate each matcher and each fusion method, and decide whether to fuse.

    Every method is cross-validated on five folds of people. One is chosen, and its rank-1 is set
    against each single matcher's by `paired_gain`.

    Parameters
    ----------
    scores : ScoreSet
        What each matcher returned for the same probes and gallery.
    margin : float
        The smallest gain in rank-1, as a fraction, that would be worth fusing for.
    seed : int
        Seeds the folds, the training sample, the breaking of ties and the intervals.
    folds : ndarray of int, shape (probes,), optional
        Each probe's fold from 0 to 4. By default, people are dealt at random.
    thinning : int, optional
        For the 1:1 rates of full matrices, each method keeps one non-mated score in this many.
    with_subsets : bool
        Whether ``held_out`` will be asked for subsets of the matchers. They are then searched in
        the same reading of the scores as the methods.
    Returns
    -------
    FusionStudy
        The searches of its ``matchers`` and ``methods`` by name, the ``verdict``, and the ``model``
        that it recommends. With one matcher, there are no methods and the verdict is None.

    Examples
    --------
    Each matcher is sure of one half of the people, and only guesses at the other half.

    >>> face, finger = np.random.default_rng(0).normal(size=(2, 40, 40))
    >>> face += np.diag(np.repeat([20, 0], 20))
    >>> finger += np.diag(np.repeat([0, 20], 20))
    >>> scores = ScoreSet.from_arrays({"face": face, "finger": finger}, np.arange(40))
    >>> verdict = study_fusion(scores).verdict
    >>> verdict.decision, verdict.fused.rank1
    ('fuse', 1.0)
    """
    mated = scores.mates >= 0
    if not mated.any():
        raise InputError("no probe has a mate in the gallery")
    if folds is not None and (np.shape(folds) != mated.shape or set(folds) - set(ALL_FOLDS)):
        raise InputError(f"folds must give each probe a number from 0 to {FOLDS - 1}")
    all_matchers = tuple(range(len(scores.matchers)))
    singles: list[Rule] = [SingleMatcher((j,)) for j in all_matchers]
    # Nothing is fitted to one matcher, so its folds do not matter, and need no reading.
    shuffled = shuffle(scores, seed) if len(all_matchers) > 1 else None
    if folds is None:
        folds = subject_folds(shuffled.people[scores.person] if shuffled else scores.person, seed)
    folds = np.asarray(folds)
    if shuffled is None:
        (searches,) = search(scores, [singles * FOLDS], folds)
        model = Ranker.of(scores, SingleMatcher.method, singles[0])
        return FusionStudy({scores.names[0]: searches}, {}, {}, {}, {}, None, model, folds)

    skipped = _unavailable_methods(scores)
    methods = [name for name in METHODS if name not in skipped]
    with_moments = any(METHODS[name].needs_moments for name in methods)
    held_out = HeldOutRules(
        scores, sample_for_training(scores, folds, shuffled, with_moments), folds
    )
    choices = {name: (name, all_matchers) for name in methods}
    *fold_choices, method = _choose_for_each_fold_and_all(held_out, choices)
    rules = {name: held_out.fit(choice) for name, choice in choices.items()}
    fold_rules = {name: held_out.fold_rules(choice) for name, choice in choices.items()}
    if with_subsets:
        _expect_subsets(held_out, choices, method)
    by_matcher, without_matcher, by_method = _search_all(
        held_out, scores.names, choices, method, thinning
    )

    def gains(ranks: MateRanks, baselines: dict[str, Searches]) -> dict[str, Estimate]:
        return {
            name: paired_gain(ranks.hits(), baseline.ranks.hits(), ranks.person, seed)
            for name, baseline in baselines.items()
        }

    best = _best_matcher(by_matcher)
    fused = by_method[method].ranks
    nested = _fold_by_fold([by_method[name].ranks for name in fold_choices], folds[mated])
    verdict = Verdict(
        method=method,
        fused=fused,
        best_matcher=best,
        single=by_matcher[best].ranks,
        gains=gains(fused, by_matcher),
        nested=nested,
        nested_gains=gains(nested, by_matcher),
        margin=margin,
        contributions=gains(fused, without_matcher),
    )
    recommended = rules[method] if verdict.decision == "fuse" else singles[scores.names.index(best)]
    model = Ranker.of(scores, recommended.method, recommended)
    return FusionStudy(
        by_matcher, by_method, rules, fold_rules, skipped, verdict, model, folds, held_out
    )


def _choose_for_each_fold_and_all(held_out: HeldOutRules, choices: dict[str, Choice]) -> list[str]:
    """The method chosen without fold 0, without fold 1, and so on; and last, on all the folds."""
    candidates = dict(choices)
    if SearchLikelihoodRatio.method in choices:
        # That rule can drop its standardised scores, so a lead by the one without them is luck.
        candidates.pop(LikelihoodRatio.method, None)

    def fit_all(folds: tuple[int, ...]) -> None:
        for choice in candidates.values():
            held_out.fit(choice, folds)
        held_out.sample.forget(folds)

    thread_map(fit_all, list(combinations(ALL_FOLDS, FOLDS - 2)), "Choosing a rule")
    thread_map(held_out.fold_rules, list(candidates.values()), "Fitting the rules")
    return [_choose(held_out, candidates, train) for train in (*TRAINING_FOLDS, ALL_FOLDS)]


def _expect_subsets(held_out: HeldOutRules, choices: dict[str, Choice], method: str) -> None:
    """Each matcher standardised and, if they are few, every set of the matchers."""
    matchers = choices[method][1]
    sizes = range(2, len(matchers)) if len(matchers) <= MOST_FOR_EVERY_SUBSET else ()
    held_out.expect(((method, some) for n in sizes for some in combinations(matchers, n)), False)
    if SearchLikelihoodRatio.method in choices:
        held_out.expect(((SearchLikelihoodRatio.method, (j,)) for j in matchers), True)


def _search_all(
    held_out: HeldOutRules,
    names: Sequence[str],
    choices: dict[str, Choice],
    method: str,
    thinning: int | None,
) -> tuple[dict[str, Searches], ...]:
    """The searches of each matcher alone, of ``method`` without each matcher, and of each choice.

    They share one reading of the scores.
    """
    all_matchers = tuple(range(len(names)))
    alone = {name: (SingleMatcher.method, (j,)) for j, name in enumerate(names)}
    all_but_one = {name: (method, without(all_matchers, j)) for j, name in enumerate(names)}
    keeping = list(choices.values()) if thinning else []
    outcomes = held_out.search(
        [*alone.values(), *all_but_one.values(), *choices.values()], keeping, thinning or 1
    )
    return tuple(
        {name: outcomes[choice] for name, choice in named.items()}
        for named in (alone, all_but_one, choices)
    )


def _choose(held_out: HeldOutRules, choices: dict[str, Choice], folds: tuple[int, ...]) -> str:
    """Cross-validate within ``folds``, and take the first method that is as good as the best.

    That is, within one paired standard error of it: a smaller lead is luck.
    """
    blocks = {fold: held_out.sample.training((fold,)).block for fold in folds}

    def hits_of(choice: Choice) -> np.ndarray:
        return np.hstack([held_out.fit(choice, without(folds, f)).hits(blocks[f]) for f in folds])

    hits = dict(zip(choices, map(hits_of, choices.values()), strict=True))
    best = max(hits.values(), key=lambda method_hits: round(method_hits.sum(), 9))
    return next(
        name
        for name, method_hits in hits.items()
        if (best - method_hits).sum() <= np.linalg.norm(best - method_hits) + 1e-9
    )


def _unavailable_methods(scores: ScoreSet) -> dict[str, str]:
    kinds = {matcher.kind for matcher in scores.matchers}
    ranks = len(scores.matchers) * len(scores.mates) * slot_count(scores)
    reasons = {}
    for name, method in METHODS.items():
        if method.needs_scores and kinds == {"ranks"}:
            reasons[name] = "The matchers gave ranks, not scores."
        elif method is LikelihoodRatio and "ranks" in kinds:
            reasons[name] = "A matcher gave ranks, not scores."
        elif method is SearchLikelihoodRatio and (scores.depth or SHORTEST_LIST) < SHORTEST_LIST:
            reasons[name] = f"It needs candidate lists of {SHORTEST_LIST} or more."
        elif method.needs_gallery_size and scores.gallery_size is None:
            reasons[name] = "Lists do not reveal the gallery's size; give `gallery_size`."
        elif method.needs_moments and ranks > MAX_RANKS_FOR_MOMENTS:
            reasons[name] = (
                f"It would hold {ranks:,} ranks; the limit is {MAX_RANKS_FOR_MOMENTS:,}."
            )
    return reasons


def _best_matcher(by_matcher: dict[str, Searches]) -> str:
    """The matcher with the highest rank-1. A tie goes to deeper ranks, and then to the name."""

    def hit_counts(name: str) -> list[float]:
        return [round(by_matcher[name].ranks.hits(rank).sum(), 9) for rank in (1, 2, 5, 20)]

    return max(sorted(by_matcher), key=hit_counts)


def _fold_by_fold(ranks_for_fold: Sequence[MateRanks], folds: np.ndarray) -> MateRanks:
    """Each probe's result from the entry of ``ranks_for_fold`` for its fold."""
    return replace(
        ranks_for_fold[0],
        above=np.choose(folds, [ranks.above for ranks in ranks_for_fold]),
        tied=np.choose(folds, [ranks.tied for ranks in ranks_for_fold]),
    )
