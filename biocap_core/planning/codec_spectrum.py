"""The axes of a template, with the variance and the worth that each has on unseen people.

A PCA of few people overstates its first variances, and gives none to the directions in which
those people happen not to differ. Other people do differ there. So each variance and correlation
is measured on a fold of people that the axes were not fitted to.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse

from biocap_core.capacity.pca import Pca, fit_pca
from biocap_core.capacity.plda import Moments, person_means
from biocap_core.data import first_seen_codes
from biocap_core.evaluation.folds import FOLDS, subject_folds
from biocap_core.parallel import PRODUCT_CELLS, row_blocks

#: With more features than this, as with pixels, only the span of the fitting samples is coded.
#: A codec holds its axes in full, and this many squared take 130 MB.
MAX_COMPLETED_FEATURES = 4096
# Two people a fold. With fewer, correlations are not estimated.
_MIN_PEOPLE = 2 * FOLDS
# No axis counts as pure noise, so a long enough code gives the whole template back.
_MIN_CORRELATION = 0.1
# A correlation is averaged over the axes whose rank is within this share of its own.
_SMOOTHING = 0.2


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Orthonormal axes, the most useful first.

    Attributes
    ----------
    mean : ndarray, shape (r,)
    axes : ndarray, shape (n, r)
    variances : ndarray, shape (n,)
        λ, the variance of one capture along each axis.
    weights : ndarray, shape (n,)
        λρ², the part of that which another capture shares; λ if the people are not known.
    """

    mean: np.ndarray
    axes: np.ndarray
    variances: np.ndarray
    weights: np.ndarray


def fit_spectrum(features: np.ndarray, person: np.ndarray | None, seed: int = 0) -> Spectrum:
    """The spectrum of ``features[sample, r]``, whose rows show the people ``person[sample]``."""
    pca = fit_pca(features)
    axes = pca.components
    if len(axes) < features.shape[1] <= MAX_COMPLETED_FEATURES:
        axes = np.vstack([axes, np.linalg.qr(axes.T, "complete")[0].T[len(axes) :]])
    groups = _look_alikes(features - pca.mean) if person is None else person
    folds = subject_folds(groups, seed)
    fits = [
        (folds == fold, fit_pca(features[folds != fold]))
        for fold in np.unique(folds)
        if np.any(features[folds != fold] != features[folds != fold][:1])
    ]
    variances = _variances(features, fits, pca)[: len(axes)]
    if person is None or len(fits) < FOLDS or np.sum(np.bincount(person) > 1) < _MIN_PEOPLE:
        return Spectrum(pca.mean, axes, variances, variances)

    held_out, trust = _correlations(features, person, fits, len(axes))
    rank = len(pca.components)
    departures = _departures(_pair_moments(pca.encode(features), person))
    rho, turn = np.linalg.eigh(np.diag(held_out[:rank]) + trust * departures)
    # What one capture predicts of another has the covariance B T⁻¹ B, which is this times its
    # own transpose. Its eigenvectors part identity from noise, which those of T may not.
    predicted = np.sqrt(variances[:rank, None]) * turn * np.clip(rho, _MIN_CORRELATION, 1)
    shared, turn = np.linalg.eigh(predicted @ predicted.T)
    axes = np.vstack([turn.T @ axes[:rank], axes[rank:]])
    variances = np.append(variances[:rank] @ turn**2, variances[rank:])
    weights = np.append(shared, variances[rank:] * held_out[rank:].clip(0) ** 2)
    weights = np.maximum(weights, variances * _MIN_CORRELATION**2)
    order = np.argsort(-weights, kind="stable")
    return Spectrum(pca.mean, axes[order], variances[order], weights[order])


