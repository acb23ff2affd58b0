"""The fusion report's answer, as a user gets it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biocap_core import FusionModel, ScoreSet, fusion_report, load_model, read_scores


def simulated(shifts, people, seed, probes=None):
    noise = np.random.default_rng(seed).normal(size=(len(shifts), probes or people, people))
    return noise + np.multiply.outer(shifts, np.eye(probes or people, people))


@pytest.fixture
def report_on(tmp_path):
    """A function from matrices, whose mates are on the diagonal, to their report."""

    def run(matrices, **options):
        np.savez(tmp_path / "scores.npz", **dict(zip("abcde", matrices, strict=False)))
        return fusion_report(str(tmp_path / "scores.npz"), **options)

    return run


def assert_one_figure_each(results):
    verdict, matchers, methods = results["verdict"], results["matchers"], results["methods"]
    best = matchers[verdict["best_matcher"]]["rank1"]
    assert best == max(matcher["rank1"] for matcher in matchers.values())
    assert best == verdict["best_matcher_rank1"] == methods["best_single"]["rank1"]
    assert verdict["fusion_rank1"] == methods[verdict["fusion_method"]]["rank1"]
    assert verdict["rank1"] == methods[verdict["method"]]["rank1"]
    assert verdict["gain"] == pytest.approx(verdict["fusion_rank1"] - best)
    assert f"against {best:.1%}" in results["answer"][0]


def test_on_bssr1_the_best_matcher_has_its_own_figure(public_data):
    files = [public_data("bssr1") / name for name in ("face-G.csv", "finger-left.csv")]
    assert_one_figure_each(results := fusion_report(files).results)
    assert "against 86.1%" in results["answer"][0]


@pytest.mark.parametrize("seed", range(6))
def test_equal_matchers_and_close_rules_each_have_one_figure(report_on, seed):
    assert_one_figure_each(report_on(simulated([2.5, 2.5, 2.5], 60, seed).round()).results)


def test_a_real_gain_that_is_surely_below_the_margin_is_keep(report_on):
    scores = simulated([3.2, 2.5], 400, 0)
    small, large = (report_on(scores, margin=margin).results for margin in (0.02, 0.4))
    assert 0 < large["verdict"]["gain_interval"][0] < large["verdict"]["gain_interval"][1] < 0.4
    assert (small["verdict"]["decision"], large["verdict"]["decision"]) == ("fuse", "keep")
    assert large["verdict"]["method"] == "best_single"
    assert "a real gain, but less than 40 percentage points" in large["answer"][0]


@pytest.mark.parametrize(("shifts", "failures", "seed"), [([3, 3], 0, 1), ([3.5, 3], 0.02, 0)])
@pytest.mark.parametrize("method", ["learned_scores", "learned_ranks", "reciprocal_rank"])
def test_a_rules_open_set_curve_is_that_of_one_model(report_on, method, shifts, failures, seed):
    rng, mates = np.random.default_rng(seed), np.append(np.arange(200), np.full(300, -1))
    scores = rng.normal(size=(2, 500, 200)) + np.multiply.outer(shifts, np.eye(500, 200))
    scores[rng.random(scores.shape) < failures] = np.nan
    report = report_on(scores)
    curve = pd.DataFrame(report.results["methods"][method]["open_set"])
    point = curve[curve.fpir <= 0.01].iloc[0]

    score_set = ScoreSet.from_arrays({"a": scores[0], "b": scores[1]}, mates)
    study = report.findings.study
    first = FusionModel.of(score_set, method, study.rules[method]).rank(score_set, top=1)
    top, is_mate = first.fused_score.to_numpy(), first.gallery.astype(int).to_numpy() == mates
    threshold = np.sort(top[200:])[-4]
    assert point.fnir == pytest.approx(1 - np.sum(is_mate & (top > threshold)) / 200, abs=0.03)
    assert point.thresholds == pytest.approx(top[top > threshold].min(), rel=0.1)


def long_table(matrix, names, depth=None):
    table = pd.DataFrame(matrix, names[: len(matrix)], names).rename_axis("probe").reset_index()
    table = table.melt("probe", var_name="gallery", value_name="score")
    return table.nlargest(len(table), "score").groupby("probe").head(depth or len(names))


def numbers(document):
    if isinstance(document, dict | list):
        values = document.values() if isinstance(document, dict) else document
        return [number for value in values for number in numbers(value)]
    return [document] if isinstance(document, int | float) else []


@pytest.mark.parametrize(
    "layout", ["full", "whole numbers", "short lists", "ranks", "firsts", "small"]
)
def test_renaming_people_changes_no_result(tmp_path, layout):
    people = 6 if layout == "small" else 90
    scores, results = simulated([2.2, 1.8], people, 0), []
    scores = scores.round() if layout == "whole numbers" else scores
    for naming in (1, 2):
        names = [f"p{n}" for n in np.random.default_rng(naming).permutation(people)]
        for name, matrix in zip("ab", scores, strict=True):
            table = long_table(
                matrix, names, {"short lists": 4, "ranks": 4, "firsts": 1}.get(layout)
            )
            if layout in ("ranks", "firsts"):
                table = table.assign(rank=table.groupby("probe").cumcount() + 1).drop(
                    columns="score"
                )
            table.to_csv(tmp_path / f"{name}.csv", index=False)
        report = fusion_report(str(tmp_path / "*.csv"), gallery_size=people).results
        results.append(numbers([report[key] for key in ("matchers", "methods", "verdict")]))
    assert results[0] == pytest.approx(results[1], abs=1e-4)


@pytest.mark.parametrize("layout", ["lists", "ragged lists", "full", "failures left out"])
@pytest.mark.parametrize("method", ["learned_scores", "learned_ranks", "score_sum", "highest_rank"])
def test_a_lone_probe_gets_the_list_that_it_gets_in_a_batch(tmp_path, layout, method):
    names, rng = [f"p{n}" for n in range(60)], np.random.default_rng(0)

    def tables(seed, probes):
        shared = simulated([0], 60, seed + 10, probes)  # So that the two lists overlap.
        matrices = simulated([3.5, 3], 60, seed, probes) + shared
        a, b = (long_table(m, names, 6 if "lists" in layout else None) for m in matrices)
        if layout == "ragged lists":
            a, b = (t[(t.score > 2.2) | ~t.probe.duplicated()] for t in (a, b))
        return {"a": a, "b": b[rng.random(len(b)) > 0.03] if layout == "failures left out" else b}

    for name, table in tables(0, 60).items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    size = 60 if layout == "ragged lists" else None  # They could as well be trials.
    report = fusion_report(str(tmp_path / "*.csv"), gallery_size=size)
    study = report.findings.study
    model = FusionModel.of(report.findings.scores, method, study.rules[method])
    new = tables(1, 15)
    batch = model.rank(read_scores(new, labelled=False))
    for probe, expected in batch.groupby("probe"):
        alone = read_scores({n: t[t.probe == probe] for n, t in new.items()}, labelled=False)
        pd.testing.assert_frame_equal(model.rank(alone), expected.reset_index(drop=True))
    report.save(tmp_path / "out")
    assert load_model(tmp_path / "out/model.json") == report.model


@given(st.integers(0, 999), st.integers(3, 25), st.tuples(st.floats(0.3, 1), st.floats(0.3, 1)))
def test_whatever_rows_are_missing_a_released_model_ranks_a_probe_alone_as_in_a_batch(
    seed, people, shares
):
    model = load_model(Path(__file__).parents[2] / "released/8af254f/models/learned_scores.json")
    names, matrices = [f"p{n}" for n in range(people)], simulated([2, -2], people, seed, 3)
    tables = {
        name: long_table(matrix, names).groupby("probe").sample(frac=share, random_state=seed)
        for name, matrix, share in zip(model.matchers, matrices, shares, strict=True)
    }
    for probe, expected in model.rank(read_scores(tables, labelled=False)).groupby("probe"):
        alone = read_scores({n: t[t.probe == probe] for n, t in tables.items()}, labelled=False)
        pd.testing.assert_frame_equal(model.rank(alone), expected.reset_index(drop=True))


def test_a_few_rows_left_out_of_a_full_search_count_as_failures():
    model = load_model(Path(__file__).parents[2] / "released/8af254f/models/learned_scores.json")
    face, iris = (long_table(m, list("abcdefghijkl")) for m in simulated([2, -2], 12, 0))
    face.loc[face.probe == face.gallery, "score"] = np.nan
    explicit, omitted = (
        model.rank(read_scores({"face": table, "iris": iris}, labelled=False))
        for table in (face, face.dropna())
    )
    pd.testing.assert_frame_equal(omitted, explicit)
    many = face[(face.probe != "a") | (face.gallery < "g")]
    (note,) = read_scores({"face": many, "iris": iris}, labelled=False).provenance.notes
    assert note.startswith("Warning") and "[IDs: 'a']" in note and "empty score" in note
