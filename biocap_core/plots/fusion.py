"""Figures of identification accuracy and of the verdict on fusion."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from biocap_core.evaluation.cmc import MateRanks
from biocap_core.evaluation.intervals import Estimate
from biocap_core.evaluation.open_set import OpenSetCurve
from biocap_core.plots import (
    COLOURS,
    axes_or_new,
    line_style,
    literal,
    percent_ticks,
    plain_log_ticks,
)


def plot_cmc(
    curves: Mapping[str, MateRanks | np.ndarray],
    ax: Axes | None = None,
    *,
    highlight: str | None = None,
) -> Axes:
    """Draw cumulative match characteristics (CMC), on a logarithmic axis of ranks.

    Parameters
    ----------
    curves : mapping of str to MateRanks or ndarray
        The outcome of `mate_ranks`, or the rates of `cmc`, by its name in the legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default in a new figure.
    highlight : str, optional
        The name of the curve to draw in bold black.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    One mate is ranked first, and the other second.

    >>> from biocap_core.evaluation.cmc import mate_ranks
    >>> ax = plot_cmc({"face": mate_ranks([[9, 1, 2], [8, 7, 3]], mates=[0, 1])})
    >>> ax.lines[0].get_ydata().tolist()
    [0.5, 1.0, 1.0]
    """
    ax = axes_or_new(ax)
    for name, ranks in curves.items():
        rates = ranks.cmc() if isinstance(ranks, MateRanks) else ranks
        shown = np.unique(np.geomspace(1, len(rates), 400).round().astype(int))
        (line,) = ax.plot(shown, rates[shown - 1], **line_style(name, highlight))
        line.set(marker="o", markersize=4, markevery=[0])
    ax.set(xscale="log", xlabel="Rank (candidates examined)", ylabel="Mates found")
    ax.set_xlim(left=0.9)
    plain_log_ticks(ax.xaxis)
    percent_ticks(ax.yaxis)
    ax.legend(loc="lower right")
    return ax


def estimates_size(rows: int) -> tuple[float, float]:
    """The width and height, in inches, that `plot_estimates` needs."""
    return 6.6, 0.9 + 0.3 * rows


def plot_estimates(
    estimates: Mapping[str, Estimate],
    ax: Axes | None = None,
    *,
    label: str = "Rank-1 (%)",
    reference: float | None = None,
    colours: Sequence[str] = COLOURS[:1],
) -> Axes:
    """Draw a dot and its 95% interval for each name, from the top down.

    Parameters
    ----------
    estimates : mapping of str to Estimate
        Fractions, by name. They are drawn in hundredths.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default in a new figure, whose height suits the number of rows.
    label : str
        What the horizontal axis measures.
    reference : float, optional
        A fraction at which to draw a dashed line.
    colours : sequence of str
        A Matplotlib colour for each name, or one for all.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> face, finger = Estimate(0.75, (0.7, 0.8)), Estimate(0.5, (0.4, 0.6))
    >>> plot_estimates({"face": face, "finger": finger}).collections[1].get_offsets().tolist()
    [[75.0, 0.0], [50.0, 1.0]]
    """
    ax = axes_or_new(ax, estimates_size(len(estimates)))
    places = np.arange(len(estimates))
    low, high = 100 * np.transpose([estimate.interval for estimate in estimates.values()])
    ax.hlines(places, low, high, color=colours)
    ax.scatter([100 * rate.value for rate in estimates.values()], places, color=colours, zorder=2)
    if reference is not None:
        ax.axvline(100 * reference, color="grey", linestyle="--", linewidth=1)
    ax.set_yticks(places, [literal(name) for name in estimates])
    ax.set(xlabel=f"{label}, with 95% interval", ylim=(len(estimates) - 0.5, -0.5))
    return ax


def plot_open_set(
    curves: Mapping[str, OpenSetCurve],
    ax: Axes | None = None,
    *,
    highlight: str | None = None,
    fpir: float | None = None,
) -> Axes:
    """Draw the FNIR against the FPIR, as the threshold moves.

    Parameters
    ----------
    curves : mapping of str to OpenSetCurve
        The outcome of `open_set_curve`, by its name in the legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default in a new figure.
    highlight : str, optional
        The name of the curve to draw in bold black.
    fpir : float, optional
        A fraction at which to draw a dashed line.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> curve = OpenSetCurve(np.array([1, 2]), fpir=np.array([1, 0.1]), fnir=np.array([0, 0.2]))
    >>> plot_open_set({"face": curve}).lines[0].get_xydata().tolist()
    [[1.0, 0.0], [0.1, 0.2]]
    """
    ax = axes_or_new(ax)
    if fpir:
        ax.axvline(fpir, color="grey", linestyle="--", linewidth=1)
    for name, curve in curves.items():
        # A slope across tied scores would show rates that no threshold gives.
        ax.step(curve.fpir, curve.fnir, **line_style(name, highlight))
    # Linear below the smallest rate that can be measured, so that an FPIR of 0 is on the plot.
    rates = np.concatenate([curve.fpir for curve in curves.values()])
    ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(rates[rates > 0].min(initial=0.1))))
    ax.set(
        xlabel="FPIR: searches without a mate that raise an alarm",
        ylabel="FNIR: mates missed",
        xlim=(0, 1),
        ylim=(0, None),
    )
    percent_ticks(ax.xaxis)
    percent_ticks(ax.yaxis)
    ax.legend()
    return ax
