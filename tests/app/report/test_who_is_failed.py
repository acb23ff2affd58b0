"""--group, the hardest probes, the confused pairs and probes.csv."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import roc_curve

from biocap_core import InputError, capacity_report, fusion_report, read_scores

SIZE = 240
NAMES = np.array([f"s{n:03d}" for n in range(SIZE)])
SITE = np.where(np.arange(SIZE) % 3 == 0, "north", "south")
SCORES = np.random.default_rng(0).normal(size=(SIZE, SIZE)) + np.diag(
    np.where(SITE == "north", 3, 5)
)
MATRIX = pd.DataFrame(SCORES, NAMES, NAMES)
PEOPLE = pd.DataFrame({"person": NAMES, "site": SITE, "height": np.arange(SIZE)})
LONG = MATRIX.stack().rename_axis(["probe", "gallery"]).rename("score").reset_index()
LONG["site"] = np.repeat(SITE, SIZE)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def groups_of(scores, **options):
    results = fusion_report({"m": scores}, group="site", fpir=0.05, **options).results
    return results["matchers"]["m"]["groups"]


def test_each_groups_rates_are_those_of_its_probes_at_its_own_and_the_shared_threshold():
    whole = fusion_report({"m": LONG}, group="site", fpir=0.05).results["matchers"]["m"]
    shared = whole["verification"]["fnmr_at_fmr"][0]["threshold"]
    alarm, is_mate = whole["operating_point"]["threshold"], np.eye(SIZE, dtype=bool)
    assert list(whole["groups"]) == ["north", "south"]
    for site, found in whole["groups"].items():
        scores, mated = SCORES[site == SITE], is_mate[site == SITE]
        is_first, strangers = scores[mated] == scores.max(axis=1), np.where(mated, -9, scores)
        fmr, hit_rate, _ = roc_curve(mated.ravel(), scores.ravel())
        expected = {
            "rank1": is_first.mean(),
            "fmr": np.mean(scores[~mated] >= shared),
            "fnmr": np.mean(scores[mated] < shared),
            "fmr_within": np.mean(scores[~mated & (site == SITE)] >= shared),
            "fpir": np.mean(strangers.max(axis=1) >= alarm),
            "fnir": 1 - np.mean(is_first & (scores[mated] >= alarm)),
        }
        for key, rate in expected.items():
            low, high = found[f"{key}_interval"]
            assert found[key] == pytest.approx(rate) and low <= found[key] <= high and low < high
        own = found["verification"]["fnmr_at_fmr"][0]["fnmr"]
        assert own == pytest.approx(1 - hit_rate[fmr <= 0.01].max())
        barred = np.sort(strangers.max(axis=1))[-1 - len(scores) // 20]
        found_alone = is_first & (scores[mated] > barred)
        assert found["operating_point"]["fnir"] == pytest.approx(1 - found_alone.mean())


def saved(table, name="labels.csv", **options):
    table.to_csv(name, index=False, **options)
    return name


def archive():
    np.savez("m.npz", scores=SCORES, site=SITE)
    return "m.npz"


WAYS = {
    "a row a person": lambda: (MATRIX, {"labels": saved(PEOPLE.sample(frac=1, random_state=0))}),
    "a row an ID": lambda: (
        MATRIX,
        {"labels": saved(PEOPLE[::-1].rename(columns={"person": "id"}))},
    ),
    "by order": lambda: (SCORES, {"labels": saved(PEOPLE)}),
    "by order, alone": lambda: (SCORES, {"labels": saved(PEOPLE[["site"]])}),
    "for the probes": lambda: (MATRIX, {"labels": {"probe": saved(PEOPLE, sep=";")}}),
    "a pattern": lambda: (
        MATRIX.rename(index=lambda name: f"{name}_2", columns=lambda name: f"{name}_1"),
        {"labels": PEOPLE[::-1], "pattern": "{person}_*"},
    ),
    "the probe's column": lambda: (
        saved(LONG.rename(columns={"site": "Probe Site"}).assign(gallery_site="x"), "m.csv"),
        {},
    ),
    "an archive": lambda: (archive(), {}),
    "a set that was read": lambda: (None, {}),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_groups_are_the_same_wherever_they_are_given(way):
    scores, options = WAYS[way]()
    if scores is None:
        read = read_scores({"m": LONG}, group="site")
        found = fusion_report(read, fpir=0.05).results["matchers"]["m"]["groups"]
    else:
        found = groups_of(scores, **options)
    assert found == groups_of(LONG)


def test_a_column_of_numbers_is_a_group_and_no_matcher():
    table = LONG.rename(columns={"score": "face"}).assign(site=(LONG.site == "north") + 1.0)
    results = fusion_report(table, group="site").results
    assert [list(one["groups"]) for one in results["matchers"].values()] == [["1", "2"]]


def test_trials_may_have_a_group_each_and_a_search_may_not():
    table = LONG.assign(site=np.resize(["a", "b", "b", "a", "b", "a", "a"], len(LONG)))
    with pytest.raises(InputError, match="probe 's000' has several values of site"):
        groups_of(table)
    found = groups_of(table, trials=True)
    for site, rows in table.groupby("site"):
        rates = found[site]["verification"]
        assert rates["mated"] + rates["non_mated"] == len(rows) and found[site]["rank1"] is None


def test_a_pair_that_is_listed_once_counts_for_the_groups_of_both_its_samples():
    rng, person = np.random.default_rng(0), np.repeat(np.arange(12), 3)
    features = rng.normal(size=(12, 8))[person] + 0.3 * rng.normal(size=(36, 8))
    ids = [f"s{who:03d}_{n}" for n, who in enumerate(person)]
    found = groups_of(
        pd.DataFrame(features @ features.T, ids, ids), labels=PEOPLE, pattern="{person}_*"
    )
    north = found["north"]["verification"]
    assert (north["mated"], north["non_mated"]) == (4 * 3, 12 * 24 + 12 * 9 // 2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"group": "site"}, "gives that for no probe"),
        ({"group": "sight", "labels": PEOPLE}, "--group sight"),
        ({"group": "height", "labels": PEOPLE}, "240 values.*the limit is 100"),
    ],
)
def test_groups_that_are_missing_or_too_many_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        fusion_report({"m": MATRIX}, **options)


def test_people_without_a_group_are_named_and_stay_in_the_whole():
    labels = PEOPLE[1:].assign(site=["NA", "North", *SITE[3:]])
    report = fusion_report({"m": MATRIX}, group="site", labels=saved(labels))
    groups = report.results["matchers"]["m"]["groups"]
    assert sum(one["probes"] for one in groups.values()) == SIZE - 2 == report.results["probes"] - 2
    assert "'s000', 's001'" in report.answer and "'North', 'north'" in report.answer


def embeddings():
    rng, person = np.random.default_rng(0), np.repeat(np.arange(30), 3)
    noise = np.where(SITE == "north", 1.2, 0.3)[person, None] * rng.normal(size=(90, 16))
    return rng.normal(size=(30, 16))[person] + noise, NAMES[person], SITE[person]


@pytest.mark.parametrize("way", ["column", "array", "by person", "by order", "manifest", "fused"])
def test_samples_have_groups_in_both_commands(way):
    features, people, sites = embeddings()
    features = np.clip(128 + 25 * features, 0, 255).round()
    data, labels = pd.DataFrame(features).add_prefix("f").assign(person=people), None
    if way == "array":
        np.savez(data := "e.npz", features=features, labels=people, site=sites)
    elif way == "by order":
        data, labels = features, pd.DataFrame({"person": people, "site": sites})
    elif way == "manifest":
        files = [f"{n}.png" for n in range(90)]
        for file, pixels in zip(files, features, strict=True):
            Image.fromarray(pixels.reshape(4, 4).astype(np.uint8)).save(file)
        data = saved(pd.DataFrame({"path": files, "person": people, "site": sites}), "images.csv")
    elif way == "column":
        data = data.assign(site=sites)
    else:
        labels = saved(PEOPLE)
    options = {"group": "site", "labels": labels, "matcher": "euclidean"}
    if way == "fused":
        results = fusion_report({"x": data, "y": data}, samples=True, **options).results
        assert results["methods"]["score_sum"]["groups"]["north"]["verification"]["mated"] == 20
        found = results["matchers"]["x"]
    else:
        found = capacity_report(data, **options).results["datasets"][0]["matchers"]["euclidean"]
    probes = np.arange(90) % 3 > 0
    nearest = np.linalg.norm(features[probes, None] - features[::3], axis=2).argmin(axis=1)
    expected = pd.Series(NAMES[nearest] == people[probes]).groupby(sites[probes]).mean()
    assert {site: one["rank1"] for site, one in found["groups"].items()} == expected.to_dict()


def test_a_wrong_label_is_the_hardest_probe_and_its_pair_is_confused():
    features, people, _ = embeddings()
    people[[4, 5]] = "s000"
    report = capacity_report(features, labels=people, matcher="euclidean", per_probe=True)
    failures = report.results["datasets"][0]["failures"]
    wrong = [one for one in failures["hardest"] if one["probe"] in ("5", "6")]
    assert [(one["person"], one["rival"]) for one in wrong] == [("s000", "s001")] * 2
    pair = failures["confused"][0]
    assert (pair["person"], pair["other"], pair["times"]) == ("s000", "s001", 2)
    report.save("out")
    row = pd.read_csv("out/probes.csv").set_index("probe").loc[5]
    assert row["euclidean: mate_score"] == pytest.approx(np.linalg.norm(features[4] - features[0]))
    assert row["euclidean: rival_score"] == pytest.approx(np.linalg.norm(features[4] - features[3]))


def test_the_rows_of_probes_csv_add_up_to_the_rates():
    other = MATRIX + np.random.default_rng(1).normal(size=MATRIX.shape)
    report = fusion_report({"m": MATRIX, "n": other}, fpir=0.05, per_probe=True)
    report.save("out")
    rows, found = pd.read_csv("out/probes.csv"), report.results["matchers"]["n"]
    assert rows.probe.tolist() == NAMES.tolist() and any(c.startswith("fusion") for c in rows)
    assert 1 - rows["n: found"].mean() == pytest.approx(found["operating_point"]["fnir"])
    assert rows["n: false_alarm"].mean() == 0.05
    assert rows["n: rank"].mean() == pytest.approx(found["mean_rank"])
    fusion_report({"m": MATRIX}).save("out")
    assert not Path("out/probes.csv").exists()


def test_trials_list_their_lowest_mates_and_their_most_accepted_pair():
    table = LONG.copy()
    table.loc[
        table.probe.isin(["s001", "s007"]) & table.gallery.isin(["s001", "s007"]), "score"
    ] = 9
    report = fusion_report({"m": table}, trials=True, per_probe=True)
    hardest, confused, _ = report.results["failures"].values()
    assert hardest[0]["probe"] == NAMES[np.diag(SCORES).argmin()]
    assert confused[0] == {"person": "s001", "other": "s007", "times": 2, "score": 9}
    report.save("out")
    rows = pd.read_csv("out/probes.csv")
    assert len(rows) == len(table)
    assert rows["m: accepted"][~rows.mated].mean() == pytest.approx(0.01, abs=1e-4)


def test_equal_rates_are_not_told_as_a_gap():
    sites = PEOPLE.assign(site=np.resize(["east", "north", "south"], SIZE))
    perfect = MATRIX + 20 * np.eye(SIZE)
    answer = fusion_report({"m": perfect}, group="site", labels=sites, fpir=0.05).answer
    assert (
        "0.0% of enrolled people are missed in every group." in answer
        and "missed in group" not in answer
    )
