"""Two passes over all the scores: one to gather what training needs, one to score the rules.

Each ranks a block of probes once, for every rule. Nothing larger than a block is held but the
strict ranks that eq. (3) needs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biocap_core.data import ScoreSet
from biocap_core.evaluation.cmc import MateRanks
from biocap_core.evaluation.open_set import Searches
from biocap_core.fusion.agreement import Agreement, count_agreement
from biocap_core.fusion.blocks import Block, BlockReader, probe_blocks, slot_count
from biocap_core.fusion.draws import deal_draws
from biocap_core.fusion.methods import Training
from biocap_core.fusion.rules import Rule, SingleMatcher
from biocap_core.parallel import thread_map

FOLDS = 5
# A rule has at most three weights a matcher, which this many probes a fold pin down well.
TRAINING_PROBES_PER_FOLD = 600
SHORTLIST_PER_MATCHER = 8


@dataclass(frozen=True, eq=False)
class Survey:
    """What the first pass gathers: enough to fit any rule on any folds.

    Attributes
    ----------
    shortlists, mate_slots, folds
        The training probes' short lists, where their mates are, and their folds.
    """

    shortlists: Block
    mate_slots: np.ndarray
    folds: np.ndarray
    agreement: Agreement | None

    def training(self, folds: Sequence[int], matchers: tuple[int, ...]) -> Training:
        """The training set made of these folds, for these matchers."""
        rows = np.flatnonzero(np.isin(self.folds, folds))
        moments = self.agreement.moments(folds, matchers) if self.agreement else None
        return Training(self.shortlists.take_probes(rows), self.mate_slots[rows], matchers, moments)


def survey(scores: ScoreSet, folds: np.ndarray, seed: int, with_moments: bool) -> Survey:
    """Pick short lists and, if asked, count the agreement of eq. (3) over all probes."""
    probes, slots, count = len(folds), slot_count(scores), len(scores.matchers)
    width = min(slots, SHORTLIST_PER_MATCHER * int(np.clip(count, 4, 12)))
    draws = deal_draws(scores, folds, seed)
    shuffled = draws.shuffled_probes()
    shuffled = shuffled[scores.mates[shuffled] >= 0]
    chosen = [shuffled[folds[shuffled] == fold][:TRAINING_PROBES_PER_FOLD] for fold in range(FOLDS)]
    training_rows = np.sort(np.concatenate(chosen))
    trains = np.isin(np.arange(probes), training_rows)
    strict = np.empty((count, probes, slots) if with_moments else 0, np.min_scalar_type(slots))

    def gather(rows: np.ndarray) -> tuple[Block, np.ndarray, np.ndarray | None]:
        reader = BlockReader(scores, rows)
        for j in range(count if with_moments else 0):
            strict[j, rows] = reader.strict_ranks(j, draws.priority)
        block = reader.block()
        picked = _shortlist(block, width)
        is_mate = (picked == reader.mate_slots[:, None]) & (picked >= 0)
        mate_slots = np.where(is_mate.any(axis=1), is_mate.argmax(axis=1), -1)
        shortlists = block.take_slots(picked).take_probes(trains[rows])
        return shortlists, mate_slots[trains[rows]], reader.columns

    parts = thread_map(gather, probe_blocks(scores, np.arange(probes)), "Picking short lists")
    shortlists, mate_slots, columns = zip(*parts, strict=True)
    agreement = None
    if with_moments:
        listed = None if columns[0] is None else np.concatenate(columns)
        agreement = count_agreement(strict, folds, FOLDS, listed)
    return Survey(
        Block.concatenate(shortlists), np.concatenate(mate_slots), folds[training_rows], agreement
    )


def _shortlist(block: Block, width: int) -> np.ndarray:
    """The ``width`` slots of each probe with the largest Σ 1/rank; −1 pads.

    A tie across the cut is left out whole, so that gallery order decides nothing.
    """
    strength = block.reciprocal_ranks.sum(axis=0)
    if width == strength.shape[1]:
        return np.broadcast_to(np.arange(width), strength.shape)
    order = np.argpartition(strength, -width - 1, axis=1)[:, -width - 1 :]
    kept = np.take_along_axis(strength, order, axis=1)
    return np.where(kept[:, 1:] > kept[:, :1] * (1 + 1e-12), order[:, 1:], -1)


def score_rules(
    scores: ScoreSet, folds: np.ndarray, rules: Sequence[Sequence[Rule]]
) -> list[Searches]:
    """Search the whole gallery with ``rules[i][fold]`` for each fold's probes; one result each."""
    outcomes = np.empty((len(rules), 4, len(folds)))
    members = [np.flatnonzero(folds == fold) for fold in range(FOLDS)]
    blocks = [block for rows in members for block in probe_blocks(scores, rows)]

    def search(rows: np.ndarray) -> None:
        reader = BlockReader(scores, rows)
        block = reader.block()
        for outcome, by_fold in zip(outcomes, rules, strict=True):
            outcome[:, rows] = by_fold[folds[rows[0]]].search(block, reader.mate_slots)

    thread_map(search, blocks, "Scoring rules")
    mated = scores.mates >= 0
    results = []
    for (above, tied, mate, top), by_fold in zip(outcomes, rules, strict=True):
        depths = [scores.matchers[j].depth for rule in by_fold for j in rule.matchers]
        ranks = MateRanks(
            above[mated].astype(np.intp),
            tied[mated].astype(np.intp),
            scores.person[mated],
            scores.gallery_size,
            min(filter(None, depths), default=None),
        )
        results.append(Searches(ranks, mate[mated], top[~mated]))
    return results


def each_matcher(scores: ScoreSet) -> list[list[Rule]]:
    """The rules for `score_rules` that evaluate each matcher alone."""
    return [[SingleMatcher((j,))] * FOLDS for j in range(len(scores.matchers))]
