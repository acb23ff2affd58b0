"""`biocap evaluate`: each field's measures against independent code, and who is called better."""

import numpy as np
import pandas as pd
import pytest
from llreval.quick_eval import tarnon_2_eer_cllr_mincllr
from scipy import special
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score, roc_curve

from biocap_core import (
    InputError,
    capacity_report,
    evaluation_report,
    fusion_report,
    load_model,
    trials,
)
from biocap_core.app.apply import apply_to_files
from biocap_core.app.notebooks.execute import execute
from biocap_core.app.notebooks.reports import report_notebook
from biocap_core.app.options.commands import ApplyOptions
from biocap_core.app.sweep import sweep
from biocap_core.matching import gallery


def searches(shifts, people=320, seed=0):
    noise = np.random.default_rng(seed).normal(size=(len(shifts), people, people))
    return dict(zip("abcd", noise + np.multiply.outer(shifts, np.eye(people)), strict=False))


def pairs(shifts, people=200, each=20, seed=0):
    """Scores are N(shift, 1) if mated and N(0, 1) if not."""
    rng, person = np.random.default_rng(seed), np.tile(np.repeat(np.arange(people), each), 2)
    mated = np.arange(len(person)) < people * each
    other = np.where(mated, person, (person + rng.integers(1, people, len(person))) % people)
    probes = [f"p{who}/{row}" for row, who in enumerate(person)]
    table = pd.DataFrame({"probe": probes, "gallery": [f"p{who}/e" for who in other]})
    table["label"] = mated.astype(int)
    scores = rng.normal(size=(len(shifts), len(table))) + np.outer(shifts, mated)
    return {name: table.assign(score=values) for name, values in zip("ab", scores, strict=False)}


def on_pairs(tables, **options):
    return evaluation_report(tables, trials=True, pattern="{person}/*", **options)


def test_it_gives_the_matchers_of_fuse_and_saves_the_best_with_its_threshold(tmp_path):
    scores = searches([2.5, 4, 3])
    report, fused = evaluation_report(scores), fusion_report(scores).results
    results = report.results
    assert results.keys() == fused.keys() and results["matchers"] == fused["matchers"]
    assert results["comparisons"] == fused["comparisons"]
    assert (results["verdict"], results["methods"], results["recommended"]) == (None, {}, "b")
    report.save(tmp_path)
    model = load_model(tmp_path / "model.json")
    assert (model.matchers, model.unused) == ({"b": "scores"}, ("a", "c"))
    strangers = np.where(np.eye(320), -np.inf, scores["b"]).max(axis=1)
    assert np.sum(strangers >= model.operating_point.threshold) == 3
    assert "it is better than a and c" in report.answer


def test_each_difference_is_a_less_b_and_better_follows_its_interval():
    results = evaluation_report(searches([3, 3, 4.5])).results
    assert len(results["comparisons"]) == 3 * 4

    def rates(name):
        found = results["matchers"][name]
        return {
            "rank1": found["rank1"],
            "fnir": found["operating_point"]["fnir"],
            "eer": found["verification"]["eer"],
            "fnmr": found["verification"]["fnmr_at_fmr"][0]["fnmr"],
        }

    for found in results["comparisons"]:
        first, second = (rates(found[side])[found["rate"]] for side in "ab")
        low, high = found["interval"]
        assert found["difference"] == pytest.approx(first - second) and low < first - second < high
        assert found["better"] == ("c" if found["b"] == "c" else None)
        assert (found["better"] is None) == (low <= 0 <= high)
        assert bool(found["people_needed"]) == (low <= 0 <= high and first != second)


def test_a_tie_is_not_called_better_and_says_how_many_people_would_tell():
    answer = evaluation_report(searches([3, 3])).answer
    assert "tied with" in answer and "takes a test on" in answer
    assert "better" not in answer and "beats" not in answer


