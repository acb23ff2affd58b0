"""Each stop for scores: its way out works as typed, and the order of the rows changes nothing.

A fault writes its files, and returns its command line and the right rank-1 or numbers of trials.
"""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from biocap_core import InputError, fusion_report, read_scores
from biocap_core.app.cli import cli
from biocap_core.app.protocol.checks import CHECKS

pytestmark = pytest.mark.usefixtures("folder")

PEOPLE = np.array([f"w{number:02}" for number in range(12)])
OWNERS = np.repeat(np.arange(12), 3)
IS_MATED = OWNERS[:, None] == np.arange(12)
SCORES = (np.random.default_rng(5).normal(size=(36, 12)) + 1.8 * IS_MATED).round(4)


def rank1(scores=SCORES, owners=OWNERS):
    return np.mean(scores.argmax(axis=1) == owners)


def search(scores=SCORES):
    probes = [f"{PEOPLE[owner]}_{row}" for row, owner in enumerate(OWNERS)]
    return pd.DataFrame(
        {
            "probe": np.repeat(probes, 12),
            "probe_subject": np.repeat(PEOPLE[OWNERS], 12),
            "gallery": np.tile(PEOPLE, 36),
            "score": scores.ravel(),
            "label": 1 * IS_MATED.ravel(),
        }
    )


def chosen():
    """A list of trials of uneven length."""
    table = search()
    return table[(table.label == 1) | (np.random.default_rng(1).random(len(table)) < 0.3)]


def counts(trials):
    return trials.label.sum(), (1 - trials.label).sum()


def save(table, path, columns=None):
    """With ``columns``, as text without a header."""
    if columns is None:
        table.to_csv(path, index=False)
    else:
        table[columns.split()].to_csv(path, sep=" ", header=False, index=False)


def attack_types():
    attacks = search()[:48].assign(probe=lambda t: t.probe + "x", score=5.5, Attack=["mask"] * 48)
    attacks.loc[:23, "Attack"] = "cut photo"
    save(pd.concat([search().assign(Attack="bona fide"), attacks]), "s.csv")
    return "s.csv", rank1()


def attack_flags():
    table = search().replace({"w01": "1"})
    attacks = table[:48].assign(probe=lambda t: t.probe + "x", score=5.5, is_spoof=1)
    save(pd.concat([table.assign(is_spoof=0), attacks]), "s.csv")
    return "s.csv", rank1()


def with_morphs():
    trials = chosen().assign(word=lambda t: np.where(t.label, "target", "nontarget"))
    return pd.concat([trials[:60].assign(probe=lambda t: t.probe + "x", word="A17"), trials])


def third_label():
    save(with_morphs(), "s.txt", "gallery probe score word")
    return "s.txt", counts(chosen())


def types_under_any_name():
    table = with_morphs().assign(kind=lambda t: np.where(t.word == "A17", "A17", "Bona fide"))
    save(table.drop(columns="word"), "s.csv")
    return "s.csv", counts(chosen())


def types_and_labels_in_key():
    table = with_morphs().assign(kind=lambda t: np.where(t.word == "A17", "A17", "bonafide"))
    save(table, "s.txt", "gallery probe score")
    save(
        table.assign(word=table.word.replace("A17", "spoof")), "key.txt", "gallery probe kind word"
    )
    return "s.txt --truth key.txt", counts(chosen())


def third_label_in_key():
    save(with_morphs(), "s.txt", "gallery probe score")
    save(with_morphs(), "key.txt", "gallery probe word")
    return "s.txt --truth key.txt", counts(chosen())


def placeholder_probe():
    save(chosen().assign(probe="-"), "s.txt", "gallery probe_subject probe score")
    return "s.txt", counts(chosen())


def gallery_first():
    save(search(), "s.txt", "gallery probe score")
    save(search(), "key.txt", "gallery probe label")
    return "s.txt --truth key.txt", rank1()


def own_decision():
    trials = chosen().assign(gallery=lambda t: t.gallery + "_g", is_match=lambda t: t.score > 0.7)
    save(trials[["probe", "gallery", "score", "is_match"]], "s.csv")
    return "s.csv", counts(trials)


