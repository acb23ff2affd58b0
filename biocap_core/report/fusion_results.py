"""The fusion report's findings, and their form in results.json."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from biocap_core.data import Matcher, ScoreSet
from biocap_core.evaluation.cmc import MateRanks
from biocap_core.evaluation.forecast import Forecast, forecast_rank1
from biocap_core.evaluation.intervals import Estimate, hit_rate
from biocap_core.evaluation.list_length import ListLength, list_length
from biocap_core.evaluation.open_set import OpenSetCurve, Searches, open_set_curve
from biocap_core.fusion.methods import METHODS
from biocap_core.fusion.verdict import FusionStudy, Verdict
from biocap_core.io.models import rule_parameters
from biocap_core.parallel import row_blocks
from biocap_core.report.common import counted
from biocap_core.report.forecast import LARGEST_GALLERY_NOTE, forecast_document

# Curves are stored whole up to this many points, and thinned beyond.
FULL_CURVE_POINTS = 1000


@dataclass(frozen=True, eq=False)
class Accuracy:
    """The measures of one matcher or method. Some outcomes have ranks alone, and no scores."""

    label: str
    outcome: Searches | MateRanks
    seed: int

    @property
    def ranks(self) -> MateRanks:
        return self.outcome.ranks if isinstance(self.outcome, Searches) else self.outcome

    @cached_property
    def rank1(self) -> Estimate:
        return hit_rate(self.ranks.hits(), self.ranks.person, self.seed)

    @cached_property
    def forecast(self) -> Forecast:
        return forecast_rank1(self.ranks)

    @cached_property
    def open_set(self) -> OpenSetCurve | None:
        if isinstance(self.outcome, Searches) and len(self.outcome.unmated_top_scores):
            return open_set_curve(self.outcome)
        return None

    def list_length(self, target: float) -> ListLength:
        return list_length(self.ranks, target, self.seed)


@dataclass(frozen=True, eq=False)
class Findings:
    """All that the report narrates. ``skipped`` holds each method's label and the reason."""

    scores: ScoreSet
    study: FusionStudy
    matchers: dict[str, Accuracy]
    methods: dict[str, Accuracy]
    skipped: dict[str, tuple[str, str]]
    fused: Accuracy | None
    target_hit_rate: float
    target_rank1: float

    @property
    def recommended(self) -> Accuracy:
        """The fusion if it is worth it, and otherwise the best matcher, or the only one."""
        verdict = self.study.verdict
        if verdict is None or self.fused is None:
            return next(iter(self.matchers.values()))
        return self.fused if verdict.decision == "fuse" else self.methods["best_single"]

    @property
    def unmated(self) -> int:
        """The number of probes without a mate."""
        return int(np.sum(self.scores.mates < 0))

    @cached_property
    def failures(self) -> dict[str, int]:
        """The number of failed comparisons of each matcher."""
        return {matcher.name: _failures(matcher) for matcher in self.scores.matchers}


def _failures(matcher: Matcher) -> int:
    empty_slots = 0 if matcher.columns is None else np.count_nonzero(matcher.columns < 0)
    blocks = row_blocks(*matcher.values.shape)
    return int(sum(np.count_nonzero(np.isnan(matcher.read(b))) for b in blocks) - empty_slots)


def findings_document(found: Findings) -> dict[str, Any]:
    """The keys of results.json that are particular to fusion."""
    scores, verdict = found.scores, found.study.verdict
    matchers = {
        matcher.name: {
            **_measures(found, found.matchers[matcher.name], _threshold_sign(matcher)),
            **forecast_document(found.matchers[matcher.name].forecast, found.target_rank1),
            "kind": matcher.kind,
            "depth": matcher.depth,
            "failed_comparisons": found.failures[matcher.name],
        }
        for matcher in scores.matchers
    }
    methods = {key: {"label": a.label, **_measures(found, a)} for key, a in found.methods.items()}
    for key, rule in found.study.rules.items():
        methods[key] |= rule_parameters(rule, list(scores.names))
    undefined = dict.fromkeys(
        ("rank1", "rank1_interval", "mean_rank", "cmc", "list_length", "open_set")
    )
    for key, (label, _) in found.skipped.items():
        methods[key] = {"label": label, **undefined, "weights": None}
    return {
        "probes": len(scores.mates),
        "mated_probes": len(scores.mates) - found.unmated,
        "gallery": scores.gallery_size,
        "matchers": matchers,
        "methods": methods,
        "verdict": verdict and _verdict(found, verdict),
    }


