"""Images or embeddings, in any supported layout, as a `SampleSet`."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biocap_core.app.options.inputs import SampleOptions
from biocap_core.app.options.sources import SampleSource
from biocap_core.app.options.values import SIDES
from biocap_core.app.reading.files import load_npy, named_inputs, one_path, reading, sha256
from biocap_core.app.reading.labels import read_labels
from biocap_core.app.reading.names import CLASS_LIST_NAMES
from biocap_core.app.reading.naming import checked_groups
from biocap_core.app.reading.roles import FileReading
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.samples.arrays import archive_samples, array_contents
from biocap_core.app.reading.samples.building import sample_set
from biocap_core.app.reading.samples.folders import Listing, list_folder
from biocap_core.app.reading.samples.images import has_image_suffix
from biocap_core.app.reading.samples.people import kept_rows, with_people, with_roster
from biocap_core.app.reading.samples.reader import Contents, SampleReader
from biocap_core.app.reading.samples.tables import (
    HEADER_NAMES,
    table_samples,
    with_person_as_column,
)
from biocap_core.app.reading.tables import Table
from biocap_core.app.reading.tables.parquet import is_parquet_folder
from biocap_core.app.reading.tables.sheets import SHEET_SUFFIXES
from biocap_core.data import SampleSet, as_array
from biocap_core.errors import InputError
from biocap_core.parallel import announce
from biocap_core.resample import at_resolution

# `looks_like_samples` only words a refusal, which should not wait for a large file.
_MAX_BYTES_TO_INSPECT = 50_000_000


@dataclass(frozen=True, eq=False)
class Sheet:
    """One table of a workbook that has been opened."""

    path: Path
    table: Table


@dataclass(frozen=True, eq=False)
class ReadSamples:
    """One input's samples, and how it was read.

    Attributes
    ----------
    square : (ndarray, ndarray) or None
        An array whose shape does not tell which axis has the samples, and the person in each.
    classes
        An archive's list of names, if its people are numbered by their places in that.
    categories
        Of embeddings, as in `Roster`.
    """

    samples: SampleSet
    readings: tuple[FileReading, ...]
    square: tuple[np.ndarray, np.ndarray] | None = None
    classes: np.ndarray | None = None
    categories: dict[str, np.ndarray] = field(default_factory=dict)


def named_sample_sources(data: Any) -> dict[str, SampleSource]:
    """One source, a list or a dict of them, by distinct names. Paths may hold wildcards."""
    if isinstance(data, Mapping):
        return {str(name): source for name, source in data.items()}
    sources = data if isinstance(data, list | tuple) else [data]
    if all(isinstance(source, str | os.PathLike) for source in sources):
        return dict(named_inputs(sources))
    named: list[tuple[str, SampleSource]] = []
    for source in sources:
        if isinstance(source, str | os.PathLike):
            named += named_inputs(source).items()
        else:
            named.append((source.name if isinstance(source, SampleSet) else "samples", source))
    uses = Counter(name for name, _ in named)
    return {
        f"{name} {place}" if uses[name] > 1 else name: source
        for place, (name, source) in enumerate(named, start=1)
    }


def by_sheet(named: Mapping[str, Any], reader: SampleReader) -> dict[str, Any]:
    """The sources, with each sheet of data in a workbook as one, named by its title."""
    sources: dict[str, Any] = {}
    for name, source in named.items():
        is_path = isinstance(source, str | os.PathLike)
        if not is_path or Path(source).suffix.lower() not in SHEET_SUFFIXES:
            sources[name] = source
            continue
        path = one_path(source)
        tables = reader.opener(HEADER_NAMES).tables(path, name)
        for table in tables:
            title = table.sheet if len(tables) > 1 and table.sheet else name
            is_taken = title in sources or (title != name and title in named)
            sources[f"{name} {title}" if is_taken else title] = Sheet(path, table)
    return sources


def read_sample_sets(
    named: Mapping[str, Any], reader: SampleReader, parts: Mapping[str, str] | None = None
) -> dict[str, ReadSamples]:
    """Each source, read with one set of options, which each need only fit one.

    Under a stated protocol, ``parts`` gives each source's `SampleReader.part`, by name.
    """
    parts = parts or {}
    read: dict[str, ReadSamples] = {}
    with reader.checking_columns():
        by_side = {}
        for side, labels in reader.label_sources.items():
            if side and side not in parts.values():
                raise InputError(
                    f"--labels {side}=FILE is for scores, or goes with --gallery; give one FILE"
                )
            by_side[side] = replace(reader, labels=read_labels(labels, reader, of_samples=True))
        for name, source in named.items():
            announce(f"Reading {name}")
            source = one_path(source) if isinstance(source, str | os.PathLike) else source
            part = parts.get(name, "")
            of_part = replace(by_side.get(part, by_side.get("", reader)), part=part)
            if part == "distractors":
                of_part = replace(of_part, labelled=False, labels=None, pattern=None)
            read[name] = _read(source, name, of_part, is_last=len(read) == len(named) - 1)
    if reader.group and all(done.samples.groups is None for done in read.values()):
        checked_groups(np.array([""], object), np.array([""]), next(iter(read)), reader)
    sides = [name for name in read if parts.get(name) in SIDES]
    if all(read[name].classes is not None for name in sides):
        read |= {name: _by_class_names(read[name]) for name in sides}
    return read


def _classes(contents: Contents, people: np.ndarray) -> np.ndarray | None:
    for array in contents.roles.free if contents.roles else ():
        if array.key in CLASS_LIST_NAMES and not array.is_typed:
            places = set(map(str, range(len(array.cells))))
            return array.texts if places.issuperset(people) else None
    return None


def _by_class_names(read: ReadSamples) -> ReadSamples:
    """With the people by name, as a gallery and its probes may each number them otherwise."""
    samples = read.samples
    labels = np.asarray(read.classes)[samples.labels.astype(int)]
    note = f"{samples.name}: its people's numbers were taken as places in its list of names."
    provenance = samples.provenance.with_notes(note)
    return replace(read, samples=replace(samples, labels=labels, provenance=provenance))


def looks_like_samples(data: Any) -> bool:
    """Whether the first of some paths is a folder of folders, or a small file of embeddings."""
    try:
        source = next(iter(named_sample_sources(data).values()))
        if not isinstance(source, Path) or source.stat().st_size > _MAX_BYTES_TO_INSPECT:
            return False
        if source.is_dir() and not is_parquet_folder(source):
            return any(path.is_dir() for path in source.iterdir())
        reader = SampleReader.of(SampleOptions())
        samples = sample_set(with_people(_contents(source, source.name, reader), reader), reader)
    except (InputError, OSError):
        return False
    return samples.features.shape[1] >= 8 and 1 < samples.identities <= len(samples.probe_rows)


def _read(source: Any, name: str, reader: SampleReader, is_last: bool) -> ReadSamples:
    """One source, with the hashes of its files and the notes that the reader has gathered."""
    square = classes = None
    categories = {}
    if isinstance(source, SampleSet):
        samples = _of_given_set(source, reader)
    else:
        contents = _contents(source, name, reader)
        is_folder = contents.listing is not None and contents.roles is None
        contents = with_people(contents, replace(reader, pattern=None) if is_folder else reader)
        samples, array = sample_set(contents, reader), contents.features
        classes = _classes(contents, samples.labels)
        if samples.row_numbers is not None and not samples.image_shape and reader.labelled:
            kept = samples.row_numbers - 1
            categories = {name: codes[kept] for name, codes in contents.roster.categories.items()}
        is_table = contents.roles is not None and not contents.roles.table.is_archive
        if (
            array is not None
            and len(array) == array.shape[-1]
            and not (is_table or reader.transpose)
        ):
            square = array, np.asarray(contents.roster.people)
    files = [source.path if isinstance(source, Sheet) else source, *reader.label_sources.values()]
    paths = [p for p in files if isinstance(p, Path) and (p.is_file() or is_parquet_folder(p))]
    hashes = {str(path): sha256(path) for path in paths}
    notes = (*reader.notes, *(reader.ignored.notes() if is_last else ()), *samples.provenance.notes)
    provenance = replace(
        samples.provenance, inputs=hashes | dict(samples.provenance.inputs), notes=notes
    )
    samples = replace(samples, name=name, provenance=provenance)
    read = ReadSamples(samples, tuple(reader.readings), square, classes, categories)
    reader.notes.clear()
    reader.readings.clear()
    return read


def _contents(source: Any, name: str, reader: SampleReader) -> Contents:
    """This is where a source finds its reader."""
    if isinstance(source, np.ndarray):
        return array_contents(name, as_array(source, name), reader)
    if isinstance(source, Sheet):
        return _of_table(source.table, source.path.parent, reader)
    if isinstance(source, pd.DataFrame):
        frame = with_person_as_column(source, reader.columns.label_column)
        return _of_table(reader.table(frame, HEADER_NAMES, name), Path(), reader)
    if not isinstance(source, Path):
        raise InputError(
            f"samples must be a path, a DataFrame, an array or a SampleSet, not a "
            f"{type(source).__name__}; for lists, pass SampleSet(features, labels)"
        )
    if source.is_dir() and not is_parquet_folder(source):
        _refuse_transpose(source, reader)
        with reading(source):
            listing = list_folder(source, reader)
        return _of_listing(source, listing, "a folder of images", reader)
    if not reader.labelled and has_image_suffix(source.name):
        listing = Listing(source.parent, {source.name: source.stem})
        return _of_listing(source, listing, "an image", reader)
    if source.suffix.lower() == ".npy":
        return array_contents(str(source), load_npy(source, reader.limits), reader)
    return _of_table(reader.table(source, HEADER_NAMES, name), source.parent, reader)


def _of_listing(source: Path, listing: Listing, layout: str, reader: SampleReader) -> Contents:
    reader.readings.append(FileReading(str(source), layout))
    files, people = (
        np.array(list(names), object) for names in zip(*listing.people.items(), strict=True)
    )
    return Contents(str(source), Roster(files, people), listing=listing)


def _of_table(table: Table, folder: Path, reader: SampleReader) -> Contents:
    if table.is_archive:
        return archive_samples(table, reader)
    contents = table_samples(table, folder, reader)
    is_bare = contents.roster.names is None and not contents.roster.facts
    if reader.transpose and is_bare and contents.features is not None:
        return array_contents(table.name, contents.features, reader)
    _refuse_transpose(table.name, reader)
    return contents


def _refuse_transpose(source: object, reader: SampleReader) -> None:
    if reader.transpose:
        raise InputError(f"{source}: --transpose is for an array, or a table of numbers alone")


def _of_given_set(samples: SampleSet, reader: SampleReader) -> SampleSet:
    if reader.exclude or reader.pattern or reader.columns.label_column:
        raise InputError("exclude, pattern and label_column are for files, not for a SampleSet")
    roster = Roster.numbered(len(samples.labels))
    if samples.sample_names:
        roster = Roster(np.array(samples.sample_names, dtype=object))
    roster = replace(roster, people=samples.labels.astype(object), groups=samples.groups)
    contents = Contents(samples.name, roster)
    if reader.labels is not None:
        contents = with_people(contents, reader)
    keep, clause = kept_rows(contents, reader)
    provenance = replace(samples.provenance, compared=samples.provenance.compared + clause)
    samples = replace(samples if keep.all() else samples.take(keep), provenance=provenance)
    samples = with_roster(samples, contents.roster.take(keep), reader)
    return at_resolution(samples, reader.resolution) if reader.resolution else samples
