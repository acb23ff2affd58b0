"""A block of probes as every fusion rule sees it: ranked once, whatever the storage."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from biocap_core.data import NEARLY_ALL, ScoreSet
from biocap_core.fusion.ranks import SortedRows

Value = TypeVar("Value")


class computed_once(Generic[Value]):
    """A cached property without a lock. Python 3.11's has one for all blocks, stalling threads."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value


class Block:
    """The candidates of some probes, each in a slot, with what each of K matchers says of them.

    Attributes
    ----------
    scores : ndarray, shape (K, probes, slots)
        Higher is better; NaN where a matcher gave no score.
    ranks : ndarray, shape (K, probes, slots)
        Mid-ranks. Entries that a list of k leaves out share (k + 1 + N) / 2, and failed
        comparisons share the last places.
    z : ndarray, shape (K, probes, slots)
        Scores standardised within each probe, over those that exist. A failed comparison says
        nothing, so it gets 0; an entry that is not listed gets the list's lowest value.
    depths : ndarray, shape (K, probes, 1)
        The length of each ranking: k, or N.
    mate_slots : ndarray, shape (probes,)
        The slot of each probe's mate, or −1 if it has none or no slot holds it.
    """

    def __init__(
        self,
        scores: np.ndarray,
        ranks: np.ndarray,
        z: np.ndarray,
        depths: np.ndarray,
        mate_slots: np.ndarray,
    ) -> None:
        self.scores, self.ranks, self.z = scores, ranks, z
        self.depths, self.mate_slots = depths, mate_slots

    @computed_once
    def scored(self) -> np.ndarray:
        """Whether each matcher gave a score; shape (K, probes, slots)."""
        return ~np.isnan(self.scores)

    @computed_once
    def failed(self) -> np.ndarray:
        """Whether each comparison was tried, and gave no score; shape (K, probes, slots)."""
        return ~self.scored

    @computed_once
    def unscored(self) -> list[np.ndarray]:
        """For each matcher, the flat indices of its [probe, slot] that have no score."""
        return [np.flatnonzero(np.isnan(scores)) for scores in self.scores]

    @computed_once
    def complete(self) -> bool:
        """Whether every matcher scored every slot."""
        return not any(map(len, self.unscored))

    @computed_once
    def raw(self) -> np.ndarray:
        """The scores in double precision, and 0 without one."""
        return self.where_scored(self.scores.astype(float))

    @computed_once
    def exact_ranks(self) -> np.ndarray:
        """The ranks in double precision, in which weighted sums of them are made."""
        return self.ranks.astype(float)

    @computed_once
    def reciprocal_ranks(self) -> np.ndarray:
        """1 / rank, and 0 without a score."""
        return self.where_scored(1 / self.exact_ranks)

    @computed_once
    def closeness(self) -> np.ndarray:
        """ln((depth + 1) / rank), which falls to 0 at the end of a list, and 0 without a score."""
        ratios = (self.depths + 1.0) / self.exact_ranks
        return self.where_scored(np.log(ratios, out=ratios))

    def where_scored(self, values: np.ndarray, otherwise: float = 0) -> np.ndarray:
        """Overwrite ``values[matcher, probe, slot]`` with ``otherwise`` where there is no score."""
        for of_matcher, cells in zip(values, self.unscored, strict=True):
            of_matcher.flat[cells] = otherwise
        return values

    def unscored_by_all(self, matchers: Sequence[int]) -> np.ndarray:
        """The flat indices of the [probe, slot] that none of these matchers scored."""
        cells = self.unscored[matchers[0]]
        for j in matchers[1:] if len(cells) else ():
            cells = cells[np.isnan(self.scores[j].flat[cells])]
        return cells

    @staticmethod
    def of_trials(scores: np.ndarray) -> Block:
        """A probe of one slot for each of ``scores[matcher, trial]``, for rules on scores alone."""
        unused = np.empty(0)
        return Block(scores[:, :, None], unused, unused, unused, unused)

    def take_probes(self, rows: np.ndarray) -> Block:
        """The block of these probes alone."""
        scores, ranks, z, depths = (values[:, rows] for values in self._by_matcher())
        return Block(scores, ranks, z, depths, self.mate_slots[rows])

    def take_slots(self, slots: np.ndarray) -> Block:
        """The block of ``slots[probe, :]`` alone, where −1 gives an empty slot."""
        rows = np.arange(len(slots))[:, None]
        scores, ranks, z = (values[:, rows, slots] for values in (self.scores, self.ranks, self.z))
        scores[:, slots < 0] = np.nan
        return Block(scores, ranks, z, self.depths, _position(self.mate_slots, slots))

    @staticmethod
    def concatenate(blocks: Sequence[Block]) -> Block:
        """Join blocks of equal width along their probes."""
        parts = zip(*(block._by_matcher() for block in blocks), strict=True)
        scores, ranks, z, depths = map(np.hstack, parts)
        return Block(scores, ranks, z, depths, np.hstack([block.mate_slots for block in blocks]))

    def _by_matcher(self) -> tuple[np.ndarray, ...]:
        return self.scores, self.ranks, self.z, self.depths


