"""The member report as a picture."""

from typing import Any, Self

import numpy as np

from .._core.types import Floats
from ._member_report import member_report
from ._plotting import (
    WIDTH,
    Display,
    as_shown,
    height_for,
    label_rows,
    legend_below,
    matplotlib,
    require_matplotlib,
    styled,
    write_side_columns,
)
from ._report import Report

MOST_NAMED_MEMBERS = 15
# For each column of the report: its title, and how to aggregate the members of one kind.
SIDE_COLUMNS: dict[str, tuple[str, Any]] = {
    "weight": ("Weight", np.sum),
    "disagreement": ("Disagreement", np.mean),
    "out_of_fold_loss": ("Fold loss", np.mean),
    "fit_time": ("Seconds", np.sum),
}


class MemberReportDisplay(Display):
    """Each member's score beside the ensemble's, with its weight and disagreement.

    Make one with ``from_estimator``.

    Parameters
    ----------
    report : Report
        The result of ``member_report`` with ``by="member"``.
    score_name : str, default=None
        The name of the metric, for the x axis. By default, the report's ``score_name``. If the
        name starts with ``neg_``, the scores are negated and drawn as a loss.

    Attributes
    ----------
    points_, ensemble_line_ : matplotlib Line2D
        The members' scores, and the ensemble's.
    ax_, figure_ : matplotlib Axes and Figure
        The axes and the figure of the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_ensembles import BaggingClassifier
    >>> from sklearn_ensembles.inspection import MemberReportDisplay
    >>> X, y = load_wine(return_X_y=True)
    >>> bag = BaggingClassifier(n_estimators=3).fit(X[::2], y[::2])
    >>> len(MemberReportDisplay.from_estimator(bag, X[1::2], y[1::2]).points_.get_xdata())
    3
    """

    def __init__(self, report: Report, *, score_name: str | None = None) -> None:
        if "member" not in report:
            raise ValueError(
                "report must have one row per member. Make it with by='member', and pass "
                "by='kind' to plot."
            )
        self.report = report
        self.score_name = score_name or getattr(report, "score_name", "score")

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any = None,
        y: Any = None,
        *,
        scoring: Any = None,
        by: str = "auto",
        ax: Any = None,
        **point_options: Any,
    ) -> Self:
        """Compute the ``member_report`` and draw it. See that function for what the numbers mean.

        Parameters
        ----------
        estimator : estimator
            A fitted ensemble of this package that has ``estimators_``.
        X, y : array-like or data frame, default=None
            A test set, in the format of ``fit``. Without one, an automatic ensemble shows its
            members' out-of-fold losses, or their out-of-fold scores if it has a ``scoring``.
        scoring : str or callable, default=None
            A scikit-learn scorer or its name. The default is the Brier score for a classifier with
            ``predict_proba``, balanced accuracy for other classifiers, and R² for a regressor.
        by : {"auto", "member", "kind"}, default="auto"
            Draw one row per member, or one per kind of member. The row of a kind shows a point per
            member, their total weight and their mean disagreement. ``"auto"`` means ``"kind"`` if
            there are more than 15 members.
        ax : matplotlib Axes, default=None
            Where to draw. By default, in a new figure.
        **point_options
            Passed to matplotlib's ``plot``.

        Returns
        -------
        MemberReportDisplay
        """
        require_matplotlib()
        display = cls(member_report(estimator, X, y, scoring))
        return display.plot(ax, by=by, **point_options)

    def plot(self, ax: Any = None, *, by: str = "auto", **point_options: Any) -> Self:
        """Draw the report. See ``from_estimator`` for the arguments."""
        if by not in ("auto", "member", "kind"):
            raise ValueError(f"by must be 'auto', 'member' or 'kind'. Got {by!r}.")
        members = {name: column[:-1] for name, column in self.report.items()}
        if by == "auto":
            by = "member" if len(members["member"]) <= MOST_NAMED_MEMBERS else "kind"
        by = by if by in members else "member"
        names = list(dict.fromkeys(members[by].tolist()))
        rows = [np.flatnonzero(members[by] == name) for name in names]
        heights = np.empty(len(members[by]))
        for row, own in enumerate(rows):  # spread out, so that equal scores stay visible
            heights[own] = row + np.linspace(-0.3, 0.3, len(own) + 2)[1:-1]

        ax = self._use_axes(ax, (WIDTH + 1.5, height_for(len(names)) + 0.5))
        if "score" in self.report:
            scores, label = as_shown(self.report["score"], self.score_name)
            shown = "score"
        else:
            shown = (
                "out_of_fold_score" if "out_of_fold_score" in self.report else "out_of_fold_loss"
            )
            scores, label = self.report[shown], f"Out-of-fold {shown.split('_')[-1]}"
        options = styled(
            point_options,
            matplotlib("lines").Line2D,
            label="Member",
            linestyle="",
            marker="o",
            alpha=1.0 if by == "member" else 0.5,
        )
        (self.points_,) = ax.plot(scores[:-1], heights, **options)
        self.ensemble_line_ = ax.axvline(
            scores[-1], color="C1", linestyle="--", label=f"Ensemble: {scores[-1]:.4g}"
        )
        label_rows(ax, names)
        ax.grid(axis="y", alpha=0.3)
        ax.set_xlabel(label)
        legend_below(ax)

        columns = {"Members": [str(len(own)) for own in rows]} if by == "kind" else {}
        for name, (title, summary) in SIDE_COLUMNS.items():
            if name not in members or name == shown:
                continue
            values: Floats = np.array([summary(members[name][own]) for own in rows])
            if not np.isnan(values).all():
                columns[title] = list(map(_as_cell, values))
        write_side_columns(ax, columns)
        self._fit_labels()
        return self


def _as_cell(value: float) -> str:
    if np.isnan(value):
        return "-"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"
