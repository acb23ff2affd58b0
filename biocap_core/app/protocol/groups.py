"""The group of each probe or trial, for --group."""

from dataclasses import replace

import numpy as np
import pandas as pd

from biocap_core.app.messages import examples
from biocap_core.app.protocol.people import by_id
from biocap_core.app.reading.comparisons import Comparisons
from biocap_core.app.reading.naming import checked_groups, groups_of
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.roster import Roster
from biocap_core.errors import InputError
from biocap_core.trials import Grouped


def with_probes_groups(
    inputs: dict[str, Comparisons], request: Request, are_trials: bool
) -> dict[str, Comparisons]:
    """Give each probe its group, from whichever input has it. Only trials keep a value a row."""
    if request.group is None:
        return inputs
    rosters = [
        (matcher.source, _probes_of(matcher, request, are_trials))
        for matcher in inputs.values()
        if matcher.has_ids
    ]
    known = by_id(rosters, "groups")

    def grouped(matcher: Comparisons) -> Comparisons:
        groups = np.array([known.get(probe, "") for probe in matcher.probes.ids], object)
        probes = replace(matcher.probes, groups=groups) if matcher.has_ids else matcher.probes
        return replace(matcher, probes=probes, groups=matcher.groups if are_trials else None)

    return {name: grouped(matcher) for name, matcher in inputs.items()}


def _probes_of(matcher: Comparisons, request: Request, are_trials: bool) -> Roster:
    if matcher.groups is None:
        return matcher.probes
    rows = pd.DataFrame({"probe": matcher.places[0], "group": matcher.groups}).drop_duplicates()
    rows = rows[rows.group != ""]
    if rows.probe.is_unique:
        return Roster(matcher.probes.ids[rows.probe], groups=rows.group.to_numpy(object))
    if are_trials:
        return matcher.probes
    row, column = rows.probe[rows.probe.duplicated()].iloc[0], request.group
    raise InputError(
        f"{matcher.source}: probe {matcher.probes.ids[row]!r} has several values of {column} "
        f"({examples(rows.group[rows.probe == row])}), and a search can be in one group alone; "
        f"make them agree, or give the probe's own in a column probe_{column}"
    )


def groups_of_probes(
    ids: np.ndarray, people: np.ndarray, inputs: list[Comparisons], request: Request
) -> np.ndarray:
    """The checked group of each of these probes of a search."""
    known = by_id(((matcher.source, matcher.probes) for matcher in inputs), "groups")
    roster = Roster(ids, groups=np.array([known.get(probe, "") for probe in ids], object))
    return checked_groups(groups_of(roster, people, request), ids, inputs[0].source, request)


def groups_of_trials(
    comparisons: Comparisons, people: np.ndarray, counted: np.ndarray, request: Request
) -> tuple[Grouped, ...]:
    """`Trials.groups` for the ``counted`` rows, from the ``people`` in the probes."""
    if request.group is None:
        return ()
    rows = comparisons.places[0][counted]
    values = groups_of(comparisons.probes, people, request)[rows]
    values = values if comparisons.groups is None else comparisons.groups[counted]
    ids = comparisons.probes.ids[rows]
    return (Grouped.of(checked_groups(values, ids, comparisons.source, request)),)
