import math
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from sklearn.decomposition import PCA, FastICA

from biocap_core import InputError, SampleSet, read_samples
from biocap_core.capacity.curve import Curve
from biocap_core.capacity.ica import fit_ica
from biocap_core.capacity.published import ica_capacity, measure_channel, pca_capacity
from biocap_core.simulate.gaussian import gaussian_identities


def test_noise_and_its_shuffled_floor_match_brute_force():
    features = np.random.default_rng(0).normal(size=(9, 3))
    samples = SampleSet(features, np.array(list("abcdaabcc")))
    templates = PCA(3).fit(features[:4]).transform(features)
    probes, mates = templates[4:], [0, 0, 1, 2, 2]
    shuffles = [(probes - templates[list(order)]) ** 2 for order in permutations(mates)]
    channel = measure_channel(samples)
    assert channel.noise_variances == pytest.approx(np.mean(shuffles[0], axis=0))
    assert channel.shuffled_noise == pytest.approx(np.mean(shuffles, axis=(0, 1)))


@pytest.mark.parametrize(("people", "pixels", "ratio"), [(30, 20_000, 2), (5000, 10, 1.5)])
def test_eq3_has_a_floor_on_pure_noise(people, pixels, ratio):
    noise = gaussian_identities(people, 2, np.zeros(pixels), mixed=False)
    capacity = pca_capacity(measure_channel(noise))
    assert capacity.nats_per_component == pytest.approx(math.log(ratio) / 2, abs=0.012)
    assert capacity.shuffled == pytest.approx(capacity.nats_per_component, abs=0.005)


def test_the_crossing_is_where_the_total_first_reaches_ln_m():
    sizes = np.arange(1, 9)
    assert Curve(100, sizes, np.full(8, 0.7)).crossing == pytest.approx(0.7)
    assert Curve(100, sizes, np.full(8, 9.0)).crossing == pytest.approx(9)
    assert Curve(100, sizes, np.full(8, 0.5)).crossing is None
    totals = np.array([1, 3, 4]) * math.log(100) / 2
    assert Curve(100, sizes[:3], totals / sizes[:3]).crossing == pytest.approx(math.log(100) / 1.5)


def test_fastica_unmixes_known_sources_and_says_when_it_has_not_settled():
    sources = np.random.default_rng(0).laplace(size=(5000, 3))
    whitened = PCA(whiten=True).fit_transform(sources @ [[2, 1, 0], [1, 3, 1], [0, 1, 1]])
    ica = fit_ica(whitened)
    correlations = np.corrcoef(sources.T, ica.rotation @ whitened.T)[:3, 3:]
    assert ica.converged
    assert abs(correlations).max(axis=1).min() > 0.99
    assert not fit_ica(whitened, iterations=1).converged


def test_with_many_pixels_alpha_depends_on_m_alone():
    samples = gaussian_identities(30, 2, np.ones(500), mixed=False)
    assert ica_capacity(measure_channel(samples)).alpha == pytest.approx(3 / 25, rel=0.15)


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"), [(1e-9, 0, float), (1e12, -1e14, float), (1, 0, np.uint8)]
)
def test_scale_offset_and_dtype_change_nothing(scale, offset, dtype):
    samples = gaussian_identities(40, 3, np.linspace(1, 9, 6))
    samples = replace(samples, features=np.round(8 * samples.features + 128))
    moved = replace(samples, features=(scale * samples.features + offset).astype(dtype))
    for capacity in (pca_capacity, ica_capacity):
        before, after = (capacity(measure_channel(s)).nats_per_component for s in (samples, moved))
        assert after == pytest.approx(before, rel=1e-4)


@pytest.mark.parametrize(
    ("features", "labels", "reason"),
    [
        (np.repeat(np.eye(3), 2, axis=0), "aabbcc", "zero noise"),
        (np.full((6, 3), 0.1), "aabbcc", "constant"),
        (np.eye(3), "aaa", "too few people"),
        (np.eye(3), "abc", "too few people"),
    ],
)
def test_degenerate_data_gets_a_reason_and_no_capacity(features, labels, reason):
    with pytest.raises(InputError, match=reason):
        measure_channel(SampleSet(features, np.array(list(labels))))


def test_orl(public_data):
    channel = measure_channel(read_samples(public_data("orl")))
    pca, ica = pca_capacity(channel), ica_capacity(channel)
    assert pca.nats_per_component == pytest.approx(0.4610, abs=5e-5)
    measured = [pca.shuffled, ica.nats_per_component, ica.shuffled]
    assert measured == pytest.approx([0.27, 0.65, 0.36], abs=0.006)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("iterations", [3, 200])
def test_the_rotation_is_that_of_scikit_learns_fastica(iterations):
    mixed = np.random.default_rng(0).laplace(size=(600, 5))
    whitened = PCA(whiten=True).fit_transform(mixed).round(4)
    theirs = FastICA(whiten=False, max_iter=iterations, random_state=7).fit(whitened)
    assert fit_ica(whitened, 7, iterations).rotation == pytest.approx(theirs.components_)
