"""Figures of the paper's capacity estimates."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from biocap_core.capacity.curve import Curve
from biocap_core.capacity.published import Channel
from biocap_core.plots import axes_or_new, literal, plain_log_ticks


def plot_curves(curves: Mapping[str, Curve], ax: Axes | None = None) -> Axes:
    """Draw Ī_n against R, as in Figs. 1 and 2 of Nicolo and Schmid.

    A dot marks where each curve crosses the diagonal. Both axes are in nats per component.

    Parameters
    ----------
    curves : mapping of str to Curve
        By name. One with "shuffled" in its name is dotted, in the colour of the curve before it.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> curve = Curve(100, components=np.array([1, 10]), information=np.array([1.0, 0.5]))
    >>> ax = plot_curves({"PCA": curve})
    >>> ax.get_legend_handles_labels()[1]
    ['PCA', 'information = rate']
    """
    ax = axes_or_new(ax)
    previous = None
    for name, curve in curves.items():
        # A shuffled curve is dotted, in the colour of the curve before it.
        style, colour = (":", previous) if "shuffled" in name else ("-", None)
        (line,) = ax.plot(curve.rates, curve.information, style, c=colour, label=literal(name))
        previous = line.get_color()
        if curve.crossing is not None:
            ax.plot(curve.crossing, curve.crossing, "o", color=line.get_color())
    rates = np.concatenate([curve.rates for curve in curves.values()])
    top = 1.12 * max(curve.information.max() for curve in curves.values())
    diagonal = np.geomspace(min(rates.min(), top / 2), max(rates.max(), top), 200)
    ax.plot(diagonal, diagonal, color="grey", linewidth=1, label="information = rate")
    ax.set(xscale="log", ylim=(0, top), ylabel="Information (nats per component)")
    ax.set_xlabel("Rate R = ln M / n (nats per component)")
    plain_log_ticks(ax.xaxis)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def plot_spectrum(channel: Channel, ax: Axes | None = None) -> Axes:
    """Draw the signal λ_k and the noise σ_k² against k, with the noise for shuffled labels.

    Parameters
    ----------
    channel : Channel
        Variances of shape (n,), from `measure_channel`.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from biocap_core import SampleSet
    >>> from biocap_core.capacity.published import measure_channel
    >>> samples = SampleSet([[0], [3], [6], [1], [2], [7]], list("abcabc"))
    >>> signal, noise, shuffled = plot_spectrum(measure_channel(samples)).lines
    >>> signal.get_ydata().round(2).tolist(), noise.get_ydata().round(2).tolist()
    ([9.0], [1.0])
    """
    ax = axes_or_new(ax)
    k = np.arange(1, len(channel.eigenvalues) + 1)
    ax.plot(k, channel.eigenvalues, label="signal λ")
    ax.plot(k, channel.noise_variances, label="noise σ²")
    ax.plot(k, channel.shuffled_noise, ":", color="grey", label="noise, labels shuffled")
    ax.set(yscale="log", xlabel="Principal component k", ylabel="Variance")
    ax.yaxis.set_major_formatter(lambda variance, _: f"{variance:g}")
    ax.yaxis.set_minor_locator(NullLocator())
    if np.ptp(np.log10(ax.get_ylim())) < 2:
        plain_log_ticks(ax.yaxis)
    ax.legend()
    return ax
