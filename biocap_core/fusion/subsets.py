"""Which licences to buy: the subsets of the matchers, and the smallest that is good enough."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

from biocap_core.evaluation.intervals import Estimate

Subset = tuple[int, ...]
# Six matchers have 63 subsets, and each one more would double the work.
MOST_FOR_EVERY_SUBSET = 6


@dataclass(frozen=True, eq=False)
class Subsets:
    """Subsets of the matchers, by their positions, each fused by the rule of the verdict.

    Attributes
    ----------
    rates
        Each subset's held-out rates, by criterion; smaller subsets first, and then better ones.
    best, smallest
        By the verdict's ``criterion``: the best, and the smallest within the margin of it.
    loss
        What ``smallest`` gives up against ``best``, with its paired interval.
    tied
        The other sets as small as ``smallest`` that it is not surely better than, best first.
    is_greedy
        Whether matchers were added, then dropped, one at a time, so that some sets were not tried.
    """

    rates: dict[Subset, dict[str, Estimate]]
    best: Subset
    smallest: Subset
    loss: Estimate
    tied: list[Subset]
    criterion: str
    is_greedy: bool


def study_subsets(
    names: Sequence[str],
    measure: Callable[[list[Subset]], list[dict[str, Estimate]]],
    gains: Callable[[Subset, list[Subset]], list[Estimate]],
    criterion: str,
    margin: float,
) -> Subsets:
    """Try the subsets, of which ``measure`` gives the rates.

    ``gains`` gives the lead of one over each of some others, with intervals that hold together.
    """
    everyone = tuple(range(len(names)))
    rates: dict[Subset, dict[str, Estimate]] = {}

    def error(subset: Subset) -> float:
        if criterion not in rates[subset]:
            return 1  # Ranks alone have no threshold.
        rate = rates[subset][criterion].value
        return round(1 - rate if criterion == "rank1" else rate, 9)

    def standing(subset: Subset) -> tuple[float, int, list[str]]:
        return error(subset), len(subset), sorted(names[j] for j in subset)

    def best_of(subsets: list[Subset]) -> Subset:
        untried = [subset for subset in subsets if subset not in rates]
        if untried:
            rates.update(zip(untried, measure(untried), strict=True))
        return min(subsets, key=standing)

    is_greedy = len(names) > MOST_FOR_EVERY_SUBSET
    if is_greedy:
        chosen = best_of([(j,) for j in everyone])
        best_of([everyone])
        enough = error(everyone) + margin
        while error(chosen) > enough:
            chosen = best_of([tuple(sorted((*chosen, j))) for j in everyone if j not in chosen])
        # Later matchers may cover for an early one. Every single matcher has been tried already.
        while len(chosen) > 2 and error(chosen) <= enough:
            chosen = best_of(list(combinations(chosen, len(chosen) - 1)))
    else:
        best_of([subset for size in everyone for subset in combinations(everyone, size + 1)])
    in_order = sorted(sorted(rates, key=standing), key=len)
    best = min(rates, key=standing)
    smallest = next(subset for subset in in_order if error(subset) <= error(best) + margin + 1e-12)
    loss = gains(best, [smallest])[0] if best != smallest else Estimate(0.0, (0.0, 0.0))
    peers = [peer for peer in in_order if len(peer) == len(smallest) and criterion in rates[peer]]
    peers.remove(smallest)
    leads = gains(smallest, peers) if peers else []
    tied = [peer for peer, lead in zip(peers, leads, strict=True) if lead.interval[0] <= 0]
    ordered = {subset: rates[subset] for subset in in_order}
    return Subsets(ordered, best, smallest, loss, tied, criterion, is_greedy)
