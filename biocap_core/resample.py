"""Changing the resolution of images."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from biocap_core.data import SampleSet
from biocap_core.errors import InputError
from biocap_core.parallel import row_blocks

Shape = tuple[int, int]


def resize(images: ArrayLike, shape: Shape) -> np.ndarray:
    """Resize ``images[..., height, width]`` to ``shape``, as float64 and with no rounding.

    Each new pixel is the mean over the area that it covers, parts of old pixels included.
    """
    images = np.asarray(images)
    return _shares(images.shape[-2], shape[0]) @ images @ _shares(images.shape[-1], shape[1]).T


def at_resolution(samples: SampleSet, shape: Shape) -> SampleSet:
    """The same set with each image resized to ``(height, width)``."""
    if samples.image_shape is None:
        raise InputError(f"{samples.name}: holds no images, so it has no resolution")
    images = samples.features.reshape(-1, *samples.image_shape)
    resized = np.concatenate(
        [resize(images[b], shape) for b in row_blocks(*samples.features.shape)]
    )
    features = resized.reshape(len(images), -1)
    return replace(samples, features=features, image_shape=(shape[0], shape[1]))


@lru_cache(maxsize=8)
def _shares(old: int, new: int) -> np.ndarray:
    """The share of each new pixel that each old one covers; shape (new, old)."""
    edges = np.arange(new + 1)[:, None] * old / new
    return np.diff(np.clip(edges - np.arange(old), 0, 1), axis=0) * new / old
