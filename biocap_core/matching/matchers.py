"""The matchers. Each turns ``probes[sample, r]`` and ``gallery[person, r]`` into scores.

Hamming counts the bits of packed words. The others are matrix products, which makes them quick.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from biocap_core.computed import ComputedRows, ComputedScores, computed_rows, rows_at
from biocap_core.data import Kind
from biocap_core.matching.words import differing_share, packed
from biocap_core.parallel import row_blocks

KINDS: dict[str, Kind] = {
    "cosine": "scores",
    "euclidean": "distances",
    "hamming": "distances",
    "plda": "scores",
}
LABELS = {
    "cosine": "cosine similarity",
    "euclidean": "Euclidean distance",
    "hamming": "Hamming distance",
    "plda": "PLDA",
}
# Past this many multiplications, single precision is used: it takes half the time.
SINGLE_PRECISION_FROM = 50_000_000_000
# Scores that are equal on paper must tie, and products differ in their last bits.
_DECIMALS = 13
# Enough rows to find the middle of a gallery.
_ROWS_FOR_A_CENTRE = 101
#: A vector of this many zeros is a failed encoding. Fewer measurements may well all be 0.
ZEROS_OF_A_FAILURE = 16


@dataclass(frozen=True)
class Rotations:
    """Circular shifts of up to ``reach`` columns either way, in a code of rows ``width`` long."""

    width: int
    reach: int

    def of(self, codes: np.ndarray) -> Iterator[np.ndarray]:
        """``codes[sample, bit]`` under each shift."""
        rings = codes.reshape(len(codes), codes.shape[1] // self.width, self.width)
        for shift in range(-self.reach, self.reach + 1):
            yield np.roll(rings, shift, axis=2).reshape(codes.shape)


def cosine(probes: np.ndarray, gallery: np.ndarray) -> ComputedScores:
    """The cosine similarity x·y / (‖x‖ ‖y‖) of each probe with each enrolled sample.

    Parameters
    ----------
    probes : ndarray, shape (probes, r)
        Feature vectors. A vector of zeros has no direction, so its comparisons fail, as NaN.
    gallery : ndarray, shape (gallery, r)
        The enrolled feature vectors.

    Returns
    -------
    ComputedScores, shape (probes, gallery)
        From −1 to 1; higher is better. Index it, as with ``[:]``, to compute an array.

    Examples
    --------
    >>> cosine(np.array([[3, 4]]), np.array([[1, 0], [6, 8]]))[:].round(2).tolist()
    [[0.6, 1.0]]
    """

    def length(rows: np.ndarray) -> np.ndarray:
        lengths = np.sqrt(_squared_lengths(rows))[:, None]
        return np.where(lengths > 0, lengths, np.nan)

    def unit(rows: np.ndarray) -> np.ndarray:
        return rows / length(rows)

    # Single precision cannot order cosines that are all nearly 1.
    subsample = _spaced_rows(gallery)
    units = (np.nan_to_num(unit(subsample[block])) for block in row_blocks(*subsample.shape))
    is_narrow = np.linalg.norm(sum(part.sum(axis=0) for part in units)) > 0.99 * len(subsample)
    dtype = np.float64 if is_narrow else _precision(probes, gallery)
    lengths = np.concatenate([length(gallery[block]) for block in row_blocks(*gallery.shape)])
    lengths = lengths.astype(np.result_type(gallery.dtype, dtype))
    factor = _factor(
        gallery, lambda values, rows: (values / lengths[rows]).astype(dtype, copy=False)
    )
    usable = int(probes.any(axis=1).sum()) * int(np.sum(lengths > 0))
    failures = len(probes) * len(gallery) - usable
    return ComputedScores(
        probes, lambda rows: [unit(rows).astype(dtype, copy=False)], factor, _rounded, failures
    )


def euclidean(probes: np.ndarray, gallery: np.ndarray) -> ComputedScores:
    """The Euclidean distance ‖x − y‖ from each probe to each enrolled sample.

    It is one matrix product, since −‖x − y‖² = (x, ‖x‖², 1) · (2y, −1, −‖y‖²).

    Parameters
    ----------
    probes : ndarray, shape (probes, r)
        Feature vectors. One of 16 zeros or more is a failed encoding, so its comparisons are NaN.
    gallery : ndarray, shape (gallery, r)
        The enrolled feature vectors.

    Returns
    -------
    ComputedScores, shape (probes, gallery)
        In the features' units; lower is better. Index it, as with ``[:]``, to compute an array.

    Examples
    --------
    >>> euclidean(np.array([[3, 4]]), np.array([[0, 0], [3, 5]]))[:].round(2).tolist()
    [[5.0, 1.0]]
    """
    # Far from the origin, that sum would lose its digits. A centre made of observed values, and a
    # scale that is a power of two, leave whole numbers exact.
    subsample = _spaced_rows(gallery).astype(float)
    dtype = _precision(probes, gallery)
    centre = np.quantile(subsample, 0.5, axis=0, method="lower")
    scale = 2.0 ** int(np.frexp(np.median(np.linalg.norm(subsample - centre, axis=1)))[1])

    blocks = ((gallery[block] - centre) / scale for block in row_blocks(*gallery.shape))
    squares = np.concatenate(list(map(_squared_lengths, blocks)))
    squares[_are_failed(gallery)] = np.nan
    usable = int(np.sum(~_are_failed(probes))) * int(np.sum(~np.isnan(squares)))
    gallery_centre = centre.astype(np.result_type(gallery.dtype, dtype))

    def probe_factors(values: np.ndarray) -> list[np.ndarray]:
        scaled = (values - centre) / scale
        parts = scaled, _squared_lengths(scaled), np.where(_are_failed(values), np.nan, 1)
        return [np.column_stack(parts).astype(dtype, copy=False)]

    def enrolled(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        factor = np.empty((len(rows), values.shape[1] + 2), dtype)
        np.divide(values - gallery_centre, scale / 2, out=factor[:, :-2])
        factor[:, -2], factor[:, -1] = -1, -squares[rows]
        return factor

    def finish(products: np.ndarray) -> np.ndarray:
        products = _rounded(products)
        products *= -1
        return scale * np.sqrt(np.maximum(products, 0, out=products), out=products)

    failures = len(probes) * len(gallery) - usable
    return ComputedScores(probes, probe_factors, _factor(gallery, enrolled), finish, failures)


def _are_failed(vectors: np.ndarray) -> np.ndarray:
    """A mask of the long vectors of zeros. Among embeddings, one is nearer than most mates are."""
    is_failed = np.zeros(len(vectors), bool)
    for rows in row_blocks(*vectors.shape) if vectors.shape[1] >= ZEROS_OF_A_FAILURE else ():
        is_failed[rows] = ~vectors[rows].any(axis=1)
    return is_failed


def hamming(
    probes: np.ndarray, gallery: np.ndarray, rotations: Rotations | None = None
) -> ComputedScores:
    """The Hamming distance from each probe to each enrolled code: the share of bits that differ.

    The codes are packed into 64-bit words, and the bits of their exclusive or are counted.

    Parameters
    ----------
    probes : ndarray, shape (probes, n)
        Codes of two values alone, such as 0 and 1.
    gallery : ndarray, shape (gallery, n)
        The enrolled codes, of the same two values.
    rotations : Rotations, optional
        Circular shifts of each probe to try. The smallest distance counts.

    Returns
    -------
    ComputedScores, shape (probes, gallery)
        From 0 to 1; lower is better. Index it, as with ``[:]``, to compute an array.

    Examples
    --------
    >>> probes, gallery = np.array([[1, 1, 0, 0]]), np.array([[1, 1, 1, 0], [0, 1, 1, 0]])
    >>> hamming(probes, gallery)[:].tolist()
    [[0.25, 0.5]]
    >>> hamming(probes, gallery, Rotations(width=4, reach=1))[:].tolist()
    [[0.25, 0.0]]
    """
    off = min(probes.min(), gallery.min())
    return _of_words(
        probes, gallery, lambda codes: packed(codes > off), rotations, gallery.shape[1]
    )


def masked_hamming(
    probes: np.ndarray, gallery: np.ndarray, rotations: Rotations | None = None
) -> ComputedScores:
    """The share that differ of the bits that are valid in both codes. A mask shifts with its code.

    A valid bit is written as ±1, and any other as 0. Two codes with none in common fail.
    """

    def with_masks(codes: np.ndarray) -> np.ndarray:
        return np.hstack([packed(codes > 0), packed(codes != 0)])

    usable = int(probes.any(axis=1).sum()) * int(gallery.any(axis=1).sum())
    failures = len(probes) * len(gallery) - usable
    return _of_words(probes, gallery, with_masks, rotations, None, failures)


def _of_words(
    probes: np.ndarray,
    gallery: np.ndarray,
    pack: Callable[[np.ndarray], np.ndarray],
    rotations: Rotations | None,
    bits: int | None,
    failures: int = 0,
) -> ComputedScores:
    return ComputedScores(
        probes,
        lambda codes: map(pack, rotations.of(codes) if rotations else [codes]),
        np.concatenate([pack(gallery[block]) for block in row_blocks(*gallery.shape)]),
        lambda shares: shares,
        failures,
        partial(differing_share, bits=bits),
    )


def is_binary(features: np.ndarray) -> bool:
    """Whether the features take two values alone, as 0 and 1 or −1 and 1 do."""
    if len(np.unique(features[:1])) > 2:  # That spares most features a reading.
        return False
    low, high = features.min(), features.max()
    blocks = (features[rows] for rows in row_blocks(*features.shape))
    return all(((block == low) | (block == high)).all() for block in blocks)


def _factor(
    gallery: np.ndarray, of_rows: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """``of_rows(values, rows)`` for the whole gallery, which is stored only if the gallery is."""
    return computed_rows(
        len(gallery),
        lambda rows: of_rows(rows_at(gallery, rows), rows),
        is_stored=not isinstance(gallery, ComputedRows),
    )


def _squared_lengths(rows: np.ndarray) -> np.ndarray:
    rows = rows.astype(float, copy=False)
    return np.vecdot(rows, rows)


def _spaced_rows(gallery: np.ndarray) -> np.ndarray:
    return gallery[:: -(-len(gallery) // _ROWS_FOR_A_CENTRE)]


def _precision(probes: np.ndarray, gallery: np.ndarray) -> type[np.floating]:
    return np.float32 if len(probes) * gallery.size > SINGLE_PRECISION_FROM else np.float64


def _rounded(products: np.ndarray) -> np.ndarray:
    return products.round(_DECIMALS, out=products) if products.dtype == float else products
