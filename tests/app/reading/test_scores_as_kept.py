"""Scores as people keep them, each against its clean twin or NumPy."""

import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from biocap_core import InputError, fusion_report, read_scores

PEOPLE = [f"u{number}" for number in range(11, 20)]
MATED, OTHERS = np.split(np.random.default_rng(1).normal(size=130).round(3), [40])
MATED = MATED + 1.5


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def matrix(seed=0):
    scores = np.random.default_rng(seed).normal(size=(9, 9)) + 2 * np.eye(9)
    return pd.DataFrame(scores.round(3), pd.Index(PEOPLE, name="probe"), PEOPLE)


def long_table(seed=0):
    return matrix(seed).reset_index().melt("probe", var_name="gallery", value_name="score")


def assert_clean(scores, *seeds):
    assert scores.mates.tolist() == list(range(9))
    np.testing.assert_allclose(scores.stacked(), [matrix(seed) for seed in seeds or [0]])


def assert_trials(results, names=None):
    assert names is None or list(results["matchers"]) == names
    for matcher in results["matchers"].values():
        rates = matcher["verification"]
        assert (matcher["rank1"], rates["mated"], rates["non_mated"]) == (None, 40, 90)
        errors = [max(np.mean(cut > MATED), np.mean(cut <= OTHERS)) for cut in MATED]
        assert rates["eer"] == pytest.approx(min(errors), abs=0.02)


def save_sheets(path, **sheets):
    with pd.ExcelWriter(path) as workbook:
        for title, table in sheets.items():
            table.to_excel(workbook, sheet_name=title, index=table.index.name is not None)


@pytest.mark.parametrize("separator", [",", " ", "\t"])
@pytest.mark.parametrize("header", ["plain", "marked", "none"])
def test_comments_are_no_rows(write, separator, header):
    names, *rows = long_table().to_csv(index=False, sep=separator).splitlines()
    top = {"plain": [names], "marked": [f"# {names}"], "none": []}[header]
    lines = ["# scores of today", f"#{rows[1]}9", *top, *rows[:30], f"#{rows[0]}9", *rows[30:]]
    assert_clean(read_scores(write("run.txt", "\n".join([*lines, "# end, at last"]))))


@pytest.mark.parametrize("marked", [PEOPLE, PEOPLE[:1], PEOPLE[3:5]])
def test_an_id_may_start_with_the_mark_of_a_comment(write, marked):
    names = {name: f"#{name}" for name in marked}
    for text in (
        long_table().replace(names).to_csv(index=False),
        matrix().rename(index=names, columns=names).rename_axis(None).to_csv(),
    ):
        scores = read_scores(write("run.csv", text))
        assert sorted(scores.stacked().ravel()) == sorted(matrix().to_numpy().ravel())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("table", [long_table().set_index("probe"), matrix().rename_axis(None)])
