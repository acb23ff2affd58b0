"""The 1:1 error rates and costs of two arrays, each as one number.

Every function takes ``(labels, scores)`` as scikit-learn's metrics do, or ``mated=`` and
``non_mated=``. The reports count their errors with the same `SortedScores`.
"""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from biocap_core import parameters as check
from biocap_core.data import as_array, failures_as_nan, is_missing
from biocap_core.errors import InputError
from biocap_core.evaluation.error_curve import ErrorCurve, SortedScores, trials_needed


def eer(
    labels: ArrayLike | None = None,
    scores: ArrayLike | None = None,
    *,
    mated: ArrayLike | None = None,
    non_mated: ArrayLike | None = None,
    pos_label: object = None,
) -> float:
    """The equal error rate: that at which false matches and false non-matches are equally common.

    It is (FMR + FNMR) / 2 at the threshold that brings the two closest, with no interpolation.

    Parameters
    ----------
    labels : array, shape (trials,)
        1 or True for a mated trial, and 0, −1 or False for the others. A masked one is left out.
    scores : array, shape (trials,)
        Higher is better, so negate distances. A comparison that failed (masked, NaN, −inf or the
        extreme of a float type) is rejected at every threshold.
    mated, non_mated : array, shape (trials of that kind,)
        The scores of each kind, in place of ``labels`` and ``scores``.
    pos_label : object, optional
        The label of the mated trials, if the two labels are others, such as ``"target"``.

    Returns
    -------
    float
        A fraction. Lower is better, so ``make_scorer`` needs ``greater_is_better=False``.

    Examples
    --------
    >>> from biocap_core import eer
    >>> eer([1, 1, 1, 1, 0, 0, 0, 0], [0.9, 0.8, 0.7, 0.3, 0.6, 0.2, 0.1, 0.0])
    0.25
    >>> eer(mated=[0.9, 0.8], non_mated=[0.2, 0.1])
    0.0
    """
    return sorted_scores(labels, scores, mated, non_mated, pos_label).equal_error_rate()[0]


def fnmr_at_fmr(
    labels: ArrayLike | None = None,
    scores: ArrayLike | None = None,
    fmr: float = 0.001,
    *,
    mated: ArrayLike | None = None,
    non_mated: ArrayLike | None = None,
    pos_label: object = None,
) -> float:
    """The lowest false non-match rate among the thresholds whose FMR is at most ``fmr``.

    Parameters
    ----------
    labels : array, shape (trials,)
        1 or True for a mated trial, and 0, −1 or False for the others, as for `eer`.
    scores : array, shape (trials,)
        Higher is better, in any units. A failed comparison is rejected at every threshold.
    fmr : float
        The fraction of the non-mated trials that may be accepted.
    mated, non_mated : array, shape (trials of that kind,)
        The scores of each kind, in place of ``labels`` and ``scores``.
    pos_label : object, optional
        The label of the mated trials, if the two labels are others, such as ``"target"``.

    Returns
    -------
    float
        A fraction. One minus it is the TAR at that FAR.

    Warns
    -----
    UserWarning
        With fewer than 3 / ``fmr`` non-mated trials, which cannot show so low a rate.

    Examples
    --------
    >>> from biocap_core import fnmr_at_fmr
    >>> fnmr_at_fmr(mated=[50, 96.5, 98, 99], non_mated=range(100), fmr=0.03)
    0.25
    """
    fmr = check.fraction("fmr", fmr)
    ordered = sorted_scores(labels, scores, mated, non_mated, pos_label)
    if fmr and len(ordered.non_mated) < trials_needed(fmr):
        warnings.warn(
            f"an FMR of {fmr:g} takes {trials_needed(fmr):,} non-mated trials to show, and there "
            f"are {len(ordered.non_mated):,}, so this FNMR is likely to be too low",
            stacklevel=2,
        )
    return float(ordered.at(np.array([ordered.threshold_for(fmr)])).fnmr[0])


