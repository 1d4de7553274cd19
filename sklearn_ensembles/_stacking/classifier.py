"""Stacking for classes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import MultiOutputClassifier
from sklearn.utils.metaestimators import available_if

from .._members.data import TrainingData
from .._members.docs import with_docs
from .._members.libraries import type_of
from .._utils.parameters import Rules
from .._utils.state import store_parameters
from .._utils.types import Array, Floats
from .base import ATTRIBUTES, PARAMETERS, RULES, BaseStacking
from .features import unaligned_output
from .log_odds import on_log_odds

METHODS = ("predict_proba", "decision_function", "predict")


def _final_has(method: str) -> Callable[["StackingClassifier"], bool]:
    return lambda stack: hasattr(stack._final_template, method)


@with_docs(parameters=PARAMETERS, attributes=ATTRIBUTES)
class StackingClassifier(ClassifierMixin, BaseStacking):
    """A classifier that learns from the out-of-fold outputs of any members.

    Parameters
    ----------
    {estimators}
        A regressor learns each label's position in ``classes_``.
    final_estimator : classifier, default=None
        ``None`` is a pipeline that turns probabilities into log-odds, then logistic regression.
    stack_method : "auto", "predict_proba", "decision_function" or "predict", default="auto"
        What is called on the members. ``"auto"`` takes the first of these that each has.
    {parameters}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. If y has a column per label, a list with an array for each.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.svm import SVC
    >>> from sklearn_ensembles import StackingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> stack = StackingClassifier([("bayes", GaussianNB()), ("svm", SVC())]).fit(X, y)
    >>> stack.stack_method_, stack.predict(X[[0, 60, 120]])
    (['predict_proba', 'decision_function'], array([0, 1, 2]))
    """

    _rules: ClassVar[Rules] = {"stack_method": ["auto", *METHODS], **RULES}
    stack_method: str

    def __init__(
        self,
        estimators: Any,
        final_estimator: Any = None,
        *,
        cv: Any = None,
        stack_method: str = "auto",
        n_jobs: int | None = None,
        passthrough: bool = False,
        verbose: int = 0,
        refit: bool = True,
        memory: Any = None,
        random_state: Any = None,
    ) -> None:
        store_parameters(self, locals())

    def predict(self, X: Any, **predict_params: Any) -> Array:
        """The most likely class. `predict_params` go to the final estimator's ``predict``."""
        X, params = self._final_input(X), self._predict_params(predict_params)
        if (classes := self._classes) is None:
            return np.asarray(self._final.call("predict", X, **params))
        if params:
            return classes[self._final.codes(X, classes, **params)]
        return classes[self._final.votes(X, classes).argmax(axis=1)]

    @available_if(_final_has("predict_proba"))
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of ``classes_``, or of each label."""
        X = self._final_input(X)
        if self._classes is None:
            return unaligned_output(self._final, "predict_proba", X)
        return self._final.probabilities(X, self._classes)

    @available_if(_final_has("decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """The final estimator's decision function."""
        X = self._final_input(X)
        if self._classes is None:
            return unaligned_output(self._final, "decision_function", X)
        return self._final.margins(X, self._classes)

    def _default_final(self) -> Any:
        return LogisticRegression(max_iter=1000)

    def _default_final_for(self, X: Any, y: Array) -> Any:
        final = self._default_final()
        methods = np.repeat(self.stack_method_, list(self._widths.values()))
        return on_log_odds(
            final if y.ndim == 1 else MultiOutputClassifier(final),
            np.flatnonzero(methods == "predict_proba").tolist(),
            sparse.issparse(X),
        )

    def _method_of(self, name: str, estimator: Any) -> str:
        choices = METHODS if self.stack_method == "auto" else [self.stack_method]
        if self.stack_method == "auto" and type_of(estimator) == "regressor":
            return "predict"
        for method in choices:
            if hasattr(estimator, method):
                return method
        raise ValueError(
            f"stack_method={self.stack_method!r} needs {' or '.join(choices)}, which member "
            f"{name!r} lacks. Choose another method, or drop the member."
        )

    def _read_training(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, **options: bool
    ) -> TrainingData:
        table = np.asarray(y)
        if table.ndim != 2 or table.shape[1] == 1:
            return super()._read_training(X, y, sample_weight, groups)
        if not np.isin(table, (0, 1)).all():
            raise ValueError("y has several columns, so it must hold only 0 and 1: one per label.")
        self.classes_ = [np.array([0, 1]) for _ in table.T]
        data = super()._read_training(
            X, table, sample_weight, groups, has_labels=False, multi_output=True
        )
        return replace(data, y=table.astype(np.int64))
