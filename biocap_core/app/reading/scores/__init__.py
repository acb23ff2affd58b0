"""Score files, arrays and DataFrames, in any supported layout, as `Comparisons`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biocap_core.app.reading import contents
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.comparisons import Comparisons
from biocap_core.app.reading.files import load_npy, named_inputs, one_path
from biocap_core.app.reading.headers import starts_with_header
from biocap_core.app.reading.names import SCORE_HEADER_NAMES
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.roles import FileReading
from biocap_core.app.reading.scores.arrays import archive_comparisons, array_comparisons
from biocap_core.app.reading.scores.long_roles import long_roles
from biocap_core.app.reading.scores.long_table import long_comparisons
from biocap_core.app.reading.scores.matrix_table import table_matrix
from biocap_core.app.reading.scores.split import joined_inputs, pairs_by_name, split_scores
from biocap_core.app.reading.tables import Notation, Table
from biocap_core.app.reading.tables.frames import as_columns
from biocap_core.app.reading.tables.ids import name_key
from biocap_core.app.reading.tables.lfw import lfw_pairs
from biocap_core.app.reading.tables.numbers import is_fraction, is_number
from biocap_core.app.reading.vocabulary import ROW_ID_NAMES
from biocap_core.data import as_array
from biocap_core.errors import InputError

_ADVICE = ", or pass --failed {cell} if it marks a failed comparison"


def named_score_sources(sources: Any) -> dict[str, Any]:
    """One source, a list or a dict of them, by name. Paths may hold wildcards."""
    if isinstance(sources, np.ndarray | pd.DataFrame):
        return {"scores": sources}
    if not isinstance(sources, str | os.PathLike | Iterable):
        raise InputError(f"scores must be paths, a DataFrame or {{name: matrix}}, not {sources!r}")
    named = dict(sources) if isinstance(sources, Mapping) else named_inputs(sources)
    if not named:
        raise InputError("give the scores of at least one matcher")
    return {
        str(name): one_path(source) if isinstance(source, str | os.PathLike) else source
        for name, source in named.items()
    }


def read_comparisons(name: str, source: Any, request: Request) -> list[Comparisons]:
    """Each matcher in one file, array or DataFrame."""
    if isinstance(source, pd.DataFrame):
        source = _with_ids_as_columns(source, name, request)
    elif not isinstance(source, Path):
        return [_of_array(name, as_array(source, name), request)]
    elif source.suffix.lower() == ".npy":
        return [_of_array(str(source), load_npy(source, request.limits), request)]
    words = [code for code in request.failure_codes() if not is_number(code)]
    opener = request.opener(SCORE_HEADER_NAMES, Notation.with_words(words, _ADVICE))
    tables = opener.tables(source, name)
    if len(tables) > 1:
        return _of_sheets(tables, request)
    matchers = _of_table(tables[0], request)
    # A sheet keeps its name when the others are left out, unless NAME=PATH gives it one.
    is_unnamed = isinstance(source, Path) and name in named_inputs([source])
    return _named_by_sheet(matchers, tables[0]) if is_unnamed else matchers


def _of_array(source: str, values: np.ndarray, request: Request) -> Comparisons:
    matcher = array_comparisons(source, values, request)
    layout = "a matrix without IDs" if matcher.has_ids else "a list of scores"
    request.readings.append(FileReading(source, layout))
    return matcher


def _of_sheets(tables: list[Table], request: Request) -> list[Comparisons]:
    """Each sheet as an input, unless their titles pair them as ``genuine`` and ``impostor``."""
    pairs = pairs_by_name([table.sheet or "" for table in tables])
    if 2 * len(pairs) < len(tables) or request.has_truth or request.one_kind:
        return [matcher for table in tables for matcher in _of_sheet(table, request)]
    return [
        replace(matcher, column=matcher.column or name or None)
        for name, pair in pairs.items()
        for matcher in joined_inputs(_of_table, [tables[place] for place in pair], request)
    ]


def _of_sheet(table: Table, request: Request) -> list[Comparisons]:
    try:
        return _named_by_sheet(_of_table(table, request), table)
    except InputError as error:
        option = column_option("ignore", table.sheet)
        raise InputError(f"{error}. If that sheet holds no scores, pass {option}") from None


def _named_by_sheet(matchers: list[Comparisons], table: Table) -> list[Comparisons]:
    return [replace(matcher, column=matcher.column or table.sheet) for matcher in matchers]


def _of_table(table: Table, request: Request) -> list[Comparisons]:
    """This is where a table finds its shape: two kinds apart, a row a comparison, or a matrix."""
    pairs = lfw_pairs(table, with_scores=True)
    if pairs is not None:
        (table,) = request.opener((), table.fields[0].notation).tables(pairs, table.name)
    has_header = starts_with_header(table, request.columns.names | SCORE_HEADER_NAMES)
    rows = table if has_header else table.headerless()
    if request.one_kind and not has_header and rows.height == 1 and table.width > 5:
        return [_of_array(table.name, rows.numbers(rows.fields), request)]  # All on one line.
    matchers = split_scores(rows, request)
    if matchers:
        return matchers
    if table.is_archive:
        columns = as_columns(table)
        if columns is None:
            return archive_comparisons(table, request)
        table = rows = columns
    roles = long_roles(rows, request)
    if roles and (has_header or roles.stated - {"ignore"} or not _could_be_matrix(table, request)):
        return long_comparisons(roles, request)
    if not has_header:
        _refuse_unknown_layout(table)
    return [table_matrix(table, request)]


def _refuse_unknown_layout(table: Table) -> None:
    """Stop at a narrow table that has both IDs and scores in its first row."""
    has_ids = any(map(contents.text, table.fields[:12]))
    if table.width <= 12 and has_ids and any(map(is_fraction, table.header)):
        raise InputError(
            f"{table.name}: has no header, and is in no known layout: "
            f"{' '.join(table.header)[:80]!r}; add a header, or name its columns by number, as in "
            "--column probe=1 --column gallery=2 --column score=3; for trials without IDs, "
            "--column score=N --column mated=N"
        )


def _could_be_matrix(table: Table, request: Request) -> bool:
    """Whether the first column could hold the probes' IDs, and the first row gallery numbers."""
    first, *others = table.fields
    if request.one_kind or len(others) < 2 or not table.height or is_number(first.name):
        return False
    are_entries = all(column.name.isdigit() and column.is_numeric for column in others)
    is_distinct = first.is_unique and first.name not in first.ids.categories
    return are_entries and is_distinct and not any(map(contents.flags, others))


def _with_ids_as_columns(frame: pd.DataFrame, name: str, request: Request) -> pd.DataFrame:
    """A DataFrame laid out as its file would be, wherever pandas holds its IDs."""
    if frame.columns.nlevels > 1:
        raise InputError(f"{name}: has several rows of column names; pivot it with `values=`")
    frame = frame.infer_objects()
    if frame.index.nlevels > 1:
        return frame.reset_index(allow_duplicates=True)
    keys = [name_key(str(column)) for column in frame.columns[:50]]
    is_long = not (SCORE_HEADER_NAMES | request.columns.names).isdisjoint(keys)
    if is_long and name_key(str(frame.index.name)) in SCORE_HEADER_NAMES:
        return frame.reset_index(allow_duplicates=True)
    has_text = any(dtype.kind not in "biuf" for dtype in frame.dtypes.iloc[:4])
    if is_long or has_text or (keys and keys[0] in ROW_ID_NAMES - {""}):
        return frame
    # A pivot names its index, which tells whether the rows are the probes.
    corner = "\\".join(str(axis.name) for axis in frame.axes if frame.index.name and axis.name)
    return frame.rename_axis(index=corner, columns=None).reset_index(allow_duplicates=True)
