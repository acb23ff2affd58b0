"""A listing of image files as a `SampleSet`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from biocap_core.app.messages import with_ids
from biocap_core.app.options.limits import Limits
from biocap_core.app.reading.samples.folders import Listing, suggest_exclude
from biocap_core.app.reading.samples.image_memory import Use
from biocap_core.app.reading.samples.images import read_images
from biocap_core.data import Provenance, SampleSet
from biocap_core.errors import InputError
from biocap_core.resample import Shape


def image_set(
    listing: Listing, where: str, resolution: Shape | None, limits: Limits, use: Use
) -> SampleSet:
    """Decode the files. Mixed sizes are refused, unless all are resized."""
    files = list(listing.people)
    pixels = read_images({file: listing.root / file for file in files}, resolution, limits, use)
    usual = Counter(pixels.shapes).most_common(1)[0][0]
    notes = listing.notes + pixels.notes
    odd = {file: shape for file, shape in zip(files, pixels.shapes, strict=True) if shape != usual}
    if odd:
        named = ", ".join(f"{file} is {_size(odd[file])}" for file in list(odd)[:3])
        mixed = f"{len(odd):,} of {len(files):,} images are not {_size(usual)} like the rest"
        named += ", ..." if len(odd) > 3 else ""
        leave_out = f"leave them out with {suggest_exclude(list(odd), files) or '--exclude'}"
        if resolution is None:
            raise InputError(
                f"{where}: {mixed} ({named}); {leave_out}, or resize all with "
                f"--resolution {_size(usual)}"
            )
        note = f"Before resizing, {mixed}. If they are not aligned alike, leave them out."
        notes.append(with_ids(note, f"{named}; {leave_out}"))
    if resolution not in (None, usual):
        notes.append(f"Images of {_size(usual)} were resized to {_size(resolution)} by area.")
    return SampleSet(
        pixels.values.reshape(len(files), -1),
        np.array(list(listing.people.values())),
        where,
        resolution or usual,
        Provenance({}, tuple(notes), tuple(listing.left_out)),
        tuple(files),
        listing.root,
    )


def _size(shape: Sequence[int] | None) -> str:
    return "x".join(map(str, shape or ()))
