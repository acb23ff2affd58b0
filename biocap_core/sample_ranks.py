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
            counts.append(_places(failures_as_nan(given), is_mate))
            entries = max(entries, len(given))
        search = np.repeat(np.arange(len(counts), dtype=np.int32), [len(c[0]) for c in counts])
        higher, level, lower = np.hstack([np.empty((3, 0), np.int32), *counts])
        return cls(search, higher, level, lower, entries)

    @classmethod
    def joined(cls, parts: Sequence[SampleRanks]) -> SampleRanks:
        """The searches of all the parts, one part after another."""
        starts = np.cumsum([0, *(part.search.max(initial=-1) + 1 for part in parts)]).tolist()
        return cls(
            np.concatenate([part.search + at for part, at in zip(parts, starts, strict=False)]),
            np.concatenate([part.higher for part in parts]),
            np.concatenate([part.level for part in parts]),
            np.concatenate([part.lower for part in parts]),
            max(part.entries for part in parts),
        )


def _places(values: np.ndarray, is_mate: np.ndarray) -> np.ndarray:
    """Counts[3, mate] of the finite values that are higher than, level with and lower than each."""
    mates = values[is_mate]
    is_scored, scored = np.isfinite(mates), np.count_nonzero(np.isfinite(values))
    low, high = mates[is_scored].min(initial=np.inf), mates[is_scored].max(initial=-np.inf)
    # Only those between the mates need sorting, and they are few if the matcher is any good.
    between = np.sort(values.compress((values >= low) & (values <= high)))
    below = np.count_nonzero(values < low)
    lower, up_to = (
        np.where(is_scored, below + between.searchsorted(mates, side), scored)
        for side in ("left", "right")
    )
    return np.array([scored - up_to, up_to - lower, lower], np.int32)
