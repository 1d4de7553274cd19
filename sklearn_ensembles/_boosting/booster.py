"""The boosting loop, for any kind of member and wherever the rows lie."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._core.draws import derive_seed
from .._model.member_models import BoostedMembers
from .._model.model import Start
from .._model.tree_models import BoostedTrees
from .._runtime.progress import Progress
from .._runtime.stopping import EarlyStopping, default_patience
from .config import BoostingConfig, Draws

BoostedModel = BoostedTrees | BoostedMembers


class RoundLosses(NamedTuple):
    """Mean losses after a round; NaN where there are no such rows."""

    in_bag: float
    out_of_bag: float
    out_of_bag_drop: float
    validation: float


class Total(NamedTuple):
    """Over some rows. Those of several processes add up."""

    loss: float = 0.0
    weight: float = 0.0


@dataclass(frozen=True)
class BoostingResult:
    model: BoostedModel
    history: list[RoundLosses]  # of the rounds that this fit added
    config: BoostingConfig
    n_folds: int = 1
    candidates: list[dict[str, Any]] | None = None  # the settings that were compared


class Watcher(NamedTuple):
    """Who hears of each round: bars and callbacks, and the user's monitor, which may end it."""

    progress: Progress
    monitor: Callable[[int, RoundLosses], bool] | None = None


class ScoredRows(Protocol):
    """Training and validation rows, with their raw scores."""

    has_validation: bool

    def draw_sample(self, fraction: float, seed: int) -> Total:
        """Choose the round's rows, and return the total of the others."""

    def evaluate(self) -> tuple[Total, Total, Total]:
        """Renew the gradients, and return the totals in bag, out of bag and in validation."""

    def validate(self) -> Total: ...


class Booster(ABC):
    """One boosted model in the making."""

    def __init__(
        self, config: BoostingConfig, rows: ScoredRows, start: Start, earlier: BoostedModel | None
    ) -> None:
        self.config, self.rows, self.start = config, rows, start
        self.n_earlier = 0 if earlier is None else earlier.n_stages
        self.members_per_round = len(start.baseline)
        self.history: list[RoundLosses] = []

    def add_round(self) -> RoundLosses:
        config, rows, before = self.config, self.rows, np.nan
        if not self.history:
            rows.evaluate()
        seed = derive_seed(
            derive_seed(config.seed, Draws.ROUNDS), self.n_earlier + len(self.history)
        )
        if config.subsample < 1:
            before = self._mean(rows.draw_sample(config.subsample, derive_seed(seed, 0)))
        for number in range(self.members_per_round):
            self.add_member(number, derive_seed(seed, 1 + number))
        # One pass gives this round's losses and the next round's gradients.
        in_bag, after, validation = map(self._mean, rows.evaluate())
        self.history.append(RoundLosses(in_bag, after, before - after, validation))
        return self.history[-1]

    def advance_to(self, n_rounds: int) -> None:
        while len(self.history) < n_rounds:
            self.add_round()

    def validation_loss(self) -> float:
        return self._mean(self.rows.validate())

    def result(self, history: list[RoundLosses]) -> BoostingResult:
        """Of the first rounds, which had these losses."""
        return BoostingResult(self.model(len(history)), history, self.config)

    @abstractmethod
    def add_member(self, number: int, seed: int) -> None:
        """Fit the round's member for that raw score, or its next shared tree, and add it to all."""

    @abstractmethod
    def model(self, n_rounds: int) -> BoostedModel:
        """The earlier model if there is one, and so many new rounds."""

    def _mean(self, total: Total) -> float:
        if total.weight == 0:
            return np.nan
        return float(self.config.objective.curve_scale * total.loss / total.weight)


def boost(
    booster: Booster, watcher: Watcher, stopping: EarlyStopping | None = None
) -> BoostingResult:
    """Add rounds until done or stopped, and keep the new ones up to the best."""
    config, n_earlier = booster.config, booster.n_earlier
    if config.n_estimators < n_earlier:
        raise ValueError(
            f"With warm_start, n_estimators={config.n_estimators} must be at least the "
            f"{n_earlier} rounds that are fitted already."
        )
    if stopping is None and booster.rows.has_validation:
        patience = config.n_iter_no_change or default_patience(config.learning_rate)
        start_loss = booster.validation_loss() if n_earlier else np.inf
        stopping = EarlyStopping(patience, config.tol, start_loss)
    rounds, numbers = iter(booster.add_round, None), range(n_earlier, config.n_estimators)
    history = take_rounds(rounds, numbers, "Boosting", watcher, stopping, booster.result)
    return booster.result(history)


def take_rounds(
    rounds: Iterator[RoundLosses],
    numbers: range,
    title: str,
    watcher: Watcher,
    stopping: EarlyStopping | None,
    result_of: Callable[[list[RoundLosses]], BoostingResult] | None,
) -> list[RoundLosses]:
    """Until anyone ends them, and up to the best. Without `result_of` they are only a trial."""
    step_name, monitor = ("round", watcher.monitor) if result_of else ("trial round", None)
    loss_name = "training loss" if stopping is None else "held-out loss"
    history: list[RoundLosses] = []
    snapshot = None if result_of is None else partial(result_of, history)
    with watcher.progress.stage(title, step_name, len(numbers), loss_name, stopping) as stage:
        for number, losses in enumerate(stage.follow(rounds), numbers.start):
            history.append(losses)
            is_done = stopping is not None and stopping.should_stop(losses.validation)
            loss = losses.in_bag if stopping is None else losses.validation
            is_done |= stage.end_step(loss, snapshot)
            if (monitor and monitor(number, losses)) or is_done:
                break
    return history if stopping is None else history[: max(stopping.best_round, numbers.start == 0)]
