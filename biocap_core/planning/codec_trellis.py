"""Trellis-coded quantisation (Marcellin and Fischer) of independent standard normal values.

A code is a row of words. A word's last bit and those of the three words before it make a *run*.
The run decides which levels the word may name, and the encoder looks ahead to arrange good runs.

- An axis of b bits has 2^(b+1) levels, dealt in turn into four subsets. The run names a subset,
  and the word's other bits a level there.
- Up to four weak axes may share a word of one bit. The run then gives each of them a sign.
  In ``bits[axis]``, they stand as a 1 followed by zeros.

Stored codes depend on the tables here: changing one needs a new format for saved codecs.
"""

from bisect import bisect_right
from functools import cache

import numpy as np
from scipy import special

#: The most bits on one axis. The error is then 2e-5 of its standard deviation.
MAX_BITS = 16
#: The most axes that share one bit. More would gain nothing on this trellis.
MAX_SHARING = 4
_STATES = 8
_RUNS = range(2 * _STATES)
# The subset for each run, whose newest bit is its lowest: Ungerboeck's code of eight states, with
# the parity checks 13 and 04 in octal.
_SUBSET = np.array([2 * ((run & 0o13).bit_count() % 2) + (run >> 2 & 1) for run in _RUNS])
# The spread of the levels for 1, 2, 3… bits that gave the least error on simulated normal values.
# It tends to √3, as for any fine quantiser of a normal value.
_SPREADS = (1.04, 1.22, 1.34, 1.42, 1.50, 1.57, 1.62, 3**0.5)
# The signs[run, axis] of axes that share a bit: a convolutional code, by its parity checks.
_CHECKS = (0o15, 0o17, 0o13, 0o11)
_SIGNS = np.array([[(-1) ** (run & check).bit_count() for check in _CHECKS] for run in _RUNS])
# The size of the level when 2, 3 or 4 axes share a bit: the mean of value × sign, in simulation.
_SHARED_LEVELS = (0.66, 0.56, 0.49)
# The bits that an axis can get, and the share of its variance that is then lost, in simulation.
_RATES = np.array([0, 1 / 4, 1 / 3, 1 / 2, *range(1, MAX_BITS + 1)])
_ERRORS = np.append(
    [1, 0.756, 0.685, 0.558],
    np.pad([1.25, 1.42, 1.56, 1.66, 1.72], (0, MAX_BITS - 5), constant_values=1.8)
    / 4.0 ** _RATES[4:],
)


@cache
def _levels(bits: int) -> np.ndarray:
    """The levels of an axis, as ``levels[place, subset]``: quantiles of a wider normal curve."""
    count = 2 ** (bits + 1)
    spread = _SPREADS[min(bits, len(_SPREADS)) - 1]
    return spread * special.ndtri((np.arange(count) + 0.5) / count).reshape(-1, 4)


def _shared_levels(width: int) -> np.ndarray:
    """The ``levels[run, axis]`` of ``width`` axes that share a bit."""
    return _SHARED_LEVELS[width - 2] * _SIGNS[:, :width]


def allocate_bits(weights: np.ndarray, total: int) -> np.ndarray:
    """Deal bits by reverse water-filling: each goes where it takes most off the weighted error.

    An axis gets about max(0, ½ log₂(weight / θ)) bits, where θ makes them add up.

    Parameters
    ----------
    weights : ndarray, shape (axes,)
        Each axis's weighted error with no bits, such as its variance; the largest first.
    total : int
        The bits to deal, 1 or more. No axis takes more than 16, so some may be left over.

    Returns
    -------
    ndarray of int, shape (coded axes,)
        The length of each leading axis's word. A 0 shares the bit of the word before it.

    Examples
    --------
    >>> allocate_bits(np.array([20, 5, 1, 0.1]), total=6).tolist()
    [3, 2, 1]
    >>> allocate_bits(np.ones(6), total=2).tolist()
    [1, 0, 0, 1, 0, 0]
    """

    def kept(bits: np.ndarray) -> float:
        return weights[: len(bits)] @ (1 - np.interp(axis_rates(bits), _RATES, _ERRORS))

    # Where the weights fall steeply, an axis would lose by sharing its bit with weaker ones.
    whole = _RATES % 1 == 0
    deals = (
        _deal(weights, total, _RATES[whole], _ERRORS[whole]),
        _deal(weights, total, _RATES, _ERRORS),
    )
    return max(deals, key=kept)


