"""Voting for classes."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.preprocessing import LabelEncoder
from sklearn.utils.metaestimators import available_if

from .._members.docs import with_docs
from .._utils.parameters import BOOLEAN, Rules
from .._utils.state import store_parameters
from .._utils.types import Array, Floats
from .base import ATTRIBUTES, PARAMETERS, RULES, BaseVoting


def _is_soft(ensemble: "VotingClassifier") -> bool:
    if ensemble.voting != "soft":
        raise AttributeError("A hard vote gives no probabilities; set voting='soft'.")
    return True


@with_docs(parameters=PARAMETERS, attributes=ATTRIBUTES)
class VotingClassifier(ClassifierMixin, BaseVoting):
    """A weighted vote of any classifiers, trained here or elsewhere.

    Parameters
    ----------
    {estimators}
    voting : "hard" or "soft", default="hard"
        Count the predicted labels, or average the probabilities. A tie goes to the first class.
    flatten_transform : bool, default=True
        Whether ``transform`` of a soft vote puts the members' probabilities side by side.
    {parameters}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    le_ : LabelEncoder
        Turns the output of a hard vote's ``transform`` back into labels.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from sklearn_ensembles import VotingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> members = [("bayes", GaussianNB()), ("knn", KNeighborsClassifier())]
    >>> VotingClassifier(members, voting="soft").fit(X, y).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    _rules: ClassVar[Rules] = {"voting": ["hard", "soft"], "flatten_transform": [BOOLEAN], **RULES}
    flatten_transform: bool

    def __init__(
        self,
        estimators: Any,
        *,
        voting: str = "hard",
        weights: Any = None,
        n_jobs: int | None = None,
        flatten_transform: bool = True,
        verbose: int = False,
        cv: Any = None,
        memory: Any = None,
        random_state: Any = None,
    ) -> None:
        store_parameters(self, locals())

    @property
    def le_(self) -> LabelEncoder:
        """Turns the output of a hard vote's ``transform`` back into labels."""
        return LabelEncoder().fit(self.classes_)

    def predict(self, X: Any) -> Array:
        """The class with the largest share of the vote."""
        winners = self._vote(X).argmax(axis=1)
        return self.classes_[winners]

    @available_if(_is_soft)
    def predict_proba(self, X: Any) -> Floats:
        """The weighted mean of the members' probabilities, in the order of ``classes_``."""
        return self._vote(X)

    def transform(self, X: Any) -> Array:
        """Each member's say.

        Returns
        -------
        ndarray
            For a hard vote, positions in ``classes_``, of shape (n_samples, n_members). For a
            soft vote, probabilities of shape (n_samples, n_members * n_classes), or
            (n_members, n_samples, n_classes) without ``flatten_transform``.
        """
        outputs = self._outputs(X)
        if self.voting == "hard":
            return outputs.argmax(axis=2).T
        return np.hstack(list(outputs)) if self.flatten_transform else outputs

    def _name_ends(self) -> list[str]:
        if self.voting == "hard":
            return [""]
        if not self.flatten_transform:
            raise ValueError("The output of transform has no columns. Set flatten_transform=True.")
        return [str(position) for position in range(len(self.classes_))]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for name, estimator in self._templates().items():
            if self.voting == "soft" and not hasattr(estimator, "predict_proba"):
                raise ValueError(
                    f"voting='soft' needs predict_proba, which member {name!r} lacks. Wrap it in "
                    "CalibratedClassifierCV, or set voting='hard'."
                )