def test_pairing_finds_a_lead_that_the_two_intervals_hide():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(600, 600)) + np.diag(rng.normal(3.2, 1.5, 600))
    results = evaluation_report({"a": shared, "b": shared + 0.2 * np.eye(600)}).results
    assert (
        results["matchers"]["a"]["rank1_interval"][1]
        > results["matchers"]["b"]["rank1_interval"][0]
    )
    assert results["comparisons"][0]["better"] == "b"


def test_equally_good_matchers_are_seldom_called_different():
    def is_called_different(seed):
        results = on_pairs(pairs([2.5, 2.5], 60, 6, seed)).results
        return any(found["better"] for found in results["comparisons"])

    assert sum(map(is_called_different, range(40))) <= 4


def test_lists_that_are_sorted_by_score_are_not_paired_by_row():
    def is_called_different(seed):
        tables = pairs([2, 2], 300, 1, seed)
        bare = {
            name: rows[["label", "score"]].sort_values("score") for name, rows in tables.items()
        }
        return evaluation_report(bare).results["comparisons"][0]["better"] is not None

    assert sum(map(is_called_different, range(15))) <= 2


def test_matchers_that_ran_other_trials_are_not_compared():
    tables = pairs([3, 2])
    report = on_pairs({"a": tables["a"], "b": tables["b"][::2]})
    assert report.results["comparisons"] == [] and "share only 4,000 of 8,000" in report.answer
    assert "better" not in report.answer


def disagreeing(people=500):
    """Each of a's searches has a level of its own, which spoils a threshold but not rank-1."""
    scores = searches([5.2, 5], people)
    scores["a"] += 2 * np.random.default_rng(1).normal(size=(people, 1)) + np.eye(people)
    return scores


def test_it_says_when_the_rates_disagree_and_the_one_asked_for_decides():
    by_default, on_fnir = (evaluation_report(disagreeing(), verdict_on=on) for on in (None, "fnir"))
    assert (by_default.results["recommended"], on_fnir.results["recommended"]) == ("a", "b")
    assert "unless strangers" in by_default.answer and "--verdict-on fnir" in by_default.answer
    missed = by_default.results["matchers"]["b"]["operating_point"]["fnir"]
    assert f"{missed:.1%}" in by_default.answer and list(on_fnir.model.matchers) == ["b"]


def test_on_lfw_capacity_takes_the_matcher_for_the_rate_that_is_asked_for(public_data):
    path, options = public_data("lfw") / "dlib.npz", {"components": 2}
    assert "cosine similarity is better" in capacity_report(path, **options).answer
    (found,) = capacity_report(path, verdict_on="fnir", **options).results["datasets"]
    assert found["recommended"] == "cosine"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"verdict_on": "fnir"}, "300 searches"),
        ({"p_target": 0}, "above 0"),
        ({"margin": 0.1}, "margin"),
    ],
)
def test_what_it_cannot_do_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        evaluation_report(searches([3], 40), **options)


def test_the_speakers_measures_are_those_of_llreval_and_scikit_learn():
    table = pairs([2.5])["a"].round({"score": 1})
    found = on_pairs({"a": table}, p_target=0.01).results["matchers"]["a"]["verification"]
    scores, labels = table.score.to_numpy(), table.label.to_numpy()
    fmr, hit_rate, _ = roc_curve(labels, scores)
    assert found["auc"] == pytest.approx(roc_auc_score(labels, scores))
    assert found["min_dcf"] == pytest.approx(np.min(1 - hit_rate + 99 * fmr))
    assert found["min_cllr"] == pytest.approx(
        tarnon_2_eer_cllr_mincllr(scores[labels == 1], scores[labels == 0])[2]
    )
    errors = (
        np.mean(scores[labels == 0] >= found["eer_threshold"]),
        np.mean(scores[labels == 1] < found["eer_threshold"]),
    )
    assert np.mean(errors) == pytest.approx(found["eer"])


