"""Keeps labels from overlapping on axes of any size. It imports matplotlib, so import it lazily.

A layout engine or a window may resize the axes later, so the labels adapt whenever they are drawn.
"""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.ticker import AutoLocator
from matplotlib.transforms import Bbox

from ._plotting import LETTER_WIDTH

# Of the gap between two subplots, this much is for the one whose tick labels face it.
LABELLED_SIDE, OTHER_SIDE = 0.85, 0.1
LEAST_FRACTION_OF_SUBPLOT = 0.3


class SpacedLocator(AutoLocator):
    """Drops x ticks whose labels would overlap. matplotlib assumes labels of three font sizes."""

    def __call__(self) -> Any:
        axis: Any = self.axis
        ticks, (low, high) = np.asarray(super().__call__()), sorted(axis.get_view_interval())
        shown = np.flatnonzero((low <= ticks) & (ticks <= high))
        if len(shown) < 2:
            return ticks
        letters = max(map(len, axis.get_major_formatter().format_ticks(ticks)))
        needed = (letters + 1) * LETTER_WIDTH * axis.get_major_ticks(1)[0].label1.get_fontsize()
        every = ceil(needed / (points_per_unit(axis.axes, "x") * (ticks[1] - ticks[0])))
        kept = shown[abs(ticks[shown]).argmin()]  # zero, if it is in view
        return ticks[kept % every :: every]


class TextFitter(Artist):
    """Draws nothing, but shrinks texts that are a unit apart and need `ems` font sizes each."""

    zorder = -np.inf  # before the texts

    def __init__(self, texts: Sequence[Any], direction: str, ems: float) -> None:
        super().__init__()
        self._texts, self._direction, self._ems = texts, direction, ems
        self._wanted = self._fitted = texts[0].get_fontsize()
        self.set_in_layout(False)

    def fit(self) -> None:
        if (size := self._texts[0].get_fontsize()) != self._fitted:  # the user has changed it
            self._wanted = size
        room = points_per_unit(self.axes, self._direction) / self._ems
        self._fitted = min(self._wanted, max(room, 1.0))
        if self._fitted != size:
            for text in self._texts:
                text.set_fontsize(self._fitted)

    def draw(self, renderer: Any) -> None:
        self.fit()


def points_per_unit(ax: Any, direction: str) -> float:
    pixels, units = (abs(box.size["xy".index(direction)]) for box in (ax.bbox, ax.viewLim))
    return max(pixels, 1) / units * 72 / ax.figure.dpi


def keep_in_subplot(ax: Any) -> None:
    """Shrink the axes until their labels stay off the neighbours, unless a layout engine will."""
    figure, spec = ax.figure, ax.get_subplotspec()
    if spec is None or figure.figure.get_layout_engine() is not None:
        return
    room, place = _room_of(spec, figure), ax.get_position(original=True).get_points()
    least = LEAST_FRACTION_OF_SUBPLOT * spec.get_position(figure).size
    for _ in range(2):  # smaller axes may have smaller labels
        ax.apply_aspect()
        for artist in ax.artists:
            if isinstance(artist, TextFitter):
                artist.fit()
        outer = figure.transSubfigure.inverted().transform(ax.get_tightbbox(for_layout_only=True))
        low, high = room - (outer - ax.get_position().get_points())
        low = np.clip(low, place[0], np.maximum(place[0], place[1] - least))
        high = np.minimum(np.maximum(high, low + least), place[1])
        if not np.allclose([low, high], ax.get_position(original=True).get_points()):
            ax.set_position(Bbox([low, high]))
            ax.set_in_layout(True)  # so that a later tight_layout still places it


def _room_of(spec: Any, figure: Any) -> Any:
    """The corners of the subplot and its part of the margins around it, in figure coordinates."""
    grid = spec.get_topmost_subplotspec().get_gridspec()
    bottoms, tops, lefts, rights = grid.get_grid_positions(figure)
    gaps = np.array(
        [max(lefts[1:] - rights[:-1], default=0), max(bottoms[:-1] - tops[1:], default=0)]
    )
    corners = spec.get_position(figure).get_points()
    is_at_edge = np.isclose(corners, [[lefts[0], bottoms[-1]], [rights[-1], tops[0]]])
    return np.where(is_at_edge, [[0], [1]], corners + gaps * [[-LABELLED_SIDE], [OTHER_SIDE]])
