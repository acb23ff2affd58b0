"""Applying the protocol of a list of 1:1 trials."""

import numpy as np
import pandas as pd

from biocap_core.app.messages import WARNING
from biocap_core.app.protocol.decide import Decided
from biocap_core.app.protocol.exclusions import Persons, barred
from biocap_core.app.protocol.groups import groups_of_trials
from biocap_core.app.protocol.people import linked_groups
from biocap_core.app.protocol.sentence import left_out_clause, trials_sentence
from biocap_core.app.protocol.trial_set import TrialSet
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.comparisons import Comparisons, own_entries
from biocap_core.app.reading.once import once_per_array
from biocap_core.app.reading.patterns import pattern_option
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.tables.ids import as_ids
from biocap_core.data import Provenance
from biocap_core.errors import InputError
from biocap_core.trials import Trials


def trial_set(decided: Decided) -> TrialSet:
    """The trials of each matcher."""
    inputs, request = decided.inputs, decided.request
    matchers = []
    sentence = ""
    probes = (0, 0)
    unnamed: list[tuple[Comparisons, bool]] = []
    for name, table in inputs.items():
        sides, persons = decided.names[name], decided.persons[name]
        are_named = table.mated is None or decided.are_people_named
        rows, columns = table.places
        mated = persons[0][rows] == persons[1][columns]
        counted = np.ones(len(mated), dtype=bool)
        if table.mated is not None:
            counted = ~np.isnan(table.mated)
            if not counted.all():
                request.notes.append(
                    f"{WARNING}{np.sum(~counted):,} trials of {table.source} have no label, and "
                    "were left out."
                )
            mated = table.mated == 1
            if not are_named:
                persons = _linked_people(table, mated, counted, request)
                is_sparse = 3 * _count_distinct(persons[0][rows[mated]]) > 2 * int(mated.sum())
                unnamed.append((table, is_sparse))
        drop_self = decided.protocol.equal_ids_are_one_sample and table.has_ids
        selves, alike = (cells[mated[cells]] for cells in barred(table, persons, drop_self))
        counted[selves] = counted[alike] = False
        _check_both_kinds(table, mated[counted])
        probe, entry = rows[counted], columns[counted]
        names = {"probe": _ids_at(table.probes, probe), "gallery": _ids_at(table.entries, entry)}
        names |= {"person": _as_ids(sides[0])[probe], "gallery_person": _as_ids(sides[1])[entry]}
        if table.folds is not None:
            names["fold"] = as_ids(table.folds)[counted]
        matchers.append(
            Trials(
                name,
                table.values[counted],
                table.kind,
                mated[counted],
                persons[0][probe],
                persons[1][entry],
                groups=groups_of_trials(table, sides[0], counted, request),
                names=names,
            )
        )
        if not sentence:
            left_out = left_out_clause(len(selves), len(alike), request.apart)
            sentence = trials_sentence(matchers[0], are_named, left_out)
            probes = _count_distinct(probe), _count_distinct(rows[counted & mated])
    if unnamed:
        request.notes.append(_unnamed_note(unnamed))
    _note_different_trials(matchers, request.notes)
    go_by_order = len({table.source for table in inputs.values() if not table.has_ids}) > 1
    if go_by_order:
        _refuse_unequal_lists(matchers, inputs)
        request.notes.append("The lists have no IDs, so they are fused row by row.")
    return TrialSet(tuple(matchers), *probes, Provenance(compared=sentence), go_by_order)


@once_per_array
def _as_ids(people: np.ndarray) -> pd.Categorical:
    return as_ids(pd.Series(people, dtype=object))


def _ids_at(side: Roster, places: np.ndarray) -> pd.Categorical:
    if side.index.is_unique:
        return pd.Categorical.from_codes(places, side.index, validate=False)
    return as_ids(side.ids)[places]


def _count_distinct(numbers: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(numbers)))


def _refuse_unequal_lists(matchers: list[Trials], inputs: dict[str, Comparisons]) -> None:
    """Lists without IDs go together by row, which a single missing row would put out of step."""
    split = [trials for trials in matchers if inputs[trials.name].is_trial_list]
    sizes = [(int(trials.mated.sum()), int((~trials.mated).sum())) for trials in split]
    for trials, size in zip(split, sizes, strict=True):
        if size != sizes[0]:
            raise InputError(
                f"{split[0].name} has {sizes[0][0]:,} mated and {sizes[0][1]:,} non-mated scores, "
                f"and {trials.name} {size[0]:,} and {size[1]:,}; without IDs they go together by "
                "order, so give a failed trial a line `nan`, or run each matcher alone"
            )


