"""Σ̂ and d̂ of fusion eq. (3), by counting, with no permutation matrix and no dense μ̂.

tr(P Sᵀ) is the number of gallery entries that two rankings put in the same place. Σ̂ averages it
over two matchers' rankings of one probe, and d̂ over a matcher's ranking and every training
ranking. Counts are kept by fold, so that any training set is a sum of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biocap_core.parallel import row_blocks, thread_map


@dataclass(frozen=True, eq=False)
class Agreement:
    """How often rankings give a gallery entry the same place.

    Attributes
    ----------
    same_probe : ndarray, shape (folds, K, K)
        Coincidences between two matchers on one probe, summed over a fold's probes.
    any_probe : ndarray, shape (K, folds, K, folds)
        Coincidences over all pairs of rankings from two (matcher, fold) groups.
    probes : ndarray, shape (folds,)
    """

    same_probe: np.ndarray
    any_probe: np.ndarray
    probes: np.ndarray

    def moments(
        self, folds: Sequence[int], matchers: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Σ̂ (K, K) and d̂ (K,) of these matchers, trained on these folds."""
        probes = max(1, self.probes[list(folds)].sum())
        sigma = self.same_probe[np.ix_(folds, matchers, matchers)].sum(axis=0) / probes
        pairs = self.any_probe[np.ix_(matchers, folds, matchers, folds)].sum(axis=(1, 2, 3))
        return sigma, pairs / (len(matchers) * float(probes) ** 2)


def count_agreement(
    ranks: np.ndarray, folds: np.ndarray, fold_count: int, columns: np.ndarray | None = None
) -> Agreement:
    """Count coincidences in strict ``ranks[matcher, probe, slot]``, where 0 means not listed.

    ``columns[probe, slot]`` is the gallery entry in each slot; by default slot i is entry i.
    """
    matchers, probes, slots = ranks.shape
    groups = matchers * fold_count
    group_bits = groups.bit_length()
    group = np.arange(matchers)[:, None] * fold_count + folds

    def within_probes(rows: slice) -> np.ndarray:
        block = ranks[:, rows]
        counts = np.zeros((fold_count, matchers, matchers))
        for first, second in zip(*np.triu_indices(matchers), strict=True):
            same = (block[first] == block[second]) & (block[first] > 0)
            total = np.bincount(folds[rows], np.count_nonzero(same, axis=1), fold_count)
            counts[:, first, second] = counts[:, second, first] = total
        return counts

    def across_probes(entries: slice) -> np.ndarray:
        key_type: type = np.int32 if slots.bit_length() + group_bits < 32 else np.int64
        by_entry = ranks[:, :, entries].reshape(matchers * probes, -1).T
        keys: np.ndarray = by_entry.astype(key_type, order="C")
        keys <<= group_bits
        keys |= group.ravel().astype(key_type)
        return _pairs_in_same_cell(keys, groups, group_bits)

    if columns is None:
        entry_blocks = row_blocks(slots, matchers * probes)
        any_probe = np.sum(thread_map(across_probes, entry_blocks, "Comparing rankings"), axis=0)
    else:
        cells = columns.astype(np.int64) * (slots + 1) + ranks
        keys = (cells << group_bits | group[:, :, None])[ranks > 0]
        any_probe = _pairs_in_same_cell(keys[None], groups, group_bits)
    return Agreement(
        np.sum(thread_map(within_probes, row_blocks(probes, slots), "Comparing matchers"), axis=0),
        any_probe.reshape(matchers, fold_count, matchers, fold_count),
        np.bincount(folds, minlength=fold_count),
    )


def _pairs_in_same_cell(keys: np.ndarray, groups: int, group_bits: int) -> np.ndarray:
    """Count, by group and group, ordered pairs of keys in one row with the same non-zero cell.

    A key is a cell number above ``group_bits`` bits of group. Each key pairs with itself too.
    """
    keys.sort(axis=1)
    cell, group = keys.ravel() >> group_bits, keys.ravel() & ((1 << group_bits) - 1)
    listed = cell > 0
    repeats = np.zeros(cell.size + 1, dtype=bool)
    repeats[1:-1] = (cell[1:] == cell[:-1]) & listed[1:]
    repeats[:: max(1, keys.shape[1])] = False

    # Most cells hold one key, which pairs only with itself and needs no row in the table.
    in_shared = repeats[1:] | repeats[:-1]
    shared = np.flatnonzero(in_shared)
    table_row = np.cumsum(~repeats[shared]) - 1
    table = np.zeros((table_row.max(initial=-1) + 1, groups))
    np.add.at(table.ravel(), table_row * groups + group[shared], 1.0)
    alone = np.bincount(group[np.flatnonzero(listed & ~in_shared)], minlength=groups)
    return table.T @ table + np.diag(alone)
