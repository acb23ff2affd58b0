from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import rankdata
from sklearn.metrics import top_k_accuracy_score

from biocap_core import InputError, cmc
from biocap_core.evaluation.cmc import mate_ranks

tied_scores = arrays(float, (3, 5), elements=st.sampled_from([0.0, 1.0, 2.0, np.nan, -np.inf]))


def test_four_probes_checked_by_eye():
    scores = [[9, 1, 2], [5, 4, 1], [7, 7, 1], [1, 2, np.nan]]
    assert cmc(scores, [0, 1, 0, 2]) == pytest.approx([1.5 / 4, 3 / 4, 3 / 4])


@given(tied_scores, arrays(int, 3, elements=st.integers(0, 4)))
def test_a_tie_counts_as_the_average_over_every_way_to_break_it(scores, mates):
    expected = np.zeros(5)
    for row, mate in zip(scores, mates, strict=True):
        for priority in permutations(range(5)) if np.isfinite(row[mate]) else ():
            order = np.lexsort((priority, -np.nan_to_num(row, nan=-9, neginf=-9)))
            expected[order.tolist().index(mate) :] += 1 / 120 / 3
    assert cmc(scores, mates) == pytest.approx(expected)


@given(tied_scores)
def test_mean_rank_is_scipys_mid_rank(scores):
    ranks = rankdata(-np.nan_to_num(scores, nan=-9, neginf=-9), axis=1)
    assert mate_ranks(scores, [0, 1, 2]).mean_rank == pytest.approx(ranks.diagonal().mean())


def test_without_ties_it_is_scikit_learns_top_k_accuracy():
    rng = np.random.default_rng(0)
    scores, mates = rng.normal(size=(400, 700)).astype(np.float32), rng.integers(700, size=400)
    rates = cmc(scores, mates)
    for k in (1, 50, 699):
        expected = top_k_accuracy_score(mates, scores, k=k, labels=range(700))
        assert rates[k - 1] == pytest.approx(expected)


def test_a_constant_matcher_scores_chance():
    assert cmc(np.ones((4, 10), int), [0, 3, 9, 2]) == pytest.approx(np.arange(1, 11) / 10)


def test_probes_without_a_mate_are_left_out():
    assert cmc([[2, 1], [2, 1]], [0, -1]).tolist() == [1, 1]
    with pytest.raises(InputError, match="no probe has a mate"):
        cmc([[2, 1]], [-1])