def _threshold_sign(matcher: Matcher) -> int:
    return 1 if matcher.kind == "scores" else -1


def _measures(found: Findings, accuracy: Accuracy, threshold_sign: int = 1) -> dict[str, Any]:
    rates, curve = accuracy.ranks.cmc(), accuracy.open_set
    ranks = np.arange(1, len(rates) + 1)
    if len(rates) > FULL_CURVE_POINTS:
        beyond = np.geomspace(FULL_CURVE_POINTS, len(rates), 50).round().astype(int)
        ranks = np.union1d(ranks[:FULL_CURVE_POINTS], beyond)
    return {
        "rank1": accuracy.rank1.value,
        "rank1_interval": list(accuracy.rank1.interval),
        "mean_rank": accuracy.ranks.mean_rank,
        "cmc": {"ranks": ranks.tolist(), "rates": rates[ranks - 1].tolist()},
        "list_length": asdict(accuracy.list_length(found.target_hit_rate)),
        "open_set": curve and _open_set(curve, threshold_sign),
    }


def _open_set(curve: OpenSetCurve, threshold_sign: int) -> dict[str, Any]:
    kept = np.arange(len(curve.thresholds))
    if len(kept) > FULL_CURVE_POINTS:
        # The high thresholds, where false alarms are rare, are the ones that matter.
        kept = np.unique(
            len(kept) - np.geomspace(1, len(kept), FULL_CURVE_POINTS).round().astype(int)
        )
    return {
        "thresholds": (threshold_sign * curve.thresholds[kept]).tolist(),
        "fpir": curve.fpir[kept].tolist(),
        "fnir": curve.fnir[kept].tolist(),
    }


def _verdict(found: Findings, verdict: Verdict) -> dict[str, Any]:
    recommended = found.recommended
    return {
        "decision": verdict.decision,
        "method": found.study.model.method,
        "rank1": recommended.rank1.value,
        "rank1_interval": list(recommended.rank1.interval),
        "fusion_method": verdict.method,
        "fusion_rank1": verdict.fused.rank1,
        "best_matcher": verdict.best_matcher,
        "best_matcher_rank1": verdict.single.rank1,
        "gain": verdict.gain.value,
        "gain_interval": list(verdict.gain.interval),
        "margin": verdict.margin,
        "contributions": {
            name: {"gain": added.value, "gain_interval": list(added.interval)}
            for name, added in verdict.contributions.items()
        },
        "list_length": asdict(recommended.list_length(found.target_hit_rate)),
        **forecast_document(recommended.forecast, found.target_rank1),
    }


def null_reasons(found: Findings) -> list[str]:
    """Why each null in the document is null, and what else needs care."""
    measured = [*found.matchers.values(), *found.methods.values()]
    notes = [
        f"{name}: {counted(count, 'comparison')} failed; a mate without a score is a miss."
        for name, count in found.failures.items()
        if count
    ]
    notes += [f"Not run: {label}. {why}" for label, why in found.skipped.values()]
    if found.scores.gallery_size is None:
        notes.append("The gallery's size is unknown: lists do not reveal it. Give --gallery-size.")
    if any(accuracy.ranks.mean_rank is None for accuracy in measured):
        notes.append("A mean rank is undefined where a mate lies past the end of a candidate list.")
    for name, accuracy in found.matchers.items():
        if accuracy.forecast.reason:
            notes.append(f"{name} has no forecast for larger galleries. {accuracy.forecast.reason}")
    forecasts = [accuracy.forecast for accuracy in found.matchers.values()]
    if any(f.points and f.largest_gallery(found.target_rank1, 0) is None for f in forecasts):
        notes.append(LARGEST_GALLERY_NOTE)
    if any(accuracy.list_length(found.target_hit_rate).assured is None for accuracy in measured):
        notes.append(
            "A list length is undefined where no list reaches the target hit rate or, for the "
            "assured length, where there are too few probes to show that one does."
        )
    if not found.unmated:
        notes.append("Every probe has a mate, so false alarms (FPIR) cannot be measured.")
    elif any(key not in METHODS for key in found.methods):
        notes.append("FNIR and FPIR are left out for methods that have no one scale of scores.")
    if found.study.verdict is None:
        notes.append("With one matcher there is nothing to fuse, and so no verdict.")
    return notes