def low_code():
    scores = np.where(np.random.default_rng(0).random(SCORES.shape) < 0.05, -9999, SCORES)
    save(search(scores), "s.csv")
    return "s.csv", rank1(scores)


def faint_distances():
    scores = SCORES - 1.25 * IS_MATED
    save(search(-scores), "s.csv")
    return "s.csv", rank1(scores)


def enrolled_probes():
    is_copy = np.arange(36) % 4 == 0
    save(search(np.where(IS_MATED & is_copy[:, None], 7, SCORES)), "s.csv")
    return "s.csv", rank1(SCORES[~is_copy], OWNERS[~is_copy])


def chosen_cells():
    chosen().pivot(index="probe", columns="gallery", values="score").to_csv("s.csv")
    return 's.csv --pattern "{person}_*"', counts(chosen())


def padded_with_na():
    filler = search()[:2].assign(gallery="NA", score=[0, -1], label=0)
    save(pd.concat([search(), filler]), "s.csv")
    return "s.csv", rank1()


def other_code_page():
    names = dict(zip(PEOPLE, ["Bø", "Sá", "Lê"], strict=False))
    table = search().replace(names)
    table[["probe", "gallery", "score"]].to_csv("s.csv", index=False, encoding="cp1252")
    save(table[table.label == 1][["probe", "gallery"]], "truth.csv")
    return "s.csv --truth truth.csv", rank1()


def best_candidates():
    save(search().sort_values("score").groupby("probe").tail(3), "s.csv")
    return "s.csv", None


def short_truth():
    save(search()[["probe", "gallery", "score"]], "s.csv")
    save(search().query("label == 1")[["probe", "gallery"]][:30], "truth.csv")
    return "s.csv --truth truth.csv", None


def lost_zeros():
    numbers = dict(zip(PEOPLE, range(94, 106), strict=True))
    padded = search().replace({name: f"{number:03}" for name, number in numbers.items()})
    save(padded.drop(columns="label"), "s.csv")
    plain = search().replace({name: str(number) for name, number in numbers.items()})
    save(plain[plain.label == 1][["probe", "gallery"]], "truth.csv")
    return "s.csv --truth truth.csv", None


def normalised_all_pairs():
    rng = np.random.default_rng(2)
    vectors = rng.normal(size=(12, 20))[OWNERS] + rng.normal(size=(36, 20))
    scores = np.corrcoef(vectors)
    ids = [f"i{number}" for number in rng.permutation(36)]
    pd.DataFrame((scores - scores.mean(0)) / scores.std(0), ids, ids).to_csv("s.csv")
    return "s.csv", None


def sorted_trials():
    save(chosen().sort_values(["probe", "score"], ascending=False), "s.csv")
    return "s.csv", None


WITH_AN_OPTION = [
    attack_types,
    attack_flags,
    third_label,
    third_label_in_key,
    types_under_any_name,
    types_and_labels_in_key,
    placeholder_probe,
    gallery_first,
    own_decision,
    low_code,
    faint_distances,
    enrolled_probes,
    chosen_cells,
    padded_with_na,
    other_code_page,
]
WITH_A_CHECK = {
    "sides": gallery_first,
    "encoding": other_code_page,
    "similar-ids": lost_zeros,
    "partial-truth": short_truth,
    "own-decision": own_decision,
    "all-pairs": normalised_all_pairs,
    "perfect-scores": enrolled_probes,
    "empty-cells": chosen_cells,
    "direction": faint_distances,
    "failure-code": low_code,
}


def run(line):
    options = cli.commands["fuse"].make_context("fuse", shlex.split(line)).params
    del options["out"]
    return fusion_report(options.pop("inputs"), **options).results


def stop_of(line):
    with pytest.raises(InputError) as stop:
        run(line)
    return str(stop.value)


def headline(results):
    (matcher,) = results["matchers"].values()
    rates = matcher["verification"]
    return (rates["mated"], rates["non_mated"]) if matcher["rank1"] is None else matcher["rank1"]


