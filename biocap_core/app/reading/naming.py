"""Completing any `Roster` by --labels, --pattern and --group."""

from dataclasses import replace

import numpy as np
import pandas as pd

from biocap_core.app.messages import WARNING, counted_examples, examples, option_text, with_ids
from biocap_core.app.reading.labels import Labels, header_note
from biocap_core.app.reading.once import once_per_array
from biocap_core.app.reading.patterns import pattern_option, people_by_pattern
from biocap_core.app.reading.reader import Reader
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.tables.ids import plain_whole_numbers, rows_by_id
from biocap_core.errors import InputError

MAX_GROUPS = 100
# R writes NA and pandas nan where a value is missing. "None" may be a real group, as of glasses.
_NO_GROUP = ("NA", "N/A", "n/a", "#N/A", "nan", "NaN")


def with_labels(
    roster: Roster, labels: Labels, what: str, reader: Reader, is_ordered: bool = True
) -> tuple[Roster, np.ndarray]:
    """The roster with what the labels say; and the row of theirs for each sample, or −1.

    ``what`` names the samples in a message. The rows of a long table are not ``is_ordered``.
    """
    rows = rows_by_name(roster, labels)
    if rows is not None and roster.names is not None:
        ids, has_ids = roster.names, True
    elif labels.people_described is not None and roster.names is not None:
        return roster, np.full(len(roster), -1)  # It has a row for each person, and their groups.
    else:
        rows = _rows_by_place(roster, labels, what, reader, is_ordered)
        takes_ids = labels.has_ids and roster.is_numbered and is_ordered
        ids, has_ids = (labels.ids[rows], True) if takes_ids else (roster.ids, roster.has_ids)
    facts = roster.facts
    for fact, values in labels.facts.items():
        facts[fact] = np.where(
            rows >= 0, values[rows], facts.get(fact, None if fact == "people" else "")
        )
    categories = roster.categories | {name: at[rows] for name, at in labels.categories.items()}
    return Roster(ids, **facts, has_ids=has_ids, categories=categories), rows


def rows_by_name(roster: Roster, labels: Labels) -> np.ndarray | None:
    """The row for each sample by its name, or −1; None if the labels do not go by those names."""
    if roster.names is None or not (roster.has_ids or pd.Index(roster.names).is_unique):
        return None
    for ids in (labels.ids,) if labels.has_ids else labels.possible_ids:
        rows = rows_by_id(ids, roster.names)
        # Some positions, or some numbers in a column of another kind, would match by chance.
        needs_all = not labels.has_ids or (roster.has_ids and roster.is_numbered)
        if (rows >= 0).all() if needs_all else (rows >= 0).any():
            return rows
    return None


def _rows_by_place(
    roster: Roster, labels: Labels, what: str, reader: Reader, is_ordered: bool
) -> np.ndarray:
    if is_ordered and not roster.has_ids and set(labels.ids) == set(roster.ids):
        if not labels.is_numbered:
            reader.notes.append(
                f"{WARNING}the IDs of {labels.source} were taken as the places of the {what}, from "
                "0. If the two are in one order, pass --column ignore=NAME for that column."
            )
        return _in_order(labels, len(roster), what, reader)[labels.index.get_indexer(roster.ids)]
    if is_ordered and (roster.is_numbered or not (labels.has_ids and roster.has_ids)):
        return _in_order(labels, len(roster), what, reader)
    if not is_ordered and all(map(str.isdecimal, roster.ids)):
        # Row numbers, as a search library returns them.
        rows = list(map(int, roster.ids))
        first = int(max(rows) == len(labels))
        if first <= min(rows) and max(rows) <= len(labels):
            reader.notes.append(
                f"The IDs of the {what} were taken as rows of {labels.source}, from {first}."
            )
            return np.array(rows) - first
    has = f"the IDs {examples(labels.ids)}" if labels.has_ids else "no column `id`"
    raise InputError(
        f"{labels.source}: has {has}, where the {what} are {examples(roster.ids)}; make them "
        "agree, or name their column with --column id=NAME"
    )


