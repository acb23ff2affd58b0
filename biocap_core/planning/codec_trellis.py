"""Trellis-coded quantisation (Marcellin and Fischer) of independent standard normal values.

An axis of b bits has 2^(b+1) levels, dealt in turn into four subsets. Its last bit and those of
the three axes before it name a subset, and its other bits a level there. So each axis may use
half of its levels, and the encoder looks ahead to arrange which half. That takes from a seventh
to a third off the squared error of the best quantiser of one value at a time.

Stored codes depend on every constant here: changing one needs a new format for saved codecs.
"""

from functools import cache

import numpy as np
from scipy import special

#: The most bits on one axis. The error is then 2e-5 of its standard deviation.
MAX_BITS = 16
_STATES = 8
# The subset for each run of four last bits, with the newest lowest: Ungerboeck's code of eight
# states, whose parity checks are 13 and 04 in octal.
_SUBSET = np.array([2 * ((run & 0o13).bit_count() % 2) + (run >> 2 & 1) for run in range(16)])
# The spread of the levels for 1, 2, 3… bits that gave the least error on simulated normal values.
# It tends to √3, as for any fine quantiser of a normal value.
_SPREADS = (1.04, 1.22, 1.34, 1.42, 1.50, 1.57, 1.62, 3**0.5)


@cache
def _levels(bits: int) -> np.ndarray:
    """The levels of an axis, as ``levels[place, subset]``: quantiles of a wider normal curve."""
    count = 2 ** (bits + 1)
    spread = _SPREADS[min(bits, len(_SPREADS)) - 1]
    return spread * special.ndtri((np.arange(count) + 0.5) / count).reshape(-1, 4)


def quantise(values: np.ndarray, bits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The ``words[sample, axis]``, each of ``bits[axis]``, nearest to ``values[sample, axis]``.

    Viterbi's algorithm finds the least sum of ``weights[axis]`` times the squared error.
    """
    count, axes = values.shape
    cost = np.full((_STATES, count), np.inf)
    cost[0] = 0
    places = np.zeros((axes, 4, count), np.uint16)
    oldest_bits = np.empty((axes, _STATES, count), bool)
    for axis, column in enumerate(np.ascontiguousarray(values.T)):
        levels = _levels(int(bits[axis]))
        # The four levels around a value are the nearest of each subset.
        first = np.clip(np.searchsorted(levels.ravel(), column) - 2, 0, levels.size - 4)
        places[axis] = place = (first + 3 - np.arange(4)[:, None]) >> 2
        errors = weights[axis] * (column - levels[place, np.arange(4)[:, None]]) ** 2
        paths = errors[_SUBSET] + np.repeat(cost, 2, axis=0)
        oldest_bits[axis] = paths[_STATES:] < paths[:_STATES]
        cost = np.minimum(paths[:_STATES], paths[_STATES:])
        # Otherwise the errors of strong axes would round away those of very weak ones.
        cost -= cost.min(axis=0)
    words = np.empty((count, axes), np.intp)
    state, samples = cost.argmin(axis=0), np.arange(count)
    for axis in reversed(range(axes)):
        run = state + _STATES * oldest_bits[axis, state, samples]
        words[:, axis] = 2 * places[axis, _SUBSET[run], samples] + (run & 1)
        state = run >> 1
    return words


def restore(words: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """The levels that ``words[sample, axis]`` stand for, in the same shape."""
    values, run = np.empty(words.shape), np.zeros(len(words), np.intp)
    for axis, word in enumerate(words.T):
        run = 2 * (run % _STATES) + (word & 1)
        values[:, axis] = _levels(int(bits[axis]))[word >> 1, _SUBSET[run]]
    return values
