"""Samples that are already arrays: .npy, .npz, .mat, and objects from Python."""

import re
from dataclasses import replace

import numpy as np

from biocap_core.app.reading import contents, names
from biocap_core.app.reading.attacks import attack_rows
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.files import reading
from biocap_core.app.reading.leftovers import refuse_unread_sides
from biocap_core.app.reading.roles import FileReading, Roles, Usual, resolve
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.samples.reader import Contents, SampleReader
from biocap_core.app.reading.tables import Field, Table
from biocap_core.app.reading.tables.frames import archive_contents, archive_table
from biocap_core.app.reading.tables.ids import as_texts
from biocap_core.app.reading.vocabulary import SAMPLE_ARRAYS, SAMPLE_ID_ARRAY, SIDES_AND_ATTACKS
from biocap_core.errors import InputError


def array_contents(
    source: str,
    features: np.ndarray,
    reader: SampleReader,
    roles: Roles | None = None,
    ids: np.ndarray | None = None,
) -> Contents:
    """An array with its samples first, and what the ``roles`` of any other arrays say of them."""
    masks = roles["mask"].array if roles and "mask" in roles else None
    described = [len(column.cells) for column in _describing(roles)] if roles else []
    is_last = _has_samples_last(features, described[:1], reader)
    if is_last:
        features = np.moveaxis(features, -1, 0)
        masks = None if masks is None else np.moveaxis(masks, -1, 0)
    if features.ndim == 1 and not reader.labelled:
        features = features[None]
    if masks is not None or (
        features.ndim > 2 and np.count_nonzero(np.array(features.shape[1:]) > 1) < 2
    ):
        features = features.reshape(len(features), -1)
    if features.ndim not in (2, 3):
        raise InputError(
            f"{source}: features must have the shape (samples, features), or (samples, height, "
            f"width) for grey images, not {features.shape}; give colour images as files"
        )
    masks = None if masks is None else masks.reshape(features.shape)
    layout = "an array with " + ("its samples last" if is_last else "a row for each sample")
    if roles is None:
        reader.readings.append(FileReading(source, layout))
        roster = Roster.numbered(len(features)) if ids is None else Roster(ids)
        return Contents(source, roster, features)
    for column in _describing(roles):
        if len(column.cells) != len(features):
            raise InputError(
                f"{source}: {column.title} has {len(column.cells):,} items for the "
                f"{len(features):,} samples in {roles['features'].title}"
            )
    roster = Roster.of_roles(roles, len(features))
    reader.account_for(roles, layout)
    return Contents(
        source, roster, features, masks, roles=roles, is_attack=attack_rows(roles, reader)
    )


def _describing(roles: Roles) -> list[Field]:
    about_samples = ("person", "id", "setting", "group", "side", "attack")
    return [column for role in about_samples for column in roles.all(role)]


def _has_samples_last(features: np.ndarray, counts: list[int], reader: SampleReader) -> bool:
    """By --transpose, or as the last axis has an item for each label, and the first has not."""
    if reader.transpose or features.ndim < 2:
        return reader.transpose and features.ndim >= 2
    labels = reader.labels
    if labels is not None and not counts and len(features) < features.shape[-1]:
        counts = [len(labels), len(labels) - labels.may_start_with_header]
    return features.shape[-1] in counts and len(features) not in counts


def archive_samples(archive: Table, reader: SampleReader) -> Contents:
    """The features of a .npz or .mat file, with what its other arrays say of the samples."""
    archive = _with_sides_joined(archive, reader)
    ignored = reader.columns.places("ignore", archive.header, by_number=False)
    usable = [column for column in archive.fields if column.shape and column.place not in ignored]
    are_vectors = all(
        len(column.shape) == 1 and column.is_typed and column.has_fractions for column in usable
    )
    if len(usable) > 4 and are_vectors and len({column.shape for column in usable}) == 1:
        reader.notes.append(
            f"{archive.name}: each array was read as a sample, with its name as ID."
        )
        vectors, ids = (
            np.array([column.array for column in usable]),
            as_texts([column.name for column in usable]),
        )
        return array_contents(archive.name, vectors, reader, ids=ids)
    roles = resolve(archive, SAMPLE_ARRAYS, reader.columns)
    if "features" not in roles or not roles["features"].shape:
        raise InputError(
            f"{archive.name}: holds no matrix of features, only {archive_contents(archive)}"
        )
    features = roles["features"]
    _describe(roles, {features.shape[0], features.shape[-1]}, reader)
    _refuse_other_matrices(roles)
    if reader.labelled and not reader.part and "features" not in roles.stated:
        refuse_unread_sides(roles)
    return array_contents(archive.name, np.asarray(features.array), reader, roles)


