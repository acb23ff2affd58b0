"""The 1:1 rates, the DET curve, and the measures that benchmarks of faces and speakers publish."""

from collections.abc import Iterator

from markupsafe import Markup

from biocap_core.app.report.content import Cells, Piece, text
from biocap_core.app.report.sections.rows import curves_figure, rows_table
from biocap_core.app.report.wording import Shown, number, percent, threshold_text, with_interval
from biocap_core.app.study.panel import Panel
from biocap_core.app.study.row import Row

INTRODUCTION = Markup(
    "A comparison is accepted if its score reaches a threshold. The <em>FMR</em>, or FAR, is how "
    "often two different people are accepted. The <em>FNMR</em> is how often one person is "
    "rejected, and the <em>TAR</em> is the rest. The <em>EER</em> is the rate at which the two "
    "errors are equal."
)
_WITHIN_A_SEARCH = (
    "Of the rules, only “likelihood ratio, 1:1” needs no more than the pair. The others use ranks "
    "or standardised scores, so their 1:1 rates hold only if each probe is also compared with this "
    "whole gallery. Their non-mated scores are from searches with the mate removed."
)


def content(panel: Panel) -> Iterator[Piece]:
    """Three tables and the curves."""
    measured = [row.verification for row in panel.matchers.values() if row.verification]
    if not measured:
        return
    yield rows_table(panel, _errors, "eer")
    counts = {(rates.mated, rates.non_mated) for rates in measured}
    mated, non_mated = max(counts)
    yield text(
        f"From {'up to ' * (len(counts) > 1)}{mated:,} mated and {non_mated:,} non-mated "
        "comparisons. In brackets are 95% intervals that resample people. A threshold is in the "
        "matcher's own units; n/a means too few comparisons for that FMR.",
        _WITHIN_A_SEARCH * bool(panel.has_searches and panel.fused and panel.fused.verification),
    )
    yield from curves_figure(
        panel,
        "det",
        lambda row: row.verification and row.verification.det,
        "The two errors of single comparisons, as the threshold moves (a DET curve). Nearer the "
        "lower left is fewer errors, and at the dashed line they are equal.",
        "eer",
        "The EER",
    )
    has_folds = any(row.fold_accuracy for row in panel.matchers.values())
    yield text(
        "Face benchmarks give the area under the ROC curve (AUC), and the TAR at each FAR."
        + (
            " The accuracy is the mean over the key's folds, with its standard error. Each fold "
            "has the threshold that is best on the others."
        )
        * has_folds
    )
    yield rows_table(panel, _of_faces, "eer")
    p_target = panel.options.p_target
    yield text(
        f"Speaker benchmarks give the detection cost (DCF) at a prior of {p_target:g}, which "
        "--p-target sets, and Cllr in bits. Both are 0 for no error, and 1 for a useless matcher. "
        "Each minimum is what the best calibration would reach on these very trials."
        + (" The actual DCF and Cllr are those of likelihood ratios calibrated on other people.")
        * any(row.costs for row in panel.matchers.values())
    )
    yield rows_table(panel, lambda row: _of_speakers(row, p_target), "eer")


def _errors(row: Row) -> Cells | None:
    if row.verification is None:
        return None
    cells: dict[str, str] = {"EER": with_interval(row.verification.eer)}
    for point in row.verification.fnmr_at_fmr:
        cell, threshold = with_interval(point.fnmr), threshold_text(point.threshold, row.kind)
        words = f"{cell} at {threshold}" if point.fnmr else cell
        more = {**cell.more, "threshold": threshold.number}
        cells[f"FNMR at FMR {100 * point.fmr:g}%"] = Shown(words, cell.number, **more)
    return cells


def _of_faces(row: Row) -> Cells | None:
    rates, folds = row.verification, row.fold_accuracy
    if rates is None:
        return None
    cells: dict[str, str] = {"AUC": number(rates.auc, ".5f")}
    for point in rates.fnmr_at_fmr:
        cells[f"TAR at FAR {100 * point.fmr:g}%"] = percent(
            1 - point.fnmr.value if point.fnmr else None, 2
        )
    if folds:
        words = f"{folds.mean:.2%} ± {100 * folds.standard_error:.2f}"
        cells[f"Accuracy, {folds.folds} folds"] = Shown(
            words, folds.mean, error=folds.standard_error
        )
    return cells


def _of_speakers(row: Row, p_target: float) -> Cells | None:
    rates, costs = row.verification, row.costs
    if rates is None:
        return None
    figures = {"minDCF": rates.min_dcf(p_target), "minCllr": rates.min_cllr}
    figures |= {"Actual DCF": costs.actual_dcf, "Cllr": costs.cllr} if costs else {}
    return {key: number(value, ".4f") for key, value in figures.items()}
