"""What `capacity` adds: the held-out identity information, and the paper's in-sample figures."""

from collections.abc import Iterator
from dataclasses import replace

from markupsafe import Markup

from biocap_core.app.report.chart import Chart
from biocap_core.app.report.content import Figure, Piece, Table, text
from biocap_core.app.report.wording import counted, nats_text, number, rate_with_interval
from biocap_core.app.study.dataset import EncodedDataset
from biocap_core.app.study.panel import Study
from biocap_core.capacity.curve import Curve

_HELD_OUT = Markup(
    "PLDA, a Gaussian model of how people and their samples differ, is fitted "
    "on four fifths of the people and scored on the rest, five times over. The information is "
    "how strongly, on average, two samples of one person show that they belong together. It is "
    "zero for noise. It is the model's own figure, and no bound: few people make it too low, "
    "and features far from Gaussian, such as bits or a few distinct types, can make it far too "
    "high. The <em>lower bound</em> beside it holds for any data, but cannot pass its cap, the "
    "logarithm of the gallery's size. Neither is a head count: for that, read the forecast above."
)
_PUBLISHED = Markup(
    "These follow Nicolo and Schmid, <em>Empirical Capacity of a Biometric Channel under the "
    "Constraint of Global PCA and ICA Encoding</em>. They are well above zero even when "
    "samples are given to the wrong people, so read each against the same figure for shuffled "
    "labels. The <em>crossing</em> is the paper's empirical capacity, in nats per component: "
    "the rate at which the leading components first hold ln M nats, for M people. The ICA "
    "figure is an upper bound, so a higher value is no reason to prefer ICA."
)


def held_out(study: Study) -> Iterator[Piece]:
    """A row for each input and encoder that has enough people."""
    rows = [
        {
            "Data": data.name,
            "Features": counted(data.samples.features.shape[1]),
            "Nats (95% interval)": nats_text(data.held_out.nats),
            "Bits": number(data.held_out.bits.value, "z.2f"),
            "Lower bound, in nats": nats_text(data.held_out.lower_bound),
            "Its cap": number(data.held_out.cap, ".2f"),
            "Gallery": number(data.accuracy.ranks.gallery_size, ","),
            "PLDA's rank-1 by person": rate_with_interval("rank1", data.accuracy.rank1),
        }
        for data in study.datasets
        if data.held_out and data.accuracy
    ]
    if rows:
        yield text(_HELD_OUT)
        yield Table(rows)


def published(study: Study) -> Iterator[Piece]:
    """The paper's capacities, with the spectrum and the curves of each input and encoder."""
    rows = [
        {
            "Data": data.name,
            "Encoding": {"PCA": "PCA, eq. (3)", "ICA": "ICA, eq. (6)"}[encoding],
            "Components": counted(int(capacity.curve.components[-1])),
            "Nats per component": number(capacity.nats_per_component, ".4f"),
            "Nats if shuffled": number(capacity.shuffled, ".4f"),
            "Crossing": number(capacity.curve.crossing, ".3f", "none"),
            "Crossing if shuffled": number(capacity.shuffled_curve.crossing, ".3f", "none"),
        }
        for data in study.datasets
        for encoding, capacity in data.capacities.items()
    ]
    if rows:
        yield text(_PUBLISHED)
        yield Table(rows)
    for data in study.datasets:
        yield Figure(
            _chart(data),
            "First panel: a component tells people apart where its noise lies below the dotted "
            "line. Second panel: components are added from right to left, and a dot marks a "
            "crossing.",
            size=(9, 3.5),
            widths=(1, 1),
            title=data.name,
        )


def _chart(dataset: EncodedDataset) -> Chart:
    curves: dict[str, Curve] = {}
    for label, capacity in dataset.capacities.items():
        curves |= {label: capacity.curve, f"{label}, shuffled": capacity.shuffled_curve}
    spectrum = replace(dataset.channel, templates=dataset.channel.templates[:0])  # They are large.
    return Chart("capacity", channel=spectrum, named=curves)
