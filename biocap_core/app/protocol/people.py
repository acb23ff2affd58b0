"""Who is who across all inputs: each gallery entry's person, and each probe's mate."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import scipy  # Its submodules load on first use, which most inputs never need.

from biocap_core.app.messages import WARNING
from biocap_core.app.reading.comparisons import Comparisons, Truth
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.tables.ids import plain_whole_numbers
from biocap_core.errors import InputError


class People:
    """The people behind the IDs of all inputs together.

    Attributes
    ----------
    of_probe
        Each probe's subject, where the input gives it.
    mate_of
        Each probe's mate by the truth, or None without one.
    """

    def __init__(
        self, inputs: Iterable[Comparisons], truth: Truth | None, notes: list[str]
    ) -> None:
        inputs = list(inputs)
        self.of_probe = by_id(((matcher.source, matcher.probes) for matcher in inputs), "people")
        self._of_entry = by_id(((matcher.source, matcher.entries) for matcher in inputs), "people")
        self._same: dict[str, str] = {}
        self.mate_of: dict[str, str] | None = None
        if truth is not None:
            self._follow(truth.mates_alone(), notes)
            self._check_non_mates(truth)

    def of_entries(self, comparisons: Comparisons) -> np.ndarray:
        """The person in each of a matcher's gallery entries."""
        people = comparisons.entries.people
        if people is None:
            people = renamed(comparisons.entries.ids, self._of_entry)
        return renamed(people, self._same)

    def of_probes(self, comparisons: Comparisons) -> np.ndarray:
        """`sought_by` for a matcher's own probes."""
        probes = comparisons.probes
        if self.mate_of is None and probes.people is not None and _tells(probes, "people"):
            return probes.people
        return self.sought_by(probes.ids)

    def sought_by(self, probes: Iterable[str]) -> np.ndarray:
        """The person whom each probe should find, or ``""``."""
        if self.mate_of is not None:
            return np.array([self.mate_of.get(probe, "") for probe in probes], dtype=object)
        return np.array([self.of_probe.get(probe, probe) for probe in probes], dtype=object)

    def _check_non_mates(self, truth: Truth) -> None:
        """Entries that were joined into a person must not turn a judged non-mate into a hit."""
        if truth.is_mate is None or not self._same:
            return
        others = truth.take(~truth.is_mate)
        people = renamed(renamed(others.mates, self._of_entry), self._same)
        is_wrong = self.sought_by(others.probes) == people
        if is_wrong.any():
            raise InputError(
                f"{truth.source}: judges {others.mates[is_wrong][0]!r} no mate of "
                f"{others.probes[is_wrong][0]!r}, but its other rows make it one person with a "
                "mate. Every mate of a probe must show one person; mend those rows"
            )

    def _follow(self, truth: Truth, notes: list[str]) -> None:
        named = set(truth.mates) - {""}
        subjects = set(self._of_entry.values())
        as_subjects = truth.names_subjects or (
            named <= subjects and not named <= set(self._of_entry)
        )
        mates: dict[str, str] = {}
        # Two entries that are both right for one probe are one person.
        joined = scipy.cluster.hierarchy.DisjointSet()
        for probe, mate in zip(truth.probes, truth.mates, strict=True):
            person = mate if as_subjects else self._of_entry.get(mate, mate)
            earlier = mates.setdefault(probe, person)
            if earlier != person:
                if not (earlier and person):
                    raise InputError(f"{truth.source}: {probe!r} has both a mate and a blank entry")
                joined.add(earlier)
                joined.add(person)
                joined.merge(earlier, person)
        self._same = {entry: min(group) for group in joined.subsets() for entry in group}
        if self._same:
            sizes = Counter(self._same.values())
            listed = Counter(probe for probe, _ in set(zip(truth.probes, truth.mates, strict=True)))
            # A chain of shared entries may give a probe mates that the truth never gave it.
            gains = any(sizes[self._same.get(m, "")] > listed[p] for p, m in mates.items())
            notes.append(
                f"{WARNING if gains else ''}{truth.source} gives some probes several mates, which "
                f"were taken as one person: {len(self._same):,} entries make "
                f"{joined.n_subsets:,} people."
            )
        self.mate_of = {probe: self._same.get(mate, mate) for probe, mate in mates.items()}


def by_id(sides: Iterable[tuple[str, Roster]], fact: str) -> dict[str, str]:
    """One of a roster's `FACTS` for each ID, on which all the inputs must agree."""
    merged: dict[str, str] = {}
    # Matchers often share their arrays, which then need no second look.
    distinct: dict[tuple[int, int], tuple[str, Roster]] = {}
    for source, side in sides:
        if _tells(side, fact):
            distinct.setdefault((id(side.ids), id(getattr(side, fact))), (source, side))
    for source, side in distinct.values():
        facts = getattr(side, fact)
        facts = facts if fact == "people" else plain_whole_numbers(facts)
        for sample, value in zip(side.ids.tolist(), facts.tolist(), strict=True):
            if (value or fact == "people") and merged.setdefault(sample, value) != value:
                what = "person" if fact == "people" else fact[:-1]
                raise InputError(
                    f"{source}: {sample!r} has the {what} {value!r} here, and "
                    f"{merged[sample]!r} elsewhere"
                )
    return merged


def _tells(side: Roster, fact: str) -> bool:
    """A table that names people alone repeats them as its IDs, which says nothing of others'."""
    facts = getattr(side, fact)
    return facts is not None and not (fact == "people" and np.array_equal(side.ids, facts))


def linked_groups(first: np.ndarray, second: np.ndarray, samples: int) -> np.ndarray:
    """A number for each of the samples, shared by those that some chain of these pairs links."""
    links = scipy.sparse.coo_array((np.ones(len(first)), (first, second)), (samples, samples))
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1]


def people_by_links(ids: np.ndarray, truth: Truth) -> dict[str, str]:
    """For samples that are all compared with each other: the person in each, named by a sample."""
    truth = truth.mates_alone()
    if truth.names_subjects or not set(truth.mates) & set(ids):
        named = dict(zip(truth.probes, truth.mates, strict=True))
        return {sample: named.get(sample) or sample for sample in ids}
    known = pd.Index(sorted(set(ids).union(truth.probes, truth.mates) - {""}), dtype=object)
    first, second = (
        known.get_indexer(side[truth.mates != ""]) for side in (truth.probes, truth.mates)
    )
    groups = linked_groups(first, second, len(known))
    return dict(zip(known, known[np.unique(groups, return_index=True)[1]][groups], strict=True))


def renamed(ids: np.ndarray, names: Mapping[str, str]) -> np.ndarray:
    """The IDs, with each that ``names`` holds replaced by its value."""
    return np.array([names.get(name, name) for name in ids], dtype=object) if names else ids