def min_dcf(
    labels: ArrayLike | None = None,
    scores: ArrayLike | None = None,
    p_target: float = 0.05,
    *,
    mated: ArrayLike | None = None,
    non_mated: ArrayLike | None = None,
    pos_label: object = None,
) -> float:
    """The least detection cost of any threshold, normalised, with a cost of 1 for either error.

    With the prior p, the cost is (p · FNMR + (1 − p) · FMR) / min(p, 1 − p).

    Parameters
    ----------
    labels : array, shape (trials,)
        1 or True for a mated trial, and 0, −1 or False for the others, as for `eer`.
    scores : array, shape (trials,)
        Higher is better, in any units. A failed comparison is rejected at every threshold.
    p_target : float
        p, the prior probability that a trial is mated; above 0 and below 1.
    mated, non_mated : array, shape (trials of that kind,)
        The scores of each kind, in place of ``labels`` and ``scores``.
    pos_label : object, optional
        The label of the mated trials, if the two labels are others, such as ``"target"``.

    Returns
    -------
    float
        0 for a perfect matcher, and 1 for one that is no better than a fixed answer.

    Examples
    --------
    >>> from biocap_core import min_dcf
    >>> min_dcf(mated=[0.9, 0.8, 0.7, 0.3], non_mated=[0.6, 0.2, 0.1, 0.0])
    0.25
    """
    if not 0 < check.fraction("p_target", p_target) < 1:
        raise InputError(f"p_target must be above 0 and below 1, not {p_target!r}")
    hull = sorted_scores(labels, scores, mated, non_mated, pos_label).hull()
    return float(detection_costs(hull, p_target).min())


def detection_costs(curve: ErrorCurve, p_target: float) -> np.ndarray:
    """The normalised cost of `min_dcf` at each of the curve's thresholds."""
    return (p_target * curve.fnmr + (1 - p_target) * curve.fmr) / min(p_target, 1 - p_target)


def cllr(
    labels: ArrayLike | None = None,
    llrs: ArrayLike | None = None,
    *,
    mated: ArrayLike | None = None,
    non_mated: ArrayLike | None = None,
    pos_label: object = None,
) -> float:
    """The cost of log-likelihood ratios, which counts both their separation and their calibration.

    Cllr = ½ [mean of log₂(1 + e^−llr) over the mated + mean of log₂(1 + e^llr) over the others],
    after Brümmer and du Preez.

    Parameters
    ----------
    labels : array, shape (trials,)
        1 or True for a mated trial, and 0, −1 or False for the others, as for `eer`.
    llrs : array, shape (trials,)
        Log-likelihood ratios in nats. One that is masked or NaN is no evidence, and counts as 0.
    mated, non_mated : array, shape (trials of that kind,)
        The ratios of each kind, in place of ``labels`` and ``llrs``.
    pos_label : object, optional
        The label of the mated trials, if the two labels are others, such as ``"target"``.

    Returns
    -------
    float
        In bits. Ratios that always say 0 cost 1, and overconfident ones can cost far more.

    Examples
    --------
    >>> from biocap_core import cllr
    >>> cllr([1, 0], [0, 0])
    1.0
    >>> round(cllr(mated=[3, 5], non_mated=[-4, -2]), 3)
    0.072
    """
    sides = (side.astype(float) for side in _sides(labels, llrs, mated, non_mated, pos_label))
    # An infinite ratio is certainty, and no failure.
    for_mates, for_others = (
        np.where(np.isnan(failures_as_nan(side)) & ~np.isinf(side), 0, side) for side in sides
    )
    nats = np.logaddexp(0, -for_mates).mean() + np.logaddexp(0, for_others).mean()
    return float(nats / (2 * np.log(2)))


