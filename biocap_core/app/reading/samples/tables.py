"""Tables of samples: embeddings with a column of people, or a manifest of image files."""

from dataclasses import replace
from pathlib import Path
from string import digits

import numpy as np
import pandas as pd

from biocap_core.app.messages import examples
from biocap_core.app.reading import contents, names
from biocap_core.app.reading.attacks import attack_rows
from biocap_core.app.reading.columns import column_option, places_named
from biocap_core.app.reading.headers import starts_with_header
from biocap_core.app.reading.roles import Roles, Usual, resolve
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.samples.folders import Listing
from biocap_core.app.reading.samples.images import has_image_suffix
from biocap_core.app.reading.samples.reader import Contents, SampleReader
from biocap_core.app.reading.samples.text_vectors import with_text_vectors_parsed
from biocap_core.app.reading.tables import Field, Table
from biocap_core.app.reading.tables.ids import name_key
from biocap_core.app.reading.vocabulary import SAMPLE_TABLE, SIDES_AND_ATTACKS
from biocap_core.errors import InputError

HEADER_NAMES = names.PERSON_NAMES | names.SAMPLE_NAMES | {"name"}
# A manifest may carry a few numbers, such as an age. More make it a table of embeddings.
_MAX_NUMERIC_COLUMNS_IN_MANIFEST = 7


def with_person_as_column(frame: pd.DataFrame, label_column: str | None) -> pd.DataFrame:
    """A DataFrame with its index as a column, if that alone names the person or the sample."""
    usual = {name_key(label_column)} if label_column else names.PERSON_NAMES
    levels = [level for level in frame.index.names if name_key(str(level)) in usual]
    in_columns = any(name_key(str(column)) in usual for column in frame.columns)
    if levels and not in_columns:
        return frame.reset_index(levels)
    has_ids = frame.index.nlevels == 1 and frame.index.dtype.kind not in "iufM" and not in_columns
    has_text = any(dtype.kind not in "biuf" for dtype in frame.dtypes)
    is_named_by_index = has_ids and not has_text and not label_column and "id" not in frame
    return frame.reset_index(names="id") if is_named_by_index else frame


def table_samples(table: Table, folder: Path, reader: SampleReader) -> Contents:
    """The embeddings in a table or, if it is a manifest, its images, relative to ``folder``."""
    table = with_text_vectors_parsed(table, folder, reader)
    has_header = starts_with_header(table, HEADER_NAMES | reader.columns.names)
    paths = list(filter(_holds_images, table.fields))
    has_header = not has_image_suffix(paths[0].name) if paths and paths[0].name else has_header
    roles = _roles(table if has_header else table.headerless(), table, reader)
    table, features = roles.table, roles.all("features")
    paths = [table.fields[column.place] for column in paths]
    paths = [column for column in paths if column not in roles.all("ignore")]
    is_few = len(features) <= _MAX_NUMERIC_COLUMNS_IN_MANIFEST and "features" not in roles.stated
    if paths and is_few and (not features or (folder / paths[0].texts[0]).exists()):
        roles.places = {role: at for role, at in roles.places.items() if role != "features"}
        roles.places["id"] = [paths[0].place]
        return _manifest(roles, folder, reader)
    if not features:
        raise InputError(f"{table.name}: has no column of numbers, and none of image files")
    if table.fields[-1].words == {"]"}:  # Kaldi puts brackets around a vector.
        table.refuse_rows(table.fields[-1].texts != "]", "the vector has no closing ]")
    masks = table.numbers(roles.all("mask")) if "mask" in roles else None
    roster, is_attack = Roster.of_roles(roles, table.height), attack_rows(roles, reader)
    return Contents(
        table.name, roster, table.numbers(features), masks, roles=roles, is_attack=is_attack
    )


def _roles(table: Table, as_opened: Table, reader: SampleReader) -> Roles:
    roles = resolve(table, SAMPLE_TABLE, reader.columns)
    # A wildcard for the features takes only numbers that have no other role.
    stated = [table.fields[place] for place in roles.places.pop("features", ())]
    if reader.columns.label_column and "person" not in roles:
        roles.give("person", [table.fields[_label_column(as_opened, reader.columns.label_column)]])
    roles.follow([*reader.facts, *SIDES_AND_ATTACKS, *_people_and_ids(reader)])
    if reader.needs_people and "person" not in roles and "id" not in roles:
        _refuse_nameless(roles, as_opened)
    if reader.needs_people and "person" in roles and not reader.columns.label_column:
        _refuse_classes_as_people(roles)
    numeric = [column for column in roles.free if column.is_numeric and column.is_filled]
    masks = [
        column
        for column in numeric
        if names.MASK_WORDS & set(names.words(column.name.rstrip(digits)))
    ]
    if "mask" not in roles and 2 * len(masks) == len(numeric):
        roles.give("mask", masks)
    roles.give("features", _features(roles, stated, reader))
    index = names.INDEX_NAMES if not reader.labelled and any(table.header) else ()
    roles.follow([Usual("id", index, _are_ids, "any")])
    return roles


