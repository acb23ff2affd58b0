"""Stated protocols for samples, against a search that is written out in NumPy."""

import struct

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_curve

from biocap_core import InputError, SampleSet, capacity_report, fusion_report, load_model
from biocap_core import read_samples as read
from biocap_core.matching import gallery
from biocap_core.matching.searches import score_samples, search_accuracy

RNG = np.random.default_rng(0)
PERSON = np.repeat(np.arange(24), 5)
TURN = np.tile(np.arange(5), 24)
NAMES = np.array([f"who{n}" for n in PERSON])
FEATURES = (RNG.normal(size=(24, 9))[PERSON] + 0.9 * RNG.normal(size=(120, 9))).round(4)
STRANGERS = 1.3 * RNG.normal(size=(50, 9))
TABLE = pd.DataFrame(FEATURES).add_prefix("v").assign(subject=NAMES)
IDS = np.char.add(np.char.add(NAMES, "_"), TURN.astype(str))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rank1(distances, probe_people, entry_people):
    """Over the probes that have a mate. No two distances tie, and infinity is not compared."""
    is_mate = (np.array(probe_people)[:, None] == np.array(entry_people)) & (distances < np.inf)
    return is_mate[np.arange(len(distances)), distances.argmin(axis=1)][is_mate.any(axis=1)].mean()


def expected(is_enrolled, is_probe):
    distances = cdist(FEATURES[is_probe], FEATURES[is_enrolled], "cosine")
    return pytest.approx(rank1(distances, NAMES[is_probe], NAMES[is_enrolled]))


def by_capacity(data, **options):
    return capacity_report(data, matcher="cosine", **options).results["datasets"][0]["matchers"][
        "cosine"
    ]


def by_fuse(data, **options):
    return next(iter(fusion_report(data, samples=True, **options).results["matchers"].values()))


both_reports = pytest.mark.parametrize("measured", [by_capacity, by_fuse])


@both_reports
def test_a_gallery_in_a_file_in_a_column_or_in_paired_arrays(measured):
    # The first four people are strangers, and the last four are for training.
    is_enrolled, is_probe = (TURN > 2) & (PERSON >= 4) & (PERSON < 20), (TURN <= 2) & (PERSON < 20)
    sides = np.select([is_enrolled, is_probe], ["Enrolment", "Query"], "train")
    paired = {
        f"{name}_{side}": values[rows]
        for side, rows in (("gallery", is_enrolled), ("probe", is_probe))
        for name, values in (("feat", FEATURES), ("pid", PERSON))
    }
    savemat("paired.mat", paired)
    ways = [
        measured(TABLE[is_probe], gallery=TABLE[is_enrolled].iloc[:, ::-1]),
        measured(TABLE.assign(subset=sides)),
        measured(TABLE.assign(usage_of_row=sides), column="side=usage_of_row"),
        measured(FEATURES, labels=pd.DataFrame({"person": NAMES, "split": sides})),
        measured("paired.mat"),
    ]
    for found in ways:
        assert found["rank1"] == expected(is_enrolled, is_probe)
        assert (found["verification"]["mated"], found["verification"]["non_mated"]) == (96, 1824)


@both_reports
def test_several_enrolled_samples_by_their_best_and_by_their_mean(measured):
    assert measured(TABLE, enrol=3)["rank1"] == expected(TURN < 3, TURN >= 3)
    unit = FEATURES / np.linalg.norm(FEATURES, axis=1, keepdims=True)
    distances = cdist(FEATURES[TURN >= 3], unit.reshape(24, 5, 9)[:, :3].mean(axis=1), "cosine")
    by_mean = rank1(distances, PERSON[TURN >= 3], range(24))
    assert measured(TABLE, enrol=3, pool="mean")["rank1"] == pytest.approx(by_mean)


@both_reports
def test_distractors_in_a_file_or_by_their_label_are_each_another_person(measured):
    entries = np.vstack([FEATURES[TURN == 0], STRANGERS])
    right = rank1(cdist(FEATURES[TURN > 0], entries, "cosine"), PERSON[TURN > 0], range(74))
    labelled = pd.concat(
        [pd.DataFrame(STRANGERS).add_prefix("v").assign(subject="distractor"), TABLE]
    )
    assert measured(TABLE, distractors=STRANGERS)["rank1"] == pytest.approx(right)
    assert measured(labelled)["rank1"] == pytest.approx(right)


