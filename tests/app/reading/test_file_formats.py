"""Tables and arrays in each format, as other programs write them, through the public readers."""

import gzip
import io
import pickle
import struct
import tarfile
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from biocap_core import InputError, fusion_report, read_samples, read_scores
from biocap_core.app.options.limits import Limits

NAN = np.nan
CSV = b"probe,gallery,score\na,a,0.5\na,b,0.25\n"


def values(source, **options):
    return read_scores(source, labelled=False, **options).stacked()[0].tolist()


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("as_frame", [False, True])
def test_the_users_words_for_a_missing_number(write, as_frame):
    cells = [" fte", "Error", "FTE", "0.5", "-9.0"]
    frame = pd.DataFrame({"probe": "a", "gallery": list("abcde"), "score": cells})
    source = frame if as_frame else write("m.csv", frame.to_csv(index=False))
    assert_array_equal(values(source, failed=["FTE", "ERROR", "-9"]), [[NAN, NAN, NAN, 0.5, NAN]])
    with pytest.raises(InputError, match="'Error' is not a number.*, or pass --failed Error if"):
        values(source, failed="fte")


def test_a_list_of_names_is_one_column(write):
    path = write("names.txt", 'Bo\n\nSmith, Jo\n "Lee, ""Al"""\r\nAnn "Q" Wu;x\nBo\n')
    names = ["Bo", "Smith, Jo", 'Lee, "Al"', 'Ann "Q" Wu;x', "Bo"]
    assert read_samples(np.eye(5, 3), labels=path).labels.tolist() == names


@pytest.mark.parametrize("size", [6, 230])
@pytest.mark.parametrize("diagonal", [0, 1])
@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize(
    ("separator", "title", "end"),
    [(",", "", ""), (",", "Distances\n\n", ""), (",", "", ","), *((s, "", "") for s in ";\t| ")],
)
def test_a_triangle_with_ragged_rows(write, size, diagonal, upper, separator, title, end):
    ids = [f"s{n}_1" for n in range(size)]
    square = np.random.default_rng(0).integers(0, 9, (size, size)) / 4
    square = square + square.T
    kept = [v[n + 1 - diagonal :] if upper else v[: n + diagonal] for n, v in enumerate(square)]
    rows = [["", *ids], *([i, *(f"{v:g}" for v in row)] for i, row in zip(ids, kept, strict=True))]
    text = title + "".join(separator.join(row) + end + "\n" for row in rows)
    path = write("m.txt", text.replace(".", ",") if separator == ";" else text)
    scores = read_scores(
        path,
        truth=dict.fromkeys(ids[:1], ids[0]) | dict.fromkeys(ids[1:], ""),
        accept=["direction", "failure-code"],
    )
    others = ~np.eye(size, dtype=bool)
    assert scores.probe_ids.tolist() == ids
    assert_array_equal(scores.stacked()[0][others], square[others])


def test_decimal_commas_are_not_taken_for_a_triangle(write):
    assert values(write("m.csv", "a;b\na;1;0,5\nb;0,25;0,75\n")) == [[1, 0.5], [0.25, 0.75]]


def test_ids_that_look_like_fractions_stay_as_written(write):
    ids = ["1.1", "1.10", "2.50"]
    path = write("m.csv", pd.DataFrame(np.eye(3) + 0.5, ids, ids).to_csv())
    assert read_scores(path).probe_ids.tolist() == ids


