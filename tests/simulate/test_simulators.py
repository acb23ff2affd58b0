from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from biocap_core.resample import at_resolution, resize
from biocap_core.simulate.gaussian import gaussian_identities, true_information
from biocap_core.simulate.irises import Conditions, simulated_irises
from biocap_core.simulate.matchers import dependent_matchers

STILL = Conditions(noise=0, rotation=0, blur=0, lighting=0, eyelid=0)


def test_gaussian_identities_hold_the_information_that_they_claim():
    pairs = gaussian_identities(50_000, 2, [3, 1, 0], [1, 2, 1]).features.reshape(-1, 6)
    c = np.cov(pairs.T)
    measured = np.log(np.linalg.det(c[:3, :3]) * np.linalg.det(c[3:, 3:]) / np.linalg.det(c)) / 2
    assert measured == pytest.approx(true_information([3, 1, 0], [1, 2, 1]), rel=0.02)


@pytest.mark.parametrize("tail_df", [None, 3])
def test_matchers_have_the_accuracy_and_dependence_asked_for(tail_df):
    simulated = dependent_matchers({"a": 0.8, "b": 0.3}, 4000, 50, tail_df=tail_df, spread=1.5)
    scores = simulated.stacked()
    assert simulated.provenance.simulated
    assert np.mean(scores.argmax(axis=2) == simulated.mates, axis=1) == pytest.approx(
        [0.8, 0.3], abs=0.04
    )
    a, b = scores[:, np.arange(50) != simulated.mates[:, None]]
    assert stats.kstest(a, "norm").pvalue > 0.001
    # Any elliptical copula has τ = (2/π) arcsin ρ.
    assert stats.kendalltau(a, b).statistic == pytest.approx(1 / 3, abs=0.01)
    assert (np.mean(b[a > 2.5] > 2.5) > 0.22) == (tail_df is not None)


def test_irises_have_unit_variance_and_keep_their_identity():
    first, second = (
        simulated_irises(200, conditions=STILL).features.reshape(200, 2, -1).swapaxes(0, 1)
    )
    assert np.array_equal(first, second)
    assert first.var() == pytest.approx(1, abs=0.04)
    probes = simulated_irises(200).features[1::2]
    assert np.mean((probes @ first.T).argmax(axis=1) == np.arange(200)) > 0.98


@pytest.mark.parametrize("condition", list(vars(STILL)))
def test_each_condition_makes_captures_differ(condition):
    features = simulated_irises(9, conditions=replace(STILL, **{condition: 0.5})).features
    assert np.std(features[::2] - features[1::2]) > 0.01


def test_one_seed_gives_the_same_irises_at_any_resolution():
    shrunk = at_resolution(simulated_irises(30), (2, 22)).features
    assert simulated_irises(30, resolution=(2, 22)).features == pytest.approx(shrunk, abs=1e-5)


def test_resizing_averages_over_areas():
    image = np.random.default_rng(0).random((12, 18), np.float32)
    assert resize(image, (4, 9)) == pytest.approx(np.array(Image.fromarray(image).reduce((2, 3))))
    assert resize([[3.0, 6.0, 9.0]], (1, 2)).tolist() == [pytest.approx([4, 8])]
