"""A block of probes as every fusion rule sees it: ranked once, whatever the storage."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from biocap_core.data import Matcher, ScoreSet
from biocap_core.fusion.ranks import SortedRows
from biocap_core.parallel import row_blocks

_PER_CANDIDATE = ("scores", "ranks", "z")


@dataclass(frozen=True, eq=False)
class Block:
    """The candidates of some probes, in slots.

    If any matcher is a full matrix, slot i is gallery column i. Otherwise the slots hold the
    union of the probe's lists, and some stay empty.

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
    depths : ndarray, shape (K,)
        The length of each matcher's ranking: k, or N.
    """

    scores: np.ndarray
    ranks: np.ndarray
    z: np.ndarray
    depths: np.ndarray

    @cached_property
    def scored(self) -> np.ndarray:
        """Whether each matcher gave a score; shape (K, probes, slots)."""
        return ~np.isnan(self.scores)

    @cached_property
    def complete(self) -> bool:
        """Whether every matcher scored every slot."""
        return bool(self.scored.all())

    @cached_property
    def reciprocal_ranks(self) -> np.ndarray:
        """1 / rank, and 0 without a score."""
        return self.where_scored(np.divide(1, self.ranks, dtype=float))

    @cached_property
    def closeness(self) -> np.ndarray:
        """ln((depth + 1) / rank), which falls to 0 at the end of a list, and 0 without a score."""
        return self.where_scored(np.log((self.depths + 1.0)[:, None, None] / self.ranks))

    def where_scored(self, values: np.ndarray, otherwise: float = 0) -> np.ndarray:
        """``values[matcher, probe, slot]``, with ``otherwise`` where there is no score."""
        return values if self.complete else np.where(self.scored, values, otherwise)

    def take_probes(self, rows: np.ndarray) -> Block:
        """The block of these probes alone."""
        return replace(self, **{name: getattr(self, name)[:, rows] for name in _PER_CANDIDATE})

    def take_slots(self, slots: np.ndarray) -> Block:
        """The block of ``slots[probe, :]`` alone, where −1 gives an empty slot."""
        rows = np.arange(len(slots))[:, None]
        block = replace(self, **{n: getattr(self, n)[:, rows, slots] for n in _PER_CANDIDATE})
        block.scores[:, slots < 0] = np.nan
        return block

    @staticmethod
    def concatenate(blocks: Sequence[Block]) -> Block:
        """Join blocks of equal width along their probes."""
        joined = {n: np.hstack([getattr(block, n) for block in blocks]) for n in _PER_CANDIDATE}
        return replace(blocks[0], **joined)


def slot_count(scores: ScoreSet) -> int:
    """The width of this set's blocks."""
    if _lists_only(scores):
        return sum(matcher.values.shape[1] for matcher in scores.matchers)
    return len(scores.gallery_subjects)


def probe_blocks(scores: ScoreSet, probes: np.ndarray) -> list[np.ndarray]:
    """Cut ``probes`` into blocks of a size that suits the cache."""
    width = slot_count(scores) * len(scores.matchers) // 2
    return [probes[part] for part in row_blocks(len(probes), width)]


