"""Labels stay apart on small axes and in a grid of subplots."""

import pickle
from itertools import combinations, pairwise

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from sklearn_ensembles.inspection import (
    CascadeFlowDisplay,
    ImportanceDisplay,
    MetaclassConfusionDisplay,
    Report,
    RiskCoverageDisplay,
    StagedScoreDisplay,
)

NAMES = [f"amount_{i}_days" for i in range(20)]
SHARES = np.linspace(0, 1, 20)


def displays():
    stages = Report(
        stage=np.array(["linear", "forest", "cascade"]),
        reached=np.array([1000, 300, 1000]),
        settled=np.array([700, 250, 950]),
        error=np.array([0.02, 0.1, 0.04]),
    )
    return [
        StagedScoreDisplay(SHARES * 25_000, SHARES),
        ImportanceDisplay(SHARES * 0.00175, NAMES),
        CascadeFlowDisplay(stages),
        RiskCoverageDisplay(SHARES, SHARES / 10, SHARES),
        MetaclassConfusionDisplay(np.eye(14), {"a": NAMES[:7], "b": NAMES[7:14]}),
        MetaclassConfusionDisplay(np.eye(18), {"a": list(range(100, 118))}),
    ]


def drawn(figure):
    FigureCanvasAgg(figure).draw()
    return figure


def tick_boxes(axis):
    low, high = sorted(axis.get_view_interval())
    ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=True)
    return [text.get_window_extent() for at, text in ticks if low <= at <= high]


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_no_labels_collide_in_a_grid(layout):
    figure = Figure((11, 5), layout=layout)
    for display, ax in zip(displays(), figure.subplots(2, 3).flat, strict=True):
        display.plot(ax)
    for ax in drawn(figure).axes:
        is_slanted = ax.get_xticklabels()[0].get_rotation() != 0  # so their boxes say nothing
        for axis in [ax.yaxis] if is_slanted else [ax.xaxis, ax.yaxis]:
            assert len(boxes := tick_boxes(axis)) >= 2
            assert not any(a.overlaps(b) for a, b in pairwise(boxes))
    panels = [ax.get_tightbbox(for_layout_only=True) for ax in figure.axes]
    assert not any(a.overlaps(b) for a, b in combinations(panels, 2))
    assert [text.get_text() for text in figure.axes[1].get_yticklabels()] == NAMES[::-1]


def test_names_grow_back_with_the_figure_up_to_the_size_that_the_user_set():
    figure = Figure((5, 2))
    ImportanceDisplay(SHARES, NAMES).plot(figure.subplots())
    figure = pickle.loads(pickle.dumps(figure))

    def size():
        return drawn(figure).axes[0].get_yticklabels()[0].get_fontsize()

    assert size() < 6
    figure.set_size_inches(5, 9)
    assert size() == 10
    figure.axes[0].tick_params(labelsize=13)
    assert size() == 13


def test_only_axes_in_a_grid_that_need_room_are_moved():
    figure = Figure((8, 4))
    (left, right), by_hand = figure.subplots(1, 2), figure.add_axes((0.02, 0.1, 0.1, 0.1))
    before = [ax.get_position().bounds for ax in figure.axes]
    for ax in (right, by_hand):
        ImportanceDisplay(SHARES, NAMES).plot(ax)
    has_moved = [
        ax.get_position().bounds != old for ax, old in zip(figure.axes, before, strict=True)
    ]
    assert has_moved == [False, True, False]
    assert right.get_tightbbox().x0 > left.bbox.x1
    assert right.get_in_layout()
