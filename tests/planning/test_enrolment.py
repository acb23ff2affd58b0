"""Accuracy and information against the number of samples enrolled."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from biocap_core import SampleSet, read_samples
from biocap_core.data import turns
from biocap_core.errors import InputError
from biocap_core.matching.matchers import Rotations
from biocap_core.planning import enrolment
from biocap_core.planning.enrolment import enrolled_information, plan_enrolment
from biocap_core.simulate.gaussian import gaussian_identities, true_information


def pilot(people=300, samples=4, between=2.0, features=16, seed=0):
    return gaussian_identities(people, samples, np.full(features, between), seed=seed)


def brute_force(captures, count, matcher, pool):
    """Rank-1 and the FNIR at an FPIR of 1%, with each person's last capture as the probe."""
    if matcher == "cosine":
        captures = captures / np.linalg.norm(captures, axis=2, keepdims=True)
    entries = captures[:, :count]
    entries = entries.mean(axis=1, keepdims=True) if pool == "mean" else entries
    distances = np.min([cdist(captures[:, -1], e, matcher) for e in entries.swapaxes(0, 1)], axis=0)
    mated = distances.diagonal().copy()
    hits = (mated == distances.min(axis=1)) / np.sum(distances == mated[:, None], axis=1)
    np.fill_diagonal(distances, np.inf)
    barred = np.sort(distances.min(axis=1))[len(mated) // 100]
    return hits.mean(), 1 - np.mean(hits * (mated < barred))


def test_information_is_that_of_the_joint_covariance_and_levels_off():
    rng = np.random.default_rng(0)
    for _ in range(30):
        (between, within), count = np.exp(rng.normal(0, 2, 2)), rng.integers(1, 9)
        # The probe and every enrolled sample, of which the mean loses nothing.
        joint = between + within * np.eye(count + 1)
        logs = [np.linalg.slogdet(part)[1] for part in (joint[:1, :1], joint[1:, 1:], joint)]
        first, these, limit = (
            enrolled_information([between], within, n) for n in (1, count, np.inf)
        )
        assert these == pytest.approx((logs[0] + logs[1] - logs[2]) / 2, abs=1e-9)
        assert first == pytest.approx(true_information([between], within))
        assert first <= these < limit < first + np.log(2) / 2
    assert enrolled_information([0], 1, 3) == enrolled_information([0], 1, np.inf) == 0


@pytest.mark.parametrize(
    "matcher, pool",
    [(m, p) for m in ("cosine", "euclidean") for p in ("best", "mean")] + [("hamming", "best")],
)
def test_rates_are_those_of_brute_force(matcher, pool):
    data = pilot(between=1.0, features=64) if matcher == "hamming" else pilot()
    data = replace(data, features=data.features > 0) if matcher == "hamming" else data
    plan = plan_enrolment(data, matcher, pool, most_samples=3)
    expected = [brute_force(data.features.reshape(300, 4, -1), n, matcher, pool) for n in (1, 2, 3)]
    assert np.allclose([(p.rank1.value, p.fnir.value) for p in plan.points], expected)
    first = plan.points[0]
    gains = first.rank1_to_gain.value, -first.fnir_to_gain.value
    assert np.allclose(gains, np.subtract(expected[2], expected[0]))


def test_people_with_too_few_samples_are_in_no_point_and_nobody_outweighs_the_rest():
    data = pilot(100, 30)
    counts = np.repeat([30, 4, 2, 1], [1, 59, 20, 20])
    uneven = data.take(turns(data.person) < counts[data.person])
    even = data.take((turns(data.person) < 4) & (data.person < 60))
    plan = plan_enrolment(uneven, most_samples=4)
    assert (plan.gallery, plan.people, plan.probes, plan.left_out) == (60, 60, 60, 40)
    assert plan.points == plan_enrolment(even, most_samples=4).points


def test_a_stated_gallery_keeps_its_sides_its_distractors_and_its_strangers():
    data = pilot(100, 4)
    turn, person = turns(data.person), data.person
    stated = replace(data, is_enrolled=(turn >= 2) & (person < 90))
    stated = stated.take(stated.is_enrolled | (person >= 10))
    plan = plan_enrolment(stated, "euclidean", most_samples=3)
    assert (plan.gallery, plan.people, plan.probes) == (90, 80, 160)
    assert [point.predicted for point in plan.points] == [False, False, True]
    captures = data.features.reshape(100, 4, -1)
    found = cdist(captures[10:90, :2].reshape(160, -1), captures[:90, 2]).argmin(axis=1)
    assert plan.points[0].rank1.value == np.mean(found == np.repeat(np.arange(10, 90), 2))


def test_a_probe_from_the_first_entrys_setting_is_in_no_point():
    data = replace(pilot(50), settings=np.tile(list("abac"), 50))
    assert plan_enrolment(data, most_samples=2).probes == 50


def sittings(settings, people=300, seed=0):
    """Samples whose noise is mostly that of their sitting, as captures[person, sample]."""
    rng, sitting = np.random.default_rng(seed), np.unique(list(settings), return_inverse=True)[1]
    captures = rng.normal(size=(people, 1, 32)) + 0.3 * rng.normal(size=(people, len(sitting), 32))
    captures += 1.1 * rng.normal(size=(people, sitting.max() + 1, 32))[:, sitting]
    labels, settings = np.repeat(np.arange(people), len(sitting)), np.tile(list(settings), people)
    return captures, SampleSet(captures.reshape(-1, 32), labels, settings=settings)


@pytest.mark.parametrize("pool", ["best", "mean"])
@pytest.mark.parametrize(
    ("settings", "stated", "measured"),
    [("ab", 0, 1), ("aaab", 0, 3), ("abbc", 0, 3), ("abab", 3, 1), ("abcbd", 3, 3), ("abcc", 3, 2)],
)
def test_no_enrolled_sample_shares_a_setting_with_its_mates_probe(settings, stated, measured, pool):
    captures, data = sittings(settings)
    data = replace(data, is_enrolled=turns(data.person) < stated) if stated else data
    plan = plan_enrolment(data, "cosine", pool, most_samples=3)
    expected = [brute_force(captures, n + 1, "cosine", pool) for n in range(measured)]
    found = [(p.rank1.value, p.fnir.value) for p in plan.points if not p.predicted]
    assert len(found) == measured and np.allclose(found, expected)


def test_two_sittings_predict_what_new_sittings_give():
    plan = plan_enrolment(sittings("abbb", 1000)[1], most_samples=3)
    assert [point.predicted for point in plan.points] == [False, True, True]
    fresh = sittings("abcd", 1000, seed=1)[0]
    for point in plan.points:
        truth = brute_force(fresh, point.samples, "cosine", "best")[0]
        assert point.rank1.value == pytest.approx(truth, abs=0.04)


@pytest.mark.parametrize("far_probes", [1, 150])
def test_far_probes_stay_missed_and_leave_the_others_prediction_alone(far_probes):
    data = gaussian_identities(1000, 4, np.geomspace(5, 1, 32), seed=1)
    captures = data.features.reshape(1000, 4, -1).copy()
    captures[:far_probes, -1] = -999
    two = SampleSet(captures[:, ::3].reshape(2000, -1), np.repeat(np.arange(1000), 2))
    last = plan_enrolment(two, "euclidean", "mean", most_samples=3).points[-1]
    rank1, fnir = brute_force(captures, 3, "euclidean", "mean")
    assert last.predicted and last.rank1.value == pytest.approx(rank1, abs=0.02)
    assert last.fnir.interval[0] <= fnir <= last.fnir.interval[1]


def test_a_failed_sample_is_a_miss_until_another_is_enrolled():
    data = replace(pilot(50, 3, between=1e4), is_failed=np.arange(150) == 0)
    plan = plan_enrolment(data, most_samples=3)
    assert [point.rank1.value for point in plan.points] == [0.98, 1]
    assert "errors" in plan.why_no_prediction


def test_names_and_the_order_of_people_change_nothing_in_a_sampled_gallery(monkeypatch):
    monkeypatch.setattr(enrolment, "MOST_PEOPLE", 80)
    data = pilot(120, 3, between=1.0)
    rows = np.random.default_rng(0).permutation(np.arange(360).reshape(120, 3)).ravel()
    plan = plan_enrolment(data, most_samples=3)
    assert (plan.gallery, plan.left_out) == (80, 40)
    assert plan == plan_enrolment(SampleSet(data.features[rows], data.labels), most_samples=3)


def test_binary_codes_are_sampled_alike_in_any_order(monkeypatch):
    monkeypatch.setattr(enrolment, "MOST_PEOPLE", 60)
    data = pilot(90, 3, between=1.5, features=48)
    codes = SampleSet(data.features > 0, data.labels)
    rows = np.random.default_rng(0).permutation(np.arange(270).reshape(90, 3)).ravel()
    shuffled = SampleSet(codes.features[rows], codes.labels)
    plans = [plan_enrolment(given, "hamming", most_samples=3) for given in (codes, shuffled)]
    assert np.allclose(*([point.rank1.value for point in plan.points] for plan in plans))


def test_templates_four_times_as_long_get_half_the_people(monkeypatch):
    monkeypatch.setattr(enrolment, "MOST_PEOPLE", 40)
    monkeypatch.setattr(enrolment, "ENOUGH_PEOPLE", 10)
    for features, gallery in ((512, 40), (2048, 20)):
        data = gaussian_identities(50, 2, np.ones(features), mixed=False)
        assert plan_enrolment(data, most_samples=1).gallery == gallery


def test_the_verdict_tells_no_gain_from_too_few_people_to_see_one():
    def verdict(data):
        plan = plan_enrolment(data, "euclidean", "mean", most_samples=3, fpir=0.1, margin=0.03)
        return plan.enough, plan.verdict

    assert verdict(pilot(600, between=1.0)) == (3, "still paying")
    assert verdict(pilot(600, between=100.0)) == (1, "levels off")
    assert verdict(pilot(12, between=100.0)) == (1, "unclear")
    assert verdict(pilot(12, 2)) == (1, "not measured")


@pytest.mark.parametrize("matcher, pool", [("cosine", "mean"), ("euclidean", "best")])
def test_two_samples_predict_what_more_measure(matcher, pool):
    data = gaussian_identities(1000, 4, np.geomspace(4, 0.5, 32), seed=1)
    measured = plan_enrolment(data, matcher, pool, most_samples=3)
    plan = plan_enrolment(data.take(turns(data.person) % 3 == 0), matcher, pool, most_samples=3)
    assert [point.predicted for point in plan.points] == [False, True, True]
    for guess, truth in zip(plan.points, measured.points, strict=True):
        assert guess.rank1.value == pytest.approx(truth.rank1.value, abs=0.03)
        assert guess.fnir.interval[0] <= truth.fnir.value <= guess.fnir.interval[1]


def test_wide_features_and_their_units_change_nothing():
    data = pilot(40, 3, between=1.0, features=8)
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(3000, 8)))[0]
    wide = replace(data, features=1e6 * data.features @ axes.T + 1e7)
    rates = [[p.rank1.value for p in plan_enrolment(d, "euclidean").points] for d in (data, wide)]
    assert len(rates[0]) == 5 and rates[1] == pytest.approx(rates[0], abs=0.01)