def _describe(roles: Roles, counts: set[int], reader: SampleReader) -> None:
    """Give roles to the arrays that have an item for each sample."""

    def if_it_fits(rule: Usual) -> Usual:
        return replace(
            rule, holds=lambda column: len(column.cells) in counts and rule.holds(column)
        )

    def could_name_people(column: Field) -> bool:
        return contents.anything(column) and names.CIRCUMSTANCES.isdisjoint(
            names.words(column.name)
        )

    several = "agree" if reader.needs_people else "any"
    person = Usual("person", names.PERSON_ARRAY_NAMES, contents.anything, several)  # type: ignore[arg-type]
    roles.follow(map(if_it_fits, (*reader.facts, *SIDES_AND_ATTACKS, SAMPLE_ID_ARRAY, person)))
    if reader.needs_people:
        # One of the wrong length is taken last, so that the message can say so.
        only = Usual("person", None, could_name_people)
        roles.follow([if_it_fits(only), person, only])


def _refuse_other_matrices(roles: Roles) -> None:
    """Stop at a mask of another shape, and at an array that could be a mask or other features."""
    features, mask = roles["features"], roles.get("mask")
    if mask is not None and mask.shape != features.shape:
        could_be = f"has the shape {mask.shape}, and {features.title} has {features.shape}"
        raise roles.stop_at(mask, could_be, "if it is a mask, give it an item for each")
    if len(roles.all("features")) > 1:
        raise InputError(f"{roles.table.name}: --column features names several arrays; name one")
    for column in roles.free:
        if column.shape != features.shape or not contents.matrix(column):
            continue
        is_code = all(
            np.asarray(c.array).dtype.kind in "biu" or _is_binary(c) for c in (column, features)
        )
        if is_code and mask is None:
            option = column_option("mask", column.option_name)
            could_be = f"has the shape of {features.title}"
            raise roles.stop_at(column, could_be, f"if it marks the valid bits, pass {option}")
        if "features" not in roles.stated:
            options = " or ".join(
                column_option("features", c.option_name) for c in (features, column)
            )
            raise InputError(
                f"{roles.table.name}: {features.title} and {column.title} could each be the "
                f"features; pass {options}"
            )


def _is_binary(column: Field) -> bool:
    return bool(np.isin(np.asarray(column.array), (-1, 0, 1)).all())


def _paired_arrays(archive: Table, reader: SampleReader) -> dict[str, tuple[Field, Field]]:
    """Each two arrays whose names differ only by the side, under the rest of the name."""
    halves: dict[str, dict[str, Field]] = {}
    for column in archive.fields:
        words = names.words(re.sub(r"^([qg])f$", r"\1_f", column.name))  # As in torchreid.
        sides = [word for word in words if names.SIDE_OF_WORD.get(word)]
        if len(sides) == 1 and column.shape and column.key not in reader.columns.names:
            rest = "_".join(word for word in words if word != sides[0]) or "features"
            halves.setdefault(rest, {})[names.SIDE_OF_WORD[sides[0]]] = column
    return {
        name: (pair["gallery"], pair["probe"]) for name, pair in halves.items() if len(pair) == 2
    }


def _with_sides_joined(archive: Table, reader: SampleReader) -> Table:
    """Pairs such as ``gallery_f`` and ``query_f`` as one array ``f``, with an array of sides."""
    pairs = _paired_arrays(archive, reader)
    vectors = [pair for pair in pairs.values() if contents.anything(pair[0])]
    if not vectors or len(vectors) == len(pairs):
        return archive
    counts = [len(column.cells) for column in vectors[0]]
    paired = [column for pair in pairs.values() for column in pair]
    arrays = {
        column.name: np.asarray(column.array) for column in archive.fields if column not in paired
    }
    arrays["side"] = np.repeat(["gallery", "probe"], counts)
    for name, pair in pairs.items():
        both = [np.asarray(column.array).squeeze() for column in pair]
        has_rows = [len(array) for array in both] == counts and not reader.transpose
        with reading(f"{archive.name}, the pair of arrays {name!r}"):
            arrays[name] = np.concatenate(both, axis=0 if has_rows else -1)
    reader.notes.append(
        f"{archive.name}: its arrays for a gallery and for probes were read in pairs."
    )
    return archive_table(archive.name, arrays)
