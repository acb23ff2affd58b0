"""Which of two data sets holds more identity information, at equal size."""

from dataclasses import dataclass

import numpy as np

from biocap_core.capacity.held_out import held_out_information
from biocap_core.data import SampleSet
from biocap_core.evaluation.intervals import Estimate, cross_validated_mean


@dataclass(frozen=True)
class Comparison:
    """Two sets, cut to the same numbers of people and samples.

    Attributes
    ----------
    shared
        How many of the people have the same label in both, and so are compared with themselves.
    nats
        The held-out information of each, as cut.
    difference
        The first minus the second.
    """

    names: tuple[str, str]
    identities: int
    samples: int
    shared: int
    nats: tuple[float, float]
    difference: Estimate

    @property
    def better(self) -> str | None:
        """The set with more information, or None if the difference could be chance."""
        low, high = self.difference.interval
        return self.names[0] if low > 0 else self.names[1] if high < 0 else None


def compare(first: SampleSet, second: SampleSet, seed: int = 0) -> Comparison:
    """Match the people one to one, give each match equal samples and one fold, and subtract.

    Shared people are matched with themselves. The others are matched by their numbers of samples
    and otherwise at random, which leaves the interval valid, though wider.
    """
    rng = np.random.default_rng(seed)
    rows = [_rows_by_label(samples) for samples in (first, second)]
    shared = [label for label in rows[0] if label in rows[1]]
    lineups = []
    for own in rows:
        others = [own[label] for label in own if label not in rows[0] or label not in rows[1]]
        others = sorted((others[i] for i in rng.permutation(len(others))), key=len, reverse=True)
        lineups.append([own[label] for label in shared] + others)
    matches = [(a[: len(b)], b[: len(a)]) for a, b in zip(*lineups, strict=False)]
    kept = [np.concatenate(side) for side in zip(*matches, strict=True)]
    one, other = (
        held_out_information(samples.take(side), seed)
        for samples, side in zip((first, second), kept, strict=True)
    )
    return Comparison(
        (first.name, second.name),
        len(matches),
        len(kept[0]),
        len(shared),
        (one.nats.value, other.nats.value),
        cross_validated_mean(one.by_person - other.by_person, one.folds),
    )


def _rows_by_label(samples: SampleSet) -> dict[str, np.ndarray]:
    order = np.argsort(samples.person, kind="stable")
    groups = np.split(order, np.cumsum(np.bincount(samples.person))[:-1])
    return dict(zip(samples.labels[samples.enrolled_rows].tolist(), groups, strict=True))
