import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import integrate, optimize, special, stats
from sklearn.metrics import roc_curve

from biocap_core import SampleSet, ScoreSet, capacity_report, fusion_report
from biocap_core.evaluation.operating_point import fnir_gain, operating_point
from biocap_core.evaluation.verification import verification
from biocap_core.matching.searches import search_alone
from biocap_core.trials import trials_of


def simulated(people, each=1, seed=0, unmated=0):
    """Strangers score N(0, 1). A mate scores N(level, 0.6²), and people's levels are N(4.5, 1)."""
    rng, mates = np.random.default_rng(seed), np.repeat(np.arange(people), each)
    scores = rng.standard_normal((len(mates) + unmated, people))
    levels = rng.normal(4.5, 1, people)
    scores[np.arange(len(mates)), mates] = rng.normal(levels[mates], 0.6)
    return scores, np.append(mates, np.full(unmated, -1))


def searches_of(scores, mates):
    return search_alone(ScoreSet.from_arrays({"m": scores}, mates))


def point_of(scores, mates, **options):
    results = fusion_report({"m": scores}, truth=mates, **options).results
    return results["matchers"]["m"]["operating_point"], " ".join(results["notes"])


@given(arrays(float, (8, 8), elements=st.sampled_from([0.0, 1.0, 2.0, 3.0, 4.0, np.nan])))
def test_the_fnir_is_the_lowest_among_all_thresholds_that_keep_the_fpir(scores):
    point = operating_point(searches_of(scores, np.arange(8)), 0.4)
    mated = np.diag(scores)
    strangers = np.where(np.eye(8, dtype=bool), np.nan, scores)
    share = (mated >= np.fmax.reduce(scores, axis=1)) / np.maximum(
        (scores == mated[:, None]).sum(1), 1
    )

    def rates(threshold):
        alarms = (strangers >= threshold).any(axis=1)
        return alarms.mean(), 1 - np.mean(share * (mated >= threshold))

    lowest = min(fnir for fpir, fnir in map(rates, np.arange(-0.5, 5)) if fpir <= 0.4)
    assert point.fnir.value == pytest.approx(lowest) == rates(point.threshold)[1]
    assert rates(point.threshold)[0] <= 0.4


def test_the_operating_point_is_on_scikit_learns_roc_curve():
    scores, mates = simulated(400, unmated=500)
    tops = scores.max(axis=1)
    found = np.where(scores.argmax(axis=1) == mates, tops, -99)
    fpir, hit_rate, thresholds = roc_curve(
        mates >= 0, np.where(mates >= 0, found, tops), drop_intermediate=False
    )
    point, _ = point_of(scores, mates, fpir=0.02)
    last = np.flatnonzero(fpir <= 0.02)[-1]
    assert (point["fnir"], point["threshold"]) == pytest.approx(
        (1 - hit_rate[last], thresholds[last])
    )
    assert (point["non_mated"], point["mates_removed"], point["gallery"]) == (500, 0, 400)


def test_a_distance_has_its_threshold_in_its_own_units_and_direction():
    scores, mates = simulated(300)
    as_scores, as_distances = (
        point_of(scores, mates)[0],
        point_of(9 - scores, mates, distance="m")[0],
    )
    assert as_distances["threshold"] == pytest.approx(9 - as_scores["threshold"])
    assert as_distances["fnir"] == as_scores["fnir"]


def test_too_few_probes_without_a_mate_are_joined_by_the_others():
    point, notes = point_of(*simulated(300, unmated=20))
    assert (point["non_mated"], point["mates_removed"]) == (320, 300)
    assert "beside the 20 without one" in notes


@pytest.mark.parametrize(("people", "each"), [(299, 1), (99, 10)])
def test_too_few_searches_or_people_give_null_and_the_numbers_needed(people, each):
    point, notes = point_of(*simulated(people, each))
    assert point["fnir"] is point["fnir_interval"] is point["threshold"] is None
    assert "takes 300 searches without a mate, by 100 people" in notes


def test_ranks_have_no_threshold(tmp_path):
    scores, _ = simulated(300)
    order = np.argsort(-scores, axis=1)[:, :10]
    rows = (f"p{p},p{g},{r + 1}\n" for p, row in enumerate(order) for r, g in enumerate(row))
    (tmp_path / "ranks.csv").write_text("probe,gallery,rank\n" + "".join(rows))
    report = fusion_report(tmp_path / "ranks.csv", gallery_size=300)
    assert report.results["matchers"]["ranks"]["operating_point"]["fnir"] is None
    assert report.model.operating_point is None and "Ranks give no threshold" in report.answer


