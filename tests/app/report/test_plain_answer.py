"""The answer is short and plain, says what to buy, and has beside it whatever qualifies it."""

import re
from functools import cache
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from biocap_core import capacity_report, evaluation_report, fusion_report, load_model, read_scores
from biocap_core.simulate.gaussian import gaussian_identities

from .test_evaluate import disagreeing, pairs, searches

JARGON = r"\b(FNIR|FPIR|FMR|FNMR|EER|CMC|[Rr]ank-1|mate[ds]?|probes?|gallery|nats|interval|band)\b"
NUISANCE = gaussian_identities(200, 3, np.full(8, 2), np.geomspace(0.2, 50, 8), mixed=False)
PEOPLE = gaussian_identities(330, 2, np.full(8, 8.0), mixed=False)
SIZES = {"forecast_gallery": [600, 20_000, 10**8]}
TRIALS = {"trials": True, "pattern": "{person}/*"}
REPORTS = {
    "one matcher": lambda: evaluation_report(searches([4])),
    "four matchers": lambda: evaluation_report(searches([3, 3, 3, 2]), **SIZES),
    "rates disagree": lambda: evaluation_report(disagreeing(), forecast_gallery=900),
    "verdicts disagree": lambda: fusion_report(disagreeing(), forecast_gallery=900),
    "a subset": lambda: fusion_report(searches([3.6, 3.6, 3.6, 3.6]), forecast_gallery=900),
    "undecided": lambda: fusion_report(searches([3, 1], 30)),
    "trials": lambda: fusion_report(pairs([3, 3]), **TRIALS, **SIZES),
    "few trials": lambda: evaluation_report(pairs([3, 3], 10, 2), **TRIALS),
    "plda": lambda: capacity_report(NUISANCE, **SIZES),
    "two sets": lambda: capacity_report({"old": NUISANCE, "new": PEOPLE}, forecast_gallery=900),
    "few people": lambda: capacity_report(PEOPLE.take(range(24))),
}


@cache
def report_of(case):
    return REPORTS[case]()


def assert_short_and_plain(report):
    paragraphs = [words for words in report.results["answer"] if not words.startswith("Warning")]
    answer = " ".join(paragraphs)
    assert len(answer.split()) <= 120
    assert max(len(sentence.split()) for sentence in re.split(r"(?<=\.) ", answer)) <= 30
    assert not re.findall(JARGON, re.sub(r"--[\w-]+( \w+)?", "", answer))
    assert re.search(r"\d% of (searches|comparisons)", answer)


@pytest.mark.parametrize("case", REPORTS)
def test_the_answer_has_120_words_in_sentences_of_30_and_no_jargon(case):
    assert_short_and_plain(report_of(case))


@pytest.mark.parametrize("case", REPORTS)
def test_each_note_appears_once(case):
    notes = report_of(case).results["notes"]
    assert len(set(notes)) == len(notes)


def test_a_warning_is_on_the_page_once_and_before_the_figure():
    scores = searches([4], 40)
    scores["a"][:, 3] = np.nan
    page = evaluation_report(scores).files(Path())["report.html"]
    assert page.count("a failed in 40 comparisons") == 1
    assert page.index("a failed in 40 comparisons") < page.index("<figure")


def test_plda_leads_with_a_figure_for_all_the_people():
    everybody = gaussian_identities(1000, 3, np.full(8, 2), np.geomspace(0.2, 50, 8), mixed=False)
    (larger,) = capacity_report(everybody, matcher="plda", components=2).results["datasets"]
    report = capacity_report(NUISANCE)
    found = report.results["datasets"][0]["matchers"]["plda"]["among_everybody"]
    assert re.search(r"Among (all )?([\d,]+) people", report.answer)[2] == "200"
    assert f"{found['rank1']:.1%}" in report.answer
    # Five times the people give folds of 200, in which that figure can be measured.
    assert found["band"][0] < larger["matchers"]["plda"]["rank1"] < found["band"][1]


def test_the_set_to_buy_comes_first_with_its_ties_its_threshold_and_its_model(tmp_path):
    shifts = [4, 4, 4, 0]
    report = fusion_report(searches(shifts, 400))
    subsets, opening = report.results["subsets"], report.results["answer"][0]
    first, second = subsets["smallest"]
    assert opening.startswith(f"Buy {first} and {second}") and "Other sets tie with it" in opening
    assert sorted([subsets["smallest"], *subsets["tied"]]) == [["a", "b"], ["a", "c"], ["b", "c"]]
    report.save(tmp_path)
    model, point = (
        load_model(tmp_path / "model-smallest.json"),
        subsets["of_smallest"]["operating_point"],
    )
    assert model == report.smallest_model and list(model.matchers) == subsets["smallest"]
    assert model.operating_point.threshold == point["threshold"]
    assert f"{point['threshold']:.6g} or more" in report.answer

    new = {name: searches(shifts, 400, seed=1)[name] for name in model.matchers}
    best = model.rank(read_scores(new, labelled=False), top=1)
    found = best.accepted & (best.probe == best.gallery)
    assert 1 - found.mean() == pytest.approx(point["fnir"], abs=0.07)
    new[first] = np.where(np.arange(400)[:, None] < 200, np.nan, new[first])
    best = model.rank(read_scores(new, labelled=False), top=1)[:200]
    assert best.gallery.astype(int).tolist() == new[second][:200].argmax(axis=1).tolist()
    assert best.accepted.notna().all()

    fusion_report(searches([4], 40)).save(tmp_path)
    assert not (tmp_path / "model-smallest.json").exists()


