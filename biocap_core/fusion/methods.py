"""The fusion methods on offer. Each fits a `Rule` to a `Training` set."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from biocap_core.fusion import linear
from biocap_core.fusion.blocks import Block
from biocap_core.fusion.rules import HighestRank, Learned, MeanRank, ReciprocalRank, Rule, ScoreSum

RECIPROCAL_CONSTANTS = (0, 1, 2, 5, 10, 20, 60)
# The precision of a Gaussian prior on each learned weight. It keeps them finite when the
# training probes are all identified.
WEIGHT_PRIOR = 1.0


@dataclass(frozen=True, eq=False)
class Training:
    """Mated probes to fit or validate a rule on.

    Attributes
    ----------
    shortlists
        Each probe's strongest candidates, picked without knowing its mate.
    mate_slots : ndarray, shape (probes,)
        The mate's slot in the short list, or −1.
    matchers
        The positions in the block of the matchers to fuse.
    moments
        Σ̂ and d̂ of eq. (3) for those matchers, where they were counted.
    """

    shortlists: Block
    mate_slots: np.ndarray
    matchers: tuple[int, ...]
    moments: tuple[np.ndarray, np.ndarray] | None = None

    def hits(self, rule: Rule) -> np.ndarray:
        """Each probe's chance of a hit at rank 1 within its short list."""
        above, tied, _, _ = rule.search(self.shortlists, self.mate_slots)
        return ((above == 0) & (tied > 0)) / np.maximum(tied, 1)

    @cached_property
    def sigma_and_d(self) -> tuple[np.ndarray, np.ndarray]:
        if self.moments is None:
            raise ValueError("the paper's weights need the moments of eq. (3)")
        return self.moments


def fit_softmax(features: np.ndarray, candidates: np.ndarray, mate_slots: np.ndarray) -> np.ndarray:
    """Non-negative w that makes softmax(w · features) over each probe's candidates pick its mate.

    This is a conditional logit. Its weights are the same on a short list as on the whole gallery,
    provided that the list was picked without knowing the mate, and holds it.

    Parameters
    ----------
    features : ndarray, shape (F, probes, slots)
    candidates : ndarray of bool, shape (probes, slots)
    mate_slots : ndarray of int, shape (probes,)
    """
    mate_features = features[:, np.arange(len(mate_slots)), mate_slots, None]
    margins = np.where(candidates, features - mate_features, 0).reshape(len(features), -1)
    varying = margins.any(axis=1)
    margins, barred = margins[varying], np.where(candidates, 0, -np.inf)

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = (weights @ margins).reshape(barred.shape) + barred
        peak = odds.max(axis=1, keepdims=True)
        odds = np.exp(odds - peak)
        total = odds.sum(axis=1, keepdims=True)
        loss = np.sum(peak + np.log(total)) + WEIGHT_PRIOR * weights @ weights / 2
        return loss, margins @ (odds / total).ravel() + WEIGHT_PRIOR * weights

    weights = np.zeros(len(features))
    if size := len(margins):
        bounds, options = [(0, None)] * size, {"ftol": 1e-11}
        start = np.full(size, 0.5)
        fit = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options=options)
        weights[varying] = fit.x
    return weights


def _fit_learned(training: Training, names: tuple[str, ...]) -> Rule:
    block, slots, matchers = training.shortlists, training.mate_slots, list(training.matchers)
    candidates = np.logical_or.reduce(block.scored[matchers])
    usable = (slots >= 0) & candidates[np.arange(len(slots)), slots]
    features = np.concatenate([getattr(block, name)[matchers][:, usable] for name in names])
    weights = fit_softmax(features, candidates[usable], slots[usable]).reshape(len(names), -1)
    return Learned(training.matchers, dict(zip(names, map(tuple, weights.tolist()), strict=True)))


def _fit_reciprocal(training: Training) -> Rule:
    rules = [ReciprocalRank(training.matchers, constant) for constant in RECIPROCAL_CONSTANTS]
    return max(rules, key=lambda rule: round(training.hits(rule).sum(), 9))


def _fit_paper(training: Training) -> Rule:
    weights = linear.clip_weights(linear.solve_weights(*training.sigma_and_d))
    return MeanRank(training.matchers, tuple(weights.tolist()))


def _fit_eigenvector(training: Training) -> Rule:
    weights = linear.leading_eigenvector(training.sigma_and_d[0])
    return MeanRank(training.matchers, tuple(weights.tolist()))


def _fit_equal(training: Training) -> Rule:
    count = len(training.matchers)
    return MeanRank(training.matchers, (1 / count,) * count)


@dataclass(frozen=True)
class Method:
    """A way to fit a rule, and what it needs beyond ranks."""

    label: str
    fit: Callable[[Training], Rule]
    needs_scores: bool = False
    needs_gallery_size: bool = False
    needs_moments: bool = False


# In order of preference, which decides between methods that validate about equally well. The
# learned ones come first because they alone can ignore a useless matcher.
METHODS = {
    "learned_scores": Method(
        "learned, on scores", lambda t: _fit_learned(t, ("z", "scored")), needs_scores=True
    ),
    "learned_ranks": Method(
        "learned, on ranks", lambda t: _fit_learned(t, ("closeness", "reciprocal_ranks", "scored"))
    ),
    "score_sum": Method("normalised score sum", lambda t: ScoreSum(t.matchers), needs_scores=True),
    "reciprocal_rank": Method("reciprocal rank fusion", _fit_reciprocal),
    "highest_rank": Method("highest rank", lambda t: HighestRank(t.matchers)),
    "weighted_mean_rank": Method(
        "mean rank, eq. (3) weights", _fit_paper, needs_gallery_size=True, needs_moments=True
    ),
    "eigenvector_mean_rank": Method(
        "mean rank, eigenvector weights",
        _fit_eigenvector,
        needs_gallery_size=True,
        needs_moments=True,
    ),
    "equal_mean_rank": Method("mean rank, equal weights", _fit_equal, needs_gallery_size=True),
}
