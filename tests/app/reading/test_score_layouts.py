"""However a matcher's scores are saved, the same numbers come out, or an error names the cause."""

import gzip
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biocap_core import InputError, cmc, read_scores
from biocap_core.app.options.limits import Limits
from biocap_core.evaluation.open_set import open_set_curve
from biocap_core.fusion.verdict import study_fusion

IDS = ["007", "7", "NA", "José Müller"]
VALUES = np.array(
    [[9.5, 1.25, 2, -3], [4, 3.5, np.nan, 1], [0.5, 1, 1500.75, 2], [1, 2, 3.125, 7.5]]
)
MATRIX = pd.DataFrame(VALUES, IDS, IDS)
LONG = pd.DataFrame(
    [(p, g, MATRIX.loc[p, g]) for p in IDS for g in IDS], columns=["probe", "gallery", "score"]
)


def assert_clean(scores):
    found = pd.DataFrame(scores.stacked()[0], scores.probe_ids, scores.gallery_subjects)
    assert found.shape == (4, 4)
    np.testing.assert_array_equal(found.loc[IDS, IDS], VALUES)
    assert list(scores.gallery_subjects[scores.mates]) == list(scores.probe_ids)


SAVED = {
    "plain": lambda csv: csv(),
    "tabs": lambda csv: csv(sep="\t"),
    "semicolons and decimal commas": lambda csv: csv(sep=";", decimal=","),
    "quoted": lambda csv: csv(quoting=1),
    "BOM and CRLF": lambda csv: csv(lineterminator="\r\n").encode("utf-8-sig"),
    "UTF-16": lambda csv: csv(sep="\t").encode("utf-16"),
    "Windows": lambda csv: csv().encode("cp1252"),
    "blank rows": lambda csv: csv().replace("\n", "\n\n,,\n"),
    "title": lambda csv: "Vendor trial, March\n\n" + csv(),
    "spaces": lambda csv: csv().replace(",", ", "),
    "no-break spaces": lambda csv: csv().replace(" ", "\xa0", 1),
    "NaN spelled out": lambda csv: csv(na_rep="NaN"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("table", [MATRIX, LONG], ids=["matrix", "long"])
def test_text_as_people_save_it(write, table, saved):
    content = SAVED[saved](lambda **options: table.to_csv(index=table is MATRIX, **options))
    assert_clean(read_scores(write("m.csv", content)))


@pytest.mark.parametrize("table", [MATRIX, LONG], ids=["matrix", "long"])
def test_gzip_xlsx_and_dataframes(tmp_path, table):
    table.to_csv(tmp_path / "m.csv.gz", index=table is MATRIX)
    table.to_excel(tmp_path / "m.xlsx", index=table is MATRIX, startrow=2, startcol=1)
    for source in (tmp_path / "m.csv.gz", tmp_path / "m.xlsx", {"m": table}):
        assert_clean(scores := read_scores(source))
        assert scores.names == ("m",)


def test_headers_in_any_order_case_and_spacing(write):
    table = LONG.set_axis(["Probe ID", " GALLERY_id", "Score"], axis=1).iloc[::-1, ::-1]
    assert_clean(read_scores(write("m.txt", table.to_csv(index=False, sep=" ", na_rep="nan"))))


def test_the_encoding_option_overrides_detection(write):
    path = write("m.csv", MATRIX.to_csv().encode("mac_roman"))
    assert_clean(read_scores(path, encoding="mac_roman"))


@pytest.mark.parametrize("name", ["Deë Dîfô-Naçvésé", "Zoë Ö 👩‍🔧 ✅", "Тисо", "建暴"])
def test_utf8_is_never_taken_for_another_encoding(write, name):
    assert name in read_scores(write("m.csv", f",a,{name}\na,1,0\n{name},0,1\n")).probe_ids


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Zoë", "Åsa", "Inès", "João"]),
        ("cp1252", ["Søren", "Íñigo", "Françoise", "Ægir"]),
        ("cp1250", ["Łucja", "Żaneta", "Miłosz", "Józef"]),
        ("cp1251", ["Иван", "Ольга", "Пётр", "Юлия"]),
        ("cp932", ["山田", "佐藤", "あきら", "サトウ"]),
        ("gb18030", ["张伟", "王芳", "李娜", "刘洋"]),
        ("utf-16-le", ["Zoë", "Иван", "山田", "Bo"]),
    ],
)
@pytest.mark.parametrize("in_truth", [1, 2, 4])
def test_the_same_bytes_in_two_files_are_one_person(write, encoding, names, in_truth):
    matrix = pd.DataFrame(np.eye(4), list("pqrs"), names).to_csv()
    truth = pd.DataFrame({"probe": list("pqrs"), "mate": names})[:in_truth].to_csv(index=False)
    files = write("m.csv", matrix.encode(encoding)), write("t.csv", truth.encode(encoding))
    for option in (None, encoding):
        scores = read_scores(files[0], truth=files[1], encoding=option, accept="partial-truth")
        assert cmc(scores.stacked()[0], scores.mates)[0] == 1
        assert (scores.mates >= 0).sum() == in_truth
        if option:
            assert set(scores.gallery_subjects) == set(names)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", "José Müller,Zoë Lefèvre,João Gonçalves,Søren Åberg"),
        ("cp1251", "Орлов Иван,Петрова Ольга,Смирнов Пётр,Кузнецова Юлия"),
        ("cp932", "山田太郎,佐藤あきら,サトウ花子,鈴木一郎"),
        ("gb18030", "张伟,王芳,李娜,刘洋"),
        ("cp949", "김민준,이서연,박지훈,최수빈"),
    ],
)
def test_a_code_page_is_detected_and_matches_a_unicode_file(write, encoding, names):
    text = pd.DataFrame(np.eye(4), names.split(","), names.split(",")).to_csv()
    scores = read_scores([write("old.csv", text.encode(encoding)), write("new.csv", text)])
    assert sorted(scores.gallery_subjects) == sorted(names.split(","))