def _people_and_ids(reader: SampleReader) -> list[Usual]:
    """By a usual name; or else as the only text, where nothing else names the people."""

    def could_name_people(column: Field) -> bool:
        return reader.is_one_side or not column.is_unique

    def is_other_text(column: Field) -> bool:
        is_bracket = column.words in ({"["}, {"]"})
        is_about_the_capture = not names.CIRCUMSTANCES.isdisjoint(names.words(column.name))
        return not (
            column.is_numeric or is_bracket or is_about_the_capture or _holds_images(column)
        )

    def is_in_labels(column: Field) -> bool:
        labels = reader.labels
        if labels is None or not labels.has_ids or not contents.distinct(column):
            return False
        return len(column.cells) > 2 and np.mean(column.ids.categories.isin(labels.ids)) >= 0.9

    people = [Usual("person", names.PERSON_NAMES, if_several="none")]
    if reader.needs_people:
        people = [
            Usual("person", names.PERSON_NAMES, if_several="agree"),
            Usual("person", {"id", "name"}, could_name_people, "agree"),
            Usual(
                "person",
                None,
                lambda column: is_other_text(column) and could_name_people(column),
                "agree",
            ),
        ]
    return [
        Usual("id", None, is_in_labels, "any"),
        *people,
        Usual("id", {"id"}, _are_ids),
        Usual("id", names.SAMPLE_NAMES | {"name"}, _are_ids, "any"),
        Usual("id", None, _holds_images, "any"),
        Usual("id", None, lambda column: is_other_text(column) and _are_ids(column), "any"),
    ]


def _refuse_classes_as_people(roles: Roles) -> None:
    """A column `label` of two or three values, beside one of more names, may hold classes."""
    label = roles["person"]
    if "person" in roles.stated or not label.key.startswith(("label", "class")):
        return
    for column in roles.free if 0 < len(label.words) <= 3 else ():
        is_named = contents.text(column) or (contents.whole(column) and column.key.endswith("id"))
        if is_named and len(label.words) < len(column.labels.categories) <= roles.table.height / 2:
            options = " or ".join(column_option("person", c.option_name) for c in (column, label))
            raise InputError(
                f"{roles.table.name}: which of {column.title}, {label.title} is the person? Pass "
                f"{options}"
            )


def _are_ids(column: Field) -> bool:
    return 2 * len(column.labels.categories) > len(column.cells)


def _holds_images(column: Field) -> bool:
    if column.is_typed:
        return False
    return 2 * sum(map(has_image_suffix, column.examples)) > len(column.examples)


def _label_column(table: Table, wanted: str) -> int:
    """The place of the column with this name or, failing that, this number from 1."""
    for place in places_named(wanted, table.header):
        return place
    if wanted.isdigit() and 1 <= int(wanted) <= table.width:
        return int(wanted) - 1
    raise InputError(
        f"{table.name}: --label-column {wanted} is not among {examples(table.header, 6)}"
    )


def _refuse_nameless(roles: Roles, as_opened: Table) -> None:
    if all(column.has_fractions for column in roles.free):
        raise InputError(
            f"{as_opened.name}: holds only numbers; pass --labels FILE, with the person in each row"
        )
    raise InputError(
        f"{as_opened.name}: which column names the person? Pass {column_option('person', 'NAME')} "
        "or --label-column, with its name or number; if none does, pass --labels FILE or "
        f"--pattern. The first row is {examples(as_opened.header, 6)}"
    )


def _features(roles: Roles, stated: list[Field], reader: SampleReader) -> list[Field]:
    """The free columns of numbers, or those of them that --column has ``stated``."""
    numeric = [
        column
        for column in roles.free
        if column.is_numeric and (column.is_filled or column.name[-1:].isdigit())
    ]
    chosen = set(stated).intersection(numeric)
    stated = [column for column in stated if column in chosen]
    if not stated:
        roles.stated.discard("features")
        numeric = _without_detections(numeric)
    if not any(roles.table.header) or 0 < len(stated) < len(numeric):
        return stated or numeric
    # A wildcard that takes every column does not make a feature of a counter such as `frame`.
    return [
        column
        for column in stated or numeric
        if (column in chosen and column.key in reader.columns.names) or _is_named_as_feature(column)
    ]


def _without_detections(numeric: list[Field]) -> list[Field]:
    """Beside columns that are named as an embedding, a detector's box is no feature."""
    if sum(column.key.rstrip(digits) in names.EMBEDDING_NAMES for column in numeric) < 4:
        return numeric
    return [
        column
        for column in numeric
        if names.DETECTOR_WORDS.isdisjoint(names.words(column.name.rstrip(digits)))
    ]


def _is_named_as_feature(column: Field) -> bool:
    if column.key == "index":  # It may be a finger.
        return column.has_fractions
    return bool(column.name) and column.key not in names.COUNTER_NAMES | names.PERSON_NAMES


def _manifest(roles: Roles, folder: Path, reader: SampleReader) -> Contents:
    table = roles.table
    files = np.array([name.replace("\\", "/") for name in roles["id"].texts], dtype=object)
    listing = Listing(folder)
    is_kept = pd.Index(files).isin(listing.not_excluded(files.tolist(), reader.exclude))
    if not is_kept.any():
        raise InputError(f"{table.name}: --exclude leaves out every image")
    roles, files = replace(roles, table=table.take(is_kept)), files[is_kept]
    is_repeated = pd.Index(files).duplicated()
    for row, name in enumerate(files):
        if is_repeated[row]:
            raise InputError(f"{roles.table.where(row)}: {name} is a duplicate of an earlier row")
        if not (folder / name).is_file():
            raise InputError(f"{roles.table.where(row)}: there is no file {folder / name}")
    roster = replace(Roster.of_roles(roles, len(files)), ids=files)
    reader.account_for(roles, "a manifest of images")
    is_attack = attack_rows(roles, reader)
    return Contents(table.name, roster, listing=listing, roles=roles, is_attack=is_attack)
