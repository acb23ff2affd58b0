from dataclasses import replace

import numpy as np
import pytest

from biocap_core.data import Matcher, ScoreSet
from biocap_core.errors import InputError
from biocap_core.planning import large_gallery
from biocap_core.planning.joint_tail import fit_joint_tail
from biocap_core.planning.large_gallery import plan_large_galleries
from biocap_core.simulate.tails import TailWorld, equally_correlated

NATION = 100_000_000
WORLD = TailWorld(equally_correlated(4, 0.05), separation=7)
PILOT = WORLD.searches(200)


def plan_for(scores, gallery=NATION, **options):
    if isinstance(scores, np.ndarray):
        named = {f"m{k}": matrix for k, matrix in enumerate(scores)}
        scores = ScoreSet.from_arrays(named, np.arange(scores.shape[1]) % scores.shape[2])
    return plan_large_galleries(scores, [gallery], **options)[0]


def test_the_chosen_set_is_the_smallest_whose_whole_band_meets_the_target():
    plan = plan_for(PILOT, target_fnir=0.1)
    meeting = [found for found in plan.sets if found.band[1] <= 0.1]
    assert plan.verdict == "met" and plan.chosen in meeting and plan.people_needed is None
    assert len(plan.chosen.matchers) == min(len(found.matchers) for found in meeting)
    assert len(plan.sets) + len(plan.out_of_reach) == 15
    assert plan.out_of_reach["A",] == pytest.approx(1 / plan.pairs)


def test_the_bands_hold_the_simulators_truth():
    plan = plan_for(PILOT)
    found = plan.sets[-1]
    tail = fit_joint_tail(PILOT.stacked()[:, ~np.eye(200, dtype=bool)].T)
    thresholds = np.arange(500) / 10
    fmr = WORLD.true_fmr(tail.score, thresholds)
    fnir = np.mean(tail.score(WORLD.mated(20_000, seed=1)) < thresholds[fmr <= plan.fmr][0])
    assert found.band[0] <= fnir <= found.band[1]
    fpir = -np.expm1(-NATION * fmr[round(10 * found.threshold)])
    assert found.fpir_band[0] <= fpir <= found.fpir_band[1]
    assert found.false_alarms == pytest.approx(0.01 * NATION, rel=0.1)
    assert found.false_pairs == pytest.approx(found.false_alarms / 2, rel=0.01)


@pytest.mark.parametrize("fpir", [0.05, 0.9])
def test_the_fnir_is_that_of_real_searches_in_a_gallery_small_enough_to_try(fpir):
    world = TailWorld(equally_correlated(2, 0.3), person_share=0, separation=3)
    matrices, is_mate = world.searches(700).stacked(), np.eye(700, dtype=bool)
    found = plan_for(matrices, 700, fpir=fpir).sets[-1]
    tail = fit_joint_tail(matrices[:, ~is_mate].T)
    fused = tail.score(np.moveaxis(matrices, 0, 2))
    mates, rivals = fused.diagonal(), np.where(is_mate, -1, fused).max(axis=1)
    assert np.mean(rivals >= found.threshold) == pytest.approx(fpir, abs=0.04)
    missed = (mates < found.threshold) | (mates <= rivals)
    assert missed.mean() == pytest.approx(found.fnir, abs=0.02)


def test_assuming_independence_flatters_dependent_matchers():
    found = plan_for(TailWorld(equally_correlated(5, 0.3)).searches(200)).sets[-1]
    assert found.independent_fnir < found.fnir and found.independent_fpir > 0.9


def test_a_small_pilot_names_the_pilot_that_decides():
    small = plan_for(WORLD.searches(25), target_fnir=0.2)
    assert small.verdict == "undecided"
    assert plan_for(WORLD.searches(small.people_needed), target_fnir=0.2).verdict == "met"


def test_weak_matchers_miss_and_a_single_one_is_out_of_reach():
    assert plan_for(replace(WORLD, separation=2).searches(200)).verdict == "missed"
    alone = plan_for(PILOT.select(["A"]))
    assert (alone.verdict, alone.chosen, alone.people_needed) == ("undecided", None, None)


def test_one_person_under_two_names_contradicts_the_model():
    matrices = PILOT.stacked()
    matrices[:, 0, 1] = 7
    plan = plan_for(matrices, target_fnir=0.1)
    assert (plan.verdict, plan.chosen.pilot_false_matches) == ("contradicted", 1)


def test_distances_give_the_plan_of_their_scores():
    turned = tuple(Matcher(m.name, -m.values, kind="distances") for m in PILOT.matchers)
    assert plan_for(replace(PILOT, matchers=turned)) == plan_for(PILOT)


def test_a_mate_without_scores_is_missed_and_a_pair_without_any_is_not_counted():
    matrices = PILOT.stacked()
    matrices[:, :50] = np.nan
    plan = plan_for(matrices)
    assert plan.pairs == 150 * 199 and plan.chosen.fnir == pytest.approx(0.25, abs=0.03)


def test_repeating_each_probe_narrows_no_band():
    matrices = TailWorld(np.eye(2), separation=3).searches(100).stacked()
    once, thrice = (plan_for(np.tile(matrices, (1, n, 1)), 5).sets[-1] for n in (1, 3))
    assert thrice.band == pytest.approx(once.band, abs=0.01)


def test_thirty_matchers_are_added_best_first_and_measured_on_other_people():
    good = TailWorld(np.eye(5), step=0.5, failure_rate=0.01).searches(150).stacked()
    useless = TailWorld(np.eye(20), separation=0).searches(150, seed=1).stacked()
    plan = plan_for(np.concatenate([useless, good, good]), 10**6, target_fnir=0.1)
    assert plan.is_greedy and plan.people == 90 and len(plan.sets) + len(plan.out_of_reach) == 30
    numbers = [int(name[1:]) for name in plan.chosen.matchers]
    assert plan.verdict == "met" and min(numbers) >= 20
    assert len({number % 5 for number in numbers}) == len(numbers)


def test_a_huge_pilot_is_sampled(monkeypatch):
    monkeypatch.setattr(large_gallery, "MOST_PAIRS", 10_000)
    assert plan_for(PILOT).pairs == pytest.approx(10_000, rel=0.05)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"galleries": [1]}, "whole numbers"),
        ({"galleries": 1000}, "must list"),
        ({"fpir": 1}, "fpir"),
        ({"target_fnir": 5}, "target_fnir"),
        ({"scores": WORLD.searches(10)}, "20 people"),
        ({"scores": replace(PILOT, matchers=(replace(PILOT.matchers[0], kind="ranks"),))}, "ranks"),
        ({"scores": ScoreSet.from_arrays({"a": np.full((30, 30), np.nan)}, range(30))}, "300"),
    ],
)
def test_bad_input_is_refused(change, words):
    with pytest.raises(InputError, match=words):
        plan_large_galleries(**{"scores": PILOT, "galleries": [NATION]} | change)
