"""Figures of the paper's capacity estimates."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from biocap_core.capacity.curve import Curve
from biocap_core.capacity.published import Channel
from biocap_core.plots import axes_or_new, literal, plain_log_ticks


def plot_curves(curves: Mapping[str, Curve], ax: Axes | None = None) -> Axes:
    """Ī_n against R as in Figs. 1 and 2, with a dot where each curve crosses the diagonal."""
    ax, previous = axes_or_new(ax), None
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
    """λ_k and σ_k² against k, with the noise for shuffled labels."""
    ax = axes_or_new(ax)
    k = np.arange(1, len(channel.eigenvalues) + 1)
    ax.plot(k, channel.eigenvalues, label="signal $λ_k$")
    ax.plot(k, channel.noise_variances, label="noise $σ_k^2$")
    ax.plot(k, channel.shuffled_noise, ":", color="grey", label="noise, labels shuffled")
    ax.set(yscale="log", xlabel="Principal component k", ylabel="Variance")
    ax.legend()
    return ax
