"""Labelling each of a list of trials by a key."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from biocap_core.app.messages import WARNING, examples, with_ids
from biocap_core.app.reading.comparisons import Comparisons, Truth
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.roster import Roster
from biocap_core.errors import InputError


def by_key(comparisons: Comparisons, key: Truth) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's label by a key, as 1, 0 or NaN; and which of the key's pairs are scored."""
    at, is_scored = _rows_of_key(comparisons, key)
    return np.append(np.asarray(key.is_mate, float), np.nan)[at], is_scored


def _rows_of_key(comparisons: Comparisons, key: Truth) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's row in a key, or −1; and which of the key's pairs are scored."""
    ids = pd.Index(
        pd.unique(
            np.concatenate([comparisons.probes.ids, comparisons.entries.ids, key.probes, key.mates])
        )
    )
    rows, columns = comparisons.places
    probes = ids.get_indexer(comparisons.probes.ids)[rows]
    entries = ids.get_indexer(comparisons.entries.ids)[columns]
    judged = ids.get_indexer(key.probes) * len(ids) + ids.get_indexer(key.mates)
    codes, pairs = pd.factorize(judged)
    verdicts = np.bincount(codes, key.is_mate) / np.bincount(codes)
    is_mixed = verdicts[codes] % 1 != 0
    if is_mixed.any():
        pair = key.probes[is_mixed][0], key.mates[is_mixed][0]
        raise InputError(f"{key.source}: gives the pair {examples(pair)} both labels")
    at = pd.Index(pairs).get_indexer(probes * len(ids) + entries)
    at = np.where(at >= 0, at, pd.Index(pairs).get_indexer(entries * len(ids) + probes))
    return np.append(np.unique(codes, return_index=True)[1], -1)[at], np.isin(codes, at)


def _with_key(comparisons: Comparisons, key: Truth, request: Request) -> Comparisons:
    """The trials with the key's labels. Pairs of the key without a score are added as failures."""
    if not (comparisons.has_ids and key.has_ids):
        if len(comparisons.values) != len(key.probes):
            raise InputError(
                f"{comparisons.source}: has {len(comparisons.values):,} scores for the "
                f"{len(key.probes):,} trials of {key.source}; without IDs in both they go by "
                "order, and must be as many"
            )
        request.notes.append(
            f"{comparisons.source}: its rows go with those of {key.source} by order."
        )
        if not comparisons.has_ids and key.has_ids:
            comparisons = _of_pairs(comparisons, key.probes, key.mates, comparisons.values[:])
        return _as_in_key(comparisons, key, np.arange(len(key.probes)))
    rows, is_scored = _rows_of_key(comparisons, key)
    if not is_scored.all():
        comparisons = _with_failures(comparisons, key, is_scored, request)
        rows = np.append(rows, np.flatnonzero(~is_scored))
    return _as_in_key(comparisons, key, rows)


def _as_in_key(comparisons: Comparisons, key: Truth, rows: np.ndarray) -> Comparisons:
    """The trials with the label, the fold and the group of these ``rows``, where −1 is none."""
    return replace(
        comparisons,
        mated=np.append(np.asarray(key.is_mate, float), np.nan)[rows],
        folds=comparisons.folds if key.folds is None else key.folds[rows],
        groups=comparisons.groups if key.groups is None else np.append(key.groups, "")[rows],
    )


def _with_failures(
    comparisons: Comparisons, key: Truth, is_scored: np.ndarray, request: Request
) -> Comparisons:
    """The trials, and then a failed one for each pair of the key that has no score."""
    unscored = key.take(~is_scored)
    finding = (
        f"{comparisons.source} has no score for {len(unscored.probes):,} of the {len(is_scored):,} "
        f"trials of {key.source}"
    )
    pair = examples([unscored.probes[0], unscored.mates[0]])
    if is_scored.mean() < 0.8:
        raise InputError(
            f"{finding}, such as {pair}; cut the key down, or give failed trials an empty score"
        )
    request.notes.append(with_ids(f"{WARNING}{finding}. They count as failed.", pair))
    rows, columns = comparisons.places
    return _of_pairs(
        comparisons,
        np.append(comparisons.probes.ids[rows], unscored.probes),
        np.append(comparisons.entries.ids[columns], unscored.mates),
        np.append(comparisons.values, np.full(len(unscored.probes), np.nan)),
    )


def _of_pairs(
    comparisons: Comparisons,
    probes: np.ndarray,
    entries: np.ndarray,
    values: np.ndarray,
) -> Comparisons:
    """The table with these rows in place of its own. What it knew of each sample stays."""
    sides, cells = [], []
    added = len(values) - len(comparisons.values)
    for known, ids in ((comparisons.probes, probes), (comparisons.entries, entries)):
        codes, distinct = pd.factorize(ids)
        at = pd.Index(known.ids).get_indexer(distinct)
        known_facts = known.facts.items() if comparisons.has_ids else ()
        facts: dict[str, Any] = {fact: np.where(at >= 0, v[at], "") for fact, v in known_facts}
        sides.append(Roster(distinct, **facts))
        cells.append(codes)
    return replace(
        comparisons,
        probes=sides[0],
        entries=sides[1],
        cells=(cells[0], cells[1]),
        values=values,
        mated=None,
        has_ids=True,
        folds=None if added else comparisons.folds,
        groups=None if comparisons.groups is None else np.append(comparisons.groups, [""] * added),
    )


def with_labels(
    inputs: dict[str, Comparisons], truth: Truth | None, request: Request
) -> dict[str, Comparisons]:
    """Each input as a table, labelled by the key or, failing its own labels, by another's."""
    if any(table.is_keyed for table in inputs.values()):
        return inputs
    inputs = {name: table.as_table() for name, table in inputs.items()}
    key = truth if truth is not None and truth.is_mate is not None else None
    if key is not None:
        return {name: _with_key(table, key, request) for name, table in inputs.items()}
    labelled = next((table for table in inputs.values() if table.mated is not None), None)
    if labelled is not None:
        rows, columns = labelled.places
        pairs = labelled.probes.ids[rows], labelled.entries.ids[columns]
        is_mate = np.asarray(labelled.mated) == 1
        key = Truth(
            labelled.source, *pairs, is_mate, has_ids=labelled.has_ids, folds=labelled.folds
        )
        return {
            name: _with_key(table, key, request) if table.mated is None else table
            for name, table in inputs.items()
        }
    return inputs
