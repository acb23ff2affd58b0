"""Files as pandas, NumPy and spreadsheets leave them, each against the numbers that were saved."""

import numpy as np
import pandas as pd
import pytest

from biocap_core import InputError, fusion_report, read_samples, read_scores
from biocap_core.app.inputs import read_searches_or_trials
from biocap_core.app.options.commands import FusionOptions
from biocap_core.app.options.inputs import ScoreOptions
from biocap_core.app.sample_inputs import scores_of_samples

RNG = np.random.default_rng(4)
MATRIX = (RNG.normal(size=(8, 8)) + 2 * np.eye(8)).round(4)
LABELS = np.arange(120) % 3 == 0
SCORES = (RNG.normal(size=120) + 2 * LABELS).round(4)
FEATURES = RNG.normal(size=(24, 16)).round(4)
PEOPLE = np.repeat(list("abcdef"), 4)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def long_table(ids=tuple("abcdefgh")):
    pairs = {"probe": np.repeat(ids, 8), "gallery": np.tile(ids, 8), "score": MATRIX.ravel()}
    return pd.DataFrame(pairs)


def assert_search(scores):
    assert scores.mates.tolist() == list(range(8))
    np.testing.assert_allclose(scores.stacked()[0], MATRIX)


def assert_trials(source, **options):
    rates = next(iter(fusion_report(source, **options).results["matchers"].values()))[
        "verification"
    ]
    errors = [max(np.mean(cut > SCORES[LABELS]), np.mean(cut <= SCORES[~LABELS])) for cut in SCORES]
    assert (rates["mated"], rates["non_mated"]) == (40, 80)
    assert rates["eer"] == pytest.approx(min(errors), abs=0.02)


@pytest.mark.parametrize("header", [False, True, ["score"]])
@pytest.mark.parametrize("marks", [{}, {"sep": ";", "decimal": ","}])
def test_one_column_of_scores(header, marks):
    for path, scores in (("a.csv", SCORES[LABELS]), ("b.csv", SCORES[~LABELS])):
        pd.Series(scores).to_csv(path, index=False, header=header, **marks)
    assert_trials("a.csv", non_mated="b.csv")


def test_scores_on_one_line():
    np.savetxt("a.txt", [SCORES[LABELS]])
    np.savetxt("b.txt", [SCORES[~LABELS]])
    assert_trials("a.txt", non_mated="b.txt")


def test_scores_beside_their_labels_in_an_array_or_under_any_names():
    assert_trials(np.column_stack([SCORES, LABELS]))
    pd.DataFrame({"face": SCORES, "voice": SCORES + 1, "y_true": 1 * LABELS}).to_csv("s.csv")
    assert_trials("s.csv")


@pytest.mark.parametrize("name", ["same", "genuine", "mated"])
def test_a_keys_heading_that_could_be_a_label_is_no_trial(name):
    pairs = pd.DataFrame({"img1": range(120), "img2": range(500, 620)})
    pairs.assign(**{name: 1 * LABELS}).to_csv("key.csv", index=False)
    pairs.assign(score=(1e4 * SCORES).round().astype(int)).to_csv(
        "s.txt", sep=" ", header=False, index=False
    )
    assert_trials("s.txt", truth="key.csv")


@pytest.mark.parametrize("ids", [range(1, 9), list("abcdefgh")])
def test_a_matrix_with_an_index_before_its_ids(ids):
    pd.DataFrame(MATRIX, pd.Index(ids, name="probe"), ids).reset_index().to_csv("s.csv")
    assert_search(read_scores("s.csv"))


def test_a_truth_whose_blanks_made_floats_of_its_numbers():
    long_table(range(8)).assign(probe=lambda table: table.probe + 100).to_csv("s.csv", index=False)
    pd.DataFrame({"probe": range(100, 108), "mate": [*range(7), None]}).to_csv("t.csv", index=False)
    assert read_scores("s.csv", truth="t.csv").mates.tolist() == [*range(7), -1]


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(model="net", batch=np.arange(64) // 16, k=np.arange(64) % 5),
        lambda table: table.rename(columns={"gallery": "template"}),
        lambda table: table.rename(columns={"gallery": "model"}),
        lambda table: table.assign(query_label=table.probe, ref_label=table.gallery),
    ],
)
def test_usual_columns_beside_the_scores(change):
    assert_search(read_scores(change(long_table())))


