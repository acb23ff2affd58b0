"""Every measure of one matcher or rule. The reports take their figures from here."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from biocap_core.data import Kind
from biocap_core.defaults import DEFAULT_FPIR
from biocap_core.evaluation.cmc import MateRanks
from biocap_core.evaluation.forecast.backtest import ForecastCheck, backtest
from biocap_core.evaluation.forecast.curve import Forecast, Point, rank1_curve
from biocap_core.evaluation.forecast.lists import list_length_among
from biocap_core.evaluation.forecast.reach import Pilot
from biocap_core.evaluation.forecast.thresholds import OpenSetForecast, forecast_open_set
from biocap_core.evaluation.groups import (
    GroupSearches,
    GroupTrials,
    searches_by_group,
    trials_by_group,
)
from biocap_core.evaluation.intervals import Estimate, rate_within
from biocap_core.evaluation.list_length import ListLength, list_length
from biocap_core.evaluation.open_set import OpenSetCurve, Searches, open_set_curve
from biocap_core.evaluation.operating_point import (
    OperatingPoint,
    non_mated_searches,
    operating_point,
)
from biocap_core.evaluation.rivals import Rivals
from biocap_core.evaluation.verification import Verification, verification
from biocap_core.trials import Trials


@dataclass(frozen=True, eq=False)
class Pairwise:
    """The 1:1 rates of one matcher or rule, for everybody and for each group.

    Attributes
    ----------
    kind
        What its values are. Every threshold here is on the higher-is-better scale.
    """

    label: str
    kind: Kind = "scores"
    verification: Verification | None = None
    groups: dict[str, GroupTrials] = field(default_factory=dict)

    @classmethod
    def of(cls, label: str, trials: Trials | None, fmrs: Sequence[float], seed: int) -> Self:
        """Measure the trials now, since they take too much memory to keep."""
        rates = verification(trials, fmrs, seed) if trials and fmrs else None
        if not (trials and rates):
            return cls(label)
        return cls(label, trials.kind, rates, trials_by_group(trials, rates, seed))


@dataclass(frozen=True)
class Outlook:
    """What to expect in a gallery of one size. A figure past the pilot's reach is None.

    Attributes
    ----------
    rank1, found
        Rank-1, and 1 − FNIR at the ``threshold``, each with its band.
    people_needed, people_needed_for_threshold
        Where either is missing, the people in a pilot with full scores that would give it.
    """

    gallery: int
    rank1: Point | None
    found: Point | None
    threshold: float | None
    list_length: ListLength | None
    people_needed: int | None
    people_needed_for_threshold: int | None


@dataclass(frozen=True, eq=False)
class Accuracy:
    """The measures of one matcher or rule, each computed when it is first asked for.

    Attributes
    ----------
    label
        What a report calls the matcher or rule.
    outcome
        The searches or, from a rule that gives no scores, the mates' ranks alone. None for a list
        of trials, which has 1:1 rates only.
    target_hit_rate
        How often a candidate list should hold the mate.
    pairwise
        The 1:1 rates of the comparisons behind the searches, if those are all known.
    kind
        What its values are. Every threshold here is on the higher-is-better scale.
    galleries
        The sizes that its forecasts should include.
    by_person
        Whether the closed-set rates count each person once, and not each probe.
    """

    label: str
    outcome: Searches | MateRanks | None
    seed: int
    target_hit_rate: float = 0.95
    pairwise: Pairwise = Pairwise("")
    kind: Kind = "scores"
    fpir: float = DEFAULT_FPIR
    galleries: Sequence[int] = ()
    by_person: bool = False

    @property
    def ranks(self) -> MateRanks:
        """The mates' places."""
        if self.outcome is None:
            raise ValueError(f"{self.label}: a list of trials has no ranks")
        ranks = self.outcome.ranks if isinstance(self.outcome, Searches) else self.outcome
        return replace(ranks, by_person=True) if self.by_person else ranks

    @property
    def searches(self) -> Searches | None:
        """The searches, if the outcome is more than the mates' ranks."""
        return self.outcome if isinstance(self.outcome, Searches) else None

    @property
    def verification(self) -> Verification | None:
        """Everybody's 1:1 rates."""
        return self.pairwise.verification

    @cached_property
    def rank1(self) -> Estimate:
        """How often the mate is first."""
        return rate_within(self.ranks, 1, self.seed)

    @cached_property
    def list_length(self) -> ListLength:
        """The shortest list that reaches the target."""
        return list_length(self.ranks, self.target_hit_rate, self.seed)

    @cached_property
    def forecast(self) -> Forecast:
        """Rank-1 against gallery size."""
        return rank1_curve(self.ranks, self._rivals, self.galleries, self.seed)

    @cached_property
    def backtest(self) -> ForecastCheck | None:
        """How well each tenth of these searches forecasts them all."""
        return backtest(self.ranks, self._rivals, self.seed)

    @cached_property
    def open_set_forecast(self) -> OpenSetForecast | None:
        """The threshold and the FNIR against gallery size, if there is an operating point."""
        point = self.operating_point
        if not (self.searches and point and point.fnir and point.gallery):
            return None
        return forecast_open_set(self.searches, point, self.forecast, self.galleries, self.seed)

    def outlook(self, gallery: int) -> Outlook:
        """The forecasts for one of the ``galleries``, or for another size that they hold."""
        forecast, open_set, point = self.forecast, self.open_set_forecast, self.operating_point
        rank1, found = forecast.at(gallery), open_set.found.at(gallery) if open_set else None
        pilot, needed, for_threshold, length = forecast.pilot, None, None, None
        if rank1:
            length = list_length_among(gallery, self.ranks, self.list_length, forecast)
        if pilot and gallery > pilot.reach:
            needed = pilot.people_needed(gallery)
        if pilot and point and not found and gallery > pilot.gallery:
            strangers = Pilot(max(point.people, 1), pilot.gallery, True)
            reaches = open_set and gallery <= open_set.found.points[-1].gallery
            least = max(strangers.people_needed(gallery, self.fpir), point.people_needed)
            for_threshold = None if reaches else least
        threshold = open_set.thresholds.get(gallery) if open_set else None
        return Outlook(gallery, rank1, found, threshold, length, needed, for_threshold)

    @property
    def _rivals(self) -> Rivals | None:
        return self.searches.rivals if self.searches else None

    @cached_property
    def open_set(self) -> OpenSetCurve | None:
        """FNIR against FPIR, from the same searches as the `operating_point`."""
        point, searches = self.operating_point, self.searches
        if point is None or searches is None or not point.non_mated:
            return None
        return open_set_curve(searches, non_mated=non_mated_searches(searches, self.fpir))

    @cached_property
    def operating_point(self) -> OperatingPoint | None:
        """The threshold for ``fpir``; None for ranks, as every search has a rank 1."""
        if self.searches is None or self.kind == "ranks":
            return None
        return operating_point(self.searches, self.fpir, self.seed)

    @property
    def fnir(self) -> Estimate | None:
        """FNIR at the operating point."""
        return self.operating_point.fnir if self.operating_point else None

    @cached_property
    def groups(self) -> dict[str, GroupSearches]:
        """The searches of each group."""
        if self.searches is None:
            return {}
        return searches_by_group(self.searches, self.operating_point, self.seed)
