"""Symmetric FastICA on whitened PCA templates."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from biocap_core.parallel import one_blas_thread

MAX_ITERATIONS = 200
_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Ica:
    """An orthogonal ``rotation[n, n]``: the coefficients are ``whitened @ rotation.T``."""

    rotation: np.ndarray
    converged: bool


def fit_ica(whitened: np.ndarray, seed: int = 0, iterations: int = MAX_ITERATIONS) -> Ica:
    """Rotate whitened templates towards independence, by symmetric FastICA.

    Parameters
    ----------
    whitened : ndarray, shape (M, n)
        Centred templates whose covariance is the identity.
    seed : int
        Seeds the rotation that FastICA starts from.
    iterations : int
        The most iterations to run.

    Returns
    -------
    Ica
        The orthogonal ``rotation``, of shape (n, n), and whether FastICA ``converged``. The
        coefficients are ``whitened @ rotation.T``.

    Examples
    --------
    Two sources are mixed by a rotation, which is recovered up to order and sign.

    >>> sources = np.random.default_rng(0).uniform(-(3**0.5), 3**0.5, (5000, 2))
    >>> ica = fit_ica(sources @ [[0.6, 0.8], [-0.8, 0.6]])
    >>> np.sort(np.abs(ica.rotation)).round(1).tolist(), ica.converged
    ([[0.6, 0.8], [0.6, 0.8]], True)
    """
    # Hyvärinen's fixed-point iteration, with the log-cosh contrast. scikit-learn gives the same
    # rotation from the same seed, but takes longer to import than most fits take.
    # Where FastICA does not settle, it magnifies the last bits of its input and of its sums. These
    # would differ with the data's units, and with the number of threads.
    templates, (people, size) = np.ascontiguousarray(whitened.round(4)), whitened.shape
    with one_blas_thread():
        rotation = _orthogonal(np.random.RandomState(seed % 2**32).normal(size=(size, size)))
        for _ in range(iterations):
            contrast = np.tanh(rotation @ templates.T)
            slopes = (1 - contrast**2).mean(axis=1)
            updated = _orthogonal(contrast @ templates / people - slopes[:, None] * rotation)
            change = np.abs(np.abs(np.einsum("ij,ij->i", updated, rotation)) - 1).max()
            rotation = updated
            if change < _TOLERANCE:
                return Ica(rotation, True)
    return Ica(rotation, False)


def _orthogonal(matrix: np.ndarray) -> np.ndarray:
    """(W Wᵀ)^(−1/2) W, the orthogonal matrix nearest to W."""
    values, vectors = linalg.eigh(matrix @ matrix.T)
    scaled = vectors * (1 / np.sqrt(np.maximum(values, np.finfo(float).tiny)))
    return np.linalg.multi_dot([scaled, vectors.T, matrix])
