"""Where each mate stands among a gallery's samples, before a person's samples are merged."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from biocap_core.data import failures_as_nan


@dataclass(frozen=True, eq=False)
class SampleRanks:
    """A row for each mated comparison. Every array has shape (mated comparisons,).

    Attributes
    ----------
    search
        Which search it is in, from 0. Searches without a mate have no number.
    higher, level, lower
        How many of that search's values are above its own, equal to it (itself included) and below
        it. Which of those rank first is left open, as a matcher may yet be declared a distance.
        ``level`` is 0 if the comparison failed.
    entries
        The most samples that any search was compared with.
    """

    search: np.ndarray
    higher: np.ndarray
    level: np.ndarray
    lower: np.ndarray
    entries: int

    @classmethod
    def of(cls, searches: Iterable[tuple[np.ndarray, np.ndarray]]) -> SampleRanks:
        """Count in each search, given as its ``values[entry]`` and a mask of its mates."""
        counts: list[np.ndarray] = []
        entries = 0
        for given, is_mate in searches:
            if not is_mate.any():
                continue
            values = failures_as_nan(given)
            is_scored, mates = np.isfinite(values), values[is_mate]
            ordered = np.sort(values[is_scored])
            lower, up_to = (np.searchsorted(ordered, mates, side) for side in ("left", "right"))
            rows = np.full(len(mates), len(counts)), len(ordered) - up_to, up_to - lower, lower
            counts.append(np.array(rows))
            entries = max(entries, len(values))
        search, higher, level, lower = np.hstack([np.empty((4, 0), int), *counts])
        return cls(search, higher, level, lower, entries)

    @classmethod
    def joined(cls, parts: Sequence[SampleRanks]) -> SampleRanks:
        """The searches of all the parts, one part after another."""
        starts = np.cumsum([0, *(part.search.max(initial=-1) + 1 for part in parts)])
        return cls(
            np.concatenate([part.search + at for part, at in zip(parts, starts, strict=False)]),
            np.concatenate([part.higher for part in parts]),
            np.concatenate([part.level for part in parts]),
            np.concatenate([part.lower for part in parts]),
            max(part.entries for part in parts),
        )
