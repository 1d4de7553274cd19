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
from ._scoring import display_scorer

MOST_NAMED_MEMBERS = 15
# The title of each, and how the members of one kind add up.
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
        From ``member_report``, with a line per member.
    score_name : str, default="score"
        One that starts with ``neg_`` is drawn as the loss itself.

    Attributes
    ----------
    points_, ensemble_line_ : matplotlib Line2D
        The members' scores, and the ensemble's.
    ax_, figure_ : matplotlib Axes and Figure
        Where it is drawn.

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

    def __init__(self, report: Report, *, score_name: str = "score") -> None:
        if "member" not in report:
            raise ValueError("report needs a line per member. Pass by='kind' to plot instead.")
        self.report, self.score_name = report, score_name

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
        """Make the ``member_report``, which says what each number means, and draw it.

        Parameters
        ----------
        estimator : estimator
            A fitted ensemble of this package that has ``estimators_``.
        X, y : as for the ensemble's ``fit``
            Rows that it was not trained on. Without them, an automatic ensemble's points are its
            members' out-of-fold losses, or their scores if it has a ``scoring``.
        scoring : str or callable, default=None
            A scikit-learn scorer or its name. ``None`` is the Brier score, or balanced accuracy
            for a classifier without probabilities, or R² for a regressor.
        by : "auto", "member" or "kind", default="auto"
            What gets a row. A kind's has a point per member, their total weight and their mean
            disagreement. ``"auto"`` goes by kind for more than 15 members.
        ax : matplotlib Axes, default=None
            Where to draw. By default, in a new figure.
        **point_options
            For matplotlib's ``plot``.

        Returns
        -------
        MemberReportDisplay
        """
        require_matplotlib()
        if X is y is scoring is None:
            return cls(member_report(estimator)).plot(ax, by=by, **point_options)
        scorer, score_name = display_scorer(estimator, scoring)
        display = cls(member_report(estimator, X, y, scorer), score_name=score_name)
        return display.plot(ax, by=by, **point_options)

    def plot(self, ax: Any = None, *, by: str = "auto", **point_options: Any) -> Self:
        """Draw the report. The arguments are ``from_estimator``'s."""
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
