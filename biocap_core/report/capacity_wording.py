"""The capacity report's opening answer, in plain words."""

import math
from collections.abc import Sequence

from biocap_core.capacity.comparison import Comparison
from biocap_core.report.capacity_results import DatasetFindings
from biocap_core.report.common import SIMULATED_NOTICE, counted, percent
from biocap_core.report.forecast import gallery_sentence

PIXELS_NOTICE = (
    "This measures pixels under a linear model, not your recogniser, which may do far better. To "
    "measure that, give its embeddings. Images must come aligned, and irises unwrapped."
)


def answer(
    datasets: Sequence[DatasetFindings], comparisons: Sequence[Comparison], target_rank1: float
) -> list[str]:
    """The paragraphs that open the report, and that the command prints."""
    sets = [found.screened.samples for found in datasets]
    paragraphs = [SIMULATED_NOTICE] if any(s.provenance.simulated for s in sets) else []
    paragraphs += map(_compared, comparisons)
    for found in datasets:
        paragraphs += [_held_out(found, target_rank1), _published(found)]
        if groups := found.screened.duplicates:
            paragraphs.append(
                f"Warning: {found.name} has {counted(len(groups), 'group')} of duplicate samples, "
                f"such as {' and '.join(groups[0][:2])}. Duplicates understate the noise, and "
                "flatter every figure here; remove them and run again."
            )
    return paragraphs + [PIXELS_NOTICE] * any(s.image_shape is not None for s in sets)


def _held_out(found: DatasetFindings, target_rank1: float) -> str:
    samples = found.screened.samples
    opening = f"{found.name} ({samples.identities:,} people, {len(samples.labels):,} samples):"
    if found.held_out is None or found.rank1 is None:
        return f"{opening} {found.missing['held_out']}."
    nats, (low, high) = found.held_out.nats.value, found.held_out.nats.interval
    amount = f"{nats:z.2f} nats ({nats / math.log(2):z.1f} bits; 95% interval {low:z.2f} to "
    amount += f"{high:z.2f} nats)"
    accuracy = (
        f"Among {found.held_out.ranks.gallery_size:,} people whom the model had not seen, the "
        f"right one came first in {percent(found.rank1.value)} of searches (rank-1)."
    )
    if low <= 0:
        return f"{opening} no identity information was detected: {amount}. {accuracy}"
    return (
        f"{opening} {gallery_sentence(found.forecast, target_rank1)} {accuracy} Two samples of "
        f"one person share {amount} of identity information."
    )


def _published(found: DatasetFindings) -> str:
    figures = [
        f"{capacity.nats_per_component:.4f} nats per {kind} component ({capacity.shuffled:.4f} "
        "with shuffled labels)"
        for kind, capacity in (("principal", found.pca), ("independent", found.ica))
        if capacity
    ]
    sentence = f"The paper's in-sample figures are {' and '.join(figures)}."
    return sentence + " FastICA did not converge." * bool(found.ica and not found.ica.converged)


def _compared(comparison: Comparison) -> str:
    first, second = comparison.names
    sign = -1 if comparison.better == second else 1
    low, high = sorted(sign * end for end in comparison.difference.interval)
    gap = f"{sign * comparison.difference.value:z.2f} nats (95% interval {low:z.2f} to {high:z.2f})"
    basis = f"Both were cut to {comparison.identities:,} people and {comparison.samples:,} samples"
    basis += (
        f", paired on the {comparison.shared:,} labels they share." if comparison.shared else "."
    )
    if comparison.better is None:
        return f"The difference between {first} and {second} could be chance: {gap}. {basis}"
    worse = second if sign > 0 else first
    return (
        f"{comparison.better} holds more identity information than {worse}, by {gap}, so the "
        f"difference is real. {basis}"
    )
