"""The engine: it reads a `ScoreSet` in blocks of probes, and hands each block to the rules.

Nothing else makes a block, and no more than one batch of blocks a thread is in memory.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from biocap_core.computed import is_wide, product_batches
from biocap_core.data import ScoreSet
from biocap_core.evaluation.cmc import MateRanks
from biocap_core.evaluation.forecast.reach import MIN_GALLERY
from biocap_core.evaluation.open_set import Probes, Searches
from biocap_core.evaluation.rivals import Rivals
from biocap_core.fusion.block import GalleryBlock, slot_count
from biocap_core.fusion.rules import Rule, SingleMatcher
from biocap_core.parallel import BLOCK_CELLS, PRODUCT_CELLS, progress, row_blocks, thread_map

Result = TypeVar("Result")

# The ranks and standardised scores of a shorter list change too much when its mate is taken out.
SHORTEST_LIST = 10


def map_blocks(
    work: Callable[[GalleryBlock], Result],
    scores: ScoreSet,
    label: str,
    *,
    groups: Sequence[np.ndarray] | None = None,
    depths: Sequence[int] | None = None,
) -> list[Result]:
    """Return ``work(block)`` for each block, in order, computed on all cores.

    Parameters
    ----------
    label
        What the progress bar says.
    groups
        The probes to read; by default all. A block never mixes two groups.
    depths
        The usual length of each matcher's list; by default its longest in ``scores``.
    """
    groups = [np.arange(len(scores.mates))] if groups is None else groups
    list_depths = depths or [matcher.values.shape[1] for matcher in scores.matchers]
    # With smaller blocks, the threads would spend their time waiting for the interpreter's lock.
    width = slot_count(scores) * max(len(scores.matchers), 2) // 4
    # A matrix product is slow on the few probes of one block, so it computes many blocks at once.
    is_computed = not all(isinstance(matcher.values, np.ndarray) for matcher in scores.matchers)
    is_shared = is_computed and is_wide(slot_count(scores))

    def work_on_batch(probes: np.ndarray) -> list[Result]:
        batch = [matcher.take(probes) for matcher in scores.matchers]

        def work_on_block(rows: slice) -> Result:
            values = [matcher.read(rows) for matcher in batch]
            return work(GalleryBlock(scores, probes[rows], values, list_depths))

        blocks = row_blocks(len(probes), width)
        return (
            thread_map(work_on_block, blocks, label) if is_shared else [*map(work_on_block, blocks)]
        )

    def cut(probes: int) -> list[slice]:
        if is_shared:
            return product_batches(probes, slot_count(scores), len(scores.matchers))
        return row_blocks(probes, width, PRODUCT_CELLS if is_computed else BLOCK_CELLS)

    batches = [probes[rows] for probes in groups for rows in cut(len(probes))]
    # A batch against a wide gallery is too large to hold one a thread, so the threads share it.
    if is_shared:
        return [result for batch in progress(batches, label) for result in work_on_batch(batch)]
    return [result for batch in thread_map(work_on_batch, batches, label) for result in batch]


def search(
    scores: ScoreSet,
    rules: Sequence[Sequence[Rule]],
    folds: np.ndarray,
    thinning: Mapping[int, int] | None = None,
    with_rivals: bool | Sequence[bool] = True,
) -> list[Searches]:
    """Search the whole gallery for each probe with ``rules[i][its fold]``, for each i.

    Rule i also keeps the non-mated scores of `kept_columns`, if it has a ``thinning[i]``.
    ``with_rivals``, each rule whose scores can serve a forecast keeps the top of every search.
    """
    outcomes = np.empty((len(rules), 5, len(folds)))
    size = len(scores.gallery_subjects)
    steps = thinning or {}
    kept = {i: np.empty((len(folds), size // step), np.float32) for i, step in steps.items()}

    asked = zip(np.broadcast_to(with_rivals, len(rules)), rules, strict=True)
    wants_rivals = [wish and _gives_full_scores(by_fold[0], scores) for wish, by_fold in asked]

    def search_block(block: GalleryBlock) -> tuple[np.ndarray, list[Rivals | None]]:
        rows = np.arange(len(block.probes))
        tops, starts = [], size * rows[:, None]
        cells = {
            step: starts + kept_columns(block.probes, size, step) for step in {*steps.values()}
        }
        for i, rule_of_fold in enumerate(rules):
            rule = rule_of_fold[folds[block.probes[0]]]
            outcome, non_mated, top = rule.search(block, wants_rivals[i])
            tops.append(top)
            if block.columns is not None:
                outcome[4] = block.columns[rows, outcome[4].astype(int)]
            outcomes[i][:, block.probes] = outcome
            if i in kept:
                kept[i][block.probes] = non_mated.take(cells[steps[i]])
        return block.probes, tops

    groups = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    searched, tops = zip(*map_blocks(search_block, scores, "Searching", groups=groups), strict=True)
    in_order = np.argsort(np.concatenate(searched))
    mated = scores.mates >= 0
    probe_groups = np.full(len(mated), "") if scores.groups is None else scores.groups
    names = [
        np.asarray(labels, object)
        for labels in (scores.probe_ids, scores.probe_subjects, probe_groups)
    ]
    people = scores.gallery_subjects.astype(object)
    results = []
    for i, (above, tied, mate_scores, rival_scores, rivals) in enumerate(outcomes):
        depths = [scores.matchers[j].depth for rule in rules[i] for j in rule.matchers]
        depth = min(filter(None, depths), default=None)
        above, tied = above[mated].astype(np.intp), tied[mated].astype(np.intp)
        ranks = MateRanks(above, tied, scores.person[mated], scores.gallery_size, depth)
        rival = np.where(rival_scores > -np.inf, people[rivals.astype(int)], "")
        probes = Probes(names[0], names[1], names[2], mated, rival, rival_scores)
        can_remove = (depth or size) >= (SHORTEST_LIST if rules[i][0].depends_on_search else 2)
        top = None
        if wants_rivals[i]:
            top = Rivals.joined([of_block[i] for of_block in tops]).take(in_order)
        results.append(
            Searches(
                ranks,
                mate_scores[mated],
                rival_scores[~mated],
                probes,
                can_remove,
                kept.get(i),
                top,
            )
        )
    return results


def _gives_full_scores(rule: Rule, scores: ScoreSet) -> bool:
    """Whether it scores the whole gallery, and not by ranks, which mean less as that grows."""
    matchers = [scores.matchers[j] for j in rule.matchers]
    size = len(scores.gallery_subjects)
    return (
        (rule.needs_scores or isinstance(rule, SingleMatcher))
        and all(matcher.depth is None and matcher.kind != "ranks" for matcher in matchers)
        and scores.gallery_size == size >= MIN_GALLERY
    )


def kept_columns(probes: np.ndarray, gallery: int, thinning: int) -> np.ndarray:
    """One in ``thinning`` of the gallery's columns for each probe, on diagonals of the matrix."""
    return (probes[:, None] + thinning * np.arange(gallery // thinning)) % gallery
