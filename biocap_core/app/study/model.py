"""The model that `fuse` and `evaluate` save: it ranks the gallery for new probes, and decides."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from biocap_core.app.messages import errors_with_flags
from biocap_core.app.options.commands import ApplyOptions
from biocap_core.app.options.values import SIDES, checks
from biocap_core.app.protocol.checks import CHECKS, accepted_checks, stop_unless_accepted
from biocap_core.app.protocol.recipe import Recipe
from biocap_core.app.protocol.record import reading_of
from biocap_core.app.protocol.trial_set import TrialSet
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.remembered import Reading
from biocap_core.app.study.safeguards import searched_gallery, unlike_training, why_no_threshold
from biocap_core.data import Matcher, ScoreSet
from biocap_core.errors import InputError
from biocap_core.fusion.block import Block
from biocap_core.fusion.fallback import Fallback
from biocap_core.fusion.methods import LikelihoodRatio
from biocap_core.fusion.ranker import LIST_COLUMNS, Output, Ranker
from biocap_core.fusion.rules import Rule, SingleMatcher
from biocap_core.fusion.score_range import ScoreRange
from biocap_core.fusion.threshold import Threshold
from biocap_core.parameters import check_parameter_names, whole_number

# A probe that is compared with more people than this is a search.
_MAX_GALLERY_FOR_VERIFICATION = 2


@dataclass(frozen=True)
class FusionModel(Ranker):
    """The recommended rule, as `biocap fuse` saves it and `load_model` returns it.

    Attributes
    ----------
    method
        The rule's key under ``methods`` in results.json.
    matchers
        What each matcher that the rule uses gave in training: ``"scores"``, ``"distances"`` or
        ``"ranks"``, by name, in the order of the rule's weights.
    unused
        Matchers that were on offer in training and are not needed.
    depths
        For each matcher that gave candidate lists in training, their length.
    ranges
        Where each matcher's scores lay in training.
    failed, reading
        The option ``failed`` of the training run, and how else its files were read. `biocap apply`
        reads new files in the same way.
    recipes
        After ``samples=True``, how each matcher's scores are made from samples.
    operating_point
        The `Threshold` for accepting a candidate, if the training data could support one.
    learned_failures
        The matchers that failed often enough in training for the rule to learn what that says.
    fallbacks
        The rules and thresholds for comparisons in which other matchers fail.
    calibration
        For one matcher of 1:1 trials, the rule that turns its scores into log-likelihood ratios.

    Examples
    --------
    Fit a model on simulated scores, in which each mate is on the diagonal. Then rank the gallery
    for the same probes: each probe's first candidate is its mate.

    >>> import numpy as np
    >>> from biocap_core import fusion_report, read_scores
    >>> face = np.random.default_rng(0).normal(size=(20, 20)) + 8 * np.eye(20)
    >>> model = fusion_report({"face": face}).model
    >>> model.matchers
    {'face': 'scores'}
    >>> candidates = model.rank(read_scores({"face": face}), top=1)
    >>> len(candidates), bool((candidates.probe == candidates.gallery).all())
    (20, True)
    """

    ranges: dict[str, ScoreRange] = field(default_factory=dict)
    failed: tuple[str, ...] = ()
    recipes: dict[str, Recipe] = field(default_factory=dict)
    operating_point: Threshold | None = None
    reading: Reading = Reading()
    learned_failures: tuple[str, ...] = ()
    fallbacks: tuple[Fallback, ...] = ()
    calibration: LikelihoodRatio | None = None

    @classmethod
    def of(cls, scores: ScoreSet, method: str, rule: Rule) -> FusionModel:
        """The model for a rule that was fitted on ``scores``."""
        ranges = {scores.names[j]: ScoreRange.of(scores.matchers[j]) for j in rule.matchers}
        return replace(
            super().of(scores, method, rule),
            ranges={name: known for name, known in ranges.items() if known},
            reading=reading_of(scores.provenance),
        )

    def with_threshold(self, point: Threshold | None) -> FusionModel:
        """The model with a threshold, which is given on the higher-is-better scale.

        :meta private:
        """
        if point is None:
            return self
        by_gallery = tuple((size, self._sign * level) for size, level in point.by_gallery)
        point = replace(point, threshold=self._sign * point.threshold, by_gallery=by_gallery)
        return replace(self, operating_point=point)

    @property
    def is_for_trials(self) -> bool:
        """Whether its threshold is for single comparisons, and not for searches."""
        return self.reading.trials or bool(self.operating_point and self.operating_point.fmr)

    def score_samples(self, probes: Any, gallery: Any = None, **options: Any) -> ScoreSet:
        """The scores of new images or embeddings, for `rank`, if it was fitted on such samples.

        Parameters
        ----------
        probes, gallery
            ``{input: samples}``, with the names used in training and whatever `read_samples`
            takes. Without a ``gallery``, each person's first sample among ``probes`` is enrolled.
        **options
            Those of `biocap apply` for samples, such as ``pattern``, ``encoder`` and ``accept``.
        """
        from biocap_core.app.study.new_samples import score_new_samples

        if not self.recipes:
            raise InputError(
                "this model was fitted on scores, and cannot make them from samples; give scores, "
                "or fit a model with `biocap fuse --samples`"
            )
        check_parameter_names(list(options), list(ApplyOptions.declared()))
        return score_new_samples(
            self.recipes,
            list(self.matchers),
            probes,
            gallery,
            ApplyOptions(**options),
            self.reading,
        )

    @errors_with_flags()
    def rank(
        self, scores: ScoreSet | TrialSet, top: int = 20, accept: str | Collection[str] = ()
    ) -> pd.DataFrame:
        """Candidate lists for new probes, from matchers with the names used in training.

        Parameters
        ----------
        top
            The most candidates to list for each probe.
        accept
            Checks to go on past, as for ``--accept``.

        Returns
        -------
        DataFrame
            Up to ``top`` rows a probe, with the columns ``probe``, ``rank``, ``gallery`` and
            ``fused_score``. Equal scores are listed in gallery order. A probe for which every
            comparison failed has no rows. A probe's list does not depend on the other probes,
            provided that a model that averages ranks is given the gallery's size. Where the model
            has a threshold for this gallery, ``accepted`` says whether the candidate reaches it.
            With a ``calibration``, the last column is the ``log_likelihood_ratio``, in nats.

        Raises
        ------
        InputError
            If a matcher's scores are unlike those that the model was fitted on.

        Warns
        -----
        UserWarning
            If the model's threshold does not hold here, so that there is no column ``accepted``.
        """
        top = whole_number("top", top)
        accept = accepted_checks(checks("accept", accept))
        if isinstance(scores, TrialSet):
            return self._decide_trials(scores, accept)
        if not isinstance(scores, ScoreSet):
            raise InputError(
                "rank takes a ScoreSet; make one with read_scores(..., labelled=False)"
            )
        scores = replace(scores, matchers=self._as_trained(scores.matchers))
        people = min(len(scores.probe_ids), len(scores.gallery_subjects))
        self._check_ranges(scores.matchers, people, searched_gallery(self, scores), accept)
        scores = scores.select(list(self.matchers))
        gallery = self._gallery_to_decide_in(scores, accept)
        *columns, levels = self._candidates(scores, top, lambda block: self._judge(block, gallery))
        return self._table(columns, levels if gallery else None)

    def threshold_for(self, scores: ScoreSet) -> float | None:
        """The threshold for the gallery of these searches, in the units of ``operating_point``.

        None if the model has no threshold that holds there.
        """
        point = self.operating_point
        if point is None or self.is_for_trials:
            return point.threshold if point else None
        if why_no_threshold(self, scores.select(list(self.matchers))):
            return None
        return point.at(point.as_people(scores.gallery_size or 0, scores.entries))

    def _decide_trials(self, trials: TrialSet, accept: Collection[str]) -> pd.DataFrame:
        """A row for each trial, in their order. ``rank`` is its place among those of its probe."""
        offered = {output.name: output for output in self._as_trained(trials.united())}
        names = next(iter(offered.values())).names
        people = min(len(names[side].categories) for side in SIDES)
        self._check_ranges(
            [output.as_matcher() for output in offered.values()], people, None, accept
        )
        scores = np.array([offered[name].read() for name in self.matchers])
        gallery = 1 if self.operating_point else None
        fused, levels = (array[:, 0] for array in self._judge(Block.of_trials(scores), gallery))
        ranks = pd.Series(fused).groupby(names["probe"].codes).rank("first", ascending=False)
        probes, entries = (np.asarray(names[side], dtype=object) for side in SIDES)
        columns = [probes, ranks.to_numpy(int), entries, np.where(fused > -np.inf, fused, np.nan)]
        return self._table(columns, levels if gallery else None)

    def _table(self, columns: Sequence[np.ndarray], levels: np.ndarray | None) -> pd.DataFrame:
        """The `LIST_COLUMNS`, and whether each fused score reaches its threshold in ``levels``."""
        fused = self.rule.rounded(columns[-1]) if self.operating_point else columns[-1]
        table = pd.DataFrame(dict(zip(LIST_COLUMNS, [*columns[:-1], fused], strict=True)))
        if levels is not None:
            accepted = pd.Series(fused.astype(float) >= levels)
            is_open = np.isnan(levels)
            table["accepted"] = (
                accepted.astype("boolean").mask(is_open) if is_open.any() else accepted
            )
        if self.calibration:
            ratios = self.calibration.of_trials(np.asarray(columns[-1], float)[None])
            table["log_likelihood_ratio"] = np.where(ratios > -np.inf, ratios, np.nan)
        return table

    def _judge(self, block: Block, gallery: float | None) -> tuple[np.ndarray, np.ndarray]:
        """Fused scores[probe, slot], and the threshold for each; NaN where none holds."""

        def level_of(point: Threshold | None) -> float:
            level = point.at(gallery) if point and gallery else None
            return np.nan if level is None else self._sign * level

        fused = self.rule.fused_scores(block)
        level = level_of(self.operating_point)
        levels = np.full(fused.shape, level)
        if block.complete:
            return fused, levels
        is_learned = np.isin(list(self.matchers), self.learned_failures)
        is_unexplained = block.failed & ~is_learned[:, None, None]
        is_affected = is_unexplained.any(axis=0) & (fused > -np.inf)
        # The full rule holds the failure against the candidate, so it can accept, but not reject.
        levels[is_affected & (self.rule.rounded(fused) < level)] = np.nan
        for fallback in self.fallbacks if is_affected.any() else ():
            is_out = ~np.isin(np.arange(len(is_learned)), fallback.rule.matchers)
            cells = is_affected & (is_unexplained == is_out[:, None, None]).all(axis=0)
            if cells.any():
                fused[cells] = fallback.rule.fused_scores(block)[cells]
                levels[cells] = level_of(fallback.operating_point)
        return fused, levels

    def _gallery_to_decide_in(self, scores: ScoreSet, accept: Collection[str]) -> float | None:
        """The size whose threshold holds for these searches. If there is none, warn of why."""
        point, size = self.operating_point, scores.gallery_size or 0
        if point is None:
            return None
        why = None if point.fmr else why_no_threshold(self, scores)
        if (
            point.fmr
            and size > _MAX_GALLERY_FOR_VERIFICATION
            and "single-comparisons" not in accept
        ):
            why = (
                f"the threshold was set for single comparisons, and would accept somebody in up to "
                f"{1 - (1 - point.fmr) ** size:.1%} of strangers' searches among {size:,} people; "
                f"run `biocap fuse` on searches or, if "
                f"{CHECKS['single-comparisons'].accepting}, pass --accept single-comparisons"
            )
        if why:
            warnings.warn(f"There is no column `accepted`: {why}.", stacklevel=4)
            return None
        return 1 if point.fmr else point.as_people(size, scores.entries)

    def _check_ranges(
        self, offered: Sequence[Matcher], people: int, gallery: int | None, accept: Collection[str]
    ) -> None:
        evidence = unlike_training(self, offered, people, gallery)
        if evidence:
            stop_unless_accepted("score-range", evidence, accept)

    @property
    def _sign(self) -> int:
        """−1 if the threshold is a distance, whose negative is the fused score."""
        is_alone = isinstance(self.rule, SingleMatcher)
        return -1 if is_alone and set(self.matchers.values()) != {"scores"} else 1

    def _as_trained(self, offered: Sequence[Output]) -> tuple[Output, ...]:
        known = [*self.matchers, *self.unused]
        unknown = [output.name for output in offered if output.name not in known]
        if unknown:
            raise InputError(
                f"the model knows no matcher {unknown[0]!r}, only {known}; "
                "name each file with NAME=PATH and each column as in training, or leave a column "
                f"out with {column_option('ignore', unknown[0])}"
            )
        return super()._as_trained(offered)
