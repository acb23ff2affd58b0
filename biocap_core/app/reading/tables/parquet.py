"""A Parquet file, or a folder of its parts, with its columns in the order of its CSV."""

from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from biocap_core.app.options.limits import Limits
from biocap_core.app.reading.files import content_suffix, folder_parts, open_content, reading
from biocap_core.app.reading.tables.ids import id_text
from biocap_core.errors import InputError

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def is_parquet_folder(path: Path) -> bool:
    """Whether it is a folder that holds Parquet files alone, as Spark, Dask and Arrow write."""
    if not path.is_dir():
        return False
    with reading(path):
        are_parquet = (part.suffix.lower() in PARQUET_SUFFIXES for part in folder_parts(path))
        return next(are_parquet, False) and all(are_parquet)


def is_parquet(path: Path) -> bool:
    """Whether it is a Parquet file by its name, or a folder of them."""
    return is_parquet_folder(path) or content_suffix(path) in PARQUET_SUFFIXES


def parquet_columns(path: Path, limits: Limits) -> list[tuple[str, pa.ChunkedArray]]:
    """The named columns, after any index that pandas stored which is more than a row count."""
    # The last three are what damage to pandas's own notes in the file raises.
    with reading(path, pa.ArrowException, LookupError, TypeError, AttributeError):
        table = _joined_parts(path, limits) if path.is_dir() else _within_limits(path, limits)
        table.validate(full=True)
        notes = table.schema.pandas_metadata or {}
        if len(notes.get("column_indexes", ())) > 1:
            raise InputError(f"{path}: has several rows of column names; pivot it with `values=`")
        index, leading = notes.get("index_columns", ()), []
        for level in index:
            if isinstance(level, str):
                leading.append(("" if level.startswith("__index_level_") else level, table[level]))
            elif (level["name"], level["start"], level["step"]) != (None, 0, 1) and path.is_file():
                numbers = level["start"] + level["step"] * np.arange(len(table))
                leading.append((level["name"] or "", pa.chunked_array([numbers])))
        named = zip(table.column_names, table.columns, strict=True)
        return leading + [(id_text(name), cells) for name, cells in named if name not in index]


def _joined_parts(folder: Path, limits: Limits) -> pa.Table:
    """The parts' rows as one table. A subfolder ``camera=2`` gives its rows that column."""
    tables: list[pa.Table] = []
    cells = size = 0
    for part in folder_parts(folder):
        table = _within_limits(part, limits)
        for subfolder in part.relative_to(folder).parts[:-1]:
            name, equals, value = map(unquote, subfolder.partition("="))
            if equals and name not in table.column_names:
                cell = None if value == _NULL_PARTITION else value
                table = table.append_column(name, pa.array([cell] * len(table), pa.string()))
        if tables and set(table.column_names) != set(tables[0].column_names):
            raise InputError(
                f"{part}: has the columns {table.column_names[:12]}, and an earlier part "
                f"{tables[0].column_names[:12]}; if they are no parts of one table, name each file"
            )
        cells += table.num_rows * table.num_columns
        size += sum(_full_size(chunk) for column in table for chunk in column.chunks)
        limits.check_cells(cells, folder)
        limits.check_bytes(size, folder)
        tables.append(table)
    # An empty part may not know its columns' types.
    filled = [table for table in tables if len(table)] or tables[:1]
    return pa.concat_tables(filled, promote_options="permissive")


def _within_limits(path: Path, limits: Limits) -> pa.Table:
    import pyarrow.parquet as pq  # Seldom needed.

    with open_content(path, limits) as file:
        metadata = pq.read_metadata(file)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = [group.column(column) for group in groups for column in range(group.num_columns)]
        # These count each value inside a list. A run of one value is stored in a few bytes.
        limits.check_cells(sum(chunk.num_values for chunk in chunks), path)
        widths = {column.path: max(column.length, 8) for column in metadata.schema}
        size = sum(
            max(chunk.total_uncompressed_size, chunk.num_values * widths[chunk.path_in_schema])
            for chunk in chunks
        )
        limits.check_bytes(size, path)
        # A text that repeats is stored once. Read as a dictionary it stays so, and can be measured.
        # Arrow cannot read the delta encodings that way.
        texts = {c.path_in_schema for c in chunks if c.physical_type == "BYTE_ARRAY"}
        texts -= {c.path_in_schema for c in chunks if "BYTE_ARRAY" in "".join(c.encodings)}
        table = pq.ParquetFile(file, metadata=metadata, read_dictionary=list(texts)).read()
    limits.check_bytes(sum(_full_size(part) for column in table for part in column.chunks), path)
    return table


def _full_size(array: pa.Array) -> int:
    """The array's bytes, were each text that repeats written out."""
    if isinstance(array, pa.DictionaryArray) and not pa.types.is_primitive(array.type.value_type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if isinstance(array, pa.StructArray):
        return sum(map(_full_size, array.flatten()))
    return _full_size(array.values) if pa.types.is_nested(array.type) else array.nbytes
