"""The learner of an automatic ensemble: fits the portfolio in order, and weighs it."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from ..._boosting.folds import choose_folds, read_cv
from ..._boosting.learner import require_score_memory
from ..._core.types import Array, Floats
from ..._data.dataset import Dataset
from ..._data.rows import read_rows, take_rows
from ..._members.fitting import Task
from ..._members.folds import tested_rows
from ..._runtime.progress import Progress
from ...losses._links import Link
from .features import Features
from .folds import CrossValidator, OutOfTime
from .model import Blend, FoldMean
from .portfolio import Fitted, Portfolio
from .weights import Loss, choose_weights, default_loss

# Of a time limit, this much is kept for choosing the weights.
WEIGHING_TIME = 0.03


@dataclass(frozen=True)
class AutoConfig:
    cv: Any
    tasks: list[Task]  # the user's own members
    score: Loss | None  # higher is better
    seed: int  # of the members
    fold_seed: int
    n_threads: int
    start: float  # on the clock of `time.monotonic`
    time_limit: float


class AutoResult(NamedTuple):
    model: Blend
    leaderboard: dict[str, Array]


class Tried(NamedTuple):
    fitted: Fitted
    seconds: float


def train_automatic(config: AutoConfig, data: Dataset, progress: Progress) -> AutoResult:
    deadline = config.start + (1 - WEIGHING_TIME) * config.time_limit
    require_score_memory(data, n_models=1)
    data, splits = read_cv(config.cv, data, config.fold_seed)
    data = data.with_related_rows()
    folds = choose_folds(config.cv, data, splits, Link(), config.fold_seed)
    features, matrix = Features.fit(data, config.seed, config.n_threads, deadline)

    numbers = [np.arange(len(classes)) for classes in data.classes_by_output]
    encoded = replace(data, X=matrix, y=data.encoded_y, classes_by_output=numbers, table=None)
    validator = CrossValidator(replace(encoded, rows=None), folds, config.n_threads, deadline)
    first, *others = Portfolio(validator, features.category_columns, config.seed).members().values()
    users = [partial(_fit_users, task, data, validator) for task in config.tasks if folds.splits]
    members: list[Callable[[], Fitted | None]] = [first, *users, *others]

    def result_of(tried: list[Tried | None]) -> AutoResult:
        return _weigh([own for own in tried if own], features, data, validator, config)

    tried = _try_in_turn(members, validator)
    title = "Fitting members"
    return result_of(progress.collect(title, "member", tried, len(members), result_of=result_of))


def _fit_users(task: Task, data: Dataset, validator: CrossValidator) -> Fitted:
    X, y = take_rows(read_rows(data.X), data.rows), data.y
    as_given = replace(data, X=X, y=data.encoded_y if data.classes is None else y, rows=None)
    models, out_of_fold = replace(validator, data=as_given).fit(task)
    return Fitted(FoldMean(task.name, models, is_users=True), out_of_fold)


def _try_in_turn(
    members: list[Callable[[], Fitted | None]], validator: CrossValidator
) -> Generator[Tried | None, None, None]:
    """None for one that is left out. The first is always fitted, as far as the time allows."""
    can_compare = True
    for number, fit in enumerate(members):
        start = monotonic()
        try:
            fitted = fit() if number == 0 or (can_compare and not validator.is_late()) else None
        except OutOfTime:
            fitted = None
        can_compare &= fitted is None or fitted.out_of_fold is not None
        yield fitted and Tried(fitted, monotonic() - start)


def _weigh(
    tried: list[Tried],
    features: Features,
    data: Dataset,
    validator: CrossValidator,
    config: AutoConfig,
) -> AutoResult:
    members = [own.fitted.member for own in tried]
    measures: dict[str, Loss] = {"out_of_fold_loss": default_loss}
    if config.score is not None:
        measures["out_of_fold_score"] = config.score
    weights: Floats
    if tried[0].fitted.out_of_fold is None:
        weights, columns = np.ones(1), {name: np.full(2, np.nan) for name in measures}
    else:
        outputs = np.array([own.fitted.out_of_fold for own in tried])
        loss = default_loss if config.score is None else partial(_negated, config.score)
        weights = choose_weights(outputs, data, validator.folds.splits, loss)
        rows = tested_rows(validator.folds.splits)
        columns = _measure(outputs[:, rows], weights, data.take(rows), measures)
    model = Blend(
        schema=features.schema,
        classes_by_output=data.classes_by_output,
        n_outputs=1,
        link=Link(),
        features=features,
        members=[member for member, weight in zip(members, weights, strict=True) if weight],
        weights=weights[weights > 0],
    )
    leaderboard = {
        "member": np.array([*(member.name for member in members), "ensemble"]),
        "weight": np.append(weights, 1.0),
        **columns,
        "fit_time": np.array([*(own.seconds for own in tried), monotonic() - config.start]),
    }
    return AutoResult(model, leaderboard)


def _negated(score: Loss, rows: Dataset) -> Callable[[Floats], float]:
    score_of = score(rows)
    return lambda outputs: -score_of(outputs)


def _measure(
    outputs: Floats, weights: Floats, rows: Dataset, measures: Mapping[str, Loss]
) -> dict[str, Floats]:
    """Each member, and then the ensemble."""
    each = [*outputs, np.tensordot(weights, outputs, 1)]
    return {name: np.array(list(map(measure(rows), each))) for name, measure in measures.items()}
