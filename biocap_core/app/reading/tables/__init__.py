"""Any source as a `Table`: text, xlsx, Parquet, Kaldi's archive, .npz, .mat or a DataFrame."""

import csv
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from biocap_core.app.messages import examples, with_ids
from biocap_core.app.options.limits import Limits
from biocap_core.app.reading.files import ARRAY_SUFFIXES, content_suffix, load_arrays, reading
from biocap_core.app.reading.tables import delimited
from biocap_core.app.reading.tables.comments import without_comments
from biocap_core.app.reading.tables.frames import archive_table, column_table, frame_columns
from biocap_core.app.reading.tables.kaldi import ark_vectors, is_binary_ark
from biocap_core.app.reading.tables.numbers import Notation
from biocap_core.app.reading.tables.parquet import is_parquet, parquet_columns
from biocap_core.app.reading.tables.sheets import (
    SHEET_SUFFIXES,
    data_sheets,
    sheet_text,
    visible_sheets,
)
from biocap_core.app.reading.tables.table import Field, Table
from biocap_core.app.reading.tables.text import CodePage, file_text, not_text
from biocap_core.app.reading.tables.text_table import text_table
from biocap_core.errors import InputError

__all__ = ["CodePage", "Field", "Notation", "Opener", "Table"]

_BINARY_SUFFIXES = (".xls", ".ods", ".h5", ".pkl", ".zip")


@dataclass(frozen=True)
class Opener:
    """How to open the sources of one kind.

    Attributes
    ----------
    names
        The usual names of columns, as `name_key` spells them. They tell a header from a title.
    read
        Gives the bytes of a text file.
    ignored_sheets
        Picks, from the titles of a workbook's sheets, those to leave out.
    """

    names: Collection[str]
    code_page: CodePage
    limits: Limits
    read: Callable[[Path], bytes]
    ignored_sheets: Callable[[Sequence[str]], Collection[str]]
    notation: Notation = Notation()

    def tables(self, source: Path | pd.DataFrame, name: str) -> list[Table]:
        """The source's table, or one for each sheet of data. ``name`` is for a DataFrame."""
        if isinstance(source, pd.DataFrame):
            return [column_table(name, frame_columns(source), self.notation, self.limits)]
        if is_parquet(source):
            columns = parquet_columns(source, self.limits)
            return [column_table(str(source), columns, self.notation, self.limits)]
        if source.suffix.lower() in (".npz", ".mat"):
            return [archive_table(str(source), load_arrays(source, self.limits))]
        if is_binary_ark(source):
            return self.tables(ark_vectors(source, self.limits), str(source))
        with reading(source, csv.Error):
            is_workbook = content_suffix(source) in SHEET_SUFFIXES
            return list(self._sheets(source)) if is_workbook else [self._text(source)]

    def lines(self, path: Path) -> Table:
        """A text file with each line as one cell, whatever it holds."""
        data, notes = file_text(path, self.read(path), self.code_page)
        with reading(path, csv.Error):
            data = delimited.quoted_lines(data)
            table = text_table(str(path), data, ",", None, self.notation, self.limits)
        return replace(table, notes=tuple(notes))

    def _text(self, path: Path) -> Table:
        suffix = content_suffix(path)
        if suffix in (*ARRAY_SUFFIXES, ".json"):
            raise InputError(f"{path}: a {suffix} file is not read as a table; save it as CSV")
        if suffix in _BINARY_SUFFIXES:
            raise not_text(path)
        data, notes = file_text(path, self.read(path), self.code_page)
        data, count = without_comments(data, self.names)
        if count:
            notes.append(f"{path}: lines that start with # were left out as comments: {count:,}.")
        separator = delimited.find_separator(data)
        if separator == delimited.WHITESPACE:
            # numpy.savetxt puts the mark before the header.
            data = delimited.single_spaced(data).removeprefix(b"# ")
        table = text_table(str(path), data, separator, self.names, self.notation, self.limits)
        return replace(table, notes=(*notes, *table.notes))

    def _sheets(self, path: Path) -> Iterator[Table]:
        sheets = visible_sheets(path, self.limits)
        if not sheets:
            raise InputError(f"{path}: is empty")
        # The only sheet may well share its name with a column.
        ignored = self.ignored_sheets(list(sheets)) if len(sheets) > 1 else ()
        rest = {title: rows for title, rows in sheets.items() if title not in ignored}
        with_data = data_sheets(sheets, self.names)
        titles = [title for title in with_data if title in rest] or data_sheets(rest, self.names)
        if not titles:
            raise InputError(f"{path}: --column ignore leaves none of its sheets")
        unused = [title for title, rows in sheets.items() if title not in titles and any(rows)]
        note = with_ids(f"{path}: some sheets were not used.", examples(unused, 12))
        for title in titles:
            name = f"{path}, sheet {title!r}" if len(titles) > 1 else str(path)
            data = sheet_text(sheets[title], path, self.limits)
            table = text_table(name, data, ",", self.names, self.notation, self.limits)
            yield replace(
                table,
                sheet=title if len({*with_data, *titles}) > 1 else None,
                notes=(note, *table.notes) if unused else table.notes,
            )
