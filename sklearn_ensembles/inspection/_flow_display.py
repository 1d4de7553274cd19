"""How rows flow through a cascade."""

from typing import Any, Self

import numpy as np

from ._plotting import (
    WIDTH,
    Display,
    height_for,
    label_rows,
    legend_below,
    matplotlib,
    require_matplotlib,
    write_side_columns,
)
from ._report import Report
from ._stage_report import stage_report

# For each key of `bars_`: its label in the legend, and its colour.
OUTCOMES = {
    "Right": ("Correct", "C0"),
    "Wrong": ("Wrong", "C3"),
    "Passed on": ("Passed on", "0.85"),
    "Unsettled": ("Left for review", "gold"),
}


class CascadeFlowDisplay(Display):
    """How many rows each stage of a cascade decides correctly, decides wrongly, or passes on.

    Make one with ``from_estimator``.

    Parameters
    ----------
    report : Report
        From ``stage_report``.

    Attributes
    ----------
    bars_ : dict of matplotlib BarContainer
        The keys are ``"Right"``, ``"Wrong"``, ``"Passed on"`` and ``"Unsettled"`` (left for
        review). Each has a bar per stage and a bar for the whole cascade. The widths are
        fractions of all rows.
    ax_, figure_ : matplotlib Axes and Figure
        The axes and the figure of the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ensembles import CascadeClassifier
    >>> from sklearn_ensembles.inspection import CascadeFlowDisplay
    >>> X, y = load_iris(return_X_y=True)
    >>> cascade = CascadeClassifier(thresholds=0.9).fit(X[::2], y[::2])
    >>> CascadeFlowDisplay.from_estimator(cascade, X[1::2], y[1::2]).report["stage"].tolist()
    ['boosting', 'forest', 'cascade']
    """

    def __init__(self, report: Report) -> None:
        self.report = report

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any, *, ax: Any = None) -> Self:
        """Make the ``stage_report`` and draw it.

        Parameters
        ----------
        estimator : CascadeClassifier or OneVsRestCascadeClassifier
            A fitted cascade.
        X, y : array-like or data frame
            A test set, in the format of ``fit``.
        ax : matplotlib Axes, default=None
            Where to draw. By default, in a new figure.

        Returns
        -------
        CascadeFlowDisplay
        """
        require_matplotlib()
        return cls(stage_report(estimator, X, y)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the flow, in ``ax`` or in a new figure."""
        reached, settled, error = (self.report[name] for name in ("reached", "settled", "error"))
        n_rows, lines = reached[-1], np.arange(len(reached))
        wrong, is_early = np.nan_to_num(error) * settled, lines < len(lines) - 2
        rest = reached - settled
        counts = (settled - wrong, wrong, rest * is_early, rest * ~is_early)

        ax = self._use_axes(ax, (WIDTH + 2, height_for(len(lines)) + 0.6))
        # A stage's bar starts under the rows that the stage above passed on.
        self.bars_, start = {}, 1 - reached / n_rows
        for (key, (label, colour)), count in zip(OUTCOMES.items(), counts, strict=True):
            style = {"color": colour, "label": label if count.any() else None}
            self.bars_[key] = ax.barh(lines, count / n_rows, left=start, **style)
            start = start + count / n_rows
        ax.axhline(lines[-1] - 0.5, color="grey", linewidth=0.8)
        label_rows(ax, self.report["stage"].tolist())
        ax.set(xlim=(0, 1), xlabel="Percentage of all rows")
        ax.xaxis.set_major_formatter(matplotlib("ticker").PercentFormatter(1))
        legend_below(ax)
        columns = {
            "Reached": [f"{count:,}" for count in reached],
            "Decided": [f"{count:,}" for count in settled],
            "Error": ["-" if np.isnan(rate) else f"{rate:.2%}" for rate in error],
        }
        write_side_columns(ax, columns)
        self._fit_labels()
        return self