@pytest.mark.parametrize("separator", ["\t", "  "])
@pytest.mark.parametrize("has_scores", [False, True])
def test_lfws_pairs_with_their_scores_or_as_a_key(write, separator, has_scores):
    rows = ([["A_B", "1", "2"]] * 300 + [["A_B", "1", "C", "4"]] * 300) * 2
    rows = [[f"{row[0]}{at}", *row[1:]] for at, row in enumerate(rows)]
    scores = np.random.default_rng(0).normal(size=1200) + [9 * (len(row) == 3) for row in rows]
    if has_scores:
        rows = [[*row, str(score)] for row, score in zip(rows, scores, strict=True)]
    path = write("pairs.txt", "".join(separator.join([*r, "\n"]) for r in [["2", "300"], *rows]))
    report = fusion_report(path) if has_scores else fusion_report(scores, truth=path)
    (rates,) = (matcher["verification"] for matcher in report.results["matchers"].values())
    assert (rates["mated"], rates["non_mated"], rates["eer"]) == (600, 600, 0)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(["007", "b"]),
        pd.Index(["007", "b"], name="probe"),
        pd.RangeIndex(1, 3),
        pd.RangeIndex(2, name="id"),
        pd.MultiIndex.from_tuples([("a", "x"), ("b", "y")], names=["probe", "subject"]),
    ],
)
def test_parquet_reads_like_its_csv(tmp_path, index):
    frame = pd.DataFrame({"x": [0.5, NAN], "y": [1, 2]}, index)
    frame.to_parquet(tmp_path / "m.pq")
    frame.to_csv(tmp_path / "m.csv")
    found, twin = (read_scores(tmp_path / name, labelled=False) for name in ("m.pq", "m.csv"))
    assert found.probe_ids.tolist() == twin.probe_ids.tolist()
    assert_array_equal(found.stacked(), twin.stacked())
    assert np.nansum(found.stacked()) == 3.5


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_column_of_vectors_is_spread(tmp_path, as_frame):
    def samples(vectors):
        frame = pd.DataFrame({"person": "a", "embedding": vectors, "sure": [None, True]})
        frame.to_parquet(tmp_path / "m.parquet")
        return read_samples(frame if as_frame else tmp_path / "m.parquet")

    assert samples([np.array([1.5, 2.5]), [3, 4]]).features.tolist() == [[1.5, 2.5], [3, 4]]
    with pytest.raises(InputError, match="row 2, column 'embedding': has 1 numbers"):
        samples([[1, 2], [3]])
    with pytest.raises(InputError, match="row 1, column 'embedding': has no list"):
        samples([None, [3]])
    with pytest.raises(InputError, match="no column of numbers"):
        samples([["a"], ["b"]])


@pytest.mark.parametrize(
    ("column", "limit"),
    [
        ([[0.0] * 10_000] * 2, "cells"),
        ([0] * 5000 * 2, "cells"),
        (["x" * 10_000] * 200, "bytes"),
        ([["x" * 10_000] * 100] * 2, "bytes"),
        ([{"text": "x" * 10_000}] * 200, "bytes"),
    ],
)
def test_a_small_parquet_file_that_swells_is_refused(tmp_path, column, limit):
    pq.write_table(pa.table({"x": column}), path := tmp_path / "m.parq")
    with pytest.raises(InputError, match=f"--max-{limit}"):
        read_samples(path, limits=Limits(max_cells=9999, max_bytes=10**6))


def test_parquet_text_in_a_delta_encoding(tmp_path):
    options = {"use_dictionary": False, "column_encoding": {"probe": "DELTA_BYTE_ARRAY"}}
    pq.write_table(pa.table({"probe": ["ab", "ac"], "ab": [1.5, 2]}), tmp_path / "m.pq", **options)
    assert read_scores(tmp_path / "m.pq").probe_ids.tolist() == ["ab", "ac"]


def cells_of(*values):
    cells = np.empty(len(values), object)
    cells[:] = values
    return cells


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(
    ("people", "expected"),
    [
        (np.array([[1], [1], [2]]), ["1", "1", "2"]),
        (cells_of("Zoë ", "Zoë", 7.0), ["Zoë", "Zoë", "7"]),
        (cells_of(1.5, 1.5, 2), ["1.5", "1.5", "2"]),
        (np.array(["ab", "ab", "c"]), ["ab", "ab", "c"]),
    ],
)
def test_matlabs_ways_to_keep_names(tmp_path, compressed, people, expected):
    variables = {"db": {"X": np.eye(3, 2), "y": people, "inner": {"x": 1}}, "scalar": 3.5}
    scipy.io.savemat(tmp_path / "m.mat", variables, do_compression=compressed)
    samples = read_samples(tmp_path / "m.mat")
    assert samples.labels.tolist() == expected
    assert_array_equal(samples.features, np.eye(3, 2))


