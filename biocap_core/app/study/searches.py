"""The fusion of searches: each rule's row, the verdict, and the subsets of the matchers."""

from dataclasses import replace

import numpy as np

from biocap_core.app.messages import with_flags
from biocap_core.app.options.commands import CRITERIA_OF_SEARCHES, FusionOptions
from biocap_core.app.study.comparisons import leads
from biocap_core.app.study.deployment import search_model
from biocap_core.app.study.evaluation import evaluate_searches, unmeasured
from biocap_core.app.study.model import FusionModel
from biocap_core.app.study.panel import Panel
from biocap_core.app.study.row import Row, measure
from biocap_core.data import Matcher, ScoreSet
from biocap_core.defaults import DEFAULT_MARGIN
from biocap_core.errors import InputError
from biocap_core.evaluation.error_curve import trials_needed
from biocap_core.evaluation.intervals import Estimate
from biocap_core.evaluation.open_set import Searches
from biocap_core.fusion.consensus_study import evaluate_consensus
from biocap_core.fusion.decision import Judgement
from biocap_core.fusion.engine import kept_columns
from biocap_core.fusion.fnir_verdict import judge_by_fnir
from biocap_core.fusion.held_out import Choice, HeldOutRules
from biocap_core.fusion.methods import METHODS, SearchLikelihoodRatio
from biocap_core.fusion.rules import SingleMatcher
from biocap_core.fusion.subsets import Subset, Subsets, study_subsets
from biocap_core.fusion.verdict import study_fusion
from biocap_core.parallel import announce, thread_map
from biocap_core.planning.large_gallery import plan_large_galleries
from biocap_core.trials import MAX_TRIALS, Trials, cell_trials

# Every rule keeps its own non-mated scores. This many give 200 false matches at an FMR of 0.0001.
NON_MATED_TRIALS_PER_RULE = 2_000_000
#: The key under ``methods`` of the best matcher with `SearchLikelihoodRatio` on it alone.
STANDARDISED_SINGLE = "standardised_single"


def study_searches(scores: ScoreSet, options: FusionOptions) -> Panel:
    """The panel of the matchers with, if there are several, the rules and the verdict."""
    if options.verdict_on not in (None, *CRITERIA_OF_SEARCHES):
        raise InputError(
            f"--verdict-on {options.verdict_on} is for 1:1 trials, and these are searches; pass "
            "--trials to treat each comparison as one, or --verdict-on fnir"
        )
    if len(scores.matchers) == 1:
        return _with_large_galleries(evaluate_searches(scores, options), scores)
    announce("Ranking and cross-validating")
    thinning = _thinning(scores, min(options.fmrs))
    margin = DEFAULT_MARGIN if options.margin is None else options.margin
    study = study_fusion(
        scores, margin=margin, seed=options.seed, thinning=thinning, with_subsets=True
    )
    assert study.verdict and study.held_out
    panel = evaluate_searches(scores, options, study.matchers)
    rules = _Rules(scores, options, study.held_out, thinning)

    def of_method(key: str) -> Row:
        row = rules.row(METHODS[key].label, study.methods[key], "the fusion")
        return replace(row, fitted=study.rules[key].parameters(scores.names))

    measured = thread_map(of_method, list(study.methods), "1:1 rates of the rules")
    methods = dict(zip(study.methods, measured, strict=True))
    skipped = {key: (METHODS[key].label, with_flags(why)) for key, why in study.skipped.items()}
    if options.consensus:
        announce("Running the consensus rules")
        slow = evaluate_consensus(scores, study.folds, options.seed)
        methods |= {
            key: measure(slow.labels[key], options, ranks) for key, ranks in slow.methods.items()
        }
        skipped |= {key: (slow.labels[key], why) for key, why in slow.skipped.items()}

    by_fnir, standardised = rules.judged_by_fnir(methods, panel.matchers, margin)
    judgements = {"rank1": study.verdict.judgement} | ({"fnir": by_fnir} if by_fnir else {})
    if panel.criterion not in judgements:
        raise unmeasured(panel.criterion, options)
    best = panel.matchers[judgements[panel.criterion].best_matcher]
    methods |= standardised | {SingleMatcher.method: replace(best, label=SingleMatcher.label)}
    panel = replace(panel, methods=methods, judgements=judgements, skipped=skipped, study=study)
    return _with_large_galleries(rules.recommending(panel), scores)


def _with_large_galleries(panel: Panel, scores: ScoreSet) -> Panel:
    options = panel.options
    galleries, target = sorted(set(options.forecast_gallery)), round(1 - options.target_rank1, 12)
    if not galleries:
        return panel
    announce("Modelling very large galleries")
    try:
        plans = plan_large_galleries(scores, galleries, options.fpir, target, options.seed)
    except InputError as error:
        return replace(panel, why_no_large_gallery=str(error))
    return replace(panel, large_galleries=plans)


