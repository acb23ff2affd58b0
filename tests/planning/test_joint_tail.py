from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from biocap_core import load_bssr1
from biocap_core.errors import InputError
from biocap_core.planning.joint_tail import PilotEvidence, fit_joint_tail
from biocap_core.simulate.tails import HELD_OUT, TailWorld, equally_correlated

NOISE = np.random.default_rng(0).normal(size=(20_000, 3))


def non_mated(matrices):
    is_other = ~np.eye(matrices.shape[1], dtype=bool)
    return matrices[:, is_other].T, np.argwhere(is_other)


def test_evidence_is_minus_the_log_of_the_share_that_reaches_a_score():
    scores = np.round(NOISE[:500], 1)
    shares = np.mean(scores[:, None] >= scores, axis=0)
    assert fit_joint_tail(scores).score(scores) == pytest.approx(-np.log(shares).sum(1), abs=0.15)


def test_the_independent_tail_counts_every_combination_of_scores():
    scores = np.round(NOISE[:300, :2] + NOISE[:300, 2:])
    tail = fit_joint_tail(scores)
    fused = tail.score(np.stack(np.meshgrid(*scores.T), axis=-1)).ravel()
    thresholds = np.unique(fused)
    assert tail.independent_fmr(thresholds) == pytest.approx(
        [np.mean(fused >= t) for t in thresholds]
    )


def test_independent_matchers_follow_the_gamma_tail():
    tail, thresholds = fit_joint_tail(NOISE), np.array([2, 6, 10])
    assert tail.independent_fmr(thresholds) == pytest.approx(stats.gamma.sf(thresholds, 3), rel=0.1)
    assert tail.dependence > 0.9


@pytest.mark.parametrize("matcher", [NOISE[:, 0], NOISE[:, 0] > 1.3], ids=["smooth", "yes or no"])
def test_a_copy_of_a_matcher_adds_nothing(matcher):
    alone, copied = (fit_joint_tail(np.column_stack([matcher] * count)) for count in (1, 2))
    assert copied.dependence == pytest.approx(0.5, abs=0.06)
    assert copied.lowest_fmr == pytest.approx(alone.lowest_fmr, rel=0.9)


@given(st.integers(0, 999), st.integers(1, 5), st.sampled_from([0, 0.5, 3, 50]), st.floats(0, 0.9))
def test_any_pilot_gives_falling_curves_that_no_rescaling_changes(seed, matchers, step, failures):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(400, matchers)) + rng.normal(size=(400, 1)) * rng.normal(
        size=matchers
    )
    scores = np.round(scores / step) if step else scores
    scores[rng.random(scores.shape) < failures] = np.nan
    tail = fit_joint_tail(scores)
    fmr, low, high = tail.curves[:3]
    assert np.all(np.diff(tail.curves) <= 1e-12) and np.all((low <= fmr) & (fmr <= high))
    assert fmr[0] == pytest.approx(1) and 1 / matchers <= tail.dependence <= 1
    wanted = tail.lowest_fmr ** rng.uniform(0.1, 1)
    threshold = tail.threshold(min(wanted, 1))
    assert tail.fmr(threshold) <= wanted and (not threshold or tail.fmr(threshold - 0.1) > wanted)
    assert np.allclose(fit_joint_tail(np.exp(rng.permutation(scores))).curves[0], fmr, atol=0)


def test_a_failure_earns_nothing_and_no_score_earns_more_than_the_pilots_best():
    tail = fit_joint_tail(NOISE)
    assert tail.score([np.nan, -np.inf, np.finfo(np.float32).max]) == 0
    assert tail.score([99, 99, 99]) == tail.score(NOISE.max(axis=0))
    assert tail.threshold(tail.lowest_fmr / 2) == np.inf and tail.fmr(np.inf) == 0


def test_the_band_covers_the_truth_at_1e_9_where_independence_is_far_off():
    covered, understated = [], []
    for seed, world in enumerate(HELD_OUT.values()):
        tail = fit_joint_tail(non_mated(world.searches(100, seed).stacked())[0])
        threshold = tail.threshold(1e-9)
        (truth,), (low, high) = (
            world.true_fmr(tail.score, [threshold], 30_000),
            tail.band(threshold),
        )
        covered.append(low <= truth <= high)
        understated.append(truth / tail.independent_fmr(threshold))
    assert np.mean(covered) >= 0.75 and np.median(understated) > 100


def test_names_change_no_band():
    scores, people = non_mated(TailWorld(equally_correlated(3, 0.2)).searches(50).stacked())
    names = np.random.default_rng(0).permutation(50).astype(str)[people]
    assert np.allclose(*(fit_joint_tail(scores, who).curves for who in (people, names)), atol=0)


def test_a_pair_that_tops_every_matcher_lifts_the_band():
    tail = fit_joint_tail(np.vstack([NOISE, [9, 9, 9]]))
    assert tail.band(tail.threshold(1e-10))[1] == pytest.approx(1 / 20_001)


def test_sets_that_share_a_pilot_are_those_fitted_alone():
    evidence = PilotEvidence(NOISE)
    for matchers in [(0,), (0, 2), (0, 2, 1), (1, 2)]:
        alone = fit_joint_tail(NOISE[:, matchers])
        assert np.allclose(evidence.tail(matchers).curves[0], alone.curves[0], atol=0)


def test_an_imagined_pilot_is_like_a_real_one_if_tails_are_exponential():
    scores = np.random.default_rng(0).exponential(size=(250_000, 3))
    imagined, real = PilotEvidence(scores[:10_000]).tail((0, 1, 2), 25), fit_joint_tail(scores)
    assert imagined.score([99] * 3) == pytest.approx(real.score([99] * 3), abs=0.3)
    assert imagined.score([11] * 3) == pytest.approx(33, rel=0.15)
    assert imagined.independent_fmr(25) == pytest.approx(real.independent_fmr(25), 0.3, 0)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: fit_joint_tail(NOISE[:, 0]), "needs shape"),
        (lambda: fit_joint_tail(NOISE.T), "300 pairs"),
        (lambda: fit_joint_tail(NOISE.astype(str)), "real numbers"),
        (lambda: fit_joint_tail(NOISE + np.inf), "inf"),
        (lambda: fit_joint_tail(NOISE, [[0, 1]]), "`people` needs shape"),
        (lambda: fit_joint_tail(NOISE, [[0, 1]] * len(NOISE)), "20 people"),
        (lambda: fit_joint_tail(NOISE).score([1, 2]), "needs shape"),
        (lambda: fit_joint_tail(NOISE).threshold(0), "above 0"),
        (lambda: fit_joint_tail(NOISE).fmr(np.nan), "NaN"),
    ],
)
def test_bad_input_is_refused(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_a_hundred_people_of_bssr1_predict_the_others_within_a_factor_of_3(public_data):
    public_data("bssr1")
    bssr1, rng = load_bssr1(), np.random.default_rng(0)
    matrices, errors = bssr1.stacked()[:, :, bssr1.mates], []
    for _ in range(9):
        split = np.split(rng.permutation(517), [100])
        pilot, others = (non_mated(matrices[:, who][:, :, who])[0] for who in split)
        for matchers in [*combinations(range(4), 2), (0, 1, 2, 3)]:
            tail = fit_joint_tail(pilot[:, matchers])
            fused = tail.score(others[:, matchers])
            tenth = np.partition(fused, -10)[-10]
            errors.append(abs(np.log(np.mean(fused >= tenth) / tail.fmr(tenth))))
    assert np.all(np.median(np.reshape(errors, (9, 7)), axis=0) < np.log(3))
