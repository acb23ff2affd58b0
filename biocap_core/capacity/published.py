"""The paper's two estimates for a data set, as published, beside those for shuffled labels.

Both are in-sample: the encoding is fitted on the enrolled samples that it then describes.
"""

import math
from dataclasses import dataclass

import numpy as np

from biocap_core.capacity.bessel import bessel_k_information_rate, fit_alpha
from biocap_core.capacity.curve import Curve
from biocap_core.capacity.gaussian import component_information
from biocap_core.capacity.ica import MAX_ITERATIONS, fit_ica
from biocap_core.capacity.pca import fit_pca
from biocap_core.data import SampleSet
from biocap_core.errors import InputError
from biocap_core.parallel import PRODUCT_CELLS, row_blocks, thread_map

# Noise below this share of a component's variance is rounding error.
ZERO_NOISE = 1e-12


@dataclass(frozen=True, eq=False)
class Channel:
    """What the paper measures of a data set. The three variances have shape (n,).

    Attributes
    ----------
    templates : ndarray, shape (M, n)
        The enrolled PCA templates.
    eigenvalues, noise_variances
        λ_k and σ_k².
    shuffled_noise
        σ_k² when the probes' labels are permuted, averaged exactly over all permutations.
    """

    templates: np.ndarray
    eigenvalues: np.ndarray
    noise_variances: np.ndarray
    shuffled_noise: np.ndarray

    @property
    def unit_scale(self) -> np.ndarray:
        """The variances that whitening divides by, so that the enrolled mean square is 1."""
        return self.eigenvalues * (1 - 1 / len(self.templates))

    def leading(self, components: int) -> "Channel":
        """The channel of the strongest ``components`` alone."""
        return Channel(*(values[..., :components] for values in vars(self).values()))

    def whitened(self, components: int | None = None) -> np.ndarray:
        """The leading components of the templates, each scaled to unit variance."""
        return self.templates[:, :components] / np.sqrt(self.unit_scale[:components])


@dataclass(frozen=True, eq=False)
class Capacity:
    """One encoding's curve, for the true labels and for shuffled ones."""

    curve: Curve
    shuffled_curve: Curve

    @property
    def nats_per_component(self) -> float:
        """Ī_n with all n components: the figure in Tables 1 and 2."""
        return float(self.curve.information[-1])

    @property
    def shuffled(self) -> float:
        """Ī_n with all n components, when no probe is tied to its own enrolment."""
        return float(self.shuffled_curve.information[-1])


@dataclass(frozen=True, eq=False)
class IcaCapacity(Capacity):
    """With all n components: α (infinite in the Gaussian limit), σ₀², and whether FastICA settled.

    ``unconverged`` lists each n on the curve at which it did not.
    """

    alpha: float
    noise_variance: float
    unconverged: tuple[int, ...]

    @property
    def converged(self) -> bool:
        return int(self.curve.components[-1]) not in self.unconverged


def measure_channel(samples: SampleSet, components: int | None = None) -> Channel:
    """Measure the variances λ_k and σ_k² that eq. (3) of Nicolo and Schmid needs.

    PCA is fitted to each person's first sample. The noise is the difference between the template
    of each other sample and that person's enrolled template.

    Parameters
    ----------
    samples : SampleSet
        Features of shape (samples, r), of M ≥ 2 people, with a second sample of someone.
    components : int, optional
        The most components to keep. By default, all up to the numerical rank.

    Returns
    -------
    Channel
        The enrolled ``templates``, of shape (M, n). Its ``eigenvalues``, ``noise_variances`` and
        ``shuffled_noise`` have shape (n,), and are in the features' units squared.

    Examples
    --------
    People are enrolled at 0, 3 and 6, and each probe is off by 1.

    >>> samples = SampleSet([[0], [3], [6], [1], [2], [7]], list("abcabc"))
    >>> channel = measure_channel(samples)
    >>> channel.eigenvalues.round(2).tolist(), channel.noise_variances.round(2).tolist()
    ([9.0], [1.0])
    """
    probes = samples.probe_rows
    if samples.identities < 2 or not len(probes):
        raise InputError(
            f"{samples.name}: too few people; it takes 2 or more, and a second sample of someone"
        )
    enrolled = samples.features[samples.enrolled_rows]
    try:
        pca = fit_pca(enrolled, components)
    except InputError as error:
        raise InputError(f"{samples.name}: {error}") from None
    templates = pca.encode(enrolled)
    sums = np.zeros((5, templates.shape[1]))
    for block in row_blocks(len(probes), enrolled.shape[1], PRODUCT_CELLS):
        y = pca.encode(samples.features[probes[block]])
        x = templates[samples.person[probes[block]]]
        sums += [part.sum(axis=0) for part in ((y - x) ** 2, x**2, y**2, x, y)]
    noise, x_square, y_square, x_mean, y_mean = sums / len(probes)
    noiseless = np.flatnonzero(noise <= ZERO_NOISE * pca.eigenvalues)
    if noiseless.size:
        raise InputError(
            f"{samples.name}: zero noise: a person's samples are identical along component "
            f"{noiseless[0] + 1}, so capacity is undefined; give separate captures, not "
            "duplicates, and no feature that encodes the label"
        )
    return Channel(templates, pca.eigenvalues, noise, x_square + y_square - 2 * x_mean * y_mean)


