"""The option --truth: each probe's mate, or a key that judges pairs as mated or not."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.comparisons import Comparisons, IgnoredTrials, Truth
from biocap_core.app.reading.files import load_npy
from biocap_core.app.reading.labels import stem
from biocap_core.app.reading.names import ANY_ROLE_NAME, ROLE_NAMES, SCORE_HEADER_NAMES, joined
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.scores.attacks import attack_rows
from biocap_core.app.reading.scores.flags import (
    are_flags,
    is_named_as_label,
    say_mated,
    stated_flags,
)
from biocap_core.app.reading.scores.lfw import lfw_pairs
from biocap_core.app.reading.scores.roles import first_cells
from biocap_core.app.reading.scores.rows import refuse_rows
from biocap_core.app.reading.tables import Table
from biocap_core.app.reading.tables.ids import name_key
from biocap_core.data import check_mates
from biocap_core.errors import InputError

_SUBJECT_NAMES = joined("subject subjectid person personid identity")
_SUBJECT_NAMES |= ANY_ROLE_NAME["gallery_subject"] | ANY_ROLE_NAME["probe_subject"]
_PROBE_NAMES = [*ROLE_NAMES["probe"], joined("id")]
_MATE_NAMES = [
    *ROLE_NAMES["gallery"],
    joined("mate mateid"),
    _SUBJECT_NAMES,
    joined("truth match label"),
]
_HEADER_NAMES = SCORE_HEADER_NAMES.union(*_MATE_NAMES[-3:], {"id"}) - {"match"}


def read_truth(truth: Any, inputs: Iterable[Comparisons], request: Request) -> Truth:
    """The truth in a path, a DataFrame, a dict or Series by probe, or an array."""
    inputs = list(inputs)
    if isinstance(truth, Mapping | pd.Series) and all(matcher.has_ids for matcher in inputs):
        return Truth.of_mapping(dict(truth))
    if isinstance(truth, Path) and truth.suffix.lower() == ".npy":
        truth = load_npy(truth, request.limits)
    if not isinstance(truth, Path | pd.DataFrame):
        if all(matcher.has_ids for matcher in inputs):
            return _of_columns(np.asarray(truth), inputs)
        truth = pd.DataFrame({"label": np.ravel(truth)})
    table = request.table(truth, _HEADER_NAMES, "truth")
    probes = set().union(*(matcher.probes.ids for matcher in inputs))
    entries = set().union(*(matcher.entries.ids for matcher in inputs))
    pairs = lfw_pairs(truth, table, request, with_scores=False)
    if pairs is not None:
        del request.notes[len(request.notes) - len(table.notes) :]
        return _of_lfw(table.name, pairs, probes | entries)
    if _is_row_of_data(table.header, probes | entries, request):
        table = table.headerless()
    attacks = attack_rows(table, request, is_key=True)
    if attacks is None:
        return _of_table(table, probes, entries, request)
    key = _of_table(table.without_rows(attacks), probes, entries, request)
    _, probe, mate, _ = _columns(table.without_rows(attacks), probes | entries, request)
    if probe is None or mate is None:
        return replace(key, ignored=IgnoredTrials(attacks, None))
    cells = table.read(text=[probe, mate]).text
    first, second = (np.asarray(cells[column], object)[attacks] for column in (probe, mate))
    return replace(key, ignored=IgnoredTrials(attacks, (first, second)))


def _is_row_of_data(row: tuple[str, ...], scored_ids: set[str], request: Request) -> bool:
    """Whether a key's first row is a trial. Its cell 1 must not answer to --column ignore=1."""
    known = _HEADER_NAMES.union(request.columns.names, *_PROBE_NAMES, *_MATE_NAMES)
    names = {name_key(cell) for cell in row if cell not in scored_ids}
    has_label = any(are_flags([cell]) or cell in request.ignored.labels for cell in row)
    has_pair = sum(cell in scored_ids for cell in row) > 1
    return all(row) and (has_label or has_pair) and known.isdisjoint(names)


