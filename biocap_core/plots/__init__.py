"""Figures. Each function takes a result and an optional Axes, and returns the Axes."""

import re
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_hex
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogLocator, NullLocator

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
# For reports, which may hold any number of matchers. Black and grey are kept for the fusion and for
# guides, and plain dashes for last, as they also mean extrapolation.
_DASHES = cycler(linestyle=["-", "-.", ":", "--"])
MANY_LINES = (_DASHES * cycler(color=COLOURS[:6])).concat(
    _DASHES * cycler(color=[to_hex(matplotlib.colormaps["tab20b"](n)) for n in range(20)])
)

STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "figure.dpi": 110,
    "figure.figsize": (6.6, 3.7),
    "font.size": 10,
    "grid.alpha": 0.25,
    "image.cmap": "gray",
    "legend.fontsize": 9,
    "legend.frameon": False,
}


def use_style() -> None:
    """Give every later figure the book's size, colours and grid."""
    matplotlib.rcParams.update(STYLE)


def axes_or_new(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    """The given Axes, or those of a new figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt  # The reports bring their own Axes, and need not wait for it.

    return plt.subplots(figsize=size)[1]


def percent_ticks(axis: Axis) -> None:
    """Label an axis of fractions as percentages.

    Parameters
    ----------
    axis : matplotlib.axis.Axis
        Such as ``ax.yaxis``. It is changed in place.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> import matplotlib.pyplot as plt
    >>> _, ax = plt.subplots()
    >>> percent_ticks(ax.yaxis)
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['0%', '20%', '40%', '60%', '80%', '100%']
    """
    axis.set_major_formatter(lambda rate, _: f"{100 * rate:g}%")


def plain_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with plain numbers. Call it once the data is drawn.

    Parameters
    ----------
    axis : matplotlib.axis.Axis
        Such as ``ax.xaxis``. It is changed in place. A wider range gets fewer ticks a decade.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> import matplotlib.pyplot as plt
    >>> _, ax = plt.subplots(subplot_kw={"xscale": "log", "xlim": (100, 5000)})
    >>> plain_log_ticks(ax.xaxis)
    >>> [label.get_text() for label in ax.get_xticklabels()]
    [...'100', '200', '500', '1,000', '2,000', '5,000'...]
    """
    low, high = axis.get_view_interval()
    steps: tuple[int, ...]
    if high < 200 * low:
        steps = (1, 2, 5)
    elif high < 3000 * low:
        steps = (1, 3)
    else:
        steps = (1,)
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axis.set_minor_locator(NullLocator())


def literal(name: str) -> str:
    """A user's name as a plot label: ``$`` starts no maths, and ``_`` hides no legend entry."""
    name = re.sub(r"[\x00-\x1f]", " ", name)  # An SVG file cannot hold these.
    return ("\N{ZERO WIDTH SPACE}" if name.startswith("_") else "") + name.replace("$", r"\$")


def as_typed(label: str) -> str:
    """The name from which `literal` made this label."""
    return label.replace("\N{ZERO WIDTH SPACE}", "").replace(r"\$", "$")


def line_style(name: str, highlight: str | None) -> dict[str, Any]:
    bold = {"color": "black", "linewidth": 2.4, "linestyle": "-"}
    return {"label": literal(name)} | (bold if name == highlight else {"linewidth": 1.5})
