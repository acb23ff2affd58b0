"""Images or embeddings, in any supported layout, as a `SampleSet`."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from biocap_core.data import Provenance, SampleSet
from biocap_core.errors import InputError
from biocap_core.io.cells import as_ids, name_key
from biocap_core.io.files import load_npz, named_inputs, reading, sha256
from biocap_core.io.images import parse_resolution, read_images
from biocap_core.io.limits import DEFAULT_LIMITS, Limits
from biocap_core.io.listing import Listing, list_folder, suggest_exclude
from biocap_core.io.sample_tables import KNOWN_NAMES, table_samples
from biocap_core.io.tables import read_table
from biocap_core.resample import Shape


def read_samples(
    source: str | os.PathLike[str] | pd.DataFrame,
    *,
    name: str | None = None,
    resolution: str | Shape | None = None,
    exclude: str | Sequence[str] = (),
    pattern: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> SampleSet:
    """Read aligned images or embeddings, with the person in each.

    Parameters
    ----------
    source
        A folder of images, a manifest of image files, a table or DataFrame of embeddings, or a
        .npz file with ``features`` and ``labels``.
    name
        What reports call the set; by default the stem of its path.
    resolution
        ``"HxW"`` or ``(height, width)`` to resize images to.
    exclude
        Wildcards for image files or folders to leave out.
    pattern
        Where the person is in an image's name, such as ``"{person}_*"``. By default it is the
        subfolder.
    label_column
        The name of the table's column for the person, or its number from 1.
    encoding
        That of a text file. By default it is detected.
    """
    shape = None if resolution is None else parse_resolution(resolution)
    globs = [exclude] if isinstance(exclude, str) else list(exclude or ())
    if not isinstance(source, pd.DataFrame):
        ((stem, source),) = named_inputs(Path(source)).items()
        name = name or stem
    name = name or "samples"
    found = _read(source, name, globs, pattern, label_column, encoding, limits)
    where = str(source) if isinstance(source, Path) else name
    hashes = {where: sha256(source)} if isinstance(source, Path) and source.is_file() else {}
    if isinstance(found, Listing):
        samples = _image_set(found, where, name, shape, limits)
        listed = [
            (file, person, sha256(found.root / file)) for file, person in found.people.items()
        ]
        hashes[f"{where} (images)" if hashes else where] = hashlib.sha256(
            ascii(listed).encode()
        ).hexdigest()
        return replace(samples, provenance=replace(samples.provenance, inputs=hashes))
    options = {"--resolution": resolution, "--exclude": globs, "--pattern": pattern}
    unused = [f"{key} is for images, and not used on {where}." for key in options if options[key]]
    return replace(found, provenance=Provenance(hashes, (*found.provenance.notes, *unused)))


def manifest_images(path: Path, label_column: object, encoding: str | None) -> list[Path]:
    """The files that ``path`` lists, if it is a manifest that can be read; otherwise none."""
    if not os.path.isfile(path) or path.suffix.lower() in (".npy", ".npz"):
        return []
    try:
        column = None if label_column is None else str(label_column)
        found = _read(path, path.name, (), None, column, encoding, DEFAULT_LIMITS)
    except InputError:
        return []
    return [found.root / name for name in found.people] if isinstance(found, Listing) else []


def _read(
    source: Path | pd.DataFrame,
    name: str,
    exclude: Sequence[str],
    pattern: str | None,
    label_column: str | None,
    encoding: str | None,
    limits: Limits,
) -> SampleSet | Listing:
    if isinstance(source, Path) and source.is_dir():
        with reading(source):
            return list_folder(source, exclude, pattern)
    if isinstance(source, Path) and source.suffix.lower() in (".npy", ".npz"):
        return _archive(source, name, limits)
    names = KNOWN_NAMES | {name_key(label_column or "label")}
    table = read_table(source, names=names, encoding=encoding, limits=limits, label=name)
    folder = source.parent if isinstance(source, Path) else Path()
    return table_samples(table, name, label_column, folder, exclude)


def _archive(path: Path, name: str, limits: Limits) -> SampleSet:
    arrays = load_npz(path, limits) if path.suffix.lower() == ".npz" else {}
    if not {"features", "labels"} <= arrays.keys():
        raise InputError(
            f"{path}: must be a .npz file with the arrays `features` and `labels`"
            + (f", not {list(arrays)}" if arrays else "")
        )
    labels = np.asarray(as_ids(arrays["labels"].ravel().astype(object)))
    if (labels == "").any():
        raise InputError(f"{path}: label {np.argmax(labels == '') + 1} is empty")
    return replace(SampleSet(arrays["features"], labels, str(path)), name=name)


def _image_set(
    listing: Listing, where: str, name: str, resolution: Shape | None, limits: Limits
) -> SampleSet:
    files = list(listing.people)
    pixels = read_images({file: listing.root / file for file in files}, resolution, limits)
    usual = Counter(pixels.shapes).most_common(1)[0][0]
    notes = listing.notes + pixels.notes
    if odd := {f: shape for f, shape in zip(files, pixels.shapes, strict=True) if shape != usual}:
        named = ", ".join(f"{file} is {_size(odd[file])}" for file in list(odd)[:3])
        mixed = f"{len(odd):,} of {len(files):,} images are not {_size(usual)} like the rest "
        mixed += f"({named}{', ...' if len(odd) > 3 else ''})"
        leave_out = f"leave them out with {suggest_exclude(list(odd), files) or '--exclude'}"
        if resolution is None:
            raise InputError(
                f"{where}: {mixed}; {leave_out}, or resize all with --resolution {_size(usual)}"
            )
        notes.append(f"Before resizing, {mixed}. If they are not aligned alike, {leave_out}.")
    if resolution not in (None, usual):
        notes.append(f"Images of {_size(usual)} were resized to {_size(resolution)} by area.")
    return SampleSet(
        pixels.values.reshape(len(files), -1),
        np.array(list(listing.people.values())),
        name,
        resolution or usual,
        Provenance({}, tuple(notes), tuple(listing.left_out)),
        tuple(files),
    )


def _size(shape: Sequence[int] | None) -> str:
    return "x".join(map(str, shape or ()))
