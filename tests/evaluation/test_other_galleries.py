"""Candidate lists in galleries of other sizes, and forecasts past ten million."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from biocap_core import ScoreSet
from biocap_core.evaluation.accuracy import Accuracy
from biocap_core.evaluation.cmc import MateRanks
from biocap_core.evaluation.forecast.curve import points_at
from biocap_core.evaluation.forecast.reach import Pilot
from biocap_core.evaluation.rivals import PLACES, Rivals
from biocap_core.matching.searches import search_alone
from biocap_core.simulate.worlds import DrawnScores

QUANTILES = (np.arange(4000) + 0.5) / 4000


def list_for(scores, mates, gallery, target):
    searches = search_alone(ScoreSet.from_arrays({"a": scores}, mates))
    accuracy = Accuracy("", searches, 0, target, galleries=[gallery])
    return accuracy.outlook(gallery).list_length


@pytest.mark.parametrize("target", [0.5, 0.7, 0.9])
def test_a_smaller_gallery_matches_listing_every_one(target):
    rng, mates = np.random.default_rng(0), np.arange(90) % 9
    scores = rng.normal(size=(90, 9)) + 0.7 * np.eye(9)[mates]
    is_ahead = (scores > scores[np.arange(90), mates, None])[np.eye(9)[mates] == 0].reshape(90, 8)
    ranks = 1 + is_ahead[:, list(combinations(range(8), 5))].sum(axis=2)
    expected = min(length for length in range(1, 7) if np.mean(ranks <= length) >= target)
    assert list_for(scores, mates, 6, target).measured == expected


@pytest.mark.parametrize("noise", [0.9, 0.75, 0.65])
def test_a_larger_gallery_needs_the_list_of_the_closed_form(noise):
    beaten = stats.norm.sf(stats.norm.ppf(QUANTILES, 4 / noise, 1.5))
    true = next(n for n in range(1, 10**4) if stats.binom.cdf(n - 1, 49_999, beaten).mean() >= 0.9)
    pilots = (DrawnScores(noise).pilot(1000, np.random.default_rng(seed)) for seed in range(7))
    lengths = [list_for(scores, np.arange(1000), 50_000, 0.9) for scores in pilots]
    assert true / 1.6 <= np.median([length.measured for length in lengths]) <= 1.6 * true + 1
    assert sum(length.assured >= true for length in lengths) >= 6


@pytest.mark.parametrize("fpir", [None, 0.01])
def test_the_people_needed_do_not_jump_at_ten_million(fpir):
    needed = [Pilot(500, 500, True).people_needed(size, fpir) for size in (10**7, 10**7 + 1)]
    assert needed[1] - needed[0] <= 1


def drawn_pilot(strangers, mates, gallery, rng):
    """The top of each search alone, from the order statistics of a uniform sample."""
    tails = np.cumsum(rng.exponential(size=(len(mates), PLACES[-1])), axis=1) / gallery
    above = np.sum(tails < strangers.sf(mates)[:, None], axis=1)
    above = np.where(above < PLACES[-1], above, gallery * strangers.sf(mates)).astype(int)
    ranks = MateRanks(
        above.clip(0, gallery - 1), np.ones_like(above), np.arange(len(mates)), gallery
    )
    return ranks, Rivals(strangers.isf(tails[:, PLACES - 1]), mates, above >= 0, gallery)


@pytest.mark.parametrize("gallery", [10**5, 10**6])
@pytest.mark.parametrize("strangers", [stats.norm(), stats.gamma(20), stats.logistic()])
def test_a_thousandfold_forecast_holds_past_ten_million(strangers, gallery):
    rng, size = np.random.default_rng(0), 1000 * gallery
    mated = stats.norm(strangers.isf(0.1 / size), 2 * strangers.std())
    true = np.mean(np.exp(-size * strangers.sf(mated.ppf(QUANTILES))))
    pilots = (drawn_pilot(strangers, mated.rvs(1000, rng), gallery, rng) for _ in range(3))
    points = [points_at(*pilot, [size])[0] for pilot in pilots]
    assert np.mean([point.rank1 for point in points]) == pytest.approx(true, abs=0.1)
    assert sum(point.band[0] <= true <= point.band[1] for point in points) >= 2
