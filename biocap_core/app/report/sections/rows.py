"""How every section shows a panel's rows: which are folded away, and the look of each line."""

from collections.abc import Callable, Iterable
from typing import Any

from biocap_core.app.report.chart import Chart, Look
from biocap_core.app.report.content import Cells, Figure, Table
from biocap_core.app.report.wording import extremes
from biocap_core.app.study.panel import Panel
from biocap_core.app.study.row import Row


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


def look(panel: Panel, row: Row) -> Look:
    """How the row is drawn, which is the same in every figure."""
    matchers = list(panel.matchers.values())
    return Look(matchers.index(row) if row in matchers else None, row is panel.advised)


def curves_figure(
    panel: Panel,
    kind: str,
    curve_of: Callable[[Row], Any],
    caption: str,
    rate: str,
    what: str,
    **options: Any,
) -> list[Figure]:
    """A figure of the rows that have a curve. Its finding is on a ``rate``, named ``what``."""
    rows = {name: row for name, row in plotted(panel).items() if curve_of(row) is not None}
    named = {name: curve_of(row) for name, row in rows.items()}
    looks = [look(panel, row) for row in rows.values()]
    draw = Chart("curves", kind=kind, named=named, looks=looks, **options)
    rates = {name: found.value for name, row in rows.items() for found in [row.rate(rate)] if found}
    caption += " The thick line is what the answer is about." * (len(rows) > 1)
    return [Figure(draw, caption, finding=extremes(what, rates))] if rows else []
