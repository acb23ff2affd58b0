"""The fusion of 1:1 trials: the rule's row, the verdict, and the subsets of the matchers."""

from dataclasses import replace

from biocap_core.app.options.commands import (
    CRITERIA_OF_TRIALS,
    MARGIN_SHARE_OF_ERROR,
    FusionOptions,
)
from biocap_core.app.protocol.trial_set import TrialSet
from biocap_core.app.study.comparisons import leads
from biocap_core.app.study.deployment import trial_model
from biocap_core.app.study.evaluation import (
    FEWEST_TRAINING_TRIALS,
    best_of,
    evaluate_trials,
    unmeasured,
)
from biocap_core.app.study.panel import Panel
from biocap_core.app.study.row import Row, measure, measure_trials
from biocap_core.evaluation.benchmarks import CalibratedCosts
from biocap_core.evaluation.differences import error_reduction
from biocap_core.evaluation.intervals import Estimate
from biocap_core.fusion.decision import Judgement
from biocap_core.fusion.methods import LikelihoodRatio
from biocap_core.fusion.rules import SingleMatcher
from biocap_core.fusion.subsets import Subset, Subsets, study_subsets
from biocap_core.fusion.trial_study import TrialFusion
from biocap_core.parallel import announce, thread_map


def study_trials(trials: TrialSet, options: FusionOptions) -> Panel:
    """The panel of the matchers with, if their trials go together, the fusion and the verdict."""
    panel = evaluate_trials(trials, options)
    shared = panel.shared_trials
    if not shared:
        return panel
    fusion = TrialFusion([row.trials for row in shared if row.trials], options.seed)
    if fusion.fewest_in_training < FEWEST_TRAINING_TRIALS:
        return replace(panel, obstacle="few to fit")
    announce("Fusing the trials")

    def row_of(subset: Subset, label: str, description: str = "") -> Row:
        fused = replace(fusion.calibrated(subset), name=label)
        costs = CalibratedCosts.of(fusion.log_ratios(subset), fused.mated, options.p_target)
        fitted = fusion.fit(subset).parameters(panel.names_in(subset))
        return measure_trials(options, fused, costs=costs, fitted=fitted, description=description)

    everyone = tuple(range(len(shared)))
    fused, rule = row_of(everyone, LikelihoodRatio.label, "the fusion"), fusion.fit(everyone)
    judgements = {
        criterion: _judgement(fused, shared, criterion, options)
        for criterion in fused.rates(CRITERIA_OF_TRIALS)
    }
    if panel.criterion not in judgements:
        raise unmeasured(panel.criterion, options)
    asked = judgements[panel.criterion]
    best = replace(panel.recommended, label=SingleMatcher.label)
    known = {(j,): row for j, row in enumerate(shared)} | {everyone: fused}
    subsets = _subsets(fusion, known, asked, options)
    methods = {rule.method: fused, SingleMatcher.method: best}
    panel = replace(panel, methods=methods, rule=rule, judgements=judgements, subsets=subsets)
    if asked.decision != "fuse":
        return panel
    panel = replace(panel, recommended=fused, model=trial_model(trials, rule, fused, fusion))
    few = subsets.smallest
    if few == everyone:
        return panel
    names = panel.names_in(few)
    row = row_of(few, " + ".join(names)) if len(few) > 1 else panel.matchers[names[0]]
    model = trial_model(
        trials, fusion.fit(few) if len(few) > 1 else SingleMatcher(few), row, fusion
    )
    return replace(panel, smallest=row, smallest_model=model)


def _judgement(fused: Row, shared: list[Row], criterion: str, options: FusionOptions) -> Judgement:
    rates = {row.label: row.by_people(criterion) for row in shared}
    best = best_of(
        {row.label: row for row in sorted(shared, key=lambda row: row.label)}, criterion, options
    )
    errors, single = fused.by_people(criterion), float(rates[best].value)
    gains = {name: error_reduction(errors, rate, options.seed) for name, rate in rates.items()}
    margin = MARGIN_SHARE_OF_ERROR * single if options.margin is None else options.margin
    sides = LikelihoodRatio.method, best, float(errors.value), single
    return Judgement(criterion, *sides, gains, margin)


def _subsets(
    fusion: TrialFusion, known: dict[Subset, Row], judgement: Judgement, options: FusionOptions
) -> Subsets:
    rows = dict(known)

    def rates_of(subset: Subset) -> dict[str, Estimate]:
        if subset not in rows:
            rows[subset] = measure("", options, None, replace(fusion.calibrated(subset), groups=()))
        return rows[subset].rates(CRITERIA_OF_TRIALS)

    def gains(leader: Subset, others: list[Subset]) -> list[Estimate]:
        behind = [rows[subset] for subset in others]
        return leads(rows[leader], behind, judgement.criterion, options.seed)

    return study_subsets(
        [matcher.name for matcher in fusion.matchers],
        lambda subsets: thread_map(rates_of, subsets, "Trying subsets"),
        gains,
        judgement.criterion,
        judgement.margin,
    )
