"""Which of two matchers, or of two inputs, is better."""

from collections.abc import Iterator

from markupsafe import Markup

from biocap_core.app.report.chart import Chart, Look
from biocap_core.app.report.content import Cells, Figure, Piece, Table, text
from biocap_core.app.report.wording import (
    RATES,
    Shown,
    counted,
    extremes,
    gain_text,
    nats_text,
    number,
    rate_text,
)
from biocap_core.app.study.comparisons import Comparison
from biocap_core.app.study.panel import Panel, Study

INTRODUCTION = Markup(
    "Each difference is the first less the second, <em>paired</em> on the people whom they share, "
    "in galleries of one size. The intervals are widened for the number of comparisons, so that "
    "all hold together 95 times in 100. Two are <em>tied</em> if their interval holds zero. The "
    "last column then says how many people would probably show a difference of that size."
)


def of_matchers(panel: Panel) -> Iterator[Piece]:
    """The best matcher against each other one, with the other pairs folded away."""
    if panel.comparisons:
        yield _table(panel.comparisons, panel.best_matcher)


def of_inputs(study: Study) -> Iterator[Piece]:
    """Each input with its recommended matcher, and then their nats."""
    if not study.comparisons:
        return
    yield text("Each data set has its recommended matcher. " + INTRODUCTION)
    yield _table(study.comparisons, study.leading.name)
    if not study.pairs:
        return
    size, rates = study.rank1_at_equal_size
    yield Figure(
        Chart("estimates", named=rates, looks=[Look()], label=f"Rank-1 among {size:,} (%)"),
        f"How often each data set puts the right person first, among {size:,} people.",
        finding=extremes("Rank-1", {name: rate.value for name, rate in rates.items()}),
    )
    rows = [
        {
            "Data": f"{pair.rank1.a}, {pair.rank1.b}",
            "People paired": counted(pair.shared),
            "Nats": _both([number(value, "z.2f") for value in pair.information.nats]),
            "Difference": nats_text(pair.information.difference, "+z.2f"),
        }
        for pair in study.pairs
        if pair.information
    ]
    if rows:
        yield text(
            "The nats, explained below, are for equal numbers of people and samples. The set with "
            "more of them need not make fewer errors."
        )
        yield Table(rows)


def _table(comparisons: list[Comparison], best: str) -> Table:
    shown = [_cells(c) for c in comparisons if best in (c.a, c.b)]
    return Table(
        shown, [_cells(c) for c in comparisons if best not in (c.a, c.b)], "The other pairs"
    )


def _cells(comparison: Comparison) -> Cells:
    rate, better = comparison.rate, comparison.better
    among = f" among {comparison.gallery:,}" if comparison.gallery else ""
    return {
        "Pair": f"{comparison.a}, {comparison.b}",
        "Rate": RATES[rate] + among,
        "Each": _both([rate_text(rate, value) for value in comparison.values]),
        "Difference (points)": gain_text(rate, comparison.difference),
        "Better": "tied" if better is None else better,
        "People to tell": number(comparison.people_needed, ",", ""),
    }


def _both(cells: list[Shown]) -> Shown:
    return Shown(", ".join(cells), first=cells[0].number, second=cells[1].number)
