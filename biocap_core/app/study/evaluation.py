"""The panel of the matchers alone, with the best one as a model. No fusion is fitted."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from biocap_core.app.options.commands import (
    CRITERIA,
    CRITERIA_OF_TRIALS,
    EvaluationOptions,
    ReportOptions,
)
from biocap_core.app.protocol.sentence import searches_sentence
from biocap_core.app.protocol.trial_set import TrialSet
from biocap_core.app.study.comparisons import compare
from biocap_core.app.study.deployment import search_model, trial_model
from biocap_core.app.study.panel import Obstacle, Panel
from biocap_core.app.study.row import Row, measure_matcher, measure_trials
from biocap_core.data import Matcher, ScoreSet
from biocap_core.errors import InputError
from biocap_core.evaluation.benchmarks import CalibratedCosts
from biocap_core.evaluation.error_curve import trials_needed
from biocap_core.evaluation.open_set import Searches
from biocap_core.fusion.engine import search
from biocap_core.fusion.rules import SingleMatcher
from biocap_core.fusion.trial_study import TrialFusion
from biocap_core.parallel import announce, thread_map
from biocap_core.trials import Trials

# The trials that one matcher lacks may be its hardest, so a comparison needs nearly all.
LEAST_SHARE_IN_COMMON = 0.8
FEWEST_TRAINING_TRIALS = 10


def best_of(rows: Mapping[str, Row], criterion: str, options: ReportOptions) -> str:
    """The first of the names with the fewest errors. It stops if no row has that rate."""
    best = min(rows, key=lambda name: rows[name].error(criterion))
    if rows[best].rate(criterion) is None:
        raise unmeasured(criterion, options)
    return best


def unmeasured(criterion: str, options: ReportOptions) -> InputError:
    """The stop for a --verdict-on that the data cannot give."""
    fpir, fmr = options.fpir, options.fmrs[0]
    needs = {
        "rank1": "is for searches, and these are 1:1 trials; pass eer or fnmr",
        "fnir": f"needs scores, and for an FPIR of {fpir:g}, {trials_needed(fpir):,} searches "
        f"without a mate (or with it removed) by {1 / fpir:,.0f} people; pass a larger --fpir, or "
        "leave the option out",
        "eer": "needs every score, and not ranks or candidate lists; pass rank1 or fnir",
        "fnmr": f"at an FMR of {fmr:g} takes {trials_needed(fmr):,} non-mated trials; pass a "
        "larger --fmr first, or leave the option out",
    }
    return InputError(f"--verdict-on {criterion} {needs[criterion]}")


def evaluate_searches(
    scores: ScoreSet, options: EvaluationOptions, searched: Mapping[str, Searches] | None = None
) -> Panel:
    """Measure and compare the matchers, whose searches may be ``searched`` already."""
    if searched is None:
        if not (scores.mates >= 0).any():
            raise InputError("no probe has a mate in the gallery")
        announce("Ranking")
        rules = [[SingleMatcher((j,))] for j in range(len(scores.names))]
        outcomes = search(scores, rules, np.zeros(len(scores.mates), int))
        searched = dict(zip(scores.names, outcomes, strict=True))

    def row_of(matcher: Matcher) -> Row:
        return measure_matcher(matcher.name, options, scores, matcher, searched[matcher.name])

    # Each holds up to half a gigabyte of trials while it is measured.
    measured = thread_map(row_of, scores.matchers, "1:1 rates", most_threads=2)
    rows = dict(zip(scores.names, measured, strict=True))
    criterion = options.verdict_on or "rank1"
    # Where several make no error, the other rates still tell them apart.
    in_order = sorted(rows, key=lambda name: (*map(rows[name].error, CRITERIA), name))
    best = best_of({name: rows[name] for name in in_order}, criterion, options)
    rule = SingleMatcher((scores.names.index(best),))
    return Panel(
        options=options,
        compared=scores.provenance.compared or searches_sentence(scores),
        matchers=rows,
        criterion=criterion,
        comparisons=compare(rows, options.seed),
        recommended=rows[best],
        model=search_model(scores, rule.method, rule, rows[best]),
        probes=len(scores.mates),
        mated_probes=int(np.sum(scores.mates >= 0)),
        people=rows[best].ranks.people,
        scores=scores,
    )


def evaluate_trials(trials: TrialSet, options: ReportOptions) -> Panel:
    """Measure, calibrate and compare the matchers of a list of 1:1 trials."""
    criterion = options.verdict_on or "eer"
    if criterion not in CRITERIA_OF_TRIALS:
        raise InputError(
            f"--verdict-on {criterion} is for searches, and these are 1:1 trials; pass eer or fnmr"
        )
    announce("Counting the errors")
    measured = thread_map(lambda matcher: _calibrated(matcher, options), trials.matchers, "Rates")
    rows = {row.label: row for row in measured}
    in_common, shared, obstacle = _on_shared_trials(trials, options)
    compared = {row.label: row for row in shared}
    if obstacle == "sorted":
        compared = {name: _with_people_apart(row) for name, row in rows.items()}
    best = best_of(dict(sorted((compared or rows).items())), criterion, options)
    if not all(row.rate(criterion) for row in measured):
        raise unmeasured(criterion, options)
    return Panel(
        options=options,
        compared=trials.provenance.compared,
        matchers=rows,
        criterion=criterion,
        comparisons=compare(compared, options.seed),
        recommended=rows[best],
        model=trial_model(trials, SingleMatcher((list(rows).index(best),)), rows[best]),
        probes=trials.probes,
        mated_probes=trials.mated_probes,
        people=_named_people(trials.matchers[0]),
        trials_in_common=in_common,
        shared_trials=shared,
        obstacle=obstacle,
    )


def _calibrated(trials: Trials, options: ReportOptions) -> Row:
    """The row, with what its scores cost as likelihood ratios that other people calibrated."""
    calibration = TrialFusion([trials], options.seed)
    if calibration.fewest_in_training < FEWEST_TRAINING_TRIALS:
        return measure_trials(options, trials)
    costs = CalibratedCosts.of(calibration.log_ratios((0,)), trials.mated, options.p_target)
    return measure_trials(options, trials, costs=costs, calibration=calibration.fit((0,)))


def _on_shared_trials(
    trials: TrialSet, options: ReportOptions
) -> tuple[int, list[Row], Obstacle | None]:
    """How many trials all the matchers ran, and their rows on those, or why those will not do."""
    if len(trials.matchers) == 1:
        return 0, [], None
    if trials.go_by_order and any(map(_is_sorted, trials.matchers)):
        return 0, [], "sorted"
    aligned = trials.aligned()
    mated = aligned[0].mated
    most = max(len(matcher.mated) for matcher in trials.matchers)
    if len(mated) < LEAST_SHARE_IN_COMMON * most or mated.all() or not mated.any():
        return len(mated), [], "few in common"

    def of_shared(matcher: Trials) -> Row:
        return replace(measure_trials(options, replace(matcher, groups=())), trials=matcher)

    return len(mated), thread_map(of_shared, aligned, "Shared trials"), None


def _is_sorted(trials: Trials) -> bool:
    scores = trials.read()[trials.mated]
    steps = np.diff(scores[~np.isnan(scores)])
    return bool(np.count_nonzero(steps) > 5 and not steps.min() < 0 < steps.max())


def _with_people_apart(row: Row) -> Row:
    """The row with people of its own, as nothing says which of another list's rows are theirs."""
    assert row.verification
    apart = {
        key: replace(rate, people=np.char.add(f"{row.label} ", rate.people.astype(str)))
        for key, rate in row.verification.by_person.items()
    }
    rates = replace(row.verification, by_person=apart)
    return replace(row, pairwise=replace(row.pairwise, verification=rates))


def _named_people(trials: Trials) -> int | None:
    """How many people the trials show, if their names tell the mated trials from the others."""
    first, second = (np.asarray(trials.names[key]) for key in ("person", "gallery_person"))
    if np.mean((first == second) == trials.mated) < 0.95 or not (first == second).any():
        return None
    return len(np.union1d(trials.probe_person, trials.gallery_person))
