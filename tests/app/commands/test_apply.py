"""`biocap apply` says `accepted` only where its threshold holds. All scores are simulated."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import norm

from biocap_core import InputError, ScoreSet, fusion_report, load_model, read_scores
from biocap_core.app.cli import cli
from biocap_core.app.report.exports import json_text
from biocap_core.app.store.models import model_document

RELEASE = Path(__file__).parents[2] / "released/15d38fb"
FPIR, PILOT = 0.05, 400


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def searches(probes, gallery, seed, shift=3.5, names="ab"):
    scores = np.random.default_rng(seed).standard_normal((2, probes, gallery), np.float32)
    scores[:, np.arange(probes), np.arange(probes) % gallery] += shift
    return dict(zip(names, (scores[0], 0.8 + scores[1]), strict=False))


def as_set(scores):
    return ScoreSet.from_arrays(scores, np.full(len(scores["a"]), -1))


@cache
def trained(names="ab"):
    return fusion_report(searches(PILOT, PILOT, 0, names=names), fpir=FPIR, fmr=0.1).model


def saved(model):
    Path("model.json").write_text(json_text(model_document(model, Path())))
    return "model.json"


def apply(model, *arguments):
    command = ["apply", saved(model), *arguments, "--out", "out.csv"]
    said = CliRunner().invoke(cli, command, catch_exceptions=False).output
    return pd.read_csv("out.csv"), said


def as_lists(matrix, depth):
    rows = pd.DataFrame(matrix).stack().rename_axis(["probe", "gallery"]).reset_index(name="score")
    return rows.sort_values(["probe", "score"], ascending=False).groupby("probe").head(depth)


@pytest.mark.parametrize("times", [0.1, 0.5, 1, 2, 7.3, 20])
def test_one_matchers_threshold_holds_its_fpir_in_each_gallery_by_the_closed_form(times):
    gallery, model = round(times * PILOT), load_model(saved(trained("a")))
    threshold = model.threshold_for(as_set(searches(2, gallery, 1, 0, "a")))
    assert FPIR / 5 < 1 - norm.cdf(threshold) ** gallery < 2 * FPIR


@pytest.mark.parametrize("times", [0.1, 20])
def test_a_fusion_accepts_few_strangers_and_most_mates_in_other_galleries(times):
    model, gallery = load_model(saved(trained())), round(times * PILOT)
    strangers, mated = (model.rank(as_set(searches(400, gallery, 1, d)), 1) for d in (0, 3.5))
    assert len(model.matchers) == 2
    assert strangers.accepted.mean() < 2 * FPIR and mated.accepted.mean() > 0.4


def test_past_the_forecasts_reach_the_lists_come_without_a_decision():
    np.save("a.npy", searches(3, 30 * PILOT, 1)["a"])
    lists, said = apply(trained("a"), "a.npy")
    assert list(lists) == ["probe", "rank", "gallery", "fused_score"] and len(lists) == 60
    assert "up to 8,000" in said and "--forecast-gallery 12000" in said


def test_a_model_without_a_forecast_decides_only_up_to_its_own_gallery():
    model, rng = load_model(RELEASE / "models/search.json"), np.random.default_rng(0)
    scores = {"face": rng.normal(0.2, 0.1, (20, 2200)), "voice": rng.normal(-2, 5, (20, 2200))}
    with pytest.warns(UserWarning, match="up to 110"):
        assert "accepted" not in model.rank(read_scores(scores, labelled=False))


@pytest.mark.parametrize("probes", [1, 30])
def test_candidate_lists_are_decided_only_with_the_gallerys_size(probes):
    as_lists(searches(probes, 2000, 1)["a"], 20).to_csv("a.csv", index=False)
    model = replace(trained("a"), ranges={})
    lists, said = apply(model, "a.csv")
    assert "accepted" not in lists and "--gallery-size" in said
    assert "accepted" in apply(model, "a.csv", "--gallery-size", "2000")[0]


def test_a_threshold_from_a_gallery_of_unknown_size_decides_nothing():
    lists = {"a": as_lists(searches(200, 200, 0)["a"], 20)}
    model = fusion_report(lists, fpir=FPIR).model
    with pytest.warns(UserWarning, match="unknown size"):
        assert "accepted" not in model.rank(read_scores(lists, labelled=False, gallery_size=200))


def test_scores_standardised_within_lists_are_not_decided_in_whole_searches():
    scores = searches(200, 200, 0)
    lists = {name: as_lists(matrix, 20) for name, matrix in scores.items()}
    model = fusion_report(lists, fpir=FPIR, gallery_size=200).model
    assert "accepted" in model.rank(read_scores(lists, labelled=False, gallery_size=200))
    with pytest.warns(UserWarning, match="lists of 20 in training"):
        assert "accepted" not in model.rank(as_set(scores))


def test_swapped_files_stop_even_on_similar_scales_and_the_way_out_works():
    for name, matrix in searches(50, PILOT, 1, 0).items():
        np.save(f"{name}.npy", matrix)
    apply(trained(), "a.npy", "b.npy")
    Path("out.csv").unlink()
    with pytest.raises(InputError, match="swap the files.*--accept score-range"):
        apply(trained(), "a=b.npy", "b=a.npy")
    assert not Path("out.csv").exists()
    assert (
        "--accept score-range"
        in apply(trained(), "a=b.npy", "b=a.npy", "--accept", "score-range")[1]
    )


@pytest.mark.parametrize(("probes", "gallery"), [(1, 1), (1, 2), (1, 400), (3, 12), (40, 40)])
def test_small_batches_of_the_right_files_do_not_stop(probes, gallery):
    for seed in range(20):
        lists = trained("a").rank(as_set(searches(probes, gallery, seed, names="a")), 1)
        assert len(lists.accepted) == probes


@pytest.mark.parametrize("what", ["the mate", "the search"])
def test_a_new_failure_leaves_a_search_to_the_other_matcher(what):
    def failing(shift):
        scores = searches(PILOT, PILOT, 1, shift)
        scores["b"][np.eye(PILOT, dtype=bool) | (what == "the search")] = np.nan
        return scores

    model = load_model(saved(trained()))
    mated, strangers = (model.rank(as_set(failing(shift)), 1) for shift in (3.5, 0))
    alone = trained("a").rank(as_set({"a": failing(3.5)["a"]}), 1)
    found, found_alone = (np.mean(x.accepted & (x.probe == x.gallery)) for x in (mated, alone))
    assert found == pytest.approx(found_alone, abs=0.06) and strangers.accepted.mean() < 2 * FPIR


def test_without_a_rule_for_the_others_a_failure_rejects_nobody():
    scores = searches(30, PILOT, 1)
    scores["b"][0] = np.nan
    lists = replace(trained(), fallbacks=()).rank(as_set(scores))
    is_failed = lists.probe == "0"
    assert lists.accepted[is_failed].dropna().all() and lists.accepted[~is_failed].notna().all()


def trials(count, seed):
    rng, mated = np.random.default_rng(seed), np.arange(count) % 2
    names = {
        "probe": [f"u{n}" for n in rng.permutation(count)],
        "gallery": rng.integers(300, size=count),
    }
    table = pd.DataFrame(names).assign(gallery=lambda rows: "e" + rows.gallery.astype(str))
    return table.assign(label=mated, a=rng.normal(3 * mated), b=rng.normal(5 + 3 * mated))


@cache
def trained_on_trials():
    return fusion_report(trials(4000, 0), trials=True).model


def test_a_new_failure_in_a_trial_gives_the_other_matchers_likelihood_ratio():
    new = trials(4000, 1)
    new.drop(columns="label").assign(b=np.nan).to_csv("new.csv", index=False)
    decided, _ = apply(trained_on_trials(), "new.csv")
    is_near = new.a.between(0, 3)
    assert decided.fused_score[is_near].to_numpy() == pytest.approx(
        3 * new.a[is_near] - 4.5, abs=0.7
    )
    fmr, hit_rate = decided.accepted.groupby(new.label).mean()
    assert fmr < 0.02 and hit_rate == pytest.approx(norm.sf(norm.isf(0.01) - 3), abs=0.06)


def test_trials_come_back_row_for_row():
    new = trials(60, 1).drop(columns="label")
    new = pd.concat([new, new[:2], new[2:4].assign(a=-1.0)], ignore_index=True)
    new.loc[5, ["a", "b"]] = np.nan
    new.to_csv("new.csv", index=False)
    model = trained_on_trials()
    decided, said = apply(model, "new.csv")
    pd.testing.assert_frame_equal(decided[["probe", "gallery"]], new[["probe", "gallery"]])
    expected = model.rule.of_trials(new[["a", "b"]].to_numpy().T)
    assert decided.fused_score.fillna(-np.inf).tolist() == pytest.approx(expected)
    assert not decided.accepted[5] and "64 trials" in said and "andidate" not in said

    # In two files, the first gives the order, and rows that only the second has come last.
    new[:50].drop(columns="b").to_csv("a.csv", index=False)
    new[:60][::-1].drop(columns="a").to_csv("b.csv", index=False)
    joined, _ = apply(model, "a.csv", "b.csv")
    assert joined.probe.tolist() == [*new.probe[:50], *new.probe[50:60][::-1]]
    pd.testing.assert_series_equal(joined.fused_score[:50], decided.fused_score[:50])


def test_swapped_columns_of_trials_stop():
    trials(200, 1).drop(columns="label").rename(columns={"a": "b", "b": "a"}).to_csv(
        "new.csv", index=False
    )
    with pytest.raises(InputError, match="score-range"):
        apply(trained_on_trials(), "new.csv")


def test_a_threshold_for_single_comparisons_decides_no_search():
    scores = searches(20, 100, 1, 3)
    np.savez("new.npz", a=scores["a"], b=scores["b"] + 4.2)
    lists, said = apply(trained_on_trials(), "new.npz")
    assert "accepted" not in lists and "--accept single-comparisons" in said
    assert "accepted" in apply(trained_on_trials(), "new.npz", "--accept", "single-comparisons")[0]


@pytest.mark.parametrize("has_key", [True, False])
@pytest.mark.parametrize("option", [[], ["--transpose"], ["--no-transpose"]])
def test_kaldis_sides_are_read_as_in_training(has_key, option):
    rows = trials(800, 0).assign(label=lambda rows: rows.label.map({0: "nontarget", 1: "target"}))

    def write(name, columns):
        rows[["gallery", "probe", *columns]].to_csv(name, sep=" ", header=False, index=False)

    (
        write("key", ["label"]),
        write("a.txt", ["a"] if has_key else ["a", "label"]),
        write("new", ["a"]),
    )
    model = fusion_report("a.txt", truth="key" if has_key else None, trials=True).model
    decided, _ = apply(model, "a=new", *option)
    assert (
        decided.probe.tolist()
        == rows["gallery" if "--no-transpose" in option else "probe"].tolist()
    )


def test_a_model_remembers_transpose_and_column_names():
    scores = searches(12, 20, 0)["a"]
    np.save("a.npy", scores.T)
    lists, _ = apply(fusion_report("a.npy", transpose=True).model, "a.npy", "--top", "1")
    assert lists.gallery.tolist() == scores.argmax(axis=1).tolist()

    as_lists(scores, 20).set_axis(["left", "right", "score"], axis=1).to_csv("a.csv", index=False)
    model = fusion_report("a.csv", column=["probe=left", "gallery=right"]).model
    pd.testing.assert_frame_equal(apply(model, "a.csv", "--top", "1")[0], lists, atol=1e-6)
    assert json.loads(Path("model.json").read_bytes())["reading"]["column"][0] == "probe=left"


def test_features_go_by_name_and_renamed_ones_stop():
    rng, person = np.random.default_rng(0), np.arange(60) // 3
    table = pd.DataFrame(rng.normal(size=(20, 4))[person] + 0.3 * rng.normal(size=(60, 4)))
    table = table.add_prefix("f_").assign(person=person)
    model = fusion_report({"a": table}, samples=True, matcher="plda").model
    expected = model.rank(model.score_samples(table))
    respelt = table[table.columns[::-1]].rename(columns=lambda name: name.upper().replace("_", " "))
    pd.testing.assert_frame_equal(model.rank(model.score_samples(respelt)), expected)

    renamed = table.rename(columns=lambda name: name.replace("f_", "e"))
    with pytest.raises(InputError, match="--accept feature-names"):
        model.score_samples(renamed[renamed.columns[::-1]])
    accepted = model.score_samples(renamed, accept="feature-names")
    pd.testing.assert_frame_equal(model.rank(accepted), expected)


def test_the_pattern_of_training_does_not_merge_ids_of_another_kind():
    scores, people = searches(20, 20, 0)["a"], [f"p{number}" for number in range(20)]
    ids = [[f"{person}_{sample}" for person in people] for sample in "xy"]
    pd.DataFrame(scores, *ids).to_csv("a.csv")
    model = fusion_report("a.csv", pattern="{person}_*").model
    assert apply(model, "a.csv", "--top", "1")[0].gallery.isin(people).all()

    others = [f"{('hq', 'site')[number % 2]}_{number}" for number in range(20)]
    pd.DataFrame(scores, ids[0], others).to_csv("a.csv")
    with pytest.raises(InputError, match="makes 2 people of 20 entries"):
        apply(model, "a.csv")
    lists, _ = apply(model, "a.csv", "--top", "1", "--pattern", "{person}")
    assert lists.gallery.tolist() == [others[best] for best in scores.argmax(axis=1)]


def test_a_model_of_a_stated_gallerys_means_needs_a_gallery():
    rng, person = np.random.default_rng(0), np.arange(80) // 4
    table = pd.DataFrame(rng.normal(size=(20, 6))[person] + 0.5 * rng.normal(size=(80, 6)))
    table = table.add_prefix("f").assign(person=person)
    split = table.assign(split=np.tile(["gallery", "probe"], 40))
    model = fusion_report({"a": split}, samples=True, matcher="cosine", pool="mean").model
    with pytest.raises(InputError, match="which samples to average"):
        model.score_samples(table)
    assert model.score_samples(table[1::2], table[::2]).gallery_size == 20
