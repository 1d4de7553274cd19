"""The learner of an automatic ensemble: fits the members in order, and chooses their weights."""

from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from ..._boosting.folds import choose_folds, read_cv
from ..._boosting.learner import require_score_memory
from ..._core.types import Array
from ..._data.dataset import Dataset
from ..._data.rows import read_rows, take_rows
from ..._members.fitting import Task
from ..._runtime.progress import Progress
from ...losses._links import Link
from .features import Features, free_text
from .folds import CrossValidator, OutOfTime
from .model import Blend, Fitted, FoldMean
from .near_duplicates import with_near_duplicates
from .portfolio import Portfolio
from .text import Vectorised
from .weights import Loss, WeightSearch

# At most this fraction of a time limit is reserved for choosing the weights.
MOST_TIME_FOR_WEIGHTS = 0.25
# If y is never negative, predictions stay above this. Some scorers refuse 0.
LEAST_FRACTION_OF_MEAN = 1e-6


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
    end = config.start + config.time_limit
    require_score_memory(data, n_models=1)
    text = Vectorised.of(free_text(data), len(data.regression_targets()), end)
    data, splits = read_cv(config.cv, with_near_duplicates(data, text.words), config.fold_seed)
    data = data.with_related_rows()
    folds = choose_folds(config.cv, data, splits, Link(), config.fold_seed)
    search = WeightSearch.of(data, folds.splits, config.score, end)
    features, matrix = Features.fit(data, text, config.seed, config.n_threads)

    numbers = [np.arange(len(classes)) for classes in data.classes_by_output]
    encoded = replace(data, X=matrix, y=data.encoded_y, classes_by_output=numbers, rows=None)
    deadline = end - min(search.expected_seconds, MOST_TIME_FOR_WEIGHTS * config.time_limit)
    validator = CrossValidator(replace(encoded, table=None), folds, config.n_threads, deadline)
    built_in = Portfolio(validator, features.category_columns, config.seed).members()
    # There is a model as soon as boosting is fitted. The user's members come right after it.
    n_needed, members = list(built_in).index("boosting") + 1, list(built_in.values())
    if folds.splits:
        members[n_needed:n_needed] = [
            partial(_fit_user_member, t, data, validator) for t in config.tasks
        ]

    def result_of(tried: list[Tried | None]) -> AutoResult:
        ordered = sorted(filter(None, tried), key=lambda own: own.fitted.member.name != "boosting")
        return _result(ordered, features, search, config.start)

    tried = _try_in_turn(members, n_needed, validator)
    return result_of(
        progress.collect(
            "Fitting members", "member", tried, len(members), lambda n: n >= n_needed, result_of
        )
    )


def _fit_user_member(task: Task, data: Dataset, validator: CrossValidator) -> Fitted:
    X, y = take_rows(read_rows(data.X), data.rows), data.y
    as_given = replace(data, X=X, y=data.encoded_y if data.classes is None else y, rows=None)
    out_of_fold, models = replace(validator, data=as_given).fit(task)
    return Fitted(FoldMean(task.name, models, is_users=True), out_of_fold)


def _try_in_turn(
    members: list[Callable[[], Fitted | None]], n_needed: int, validator: CrossValidator
) -> Generator[Tried | None, None, None]:
    """Yields None for a member that is skipped. Boosting, number `n_needed`, is never skipped."""
    is_over = False
    for number, fit in enumerate(members, 1):
        start, fitted = monotonic(), None
        if number == n_needed or not (is_over or validator.is_late()):
            with suppress(OutOfTime):
                fitted = fit()
        is_over |= fitted is not None and fitted.is_cut_short
        yield fitted and Tried(fitted, monotonic() - start)


def _result(
    tried: list[Tried], features: Features, search: WeightSearch, start: float
) -> AutoResult:
    data, members = search.data, [own.fitted.member for own in tried]
    is_count = data.classes is None and data.targets.min() >= 0
    floor = LEAST_FRACTION_OF_MEAN * float(data.targets.mean()) if is_count else -np.inf
    found = [own.fitted.out_of_fold for own in tried]
    weights, columns = search.run([np.maximum(own, floor) for own in found if own is not None])
    model = Blend(
        schema=features.schema,
        classes_by_output=data.classes_by_output,
        n_outputs=1,
        link=Link(),
        features=features,
        members=[member for member, weight in zip(members, weights, strict=True) if weight],
        weights=weights[weights > 0],
        floor=floor,
    )
    leaderboard = {
        "member": np.array([*(member.name for member in members), "ensemble"]),
        "weight": np.append(weights, 1.0),
        **columns,
        "fit_time": np.array([*(own.seconds for own in tried), monotonic() - start]),
    }
    return AutoResult(model, leaderboard)
