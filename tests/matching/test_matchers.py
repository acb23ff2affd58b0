import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from biocap_core import SampleSet, cmc, read_samples, trials
from biocap_core.capacity import plda_fitting
from biocap_core.capacity.plda import Plda
from biocap_core.capacity.plda_fitting import fit_plda
from biocap_core.computed import ComputedScores
from biocap_core.matching import matchers, words
from biocap_core.matching.matchers import Rotations, cosine, euclidean, hamming, masked_hamming
from biocap_core.matching.searches import score_samples, search_alone
from biocap_core.simulate.gaussian import gaussian_identities, true_information

PEOPLE = gaussian_identities(50, 3, np.geomspace(3, 0.3, 12))


@given(st.integers(0, 99), st.integers(1, 30), st.sampled_from([1e-20, 1, 1e20]))
def test_scores_equal_those_of_scipy_in_any_units(seed, length, scale):
    probes, gallery = np.split(np.random.default_rng(seed).normal(size=(12, length)), [7])
    similarity, distance = 1 - cdist(probes, gallery, "cosine"), cdist(probes, gallery)
    assert cosine(scale * probes, gallery)[:] == pytest.approx(similarity, abs=1e-12)
    found = euclidean(scale * (probes + 1e4), scale * (gallery + 1e4))[:]
    assert found / scale == pytest.approx(distance, abs=1e-6)
    for off, on in ((0, 1), (-1, 1), (False, True), (0, 255)):
        codes = (np.where(side > 0, on, off) for side in (probes, gallery))
        assert hamming(*codes)[:] == pytest.approx(cdist(probes > 0, gallery > 0, "hamming"))


def test_the_hamming_distance_is_the_least_over_shifts_within_each_row():
    probes, gallery = np.random.default_rng(0).integers(2, size=(2, 6, 3, 10))
    rolled = [np.roll(probes, shift, axis=2).reshape(6, 30) for shift in range(-2, 3)]
    least = np.min([cdist(one, gallery.reshape(6, 30), "hamming") for one in rolled], axis=0)
    found = hamming(probes.reshape(6, 30), gallery.reshape(6, 30), Rotations(10, 2))
    assert found[:] == pytest.approx(least)


@pytest.mark.parametrize("bits", [1, 63, 64, 65, 256, 450, 70_000])
def test_packed_words_count_every_bit_in_any_tile(monkeypatch, bits):
    monkeypatch.setattr(words, "_TILE_COLUMNS", 4)
    monkeypatch.setattr(words, "_TILE_PAIRS", 8)
    probes, gallery = np.split(np.random.default_rng(0).integers(2, size=(14, bits)), [5])
    gallery[0] = 1 - probes[0]  # All the bits differ, which a small counter would wrap.
    scores, expected = hamming(probes, gallery), cdist(probes, gallery, "hamming")
    assert scores[:] == pytest.approx(expected) and scores[:].dtype == scores.dtype
    assert scores[1::2, 2::3] == pytest.approx(expected[1::2, 2::3])
    rows, columns = np.array([0, 4, 4]), np.array([0, 8, 1])
    assert scores[rows, columns].tolist() == scores[:][rows, columns].tolist()


@pytest.mark.parametrize("reach", [0, 2])
def test_a_mask_shifts_with_its_code_and_no_bit_in_common_fails(reach):
    probes, gallery = np.random.default_rng(0).integers(-1, 2, size=(2, 5, 3, 90), dtype=np.int8)
    probes[0], probes[1, :, 1:], gallery[1, :, 0] = 0, 0, 0

    def distance(probe, entry):
        products = (np.roll(probe, shift, axis=1) * entry for shift in range(-reach, reach + 1))
        return min((np.mean(p[p != 0] < 0) for p in products if p.any()), default=np.nan)

    expected = np.array([[distance(probe, entry) for entry in gallery] for probe in probes])
    found = masked_hamming(probes.reshape(5, -1), gallery.reshape(5, -1), Rotations(90, reach))
    np.testing.assert_array_equal(found[:], expected)
    np.testing.assert_array_equal(found[np.arange(5), np.arange(5)], expected.diagonal())