def test_joined_files_may_repeat_their_header(write, table, encoding):
    parts = [table[:2], table[2:5], table[5:]]
    assert_clean(
        read_scores(write("all.csv", b"".join(p.to_csv().encode(encoding) for p in parts)))
    )


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_zip_may_hold_the_table(suffix):
    getattr(long_table(), f"to_{suffix.replace('xlsx', 'excel')}")(f"t.{suffix}", index=False)
    with zipfile.ZipFile("palm.csv.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(f"t.{suffix}", f"export/t.{suffix}")
        archive.writestr(f"__MACOSX/export/._t.{suffix}", "")
    scores = read_scores("palm.csv.zip")
    assert scores.names == ("palm",)
    assert_clean(scores)
    with zipfile.ZipFile("palm.csv.zip", "a") as archive:
        archive.writestr("more.csv", "")
    with pytest.raises(InputError, match="several files"):
        read_scores("palm.csv.zip")


def test_each_sheet_of_scores_is_a_matcher_and_notes_are_none():
    notes = pd.DataFrame({"setting": ["threshold", "version", "by"], "value": [0.5, 3, "lab"]})
    save_sheets("book.xlsx", Run=notes, palm=matrix(), vein=long_table(1))
    scores = read_scores("book.xlsx")
    assert scores.names == ("palm", "vein")
    assert_clean(scores, 0, 1)
    assert read_scores("book.xlsx", column="ignore=palm").names == ("vein",)
    assert read_scores("hand=book.xlsx", column="ignore=palm").names == ("hand",)


def test_a_sheets_number_is_no_columns():
    save_sheets("book.xlsx", **{"1": long_table(), "2": long_table(1)})
    assert_clean(read_scores("book.xlsx", column="ignore=2"))


def test_a_sheet_of_something_else_stops_the_run_until_it_is_left_out():
    truth = pd.DataFrame({"probe": PEOPLE, "mate": PEOPLE})
    save_sheets("book.xlsx", palm=matrix(), key=truth)
    with pytest.raises(InputError, match="--column ignore=key"):
        read_scores("book.xlsx")
    assert_clean(read_scores("book.xlsx", column="ignore=key"))
    save_sheets("truth.xlsx", new=truth, old=truth.assign(mate=PEOPLE[::-1]))
    with pytest.raises(InputError, match="--column ignore=old"):
        read_scores(matrix(), truth="truth.xlsx")
    assert_clean(read_scores(matrix(), truth="truth.xlsx", column="ignore=old"))


def test_a_folder_of_parquet_parts_is_one_input(write):
    write("palm/_SUCCESS", "")
    table = long_table().sample(frac=1, random_state=0)
    for part in range(4):
        table[part::4].to_parquet(f"palm/{part}.parquet")
    scores = read_scores("palm")
    assert_clean(scores)
    assert len(scores.provenance.inputs["palm"]) == 64
    with pytest.raises(InputError, match="their folder 'palm'"):
        read_scores("palm/*.parquet")


def test_a_partitions_folder_holds_a_column():
    long_table().to_parquet("palm", partition_cols=["gallery"])
    assert_clean(read_scores("palm"))


def test_whole_matchers_may_share_a_folder():
    long_table().to_parquet("palm.parquet")
    long_table(1)[::-1].to_parquet("vein.parquet", index=False)
    assert_clean(read_scores("*.parquet"), 0, 1)


def test_large_whole_numbers_stay_distinct_beside_a_null():

    table = long_table()
    probes, entries = (
        [2**60 + int(name[1:]) for name in table[side]] for side in table.columns[:2]
    )
    columns = {"probe": [*probes, probes[0]], "gallery": [*entries, None]}
    pq.write_table(pa.table(columns | {"score": [*table.score, None]}), "palm.parquet")
    assert_clean(read_scores("palm.parquet"))


def test_a_wildcard_names_the_distances():
    table = long_table().rename(columns={"score": "dot"})
    table = table.assign(a_l2=-long_table(1).score, b_l2=-long_table(2).score)
    kinds = [matcher.kind for matcher in read_scores(table, distance="*_l2").matchers]
    assert kinds == ["scores", "distances", "distances"]
    with pytest.raises(InputError, match="no matcher has that name"):
        read_scores(table, distance="*_l1")


def with_trial_names(scores, **options):
    names = [f"t{score}" for score in scores]
    return pd.DataFrame({"trial": names, "llr": scores}).to_csv(index=False, **options)


def with_ids(scores):
    ids = np.arange(len(scores))
    entries = ids if scores is MATED else ids + 1
    table = pd.DataFrame({"probe": ids + 500, "gallery": entries, "score": scores})
    return table.to_csv(index=False)


@pytest.mark.parametrize(
    "as_text",
    [
        lambda scores: "\n".join(map(str, scores)),
        lambda scores: "\n".join(["score", *map(str, scores)]),
        with_trial_names,
        lambda scores: with_trial_names(scores, header=False, sep=" "),
        with_ids,
    ],
)
def test_the_two_kinds_may_be_in_two_files(write, as_text):
    write("a.txt", as_text(MATED))
    write("b.txt", as_text(OTHERS))
    assert_trials(fusion_report("palm=a.txt", non_mated="b.txt").results, names=["palm"])


def test_the_two_kinds_may_be_arrays():
    np.save("a.npy", MATED)
    np.save("b.npy", OTHERS.reshape(10, 9))
    assert_trials(fusion_report("a.npy", non_mated="b.npy").results)
    assert_trials(fusion_report(MATED, non_mated=OTHERS).results)
    assert_trials(fusion_report({"palm": list(MATED)}, non_mated={"palm": OTHERS}).results)


def test_files_names_may_tell_the_kinds_and_the_matchers():
    for name, shift in (("palm", 0), ("vein", 9)):
        np.savetxt(f"{name}_mated.txt", MATED + shift)
        np.savetxt(f"{name}_non-mated.txt", OTHERS + shift)
    assert_trials(fusion_report("*.txt").results, names=["palm", "vein"])
    inputs = ["a=palm_mated.txt", "b=vein_mated.txt"]
    with pytest.raises(InputError, match="--non-mated a=FILE --non-mated b=FILE"):
        fusion_report(inputs, non_mated="palm_non-mated.txt")
    np.savetxt("short.txt", OTHERS[1:] + 9)
    with pytest.raises(InputError, match="by order"):
        fusion_report(inputs, non_mated=["b=short.txt", "a=palm_non-mated.txt"])


@pytest.mark.parametrize(
    ("names", "column"),
    [
        (("target_scores", "nontarget_scores"), None),
        (("GenuineScores", "ImposterScores"), None),
        (("s1", "s0"), ["mated_score=s1", "non_mated_score=s0"]),
    ],
)
@pytest.mark.parametrize("path", ["palm.npz", "palm.csv"])
def test_the_two_kinds_may_be_in_one_file(path, names, column):
    np.savez("palm.npz", **{names[1]: OTHERS, names[0]: MATED})
    pd.DataFrame({names[0]: pd.Series(MATED), names[1]: pd.Series(OTHERS)}).to_csv("palm.csv")
    assert_trials(fusion_report(path, column=column).results, names=["palm"])


def test_the_two_kinds_may_be_two_sheets():
    mated, others = (pd.DataFrame({"score": scores}) for scores in (MATED, OTHERS))
    save_sheets("palm.xlsx", Impostors=others, Genuine=mated)
    assert_trials(fusion_report("palm.xlsx").results, names=["palm"])


def test_same_and_different_may_be_said_of_a_camera():
    scores = read_scores({"same_camera": long_table(), "different_camera": long_table(1)})
    assert_clean(scores, 0, 1)


def test_columns_of_flags_named_for_the_kinds_are_no_scores():
    table = long_table()
    is_mated = table.probe == table.gallery
    assert_clean(read_scores(table.assign(genuine=1 * is_mated, impostor=1 * ~is_mated)))


def trial_table():
    is_mated = np.arange(130) < 40
    table = pd.DataFrame({"trial": [f"t{row}" for row in range(130)], "score": [*MATED, *OTHERS]})
    return table.assign(
        word=np.where(is_mated, "genuine", "impostor"),
        flag=1 * is_mated,
        model=[f"m{row % 13}" for row in range(130)],
        sex=["f", "m"] * 65,
        decision=np.where(table.score > 1, "t", "f"),
    )


@pytest.mark.parametrize(
    ("layout", "column"),
    [
        ("trial score word", None),
        ("trial flag score", None),
        ("flag trial score", None),
        ("trial score flag", ["ignore=1", "score=2", "mated=3"]),
        ("sex decision score flag", ["ignore=1", "ignore=2", "score=3", "mated=4"]),
        ("model trial flag score", None),
    ],
)
def test_trials_without_a_header(layout, column):
    trial_table()[layout.split()].to_csv("palm.txt", sep=" ", header=False, index=False)
    assert_trials(fusion_report("palm.txt", column=column).results)


@pytest.mark.parametrize("layout", ["sex model decision trial", "sex model trial decision"])
def test_nists_sex_and_decision_are_no_ids(layout):
    table, options = trial_table(), {"sep": " ", "header": False, "index": False}
    table[[*layout.split(), "score"]].to_csv("palm.txt", **options)
    table[["model", "trial", "word"]].to_csv("key", **options)
    assert_trials(fusion_report("palm.txt", truth="key").results)


@pytest.mark.parametrize("column", [None, ["gallery=1", "probe=2", "mated=3", "score=4"]])
def test_speechbrain_has_the_gallery_first(column):
    table = long_table().query("probe != 'u19'")
    table = table.assign(label=1 * (table.probe == table.gallery), probe=table.probe + ".wav")
    table[["gallery", "probe", "label", "score"]].to_csv("s", sep=" ", header=False, index=False)
    np.testing.assert_allclose(read_scores("s", column=column).stacked()[0], matrix()[:8])


def test_rows_that_are_not_assigned_hold_no_candidate():
    table = long_table().rename(columns={"gallery": "candidate"}).assign(is_assigned=True)
    filler = pd.DataFrame({"probe": "u11", "candidate": "0", "score": [8, 9], "is_assigned": False})
    assert_clean(read_scores(pd.concat([filler, table], ignore_index=True)))


def test_a_list_that_covers_most_of_the_gallery_may_still_miss_the_mate():
    table = long_table()
    table.loc[(table.probe == "u12") & (table.gallery == "u12"), "score"] = -9
    lists = table.sort_values("score").groupby("probe").tail(8)
    lists = lists.assign(label=lists.probe == lists.gallery, probe="q" + lists.probe)
    assert (read_scores(lists.reset_index(drop=True)).mates >= 0).all()
