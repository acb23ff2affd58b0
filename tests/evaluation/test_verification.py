import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llreval.quick_eval import tarnon_2_eer_cllr_mincllr
from scipy.stats import norm
from sklearn.metrics import roc_auc_score, roc_curve

from biocap_core import read_scores, trials
from biocap_core.evaluation.separation import chance_of_beating
from biocap_core.evaluation.verification import verification
from biocap_core.trials import Trials, trials_of


def of_strangers(mated, non_mated):
    """Trials in which nobody appears twice."""
    values = np.concatenate([mated, non_mated]).astype(float)
    is_mated, person = np.arange(len(values)) < len(mated), np.arange(len(values))
    gallery_person = np.where(is_mated, person, person + len(values))
    return Trials("m", values, "scores", is_mated, person, gallery_person)


def test_gaussian_scores_give_the_closed_form():
    quantiles = norm.ppf((np.arange(100_000) + 0.5) / 100_000)
    rates = verification(of_strangers(quantiles + 3, quantiles), [0.01, 0.001])
    assert rates.eer.value == pytest.approx(norm.cdf(-1.5), abs=1e-4)
    for point in rates.fnmr_at_fmr:
        assert point.threshold == pytest.approx(norm.isf(point.fmr), abs=0.005)
        assert point.fnmr.value == pytest.approx(norm.cdf(norm.isf(point.fmr) - 3), abs=0.001)
    assert rates.det.fmr == pytest.approx(norm.sf(rates.det.thresholds), abs=1e-4)
    assert rates.det.fnmr == pytest.approx(norm.cdf(rates.det.thresholds - 3), abs=1e-4)


@given(
    st.lists(st.integers(0, 12), min_size=1, max_size=40),
    st.lists(st.integers(-3, 9), min_size=15, max_size=60),
)
def test_tied_scores_agree_with_scikit_learn(mated, non_mated):
    listed = of_strangers(mated, non_mated)
    fmr, hit_rate, _ = roc_curve(listed.mated, listed.values, drop_intermediate=False)
    rates = verification(listed, [0.2])
    (point,) = rates.fnmr_at_fmr
    gap = np.abs(fmr + hit_rate - 1)
    closest = np.isclose(gap, gap.min())
    assert rates.eer.value == pytest.approx(np.mean((fmr + 1 - hit_rate)[closest]) / 2)
    assert point.fnmr.value == pytest.approx(1 - hit_rate[fmr <= 0.2].max())
    assert np.mean(np.array(non_mated) >= point.threshold) <= 0.2
    assert np.mean(np.array(mated) < point.threshold) == pytest.approx(point.fnmr.value)
    area = roc_auc_score(listed.mated, listed.values)
    assert chance_of_beating(np.array(mated), np.array(non_mated)) == pytest.approx(area)


def test_a_failure_is_a_rejection():
    rates = verification(of_strangers([5, 6, 7, np.nan], [np.nan, *range(-39, 0)]), [0.1])
    assert rates.failed == 2 and rates.fnmr_at_fmr[0].fnmr.value == 0.25


def test_an_fmr_that_the_trials_cannot_show_has_no_fnmr():
    rates = verification(of_strangers([400, 500], range(300)), [0.01, 0.001])
    assert [point.fnmr is None for point in rates.fnmr_at_fmr] == [False, True]
    assert rates.eer.value == 0 < rates.eer.interval[1]


def test_two_people_leave_the_eer_wide_open():
    sides = np.array([[0, 1, 0, 1], [0, 1, 1, 0]])
    listed = Trials("m", np.array([0.9, 0.5, 0.2, 0.6]), "scores", sides[0] == sides[1], *sides)
    low, high = verification(listed, []).eer.interval
    assert low < 0.2 and high > 0.6


def test_intervals_hold_the_truth_though_people_differ():
    """Half of the variance is between people, so a binomial interval would be too narrow."""
    held, people = [], 80
    first, second = np.triu_indices(people, 1)
    mated_person = np.repeat(np.arange(people), 20)
    sides = np.concatenate([mated_person, first]), np.concatenate([mated_person, second])
    for seed in range(200):
        rng = np.random.default_rng(seed)
        ease, likeness = rng.normal(size=(2, people))
        of_people = np.concatenate(
            [2.5 + ease[mated_person] / 2**0.5, (likeness[first] + likeness[second]) / 2]
        )
        values = of_people + rng.normal(size=len(of_people)) / 2**0.5
        rates = verification(Trials("m", values, "scores", sides[0] == sides[1], *sides), [0.01])
        truths = norm.cdf(-1.25), norm.cdf(norm.isf(0.01) - 2.5)
        intervals = rates.eer.interval, rates.fnmr_at_fmr[0].fnmr.interval
        held.append(
            [low <= truth <= high for truth, (low, high) in zip(truths, intervals, strict=True)]
        )
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.04)


