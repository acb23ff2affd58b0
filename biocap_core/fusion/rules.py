"""Fitted fusion rules. Each scores a `Block`, and its fields are its parameters in model.json."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from biocap_core.evaluation.cmc import count_rivals
from biocap_core.fusion.blocks import Block

# Sums that are equal on paper, such as 1/2 + 1/6 and 1/3 + 1/3, may differ in their last bits.
TIE_TOLERANCE = 1e-13


@dataclass(frozen=True)
class Rule(ABC):
    """A way to combine the matchers at the positions ``matchers`` of a block."""

    kind: ClassVar[str]
    matchers: tuple[int, ...]

    @abstractmethod
    def _combine(self, block: Block) -> np.ndarray: ...

    def score(self, block: Block) -> np.ndarray:
        """Fused scores[probe, slot], higher being better; −inf where no matcher gave a score."""
        fused = self._combine(block)
        if block.complete:
            return fused
        return np.where(block.scored[list(self.matchers)].any(axis=0), fused, -np.inf)

    def search(self, block: Block, mate_slots: np.ndarray) -> np.ndarray:
        """Each probe's outcome as rows ``above``, ``tied``, mate's score and top score."""
        fused = self.score(block)
        mate = np.where(mate_slots >= 0, fused[np.arange(len(fused)), mate_slots], -np.inf)
        above, tied = count_rivals(fused, mate, self._tolerance(mate))
        return np.array([above, tied, mate, fused.max(axis=1)], dtype=float)

    def _tolerance(self, mate: np.ndarray) -> np.ndarray | float:
        return TIE_TOLERANCE * np.maximum(np.abs(np.nan_to_num(mate, neginf=0)), 1)

    def _weighted_sum(self, values: np.ndarray, weights: tuple[float, ...] | float) -> np.ndarray:
        # Zero weights for the other matchers save a copy of the block.
        padded = np.zeros(len(values))
        padded[list(self.matchers)] = weights
        return np.tensordot(padded, values, axes=1)


@dataclass(frozen=True)
class SingleMatcher(Rule):
    """One matcher's own scores."""

    kind = "single_matcher"

    def _combine(self, block: Block) -> np.ndarray:
        return block.scores[self.matchers[0]]

    def _tolerance(self, mate: np.ndarray) -> float:
        return 0


@dataclass(frozen=True)
class MeanRank(Rule):
    """−Z = −Σ_j w_j π_j, from section 3 of the paper."""

    kind = "mean_rank"
    weights: tuple[float, ...]

    def _combine(self, block: Block) -> np.ndarray:
        return -self._weighted_sum(block.ranks, self.weights)


@dataclass(frozen=True)
class HighestRank(Rule):
    """Minus the best rank that any matcher gives."""

    kind = "highest_rank"

    def _combine(self, block: Block) -> np.ndarray:
        return -block.where_scored(block.ranks, np.inf)[list(self.matchers)].min(axis=0)


@dataclass(frozen=True)
class ReciprocalRank(Rule):
    """Σ_j 1 / (constant + π_j), over the matchers that gave a score."""

    kind = "reciprocal_rank"
    constant: float

    def _combine(self, block: Block) -> np.ndarray:
        shifted = np.add(block.ranks, self.constant, dtype=float)
        return self._weighted_sum(block.where_scored(np.reciprocal(shifted, out=shifted)), 1)


@dataclass(frozen=True)
class ScoreSum(Rule):
    """Σ_j z_j, the sum of scores standardised within each probe."""

    kind = "score_sum"

    def _combine(self, block: Block) -> np.ndarray:
        return self._weighted_sum(block.z, 1)


@dataclass(frozen=True)
class Learned(Rule):
    """A weighted sum of features: ``weights[name][j]`` for each `Block` attribute ``name``."""

    kind = "learned"
    features: ClassVar[tuple[str, ...]] = ("z", "closeness", "reciprocal_ranks", "scored")
    weights: dict[str, tuple[float, ...]]

    def _combine(self, block: Block) -> np.ndarray:
        fused = np.zeros(block.scores.shape[1:])
        for name, weights in self.weights.items():
            if any(weights):
                fused += self._weighted_sum(getattr(block, name), weights)
        return fused


RULES = {
    rule.kind: rule
    for rule in (SingleMatcher, MeanRank, HighestRank, ReciprocalRank, ScoreSum, Learned)
}
