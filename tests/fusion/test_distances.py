from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from biocap_core import InputError
from biocap_core.fusion import distances
from biocap_core.fusion.consensus import consensus_ranking, kendall_heuristic
from biocap_core.fusion.distances import DISTANCES, permutation_matrix


@st.composite
def rankings(draw, count, largest=9):
    size = draw(st.integers(2, largest))
    return np.array([draw(st.permutations(range(1, size + 1))) for _ in range(count)])


@pytest.mark.parametrize("name", DISTANCES)
@given(four=rankings(4))
def test_metric_axioms_and_invariance_under_relabelling(name, four):
    d, (a, b, c, relabel) = DISTANCES[name], four
    assert d(a, a) == 0
    assert (d(a, b) > 0) == (a != b).any()
    assert d(a, b) == pytest.approx(d(b, a))
    assert d(a, c) <= d(a, b) + d(b, c) + 1e-9
    assert d(a[relabel - 1], b[relabel - 1]) == d(a, b)


def swapped(order, i, j):
    order = list(order)
    order[i], order[j] = order[j], order[i]
    return tuple(order)


def moved(order, i, j):
    order = list(order)
    order.insert(j, order.pop(i))
    return tuple(order)


@pytest.mark.parametrize(
    ("name", "step", "places"),
    [
        ("kendall", swapped, [(i, i + 1) for i in range(4)]),
        ("cayley", swapped, list(combinations(range(5), 2))),
        ("ulam", moved, list(permutations(range(5), 2))),
    ],
)
def test_edit_distances_match_a_breadth_first_search(name, step, places):
    start = (3, 0, 4, 1, 2)
    steps, queue = {start: 0}, [start]
    for order in queue:
        for near in {step(order, *place) for place in places} - steps.keys():
            steps[near] = steps[order] + 1
            queue.append(near)
    found = {o: DISTANCES[name](np.argsort(start) + 1, np.argsort(o) + 1) for o in steps}
    assert len(found) == 120 and found == steps


@given(rankings(2))
def test_the_other_distances_match_their_definitions(pair):
    (a, b), size = pair, pair.shape[1]
    rho = 1 - 6 * distances.spearman(a, b) ** 2 / (size**3 - size)
    assert rho == pytest.approx(stats.spearmanr(a, b).statistic)
    assert distances.footrule(a, b) == abs(a - b).sum()
    assert 2 * distances.hamming(a, b) == np.sum(
        (permutation_matrix(a) - permutation_matrix(b)) ** 2
    )


@pytest.mark.parametrize("name", DISTANCES)
@pytest.mark.parametrize(("size", "count"), [(1, 2), (2, 3), (3, 2), (4, 5), (5, 4), (6, 3)])
def test_each_consensus_reaches_the_brute_force_optimum(name, size, count):
    def total(candidate, observed):
        return sum(DISTANCES[name](r, candidate) ** (1 + (name == "spearman")) for r in observed)

    for seed in range(3):
        observed = np.random.default_rng(seed).random((count, size)).argsort(axis=1) + 1
        best = min(total(c, observed) for c in permutations(range(1, size + 1)))
        assert total(consensus_ranking(observed, name), observed) == pytest.approx(best)


@given(rankings(3, largest=15))
def test_the_kendall_heuristic_is_a_local_minimum_no_worse_than_its_start(observed):
    def total(candidate):
        return sum(distances.kendall(r, candidate) for r in observed)

    found = kendall_heuristic(observed)
    order = np.argsort(found)
    assert total(found) <= total(consensus_ranking(observed, "spearman"))
    assert all(
        total(swapped(found, *order[i : i + 2])) >= total(found) for i in range(len(order) - 1)
    )


def test_ties_and_hopeless_sizes_are_refused():
    with pytest.raises(InputError, match="break ties"):
        distances.kendall([1, 1, 3], [1, 2, 3])
    with pytest.raises(InputError, match="at most 7"):
        consensus_ranking([np.arange(1, 9)] * 2, "ulam")
