"""The capacity report's findings, and their form in results.json."""

import math
from dataclasses import dataclass
from typing import Any

from biocap_core.capacity.comparison import Comparison
from biocap_core.capacity.held_out import HeldOut
from biocap_core.capacity.ica import MAX_ITERATIONS
from biocap_core.capacity.published import Capacity, Channel, IcaCapacity
from biocap_core.capacity.screening import Screened
from biocap_core.evaluation.forecast import Forecast
from biocap_core.evaluation.intervals import Estimate
from biocap_core.report.forecast import LARGEST_GALLERY_NOTE, forecast_document


@dataclass(frozen=True, eq=False)
class DatasetFindings:
    """All that is measured of one data set. ``missing`` says why a part is None, by its name."""

    screened: Screened
    channel: Channel
    pca: Capacity
    ica: IcaCapacity | None
    held_out: HeldOut | None
    rank1: Estimate | None
    forecast: Forecast
    missing: dict[str, str]

    @property
    def name(self) -> str:
        return self.screened.samples.name


def dataset_document(found: DatasetFindings, target_rank1: float) -> dict[str, Any]:
    """One entry of ``datasets``."""
    samples, ica = found.screened.samples, found.ica
    return {
        "name": samples.name,
        "identities": samples.identities,
        "samples": len(samples.labels),
        "features": samples.features.shape[1],
        "image_shape": samples.image_shape and list(samples.image_shape),
        "components": len(found.channel.eigenvalues),
        "duplicates": [list(group) for group in found.screened.duplicates],
        "pca": _published(found.pca),
        "ica": {
            **_published(ica),
            "alpha": ica.alpha if ica and math.isfinite(ica.alpha) else None,
            "noise_variance": ica and ica.noise_variance,
            "converged": ica and ica.converged,
        },
        "held_out": _held_out(found.held_out, found.rank1),
        **forecast_document(found.forecast, target_rank1),
    }


def _published(capacity: Capacity | None) -> dict[str, Any]:
    return {
        "nats_per_component": capacity and capacity.nats_per_component,
        "shuffled": capacity and capacity.shuffled,
        "crossing": capacity and capacity.curve.crossing,
        "shuffled_crossing": capacity and capacity.shuffled_curve.crossing,
        "curve": capacity
        and {
            "components": capacity.curve.components.tolist(),
            "rates": capacity.curve.rates.tolist(),
            "information": capacity.curve.information.tolist(),
        },
    }


def _held_out(held_out: HeldOut | None, rank1: Estimate | None) -> dict[str, Any]:
    return {
        "nats": held_out and held_out.nats.value,
        "interval": held_out and list(held_out.nats.interval),
        "bits": held_out and held_out.nats.value / math.log(2),
        "bits_interval": held_out and [end / math.log(2) for end in held_out.nats.interval],
        "rank1": rank1 and rank1.value,
        "rank1_interval": rank1 and list(rank1.interval),
        "gallery": held_out and held_out.ranks.gallery_size,
    }


def comparison_document(comparison: Comparison) -> dict[str, Any]:
    """One entry of ``comparison``."""
    return {
        "datasets": list(comparison.names),
        "identities": comparison.identities,
        "samples": comparison.samples,
        "shared_identities": comparison.shared,
        "paired": comparison.shared > 0,
        "nats": list(comparison.nats),
        "difference": comparison.difference.value,
        "interval": list(comparison.difference.interval),
        "real": comparison.better is not None,
        "better": comparison.better,
    }


def published_notes(found: DatasetFindings) -> list[str]:
    """Why one of the paper's figures is missing, or needs care."""
    notes = [found.missing["ica"]] if "ica" in found.missing else []
    for label, capacity in (("PCA", found.pca), ("ICA", found.ica)):
        if capacity and capacity.curve.crossing is None:
            notes.append(f"The {label} curve has no crossing: its information never reaches ln M.")
        elif capacity and capacity.shuffled_curve.crossing is None:
            notes.append(f"With shuffled labels, the {label} curve has no crossing.")
    if found.ica and not found.ica.converged:
        notes.append(
            f"FastICA did not converge in {MAX_ITERATIONS} iterations, as is usual for nearly "
            "Gaussian data, so α and the ICA figures may change with the seed."
        )
    elif found.ica and found.ica.unconverged:
        sizes = ", ".join(map(str, found.ica.unconverged))
        notes.append(f"FastICA settled with all components, but not on the curve at n = {sizes}.")
    if found.ica and math.isinf(found.ica.alpha):
        notes.append(
            "α is undefined, as the tails are not heavy; eq. (6) is at its Gaussian limit."
        )
    return notes


def dataset_notes(found: DatasetFindings, target_rank1: float) -> list[str]:
    """Why each null in the entry is null, and what else needs care."""
    screened, notes = found.screened, published_notes(found)
    if "held_out" in found.missing:
        notes.append(f"There is no held-out estimate and no forecast: {found.missing['held_out']}.")
    elif found.forecast.reason:
        notes.append(f"The forecast stops at the size observed. {found.forecast.reason}")
    if found.forecast.points and found.forecast.largest_gallery(target_rank1, 0) is None:
        notes.append(LARGEST_GALLERY_NOTE)
    if screened.constant_features:
        notes.append(f"Constant features, which carry nothing: {screened.constant_features:,}.")
    notes += [f"Duplicates: {' = '.join(group)}." for group in screened.duplicates]
    return [f"{found.name}: {note}" for note in notes]
