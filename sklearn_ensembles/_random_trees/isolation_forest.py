"""The isolation forest."""

from dataclasses import replace
from typing import Any, ClassVar

from sklearn.base import OutlierMixin

from .._core.types import Floats, Ints
from .._data.dataset import Dataset
from .._runtime.parameters import BOOLEAN, Constraints, fraction, integer, number, store_parameters
from .._runtime.progress import Progress
from ..losses._links import IsolationLink
from .base import CONSTRAINTS, BaseRandomTrees
from .learner import RandomTreesConfig, isolation_depth, train_isolation_forest
from .model import RandomTrees


class IsolationForest(OutlierMixin, BaseRandomTrees):
    """Detect outliers as the rows that random splits isolate in the fewest steps.

    X may have categories and missing values. A rare or unknown category makes a row more anomalous,
    and so does a missing value in a column that is rarely missing.

    Parameters
    ----------
    n_estimators : "auto" or int, default="auto"
        The number of trees. ``"auto"`` is 500 for up to 100,000 rows, and falls to 100 at 500,000
        rows. With ``warm_start``, ``"auto"`` is 100.
    max_samples : "auto", int or float, default="auto"
        The number of rows drawn for each tree; a float is a fraction of all rows. ``"auto"`` is
        ``min(256, n_samples)``. Rows are drawn with probabilities proportional to
        ``sample_weight``.
    contamination : "auto" or float, default="auto"
        The fraction of training rows that ``predict`` labels as outliers, up to 0.5. ``"auto"``
        uses Tukey's fence, as a box plot does: a row is an outlier if its path length is more than
        1.5 interquartile ranges below the first quartile, or under 60% of the median. Its score
        must also be below -0.5. The quartiles come from up to 10,000 training rows. Neither rule
        uses ``sample_weight``.
    max_features : int or float, default=1.0
        The number of columns drawn for each tree; a float is a fraction of all columns.
    bootstrap : bool, default=False
        Whether to draw rows with replacement.
    categorical_features : list, default="from_dtype"
        Additional columns to treat as unordered categories, as names, positions or a boolean mask.
        Text columns (except ISO 8601 dates) and unordered categorical dtypes are always
        categorical.
    n_jobs : int, default=None
        The number of threads; ``None`` and -1 use all available cores. The result does not depend
        on ``n_jobs``.
    random_state : int or RandomState, default=None
        Seeds the samples and the splits.
    verbose : int or bool, default=0
        Whether to show a progress bar. It needs the ``progress`` extra.
    warm_start : bool, default=False
        Whether ``fit`` keeps the fitted trees and adds more, up to ``n_estimators``.

    Attributes
    ----------
    offset_ : float
        A row is an outlier if its ``score_samples`` is below this threshold. You can assign a new
        value after the fit.
    n_estimators_ : int
        The number of trees.
    max_samples_ : int
        The number of rows that each tree drew.
    estimators_ : list of DecisionTreeRegressor
        The fitted trees. Each takes only its ``estimators_features_`` columns of X, and predicts
        the path length relative to the average path length.
    estimator_ : DecisionTreeRegressor
        An unfitted tree with the same size limits.
    estimators_samples_, estimators_features_ : list of ndarray
        The positions of the rows and of the columns drawn for each tree.
    is_categorical_ : ndarray of shape (n_features_in_,)
        A mask of the columns that are treated as unordered categories.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names of X. Defined only if they are all strings.

    Examples
    --------
    >>> from sklearn_ensembles import IsolationForest
    >>> X = [[20 + day % 5, "card" if day % 3 else "cash"] for day in range(300)]
    >>> forest = IsolationForest(random_state=0).fit(X)
    >>> forest.predict([[22, "card"], [22, "voucher"]])
    array([ 1, -1])
    """

    _constraints: ClassVar[Constraints] = {
        "n_estimators": ["auto", integer(1)],
        "max_samples": ["auto", integer(1), fraction("(0, 1]")],
        "contamination": ["auto", number("(0, 0.5]")],
        "max_features": [integer(1), fraction("(0, 1]")],
        "bootstrap": [BOOLEAN],
        **CONSTRAINTS,
    }

    def __init__(
        self,
        *,
        n_estimators: int | str = "auto",
        max_samples: float | str = "auto",
        contamination: float | str = "auto",
        max_features: float = 1.0,
        bootstrap: bool = False,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
    ) -> None:
        store_parameters(self, locals())

    def score_samples(self, X: Any) -> Floats:
        """The anomaly score of each row, from -1 to 0. Lower is more anomalous.

        The score is ``-2 ** -h``, where ``h`` is the row's mean path length divided by the average
        path length of a tree.
        """
        return self._fitted_model().link.to_prediction(self._scores(X))[0]

    def decision_function(self, X: Any) -> Floats:
        """``score_samples(X) - offset_``. Outliers have negative values."""
        return self._fitted_model().link.decision(self._scores(X))

    def predict(self, X: Any) -> Ints:
        """-1 for an outlier, and 1 for any other row."""
        return self._fitted_model().predictions(self._scores(X))

    @property
    def offset_(self) -> float:
        """The score below which a row is an outlier."""
        return self._fitted_model().link.offset

    @offset_.setter
    def offset_(self, offset: float) -> None:
        self._assign(replace(self._fitted_model(), link=IsolationLink(float(offset))))

    @property
    def n_estimators_(self) -> int:
        """The number of trees."""
        return self._fitted_model().n_stages

    @property
    def max_samples_(self) -> int:
        """The number of rows that each tree of the last fit drew."""
        return self._fitted_model().samples[-1].rows_per_tree

    @property
    def estimators_features_(self) -> list[Ints]:
        """The columns drawn for each tree, in ascending order."""
        return self._fitted_model().drawn_columns()

    def _train(
        self,
        config: RandomTreesConfig,
        data: Dataset,
        earlier: RandomTrees | None,
        progress: Progress,
    ) -> RandomTrees:
        return train_isolation_forest(config, data, earlier, progress)

    def _tree_limits(self) -> dict[str, Any]:
        return {"max_depth": isolation_depth(self.max_samples_)}