def test_names_that_a_wrong_code_page_parts_lead_to_the_option_that_mends_them(write):
    matrix = write("m.csv", ",Bo,Lê\np,1,0\nq,0,1\n")
    truth = write("t.csv", "probe,mate\np,Bo\nq,Lê\n".encode("cp850"))
    with pytest.raises(InputError, match="match nothing in the other.*--encoding"):
        read_scores(matrix, truth=truth)
    assert read_scores(matrix, truth=truth, encoding="cp850").mates.tolist() == [0, 1]
    with pytest.raises(InputError, match="no probe has a mate.*--encoding"):
        truth = write("t.csv", "probe,mate\nq,Lê\n".encode("cp850"))
        read_scores(matrix, truth=truth, accept="encoding")


def test_bobs_csv_layout(write):
    table = pd.DataFrame(
        {
            "probe_key": "file/" + LONG.probe,
            "probe_template_id": LONG.probe,
            "probe_subject_id": LONG.probe,
            "bio_ref_template_id": "t" + LONG.gallery,
            "bio_ref_subject_id": LONG.gallery,
            "probe_age": 30,
            "score": LONG.score,
        }
    )
    assert_clean(read_scores(write("bob.csv", table.to_csv(index=False))))


def test_each_score_column_is_a_matcher_and_the_label_is_none(write):
    table = LONG.rename(columns={"score": "face"}).assign(
        finger=2 * LONG.score, label=(LONG.probe == LONG.gallery) * 1
    )
    scores = read_scores(write("both.csv", table.to_csv(index=False)))
    assert scores.names == ("face", "finger")
    np.testing.assert_array_equal(scores.stacked()[1], 2 * scores.stacked()[0])


