"""A matrix of all pairs is read a block at a time, and gives what the whole would."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import average_precision_score

from biocap_core import read_scores, trials
from biocap_core.app.reading import lazy_matrix
from biocap_core.evaluation.retrieval import retrieval

pytestmark = pytest.mark.usefixtures("folder")

LAYOUTS = {
    "whole": lambda scores: scores,
    "half precision": lambda scores: scores.astype(np.float16),
    "column by column": np.asfortranarray,
    "triangle over zeros": np.triu,
    "triangle": lambda scores: np.where(np.tri(len(scores), dtype=bool), scores, np.nan),
}


def save_all_pairs(samples, people, layout):
    """Write scores.npy and labels.csv, and return the whole matrix and the labels."""
    rng = np.random.default_rng(0)
    person = rng.integers(people, size=samples)
    # Sixty-fourths tie often, and half precision holds them exactly.
    scores = np.triu(rng.integers(1, 100, (samples, samples)) + 60 * (person[:, None] == person), 1)
    scores = ((scores + scores.T + 200 * np.eye(samples)) / 64).astype(np.float32)
    scores[-1, -9] = scores[-9, -1] = 999
    np.save("scores.npy", LAYOUTS[layout](scores))
    labels = pd.DataFrame(
        {
            "person": np.where(np.arange(samples) % 11 == 5, "junk", np.char.mod("p%03d", person)),
            "camera": rng.integers(3, size=samples),
            "site": np.char.mod("s%d", person % 2),
        }
    )
    labels.to_csv("labels.csv", index=False)
    return scores, labels


def read(**options):
    options |= {"apart": "camera", "group": "site", "ignore": "junk", "failed": 999}
    return read_scores("scores.npy", labels="labels.csv", **options)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(lazy_matrix, "MOST_CELLS_KEPT", 0)
    monkeypatch.setattr(lazy_matrix, "_BLOCK_CELLS", 2000)
    monkeypatch.setattr(trials, "_BLOCK_CELLS", 2000)
    monkeypatch.setattr(trials, "MAX_TRIALS", 1500)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("is_distance", [False, True])
def test_blocks_give_what_the_whole_matrix_does(layout, is_distance):
    whole, labels = save_all_pairs(100, 16, layout)
    if is_distance:
        np.save("scores.npy", np.where(np.load("scores.npy") == 999, 999, -np.load("scores.npy")))
    scores = read(distance=["scores"] * is_distance)

    labels = labels[labels.person != "junk"]
    person, camera, site = (labels[name].to_numpy() for name in ("person", "camera", "site"))
    whole = np.where(whole == 999, np.nan, whole)[np.ix_(labels.index, labels.index)]
    mated = person[:, None] == person
    counted = ~(mated & (camera[:, None] == camera))
    best = pd.DataFrame(np.where(counted, whole, np.nan)).groupby(person).max().T
    assert_array_equal(scores.stacked()[0], best[scores.gallery_subjects])

    found = scores.unmerged["scores"]
    rows, columns = np.nonzero(np.triu(counted))
    assert found.thinning == 3
    kept = mated[rows, columns] | ((rows - columns) % 3 == 0)
    rows, columns = rows[kept], columns[kept]
    assert_array_equal(found.read(), whole[rows, columns])
    assert_array_equal(found.people[found.probe_person], person[rows])
    assert_array_equal(found.people[found.gallery_person], person[columns])
    assert_array_equal(found.groups[1].equals("s1"), site[columns] == "s1")

    assert not np.isnan(whole[mated]).any()
    searches = zip(mated, whole, counted & ~np.isnan(whole), strict=True)
    precisions = [average_precision_score(m[k], v[k]) for m, v, k in searches if m[k].any()]
    assert retrieval(found.sample_ranks, found.kind).map == pytest.approx(np.mean(precisions))


@pytest.mark.parametrize("layout", ["whole", "triangle over zeros"])
def test_not_even_a_mask_of_the_matrix_is_allocated(layout, monkeypatch):
    monkeypatch.setattr("biocap_core.app.protocol.checks.scores._VALUES_CHECKED", 10_000)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr(lazy_matrix, "_BLOCK_CELLS", 50_000)
    monkeypatch.setattr(trials, "_BLOCK_CELLS", 50_000)
    whole, _ = save_all_pairs(3000, 700, layout)
    tracemalloc.start()
    try:
        read()
        assert tracemalloc.get_traced_memory()[1] < whole.size
    finally:
        tracemalloc.stop()


def test_a_lazy_matrix_is_indexed_as_an_array_is():
    rng = np.random.default_rng(0)
    source, rows, columns = rng.normal(size=(90, 70)), rng.permutation(90), rng.permutation(70)
    lazy = lazy_matrix.without(source, np.flatnonzero(source > 1))
    lazy = lazy_matrix.placed(lazy, rows, columns, (91, 72))
    expected = np.full((91, 72), np.nan)
    expected[np.ix_(rows, columns)] = np.where(source > 1, np.nan, source)
    paired = rng.integers(72, size=(2, 200))
    for index in (np.s_[:], np.s_[3::7, 1::7], columns, tuple(paired), np.ix_(*paired[:, :5])):
        assert_array_equal(lazy[index], expected[index])
        assert_array_equal(lazy.T[index], expected.T[index])
    assert_array_equal(np.asarray(lazy), expected)
    assert lazy[:0].shape == (0, 72)
