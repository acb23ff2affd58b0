"""What to change: the samples enrolled, and the size of a template."""

from collections.abc import Iterator

from markupsafe import Markup

from biocap_core.app.report.content import Piece, Table, text
from biocap_core.app.report.wording import (
    counted,
    gain_text,
    percent,
    rate_with_interval,
    with_interval,
)
from biocap_core.app.study.panel import Panel
from biocap_core.planning.codec_spectrum import MAX_COMPLETED_FEATURES
from biocap_core.planning.enrolment import Enrolment
from biocap_core.planning.template_size import TemplateSizes

ENROLMENT = Markup(
    "More enrolled samples average away their own noise, but not the probe's, so the gain levels "
    "off. Each row enrols every person's first so many samples, and has the same people and the "
    "same probes. Samples from one sitting gain less than those from several."
)
TEMPLATE_SIZE = Markup(
    "A <em>codec</em> stores an enrolled template in a few bytes, and the probe stays as it is. "
    "A larger gallery needs more bytes than this one. A threshold must be set again for the "
    "decoded templates, and a code is no encryption."
)


def enrolment(panel: Panel) -> Iterator[Piece]:
    """Rank-1 and FNIR for 1, 2, 3… enrolled samples, and where more stop paying."""
    plan = panel.plans and panel.plans.enrolment
    if not (panel.plans and plan) or len(plan.points) == 1:
        return
    pooled = {"best": "scores as their best sample", "mean": "is the mean of their samples"}
    rest = f" Another {plan.left_out:,} are left out, so the first row is not the answer's."
    yield text(
        _where_samples_stop_paying(plan, panel.plans.apart),
        f"That is by {panel.plans.called}, with {counted(plan.probes, 'probe')} among "
        f"{plan.gallery:,} people, each of whom {pooled[plan.pool]} (--pool {plan.pool})."
        + rest
        * bool(plan.left_out),
    )
    rows = []
    for point in plan.points:
        cells = {
            "Samples": counted(point.samples),
            "From": "a model's prediction" if point.predicted else "measurement",
            "Rank-1": rate_with_interval("rank1", point.rank1),
        }
        if point.fnir:
            cells[f"FNIR at FPIR {100 * plan.fpir:g}%"] = with_interval(point.fnir)
        rows.append(cells)
    yield Table(rows)
    if plan.points[-1].predicted:
        yield text(
            "The pilot has too few samples to measure the last rows. Those come from Gaussian "
            "people who err as often as these, and their brackets are a rough range, not a 95% "
            "interval. Each further sample is taken to come from a new sitting. Real people may "
            "gain less, so plan on the worse end."
        )


def _where_samples_stop_paying(plan: Enrolment, apart: str | None) -> str:
    measured = [point for point in plan.points if not point.predicted]
    enough, most = measured[plan.enough - 1], measured[-1]
    samples = counted(plan.enough, "sample")
    if plan.verdict == "not measured" and apart:
        return (
            "Measuring a second enrolled sample takes two in the gallery, and a probe whose "
            f"{apart} is neither's. Pass --enrol 2 or more, or state such a gallery."
        )
    if plan.verdict == "not measured":
        return "Measuring a second enrolled sample takes three samples of each person."
    if plan.verdict == "still paying":
        return (
            f"Enrol at least {samples}: the last one measured still pays. Rank-1 goes from "
            f"{percent(measured[0].rank1.value)} with one to {percent(most.rank1.value)}."
        )
    if plan.verdict == "levels off":
        return f"Enrol {samples}: up to {most.samples}, more gain under a percentage point."
    gains = filter(None, (enough.rank1_to_gain, enough.fnir_to_gain))
    return (
        f"Enrol at least {samples}. This pilot shows no sure gain from more, though {most.samples} "
        f"might gain up to {100 * max(gain.interval[1] for gain in gains):.0f} percentage points."
    )


def template_size(panel: Panel) -> Iterator[Piece]:
    """Rank-1 and FNIR against bytes, and the smallest size that will do."""
    found = panel.plans and panel.plans.sizes
    if not (panel.plans and found):
        return
    yield text(
        _smallest_size(found),
        f"That is by {panel.plans.called}. Each codec was fitted on {found.fitted_people:,} "
        f"people, and searched among {found.gallery:,} others. "
        + (
            "Those saved beside this page were then fitted on everybody."
            if found.codecs
            else "Pass --template-bytes N to save one."
        ),
    )
    if found.is_confined and found.smallest is None:
        yield text(
            f"With over {MAX_COMPLETED_FEATURES:,} features, a codec keeps only the directions in "
            "which its fitting samples differ, and more bytes cannot bring back the rest. So these "
            "rates may be far below what the bytes could hold. Give a pilot of more people, or "
            f"bring the features down to {MAX_COMPLETED_FEATURES:,}: images by --resolution, and "
            "embeddings by a random projection."
        )
    rows = []
    for size in (*found.sizes, found.full):
        cells = {
            "Bytes": counted(size.n_bytes),
            "Rank-1": rate_with_interval("rank1", size.rank1),
            "Points lost": "the full template"
            if size is found.full
            else gain_text("rank1", size.rank1_loss),
        }
        if size.fnir:
            cells[f"FNIR at FPIR {100 * found.fpir:g}%"] = with_interval(size.fnir)
        rows.append(cells)
    yield Table(rows)


def _smallest_size(found: TemplateSizes) -> str:
    smallest, full = found.smallest, found.full
    within = f"within a percentage point of the full {full.n_bytes:,}"
    if smallest is None:
        return f"No smaller size that was tried keeps rank-1 {within} bytes."
    words = f"A template of {counted(smallest.n_bytes, 'byte')} keeps rank-1 {within}"
    if not found.is_settled:
        words += f", though it may lose up to {100 * smallest.rank1_loss.interval[1]:.1f} points"
    if smallest.fnir and full.fnir and smallest.fnir.value > full.fnir.value + 0.01:
        rates = f"{percent(smallest.fnir.value)}, against {percent(full.fnir.value)}"
        words += f". Turning strangers away may take more: its FNIR is {rates}"
    return f"{words}."