def test_one_system_is_calibrated_and_its_model_gives_the_true_likelihood_ratios(tmp_path):
    table = pairs([3], each=60)["a"]
    true_ratios = 3 * table.score - 4.5
    report = on_pairs({"a": table.assign(score=100 - 7 * table.score)}, distance="a")
    found, mated = report.results["matchers"]["a"]["verification"], table.label == 1
    cost = np.logaddexp(0, np.where(mated, -true_ratios, true_ratios)).mean() / np.log(2)
    assert found["min_cllr"] < found["cllr"] == pytest.approx(cost, abs=0.003)
    level = (np.log(19) + 4.5) / 3
    bayes = special.ndtr(level - 3) + 19 * special.ndtr(-level)
    assert found["min_dcf"] < found["actual_dcf"] == pytest.approx(bayes, abs=0.03)

    report.save(tmp_path)
    assert load_model(tmp_path / "model.json") == report.model
    new = table[::40].assign(score=100 - 7 * table.score[::40]).drop(columns="label")
    new.iloc[0, -1] = np.nan
    new.to_csv(tmp_path / "a.csv", index=False)
    apply_to_files(
        tmp_path / "model.json", [str(tmp_path / "a.csv")], tmp_path / "out.csv", ApplyOptions()
    )
    ratios = pd.read_csv(tmp_path / "out.csv").log_likelihood_ratio.to_numpy()
    assert np.isnan(ratios[0]) and ratios[1:] == pytest.approx(
        true_ratios[40::40].to_numpy(), abs=0.5
    )


def test_a_calibration_is_never_scored_on_its_own_people():
    """With few people, each at a level of their own, a fit that had seen them would look good."""
    tables = (pairs([2], 10, 40, seed)["a"] for seed in range(12))
    gaps = []
    for seed, table in enumerate(tables):
        level = np.random.default_rng(seed).normal(0, 2, 10)[np.tile(np.arange(10).repeat(40), 2)]
        rates = on_pairs({"a": table.assign(score=table.score + level)}).results["matchers"]["a"]
        gaps.append(rates["verification"]["cllr"] - rates["verification"]["min_cllr"])
    assert np.mean(gaps) > 0.1


def test_failed_comparisons_are_counted_and_over_one_percent_stand_beside_the_answer():
    table = pairs([3])["a"]
    for step, is_warned in ((400, False), (40, True)):
        report = on_pairs({"a": table.assign(score=table.score.mask(table.index % step == 0))})
        found = report.results["matchers"]["a"]["verification"]
        assert found["failure_rate"] == 1 / step and 0 < found["cllr"] < 1
        assert ("Warning: a failed in" in report.answer) == is_warned


def test_lfws_pairs_have_their_ten_fold_accuracy(public_data):
    folder, names = public_data("lfw"), ["euclidean", "cosine"]
    report = evaluation_report(
        folder / "all.npz", samples=True, truth=folder / "pairs.txt", matcher=names
    )
    keys = "auc", "fold_accuracy", "fold_accuracy_standard_error"
    found = [
        report.results["matchers"][name]["verification"][key] for name in names for key in keys
    ]
    assert found == pytest.approx([0.99681, 0.9787, 0.0028, 0.99656, 0.9765, 0.0025], abs=5e-5)


def cameras(seed=0):
    """Simulated people under three cameras, with junk and distractors, as Market-1501 has them."""
    rng = np.random.default_rng(seed)
    person = np.concatenate([np.arange(30).repeat(2), rng.integers(-1, 34, 260)])
    features = rng.normal(size=(35, 6))[person] + 0.8 * rng.normal(size=(320, 6))
    table = pd.DataFrame(features).add_prefix("f").assign(person=person.astype(str))
    split = np.where(np.arange(320) < 60, "query", "gallery")
    return table.assign(
        camera=rng.integers(3, size=320), split=split, id=[f"s{n}" for n in range(320)]
    )


