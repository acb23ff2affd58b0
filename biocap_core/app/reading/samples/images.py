"""Image files as rows of grey levels, as a viewer shows them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from biocap_core.app.messages import counted_examples, with_ids
from biocap_core.app.options.limits import Limits
from biocap_core.app.reading.samples.decoding import (
    SUFFIXES,
    Depth,
    decode,
    opened,
    unreadable_kind,
    upright_shape,
)
from biocap_core.app.reading.samples.image_memory import Use, check_room
from biocap_core.errors import InputError
from biocap_core.parallel import progress
from biocap_core.resample import Shape

# The brightest that 12-bit data get in the low bits of 16, on the scale from 0 to 255.
NEARLY_BLACK = 16


@dataclass(frozen=True)
class Pixels:
    """Decoded images.

    Attributes
    ----------
    values : ndarray of float32, shape (pixels in all,)
        The images one after another, on a scale from 0 (black) to 255 (white).
    shapes
        Each image's upright ``(height, width)`` before any resizing.
    notes
        What was done to them.
    """

    values: np.ndarray
    shapes: list[Shape]
    notes: list[str]


class _Levels(NamedTuple):
    """The range of one image's grey levels, and how they were stored."""

    path: Path
    depth: Depth
    truncated: bool
    darkest: float
    brightest: float


def has_image_suffix(name: str) -> bool:
    """Whether a file's name says that it is an image, even of a type that cannot be read."""
    return Path(name).suffix.lower() in SUFFIXES


def is_image(path: Path) -> bool:
    """Whether a file is an image by its name or, failing that, by its content."""
    if has_image_suffix(path.name):
        return True
    try:
        with opened(path):
            return True
    except InputError:
        return unreadable_kind(path) is not None


def read_images(
    paths: Mapping[str, Path], resolution: Shape | None, limits: Limits, use: Use = "reading"
) -> Pixels:
    """Decode the files, given by the names that notes should use, once all are within limits."""
    headers = [_checked_shape(path, limits) for path in paths.values()]
    check_room(headers, resolution, limits, use, next(iter(paths.values())))
    sizes = [math.prod(resolution or shape) for shape in headers]
    values = np.empty(sum(sizes), np.float32)
    rows = np.split(values, np.cumsum(sizes)[:-1])
    shapes, levels = [], []
    changed: dict[str, list[str]] = {}
    for row, (name, path) in progress(zip(rows, paths.items(), strict=True), "images", len(rows)):
        image = decode(path, resolution)
        row[:] = image.grey.ravel()
        shapes.append(image.shape)
        levels.append(_Levels(path, image.depth, image.truncated, image.darkest, image.brightest))
        for change in image.changes:
            changed.setdefault(change, []).append(name)

    _check_detail(levels)
    notes = [counted_examples(change, names) for change, names in changed.items()]
    return Pixels(values, shapes, notes + _common_scale_notes(levels))


def _checked_shape(path: Path, limits: Limits) -> Shape:
    """An image's height and width, from its header alone."""
    with opened(path) as image:
        height, width = upright_shape(image)
    if width * height > limits.max_pixels:
        raise InputError(
            f"{path}: has {height:,} x {width:,} pixels, over the limit of {limits.max_pixels:,}; "
            "raise --max-pixels"
        )
    return height, width


def _brightest(images: list[_Levels]) -> _Levels:
    return max(images, key=lambda image: image.brightest)


def _check_detail(images: list[_Levels]) -> None:
    """Refuse images whose detail lies in bits that are lost.

    They are judged together, as one dark or flat image among others of its kind is no fault.
    """
    truncated = [image for image in images if image.truncated]
    image = _brightest(truncated) if truncated else None
    if image is not None and image.brightest <= NEARLY_BLACK:
        raise InputError(
            f"{image.path}: holds {image.depth} in a layout of which only the top 8 bits can be "
            "read, and those are nearly black; convert such images to 16-bit PNG"
        )
    wide = [image for image in images if image.depth.bits == 32 and image.depth.number != "f"]
    varied = [image for image in wide if image.brightest > image.darkest]
    if varied and all(
        image.brightest - image.darkest < 255 * np.spacing(np.float32(abs(image.brightest)))
        for image in varied
    ):
        raise InputError(
            f"{varied[0].path}: holds {varied[0].depth} that differ too little for their size to "
            "be told apart in single precision; stretch all the images alike to 16-bit PNG"
        )


def _common_scale_notes(images: list[_Levels]) -> list[str]:
    """What to say of images of several depths. They are refused if they share no scale."""
    by_white: dict[int, list[_Levels]] = {}
    for image in images:
        by_white.setdefault(image.depth.white, []).append(image)
    if len(by_white) < 2:
        return []
    notes = ["The images differ in bit depth, and were put on one scale, black to white."]
    for white, alike in by_white.items():
        image, darkest = _brightest(alike), min(alike, key=lambda image: image.darkest)
        is_dark = image.brightest <= NEARLY_BLACK < _brightest(images).brightest
        fault = None
        if image.depth.number == "i":
            fault = "viewers disagree on which of its values is black"
        # Filters overshoot a little. Far beyond black or white, the file is on some other scale.
        elif image.brightest > 2 * 255:
            fault = f"its values lie far above white, which is {white:,}"
        elif darkest.darkest < -255 / 2:
            image, fault = darkest, "its values lie far below black, which is 0"
        elif is_dark and white > 65535:
            fault = f"its values lie far below white, which is {white:,}"
        elif is_dark:
            notes.append(
                with_ids(
                    f"The images of {image.depth} are nearly black beside the rest. If they use "
                    "only their low bits, save all at one depth.",
                    image.path.name,
                )
            )
        if fault:
            raise InputError(
                f"{image.path}: holds {image.depth}, and {fault}, so it shares no scale with the "
                "images of other bit depths; save all at one depth"
            )
    return notes
