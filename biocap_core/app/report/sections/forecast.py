"""Accuracy against gallery size: the curves, the sizes asked for, and the backtest."""

from collections.abc import Iterator
from functools import partial

from markupsafe import Markup

from biocap_core.app.report.chart import Chart, Look
from biocap_core.app.report.content import Cells, Figure, Piece, Table, text
from biocap_core.app.report.sections.rows import look, plotted
from biocap_core.app.report.wording import (
    Shown,
    counted,
    extremes,
    list_text,
    percent,
    percent_range,
    threshold_text,
    with_interval,
)
from biocap_core.app.study.panel import Panel
from biocap_core.app.study.row import Row

INTRODUCTION = Markup(
    "The more people are enrolled in the <em>gallery</em>, the less often the right one comes "
    "first, which is <em>rank-1</em>. A forecast is for more people like these, captured in the "
    "same way. Twins, people enrolled twice, and a population or a camera unlike this one all make "
    "a real gallery harder."
)


def content(panel: Panel) -> Iterator[Piece]:
    """The forecast of each matcher, and of the fusions that the verdict is about."""
    rows = plotted(panel) if panel.has_searches else {}
    rows = {name: row for name, row in rows.items() if row.forecast.points}
    if not rows:
        return
    yield _figure(panel, rows)
    sizes = sorted(set(panel.options.forecast_gallery))
    largest = max(row.gallery or 0 for row in rows.values())
    everybody = {row.everybody for row in rows.values() if row.everybody}
    listed = [
        {"Matcher or rule": row.label, **cells}
        for row in sorted(rows.values(), key=lambda row: row is not panel.advised)
        for size in sizes or [*everybody, 10 * largest]
        for cells in filter(None, [_cells(row.headline, size, bool(sizes))])
    ]
    if listed:
        yield Table(listed)
        yield text(
            "In brackets are 90% bands. Past the size searched, a list's length is rough, so "
            "plan on the assured one. Ask for other sizes with --forecast-gallery."
        )
    yield from _evidence(panel.advised.headline, look(panel, panel.advised))


def _cells(row: Row, gallery: int, is_asked: bool) -> Cells | None:
    outlook = row.outlook(gallery)
    rank1, found = outlook.rank1, outlook.found
    if not (rank1 or is_asked):
        return None

    def lacking(people: int | None) -> Shown:
        return Shown(f"takes a pilot of {people:,}" if people else "n/a", low=None, high=None)

    banded = partial(with_interval, value=percent, interval=percent_range)
    return {
        "Gallery": counted(gallery),
        "Rank-1": banded(rank1.estimate) if rank1 else lacking(outlook.people_needed),
        f"List for {100 * row.target_hit_rate:g}% (assured)": list_text(outlook.list_length),
        f"FNIR at FPIR {100 * row.fpir:g}%": (
            banded(found.missed) if found else lacking(outlook.people_needed_for_threshold)
        ),
        "Threshold": threshold_text(outlook.threshold, row.kind),
    }


def _figure(panel: Panel, rows: dict[str, Row]) -> Figure:
    has_thresholds = any(row.open_set_forecast for row in rows.values())
    named = {}
    for name, row in rows.items():
        open_set = row.headline.open_set_forecast
        named[name] = row.headline.forecast, open_set and open_set.found
    looks, options = [look(panel, row) for row in rows.values()], panel.options
    return Figure(
        Chart(
            "forecasts", named=named, looks=looks, target=options.target_rank1, fpir=options.fpir
        ),
        "How often the right person is found, as more are enrolled. Up to its dot a curve is "
        "measured, and beyond that it is a forecast. The thick one, with its 90% band, is what the "
        "answer is about. The level line is the target.",
        size=(8, 3.8) if has_thresholds else None,
        widths=(1, 1) if has_thresholds else (1,),
        finding=extremes(
            "In the gallery searched, rank-1", {name: row.rank1.value for name, row in rows.items()}
        ),
    )


def _evidence(row: Row, its_look: Look) -> Iterator[Piece]:
    """What one forecast rests on, how far it reaches, and how it did on tenths of the data."""
    pilot, open_set, check = row.forecast.pilot, row.open_set_forecast, row.backtest
    if pilot is None or pilot.is_too_small:
        return
    source = "the tail of its non-mated scores" if pilot.uses_scores else "the mates' ranks alone"
    for_threshold = f", and its threshold {open_set.found.points[-1].gallery:,}" if open_set else ""
    yield text(
        f"The forecast for {row.called} rests on {source}, from {pilot.people:,} people in a "
        f"gallery of {pilot.gallery:,}. It reaches a gallery of {pilot.reach:,}{for_threshold}."
    )
    if check:
        figures = check.summary()
        held = f"{check.covered.sum()} of the {len(check.covered)} bands hold it"
        yield Figure(
            Chart("backtest", check=check, look=its_look),
            f"A backtest: the people were dealt into tenths, and each tenth alone forecast the "
            f"{percent(check.measured)} of the whole set. {held}, where nine should. The forecasts "
            f"were {100 * abs(figures['mean error']):.1f} points too "
            f"{'hopeful' if figures['mean error'] > 0 else 'gloomy'} on average, and typically "
            f"{100 * figures['RMSE']:.1f} off. The whole set is ten times the evidence.",
            size=(6.4, 2.8),
            finding=f"The measured rate is {percent(check.measured)}, and {held}.",
        )
