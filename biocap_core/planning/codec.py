"""A code of a few bytes for enrolled templates. The probe and the matcher stay as they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from biocap_core.capacity.outliers import outlying_rows
from biocap_core.data import SampleSet, as_array, first_seen_codes, turns
from biocap_core.errors import InputError
from biocap_core.parallel import PRODUCT_CELLS, row_blocks
from biocap_core.planning.codec_spectrum import Spectrum, fit_spectrum
from biocap_core.planning.codec_trellis import (
    MAX_BITS,
    MAX_SHARING,
    allocate_bits,
    quantise,
    restore,
    word_spans,
)

MATCHERS = ("euclidean", "cosine")
#: The longest code, far past any that is of use.
MAX_BYTES = 65_536
# Past these, a random sample of the people is fitted. A PCA costs the cube of the smaller of the
# numbers of samples and features, so long vectors get fewer samples.
_MAX_SAMPLES, _MAX_LONG_SAMPLES, _LONG_FROM_FEATURES = 10_000, 2000, 1025
_SAMPLES_A_DRAW = 4


@dataclass(frozen=True, eq=False)
class Codec:
    """Turns templates into ``n_bytes`` bytes each, and back. `fit_codec` makes one.

    The arrays may be given as lists, so ``Codec(**fields)`` loads a stored codec.

    Attributes
    ----------
    n_bytes : int
        The length of a code. Any bits beyond ``bits.sum()`` are zero.
    mean : ndarray, shape (r,)
    axes : ndarray, shape (n, r)
        Orthonormal rows. Along any other direction, a decoded template equals the mean.
    scales : ndarray, shape (n,)
        The standard deviation along each axis, in the features' units.
    weights : ndarray, shape (n,)
        What a squared error of one standard deviation costs on each axis.
    bits : ndarray of int, shape (n,)
        The length of each axis's word. A code is these words in turn, high bit first. An axis
        with a 0 shares the one bit of the last axis that has a word.
    unit_length : bool
        Whether a template is first scaled to unit length, as for the cosine matcher.

    Examples
    --------
    >>> templates = np.random.default_rng(0).normal(size=(200, 16))  # simulated
    >>> codec = fit_codec(templates, n_bytes=4)
    >>> codec.encode(templates).shape, codec.decode(codec.encode(templates)).shape
    ((200, 4), (200, 16))
    """

    n_bytes: int
    mean: np.ndarray
    axes: np.ndarray
    scales: np.ndarray
    weights: np.ndarray
    bits: np.ndarray
    unit_length: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "n_bytes", checked_size(self.n_bytes))
        for name in ("mean", "axes", "scales", "weights", "bits"):
            values = as_array(getattr(self, name), f"the codec's {name}")
            if values.dtype.kind not in "iuf" or not values.size or not np.isfinite(values).all():
                raise InputError(f"the codec's {name} must be finite numbers")
            object.__setattr__(self, name, np.ascontiguousarray(values, float))
        by_axis = {self.scales.shape, self.weights.shape, self.bits.shape}
        if self.axes.ndim != 2 or (by_axis, self.mean.shape) != (
            {self.axes.shape[:1]},
            self.axes.shape[1:],
        ):
            raise InputError("the codec's arrays do not agree on the numbers of axes and features")
        if min(self.scales.min(), self.weights.min()) <= 0:
            raise InputError("the codec's scales and weights must be above zero")
        if not np.isin(self.bits, range(MAX_BITS + 1)).all() or self.bits.sum() > 8 * self.n_bytes:
            raise InputError(
                f"the codec's bits must each be from 0 to {MAX_BITS}, and fit {self.n_bytes} bytes"
            )
        object.__setattr__(self, "bits", self.bits.astype(np.intp))
        if not self.bits[0] or any(
            width > (MAX_SHARING if self.bits[axis] == 1 else 1)
            for axis, width in word_spans(self.bits)
        ):
            raise InputError(
                f"in the codec's bits, zeros must follow a 1, and at most {MAX_SHARING - 1} of them"
            )
        if not isinstance(self.unit_length, bool | np.bool_):
            raise InputError("the codec's unit_length must be true or false")

    def encode(self, features: ArrayLike) -> np.ndarray:
        """The code of each template.

        Parameters
        ----------
        features : array, shape (samples, r), or (r,) for one template
            Templates like those that the codec was fitted on.

        Returns
        -------
        ndarray of uint8, shape (samples, n_bytes), or (n_bytes,)
        """
        features = _checked_rows(features, "features", len(self.mean), "features")
        rows = np.atleast_2d(features)
        word, shift = self._layout()
        codes = np.zeros((len(rows), self.n_bytes), np.uint8)
        for block in row_blocks(len(rows), max(len(self.mean), len(word)), PRODUCT_CELLS):
            templates = _unit(rows[block]) if self.unit_length else rows[block]
            values = (templates - self.mean) @ self.axes.T / self.scales
            words = quantise(values, self.bits, self.weights).astype(np.uint16)
            packed = np.packbits(words[:, word] >> shift & 1, axis=1)
            codes[block, : packed.shape[1]] = packed
        return codes if features.ndim == 2 else codes[0]

    def decode(self, codes: ArrayLike | bytes) -> np.ndarray:
        """The template that each code stands for, to be compared with unchanged probes.

        Parameters
        ----------
        codes : array of uint8, shape (samples, n_bytes); or (n_bytes,), or bytes, for one code
            From `encode` of this same codec.

        Returns
        -------
        ndarray of float, shape (samples, r), or (r,)
            Shorter than the originals, on average, even if ``unit_length`` is set.
        """
        if isinstance(codes, bytes | bytearray):
            codes = np.frombuffer(codes, np.uint8)
        codes = _checked_rows(codes, "codes", self.n_bytes, "bytes")
        if codes.dtype.kind not in "iu" or np.any((codes < 0) | (codes > 255)):
            raise InputError("codes: must be bytes, which are whole numbers from 0 to 255")
        rows = np.atleast_2d(codes).astype(np.uint8, copy=False)
        word, shift = self._layout()
        starts = np.flatnonzero(np.diff(word, prepend=-1))
        templates = np.empty((len(rows), len(self.mean)))
        for block in row_blocks(len(rows), max(len(self.mean), len(word)), PRODUCT_CELLS):
            digits = np.unpackbits(rows[block], axis=1, count=len(word)) << shift
            words = np.add.reduceat(digits, starts, 1, np.intp)
            templates[block] = self.mean + (restore(words, self.bits) * self.scales) @ self.axes
        return templates if codes.ndim == 2 else templates[0]

    def _layout(self) -> tuple[np.ndarray, np.ndarray]:
        """For each bit of a code, its word and its power of two in that word."""
        lengths = self.bits[self.bits > 0]
        word = np.repeat(np.arange(len(lengths)), lengths)
        return word, (np.cumsum(lengths)[word] - 1 - np.arange(len(word))).astype(np.uint16)


def fit_codec(
    features: SampleSet | ArrayLike,
    n_bytes: int,
    *,
    labels: ArrayLike | None = None,
    matcher: str = "euclidean",
    seed: int = 0,
) -> Codec:
    """Learn a code of ``n_bytes`` for enrolled templates.

    Axis k gets about max(0, ½ log₂(λ_k ρ_k² / θ)) bits, where λ_k is its variance, ρ_k is the
    correlation between two captures of a person, and θ makes the bits add up. Without the people,
    ρ is taken as 1. The axes are then quantised together, on a trellis.

    Decoded templates score differently from full ones, so set any threshold again. With over 4,096
    features, as with pixels, only directions in which the fitting samples differ are coded.
    Samples that failed, or that lie far from all the others, are left out of the fit.

    Parameters
    ----------
    features : SampleSet, or array of shape (samples, r)
        Templates like those to be stored. A `SampleSet` brings its labels.
    n_bytes : int
        The length of a code. Bytes past two a feature are left as zeros.
    labels : array, shape (samples,), optional
        The person in each row. They help once ten people have two samples or more.
    matcher : {"euclidean", "cosine"}
        What will compare the templates. For cosine, no bits are spent on their lengths.
    seed : int
        Seeds the folds on which λ and ρ are measured.

    Returns
    -------
    Codec
        Its ``encode`` gives uint8 of shape (samples, n_bytes), and ``decode`` floats of shape
        (samples, r).

    Examples
    --------
    Two features vary alike, but the second is nearly all noise. It gets fewer of the bits.

    >>> from biocap_core.simulate.gaussian import gaussian_identities
    >>> people = gaussian_identities(2000, 2, between=[9, 2], within=[1, 8], mixed=False)
    >>> codec = fit_codec(people, n_bytes=1)
    >>> codec.bits.tolist(), fit_codec(people.features, n_bytes=1).bits.tolist()
    ([5, 3], [4, 4])
    >>> codes = codec.encode(people.features)
    >>> codes.shape, codec.decode(codes).shape
    ((4000, 1), (4000, 2))
    """
    (codec,) = fit_codecs(features, [n_bytes], labels=labels, matcher=matcher, seed=seed)
    return codec


def fit_codecs(
    features: SampleSet | ArrayLike,
    sizes: Sequence[int],
    *,
    labels: ArrayLike | None = None,
    matcher: str = "euclidean",
    seed: int = 0,
) -> list[Codec]:
    """What `fit_codec` gives for each of several sizes, at the cost of one.

    Parameters
    ----------
    features, labels, matcher, seed
        As for `fit_codec`.
    sizes : sequence of int
        The lengths of the codes, in bytes.

    Returns
    -------
    list of Codec

    Examples
    --------
    >>> features = np.random.default_rng(0).standard_normal((100, 16))
    >>> [codec.encode(features).shape for codec in fit_codecs(features, [2, 4])]
    [(100, 2), (100, 4)]
    """
    sizes = [checked_size(size) for size in sizes]
    if matcher not in MATCHERS:
        raise InputError(f"a codec is for the euclidean or cosine `matcher`, not {matcher!r}")
    values, person = _fitting_samples(features, labels, seed)
    unit_length = matcher == "cosine"
    if unit_length:
        has_direction = values.any(axis=1)
        values = _unit(values[has_direction])
        person = None if person is None else person[has_direction]
    if not np.any(values != values[:1]):
        raise InputError("a codec needs two samples or more that differ")
    spectrum = fit_spectrum(values, person, seed)
    return [_codec(spectrum, size, unit_length) for size in sizes]


def checked_size(n_bytes: object) -> int:
    """The length of a code, if it is one."""
    if isinstance(n_bytes, Integral) and not isinstance(n_bytes, bool):
        size = int(n_bytes)
        if 1 <= size <= MAX_BYTES:
            return size
    raise InputError(
        f"a template's size must be a whole number of bytes from 1 to {MAX_BYTES:,}, "
        f"not {n_bytes!r}"
    )


def unfit_rows(samples: SampleSet) -> np.ndarray:
    """A mask of the samples that no plan is fitted to: the failed, and `screen`'s outliers."""
    is_far = outlying_rows(samples.features)
    repeated = [np.sum(np.bincount(samples.person, kept) > 1) for kept in (None, ~is_far)]
    # As in `screen`: if it takes them to have two people with a pair, they are the data.
    is_far &= not repeated[0] >= 2 > repeated[1]
    return is_far if samples.is_failed is None else is_far | samples.is_failed


