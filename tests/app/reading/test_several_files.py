"""Files that are read together share some of the work, and each still gives its own values."""

import gc
import gzip
import weakref

import numpy as np
import pytest

from biocap_core import InputError, read_scores
from biocap_core.app.options.limits import Limits
from biocap_core.app.reading import files
from biocap_core.app.reading.once import once_per_array


def table(mate_score, end="\n"):
    rows = ["probe,gallery,score", f"a,a,{mate_score}", "a,b,0.5", "b,a,0.25", f"b,b,{mate_score}"]
    return end.join([*rows, ""]).encode()


@pytest.mark.parametrize("ahead", [0, 150, 2**25])
def test_each_gzip_file_keeps_its_own_scores(tmp_path, monkeypatch, ahead):
    monkeypatch.setattr(files, "_MOST_BYTES_AHEAD", ahead)
    contents = [table(1), table(2, "\r\n"), table(3, "\r"), table(4) + b"\n" * 9000, table(5)]
    for number, data in enumerate(contents):
        (tmp_path / f"m{number}.csv.gz").write_bytes(gzip.compress(data))
    scores = read_scores(str(tmp_path / "*.gz"))
    assert scores.stacked().tolist() == [[[s, 0.5], [0.25, s]] for s in range(1, 6)]


def test_the_first_faulty_file_is_the_one_named(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b""))
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(table(1))[:-9])
    with pytest.raises(InputError, match=r"a\.csv\.gz"):
        read_scores(str(tmp_path / "*.gz"))


def test_a_large_gzip_file_is_measured_and_then_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_MOST_BYTES_UNMEASURED", 100)
    path = tmp_path / "m.gz"
    path.write_bytes(gzip.compress(b"ab" * 500))
    assert files.read_bytes(path, Limits(max_bytes=1000)) == b"ab" * 500
    with pytest.raises(InputError, match="--max-bytes"):
        files.read_bytes(path, Limits(max_bytes=999))


def test_a_result_lives_as_long_as_its_array():
    doubled, values = once_per_array(lambda array: 2 * array), np.arange(3)
    assert doubled(values) is doubled(values)
    assert doubled(values + 1).tolist() == [2, 4, 6]
    result = weakref.ref(doubled(values))
    del values
    gc.collect()
    assert result() is None
