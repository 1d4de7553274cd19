"""What the isolation forest and the embedding share."""

from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from .._core.types import Ints
from .._data.constraints import INPUT_CONSTRAINTS
from .._data.dataset import Dataset
from .._data.reading import read_table
from .._data.schema import Schema
from .._data.targets import read_weights, relative_weights
from .._estimator import SequentialEnsemble
from .._runtime.parameters import BOOLEAN, N_JOBS, VERBOSE, Constraints, config_from
from .._runtime.progress import Progress
from .._trees.estimators import DecisionTreeRegressor
from .learner import RandomTreesConfig
from .model import RandomTrees

CONSTRAINTS: Constraints = {
    "warm_start": [BOOLEAN],
    "n_jobs": N_JOBS,
    "verbose": VERBOSE,
    "categorical_features": INPUT_CONSTRAINTS["categorical_features"],
    "random_state": INPUT_CONSTRAINTS["random_state"],
}


class BaseRandomTrees(SequentialEnsemble):
    __metadata_request__fit: ClassVar = {"groups": UNUSED}  # no rows are held out

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Grow the trees. A failed fit leaves the estimator unchanged.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Numbers, text, categories, booleans, dates and missing values need no preprocessing.
        y : ignored
            Accepted so that the estimator works in pipelines and searches.
        sample_weight : array-like of shape (n_samples,), default=None
            Relative weights. A row of weight zero is left out.

        Returns
        -------
        self
        """
        self._check_parameters()
        earlier = vars(self).get("_model") if self.warm_start else None
        with self._fitting(X, y, earlier is not None, sample_weight=sample_weight) as progress:
            data = self._read_without_y(X, sample_weight, earlier and earlier.schema)
            earlier = earlier and earlier.with_schema(data.schema)
            seed = self._draw_seed() if earlier is None else earlier.samples[0].seed
            config = config_from(RandomTreesConfig, vars(self), seed=seed)
            self._assign(self._train(config, data, earlier, progress))
        return self

    @property
    def estimator_(self) -> DecisionTreeRegressor:
        """An unfitted tree with the forest's limits."""
        check_is_fitted(self)
        return DecisionTreeRegressor(splitter="random", max_features=1, **self._tree_limits())

    @property
    def estimators_(self) -> list[DecisionTreeRegressor]:
        """The fitted trees."""
        return self._fitted_model().derived("estimators", self._as_estimators)

    @property
    def estimators_samples_(self) -> list[Ints]:
        """The positions of the rows drawn for each tree, in ascending order."""
        return self._fitted_model().drawn_rows()

    def _train(
        self,
        config: RandomTreesConfig,
        data: Dataset,
        earlier: RandomTrees | None,
        progress: Progress,
    ) -> RandomTrees:
        raise NotImplementedError

    def _tree_limits(self) -> dict[str, Any]:
        raise NotImplementedError

    def _assign(self, result: RandomTrees) -> None:
        self._set_model(result)

    def _read_without_y(self, X: Any, weight: Any, known: Schema | None) -> Dataset:
        """A known schema gains the new categories of these rows."""
        table, owner = read_table(X), type(self).__name__
        data = Dataset(X, np.zeros(table.n_rows, np.uint8), table=table)
        data = data.with_weight(read_weights(weight, table.n_rows, "sample_weight"))
        if known is None:
            schema = Schema.learn(data.table, self.categorical_features)
        else:
            schema = known.extended(data.table, owner)
        return data.with_schema(schema, owner).with_weight(relative_weights(data.weight))

    def _as_estimators(self) -> list[DecisionTreeRegressor]:
        template, estimators = self.estimator_, []
        for model in self._fitted_model().single_models():
            estimators.append(estimator := copy(template))
            estimator._assign(model)
        return estimators
