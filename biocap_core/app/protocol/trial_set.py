"""Several matchers' lists of 1:1 trials, and how their rows go together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from biocap_core.app.options.values import SIDES
from biocap_core.app.reading.once import once_per_array
from biocap_core.data import Provenance
from biocap_core.trials import Trials


@dataclass(frozen=True, eq=False)
class TrialSet:
    """What several matchers returned for a list of 1:1 trials, which holds no search.

    Attributes
    ----------
    probes, mated_probes
        The number of distinct probes, and of those among them with a mated trial.
    go_by_order
        Whether the matchers' trials are in different files without IDs, and so are paired by row.
    """

    matchers: tuple[Trials, ...]
    probes: int
    mated_probes: int
    provenance: Provenance = field(default_factory=Provenance)
    go_by_order: bool = False

    def aligned(self) -> list[Trials]:
        """Each matcher's trials among those that all ran with the same label, in one order."""
        first, *others = self.matchers
        rows = np.array(
            [np.arange(len(first.mated)), *(_rows_of(first, trials) for trials in others)]
        )
        rows = rows[:, (rows >= 0).all(axis=0)]
        shared = first.take(rows[0])
        return [
            replace(shared, name=trials.name, values=trials.values[places], kind=trials.kind)
            for trials, places in zip(self.matchers, rows, strict=True)
        ]

    def united(self) -> list[Trials]:
        """Each matcher on the trials of any, in the order of the lists; NaN where it has none."""
        every, *others = self.matchers
        for trials in others:
            more = trials.take(_rows_of(trials, every) < 0)
            union = pd.api.types.union_categoricals
            names = {side: union([every.names[side], more.names[side]]) for side in SIDES}
            every = replace(Trials.joined([every, more]), names=names)
        return [
            replace(
                every,
                name=matcher.name,
                kind=matcher.kind,
                values=np.append(matcher.values, np.nan)[_rows_of(every, matcher)],
            )
            for matcher in self.matchers
        ]


def _rows_of(wanted: Trials, trials: Trials) -> np.ndarray:
    """Where each of the ``wanted`` trials is among ``trials``, or −1. The sides may be swapped."""
    if _are_in_step(wanted, trials):
        return np.arange(len(wanted.mated))
    ids = (listed.names[side].categories for listed in (wanted, trials) for side in SIDES)
    known = pd.Index(pd.unique(np.concatenate(list(ids))))

    def keys(listed: Trials, sides: Sequence[str]) -> pd.MultiIndex:
        first, second = (
            known.get_indexer(listed.names[side].categories)[listed.names[side].codes]
            for side in sides
        )
        pairs = pd.Series(2 * (first * len(known) + second) + listed.mated)
        # A pair that a list repeats goes with its repeat in the other.
        return pd.MultiIndex.from_arrays([pairs, pairs.groupby(pairs).cumcount()])

    sought = keys(wanted, SIDES)
    rows = keys(trials, SIDES).get_indexer(sought)
    if (rows < 0).any():
        swapped = keys(trials, SIDES[::-1]).get_indexer(sought)
        rows = np.where((rows < 0) & ~np.isin(swapped, rows), swapped, rows)
    return rows


def _are_in_step(first: Trials, second: Trials) -> bool:
    """Whether two lists are plainly the same trials in the same order, as most are."""
    return np.array_equal(first.mated, second.mated) and all(
        np.array_equal(first.names[side].codes, second.names[side].codes)
        and first.names[side].categories.equals(second.names[side].categories)
        for side in SIDES
    )


@once_per_array
def person_numbers(probes: np.ndarray, entries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the people named on both sides alike. Each ``""`` is a stranger of their own."""
    names = np.concatenate([probes, entries]).astype(object)
    numbers, distinct = pd.factorize(names)
    strangers = np.flatnonzero(np.append(distinct == "", False)[numbers])
    numbers[strangers] = len(distinct) + np.arange(len(strangers))
    return numbers[: len(probes)].astype(np.int32), numbers[len(probes) :].astype(np.int32)
