"""Lists without IDs go together by order, so those that number their rows are put in one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from biocap_core.app.reading import contents, names
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.comparisons import Comparisons, Truth
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.roles import Roles
from biocap_core.app.reading.tables import Field
from biocap_core.errors import InputError


def row_ids(roles: Roles) -> Field | None:
    """The column that numbers or names the rows of a table, if it has one."""
    usual = names.ROW_NUMBER_NAMES if any(roles.table.header) else ()
    columns = [column for column in roles.free if column.key in usual and contents.distinct(column)]
    return roles.get("trial") or max(columns, key=lambda column: column.key, default=None)


def in_one_order(
    inputs: dict[str, Comparisons], key: Truth | None, request: Request
) -> dict[str, Comparisons]:
    """Each list in the order of the key, or else of the first, if their rows have the same IDs."""
    tables = (table for table in (key, *inputs.values()) if table and table.row_ids is not None)
    first = next(tables, None)
    if first is None or first.row_ids is None:
        return inputs
    wanted = first.row_ids

    def ordered(matcher: Comparisons) -> Comparisons:
        given = matcher.row_ids
        # Trials with names meet by those, except that a key goes by its pairs if it has any.
        if given is None or (matcher.has_ids and first is not key):
            return matcher
        rows = pd.Index(given.texts).get_indexer(wanted.texts)
        if len(rows) != len(matcher.values) or (rows < 0).any():
            return matcher
        if (np.diff(rows) != 1).any():
            _refuse_fresh_index(given, wanted, f"{matcher.source} and {first.source}")
            request.notes.append(
                f"{matcher.source}: its rows were put in the order of {first.source}, by column "
                f"{given.title}."
            )
        listed = Comparisons.of_list(matcher.source, matcher.values[:])
        sides = {name: vars(listed)[name] for name in ("probes", "entries", "cells", "has_ids")}
        return replace(matcher.of_values(rows), **sides)

    return {name: ordered(matcher) for name, matcher in inputs.items()}


def _refuse_fresh_index(given: Field, wanted: Field, sources: str) -> None:
    """Rows are often numbered afresh, as by pandas. Only a name that both share says otherwise."""
    for column in (given, wanted):
        is_fresh = (np.diff(pd.to_numeric(column.texts, errors="coerce")) == 1).all()
        if is_fresh and (column.key in names.INDEX_NAMES or given.key != wanted.key):
            raise InputError(
                f"{sources} have their rows' numbers in different orders; if those number the "
                "trials, call that column `trial` in both, and if the files are in one order, pass "
                f"{column_option('ignore', given.option_name)}"
            )
