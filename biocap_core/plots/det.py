"""The detection error trade-off (DET) curve."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy import special

from biocap_core.evaluation.error_curve import ErrorCurve
from biocap_core.evaluation.metrics import sorted_scores
from biocap_core.plots import axes_or_new, literal

_TICKS = np.array([1e-6, 1e-4, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8])
# Each axis shows at least the rates between these.
_LOW_RATE, _HIGH_RATE = 0.02, 0.9
_DIAGONAL = "equal error rates"


def plot_det(
    labels: ArrayLike | None = None,
    scores: ArrayLike | None = None,
    ax: Axes | None = None,
    label: str | None = None,
    *,
    mated: ArrayLike | None = None,
    non_mated: ArrayLike | None = None,
    pos_label: object = None,
) -> Axes:
    """Draw the FNMR against the FMR on probit axes, where Gaussian scores lie on a line.

    A dashed diagonal crosses the curve at its EER. Rates of 0 and 1 lie off these axes.

    Parameters
    ----------
    labels : array, shape (trials,)
        1 or True for a mated trial, and 0, −1 or False for the others.
    scores : array, shape (trials,)
        Higher is better, so negate distances. Failed comparisons count as they do for `eer`.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default in a new figure. Pass the result of one call to add a curve.
    label : str, optional
        The curve's name in the legend.
    mated, non_mated : array, shape (trials of that kind,)
        The scores of each kind, in place of ``labels`` and ``scores``.
    pos_label
        The label of the mated trials, if the two labels are others, such as ``"target"``.
    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on. Their coordinates are probits, and their ticks are percentages.
    Examples
    --------
    >>> import numpy as np
    >>> from biocap_core import plot_det
    >>> labels, noise = np.arange(2000) % 2, np.random.default_rng(0).normal(size=2000)
    >>> ax = plot_det(labels, 3 * labels + noise, label="strong")
    >>> ax = plot_det(labels, labels + noise, ax, "weak")
    >>> [entry.get_text() for entry in ax.get_legend().get_texts()]
    ['strong', 'weak']
    """
    curve = sorted_scores(labels, scores, mated, non_mated, pos_label).det()
    ax = axes_or_new(ax)
    _draw(ax, curve, label=None if label is None else literal(str(label)))
    return _finish_axes(ax)


def plot_det_curves(curves: Mapping[str, ErrorCurve], ax: Axes | None = None) -> Axes:
    """`plot_det` of curves that are already counted, by name."""
    ax = axes_or_new(ax)
    for name, curve in curves.items():
        _draw(ax, curve, label=literal(name))
    return _finish_axes(ax)


def _draw(ax: Axes, curve: ErrorCurve, **style: Any) -> None:
    rates = np.array([curve.fmr, curve.fnmr])
    ax.plot(*special.ndtri(rates[:, ((rates > 0) & (rates < 1)).all(axis=0)]), **style)


def _finish_axes(ax: Axes) -> Axes:
    """Set the ticks, limits, diagonal and legend for all the curves that are on the axes."""
    curves = [line for line in ax.lines if line.get_gid() != _DIAGONAL]
    points = np.vstack([np.empty((0, 2)), *(line.get_xydata() for line in curves)])
    low, top = special.ndtri([_LOW_RATE, _HIGH_RATE])
    left, bottom = np.where(points[:, ::-1] < top, points, low).min(axis=0, initial=low) - 0.1
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(special.ndtri(_TICKS), [f"{100 * tick:g}%" for tick in _TICKS])
    if len(curves) == len(ax.lines):
        ax.axline((0, 0), slope=1, color="grey", linestyle="--", linewidth=1, gid=_DIAGONAL)
    ax.set(
        xlabel="FMR: non-mated comparisons accepted",
        ylabel="FNMR: mated ones rejected",
        xlim=(left, top),
        ylim=(bottom, top),
    )
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="upper right", frameon=True, framealpha=1, edgecolor="white")
    return ax
