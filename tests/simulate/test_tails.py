import numpy as np
import pytest
from scipy import stats

from biocap_core.errors import InputError
from biocap_core.simulate.tails import HELD_OUT, TUNING, TWINS, TailWorld, equally_correlated


@pytest.mark.parametrize(("matchers", "correlation"), [(2, 0.0), (4, 0.3), (16, 0.1)])
def test_the_tail_of_a_sum_is_the_gaussian_one_down_to_1e_12(matchers, correlation):
    world = TailWorld(equally_correlated(matchers, correlation))
    fmrs = np.array([1e-2, 1e-6, 1e-12])
    thresholds = stats.norm.isf(fmrs) * np.sqrt(world.correlation.sum())
    assert world.true_fmr(lambda s: s.sum(axis=1), thresholds) == pytest.approx(fmrs, 0.15, 0)


def test_twins_put_a_floor_under_the_tail():
    exact = 1e-6 * stats.norm.sf(4 - 4.0) ** 4 + stats.norm.sf(4) ** 4
    assert TWINS.true_fmr(lambda s: s.min(axis=1), [4]) == pytest.approx(exact, 0.1, 0)


@pytest.mark.parametrize("name", ["coarse, with failures", "poor captures", "Student's t"])
def test_pilots_and_importance_sampling_describe_one_world(name):
    def fuse(scores):
        return np.nansum(scores, axis=1)

    world = HELD_OUT[name]
    pairs = world.searches(600).stacked()[:, ~np.eye(600, dtype=bool)].T
    assert np.mean(fuse(pairs) >= 4) == pytest.approx(world.true_fmr(fuse, [4])[0], rel=0.2)


def test_pilots_are_labelled_and_their_mates_are_like_new_ones():
    world = TailWorld(np.eye(30), separation=5)
    pilot = world.searches(40)
    assert pilot.provenance.simulated and pilot.names[25:27] == ("Z", "AA")
    mates = np.diagonal(pilot.stacked(), axis1=1, axis2=2)
    assert stats.ks_2samp(mates.ravel(), world.mated(40, seed=1).ravel()).pvalue > 0.01


def test_no_family_is_both_tuned_and_reported_on():
    assert not set(TUNING) & set(HELD_OUT)


def test_an_impossible_world_is_refused():
    with pytest.raises(InputError, match="positive definite"):
        TailWorld(equally_correlated(3, -0.9))
    with pytest.raises(InputError, match="add up to 1"):
        TailWorld(np.eye(2), ((0.5, 0.0, 1.0),))
