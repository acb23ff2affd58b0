"""Which of two rows is better, on each rate that both have; and where groups differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from biocap_core.app.options.commands import CRITERIA
from biocap_core.app.study.row import Row
from biocap_core.evaluation.differences import (
    Pairing,
    people_to_tell,
    surest_gap,
    unpaired_difference,
)
from biocap_core.evaluation.intervals import Estimate


@dataclass(frozen=True)
class Comparison:
    """The ``values`` of one ``rate`` for ``a`` and ``b``, and their ``difference``, a less b.

    Attributes
    ----------
    gallery
        For a rate of searches, the size at which both were taken: the smaller of their two.
    people_needed
        If they are tied, how many people would show a difference of this size.
    """

    a: str
    b: str
    rate: str
    values: tuple[float, float]
    difference: Estimate
    gallery: int | None
    people_needed: int | None

    @property
    def better(self) -> str | None:
        """The one that the interval favours, or None if they are tied."""
        low, high = self.difference.interval
        if low <= 0 <= high:
            return None
        return self.a if (low > 0) == (self.rate == "rank1") else self.b

    def other_than(self, name: str) -> str:
        """The side that is not this one."""
        return self.b if name == self.a else self.a

    def value_of(self, name: str) -> float:
        """The rate of one side."""
        return self.values[name == self.b]


def compare(
    rows: Mapping[str, Row], seed: int, rates: Sequence[str] = CRITERIA
) -> list[Comparison]:
    """Every pair on every rate, with intervals that all hold together 95 times in 100."""
    pairs = {
        rate: list(combinations([name for name, row in rows.items() if row.rate(rate)], 2))
        for rate in rates
    }
    family = sum(map(len, pairs.values()))
    return [
        comparison
        for rate, named in pairs.items()
        if named
        for comparison in _on_rate(rows, named, rate, family, seed)
    ]


def _on_rate(
    rows: Mapping[str, Row], pairs: Sequence[tuple[str, str]], rate: str, family: int, seed: int
) -> list[Comparison]:
    """Errors grow with the gallery, so the larger of two is averaged over its smaller subsets."""

    def gallery_of(pair: tuple[str, str]) -> int | None:
        sizes = (rows[name].gallery or 0 for name in pair)
        return (min(sizes) or None) if rate in ("rank1", "fnir") else None

    sides = dict.fromkeys((name, gallery_of(pair)) for pair in pairs for name in pair)
    rates = {(name, size): rows[name].by_people(rate, size) for name, size in sides}
    pairing = Pairing(rates, seed)
    # The FNIR of a smaller gallery has an interval, but no record of each person to pair by.
    unpaired = {
        (name, size): rows[name].fnir_among(size) for name, size in sides if rate == "fnir" and size
    }
    comparisons = []
    for a, b in pairs:
        size = gallery_of((a, b))
        first, second = rates[a, size], rates[b, size]
        values = first.value, second.value
        difference = pairing.difference((a, size), (b, size), family)
        if rate == "fnir" and size and rows[a].gallery != rows[b].gallery:
            of_a, of_b = unpaired[a, size], unpaired[b, size]
            if not (of_a and of_b):
                continue
            values, difference = (of_a.value, of_b.value), unpaired_difference(of_a, of_b, family)
        low, high = difference.interval
        people = min(first.scarcer, second.scarcer)
        needed = people_to_tell(difference, people, family) if low <= 0 <= high else None
        comparisons.append(Comparison(a, b, rate, values, difference, size, needed))
    return comparisons


def leads(leader: Row, others: Sequence[Row], rate: str, seed: int) -> list[Estimate]:
    """How much better the ``leader`` does than each other row, in intervals that hold together."""
    pairing = Pairing({row: row.by_people(rate) for row in (leader, *others)}, seed)
    pairs = ((leader, row) if rate == "rank1" else (row, leader) for row in others)
    return [pairing.difference(*pair, len(others)) for pair in pairs]


@dataclass(frozen=True)
class GroupGap:
    """The two groups that differ most surely in one ``rate``, at the threshold that all share.

    Attributes
    ----------
    rates
        That of every group that has one.
    difference
        The rate of the ``higher`` less that of the ``lower``.
    """

    rate: str
    rates: dict[str, Estimate]
    higher: str
    lower: str
    difference: Estimate

    @property
    def is_real(self) -> bool:
        """Whether the gap is beyond chance, allowing for all the pairs of groups."""
        return self.difference.interval[0] > 0


def group_gaps(row: Row) -> list[GroupGap]:
    """The gap in each kind of error at the shared threshold; without one, in rank-1."""
    for groups, keys in (
        (row.groups, ("fnir", "fpir")),
        (row.groups, ("rank1",)),
        (row.pairwise.groups, ("fnmr", "fmr")),
    ):
        by_key = {
            key: {
                name: getattr(group, key) for name, group in groups.items() if getattr(group, key)
            }
            for key in keys
        }
        known = {key: rates for key, rates in by_key.items() if len(rates) > 1}
        if known:
            return [GroupGap(key, r, *surest_gap(r, len(known))) for key, r in known.items()]
    return []
