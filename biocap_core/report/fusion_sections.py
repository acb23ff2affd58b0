"""The fusion report's tables and figures, each with the sentence that reads it."""

import numpy as np
import pandas as pd

from biocap_core.fusion.rules import MeanRank
from biocap_core.plots import axes_or_new
from biocap_core.plots.forecast import plot_forecast
from biocap_core.plots.fusion import plot_cmc, plot_estimates, plot_open_set
from biocap_core.report.common import counted, percent
from biocap_core.report.display import show_figure, show_table, show_text
from biocap_core.report.fusion_results import Accuracy, Findings
from biocap_core.report.fusion_wording import points

# More curves than colours would be unreadable. The tables hold every matcher.
MAX_CURVES = 6
FPIR_LEVELS = (0.1, 0.01, 0.001)


def _curves(found: Findings, fusion: Accuracy | None) -> tuple[dict[str, Accuracy], str | None]:
    """The best few matchers and the fusion, by legend entry, and the entry of the fusion."""
    best = sorted(found.matchers.values(), key=lambda a: -a.rank1.value)[:MAX_CURVES]
    curves = {name: accuracy for name, accuracy in found.matchers.items() if accuracy in best}
    if fusion is None or found.study.verdict is None:
        return curves, None
    label = f"fusion ({found.methods[found.study.verdict.method].label})"
    return curves | {label: fusion}, label


def _accuracy_table(found: Findings, rows: list[Accuracy], heading: str) -> pd.DataFrame:
    def row(accuracy: Accuracy) -> dict[str, str]:
        length, mean = accuracy.list_length(found.target_hit_rate), accuracy.ranks.mean_rank
        measured, assured = (f"{n:,}" if n else "n/a" for n in (length.measured, length.assured))
        return {
            heading: accuracy.label,
            "Rank-1": percent(accuracy.rank1.value),
            "95% interval": " to ".join(map(percent, accuracy.rank1.interval)),
            "Mean rank": "n/a" if mean is None else f"{mean:,.2f}",
            f"List for {100 * length.target:g}% (assured)": f"{measured} ({assured})",
        }

    return pd.DataFrame(map(row, rows))


def show_matchers(found: Findings) -> None:
    """Each matcher's accuracy, and the CMC."""
    table = _accuracy_table(found, list(found.matchers.values()), "Matcher")
    if any(found.failures.values()):
        table["Failed comparisons"] = [f"{count:,}" for count in found.failures.values()]
    show_table(table)
    curves, fusion = _curves(found, found.fused)
    ax = plot_cmc({name: accuracy.ranks for name, accuracy in curves.items()}, highlight=fusion)
    depth = found.scores.depth
    show_figure(
        ax,
        "How often the mate is among the first so many candidates. The dot is rank-1, and higher "
        "is better." + (" A curve ends where its candidate list does." if depth else ""),
    )


def show_methods(found: Findings) -> None:
    """Every rule against the best single matcher, and the paper's weights."""
    verdict = found.study.verdict
    if verdict is None:
        show_text("There is one matcher, so there is nothing to fuse.")
        return
    methods = sorted(found.methods.values(), key=lambda accuracy: -accuracy.rank1.value)
    show_figure(
        plot_estimates({a.label: a.rank1 for a in methods}, reference=verdict.single.rank1),
        "A rule to the right of the dashed line beats the best single matcher. The top row is "
        "picked with hindsight, so the answer above does not quote it: it chooses a rule afresh "
        "inside each training set, and scores that choice.",
    )
    show_table(_accuracy_table(found, methods, "Rule"))
    for label, why in found.skipped.values():
        show_text(f"Not run: {label}. {why}")
    if isinstance(paper := found.study.rules.get("weighted_mean_rank"), MeanRank):
        weights = zip(found.scores.names, paper.weights, strict=True)
        listed = "; ".join(f"{name}, {weight:.3f}" for name, weight in weights)
        show_text(
            f"Eq. (3) of the paper gives the weights {listed}. "
            "It never sees who the mate is, so they do not say which matcher is better."
        )


def show_contributions(found: Findings) -> None:
    """What the fusion loses without each matcher."""
    verdict = found.study.verdict
    if verdict is None:
        show_text("Give two or more matchers to see what each adds.")
        return

    def reading(low: float, high: float) -> str:
        if low > 0:
            return "helps"
        return "adds little to the others" if high < verdict.margin else "too few probes to tell"

    rows = [(name, *points(a), reading(*a.interval)) for name, a in verdict.contributions.items()]
    columns = ["Matcher", "Rank-1 that it adds (points)", "95% interval", "Reading"]
    show_table(pd.DataFrame(rows, columns=columns))
    show_text(
        "Each row compares the fusion with the same rule fitted without that matcher. Two similar "
        "matchers cover for each other, so drop one at a time and run the report again."
    )


def show_forecast(found: Findings) -> None:
    """Rank-1 against gallery size."""
    fusing = found.study.verdict and found.study.verdict.decision == "fuse"
    curves, fusion = _curves(found, found.fused if fusing else None)
    curves = {name: accuracy for name, accuracy in curves.items() if accuracy.forecast.points}
    if not curves:
        show_text(f"There is no forecast. {found.recommended.forecast.reason}")
        return
    ax = axes_or_new(None)
    for name, accuracy in curves.items():
        plot_forecast(accuracy.forecast, ax, label=name, colour="black" if name == fusion else None)
    show_figure(
        ax,
        f"Up to the {found.scores.gallery_size:,} people observed, the curves are exact averages "
        "over smaller galleries. Beyond that they are extrapolated, and assume more people like "
        "these, captured in the same way. The bands are 90%. If rare look-alikes, such as twins, "
        "matter in the larger gallery, the forecast is too optimistic.",
    )


def show_open_set(found: Findings) -> None:
    """FNIR against FPIR."""
    if not found.unmated:
        show_text("Every probe has a mate in the gallery, so false alarms cannot be measured.")
        return
    verdict = found.study.verdict
    accuracies, fusion = _curves(found, found.methods[verdict.method] if verdict else None)
    curves = {name: a.open_set for name, a in accuracies.items() if a.open_set}
    show_figure(
        plot_open_set(curves, highlight=fusion),
        f"From {counted(found.unmated, 'search', 'searches')} without a mate. Raising the "
        "threshold moves a curve's operating point to the left: fewer false alarms, and more "
        "mates missed at rank 1. Lower is better. A rule that sees only ranks cannot tell a "
        "confident match from a doubtful one.",
    )
    if levels := [level for level in FPIR_LEVELS if np.floor(level * found.unmated)]:
        table = {
            f"FNIR at FPIR {100 * level:g}%": [percent(c.fnir_at(level)) for c in curves.values()]
            for level in levels
        }
        show_table(pd.DataFrame({"Matcher or rule": list(curves), **table}))
