"""The entries of a figure's legend, which the page lays out."""

import base64

from markupsafe import Markup, escape
from matplotlib import rcParams
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D

from biocap_core.plots import as_typed

_DASHES = {"--": "dashed", "-.": "dashdot", ":": "dotted"}


def svg_address(svg: str) -> str:
    """A picture as an address. Shown this way it runs nothing, and Jupyter need not trust it."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def legend_entry(line: Line2D) -> tuple[str, Markup]:
    """The address of a sample of the line, and its label."""
    return svg_address(_sample(line)), escape(as_typed(str(line.get_label())))


def _sample(line: Line2D) -> str:
    colour, width, style = (
        to_hex(line.get_color()),
        1.4 * line.get_linewidth(),
        line.get_linestyle(),
    )
    shape = f'<circle cx="18" cy="5" r="4" fill="{colour}"/>'
    if style != "None":
        dashes = rcParams[f"lines.{_DASHES[style]}_pattern"] if style in _DASHES else ()  # type: ignore[index]
        pattern = " ".join(f"{width * length:.1f}" for length in dashes) or "none"
        shape = (
            f'<path d="M0 5H36" stroke="{colour}" stroke-width="{width:.1f}" '
            f'stroke-dasharray="{pattern}"/>'
        )
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="36" height="10">'
        f'<rect width="36" height="10" fill="#fff"/>{shape}</svg>'
    )
