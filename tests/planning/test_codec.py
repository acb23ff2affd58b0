import itertools
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biocap_core import InputError, SampleSet
from biocap_core.planning import codec as codec_module
from biocap_core.planning.codec import Codec, fit_codec, fit_codecs
from biocap_core.planning.codec_spectrum import fit_spectrum
from biocap_core.planning.codec_trellis import allocate_bits, axis_rates, quantise, restore
from biocap_core.simulate.gaussian import gaussian_identities

PEOPLE = gaussian_identities(200, 3, np.geomspace(4, 0.1, 12))
CODEC = fit_codec(PEOPLE, 4)


def round_trip(codec, features):
    return codec.decode(codec.encode(features))


def squared_error(codec, features):
    return np.mean(np.sum((round_trip(codec, features) - features) ** 2, axis=1))


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def cosine_rank1(gallery, probes):
    return np.mean((probes @ unit(gallery).T).argmax(axis=1) == np.arange(len(probes)))


WORDS = st.sampled_from([[1], [2], [3], [1, 0], [1, 0, 0], [1, 0, 0, 0]])


@given(st.lists(WORDS, min_size=1, max_size=5), st.integers(0, 99))
def test_the_trellis_finds_the_nearest_of_all_codes(words, seed):
    rng, bits = np.random.default_rng(seed), np.concatenate(words)
    values, weights = 2 * rng.standard_normal((20, len(bits))), rng.uniform(0.1, 3, len(bits))
    every = restore(np.array(list(itertools.product(*map(range, 2 ** bits[bits > 0])))), bits)
    least = ((values[:, None] - every) ** 2 @ weights).min(axis=1)
    found = restore(quantise(values, bits, weights), bits)
    np.testing.assert_allclose((values - found) ** 2 @ weights, least)


@pytest.mark.parametrize(("bits", "lloyd_max"), [(1, 0.3634), (2, 0.1175), (4, 0.009497)])
def test_the_trellis_lies_between_shannon_and_the_best_scalar_quantiser(bits, lloyd_max):
    values, each = np.random.default_rng(1).standard_normal((500, 64)), np.full(64, bits)
    error = np.mean((restore(quantise(values, each, np.ones(64)), each) - values) ** 2)
    assert 4.0**-bits < error < 0.9 * lloyd_max


def trellis_error(bits, weights):
    """The weighted error on simulated values, of which those past ``bits`` are left at zero."""
    values = np.random.default_rng(2).standard_normal((2000, len(weights)))
    coded = slice(len(bits))
    values[:, coded] -= restore(quantise(values[:, coded], bits, weights[coded]), bits)
    return np.mean(values**2 @ weights)


@pytest.mark.parametrize("width", [2, 3, 4])
def test_a_shared_bit_keeps_more_than_a_bit_for_one_axis_and_less_than_shannon_allows(width):
    weights = np.ones(32 * width)
    shared = trellis_error(allocate_bits(weights, 32), weights)
    assert len(weights) * 4 ** (-1 / width) < shared < trellis_error(np.ones(32, int), weights) - 5


@pytest.mark.parametrize("weights", [[20, 5, 1, 0.1], [9, 1, 0.01, 0.01], [3, 2.5, 2, 0.2]])
def test_no_deal_of_whole_bits_leaves_clearly_less_error(weights):
    weights = np.array(weights, float)
    deals = [np.array(deal) for deal in ([5], [4, 1], [3, 2], [3, 1, 1], [2, 2, 1], [2, 1, 1, 1])]
    least = min(trellis_error(deal, weights) for deal in deals)
    assert trellis_error(allocate_bits(weights, 5), weights) < 1.05 * least


@given(st.integers(1, 300), st.floats(0, 12), st.floats(-3, 1))
def test_the_bits_add_up_and_follow_reverse_water_filling(axes, fall, log_level):
    weights = np.geomspace(4, 4 * 0.5**fall, axes)
    ideal = np.maximum(0, np.log2(weights) - log_level) / 2
    total = int(np.ceil(ideal.sum()))
    bits = allocate_bits(weights, total)
    assert bits.sum() == total
    assert np.abs(np.pad(axis_rates(bits), (0, axes - len(bits))) - ideal).max() <= 1