def market_1501(distances, probes, entries):
    """The benchmark's own loop: mAP, mINP and the CMC."""
    precisions, penalties, firsts = [], [], []
    for row, (person, camera) in enumerate(zip(probes.person, probes.camera, strict=True)):
        is_junk = (entries.person == "-1") | (
            (entries.person == person) & (entries.camera == camera)
        )
        order = np.argsort(distances[row][~is_junk])
        places = 1 + np.flatnonzero((entries.person[~is_junk] == person).to_numpy()[order])
        if len(places) and person != "-1":
            precisions.append(np.mean(np.arange(1, len(places) + 1) / places))
            penalties.append(len(places) / places[-1])
            firsts.append(places[0])
    return [
        np.mean(precisions),
        np.mean(penalties),
        *(np.mean(np.array(firsts) <= k) for k in range(1, 21)),
    ]


@pytest.mark.parametrize("thinned", [False, True])
@pytest.mark.parametrize("form", ["samples", "capacity", "matrix", "long", "all pairs"])
def test_map_is_that_of_market_1501(form, thinned, monkeypatch):
    if thinned:
        monkeypatch.setattr(trials, "MAX_TRIALS", 3000)
        monkeypatch.setattr(gallery, "MAX_TRIALS", 3000)
        monkeypatch.setattr(gallery, "PRODUCT_CELLS", 3000)
    table, options = cameras(), {"apart": "camera", "ignore": "-1"}
    probes, entries = (table, table) if form == "all pairs" else (table[:60], table[60:])
    distances = cdist(probes.filter(regex=r"f\d"), entries.filter(regex=r"f\d"))
    scores = pd.DataFrame(distances, probes.id.to_numpy(), entries.id.to_numpy())
    if form == "long":
        scores = scores.stack().rename_axis(["probe", "gallery"]).reset_index(name="score")
        scores = scores.sample(frac=1, random_state=0)
    if form == "capacity":
        results = capacity_report(table, matcher="euclidean", **options).results["datasets"][0]
    elif form == "samples":
        results = evaluation_report(table, samples=True, matcher="euclidean", **options).results
    else:
        labels = table[["id", "person", "camera"]]
        results = evaluation_report({"m": scores}, distance="m", labels=labels, **options).results
    (matcher,) = results["matchers"].values()
    found = matcher["retrieval"]
    expected = market_1501(distances, probes, entries)
    assert [found["map"], found["minp"], *found["cmc"]["rates"][:20]] == pytest.approx(expected)
    assert matcher["cmc"]["rates"][4] > found["cmc"]["rates"][4]


def test_the_notebook_runs_alone_and_in_a_sweep(tmp_path):
    np.savez(tmp_path / "s.npz", **searches([2, 4], 40))
    notebook, scores = report_notebook("evaluation_report"), str(tmp_path / "s.npz")
    execute(notebook, tmp_path / "run.ipynb", {"scores": scores, "out": str(tmp_path / "out")})
    assert list(load_model(tmp_path / "out/model.json").matchers) == ["b"]
    (tmp_path / "grid.yaml").write_text(f"scores: {scores}\np_target: [0.01]")
    table = sweep(notebook, tmp_path / "grid.yaml", tmp_path / "sweep", jobs=1).table
    assert table.recommended.tolist() == ["b"] and 0 < table.min_dcf[0] < 1


def test_two_files_of_all_pairs_are_paired_by_name_whatever_their_order():
    rng, ids = np.random.default_rng(0), np.array([f"p{n // 3}_{n % 3}" for n in range(120)])
    person = np.arange(120) // 3
    shared = (person[:, None] == person) * rng.uniform(1, 4, 40)[person]
    shared = shared + rng.normal(size=(120, 120))
    first, second = (
        pd.DataFrame(shared + 0.1 * rng.normal(size=shared.shape), ids, ids) for _ in range(2)
    )
    order = rng.permutation(120)

    def interval(other):
        report = evaluation_report({"a": first, "b": other}, pattern="{person}_*", apart="id")
        return next(c["interval"] for c in report.results["comparisons"] if c["rate"] == "eer")

    assert interval(second.iloc[order, order]) == pytest.approx(interval(second))
