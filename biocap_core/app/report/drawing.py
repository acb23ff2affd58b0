"""Drawing a report's figure for a wide screen, for a phone, and to take away."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import Bbox

from biocap_core.app.report.chart import Drawing
from biocap_core.app.report.legend import legend_entry, svg_address
from biocap_core.app.report.names import wrapped
from biocap_core.io.results_folder import GENERATOR
from biocap_core.plots import MANY_LINES, STYLE, as_typed, literal

# Words stay words, which can be edited; and the same figure gives the same file.
_STYLE = STYLE | {"axes.prop_cycle": MANY_LINES, "svg.fonttype": "none", "svg.hashsalt": GENERATOR}
_STYLE |= {"figure.constrained_layout.use": False}
_STYLE |= {"axes.titley": 1.0}  # Or each drawing measures the axes to find room for a title.
_STYLE |= {"pdf.fonttype": 42}  # Journals refuse Matplotlib's usual Type 3 fonts.
# STIX goes with a paper's Times, and is embedded in a quarter of the time that DejaVu takes.
_PDF_FONTS = ["STIXGeneral", "DejaVu Sans"]
_ABOUT = {"Creator": GENERATOR, "Date": None}
_DOTS_PER_INCH, _PIXELS_PER_INCH = 165, 100
# In inches. At this width a phone shows the lettering at 12 pixels or more.
_PHONE, _LETTER, _LINE = (3.9, 2.9), 0.09, 0.17
# Beyond Latin, Greek, Cyrillic and the common signs, Matplotlib's own font may draw boxes.
_NEEDS_A_FONT = re.compile("[^\0-\u017f\u0391-\u03c9\u0400-\u045f\u200b-\u2026\u2212-\u2265]")


@contextmanager
def _own_style() -> Iterator[None]:
    with style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # The browser draws those.
        yield


def drawing(
    draw: Callable[..., object],
    size: tuple[float, float] | None,
    widths: Sequence[float],
    title: str,
) -> Drawing:
    """What ``draw(*axes)`` draws, with neither pyplot nor a change to the user's settings."""
    with _own_style():
        phone = Figure((_PHONE[0], _PHONE[1] * len(widths)))
        _fill(phone, phone.subplots(len(widths), squeeze=False)[:, 0].tolist(), draw, 1)
        narrow = _svg(phone)

        canvas = Figure(size)
        axes = canvas.subplots(1, len(widths), width_ratios=widths, squeeze=False)[0].tolist()
        legends = _fill(canvas, axes, draw, len(widths))
        wide = svg_address(_svg(canvas)) if _NEEDS_A_FONT.search(narrow) else _png(canvas)
        entries: list[list[tuple[str, str]]] = [
            list(map(legend_entry, lines)) for lines in legends.values()
        ]
    pixels = round(_PIXELS_PER_INCH * canvas.get_figwidth())
    files, description = cache(partial(_files, canvas, legends, title)), map(_described, axes)
    return Drawing(wide, svg_address(narrow), pixels, entries, files, " ".join(description))


def _described(ax: Axes) -> str:
    labels = (" ".join(as_typed(label).split()) for label in (ax.get_ylabel(), ax.get_xlabel()))
    return f"A chart of {' against '.join(f'“{label}”' for label in labels if label)}."


def _fill(
    canvas: Figure, axes: list[Axes], draw: Callable[..., object], across: int
) -> dict[Axes, list[Line2D]]:
    """Draw, and fit the lettering. Each panel's legend is taken off it, and its lines returned."""
    draw(*axes)
    legends = {}
    for ax in axes:
        legend = ax.get_legend()
        if legend:
            legend.remove()
            legends[ax] = [
                handle for handle in ax.get_legend_handles_labels()[0] if isinstance(handle, Line2D)
            ]
        inches = canvas.get_figwidth() / across
        # Only a chart with a named row for each thing runs from the top down.
        inches -= _wrap_rows(canvas, ax) if ax.yaxis_inverted() else 0.9
        ax.set_xlabel(_wrap(ax.get_xlabel(), inches / _LETTER + 8))
        ax.set_ylabel(_wrap(ax.get_ylabel(), 34))
        _thin_ticks(ax, inches)
        ax.minorticks_off()
    # With a layout engine, each saving would first draw the figure once more.
    layout = TightLayoutEngine(pad=0.4, w_pad=1.5, h_pad=1)
    ticks = [ax.get_yticks().tolist() for ax in axes]
    layout.execute(canvas)
    # A taller panel may get finer ticks, whose longer labels would push the axis's name out.
    if ticks != [ax.get_yticks().tolist() for ax in axes]:
        layout.execute(canvas)
    return legends


