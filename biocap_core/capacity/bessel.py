"""The Bessel K model of ICA templates: section 4.1 of Nicolo and Schmid."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from biocap_core.errors import InputError

# In ln s the integrand is analytic in a strip of half-width π/2, so the trapezoid rule's error is
# near exp(−π² / step).
_STEP = 0.2


def bessel_k_information_rate(alpha: float, noise_variance: float) -> float:
    """Capacity eq. (6), in nats per component: an upper bound on the mutual information.

    Parameters
    ----------
    alpha
        α, the shape of the gamma-distributed gain. Infinity gives the Gaussian limit.
    noise_variance
        σ₀², for coefficients of unit variance.

    Notes
    -----
    With c = ασ₀², eq. (6) equals ½ ∫ exp(−cs) [αs (1 + s)^(−α−1) + (1 − (1 + s)^(−α)) / s] ds
    over s > 0. Unlike the printed form, this neither overflows nor subtracts.
    """
    if not (alpha > 0 and 0 < noise_variance < math.inf):
        raise InputError(
            f"alpha and noise_variance must be above 0, not {alpha!r} and {noise_variance!r}"
        )
    if math.isinf(alpha):
        return 0.5 * math.log1p(1 / noise_variance)
    c = float(alpha) * float(noise_variance)
    s = np.exp(np.arange(-40 - math.log1p(alpha + c), math.log(50 / c), _STEP))
    log_power = -alpha * np.log1p(s)
    bracket_times_s = alpha * s * (s / (1 + s)) * np.exp(log_power) - np.expm1(log_power)
    return float(0.5 * _STEP * np.sum(np.exp(-c * s) * bracket_times_s))


def fit_alpha(coefficients: ArrayLike) -> float:
    """α = 3 / excess kurtosis of the pooled coefficients; infinity if that is not above 0."""
    values = np.ravel(coefficients)
    squares = np.square(values - values.mean())
    excess = squares @ squares / len(squares) / squares.mean() ** 2 - 3
    return float(3 / excess) if excess > 0 else math.inf


def bessel_k_density(x: ArrayLike, alpha: float) -> np.ndarray:
    """The density of one unit-variance coefficient under eq. (4), at ``x`` other than 0."""
    scale, order = math.sqrt(2 * alpha), alpha - 0.5
    z = scale * np.abs(np.asarray(x, dtype=float))
    log_rest = order * np.log(z / 2) - z - special.gammaln(alpha)
    return scale / math.sqrt(math.pi) * np.exp(log_rest + np.log(special.kve(order, z)))
