"""DataFrames, Arrow tables and archives of arrays as a `Table`."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from biocap_core.app.options.limits import Limits
from biocap_core.app.reading.tables.ids import as_ids, id_text
from biocap_core.app.reading.tables.numbers import Notation
from biocap_core.app.reading.tables.table import Field, Table
from biocap_core.errors import InputError

Column = tuple[str, pa.ChunkedArray]


def archive_table(name: str, arrays: Mapping[str, np.ndarray]) -> Table:
    """The arrays as fields. Only a row or a column has cells."""
    fields = []
    for place, (title, array) in enumerate(arrays.items()):
        is_vector = array.ndim > 0 and array.squeeze().ndim <= 1
        cells = _arrow(array.ravel()) if is_vector else pa.chunked_array([], pa.string())
        fields.append(Field(title, place, _plain(cells), array=array))
    return Table(name, tuple(fields))


def frame_columns(frame: pd.DataFrame) -> Iterator[Column]:
    """The columns of a DataFrame, without its index."""
    names = map(id_text, frame.columns)
    rest = frame.iloc[:, 1:]
    if rest.dtypes.nunique() == 1 and getattr(rest.dtypes.iloc[0], "char", "") in ("f", "d"):
        # pandas is slow to hand over a wide matrix column by column.
        columns = [frame.iloc[:, 0], *np.asfortranarray(rest.to_numpy()).T]
    else:
        columns = [column for _, column in frame.items()]
    return zip(names, map(_arrow, columns), strict=True)


def column_table(name: str, columns: Iterable[Column], notation: Notation, limits: Limits) -> Table:
    """The table, with a column ``x`` of vectors replaced by ``x_0``, ``x_1`` and so on."""
    fields: list[Field] = []
    for title, cells in columns:
        for part, values in _spread(name, title, cells, limits):
            fields.append(Field(part, len(fields), _plain(values), notation))
    if not fields or not len(fields[0].cells):
        raise InputError(f"{name}: is empty")
    return Table(name, tuple(fields))


def _arrow(values: pd.Series | np.ndarray) -> pa.ChunkedArray:
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        native = values.dtype.newbyteorder("=")
        return pa.chunked_array([values.astype(native, copy=False)])
    if isinstance(values, np.ndarray):
        values = pd.Series(values.astype(object))
    elif values.dtype == object and any(isinstance(cell, np.ndarray) for cell in values[:9]):
        values = values.map(lambda cell: cell.ravel() if isinstance(cell, np.ndarray) else cell)
    with suppress(pa.ArrowException, OverflowError, TypeError):  # Arrow has no mixed columns.
        cells = pa.array(values)
        return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
    return pa.chunked_array([list(map(id_text, values))], pa.string())


def _is_numbers(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers, or else text without nulls."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if _is_numbers(cells.type):
        return cells.cast(pa.float32()) if cells.type == pa.float16() else cells
    if pa.types.is_nested(cells.type):
        return pa.chunked_array([list(map(id_text, map(str, cells.to_pylist())))], pa.string())
    with suppress(pa.ArrowException):
        return cells.cast(pa.string()).fill_null("")
    return pa.chunked_array([list(as_ids(cells.to_pylist()))], pa.string())


def _spread(name: str, title: str, cells: pa.ChunkedArray, limits: Limits) -> list[Column]:
    """A column for each item of the lists of numbers in ``cells``; else the column itself."""
    items, lengths = cells, None
    while hasattr(items.type, "value_field"):
        lengths = pc.list_value_length(items) if lengths is None else lengths
        items = pc.list_flatten(items)
    if lengths is None or not _is_numbers(items.type):
        return [(title, cells)]
    counts = lengths.fill_null(-1).to_numpy()
    is_odd = (counts < 0) | (counts != counts[0])
    if is_odd.any() or len(items) % len(cells):
        row = int(np.argmax(is_odd))
        why = f"has {counts[row]} numbers where row 1 has {counts[0]}"
        why = (
            why if counts[row] >= 0 else "has no list of numbers, as other rows do; remove the row"
        )
        raise InputError(f"{name}, row {row + 1}, column {title!r}: {why}")
    limits.check_cells(len(items), name)
    vectors = np.asfortranarray(items.to_numpy().reshape(len(cells), -1), dtype=float)
    return [(f"{title}_{at}", pa.chunked_array([column])) for at, column in enumerate(vectors.T)]


def archive_contents(archive: Table) -> str:
    """The names of the arrays, with the reason that stands in for each that could not be read."""
    reasons = (
        f"{column.name}: {column.array}"
        for column in archive.fields
        if column.array is not None and not column.array.ndim and column.array.dtype.kind == "U"
    )
    return "; ".join([str(list(archive.header)), *reasons])


def as_columns(archive: Table) -> Table | None:
    """An archive that holds only vectors of one length, as a table of columns; else None."""
    vectors = [column for column in archive.fields if column.shape]
    if {column.shape for column in vectors} != {
        (len(column.cells),) for column in vectors[:1]
    } or not vectors:
        return None
    fields = (
        replace(column, name=column.name.rpartition(".")[2], place=place, array=None)
        for place, column in enumerate(vectors)
    )
    return replace(archive, fields=tuple(fields))
