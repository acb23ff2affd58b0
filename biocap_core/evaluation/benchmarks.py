"""The measures that benchmarks of 1:1 trials publish, beside the error rates."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from biocap_core.evaluation.error_curve import SortedScores
from biocap_core.evaluation.metrics import cllr, detection_costs


@dataclass(frozen=True)
class CalibratedCosts:
    """What log-likelihood ratios cost as they stand: ``cllr`` in bits, and the ``actual_dcf``."""

    cllr: float
    actual_dcf: float

    @classmethod
    def of(cls, llrs: np.ndarray, mated: np.ndarray, p_target: float) -> Self:
        """From ``llrs[trial]`` in nats. NaN is a failure: no evidence, and never accepted.

        The threshold is Bayes's, ln((1 − p) / p), and owes nothing to these trials.
        """
        scores = np.fmax(llrs, -np.inf)
        threshold = np.log((1 - p_target) / p_target)
        rates = SortedScores(scores[mated], scores[~mated]).at(np.array([threshold]))
        return cls(cllr(mated, llrs), float(detection_costs(rates, p_target)[0]))


@dataclass(frozen=True)
class FoldAccuracy:
    """The ``mean`` share of right decisions over a benchmark's ``folds``, as LFW reports it."""

    mean: float
    standard_error: float
    folds: int


def fold_accuracy(scores: np.ndarray, mated: np.ndarray, folds: np.ndarray) -> FoldAccuracy | None:
    """Decide each fold's trials at the threshold that makes the fewest errors on the other folds.

    Every array has shape (trials,). Higher scores are better, and NaN is rejected. The threshold is
    the lowest such score. None with fewer than two folds.
    """
    scores, accuracies = np.fmax(scores, -np.inf), []
    names = np.unique(folds)
    if len(names) < 2:
        return None
    for name in names:
        is_tested = folds == name
        others = SortedScores(scores[~is_tested & mated], scores[~is_tested & ~mated])
        levels = np.append(others.mated[others.mated > -np.inf], np.inf)
        missed, rejected = (np.searchsorted(s, levels) for s in (others.mated, others.non_mated))
        threshold = levels[np.argmax(rejected - missed)]
        accuracies.append(np.mean((scores[is_tested] >= threshold) == mated[is_tested]))
    error = np.std(accuracies, ddof=1) / np.sqrt(len(names))
    return FoldAccuracy(float(np.mean(accuracies)), float(error), len(names))
