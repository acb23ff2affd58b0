import json

import numpy as np
import pytest

from biocap_core import InputError, capacity_report
from biocap_core.capacity import dataset
from biocap_core.simulate.gaussian import DEMO_BETWEEN, gaussian_identities, true_information

PEOPLE = gaussian_identities(60, 3, np.geomspace(9, 0.5, 6))


@pytest.fixture
def saved(tmp_path):
    def save(features=PEOPLE.features, labels=PEOPLE.labels, name="set"):
        np.savez(tmp_path / name, features=features, labels=labels)
        return str(tmp_path / f"{name}.npz")

    return save


def test_the_demo_says_it_is_simulated_and_finds_its_known_information(tmp_path):
    capacity_report().save(tmp_path)
    results = json.loads((tmp_path / "results.json").read_text())
    (found,) = results["datasets"]
    assert results["simulated"] and "simulated" in results["answer"][0]
    assert (found["identities"], found["samples"], found["features"]) == (500, 2000, 32)
    assert found["held_out"]["nats"] == pytest.approx(true_information(DEMO_BETWEEN), rel=0.05)
    assert found["pca"].keys() >= {"nats_per_component", "shuffled", "crossing"}
    assert found["forecast"][-1].keys() == {"gallery", "rank1", "band", "extrapolated"}
    assert found["ica"]["converged"] != any("did not converge" in n for n in results["notes"])


def test_names_row_order_and_units_change_no_result(saved):
    rng = np.random.default_rng(0)
    rows = np.append(rng.permutation(PEOPLE.enrolled_rows), rng.permutation(PEOPLE.probe_rows))
    labels = rng.permutation(60)[PEOPLE.person][rows]
    one, other = (
        capacity_report(path).results["datasets"][0]
        for path in (saved(), saved(255 * PEOPLE.features[rows] + 3, labels, "other"))
    )
    for part, key in (("pca", "crossing"), ("ica", "nats_per_component"), ("held_out", "interval")):
        assert other[part][key] == pytest.approx(one[part][key])
    for matcher in ("euclidean", "plda"):  # An offset turns every vector, so cosine may move.
        assert other["matchers"][matcher]["forecast"] == one["matchers"][matcher]["forecast"]


def test_single_samples_are_left_out_of_the_models_and_duplicates_are_named(saved):
    features = np.vstack([PEOPLE.features, PEOPLE.features[4], np.ones(6)])
    results = capacity_report(saved(features, [*PEOPLE.labels, "1", "loner"])).results
    (left_out,) = results["left_out"]
    assert left_out["what"] == "set: person loner" and "only one sample" in left_out["why"]
    assert [set(group) for group in results["datasets"][0]["duplicates"]] == [
        {"sample 5 (of 1)", "sample 181 (of 1)"}
    ]
    assert "duplicate" in results["answer"][-1]


def test_what_cannot_be_computed_is_null_with_its_reason(saved, monkeypatch):
    monkeypatch.setattr(dataset, "MAX_ICA_WORK", 10)
    results = capacity_report(saved(PEOPLE.features[:15], PEOPLE.labels[:15])).results
    (found,), notes = results["datasets"], " ".join(results["notes"])
    assert found["pca"]["nats_per_component"] > 0
    assert found["held_out"]["nats"] is found["ica"]["shuffled"] is None
    assert "too few people" in notes and "ICA was skipped" in notes


def test_two_sets_are_compared_on_the_people_that_they_share(saved):
    noisy = PEOPLE.features + 2 * np.random.default_rng(1).normal(size=(180, 6))
    results = capacity_report([saved(noisy[:150], PEOPLE.labels[:150], "noisy"), saved()]).results
    (comparison,) = results["comparison"]
    assert (comparison["better"], comparison["shared_identities"]) == ("set", 50)
    assert "set is better than noisy" in results["answer"][0]


@pytest.mark.parametrize("prefix", ["", "stranger "])
def test_a_set_has_one_figure_in_its_own_row_and_in_a_comparison(saved, prefix):
    noisy = PEOPLE.features + np.random.default_rng(1).normal(size=(180, 6))
    results = capacity_report(
        [saved(), saved(noisy, np.char.add(prefix, PEOPLE.labels), "noisy")]
    ).results
    own = [one["held_out"]["nats"] for one in results["datasets"]]
    assert results["comparison"][0]["nats"] == pytest.approx(own, rel=1e-12)
    assert results["comparison"][0]["difference"] == pytest.approx(own[0] - own[1])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"data": 7}, "-r data"),
        ({"data": []}, "empty list"),
        ({"data": ""}, "is empty"),
        ({"resolution": "8x8"}, "without any data"),
        ({"components": 2.5}, "whole number"),
        ({"components": 99}, "cannot be more"),
        ({"target_rank1": 95}, "fraction"),
    ],
)
def test_a_bad_parameter_never_falls_back_to_the_demo(parameters, message):
    with pytest.raises(InputError, match=message):
        capacity_report(**parameters)
