"""Draws the samples, fits a member on each, and computes out-of-bag weights and scores."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from sklearn.metrics import r2_score

from ..._core.types import Floats, Ints
from ..._data.dataset import Dataset
from ..._data.rows import take_rows
from ..._members.aggregation import (
    Prediction,
    Voting,
    new_aggregator,
    score_out_of_bag,
    voting_output,
)
from ..._members.fitter import Fitter
from ..._members.fitting import Task, member_seed
from ..._members.member import Member
from ..._members.sampling import RowSampler, draw_columns
from ..._members.weights import greedy_weights
from ..._model.member_models import Vote
from ..._runtime.parallel import map_members
from ..._runtime.parameters import check_growth, is_integer


@dataclass(frozen=True)
class BaggingConfig:
    seed: int
    n_estimators: int
    max_samples: float | None
    max_features: float
    bootstrap: bool
    bootstrap_features: bool
    oob_score: bool
    voting: Voting
    weights: Floats | None  # per kind; None for greedy weights per member
    balanced: bool = False


class BaggingResult(NamedTuple):
    vote: Vote
    seed: int
    sampler: RowSampler  # of the members that this fit added
    oob_outputs: Floats | None = None
    oob_scores: Floats | None = None  # after each round


def train_bag(
    config: BaggingConfig, kinds: dict[str, Task], earlier: list[Member], fitter: Fitter
) -> BaggingResult:
    """`kinds` has a task per base estimator. Each round adds one member of each kind."""
    data = fitter.data
    check_growth(config.n_estimators, len(earlier) // len(kinds), "members", stacklevel=4)
    sampler = RowSampler.of(
        len(data),
        config.max_samples,
        replace=config.bootstrap,
        weight=data.weight,
        balance=data.encoded_y if config.balanced else None,
        related=data.splitter.related,
        seed=config.seed,
    )

    def result_of(new: list[Member]) -> BaggingResult:
        return _weigh_and_score(config, earlier + new, len(kinds), sampler, fitter)

    numbers = range(len(earlier) // len(kinds), config.n_estimators)
    # Lazily, so that only the samples of running fits are in memory.
    tasks = (_sampled(config, kind, i, sampler, data) for i in numbers for kind in kinds.values())
    n_tasks = len(numbers) * len(kinds)
    return result_of(fitter.fit_some(tasks, n_tasks, lambda n: n % len(kinds) == 0, result_of))


def draw_rows(sampler: RowSampler, seed: int, name: str) -> Ints:
    """How often each row is in the sample of the member of this name."""
    return sampler.draw(member_seed(seed, name, "rows"))


def _sampled(
    config: BaggingConfig, kind: Task, number: int, sampler: RowSampler, data: Dataset
) -> Task:
    name, columns = f"{kind.name}_{number}", None
    if config.max_features != 1 or is_integer(config.max_features) or config.bootstrap_features:
        if data.schema is None or not data.schema.n_columns:
            raise ValueError(
                "max_features and bootstrap_features need a 2-D X with columns to draw. Leave "
                "them at their defaults, or pass an array or a frame."
            )
        if getattr(kind.estimator, "offset_column", None) is not None:
            raise ValueError(
                "max_features and bootstrap_features would move or drop the member's "
                "offset_column. Leave them at their defaults, and set the member's max_features."
            )
        seed, n_columns = member_seed(config.seed, name, "columns"), data.schema.n_columns
        columns = draw_columns(n_columns, config.max_features, config.bootstrap_features, seed)
    return replace(
        kind,
        name=name,
        kind=kind.name,
        seed=member_seed(config.seed, name),
        overwrites_seeds=True,
        columns=columns,
        weight=None if config.bootstrap else data.weight,
    ).on_sample(draw_rows(sampler, config.seed, name))


def _weigh_and_score(
    config: BaggingConfig, members: list[Member], n_kinds: int, sampler: RowSampler, fitter: Fitter
) -> BaggingResult:
    data, n_rounds = fitter.data, len(members) // n_kinds  # fewer than planned after a stop
    predictions = _out_of_bag(config, members, sampler, fitter)
    if config.weights is None:
        stored = list(predictions)
        weights, predictions = greedy_weights(stored, data, config.voting), iter(stored)
    else:
        weights = np.tile(config.weights, n_rounds) / n_rounds
    vote = Vote.of(members, weights, config.voting, data.schema, data.classes_by_output)
    if not config.oob_score:
        return BaggingResult(vote, config.seed, sampler)
    weighted = (own._replace(weight=w) for own, w in zip(predictions, weights, strict=True))
    rounds = (islice(weighted, n_kinds) for _ in range(n_rounds))
    return BaggingResult(vote, config.seed, sampler, *score_rounds(rounds, data, config.voting))


def _out_of_bag(
    config: BaggingConfig, members: list[Member], sampler: RowSampler, fitter: Fitter
) -> Iterator[Prediction]:
    """Lazily: nothing is checked or predicted until the first is asked for."""

    def left_out(member: Member) -> Ints:
        return sampler.out_of_bag(draw_rows(sampler, config.seed, member.name))

    def predict(member: Member) -> Prediction:
        rows, data = left_out(member), fitter.data
        output = voting_output(member, take_rows(data.X, rows), config.voting, data.classes)
        return Prediction(output, rows=rows)

    if not any(len(left_out(member)) for member in members):
        raise ValueError(
            "oob_score and weights='greedy' need rows that are out of bag, but every member saw "
            "every row or group. Set bootstrap=True, or lower max_samples."
        )
    yield from map_members(predict, members, fitter.n_jobs)


def score_rounds(
    rounds: Iterable[Iterable[Prediction]], data: Dataset, voting: Voting
) -> tuple[Floats, Floats]:
    """The out-of-bag outputs, and their weighted accuracy or R² after each round."""
    y, classes = data.encoded_y, data.classes

    def score(outputs: Floats, rows: Ints) -> float:
        weight = None if data.weight is None else data.weight[rows]
        if classes is None:
            return r2_score(y[rows], outputs, sample_weight=weight)
        return float(np.average(outputs.argmax(axis=1) == y[rows], weights=weight))

    shape = y.shape if classes is None else (len(y), len(classes))
    aggregator = new_aggregator(shape, median=voting == "median")
    return score_out_of_bag(rounds, aggregator, score, least_rows=2 if classes is None else 1)
