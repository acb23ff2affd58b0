"""The rates of each group of probes: at a threshold of its own, and at everybody's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from biocap_core.data import rows_by_person
from biocap_core.evaluation.intervals import Estimate, hit_rate, rate_within
from biocap_core.evaluation.open_set import Searches
from biocap_core.evaluation.operating_point import (
    OperatingPoint,
    non_mated_searches,
    operating_point,
)
from biocap_core.evaluation.verification import Verification, rates_at, verification
from biocap_core.parallel import thread_map
from biocap_core.trials import Grouped, Trials


@dataclass(frozen=True, eq=False)
class GroupSearches:
    """A group's probes in the whole gallery. A rate that they cannot support is None.

    Attributes
    ----------
    operating_point
        With a threshold set for this group alone.
    fpir, fnir
        At the shared threshold.
    """

    probes: int
    people: int
    rank1: Estimate | None
    operating_point: OperatingPoint | None = None
    fpir: Estimate | None = None
    fnir: Estimate | None = None


@dataclass(frozen=True, eq=False)
class GroupTrials:
    """The comparisons of a group's probes. A rate that they cannot support is None.

    Attributes
    ----------
    verification
        With thresholds set for this group alone.
    people
        How many have a sample in the group.
    fmr, fnmr
        At the shared threshold of the first FMR.
    fmr_within
        The FMR of pairs of two people who are both in the group, and so tend to be more alike.
    """

    verification: Verification | None
    people: int = 0
    fmr: Estimate | None = None
    fnmr: Estimate | None = None
    fmr_within: Estimate | None = None


def _in_order(groups: Iterable[str]) -> list[str]:
    """Each name once, with 9 before 10."""
    return sorted(set(groups) - {""}, key=lambda name: name.zfill(20) if name.isdigit() else name)


def searches_by_group(
    searches: Searches, shared: OperatingPoint | None, seed: int
) -> dict[str, GroupSearches]:
    """Each group's rates, by its name; ``shared`` is the operating point of all the searches."""
    groups = {}
    is_used = non_mated_searches(searches, shared.fpir) if shared else None
    # No group's rate needs the lower scores, which would be slow to copy.
    searches = replace(searches, non_mated_scores=None, rivals=None)
    for name in _in_order(searches.probes.group):
        is_member = searches.probes.group == name
        of_group = searches.of_probes(is_member)
        ranks, probes = of_group.ranks, of_group.probes
        rank1 = rate_within(ranks, 1, seed) if len(ranks.person) else None
        point = shared and operating_point(of_group, shared.fpir, seed)
        fpir = fnir = None
        if shared and shared.threshold is not None and is_used is not None:
            used = probes[is_used[is_member]]
            # At a threshold that is given, the interval alone shows how little a few searches say.
            if len(used) >= shared.people_needed:
                alarms = (used.rival_score >= shared.threshold).astype(float)
                fpir = hit_rate(alarms, used.person, seed)
            if rank1:
                misses = 1 - ranks.hits() * (of_group.mate_scores >= shared.threshold)
                fnir = hit_rate(misses, ranks.person, seed)
        groups[name] = GroupSearches(len(probes), probes.people, rank1, point, fpir, fnir)
    return groups


def trials_by_group(trials: Trials, shared: Verification, seed: int) -> dict[str, GroupTrials]:
    """Each group's rates, by its name; ``shared`` has the rates of all the trials."""
    fmrs: Sequence[float] = [point.fmr for point in shared.fnmr_at_fmr]
    rows = [_rows_by_group(side) for side in trials.groups]
    people_in: dict[str, np.ndarray] = {}
    for by_name, person in zip(rows, (trials.probe_person, trials.gallery_person), strict=False):
        for name, places in by_name.items():
            present = np.flatnonzero(np.bincount(person[places]))
            people_in[name] = np.union1d(people_in.get(name, present), present)
    memberships = np.bincount(np.concatenate([np.empty(0, int), *people_in.values()]))

    def measured(name: str) -> GroupTrials:
        sides = [by_name[name] for by_name in rows if name in by_name]
        of_group = trials.take(np.union1d(*sides) if len(sides) > 1 else sides[0])
        rates, inside = verification(of_group, fmrs, seed), people_in[name]
        threshold = shared.fnmr_at_fmr[0].threshold
        if threshold is None:
            return GroupTrials(rates, len(inside))
        # A person is in the group if all their samples are.
        members = inside[memberships[inside] == 1]
        within = of_group.take(
            np.isin(of_group.probe_person, members) & np.isin(of_group.gallery_person, members)
        )
        fmr, fnmr = rates_at(of_group, threshold, seed)
        if np.sum(~of_group.mated) < 1 / fmrs[0]:
            fmr = None
        is_enough = np.sum(~within.mated) >= 1 / fmrs[0]
        fmr_within = rates_at(within, threshold, seed)[0] if is_enough else None
        return GroupTrials(rates, len(inside), fmr, fnmr, fmr_within)

    names = _in_order(people_in)
    return dict(zip(names, thread_map(measured, names, "Groups"), strict=True))


def _rows_by_group(side: Grouped) -> dict[str, np.ndarray]:
    """The trials of each group that has any, from one sort."""
    named = zip(side.names, rows_by_person(side.codes), strict=False)
    return {name: rows for name, rows in named if len(rows)}