def test_numpy_files_keep_ids_stay_on_disk_and_are_never_unpickled(tmp_path):
    np.savez(tmp_path / "m.npz", scores=VALUES, probe_ids=IDS, gallery_ids=IDS)
    assert_clean(read_scores(tmp_path / "m.npz"))
    np.save(tmp_path / "m.npy", np.eye(12, 15))
    bare = read_scores(tmp_path / "m.npy")
    assert isinstance(bare.matchers[0].values, np.memmap)
    assert bare.mates.tolist() == list(range(12))
    np.save(tmp_path / "o.npy", np.array([[{}]]))
    np.savez(tmp_path / "o.npz", scores=np.array([[{}]]))
    for name in ("o.npy", "o.npz"):
        with pytest.raises(InputError, match="pickled"):
            read_scores(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("probe,gallery,score\n", "no rows"),
        ("probe,gallery,score\na,a,1\na,b,oops\n", "line 3.*'oops' is not a number"),
        ("probe,gallery,score\na,a,1\na,b,2\na,a,3\n", "line 4: is a duplicate of line 2"),
        (",a,b\na,1,0\nb,0,1\na,2,0\n", "line 4: is a duplicate of line 2"),
        (",a,b,c\na,1,0,0\nb,0,1\nc,0,0,1\n", "line 3: has 3 cells"),
        ('probe,gallery,score\na,a,"1,234"\na,b,7\n', "ambiguous"),
        ("probe;gallery;score\na;a;0,5\na;b;0.25\n", "different decimal marks"),
        ("0.9,0.1,0.3\n0.2,0.8,0.1\n0.2,0.1,0.7\n", "no IDs"),
        (",g1,g2\np1,1,0\np2,0,1\n", "no probe has a mate.*'p1'.*'g1'"),
        (",a,b,Total\na,1,0,1\nb,0,1,1\n", "'Total'.*summary.*--ignore Total"),
        ('probe,gallery,score,note\na,a,1,x\na,b,0,"y\nb,a,0,z\nb,b,1,z\n', "line 3.*left open"),
        ("probe,gallery,score\na,a,1\na,b,0,5\n", "line 3: has 4 cells"),
        ("probe,gallery,score\na,a,inf\na,b,1\n", r"\+inf"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(write, text, message):
    with pytest.raises(InputError, match=f"bad.*{message}"):
        read_scores(write("bad.csv", text))


def test_limits_refuse_before_allocating(write, tmp_path):
    bomb = write("bomb.csv.gz", gzip.compress(b"0" * 5_000_000))
    with pytest.raises(InputError, match="--max-bytes"):
        read_scores(bomb, limits=Limits(max_bytes=1_000_000))
    with pytest.raises(InputError, match="--max-cells"):
        read_scores(write("m.csv", MATRIX.to_csv()), limits=Limits(max_cells=9))
    with open(tmp_path / "vast.npy", "wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="--max-cells"):
        read_scores(tmp_path / "vast.npy")


def test_a_long_table_with_200000_ids_a_side_stays_small_or_is_refused():
    ids = np.arange(200_000)
    diagonal = pd.DataFrame({"probe": ids, "gallery": ids, "score": 1.0})
    assert read_scores(diagonal).matchers[0].values.shape == (200_000, 1)
    with pytest.raises(InputError, match="--max-cells"):
        read_scores(pd.concat([diagonal, diagonal.assign(probe=0)[1:]]), gallery_size=10**6)


@settings(max_examples=8)
@given(st.integers(0, 999))
def test_layout_row_order_and_renaming_change_no_result(seed):
    rng, size = np.random.default_rng(seed), 20
    values = np.round(2 * rng.normal(size=(2, size, size)) + 4 * np.eye(size))
    values[rng.random(values.shape) < 0.03] = np.nan
    first = study_fusion(read_scores({"a": values[0], "b": values[1]}), folds=np.arange(size) % 5)

    names = [f"person {n}" for n in rng.permutation(size)]
    matrix = pd.DataFrame(values[0], names, names).sample(frac=1, random_state=seed)
    long = pd.DataFrame(values[1], names, names).rename_axis("probe").reset_index()
    long = long.melt("probe", var_name="gallery", value_name="score")
    with tempfile.TemporaryDirectory() as folder:
        matrix.sample(frac=1, axis=1, random_state=seed + 1).to_csv(Path(folder, "z.csv"))
        long.sample(frac=1, random_state=seed).to_csv(Path(folder, "y.tsv"), sep="\t", index=False)
        scores = read_scores([Path(folder, "z.csv"), Path(folder, "y.tsv")])
    second = study_fusion(scores, folds=np.array([names.index(p) % 5 for p in scores.probe_ids]))
    for kind in ("matchers", "methods"):
        for one, other in zip(*(getattr(s, kind).values() for s in (first, second)), strict=True):
            assert one.ranks.cmc() == pytest.approx(other.ranks.cmc())
    assert first.verdict.gain.interval == pytest.approx(second.verdict.gain.interval)


def searches(path, **options):
    (only,) = study_fusion(read_scores(path, **options)).matchers.values()
    return only


@pytest.mark.parametrize("name", ["scores-cmc-4col.txt", "scores-cmc-5col.txt"])
def test_bobs_own_cmc(public_data, name):
    found = searches(public_data("formats") / "bob" / name)
    assert found.ranks.cmc()[:5] == pytest.approx([0.76, 0.89, 0.96, 0.98, 1.0])


@pytest.mark.parametrize(
    ("name", "rank1"), [("scores-nonorm-dev", 0.73), ("scores-ztnorm-dev", 0.8)]
)
def test_bobs_distances_are_noticed(public_data, name, rank1):
    path = public_data("formats") / "bob" / name
    with pytest.raises(InputError, match=f"--distance {name}"):
        read_scores(path)
    assert searches(path, distance=name).ranks.rank1 == pytest.approx(rank1)


@pytest.mark.parametrize(
    ("ending", "hit_rate", "alarms"),
    [("", 1, 0), ("-one-error", 6 / 7, 0), ("-two-errors", 6 / 7, 0.5)],
)
def test_bobs_open_set_rates(public_data, ending, hit_rate, alarms):
    found = searches(public_data("formats") / "bob" / f"scores-cmc-4col-open-set{ending}.txt")
    curve = open_set_curve(found, thresholds=[0.5])
    assert (1 - curve.fnir[0], curve.fpir[0]) == pytest.approx((hit_rate, alarms))


def test_pyeers_example(public_data):
    folder = public_data("formats") / "pyeer"
    found = searches(folder / "exp1_scores.txt", truth=folder / "exp1_tp.txt")
    assert 85 * found.ranks.cmc()[[0, 4, 9, 19]] == pytest.approx([21, 29, 34, 40])