class _Rules:
    """Rows and models of any rule on any of the matchers, on the folds of the verdict."""

    def __init__(
        self, scores: ScoreSet, options: FusionOptions, held_out: HeldOutRules, thinning: int | None
    ) -> None:
        self._scores, self._options = scores, options
        self._held_out, self._thinning = held_out, thinning

    def row(self, label: str, searches: Searches, description: str = "") -> Row:
        step = self._thinning
        trials = _fused_trials(self._scores, label, searches, step) if step else None
        return measure(label, self._options, searches, trials, description=description)

    def searched(self, choice: Choice) -> Searches:
        """Searches with all that a `row` needs."""
        keeping = [choice] if self._thinning else []
        return self._held_out.search([choice], keeping, self._thinning or 1)[choice]

    def judged_by_fnir(
        self, methods: dict[str, Row], matchers: dict[str, Row], margin: float
    ) -> tuple[Judgement | None, dict[str, Row]]:
        """The verdict on the FNIR, and the row of its best matcher if that is standardised."""
        # A few false alarms set each threshold, so picking among the rules would mostly pick luck.
        first = next(iter(methods))
        searched = {}
        if first == SearchLikelihoodRatio.method and methods[first].fnir:
            outcomes = self._held_out.search((first, (j,)) for j in range(len(matchers)))
            searched = dict(zip(matchers, outcomes.values(), strict=True))
        alone = {name: measure(name, self._options, found) for name, found in searched.items()}
        judgement = judge_by_fnir(first, methods[first], matchers, alone, margin)
        if judgement is None or judgement.best_matcher not in judgement.standardised:
            return judgement, {}
        name = judgement.best_matcher
        whole = self.searched((first, (self._scores.names.index(name),)))
        return judgement, {STANDARDISED_SINGLE: self.row(judgement.called(name), whole)}

    def recommending(self, panel: Panel) -> Panel:
        """The panel with what its verdict recommends, and with the smallest set that will do."""
        scores, judgement = self._scores, panel.judgement
        assert judgement
        announce("Trying subsets of the matchers")
        subsets = self._subsets(judgement)

        def deployed(subset: Subset) -> tuple[Row, FusionModel]:
            choice = self._choice(judgement, subset)
            method, names = choice[0], panel.names_in(subset)
            if method == SingleMatcher.method:
                row = panel.matchers[names[0]]
            elif len(subset) == len(scores.names):
                row = panel.methods[method]
            elif names == [judgement.best_matcher]:
                method, row = STANDARDISED_SINGLE, panel.methods[STANDARDISED_SINGLE]
            else:
                row = self.row(" + ".join(names), self.searched(choice))
                row = replace(row, fitted=self._held_out.fit(choice).parameters(names))
            rule = self._held_out.fit(choice)
            return row, search_model(scores, method, rule, row, self._held_out)

        everyone, best = tuple(range(len(scores.names))), scores.names.index(judgement.best_matcher)
        is_fused = judgement.decision == "fuse"
        row, model = deployed(everyone if is_fused else (best,))
        panel = replace(panel, recommended=row, model=model, subsets=subsets)
        if not is_fused or subsets.smallest == everyone:
            return panel
        row, model = deployed(subsets.smallest)
        nested = self._nested_rank1(judgement, subsets)
        return replace(panel, smallest=row, smallest_model=model, smallest_nested_rank1=nested)

    def _nested_rank1(self, judgement: Judgement, subsets: Subsets) -> float:
        """Rank-1 when each fold gets the set of the smallest's size that is best on the others."""
        peers = [subset for subset in subsets.rates if len(subset) == len(subsets.smallest)]
        # They stand in order of their rate on everybody, which must not settle a tie.
        peers.sort(key=lambda subset: sorted(self._scores.names[j] for j in subset))
        choices = [self._choice(judgement, subset) for subset in peers]
        searched = self._held_out.search(choices, with_rivals=False).values()
        folds = self._held_out.folds[self._scores.mates >= 0]
        hits = np.array([np.bincount(folds, searches.ranks.hits()) for searches in searched])
        chosen = np.round(hits.sum(axis=1, keepdims=True) - hits, 9).argmax(axis=0)
        return float(hits[chosen, np.arange(len(chosen))].sum() / len(folds))

    def _choice(self, judgement: Judgement, subset: Subset) -> Choice:
        """How these matchers are used under this judgement."""
        is_raw = len(subset) == 1 and self._scores.names[subset[0]] not in judgement.standardised
        return SingleMatcher.method if is_raw else judgement.method, subset

    def _subsets(self, judgement: Judgement) -> Subsets:
        rows: dict[Subset, Row] = {}

        def rates_of(subsets: list[Subset]) -> list[dict[str, Estimate]]:
            choices = [self._choice(judgement, subset) for subset in subsets]
            for (_, subset), searches in self._held_out.search(choices, with_rivals=False).items():
                kind = self._scores.matchers[subset[0]].kind if len(subset) == 1 else "scores"
                rows[subset] = measure("", self._options, searches, kind=kind)
            return [rows[subset].rates(CRITERIA_OF_SEARCHES) for subset in subsets]

        def gains(leader: Subset, others: list[Subset]) -> list[Estimate]:
            behind = [rows[subset] for subset in others]
            return leads(rows[leader], behind, judgement.criterion, self._options.seed)

        names = self._scores.names
        return study_subsets(names, rates_of, gains, judgement.criterion, judgement.margin)


def _thinning(scores: ScoreSet, fmr: float) -> int | None:
    """One in how many non-mated scores a rule keeps; None if its scores are no 1:1 comparisons."""
    if scores.depth is not None or scores.unmerged:
        return None
    wanted = min(max(NON_MATED_TRIALS_PER_RULE, 10 * trials_needed(fmr)), MAX_TRIALS)
    size = len(scores.gallery_subjects)
    return min(-(-len(scores.mates) * size // wanted), size)


def _fused_trials(scores: ScoreSet, label: str, searches: Searches, thinning: int) -> Trials:
    """Each mate's score in its search, and non-mated scores from the searches without it."""
    probes, mates = np.arange(len(scores.mates)), scores.mates
    columns = kept_columns(probes, len(scores.gallery_subjects), thinning)
    is_other = columns != mates[:, None]
    others = np.asarray(searches.non_mated_scores)[is_other]
    values = np.concatenate([others, searches.mate_scores], dtype=others.dtype)
    rows = np.append(np.nonzero(is_other)[0], probes[mates >= 0])
    columns = np.append(columns[is_other], mates[mates >= 0])
    return cell_trials(scores, Matcher(label, values[None]), rows, columns, thinning)