def _look_alikes(centred: np.ndarray) -> np.ndarray:
    """Groups that stand in for people, so that one person seldom lies in two folds.

    Each sample joins its nearest neighbour, and then each such group its nearest group.
    """
    groups = np.arange(len(centred))
    for _ in range(2):
        means = person_means(centred, groups)
        lengths = np.linalg.norm(means, axis=1, keepdims=True)
        unit = (means / np.where(lengths > 0, lengths, 1)).astype(np.float32)
        rows, nearest = np.arange(len(unit)), np.empty(len(unit), int)
        for block in row_blocks(len(unit), len(unit), PRODUCT_CELLS):
            cosines = unit[block] @ unit.T
            cosines[np.arange(len(cosines)), rows[block]] = -np.inf
            nearest[block] = cosines.argmax(axis=1)
        links = sparse.coo_array((np.ones(len(rows)), (rows, nearest)), (len(rows), len(rows)))
        count, joined = sparse.csgraph.connected_components(links, directed=False)
        if count < _MIN_PEOPLE:
            break
        groups = joined[groups]
    return groups


def _variances(features: np.ndarray, fits: list[tuple[np.ndarray, Pca]], pca: Pca) -> np.ndarray:
    """The held-out variance of the first, second… principal axis; shape (r,)."""
    size = features.shape[1]
    squares = np.zeros(size)
    for is_unseen, fitted in fits:
        unseen, rank = features[is_unseen], len(fitted.components)
        along = np.sum(fitted.encode(unseen) ** 2, axis=0)
        squares[:rank] += along
        # Nothing tells the remaining directions apart, so they share what is left.
        squares[rank:] += (np.sum((unseen - fitted.mean) ** 2) - along.sum()) / max(size - rank, 1)
    if fits:
        squares /= sum(is_unseen.sum() for is_unseen, _ in fits)
    else:
        squares += pca.eigenvalues.sum() / size
    falling = optimize.isotonic_regression(squares, increasing=False).x
    return np.maximum(falling, falling[0] * 1e-14)


def _correlations(
    features: np.ndarray, person: np.ndarray, fits: list[tuple[np.ndarray, Pca]], axes: int
) -> tuple[np.ndarray, float]:
    """Each principal axis's held-out ρ, and the share of `_departures` that recurs held out."""
    rank = min(len(fitted.components) for _, fitted in fits)
    cross, same = np.zeros((2, rank))
    recurring = claimed = 0.0
    has_pair = np.bincount(person)[person] > 1
    for is_unseen, fitted in fits:
        if not (has_pair[is_unseen].any() and has_pair[~is_unseen].any()):
            continue
        values = fitted.encode(features)[:, :rank]
        seen, unseen = (_pair_moments(values[k], person[k]) for k in (~is_unseen, is_unseen))
        cross += unseen.people * unseen.cross.diagonal()
        same += unseen.people * unseen.same.diagonal()
        departures = _departures(seen)
        recurring += unseen.people * np.sum(departures * _departures(unseen))
        claimed += unseen.people * np.sum(departures**2)
    rho = _smoothed(cross / np.where(same > 0, same, 1))
    trust = float(np.clip(recurring / claimed, 0, 1)) if claimed else 0.0
    return np.pad(rho, (0, max(axes - rank, 0)), "edge")[:axes], trust


def _pair_moments(values: np.ndarray, person: np.ndarray) -> Moments:
    has_pair = np.bincount(person)[person] > 1
    return Moments.of(values[has_pair], first_seen_codes(person[has_pair]))


def _departures(moments: Moments) -> np.ndarray:
    """The correlations of one capture's axes with another's, less a smooth diagonal."""
    spread = np.sqrt(moments.same.diagonal())
    spread = np.where(spread > 0, spread, 1)
    correlations = moments.cross / np.outer(spread, spread)
    return correlations - np.diag(_smoothed(correlations.diagonal()))


def _smoothed(values: np.ndarray) -> np.ndarray:
    ranks = np.arange(len(values))
    reach = (_SMOOTHING * ranks).astype(int)
    first, last = ranks - reach, np.minimum(ranks + reach + 1, len(values))
    sums = np.append(0, np.cumsum(values))
    return (sums[last] - sums[first]) / (last - first)
