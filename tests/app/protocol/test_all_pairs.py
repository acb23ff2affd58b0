"""Every sample against every sample: none may find itself."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biocap_core import InputError

pytestmark = pytest.mark.usefixtures("folder")


def as_table(matrix, kept=True):
    table = matrix.where(np.broadcast_to(kept, matrix.shape)).stack().dropna()
    return table.rename_axis(["probe", "gallery"]).reset_index(name="score")


def ragged_triangle(matrix):
    rows = (
        [name, *map(str, row[: place + 1])]
        for place, (name, row) in enumerate(zip(matrix.index, matrix.to_numpy(), strict=True))
    )
    return "\n".join(map(",".join, [["", *matrix.columns], *rows]))


def upper(matrix, offset=0):
    return np.triu(np.ones(matrix.shape, dtype=bool), offset)


LAYOUTS = {
    "matrix": lambda m: m.to_csv(),
    "columns in another order": lambda m: m.iloc[:, ::-1].to_csv(),
    "empty diagonal": lambda m: m.mask(np.eye(len(m), dtype=bool)).to_csv(),
    "table": lambda m: as_table(m).to_csv(index=False),
    "shuffled table": lambda m: as_table(m).sample(frac=1, random_state=0).to_csv(index=False),
    "pairs once": lambda m: as_table(m, upper(m, 1)).to_csv(index=False),
    "pairs once, and itself": lambda m: as_table(m, upper(m)).to_csv(index=False),
    "upper triangle": lambda m: m.where(upper(m, 1)).to_csv(),
    "triangle over zeros": lambda m: m.where(upper(m), 0).to_csv(),
    "triangle over zeros, reordered": lambda m: (
        m.where(upper(m), 0).sample(frac=1, random_state=0).to_csv()
    ),
    "ragged lower triangle": ragged_triangle,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_searches_the_other_samples(folder, all_pairs, measure, rank1, layout):
    matrix, people = all_pairs()
    (folder / "m.csv").write_text(LAYOUTS[layout](matrix))
    found = measure("m.csv", pattern="{person}_*")
    expected = rank1(matrix, people, people, ~np.eye(40, dtype=bool))
    assert 0.5 < expected < 1 and found["rank1"] == pytest.approx(expected)
    assert found["compared"].startswith("40 probes of 10 people, each against the other 39 samples")
    rates = found["verification"]
    assert (rates["mated"], rates["non_mated"]) == (10 * 6, 40 * 39 // 2 - 10 * 6)


@pytest.mark.parametrize("layout", ["matrix", "table", "pairs once, and itself"])
def test_without_people_it_is_refused_with_an_option_that_works(folder, all_pairs, measure, layout):
    (folder / "m.csv").write_text(LAYOUTS[layout](all_pairs()[0]))
    with pytest.raises(InputError, match="every sample with every sample") as refusal:
        measure("m.csv")
    (pattern,) = shlex.split(re.search(r"--pattern (\S+)", str(refusal.value))[1])
    assert measure("m.csv", pattern=pattern)["compared"].endswith("40 self-comparisons left out.")


def test_an_asymmetric_matcher_counts_both_directions(all_pairs, measure, rank1):
    matrix, people = all_pairs()
    matrix += np.random.default_rng(0).normal(0, 0.05, matrix.shape) + 3 * np.eye(40)
    with pytest.raises(InputError, match="--pattern"):
        measure(matrix)
    found = measure(matrix, pattern="{person}_*")
    assert found["rank1"] == pytest.approx(rank1(matrix, people, people, ~np.eye(40, dtype=bool)))
    assert found["verification"]["mated"] == 10 * 12


def test_separate_numberings_of_probes_and_gallery_are_not_one_sample(measure, rank1):
    people = np.repeat(list("abcdefghij"), 3)
    scores = np.random.default_rng(0).normal(size=(30, 30)) + 1.5 * (people[:, None] == people)
    found = measure(scores, labels={"probe": people, "gallery": people})
    assert found["rank1"] == pytest.approx(rank1(scores, people, people))
    barred = measure(scores, labels=people, apart="id")
    assert barred["rank1"] == pytest.approx(rank1(scores, people, people, ~np.eye(30, dtype=bool)))


def test_a_person_with_one_sample_is_a_probe_without_a_mate(all_pairs, measure, rank1):
    matrix, people = all_pairs()
    matrix, people = matrix.iloc[3:, 3:], people[3:]
    found = measure(matrix, pattern="{person}_*")
    others = ~np.eye(37, dtype=bool)
    assert found["rank1"] == pytest.approx(rank1(matrix[1:], people[1:], people, others[1:]))
    assert "1 of the probes has no mate" in found["compared"]


@settings(max_examples=10)
@given(st.integers(0, 999), st.integers(4, 9), st.integers(2, 4), st.booleans())
def test_any_order_of_samples_gives_the_brute_force_rank1(
    all_pairs, measure, rank1, seed, people, samples, is_distance
):
    matrix, person = all_pairs(seed, people, samples)
    expected = rank1(matrix, person, person, ~np.eye(len(person), dtype=bool))
    order = np.random.default_rng(seed).permutation(len(person))
    values = matrix.to_numpy()[np.ix_(order, order)]
    scores, distance = ({"m": 1 - values}, "m") if is_distance else ({"m": values}, None)
    found = measure(scores, labels=pd.Series(person[order]), distance=distance)
    assert found["rank1"] == pytest.approx(expected)


def test_mates_that_always_get_the_best_score_are_questioned(search, measure):
    assert "too good" not in measure(search)["notes"]
    copies = search.mask(np.eye(20, 30, dtype=bool), 7.5)
    with pytest.raises(InputError, match="--accept perfect-scores"):
        measure(copies)
    assert "too good to be true" in measure(copies, accept="perfect-scores")["notes"]


@pytest.mark.parametrize("spelling", ["{}.xyt", "gallery/{}"])
def test_a_sample_is_itself_under_another_folder_or_suffix(all_pairs, measure, rank1, spelling):
    matrix, people = all_pairs()
    found = measure(matrix.rename(columns=spelling.format), pattern="{person}_*")
    assert found["rank1"] == pytest.approx(rank1(matrix, people, people, ~np.eye(40, dtype=bool)))


def test_two_captures_with_one_file_name_are_both_kept(search, measure, rank1):
    named = search.rename(index="probe/{}_1.png".format, columns="gallery/{}_1.png".format)
    expected = rank1(search, search.index, search.columns)
    assert measure(named, pattern="{person}_*")["rank1"] == pytest.approx(expected)


def test_a_perfect_match_beside_usual_mates_is_the_probe_itself(all_pairs, measure, rank1):
    matrix, people = all_pairs()
    table = as_table(matrix)
    table = table.assign(probe_subject=table.probe.str[:3], gallery_subject=table.gallery.str[:3])
    with pytest.raises(InputError, match="--apart id"):
        measure(table.drop(columns="gallery"))
    found = measure(table.drop(columns="gallery"), apart="id")
    assert found["rank1"] == pytest.approx(rank1(matrix, people, people, ~np.eye(40, dtype=bool)))
    assert found["compared"].endswith("40 self-comparisons left out.")


def test_probes_that_are_a_few_of_the_gallerys_samples(all_pairs, measure, rank1):
    matrix, people = all_pairs()
    with pytest.raises(InputError, match='--pattern "{person}_'):
        measure(matrix[::4])
    expected = rank1(matrix[::4], people[::4], people, ~np.eye(40, dtype=bool)[::4])
    assert measure(matrix[::4], pattern="{person}_*")["rank1"] == pytest.approx(expected)


def test_a_diagonal_far_above_all_else_is_questioned(search, measure):
    assert "with every sample" in measure(search + 30 * np.eye(20, 30))["notes"]


def test_scores_averaged_both_ways_are_still_two_captures(search, measure, rank1):
    square = search.iloc[:, :20] - np.eye(20)
    square = (square + square.T.to_numpy()) / 2
    assert measure(square)["rank1"] == pytest.approx(rank1(square, square.index, square.columns))
