from dataclasses import dataclass, replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata, zscore
from sklearn.linear_model import LogisticRegression

from biocap_core import ScoreSet, fusion_report, linear_weights, load_model
from biocap_core.data import Matcher
from biocap_core.evaluation.cmc import mate_ranks
from biocap_core.fusion.engine import map_blocks, search
from biocap_core.fusion.methods import METHODS, HighestRank, MeanRank, ReciprocalRank, ScoreSum
from biocap_core.fusion.rules import Rule
from biocap_core.fusion.softmax import WEIGHT_PRIOR, fit_softmax
from biocap_core.fusion.verdict import study_fusion


def whole_block(scores):
    (block,) = map_blocks(lambda block: block, scores, "")
    return block


def ranks_under(rule, scores):
    return search(scores, [[rule]], np.zeros(len(scores.mates), int))[0].ranks


def test_each_fixed_rule_is_its_textbook_formula(independent_matchers):
    scores = independent_matchers([2, 1, 0], 20)
    block, ranks, all_three = whole_block(scores), rankdata(-scores.stacked(), axis=2), (0, 1, 2)
    expected = {
        HighestRank(all_three): -ranks.min(axis=0),
        ReciprocalRank(all_three, 60): (1 / (60 + ranks)).sum(axis=0),
        ScoreSum(all_three): zscore(scores.stacked(), axis=2).sum(axis=0),
        MeanRank((0, 2), (0.7, 0.3)): -0.7 * ranks[0] - 0.3 * ranks[2],
    }
    for rule, fused in expected.items():
        np.testing.assert_allclose(rule.score(block), fused, atol=1e-12)


def test_failed_comparisons_enter_no_normalisation():
    row = [[1, 2, 6, np.nan, -np.inf, -np.finfo(float).max]]
    block = whole_block(ScoreSet.from_arrays({"m": row, "constant": np.full((1, 6), 0.1)}, [0]))
    np.testing.assert_allclose(block.z[:, 0], [[*zscore([1, 2, 6]), 0, 0, 0], [0] * 6])
    assert block.ranks[0, 0].tolist() == [3, 2, 1, 5, 5, 5]


def test_not_listed_ranks_above_failed():
    lists = Matcher("m", np.array([[0.9, np.nan, 0.5, 7]]), np.array([[2, 0, 4, -1]]))
    scores = ScoreSet.from_arrays({"full": np.ones((1, 6))}, [0])
    block = whole_block(replace(scores, matchers=(lists, *scores.matchers)))
    assert block.ranks[0, 0].tolist() == [6, 4, 1, 4, 2, 4]


def test_a_mate_that_no_matcher_scored_is_a_miss_at_every_rank():
    a, b = [[np.nan, 1, 0], [0, np.nan, 1]], [[np.nan, 0, 1], [0, 5, 1]]
    ranks = ranks_under(ScoreSum((0, 1)), ScoreSet.from_arrays({"a": a, "b": b}, [0, 1]))
    assert ranks.cmc().tolist() == [0.5, 0.5, 0.5]


def test_sums_that_are_equal_on_paper_tie():
    # The mate has 1/2 + 1/12, and its rival 1/3 + 1/4; these differ in floating point.
    first, second = np.array([2, 3, 1, *range(4, 13)]), np.array([12, 4, 1, 2, 3, *range(5, 12)])
    scores = ScoreSet.from_arrays({"a": [-first], "b": [-second]}, [0])
    assert ranks_under(ReciprocalRank((0, 1), 0), scores).tied.tolist() == [2]


@given(st.integers(0, 999), st.integers(1, 6), st.sampled_from([("a", "b", "c"), ("a", "c")]))
def test_lists_fuse_as_full_rankings_with_the_unlisted_sharing_the_rest(
    independent_matchers, as_lists, seed, depth, cut
):
    full = independent_matchers([2, 1, 1], 15, seed)
    ranks = rankdata(-full.stacked(), axis=2)
    unlisted = (ranks > depth) & np.isin(full.names, cut)[:, None, None]
    fused = -np.where(unlisted, (depth + 1 + 15) / 2, ranks).sum(axis=0)
    expected = mate_ranks(np.where(unlisted.all(axis=0), np.nan, fused), full.mates).cmc()[:depth]
    found = ranks_under(MeanRank((0, 1, 2), (1 / 3,) * 3), as_lists(full, depth, cut))
    assert found.cmc() == pytest.approx(expected)


def test_the_papers_weights_from_lists_count_listed_places_only(independent_matchers, as_lists):
    full = independent_matchers([3, 2, 0], 30)
    expected = linear_weights(rankdata(-full.stacked(), axis=2), depth=4)
    assert study_fusion(as_lists(full, 4)).rules["weighted_mean_rank"].weights == pytest.approx(
        expected
    )


def test_with_two_candidates_the_softmax_is_logistic_regression():
    features = np.random.default_rng(0).normal(size=(2, 200, 2))
    features[:, :, 0] += [[1.0], [0.5]]
    margins, sign = (features[:, :, 0] - features[:, :, 1]).T, np.resize([1, -1], 200)
    peer = LogisticRegression(C=1 / WEIGHT_PRIOR, fit_intercept=False, tol=1e-10)
    expected = peer.fit(margins * sign[:, None], sign).coef_[0]
    found = fit_softmax(features, np.ones((200, 2), bool), np.zeros(200, int))
    assert found == pytest.approx(expected, rel=1e-4)


def test_learned_weights_approach_the_likelihood_ratio(independent_matchers):
    # For a mate shifted by δ among N(0, 1) scores, the log-likelihood ratio is δ·score + constant.
    study = study_fusion(independent_matchers([2.0, 1.0, 0.0], 1000))
    assert study.rules["learned_scores"].weights["z"] == pytest.approx([2, 1, 0], abs=0.2)


def test_a_new_rule_is_one_class(independent_matchers, tmp_path):
    @dataclass(frozen=True)
    class ByAccuracy(Rule):
        method, label = "by_accuracy", "weighted by accuracy"
        weights: tuple[float, ...]

        @classmethod
        def fit(cls, training):
            block = training.block
            first = block.z.argmax(axis=2) == block.mate_slots
            return cls(training.matchers, tuple(first.mean(axis=1)[list(training.matchers)]))

        def score(self, block):
            return self.weighted_sum(block.z, self.weights)

    with mock.patch.dict(METHODS, {ByAccuracy.method: ByAccuracy}, clear=True):
        report = fusion_report(independent_matchers([2.5, 2.5], 100))
        report.save(tmp_path)
        assert load_model(tmp_path / "model.json") == report.model
    assert "fused by “weighted by accuracy”" in report.below_answer[-1]
    accuracies = {name: one["rank1"] for name, one in report.results["matchers"].items()}
    assert report.results["methods"]["by_accuracy"]["weights"] == pytest.approx(accuracies)
