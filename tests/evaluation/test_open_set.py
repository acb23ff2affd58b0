import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from biocap_core import ScoreSet, read_scores
from biocap_core.evaluation.open_set import open_set_curve
from biocap_core.fusion.verdict import study_fusion


def searches_of(scores):
    (searches,) = study_fusion(scores).matchers.values()
    return searches


@given(arrays(float, (6, 3), elements=st.sampled_from([0.0, 1.0, 2.0, 3.0, np.nan])))
def test_rates_are_counted_search_by_search(scores):
    mates = [0, 1, 2, -1, -1, -1]
    curve = open_set_curve(searches_of(ScoreSet.from_arrays({"m": scores}, mates)))
    for threshold, fpir, fnir in zip(curve.thresholds, curve.fpir, curve.fnir, strict=True):
        found = [
            1 / np.sum(row == row[mate])
            for row, mate in zip(scores[:3], mates, strict=False)
            if row[mate] >= threshold and row[mate] == np.nanmax(row)
        ]
        assert fnir == pytest.approx(1 - sum(found) / 3)
        assert fpir == pytest.approx((scores[3:] >= threshold).any(axis=1).mean())


@pytest.mark.parametrize(
    ("suffix", "hit_rate", "false_alarms"),
    [("", 1, 0), ("-one-error", 6 / 7, 0), ("-two-errors", 6 / 7, 0.5)],
)
def test_bobs_stated_open_set_rates(public_data, suffix, hit_rate, false_alarms):
    path = public_data("formats") / "bob" / f"scores-cmc-4col-open-set{suffix}.txt"
    curve = open_set_curve(searches_of(read_scores(path)), thresholds=[0.5])
    assert (1 - curve.fnir[0], curve.fpir[0]) == pytest.approx((hit_rate, false_alarms))
