"""Gradient boosting for classes."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from .._base.estimator import rows_first
from .._base.parameters import with_tree_docs
from .._base.targets import TreeClassifier
from .._input.targets import one_class_error
from .._utils.parameters import DICT, Rules, instance
from .._utils.state import store_parameters
from .._utils.types import Array, Floats
from ..losses import Loss
from ..losses._classification import NAMES, classification_objective
from ..losses._custom import CustomObjective
from ..losses._objective import Objective
from .base import BaseGradientBoosting
from .parameters import ATTRIBUTES, PARAMETERS, RULES


def _has_probabilities(estimator: "GradientBoostingClassifier") -> bool:
    if vars(estimator).get("_fitted_loss", [estimator.loss])[0] == "hinge":
        raise AttributeError("loss='hinge' gives no probabilities; use decision_function.")
    return True


@with_tree_docs(parameters=PARAMETERS, attributes=ATTRIBUTES)
class GradientBoostingClassifier(BaseGradientBoosting, TreeClassifier):
    """Gradient-boosted trees for classification, on tables as they are.

    Parameters
    ----------
    loss : "log_loss", "exponential", "hinge" or Loss, default="log_loss"
        ``"exponential"`` is for two classes. ``"hinge"`` gives no probabilities.
    class_weight : dict or "balanced", default=None
        A factor on the weights of each label's rows. ``"balanced"`` evens out their totals.
    {parameters}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes_,)
        The sorted labels.
    n_classes_ : int
        Their number.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ensembles import GradientBoostingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> GradientBoostingClassifier(random_state=0).fit(X, y).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    _rules: ClassVar[Rules] = {
        "loss": [*NAMES, instance("an instance of losses.Loss", Loss)],
        "class_weight": [None, "balanced", DICT],
        **RULES,
    }

    def __init__(
        self,
        *,
        loss: str | Loss = "log_loss",
        class_weight: Any = None,
        learning_rate: float = 0.1,
        n_estimators: int | str = "auto",
        subsample: float = 1.0,
        max_leaf_nodes: int | str | None = "auto",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = "auto",
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        l1_regularization: float = 0.0,
        l2_regularization: float = 0.0,
        max_features: float | str | None = None,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        init: Any = None,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 0.0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())

    def decision_function(self, X: Any) -> Floats:
        """The raw scores: one per row for two classes, otherwise one per row and class."""
        return rows_first(self._raw_predict(X))

    def predict(self, X: Any) -> Array:
        """The most likely class of each row."""
        return self._labels(self._raw_predict(X))

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of ``classes_``."""
        return self._probabilities(self._raw_predict(X))

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of ``predict_proba``."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """``decision_function`` after each round."""
        yield from map(rows_first, self._staged_raw_predict(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """``predict`` after each round."""
        yield from map(self._labels, self._staged_raw_predict(X))

    @available_if(_has_probabilities)
    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """``predict_proba`` after each round."""
        yield from map(self._probabilities, self._staged_raw_predict(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.loss != "exponential"
        return tags

    def _probabilities(self, raw: Floats) -> Floats:
        probabilities = self._objective().link.to_prediction(raw)
        if len(raw) == 1:
            return np.column_stack([1 - probabilities[0], probabilities[0]])
        return np.ascontiguousarray((probabilities / probabilities.sum(axis=0)).T)

    def _labels(self, raw: Floats) -> Array:
        if self._fitted_loss[0] != "hinge":
            return self.classes_[self._probabilities(raw).argmax(axis=1)]
        return self.classes_[(raw[0] > 0).astype(np.intp) if len(raw) == 1 else raw.argmax(axis=0)]

    def _loss_settings(self) -> tuple[Any, ...]:
        return (self.loss,)

    def _objective(self) -> Objective:
        (loss,) = self._fitted_loss
        if self.n_classes_ < 2:
            raise one_class_error(self.classes_)
        if isinstance(loss, str):
            return classification_objective(loss, self.n_classes_)
        return CustomObjective(loss, default=classification_objective("log_loss", self.n_classes_))

    def _constant_estimator(self, raw: Floats) -> DummyClassifier:
        prior = np.nan_to_num(self._probabilities(raw)[0]) + np.finfo(float).tiny
        return DummyClassifier().fit(np.zeros((len(prior), 1)), self.classes_, sample_weight=prior)
