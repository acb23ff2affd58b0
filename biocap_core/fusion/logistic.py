"""The fitting of the calibrated rules: a logistic regression of mated on non-mated comparisons."""

import numpy as np
import scipy  # Its submodules load on first use, which `biocap apply` never needs.

# The precision of a Gaussian prior on each weight, for a feature whose non-mated values have a
# standard deviation of 1. It keeps the weights finite when the two classes do not overlap.
WEIGHT_PRIOR = 1.0
_MOST_STEPS = 60
_ROUGH_CASES = 2000
# As a share of the mean. All the cases below it then hold less than this share of the whole.
_NEGLIGIBLE_CURVATURE = 0.001


def fit_log_ratio(
    mated: np.ndarray, non_mated: np.ndarray, log_prior_odds: float, non_mated_worth: float = 1
) -> tuple[np.ndarray, np.ndarray, float]:
    """Fit ln f(x) / g(x) = offset + Σ_j scored_j · (bonus_j + Σ_k weights[k, j] · x[k, j]).

    No weight is negative, so a better score never lowers the ratio. Where training shows few
    failures, a matcher without a score counts as a usual non-mated one, which raises no false
    alarm. A saved model leaves such a matcher out instead: see `fallback`.

    Parameters
    ----------
    mated, non_mated : ndarray, shape (features, matchers, comparisons)
        NaN where a matcher gave no score.
    log_prior_odds
        Of mated to non-mated comparisons in what these were picked from. They may have been picked
        by their scores, but not by their class.
    non_mated_worth
        How many comparisons each non-mated one counts for.

    Returns
    -------
    weights : ndarray, shape (features, matchers)
    bonus : ndarray, shape (matchers,)
    offset : float
    """
    features, matchers = mated.shape[:2]
    if not mated.size or not non_mated.size:
        return np.zeros((features, matchers)), np.zeros(matchers), 0.0
    both = np.concatenate([mated, non_mated], axis=2, dtype=float)
    is_mated = np.arange(both.shape[2]) < mated.shape[2]
    scored = ~np.isnan(both[0])
    (mated_mean, mated_spread), (centre, spread) = map(
        _moments, np.split(both, [mated.shape[2]], 2)
    )
    # Non-mated scores may be all but equal, as where a matcher gives 0 to nearly everybody.
    spread = np.maximum(spread, (mated_spread + np.abs(mated_mean - centre)) / 30)
    spread[spread == 0] = 1
    standard = (both - centre[..., None]) / spread[..., None]
    standard[np.isnan(standard)] = 0
    # With no failure to learn from, a bonus would only repeat the offset.
    varies = ~scored.all(axis=1)
    design = np.vstack([*standard, scored[varies], np.full((1, len(is_mated)), 100.0)])
    lowest = np.where(np.arange(len(design)) < features * matchers, 0, -np.inf)
    signed, worth = design * np.where(is_mated, 1.0, -1.0), np.where(is_mated, 1, non_mated_worth)
    fitted = _newton(signed, worth, lowest, _rough_fit(signed, worth, lowest))
    weights = fitted[: features * matchers].reshape(features, matchers) / spread
    bonus = -(weights * centre).sum(axis=0)
    bonus[varies] += fitted[features * matchers : -1]
    return weights, bonus, float(100 * fitted[-1] - log_prior_odds)


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation along the last axis, without NaN; 0 if all are."""
    is_missing, known = np.isnan(values), values.copy()
    known[is_missing] = 0
    count = np.maximum(values.shape[-1] - np.count_nonzero(is_missing, axis=-1), 1)
    mean = known.sum(axis=-1) / count
    # Squares of raw likelihood ratios would overflow. Dividing by a power of two is exact.
    unit = np.ldexp(1.0, np.frexp(mean)[1].clip(min=0))
    deviations = (known - mean[..., None]) / unit[..., None]
    deviations[is_missing] = 0
    return mean, unit * np.sqrt(np.vecdot(deviations, deviations) / count)


def _rough_fit(signed: np.ndarray, worth: np.ndarray, lowest: np.ndarray) -> np.ndarray:
    """Where to start: the fit to a sample of each class, which costs about one step on them all."""
    start, is_mated = np.zeros(len(signed)), signed[-1] > 0
    if len(worth) < 4 * _ROUGH_CASES:
        return start
    classes = np.flatnonzero(is_mated), np.flatnonzero(~is_mated)
    steps = [-(-len(cases) // _ROUGH_CASES) for cases in classes]
    kept = np.concatenate([cases[::step] for cases, step in zip(classes, steps, strict=True)])
    stands_for = worth[kept] * np.where(is_mated[kept], *steps)
    return _newton(signed[:, kept], stands_for, lowest, start, tolerance=1)


def _newton(
    signed: np.ndarray,
    worth: np.ndarray,
    lowest: np.ndarray,
    weights: np.ndarray,
    tolerance: float = 1e-9,
) -> np.ndarray:
    """From these weights to those with the least logistic loss, which is convex, within bounds.

    ``signed[feature, case]`` is negated for the non-mated cases.
    A study fits hundreds of these. Newton's method takes a tenth of the steps of L-BFGS-B, and
    scikit-learn's has no bounds.
    """

    def loss_and_errors(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = weights @ signed
        small = np.exp(-np.abs(margins))
        loss = worth @ (np.log1p(small) - np.minimum(margins, 0))
        errors = np.where(margins > 0, small, 1) / (1 + small)
        return loss + WEIGHT_PRIOR * weights @ weights / 2, errors

    loss, errors = loss_and_errors(weights)
    for _ in range(_MOST_STEPS):
        gradient = WEIGHT_PRIOR * weights - signed @ (worth * errors)
        # Cases far from the boundary hardly bend the loss, and the gradient still counts them.
        curvature = worth * errors * (1 - errors)
        near = np.flatnonzero(curvature > _NEGLIGIBLE_CURVATURE * curvature.mean())
        scaled = signed.take(near, axis=1) * np.sqrt(curvature[near])
        hessian = scaled @ scaled.T + WEIGHT_PRIOR * np.eye(len(signed))
        step = _bounded_step(hessian, gradient, lowest - weights)
        if -gradient @ step < tolerance:
            weights = weights + step
            break
        for _ in range(_MOST_STEPS):
            new_loss, errors = loss_and_errors(weights + step)
            if new_loss <= loss:
                break
            step /= 2
        weights, loss = weights + step, new_loss
    return np.maximum(weights, lowest)


def _bounded_step(hessian: np.ndarray, gradient: np.ndarray, least: np.ndarray) -> np.ndarray:
    """The step from ``least`` up that minimises the quadratic. Those without a bound come last."""
    step = -np.linalg.solve(hessian, gradient)
    if np.all(step >= least):
        return step
    # The free ones follow the others linearly, which leaves non-negative least squares.
    count = np.count_nonzero(least > -np.inf)
    bound, free = slice(count), slice(count, None)
    following = np.linalg.solve(hessian[free, free], hessian[free, bound])
    root = np.linalg.cholesky(hessian[bound, bound] - hessian[bound, free] @ following).T
    shift = scipy.optimize.nnls(root, root @ (step - least)[bound])[0] - (step - least)[bound]
    return step + np.append(shift, -following @ shift)
