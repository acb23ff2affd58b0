"""Fuse or not, on a list of 1:1 trials: the calibrated rule against each single matcher."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biocap_core.evaluation.folds import FOLDS, subject_folds
from biocap_core.fusion.methods import LikelihoodRatio
from biocap_core.fusion.ranks import mid_ranks
from biocap_core.fusion.scale import by_quantile
from biocap_core.fusion.subsets import Subset
from biocap_core.trials import Trials

# A rule has two numbers a matcher, which this many trials of each kind pin down well.
MOST_TRAINING_TRIALS = 20_000


class TrialFusion:
    """Fuses any of the `TrialSet.aligned` matchers, with rules fitted on other people.

    A trial is in the fold of its probe's person. A fold's rule is fitted on the trials that show
    nobody of that fold, on either side.
    """

    def __init__(self, matchers: Sequence[Trials], seed: int) -> None:
        self.matchers = matchers
        self._fitted: dict[tuple[Subset, int], LikelihoodRatio] = {}
        trials = matchers[0]
        self._scores = np.array([matcher.read() for matcher in matchers], dtype=float)
        # Sums of ranks follow the data, whatever its names, order and units.
        standing = np.sum(len(trials.mated) + 1 - mid_ranks(self._scores), axis=0)
        people = np.concatenate([trials.probe_person, trials.gallery_person])
        records = np.bincount(people, np.tile(standing, 2))
        fold_of = subject_folds(np.argsort(np.argsort(records, kind="stable")), seed)
        self._folds, gallery_folds = np.split(fold_of[people], 2)
        order = np.argsort(standing, kind="stable")
        order = order[~np.isnan(self._scores[:, order]).all(axis=0)]
        # The last is for the rule that is saved, and leaves out no fold.
        trainings = ((self._folds != f) & (gallery_folds != f) for f in range(FOLDS + 1))
        self._training_rows = [
            [_evenly(order[(is_used & kind)[order]]) for kind in (trials.mated, ~trials.mated)]
            for is_used in trainings
        ]

    @property
    def fewest_in_training(self) -> int:
        """The fewest mated or non-mated trials that any fold's rule is fitted on."""
        return min(len(rows) for both in self._training_rows for rows in both)

    def fit(self, subset: Subset, fold: int = FOLDS) -> LikelihoodRatio:
        """The rule for these matchers, fitted without ``fold``; by default on all the trials."""
        if (subset, fold) not in self._fitted:
            mated, non_mated = (
                self._scores[:, rows][list(subset)] for rows in self._training_rows[fold]
            )
            # The two kinds count alike, as they do in the EER.
            worth = mated.shape[1] / non_mated.shape[1]
            rule = LikelihoodRatio.fit_to(subset, mated[None], non_mated[None], 0, worth)
            self._fitted[subset, fold] = rule
        return self._fitted[subset, fold]

    def log_ratios(self, subset: Subset) -> np.ndarray:
        """Each trial's log-likelihood ratio in nats, by its own fold's rule; NaN if it failed."""
        ratios = np.empty(len(self._folds))
        for fold in range(FOLDS):
            rows = self._folds == fold
            ratios[rows] = self.fit(subset, fold).of_trials(self._scores[:, rows])
        return np.where(ratios > -np.inf, ratios, np.nan)

    def calibrated(self, subset: Subset) -> Trials:
        """The fused trials, with each fold's scores in the units of the rule fitted on all.

        They are nearly so as they stand. But where many trials tie, the folds' small differences
        would let a threshold split the tie, which the saved rule cannot do.
        """
        fused = np.empty(len(self._folds))
        final = self.fit(subset)
        for fold in range(FOLDS):
            rule, rows = self.fit(subset, fold), self._folds == fold
            training = self._scores[:, np.concatenate(self._training_rows[fold])]
            source, target = np.sort(rule.of_trials(training)), np.sort(final.of_trials(training))
            fused[rows] = by_quantile(rule.of_trials(self._scores[:, rows]), source, target)
        return replace(self.matchers[0], name=LikelihoodRatio.label, values=fused, kind="scores")


def _evenly(rows: np.ndarray) -> np.ndarray:
    step = max(-(-len(rows) // MOST_TRAINING_TRIALS), 1)
    return rows[step // 2 :: step]
