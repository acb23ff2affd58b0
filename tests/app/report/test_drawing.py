"""A figure's lettering stays inside its picture."""

import pytest

from biocap_core.app.report.drawing import drawing
from biocap_core.plots import percent_ticks


@pytest.mark.parametrize("height", [2.4, 2.6, 2.8, 3.0, 3.2])
def test_the_name_of_an_axis_stays_in_view_when_its_ticks_grow_finer(height):
    drawn = []

    def draw(ax):
        ax.set(ylim=(0.695, 0.888), xlabel="People", ylabel="Rank-1")
        percent_ticks(ax.yaxis)
        drawn.append(ax)

    drawing(draw, (6.4, height), (1,), "")
    for ax in drawn:
        ax.figure.draw_without_rendering()
        assert ax.yaxis.label.get_window_extent().x0 >= 0
