"""LFW's pairs.txt: ``name i j`` for a mated pair, and ``name i other j`` for one that is not."""

from pathlib import Path

import pandas as pd

from biocap_core.app.reading.reader import Reader
from biocap_core.app.reading.tables import Table, text_rows
from biocap_core.app.reading.tables.numbers import is_number


def lfw_pairs(path: object, table: Table, reader: Reader, with_scores: bool) -> pd.DataFrame | None:
    """The pairs as a long table, with IDs such as ``Ann_Lee_0001``; None for any other file.

    If ``with_scores``, each row ends in its score.
    """
    last = [cell for cell in table.sample[-1] if cell] if table.sample else []
    if not isinstance(path, Path) or table.headerless() is table or not _pair(last, with_scores):
        return None
    pairs = []
    rows = text_rows(path, reader.code_page, reader.limits, table.sheet)
    for place, (_, cells) in enumerate(rows):
        pair = _pair(cells, with_scores)
        if pair:
            pairs.append(pair)
        elif place:  # The first line holds counts, or names.
            return None
    columns = ["probe", "probe_subject", "gallery", "gallery_subject", "label", "score"]
    frame = pd.DataFrame(pairs, columns=columns[: 5 + with_scores])
    # Each fold has its mated pairs first, and then the others.
    frame["fold"] = (frame.label.diff() == 1).cumsum() + 1
    return frame if frame.label.nunique() == 2 else None


def _pair(cells: list[str], with_scores: bool) -> tuple | None:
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