@settings(max_examples=15)
@given(seed=st.integers(0, 999), is_large=st.booleans())
def test_any_gallery_with_settings_and_failures_matches_a_search_by_hand(seed, is_large):
    rng = np.random.default_rng(seed)
    is_enrolled, is_failed = rng.random(120) < 0.4, rng.random(120) < 0.1
    camera = rng.choice(["door", "desk"], 120)
    samples = SampleSet(
        FEATURES, NAMES, is_enrolled=is_enrolled, settings=camera, is_failed=is_failed
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gallery, "MOST_SCORES_KEPT", 0 if is_large else 10**6)
        scores = score_samples(samples, "euclidean")
        accuracy = search_accuracy(samples, "euclidean")
    pairs = np.ix_(~is_enrolled, is_enrolled)
    is_mate = (NAMES[:, None] == NAMES)[pairs]
    is_barred = is_mate & (camera[:, None] == camera)[pairs]
    distances = cdist(FEATURES, FEATURES)[pairs]
    distances[is_barred | (is_failed[:, None] | is_failed)[pairs]] = np.inf
    has_mate = (is_mate & ~is_barred).any(axis=1)
    hits = is_mate[np.arange(len(is_mate)), distances.argmin(axis=1)] & (
        distances.min(axis=1) < np.inf
    )
    assert (scores.mates >= 0).tolist() == has_mate.tolist()
    assert accuracy.rank1.value == pytest.approx(hits[has_mate].mean())
    assert accuracy.verification.mated == np.sum(is_mate & ~is_barred)
    assert accuracy.verification.non_mated == np.sum(~is_mate)


def test_a_sample_that_one_input_lacks_is_its_failure_whichever_input_is_first():
    whole = TABLE.assign(id=IDS)
    short = whole[RNG.random(120) < 0.8]
    is_there = np.isin(IDS, short.id)
    distances = cdist(FEATURES[TURN > 0], FEATURES[TURN == 0], "cosine")
    distances[:, ~is_there[TURN == 0]] = np.inf
    hits = (distances.argmin(axis=1) == PERSON[TURN > 0]) & is_there[TURN > 0]
    matchers = fusion_report({"short": short, "whole": whole}, samples=True).results["matchers"]
    assert matchers["short"]["rank1"] == pytest.approx(hits.mean())
    assert matchers["whole"]["rank1"] == expected(TURN == 0, TURN > 0)


@pytest.mark.parametrize("pool", ["best", "mean"])
def test_a_model_enrols_new_people_as_in_training(pool):
    fusion_report({"face": TABLE}, samples=True, enrol=2, pool=pool, matcher="euclidean").save(
        "out"
    )
    lists = (model := load_model("out/model.json")).rank(model.score_samples(TABLE), 1)
    enrolled = FEATURES.reshape(24, 5, 9)[:, :2]
    entries = enrolled.mean(axis=1) if pool == "mean" else enrolled.reshape(48, 9)
    nearest = cdist(FEATURES[TURN >= 2], entries).min(axis=1)
    assert -lists.fused_score.to_numpy() == pytest.approx(nearest)


@pytest.mark.parametrize(
    ("measured", "named"),
    [(by_capacity, {"pattern": "{person}_*"}), (by_fuse, {"pattern": "{person}_*"}), (by_fuse, {})],
)
def test_a_list_of_trials_is_scored_pair_by_pair(measured, named):
    first, second = np.triu_indices(120, 1)
    chosen = (PERSON[first] == PERSON[second]) | (RNG.random(len(first)) < 0.05)
    first, second = first[chosen], second[chosen]
    is_mated = PERSON[first] == PERSON[second]
    key = pd.DataFrame({"enrol": IDS[first], "test": IDS[second], "label": is_mated.astype(int)})
    key.to_csv("key.csv", index=False)
    table = TABLE.drop(columns="subject").assign(file=np.char.add(IDS, ".wav"))
    found = measured(table, truth="key.csv", **named)
    fmr, hits, _ = roc_curve(is_mated, -cdist(FEATURES, FEATURES, "cosine")[first, second])
    assert found["rank1"] is None and found["verification"]["mated"] == 240
    assert found["verification"]["eer"] == pytest.approx(
        np.interp(0, fmr + hits - 1, fmr), abs=0.005
    )