def test_thinning_keeps_every_mate_and_every_probe(monkeypatch):
    scores = read_scores(np.random.default_rng(0).normal(size=(60, 60)) + 2 * np.eye(60))
    monkeypatch.setattr(trials, "MAX_TRIALS", 1000)
    thinned = trials_of(scores, scores.matchers[0])
    assert thinned.mated.sum() == 60 and len(thinned.values) <= 1000
    assert len(set(np.bincount(thinned.probe_person))) == 1


@pytest.mark.parametrize(
    ("matcher", "eer", "fnmrs"),
    [
        ("face-C", 0.0445, [0.161, 0.257]),
        ("face-G", 0.0580, [0.222, 0.317]),
        ("finger-left", 0.0851, [0.168, 0.230]),
        ("finger-right", 0.0504, [0.101, 0.147]),
    ],
)
def test_bssr1_gives_its_known_rates(public_data, matcher, eer, fnmrs):
    scores = read_scores(public_data("bssr1") / f"{matcher}.csv")
    rates = verification(trials_of(scores, scores.matchers[0]), [0.001, 0.0001])
    assert rates.eer.value == pytest.approx(eer, abs=0.00006)
    assert [point.fnmr.value for point in rates.fnmr_at_fmr] == pytest.approx(fnmrs, abs=0.0006)


def test_the_interval_of_the_eer_covers_the_truth_on_scores_of_two_levels():
    person, covered = np.arange(6000) % 300, 0
    mated = np.arange(6000) < 3000
    for seed in range(40):
        scores = np.random.default_rng(seed).random(6000) < np.where(mated, 0.84, 0.06)
        trials = Trials("m", 1.0 * scores, "scores", mated, person, (person + ~mated) % 300)
        low, high = verification(trials, [0.01]).eer.interval
        covered += low <= 0.11 <= high and high - low < 0.04
    assert covered >= 35


@pytest.mark.parametrize("shift", [1.5, 3])
@pytest.mark.parametrize(("mated", "non_mated"), [(200, 5), (200, 10), (5, 200), (5, 5)])
def test_the_intervals_allow_for_the_scarcer_side(mated, non_mated, shift):
    rng, count, fmr = np.random.default_rng(0), mated + non_mated, max(3 / non_mated, 0.05)
    is_mated, person = np.arange(count) < mated, np.arange(count)
    truths, covered = (norm.cdf(-shift / 2), norm.cdf(norm.isf(fmr) - shift)), []
    for seed in range(50):
        gallery_person = np.where(is_mated, person, count + person)
        trials = Trials(
            "m", rng.normal(shift * is_mated), "scores", is_mated, person, gallery_person
        )
        rates = verification(trials, [fmr], seed)
        intervals = rates.eer.interval, rates.fnmr_at_fmr[0].fnmr.interval
        covered.append(
            [low <= truth <= high for truth, (low, high) in zip(truths, intervals, strict=True)]
        )
    assert np.mean(covered, axis=0).min() >= 0.9


@pytest.mark.parametrize("seed", range(30))
def test_the_area_and_the_least_costs_are_those_of_every_threshold_with_ties_and_failures(seed):
    rng, people = np.random.default_rng(seed), np.arange(24)
    mated = people % 3 == 0
    scores = np.where(rng.random(24) < seed / 40, np.nan, rng.integers(5, size=24) + mated)
    rates = verification(Trials("", scores, "scores", mated, people, people + 1 - mated), [])
    ordered = np.nan_to_num(scores, nan=-1)
    assert rates.auc == pytest.approx(roc_auc_score(mated, ordered))
    least_cllr = tarnon_2_eer_cllr_mincllr(ordered[mated], ordered[~mated])[2]
    assert rates.min_cllr == pytest.approx(least_cllr, abs=1e-6)
    accepted = ordered >= np.arange(7)[:, None]
    fnmr, fmr = 1 - accepted[:, mated].mean(axis=1), accepted[:, ~mated].mean(axis=1)
    for prior in (0.05, 0.5, 0.9):
        costs = (prior * fnmr + (1 - prior) * fmr) / min(prior, 1 - prior)
        assert rates.min_dcf(prior) == pytest.approx(costs.min())
