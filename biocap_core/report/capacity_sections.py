"""The capacity report's tables and figures, each with the sentence that reads it."""

import math
from collections.abc import Sequence

import matplotlib.pyplot as plt
import pandas as pd

from biocap_core.capacity.published import Capacity
from biocap_core.plots import axes_or_new, literal
from biocap_core.plots.capacity import plot_curves, plot_spectrum
from biocap_core.plots.forecast import plot_forecast
from biocap_core.report.capacity_results import DatasetFindings, published_notes
from biocap_core.report.common import percent
from biocap_core.report.display import show_figure, show_table, show_text


def show_held_out(datasets: Sequence[DatasetFindings]) -> None:
    """The held-out information and rank-1 of each set."""
    rows = []
    for found in datasets:
        if found.held_out is None or found.rank1 is None:
            show_text(f"{found.name}: {found.missing['held_out']}.")
            continue
        nats, (low, high) = found.held_out.nats.value, found.held_out.nats.interval
        rows.append(
            {
                "Data": found.name,
                "Features": f"{found.screened.samples.features.shape[1]:,}",
                "Nats (95% interval)": f"{nats:z.2f} ({low:z.2f} to {high:z.2f})",
                "Bits": f"{nats / math.log(2):z.2f}",
                "Gallery": f"{found.held_out.ranks.gallery_size:,}",
                "Rank-1 (95% interval)": "{} ({} to {})".format(
                    *map(percent, (found.rank1.value, *found.rank1.interval))
                ),
            }
        )
    if rows:
        show_table(pd.DataFrame(rows))


def show_forecast(datasets: Sequence[DatasetFindings], target_rank1: float) -> None:
    """Rank-1 against gallery size."""
    forecasts = {found.name: found.forecast for found in datasets if found.forecast.points}
    if not forecasts:
        show_text("There is no forecast without a held-out estimate.")
        return
    ax = axes_or_new(None)
    for name, forecast in forecasts.items():
        plot_forecast(forecast, ax, label=name)
    ax.axhline(target_rank1, color="grey", linewidth=1)
    show_figure(
        ax,
        "The grey line is the target. Up to the dot, which is one fifth of the people, the curve "
        "is an exact average over smaller galleries. Beyond it the curve is extrapolated, and "
        "assumes more people like these, captured in the same way. The band is 90%. If rare "
        "look-alikes, such as twins, matter in the larger gallery, the forecast is too optimistic.",
    )


def show_published(datasets: Sequence[DatasetFindings]) -> None:
    """The paper's figures, and each set's curves and spectrum."""
    rows = [
        _published_row(found, label, capacity)
        for found in datasets
        for label, capacity in (("PCA, eq. (3)", found.pca), ("ICA, eq. (6)", found.ica))
        if capacity
    ]
    show_table(pd.DataFrame(rows))
    for found in datasets:
        figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), width_ratios=(1, 1.1))
        figure.suptitle(literal(found.name))
        plot_spectrum(found.channel, left)
        curves = {"PCA": found.pca.curve, "PCA, shuffled": found.pca.shuffled_curve}
        if found.ica:
            curves |= {"ICA": found.ica.curve, "ICA, shuffled": found.ica.shuffled_curve}
        show_figure(
            plot_curves(curves, right),
            "Left: a component tells people apart where its noise lies below the dotted line. "
            "Right: components are added from right to left, and a dot marks a crossing. "
            + " ".join(published_notes(found)),
        )


def _published_row(found: DatasetFindings, label: str, capacity: Capacity) -> dict[str, str]:
    crossings = (capacity.curve.crossing, capacity.shuffled_curve.crossing)
    crossing, shuffled = ("none" if value is None else f"{value:.3f}" for value in crossings)
    return {
        "Data": found.name,
        "Encoding": label,
        "Components": f"{len(found.channel.eigenvalues):,}",
        "Nats per component": f"{capacity.nats_per_component:.4f}",
        "…if shuffled": f"{capacity.shuffled:.4f}",
        "Crossing": crossing,
        "…if shuffled ": shuffled,
    }
