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
    """Finds outliers in a table as it is: the rows that few random splits part from the others.

    A rare or unknown category is unusual, and so is a missing value where few are missing.

    Parameters
    ----------
    n_estimators : "auto" or int, default="auto"
        The number of trees. ``"auto"`` is 500 for up to 100,000 rows, and falls to 100 at 500,000
        rows. With ``warm_start`` it is 100.
    max_samples : "auto", int or float, default="auto"
        How many rows each tree draws, or what share. ``"auto"`` is 256, or all if there are fewer.
        ``sample_weight`` sets the chances.
    contamination : "auto" or float, default="auto"
        The share of the training rows that ``predict`` calls outliers, up to 0.5. With ``"auto"``,
        they are the rows that score below -0.5.
    max_features : int or float, default=1.0
        How many columns each tree draws, or what share.
    bootstrap : bool, default=False
        Whether to draw rows with replacement.
    categorical_features : list, default="from_dtype"
        Columns to treat as categories without an order: names, positions or a mask. Text and
        unordered category columns are anyway, except for dates in ISO 8601.
    n_jobs : int, default=None
        The number of threads. ``None`` and -1 mean the cores that are available.
    random_state : int or RandomState, default=None
        Seeds the samples and the splits.
    verbose : int or bool, default=0
        Whether to show a progress bar.
    warm_start : bool, default=False
        Whether ``fit`` keeps the fitted trees, and adds more up to ``n_estimators``.

    Attributes
    ----------
    offset_ : float
        The score below which a row is an outlier. Assign to it to move that line.
    n_estimators_ : int
        The number of trees.
    max_samples_ : int
        The number of rows that each tree drew.
    estimators_ : list of DecisionTreeRegressor
        The trees. Each takes its own columns of X, and predicts the relative path length.
    estimator_ : DecisionTreeRegressor
        An unfitted tree of their depth.
    estimators_samples_, estimators_features_ : list of ndarray
        The rows and the columns of each tree.
    is_categorical_ : ndarray of shape (n_features_in_,)
        Which columns are treated as categories.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are text.

    Examples
    --------
    >>> from sklearn_ensembles import IsolationForest
    >>> X = [[20 + day % 5, "card" if day % 3 else "cash"] for day in range(300)]
    >>> forest = IsolationForest(contamination=0.01, random_state=0).fit(X)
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
        """From -1 to 0, and lower for odder rows: ``-2 ** -relative_path_length``."""
        return self._fitted_model().link.to_prediction(self._scores(X))[0]

    def decision_function(self, X: Any) -> Floats:
        """``score_samples`` less ``offset_``, which is negative for outliers."""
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
