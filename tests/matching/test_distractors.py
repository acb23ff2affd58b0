import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from biocap_core import SampleSet, computed
from biocap_core.app.options.commands import CapacityOptions, FusionOptions
from biocap_core.app.sample_inputs import samples_for_capacity, scores_of_samples
from biocap_core.capacity import screening
from biocap_core.computed import ComputedRows, product_batches, stacked
from biocap_core.matching import gallery, searches
from biocap_core.matching.searches import probes_to_search, score_samples, search_alone
from biocap_core.simulate.gaussian import gaussian_identities

PEOPLE = gaussian_identities(20, 4, np.full(16, 0.7))
OTHERS = 1.3 * np.random.default_rng(1).normal(size=(300, 16))


@pytest.fixture
def all_is_large(monkeypatch):
    """Small sets are then read as a million distractors are: in place, by tiles and by batches."""
    monkeypatch.setattr(computed, "MOST_VALUES_COPIED", 500)
    monkeypatch.setattr(computed, "PRODUCT_CELLS", 1000)
    monkeypatch.setattr(computed, "_PROBES_FOR_A_PRODUCT", 7)
    monkeypatch.setattr(computed, "_TILE_ROWS", (50, 50))
    monkeypatch.setattr(gallery, "MOST_SCORES_KEPT", 0)
    monkeypatch.setattr(gallery, "PRODUCT_CELLS", 1000)


def test_stacked_rows_read_as_their_concatenation(all_is_large):
    parts = [OTHERS[:70].astype(np.float32), OTHERS[70:]]
    rows, whole = stacked(parts), np.concatenate(parts)
    order = np.random.default_rng(0).permutation(300) - 5
    assert isinstance(rows[order], ComputedRows)
    for index in (order, order[:3], order > 9, np.s_[60:80], np.s_[::-7], np.s_[:0], np.s_[:, 2]):
        np.testing.assert_array_equal(np.asarray(rows[index]), whole[index], strict=True)
    for name in ("min", "max", "sum", "any", "all"):
        for axis in (None, 0, 1):
            np.testing.assert_allclose(getattr(rows, name)(axis), getattr(whole, name)(axis))


@pytest.mark.parametrize(
    ("matcher", "enrol", "pool"),
    [
        ("cosine", 1, "best"),
        ("euclidean", 1, "best"),
        ("cosine", 2, "best"),
        ("euclidean", 2, "mean"),
        ("hamming", 2, "best"),
    ],
)
def test_distractors_left_in_place_give_scipys_scores(all_is_large, matcher, enrol, pool):
    features, others = PEOPLE.features, OTHERS
    given = features, others
    if matcher == "hamming":
        features, others = features > 0, others > 0
        given = np.packbits(features, axis=1), np.packbits(others, axis=1)
    options = FusionOptions(
        matcher=matcher, distractors=given[1], enrol=enrol, pool=pool, accept="duplicates"
    )
    scores, _ = scores_of_samples(SampleSet(given[0], PEOPLE.labels), options)
    by_person = features.reshape(20, 4, -1)
    probes, entries = by_person[:, enrol:].reshape(-1, 16), by_person[:, :enrol]
    entries = entries.mean(axis=1, keepdims=True) if pool == "mean" else entries
    distances = np.column_stack(
        [cdist(probes, own, matcher).min(axis=1) for own in (*entries, *others[:, None])]
    )
    found = scores.matchers[0].values[:]
    assert (1 - found if matcher == "cosine" else found) == pytest.approx(distances, abs=1e-6)
    mated = distances[np.arange(len(probes)), scores.mates, None]
    assert search_alone(scores).ranks.above.tolist() == (distances < mated).sum(axis=1).tolist()


def test_screening_finds_the_same_in_place_as_in_memory(request, monkeypatch):
    others = np.vstack([OTHERS, OTHERS[:1], 1000 * OTHERS[1:2]])

    def screened():
        (given,) = samples_for_capacity(PEOPLE, CapacityOptions(distractors=others))
        return given.encodings[0][0]

    in_memory = screened()
    request.getfixturevalue("all_is_large")
    in_place = screened()
    assert isinstance(in_place.everyone.features, ComputedRows)
    assert isinstance(in_place.samples.features, np.ndarray)
    assert np.array_equal(in_place.everyone.features, in_memory.everyone.features)
    assert (in_place.outliers, in_place.duplicates) == (in_memory.outliers, in_memory.duplicates)
    assert len(in_place.outliers) == len(in_place.duplicates) == 1
    monkeypatch.setattr(screening, "MOST_PEOPLE_LISTED", 100)
    assert len(in_place.provenance.left_out) == 1
    assert "302 people have only one sample" in in_place.provenance.notes[-1]


def test_mapped_distractors_are_never_copied(monkeypatch, tmp_path):
    monkeypatch.setattr(computed, "MOST_VALUES_COPIED", 10**6)
    monkeypatch.setattr("biocap_core.capacity.outliers._VALUES_FOR_A_CENTRE", 10**5)
    rng, path = np.random.default_rng(0), tmp_path / "others.npy"
    np.save(path, rng.standard_normal((4000, 4000), np.float32))
    people = SampleSet(rng.standard_normal((20, 4000), np.float32), np.arange(20) // 2)
    tracemalloc.start()
    try:
        (given,) = samples_for_capacity(people, CapacityOptions(distractors=path))
        search_alone(score_samples(given.encodings[0][0].everyone))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 2


def test_a_batch_against_a_million_has_many_probes_in_a_gigabyte():
    for matchers, probes in ((1, 128), (2, 128), (8, 33)):
        assert product_batches(10_000, 10**6, matchers)[0] == slice(0, probes)


def test_a_costly_search_keeps_more_probes_alone_than_in_a_fusion(monkeypatch):
    monkeypatch.setattr(searches, "MAX_COMPARISONS", 1)
    samples = gaussian_identities(2, 6000, [1])
    assert len(probes_to_search(samples)) == 10_000
    assert len(probes_to_search(samples, is_fused=True)) == 1000
