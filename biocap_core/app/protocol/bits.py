"""Binary codes as people keep them: packed into whole numbers, and with masks."""

from dataclasses import replace

import numpy as np

from biocap_core.computed import ComputedRows, computed_rows, rows_at
from biocap_core.data import SampleSet
from biocap_core.errors import InputError
from biocap_core.matching.searches import is_code, with_masks_applied
from biocap_core.parallel import row_blocks


def as_bits(samples: SampleSet, bits: int | None = None) -> SampleSet:
    """With a feature for each bit, and any masks applied. ``bits`` is a known code's length."""
    if not is_code(samples.features) or (bits or 0) > samples.features.shape[1]:
        width = bits // samples.features.shape[1] if bits else _width(samples.features)
        features, masks = _unpacked(samples.features, width, samples.name), samples.masks
        masks = None if masks is None else _unpacked(masks, width, samples.name)
        note = f"{samples.name}: each number was read as {width} packed bits."
        provenance = samples.provenance.with_notes(note)
        samples = replace(
            samples,
            features=features,
            masks=masks,
            feature_names=(),
            provenance=provenance,
        )
    return with_masks_applied(samples)


def valid_share(samples: SampleSet) -> float:
    """The share of the bits that the masks leave valid; 1 without masks."""
    masks = samples.masks
    if masks is None:
        return 1.0
    if not is_code(samples.features) and masks.dtype.kind in "iu":
        masks = _unpacked(masks, max(_width(samples.features), _width(masks)), samples.name)
    return float(np.mean(masks > 0))


def is_evenly_spread(features: np.ndarray) -> bool:
    """Whether whole numbers spread evenly over all the values of their width, as packed bits do."""
    values = features[:200].ravel().astype(float)
    if values.size < 64 or (values % 1).any():
        return False
    span = 2.0 ** _width(features)
    # Few measurements reach across 32 bits, so long words need less evidence than bytes.
    is_long = span > 2**16
    if values.size < 400 and not is_long:
        return False
    lowest = -span / 2 if values.min() < 0 else 0
    fewest = np.histogram(values, 8, (lowest, lowest + span))[0].min()
    return bool(fewest >= values.size / (40 if is_long else 12))


def _width(numbers: np.ndarray) -> int:
    """The fewest bits, of 8, 16, 32 or 64, that hold each of these whole numbers."""
    low, high = int(numbers.min()), int(numbers.max())
    needed = max(-low - 1, high).bit_length() + (low < 0)
    return next((width for width in (8, 16, 32) if needed <= width), 64)


def _unpacked(numbers: np.ndarray, width: int, name: str) -> np.ndarray:
    is_float = numbers.dtype.kind == "f"
    if is_float:
        exact = 2.0 ** (np.finfo(numbers.dtype).nmant + 1)
        blocks = (numbers[rows] for rows in row_blocks(*numbers.shape))
        if any((block % 1).any() for block in blocks):
            raise not_bits(name)
        if max(-float(numbers.min()), float(numbers.max())) > exact:
            raise InputError(
                f"{name}: its whole numbers are too long to keep all their bits in a table or as "
                "floats; save them as integers in a .npz file, or as words of 32 bits"
            )
    if width not in (8, 16, 32, 64) or _width(numbers) > width:
        raise not_bits(name)

    def bits_of(rows: np.ndarray) -> np.ndarray:
        whole = rows_at(numbers, rows).astype(np.int64) if is_float else rows_at(numbers, rows)
        return np.unpackbits(np.ascontiguousarray(whole, f">u{width // 8}").view(np.uint8), axis=1)

    return computed_rows(len(numbers), bits_of, is_stored=not isinstance(numbers, ComputedRows))


def not_bits(name: str) -> InputError:
    """The refusal of the Hamming distance, or of a mask, on other features."""
    return InputError(
        f"--matcher hamming, and a mask, need a binary code, and {name} holds neither bits nor "
        "whole numbers into which they are packed; pass --matcher cosine, and --column "
        "ignore=NAME for any mask"
    )