@pytest.mark.parametrize("fault", WITH_AN_OPTION)
def test_the_first_way_out_gives_the_right_answer(fault):
    line, expected = fault()
    advice = re.split(r"; | or |\. ", stop_of(line).partition(" pass ")[2])[0]
    options = re.findall(r'--[a-z-]+(?: "[^"]*"| [^\s,-][^\s,]*)?', advice)
    assert headline(run(" ".join([line, *options]))) == pytest.approx(expected)


@pytest.mark.parametrize("check", WITH_A_CHECK)
def test_an_accepted_check_lets_the_run_go_on_and_is_stated(check):
    line, _ = WITH_A_CHECK[check]()
    assert f"--accept {check}" in stop_of(line)
    assert CHECKS[check].accepting in " ".join(run(f"{line} --accept {check}")["notes"])
    manual = Path(__file__).parents[3] / "book" / "formats.md"
    assert f"| `{check}` |" in manual.read_text(encoding="utf-8")


def test_attacks_can_be_counted_as_any_other_probe():
    line, _ = attack_types()
    assert "--column ignore=Attack" in stop_of(line)
    assert run(f"{line} --column ignore=Attack")["probes"] == 40


def test_attacks_must_be_marked_in_every_input():
    attack_flags()
    save(pd.read_csv("s.csv").drop(columns="is_spoof"), "t.csv")
    assert "mark the attacks in both" in stop_of("s.csv t.csv --ignore 1")


def test_one_stop_names_every_matcher_that_is_the_wrong_way_up():
    table = search().rename(columns={"score": "up"}).assign(a=-SCORES.ravel(), b=1 - SCORES.ravel())
    with pytest.raises(InputError, match="pass --distance a --distance b,"):
        read_scores(table)
    assert read_scores(table, distance=["a", "b"]).names == ("up", "a", "b")


def test_scores_without_ids_lose_the_rows_that_their_key_loses():
    save(with_morphs(), "s.txt", "score")
    save(with_morphs(), "key.txt", "gallery probe word")
    save(chosen(), "clean.csv")
    found, clean = run("s.txt --truth key.txt --ignore A17"), run("s=clean.csv")
    eers = (results["matchers"]["s"]["verification"]["eer"] for results in (found, clean))
    assert next(eers) == next(eers)


def test_what_passed_a_threshold_is_not_taken_for_trials():
    save(search().query("score > 0.3"), "s.csv")
    assert re.search("--trials .* --gallery-size N", stop_of("s.csv"))


def test_the_best_candidates_are_not_taken_for_trials():
    line, _ = best_candidates()
    assert re.search("--trials .* --gallery-size N", stop_of(line))
    assert headline(run(f"{line} --gallery-size 12")) == pytest.approx(rank1())


@pytest.mark.parametrize("ceiling", [1.5, 2, 2.5, 3])
def test_a_matchers_ceiling_is_no_copy(ceiling):
    scores = np.where(IS_MATED, np.minimum(SCORES, ceiling), np.minimum(SCORES, ceiling - 0.01))
    assert read_scores(search(scores)).gallery_size == 12


def outcome(line):
    try:
        results = run(line)
    except InputError as stop:
        return sorted(set(re.findall(r"--accept \S+|--[a-z-]+", str(stop))))
    rates = results["matchers"]["s"]["verification"]
    return headline(results), results["probes"], rates and rates["eer"]


@pytest.mark.parametrize(
    "fault",
    dict.fromkeys([*WITH_AN_OPTION, *WITH_A_CHECK.values(), best_candidates, sorted_trials]),
)
def test_shuffling_the_rows_changes_no_result_and_no_stop(fault):
    line, _ = fault()
    expected, rng = outcome(line), np.random.default_rng(0)
    for _ in range(3):
        for path in sorted(Path().iterdir()):
            lines = path.read_bytes().splitlines()
            top = int(path.suffix == ".csv")
            rows = [lines[top + row] for row in rng.permutation(len(lines) - top)]
            path.write_bytes(b"\n".join(lines[:top] + rows))
        assert outcome(line) == expected