def _note_different_trials(matchers: list[Trials], notes: list[str]) -> None:
    sizes = {(len(trials.mated), trials.mated.sum()) for trials in matchers}
    if len(sizes) > 1:
        notes.append(
            f"{WARNING}the matchers ran different trials, from {min(sizes)[0]:,} to "
            f"{max(sizes)[0]:,} of them, so their rates cannot be compared."
        )


def new_trials(inputs: dict[str, Comparisons]) -> TrialSet:
    """Trials for a model to decide, row for row as they are listed. Nobody is known to be mated."""
    matchers = []
    for name, table in inputs.items():
        rows, columns = table.places
        names = {"probe": _ids_at(table.probes, rows), "gallery": _ids_at(table.entries, columns)}
        unknown = np.zeros(len(rows), dtype=bool)
        matchers.append(
            Trials(name, table.values[:], table.kind, unknown, rows, columns, names=names)
        )
    return TrialSet(tuple(matchers), len(matchers[0].names["probe"].categories), 0)


def _check_both_kinds(comparisons: Comparisons, mated: np.ndarray) -> None:
    if comparisons.kind == "ranks":
        raise InputError(f"{comparisons.source}: 1:1 trials need scores or distances, not ranks")
    if not comparisons.has_ids and comparisons.mated is None:
        raise InputError(
            f"{comparisons.source}: does not say which of its trials are mated; pass --truth FILE "
            f"for a key, {column_option('mated', 'NAME')} for a column of labels or, if all are "
            "mated, --non-mated FILE for the others"
        )
    if mated.all() or not mated.any():
        raise InputError(
            f"{comparisons.source}: {'every one' if mated.any() else 'none'} of its trials is "
            f"mated, and error rates need both kinds; pass {column_option('mated', 'NAME')} for a "
            f"column of labels, --truth FILE for a key, or {pattern_option(comparisons.probes.ids)}"
        )


def _linked_people(
    comparisons: Comparisons, mated: np.ndarray, judged: np.ndarray, request: Request
) -> Persons:
    """Stand-ins for people who are not named: the groups of samples that mated trials link."""
    rows, columns = comparisons.places
    count = len(comparisons.probes)
    own_entry = own_entries(comparisons)
    none_shared = np.zeros(count, dtype=bool)
    # The two sides may share their IDs, or each have a numbering of their own.
    for shared in (own_entry >= 0 if comparisons.has_ids else none_shared, none_shared):
        first = np.concatenate([rows[mated], np.flatnonzero(shared)])
        second = count + np.concatenate([columns[mated], own_entry[shared]])
        groups = linked_groups(first, second, count + len(comparisons.entries))
        wrongly_linked = (groups[rows] == groups[count + columns]) & judged & ~mated
        if np.sum(wrongly_linked) <= 0.05 * np.sum(~mated):
            break
    else:
        request.notes.append(
            f"{WARNING}in {comparisons.source}, chains of mated trials link many non-mated pairs. "
            "Do its labels really say whether two samples show one person?"
        )
        groups = np.arange(count + len(comparisons.entries))
    return groups[:count], groups[count:]


def _unnamed_note(unnamed: list[tuple[Comparisons, bool]]) -> str:
    """One note for all such inputs. It warns if most of any one's mated trials link no others."""
    first, *others = dict.fromkeys(table.source for table, _ in unnamed)
    subject = f"{first} does not name its"
    if others:
        subject = f"{', '.join([first, *others[:-1]])} and {others[-1]} do not name their"
    have_ids = all(table.has_ids for table, _ in unnamed)
    advice = "name them with --pattern or --labels" if have_ids else "give the trials' IDs"
    prefix = WARNING if any(is_sparse for _, is_sparse in unnamed) else ""
    return (
        f"{prefix}{subject} people, so the intervals resample the groups of samples that mated "
        f"trials link. If a person spans several, they are too narrow: {advice}."
    )
