"""How every section shows a panel's rows: which are folded away, and the look of each line."""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

from matplotlib.axes import Axes

from biocap_core.app.report.content import Cells, Figure, Table
from biocap_core.app.report.wording import extremes
from biocap_core.app.study.panel import Panel
from biocap_core.app.study.row import Row
from biocap_core.plots import MANY_LINES, literal

GREY = "#777777"


def rows_table(panel: Panel, cells: Callable[[Row], Cells | None], by: str) -> Table:
    """The matchers and the main rules, with the others folded away, in order of the rate ``by``.

    A row whose ``cells`` are None is left out.
    """
    heading = "Matcher or rule" if panel.rules else "Matcher"

    def table_rows(rows: Iterable[Row]) -> list[Cells]:
        filled = ((row, cells(row)) for row in rows)
        return [{heading: row.label, **figures} for row, figures in filled if figures]

    others = sorted(set(panel.rules) - set(panel.main_rules), key=lambda r: (r.error(by), r.label))
    return Table(table_rows([*panel.matchers.values(), *panel.main_rules]), table_rows(others))


def plotted(panel: Panel) -> dict[str, Row]:
    """The matchers, and the fusions that the verdict is about, by their names in a legend."""
    rows = *panel.matchers.values(), panel.fused, panel.recommended, panel.advised
    fusion = f"fusion of all ({panel.fused.label})" if panel.fused else ""
    return {fusion if row is panel.fused else row.label: row for row in rows if row}


def look(panel: Panel, row: Row) -> dict[str, Any]:
    """A matcher's own colour and dashes, the same in every figure. What is advised is on top."""
    is_advised, matchers = row is panel.advised, list(panel.matchers.values())
    style = {"color": "black" if is_advised else GREY, "linestyle": "-"}
    if row in matchers:
        style = next(islice(MANY_LINES(), matchers.index(row), None))
    return style | {"linewidth": 2.8 if is_advised else 1.4, "zorder": 3 if is_advised else 2}


def curves_figure(
    panel: Panel,
    plot: Callable[[Mapping[str, Any], Axes], object],
    curve_of: Callable[[Row], Any],
    caption: str,
    rate: str,
    what: str,
) -> list[Figure]:
    """A figure of the rows that have a curve. Its finding is on a ``rate``, named ``what``."""
    rows = {name: row for name, row in plotted(panel).items() if curve_of(row) is not None}

    def draw(ax: Axes) -> None:
        plot({name: curve_of(row) for name, row in rows.items()}, ax)
        lines = {line.get_label(): line for line in ax.lines}
        for name, row in rows.items():
            lines[literal(name)].set(**look(panel, row))

    rates = {name: found.value for name, row in rows.items() for found in [row.rate(rate)] if found}
    caption += " The thick line is what the answer is about." * (len(rows) > 1)
    return [Figure(draw, caption, finding=extremes(what, rates))] if rows else []
