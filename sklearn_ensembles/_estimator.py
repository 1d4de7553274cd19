"""What all our estimators share: checks, saving, a fit that is all or nothing, and prediction."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from copy import copy
from inspect import Parameter, signature
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._core.types import Array, Floats
from ._data.dataset import Reader
from ._data.schema import Schema, are_feature_names
from ._members.member import Member
from ._model.member_models import MemberModel
from ._model.model import Model, NewRows, model_of
from ._model.saving import PRIVATE_FIELDS, load, save
from ._model.tree_models import TreeModel
from ._runtime.callbacks import CallbackSupportMixin, calling_back, has_callbacks
from ._runtime.parameters import Constraints, check_parameters
from ._runtime.progress import Progress, bar_class
from .losses._builtin import objective_class


class Estimator(BaseEstimator):
    """A subclass's `fit` checks, has a learner train, and ends with `_assign`."""

    _constraints: ClassVar[Constraints]
    _reader_class: ClassVar[type[Reader]] = Reader
    classes_: Any

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self) or "_member_records" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return save(vars(self), _parameters_of(type(self)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        parameters = _parameters_of(type(self)).items()
        defaults = {name: p.default for name, p in parameters if p.default is not p.empty}
        self.__dict__.update(load(state, defaults))

    def __copy__(self) -> Self:
        """A shallow copy that skips saving and loading the model."""
        duplicate = object.__new__(type(self))
        duplicate.__dict__.update(vars(self))
        return duplicate

    def _assign(self, result: Any) -> None:
        """Take over a learner's result."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        check_parameters(self, self._constraints)

    @contextmanager
    def _all_or_nothing(self, keep_fit: bool = False) -> Iterator[None]:
        """Clear the last fit unless told to keep it, and put it back if the new one fails."""
        before = dict(vars(self))
        try:
            for name in [] if keep_fit else before:
                if name in PRIVATE_FIELDS.values() or (name[-1] == "_" and name[0] != "_"):
                    delattr(self, name)
            yield
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise

    @contextmanager
    def _fitting(self, X: Any, y: Any, keep_fit: bool, /, **metadata: Any) -> Iterator[Progress]:
        """Around a fit, which bars and callbacks watch, and which is undone if it fails."""
        with self._all_or_nothing(keep_fit):
            tqdm = bar_class() if getattr(self, "verbose", 0) else None
            callbacks = calling_back(self, self._attributes_after, X, y, metadata)
            with callbacks if has_callbacks(self) else nullcontext() as hooks:
                yield Progress(tqdm, hooks)

    def _attributes_after(self, result: Any) -> dict[str, Any]:
        duplicate = copy(self)
        duplicate._assign(result)
        return duplicate.__dict__

    def _reader(self, reads_cells: bool = True) -> Reader:
        return self._reader_class(
            type(self).__name__,
            is_classifier(self),
            self.__sklearn_tags__().target_tags.multi_output,
            reads_cells,
            getattr(self, "categorical_features", None),
            getattr(self, "class_weight", None),
        )

    def _draw_seed(self) -> int:
        """The seed from which every draw of a fit follows."""
        return int(check_random_state(self.random_state).randint(2**63 - 1, dtype=np.int64))

    def _set_model(self, model: Model) -> None:
        self.__dict__.update(_model=model, n_outputs_=model.n_outputs)
        self._set_columns(model.schema)
        if isinstance(model, TreeModel):
            self.is_categorical_ = model.schema.is_categorical[: model.schema.n_columns]
        if classes := model.classes_by_output:
            sizes, is_single = list(map(len, classes)), len(classes) == 1
            self.classes_ = classes[0] if is_single else classes
            self.__dict__["n_classes_"] = sizes[0] if is_single else sizes

    def _set_columns(self, schema: Schema | None) -> None:
        if schema is not None:
            self.n_features_in_ = schema.n_columns
            if are_feature_names(schema.names):
                self.feature_names_in_ = np.array(schema.names, dtype=object)

    def _fitted_model(self) -> Any:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return vars(self).get("_model")

    def _read(self, X: Any) -> NewRows:
        return self._fitted_model().read(X, type(self).__name__)

    def _scores(self, X: Any) -> Floats:
        rows = self._read(X)
        return self._model.scores(rows, getattr(self, "n_jobs", 1))

    def _staged_scores(self, X: Any) -> Iterator[Floats]:
        rows = self._read(X)
        return (stage() for stage in self._model.staged_scores(rows, getattr(self, "n_jobs", 1)))


class SequentialEnsemble(CallbackSupportMixin, Estimator):
    """An ensemble of members of one kind. It can be indexed and iterated like `estimators_`."""

    # Groups reach it inside a search without being asked for.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __len__(self) -> int:
        check_is_fitted(self)
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        return True  # or `__len__` would be asked, and an unfitted ensemble would raise


def _has_probabilities(classifier: "StagedClassifier") -> bool:
    if classifier.__sklearn_is_fitted__():
        link = classifier._model.link
    else:
        link = objective_class(getattr(classifier, "loss", None)).link
    if not link.has_probabilities:
        raise AttributeError(
            "The loss of this model gives no probabilities. Use decision_function."
        )
    return True


class AveragingClassifier(ClassifierMixin):
    """The predictions of a tree or a forest."""

    def predict(self, X: Any) -> Array:
        """The most probable class of each row. Multi-output y gives a column per output."""
        return self._fitted_model().predictions(self._scores(X))

    def predict_proba(self, X: Any) -> Floats | list[Floats]:
        """The probability of each class in ``classes_``; a list of arrays for multi-output y."""
        return self._fitted_model().probabilities(self._scores(X))

    def predict_log_proba(self, X: Any) -> Floats | list[Floats]:
        """The logarithm of ``predict_proba``."""
        found = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return [np.log(p) for p in found] if isinstance(found, list) else np.log(found)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags


class AveragingRegressor(RegressorMixin):
    """The predictions of a tree or a forest."""

    def predict(self, X: Any) -> Floats:
        """The predictions, of shape (n_samples,), or (n_samples, n_outputs) for multi-output y."""
        return self._fitted_model().predictions(self._scores(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.criterion == "poisson"
        return tags


class StagedClassifier(ClassifierMixin):
    """The predictions of boosting, in the end and after each round."""

    def predict(self, X: Any) -> Array:
        """The most probable class of each row, or 0 or 1 per label for a multilabel model."""
        return self._fitted_model().predictions(self._scores(X))

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class in ``classes_``, or of each label if y was multilabel."""
        return self._fitted_model().probabilities(self._scores(X))

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of ``predict_proba``."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def decision_function(self, X: Any) -> Floats:
        """A score per row and class. With two classes, one score per row, for ``classes_[1]``.

        Gradient boosting returns its raw scores. AdaBoost returns each class's weighted mean vote,
        where a vote for the class counts 1 and a vote against counts ``-1 / (n_classes - 1)``. With
        two classes, AdaBoost returns the second class's mean vote minus the first's.
        """
        model = self._fitted_model()
        return model.link.decision(self._scores(X), model.n_stages)

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """``predict`` after each round."""
        yield from map(self._fitted_model().predictions, self._staged_scores(X))

    @available_if(_has_probabilities)
    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """``predict_proba`` after each round. AdaBoost uses its final ``temperature_`` for all."""
        yield from map(self._fitted_model().probabilities, self._staged_scores(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """``decision_function`` after each round."""
        for n_stages, raw in enumerate(self._staged_scores(X), 1):
            yield self._model.link.decision(raw, n_stages)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        objective = objective_class(getattr(self, "loss", None))
        tags.classifier_tags.multi_class = objective.is_multiclass
        return tags


class StagedRegressor(RegressorMixin):
    """The predictions of boosting, in the end and after each round."""

    def predict(self, X: Any) -> Floats:
        """The predictions, of shape (n_samples[, n_outputs][, n_quantiles]).

        The output axis is present for multi-output y, and the last axis for a list of quantiles.
        """
        return self._fitted_model().predictions(self._scores(X))

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """``predict`` after each round."""
        yield from map(self._fitted_model().predictions, self._staged_scores(X))


def members_of(ensemble: Any) -> list[Member]:
    """The ensemble's members with their names. Our own trees are named by position."""
    if "_member_records" in vars(ensemble):
        return ensemble._members
    if isinstance(model := model_of(ensemble), MemberModel):
        return model.members
    if hasattr(ensemble, "named_estimators_"):
        return [Member(name, estimator) for name, estimator in ensemble.named_estimators_.items()]
    estimators = ensemble.estimators_
    if isinstance(estimators, np.ndarray):  # a row per round
        estimators = estimators.ravel()
    return [Member(str(position), estimator) for position, estimator in enumerate(estimators)]


def _parameters_of(kind: type) -> Mapping[str, Parameter]:
    return signature(kind).parameters