def test_a_matlab_array_of_structs_is_a_table(tmp_path):
    fields = [(name, object) for name in ("probe", "gallery", "score")]
    rows = np.array([("a", "a", 0.5), ("a", "b", 0.25)], fields)
    scipy.io.savemat(tmp_path / "m.mat", {"rows": rows})
    assert values(tmp_path / "m.mat") == [[0.5, 0.25]]


@pytest.mark.parametrize(
    ("variable", "way_out"),
    [
        (scipy.sparse.eye(10**5, format="csc"), "full"),
        (np.array([1j, 2]), "real"),
        (cells_of([1, 2], [3]), "cell2mat"),
        ({"inner": {"x": 1}}, "-struct"),
    ],
)
def test_a_matlab_variable_that_cannot_be_used_names_the_way_out(tmp_path, variable, way_out):
    scipy.io.savemat(tmp_path / "m.mat", {"X": variable, "y": [1, 1]})
    with pytest.raises(InputError, match=way_out):
        read_samples(tmp_path / "m.mat")


def test_matlab_files_that_cannot_be_used_name_the_way_out(write):
    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    usable = saved(lambda file: scipy.io.savemat(file, {"x": np.eye(2)}))
    texts = b"".join(element(1, text) for text in (b"ids", b"MCOS", b"string"))
    string = element(14, element(6, struct.pack("<II", 17, 0)) + texts + usable[128:])
    assert values(write("m.mat", usable + string)) == np.eye(2).tolist()
    with pytest.raises(InputError, match="'ids' is a MATLAB object.*cellstr"):
        read_scores(write("m.mat", usable[:128] + string))
    with pytest.raises(InputError, match="v7.3.*'-v7'"):
        read_scores(write("m.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400)))


def test_matlab_limits_reach_inside_a_compressed_struct(tmp_path):
    scipy.io.savemat(path := tmp_path / "m.mat", {"s": {"x": np.eye(500)}}, do_compression=True)
    with pytest.raises(InputError, match="--max-cells"):
        read_scores(path, limits=Limits(max_cells=10**5))
    with pytest.raises(InputError, match="--max-bytes"):
        read_scores(path, limits=Limits(max_bytes=10**6))


def tar_of(files, compression=""):
    def save(file):
        with tarfile.open(fileobj=file, mode=f"w:{compression}") as archive:
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                member.type = tarfile.DIRTYPE if name.endswith("/") else tarfile.REGTYPE
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))

    return saved(save)


@pytest.mark.parametrize(
    ("suffix", "compression"),
    [("tar", ""), ("tar.gz", "gz"), ("tgz", "gz"), ("tar.bz2", "bz2"), ("tar.xz", "xz")],
)
def test_the_one_file_in_a_tar_archive(write, suffix, compression):
    def archive(files):
        return write(f"scores.{suffix}", tar_of(files, compression))

    path = archive({"run/": b"", "run/._dev": b"\0\5", "run/dev": CSV})
    assert values(path) == [[0.5, 0.25]] and read_scores(path).names == ("scores",)
    with pytest.raises(InputError, match="'dev', 'eval'.*unpack"):
        read_scores(archive({"dev": CSV, "eval": CSV}))
    with pytest.raises(InputError, match="holds no file"):
        read_scores(archive({"run/": b""}))
    with pytest.raises(InputError, match="--max-bytes"):
        read_scores(archive({"dev": bytes(10**6)}), limits=Limits(max_bytes=10**5))


