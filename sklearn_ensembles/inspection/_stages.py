"""Scores an ensemble as it grows, in one pass over its members."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from .._adaboost.base import BaseAdaBoost
from .._bagging.base import BaseBagging
from .._boosting.base import BaseBoosting
from .._forests.base import BaseForest
from .._members.member import members_of
from .._members.tally import Ballot, new_tally
from .._members.vote import HARD_VOTE_DECIMALS, rule_output
from .._utils.types import Floats
from .._voting.base import BaseVoting

METHODS = ("predict", "predict_proba", "decision_function")

# After each member, a function that gives the output so far. Only the ones needed are called.
Stages = Iterator[Callable[[], Any]]


def count_stages(model: Any) -> int:
    """The rounds of boosting, the trees of a forest, or the members that have a say in a vote."""
    if not isinstance(model, BaseBoosting | BaseAdaBoost | BaseForest | BaseBagging | BaseVoting):
        raise ValueError(
            "estimator must be boosting, a forest, bagging or voting of this package, not "
            f"{type(model).__name__}. From a pipeline or a search, pass the ensemble inside it."
        )
    check_is_fitted(model)
    if isinstance(model, BaseBoosting):
        return model.n_estimators_
    if isinstance(model, BaseAdaBoost):
        return len(model.estimator_weights_)
    if isinstance(model, BaseForest):
        return len(model._model.trees)
    return int(np.count_nonzero(model.weights_))


def staged_scores(model: Any, scorer: Any, X: Any, y: Any, sizes: Iterable[int]) -> Floats:
    """The score of the first so many stages, for each of the ascending `sizes`."""
    cursors = {name: _Cursor(_stages(model, name, X)) for name in METHODS if hasattr(model, name)}
    return np.array([scorer(_Stage(model, cursors, size), X, y) for size in sizes])


def _stages(model: Any, method: str, X: Any) -> Stages:
    if isinstance(model, BaseForest):
        yield from _forest_stages(model, method, X)
    elif isinstance(model, BaseBagging | BaseVoting):
        yield from _vote_stages(model, method, X)
    else:
        yield from (output.view for output in getattr(model, f"staged_{method}")(X))


def _forest_stages(forest: Any, method: str, X: Any) -> Stages:
    table, n_threads = forest._read(X)
    sums = forest._model.baseline_scores(table.n_rows)

    def output(n_trees: int) -> Any:
        if method == "predict":
            return forest._predictions(sums / n_trees)
        by_output = [shares.T for shares in forest._probabilities(sums / n_trees)]
        return by_output if len(by_output) > 1 else by_output[0]

    for n_trees, _ in enumerate(forest._model.add_in_stages(table.view(), sums, 1, n_threads), 1):
        yield partial(output, n_trees)


def _vote_stages(ensemble: Any, method: str, X: Any) -> Stages:
    X, rule, classes = ensemble._read(X), ensemble.voting, getattr(ensemble, "classes_", None)
    members, tally = members_of(ensemble), None

    def output(tally: Any) -> Any:
        # Rounded as in the vote itself, so that a tie goes to the same class.
        votes = tally.result().round(HARD_VOTE_DECIMALS) if rule == "hard" else tally.result()
        return votes if classes is None or method != "predict" else classes[votes.argmax(axis=1)]

    for position in np.flatnonzero(ensemble.weights_):
        if method == "decision_function":
            own = members[position].margins(X, ensemble.classes_)
        else:
            own = rule_output(members[position], X, rule, classes)
        tally = tally or new_tally(own.shape, median=rule == "median")
        tally.add(Ballot(own, ensemble.weights_[position]))
        yield partial(output, tally)


class _Cursor:
    """Moves through one method's stages when asked, so an unused method costs nothing."""

    def __init__(self, stages: Stages) -> None:
        self._stages, self._size = stages, 0

    def output_at(self, size: int) -> Any:
        while self._size < size:
            self._output, self._size = next(self._stages), self._size + 1
        return self._output()


class _Stage(BaseEstimator):
    """Answers a scorer as the model would if it ended at this size."""

    def __init__(self, model: Any, cursors: dict[str, _Cursor], size: int) -> None:
        self.model, self.cursors, self.size = model, cursors, size
        if hasattr(model, "classes_"):
            self.classes_ = model.classes_
        for name, cursor in cursors.items():
            setattr(self, name, _method(name, cursor, size))

    def score(self, X: Any, y: Any) -> float:
        return type(self.model).score(self, X, y)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.model)


def _method(name: str, cursor: _Cursor, size: int) -> Any:
    def method(X: Any) -> Any:
        return cursor.output_at(size)

    method.__name__ = name  # scorers tell the methods apart by it
    return method
