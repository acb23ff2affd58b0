"""From a rule and its measured row to a model, with the thresholds that it decides by."""

from dataclasses import replace

import numpy as np

from biocap_core.app.protocol.record import reading_of
from biocap_core.app.protocol.trial_set import TrialSet
from biocap_core.app.study.model import FusionModel
from biocap_core.app.study.row import Row
from biocap_core.data import ScoreSet
from biocap_core.evaluation.error_curve import SortedScores
from biocap_core.evaluation.forecast.thresholds import thresholds_to_deploy
from biocap_core.fusion.fallback import (
    FEWEST_FAILED_MATES,
    Fallback,
    failed_mates,
    fallback_subsets,
)
from biocap_core.fusion.held_out import HeldOutRules
from biocap_core.fusion.methods import LikelihoodRatio
from biocap_core.fusion.rules import Rule, SingleMatcher
from biocap_core.fusion.score_range import ScoreRange
from biocap_core.fusion.subsets import Subset
from biocap_core.fusion.threshold import Threshold
from biocap_core.fusion.trial_study import TrialFusion
from biocap_core.parallel import thread_map


def search_model(
    scores: ScoreSet, method: str, rule: Rule, row: Row, held_out: HeldOutRules | None = None
) -> FusionModel:
    """The model with its thresholds, and with fallbacks for when some of its matchers fail."""
    outlook = row.open_set_forecast
    galleries = list(outlook.thresholds) if outlook else []
    if rule.depends_on_search and not rule.needs_scores:
        galleries = []  # A rank means something else in a gallery of another size.

    def threshold(measured: Row) -> Threshold | None:
        searches, point = measured.searches, measured.operating_point
        if searches is None or point is None or point.threshold is None:
            return None
        known = thresholds_to_deploy(searches, point, galleries, row.seed) if row.gallery else {}
        return Threshold(
            point.threshold, point.fpir, point.gallery, None, scores.entries, tuple(known.items())
        )

    model = FusionModel.of(scores, method, rule).with_threshold(threshold(row))
    if len(rule.matchers) == 1 or held_out is None:
        return model
    failures = [failed_mates(scores.matchers[j], scores.mates) for j in rule.matchers]
    learned, subsets = _when_matchers_fail(model, rule, failures)
    choices = [(method, subset) for subset in subsets if isinstance(rule, LikelihoodRatio)]
    fallbacks = tuple(
        Fallback(_within(held_out.fit(choice), rule), threshold(replace(row, outcome=searches)))
        for choice, searches in held_out.search(choices, with_rivals=False).items()
    )
    return replace(model, learned_failures=learned, fallbacks=fallbacks)


def trial_model(
    trials: TrialSet, rule: Rule, row: Row, fusion: TrialFusion | None = None
) -> FusionModel:
    """The same for 1:1 trials. One matcher alone also gets its calibration."""
    used = [trials.matchers[j] for j in rule.matchers]
    ranges = {
        matcher.name: ScoreRange.of(matcher.as_matcher(), matcher.take(~matcher.mated).as_matcher())
        for matcher in used
    }
    assert row.verification
    point = row.verification.fnmr_at_fmr[0]
    model = FusionModel(
        method=rule.method,
        rule=_within(rule, rule),
        matchers={matcher.name: matcher.kind for matcher in used},
        unused=tuple(matcher.name for matcher in trials.matchers if matcher not in used),
        ranges={name: known for name, known in ranges.items() if known},
        reading=reading_of(trials.provenance),
        calibration=row.calibration if isinstance(rule, SingleMatcher) else None,
    ).with_threshold(None if point.threshold is None else Threshold(point.threshold, fmr=point.fmr))
    if len(used) == 1 or fusion is None:
        return model

    def fallback(subset: Subset) -> Fallback:
        fitted = _within(fusion.fit(subset), rule)
        if point.threshold is None:
            return Fallback(fitted, None)
        fused = fusion.calibrated(subset)
        scores = np.fmax(fused.read(), -np.inf)
        level = SortedScores(scores[fused.mated], scores[~fused.mated]).threshold_for(point.fmr)
        return Fallback(fitted, Threshold(float(level), fmr=point.fmr))

    shared = (fusion.matchers[j] for j in rule.matchers)
    failures = [int(np.isnan(matcher.read()[matcher.mated]).sum()) for matcher in shared]
    learned, subsets = _when_matchers_fail(model, rule, failures)
    fallbacks = tuple(thread_map(fallback, subsets, "Fallbacks"))
    return replace(model, learned_failures=learned, fallbacks=fallbacks)


def _when_matchers_fail(
    model: FusionModel, rule: Rule, failures: list[int]
) -> tuple[tuple[str, ...], list[Subset]]:
    """The matchers with enough failed mates to learn from, and the sets left when others fail."""
    counted = zip(model.matchers, failures, strict=True)
    learned = tuple(name for name, count in counted if count >= FEWEST_FAILED_MATES)
    left = fallback_subsets(list(model.matchers), learned)
    return learned, [tuple(rule.matchers[j] for j in subset) for subset in left]


def _within(part: Rule, whole: Rule) -> Rule:
    """A model numbers only the matchers that it uses."""
    return replace(part, matchers=tuple(map(whole.matchers.index, part.matchers)))
