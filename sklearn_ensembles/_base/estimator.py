"""The base of all estimators made of our trees: their input, their model and how it is saved."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from .._input.dataset import Dataset, Given
from .._input.reading import read_table
from .._input.schema import Schema, are_feature_names
from .._input.table import Table
from .._model.model import Model
from .._utils.parameters import Rules
from .._utils.threads import count_threads
from .._utils.types import Array, Floats

Derived = TypeVar("Derived")

FORMAT_VERSION = 1
# Below this, even asking how many cores there are would show in the time.
MIN_ROWS_TO_PREDICT_ON_THREADS = 16


class TreeModelEstimator(BaseEstimator, ABC):
    """Once fitted, it has a schema that reads X and a model that scores it."""

    _rules: ClassVar[Rules]
    categorical_features: Any
    max_bins: int
    random_state: Any
    _schema: Schema
    _model: Model

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the gain of all splits."""
        check_is_fitted(self)
        return self._model.importances()

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Plain containers and arrays only, so that no private class is part of the format."""
        state = dict(vars(self), _format_version=FORMAT_VERSION)
        if "_model" in state:
            state.update(_schema=self._schema.save(), _model=self._model.save())
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_format_version", None)
        if version != FORMAT_VERSION:
            raise ValueError(
                f"This model was saved in format version {version}, but this release of "
                f"sklearn_ensembles reads version {FORMAT_VERSION}. Upgrade the package."
            )
        if "_model" in state:
            state["_schema"] = Schema.load(state["_schema"])
            state["_model"] = Model.load(state["_model"], state["_schema"].n_columns)
        super().__setstate__(state)

    @abstractmethod
    def _weigh_rows(self, given: Given, name: str, is_new: bool) -> Given:
        """The rows with their final weights. For a new model, first learn what y is."""

    @abstractmethod
    def _encode(self, given: Given, table: Table, name: str) -> Dataset:
        """The rows with their targets as numbers."""

    @property
    def _classes(self) -> Array | None:
        return vars(self).get("classes_")

    def _read_rows(
        self, X: Any, y: Any, weight: Any, groups: Any = None, *, is_new: bool, suffix: str = ""
    ) -> Dataset:
        """Rows to learn from. For a new model, they also set the schema and the classes."""
        multi_output = self.__sklearn_tags__().target_tags.multi_output
        given = Given.read(X, y, weight, groups, multi_output=multi_output, suffix=suffix)
        n_outputs = given.y[0].size if given.y.ndim == 2 else 1
        if is_new:
            self.n_outputs_ = n_outputs
        elif n_outputs != self.n_outputs_:
            raise ValueError(
                f"y{suffix} has {n_outputs} outputs, but the model has {self.n_outputs_}. Pass "
                "the same outputs."
            )
        given = self._weigh_rows(given, f"y{suffix}", is_new)
        if is_new:
            self._set_schema(Schema.learn(given.table, self.categorical_features))
        table = self._schema.encode(given.table, type(self).__name__)
        return self._encode(given, table, f"y{suffix}")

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
        self.is_categorical_ = schema.is_categorical
        if are_feature_names(schema.names):
            self.feature_names_in_ = np.array(schema.names, dtype=object)

    def _draw_key(self) -> int:
        """The seed from which every draw of a fit follows."""
        return int(check_random_state(self.random_state).randint(2**63 - 1, dtype=np.int64))

    def _read(self, X: Any) -> tuple[Table, int]:
        """New rows, and the number of threads to predict them on."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        table = self._schema.encode(read_table(X), type(self).__name__)
        is_small = table.n_rows < MIN_ROWS_TO_PREDICT_ON_THREADS
        return table, 1 if is_small else count_threads(getattr(self, "n_jobs", 1))


def rows_first(by_output: Array) -> Array:
    """From (n_outputs, n_rows) to the shape that users get."""
    return by_output[0] if len(by_output) == 1 else np.ascontiguousarray(by_output.T)
