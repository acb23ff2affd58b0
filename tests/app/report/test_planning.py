"""The plans in the reports, against searches that are written out in NumPy."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from biocap_core import InputError, capacity_report, fusion_report, load_codec, load_model
from biocap_core.planning import codec_spectrum, template_size
from biocap_core.simulate.tails import TailWorld

RNG = np.random.default_rng(0)
PERSON, TURN = np.divmod(np.arange(240), 4)
FEATURES = RNG.normal(size=(60, 12))[PERSON] + 0.8 * RNG.normal(size=(240, 12))


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planned")
    options = {"matcher": "euclidean", "pool": "mean", "template_bytes": [3, 12]}
    report = capacity_report(FEATURES, labels=PERSON, **options)
    report.save(folder)
    return report.results["datasets"][0], folder


def test_each_persons_first_samples_in_the_file_are_enrolled(planned):
    points = planned[0]["enrolment"]
    assert [point["predicted"] for point in points] == [False] * 3 + [True] * 2
    for count, point in enumerate(points[:3], start=1):
        means = FEATURES.reshape(60, 4, 12)[:, :count].mean(axis=1)
        firsts = cdist(FEATURES[TURN == 3], means).argmin(axis=1)
        assert (point["samples"], point["rank1"]) == (count, np.mean(firsts == np.arange(60)))
    assert "a model&#39;s prediction" in (planned[1] / "report.html").read_text()


@pytest.mark.parametrize("options", [{}, {"enrol": 2}, {"pool": "mean"}])
def test_under_apart_no_sample_from_the_probes_session_is_enrolled(tmp_path, options):
    session = np.minimum(TURN, 1)
    features = FEATURES[4 * PERSON + session] + 0.1 * np.random.default_rng(1).normal(
        size=(240, 12)
    )
    table = pd.DataFrame(features).add_prefix("e").assign(subject=PERSON, session=session)
    table.to_csv(tmp_path / "sessions.csv", index=False)
    report = capacity_report(
        tmp_path / "sessions.csv", matcher="euclidean", apart="session", **options
    )
    first, *others = report.results["datasets"][0]["enrolment"]
    probes = options.get("enrol", 1) <= TURN
    firsts = cdist(features[probes], features[TURN == 0]).argmin(axis=1)
    assert first["rank1"] == pytest.approx(np.mean(firsts == PERSON[probes]))
    assert all(point["predicted"] for point in others)


def test_the_page_says_when_the_width_holds_a_codec_back(planned, tmp_path, monkeypatch):
    for module in (codec_spectrum, template_size):
        monkeypatch.setattr(module, "MAX_COMPLETED_FEATURES", 100)
    rng = np.random.default_rng(1)
    features = rng.normal(size=(60, 400))[PERSON] + 2 * rng.normal(size=(240, 400))
    capacity_report(features, labels=PERSON, matcher="cosine").save(tmp_path)
    pages = [(folder / "report.html").read_text() for folder in (tmp_path, planned[1])]
    assert ["keeps only the directions" in page for page in pages] == [True, False]


def test_a_saved_codec_codes_at_its_size_and_a_larger_one_errs_less(planned):
    found, folder = planned
    files = {size["bytes"]: size["codec"] for size in found["template_size"] if size["codec"]}
    assert files == {3: "codec-3.json", 12: "codec-12.json"}
    errors = []
    for size, name in files.items():
        codec = load_codec(folder / name)
        codes = codec.encode(FEATURES)
        assert codes.shape == (240, size) and codes.dtype == np.uint8
        errors.append(np.mean((codec.decode(codes) - FEATURES) ** 2) / FEATURES.var())
    # Rate-distortion theory allows 2^(-2R) at R bits a feature.
    assert errors[0] < 3 * 2.0**-4 and errors[1] < 0.001


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 2}, "upgrade biocap"), ({"bits": [99]}, "is not a codec")],
)
def test_a_codec_that_cannot_be_read_is_refused(planned, tmp_path, change, message):
    document = json.loads((planned[1] / "codec-3.json").read_text())
    (tmp_path / "codec.json").write_text(json.dumps(document | change))
    with pytest.raises(InputError, match=message):
        load_codec(tmp_path / "codec.json")


def test_a_codec_that_was_asked_for_and_cannot_be_made_is_a_stop():
    with pytest.raises(InputError, match="--template-bytes: a codec is for embeddings"):
        capacity_report(
            FEATURES @ RNG.normal(size=(12, 99)) > 0,
            labels=PERSON,
            matcher="hamming",
            template_bytes=1,
        )
    results = capacity_report(FEATURES[:60], labels=PERSON[:60], matcher="cosine").results
    assert results["datasets"][0]["template_size"] is None
    assert any("Smaller templates were not tried: too few" in note for note in results["notes"])


def test_a_very_large_gallery_is_shown_as_a_model_and_never_deployed(tmp_path):
    pilot = TailWorld(np.eye(4)).searches(people=200)
    report = fusion_report(pilot, forecast_gallery=[100, 10**6], fpir=0.02)
    report.save(tmp_path)
    near, far = report.results["large_gallery"]
    assert (near["beyond_reach"], far["beyond_reach"]) == (False, True)
    assert far["fmr"] == pytest.approx(1 - 0.98**1e-6)
    assert far["dependence"] > 0.8  # These are independent, and 200 people measure that to 0.1.
    assert far["band"][0] <= far["fnir"] <= far["band"][1]
    assert far["false_alarms"] == pytest.approx(0.02 * 10**6, rel=0.05)
    page = (tmp_path / "report.html").read_text()
    assert "This is a model" in page and "FNIR among 1,000,000" in page
    assert "FNIR among 100 " not in page
    sizes = [size for size, _ in load_model(tmp_path / "model.json").operating_point.by_gallery]
    assert max(sizes, default=0) < 10**5


def test_the_sizes_asked_for_are_told_below_the_answer(planned):
    rank1 = {size["bytes"]: size["rank1"] for size in planned[0]["template_size"]}
    page = (planned[1] / "report.html").read_text(encoding="utf-8")
    assert f"{rank1[3]:.1%} at 3 bytes and {rank1[12]:.1%} at 12 bytes" in page