def test_the_intervals_cover_the_truth_and_the_threshold_holds_on_fresh_people():
    people, mate = 150, stats.norm(4.5, np.hypot(1, 0.6))
    threshold = special.ndtri(0.99 ** (1 / (people - 1)))
    hits = integrate.quad(lambda x: mate.pdf(x) * special.ndtr(x) ** (people - 1), threshold, 20)
    eer = mate.cdf(optimize.brentq(lambda x: mate.cdf(x) - special.ndtr(-x), 0, 5))
    covered, widths, fresh_fpirs = [], [], []
    for seed in range(200):
        values, mates = simulated(people, 4, seed)
        scores = ScoreSet.from_arrays({"m": values}, mates)
        point = operating_point(search_alone(scores), 0.01)
        rates = verification(trials_of(scores, scores.matchers[0]), [0.01])
        pairs = ((point.fnir.interval, 1 - hits[0]), (rates.eer.interval, eer))
        covered.append([low <= truth <= high for (low, high), truth in pairs])
        widths.append((np.ptp(point.fnir.interval), point.fnir.value))
        fresh_fpirs.append(1 - special.ndtr(point.threshold) ** people)
    assert np.mean(covered, axis=0).min() >= 0.88
    assert np.mean(widths, axis=0)[0] < 1.3 * 3.92 * np.std(widths, axis=0)[1]
    assert 0.005 < np.mean(fresh_fpirs) < 0.02


def test_a_paired_gain_is_sharper_than_either_rate_and_covers_no_gain():
    covered = 0
    for seed in range(40):
        scores, mates = simulated(400, seed=seed)
        noises = np.random.default_rng(100 + seed).normal(0, 0.2, (2, *scores.shape))
        searches, baseline = (searches_of(scores + noise, mates) for noise in noises)
        low, high = fnir_gain(searches, baseline, 0.05).interval
        covered += low <= 0 <= high
    assert covered >= 35 and high - low < np.ptp(operating_point(searches, 0.05).fnir.interval)


def test_renaming_and_reordering_people_changes_no_interval():
    (scores, mates), order = simulated(120, 3), np.random.default_rng(1).permutation(120)
    moved = searches_of(scores[::-1][:, order], np.argsort(order)[mates[::-1]])
    points = (
        operating_point(searches, 0.01).fnir for searches in (searches_of(scores, mates), moved)
    )
    assert next(points).interval == pytest.approx(next(points).interval)


def test_capacity_gives_every_matcher_its_operating_point():
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(200), 3)
    features = rng.normal(size=(200, 12))[labels] + 0.4 * rng.normal(size=(600, 12))
    report = capacity_report(SampleSet(features, labels))
    found = report.results["datasets"][0]["matchers"]
    probes = np.arange(600) % 3 > 0
    distances = np.linalg.norm(features[probes, None] - features[::3], axis=2)
    is_mate = labels[probes, None] == np.arange(200)
    barred = np.sort(np.where(is_mate, np.inf, distances).min(axis=1))[4]
    hits = (distances[is_mate] < barred) & (distances[is_mate] == distances.min(axis=1))
    point = found["euclidean"]["operating_point"]
    assert point["fnir"] == pytest.approx(1 - hits.mean()) and point["threshold"] < barred
    assert found["plda"]["operating_point"]["gallery"] == 40
    assert 0 < found["plda"]["operating_point"]["fnir"] < point["fnir"]
    assert "Then 1% of strangers get through" in report.answer


def test_with_one_stranger_the_curve_and_the_point_count_the_same_searches():
    scores = np.random.default_rng(0).normal(size=(101, 100)) + 3 * np.eye(101, 100)
    results = fusion_report({"m": scores}, truth=[*range(100), -1], fpir=0.05).results
    point, curve = (results["matchers"]["m"][key] for key in ("operating_point", "open_set"))
    at = curve["thresholds"].index(point["threshold"])
    strangers = np.where(np.eye(101, 100), -np.inf, scores).max(axis=1)
    assert curve["fpir"][at] == np.mean(strangers >= point["threshold"]) > 0
    assert curve["fnir"][at] == point["fnir"]
