"""A sample of the scores, small enough to hold, on which any rule can be fitted for any folds."""

from dataclasses import dataclass, field, replace

import numpy as np

from biocap_core.data import ScoreSet
from biocap_core.evaluation.folds import FOLDS
from biocap_core.fusion.agreement import Agreement, count_agreement
from biocap_core.fusion.block import Block, GalleryBlock, slot_count
from biocap_core.fusion.engine import map_blocks
from biocap_core.fusion.rules import Training
from biocap_core.fusion.shuffle import Shuffle

# A rule has at most three weights a matcher, which this many probes a fold pin down well.
TRAINING_PROBES_PER_FOLD = 600
SHORT_LIST_PER_MATCHER = 8


@dataclass(frozen=True, eq=False)
class TrainingSample:
    """Some probes of each fold, with and without a mate.

    Attributes
    ----------
    short_lists, without_mates, folds
        Their strongest candidates, the same when the mate is removed, and their folds.
    gallery
        The number of people searched, as far as it is known.
    agreement
        The counts behind fusion eq. (3), over all probes, if a rule needs them.
    """

    short_lists: Block
    without_mates: Block
    folds: np.ndarray
    gallery: int
    agreement: Agreement | None
    _by_folds: dict[tuple[int, ...], Training] = field(default_factory=dict)

    def training(self, folds: tuple[int, ...], matchers: tuple[int, ...] = ()) -> Training:
        """The training set made of these folds, for these matchers."""
        if folds not in self._by_folds:
            rows = np.flatnonzero(np.isin(self.folds, folds))
            whole, strangers = (b.take_probes(rows) for b in (self.short_lists, self.without_mates))
            mates = whole.take_slots(whole.mate_slots[:, None])
            self._by_folds[folds] = Training(whole, (), (), strangers, self.gallery, mates, {})
        moments = self.agreement.moments(folds, matchers) if self.agreement and matchers else ()
        return replace(self._by_folds[folds], matchers=matchers, moments=moments)

    def forget(self, folds: tuple[int, ...]) -> None:
        """Free the memory of a training set that will not be asked for again."""
        self._by_folds.pop(folds, None)


def sample_for_training(
    scores: ScoreSet, folds: np.ndarray, shuffle: Shuffle, with_moments: bool
) -> TrainingSample:
    """Pick short lists and, if asked, count the agreement of eq. (3), in one reading of the scores.

    Eq. (3) compares every ranking with every other, so it holds all their ranks in memory.
    """
    matchers, slots = len(scores.matchers), slot_count(scores)
    shape = matchers, len(folds), slots
    width = min(slots, SHORT_LIST_PER_MATCHER * int(np.clip(matchers, 4, 12)))
    order = shuffle.probe_order()
    is_sampled = np.zeros(len(folds), dtype=bool)
    strata = (folds + FOLDS * (scores.mates < 0))[order]
    for stratum in np.unique(strata):
        is_sampled[order[strata == stratum][:TRAINING_PROBES_PER_FOLD]] = True
    strict_ranks = np.empty(shape if with_moments else 0, np.min_scalar_type(slots))

    def gather(block: GalleryBlock) -> tuple[Block, Block, np.ndarray | None]:
        for j in range(matchers if with_moments else 0):
            strict_ranks[j, block.probes] = block.strict_ranks(j, shuffle.tie_breaker)
        whole, strangers = (
            searched.take_slots(_strongest_slots(searched, width)).take_probes(
                is_sampled[block.probes]
            )
            for searched in (block, block.without_mates)
        )
        return whole, strangers, block.columns

    *short_lists, columns = zip(*map_blocks(gather, scores, "Picking short lists"), strict=True)
    agreement = None
    if with_moments:
        listed = None if columns[0] is None else np.concatenate(columns)
        agreement = count_agreement(strict_ranks, folds, FOLDS, listed)
    whole, strangers = map(Block.concatenate, short_lists)
    gallery = scores.gallery_size or len(scores.gallery_subjects)
    return TrainingSample(whole, strangers, folds[is_sampled], gallery, agreement)


def _strongest_slots(block: Block, width: int) -> np.ndarray:
    """The ``width`` slots of each probe with the largest Σ 1/rank; −1 pads.

    A tie across the cut is left out whole, so that gallery order decides nothing.
    """
    strength = block.reciprocal_ranks.sum(axis=0)
    if width == strength.shape[1]:
        return np.broadcast_to(np.arange(width), strength.shape)
    order = np.argpartition(strength, -width - 1, axis=1)[:, -width - 1 :]
    kept = np.take_along_axis(strength, order, axis=1)
    return np.where(kept[:, 1:] > kept[:, :1] * (1 + 1e-12), order[:, 1:], -1)