class BlockReader:
    """Reads and ranks some probes of a `ScoreSet`.

    Attributes
    ----------
    columns : ndarray, shape (probes, slots), or None
        The gallery column in each slot, ascending, and −1 if empty; None if slot i is column i.
    mate_slots : ndarray, shape (probes,)
        The slot of each probe's mate, or −1 if it has none or no list names it.
    """

    def __init__(self, scores: ScoreSet, rows: np.ndarray) -> None:
        self._matchers, self._rows = scores.matchers, rows
        self._shape = (len(rows), slot_count(scores))
        # Rules that need the true N are not offered when it is unknown.
        self._gallery = scores.gallery_size or len(scores.gallery_subjects)
        self._values = [matcher.read(rows) for matcher in scores.matchers]
        self._sorted = [SortedRows(values) for values in self._values]
        self.columns: np.ndarray | None = None
        self.mate_slots = scores.mates[rows]
        if _lists_only(scores):
            listed = np.sort(np.hstack([self._listed(m) for m in scores.matchers]), axis=1)
            self._row_keys = np.arange(len(rows))[:, None] * (self._gallery + 1)
            self._keys = (self._row_keys + listed).ravel()
            listed[:, 1:][listed[:, 1:] == listed[:, :-1]] = -1
            is_mate = (listed == self.mate_slots[:, None]) & (listed >= 0)
            self.columns = listed
            self.mate_slots = np.where(is_mate.any(axis=1), is_mate.argmax(axis=1), -1)

    def ranks(self) -> np.ndarray:
        """The ``ranks`` of the `Block`."""
        shape = (len(self._matchers), *self._shape)
        ranks = np.empty(shape, np.float32 if self._gallery < 2**23 else float)
        for j, matcher in enumerate(self._matchers):
            if matcher.columns is None:
                ranks[j] = self._sorted[j].mid_ranks()
                continue
            scored = ~np.isnan(self._values[j])
            count = scored.sum(axis=1, keepdims=True)
            failed = (self._listed(matcher) >= 0).sum(axis=1, keepdims=True) - count
            listed = np.where(scored, self._sorted[j].mid_ranks(), self._gallery - (failed - 1) / 2)
            ranks[j] = self._in_slots(matcher, listed, (count + 1 + self._gallery - failed) / 2)
        return ranks

    def block(self) -> Block:
        """All that the rules need."""
        ranks = self.ranks()
        scores, z = np.empty(ranks.shape, np.result_type(*self._values)), np.empty(ranks.shape)
        for j, (matcher, values) in enumerate(zip(self._matchers, self._values, strict=True)):
            scores[j] = self._in_slots(matcher, values, np.nan)
            if matcher.kind == "ranks":
                # −ln(rank) stands in for a score: both spread out towards the top.
                values = np.where(np.isnan(values), np.nan, -np.log(self._sorted[j].mid_ranks()))
            own_z = _standardise(values)
            z[j] = self._in_slots(matcher, own_z, own_z.min(axis=1, keepdims=True))
        return Block(scores, ranks, z, np.array([values.shape[1] for values in self._values]))

    def strict_ranks(self, j: int, priority: Callable[..., np.ndarray]) -> np.ndarray:
        """Matcher j's ranks, and 0 where its list has no score.

        ``priority(j, probes, gallery columns)`` breaks ties.
        """
        matcher = self._matchers[j]

        def by_cell(cells: np.ndarray) -> np.ndarray:
            rows, places = np.divmod(cells, matcher.values.shape[1])
            probes = self._rows[rows]
            columns = places if matcher.columns is None else matcher.columns[probes, places]
            return priority(j, probes, columns)

        ranks = self._sorted[j].strict_ranks(by_cell)
        if matcher.columns is not None:
            ranks[np.isnan(self._values[j])] = 0
        return self._in_slots(matcher, ranks, 0)

    def _listed(self, matcher: Matcher) -> np.ndarray:
        return np.asarray(matcher.columns)[self._rows]

    def _in_slots(
        self, matcher: Matcher, values: np.ndarray, fill: np.ndarray | float
    ) -> np.ndarray:
        """Spread the values of a matcher's lists over the slots."""
        if matcher.columns is None:
            return values
        listed = self._listed(matcher)
        slots = listed
        if self.columns is not None:
            slots = np.searchsorted(self._keys, self._row_keys + listed) % self._shape[1]
        spread = np.full(self._shape, fill, dtype=np.result_type(values, fill))
        rows, places = np.nonzero(listed >= 0)
        spread[rows, slots[rows, places]] = values[rows, places]
        return spread


def _lists_only(scores: ScoreSet) -> bool:
    return all(matcher.columns is not None for matcher in scores.matchers)


def _standardise(values: np.ndarray) -> np.ndarray:
    """Z-scores within each row. NaN takes no part and becomes 0, as does a constant row."""
    missing = np.isnan(values)
    # Measuring from the row's top makes a constant row exactly 0, whatever its value.
    z = np.subtract(values, np.fmax.reduce(values, axis=1, keepdims=True), dtype=float)
    count: np.ndarray | int = values.shape[1]
    if missing.any():
        count = np.maximum(count - missing.sum(axis=1, keepdims=True), 1)
    np.copyto(z, 0, where=missing)
    z -= z.sum(axis=1, keepdims=True) / count
    np.copyto(z, 0, where=missing)
    spread = np.sqrt(np.einsum("ps,ps->p", z, z)[:, None] / count)
    z *= 1 / np.where(spread > 0, spread, 1)
    return z
