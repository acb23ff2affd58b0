from itertools import permutations

import numpy as np
import pytest

from biocap_core.evaluation.retrieval import retrieval
from biocap_core.sample_ranks import SampleRanks


def test_a_tie_counts_in_the_cmc_as_the_mean_over_its_orders():
    scores, is_mate = np.array([5.0, 3, 3, 3, 3, 1]), np.array([0, 1, 0, 1, 0, 1], bool)
    firsts = [1 + np.argmax(order) for order in permutations(is_mate[1:5])]
    expected = [np.mean(np.array(firsts) <= rank) for rank in range(6)]
    assert retrieval(SampleRanks.of([(scores, is_mate)])).cmc == pytest.approx(expected)


def test_a_mate_that_failed_is_never_found_and_distances_rank_from_the_least():
    searches = [([1, 2, np.nan, 4], [0, 1, 1, 0]), ([np.nan, 1, 2, 3], [1, 0, 0, 0])]
    ranks = SampleRanks.of((np.array(values), np.array(mates, bool)) for values, mates in searches)
    found = retrieval(ranks, "distances")
    assert (found.map, found.minp, found.cmc.tolist()) == (1 / 8, 0, [0, 0.5, 0.5, 0.5])
