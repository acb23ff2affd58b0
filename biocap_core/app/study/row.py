"""One matcher, encoder or rule: the same rates for each, from the same code."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from biocap_core.app.options.commands import ReportOptions
from biocap_core.data import Kind, Matcher, ScoreSet
from biocap_core.evaluation.accuracy import Accuracy, Outlook, Pairwise
from biocap_core.evaluation.benchmarks import CalibratedCosts, FoldAccuracy, fold_accuracy
from biocap_core.evaluation.cmc import MateRanks
from biocap_core.evaluation.forecast.curve import subsampled_hits
from biocap_core.evaluation.intervals import Estimate
from biocap_core.evaluation.open_set import Searches
from biocap_core.evaluation.operating_point import fnir_by_person
from biocap_core.evaluation.resampling import PersonRate
from biocap_core.evaluation.retrieval import Retrieval, retrieval, retrieval_of_people
from biocap_core.fusion.fallback import failed_mates
from biocap_core.fusion.methods import LikelihoodRatio
from biocap_core.trials import Trials, trials_of

# A 95% interval is this much wider than a forecast's 90% band.
_INTERVAL_OVER_BAND = 1.96 / 1.645


@dataclass(frozen=True, eq=False, kw_only=True)
class Row(Accuracy):
    """An `Accuracy`, with what else a report tells of that matcher or rule.

    Attributes
    ----------
    description
        What a sentence calls it, if not by its ``label``.
    depth, failed_comparisons
        As in `Matcher`.
    failed_share, failed_mated_share
        The share of its comparisons that failed, and of the mated ones.
    trials
        Its list of 1:1 trials. Those behind searches are too many to keep.
    costs
        What its log-likelihood ratios cost, if it was calibrated on other people.
    calibration
        The rule that turns a matcher's scores into those ratios, fitted on everybody.
    fitted
        A rule's parameters, as fitted on everybody.
    is_uneven
        Whether a few people hold most of the probes, so that the `headline` counts people.
    probes_offered
        How many probes there were, if only a sample of them was searched.
    everybody
        How many people there were, if it searched only a share of them at a time.
    """

    description: str = ""
    depth: int | None = None
    failed_comparisons: int = 0
    failed_share: float = 0
    failed_mated_share: float = 0
    retrieval: Retrieval | None = None
    trials: Trials | None = None
    costs: CalibratedCosts | None = None
    calibration: LikelihoodRatio | None = None
    fitted: dict[str, Any] = field(default_factory=dict)
    is_uneven: bool = False
    probes_offered: int | None = None
    everybody: int | None = None

    @property
    def called(self) -> str:
        """What a sentence calls it."""
        return self.description or self.label

    @property
    def gallery(self) -> int | None:
        """How many people each probe was searched among, if that is known."""
        return self.ranks.gallery_size if self.outcome else None

    @property
    def threshold(self) -> float | None:
        """That for the FPIR or, in a list of trials, for the first FMR; higher is better."""
        if self.outcome:
            return self.operating_point.threshold if self.operating_point else None
        return self.verification.fnmr_at_fmr[0].threshold if self.verification else None

    @cached_property
    def each_person_once(self) -> Row:
        """The row with each person counted once in its closed-set rates."""
        return replace(self, by_person=True, is_uneven=False)

    @property
    def headline(self) -> Row:
        """The row that the answer gives: by probe, unless a few people would decide it."""
        return self.each_person_once if self.is_uneven else self

    @cached_property
    def among_everybody(self) -> Outlook | None:
        """The forecast for all the people, if it searched a share of them and reaches so far."""
        outlook = self.headline.outlook(self.everybody) if self.everybody else None
        return outlook if outlook and outlook.rank1 else None

    @cached_property
    def fold_accuracy(self) -> FoldAccuracy | None:
        """The accuracy over the folds that the list of trials states."""
        trials = self.trials
        if trials is None or "fold" not in trials.names:
            return None
        return fold_accuracy(trials.read(), trials.mated, trials.names["fold"].codes)

    def rate(self, criterion: str) -> Estimate | None:
        """Its ``"rank1"``, ``"fnir"``, ``"eer"``, or ``"fnmr"`` at the first FMR; if it has one."""
        if criterion == "rank1":
            return self.headline.rank1 if self.outcome else None
        if criterion == "fnir":
            return self.fnir
        rates = self.verification
        if rates is None:
            return None
        return rates.eer if criterion == "eer" else rates.fnmr_at_fmr[0].fnmr

    def rates(self, criteria: Iterable[str]) -> dict[str, Estimate]:
        """Those of these rates that it has."""
        rates = {criterion: self.rate(criterion) for criterion in criteria}
        return {criterion: rate for criterion, rate in rates.items() if rate}

    def error(self, criterion: str) -> float:
        """`rate` as an error, for putting rows in order. One without that rate comes last."""
        rate = self.rate(criterion)
        if rate is None:
            return np.inf
        return round(1 - rate.value if criterion == "rank1" else rate.value, 9)

    def by_people(self, criterion: str, gallery: int | None = None) -> PersonRate:
        """A `rate` that it has, ready for a paired difference; rank-1 also in a smaller gallery."""
        if criterion == "rank1":
            return rank1_of(self.record(gallery))
        if criterion == "fnir":
            assert self.searches
            return fnir_by_person(self.searches, self.fpir)
        assert self.verification
        return self.verification.by_person[criterion]

    def record(self, gallery: int | None = None) -> pd.DataFrame:
        """Each person's ``hits`` and ``probes`` in the headline, in a gallery cut to this size."""
        assert self.searches
        ranks, probes = self.headline.ranks, self.searches.probes
        hits = (
            subsampled_hits(ranks, gallery) if gallery and gallery != self.gallery else ranks.hits()
        )
        table = pd.DataFrame({"hits": ranks.weights * hits, "probes": ranks.weights})
        return table.groupby(probes.person[probes.has_mate], sort=False).sum()

    def fnir_among(self, gallery: int) -> Estimate | None:
        """The FNIR over all galleries of a size up to its own, if enough scores were kept."""
        if gallery == self.gallery:
            return self.fnir
        open_set = replace(self, galleries=[gallery]).open_set_forecast
        found = open_set and open_set.found.at(gallery)
        if not found:
            return None
        high, low = (
            1 - found.rank1 - _INTERVAL_OVER_BAND * (end - found.rank1) for end in found.band
        )
        return Estimate(1 - found.rank1, (max(low, 0), min(high, 1)))


