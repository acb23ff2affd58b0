import pytest

from biocap_core.evaluation.intervals import Estimate
from biocap_core.fusion.subsets import study_subsets


@pytest.mark.parametrize("needed", [3, 7])
def test_the_greedy_search_fits_no_set_twice(needed):
    measured = []

    def measure(subsets):
        measured.extend(subsets)
        rates = (sum(j < needed for j in subset) / needed for subset in subsets)
        return [{"rank1": Estimate(rate, (0, 1))} for rate in rates]

    tie = Estimate(0, (0, 0))
    found = study_subsets("abcdefg", measure, lambda _, others: [tie] * len(others), "rank1", 0.02)
    assert found.smallest == tuple(range(needed))
    assert len(measured) == len(set(measured))