def min_cllr(
    labels: ArrayLike | None = None,
    scores: ArrayLike | None = None,
    *,
    mated: ArrayLike | None = None,
    non_mated: ArrayLike | None = None,
    pos_label: object = None,
) -> float:
    """The least `cllr` that any rising function of the scores gives: separation alone.

    That function is the isotonic regression of the labels on the scores, with both kinds of trial
    weighted alike. It is fitted on the trials that it scores, so the figure is in-sample.

    Parameters
    ----------
    labels : array, shape (trials,)
        1 or True for a mated trial, and 0, −1 or False for the others, as for `eer`.
    scores : array, shape (trials,)
        Higher is better, in any units. A failed comparison is rejected at every threshold.
    mated, non_mated : array, shape (trials of that kind,)
        The scores of each kind, in place of ``labels`` and ``scores``.
    pos_label : object, optional
        The label of the mated trials, if the two labels are others, such as ``"target"``.

    Returns
    -------
    float
        In bits, from 0 to 1.

    Examples
    --------
    >>> from biocap_core import min_cllr
    >>> min_cllr(mated=[2, 4], non_mated=[1, 3])
    0.5
    """
    return min_cllr_of(sorted_scores(labels, scores, mated, non_mated, pos_label))


def min_cllr_of(ordered: SortedScores) -> float:
    """`min_cllr` of scores that are sorted already."""
    hull = ordered.hull(with_failures=True)
    mated_share = np.diff(hull.fnmr)
    weights = mated_share - np.diff(hull.fmr)
    posterior = np.clip(mated_share / weights, 0, 1)
    # Each pool's posterior is its own share of mates, so its cost is its entropy.
    return float(
        weights @ (special.entr(posterior) + special.entr(1 - posterior)) / (2 * np.log(2))
    )


def sorted_scores(
    labels: ArrayLike | None,
    scores: ArrayLike | None,
    mated: ArrayLike | None,
    non_mated: ArrayLike | None,
    pos_label: object,
) -> SortedScores:
    """The arguments of `eer`, checked and sorted."""
    sides = _sides(labels, scores, mated, non_mated, pos_label)
    dtype = np.result_type(*sides, np.float32)
    return SortedScores(*(np.fmax(failures_as_nan(side), -np.inf, dtype=dtype) for side in sides))


def _sides(
    labels: ArrayLike | None,
    scores: ArrayLike | None,
    mated: ArrayLike | None,
    non_mated: ArrayLike | None,
    pos_label: object,
) -> tuple[np.ndarray, np.ndarray]:
    """The mated and the non-mated scores, however they were given."""
    if labels is None and scores is None and mated is not None and non_mated is not None:
        sides = _vector(mated, "mated"), _vector(non_mated, "non_mated")
    elif labels is not None and scores is not None and mated is None and non_mated is None:
        values = _vector(scores, "scores")
        is_judged = ~np.ravel(np.ma.getmask(labels)) if np.ma.is_masked(labels) else slice(None)
        given = np.asarray(labels)
        if given.shape not in (values.shape, (len(values), 1)):
            raise InputError(f"{len(values):,} scores need as many labels, not shape {given.shape}")
        is_mated = _is_mated(given.ravel()[is_judged], pos_label)
        values = values[is_judged]
        sides = values[is_mated], values[~is_mated]
    else:
        raise InputError("give labels and scores, or else mated= and non_mated=")
    if not all(map(len, sides)):
        raise InputError(
            f"error rates need both kinds of trial, and there are {len(sides[0]):,} mated and "
            f"{len(sides[1]):,} non-mated"
        )
    return sides


def _vector(values: ArrayLike, name: str) -> np.ndarray:
    array = as_array(values, name)
    if array.shape not in ((array.size,), (array.size, 1)) or array.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must be numbers of shape (trials,), not {array.dtype} {array.shape}"
        )
    return array.ravel()


def _is_mated(labels: np.ndarray, pos_label: object) -> np.ndarray:
    missing = np.flatnonzero(is_missing(labels))
    if missing.size:
        raise InputError(
            f"the label of trial {missing[0] + 1} is missing; mask it, or leave it out"
        )
    is_mated = np.asarray(labels == (1 if pos_label is None else pos_label), dtype=bool)
    others = labels[~is_mated]
    are_two = not len(others) or (others == others[0]).all()
    if not are_two or (pos_label is None and len(others) and others[0] not in (0, -1)):
        found = ", ".join(map(repr, list(dict.fromkeys(labels.tolist()))[:4]))
        raise InputError(
            f"labels must be 1 and 0, 1 and -1, or True and False, not {found}; for two others, "
            "pass pos_label, and for two arrays of scores, mated= and non_mated="
        )
    return is_mated
