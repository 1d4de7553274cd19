"""What random forests and extra trees share."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from .._core.types import Floats, Ints
from .._data.constraints import INPUT_CONSTRAINTS, TREE_CONSTRAINTS, monotonic_directions
from .._estimator import AveragingClassifier, AveragingRegressor, SequentialEnsemble
from .._runtime.parameters import (
    BOOLEAN,
    N_JOBS,
    VERBOSE,
    Allowed,
    Constraints,
    config_from,
    fraction,
    integer,
)
from .._trees.builder import TreeConfig
from .._trees.estimators import (
    CLASS_TREE_CONSTRAINTS,
    REGRESSION_TREE_CONSTRAINTS,
    BaseDecisionTree,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    as_estimators,
    paths_through,
)
from ..losses._links import FractionLink
from .learner import ForestConfig, ForestResult, train_forest
from .model import Forest

CONSTRAINTS: Constraints = {
    "n_estimators": [integer(1)],
    "bootstrap": [BOOLEAN],
    "max_samples": [None, integer(1), fraction("(0, inf)")],
    "oob_score": [BOOLEAN, Allowed("a metric", callable)],
    "warm_start": [BOOLEAN],
    "n_jobs": N_JOBS,
    "verbose": VERBOSE,
    **TREE_CONSTRAINTS,
    **INPUT_CONSTRAINTS,
}


class BaseForest(SequentialEnsemble):
    _model: Forest

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Grow the forest. A failed fit leaves the estimator unchanged.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Numbers, text, categories, booleans, dates and missing values need no preprocessing.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Relative weights. A row of weight zero is left out.
        groups : array-like of shape (n_samples,), default=None
            A group label per row, such as a customer id. The rows of a group are all in a tree's
            sample or all out of bag. By default, duplicate and other related rows are detected and
            kept together.

        Returns
        -------
        self
        """
        self._check_parameters()
        earlier = vars(self).get("_model") if self.warm_start else None
        with self._fitting(X, y, earlier is not None, sample_weight=sample_weight) as progress:
            data = self._reader().read(X, y, sample_weight, groups, earlier, adds_levels=True)
            earlier = earlier and earlier.with_schema(data.schema)
            seed = self._draw_seed() if earlier is None else earlier.samples[0].seed
            tree = config_from(TreeConfig, vars(self))
            config = config_from(ForestConfig, vars(self), tree=tree, seed=seed)
            self._assign(train_forest(config, data, earlier, progress))
        return self

    def apply(self, X: Any) -> Ints:
        """The index of each row's leaf node in each tree, with shape (n_samples, n_estimators)."""
        return self._fitted_model().find_nodes(self._read(X), self.n_jobs)

    def decision_path(self, X: Any) -> tuple[sparse.csr_matrix, Ints]:
        """The nodes that each row passes through, in all trees.

        Returns a sparse indicator matrix of shape (n_samples, n_nodes), and the offsets ``starts``:
        tree ``i`` has the columns ``starts[i]:starts[i + 1]``.
        """
        return paths_through(self.estimators_, self.apply(X))

    @property
    def estimator_(self) -> BaseDecisionTree:
        """An unfitted tree with the forest's settings."""
        check_is_fitted(self)
        tree = DecisionTreeClassifier() if is_classifier(self) else DecisionTreeRegressor()
        shared = tree.get_params().keys() & vars(self).keys() - {"class_weight", "random_state"}
        tree.set_params(**{name: vars(self)[name] for name in shared})
        return tree.set_params(splitter="random" if hasattr(self, "n_thresholds") else "best")

    @property
    def estimators_(self) -> list[Any]:
        """The fitted trees."""
        model = self._fitted_model()
        return model.derived("estimators", lambda: as_estimators(self.estimator_, model, model.sum))

    @property
    def estimators_samples_(self) -> list[Ints]:
        """The positions of the rows drawn for each tree, in ascending order."""
        drawn = []
        for samples in self._fitted_model().samples:
            rows = np.arange(samples.sampler.n_rows) if samples.rows is None else samples.rows
            drawn += [np.repeat(rows, samples.counts(tree)) for tree in samples.trees]
        return drawn

    @property
    def feature_importances_(self) -> Floats:
        """Each column's fraction of a tree's decrease in impurity, averaged over the trees."""
        return self._fitted_model().importances()

    def _assign(self, result: ForestResult) -> None:
        model, raw, scores = result
        self._set_model(model)
        for name in ("oob_score_", "oob_scores_", "oob_prediction_", "oob_decision_function_"):
            self.__dict__.pop(name, None)
        if isinstance(model.link, FractionLink):
            self.calibration_ = model.link.calibration
        if raw is None or scores is None:
            return
        self.oob_scores_, self.oob_score_ = scores, float(scores[-1])
        if model.classes is None:
            self.oob_prediction_ = model.predictions(raw)
        else:
            self.oob_decision_function_ = _padded(model.probabilities(raw))


class ForestClassifier(AveragingClassifier, BaseForest):
    _constraints: ClassVar[Constraints] = {
        **CLASS_TREE_CONSTRAINTS,
        "class_weight": ["balanced_subsample", *CLASS_TREE_CONSTRAINTS["class_weight"]],
        "calibrate": [BOOLEAN],
        **CONSTRAINTS,
    }


class ForestRegressor(AveragingRegressor, BaseForest):
    _constraints: ClassVar[Constraints] = {
        **REGRESSION_TREE_CONSTRAINTS,
        "store_targets": [BOOLEAN],
        **CONSTRAINTS,
    }

    def predict_quantiles(self, X: Any, quantiles: Any) -> Floats:
        """Predict quantiles of y, calibrated on the out-of-bag rows. The quantiles never cross.

        The forest must be fitted with ``store_targets=True`` and without ``monotonic_cst``.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows to predict.
        quantiles : float or list of floats
            The quantile levels, from 0 to 1.

        Returns
        -------
        ndarray of shape (n_samples[, n_outputs][, n_quantiles])
            The output axis is absent for a single output, and the last axis is absent if
            ``quantiles`` is a float.
        """
        rows, levels = self._read(X), np.asarray(quantiles, np.float64)
        if levels.ndim > 1 or not np.all((levels >= 0) & (levels <= 1)):
            raise ValueError(f"quantiles must be numbers from 0 to 1. Got {quantiles!r}.")
        if monotonic_directions(self.monotonic_cst, self._model.schema, None).any():
            raise ValueError(
                "A forest's quantiles cannot obey monotonic_cst. Remove the constraint, or use "
                "GradientBoostingRegressor(loss='quantile'), which supports it."
            )
        by_output = self._model.quantiles(rows, levels.ravel(), self.n_jobs)
        found = np.stack(by_output, axis=1) if len(by_output) > 1 else by_output[0]
        return found if levels.ndim else found[..., 0]


def _padded(probabilities: Floats | list[Floats]) -> Floats:
    """Multi-output probabilities as one array, with the outputs along the last axis."""
    if not isinstance(probabilities, list):
        return probabilities
    width = max(own.shape[1] for own in probabilities)
    return np.dstack([np.pad(own, [(0, 0), (0, width - own.shape[1])]) for own in probabilities])
