"""Seeded random draws that follow the data, not its names or order.

Eq. (3) breaks ties at random, and long probe sets are sampled for training. Drawing by position
would let a renamed or reordered file change the result. So each ranking and each gallery entry
gets a fingerprint of its ranks, and the draws are dealt in order of fingerprint.
"""

from dataclasses import dataclass
from threading import Lock

import numpy as np

from biocap_core.data import ScoreSet
from biocap_core.fusion.blocks import BlockReader, probe_blocks
from biocap_core.parallel import thread_map


@dataclass(frozen=True, eq=False)
class Draws:
    """Random 64-bit numbers: ``rankings[matcher, probe]`` and ``entries[gallery column]``."""

    rankings: np.ndarray
    entries: np.ndarray

    def priority(self, matcher: int, probes: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A uniform number in [0, 1) for each of a matcher's cells, to break ties with."""
        return (_scramble(self.rankings[matcher, probes] ^ self.entries[columns]) >> 32) / 2**32

    def shuffled_probes(self) -> np.ndarray:
        """The probes in a random order."""
        return np.argsort(self.rankings.sum(axis=0))


def deal_draws(scores: ScoreSet, folds: np.ndarray, seed: int) -> Draws:
    """Fingerprint the data, in one pass, and deal it the draws of ``seed``."""
    rankings = np.empty((len(scores.matchers), len(folds)), np.uint64)
    entries = np.zeros(len(scores.gallery_subjects), np.uint64)

    def fingerprint(rows: np.ndarray) -> None:
        reader = BlockReader(scores, rows)
        by_matcher = _scramble((2 * reader.ranks()).astype(np.uint64))
        # Sums wrap around exactly, in any order.
        cells = _scramble(by_matcher.sum(axis=0))
        is_mate = np.arange(cells.shape[1]) == reader.mate_slots[:, None]
        probes = _scramble(cells + is_mate).sum(axis=1) + folds[rows].astype(np.uint64)
        rankings[:, rows] = (by_matcher * cells).sum(axis=2) + probes
        cells = _scramble(cells + probes[:, None])
        with lock:
            if reader.columns is None:
                entries[:] += cells.sum(axis=0)
            else:
                np.add.at(entries, reader.columns[reader.columns >= 0], cells[reader.columns >= 0])

    lock = Lock()
    thread_map(fingerprint, probe_blocks(scores, np.arange(len(folds))), "Reading the rankings")
    rng = np.random.default_rng(seed)
    return Draws(_deal(rankings, rng), _deal(entries, rng))


def _deal(fingerprints: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    draws = np.empty(fingerprints.size, np.uint64)
    draws[np.argsort(fingerprints, axis=None, kind="stable")] = rng.bit_generator.random_raw(
        len(draws)
    )
    return draws.reshape(fingerprints.shape)


def _scramble(keys: np.ndarray) -> np.ndarray:
    """Hash 64-bit keys in place, by multiplying with an odd constant and folding, twice."""
    for _ in range(2):
        keys *= 0x9E3779B97F4A7C15
        keys ^= keys >> 29
    return keys
