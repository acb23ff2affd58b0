"""What a fusion rule is. The rules on offer are in `methods`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from biocap_core.evaluation.cmc import count_rivals
from biocap_core.evaluation.rivals import DEEPEST_FLOOR, Rivals
from biocap_core.fusion.block import Block, GalleryBlock

# Sums that are equal on paper, such as 1/2 + 1/6 and 1/3 + 1/3, may differ in their last bits.
TIE_TOLERANCE = 1e-13
_DECIMALS_AT_A_THRESHOLD = 10


@dataclass(frozen=True, eq=False)
class Training:
    """What a rule is fitted on.

    Attributes
    ----------
    block
        The training probes, each with a short list of candidates picked without knowing its mate.
    matchers
        The positions in the block of the matchers to fuse.
    moments
        Σ̂ and d̂ of fusion eq. (3) for those matchers, if a rule `needs_moments`.
    without_mates
        The short lists of the same probes, searched again with their mates removed.
    gallery
        How many people those were picked from.
    mates
        The mate's slot alone, of each probe in ``block``.
    curves
        Where the rules of these probes keep each matcher's `Curve`, once it is fitted.
    """

    block: Block
    matchers: tuple[int, ...]
    moments: tuple[np.ndarray, ...]
    without_mates: Block
    gallery: int
    mates: Block
    curves: dict[int, Any]


@dataclass(frozen=True)
class Rule(ABC):
    """A way to combine the matchers at the positions ``matchers`` of a block.

    A subclass gives `score`, and `fit` if it has fields of its own. model.json stores those: a
    number, a tuple with a number or a `Curve` for each matcher, or a dict of such tuples.

    Attributes
    ----------
    method, label
        Its key in results.json, and its name in a report.
    needs_scores, needs_gallery_size, needs_moments
        What it cannot run without, beyond ranks.
    depends_on_search
        Whether a candidate's score depends on the others, through ranks or standardising.
    signed
        The fields, and keys of fields, whose numbers may be negative.
    """

    method: ClassVar[str]
    label: ClassVar[str]
    needs_scores: ClassVar[bool] = False
    needs_gallery_size: ClassVar[bool] = False
    needs_moments: ClassVar[bool] = False
    depends_on_search: ClassVar[bool] = True
    signed: ClassVar[tuple[str, ...]] = ()
    tie_tolerance: ClassVar[float] = TIE_TOLERANCE

    matchers: tuple[int, ...]

    @classmethod
    def fit(cls, training: Training) -> Self:
        """The rule for these probes and matchers."""
        return cls(training.matchers)

    @abstractmethod
    def score(self, block: Block) -> np.ndarray:
        """Fused scores[probe, slot], higher being better. Empty slots are ignored."""

    @classmethod
    def formula(cls) -> str:
        """Its ``rule`` in model.json. Methods that differ only in their fitting share one."""
        return cls.method

    def parameters(self, names: Sequence[str]) -> dict[str, Any]:
        """What was fitted, with each tuple of weights keyed by the ``names`` of its matchers."""

        def by_name(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: by_name(item) for key, item in value.items()}
            return dict(zip(names, value, strict=True)) if isinstance(value, tuple) else value

        return by_name({key: value for key, value in asdict(self).items() if key != "matchers"})

    def fused_scores(self, block: Block) -> np.ndarray:
        """The result of `score`, with −inf where none of the matchers gave a score."""
        fused, cells = self.score(block), block.unscored_by_all(self.matchers)
        if len(cells):
            fused = fused.copy() if np.may_share_memory(fused, block.scores) else fused
            fused.flat[cells] = -np.inf
        return fused

    def search(
        self, block: GalleryBlock, with_rivals: bool = False
    ) -> tuple[np.ndarray, np.ndarray, Rivals | None]:
        """Each probe's outcome, the fused scores[probe, slot] without the mates, and their top.

        The outcome has rows of ``above`` and ``tied`` as in `MateRanks`, the mate's score, and the
        score and the slot of the best candidate without the mate.
        """
        whole, slots = self.fused_scores(block), block.mate_slots
        above, tied, mate_scores = self._mates(whole, slots)
        is_redone = self.depends_on_search and (slots >= 0).any()
        fused = self.fused_scores(block.without_mates) if is_redone else _masked(whole, slots)
        best = fused.argmax(axis=1)
        scores = self.rounded(np.array([mate_scores, fused[np.arange(len(fused)), best]], float))
        rivals = Rivals.of(fused, mate_scores, slots >= 0) if with_rivals else None
        if rivals and is_redone:
            # A mate widens the spread by which its own search is standardised. In a large gallery
            # it would not, so its score goes onto the scale of the search without it.
            rescaled = Rivals.of(_masked(whole, slots), mate_scores, slots >= 0, DEEPEST_FLOOR)
            rivals = rivals.with_mates_of(rescaled)
        return np.array([above, tied, *scores, best]), fused, rivals and rivals.mapped(self.rounded)

    def hits(self, block: Block) -> np.ndarray:
        """Each probe's chance that its mate is first among the block's candidates."""
        above, tied, _ = self._mates(self.fused_scores(block), block.mate_slots)
        return ((above == 0) & (tied > 0)) / np.maximum(tied, 1)

    def rounded(self, fused: np.ndarray) -> np.ndarray:
        """Scores to set against a threshold, which must not split sums that are equal on paper."""
        return fused.round(_DECIMALS_AT_A_THRESHOLD) if self.tie_tolerance else fused

    def best_first(self, fused: np.ndarray) -> np.ndarray:
        """Each probe's slots by falling ``fused`` score. Those that tie stay in gallery order."""
        order = np.argsort(-fused, axis=1)
        ordered = np.take_along_axis(fused, order, axis=1)
        levels = np.zeros(fused.shape, np.intp)
        levels[:, 1:] = ordered[:, 1:] < ordered[:, :-1] - self._tolerance(ordered[:, :-1])
        return np.sort(levels.cumsum(axis=1) * fused.shape[1] + order, axis=1) % fused.shape[1]

    def weighted_sum(self, values: np.ndarray, weights: tuple[float, ...] | float) -> np.ndarray:
        """Σ_j weights[j] · values[matchers[j], probe, slot]."""
        first, last = min(self.matchers), max(self.matchers)
        if last - first > 3 * len(self.matchers):
            by_matcher = zip(
                np.broadcast_to(weights, len(self.matchers)), self.matchers, strict=True
            )
            return np.sum([weight * values[j] for weight, j in by_matcher], axis=0)
        # Zero weights for the few matchers in between save a copy of the block.
        padded = np.zeros(last + 1)
        padded[list(self.matchers)] = weights
        rows = values[first : last + 1].reshape(last + 1 - first, -1)
        return np.dot(padded[first:], rows).reshape(values.shape[1:])

    def _mates(self, fused: np.ndarray, slots: np.ndarray) -> tuple[np.ndarray, ...]:
        mate_scores = np.where(slots >= 0, fused[np.arange(len(fused)), slots], -np.inf)
        return *count_rivals(fused, mate_scores, self._tolerance(mate_scores)), mate_scores

    def _tolerance(self, scores: np.ndarray) -> np.ndarray:
        return self.tie_tolerance * np.maximum(np.abs(np.nan_to_num(scores, neginf=0)), 1)


def _masked(fused: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """A copy with −inf in each probe's slot, if that is not −1."""
    fused = fused.copy()
    fused[np.flatnonzero(slots >= 0), slots[slots >= 0]] = -np.inf
    return fused


@dataclass(frozen=True)
class SingleMatcher(Rule):
    """The scores of the best matcher, alone."""

    method, label = "best_single", "best single matcher"
    depends_on_search, tie_tolerance = False, 0

    @classmethod
    def formula(cls) -> str:
        return "single_matcher"

    def score(self, block: Block) -> np.ndarray:
        return block.scores[self.matchers[0]]