class GalleryBlock(Block):
    """Some probes of a `ScoreSet` with all their candidates. Each array is made on first use.

    If any matcher is a full matrix, slot i is gallery column i. Otherwise the slots hold the
    union of the probe's lists, and some stay empty.

    Attributes
    ----------
    probes : ndarray, shape (probes,)
        The rows of the set.
    columns : ndarray, shape (probes, slots), or None
        The gallery column in each slot, ascending, and −1 if empty; None if slot i is column i.
    """

    def __init__(
        self, scores: ScoreSet, probes: np.ndarray, values: list[np.ndarray], depths: Sequence[int]
    ) -> None:
        """``values`` is what `Matcher.read` gives for these probes, from each matcher.

        ``depths`` is the usual length of each matcher's list; a longer one keeps its own. It is 0
        for a matcher that is not known to give lists. Where such a one names nearly all of a
        probe's candidates, it searched everybody, and the few that it left out are failures.
        """
        self.probes, self._matchers = probes, scores.matchers
        self._arguments = scores, probes, depths
        self._removed: list[np.ndarray | None] = [None] * len(values)
        self._sorts: dict[int, SortedRows] = {}
        self._with_mates: weakref.ref[GalleryBlock] | None = None
        self._shape = (len(scores.matchers), len(probes), slot_count(scores))
        # Rules that need the true N are not offered when it is unknown.
        self._gallery_size = scores.gallery_size or len(scores.gallery_subjects)
        self._values = values
        self._listed = [
            None if matcher.columns is None else matcher.columns[probes]
            for matcher in scores.matchers
        ]
        self.columns: np.ndarray | None = None
        self.mate_slots = scores.mates[probes]
        if _lists_only(scores):
            union = np.sort(
                np.hstack([listed for listed in self._listed if listed is not None]), axis=1
            )
            # One ascending key for each (probe, column) lets a single search find every slot.
            self._probe_keys = np.arange(len(probes))[:, None] * (self._gallery_size + 1)
            self._slot_keys = (self._probe_keys + union).ravel()
            union[:, 1:][union[:, 1:] == union[:, :-1]] = -1
            self.columns, self.mate_slots = union, _position(self.mate_slots, union)
        everybody = np.full(len(probes), self._shape[2])
        candidates = everybody if self.columns is None else (self.columns >= 0).sum(axis=1)
        lengths = np.array(
            [everybody if listed is None else (listed >= 0).sum(axis=1) for listed in self._listed]
        )
        usual = np.array(depths)[:, None]
        self._searched_everybody = (usual == 0) & (lengths >= NEARLY_ALL * candidates)
        lengths = np.where(self._searched_everybody, candidates, lengths)
        self.depths = np.maximum(lengths, usual)[:, :, None]

    @computed_once
    def scores(self) -> np.ndarray:
        spread = [self._in_slots(j, values, np.nan) for j, values in enumerate(self._values)]
        return np.stack(spread) if len(spread) > 1 else spread[0][None]

    @computed_once
    def failed(self) -> np.ndarray:
        is_empty = [np.isnan(values) for values in self._values]
        # Whoever a list leaves out has not failed, unless it names everybody else, or nobody.
        if_absent = self._searched_everybody | [mask.all(axis=1) for mask in is_empty]
        return np.stack(
            [self._in_slots(j, mask, if_absent[j, :, None]) for j, mask in enumerate(is_empty)]
        )

    @computed_once
    def ranks(self) -> np.ndarray:
        size = self._gallery_size
        ranks = np.empty(self._shape, np.float32 if size < 2**23 else float)
        for j, listed in enumerate(self._listed):
            if listed is None:
                whole = self._with_mates and self._with_mates()
                ranks[j] = whole._ranks_without_mates(j) if whole else self._sorted(j).mid_ranks()
                continue
            scored = ~np.isnan(self._values[j])
            count = scored.sum(axis=1, keepdims=True)
            failed = (listed >= 0).sum(axis=1, keepdims=True) - count
            list_ranks = np.where(scored, self._sorted(j).mid_ranks(), size - (failed - 1) / 2)
            ranks[j] = self._in_slots(j, list_ranks, (count + 1 + size - failed) / 2)
        return ranks

    @computed_once
    def z(self) -> np.ndarray:
        z = np.empty(self._shape)
        for j, values in enumerate(self._values):
            if self._matchers[j].kind == "ranks":
                # −ln(rank) stands in for a score: both spread out towards the top.
                values = np.where(np.isnan(values), np.nan, -np.log(self._sorted(j).mid_ranks()))
            removed = self._removed[j]
            if removed is not None:
                values = np.where(removed, _next_on_list(values), values)
            if self._listed[j] is None:
                _standardise(values, z[j])
                continue
            list_z = _standardise(values, np.empty(values.shape))
            if_absent = np.where(self._searched_everybody[j], 0, list_z.min(axis=1))
            z[j] = self._in_slots(j, list_z, if_absent[:, None])
        return z

    @computed_once
    def without_mates(self) -> GalleryBlock:
        """The searches as if each mate were not enrolled, ranked and standardised afresh."""
        scores, probes, depths = self._arguments
        values, removed = [], []
        mates = scores.mates[probes, None]
        for matcher, given, listed in zip(self._matchers, self._values, self._listed, strict=True):
            columns = np.arange(given.shape[1], dtype=np.int32) if listed is None else listed
            is_mate = np.where(mates >= 0, mates, -2).astype(np.int32) == columns
            if matcher.kind == "ranks":
                mate_value = np.fmax.reduce(np.where(is_mate, given, np.nan), 1, keepdims=True)
                given = given + (given < mate_value)
            values.append(given.copy())
            values[-1].flat[np.flatnonzero(is_mate)] = np.nan
            is_cut = listed is not None and (listed >= 0).all(axis=1, keepdims=True)
            removed.append(None if listed is None else is_mate & is_cut)
        block = GalleryBlock(scores, probes, values, depths)
        # A strong reference would make a cycle, and keep both blocks in memory.
        block._removed, block._with_mates = removed, weakref.ref(self)
        return block

    def strict_ranks(self, j: int, tie_breaker: Callable[..., np.ndarray]) -> np.ndarray:
        """Matcher j's ranks[probe, slot] without ties, and 0 where its list has no score.

        ``tie_breaker(j, probes, gallery columns)`` gives the numbers that order tied entries.
        """
        listed = self._listed[j]

        def by_cell(cells: np.ndarray) -> np.ndarray:
            rows, places = np.divmod(cells, self._values[j].shape[1])
            columns = places if listed is None else listed[rows, places]
            return tie_breaker(j, self.probes[rows], columns)

        ranks = self._sorted(j).strict_ranks(by_cell)
        if listed is not None:
            ranks[np.isnan(self._values[j])] = 0
        return self._in_slots(j, ranks, 0)

    def _sorted(self, j: int) -> SortedRows:
        if j not in self._sorts:
            self._sorts[j] = SortedRows(self._values[j])
        return self._sorts[j]

    def _ranks_without_mates(self, j: int) -> np.ndarray:
        """Full matrix j's ranks once each mate has failed, which takes no second sort."""
        ranks, rows, slots = self.ranks[j], np.arange(len(self.probes)), self.mate_slots
        is_scored = (slots >= 0) & ~np.isnan(self._values[j][rows, slots])
        mate_ranks = np.where(is_scored, ranks[rows, slots], np.inf)[:, None]
        # Those behind the mate gain a place, and those that tie with it half of one.
        moved = ranks - np.clip(ranks - (mate_ranks - 0.5), 0, 1)
        failed_rows, failed_slots = np.divmod(self.unscored[j], ranks.shape[1])
        last = ranks.shape[1] - (np.bincount(failed_rows, minlength=len(rows)) + is_scored - 1) / 2
        moved[failed_rows, failed_slots] = last[failed_rows]
        moved[rows[is_scored], slots[is_scored]] = last[is_scored]
        return moved

    def _in_slots(self, j: int, values: np.ndarray, fill: np.ndarray | float) -> np.ndarray:
        """Spread the values of matcher j's lists over the slots."""
        listed = self._listed[j]
        if listed is None:
            return values
        slots = listed
        if self.columns is not None:
            slots = np.searchsorted(self._slot_keys, self._probe_keys + listed) % self._shape[2]
        spread = np.full(self._shape[1:], fill, dtype=np.result_type(values, fill))
        rows, places = np.nonzero(listed >= 0)
        spread[rows, slots[rows, places]] = values[rows, places]
        return spread


