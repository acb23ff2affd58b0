"""Samples that cannot come from the same source as the rest, such as a row on another scale."""

import numpy as np

from biocap_core.parallel import row_blocks

# An outlier is this many times as far from the centre as three samples in four are...
MIN_RATIO_TO_QUARTILE = 3
# ...and is either beyond a gap, this many times as far as any sample that is kept...
MIN_GAP_RATIO = 2
# ...or this many steps out, where a step is the ratio of the upper quartile to the median. A heavy
# tail has no gap, and its steps are long.
MIN_QUARTILE_STEPS = 8
# Rows whose lengths fall into two groups this far apart are on two scales.
MIN_SCALE_RATIO = 10
# Among fewer samples than this, chance alone makes such gaps, so it takes a much wider one.
_FEW_SAMPLES = 20
_MIN_GAP_RATIO_AMONG_FEW = 10
_VALUES_FOR_A_CENTRE = 2_000_000


def outlying_rows(features: np.ndarray) -> np.ndarray:
    """A mask of those of ``features[sample, r]`` that lie far from the rest, or on another scale.

    Distances from the median are taken as they stand, and again with each feature in units of its
    own spread, which finds a wild value in a feature whose usual ones are small.
    """
    most_rows = max(_VALUES_FOR_A_CENTRE // features.shape[1], 100)
    subsample = features[:: -(-len(features) // most_rows)]
    centre, usual, wide = np.empty((3, features.shape[1]))
    for columns in row_blocks(*subsample.shape[::-1]):
        values = subsample[:, columns].T.astype(float, order="C")
        centre[columns] = np.median(values, axis=1)
        deviations = np.abs(values - centre[columns, None])
        usual[columns], wide[columns] = np.quantile(deviations, [0.5, 0.9], axis=1, method="lower")
    # A feature that is mostly zero has no spread to speak of.
    in_spreads = np.where(usual > wide / 10, 1 / np.where(wide > 0, wide, 1) ** 2, 0)
    weights = np.column_stack([np.ones(len(centre)), in_spreads])
    blocks = (features[rows] - centre for rows in row_blocks(*features.shape))
    distances = np.sqrt(np.concatenate([np.square(block) @ weights for block in blocks]))
    is_far = _far_from_centre(distances[:, 0])
    is_far |= _far_from_centre(distances[:, 1]) & (len(features) >= _FEW_SAMPLES)
    return is_far | _on_the_rarer_scale(features)


def _far_from_centre(distances: np.ndarray) -> np.ndarray:
    """A mask of the distances that make an outlier, by the ratios at the top of this module."""
    farthest = np.sort(distances)[::-1][: len(distances) // 4 + 1]
    median, quartile = np.median(distances), farthest[-1]
    is_few = len(distances) < _FEW_SAMPLES
    if median == 0:
        return np.zeros(len(distances), bool)
    candidates, next_nearer = farthest[:-1], farthest[1:]
    is_edge = candidates > (_MIN_GAP_RATIO_AMONG_FEW if is_few else MIN_GAP_RATIO) * next_nearer
    is_edge |= (candidates > median * (quartile / median) ** MIN_QUARTILE_STEPS) & (not is_few)
    is_edge &= candidates > MIN_RATIO_TO_QUARTILE * quartile
    return distances >= candidates[is_edge].min(initial=np.inf)


def _on_the_rarer_scale(features: np.ndarray) -> np.ndarray:
    """A mask of rows on the rarer of two scales. Distances miss short rows, and large batches."""
    lengths, is_full = np.empty(len(features)), np.empty(len(features), bool)
    for rows in row_blocks(*features.shape):
        block = features[rows].astype(float)
        lengths[rows] = np.sqrt(np.vecdot(block, block))
        # A row with few values may be short by chance.
        is_full[rows] = np.count_nonzero(block, axis=1) >= 6
    ordered = np.sort(lengths[is_full])
    if len(ordered) < _FEW_SAMPLES:
        return np.zeros(len(features), bool)
    gaps = ordered[1:] / ordered[:-1]
    if gaps.max() < MIN_SCALE_RATIO:
        return np.zeros(len(features), bool)
    is_long = lengths > ordered[gaps.argmax()]
    return is_full & (is_long if 2 * is_long.sum() <= len(ordered) else ~is_long)
