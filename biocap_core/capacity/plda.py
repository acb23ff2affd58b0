"""The two-covariance (PLDA) model of two noisy captures, fitted from second moments."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import sparse

from biocap_core.capacity.pca import Pca
from biocap_core.computed import ComputedScores
from biocap_core.parallel import PRODUCT_CELLS, row_blocks

# How far the within-person covariance is pulled towards a multiple of the identity.
SHRINKAGES = (1e-9, 0.1, 0.6)
# With more dimensions than repeats, some have no noise, and rounding alone would pick the axes.
_SHRINKAGE_IF_SINGULAR = 1e-3
Setting = tuple[int, float]


def person_means(values: np.ndarray, person: np.ndarray) -> np.ndarray:
    """The mean of ``values[sample, :]`` for each of the people 0, 1, …."""
    weights = 1 / np.bincount(person)[person]
    return sparse.csr_array((weights, (person, np.arange(len(person))))) @ values


@dataclass(frozen=True, eq=False)
class Moments:
    """Moments about zero, with each person weighted equally.

    Attributes
    ----------
    mean : ndarray, shape (d,)
    same, cross : ndarray, shape (d, d)
        The mean of x xᵀ for one capture, and of x yᵀ for two captures of one person.
    repeats
        The number of samples beyond each person's first.
    """

    people: int
    repeats: int
    mean: np.ndarray
    same: np.ndarray
    cross: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, person: np.ndarray) -> Moments:
        """The moments of ``values[sample, d]``, of people 0, 1, … with two samples or more."""
        counts, means = np.bincount(person), person_means(values, person)
        same = np.zeros((values.shape[1],) * 2)
        within = same.copy()
        for rows in row_blocks(len(values), len(same), PRODUCT_CELLS):
            count = counts[person[rows], None]
            scaled = values[rows] / np.sqrt(count)
            deviations = (values[rows] - means[person[rows]]) / np.sqrt(count - 1)
            same += scaled.T @ scaled
            within += deviations.T @ deviations
        people = len(counts)
        cross = (same - within) / people
        return cls(people, len(person) - people, means.mean(axis=0), same / people, cross)

    @classmethod
    def pooled(cls, parts: Sequence[Moments]) -> Moments:
        """The moments of several groups of people together."""
        people = sum(part.people for part in parts)
        mean, same, cross = (
            np.sum([part.people / people * getattr(part, name) for part in parts], axis=0)
            for name in ("mean", "same", "cross")
        )
        return cls(people, sum(part.repeats for part in parts), mean, same, cross)

    def about(self, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The total and the between-person covariance, about ``centre``."""
        offset = self.mean - centre
        shift = np.outer(offset, offset) - np.outer(self.mean, self.mean)
        return self.same + shift, self.cross + shift


def discriminant_axes(
    moments: Moments, settings: Sequence[Setting]
) -> Iterator[tuple[Setting, np.ndarray]]:
    """For each (dimension, shrinkage), ``axes[d, dimension]`` that diagonalise both covariances.

    They span the leading principal components, are ordered by their share of between-person
    variance, and give unit variance. There are no more than the rank of the data.
    """
    total, between = moments.about(moments.mean)
    variances, basis = np.linalg.eigh(total)
    rank = int(np.sum(variances > variances[-1] * len(total) * 1e-14))
    variances, basis = variances[::-1][:rank], basis[:, ::-1][:, :rank]
    between = basis.T @ between @ basis
    within = np.diag(variances) - between
    spectrum = cache(lambda d: np.linalg.eigh(within[:d, :d]))

    @cache
    def axes(d: int, shrinkage: float) -> np.ndarray:
        if not d:
            return np.zeros((len(total), 1))
        noise, noise_axes = spectrum(d)
        share = max(shrinkage, _SHRINKAGE_IF_SINGULAR) if d > moments.repeats else shrinkage
        shrunk = (1 - share) * noise + share * noise.mean()
        whiten = noise_axes / np.sqrt(np.maximum(shrunk, variances[0] * 1e-14))
        rotation = whiten @ np.linalg.eigh(whiten.T @ between[:d, :d] @ whiten)[1][:, ::-1]
        return basis[:, :d] @ (rotation / np.sqrt(variances[:d] @ rotation**2))

    for dimension, shrinkage in settings:
        yield (dimension, shrinkage), axes(min(dimension, rank), shrinkage)


@dataclass(frozen=True, eq=False)
class Plda:
    """Independent unit-variance components, each with a correlation ρ between two captures.

    Attributes
    ----------
    mean : ndarray, shape (d,)
    axes : ndarray, shape (d, n)
    correlations : ndarray, shape (n,)
    redundancy
        How many times over the components count the same evidence. It divides each log ratio.

    Examples
    --------
    Two captures at the mean have a log ratio of −½ ln(1 − ρ²).

    >>> model = Plda(mean=np.zeros(1), axes=np.eye(1), correlations=np.array([0.8]))
    >>> capture = model.encode(np.zeros((1, 1)))
    >>> model.log_ratios(capture, capture).round(2).tolist()
    [[0.51]]
    """

    mean: np.ndarray
    axes: np.ndarray
    correlations: np.ndarray
    redundancy: float = 1.0

    def encode(self, values: np.ndarray) -> np.ndarray:
        """The components of ``values[sample, d]``; shape (samples, n)."""
        return (values - self.mean) @ self.axes

    def log_ratios(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        """ln p(x, y) − ln p(x) − ln p(y) for each encoded pair; shape (probes, gallery)."""
        constant, square, product = self._terms()
        ratios = (probes * product) @ gallery.T
        ratios += (constant - probes**2 @ square)[:, None]
        ratios -= gallery**2 @ square
        return ratios

    def scores(self, probes: np.ndarray, gallery: np.ndarray) -> ComputedScores:
        """The `log_ratios` of values that are not yet encoded, as one matrix product."""
        constant, square, product = self._terms()

        def probe_factors(rows: np.ndarray) -> list[np.ndarray]:
            x = self.encode(rows)
            return [np.column_stack([x * product, constant - x**2 @ square, np.ones(len(x))])]

        y = self.encode(gallery)
        factor = np.column_stack([y, np.ones(len(y)), -(y**2) @ square])
        # Rounding lets scores tie that are equal on paper.
        return ComputedScores(probes, probe_factors, factor, lambda ratios: ratios.round(9))

    def before(self, pca: Pca) -> Plda:
        """This model, rewritten for features that ``pca`` has not yet encoded."""
        mean, axes = pca.mean + self.mean @ pca.components, pca.components.T @ self.axes
        return replace(self, mean=mean, axes=axes)

    def mated_log_ratios(self, encoded: np.ndarray, person: np.ndarray) -> np.ndarray:
        """The mean of `log_ratios` over all pairs of each person's samples; shape (people,)."""
        constant, square, product = self._terms()
        count = np.bincount(person)[:, None]
        squares = person_means(encoded**2, person)
        products = (count * person_means(encoded, person) ** 2 - squares) / (count - 1)
        return constant - 2 * squares @ square + products @ product

    def _terms(self) -> tuple[float, np.ndarray, np.ndarray]:
        rho = self.correlations
        product = rho / (1 - rho**2) / self.redundancy
        return float(pair_information(rho).sum() / self.redundancy), rho * product / 2, product


def pair_information(correlations: np.ndarray) -> np.ndarray:
    """−½ ln(1 − ρ²): the nats that two captures share in each component."""
    return -0.5 * np.log1p(-(correlations**2))