def slot_count(scores: ScoreSet) -> int:
    """The width of this set's blocks."""
    if _lists_only(scores):
        return sum(matcher.values.shape[1] for matcher in scores.matchers)
    return len(scores.gallery_subjects)


def _lists_only(scores: ScoreSet) -> bool:
    return all(matcher.columns is not None for matcher in scores.matchers)


def _position(wanted: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Where ``wanted[i]`` is in ``rows[i]``, or −1. An entry of −1 matches nothing."""
    is_wanted = (rows == wanted[:, None]) & (rows >= 0)
    return np.where(is_wanted.any(axis=1), is_wanted.argmax(axis=1), -1)


def _next_on_list(values: np.ndarray) -> np.ndarray:
    """A stand-in for the score that would fill up each list once its mate is gone.

    In an exponential tail, the gap below the last of m scores is their mean excess over it, over m.
    """
    last = np.fmin.reduce(values, axis=1, keepdims=True)
    count = np.sum(~np.isnan(values), axis=1, keepdims=True)
    excess = np.nansum(values - last, axis=1, keepdims=True)
    return last - excess / np.maximum(count * (count - 1), 1)


def _standardise(values: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Fill ``z`` with z-scores by row. NaN takes no part and becomes 0, as does a constant row."""
    width, missing = values.shape[1], np.flatnonzero(np.isnan(values))
    count = np.maximum(width - np.bincount(missing // width, minlength=len(z)), 1)[:, None]
    z[:] = values
    # Measuring from the row's top makes a constant row exactly 0, whatever its value.
    z -= np.fmax.reduce(values, axis=1, keepdims=True).astype(float)
    z.flat[missing] = 0
    z -= z.sum(axis=1, keepdims=True) / count
    z.flat[missing] = 0
    spread = np.sqrt(np.einsum("ps,ps->p", z, z)[:, None] / count)
    z *= 1 / np.where(spread > 0, spread, 1)
    overflowed = np.isinf(spread[:, 0])  # As the squares of raw likelihood ratios do.
    if overflowed.any():
        z[overflowed] = _standardise(values[overflowed] * 2.0**-600, z[overflowed])
    return z
