import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from biocap_core import InputError, bessel_k_information_rate
from biocap_core.capacity.bessel import bessel_k_density, fit_alpha


def printed_eq6(alpha, noise):
    """S₁ and S₂ as the paper prints them, at 30 digits, in the variable u = ln t."""
    with mpmath.workdps(30):
        a, c = mpmath.mpf(alpha), mpmath.mpf(alpha) * noise
        peak, width = mpmath.log(a), min(1, 1 / mpmath.sqrt(a))
        cuts = [peak + width * step for step in (-12, -4, 0, 2, 4, 8, 12)]
        if alpha < 100:
            cuts += [-80 / a, -10 / a, mpmath.log(c) - 20, mpmath.log(c), 7]
        log_gamma = mpmath.loggamma(a)

        def mean(f):
            def weighted(u):
                return f(mpmath.exp(u)) * mpmath.exp(a * u - mpmath.exp(u) - log_gamma)

            return mpmath.quad(weighted, sorted(cuts))

        s1, s2 = mean(lambda t: 1 / (t + c)), mean(lambda t: mpmath.log1p(t / c))
        return float((s1 * (a + c) + s2 - 1) / 2)


@pytest.mark.parametrize("alpha", [0.01, 0.5, 1, 7, 200, 1e6])
@pytest.mark.parametrize("noise", [1e-6, 0.3, 1e3])
def test_eq6_matches_the_printed_integrals(alpha, noise):
    assert bessel_k_information_rate(alpha, noise) == pytest.approx(
        printed_eq6(alpha, noise), rel=1e-8, abs=0
    )


@pytest.mark.parametrize("theta", [0.2, 5.0])
def test_eq5_is_the_mean_divergence_of_r1_from_r0_whatever_theta(theta):
    alpha, noise = 1.5, 0.4
    g, g_probe = np.random.default_rng(0).gamma(alpha, theta, (2, 200_000)) / (alpha * theta)
    r1 = np.moveaxis([[g, g], [g, g + noise]], -1, 0)
    r0 = np.moveaxis([[g, 0 * g], [0 * g, g_probe + noise]], -1, 0)
    ratio = np.linalg.solve(r0, r1)
    divergence = (np.trace(ratio, axis1=1, axis2=2) - 2 - np.linalg.slogdet(ratio)[1]) / 2
    assert bessel_k_information_rate(alpha, noise) == pytest.approx(divergence.mean(), rel=0.01)


@given(st.floats(-2, 6), st.floats(-6, 3))
def test_eq6_lies_above_the_gaussian_ceiling_and_tends_to_it(log_alpha, log_noise):
    ceiling = 0.5 * math.log1p(10**-log_noise)
    assert bessel_k_information_rate(10**log_alpha, 10**log_noise) >= ceiling * (1 - 1e-10)
    assert bessel_k_information_rate(1e9, 10**log_noise) == pytest.approx(ceiling)
    assert bessel_k_information_rate(math.inf, 10**log_noise) == pytest.approx(ceiling)


@pytest.mark.parametrize("alpha", [0.3, 1, 4])
def test_the_density_is_the_gamma_mixture_of_eq4(alpha):
    gain = stats.gamma(alpha, scale=1 / alpha)
    for x in (-0.4, 2.5):
        mixed = integrate.quad(lambda g, x=x: stats.norm.pdf(x, 0, g**0.5) * gain.pdf(g), 0, 200)
        assert bessel_k_density(x, alpha) == pytest.approx(mixed[0], rel=1e-6)


def test_alpha_is_recovered_and_is_infinite_for_light_tails():
    rng = np.random.default_rng(0)
    heavy = np.sqrt(rng.gamma(0.8, size=1_000_000)) * rng.standard_normal(1_000_000)
    assert fit_alpha(3 + 7 * heavy) == pytest.approx(0.8, rel=0.04)
    assert fit_alpha(rng.random(1000)) == math.inf


@pytest.mark.parametrize(("alpha", "noise"), [(0, 1), (1, 0), (math.nan, 1), (1, math.inf)])
def test_impossible_parameters_are_refused(alpha, noise):
    with pytest.raises(InputError):
        bessel_k_information_rate(alpha, noise)