def _deal(weights: np.ndarray, total: int, rates: np.ndarray, errors: np.ndarray) -> np.ndarray:
    gains = np.outer(weights, -np.diff(errors) / np.diff(rates))
    axis_of_step = np.argsort(-gains.ravel(), kind="stable") // gains.shape[1]

    def after(steps: int) -> np.ndarray:
        reached = rates[np.bincount(axis_of_step[:steps], minlength=len(weights))]
        bits = reached[reached >= 1].astype(int).tolist()
        while len(bits) < len(reached) and reached[len(bits)]:
            bits += [1] + [0] * (round(1 / reached[len(bits)]) - 1)
        return np.array(bits[: len(reached)], np.intp)

    # A step adds at most one bit, so the last that fits uses them all.
    return after(bisect_right(range(gains.size + 1), total, key=lambda n: after(n).sum()) - 1)


def axis_rates(bits: np.ndarray) -> np.ndarray:
    """The bits that each axis gets, with a shared bit split evenly.

    Parameters
    ----------
    bits : ndarray of int, shape (axes,)
        From `allocate_bits`, or a codec's.

    Returns
    -------
    ndarray of float, shape (axes,)

    Examples
    --------
    >>> axis_rates(np.array([3, 1, 1, 0])).tolist()
    [3.0, 1.0, 0.5, 0.5]
    """
    starts, widths = np.transpose(word_spans(bits))
    return np.repeat(bits[starts] / widths, widths)


def word_spans(bits: np.ndarray) -> list[tuple[int, int]]:
    """For each word, its first axis and how many axes it serves."""
    starts = np.flatnonzero(bits)
    return list(zip(starts.tolist(), np.diff(starts, append=len(bits)).tolist(), strict=True))


def quantise(values: np.ndarray, bits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The ``words[sample, word]`` whose levels are nearest to ``values[sample, axis]``.

    Viterbi's algorithm finds the least sum of ``weights[axis]`` times the squared error.

    Parameters
    ----------
    values : ndarray, shape (samples, axes)
        In standard deviations.
    bits : ndarray of int, shape (axes,)
        From `allocate_bits`.
    weights : ndarray, shape (axes,)
        What a squared error of 1 costs on each axis.

    Returns
    -------
    ndarray of int, shape (samples, words)

    Examples
    --------
    >>> quantise(np.array([[0.5, -1.0]]), np.array([4, 3]), np.ones(2)).tolist()
    [[10, 2]]
    """
    spans, count, columns = word_spans(bits), len(values), np.ascontiguousarray(values.T)
    cost = np.full((_STATES, count), np.inf)
    cost[0] = 0
    places = np.zeros((len(spans), 4, count), np.uint16)
    oldest_bits = np.empty((len(spans), _STATES, count), bool)
    for word, (axis, width) in enumerate(spans):
        if width == 1:
            levels, column = _levels(int(bits[axis])), columns[axis]
            # The nearest levels of the four subsets stand in a row. It moves on by one level at
            # each midpoint between two neighbours of a subset.
            first = np.searchsorted((levels[1:] + levels[:-1]).ravel() / 2, column)
            places[word] = place = (first + 3 - np.arange(4)[:, None]) >> 2
            errors = (weights[axis] * (column - levels[place, np.arange(4)[:, None]]) ** 2)[_SUBSET]
        else:
            # These levels are all of one size, so only the cross term of the error differs.
            shared = slice(axis, axis + width)
            errors = (-2 * weights[shared] * _shared_levels(width)) @ columns[shared]
        paths = errors + np.repeat(cost, 2, axis=0)
        oldest_bits[word] = paths[_STATES:] < paths[:_STATES]
        cost = np.minimum(paths[:_STATES], paths[_STATES:])
        # Otherwise the errors of strong axes would round away those of very weak ones.
        cost -= cost.min(axis=0)
    words = np.empty((count, len(spans)), np.intp)
    state, samples = cost.argmin(axis=0), np.arange(count)
    for word in reversed(range(len(spans))):
        run = state + _STATES * oldest_bits[word, state, samples]
        words[:, word] = 2 * places[word, _SUBSET[run], samples] + (run & 1)
        state = run >> 1
    return words


def restore(words: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """The ``levels[sample, axis]`` that ``words[sample, word]`` stand for.

    Parameters
    ----------
    words : ndarray of int, shape (samples, words)
        From `quantise`.
    bits : ndarray of int, shape (axes,)
        As they were given to it.

    Returns
    -------
    ndarray of float, shape (samples, axes)
        In standard deviations.

    Examples
    --------
    >>> restore(np.array([[10, 2]]), np.array([4, 3])).round(1).tolist()
    [[0.5, -0.8]]
    """
    values, run = np.empty((len(words), len(bits))), np.zeros(len(words), np.intp)
    for (axis, width), word in zip(word_spans(bits), words.T, strict=True):
        run = 2 * (run % _STATES) + (word & 1)
        if width == 1:
            values[:, axis] = _levels(int(bits[axis]))[word >> 1, _SUBSET[run]]
        else:
            values[:, axis : axis + width] = _shared_levels(width)[run]
    return values
