"""LFW's pairs.txt: ``name i j`` for a mated pair, and ``name i other j`` for one that is not.

It is the one layout whose rows have two shapes, so it becomes an ordinary table first.
"""

from collections.abc import Sequence

import pandas as pd

from biocap_core.app.reading.tables.numbers import is_number
from biocap_core.app.reading.tables.table import Table

_COLUMNS = ["probe", "probe_subject", "gallery", "gallery_subject", "label", "score"]


def lfw_pairs(table: Table, with_scores: bool) -> pd.DataFrame | None:
    """The pairs as a long table, with IDs such as ``Ann_Lee_0001``; None for any other file.

    If ``with_scores``, each row ends in its score.
    """
    is_ragged = table.first_row and table.width == 4 + with_scores and table.height
    if not is_ragged or table.fields[0].is_numeric or table.fields[-1].is_typed:
        return None
    if not any(table.fields[-1].labels.categories == ""):
        return None
    rows = [table.first_row or (), *zip(*(column.texts for column in table.fields), strict=True)]
    first, *pairs = (_pair([cell for cell in row if cell], with_scores) for row in rows)
    if not all(pairs):
        return None
    # The first line may hold counts, or names.
    frame = pd.DataFrame([first, *pairs] if first else pairs, columns=_COLUMNS[: 5 + with_scores])
    # Each fold has its mated pairs first, and then the others.
    folds = (frame.label.diff() == 1).cumsum() + 1
    are_blocks = folds.max() > 1 and folds.value_counts().nunique() == 1
    frame = frame.assign(fold=folds) if are_blocks else frame
    return frame if frame.label.nunique() == 2 else None


def _pair(cells: Sequence[str], with_scores: bool) -> tuple | None:
    match cells[: len(cells) - with_scores]:
        case [name, first, second]:
            other = name
        case [name, first, other, second] if other != name:
            pass
        case _:
            return None
    if is_number(name) or is_number(other) or not (first + second).isdecimal():
        return None
    ids = f"{name}_{first:0>4}", name, f"{other}_{second:0>4}", other
    return *ids, int(name == other), *cells[len(cells) - with_scores :]