def _in_order(labels: Labels, count: int, what: str, reader: Reader) -> np.ndarray:
    """The rows as they stand, if there is one for each of ``count`` samples."""
    people = labels.people if labels.may_start_with_header else None
    if people is not None and len(labels) == count + 1:
        reader.notes.append(header_note(labels.source, people[0]))
        return np.arange(1, len(labels))
    if len(labels) != count:
        header = "if its first line is a header, make that `person`; or "
        raise InputError(
            f"{labels.source}: has {len(labels):,} rows for the {count:,} {what}; "
            f"{header if len(labels) == count + 1 else ''}give a row for each in their order, or "
            "a column `id` to match them by"
        )
    if people is not None and count > 8 and pd.Index(people[1:]).duplicated(keep=False).all():
        note = (
            f"{WARNING}in {labels.source}, only the first label does not repeat. If it is a "
            "header, a row is missing and the labels are shifted."
        )
        reader.notes.append(with_ids(note, repr(people[0])))
    return np.arange(count)


def with_pattern(roster: Roster, source: str, reader: Reader, are_probes: bool = False) -> Roster:
    """The roster with the people that --pattern finds; the same one if it fits no name."""
    names, pattern = roster.names, reader.pattern
    if pattern is None and roster.people is None:
        pattern = reader.usual_pattern
    if pattern is None or names is None:
        return roster
    people, found = _people_by_pattern(names, pattern, source=source)
    if not (people.any() if reader.pattern else people.all()):
        return roster
    if len(found) == 1 and len(set(names)) > 3 and reader.labelled and not are_probes:
        raise InputError(
            f"{source}: {option_text('pattern', pattern)} makes one person, {max(found)!r}, of "
            f"{examples(names)}; pass another, such as {pattern_option(names)}"
        )
    # A list of file names is no list of people: the pattern has found those in it.
    if not roster.has_ids and pd.Index(names).is_unique:
        return replace(roster, ids=names, people=people, has_ids=True)
    return replace(roster, people=people)


@once_per_array
def _people_by_pattern(
    names: np.ndarray, pattern: str, *, source: str
) -> tuple[np.ndarray, set[str]]:
    """The person in each name, or None; and the distinct people."""
    # With one object for all of a person's samples, comparing them later is quick.
    distinct: dict[str, str | None] = {"": None}
    people = people_by_pattern(names.tolist(), pattern, source)
    shared = np.fromiter(map(distinct.setdefault, people, people), object, len(people))
    return shared, distinct.keys() - {""}


def groups_of(roster: Roster, people: np.ndarray, reader: Reader) -> np.ndarray:
    """Each sample's group: its own, or else that of its person, or ``""``."""
    by_person = np.array([reader.group_of_person.get(person, "") for person in people], object)
    return (
        by_person
        if roster.groups is None
        else np.where(roster.groups != "", roster.groups, by_person)
    )


def checked_groups(values: np.ndarray, ids: np.ndarray, source: str, reader: Reader) -> np.ndarray:
    """The groups of the samples with these IDs, if they are neither none nor too many."""
    values = plain_whole_numbers(np.where(pd.Index(values).isin(_NO_GROUP), "", values))
    option = option_text("group", reader.group)
    groups = sorted(set(values) - {""})
    if not groups:
        raise InputError(
            f"{option}: {source} gives that for no probe; add such a column, or pass --labels "
            f"FILE with the columns {reader.group} and `person` or `id` (and, if the person is "
            'a part of each ID, an option such as --pattern "{person}/*")'
        )
    if len(groups) > MAX_GROUPS:
        raise InputError(
            f"{option}: has {len(groups):,} values, such as {examples(groups)}, and the limit "
            f"is {MAX_GROUPS}; put them into fewer groups, such as bands of age"
        )
    lacking = pd.unique(ids[values == ""])
    if len(lacking):
        what = f"{WARNING}samples without a {reader.group}, which are in no group"
        reader.notes.append(counted_examples(what, lacking))
    spellings = pd.Series(groups, dtype=object)
    twins = spellings[spellings.str.casefold().duplicated(keep=False)]
    if len(twins):
        note = f"{WARNING}two values of {reader.group} that differ only in case are two groups."
        reader.notes.append(with_ids(note, examples(sorted(twins, key=str.casefold)[:2])))
    return values
