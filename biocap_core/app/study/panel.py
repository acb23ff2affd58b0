"""Matchers and rules side by side, and what is recommended among them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import pandas as pd

from biocap_core.app.options.commands import ReportOptions
from biocap_core.app.protocol.record import Protocol
from biocap_core.app.study.comparisons import Comparison, GroupGap, group_gaps
from biocap_core.app.study.failures import Failures, failures_of, probe_table, trial_table
from biocap_core.app.study.model import FusionModel
from biocap_core.app.study.row import Row
from biocap_core.data import Provenance, ScoreSet
from biocap_core.evaluation.differences import people_to_tell
from biocap_core.evaluation.intervals import Estimate
from biocap_core.fusion.decision import Judgement
from biocap_core.fusion.methods import MeanRank
from biocap_core.fusion.rules import Rule, SingleMatcher
from biocap_core.fusion.subsets import Subset, Subsets
from biocap_core.fusion.verdict import FusionStudy
from biocap_core.io.results_folder import codec_file

if TYPE_CHECKING:
    from biocap_core.app.study.capacity import Choice, InputPair
    from biocap_core.app.study.dataset import EncodedDataset
    from biocap_core.app.study.planning import Plans
    from biocap_core.planning.codec import Codec
    from biocap_core.planning.large_gallery import LargeGallery
#: Why several lists of trials get no verdict.
Obstacle = Literal["sorted", "few in common", "few to fit"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Panel:
    """What is found in one input.

    Attributes
    ----------
    name, compared
        The input's name in `capacity`, and the protocol's sentence on what was compared.
    matchers, methods
        The row of each matcher and of each fusion rule, by its key in results.json.
    criterion, comparisons
        The rate that decides, and each pair of matchers on each rate.
    recommended, model
        The rule if it is worth it, and otherwise the best or only matcher; and that, as a model.
    people
        How many people have a mated probe or trial; None if the trials do not name them.
    judgements
        The verdict on fusing by each criterion that could be measured.
    skipped
        The label of each rule that was not run, and why.
    subsets, smallest, smallest_model
        How well fewer of the matchers do. If the verdict is to fuse and fewer will do, the row and
        the model of the smallest such set.
    scores, study
        Of searches: the scores, and the library's study of fusing them.
    smallest_nested_rank1
        Of searches: rank-1 when each fold gets the set of that size that is best on the others.
    large_galleries, why_no_large_gallery
        Of `fuse` on searches: the model's plan for each gallery asked for, or why there is none.
    trials_in_common, shared_trials, rule, obstacle
        Of trials: how many all the matchers ran, the rows on those, their fusion, and why none.
    datasets, choice, plan
        Of `capacity`: the input under each encoder, the check on the choice of matcher, and what
        more samples or fewer bytes would do.
    """

    options: ReportOptions
    name: str = ""
    compared: str
    matchers: dict[str, Row]
    criterion: str
    comparisons: list[Comparison]
    recommended: Row
    model: FusionModel | None = None
    probes: int = 0
    mated_probes: int = 0
    people: int | None = None

    methods: dict[str, Row] = field(default_factory=dict)
    judgements: dict[str, Judgement] = field(default_factory=dict)
    skipped: dict[str, tuple[str, str]] = field(default_factory=dict)
    subsets: Subsets | None = None
    smallest: Row | None = None
    smallest_model: FusionModel | None = None

    scores: ScoreSet | None = None
    study: FusionStudy | None = None
    smallest_nested_rank1: float | None = None
    large_galleries: Sequence[LargeGallery] = ()
    why_no_large_gallery: str = ""
    trials_in_common: int = 0
    shared_trials: list[Row] = field(default_factory=list)
    rule: Rule | None = None
    obstacle: Obstacle | None = None
    datasets: list[EncodedDataset] = field(default_factory=list)
    choice: Choice | None = None
    plan: Callable[[], Plans] | None = None

    @cached_property
    def plans(self) -> Plans | None:
        """Worked out late, as no figure needs them, and so can be drawn meanwhile."""
        return self.plan() if self.plan else None

    @property
    def has_searches(self) -> bool:
        """False for a list of trials."""
        return self.recommended.outcome is not None

    @property
    def judgement(self) -> Judgement | None:
        """The verdict on fusing, by the criterion that was asked for."""
        return self.judgements.get(self.criterion)

    @property
    def is_fused(self) -> bool:
        """Whether the verdict is to fuse."""
        return self.judgement is not None and self.judgement.decision == "fuse"

    @property
    def fused(self) -> Row | None:
        """The row of the verdict's rule on all the matchers, worth using or not."""
        return self.methods[self.judgement.method] if self.judgement else None

    @property
    def best_matcher(self) -> str:
        """The name of the matcher to use, if only one is."""
        return self.judgement.best_matcher if self.judgement else self.recommended.label

    @property
    def best_untrained(self) -> Row | None:
        """The most accurate of the matchers that search all the people, if any was tried."""
        rows = (row for row in self.matchers.values() if not row.everybody)
        return min(rows, key=lambda row: row.error("rank1"), default=None)

    @property
    def advised(self) -> Row:
        """What the answer is about: the smallest fusion that will do, or else `recommended`."""
        is_fusion = self.subsets and len(self.subsets.smallest) > 1
        return self.smallest if self.smallest and is_fusion else self.recommended

    @property
    def rules(self) -> list[Row]:
        """Every fusion, each once."""
        rules = [row for key, row in self.methods.items() if key != SingleMatcher.method]
        return [self.advised] * (self.advised is self.smallest) + rules

    @property
    def main_rules(self) -> list[Row]:
        """The fusions that the verdict is about, and the paper's."""
        main = self.advised, self.recommended, self.fused, self.methods.get(MeanRank.method)
        return [row for row in self.rules if row in main]

    @property
    def forecast_rows(self) -> list[Row]:
        """The matchers, and the fusions that the verdict is about."""
        rows = *self.matchers.values(), self.fused, self.recommended, self.advised
        return list(filter(None, dict.fromkeys(rows))) if self.has_searches else []

    def is_beyond_reach(self, plan: LargeGallery) -> bool:
        """Whether the forecast has no threshold for that gallery, so that only the model speaks."""
        is_larger = plan.gallery > (self.advised.gallery or 0)
        return is_larger and self.advised.outlook(plan.gallery).found is None

    def names_in(self, subset: Subset) -> list[str]:
        """The matchers at these positions."""
        return [list(self.matchers)[j] for j in subset]

    def against_best(self, rate: str) -> list[Comparison]:
        """The comparisons of `best_matcher` with each other one, on this rate."""
        return [c for c in self.comparisons if c.rate == rate and self.best_matcher in (c.a, c.b)]

    @property
    def dissent(self) -> Comparison | None:
        """Where, on another rate of the same task, a matcher is surely better than the best one."""
        rates = ("fnir", "rank1") if self.has_searches else ("fnmr", "eer")
        lost = [
            comparison
            for rate in rates
            for comparison in self.against_best(rate)
            if rate != self.criterion and comparison.better not in (None, self.best_matcher)
        ]
        return max(lost, key=lambda comparison: abs(comparison.difference.value), default=None)

    @property
    def people_to_decide(self) -> int | None:
        """How many people would show the fusion's gain, if it is positive and not yet sure."""
        gain = self.judgement and self.judgement.gain
        if gain and self.people and gain.interval[0] <= 0 < gain.value:
            return people_to_tell(gain, self.people)
        return None

    @cached_property
    def group_gaps(self) -> list[GroupGap]:
        """Where the groups differ, under what is `advised`."""
        return group_gaps(self.advised)

    @property
    def groups_are_people(self) -> bool:
        """Whether most groups are one person, whom the group's name then identifies."""
        sizes = {name: group.people for name, group in self.advised.pairwise.groups.items()}
        sizes |= {name: group.people for name, group in self.advised.groups.items()}
        return 2 * list(sizes.values()).count(1) > len(sizes)

    @cached_property
    def failures(self) -> dict[Row, Failures]:
        """Whom `recommended` and `smallest` fail."""
        rows = filter(None, (self.recommended, self.smallest))
        return {row: failures_of(row, self.people is not None) for row in rows}

    def probe_table(self) -> pd.DataFrame:
        """A row for each probe or trial, with the outcomes of the matchers and of the fusions."""
        fusions = [row for row in dict.fromkeys((self.fused, self.advised)) if row in self.rules]
        if not self.has_searches:
            rows = [*self.shared_trials, *filter(None, fusions)] or [self.recommended]
            return trial_table(rows, (self.recommended, self.advised))
        fused = {f"fusion ({row.label})": row for row in fusions if row}
        return probe_table(self.matchers | fused)


