"""Images or embeddings, in any supported layout, as a `SampleSet`."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from biocap_core.data import Provenance, SampleSet
from biocap_core.errors import InputError
from biocap_core.io.images import Shape, parse_resolution, read_images
from biocap_core.io.limits import DEFAULT_LIMITS, Limits
from biocap_core.io.listing import Listing, list_folder, suggest_exclude

_DUPLICATES_NAMED = 20


def read_samples(
    source: str | os.PathLike[str],
    *,
    name: str | None = None,
    resolution: str | Shape | None = None,
    exclude: str | Sequence[str] = (),
    pattern: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> SampleSet:
    """Read a folder of images with one subfolder a person."""
    shape = None if resolution is None else parse_resolution(resolution)
    globs = [exclude] if isinstance(exclude, str) else list(exclude or ())
    path = Path(source)
    listing = list_folder(path, globs, pattern)
    return _image_set(listing, str(source), name or path.resolve().name, shape, limits)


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
