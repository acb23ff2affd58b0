"""What discriminant axes are worth on people they were not fitted on.

On their own training people, the axes look independent and sharper than they are. So a `Plda` takes
its variances, its correlations and its redundancy from other people.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from biocap_core.capacity.plda import Moments, pair_information

# The redundancy is an average over pairs of people, so a few hundred samples settle it.
_SAMPLES_FOR_REDUNDANCY = 400
_MAX_SAMPLES_PER_PERSON = 5
# Even a correct model, fitted on thousands of people, leaves its axes this much overlap.
_REDUNDANCY_ALLOWANCE = 0.03


@dataclass(frozen=True, eq=False)
class Unseen:
    """A group of people, about the training mean.

    Attributes
    ----------
    covariances : ndarray, shape (2, d, d)
        The total and the between-person covariance.
    samples : ndarray, shape (samples, d)
        Some of their samples, with ``mated_pairs[2, pairs]`` the pairs of rows from one person.
    """

    moments: Moments
    covariances: np.ndarray
    samples: np.ndarray
    mated_pairs: np.ndarray

    @classmethod
    def of(
        cls, values: np.ndarray, person: np.ndarray, moments: Moments, centre: np.ndarray
    ) -> Unseen:
        per_person = np.clip(_SAMPLES_FOR_REDUNDANCY // moments.people, 1, _MAX_SAMPLES_PER_PERSON)
        people = range(min(moments.people, _SAMPLES_FOR_REDUNDANCY))
        rows = np.concatenate([np.flatnonzero(person == number)[:per_person] for number in people])
        mated_pairs = np.array(np.nonzero(person[rows, None] == person[rows]))
        return cls(moments, np.array(moments.about(centre)), values[rows] - centre, mated_pairs)


@dataclass(frozen=True, eq=False)
class Seen:
    """An `Unseen` group along n axes: its variances[2, n], and the overlap[n, n] of the axes."""

    moments: Moments
    variance_and_cross: np.ndarray
    overlap: np.ndarray

    @classmethod
    def by(cls, axes: np.ndarray, unseen: Unseen) -> Seen:
        # Σ x_i x_j y_i y_j over pairs of different people estimates cov(i, j)² without bias.
        encoded = unseen.samples @ axes
        mated_products = encoded[unseen.mated_pairs[0]] * encoded[unseen.mated_pairs[1]]
        overlap = (encoded.T @ encoded) ** 2 - mated_products.T @ mated_products
        return cls(unseen.moments, np.sum(unseen.covariances @ axes * axes, axis=1), overlap)


@dataclass(frozen=True, eq=False)
class Calibration:
    """The leading axes worth keeping, and the nats expected of them on unseen people."""

    variances: np.ndarray
    correlations: np.ndarray
    redundancy: float
    expected_nats: float


def calibrate(groups: Sequence[Seen]) -> Calibration:
    """Keep the number of axes that gives most information once redundancy is divided out."""
    size = max(len(seen.overlap) for seen in groups)
    sums, overlap = np.zeros((2, size)), np.zeros((size, size))
    for seen in groups:
        axes = slice(len(seen.overlap))
        sums[:, axes] += seen.moments.people * seen.variance_and_cross
        overlap[axes, axes] += seen.overlap
    variances, cross = sums / sum(seen.moments.people for seen in groups)
    repeats = sum(seen.moments.repeats for seen in groups)
    variances = np.where(variances > 1e-12, variances, np.inf)
    rho = cross / variances
    # Giving up one standard error, and any rise along the axes, stops luck passing for signal.
    rho = isotonic_regression(rho - (1 - rho**2) / np.sqrt(repeats), increasing=False).x
    rho = np.clip(rho, 0, 1 - 1e-15)
    information = pair_information(rho)
    weights = np.sqrt(information) / variances
    weighted = overlap * np.outer(weights, weights)
    alone = weighted.diagonal().cumsum()
    together = alone + 2 * np.tril(weighted, -1).sum(axis=1).cumsum()
    redundancy = np.maximum(
        together / np.where(alone > 0, alone, np.inf) - _REDUNDANCY_ALLOWANCE, 1
    )
    expected_nats = information.cumsum() / redundancy
    last = int(np.argmax(expected_nats.round(9)))
    kept = slice(last + 1)
    return Calibration(variances[kept], rho[kept], redundancy[last], expected_nats[last])