def test_plda_as_one_product_gives_its_log_ratios():
    rng = np.random.default_rng(0)
    model = Plda(rng.normal(size=5), rng.normal(size=(5, 3)), np.array([0.9, 0.5, 0.1]), 1.3)
    x, y = rng.normal(size=(2, 4, 5))
    assert model.scores(x, y)[:] == pytest.approx(
        model.log_ratios(model.encode(x), model.encode(y))
    )


@pytest.mark.parametrize(("people", "length"), [(400, 8), (150, 500), (400, 100)])
def test_a_fitted_plda_finds_the_known_information_in_new_people(monkeypatch, people, length):
    monkeypatch.setattr(plda_fitting, "MAX_DIMENSION", 32)
    between = np.geomspace(4, 0.5, 8)
    both = gaussian_identities(people + 500, 3, between)
    rng = np.random.default_rng(0)
    features = both.features @ np.linalg.qr(rng.normal(size=(length, 8)))[0].T + 7
    features += 0.01 * rng.normal(size=features.shape)
    known = both.person < people
    model = fit_plda(SampleSet(features[known], both.labels[known]))
    nats = model.mated_log_ratios(model.encode(features[~known]), both.person[~known] - people)
    assert nats.mean() == pytest.approx(true_information(between), rel=0.12)


@pytest.mark.parametrize("matcher", ["cosine", "euclidean"])
def test_whole_numbers_that_tie_on_paper_tie_in_the_search(matcher):
    samples = SampleSet(PEOPLE.features[:, :4].round().clip(-2, 2) + 3, PEOPLE.labels)
    x, y = samples.features[samples.probe_rows], samples.features[samples.enrolled_rows]
    # Both orders come from exact whole numbers, with one correctly rounded division.
    exact = (x @ y.T) ** 2 / (y**2).sum(axis=1)
    exact = exact if matcher == "cosine" else -cdist(x, y, "sqeuclidean")
    ranks = search_alone(score_samples(samples, matcher)).ranks
    assert ranks.tied.max() > 1
    assert ranks.cmc() == pytest.approx(cmc(exact, samples.person[samples.probe_rows]))


@pytest.mark.parametrize("matcher", [cosine, euclidean])
def test_a_long_vector_of_zeros_is_a_failure(matcher):
    features = np.tile(PEOPLE.features, 16)
    features[[0, 4]] = 0  # One is enrolled, and one is a probe.
    scores = matcher(features[PEOPLE.probe_rows], features[PEOPLE.enrolled_rows])
    assert scores.failures == np.isnan(scores[:]).sum() == 100 + 50 - 1


@pytest.mark.parametrize("matcher", ["cosine", "euclidean"])
@pytest.mark.parametrize("offset", [0, 3000])
def test_a_search_too_large_to_store_gives_the_same_ranks_and_trials(monkeypatch, matcher, offset):
    samples = SampleSet(PEOPLE.features + offset, PEOPLE.labels)
    stored = score_samples(samples, matcher)
    monkeypatch.setattr("biocap_core.matching.gallery.MOST_SCORES_KEPT", 0)
    monkeypatch.setattr(matchers, "SINGLE_PRECISION_FROM", 0)
    monkeypatch.setattr(trials, "MAX_TRIALS", 700)
    computed = score_samples(samples, matcher)
    assert isinstance(computed.matchers[0].values, ComputedScores)
    assert search_alone(computed).ranks.above.tolist() == search_alone(stored).ranks.above.tolist()
    one, other = (trials.trials_of(own, own.matchers[0]) for own in (stored, computed))
    assert other.values == pytest.approx(one.values, abs=1e-4)
    mated = stored.matchers[0].values[np.arange(100), stored.mates]
    assert np.sort(other.values[other.mated]) == pytest.approx(np.sort(mated), abs=1e-4)


@pytest.mark.parametrize(("matcher", "rank1"), [("euclidean", 0.82137), ("cosine", 0.81730)])
def test_lfw_gives_the_rank1_of_brute_force(public_data, matcher, rank1):
    samples = read_samples(public_data("lfw") / "dlib.npz")
    features, rows = samples.features, samples.probe_rows
    nearest = cdist(features[rows], features[samples.enrolled_rows], matcher).argmin(axis=1)
    ranks = search_alone(score_samples(samples, matcher)).ranks
    assert (ranks.gallery_size, ranks.rank1) == (1680, np.mean(nearest == samples.person[rows]))
    assert ranks.rank1 == pytest.approx(rank1, abs=1e-5)
