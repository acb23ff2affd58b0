"""What each figure of a report draws. A section names one of these functions in a `Chart`."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from matplotlib.axes import Axes

from biocap_core.app.report.chart import Look
from biocap_core.capacity.curve import Curve
from biocap_core.capacity.published import Channel
from biocap_core.evaluation.forecast.backtest import ForecastCheck
from biocap_core.evaluation.forecast.curve import Forecast
from biocap_core.evaluation.intervals import Estimate
from biocap_core.plots import MANY_LINES, literal
from biocap_core.plots.capacity import plot_curves, plot_spectrum
from biocap_core.plots.det import plot_det_curves
from biocap_core.plots.forecast import plot_forecast, plot_forecast_check
from biocap_core.plots.fusion import plot_cmc, plot_estimates, plot_open_set

_GREY = "#777777"
_CURVES: dict[str, Any] = {"cmc": plot_cmc, "open set": plot_open_set, "det": plot_det_curves}


def _style(look: Look) -> dict[str, Any]:
    """A matcher's own colour and dashes, the same in every figure. What is advised is on top."""
    style = {"color": "black" if look.is_advised else _GREY, "linestyle": "-"}
    if look.matcher is not None:
        style = next(islice(MANY_LINES(), look.matcher, None))
    width, order = (2.8, 3) if look.is_advised else (1.4, 2)
    return style | {"linewidth": width, "zorder": order}


def curves(
    ax: Axes, *, kind: str, named: Mapping[str, Any], looks: Sequence[Look], **options: Any
) -> None:
    """Some rows' curves of one ``kind``: ``"cmc"``, ``"open set"`` or ``"det"``."""
    _CURVES[kind](named, ax, **options)
    lines = {line.get_label(): line for line in ax.lines}
    for name, look in zip(named, looks, strict=True):
        lines[literal(name)].set(**_style(look))


def estimates(
    ax: Axes, *, named: Mapping[str, Estimate], looks: Sequence[Look], **options: Any
) -> None:
    """A dot and an interval for each name. One look serves for all."""
    plot_estimates(named, ax, colours=[_style(look)["color"] for look in looks], **options)


def forecasts(
    closed: Axes,
    strangers: Axes | None = None,
    *,
    named: Mapping[str, tuple[Forecast, Forecast | None]],
    looks: Sequence[Look],
    target: float,
    fpir: float,
) -> None:
    """Each row's forecast with everybody enrolled and, in a second panel, with strangers too."""
    for (name, both), look in zip(named.items(), looks, strict=True):
        style = _style(look)
        for ax, curve in zip((closed, strangers), both, strict=True):
            if ax and curve:
                # Many bands would hide the lines.
                shade, label = 0.15 * look.is_advised, name * (ax is closed)
                colour, dashes = style["color"], style["linestyle"]
                plot_forecast(curve, ax, label=label, colour=colour, linestyle=dashes, shade=shade)
                for line in ax.lines[-2:]:
                    line.set(linewidth=style["linewidth"], zorder=style["zorder"])
    for ax in filter(None, (closed, strangers)):
        ax.axhline(target, color="grey", linewidth=1)
    if strangers:
        strangers.sharey(closed)
        closed.autoscale()
        closed.set(title="Everyone is enrolled", xlabel="People in the gallery")
        strangers.set(title=f"Strangers too, at an FPIR of {100 * fpir:g}%")
        strangers.set(ylabel="Enrolled people found", xlabel="People in the gallery")


def backtest(ax: Axes, *, check: ForecastCheck, look: Look) -> None:
    """Each tenth's forecast, in the colour of its row."""
    colour = _style(look)["color"]
    plot_forecast_check(check, ax).lines[0].set_color(colour)
    ax.collections[0].set(color=colour, alpha=0.4)


def capacity(left: Axes, right: Axes, *, channel: Channel, named: Mapping[str, Curve]) -> None:
    """The spectrum, and the capacity paper's curves."""
    plot_spectrum(channel, left)
    plot_curves(named, right)