def _codec(spectrum: Spectrum, n_bytes: int, unit_length: bool) -> Codec:
    bits = allocate_bits(spectrum.weights, 8 * n_bytes)
    used = slice(len(bits))
    scales, weights = np.sqrt(spectrum.variances[used]), spectrum.weights[used]
    axes = spectrum.axes[used]
    return Codec(n_bytes, spectrum.mean, axes, scales, weights, bits, unit_length)


def _fitting_samples(
    features: SampleSet | ArrayLike, labels: ArrayLike | None, seed: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """The usable rows, with the person in each if that is known."""
    if isinstance(features, SampleSet):
        if labels is not None:
            raise InputError("a SampleSet has its own labels, so leave `labels` out")
        samples, is_labelled = features, True
    else:
        array, is_labelled = as_array(features, "features"), labels is not None
        people = np.arange(array.shape[0] if array.ndim else 0) if labels is None else labels
        samples = SampleSet(array, people, "features")  # type: ignore[arg-type]
    if samples.masks is not None:
        raise InputError(f"{samples.name}: a codec cannot store the masks of binary codes")
    rows = np.arange(len(samples.labels))
    rows = rows if samples.is_failed is None else rows[~samples.is_failed]
    most = _MAX_SAMPLES if samples.features.shape[1] < _LONG_FROM_FEATURES else _MAX_LONG_SAMPLES
    if len(rows) > most:
        rng = np.random.default_rng(seed)
        # People are drawn, so that pairs survive, but each brings a few rows at a time.
        rows = rng.permutation(rows)
        lot = turns(samples.person[rows]) // _SAMPLES_A_DRAW
        place = rng.permutation(samples.identities)[samples.person[rows]]
        rows = np.sort(rows[np.lexsort([place, lot])[:most]])
    rows = rows[~unfit_rows(samples.take(rows))] if len(rows) else rows
    return samples.features[rows], first_seen_codes(samples.person[rows]) if is_labelled else None


def _checked_rows(values: ArrayLike, name: str, width: int, unit: str) -> np.ndarray:
    array = as_array(values, name)
    if array.ndim not in (1, 2) or array.shape[-1] != width:
        raise InputError(
            f"{name}: this codec needs rows of {width} {unit}, not the shape {array.shape}"
        )
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise InputError(f"{name}: must be real numbers, with none missing or infinite")
    return array


def _unit(rows: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(rows.astype(float), axis=1, keepdims=True)
    if not lengths.all():
        raise InputError("features: a template of zeros has no direction for the cosine matcher")
    return rows / lengths