@given(st.integers(2, 60), st.integers(1, 20), st.integers(1, 50), st.integers(0, 4))
def test_any_small_set_gets_codes_of_the_length_asked_for(samples, width, n_bytes, each):
    features = np.random.default_rng(samples).integers(-2, 3, (samples, width))
    features[:2, 0] = -3, 3
    codec = fit_codec(features, n_bytes, labels=np.arange(samples) // each if each else None)
    codes = codec.encode(features)
    assert codes.dtype == np.uint8 and codes.shape == (samples, n_bytes)
    assert codec.bits.sum() == min(8 * n_bytes, 16 * width)
    assert np.isfinite(codec.decode(codes)).all()
    np.testing.assert_allclose(codec.axes @ codec.axes.T, np.eye(len(codec.axes)), atol=1e-8)


def test_stored_codes_keep_their_meaning():
    codec = Codec(1, [0, 0, 0, 10], np.eye(4), [1, 1, 1, 2], [1, 1, 1, 1], [3, 2, 2, 1])
    # The words 101, 10, 01 and 1 name the subsets 2, 2, 3 and 2, so the levels 10, 6, 3 and 2.
    quantiles = [0.4023 * 1.34, 0.8871 * 1.22, -0.1573 * 1.22, 10 + 2 * 0.3186 * 1.04]
    np.testing.assert_allclose(codec.decode(bytes([0b10110011])), quantiles, atol=1e-3)
    assert codec.encode(quantiles).tolist() == [0b10110011]
    shared = Codec(1, np.zeros(9), np.eye(9), np.ones(9), np.ones(9), [1, 0, 1, 0, 0, 1, 0, 0, 0])
    # The runs 0001, 0010 and 0101, under the checks 1101, 1111, 1011 and 1001.
    levels = [-0.66, -0.66, 0.56, -0.56, -0.56, 0.49, 0.49, -0.49, -0.49]
    np.testing.assert_allclose(shared.decode(bytes([0b10100000])), levels)


def test_a_codec_survives_json():
    text = msgspec.json.encode(CODEC, enc_hook=np.ndarray.tolist)
    loaded = Codec(**msgspec.json.decode(text))
    codes = CODEC.encode(PEOPLE.features)
    np.testing.assert_array_equal(loaded.encode(PEOPLE.features), codes)
    np.testing.assert_array_equal(loaded.decode(codes), CODEC.decode(codes))


def test_a_code_owes_nothing_to_the_other_rows(monkeypatch):
    codes = CODEC.encode(PEOPLE.features)
    decoded = CODEC.decode(codes)
    np.testing.assert_array_equal(CODEC.encode(PEOPLE.features[7]), codes[7])
    np.testing.assert_allclose(CODEC.decode(codes[7].tobytes()), decoded[7])
    assert CODEC.decode(CODEC.encode(PEOPLE.features[:0])).shape == (0, 12)
    monkeypatch.setattr(codec_module, "PRODUCT_CELLS", 5000)
    np.testing.assert_allclose(round_trip(CODEC, PEOPLE.features), decoded)


def test_the_spectrum_is_the_simulators():
    between, within = np.array([8, 1, 3, 0.8]), np.array([2, 5, 1, 0.2])
    people = gaussian_identities(4000, 3, between, within)
    spectrum = fit_spectrum(people.features, people.person)
    np.testing.assert_allclose(spectrum.variances, [10, 4, 1, 6], rtol=0.1)
    np.testing.assert_allclose(spectrum.weights, [6.4, 2.25, 0.64, 1 / 6], rtol=0.25)


def test_the_error_on_new_samples_is_near_shannons_bound():
    variances = np.geomspace(9, 1, 32)
    features = gaussian_identities(3000, 1, variances, 0).features
    bound = variances.size * np.exp(np.log(variances).mean()) * 4.0**-3
    assert bound < squared_error(fit_codec(features[:2000], 12), features[2000:]) < 1.8 * bound


def test_labels_keep_the_bits_off_noise_even_where_every_axis_varies_alike():
    between = np.geomspace(0.95, 0.02, 64)
    people = gaussian_identities(1000, 2, between, 1 - between)
    fitting = people.take(range(1000))
    gallery, probes = people.features[1000::2], people.features[1001::2]
    bare, labelled = (
        cosine_rank1(round_trip(fit_codec(data, 4), gallery), probes)
        for data in (fitting.features, fitting)
    )
    assert labelled > 2 * bare


@pytest.mark.parametrize("with_labels", [False, True])
def test_a_few_people_give_a_codec_for_the_directions_that_they_do_not_span(with_labels):
    people = gaussian_identities(330, 4, np.exp(-np.arange(512) / 200), 1)
    features = unit(people.features).astype(np.float32)
    labels = people.labels[:120] if with_labels else None
    codecs = fit_codecs(features[:120], [64, 256, 2048], labels=labels, matcher="cosine")
    gallery, probes = features[120::4], features[121::4]
    short, middling, longest = (squared_error(codec, gallery) for codec in codecs)
    assert short < 0.4 and middling < 0.015 and longest < 1e-7
    assert cosine_rank1(round_trip(codecs[1], gallery), probes) == pytest.approx(
        cosine_rank1(gallery, probes), abs=0.01
    )
    assert not codecs[2].encode(gallery)[:, 1024:].any()


def test_units_and_origin_do_not_change_the_relative_error():
    moved = replace(PEOPLE, features=1e-6 * PEOPLE.features + 5e-3)
    error = squared_error(fit_codec(moved, 4), moved.features)
    assert error == pytest.approx(1e-12 * squared_error(CODEC, PEOPLE.features), rel=1e-3)


def test_for_cosine_a_templates_length_changes_no_code():
    codec = fit_codec(PEOPLE, 4, matcher="cosine")
    np.testing.assert_array_equal(codec.encode(64 * PEOPLE.features), codec.encode(PEOPLE.features))
    with pytest.raises(InputError, match="no direction"):
        codec.encode(np.zeros(12))


def test_failed_samples_are_not_fitted():
    features = np.vstack([PEOPLE.features, np.full((1, 12), 1e6)])
    samples = SampleSet(features, [*PEOPLE.labels, "x"], is_failed=np.arange(601) == 600)
    np.testing.assert_array_equal(fit_codec(samples, 4).axes, CODEC.axes)


@pytest.mark.parametrize("matcher", ["euclidean", "cosine"])
@pytest.mark.parametrize("labels", [None, np.append(PEOPLE.labels, PEOPLE.labels[0])])
@pytest.mark.parametrize("far", [np.full(12, -999), 1000 * PEOPLE.features[0]])
def test_a_far_sample_is_not_fitted(far, labels, matcher):
    clean, spoilt = (
        fit_codec(rows, 4, labels=None if labels is None else labels[: len(rows)], matcher=matcher)
        for rows in (PEOPLE.features, np.vstack([PEOPLE.features, far]))
    )
    np.testing.assert_array_equal(*(round_trip(c, PEOPLE.features) for c in (clean, spoilt)))


def test_wide_embeddings_of_few_people_are_coded_as_well_as_by_their_signs():
    people = gaussian_identities(120, 2, np.ones(2560), 12, mixed=False)
    codec = fit_codec(people.take(range(40)), 320, matcher="cosine")
    gallery, probes = people.features[40::2], people.features[41::2]
    signs = cosine_rank1(np.sign(gallery), probes)
    assert cosine_rank1(round_trip(codec, gallery), probes) > signs - 0.05 > 0.5


def test_a_large_set_is_sampled_with_its_pairs(monkeypatch):
    monkeypatch.setattr(codec_module, "_MAX_SAMPLES", 600)
    people = gaussian_identities(5000, 2, [9, 1], [1, 9], mixed=False)
    codec = fit_codec(people, 1)
    assert abs(codec.axes[0, 0]) > 0.9 and codec.bits[0] > 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_codec(PEOPLE, 0), "whole number of bytes"),
        (lambda: fit_codec(PEOPLE, 2.5), "whole number of bytes"),
        (lambda: fit_codec(PEOPLE, True), "whole number of bytes"),
        (lambda: fit_codec(PEOPLE, 4, matcher="hamming"), "euclidean or cosine"),
        (lambda: fit_codec(PEOPLE, 4, labels=PEOPLE.labels), "its own labels"),
        (lambda: fit_codec(PEOPLE.features, 4, labels=[1, 2]), "as many labels"),
        (lambda: fit_codec(replace(PEOPLE, masks=PEOPLE.features > 0), 4), "masks"),
        (lambda: fit_codec([1.0, 2.0], 4), "shape"),
        (lambda: fit_codec([[1.0, np.nan], [0, 1]], 4), "missing"),
        (lambda: fit_codec(np.ones((5, 3)), 4), "that differ"),
        (lambda: CODEC.encode(np.ones((2, 11))), "rows of 12 features"),
        (lambda: CODEC.encode(np.full((2, 12), np.inf)), "infinite"),
        (lambda: CODEC.decode(np.zeros((2, 5), np.uint8)), "rows of 4 bytes"),
        (lambda: CODEC.decode([[0, 0, 0, 256]]), "0 to 255"),
        (lambda: CODEC.decode([[0, 0, 0, 0.5]]), "0 to 255"),
        (lambda: replace(CODEC, n_bytes=3), "fit 3 bytes"),
        (lambda: replace(CODEC, bits=0 * CODEC.bits), "zeros must follow a 1"),
        (lambda: replace(CODEC, bits=np.r_[2, 0, CODEC.bits[2:]]), "zeros must follow a 1"),
        (lambda: replace(CODEC, unit_length="no"), "true or false"),
        (lambda: replace(CODEC, mean=[0.0]), "do not agree"),
        (lambda: replace(CODEC, scales=0 * CODEC.scales), "above zero"),
        (lambda: replace(CODEC, axes=np.nan * CODEC.axes), "finite"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