def without_ignored_trials(matcher: Comparisons, key: Truth) -> Comparisons:
    """The comparisons without those that --ignore took out of their key."""
    if key.ignored is None:
        return matcher
    table = matcher.as_table()
    rows, columns = table.places
    if table.has_ids and key.ignored.pairs is not None:
        pairs = pd.MultiIndex.from_arrays([table.probes.ids[rows], table.entries.ids[columns]])
        either_way = (pd.MultiIndex.from_arrays(key.ignored.pairs[::step]) for step in (1, -1))
        # The sides may be numbered alike, so only the order that fits better counts.
        keep = ~max(map(pairs.isin, either_way), key=np.count_nonzero)
    elif len(rows) == len(key.ignored.rows):
        keep = ~key.ignored.rows
    else:
        raise InputError(
            f"{table.source}: has {len(rows):,} scores for the {len(key.ignored.rows):,} trials of "
            f"{key.source}; without IDs in both they go by order, and must be as many"
        )
    if not keep.any():
        raise InputError(f"{table.source}: --ignore leaves nothing to compare")
    probes, entries = (
        np.bincount(places[keep], minlength=len(side)) > 0
        for places, side in ((rows, table.probes), (columns, table.entries))
    )
    return table.of_values(keep).of_samples(probes, entries)


def _of_columns(columns: np.ndarray, inputs: list[Comparisons]) -> Truth:
    is_bare = all(matcher.probes.is_numbered and matcher.entries.is_numbered for matcher in inputs)
    if not is_bare or columns.ndim != 1 or columns.dtype.kind not in "iu":
        raise InputError(
            "truth must be a path, a dict from probe to mate, or a DataFrame; only for arrays "
            "without IDs can it be the column of each row's mate"
        )
    rows = max(len(matcher.probes) for matcher in inputs)
    check_mates(columns, rows, max(len(matcher.entries) for matcher in inputs))
    return Truth.of_mapping({row: "" if at < 0 else at for row, at in enumerate(columns)})


def _of_lfw(source: str, pairs: pd.DataFrame, scored_ids: set[str]) -> Truth:
    """LFW's pairs, with IDs as the scores spell them: ``lfw/Ann_Lee/Ann_Lee_0001.jpg``."""
    spelling = {stem(sample): sample for sample in scored_ids}
    probes, mates = (
        np.array([spelling.get(sample, sample) for sample in pairs[side]], dtype=object)
        for side in ("probe", "gallery")
    )
    people = [*pairs.probe_subject, *pairs.gallery_subject]
    person_of = dict(zip([*probes, *mates], people, strict=True))
    return Truth(
        source,
        probes,
        mates,
        pairs.label.to_numpy(bool),
        person_of=person_of,
        folds=pairs.fold.to_numpy(),
    )


def _of_table(table: Table, probes: set[str], entries: set[str], request: Request) -> Truth:
    table, probe, mate, label = _columns(table, probes | entries, request)
    flags = None
    if label is not None:
        is_trec = table.width == 4 and not any(table.header)
        flags = stated_flags(table, label, graded=is_trec or _is_graded_score(table, label))
        refuse_rows(table, np.isnan(flags), "does not say whether the pair is mated")
        flags = flags == 1
    if probe is None or mate is None:
        rows = np.arange(len(flags)).astype(str).astype(object)  # type: ignore[arg-type]
        return Truth(table.name, rows, rows, flags, has_ids=False)
    cells = table.read(text=[probe, mate]).text
    refuse_rows(table, np.asarray(cells[probe] == ""), "the probe's ID is empty")
    first, second = (set(cells[column].categories) for column in (probe, mate))
    is_subject = name_key(table.header[mate]) in _SUBJECT_NAMES or any(
        request.columns.one(role, table.header, by_number=False) == mate
        for role in ("person", "probe_subject", "gallery_subject")
    )
    probe_ids, mate_ids = (np.asarray(cells[column], object) for column in (probe, mate))
    truth = Truth(table.name, probe_ids, mate_ids, flags, is_subject)
    if label is None:
        return truth
    request.notes.append(
        f"{table.name}: column {table.column_name(label)} says which pairs are mated."
    )
    if len(second & probes) + len(first & entries) > len(first & probes) + len(second & entries):
        return replace(truth, probes=truth.mates, mates=truth.probes)
    return replace(truth, is_kaldi=not any(table.header) and say_mated(first_cells(table, label)))