def rank1_of(record: pd.DataFrame) -> PersonRate:
    """The rate in a `Row.record`, or in some of its rows."""
    return PersonRate.of_hits(record.index.to_numpy(), *record.to_numpy().T)


def in_own_units(scores: Any, kind: Kind) -> Any:
    """Higher-is-better scores, or None, as the matcher gives them."""
    return scores if scores is None or kind == "scores" else 0 - scores


def measure(
    label: str,
    options: ReportOptions,
    searches: Searches | MateRanks | None = None,
    trials: Trials | None = None,
    **more: Any,
) -> Row:
    """Every rate that these ``searches`` and ``trials`` give, with ``more`` fields of `Row`."""
    fields: dict[str, Any] = {
        "target_hit_rate": options.target_hit_rate,
        "pairwise": Pairwise.of(label, trials, options.fmrs, options.seed),
        "fpir": options.fpir,
        "galleries": options.forecast_gallery,
    }
    return Row(label, searches, options.seed, **fields | more)


def measure_matcher(
    label: str, options: ReportOptions, scores: ScoreSet, matcher: Matcher, searches: Searches
) -> Row:
    """The row of one of a set's matchers."""
    trials, failed = trials_of(scores, matcher), matcher.failed_comparisons
    found = None
    if trials and trials.sample_ranks and len(trials.sample_ranks.search):
        found = retrieval(trials.sample_ranks, matcher.kind)
    elif matcher.depth is None and matcher.name not in scores.unmerged and not scores.entries:
        found = retrieval_of_people(searches.ranks)
    return measure(
        label,
        options,
        searches,
        trials,
        kind=matcher.kind,
        depth=matcher.depth,
        failed_comparisons=failed,
        failed_share=failed / matcher.values.size,
        failed_mated_share=failed
        and failed_mates(matcher, scores.mates) / len(searches.mate_scores),
        retrieval=found,
    )


def measure_trials(options: ReportOptions, trials: Trials, **more: Any) -> Row:
    """The row of a list of 1:1 trials."""
    is_failed = ~np.isfinite(trials.read())
    return replace(
        measure(trials.name, options, None, trials, kind=trials.kind, **more),
        trials=trials,
        failed_comparisons=int(is_failed.sum()),
        failed_share=float(is_failed.mean()),
        failed_mated_share=float(is_failed[trials.mated].mean()),
    )
