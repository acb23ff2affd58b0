"""The rates of the groups that --group names."""

from collections.abc import Iterator
from dataclasses import replace

from markupsafe import Markup

from biocap_core.app.report.chart import Chart
from biocap_core.app.report.content import Cells, Figure, Piece, Table, text
from biocap_core.app.report.sections.rows import look
from biocap_core.app.report.wording import (
    RATES,
    counted,
    extremes,
    gain_text,
    rate_with_interval,
    threshold_text,
    with_interval,
)
from biocap_core.app.study.panel import Panel
from biocap_core.data import Kind
from biocap_core.evaluation.groups import GroupSearches, GroupTrials

INTRODUCTION = Markup(
    "A search or a comparison is in the group of its probe, and the gallery stays whole. A system "
    "has one threshold, so the rates at the <em>shared</em> one are what each group would meet. "
    "Those at its <em>own</em> hold every group to the same rate of false alarms."
)


def content(panel: Panel) -> list[Piece]:
    """The tables and figures of what the answer is about."""
    return [replace(piece, names_people=panel.groups_are_people) for piece in _pieces(panel)]


def _pieces(panel: Panel) -> Iterator[Piece]:
    row = panel.advised
    if not (row.groups or row.pairwise.groups):
        return
    yield text(
        f"These are the rates of {row.called}; results.json has those of the others. In brackets "
        "are 95% intervals that resample people, and n/a means too few to tell."
    )
    if row.groups:
        yield Table([_of_searches(*group, row.kind) for group in row.groups.items()])
    if row.pairwise.groups:
        yield Table([_of_trials(*group, row.kind) for group in row.pairwise.groups.items()])
        yield text(
            f"The thresholds are for an FMR of {100 * panel.options.fmrs[0]:g}%. "
            "“Within” counts only pairs of two people of that group, who tend to be more alike."
        )
    for gap in panel.group_gaps:
        label = RATES[gap.rate] + " at the shared threshold" * (gap.rate != "rank1")
        yield Figure(
            Chart("estimates", named=gap.rates, looks=[look(panel, row)], label=f"{label} (%)"),
            f"{label}. The surest gap, in points, is {gain_text(gap.rate, gap.difference)}, of "
            f"group {gap.higher} over group {gap.lower}. Allowing for every pair of groups, that "
            f"{'is beyond' if gap.is_real else 'may be'} chance.",
            finding=extremes(label, {name: rate.value for name, rate in gap.rates.items()}),
        )


def _of_searches(name: str, group: GroupSearches, kind: Kind) -> Cells:
    point = group.operating_point
    return {
        "Group": name,
        "People": counted(group.people),
        "Rank-1": rate_with_interval("rank1", group.rank1),
        "FPIR, shared": with_interval(group.fpir),
        "FNIR, shared": with_interval(group.fnir),
        "FNIR, own": with_interval(point.fnir if point else None),
        "Own threshold": threshold_text(point.threshold if point else None, kind),
    }


def _of_trials(name: str, group: GroupTrials, kind: Kind) -> Cells:
    rates = group.verification
    point = rates.fnmr_at_fmr[0] if rates else None
    return {
        "Group": name,
        "EER": with_interval(rates.eer if rates else None),
        "FMR, shared": with_interval(group.fmr),
        "FMR within": with_interval(group.fmr_within),
        "FNMR, shared": with_interval(group.fnmr),
        "FNMR, own": with_interval(point.fnmr if point else None),
        "Own threshold": threshold_text(point.threshold if point else None, kind),
    }
