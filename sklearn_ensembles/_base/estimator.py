"""The base of all estimators made of our trees: their input, their model and how it is saved."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._input.dataset import Given
from .._input.reading import RawTable, read_table
from .._input.schema import Schema, are_feature_names
from .._input.table import Table
from .._model.model import Model
from .._utils.threads import count_threads
from .._utils.types import Floats
from . import saving
from .supervised import Supervised

Derived = TypeVar("Derived")

# Below this, even asking how many cores there are would show in the time.
MIN_ROWS_TO_PREDICT_ON_THREADS = 16


class TreeModelEstimator(Supervised):
    """Once fitted, it has a schema that reads X and a model that scores it."""

    categorical_features: Any
    max_bins: int
    _schema: Schema
    _model: Model

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the gain of all splits."""
        check_is_fitted(self)
        return self._schema.by_users_column(self._model.importances())

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return saving.save(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(saving.load(state))

    def _read_cells(self, X: Any) -> tuple[Any, RawTable]:
        return X, read_table(X)

    def _encode_cells(self, given: Given, is_new: bool) -> Table:
        if is_new:
            self._set_schema(Schema.learn(given.table, self.categorical_features))
        return self._schema.encode(given.table, type(self).__name__)

    def _derived(self, name: str, make: Callable[[], Derived]) -> Derived:
        """Something that follows from the model. It is made when first needed, and never saved."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if name not in self._model.cache:
            self._model.cache[name] = make()
        return self._model.cache[name]

    def _set_schema(self, schema: Schema) -> None:
        self._schema = schema
        self.n_features_in_ = schema.n_columns
        self.is_categorical_ = schema.is_categorical[: schema.n_columns]
        if are_feature_names(schema.names):
            self.feature_names_in_ = np.array(schema.names, dtype=object)

    def _read(self, X: Any) -> tuple[Table, int]:
        """New rows, and the number of threads to predict them on."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        table = self._schema.encode(read_table(X), type(self).__name__)
        is_small = table.n_rows < MIN_ROWS_TO_PREDICT_ON_THREADS
        return table, 1 if is_small else count_threads(getattr(self, "n_jobs", 1))
