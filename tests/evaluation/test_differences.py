import numpy as np
import pytest
from scipy import stats

from biocap_core.evaluation.differences import Pairing, people_to_tell, unpaired_difference
from biocap_core.evaluation.intervals import hit_rate
from biocap_core.evaluation.resampling import PersonRate


def rate(hits, people=None):
    people = np.arange(len(hits)) if people is None else people
    return PersonRate.of_hits(people, 1.0 * hits, np.ones(len(hits)))


def two_systems(people, rng, second=0.7):
    ease = rng.random(people)
    return ease < 0.75, np.where(rng.random(people) < 0.5, ease, rng.random(people)) < second


@pytest.mark.parametrize("family", [1, 12])
def test_the_interval_is_the_paired_normal_one_at_bonferronis_level(family):
    first, second = two_systems(4000, np.random.default_rng(0))
    low, high = Pairing({0: rate(first), 1: rate(second)}, 0).difference(0, 1, family).interval
    error = stats.sem(1.0 * first - second)
    assert (high - low) / 2 == pytest.approx(stats.norm.isf(0.025 / family) * error, rel=0.08)


def test_people_are_paired_by_name_whatever_their_order():
    first, second = two_systems(500, np.random.default_rng(0))
    order = np.random.default_rng(1).permutation(500)
    tidy, untidy = (
        Pairing({0: rate(first), 1: other}, 0).difference(0, 1)
        for other in (rate(second), rate(second[order], order))
    )
    assert tidy == untidy


def test_the_unpaired_interval_is_the_normal_one_of_two_large_samples():
    first, second = (hit_rate(1.0 * (np.arange(3000) < n), np.arange(3000)) for n in (1500, 1200))
    low, high = unpaired_difference(first, second).interval
    reach = 1.96 * np.sqrt((0.25 + 0.24) / 3000)
    assert (low, high) == pytest.approx((0.1 - reach, 0.1 + reach), abs=0.002)


def test_the_people_named_show_the_difference_about_four_times_in_five():
    rng = np.random.default_rng(0)

    def measured(people):
        first, second = two_systems(people, rng)
        return Pairing({0: rate(first), 1: rate(second)}, 0).difference(0, 1)

    needed = people_to_tell(measured(50_000), 50_000)
    assert 0.65 < np.mean([measured(needed).interval[0] > 0 for _ in range(80)]) < 0.93
