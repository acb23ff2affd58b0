"""One matcher's output, and the truth, as files gave them. IDs are arrays of ``str`` objects."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from biocap_core.app.options.limits import Limits
from biocap_core.app.reading.lazy_matrix import Values, picked
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.tables import Field
from biocap_core.app.reading.tables.ids import id_text
from biocap_core.data import Kind, Matcher, turns

#: How it is known which side holds the probes: by columns' names, by a format's order, or not.
Sides = Literal["named", "by position", "unknown"]


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Values between P probes and G gallery entries.

    Attributes
    ----------
    source
        What messages call the input.
    values : ndarray, shape (P, G), or (rows,) for a long table
        A matrix may be mapped or a `LazyMatrix`, and too large to copy or to have a mask.
    cells
        For a long table, the position in ``probes`` and in ``entries`` of each value.
    column, heading
        The matcher's name, where one input holds several; and what --column calls its column.
    mated : ndarray like ``values``, or None
        What the input's own label says of each comparison: 1, 0, or NaN for nothing.
    label_name, label_is_stated
        That label's column, and whether --column named it.
    first_column
        In a table with no header and two columns of IDs, the side that is read from the first.
    is_ranked
        Whether the table has a column of ranks or of "candidates", as candidate lists do.
    is_trial_list
        Whether the form of the input shows that it holds 1:1 trials.
    is_keyed
        Whether its trials have met their labels by order already.
    has_ids
        False for a bare list of scores, in which each row has a probe and an entry of its own.
    has_one_roster
        Whether one list names the samples of both sides; None if only their IDs can tell.
    is_symmetric
        Whether both sides are the same samples in one order, with one score a pair.
    repeats_pairs
        Whether a table that names its gallery by person has several rows for some pair.
    groups, folds : ndarray like ``values``, or None
        A long table's column that --group names, and that of each trial's fold.
    other_flags
        The columns of yes and no that have no role, by name, as long as all the rows are here.
    row_ids
        In a list whose samples have no IDs, any column that numbers or names its rows.
    """

    source: str
    probes: Roster
    entries: Roster
    values: Values
    kind: Kind = "scores"
    cells: tuple[np.ndarray, np.ndarray] | None = None
    column: str | None = None
    heading: str = "NAME"
    mated: np.ndarray | None = None
    label_name: str = ""
    label_is_stated: bool = False
    sides: Sides = "named"
    first_column: str | None = None
    is_ranked: bool = False
    is_trial_list: bool = False
    is_keyed: bool = False
    has_ids: bool = True
    has_one_roster: bool | None = None
    is_symmetric: bool = False
    repeats_pairs: bool = False
    groups: np.ndarray | None = None
    folds: np.ndarray | None = None
    other_flags: Mapping[str, np.ndarray] = field(default_factory=dict)
    row_ids: Field | None = None

    @classmethod
    def of_matrix(cls, source: str, values: np.ndarray) -> Comparisons:
        """A bare matrix of shape (probes, gallery)."""
        probes, entries = map(Roster.numbered, values.shape)
        return cls(source, probes, entries, values)

    @classmethod
    def of_list(cls, source: str, values: np.ndarray) -> Comparisons:
        """A bare list of scores."""
        rows, samples = np.arange(len(values)), Roster.numbered(len(values))
        return cls(source, samples, samples, values, cells=(rows, rows), has_ids=False)

    @classmethod
    def of_named_trials(cls, source: str, names: np.ndarray, values: np.ndarray) -> Comparisons:
        """Trials that each have a name, but whose samples have none."""
        sides, rows = map(Roster, sides_of_trials(names)), np.arange(len(values))
        return cls(source, next(sides), next(sides), values, cells=(rows, rows), is_trial_list=True)

    @property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """The probe and the entry of each value, as arrays that broadcast to their shape."""
        return self.cells or (np.arange(len(self.probes))[:, None], np.arange(len(self.entries)))

    @property
    def by_row(self) -> dict[str, Any]:
        """Those of ``mated``, ``groups`` and ``folds`` that are known."""
        facts = {"mated": self.mated, "groups": self.groups, "folds": self.folds}
        return {name: values for name, values in facts.items() if values is not None}

    @property
    def ids_are_shared(self) -> bool:
        """Whether equal IDs mean anything. Sides that each count from 0 or 1 are two numberings."""
        if self.has_one_roster is None:
            return not (self.probes.is_counted and self.entries.is_counted)
        return self.has_one_roster

    @property
    def coverage(self) -> float:
        """The share of all pairs of a probe and an entry that have a cell."""
        return self.values.size / (len(self.probes) * len(self.entries))

    def cells_where_equal(self, of_probes: np.ndarray, of_entries: np.ndarray) -> np.ndarray:
        """The cells whose probe and entry have one key, such as their person.

        They are given as rising positions in the flattened values.
        """
        if self.cells is not None:
            return np.flatnonzero(of_probes[self.cells[0]] == of_entries[self.cells[1]])
        order = np.argsort(of_entries, kind="stable")
        first, last = (np.searchsorted(of_entries[order], of_probes, s) for s in ("left", "right"))
        rows = np.repeat(np.arange(len(of_probes)), last - first)
        return rows * len(of_entries) + order[first[rows] + turns(rows)]

    def at(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The probe, the entry and the value of each of these positions in the flattened values."""
        if self.cells is not None:
            return self.cells[0][cells], self.cells[1][cells], self.values[cells]
        rows, columns = np.divmod(cells, len(self.entries))
        return rows, columns, self.values[rows, columns]

    def oriented(self, name: str, values: np.ndarray) -> np.ndarray:
        """Some of the values, so that higher is better and a failure is NaN."""
        if not values.size:
            return values.astype(float)
        return Matcher(name, values.reshape(1, -1), kind=self.kind).read().reshape(values.shape)

    def transposed(self) -> Comparisons:
        """The comparisons with the probes as the gallery, and the gallery as the probes."""
        return replace(
            self,
            probes=self.entries,
            entries=self.probes,
            values=self.values.T,
            first_column={"probe": "gallery", "gallery": "probe"}.get(self.first_column or ""),
            cells=self.cells and self.cells[::-1],
            mated=None if self.mated is None else self.mated.T,
        )

    def of_samples(self, probes: np.ndarray, entries: np.ndarray) -> Comparisons:
        """The comparisons between the probes and the entries that these masks keep."""
        if probes.all() and entries.all():
            return self
        sides = replace(self, probes=self.probes.take(probes), entries=self.entries.take(entries))
        if self.cells is None:
            values = picked(self.values, np.flatnonzero(probes), np.flatnonzero(entries))
            facts = {name: fact[np.ix_(probes, entries)] for name, fact in self.by_row.items()}
            return replace(sides, values=values, other_flags={}, **facts)
        rows, columns = self.cells
        cells = (np.cumsum(probes) - 1)[rows], (np.cumsum(entries) - 1)[columns]
        return replace(sides, cells=cells).of_values(probes[rows] & entries[columns])

    def of_values(self, which: np.ndarray | tuple[np.ndarray, ...]) -> Comparisons:
        """The comparisons ``values[which]`` alone. The sides stay as they are."""
        return replace(
            self,
            values=self.values[which],
            cells=self.cells and (self.cells[0][which], self.cells[1][which]),
            other_flags={},
            **{name: values[which] for name, values in self.by_row.items()},
        )

    def as_table(self) -> Comparisons:
        """A long table. A matrix's empty cells get no row."""
        if self.cells is not None:
            return self
        rows, columns = np.nonzero(~np.isnan(self.values[:]))
        return replace(self.of_values((rows, columns)), cells=(rows, columns))

    def as_matrix(self, limits: Limits) -> Comparisons:
        """A matrix, with NaN for each pair that a long table lacks, and without its label."""
        if self.cells is None:
            return self
        limits.check_cells(len(self.probes) * len(self.entries), self.source)
        values = np.full((len(self.probes), len(self.entries)), np.nan)
        values[self.cells] = self.values
        return replace(self, values=values, cells=None, mated=None)


@dataclass(frozen=True, eq=False)
class IgnoredTrials:
    """A mask over all the rows of a key, and the two IDs of each row in it, if the key has IDs."""

    rows: np.ndarray
    pairs: tuple[np.ndarray, np.ndarray] | None


@dataclass(frozen=True, eq=False)
class Truth:
    """Pairs of a probe and its mate, where ``""`` is no mate. Every array has shape (pairs,).

    Attributes
    ----------
    is_mate : ndarray of bool, or None
        For a key, which also lists pairs that are not mated.
    names_subjects
        Whether the mates are people, not gallery IDs.
    has_ids
        False for a bare list of labels, which go with the scores by their order.
    person_of
        The person in each sample, where the key's format tells.
    is_kaldi
        Whether it is in Kaldi's layout, so that the scores too have the enrolled sample first.
    ignored
        A key's trials that --ignore names, such as attacks, whose scores are to be left out too.
    folds, groups
        The fold and the --group of each pair, where the key has such a column. LFW's has folds.
    row_ids
        Any column that numbers the rows of a key, those that are ``ignored`` included.
    """

    source: str
    probes: np.ndarray
    mates: np.ndarray
    is_mate: np.ndarray | None = None
    names_subjects: bool = False
    has_ids: bool = True
    person_of: Mapping[str, str] | None = None
    is_kaldi: bool = False
    ignored: IgnoredTrials | None = None
    folds: np.ndarray | None = None
    groups: np.ndarray | None = None
    row_ids: Field | None = None

    @classmethod
    def of_mapping(cls, mates: Mapping) -> Truth:
        """The truth in a mapping from each probe to its mate."""
        probes = np.array(list(map(id_text, mates)), object)
        return cls("truth", probes, np.array(list(map(id_text, mates.values())), object))

    def take(self, which: np.ndarray) -> Truth:
        """These pairs alone."""
        facts = {
            name: vars(self)[name] for name in ("probes", "mates", "is_mate", "folds", "groups")
        }
        return replace(
            self, **{name: fact[which] for name, fact in facts.items() if fact is not None}
        )

    def mates_alone(self) -> Truth:
        """The truth without its judged non-mates. A probe that has nothing else has no mate."""
        if self.is_mate is None:
            return self
        mated = self.take(self.is_mate)
        unmated = pd.Index(self.probes).difference(mated.probes).to_numpy(object)
        mates = np.append(mated.mates, np.full(len(unmated), "", object))
        probes = np.append(mated.probes, unmated)
        return replace(self, probes=probes, mates=mates, is_mate=None, folds=None, groups=None)


def sides_of_trials(names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """IDs for the two samples of trials that only have names, so that files meet by those."""
    return names, "reference of " + names


def own_entries(comparisons: Comparisons) -> np.ndarray:
    """For each probe, the gallery entry with its ID, or −1. IDs that repeat name no sample."""
    return comparisons.entries.places_of(comparisons.probes)


def sharing_ids(matcher: Comparisons, other: Comparisons) -> Comparisons:
    """The matcher with the other's own arrays of IDs where they are equal, to share the work."""
    probes, entries = (
        replace(side, ids=known.ids) if np.array_equal(side.ids, known.ids) else side
        for side, known in ((matcher.probes, other.probes), (matcher.entries, other.entries))
    )
    return replace(matcher, probes=probes, entries=entries)
