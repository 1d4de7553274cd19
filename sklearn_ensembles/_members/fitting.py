"""Clones, seeds and fits a member."""

import hashlib
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, check_memory

from .._core.types import Array, Floats, Ints
from .._data.rows import count_rows, has_rows, take_columns, take_rows
from .libraries import (
    adapt_targets,
    drop_absent_class_weights,
    encode_pos_label,
    holds_rows_out,
    is_estimator,
    is_from,
    is_frozen,
    learner_of,
    parameters_named,
    parameters_of,
    tags_of,
    takes_weights,
    type_of,
    weight_argument,
)
from .member import Member, naming_errors
from .mixed import mixed_like, reads_cells

SEED_LIMIT = 2**31  # some libraries take a signed 32-bit seed


@dataclass(frozen=True)
class Task:
    """One member to fit.

    Attributes
    ----------
    name, kind
        As in `Member`.
    estimator : estimator
        It is cloned, and never changed. A `FrozenEstimator` is taken as it is.
    seed : int or None
        Sets each `random_state` in the estimator that is None, or all with `overwrites_seeds`.
    rows, columns : ndarray or None
        The part of X to fit on, if not all.
    weight : ndarray or None
        One per row of the whole X.
    params : dict
        For the estimator's `fit`. A value with one entry per row of X is cut to `rows`.
    mapped_y : ndarray or None
        The target to learn in place of y: a class 0, 1, ... for each row of the whole X.
    """

    name: str
    estimator: Any
    kind: str | None = None
    seed: int | None = None
    overwrites_seeds: bool = False
    rows: Ints | None = None
    columns: Ints | None = None
    weight: Floats | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    mapped_y: Ints | None = None

    def within(self, rows: Ints) -> Self:
        """The task restricted to `rows`. If it has none of them, it gets all of `rows`."""
        shared = rows if self.rows is None else rows[np.isin(rows, self.rows)]
        return replace(self, rows=shared if len(shared) else rows)

    def on_sample(self, counts: Ints) -> Self:
        """The task for a sample that holds each row `counts` times.

        Duplicate rows would fall on both sides of any split that the member makes. So counts
        become weights where they can, and otherwise a member that splits gets each row once.
        """
        rows = np.flatnonzero(counts)
        if counts.max() == 1:
            return replace(self, rows=rows)
        if "sample_weight" not in self.params and takes_weights(self.estimator):
            weight = counts * (1.0 if self.weight is None else self.weight)
            return replace(self, rows=rows, weight=weight)
        if holds_rows_out(self.estimator):
            return replace(self, rows=rows)
        return replace(self, rows=np.repeat(rows, counts[rows]))


def fit_member(
    task: Task, X: Any, y: Array, classes: Array | None = None, *, memory: Any = None
) -> Member:
    """Fit one member. `classes` are the ensemble's, or None if y is to be handed over as it is.

    Rows of a single class, which most classifiers refuse, give a constant `DummyClassifier`.
    """
    if is_frozen(task.estimator):
        return adopt(task.name, task.estimator, task.kind)
    if task.mapped_y is not None:
        y, classes = task.mapped_y, np.arange(task.mapped_y.max() + 1)
    with naming_errors(task.name, "fit"):
        params = _fit_params(task, len(y))
        columns = _columns(task)
        X, y = _sample_of(X, task, columns), take_rows(y, task.rows)
        if len(y) == 0:
            raise ValueError("its training set is empty. Check cv and sample_weight.")
        if classes is not None and type_of(task.estimator) != "regressor" and (y == y[0]).all():
            constant = DummyClassifier().fit(np.zeros((1, 1)), [0])
            return Member(task.name, constant, task.kind, labels=y[:1].copy())
        estimator = seeded_clone(task.estimator, task.seed, task.overwrites_seeds)
        if classes is not None:
            drop_absent_class_weights(estimator, y, classes)
        y, labels = adapt_targets(estimator, y, classes)
        if labels is not None:
            encode_pos_label(estimator, labels)
        fit = _fit if memory is None else check_memory(memory).cache(_fit)
        estimator = fit(estimator, X, y, params)
    return Member(task.name, estimator, task.kind, labels, columns)