def _wrap(label: str, letters: float) -> str:
    return "\n".join(map(literal, wrapped(as_typed(label), int(letters))))


def _wrap_rows(canvas: Figure, ax: Axes) -> float:
    """Wrap the rows' names, and make the figure tall enough. Return the inches that they take."""
    inches = 0.45 * canvas.get_figwidth()
    names = [_wrap(label.get_text(), inches / _LETTER) for label in ax.get_yticklabels()]
    ax.set_yticks(ax.get_yticks(), names)
    lines = max(name.count("\n") + 1 for name in names)
    canvas.set_figheight(1 + len(names) * (0.13 + _LINE * lines))
    return min(inches, _LETTER * max(map(len, names))) + 0.3


def _thin_ticks(ax: Axes, inches: float) -> None:
    """Drop each tick whose label would run into the one before, on an axis of this length."""
    low, high = ax.get_xlim()
    ticks = np.array([tick for tick in ax.get_xticks() if low <= tick <= high])
    labels = ax.xaxis.get_major_formatter().format_ticks(ticks.tolist())
    start, end, *places = ax.xaxis.get_transform().transform(np.array([low, high, *ticks]))
    kept, edge = [], -np.inf
    for tick, label, place in zip(ticks, labels, places, strict=True):
        middle = inches * (place - start) / (end - start)
        half = _LETTER * (len(re.sub(r"\\[a-z]+|[${}^]", "", label)) + 0.5) / 2
        if middle - half >= edge:
            kept.append(tick)
            edge = middle + half
    if len(kept) < len(ticks):
        ax.xaxis.set_major_locator(FixedLocator(kept))


@_own_style()
def _files(canvas: Figure, legends: dict[Axes, list[Line2D]], title: str) -> dict[str, str | bytes]:
    """The picture as SVG and PDF, grown to hold the title above it and the legends below."""
    letters = canvas.get_figwidth() / _LETTER
    if title:
        canvas.text(0.01, 1.01, _wrap(literal(title), letters), weight="bold", va="bottom")
    for ax, lines in legends.items():
        labels = [str(line.get_label()) for line in lines]
        if len(legends) == 1:  # Two legends hold biocap's own labels, which are short.
            labels = [_wrap(label, letters - 10) for label in labels]
        corner = (ax.get_position().x0, 0)
        canvas.legend(lines, labels, loc="upper left", bbox_to_anchor=corner, handlelength=3.5)
    box, pdf = canvas.get_tightbbox().padded(0.1), io.BytesIO()
    svg = _svg(canvas, box)
    for words in canvas.findobj(Text):
        words.set_fontfamily(_PDF_FONTS)
    about = {"Creator": GENERATOR, "CreationDate": None}
    canvas.savefig(pdf, format="pdf", bbox_inches=box, metadata=about)
    return {"svg": svg, "pdf": pdf.getvalue()}


def _svg(canvas: Figure, box: Bbox | None = None) -> str:
    file = io.StringIO()
    canvas.savefig(file, format="svg", bbox_inches=box, metadata=_ABOUT)
    return file.getvalue()


def _png(canvas: Figure) -> str:
    file = io.BytesIO()
    canvas.savefig(file, format="png", dpi=_DOTS_PER_INCH, pil_kwargs={"compress_level": 3})
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
