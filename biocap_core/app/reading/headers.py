"""Whether the first row of a text table names its columns, or is data."""

from collections.abc import Collection, Sequence

from biocap_core.app.reading import contents
from biocap_core.app.reading.names import VERDICTS
from biocap_core.app.reading.tables import Field, Table
from biocap_core.app.reading.tables.numbers import is_fraction, is_number

_COLUMNS_EXAMINED = 50


def starts_with_header(
    table: Table, usual_names: Collection[str], ids: Collection[str] = ()
) -> bool:
    """Whether the first row holds a usual name, or is unlike the rows below.

    A cell that is one of the ``ids`` of another file, or that recurs below, is no name.
    """
    if table.first_row is None or not (table.first_row[0] or ids):
        return True
    columns = table.fields[:_COLUMNS_EXAMINED]
    worded = [
        column
        for column in columns
        if not (is_number(column.name) or column.name in ids or column.name in column.words)
    ]
    if any(column.key in usual_names for column in worded):
        return True
    if any(is_fraction(column.name) or column.name in ids for column in columns):
        return False
    return (
        not table.header[0]
        or _numbers_the_columns(columns)
        or any(map(_is_unlike_its_cells, worded))
    )


def _numbers_the_columns(columns: Sequence[Field]) -> bool:
    """Whether whole numbers count the columns, as pandas' do, or stand above fractions alone."""
    numbered = [column for column in columns if column.name.isdecimal() and column.is_numeric]
    numbers = [int(column.name) for column in numbered]
    counts_from = {number - place for place, number in enumerate(numbers)}
    if len(numbers) > 2:
        are_ids = len(set(numbers)) == len(numbers) and all(
            column.has_fractions for column in numbered
        )
        return counts_from in ({0}, {1}) or are_ids
    # pandas writes a zero among fractions as 0.0.
    return counts_from == {0} and any(
        column.has_fractions and column.name not in column.ids.categories for column in numbered
    )


def _is_unlike_its_cells(column: Field) -> bool:
    """Whether a word stands above numbers, or above flags of another kind."""
    if column.notation.is_missing(column.name) or not column.examples:
        return False
    if column.is_numeric:
        return True
    is_flag = contents.flag_of(column.name) is not None
    is_alike = is_flag and (column.key in VERDICTS) == contents.verdicts(column)
    return contents.flags(column) and not is_alike
