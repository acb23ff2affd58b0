"""--forecast-gallery, from the input to the answer, against worlds whose truth is known."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from scipy.spatial.distance import cdist

from biocap_core import InputError, ScoreSet, capacity_report, forecast_rank1, fusion_report
from biocap_core.simulate.gaussian import gaussian_identities
from biocap_core.simulate.worlds import DrawnScores


def at(points, gallery):
    (point,) = [point for point in points if point["gallery"] == gallery]
    return point


def pilot(people, seed=0, **world):
    return DrawnScores(**{"noise": 0.7} | world).pilot(people, np.random.default_rng(seed))


def test_the_answer_gives_each_size_or_the_pilot_that_it_needs():
    scores = pilot(400)
    report = fusion_report({"a": scores}, forecast_gallery=[1234, 123_456, 1e6])
    found = report.results["matchers"]["a"]
    said = " ".join([report.answer, *report.below_answer])
    for size in (1234, 123_456):
        (expected,) = forecast_rank1(scores, np.arange(400), size)
        assert at(found["forecast"], size)["rank1"] == pytest.approx(expected.rank1)
        assert (
            f"Among {size:,} people, expect the right person first in {expected.rank1:.1%}" in said
        )
    assert f"misses {at(found['open_set_forecast'], 1234)['fnir']:.1%}" in said
    assert "a test on 1,000 people, or 10,000 for a threshold" in report.answer
    assert found["forecast_basis"]["beyond_reach"] == [{"gallery": 10**6, "people_needed": 1000}]
    assert "Warning" not in report.answer and len(found["backtest"]["tenths"]) == 10


def test_the_answer_gives_both_largest_galleries_and_says_what_each_assumes():
    report = fusion_report({"a": pilot(400)}, target_rank1=0.9)
    found = report.results["matchers"]["a"]
    sizes = [found[key]["gallery"] for key in ("open_set_largest_gallery", "largest_gallery")]
    said = re.search(r"among up to ([\d,]+) .*turned away.*?up to ([\d,]+) ", report.answer)
    assert [int(n.replace(",", "")) for n in said.groups()] == pytest.approx(sizes[::-1], rel=0.1)
    assert sizes[0] < sizes[1]


def test_a_threshold_for_distances_is_in_their_own_units():
    scores = pilot(400)
    plain = fusion_report({"a": scores}).results["matchers"]["a"]["open_set_forecast"]
    turned = fusion_report({"a": 20 - scores}, distance="a").results["matchers"]["a"]
    assert [20 - point["threshold"] for point in turned["open_set_forecast"]] == pytest.approx(
        [point["threshold"] for point in plain]
    )


def test_lists_stop_at_ten_times_and_name_the_way_out():
    scores = pilot(400)
    best = np.argsort(-scores, axis=1)[:, :20]
    rows = np.repeat(np.arange(400), 20)
    lists = pd.DataFrame(
        {"probe": rows, "gallery": best.ravel(), "score": scores[rows, best.ravel()]}
    )
    report = fusion_report({"a": lists}, gallery_size=400, forecast_gallery=[1500, 4001])
    found = report.results["matchers"]["a"]
    assert found["forecast_basis"]["uses"] == "ranks" and found["forecast"][-1]["gallery"] == 4000
    assert "every score of a test on 64 people" in report.answer and found["backtest"] is None
    whole = fusion_report({"a": scores}, forecast_gallery=1500).results["matchers"]["a"]
    one, other = (at(own["open_set_forecast"], 1500) for own in (found, whole))
    assert (one["threshold"], one["fnir"]) == pytest.approx(
        (other["threshold"], other["fnir"]), 0.01
    )


def test_the_fused_forecast_matches_the_closed_form_of_the_best_fusion():
    def of_pilot(seed):
        rng = np.random.default_rng(seed)
        both = rng.normal(size=(2, 300, 300)) + np.eye(300) * rng.normal(3.2, 1.1, (2, 300, 1))
        results = fusion_report(ScoreSet.from_arrays(dict(enumerate(both)), np.arange(300))).results
        method = results["methods"][results["verdict"]["fusion_method"]]
        assert method["forecast"] == results["verdict"]["forecast"]
        return at(method["forecast"], 30_000)["rank1"]

    mates = stats.norm(3.2 * np.sqrt(2), np.hypot(1, 1.1))
    truth = mates.expect(lambda x: np.exp(29_999 * special.log_ndtr(x)))
    assert np.mean([of_pilot(seed) for seed in range(4)]) == pytest.approx(truth, abs=0.04)


def test_every_matcher_of_samples_is_forecast():
    everybody = gaussian_identities(20_000, 2, np.full(16, 6.0), mixed=False)
    probes, gallery = everybody.features[1:4000:2], everybody.features[::2]
    truth = np.mean(cdist(probes, gallery).argmin(axis=1) == np.arange(2000))
    report = capacity_report(everybody.take(np.arange(1000)), forecast_gallery=20_000, components=2)
    matchers = report.results["datasets"][0]["matchers"]
    points = {name: at(own["forecast"], 20_000) for name, own in matchers.items()}
    assert list(points) == ["cosine", "euclidean", "plda"] and "Among 20,000" in report.answer
    assert points["euclidean"]["band"][0] < truth < points["euclidean"]["band"][1]
    assert points["plda"]["rank1"] == pytest.approx(truth, abs=0.12)


def test_twins_are_warned_of_beside_an_answer_that_extrapolates():
    scores = {"a": pilot(500, twins=0.1, population=500)}
    near, far = fusion_report(scores), fusion_report(scores, forecast_gallery=50_000)
    assert "Twins" in str(near.results["notes"]) and "Warning" not in near.answer
    assert re.search("Warning: .*Twins", far.answer)


def test_trials_say_that_they_have_no_forecast():
    rng, mated = np.random.default_rng(0), np.arange(400) % 2
    names = {"probe": np.arange(400), "gallery": np.arange(400, 800)}
    trials = pd.DataFrame(names | {"score": rng.normal(3 * mated), "mated": mated})
    report = fusion_report({"a": trials}, forecast_gallery=1000)
    assert (
        "give no forecast" in report.answer and report.results["matchers"]["a"]["forecast"] is None
    )


def test_a_size_that_is_no_number_of_people_is_refused():
    with pytest.raises(InputError, match="forecast_gallery must be a whole number"):
        fusion_report({"a": pilot(30)}, forecast_gallery=0.5)
