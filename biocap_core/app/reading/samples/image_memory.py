"""The memory that a run on some images will take, from their headers alone."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from biocap_core.app.options.commands import CapacityOptions
from biocap_core.app.options.inputs import EncodingOptions, SampleOptions
from biocap_core.app.options.limits import DEFAULT_LIMITS, Limits, usable_memory
from biocap_core.errors import InputError
from biocap_core.resample import Shape

Use = Literal["reading", "encoding", "searching", "fitting"]

# Peaks as measured, rounded up. For each use: the bytes for a pixel of every image; for a pixel of
# each image in a PCA, which is in double precision; and for a pixel of the image being worked on.
_BYTES_A_PIXEL: dict[Use, tuple[int, int, int]] = {
    "reading": (4, 0, 16),
    "encoding": (4, 0, 100),
    "searching": (18, 0, 100),
    "fitting": (14, 16, 100),
}
_MOST_IMAGES_IN_A_PCA = 4000
_BYTES_TO_DECODE_A_PIXEL = 16
_BYTES_OF_THE_PROGRAM = 700_000_000
# A need this small is mostly that of the program, which is known too roughly to refuse by.
_BYTES_NEVER_REFUSED = 1_000_000_000
# The size that a refusal suggests has no more pixels than this, so that the run is also quick.
_MOST_PIXELS_SUGGESTED = 250_000


def use_of(options: SampleOptions) -> Use:
    """The costliest thing that a run with these options does with the pixels."""
    if not isinstance(options, EncodingOptions):
        return "reading"
    if options.encoder and "pixels" not in options.encoder:
        return "encoding"
    is_fitted = isinstance(options, CapacityOptions) or any(
        matcher.endswith("plda") for matcher in options.matcher
    )
    return "fitting" if is_fitted else "searching"


def check_room(
    shapes: Sequence[Shape], resolution: Shape | None, limits: Limits, use: Use, first: Path
) -> None:
    """Refuse images of these shapes past the limit or the memory, and name a size that fits.

    Whoever raises --max-cells has said what their machine can hold, perhaps with swap.
    """
    memory = math.inf if limits.max_cells > DEFAULT_LIMITS.max_cells else usable_memory()
    sizes = [math.prod(shape) for shape in shapes]
    decoding = _BYTES_TO_DECODE_A_PIXEL * max(sizes)

    def pixels(size: Shape | None) -> int:
        return len(sizes) * math.prod(size) if size else sum(sizes)

    def need(size: Shape | None) -> float:
        held, in_pca, at_work = _BYTES_A_PIXEL[use]
        largest, share = (
            math.prod(size or (max(sizes),)),
            min(_MOST_IMAGES_IN_A_PCA / len(sizes), 1),
        )
        working = max(decoding, at_work * largest)
        return _BYTES_OF_THE_PROGRAM + pixels(size) * (held + in_pca * share) + working

    def fits(size: Shape | None) -> bool:
        return pixels(size) <= limits.max_cells and need(size) <= max(memory, _BYTES_NEVER_REFUSED)

    if fits(resolution):
        return
    height, width = resolution or Counter(shapes).most_common(1)[0][0]
    halved = [(-(-height >> n), -(-width >> n)) for n in range(max(height, width).bit_length())]
    smaller = [size for size in halved if math.prod(size) <= _MOST_PIXELS_SUGGESTED and fits(size)]
    advice = (
        "pass --resolution {}x{}".format(*smaller[0]) if smaller else "give fewer or smaller files"
    )
    held = f"{first}: this and the other images hold {pixels(resolution):,} pixels"
    if pixels(resolution) > limits.max_cells:
        raise InputError(
            f"{held}, over the limit of {limits.max_cells:,}; {advice}, or raise --max-cells"
        )
    raise InputError(
        f"{held}, for which the run would need about {need(resolution) / 1e9:,.1f} GB of memory, "
        f"and it has {memory / 1e9:,.1f} GB; {advice}"
    )
