"""Changing the resolution of images."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from biocap_core.data import SampleSet
from biocap_core.errors import InputError
from biocap_core.parallel import row_blocks

Shape = tuple[int, int]

# A new pixel covers few old ones, so a long side is resized in bands of about this many.
_BAND_PIXELS = 256


def resize(images: ArrayLike, shape: Shape) -> np.ndarray:
    """Resize images by area, with no rounding.

    Each new pixel is the mean over the area that it covers, parts of old pixels included.

    Parameters
    ----------
    images : array, shape (..., height, width)
        Grey levels, in any unit.
    shape : (int, int)
        The new height and width, in pixels.

    Returns
    -------
    ndarray of float64, shape (..., new height, new width)
        Grey levels, in the same unit.

    Examples
    --------
    >>> resize([[0, 2, 10, 10], [2, 4, 10, 10]], (1, 2)).tolist()
    [[2.0, 10.0]]
    """
    images = np.asarray(images)
    (height, width), (new_height, new_width) = images.shape[-2:], shape
    if height != new_height:
        bands = [shares @ images[..., old, :] for old, shares in _bands(height, new_height)]
        images = np.concatenate(bands, axis=-2)
    if width == new_width:
        return images.astype(float)
    bands = [images[..., old] @ shares.T for old, shares in _bands(width, new_width)]
    return np.concatenate(bands, axis=-1)


def at_resolution(samples: SampleSet, shape: Shape) -> SampleSet:
    """Resize every image of a set, as `resize` does.

    Parameters
    ----------
    samples : SampleSet
        A set of images, which has an ``image_shape``.
    shape : (int, int)
        The new height and width, in pixels.

    Returns
    -------
    SampleSet
        A copy with float64 features of shape (samples, height × width).

    Examples
    --------
    >>> samples = SampleSet([[0, 2, 4, 6]], ["a"], image_shape=(2, 2))
    >>> at_resolution(samples, (1, 2)).features.tolist()
    [[2.0, 4.0]]
    """
    if samples.image_shape is None:
        raise InputError(f"{samples.name}: holds no images, so it has no resolution")
    images = samples.features.reshape(-1, *samples.image_shape)
    resized = np.concatenate(
        [resize(images[b], shape) for b in row_blocks(*samples.features.shape)]
    )
    features = resized.reshape(len(images), -1)
    return replace(samples, features=features, image_shape=(shape[0], shape[1]))


@lru_cache(maxsize=8)
def _bands(old: int, new: int) -> list[tuple[slice, np.ndarray]]:
    """For each band of new pixels: the old ones under it, and their shares[new, old] in it."""
    bands = []
    for band in row_blocks(new, old, _BAND_PIXELS * new):
        under = slice(band.start * old // new, -(-band.stop * old // new))
        edges = np.arange(band.start, band.stop + 1)[:, None] * old / new
        covered = np.clip(edges - np.arange(under.start, under.stop), 0, 1)
        bands.append((under, np.diff(covered, axis=0) * new / old))
    return bands