def test_nothing_is_predicted_for_few_people_constant_features_or_rotations():
    assert "20 people" in plan_enrolment(pilot(10, 2, between=0.1)).why_no_prediction
    labels = np.repeat(np.arange(50), 2)
    assert "alike" in plan_enrolment(SampleSet(np.ones((100, 3)), labels)).why_no_prediction
    codes = SampleSet(pilot(50, 2).features > 0, labels)
    plan = plan_enrolment(codes, "hamming", rotations=Rotations(16, 1))
    assert len(plan.points) == 1 and "rotations" in plan.why_no_prediction


@pytest.mark.parametrize(
    "options, message",
    [
        ({"matcher": "plda"}, "cosine, euclidean or hamming"),
        ({"matcher": "hamming"}, "two values"),
        ({"pool": "median"}, "best or mean"),
        ({"most_samples": 0}, "whole number"),
        ({"fpir": 1}, "between 0 and 1"),
        ({"samples": pilot(5, 1)}, "a probe"),
        ({"samples": pilot(1, 5)}, "two people"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        plan_enrolment(**{"samples": pilot(5)} | options)


def test_lfw_agrees_with_brute_force_on_its_people_with_four_images(public_data):
    faces = read_samples(public_data("lfw") / "dlib.npz")
    four = faces.take(np.bincount(faces.person)[faces.person] == 4)
    captures = four.features[np.argsort(four.person, kind="stable")].reshape(-1, 4, 128)
    plan = plan_enrolment(faces, "euclidean", "mean", most_samples=3)
    expected = [brute_force(captures, n, "euclidean", "mean") for n in (1, 2, 3)]
    assert np.allclose([(p.rank1.value, p.fnir.value) for p in plan.points], expected)
