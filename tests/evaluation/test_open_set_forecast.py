from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from biocap_core import ScoreSet
from biocap_core.evaluation.accuracy import Accuracy
from biocap_core.matching.searches import search_alone
from biocap_core.simulate.worlds import DrawnScores


def accuracy_of(scores, mates=None, **options):
    mates = np.arange(len(scores)) if mates is None else mates
    return Accuracy("", search_alone(ScoreSet.from_arrays({"a": scores}, mates)), 0, **options)


@pytest.mark.parametrize("decimals", [0, 9])
@pytest.mark.parametrize("size", [2, 3, 5, 7])
def test_a_smaller_gallery_matches_listing_every_one(size, decimals):
    rng, mates = np.random.default_rng(size), np.arange(80) % 8
    scores = (2 * rng.normal(size=(80, 8)) + 4 * np.eye(8)[mates]).round(decimals)
    outlook = accuracy_of(scores, mates, fpir=0.2).open_set_forecast
    mated = scores[np.arange(80), mates]
    non_mated = scores[np.eye(8)[mates] == 0].reshape(80, 7)
    kept = non_mated[:, list(combinations(range(7), size - 1))]
    threshold = min(t for t in np.unique(scores) if np.mean(kept.max(axis=2) >= t) <= 0.2)
    first = (mated[:, None] >= kept.max(axis=2)) / (
        1 + np.sum(kept == mated[:, None, None], axis=2)
    )
    assert outlook.thresholds[size] == threshold
    assert outlook.found.at(size).rank1 == pytest.approx(np.mean(first.T * (mated >= threshold)))


def test_at_the_pilots_size_it_is_the_operating_point():
    accuracy = accuracy_of(DrawnScores(0.8).pilot(400, np.random.default_rng(0)))
    outlook, point = accuracy.open_set_forecast, accuracy.operating_point
    assert outlook.thresholds[400] == point.threshold
    assert outlook.found.at(400).rank1 == pytest.approx(1 - point.fnir.value)
    assert np.all(np.diff(list(outlook.thresholds.values())) >= 0)
    assert max(outlook.thresholds) == 1600
    assert accuracy.outlook(10_000).people_needed_for_threshold == 1000


def test_ten_times_the_gallery_matches_the_closed_form():
    rng, threshold = np.random.default_rng(0), stats.norm.ppf(0.99 ** (1 / 9999))
    found = stats.norm.sf(threshold, 4 / 0.7, 1.5)
    outlooks = [accuracy_of(DrawnScores(0.7).pilot(1000, rng)).open_set_forecast for _ in range(20)]
    points = [outlook.found.at(10_000) for outlook in outlooks]
    assert np.mean([outlook.thresholds[10_000] for outlook in outlooks]) == pytest.approx(
        threshold, abs=0.1
    )
    assert np.mean([point.rank1 for point in points]) == pytest.approx(found, abs=0.025)
    assert sum(point.band[0] <= found <= point.band[1] for point in points) >= 16


def test_too_few_people_for_a_threshold_give_no_forecast_of_one():
    assert accuracy_of(DrawnScores().pilot(100, np.random.default_rng(0))).open_set_forecast is None
