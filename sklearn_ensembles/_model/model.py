"""What every model is: columns in, raw scores by stages, and a link to predictions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self, TypeVar

import numpy as np

from .._core.types import Array, Floats
from .._data.rows import count_rows, read_rows
from .._data.schema import Schema
from .._members.member import Member
from .._runtime.records import Record
from ..losses._links import Link, rows_first
from .sum_of_trees import NotASumOfTrees, SumOfTrees

Derived = TypeVar("Derived")
# After each stage, a function that gives the raw scores so far. Call it before the next stage.
Stages = Iterator[Callable[[], Floats]]
# Under a log link, this fraction of the mean target stands in for an init that is not positive.
LEAST_FRACTION_OF_MEAN = 0.05


class NewRows(NamedTuple):
    """Rows to predict, whose columns are known to be those of fit."""

    X: Any
    n_rows: int
    columns: Any = None  # encoded, for our trees
    offset: Floats | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(Record):
    """A fitted model, which is immutable. Raw scores have shape (n_scores, n_rows)."""

    schema: Schema | None  # None if X was not a table
    classes_by_output: list[Array]  # empty for a regression
    n_outputs: int
    link: Link
    _cache: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def n_stages(self) -> int:
        """The rounds of boosting, the trees of a forest, or the members of nonzero weight."""
        raise NotImplementedError

    def staged_scores(self, rows: NewRows, n_jobs: int | None) -> Stages:
        raise NotImplementedError

    def as_sum_of_trees(self) -> SumOfTrees:
        """Raises `NotASumOfTrees` with the reason if the model is not one."""
        raise NotImplementedError

    def read(self, X: Any, owner: str) -> NewRows:
        """`owner` names the estimator in messages."""
        X = read_rows(X)
        if self.schema is not None:
            self.schema.check_any(X, owner)
        return NewRows(X, count_rows(X))

    def scores(self, rows: NewRows, n_jobs: int | None) -> Floats:
        *_, last = self.staged_scores(rows, n_jobs)
        return last()

    def with_schema(self, schema: Any) -> Self:
        """The same model for a schema that has gained levels. Members read X themselves."""
        return self

    def for_decisions(self) -> "Model":
        """The model whose raw scores `link.decision` takes."""
        return self

    @property
    def classes(self) -> Array | None:
        """The labels of the first output."""
        return self.classes_by_output[0] if self.classes_by_output else None

    def predictions(self, raw: Floats) -> Array:
        if not self.classes_by_output:
            return self.link.predictions(raw)
        outputs = enumerate(zip(self.classes_by_output, self.by_output(raw), strict=True))
        labels = [classes[self.link.top_class(own, i)] for i, (classes, own) in outputs]
        return labels[0] if len(labels) == 1 else rows_first(np.array(labels))

    def probabilities(self, raw: Floats) -> Any:
        """With shape (n_rows, n_classes) or (n_rows, n_labels); a list for several outputs."""
        if len(self.classes_by_output) == 1:
            return np.ascontiguousarray(self.link.probabilities(raw, 0))
        if self.is_multilabel(len(raw)):
            return rows_first(self.link.to_prediction(raw))
        outputs = enumerate(self.by_output(raw))
        return [np.ascontiguousarray(self.link.probabilities(own, i)) for i, own in outputs]

    def by_output(self, raw: Floats) -> list[Floats]:
        """The raw scores of each output's classes."""
        if self.is_multilabel(len(raw)):
            return np.split(raw, len(raw))
        *others, _ = self.classes_by_output
        return np.split(raw, np.cumsum(list(map(len, others)))) if others else [raw]

    def is_multilabel(self, n_scores: int) -> bool:
        """Whether there are several outputs of two classes, with one raw score each."""
        return 1 < n_scores == len(self.classes_by_output) and len(self.classes_by_output[0]) == 2

    def derived(self, name: str, make: Callable[[], Derived]) -> Derived:
        """Something that follows from the model. It is made when first needed, and never saved."""
        if name not in self._cache:
            self._cache[name] = make()
        return self._cache[name]


@dataclass(frozen=True, eq=False)
class Init(Record, saved_as="init"):
    """The fitted `init` estimator of boosting, whose predictions the rounds go on to correct."""

    member: Member
    mean: Floats  # of each target, as a column

    def scores(self, X: Any, link: Link, classes: Array | None) -> Floats:
        init, has_probabilities = self.member, hasattr(self.member.estimator, "predict_proba")
        prefers_margins = not (has_probabilities and link.has_probabilities)
        if classes is None:
            values = np.atleast_2d(init.values(X).T)
            if link.needs_positive:
                values = np.where(values > 0, values, LEAST_FRACTION_OF_MEAN * self.mean)
            scores = link.to_raw(values)
        elif prefers_margins and hasattr(init.estimator, "decision_function"):
            scores = np.atleast_2d(init.margins(X, classes).T)
        elif has_probabilities:
            probabilities = init.probabilities(X, classes).T
            scores = link.to_raw(probabilities[1:] if len(classes) == 2 else probabilities)
        else:
            raise ValueError(
                "The init estimator of a classifier needs predict_proba or decision_function."
            )
        if not np.isfinite(scores).all():
            raise ValueError(
                "The init estimator predicts NaN or infinite values. Choose another init estimator."
            )
        return scores


class Start(NamedTuple):
    """The raw scores before the first round of boosting."""

    init: Init | Literal["zero"] | None
    baseline: Floats

    def scores(self, rows: NewRows, link: Link, classes: Array | None) -> Floats:
        raw = self.baseline[:, None].repeat(rows.n_rows, axis=1)
        if rows.offset is not None:
            raw += rows.offset
        if isinstance(self.init, Init):
            scores = self.init.scores(rows.X, link, classes)
            if scores.shape != raw.shape:
                raise ValueError(
                    f"The init estimator predicts shape {scores.T.shape}, but y needs "
                    f"{raw.T.shape}. Choose one that predicts every output."
                )
            raw += scores
        return raw

    def refuse_init(self) -> None:
        if isinstance(self.init, Init):
            name = type(self.init.member.estimator).__name__
            raise NotASumOfTrees(
                f"Its trees start from the predictions of init={name}. Fit it with init=None."
            )


def model_of(estimator: Any) -> Model | None:
    """The model of one of our estimators, which must be fitted. None if it has no such model."""
    return estimator._fitted_model() if hasattr(estimator, "_fitted_model") else None


def summable_model_of(estimator: Any) -> Model:
    if (model := model_of(estimator)) is not None:
        return model
    if hasattr(estimator, "refit") and hasattr(estimator, "return_train_score"):  # a search
        raise NotASumOfTrees("It has no best_estimator_. Fit it with refit=True.")
    raise NotASumOfTrees(
        "It is not a sum of trees from sklearn_ensembles. Pass a tree, a forest, gradient "
        "boosting, an AdaBoost classifier, or a bagging or voting ensemble of these models. "
        "Convert a tree ensemble of another library with import_model first."
    )


def read_sum_of_trees(estimator: Any, caller: str) -> tuple[Model, Schema, SumOfTrees]:
    try:
        model = summable_model_of(estimator)
        total = model.as_sum_of_trees()
        if model.schema is None:
            raise NotASumOfTrees("Its members were fitted on different columns.")
    except NotASumOfTrees as reason:
        name = type(estimator).__name__
        raise ValueError(f"{caller} cannot take this {name}. {reason}") from None
    return model, model.schema, total
