"""Rows of a score table that name a comparison twice."""

import numpy as np
import pandas as pd

from biocap_core.app.messages import option_text
from biocap_core.app.options.values import SIDES
from biocap_core.app.reading import contents
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.junk_labels import placeholders
from biocap_core.app.reading.reader import Reader
from biocap_core.app.reading.roles import Roles
from biocap_core.app.reading.tables import Table
from biocap_core.app.reading.tables.numbers import is_missing
from biocap_core.errors import InputError


def exact_repeats(
    table: Table, values: np.ndarray, first: np.ndarray, advice: str, notes: list[str]
) -> np.ndarray:
    """Whether each row repeats the row ``first[row]``, whose values it must then share."""
    repeats, conflicts = first != np.arange(len(first)), _differ(values, first)
    if conflicts.any():
        row = int(np.argmax(conflicts))
        raise InputError(
            f"{table.where(row)}: is a duplicate of {table.place(int(first[row]))} with a "
            f"different value; {advice}"
        )
    if repeats.any():
        notes.append(f"{table.name}: rows that repeat another exactly: {repeats.sum():,}.")
    return repeats


def _differ(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(first != np.arange(len(first)))
    again, before = values[rows], values[first[rows]]
    differs = np.zeros(len(first), dtype=bool)
    differs[rows] = ((again != before) & ~(np.isnan(again) & np.isnan(before))).any(axis=1)
    return differs


def repeated_pairs(
    roles: Roles,
    probe: pd.Categorical,
    entry: pd.Categorical,
    values: np.ndarray,
    keep: np.ndarray,
    reader: Reader,
) -> tuple[np.ndarray, bool]:
    """Which rows repeat another exactly, and whether pairs still repeat without those.

    A pair with another value is an error. But where the gallery is named by subject alone, a
    person who repeats for most probes has several entries, and all of them stay.
    """
    size = len(probe.categories) * len(entry.categories)
    pairs = np.multiply(probe.codes, len(entry.categories), dtype=np.int64)
    pairs += entry.codes
    if not keep.all():
        pairs[~keep] = size + np.arange(np.sum(~keep))
    if _are_distinct(pairs, size):
        return np.zeros(len(pairs), dtype=bool), False
    _refuse_nameless_probes(roles)
    _, first, inverse, counts = np.unique(
        pairs, return_index=True, return_inverse=True, return_counts=True
    )
    first, counts = first[inverse], counts[inverse]
    differs = _differ(values, first)
    if not differs.any():
        return exact_repeats(roles.table, values, first, "", reader.notes), False
    telling = _columns_that_tell_apart(roles, pairs, probe, entry)
    is_probe_named = "probe" in roles or any("gallery=" in option for option in telling)
    has_entries = "gallery" not in roles and is_probe_named
    has_entries = has_entries and not any("probe=" in option for option in telling)
    if has_entries:
        repeated = np.bincount(entry.codes, (counts > 1) / counts)
        has_several = 2 * repeated > np.bincount(entry.codes, 1 / counts)
        first = np.where(has_several[entry.codes], np.arange(len(pairs)), first)
    advice = _advice(roles, sorted(set(entry[differs])), telling)
    return exact_repeats(roles.table, values, first, advice, reader.notes), has_entries


def _are_distinct(pairs: np.ndarray, size: int) -> bool:
    if size > 8 * len(pairs):
        return bool(np.diff(np.sort(pairs)).all())
    is_listed = np.zeros(size + len(pairs), dtype=bool)
    is_listed[pairs] = True
    return np.count_nonzero(is_listed) == len(pairs)


def _refuse_nameless_probes(roles: Roles) -> None:
    """Stop if the probes' column only holds a place, so that a person's probes would merge."""
    if "probe" not in roles or "probe_subject" not in roles:
        return
    ids, subjects = roles["probe"].ids, roles["probe_subject"].ids
    repeats_subject = ids.categories.equals(subjects.categories) and (ids == subjects).all()
    if len(subjects.categories) > 1 and (len(ids.categories) == 1 or repeats_subject):
        raise InputError(
            f"{roles.table.name}: repeats pairs of people, and its probes' IDs, such as "
            f"{ids[0]!r}, do not tell a person's probes apart; give each its own ID or, for 1:1 "
            "trials, pass --trials"
        )


def _advice(roles: Roles, entries: list[str], telling: list[str]) -> str:
    padding = [*placeholders(entries), *filter(is_missing, entries)]
    if padding:
        return f"if {padding[0]!r} is padding, pass {option_text('ignore', padding[0])}"
    if telling:
        return f"if a column tells them apart, pass {' or '.join(telling)}"
    if "probe" not in roles and "gallery" not in roles:
        return (
            "add a column that names each probe; or, if each person is one probe, pass "
            f"{column_option('probe', roles['probe_subject'].option_name)}; or, for 1:1 trials, "
            "--trials"
        )
    return "remove one, or give each its own ID"


def _columns_that_tell_apart(
    roles: Roles, pairs: np.ndarray, probe: pd.Categorical, entry: pd.Categorical
) -> list[str]:
    """A --column for each unused column that seems to name the probes or the gallery's entries."""
    options = []
    for column in filter(contents.ids, roles.free):
        cells, distinct = column.ids, len(column.ids.categories)
        if not column.name or 2 * distinct > len(pairs):
            continue
        if len(set(zip(pairs, cells.codes, strict=True))) == len(set(pairs)):
            continue
        for side, ids in zip(SIDES, (probe, entry), strict=True):
            if len(set(zip(ids.codes, cells.codes, strict=True))) == distinct:
                option = column_option(side, column.option_name)
                if side in roles and f"{side}_subject" not in roles:
                    # What was taken for the sample then names the person.
                    option += f" {column_option(f'{side}_subject', roles[side].option_name)}"
                options.append(option)
    return options