@dataclass(frozen=True, eq=False)
class Study:
    """All that one report tells: a panel for each input and, of several, how they compare.

    Its ``kind`` is ``"capacity"``, ``"evaluation"`` or ``"fusion"``.
    """

    kind: str
    panels: list[Panel]
    provenances: list[Provenance]
    comparisons: list[Comparison] = field(default_factory=list)
    pairs: list[InputPair] = field(default_factory=list)

    @property
    def datasets(self) -> list[EncodedDataset]:
        """Each input under each of its encoders."""
        return [dataset for panel in self.panels for dataset in panel.datasets]

    @property
    def protocols(self) -> list[Protocol]:
        """How each input was read."""
        return list(dict.fromkeys(p for source in self.provenances for p in source.protocols))

    @property
    def codecs(self) -> dict[str, Codec]:
        """Each codec that was asked for, by the name of its file."""
        return {
            codec_file(size, place if len(self.panels) > 1 else None): codec
            for place, panel in enumerate(self.panels, start=1)
            if panel.plans and panel.plans.sizes
            for size, codec in panel.plans.sizes.codecs.items()
        }

    @property
    def leading(self) -> Panel:
        """The input that is ahead of most others, on the rate that decides or else on rank-1."""
        rate = self.deciding_rate

        def wins(panel: Panel) -> int:
            pairs = (c for c in self.comparisons if c.rate == rate and panel.name in (c.a, c.b))
            margins = (c.value_of(panel.name) - c.value_of(c.other_than(panel.name)) for c in pairs)
            return sum(margin > 0 if rate == "rank1" else margin < 0 for margin in margins)

        return max(self.panels, key=wins)

    @property
    def deciding_rate(self) -> str:
        """The criterion, unless the inputs could not be compared on it."""
        asked = self.panels[0].criterion
        return asked if any(c.rate == asked for c in self.comparisons) else "rank1"

    @property
    def rank1_at_equal_size(self) -> tuple[int, dict[str, Estimate]]:
        """The smallest gallery of any input's recommended matcher, and each one's rank-1 there."""
        size = min(panel.recommended.gallery or 0 for panel in self.panels)
        rows = {panel.name: panel.recommended for panel in self.panels}
        return size, {
            name: row.by_people("rank1", size).estimate(row.seed) for name, row in rows.items()
        }

    def probe_table(self) -> pd.DataFrame:
        """The contents of probes.csv."""
        if self.kind != "capacity":
            return self.panels[0].probe_table()
        tables = {panel.name: panel.probe_table() for panel in self.panels}
        return pd.concat(tables, names=["data"]).reset_index("data")