def pca_capacity(channel: Channel) -> Capacity:
    """The curve of Nicolo and Schmid's Fig. 1: their eq. (3), for each n.

    Ī_n = (1 / 2n) Σ ln(1 + λ_k / σ_k²), over the n leading components.

    Parameters
    ----------
    channel : Channel
        Variances of shape (components,), from `measure_channel`.

    Returns
    -------
    Capacity
        The ``curve`` and the ``shuffled_curve``, in nats per component, with a point for each n.
        Its ``nats_per_component`` is Ī_n with all components.

    Examples
    --------
    With λ = 9 and σ² = 1, the rate is ½ ln 10.

    >>> samples = SampleSet([[0], [3], [6], [1], [2], [7]], list("abcabc"))
    >>> round(pca_capacity(measure_channel(samples)).nats_per_component, 3)
    1.151
    """
    sizes = np.arange(1, len(channel.eigenvalues) + 1)

    def curve(noise: np.ndarray) -> Curve:
        totals = component_information(channel.eigenvalues, noise).cumsum()
        return Curve(len(channel.templates), sizes, totals / sizes)

    return Capacity(curve(channel.noise_variances), curve(channel.shuffled_noise))


def ica_capacity(channel: Channel, seed: int = 0, iterations: int = MAX_ITERATIONS) -> IcaCapacity:
    """The curve of Nicolo and Schmid's Fig. 2: their eq. (6), on the n leading components.

    FastICA is run afresh for each n, and `bessel_k_information_rate` gives Ī_n. n runs over a
    geometric grid, which is refined to neighbouring values at each crossing.

    Parameters
    ----------
    channel : Channel
        Templates of shape (M, components) and their variances, from `measure_channel`.
    seed : int
        Seeds the rotation that FastICA starts from.
    iterations : int
        The most iterations of each run of FastICA.

    Returns
    -------
    IcaCapacity
        The ``curve`` and the ``shuffled_curve``, in nats per component; ``alpha`` and
        ``noise_variance`` with all components; and each n at which FastICA is ``unconverged``.

    Examples
    --------
    These templates have a mean square of 6 and no heavy tail, and the noise is 1. So the rate is
    the Gaussian limit, ½ ln 7.

    >>> samples = SampleSet([[0], [3], [6], [1], [2], [7]], list("abcabc"))
    >>> capacity = ica_capacity(measure_channel(samples))
    >>> capacity.alpha, round(capacity.nats_per_component, 3)
    (inf, 0.973)
    """
    people, size = channel.templates.shape
    alphas: dict[int, float] = {}
    unconverged = []

    def fit(n: int) -> None:
        whitened = channel.whitened(n)
        ica = fit_ica(whitened, seed, iterations)
        alphas[n] = fit_alpha(whitened @ ica.rotation.T)
        if not ica.converged:
            unconverged.append(n)

    def pooled(noise: np.ndarray, n: int) -> float:
        # A rotation keeps the sum of squares, so σ₀² does not depend on what FastICA finds.
        return float(np.mean(noise[:n] / channel.unit_scale[:n]))

    def curve(noise: np.ndarray) -> Curve:
        sizes = sorted(alphas)
        rates = [bessel_k_information_rate(alphas[n], pooled(noise, n)) for n in sizes]
        return Curve(people, np.array(sizes), np.array(rates))

    grid = np.unique(np.geomspace(1, size, 1 + math.ceil(1.5 * math.log2(size))).round())
    # The largest take most of the time, and so start first.
    thread_map(fit, grid[::-1].astype(int).tolist(), "FastICA")
    for noise in (channel.noise_variances, channel.shuffled_noise):
        while middle := _gap_at_crossing(curve(noise)):
            fit(middle)
    return IcaCapacity(
        curve(channel.noise_variances),
        curve(channel.shuffled_noise),
        alphas[size],
        pooled(channel.noise_variances, size),
        tuple(sorted(unconverged)),
    )


def _gap_at_crossing(curve: Curve) -> int | None:
    """An n between the two points around the crossing, if they are not yet neighbours."""
    after = int(np.argmax(curve.information >= curve.rates))
    low, high = curve.components[max(after - 1, 0)], curve.components[after]
    return int(low + high) // 2 if high - low > 1 else None
