"""Which matchers a gallery beyond the forecast's reach needs, by a model of their joint tail."""

from collections.abc import Iterator

from markupsafe import Markup

from biocap_core.app.report.content import Cells, Piece, Table, text
from biocap_core.app.report.wording import (
    listed,
    number,
    percent,
    percent_range,
    two_digits,
    with_interval,
)
from biocap_core.app.study.panel import Panel
from biocap_core.evaluation.intervals import Estimate
from biocap_core.planning.large_gallery import LargeGallery, MatcherSet

INTRODUCTION = Markup(
    "<strong>This is a model, and no measurement.</strong> Several matchers reach further than "
    "one, as their small false match rates multiply. That holds fully only if they are "
    "independent, so the model raises the product to a power, the <em>dependence</em>, that is "
    "fitted on this pilot: 1 is independent, and less is not. It cannot see twins, people enrolled "
    "twice, fraud, or matchers that agree more on rare pairs than on those here: any of those can "
    "raise the false alarms far past its band. Its thresholds are never saved for "
    "<code>biocap apply</code>."
)


def content(panel: Panel) -> Iterator[Piece]:
    """For each such gallery: the verdict, the false alarms, and the best set of each size."""
    for plan in filter(panel.is_beyond_reach, panel.large_galleries):
        yield text(_verdict(plan), _alarms(plan, plan.chosen) if plan.chosen else "")
        best = {len(found.matchers): found for found in reversed(plan.sets)}
        shown = [found for found in plan.sets if found is plan.chosen or found in best.values()]
        others = [found for found in plan.sets if found not in shown]
        if shown:
            rows, folded = ([_cells(plan, found) for found in some] for some in (shown, others))
            yield Table(rows, folded, "The other sets")
        if shown and plan.out_of_reach:
            yield text(
                f"Sets that this pilot cannot take down to that FMR: {len(plan.out_of_reach):,}."
            )


def _verdict(plan: LargeGallery) -> str:
    among = f"Among {plan.gallery:,} people, at an FPIR of {100 * plan.fpir:g}%"
    target, chosen = f"an FNIR of {100 * plan.target_fnir:.6g}%", plan.chosen
    names = listed(chosen.matchers) if chosen else ""
    if plan.verdict == "met":
        return f"{among}, the smallest set whose whole band meets {target} is {names}."
    if plan.verdict == "contradicted" and chosen:
        return (
            f"{among}, the pilot contradicts the model: {chosen.pilot_false_matches:,} of its "
            f"non-mated pairs pass the threshold of {names}. Look for duplicates and twins."
        )
    if plan.verdict == "missed":
        return f"{among}, no set meets {target}. The best is {names}."
    why = "the bands are too wide to say" if chosen else "this pilot is too small to say"
    pilot = (
        f"A pilot of about {plan.people_needed:,} people should decide."
        if plan.people_needed
        else "No pilot of up to twenty times the people is expected to decide."
    )
    return f"{among}, {why} whether any set meets {target}. {pilot}"


def _alarms(plan: LargeGallery, chosen: MatcherSet) -> str:
    alarms, low, high = (
        f"{two_digits(round(count)):,}"
        for count in (chosen.false_alarms, *chosen.false_alarms_band)
    )
    return (
        f"That takes an FMR of {plan.fmr:.0e}, and the pilot itself confirms the model only down "
        f"to {chosen.confirmed_fmr:.0e}. If everybody is searched against everybody, expect "
        f"{alarms} false alarms (90% band: {low} to {high})."
    )


def _cells(plan: LargeGallery, found: MatcherSet) -> Cells:
    fnir = with_interval(Estimate(found.fnir, found.band), percent, percent_range)
    return {
        "Matchers": " + ".join(found.matchers),
        f"FNIR among {plan.gallery:,} (90% band)": fnir,
        "Dependence": number(found.dependence, ".2f"),
        "FNIR if independent": percent(found.independent_fnir),
        "FPIR that this would bring": number(found.independent_fpir, ".1%"),
        "Confirmed to an FMR of": number(found.confirmed_fmr, ".0e"),
    }
