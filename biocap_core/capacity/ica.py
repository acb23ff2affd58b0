"""Symmetric FastICA on whitened PCA templates."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

MAX_ITERATIONS = 200


@dataclass(frozen=True, eq=False)
class Ica:
    """An orthogonal ``rotation[n, n]``: the coefficients are ``whitened @ rotation.T``."""

    rotation: np.ndarray
    converged: bool


def fit_ica(whitened: np.ndarray, seed: int = 0, iterations: int = MAX_ITERATIONS) -> Ica:
    """Rotate ``whitened[M, n]``, whose covariance is the identity, towards independence."""
    model = FastICA(whiten=False, max_iter=iterations, random_state=seed % 2**32)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(whitened)
    return Ica(model.components_, not any(w.category is ConvergenceWarning for w in caught))