def test_one_column_may_say_whose_score_each_row_is():
    both = pd.concat(
        [long_table().assign(system=name, score=MATRIX.ravel() + n) for n, name in enumerate("xy")]
    )
    scores = read_scores(both.sample(frac=1, random_state=0))
    assert scores.names == ("x", "y")
    np.testing.assert_allclose(scores.stacked(), [MATRIX, MATRIX + 1])


def test_a_lone_column_of_distances_may_be_named_by_its_heading():
    table = long_table().drop(columns="score").assign(HD=-MATRIX.ravel())
    assert_search(read_scores(table, distance="HD"))


def test_sides_that_each_count_from_0_are_different_samples():
    table = long_table(range(8)).assign(
        probe_subject=lambda t: t.probe // 2, gallery_subject=lambda t: t.gallery // 2
    )
    scores = RNG.normal(size=(8, 8)) + 2 * np.kron(np.eye(4), np.ones((2, 2)))
    found = read_scores(table.assign(score=scores.ravel())).stacked()[0]
    np.testing.assert_allclose(found, scores.reshape(8, 4, 2).max(axis=2))


def test_a_pattern_that_makes_one_person_of_everybody_is_refused_with_one_that_does_not():
    table = pd.DataFrame(FEATURES).assign(file=[f"data/{p}/{n}.jpg" for n, p in enumerate(PEOPLE)])
    with pytest.raises(InputError, match="makes one person, 'data'") as stop:
        read_samples(table, pattern="{person}/*")
    pattern = str(stop.value).rpartition("--pattern ")[2].strip("'\"")
    assert read_samples(table, pattern=pattern).person.tolist() == [n // 4 for n in range(24)]


def test_a_column_of_two_classes_is_not_taken_for_the_people():
    table = pd.DataFrame(FEATURES).assign(name=PEOPLE, label=np.arange(24) % 2)
    with pytest.raises(InputError, match="--column person=name or --column person=label"):
        read_samples(table)
    assert read_samples(table, column="person=name").features == pytest.approx(FEATURES)


@pytest.mark.parametrize("cell", [np.asarray, list])
def test_vectors_as_numpy_prints_them(cell):
    pd.DataFrame({"person": PEOPLE, "embedding": map(cell, FEATURES)}).to_csv("e.csv", index=False)
    assert read_samples("e.csv").features == pytest.approx(FEATURES)


@pytest.mark.parametrize("people", [PEOPLE, np.arange(24) // 4, [f"00{n // 4}" for n in range(24)]])
def test_labels_that_a_series_saved(people):
    pd.Series(people).to_csv("y.csv")
    assert read_samples(FEATURES, labels="y.csv").labels.tolist() == list(map(str, people))


def test_a_spreadsheets_statistics_below_two_columns_are_no_trials():
    table = pd.DataFrame(
        {"Genuine": pd.Series(SCORES[LABELS]), "Impostor": pd.Series(SCORES[~LABELS])}
    )
    pd.concat([table, table.agg(["mean", "std"])]).to_excel("s.xlsx")
    assert_trials("s.xlsx")


def named_trials():
    rows = np.arange(120)
    pairs = {"gallery": [f"m{row % 7}" for row in rows], "probe": [f"t{row}" for row in rows]}
    return pd.DataFrame(pairs).assign(score=SCORES, word=np.where(LABELS, "target", "nontarget"))


def test_a_wide_key_without_a_header_is_read_by_the_ids_of_the_scores():
    table, options = named_trials(), {"sep": " ", "header": False, "index": False}
    table[["gallery", "probe", "score"]].to_csv("s.txt", **options)
    key = table.assign(codec=["alaw", "gsm"] * 60, phase=["eval"] * 100 + ["progress"] * 20)
    key[["codec", "gallery", "probe", "word", "phase"]][::-1].to_csv("key.txt", **options)
    assert_trials("s.txt", truth="key.txt", trials=True)


def test_a_key_gives_the_groups():
    table = named_trials().assign(gender=["f"] * 30 + ["m"] * 90)
    key = table.drop(columns="score")[::-1]
    report = fusion_report(table.iloc[:, :3], truth=key, trials=True, group="gender")
    (groups,) = (matcher["groups"] for matcher in report.results["matchers"].values())
    assert {name: group["verification"]["mated"] for name, group in groups.items()} == {
        "f": 10,
        "m": 30,
    }


def test_fewer_models_than_people_are_matchers():
    table = long_table().rename(columns={"gallery": "gallery_subject"})
    table = table.assign(probe_subject=table.probe, probe=table.probe + "1")
    scores = read_scores(
        pd.concat([table.assign(model="x"), table.assign(model="y", score=table.score + 1)])
    )
    assert scores.names == ("x", "y")
    assert_search(scores)


IS_ENROLLED = np.arange(24) % 4 > 1


@pytest.mark.parametrize(
    "sides", [("gallery", "query"), ("bounding_box_test", "query"), ("Enrollment", "Verification")]
)
def test_folders_and_a_column_of_any_name_give_the_sides(sides):
    table, side = (
        pd.DataFrame(FEATURES).add_prefix("f").assign(person=PEOPLE),
        np.where(IS_ENROLLED, *sides),
    )
    paths = [f"data/{folder}/{row}.wav" for row, folder in enumerate(side)]
    for source in (table.assign(type=side), table.assign(path=paths)):
        assert read_samples(source).is_enrolled.tolist() == IS_ENROLLED.tolist()


def test_the_arrays_of_torchreid_are_two_sides():
    arrays = {"gf": FEATURES[IS_ENROLLED], "g_pids": PEOPLE[IS_ENROLLED]}
    np.savez("s.npz", qf=FEATURES[~IS_ENROLLED], q_pids=PEOPLE[~IS_ENROLLED], **arrays)
    samples = read_samples("s.npz")
    np.testing.assert_array_equal(samples.features[samples.is_enrolled], FEATURES[IS_ENROLLED])
    assert len(samples.labels) == 24


def test_a_pattern_finds_paths_in_the_column_of_people():
    paths = [f"db/{person}/{row}.png" for row, person in enumerate(PEOPLE)]
    table = pd.DataFrame(
        {"identity": paths, "hash": [f"h{row}x" for row in range(24)], "embedding": list(FEATURES)}
    )
    assert read_samples(table, pattern="db/{person}/*").labels.tolist() == PEOPLE.tolist()


def test_the_pooled_output_of_a_network_keeps_its_axes_of_one():
    samples = read_samples(FEATURES[:, :, None, None], labels=PEOPLE)
    np.testing.assert_array_equal(samples.features, FEATURES)


def test_a_model_of_trials_without_ids_decides_the_same_table_without_its_labels(biocap):
    table = pd.DataFrame({"face": SCORES, "iris": SCORES[::-1] + 3 * LABELS, "label": LABELS})
    table.to_csv("old.csv", index=False)
    table.drop(columns="label").to_csv("new.csv", index=False)
    fusion_report("old.csv", fmr=0.1).save("out")
    assert biocap("apply", "out/model.json", "new.csv", "--out", "x.csv").returncode == 0
    accepted = pd.read_csv("x.csv").accepted
    assert accepted[~LABELS].mean() < 0.15 < 0.8 < accepted[LABELS].mean()


def test_a_model_stops_at_distances_of_zero_that_training_never_gave():
    rng = np.random.default_rng(0)
    old, new = 0.46 + rng.normal(0, 0.02, (2, 60, 60)) - 0.1 * np.eye(60)
    model = fusion_report({"iris": old}, distance="iris").model
    assert len(model.rank(read_scores({"iris": new}, distance="iris")))
    new[[3, 9], [5, 40]] = 0
    with pytest.raises(InputError, match=r"a code for failures \(--failed\)"):
        model.rank(read_scores({"iris": new}, distance="iris", accept="failure-code"))


@pytest.mark.parametrize("name", ["id", "row", "trial"])
def test_scores_without_pairs_meet_their_key_by_the_numbers_of_their_rows(name):
    table = named_trials().assign(**{name: np.arange(120)})
    scores = table[[name, "score"]].sample(frac=1, random_state=0)
    assert_trials(scores, truth=table.drop(columns="score"))


def test_two_lists_meet_by_an_index_unless_one_may_have_been_numbered_afresh():
    table = pd.DataFrame({"label": LABELS, "score": SCORES})
    for seed, name in enumerate("ab"):
        table.sample(frac=1, random_state=seed).to_csv(f"{name}.csv")
    first, second = read_searches_or_trials(["a.csv", "b.csv"], ScoreOptions()).matchers
    np.testing.assert_array_equal(first.read(), second.read())
    table.to_csv("b.csv")
    with pytest.raises(InputError, match="call that column `trial` in both"):
        fusion_report(["a.csv", "b.csv"])


def test_predictions_with_fractions_are_the_scores():
    assert_trials(pd.DataFrame({"y_true": 1 * LABELS, "y_pred": SCORES}))


@pytest.mark.parametrize("name", ["best_score", "top1", "true_rank", "time_ms", "margin"])
def test_what_was_worked_out_beside_a_matrix_is_no_gallery_entry(name):
    table = pd.DataFrame(MATRIX, list("abcdefgh"), list("abcdefgh"))
    table.assign(**{name: MATRIX.max(axis=1)}).to_csv("s.csv")
    assert_search(read_scores("s.csv"))


def test_any_other_word_beside_a_matrix_of_numbered_people_stops_the_run():
    ids = [f"s{number}" for number in range(24)]
    table = pd.DataFrame(FEATURES @ FEATURES.T + RNG.normal(size=(24, 24)), ids, ids)
    with pytest.raises(InputError, match="--ignore peak"):
        read_scores(table.assign(peak=table.max(axis=1)))


def embeddings():
    return (
        pd.DataFrame(FEATURES)
        .add_prefix("f")
        .assign(person=PEOPLE, id=[f"s{n}" for n in range(24)])
    )


def test_constant_and_empty_columns_beside_an_embedding_are_no_features():
    embeddings().assign(sampling_rate=16000, error=np.nan, eyes=["open", "shut"] * 12).to_csv(
        "s.csv"
    )
    np.testing.assert_array_equal(read_samples("s.csv").features, FEATURES)


def searched(*inputs, **options):
    return scores_of_samples(list(inputs), FusionOptions(samples=True, **options))[0]


def test_an_embedding_without_values_fails_all_its_comparisons():
    table = embeddings()
    table.iloc[1, :16] = np.nan
    scores = searched(table)
    assert scores.probe_ids[np.isnan(scores.stacked()[0]).all(axis=1)].tolist() == ["s1"]


def test_the_sides_that_any_input_states_hold_for_all():
    plain, stated = embeddings(), embeddings().assign(is_template=IS_ENROLLED)
    for inputs in ((plain, stated), (stated, plain)):
        assert set(searched(*inputs).probe_ids) == set(plain.id[~IS_ENROLLED])
    with pytest.raises(InputError, match="differ on whether"):
        searched(stated, plain.assign(is_template=~IS_ENROLLED))


def test_a_camera_is_one_however_its_number_is_written():
    cameras = np.arange(24) % 2
    probes = embeddings().assign(cam=1.0 * cameras)[~IS_ENROLLED]
    probes.to_csv("p.csv", index=False)
    embeddings().assign(cam=[f"0{n}" for n in cameras])[IS_ENROLLED].to_csv("g.csv", index=False)
    (trials,) = searched("p.csv", gallery="g.csv", apart="cam").unmerged.values()
    assert trials.mated.sum() == len(probes)  # Of each probe's two mates, one shares its camera.


def test_two_files_number_their_classes_each_in_its_own_way():
    for name, rows in (("g", IS_ENROLLED), ("p", ~IS_ENROLLED & (PEOPLE != "a"))):
        classes, labels = np.unique(PEOPLE[rows], return_inverse=True)
        np.savez(f"{name}.npz", features=FEATURES[rows], labels=labels, class_names=classes)
    scores = searched("p.npz", gallery="g.npz")
    assert sorted(scores.gallery_subjects[scores.mates]) == sorted(2 * "bcdef")


@pytest.mark.parametrize("classes", [np.arange(1, 7), np.array(list("abcdef"))])
def test_a_list_of_classes_in_one_file_or_of_numbers_renames_nobody(classes):
    labels = np.repeat(np.arange(6), 4)
    np.savez("g.npz", features=FEATURES[IS_ENROLLED], labels=labels[IS_ENROLLED], classes=classes)
    more = {"classes": classes[::-1]} if classes.dtype.kind == "i" else {}
    np.savez("p.npz", features=FEATURES[~IS_ENROLLED], labels=labels[~IS_ENROLLED], **more)
    scores = searched("p.npz", gallery="g.npz")
    assert sorted(scores.gallery_subjects[scores.mates]) == sorted(2 * "012345")


def test_columns_in_the_order_of_the_alphabet_do_not_meet_an_array_unasked():
    np.savez("p.npz", features=FEATURES[~IS_ENROLLED], labels=PEOPLE[~IS_ENROLLED])
    table = embeddings()[IS_ENROLLED]
    table.to_csv("g.csv", index=False)
    table.rename(columns={"f0": "f99"}).to_csv("odd.csv", index=False)
    with pytest.raises(InputError, match="--accept feature-names"):
        searched("p.npz", gallery="odd.csv")
    odd = searched("p.npz", gallery="odd.csv", accept="feature-names")
    np.testing.assert_allclose(odd.stacked(), searched("p.npz", gallery="g.csv").stacked())


def test_a_counter_does_not_meet_the_ids_of_a_shuffled_key():
    key = named_trials().assign(id=RNG.permutation(120))
    scores = pd.DataFrame({"row": range(120), "score": key.pop("score")})
    with pytest.raises(InputError, match="--column ignore=row"):
        fusion_report(scores, truth=key)
    assert_trials(scores, truth=key, column="ignore=row")


def test_people_may_be_called_max_and_best():
    ids = [*"abcdefg", "George_Best"]
    assert read_scores(pd.DataFrame(MATRIX, ids, ids)[:7]).gallery_size == 8
    table = pd.DataFrame(
        {"name": [*"abcdef", "Max", "Min"], "genuine": MATRIX[0], "impostor": MATRIX[1] - 3}
    )
    assert len(read_searches_or_trials(table, ScoreOptions()).matchers[0].mated) == 16


def test_labels_go_by_the_place_of_each_embedding():
    labels = pd.DataFrame({"embedding_index": range(24), "person": PEOPLE})
    samples = read_samples(FEATURES, labels=labels.sample(frac=1, random_state=0))
    assert samples.labels.tolist() == PEOPLE.tolist()


@pytest.mark.parametrize(
    "place", ["all/{side}_set/{person}/{row}.png", "{person}/{side}_{row}.png"]
)
def test_images_need_no_pattern_where_one_level_of_folders_could_be_people(write, place):
    for row, (person, is_enrolled) in enumerate(zip(PEOPLE, IS_ENROLLED, strict=True)):
        name = place.format(side="gallery" if is_enrolled else "probe", person=person, row=row)
        write(f"faces/{name}", np.full((4, 4), row, np.uint8))
    samples = read_samples("faces")
    rows = np.argsort(samples.features[:, 0])
    assert samples.labels[rows].tolist() == PEOPLE.tolist()
    assert samples.is_enrolled[rows].tolist() == IS_ENROLLED.tolist()
