"""The answer is about the user's recogniser, on all their people, whatever is odd about them."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_curve

from biocap_core import InputError, SampleSet, capacity_report, cmc, fusion_report
from biocap_core.app.study.row import rank1_of
from biocap_core.capacity import dataset, plda_fitting
from biocap_core.capacity.held_out import held_out_information
from biocap_core.capacity.outliers import outlying_rows
from biocap_core.evaluation.differences import Pairing
from biocap_core.evaluation.intervals import paired_gain
from biocap_core.matching import searches
from biocap_core.simulate.gaussian import gaussian_identities, true_information

PEOPLE = gaussian_identities(40, 4, np.full(8, 3.0), mixed=False)


def found_in(samples, **options):
    return capacity_report(samples, **options).results["datasets"][0]


def brute_force(samples, metric="cosine"):
    features, rows = samples.features, samples.probe_rows
    return -cdist(features[rows], features[samples.enrolled_rows], metric), samples.person[rows]


def joined(samples, features, labels):
    return SampleSet(np.vstack([samples.features, features]), np.append(samples.labels, labels))


def test_a_matcher_has_the_keys_and_figures_that_fuse_gives_its_scores():
    scores, mates = brute_force(PEOPLE, "euclidean")
    expected = fusion_report({"m": -scores}, truth=mates, distance="m").results["matchers"]["m"]
    found = found_in(PEOPLE, fmr=[0.01, 0.001, 0.0001])["matchers"]
    assert expected.keys() <= found["plda"].keys() == found["euclidean"].keys()
    for key in expected.keys() - {"verification", "forecast", "open_set"}:
        assert found["euclidean"][key] == expected[key], key
    for key, values in expected["open_set"].items():
        assert found["euclidean"]["open_set"][key] == pytest.approx(values)
    assert found["euclidean"]["forecast"][-1]["band"] == pytest.approx(
        expected["forecast"][-1]["band"]
    )
    point = found["euclidean"]["verification"]["fnmr_at_fmr"][0]
    fmr, hit_rate, _ = roc_curve((mates[:, None] == np.arange(40)).ravel(), scores.ravel())
    assert point["fnmr"] == pytest.approx(1 - hit_rate[fmr <= 0.01].max())
    assert (found["plda"]["gallery"], found["plda"]["verification"]["non_mated"]) == (8, 120 * 7)


def test_the_answer_is_about_the_matcher_that_the_user_names():
    report = capacity_report(PEOPLE, matcher="cosine")
    (found,) = report.results["datasets"]
    assert (list(found["matchers"]), found["recommended"]) == (["cosine"], "cosine")
    assert found["largest_gallery"] == found["matchers"]["cosine"]["largest_gallery"]
    assert "nats" not in report.answer
    assert "40 people" in report.answer and f"{cmc(*brute_force(PEOPLE))[0]:.1%}" in report.answer
    assert "160 samples of 40 people" in report.files(Path())["report.html"]


def test_plda_is_recommended_where_it_is_better_and_not_for_its_smaller_gallery():
    level = found_in(gaussian_identities(200, 3, np.ones(8), mixed=False))
    assert level["matchers"]["plda"]["rank1"] > level["matchers"]["euclidean"]["rank1"] + 0.1
    assert level["recommended"] != "plda"
    nuisance = gaussian_identities(200, 3, np.full(8, 2), np.geomspace(0.2, 50, 8), mixed=False)
    report = capacity_report(nuisance)
    assert report.results["datasets"][0]["recommended"] == "plda"
    assert "Among all 200 people" in report.answer and "groups of 40" in report.answer


def test_the_check_of_the_choice_removes_the_luck_of_the_best_of_several():
    sets = (gaussian_identities(20, 3, np.zeros(3), mixed=False, seed=seed) for seed in range(25))
    choices = [
        found_in(one, matcher=["cosine", "euclidean"], components=1)["choice"] for one in sets
    ]
    nested = np.mean([choice["nested_rank1"] for choice in choices])
    assert nested == pytest.approx(1 / 20, abs=0.015)
    assert np.mean([max(choice["rank1"].values()) for choice in choices]) > nested


def test_people_with_one_sample_are_rivals_in_the_gallery():
    strangers = 2 * np.random.default_rng(1).normal(size=(200, 8))
    crowd = joined(PEOPLE, strangers, [f"stranger {n}" for n in range(200)])
    cosine = found_in(crowd)["matchers"]["cosine"]
    assert (cosine["gallery"], cosine["rank1"]) == (240, pytest.approx(cmc(*brute_force(crowd))[0]))


def test_binary_codes_get_the_hamming_distance():
    codes = gaussian_identities(40, 3, np.ones(64), mixed=False)
    codes = replace(codes, features=codes.features > 0)
    found = found_in(codes, components=8)
    assert found["recommended"] == "hamming"
    assert found["matchers"]["hamming"]["rank1"] == pytest.approx(
        cmc(*brute_force(codes, "hamming"))[0]
    )


@pytest.mark.parametrize(
    ("rows", "factor"),
    [
        ([9], 255),
        ([8], 10),
        ([9], 1 / 255),
        ([3, 50, 90, 130, 141], [[6], [9], [14], [21], [30]]),
        (range(3, 160, 4), 100),
        (range(1, 160, 3), 100),
    ],
)
def test_rows_on_the_wrong_scale_are_named_and_spoil_no_model(rows, factor):
    features = PEOPLE.features.copy()
    features[list(rows)] *= factor
    report = capacity_report(replace(PEOPLE, features=features))
    (found,), clean = report.results["datasets"], found_in(PEOPLE)
    assert len(found["outliers"]) == len(rows) and f"sample {rows[0] + 1} " in report.answer
    assert found["held_out"]["nats"] == pytest.approx(clean["held_out"]["nats"], rel=0.25)
    assert found["matchers"]["cosine"]["rank1"] == clean["matchers"]["cosine"]["rank1"]


def test_plda_is_not_spared_the_bad_rows_that_the_other_matchers_search_with():
    easy, rng = (
        gaussian_identities(100, 4, np.full(16, 20.0), mixed=False),
        np.random.default_rng(0),
    )
    features, rows = easy.features.copy(), rng.choice(400, 20, replace=False)
    features[rows] = 400 * rng.normal(size=(20, 16))
    found = found_in(replace(easy, features=features))
    is_lost = (
        np.isin(easy.probe_rows, rows)
        | np.isin(easy.enrolled_rows, rows)[easy.person[easy.probe_rows]]
    )
    assert found["matchers"]["plda"]["probes"] == 300 and found["recommended"] != "plda"
    assert found["matchers"]["plda"]["rank1"] == pytest.approx(1 - is_lost.mean(), abs=0.02)


def test_zero_vectors_and_packed_bits_are_named_for_what_they_are():
    features = PEOPLE.features.copy()
    features[[1, 6]] = 0
    answer = capacity_report(replace(PEOPLE, features=features)).answer
    assert "vector of zeros" in answer and "duplicate" not in answer
    bits = gaussian_identities(20, 3, np.ones(128), mixed=False)
    packed = replace(bits, features=np.packbits(bits.features > 0, axis=1))
    with pytest.raises(InputError, match="packed.*--matcher hamming"):
        capacity_report(packed, components=2)


def test_one_wild_value_is_found_among_larger_features():
    features = PEOPLE.features * np.geomspace(0.01, 1000, 8)
    features[17, 0] = 9.99
    assert np.flatnonzero(outlying_rows(features)).tolist() == [17]


@given(st.integers(0, 999), st.integers(4, 300), st.integers(8, 64))
def test_ordinary_and_heavy_tailed_features_have_no_outliers(seed, rows, length):
    rng, shape = np.random.default_rng(seed), (rows, length)
    normal = rng.normal(size=shape)
    for features in (normal, rng.laplace(size=shape), np.maximum(normal, 0), normal > 0):
        assert not outlying_rows(features).any()


def test_one_person_with_most_of_the_samples_counts_once():
    easy = gaussian_identities(29, 3, np.full(8, 40.0), mixed=False)
    uneven = joined(easy, 6 * np.random.default_rng(1).normal(size=(400, 8)), ["many"] * 400)
    report = capacity_report(uneven, matcher=["cosine", "plda"])
    (found,), (scores, mates) = report.results["datasets"], brute_force(uneven)
    hits = pd.Series(scores.argmax(axis=1) == mates)
    by_person, cosine = hits.groupby(mates).mean().mean(), found["matchers"]["cosine"]
    assert (cosine["rank1"], cosine["rank1_by_person"]) == pytest.approx((hits.mean(), by_person))
    assert found["held_out"]["rank1"] > 0.85 and hits.mean() < 0.3
    assert re.search(
        f"{by_person:.1%} of searches.* counts each person once.*{hits.mean():.1%}", report.answer
    )
    assert [p["rank1"] for p in found["forecast"] if p["gallery"] == 30] == [
        pytest.approx(by_person)
    ]


@pytest.mark.parametrize("people", [2, 8, 10])
def test_a_few_people_get_their_figure_and_a_cannot_tell(people):
    report = capacity_report(gaussian_identities(people, 3, np.full(32, 20.0), mixed=False))
    (found,) = report.results["datasets"]
    assert found["matchers"]["cosine"]["rank1"] == 1 and found["recommended"] == "cosine"
    assert "100.0%" in report.answer and "cannot tell" in report.answer


def test_noise_is_not_called_identity_nor_its_absence():
    answer = capacity_report(gaussian_identities(40, 3, np.zeros(8), mixed=False)).answer
    assert "cannot tell" in answer and "no identity" not in answer


def test_plda_alone_on_too_few_people_names_another_matcher():
    with pytest.raises(InputError, match="--matcher cosine"):
        capacity_report(PEOPLE.take(PEOPLE.person < 8), matcher="plda")


def test_a_large_set_samples_its_probes_and_says_so(monkeypatch):
    samples = gaussian_identities(100, 9, np.full(8, 3.0), mixed=False)
    monkeypatch.setattr(searches, "MAX_COMPARISONS", 100 * 300)
    monkeypatch.setattr(searches, "FEWEST_PROBES", 10)
    report = capacity_report(samples, matcher="cosine")
    cosine = report.results["datasets"][0]["matchers"]["cosine"]
    low, high = cosine["rank1_interval"]
    assert cosine["probes"] == 300 and low < cmc(*brute_force(samples))[0] < high
    assert "random sample" in report.answer and "300 of the 800" in str(report.results["notes"])


def test_wide_features_bound_the_cost_of_ica_unless_components_are_given(monkeypatch):
    monkeypatch.setattr(dataset, "ICA_COMPONENTS_OF_IMAGES", 5)
    wide = gaussian_identities(9, 2, np.ones(600), mixed=False)
    bounded, five, whole = (found_in(wide, components=n) for n in (None, 5, 8))
    assert (bounded["components"], bounded["ica"]["components"], whole["ica"]["components"]) == (
        8,
        5,
        8,
    )
    assert bounded["ica"]["noise_variance"] == pytest.approx(five["ica"]["noise_variance"])


def test_a_pca_of_some_of_the_samples_leaks_nothing(monkeypatch):
    monkeypatch.setattr(plda_fitting, "SAMPLES_FOR_PCA", (80, 80))
    monkeypatch.setattr(plda_fitting, "MAX_DIMENSION", 32)
    between = np.append(np.full(6, 60.0), np.zeros(294))
    samples = gaussian_identities(100, 3, between, mixed=False)
    spoiled = samples.features.copy()
    spoiled[samples.person == 0] *= -3
    before, after = (
        held_out_information(one, folds=samples.person % 5)
        for one in (samples, replace(samples, features=spoiled))
    )
    assert after.by_person[5::5] == pytest.approx(before.by_person[5::5], abs=1e-4)
    assert before.nats.value == pytest.approx(true_information(between), rel=0.15)


def test_the_better_identifier_wins_though_it_holds_fewer_nats():
    # The nats come from PLDA, which finds the quiet features. The user's matcher does not.
    sets = {
        "rich": gaussian_identities(150, 3, np.ones(8), np.geomspace(0.01, 30, 8)),
        "plain": gaussian_identities(150, 3, np.full(8, 2.0)),
    }
    report = capacity_report(sets, matcher="euclidean")
    (comparison,) = report.results["comparison"]
    expected = [cmc(*brute_force(one, "euclidean"))[0] for one in sets.values()]
    assert comparison["rank1"] == pytest.approx(expected)
    assert (comparison["more_nats"], comparison["better"]) == ("rich", "plain")


def test_a_smaller_set_does_not_win_by_its_smaller_gallery():
    small, large = (
        gaussian_identities(n, 3, np.full(8, 2.0), mixed=False, seed=n) for n in (8, 400)
    )
    large = replace(large, labels=np.char.add("other ", large.labels))
    results = capacity_report({"small": small, "large": large}, matcher="cosine").results
    (comparison,) = results["comparison"]
    assert (comparison["gallery"], comparison["paired"], comparison["better"]) == (8, False, None)
    assert comparison["nats"] is None and "nats of small and large" in str(results["notes"])


def record(hits, people):
    return pd.DataFrame({"hits": hits, "probes": 1.0}).groupby(people).sum()


def gain_between(first, second):
    return Pairing({0: rank1_of(first), 1: rank1_of(second)}, seed=0).difference(0, 1)


def test_the_gain_between_sets_of_the_same_people_is_the_paired_gain():
    one, other = np.random.default_rng(0).random((2, 400)) < [[0.8], [0.7]]
    people = np.arange(400) // 4
    found = gain_between(record(one, people), record(other, people))
    expected = paired_gain(one * 1.0, other * 1.0, people)
    assert (found.value, *found.interval) == pytest.approx(
        (expected.value, *expected.interval), abs=0.008
    )


@pytest.mark.parametrize("shared", [0, 30, 60])
def test_its_interval_covers_the_truth_however_many_people_are_shared(shared):
    rng, covered = np.random.default_rng(shared), []
    groups = np.arange(60).repeat(3), np.arange(60 - shared, 160 - shared).repeat(2)
    for _ in range(200):
        ease = rng.beta(1.4, 0.6, 160)
        one, other = (
            record(rng.random(len(g)) < ease[g] * x, g)
            for g, x in zip(groups, (1, 0.9), strict=True)
        )
        low, high = gain_between(one, other).interval
        covered.append(low < 0.7 - 0.63 < high)
    assert 0.91 <= np.mean(covered) <= 0.99


def test_a_note_that_holds_for_some_matchers_names_them():
    notes = capacity_report({"set": PEOPLE}).results["notes"]
    counts = {note.split(":")[0]: note for note in notes if "An FMR of 0.0001" in note}
    # 120 probes meet 39 other people, or the 7 others of their fifth.
    assert counts.keys() == {"set, for cosine and euclidean", "set, for plda"}
    assert counts["set, for cosine and euclidean"].endswith(f"there are {120 * 39:,}.")
    assert counts["set, for plda"].endswith(f"there are {120 * 7}.")
    assert sum(note.startswith("set: An FPIR of 0.01 takes") for note in notes) == 1
