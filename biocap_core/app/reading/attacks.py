"""Rows that are neither mated nor non-mated, such as attacks, which claim their victim's ID."""

from dataclasses import replace

import numpy as np

from biocap_core.app.messages import examples, option_text
from biocap_core.app.reading import contents, names
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.reader import Reader
from biocap_core.app.reading.roles import Roles
from biocap_core.app.reading.tables import Field
from biocap_core.app.reading.tables.ids import name_key
from biocap_core.app.reading.tables.numbers import is_missing
from biocap_core.app.reading.tables.table import MOST_WORDS
from biocap_core.errors import InputError


def attack_rows(roles: Roles, reader: Reader) -> np.ndarray | None:
    """A mask of the rows whose label or type of attack --ignore names, or None if it names none.

    Any other such row stops the run, unless the probes are new ones for a model to decide.
    """
    kinds = {column: _attack_types(column) for column in roles.all("attack")}
    kinds |= {column: _third_labels(column, roles) for column in roles.all("mated")}
    masks = [
        np.asarray(column.labels.isin(named))
        for column, of_column in kinds.items()
        for named in [reader.ignored.kinds_of_trial(of_column)]
        if named
    ]
    left_out = np.any(masks, axis=0) if masks else None
    for column, of_column in kinds.items() if reader.labelled else ():
        # A label `spoof` and a type `replay` mark the same rows, and either may be named.
        if of_column and left_out is not None:
            of_column = sorted(set(of_column).intersection(column.labels[~left_out]))
        if of_column:
            raise _stop(roles, column, sorted(of_column))
    if left_out is not None:
        if left_out.all():
            raise InputError(f"{roles.table.name}: --ignore leaves nothing to compare")
        reader.ignored.tables_with_attacks.add(roles.table.name)
        reader.notes.append(
            f"{roles.table.name}: --ignore left out {left_out.sum():,} of its rows."
        )
    return left_out


def without_attacks(roles: Roles, reader: Reader) -> Roles:
    """The roles in the table without its `attack_rows`."""
    left_out = attack_rows(roles, reader)
    return roles if left_out is None else replace(roles, table=roles.table.take(~left_out))


def _attack_types(column: Field) -> list[str]:
    bona_fide_flag = float(column.key in names.BONA_FIDE_NAMES)
    return [
        word
        for word in column.labels.categories
        if not is_missing(word)
        and name_key(word) not in names.BONA_FIDE_WORDS
        and contents.flag_of(word) != bona_fide_flag
    ]


def _third_labels(column: Field, roles: Roles) -> list[str]:
    if column.is_numeric and (
        column.key in (*names.GRADE_NAMES, "score") or roles.layout == "TREC's"
    ):
        return []  # Further numbers are grades.
    if not contents.labels(column):
        raise InputError(
            f"column {column.title} should mark the mated pairs, but holds "
            f"{examples(sorted(column.labels.categories))}; write 1 and 0, true and false, or "
            "target and nontarget"
        )
    return [word for word in column.words if contents.flag_of(word) is None]


def _stop(roles: Roles, column: Field, kinds: list[str]) -> InputError:
    options = " ".join(option_text("ignore", kind) for kind in kinds[:MOST_WORDS])
    otherwise = ""
    if column.name and column is not roles.get("mated"):
        otherwise = f"; to count them as any other, {column_option('ignore', column.option_name)}"
    return InputError(
        f"{roles.table.name}: column {column.title} marks some rows as {examples(kinds)}, which "
        f"are neither mated nor non-mated; to leave them out, pass {options}{otherwise}"
    )