def adopt(name: str, estimator: Any, kind: str | None = None) -> Member:
    """A member that was trained elsewhere."""
    trained = estimator.estimator if is_frozen(estimator) else estimator
    if tags_of(trained) is not None:
        message = f"Member {name!r} is not fitted. Fit it first, then wrap it in FrozenEstimator."
        check_is_fitted(trained, msg=message.replace("%", "%%"))
    return Member(name, estimator, kind)


def _sample_of(X: Any, task: Task, columns: Ints | None) -> Any:
    sample = take_rows(X, task.rows)
    if task.rows is not None and reads_cells(task.estimator):
        sample = mixed_like(sample, X)
    return take_columns(sample, columns)


def _fit(estimator: Any, X: Any, y: Array, params: dict[str, Any]) -> Any:
    estimator.fit(X, y, **params)
    # PyTorch would have broadcast a flat output against the column of targets.
    if y.ndim == 2 and is_from("skorch", learner_of(estimator)):
        shape = np.shape(estimator.predict(take_rows(X, np.array([0, 0]))))
        if shape != (2, y.shape[1]):
            raise ValueError(f"the network must return the shape (n_rows, {y.shape[1]}).")
    return estimator


def _fit_params(task: Task, n_rows: int) -> dict[str, Any]:
    params = dict(task.params)
    if task.weight is not None:
        keyword = weight_argument(task.estimator)
        if keyword is None:
            raise ValueError(
                f"{type(learner_of(task.estimator)).__name__} does not take sample_weight. Drop "
                "it, or enable metadata routing so that only the members that ask get weights."
            )
        params[keyword] = task.weight
    per_row = [name for name, v in params.items() if has_rows(v) and count_rows(v) == n_rows]
    return params | {name: take_rows(params[name], task.rows) for name in per_row}


def _columns(task: Task) -> Ints | None:
    """The columns of a precomputed kernel stand for the training rows."""
    tags = tags_of(task.estimator)
    return task.rows if tags is not None and tags.input_tags.pairwise else task.columns


def draw_seed(random_state: Any) -> int:
    """The seed from which every draw of a fit follows."""
    return int(check_random_state(random_state).randint(SEED_LIMIT, dtype="int64"))


def member_seed(seed: int, *path: str | int) -> int:
    """A seed for one part of the work. It does not depend on which other parts there are."""
    digest = hashlib.sha256("/".join(map(str, (seed, *path))).encode()).digest()
    return int.from_bytes(digest[:4]) % SEED_LIMIT


def seeded_clone(estimator: Any, seed: int | None, overwrite: bool = False) -> Any:
    """An unfitted copy, in which the seeds left open, or all of them, follow from `seed`."""
    fresh = _clone(estimator)
    if seed is not None:
        for name, value in _seeds_in(fresh).items():
            if overwrite or value is None:
                fresh.set_params(**{name: member_seed(seed, name)})
    return fresh


def _clone(estimator: Any) -> Any:
    """CatBoost copies a list such as `cat_features`, which `clone` takes for a fault."""
    if is_from("catboost", estimator):
        return type(estimator)(**estimator.get_params())
    if isinstance(estimator, Pipeline) and is_from("catboost", learner_of(estimator)):
        steps = [(name, _clone(step)) for name, step in estimator.steps]
        return copy(estimator).set_params(steps=steps)
    return clone(estimator, safe=False)


def _seeds_in(estimator: Any) -> dict[str, Any]:
    parameters = parameters_of(estimator)
    seeds = parameters_named(estimator, "random_state")
    parts = {f"{name}__": part for name, part in parameters.items() if is_estimator(part)}
    for prefix, part in {"": estimator, **parts}.items():
        # CatBoost lists only the parameters that were set, and refuses two names for its seed.
        if is_from("catboost", part) and f"{prefix}random_state" not in seeds:
            seeds[f"{prefix}random_seed"] = parameters.get(f"{prefix}random_seed")
    return seeds
