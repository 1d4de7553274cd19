"""An ensemble's score against its number of members."""

from typing import Any, Self

import numpy as np

from .._core.types import Floats, Ints
from ._arguments import check_count
from ._plotting import (
    Display,
    as_shown,
    legend_inside,
    legend_label,
    literal,
    matplotlib,
    require_matplotlib,
    styled,
)
from ._scoring import named_scorer
from ._stages import count_stages, staged_scores


class StagedScoreDisplay(Display):
    """An ensemble's score against its number of members. Make one with ``from_estimator``.

    Parameters
    ----------
    sizes, scores : ndarray of shape (n_points,)
        The numbers of members, and the ensemble's score with each number.
    score_name : str, default="score"
        The name of the metric, for the y axis. If the name starts with ``neg_``, the scores are
        negated and drawn as a loss.
    unit : str, default="members"
        What ``sizes`` counts, for the x axis.
    name : str, default=None
        The label in the legend.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The curve.
    ax_, figure_ : matplotlib Axes and Figure
        The axes and the figure of the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_ensembles import RandomForestClassifier
    >>> from sklearn_ensembles.inspection import StagedScoreDisplay
    >>> X, y = load_wine(return_X_y=True)
    >>> forest = RandomForestClassifier(5, random_state=0).fit(X[::2], y[::2])
    >>> StagedScoreDisplay.from_estimator(forest, X[1::2], y[1::2]).sizes
    array([1, 2, 3, 4, 5])
    """

    def __init__(
        self,
        sizes: Ints,
        scores: Floats,
        *,
        score_name: str = "score",
        unit: str = "members",
        name: str | None = None,
    ) -> None:
        self.sizes, self.scores = np.asarray(sizes), np.asarray(scores)
        self.score_name, self.unit, self.name = score_name, unit, name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        scoring: Any = None,
        max_points: int | None = 100,
        name: str | None = None,
        ax: Any = None,
        **line_options: Any,
    ) -> Self:
        """Score the ensemble with its first 1, 2, ... members and draw the curve, without a refit.

        Parameters
        ----------
        estimator : estimator
            A fitted gradient boosting, AdaBoost, forest, bagging or voting ensemble. Boosting is
            counted in rounds, and voting skips members of weight zero. A calibrated model uses
            the calibration of the full ensemble at every size.
        X, y : array-like or data frame
            The rows to score, in the format of ``fit``.
        scoring : str or callable, default=None
            A scikit-learn scorer or its name. The default is the Brier score for a classifier with
            ``predict_proba``, balanced accuracy for other classifiers, and R² for a regressor.
        max_points : int or None, default=100
            The maximum number of sizes to score. They are denser at the start, where the curve is
            steep. ``None`` scores every size.
        name : str, default=None
            The label in the legend. By default, the estimator's class.
        ax : matplotlib Axes, default=None
            Where to draw. By default, in a new figure.
        **line_options
            Passed to matplotlib's ``plot``.

        Returns
        -------
        StagedScoreDisplay
        """
        require_matplotlib()
        check_count("max_points", max_points, 2)
        sizes = _choose_sizes(count_stages(estimator), max_points)
        scorer, score_name = named_scorer(estimator, scoring)
        display = cls(
            sizes,
            staged_scores(estimator, scorer, X, y, sizes),
            score_name=score_name,
            unit="rounds" if hasattr(estimator, "staged_predict") else "members",
            name=type(estimator).__name__ if name is None else name,
        )
        return display.plot(ax, **line_options)

    def plot(self, ax: Any = None, *, name: str | None = None, **line_options: Any) -> Self:
        """Add the curve to ``ax``, or to a new figure. See ``from_estimator`` for the arguments."""
        ax, name = self._use_axes(ax), self.name if name is None else name
        values, label = as_shown(self.scores, self.score_name)
        options = styled(
            line_options,
            matplotlib("lines").Line2D,
            label=None if name is None else legend_label(name),
            marker="o" if len(self.sizes) <= 20 else "",
        )
        (self.line_,) = ax.plot(self.sizes, values, **options)
        x_label = f"Number of {literal(self.unit)}"
        is_mixed = ax.get_xlabel() not in ("", x_label)
        if len(ax.lines) > 1 and ax.get_ylabel():
            # The default score depends on the model, so earlier curves may show another.
            label = "\n".join(dict.fromkeys([*ax.get_ylabel().split("\n"), label]))
        ax.set(xlabel="Number of members or rounds" if is_mixed else x_label, ylabel=label)
        if options["label"]:
            legend_inside(ax)
        self._fit_labels()
        if ax.get_xscale() == "linear":
            ax.locator_params(axis="x", integer=True, steps=[1, 2, 5, 10])
        return self


def _choose_sizes(n_stages: int, max_points: int | None) -> Ints:
    if max_points is None or n_stages <= max_points:
        return np.arange(1, n_stages + 1)
    # Steps of one, plus the rest of the way along a parabola.
    extra = (n_stages - max_points) * np.linspace(0, 1, max_points) ** 2
    return np.arange(1, max_points + 1) + extra.round().astype(np.intp)
