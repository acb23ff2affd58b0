"""Comparisons of one sample with another, which is what the 1:1 rates count."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import Any

import numpy as np

from biocap_core.data import Kind, Matcher, ScoreSet, first_seen_codes, rows_by_person
from biocap_core.parallel import row_blocks, thread_map
from biocap_core.sample_ranks import SampleRanks

# This many give a thousand false matches at an FMR of 0.0001, even when half are kept.
MAX_TRIALS = 20_000_000
# A block's masks are soon made and let go of, so blocks may be larger than a cache.
_BLOCK_CELLS = 2**20
_ARRAYS = ("values", "mated", "probe_person", "gallery_person")


@dataclass(frozen=True, eq=False)
class Grouped:
    """The group of each trial, as ``names[codes]``: millions of strings would be slow."""

    codes: np.ndarray
    names: np.ndarray

    @classmethod
    def of(cls, groups: np.ndarray) -> Grouped:
        """Encode ``groups[trial]``, the name of each trial's group."""
        names = np.array(list(dict.fromkeys(groups.tolist())), object)
        return cls(first_seen_codes(groups).astype(np.min_scalar_type(len(names))), names)

    @classmethod
    def joined(cls, parts: Sequence[Grouped]) -> Grouped:
        """The groups of several parts' trials, one part after another."""
        names = cls.of(np.concatenate([part.names for part in parts]))
        starts = np.cumsum([0, *(len(part.names) for part in parts)])
        codes = [
            names.codes[start:][part.codes] for part, start in zip(parts, starts, strict=False)
        ]
        return cls(np.concatenate(codes), names.names)

    def __getitem__(self, which: np.ndarray) -> Grouped:
        return Grouped(self.codes[which], self.names)

    def present(self) -> np.ndarray:
        """The names of the groups that have a trial."""
        return self.names[np.flatnonzero(np.bincount(self.codes))]

    def equals(self, name: str) -> np.ndarray:
        """A mask of the trials in this group."""
        return (self.names == name)[self.codes]


