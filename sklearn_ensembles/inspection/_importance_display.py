"""The importance of each column, as bars."""

from typing import Any, Self

import numpy as np
from sklearn.inspection import permutation_importance
from sklearn.utils.validation import check_is_fitted

from .._core.types import Floats
from ._arguments import check_count, read_feature_names
from ._oob_importance import oob_permutation_importance
from ._plotting import (
    WIDTH,
    Display,
    height_for,
    label_rows,
    literal,
    require_matplotlib,
    score_label,
)
from ._scoring import display_scorer


class ImportanceDisplay(Display):
    """The importance of each column, as bars. Make one with ``from_estimator``.

    Parameters
    ----------
    importances : ndarray of shape (n_features,)
        In the order of the columns.
    feature_names : list of str, default=None
        By default x0, x1 and so on.
    spread : ndarray of shape (n_features,), default=None
        Drawn either side of each bar's end. From an estimator, it is the standard deviation over
        the shuffles or the trees.
    measure : str, default="Importance"
        The label of the axis.

    Attributes
    ----------
    bars_ : matplotlib BarContainer
        From the most important down.
    ax_, figure_ : matplotlib Axes and Figure
        Where it is drawn.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ensembles import RandomForestClassifier
    >>> from sklearn_ensembles.inspection import ImportanceDisplay
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = RandomForestClassifier(20, random_state=0).fit(X, y)
    >>> len(ImportanceDisplay.from_estimator(forest, X, y, method="oob").bars_)
    4
    """

    def __init__(
        self,
        importances: Floats,
        feature_names: Any = None,
        *,
        spread: Floats | None = None,
        measure: str = "Importance",
    ) -> None:
        self.importances = np.asarray(importances, np.float64)
        self.feature_names = read_feature_names(feature_names, None, len(self.importances))
        self.spread, self.measure = None if spread is None else np.asarray(spread), measure

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any = None,
        y: Any = None,
        *,
        method: str = "auto",
        scoring: Any = None,
        sample_weight: Any = None,
        random_state: Any = None,
        feature_names: Any = None,
        max_features: int | None = 20,
        ax: Any = None,
        **bar_options: Any,
    ) -> Self:
        """Measure the importances and draw them.

        Parameters
        ----------
        estimator : estimator
            Fitted.
        X, y : as for the estimator's ``fit``, default=None
            Held-out rows for ``"permutation"``, and the training rows for ``"oob"``.
        method : "auto", "gain", "permutation" or "oob", default="auto"
            ``"gain"`` is ``feature_importances_``, which favours columns with many values.
            ``"permutation"`` is scikit-learn's ``permutation_importance``, for any estimator.
            ``"oob"`` is ``oob_permutation_importance``, for forests. ``"auto"`` is
            ``"permutation"`` if there are rows, and otherwise ``"gain"``.
        scoring : str or callable, default=None
            For ``"permutation"``: a scorer or its name. ``None`` is the Brier score, or balanced
            accuracy for a classifier without probabilities, or R² for a regressor.
        sample_weight : array-like of shape (n_samples,), default=None
            The weights of the rows.
        random_state : int or RandomState, default=None
            Seeds the shuffles.
        feature_names : list of str, default=None
            In place of the names from ``fit``.
        max_features : int or None, default=20
            The most columns to draw.
        ax : matplotlib Axes, default=None
            Where to draw. By default, in a new figure.
        **bar_options
            For matplotlib's ``barh``.

        Returns
        -------
        ImportanceDisplay
        """
        require_matplotlib()
        check_is_fitted(estimator)
        check_count("max_features", max_features, 1)
        method = _read_method(method, X, y, scoring)
        if method == "gain":
            importances, spread, measure = _gains(estimator), None, "Share of the splits' gain"
        else:
            options = {"sample_weight": sample_weight, "random_state": random_state}
            if method == "oob":
                found = oob_permutation_importance(estimator, X, y, **options)
                change = "Rise in out-of-bag squared error"
            else:
                scorer, name = display_scorer(estimator, scoring)
                found = permutation_importance(estimator, X, y, scoring=scorer, **options)
                change = f"{'Rise' if name.startswith('neg_') else 'Drop'} in {score_label(name)}"
            importances, spread = found.importances_mean, found.importances_std
            measure = f"{change} when shuffled\n(mean ± standard deviation)"
        known = getattr(estimator, "feature_names_in_", None)
        names = read_feature_names(feature_names, known, len(importances))
        display = cls(importances, names, spread=spread, measure=measure)
        return display.plot(ax, max_features=max_features, **bar_options)

    def plot(self, ax: Any = None, *, max_features: int | None = 20, **bar_options: Any) -> Self:
        """Draw the bars. The arguments are ``from_estimator``'s."""
        check_count("max_features", max_features, 1)
        shown = np.argsort(-self.importances, kind="stable")[:max_features]
        ax = self._use_axes(ax, (WIDTH, height_for(len(shown))))
        spread = None if self.spread is None else self.spread[shown]
        options = {"xerr": spread, "error_kw": {"elinewidth": 1}} | bar_options
        self.bars_ = ax.barh(range(len(shown)), self.importances[shown], **options)
        ax.axvline(0, color="grey", linewidth=0.8)
        label_rows(ax, [self.feature_names[column] for column in shown])
        ax.spines["left"].set_visible(False)
        ax.set_xlabel(literal(self.measure))
        if len(shown) < len(self.importances):
            ax.set_ylabel(f"Top {len(shown)} of {len(self.importances):,} columns")
        self._fit_labels()
        return self


def _read_method(method: str, X: Any, y: Any, scoring: Any) -> str:
    if method not in ("auto", "gain", "permutation", "oob"):
        raise ValueError(f"method must be 'auto', 'gain', 'permutation' or 'oob'. Got {method!r}.")
    if method == "auto":
        method = "gain" if X is None else "permutation"
    if method != "gain" and (X is None or y is None):
        raise ValueError(f"method={method!r} needs X and y.")
    if method != "permutation" and scoring is not None:
        raise ValueError(f"scoring is for method='permutation', not {method!r}. Leave it out.")
    return method


def _gains(estimator: Any) -> Floats:
    if not hasattr(estimator, "feature_importances_"):
        raise ValueError(
            f"This {type(estimator).__name__} has no feature_importances_. Pass held-out X and y, "
            "for permutation importance."
        )
    return estimator.feature_importances_
