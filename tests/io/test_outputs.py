import csv

import pandas as pd
import pytest

from biocap_core import InputError
from biocap_core.io.outputs import (
    JSON_MARK,
    check_replaceable,
    csv_text,
    json_text,
    write_atomically,
)


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    table = pd.DataFrame({"=name": ["=1+1", "@x", " -2", "007"], "score": [-1.5, 0, 1, 2]})
    rows = list(csv.reader(csv_text(table).splitlines()))
    assert [row[0] for row in rows] == ["'=name", "'=1+1", "'@x", "' -2", "007"]
    assert rows[1][1] == "-1.5"


def test_only_an_earlier_result_may_be_replaced(tmp_path):
    path = tmp_path / "results.json"
    path.write_text(json_text({}))
    check_replaceable(path, JSON_MARK)
    path.write_text('{"mine": 1}')
    with pytest.raises(InputError, match="not biocap's own"):
        check_replaceable(path, JSON_MARK)
    with pytest.raises(InputError, match="not a folder"):
        check_replaceable(path / "inner" / "results.json", JSON_MARK)


def test_a_failed_write_replaces_nothing(tmp_path):
    (tmp_path / "a").write_text("earlier")
    with pytest.raises(UnicodeEncodeError):
        write_atomically({tmp_path / "a": "later", tmp_path / "b": "\ud800"})
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "earlier")]


def test_json_is_strict():
    with pytest.raises(ValueError, match="JSON"):
        json_text({"rate": float("nan")})
