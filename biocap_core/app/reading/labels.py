"""The option --labels: a table about the samples, read as a `Roster`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biocap_core.app.messages import examples, with_ids
from biocap_core.app.options.values import SIDES
from biocap_core.app.reading import contents
from biocap_core.app.reading.attacks import attack_rows
from biocap_core.app.reading.files import content_suffix, load_npy, one_path
from biocap_core.app.reading.leftovers import refuse_mixed_samples
from biocap_core.app.reading.names import CIRCUMSTANCES, joined, words
from biocap_core.app.reading.reader import Reader
from biocap_core.app.reading.roles import Roles, Usual, resolve
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.tables import Field, Table
from biocap_core.app.reading.tables.ids import as_texts, plain_whole_numbers
from biocap_core.app.reading.tables.numbers import is_number
from biocap_core.app.reading.tables.sheets import SHEET_SUFFIXES
from biocap_core.app.reading.vocabulary import LABELS, LABELS_HEADER_NAMES, SIDES_AND_ATTACKS
from biocap_core.errors import InputError

_PLACES_OF_SAMPLES = joined("embedding emb feature vector array", "index idx row")


@dataclass(frozen=True, eq=False)
class Labels(Roster):
    """A roster from a file of its own, which is yet to be matched to the samples.

    Attributes
    ----------
    may_start_with_header
        Whether the first row could be a column's name, which only the number of samples can tell.
    possible_ids
        Columns that are not named as IDs are, and are taken for them if they have every sample's.
    is_attack
        The rows that --ignore leaves out by their type of attack.
    """

    source: str = "labels"
    may_start_with_header: bool = False
    possible_ids: tuple[np.ndarray, ...] = ()
    is_attack: np.ndarray | None = None

    @property
    def people_described(self) -> np.ndarray | None:
        """The one column of names, if the table could give a group for each person."""
        if self.groups is None or (self.people is not None and self.has_ids):
            return None
        names = self.names
        return names if names is not None and pd.Index(names).is_unique else None


def label_sources(labels: Any) -> dict[str, Any]:
    """The checked option as paths or data, by ``"probe"``, ``"gallery"``, or ``""`` for both."""
    pairs: list[tuple[str, Any]] = [("", labels)]
    if isinstance(labels, Mapping) and set(labels) <= set(SIDES):
        pairs = list(labels.items())
    elif isinstance(labels, list) and len(labels) <= len(SIDES):
        pairs = [
            text.split("=", 1) if text.split("=")[0] in SIDES else ("", text) for text in labels
        ]
    if len(dict(pairs)) < len(pairs):
        raise InputError(
            "--labels is given twice; for two files, write probe=FILE and gallery=FILE"
        )
    return {
        side: one_path(source) if isinstance(source, str | os.PathLike) else source
        for side, source in pairs
    }


def read_labels(source: Any, reader: Reader, of_samples: bool = False) -> Labels:
    """A table, a list or array of people in order, or a dict or Series of them by ID.

    Only the labels ``of_samples``, and not those of scores, may give sides and attacks.
    """
    name = str(source) if isinstance(source, Path) else "labels"
    labels = replace(_as_written(source, name, reader, of_samples), source=name)
    if labels.people is not None:
        labels = replace(labels, people=plain_whole_numbers(labels.people))
    labels = _distinct(labels)
    people = labels.people_described
    if people is not None and labels.groups is not None:
        reader.group_of_person.update(zip(people, plain_whole_numbers(labels.groups), strict=True))
    return labels


def header_note(source: str, first_line: str) -> str:
    """The note for a list of labels whose first line was none."""
    return with_ids(f"{source}: its first line was taken as a header.", repr(first_line))


def _as_written(source: Any, name: str, reader: Reader, of_samples: bool) -> Labels:
    if isinstance(source, Path) and source.suffix.lower() == ".npy":
        source = load_npy(source, reader.limits)
    if isinstance(source, Mapping):
        return Labels(as_texts(list(source)), as_texts(list(source.values())))
    if isinstance(source, pd.Series) and source.index.dtype.kind not in "iu":
        return Labels(as_texts(source.index), as_texts(source))
    if not isinstance(source, Path | pd.DataFrame):
        people = np.squeeze(np.asarray(source, dtype=object))
        if people.ndim != 1:
            raise InputError(f"{name}: must hold one person a sample, not the shape {people.shape}")
        return Labels.numbered(len(people), as_texts(people))
    if isinstance(source, pd.DataFrame) and source.index.dtype.kind not in "iu":
        source = source.reset_index(names=source.index.name or "id", allow_duplicates=True)
    table = reader.table(source, LABELS_HEADER_NAMES, name)
    if isinstance(source, Path) and table.first_row is not None:
        known = reader.opener(LABELS_HEADER_NAMES).names
        if table.first_row[0] and not any(column.key in known for column in table.fields):
            return _without_header(table, source, reader)
        if sum(map(bool, table.header)) == 1 and table.first_row[0]:
            table = _lines(table, source, reader)
    return _by_header(table, reader, of_samples)


def _lines(table: Table, path: Path, reader: Reader) -> Table:
    """The file with each line as one name, which may hold spaces and commas."""
    return table if content_suffix(path) in SHEET_SUFFIXES else reader.opener(()).lines(path)


def _by_header(table: Table, reader: Reader, of_samples: bool) -> Labels:
    vocabulary = LABELS.with_first(*reader.facts)
    if of_samples:
        stated, usual = (*LABELS.stated, "side"), (*vocabulary.usual, *SIDES_AND_ATTACKS)
        vocabulary = replace(vocabulary, stated=stated, usual=usual)
    roles = resolve(table, vocabulary, reader.columns)
    # pandas' own numbering, under no name, may be that of a table that was shuffled since.
    roles.follow([Usual("id", {""}, contents.text, "any")])
    roles.follow([Usual("id", _PLACES_OF_SAMPLES, contents.distinct, "any")])
    is_for_a_fact = "setting" in roles or "side" in roles or ("group" in roles and "id" in roles)
    if is_for_a_fact:
        roles.follow([Usual("person", {"name"})])
    else:
        roles.follow([Usual("person", None, _could_name_people)])
    if "person" not in roles and "id" in roles and not roles["id"].is_unique:
        roles.places["person"] = roles.places.pop("id")
    if not roles.places.keys() - {"ignore"}:
        raise InputError(f"{table.name}: none of {examples(table.header, 8)} is a column `person`")
    if of_samples and reader.labelled:
        refuse_mixed_samples(roles)
    spare = () if "id" in roles else filter(contents.distinct, roles.free[:12])
    return _of_roles(roles, reader, possible_ids=tuple(column.texts for column in spare))


def _could_name_people(column: Field) -> bool:
    return bool(column.key) and CIRCUMSTANCES.isdisjoint(words(column.name))


def _without_header(table: Table, path: Path, reader: Reader) -> Labels:
    roles = resolve(replace(table.headerless(), fault=None), LABELS, reader.columns)
    if "person" not in roles or (table.fault and "person" not in roles.stated):
        roles = resolve(_lines(table, path, reader).headerless(), LABELS, reader.columns)
        first = roles.table.fields[0]
        line = first.texts[0]
        is_unlike_a_name = any(mark in ",;" or mark.isdigit() for mark in line)
        if "person" not in roles or "\t" in line or (is_unlike_a_name and first.is_unique):
            raise InputError(
                f"{table.name}: has several columns, as in {line[:60]!r}, and none is named "
                "`person`; add such a header, or pass its number, as in --column person=2"
            )
    people = roles["person"].texts
    if len(people) > 3 and not is_number(people[0]) and all(map(is_number, set(people[1:]))):
        reader.notes.append(header_note(table.name, people[0]))
        return _of_roles(replace(roles, table=roles.table.take(people != people[0])), reader)
    return _of_roles(roles, reader, may_start_with_header=people[0] not in people[1:])


def _of_roles(roles: Roles, reader: Reader, **more: Any) -> Labels:
    labels = Labels.of_roles(roles, max(len(column.cells) for column in roles.table.fields))
    if any(len(values) != len(labels) for values in labels.facts.values()):
        raise InputError(f"{roles.table.name}: its arrays differ in length")
    reader.account_for(roles, "labels")
    return replace(labels, is_attack=attack_rows(roles, reader), **more)


def _distinct(labels: Labels) -> Labels:
    """The labels without rows that repeat another. An ID with two different rows is an error."""
    if labels.index.is_unique:
        return labels
    kept = pd.DataFrame({"id": labels.ids, **labels.facts}).drop_duplicates()
    clash = kept.id.duplicated()
    # Sample numbers that start again for each person are no IDs, so only the order is left.
    if clash.mean() > 0.25:
        return replace(labels, ids=Roster.numbered(len(labels)).ids, has_ids=False)
    if clash.any():
        raise InputError(f"{labels.source}: has different rows for {examples(kept.id[clash])}")
    rows = kept.index.to_numpy()
    is_attack = None if labels.is_attack is None else labels.is_attack[rows]
    return replace(labels.take(rows), is_attack=is_attack)