def test_the_smallest_set_of_trials_has_a_model_that_holds_its_fmr():
    tables = pairs([3, 3])
    tables["c"] = tables["a"].assign(score=np.random.default_rng(5).normal(size=8000))
    report = fusion_report({name: tables[name] for name in "cab"}, **TRIALS)
    model, new = report.smallest_model, pairs([3, 3], seed=1)
    assert list(model.matchers) == ["a", "b"] and report.answer.startswith("Buy a and b")
    fused = model.rule.of_trials(np.array([new[name].score for name in "ab"]))
    assert 0.005 < np.mean(fused[new["a"].label == 0] >= model.operating_point.threshold) < 0.02
    assert [fallback.rule.matchers for fallback in model.fallbacks] == [(1,), (0,)]


def test_each_size_asked_for_has_its_threshold_and_its_list_on_the_page_of_capacity():
    report = capacity_report(PEOPLE, matcher="euclidean", forecast_gallery=[900, 50_000])
    near, far = report.results["datasets"][0]["asked_galleries"]
    table = pd.read_csv(StringIO(report.files(Path())["tables/with-a-larger-gallery.csv"]))
    assert table["Threshold"][0] == pytest.approx(near["threshold"])
    assert table["List for 95% (assured)"].tolist() == [
        n["list_length"]["measured"] for n in (near, far)
    ]
    # One stranger's search in a hundred must reach a threshold: √(50,000 / 0.01) people.
    assert (far["threshold"], far["people_needed_for_threshold"]) == (None, 2237)
    assert "takes a test on 2,237 people" in report.answer


def test_the_people_listed_are_those_with_the_highest_rates_allowing_for_their_attempts():
    table = pairs([5], each=30)["a"]
    is_mated, person = table.label == 1, table.probe.str.partition("/")[0]
    table.loc[is_mated & (person == "p7") & (table.index % 2 == 0), "score"] = 1
    table.loc[is_mated & (person == "p8"), "score"] = np.nan
    table.loc[is_mated & (person == "p9"), "score"] = -50
    table = table[~(is_mated & (person == "p9") & person.duplicated())]
    failures = evaluation_report({"a": table}, **TRIALS).results["failures"]
    listed = [(row["person"], row["misses"], row["unscored"]) for row in failures["people"][:3]]
    assert listed == [("p8", 30, 30), ("p7", 15, 0), ("p9", 1, 0)]
    # The failed enrolment is one row.
    assert [(row["gallery"], row["misses"]) for row in failures["hardest"][:2]] == [
        ("p8/e", 30),
        ("p9/e", 1),
    ]


def test_on_voxceleb_the_speakers_rejected_most_are_listed(public_data):
    path = public_data("voxceleb") / "resnetse34v2.csv.gz"
    people = evaluation_report(path, pattern="{person}/*").results["failures"]["people"]
    assert [(row["person"], round(row["rate"], 2)) for row in people[:2]] == [
        ("id10870", 0.48),
        ("id10769", 0.48),
    ]


def by_site(handicap, seed):
    table = pairs([4], 120, 10, seed)["a"]
    site = table.probe.str.extract(r"p(\d+)")[0].astype(int) % 4
    scores = table.score - handicap * (site == 2) * table.label
    return evaluation_report({"a": table.assign(score=scores, site=site)}, group="site", **TRIALS)


def test_a_gap_between_groups_stands_beside_the_answer_only_if_it_is_beyond_chance():
    report = by_site(1.5, 0)
    assert re.search(
        r"Warning: .* genuine attempts are rejected in group 2, .* beyond chance", report.answer
    )
    assert report.results["group_gaps"][0]["higher"] == "2"
    assert sum("beyond chance" in by_site(0, seed).answer for seed in range(20)) <= 2


def test_the_public_data_gets_short_and_plain_answers(public_data):
    assert_short_and_plain(bssr1 := fusion_report(public_data("bssr1") / "*.csv"))
    assert_short_and_plain(orl := capacity_report(public_data("orl"), components=2))
    assert bssr1.answer.startswith("Buy face-G and finger-right") and "Among all 40" in orl.answer
