"""Embeddings that were saved as text in one cell, as JSON, Python or NumPy prints them."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from biocap_core.app.reading.names import FEATURE_NAMES
from biocap_core.app.reading.reader import Reader
from biocap_core.app.reading.samples.images import has_image_suffix
from biocap_core.app.reading.tables import Field, Table
from biocap_core.app.reading.tables.frames import column_table
from biocap_core.errors import InputError

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# Two numbers after a bracket, or four without one: "1,5" may be one number.
_VECTOR = re.compile(
    rf"(?:\w*[\[({{]+\s*{_NUMBER}[\s,;]+{_NUMBER}|{_NUMBER}(?:[\s,;]+{_NUMBER}){{3,}}$)"
)
_WRAPPING = re.compile(r"^\w*[\[({]+|[\])}].*$", re.DOTALL)


def _plain(text: str) -> str:
    """Without the np.float32(…) that NumPy 2 prints around each number of a list."""
    return re.sub(r"np\.\w+\(([^()]*)\)", r"\1", text) if "np." in text else text


def with_text_vectors_parsed(table: Table, folder: Path, reader: Reader) -> Table:
    """The table with a column for each number of such cells, if its features are kept so."""
    places = [column.place for column in _vector_columns(table, folder, reader)]
    if not places:
        return table
    if _VECTOR.match(table.header[places[0]]):
        table = table.headerless()
    columns = [
        (column.name or "vector", _vectors(table, column))
        if column.place in places
        else (column.name, column.as_written() if column.as_written else column.cells)
        for column in table.fields
    ]
    parsed = column_table(table.name, columns, table.fields[0].notation, reader.limits)
    return replace(table, fields=parsed.fields, first_row=None)


def _vector_columns(table: Table, folder: Path, reader: Reader) -> list[Field]:
    """The columns that hold the features as text.

    A box or some landmarks may be kept so too. Unless its name tells, such a column is left as text
    beside many columns of numbers, and beside image files that lie in ``folder``.
    """
    texts = [column for column in table.fields if not column.is_typed and column.examples]
    vectors = [
        column
        for column in texts
        if 2 * sum(map(bool, map(_VECTOR.match, map(_plain, column.examples))))
        > len(column.examples)
    ]
    ignored = reader.columns.places("ignore", table.header) if vectors else []
    vectors = [column for column in vectors if column.place not in ignored]
    if not vectors or any(column.key in FEATURE_NAMES | reader.columns.names for column in vectors):
        return vectors
    longest = max(len(re.findall(_NUMBER, column.examples[0])) for column in vectors)
    numeric = sum(column.is_numeric for column in table.fields)
    files = (column.examples[0] for column in texts if has_image_suffix(column.examples[0]))
    return [] if longest < 2 * numeric or any((folder / f).exists() for f in files) else vectors


def _vectors(table: Table, column: Field) -> pa.ChunkedArray:
    vectors = []
    for row, text in enumerate(column.texts):
        try:
            items = re.split(r"[\s,;]+", _WRAPPING.sub("", _plain(text)).strip(" ,\n"))
            vectors.append(np.array(items, float))
        except ValueError:
            why = "was cut short with ... in printing" if "..." in text else "is no list of numbers"
            raise InputError(
                f"{table.where(row, column)}: the vector {why}; save each with .tolist()"
            ) from None
    return pa.chunked_array([pa.array(vectors)])
