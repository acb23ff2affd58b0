from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from biocap_core import read_scores
from biocap_core.evaluation.cmc import MateRanks, mate_ranks
from biocap_core.evaluation.forecast import Forecast, Point, forecast_rank1, subsampled_hits
from biocap_core.evaluation.forecast_check import ForecastCheck, check_on_tenths
from biocap_core.simulate.gaussian import gaussian_identities


@given(st.lists(st.integers(0, 2), min_size=2, max_size=7), st.data())
def test_subsampling_matches_every_smaller_gallery(row, data):
    size = data.draw(st.integers(2, len(row)))
    hits = [
        (row[0] >= max(rivals)) / (1 + rivals.count(row[0]))
        for rivals in combinations(row[1:], size - 1)
    ]
    assert subsampled_hits(mate_ranks([row], [0]), size) == pytest.approx([np.mean(hits)])


@given(st.floats(0, 8), st.integers(0, 99))
def test_a_forecast_falls_is_marked_and_stops_at_ten_times(shift, seed):
    scores = np.random.default_rng(seed).normal(size=(40, 40)) + shift * np.eye(40)
    ranks = mate_ranks(scores, np.arange(40))
    points = {point.gallery: point for point in forecast_rank1(ranks).points}
    assert (points[40].rank1, max(points)) == (ranks.rank1, 400)
    assert np.all(np.diff([point.rank1 for point in points.values()]) <= 1e-12)
    for size, point in points.items():
        assert 0 <= point.band[0] <= point.rank1 <= point.band[1] <= 1
        assert point.extrapolated == (size > 40)


def test_mates_without_a_score_cap_the_forecast():
    scores = np.diag(np.where(np.arange(200) < 50, np.nan, 1.0))
    points = forecast_rank1(mate_ranks(scores, np.arange(200))).points
    assert [point.rank1 for point in points] == pytest.approx([0.75] * len(points), abs=0.01)


def test_what_cannot_be_forecast_has_a_reason():
    few = forecast_rank1(mate_ranks(np.eye(8), np.arange(8)))
    assert few.reason and few.points[-1].gallery == 8
    unknown = forecast_rank1(MateRanks(np.zeros(1), np.ones(1), np.zeros(1), None, 5))
    assert not unknown.points and "--gallery-size" in unknown.reason


def test_the_largest_gallery_is_interpolated_in_the_logarithm():
    forecast = Forecast((Point(10, 1.0, (0.95, 1), False), Point(1000, 0.8, (0.6, 0.9), True)))
    assert [forecast.largest_gallery(t) for t in (0.9, 0.5)] == [100, 1000]
    assert forecast.largest_gallery(0.99, end=0) is None


def assert_tenths_forecast_the_whole(scores, max_rmse, max_width):
    figures = check_on_tenths(scores, 500, seed=2026).summary()
    assert abs(figures["mean error"]) <= 0.04
    assert figures["coverage"] >= 0.85
    assert figures["RMSE"] <= max_rmse
    assert figures["band width"] <= max_width
    return figures["measured"]


def test_the_figures_of_a_check_match_a_case_worked_by_hand():
    check = ForecastCheck(0.5, *np.array([[0.2, 0.6], [0.1, 0.4], [0.3, 0.8]]))
    assert list(check.summary().values()) == pytest.approx([0.5, -0.1, 0.05**0.5, 0.5, 0.3])


@pytest.mark.parametrize("matcher", ["face-C", "face-G", "finger-left", "finger-right"])
def test_a_tenth_of_bssr1_forecasts_the_whole(public_data, matcher):
    scores = read_scores(public_data("bssr1") / f"{matcher}.csv")
    assert_tenths_forecast_the_whole(scores.stacked()[0][:, scores.mates], 0.09, 0.28)


@pytest.mark.parametrize(("between", "rank1"), [(1.1, 0.3), (1.95, 0.75)])
def test_a_tenth_of_gaussian_identities_forecasts_the_whole(between, rank1):
    features = gaussian_identities(2000, 2, np.full(32, between)).features
    scores = -cdist(features[1::2], features[::2])
    assert assert_tenths_forecast_the_whole(scores, 0.075, 0.24) == pytest.approx(rank1, abs=0.04)