def _columns(
    table: Table, scored_ids: set[str], request: Request
) -> tuple[Table, int | None, int | None, int | None]:
    """The table, as headerless if it is; and the columns of the probe, the mate and a label."""
    label = request.columns.one("mated", table.header)
    ignored = request.columns.all("ignore", table.header, by_number=False)
    probe, mate = _named_pair(table, {label, *ignored}, request)
    if probe is None and mate is None:
        table = _headerless_if_data(table, scored_ids)
    free = [c for c in range(table.width) if c not in (probe, mate, label, *ignored)]
    if _is_trec_qrels(table):
        return table, 0, 2, 3
    if label is None and table.width != 2:
        label = _label(table, free, probe, is_needed=probe is None or mate is None)
        free = [column for column in free if column != label]
    if label is not None and table.width == 1:
        return table, None, None, label
    if label is not None and probe is None and mate is None and len(free) > 2:
        # A column with one value, as that of attack types is once they are left out, names nobody.
        free = [c for c, cells in table.read(text=free).text.items() if len(cells.categories) > 1]
    return table, *_completed_pair(table, probe, mate, free), label


def _completed_pair(
    table: Table, probe: int | None, mate: int | None, free: list[int]
) -> tuple[int, int]:
    """The columns of the probe and the mate, if just enough are ``free`` for those not named."""
    if len(free) == [probe, mate].count(None):
        probe = free[0] if probe is None else probe
        mate = free[-1] if mate is None else mate
    if probe is None or mate is None:
        raise InputError(
            f"{table.name}: a truth file needs two columns, probe and mate; name them, as in "
            "--column probe=NAME --column gallery=NAME, and any label with --column mated=NAME"
        )
    return probe, mate


def _named_pair(
    table: Table, taken: set[int | None], request: Request
) -> tuple[int | None, int | None]:
    """The columns of the probe and of the mate, as far as --column or their names tell."""

    def stated(*roles: str) -> int | None:
        columns = (request.columns.one(role, table.header, by_number=False) for role in roles)
        return next((column for column in columns if column is not None), None)

    def named(name_sets: list[frozenset[str]], barred: set[int | None]) -> int | None:
        columns = (table.find(names) for names in name_sets)
        return next((c for c in columns if c is not None and c not in barred), None)

    probe = stated("probe")
    mate = stated("gallery", "person", "gallery_subject", "probe_subject")
    if probe is None:
        probe = named(_PROBE_NAMES, {mate, *taken})
    if mate is None:
        # In a wider table, `label` is more likely 0 or 1 than a mate.
        flagged = [
            c for c in range(table.width) if table.width != 2 and is_named_as_label(table, c)
        ]
        mate = named(_MATE_NAMES, {probe, *taken, *flagged})
    return probe, mate


def _headerless_if_data(table: Table, scored_ids: set[str]) -> Table:
    """The table without a header, if its first row is a pair. A doubtful one is refused."""
    first = table.header
    if not scored_ids.isdisjoint(first) or any(are_flags([cell]) for cell in first):
        return table.headerless()
    if table.width != 2:
        return table
    if first[1] and not any(map(str.isdigit, "".join(first))):
        raise InputError(f"{table.name}: is {first} a header? Name the columns probe and mate")
    return table.headerless()


def _is_trec_qrels(table: Table) -> bool:
    return table.width == 4 and not any(table.header) and len(set(first_cells(table, 1))) == 1


def _is_graded_score(table: Table, column: int) -> bool:
    """BEIR's qrels call their grades ``score``."""
    is_score = name_key(table.header[column]) == "score"
    return is_score and set(first_cells(table, column)) <= set("0123")


def _label(table: Table, free: list[int], probe: int | None, is_needed: bool) -> int | None:
    """The column that judges each pair. One that may do so, under another name, is refused."""
    named = [c for c in free if is_named_as_label(table, c) or _is_graded_score(table, c)]
    if named:
        return named[0]
    flags = [column for column in free if are_flags(first_cells(table, column))]
    if is_needed and flags and (not any(table.header) or table.width == 1):
        return flags[-1]
    cells = table.read(text=free if probe is None else [*free, probe]).text
    has_repeats = probe is None or len(cells[probe].categories) < len(cells[probe])
    for column in free:
        count = len(cells[column].categories)
        if has_repeats and 2 <= count <= 5 and 2 * count <= len(cells[column]):
            name = table.header[column] or column + 1
            # The number of a column to ignore is one of the scores' file.
            otherwise = column_option("ignore", name) if table.header[column] else "remove it"
            raise InputError(
                f"{table.name}: column {table.column_name(column)} may say which of its pairs are "
                f"mated; if so, pass {column_option('mated', name)}, and if all of them are, "
                f"{otherwise}"
            )
    return None
