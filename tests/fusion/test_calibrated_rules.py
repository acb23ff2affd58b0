"""Searching with the mate removed, the likelihood ratios, and the threshold that a model saves."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.linear_model import LogisticRegression

from biocap_core import InputError, ScoreSet, fusion_report, load_model, read_scores
from biocap_core.app.options.commands import FusionOptions
from biocap_core.app.study.searches import study_searches
from biocap_core.data import Matcher
from biocap_core.fusion.engine import search
from biocap_core.fusion.logistic import fit_log_ratio
from biocap_core.fusion.methods import EqualMeanRank, ReciprocalRank, ScoreSum
from biocap_core.fusion.verdict import study_fusion


def with_levels(people, seed, shifts=(3.6, 3.2), gallery=None, mated=True):
    """Each probe lifts all its scores by its own amount, and people differ in difficulty."""
    rng, shape = np.random.default_rng(seed), (len(shifts), people)
    scores = rng.normal(size=(*shape, gallery or people)) + rng.normal(0, 0.5, (*shape, 1))
    mates = np.arange(people) if mated else np.full(people, -1)
    if mated:
        scores[:, mates, mates] += np.array(shifts)[:, None] + rng.normal(0, 0.7, people)
    return ScoreSet.from_arrays(dict(zip("abcdefgh", scores, strict=False)), mates)


def studied(scores, **options):
    """The model and the verdict, without the forecasts and the sentences of a whole report."""
    return study_searches(scores, FusionOptions(**options))


def rival_scores(scores, rule):
    (searches,) = search(scores, [[rule]], np.zeros(len(scores.mates), int))
    return searches.probes.rival_score


def test_the_mate_is_also_removed_from_ranks_and_from_standardising(independent_matchers):
    scores = independent_matchers([9, 2], 30)
    others = scores.stacked().round(1)[:, ~np.eye(30, dtype=bool)].reshape(2, 30, 29)
    scores = ScoreSet.from_arrays(
        dict(zip("ab", scores.stacked().round(1), strict=True)), scores.mates
    )
    ranks = stats.rankdata(-others, axis=2)
    for rule, fused in (
        (ScoreSum((0, 1)), stats.zscore(others, axis=2).sum(axis=0)),
        (ReciprocalRank((0, 1), 0), (1 / ranks).sum(axis=0)),
        (EqualMeanRank((0, 1), (0.5, 0.5)), -ranks.mean(axis=0)),
    ):
        assert rival_scores(scores, rule) == pytest.approx(fused.max(axis=1))


def test_ranks_that_a_matcher_gave_close_up_when_the_mate_is_removed(independent_matchers):
    scores = independent_matchers([9, 9], 20)
    as_ranks = (
        Matcher(m.name, stats.rankdata(-m.values, axis=1), kind="ranks") for m in scores.matchers
    )
    rule = ReciprocalRank((0, 1), 0)
    assert rival_scores(replace(scores, matchers=tuple(as_ranks)), rule) == pytest.approx(
        rival_scores(scores, rule)
    )


def test_a_short_list_without_its_mate_raises_as_many_alarms_as_a_strangers(as_lists):
    rule = ScoreSum((0, 1))
    removed = rival_scores(as_lists(with_levels(2000, 0), 10), rule)
    real = rival_scores(as_lists(with_levels(2000, 1, mated=False), 10), rule)
    assert 0.03 < np.mean(real >= np.quantile(removed, 0.95)) < 0.07


def test_lists_too_short_to_lose_their_mate_give_a_rule_no_fnir(as_lists):
    results = fusion_report(as_lists(with_levels(300, 0), 3)).results
    assert results["matchers"]["a"]["operating_point"]["fnir"] > 0
    assert results["methods"]["score_sum"]["operating_point"]["fnir"] is None
    assert any("too short to search again" in note for note in results["notes"])


def test_the_fit_finds_the_log_likelihood_ratio_of_gaussians_whatever_their_units():
    rng, shifts, units = (
        np.random.default_rng(0),
        np.array([[2.0], [1.0]]),
        np.array([[1e-3], [50]]),
    )
    mated, others = rng.normal(size=(2, 20_000)) + shifts, rng.normal(size=(2, 60_000))
    in_units = (x[None] * units + 7 for x in (mated, others))
    weights, bonus, offset = fit_log_ratio(*in_units, np.log(1 / 3))
    fitted = weights[0] @ (mated * units + 7) + bonus.sum() + offset
    assert np.abs(fitted - (shifts * mated - shifts**2 / 2).sum(axis=0)).mean() < 0.05
    peer = LogisticRegression(C=1e9, tol=1e-9).fit(
        np.hstack([mated, others]).T, np.arange(80_000) < 20_000
    )
    assert weights[0] * units[:, 0] == pytest.approx(peer.coef_[0], rel=2e-3)


def test_a_worse_score_never_helps_and_an_unseen_failure_is_a_usual_non_mate():
    rng, shifts = np.random.default_rng(0), np.array([[3.0], [-1.0], [2.0]])
    mated, others = rng.normal(size=(3, 9000)) + shifts, rng.normal(size=(3, 9000))
    weights, bonus, _ = fit_log_ratio(mated[None], others[None], 0)
    assert weights[0, 1] == 0
    assert -bonus[[0, 2]] / weights[0, [0, 2]] == pytest.approx([0, 0], abs=0.05)


def test_raw_and_standardised_scores_together_miss_fewer_than_raw_ones():
    fnir = {key: rule.fnir.value for key, rule in studied(with_levels(1500, 0)).methods.items()}
    assert fnir["search_likelihood_ratio"] < fnir["likelihood_ratio"] - 0.03
    assert fnir["likelihood_ratio"] < fnir["best_single"] - 0.1


def test_a_saved_threshold_holds_its_fpir_and_its_fnir_on_fresh_people():
    fpirs, errors = [], []
    for seed in range(8):
        panel = studied(with_levels(400, seed))
        assert panel.model.method != "best_single"
        strangers = panel.model.rank(with_levels(2000, 50 + seed, gallery=400, mated=False), 1)
        enrolled = panel.model.rank(with_levels(400, 90 + seed), 1)
        found = enrolled.accepted & (enrolled.probe == enrolled.gallery)
        fpirs.append(strangers.accepted.mean())
        errors.append(1 - found.mean() - panel.recommended.fnir.value)
    assert 0.005 < np.mean(fpirs) < 0.02 and abs(np.mean(errors)) < 0.03


def test_the_verdicts_can_disagree_and_the_one_asked_for_decides():
    scores = with_levels(600, 0, shifts=(6.6, 5.5))
    by_default, on_fnir = (
        fusion_report(scores, verdict_on=on, fpir=0.005) for on in (None, "fnir")
    )
    assert by_default.results["verdict"]["decision"] == "keep"
    assert by_default.model.method == "best_single" and "--verdict-on fnir" in by_default.answer
    verdict = on_fnir.results["verdict"]
    assert (verdict["on"], verdict["decision"]) == ("fnir", "fuse")
    assert on_fnir.model.method == verdict["method"] == "search_likelihood_ratio"
    assert "alone will do" in on_fnir.answer and "--verdict-on rank1" in on_fnir.answer
    methods, best = on_fnir.results["methods"], "standardised_single"
    alone, fused = (methods[k]["operating_point"]["fnir"] for k in (best, verdict["method"]))
    assert verdict["gain"] == pytest.approx(alone - fused)


def test_a_gain_from_standardising_one_matcher_buys_no_second(tmp_path):
    def drawn(seed, mated=True):
        useful, noise = with_levels(400, seed, (5, 0), mated=mated).stacked()
        level = np.random.default_rng(seed + 9).normal(size=(400, 1))
        mates = np.arange(400) if mated else np.full(400, -1)
        return ScoreSet.from_arrays({"a": useful + level, "noise": noise}, mates)

    report = fusion_report(drawn(0), verdict_on="fnir")
    verdict, raw = report.results["verdict"], report.results["matchers"]["a"]["operating_point"]
    assert verdict["decision"] != "fuse" and verdict["method"] == "standardised_single"
    assert verdict["operating_point"]["fnir"] < raw["fnir"] - 0.2
    assert report.results["subsets"]["smallest"] == ["a"] and "a (standardised)" in report.answer
    report.save(tmp_path)
    model = load_model(tmp_path / "model.json")
    assert model.rank(drawn(1, mated=False), 1).accepted.mean() < 0.04
    missed = 1 - model.rank(drawn(2), 1).accepted.mean()
    assert missed == pytest.approx(verdict["operating_point"]["fnir"], abs=0.08)


def test_a_noisy_copy_is_seldom_fused_on_fnir():
    decisions = []
    for seed in range(12):
        best, noise = with_levels(300, seed, shifts=(4.5, 0)).stacked()
        scores = ScoreSet.from_arrays({"best": best, "copy": best + 0.3 * noise}, range(300))
        decisions.append(studied(scores, verdict_on="fnir").judgement.decision)
    assert decisions.count("fuse") <= 1


@pytest.mark.parametrize(("on", "words"), [("fnir", "300 searches"), ("eer", "--trials")])
def test_a_verdict_that_the_data_cannot_give_is_refused(on, words):
    with pytest.raises(InputError, match=words):
        fusion_report(with_levels(40, 0), verdict_on=on)


def test_apply_accepts_a_distance_at_or_below_its_threshold(tmp_path):
    np.save(tmp_path / "d.npy", 10 - with_levels(300, 0, (5,)).stacked()[0])
    fusion_report(tmp_path / "d.npy", distance="d").save(tmp_path / "out")
    point = json.loads((tmp_path / "out/model.json").read_bytes())["operating_point"]
    assert (point["fpir"], point["gallery"]) == (0.01, 300)
    thresholds = dict(point["by_gallery"])
    assert thresholds[100] > thresholds[300] == point["threshold"] > thresholds[500]
    for gallery in (100, 300, 500):
        new = 10 - with_levels(50, 1, (5,), gallery).stacked()[0]
        new_scores = read_scores({"d": new}, labelled=False)
        lists = load_model(tmp_path / "out/model.json").rank(new_scores, 2)
        distances = new[lists.probe.astype(int), lists.gallery.astype(int)]
        assert lists.accepted.tolist() == (distances <= thresholds[gallery]).tolist()
        assert 0 < lists.accepted.mean() < 1


def test_several_entries_a_person_count_towards_the_size_of_the_gallery():
    model, new = studied(with_levels(300, 0, (5,))).model, with_levels(20, 1, (5,), 300)
    ids = [f"{column // 5}_{column % 5}" for column in range(1500)]
    table = pd.DataFrame(
        np.repeat(new.stacked()[0], 5, axis=1), [f"new_{n}" for n in range(20)], ids
    )
    with pytest.warns(UserWarning, match="300 people in 1,500 entries, .* up to 900"):
        model.rank(read_scores({"a": table}, pattern="{person}_*", labelled=False))


def test_p_values_fuse_nearly_as_well_as_the_scores_behind_them(tmp_path):
    scores = with_levels(500, 0)
    p_values = dict(zip("ab", special.ndtr(-2 * scores.stacked()), strict=True))
    plain, skewed = fusion_report(scores), fusion_report(p_values, distance=["a", "b"])
    fnirs = [
        x.results["methods"]["likelihood_ratio"]["operating_point"]["fnir"] for x in (plain, skewed)
    ]
    assert fnirs[1] < fnirs[0] + 0.06
    assert not any(plain.results["methods"]["likelihood_ratio"]["curves"].values())
    report = fusion_report(p_values, distance=["a", "b"], verdict_on="fnir")
    report.save(tmp_path)
    assert all(report.model.rule.curves) and load_model(tmp_path / "model.json") == report.model


def test_a_matcher_that_fails_only_in_use_raises_no_more_alarms():
    model, strangers = (
        studied(with_levels(500, 0)).model,
        with_levels(2000, 1, gallery=500, mated=False),
    )
    a, b = strangers.stacked()
    a[:1000], a[:, :100] = np.nan, np.nan
    failing = ScoreSet.from_arrays({"a": a, "b": b}, strangers.mates)
    assert model.rank(failing, 1).accepted.mean() <= model.rank(strangers, 1).accepted.mean()


def test_a_fused_model_comes_back_from_its_file_whole(tmp_path):
    report = fusion_report(with_levels(300, 0), verdict_on="fnir")
    report.save(tmp_path)
    assert load_model(tmp_path / "model.json") == report.model
    with pytest.warns(UserWarning, match="standardised scores change with that size"):
        report.model.rank(with_levels(5, 1, gallery=5))
    document = json.loads((tmp_path / "model.json").read_bytes())
    document["operating_point"]["threshold"] = "high"
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="is not a model.json"):
        load_model(tmp_path / "model.json")


def test_every_subset_is_tried_and_the_smallest_good_one_is_named():
    scores = with_levels(300, 0, shifts=(3, 0, 3))
    report = fusion_report(scores)
    subsets = report.results["subsets"]
    rank1 = {"".join(one["matchers"]): one["rank1"] for one in subsets["tried"]}
    assert set(rank1) == {"a", "b", "c", "ab", "ac", "bc", "abc"}
    assert (
        subsets["smallest"] == ["a", "c"] and "Buy a and c, the smallest set that" in report.answer
    )
    pair = study_fusion(scores.select(["a", "c"]), folds=report.findings.study.folds)
    assert rank1["ac"] == pytest.approx(pair.methods[subsets["method"]].ranks.rank1, abs=0.01)
    assert rank1["a"] == report.results["matchers"]["a"]["rank1"]


def test_past_six_matchers_the_subsets_grow_greedily():
    subsets = fusion_report(with_levels(150, 0, shifts=(0, 3, 0, 0, 3, 0, 0))).results["subsets"]
    assert subsets["greedy"] and subsets["smallest"] == ["b", "e"]
    assert [len(one["matchers"]) for one in subsets["tried"]] == [1] * 7 + [2] * 6 + [7]


def test_the_greedy_search_drops_a_matcher_that_later_ones_make_needless():
    # "a" is the best alone, but "b" and "c" share all the people between them.
    person = np.arange(200)
    found = [person % 10 < 7, person < 100, person >= 100, *[person < 0] * 4]
    scores = np.random.default_rng(0).normal(size=(7, 200, 200))
    scores[:, person, person] += 12 * np.array(found)
    report = fusion_report(dict(zip("abcdefg", scores, strict=True)))
    assert report.results["subsets"]["smallest"] == ["b", "c"]
    assert "the smallest set tried" in report.answer


def test_bssr1_gives_its_known_rates_and_meets_the_targets_for_fusion(public_data):
    folder = public_data("bssr1")
    results = fusion_report(folder / "*.csv").results
    known = {"face-C": 0.393, "face-G": 0.389, "finger-left": 0.275, "finger-right": 0.157}
    for name, fnir in known.items():
        assert results["matchers"][name]["operating_point"]["fnir"] == pytest.approx(fnir, abs=6e-4)
    fused = results["methods"][results["verdict"]["method"]]
    assert fused["operating_point"]["fnir"] <= 0.02 and fused["verification"]["eer"] <= 0.005
    pair = fusion_report([folder / "face-C.csv", folder / "finger-left.csv"]).results
    assert pair["verdict"]["operating_point"]["fnir"] <= 0.06