def test_capacity_compares_inputs_on_a_list_of_trials_and_says_how_it_read_them(tmp_path):
    first, second = np.triu_indices(120, 1)
    key = pd.DataFrame({"enrol": IDS[first], "test": IDS[second]})
    key.assign(label=PERSON[first] == PERSON[second]).to_csv("key.csv", index=False)
    good = TABLE.assign(file=IDS)
    poor = good.assign(**{f"v{n}": RNG.normal(size=120) for n in range(6)})
    report = capacity_report({"poor": poor, "good": good}, truth="key.csv", per_probe=True)
    report.save("out")
    results = report.results
    assert {c["rate"]: c["better"] for c in results["comparisons"]}["eer"] == "good"
    assert "take good" in report.answer and "key.csv" in results["inputs"]
    assert [list(data["matchers"]) for data in results["datasets"]] == [["cosine", "euclidean"]] * 2
    protocol = results["read_as"][0]
    assert protocol["mates"] == "truth" and protocol["reading"]["trials"]
    assert protocol["files"][-1]["roles"]["mated"] == ["label"]
    page = (tmp_path / "out/report.html").read_text()
    assert page.index("Read as: A list of 1:1 trials.") < page.index('id="answer"')
    with pytest.raises(InputError, match="capacity needs the person in each sample"):
        capacity_report(good.drop(columns="subject"), truth="key.csv")


def test_lfw_on_its_own_pairs_and_with_its_people_of_one_image_as_distractors(public_data):
    folder = public_data("lfw")
    for matcher, eer in (("euclidean", 0.0210), ("cosine", 0.0233)):
        found = by_fuse(folder / "all.npz", truth=folder / "pairs.txt", matcher=matcher)
        assert found["verification"]["eer"] == pytest.approx(eer, abs=5e-5)
    faces = read(folder / "all.npz")
    is_single = np.bincount(faces.person)[faces.person] == 1
    found = by_fuse(
        faces.take(~is_single), distractors=faces.features[is_single], matcher="euclidean"
    )
    assert found["rank1"] == pytest.approx(0.75842, abs=5e-6)


BITS = (RNG.random((24, 128)) < 0.5)[PERSON] ^ (RNG.random((120, 128)) < 0.33)
VALID = RNG.random((120, 128)) < 0.7


def hamming_by_hand(valid):
    both = valid[TURN > 0, None] & valid[TURN == 0]
    return np.sum((BITS[TURN > 0, None] != BITS[TURN == 0]) & both, axis=2) / both.sum(axis=2)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.int32, np.uint64])
@pytest.mark.parametrize("has_masks", [False, True])
def test_bits_packed_or_not_count_only_where_both_are_valid(dtype, has_masks):
    arrays = {"iris": BITS, "iris_mask": VALID} if has_masks else {"iris": BITS}
    if dtype is not bool:
        arrays = {name: np.packbits(bits, axis=1).view(dtype) for name, bits in arrays.items()}
    np.savez("codes.npz", y=PERSON, **arrays)
    report = fusion_report("codes.npz", samples=True, matcher="hamming")
    right = hamming_by_hand(VALID | (not has_masks))
    for scores in (report.findings.scores, report.model.score_samples("codes.npz")):
        assert scores.matchers[0].values[:] == pytest.approx(right)