@dataclass(frozen=True, eq=False)
class Trials:
    """One matcher's 1:1 comparisons. Every array has shape (trials,).

    Attributes
    ----------
    values, kind
        As in `Matcher`.
    mated : ndarray of bool
        Whether both samples show one person.
    probe_person, gallery_person : ndarray of int
        Who is in each sample, numbered from 0 across both sides.
    thinning
        1 if every comparison is here; n if all mated ones are, and every nth of the others.
    groups
        The group of each trial's probe, if there are groups. Where a pair stands for both its
        orders, the group of the other sample follows.
    names
        For a list of trials, the ``probe``, ``gallery``, ``person`` and ``gallery_person`` of each;
        and its ``fold``, if the list has folds.
    people : ndarray of str, shape (people,), or None
        The name of each number. Without it, two sets of trials pair their people by number.
    sample_ranks
        For trials that were cut from whole searches, the mates' places there before any thinning.

    Examples
    --------
    Person 0 is compared with themselves, and with person 1. Distances are read negated.

    >>> probe, gallery = np.array([0, 0]), np.array([0, 1])
    >>> trials = Trials("iris", np.array([0.1, 0.5]), "distances", probe == gallery, probe, gallery)
    >>> trials.take(trials.mated).read().tolist()
    [-0.1]
    """

    name: str
    values: np.ndarray
    kind: Kind
    mated: np.ndarray
    probe_person: np.ndarray
    gallery_person: np.ndarray
    thinning: int = 1
    groups: tuple[Grouped, ...] = ()
    names: Mapping[str, Any] = field(default_factory=dict)
    people: np.ndarray | None = None
    sample_ranks: SampleRanks | None = None

    def read(self) -> np.ndarray:
        """A copy of the values: higher is better, and NaN where a comparison failed."""
        return Matcher(self.name, self.values[None], kind=self.kind).read()[0]

    def as_matcher(self) -> Matcher:
        """The trials as a `Matcher`: each is a probe whose list has one candidate."""
        return Matcher(
            self.name, self.values[:, None], np.zeros((len(self.values), 1), np.int8), self.kind
        )

    def take(self, which: np.ndarray) -> Trials:
        """These trials alone, given as indices or a mask."""
        arrays: dict[str, Any] = {name: getattr(self, name)[which] for name in _ARRAYS}
        groups = tuple(side[which] for side in self.groups)
        names = {key: column[which] for key, column in self.names.items()}
        return replace(self, groups=groups, names=names, **arrays)

    @classmethod
    def joined(cls, parts: Sequence[Trials]) -> Trials:
        """The trials of one matcher in several galleries, whose people are numbered alike."""
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAYS
        }
        sides = zip(*(part.groups for part in parts), strict=True)
        arrays["groups"] = tuple(map(Grouped.joined, sides))
        return replace(parts[0], thinning=max(part.thinning for part in parts), **arrays)

    @classmethod
    def of_cells(
        cls,
        matcher: Matcher,
        cells: tuple[np.ndarray, np.ndarray],
        people: tuple[np.ndarray, np.ndarray],
        counted: np.ndarray | bool = True,
        groups: Sequence[np.ndarray] = (),
        sample_ranks: SampleRanks | None = None,
    ) -> Trials:
        """The trials among a matcher's values, thinned to `MAX_TRIALS`.

        Parameters
        ----------
        cells
            The probe and the gallery sample of each value; they broadcast to the values' shape.
        people
            The person in each probe, and in each gallery sample, from `person_numbers`.
        counted
            Which values to take.
        groups
            The group of each probe and, if a pair stands for both orders, of each gallery sample.
        sample_ranks
            Those of the whole searches, if ``counted`` leaves out more than the protocol does.
        """
        rows, columns = cells
        shape = matcher.values.shape
        probe_person, gallery_person = people[0][rows], people[1][columns]
        mated = np.broadcast_to(probe_person == gallery_person, shape)
        size = matcher.values.size if counted is True else int(np.count_nonzero(counted))
        thinning = -(-size // MAX_TRIALS)
        sample_ranks = sample_ranks or SampleRanks.of(_searches(matcher, rows, mated, counted))
        if thinning > 1:
            # Diagonals, so that every probe and every gallery sample keeps its share.
            counted = counted & (mated | (rows % thinning == columns % thinning))
        kept = np.broadcast_to(counted, shape)
        return cls(
            matcher.name,
            np.asarray(matcher.values[kept]),
            matcher.kind,
            mated[kept],
            np.broadcast_to(probe_person, shape)[kept],
            np.broadcast_to(gallery_person, shape)[kept],
            thinning,
            tuple(
                Grouped.of(side_groups)[np.broadcast_to(side, shape)[kept]]
                for side_groups, side in zip(groups, cells, strict=False)
            ),
            sample_ranks=sample_ranks,
        )

    @classmethod
    def of_matrix(
        cls,
        matcher: Matcher,
        people: tuple[np.ndarray, np.ndarray],
        left_out: np.ndarray,
        is_symmetric: bool = False,
        groups: Sequence[np.ndarray] = (),
    ) -> Trials:
        """`of_cells` for a whole matrix, which is read once, a block of probes at a time.

        Parameters
        ----------
        people, groups
            As for `of_cells`.
        left_out : ndarray of int
            The cells that do not count, as rising positions in the flattened matrix.
        is_symmetric
            Whether each pair is there both ways. It is then one trial, and in both searches.
        """
        probes, entries = matcher.values.shape
        size = probes * entries - len(left_out)
        if is_symmetric:
            size = math.comb(probes, 2) - int(np.less(*np.divmod(left_out, entries)).sum())
        thinning = max(1, -(-size // MAX_TRIALS))
        row, column = np.arange(probes, dtype=np.int32), np.arange(entries, dtype=np.int32)
        diagonal = column % thinning

        def masks(block: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """Which of these probes' cells are mated, which are searched, and which are trials."""
            rows, start = row[block, None], block.start * entries
            mated = people[0][rows] == people[1]
            counted = np.ones(mated.shape, bool)
            first, last = np.searchsorted(left_out, [start, start + mated.size])
            counted.ravel()[left_out[first:last] - start] = False
            kept = counted & (mated | (rows % thinning == diagonal))
            return mated, counted, kept & (rows < column) if is_symmetric else kept

        # Counting first spares holding the trials twice, in parts and joined.
        blocks = row_blocks(probes, entries, _BLOCK_CELLS)
        sizes = thread_map(lambda block: np.count_nonzero(masks(block)[2]), blocks, matcher.name)
        starts, by_sample = np.cumsum([0, *sizes]), list(map(Grouped.of, groups))
        values = np.empty(starts[-1], matcher.values.dtype)
        facts = [*people, *(side.codes for side in by_sample)]
        of_trials = [np.empty(starts[-1], fact.dtype) for fact in facts]

        def fill(at: int) -> SampleRanks:
            block, part = blocks[at], slice(starts[at], starts[at + 1])
            found, (mated, counted, kept) = (
                np.ascontiguousarray(matcher.values[block]),
                masks(block),
            )
            cells = np.flatnonzero(kept)
            values[part], (rows, columns) = found.take(cells), np.divmod(cells, entries)
            for filled, fact, side in zip(of_trials, facts, cycle([rows + block.start, columns])):
                filled[part] = fact[side]
            searches = zip(found, mated, counted, strict=True)
            return SampleRanks.of((line[which], mate[which]) for line, mate, which in searches)

        ranks = SampleRanks.joined(thread_map(fill, range(len(blocks)), matcher.name))
        probe, entry, *codes = of_trials
        sides = tuple(map(Grouped, codes, (side.names for side in by_sample)))
        trials = cls(matcher.name, values, matcher.kind, probe == entry, probe, entry, thinning)
        return replace(trials, groups=sides, sample_ranks=ranks)

    def sharing_with(self, other: Trials) -> Trials:
        """These trials, holding the other's arrays of labels where they are equal, to save room."""
        equal: dict[str, Any] = {
            name: getattr(other, name)
            for name in _ARRAYS[1:]
            if np.array_equal(getattr(self, name), getattr(other, name))
        }
        return replace(self, **equal)


def _searches(
    matcher: Matcher, rows: np.ndarray, mated: np.ndarray, counted: np.ndarray | bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each probe's counted values, and which are mated, from the arguments of `Trials.of_cells`."""
    values, rows, mated, kept = (
        np.broadcast_to(array, mated.shape).ravel()
        for array in (matcher.values[:], rows, mated, counted)
    )
    cells = (places[kept[places]] for places in rows_by_person(rows))
    return ((values[places], mated[places]) for places in cells)


def trials_of(scores: ScoreSet, matcher: Matcher, share: float = 1) -> Trials | None:
    """The comparisons behind a matcher's searches, or None if it gave ranks or short lists.

    They are thinned to this ``share`` of `MAX_TRIALS`, and the others are never read.
    """
    if matcher.kind == "ranks" or matcher.columns is not None:
        return None
    if matcher.name in scores.unmerged:
        trials = scores.unmerged[matcher.name]
        return trials and replace(trials, kind=matcher.kind)
    probes, columns = matcher.values.shape
    mates = scores.mates
    step = math.ceil(matcher.values.size / (share * MAX_TRIALS))
    row, column = np.arange(probes, dtype=np.int32), np.arange(columns, dtype=np.int32)
    # The diagonals of `Trials.of_cells`, and then the mates that lie on none of them.
    parts = [
        (matcher.values[start::step, start::step], row[start::step, None], column[start::step])
        for start in range(min(step, probes, columns))
    ]
    rows = row[(mates >= 0) & (row % step != mates % step)]
    parts.append((matcher.values[rows, mates[rows]], rows, column[mates[rows]]))
    values, rows, entries = (
        np.concatenate(arrays, axis=None)
        for arrays in zip(*(np.broadcast_arrays(*part) for part in parts), strict=True)
    )
    return cell_trials(
        scores, Matcher(matcher.name, values[None], kind=matcher.kind), rows, entries, step
    )


def cell_trials(
    scores: ScoreSet, matcher: Matcher, rows: np.ndarray, columns: np.ndarray, thinning: int
) -> Trials:
    """The trials of some cells of a set's matrix, whose values are the one row of ``matcher``."""
    mates, size = scores.mates, len(scores.gallery_subjects)
    person = np.where(mates >= 0, mates, size + scores.person).astype(np.int32)[rows]
    groups = () if scores.groups is None else (Grouped.of(scores.groups)[rows],)
    values, is_mated = matcher.values[:][0], person == columns
    searchers = scores.probe_subjects[np.unique(scores.person, return_index=True)[1]]
    trials = Trials(matcher.name, values, matcher.kind, is_mated, person, columns, thinning, groups)
    return replace(trials, people=np.append(scores.gallery_subjects, searchers))
