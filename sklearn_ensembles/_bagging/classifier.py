"""Bagging for classes."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from .._members.docs import with_docs
from .._utils.parameters import BOOLEAN, Rules
from .._utils.state import store_parameters
from .._utils.types import Array, Floats
from .base import BaseBagging
from .parameters import ATTRIBUTES, PARAMETERS, RULES


def _has_margins(ensemble: "BaggingClassifier") -> bool:
    kinds = ensemble._templates().values()
    return ensemble.estimator is not None and all(hasattr(k, "decision_function") for k in kinds)


@with_docs(parameters=PARAMETERS, attributes=ATTRIBUTES)
class BaggingClassifier(ClassifierMixin, BaseBagging):
    """A vote of classifiers of one kind or several, each fitted on a random sample.

    Parameters
    ----------
    {parameters}
    voting : "soft" or "hard", default="soft"
        Average the probabilities, or count the predicted labels. In a soft vote, a member
        without probabilities gives all to its predicted label.
    balanced : bool, default=False
        Whether each sample has equally many rows of each class. With ``max_samples=None``, that
        is as many as the smallest class has.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes_,)
        The sorted labels.
    n_classes_ : int
        Their number.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes_)
        With ``oob_score``: each row's probabilities out of bag, or NaN if it never was.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from sklearn_ensembles import BaggingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> kinds = [("bayes", GaussianNB()), ("knn", KNeighborsClassifier())]
    >>> bag = BaggingClassifier(kinds, n_estimators=5, random_state=0).fit(X, y)
    >>> len(bag.estimators_), bag.predict(X[[0, 60, 120]])
    (10, array([0, 1, 2]))
    """

    _rules: ClassVar[Rules] = {"voting": ["soft", "hard"], "balanced": [BOOLEAN], **RULES}
    _oob_attribute = "oob_decision_function_"

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        voting: str = "soft",
        balanced: bool = False,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        warm_start: bool = False,
        weights: Any = None,
        n_jobs: int | None = None,
        memory: Any = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self.classes_)

    def predict(self, X: Any, **params: Any) -> Array:
        """The top class of ``predict_proba``. `params` are metadata to route to the members."""
        winners = self._vote(X, "predict", params).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: Any, **params: Any) -> Floats:
        """Each class's share of the vote, in the order of ``classes_``."""
        return self._vote(X, "predict_proba", params)

    def predict_log_proba(self, X: Any, **params: Any) -> Floats:
        """The logarithm of ``predict_proba``."""
        with np.errstate(divide="ignore"):
            return np.log(self._vote(X, "predict_log_proba", params))

    @available_if(_has_margins)
    def decision_function(self, X: Any, **params: Any) -> Floats:
        """The weighted mean of the members' decision functions."""
        return self._vote(X, "decision_function", params)

    def _calls(self, name: str, estimator: Any) -> dict[str, str]:
        is_soft = self.voting == "soft" and hasattr(estimator, "predict_proba")
        callers = ("predict", "predict_proba", "predict_log_proba")
        votes = dict.fromkeys(callers, "predict_proba" if is_soft else "predict")
        return {"fit": "fit", "decision_function": "decision_function", **votes}