def test_other_ways_to_keep_the_same_samples():
    def ark(name, vector):
        return f"{name} \0BDV \x04".encode() + struct.pack("<i9d", 9, *vector)

    with open("vectors.ark", "wb") as file:
        file.write(b"".join(map(ark, IDS, FEATURES)))
    texts = [str, lambda row: str(row.tolist()), lambda row: " ".join(map(str, row))]
    for place, text in enumerate(texts):
        pd.DataFrame({"person": NAMES, "code": map(text, FEATURES)}).to_csv(f"{place}.csv")
    savemat("stack.mat", {"images": FEATURES.T.reshape(3, 3, 120), "gnd": NAMES.astype(object)})
    ways = [
        read("vectors.ark", pattern="{person}_*"),
        *(read(f"{place}.csv") for place in range(len(texts))),
        read("stack.mat"),
        read(FEATURES.T, labels=NAMES, transpose=True),
    ]
    for samples in ways:
        assert samples.labels.tolist() == NAMES.tolist()
        assert samples.features == pytest.approx(FEATURES)


def test_each_sheet_is_an_input_unless_the_two_are_a_gallery_and_its_probes():
    with pd.ExcelWriter("both.xlsx") as workbook:
        TABLE.to_excel(workbook, sheet_name="face", index=False)
        TABLE.iloc[:, 3:].to_excel(workbook, sheet_name="voice", index=False)
    assert list(fusion_report("both.xlsx", samples=True).results["matchers"]) == ["face", "voice"]
    with pd.ExcelWriter("sides.xlsx") as workbook:
        TABLE[TURN < 3].to_excel(workbook, sheet_name="Probes", index=False)
        TABLE[TURN >= 3].to_excel(workbook, sheet_name="Gallery", index=False)
    assert by_fuse("sides.xlsx")["rank1"] == expected(TURN >= 3, TURN < 3)


def test_a_flag_may_say_which_samples_are_enrolled_and_a_box_is_no_part_of_an_embedding():
    table = pd.DataFrame({"subject": NAMES, "embedding": list(FEATURES), "is_query": TURN < 3})
    table["bbox"] = list(90 * RNG.random((120, 4)))
    assert by_fuse(table)["rank1"] == expected(TURN >= 3, TURN < 3)


def test_a_side_that_is_left_or_right_is_no_protocol_and_two_copies_are_a_warning():
    hands = TABLE.assign(side=np.where(TURN % 2, "left", "right"))
    assert by_fuse(hands)["rank1"] == expected(TURN == 0, TURN > 0)
    assert "duplicate" in fusion_report(pd.concat([TABLE, TABLE[:2]]), samples=True).answer


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"enrol": 5}, "smaller --enrol"),
        ({"gallery": TABLE.assign(subject=np.char.add("x", NAMES))}, "no probe has a mate"),
        ({"distractors": STRANGERS[:, :4]}, "has 4 features"),
        ({"enrol": 2, "matcher": "plda"}, "cannot keep a stated gallery"),
    ],
)
def test_a_protocol_that_cannot_be_kept_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        capacity_report(TABLE, **options)


def test_parquet_parts_are_one_table_as_a_folder_and_stop_as_several_inputs(tmp_path):
    (tmp_path / "faces").mkdir()
    for part in range(3):
        TABLE[40 * part : 40 * part + 40].to_parquet(f"faces/chunk_{part}.parquet", index=False)
    assert by_capacity("faces")["rank1"] == expected(TURN == 0, TURN > 0)
    with pytest.raises(InputError, match="give their folder 'faces'.*--accept parts"):
        capacity_report("faces/*.parquet")


def test_a_box_kept_as_text_and_the_masks_of_images_never_become_features():
    boxes = [str(box) for box in RNG.integers(300, size=(120, 4)).tolist()]
    hands = TABLE.set_axis([*"abcdefghi", "subject"], axis=1).assign(box=boxes)
    assert read(hands).features == pytest.approx(FEATURES)
    images = RNG.integers(256, size=(120, 6, 5), dtype=np.uint8)
    np.savez("eyes.npz", images=images, masks=images > 50, labels=PERSON)
    with pytest.raises(InputError, match="has masks.*--column ignore="):
        capacity_report("eyes.npz")
    assert read("eyes.npz", column="ignore=masks").image_shape == (6, 5)


def test_paired_arrays_of_two_lengths_are_refused():
    np.savez(
        "pairs.npz", gallery_f=FEATURES, query_f=FEATURES[:, :5], gallery_y=PERSON, query_y=PERSON
    )
    with pytest.raises(InputError, match="the pair of arrays 'f'"):
        read("pairs.npz")
