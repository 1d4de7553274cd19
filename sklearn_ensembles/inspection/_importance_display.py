"""The importance of each column, as bars."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.types import Floats
from ._arguments import check_count, read_feature_names
from ._oob_importance import oob_permutation_importance
from ._permutation import permutation_importance
from ._plotting import (
    WIDTH,
    Display,
    height_for,
    label_rows,
    literal,
    require_matplotlib,
    score_label,
)
from ._scoring import named_scorer


class ImportanceDisplay(Display):
    """The importance of each column, as bars. Make one with ``from_estimator``.

    Parameters
    ----------
    importances : ndarray of shape (n_features,)
        In the order of the columns.
    feature_names : list of str, default=None
        By default x0, x1 and so on.
    spread : ndarray of shape (n_features,), default=None
        The half-width of each error bar. ``from_estimator`` uses the standard deviation over the
        shuffles, or over the trees for ``method="oob"``.
    measure : str, default="Importance"
        The label of the x axis.

    Attributes
    ----------
    bars_ : matplotlib BarContainer
        The bars, with the most important column first.
    ax_, figure_ : matplotlib Axes and Figure
        The axes and the figure of the plot.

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
            A fitted estimator.
        X, y : array-like, sparse matrix or data frame, default=None
            A test set for ``method="permutation"``, and the training set for ``method="oob"``.
        method : {"auto", "gain", "permutation", "oob"}, default="auto"
            - ``"gain"``: ``feature_importances_``, which favours columns with many distinct values.
            - ``"permutation"``: how much the score worsens when a column is shuffled, as in
              scikit-learn's ``permutation_importance``. It works for any estimator, and predicts X
              five times per column.
            - ``"oob"``: ``oob_permutation_importance``, for forests.
            - ``"auto"``: ``"permutation"`` if X is given, and otherwise ``"gain"``.
        scoring : str or callable, default=None
            A scikit-learn scorer or its name, for ``method="permutation"``. The default is the
            Brier score for a classifier with ``predict_proba``, balanced accuracy for other
            classifiers, and R² for a regressor.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row.
        random_state : int or RandomState, default=None
            Seeds the shuffles.
        feature_names : list of str, default=None
            The column names to show. By default, the names seen in ``fit``.
        max_features : int or None, default=20
            Draw only this many of the most important columns. ``None`` draws all.
        ax : matplotlib Axes, default=None
            Where to draw. By default, in a new figure.
        **bar_options
            Passed to matplotlib's ``barh``.

        Returns
        -------
        ImportanceDisplay
        """
        require_matplotlib()
        check_is_fitted(estimator)
        check_count("max_features", max_features, 1)
        method = _read_method(method, X, y, scoring)
        if method == "gain":
            importances, spread, measure = (
                _gains(estimator),
                None,
                "Fraction of the total split gain",
            )
        else:
            options = {"sample_weight": sample_weight, "random_state": random_state}
            if method == "oob":
                found = oob_permutation_importance(estimator, X, y, **options)
                change = "Rise in out-of-bag squared error"
            else:
                scorer, name = named_scorer(estimator, scoring)
                found = permutation_importance(estimator, X, y, scorer, **options)
                change = f"{'Rise' if name.startswith('neg_') else 'Drop'} in {score_label(name)}"
            importances, spread = found.importances_mean, found.importances_std
            measure = f"{change} when shuffled\n(mean ± standard deviation)"
        known = getattr(estimator, "feature_names_in_", None)
        names = read_feature_names(feature_names, known, len(importances))
        display = cls(importances, names, spread=spread, measure=measure)
        return display.plot(ax, max_features=max_features, **bar_options)

    def plot(self, ax: Any = None, *, max_features: int | None = 20, **bar_options: Any) -> Self:
        """Draw the bars. See ``from_estimator`` for the arguments."""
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
        raise ValueError(f"scoring is for method='permutation', not {method!r}. Remove scoring.")
    return method


def _gains(estimator: Any) -> Floats:
    if not hasattr(estimator, "feature_importances_"):
        raise ValueError(
            f"This {type(estimator).__name__} has no feature_importances_. Pass a test set as X "
            "and y to get permutation importances."
        )
    return estimator.feature_importances_