def mat_of(**options):
    variables = {"x": np.eye(3), "ids": cells_of("a", "bb"), "s": {"y": [1, 2]}}
    return saved(lambda file: scipy.io.savemat(file, variables, **options))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.parquet", pd.DataFrame({"x": [[1.0], [2]], "y": ["a", "b"]}, ["p", "q"]).to_parquet()),
        ("m.mat", mat_of()),
        ("packed.mat", mat_of(do_compression=True)),
        ("m.tar.gz", tar_of({"m": CSV}, "gz")),
        ("m.tar.xz", tar_of({"m": CSV}, "xz")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_harmless_or_an_input_error(write, name, content):
    rng = np.random.default_rng(0)
    refusals = 0
    for place in rng.integers(len(content), size=60):
        changed = content[:place] + rng.bytes(1) + content[place + 1 :]
        for damaged in (content[:place], changed):
            try:
                values(write(name, damaged), limits=Limits(max_cells=10**6))
            except InputError as error:
                refusals += name in str(error)
    assert refusals > 50


def zipped(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("m.csv", CSV)


SMALL = np.arange(1, 101, dtype=np.uint16).reshape(10, 10)
BINARY = {
    "parquet": pd.DataFrame({"x": [1.5]}).to_parquet(),
    "npz": saved(lambda file: np.savez(file, SMALL)),
    "mat": mat_of(),
    "hdf5": b"\x89HDF\r\n\x1a\n" + bytes(40) + SMALL.tobytes(),
    "pickle": pickle.dumps([[0.1, 0.7], [0.3, 0.9]]),
    "pickled text": pickle.dumps({"person": "name " * 200}),
    "zip": saved(zipped),
    "xls": bytes.fromhex("d0cf11e0a1b11ae1") + bytes(16) + SMALL.tobytes(),
    "png": saved(lambda file: Image.fromarray(SMALL).save(file, "png")),
    "gzip": gzip.compress(CSV, mtime=0),
    "tar": tar_of({"m": CSV}),
    "random": np.random.default_rng(0).bytes(2000),
}


@pytest.mark.parametrize("kind", BINARY)
def test_a_binary_file_is_not_blamed_on_its_encoding(write, kind):
    for name in ("m.csv", "m.txt", "m"):
        for encoding in (None, "latin-1"):
            with pytest.raises(InputError, match=r"is not text.*CSV.*\.parquet.*\.mat$"):
                values(write(name, BINARY[kind]), encoding=encoding)


@pytest.mark.parametrize(
    ("written", "given"),
    [("utf-16-be", None), ("utf-16-le", "utf-16"), ("utf-16", "utf-16"), ("utf-32", "utf-32")],
)
def test_wide_encodings_are_text(write, written, given):
    assert values(write("m.csv", CSV.decode().encode(written)), encoding=given) == [[0.5, 0.25]]


SPELLINGS = {"0.5": 0.5, "-12.25": -12.25, "7": 7, "1e-3": 0.001, "+1": 1, " 1 ": 1, "−1": -1}
SPELLINGS |= {'"3"': 3, "1 000": 1000, "": NAN, "N/A": NAN, "nAn": NAN, "FTE": NAN, "-9": NAN}


@settings(max_examples=150)
@given(
    st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|."]),
    st.lists(st.sampled_from(list(SPELLINGS)), min_size=1, max_size=6),
    st.sampled_from([0, 3, 205]),
    st.booleans(),
    st.booleans(),
)
def test_a_number_reads_the_same_wherever_it_stands(marks, cells, above, is_ended, has_blank):
    (separator, mark), cells = marks, ["0.5"] * above + ["0.5", *cells]
    rows = [["a", f"g{at:03}", cell.replace(".", mark)] for at, cell in enumerate(cells)]
    rows[-1:-1] = [["", "", ""]] * has_blank
    lines = (
        separator.join(r) + separator * is_ended for r in [["probe", "gallery", "score"], *rows]
    )
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "m.csv")).write_text("\n".join(lines), "utf-8")
        found = values(path, failed=["FTE", "-9", "none"])
    assert_array_equal(found, [[SPELLINGS[cell] for cell in cells]])


@pytest.mark.parametrize(
    "options", [{}, {"sep": ";", "decimal": ","}, {"sep": ";"}, {"na_rep": "N/A"}, {"quoting": 1}]
)
def test_a_table_of_several_blocks(write, options):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 2)), columns=["a", "b"])
    frame = frame.mask(frame > 2)
    assert_array_equal(values(write("m.csv", frame.to_csv(**options))), frame)
