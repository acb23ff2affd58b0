"""Binary codes packed into 64-bit words, and the share of their bits that differ."""

import numpy as np

from biocap_core.parallel import row_blocks

# One word for each pair in a tile is 2 MB, which stays in the cache. NumPy is quicker along long
# rows, so a tile has few of them.
_TILE_PAIRS = 2**18
_TILE_COLUMNS = 2**15
# Counts are added as bytes, which is quickest, and a byte holds those of three words.
_WORDS_IN_A_BYTE = 3


def packed(bits: np.ndarray) -> np.ndarray:
    """``bits[code, bit]`` as words[code, word], with zeros after the last bit."""
    words = np.zeros((len(bits), -(-bits.shape[1] // 64)), np.uint64)
    words.view(np.uint8)[:, : -(-bits.shape[1] // 8)] = np.packbits(bits, axis=1)
    return words


def differing_share(
    probes: np.ndarray, gallery: np.ndarray, are_paired: bool, bits: int | None
) -> np.ndarray:
    """The Hamming distances[probe, entry] between packed codes, or those of paired rows.

    With ``bits`` None, the second half of each row is the mask of the valid bits in the first. Two
    codes with no valid bit in common give NaN.
    """
    dtype = np.float32 if bits else np.float64
    if are_paired:
        shares = np.empty(len(probes), dtype)
        _fill(shares, probes.T, gallery.T, bits)
        return shares
    shares = np.empty((len(probes), len(gallery)), dtype)
    for columns in row_blocks(len(gallery), 1, _TILE_COLUMNS):
        entries = np.ascontiguousarray(gallery[columns].T)
        for rows in row_blocks(len(probes), entries.shape[1], _TILE_PAIRS):
            _fill(shares[rows, columns], probes[rows].T[:, :, None], entries, bits)
    return shares


def _fill(shares: np.ndarray, first: np.ndarray, second: np.ndarray, bits: int | None) -> None:
    """Write the distances between ``first[word]`` and ``second[word]``, which broadcast."""
    words = len(first) if bits else len(first) // 2
    unequal = np.empty(shares.shape, np.uint64)
    differing = _Count(shares.shape, words)
    if bits:
        for word in range(words):
            differing.add(np.bitwise_xor(first[word], second[word], out=unequal))
        shares[...] = differing.total()
        shares /= bits
        return
    in_both, valid = np.empty_like(unequal), _Count(shares.shape, words)
    for word in range(words):
        valid.add(np.bitwise_and(first[words + word], second[words + word], out=in_both))
        np.bitwise_xor(first[word], second[word], out=unequal)
        differing.add(np.bitwise_and(unequal, in_both, out=unequal))
    with np.errstate(invalid="ignore"):
        np.divide(differing.total(), valid.total(), out=shares, dtype=float)


class _Count:
    """The bits that are set in each cell, summed over up to ``words`` arrays of words."""

    def __init__(self, shape: tuple[int, ...], words: int) -> None:
        self._total = np.zeros(shape, np.uint16 if 64 * words < 2**16 else np.uint32)
        self._recent, self._latest = np.empty((2, *shape), np.uint8)
        self._pending = 0

    def add(self, words: np.ndarray) -> None:
        if self._pending:
            self._recent += np.bitwise_count(words, out=self._latest)
        else:
            np.bitwise_count(words, out=self._recent)
        self._pending += 1
        if self._pending == _WORDS_IN_A_BYTE:
            self.total()

    def total(self) -> np.ndarray:
        if self._pending:
            self._total += self._recent
        self._pending = 0
        return self._total
