"""The boosting loop, for any kind of member and wherever the rows lie."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._core.draws import derive_seed
from .._core.types import Floats
from .._data.dataset import Signature, signature_of
from .._model.member_models import BoostedMembers
from .._model.model import Start
from .._model.tree_models import BoostedTrees
from .._runtime.progress import Progress
from .._runtime.stopping import EarlyStopping, default_patience
from .config import BoostingConfig, Draws
from .stopping import RoundLosses, Stopping, best_so_far, score_criterion, scored

BoostedModel = BoostedTrees | BoostedMembers


class Total(NamedTuple):
    """The summed loss and weight of some rows. Totals from several workers can be added."""

    loss: float = 0.0
    weight: float = 0.0


@dataclass(frozen=True)
class BoostingResult:
    model: BoostedModel
    history: list[RoundLosses]  # of the rounds that this fit added
    config: BoostingConfig
    n_folds: int = 1
    candidates: list[dict[str, Any]] | None = None  # the settings that were compared

    def shifted(self, shift: Floats) -> "BoostingResult":
        return replace(self, model=self.model.shifted(shift))

    def with_outputs_stopped(self) -> "BoostingResult":
        """Stop each output at its own best round, so that the scale of one affects no other."""
        if not self.history or len(self.history[0].criteria) == 1:
            return self
        least, model = best_so_far(self.history), self.model
        # An output without validation rows has a loss of 0 throughout, and keeps all rounds.
        best = np.where(least[0] == 0, len(least) - 1, least.argmin(axis=0))
        n_rounds = model.n_stages - len(least) + 1 + best
        model = model.stopped_at(n_rounds.repeat(len(model.start.baseline) // len(n_rounds)))
        rounds = zip(self.history, least.sum(axis=1).tolist(), strict=True)
        history = [losses._replace(validation=loss) for losses, loss in rounds]
        return replace(self, model=model, history=history)


class Watcher(NamedTuple):
    """The observers of a fit: progress bars, callbacks and the user's monitor."""

    progress: Progress
    monitor: Callable[[int, RoundLosses], bool] | None = None

    def after_rounds(self, n_rounds: int) -> "Watcher":
        """A watcher whose monitor counts the rounds from `n_rounds`."""
        if (monitor := self.monitor) is None:
            return self
        return self._replace(monitor=lambda number, losses: monitor(n_rounds + number, losses))


class ScoredRows(Protocol):
    """Training and validation rows, with their raw scores."""

    has_validation: bool

    def draw_sample(self, fraction: float, seed: int) -> Total:
        """Choose the round's rows, and return the total of the out-of-bag rows."""

    def evaluate(self) -> tuple[Total, Total, Total]:
        """Recompute the gradients. Returns the in-bag, out-of-bag and validation totals."""

    def validate(self, by_output: bool) -> list[Total]: ...


class Booster(ABC):
    """The state of one model during its fit."""

    def __init__(
        self,
        config: BoostingConfig,
        rows: ScoredRows,
        like: Signature,
        start: Start,
        earlier: BoostedModel | None,
    ) -> None:
        self.config, self.rows, self.start = config, rows, start
        self.n_earlier = 0 if earlier is None else earlier.n_stages
        self.members_per_round = len(start.baseline)
        self.history: list[RoundLosses] = []
        self._signature = signature_of(like)
        self._stops_by_output = like.n_outputs > 1 and config.objective.has_separate_outputs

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
        criteria = (
            self.criteria() if self._stops_by_output and rows.has_validation else [validation]
        )
        self.history.append(RoundLosses(in_bag, after, before - after, validation, tuple(criteria)))
        return self.history[-1]

    def advance_to(self, n_rounds: int) -> None:
        while len(self.history) < n_rounds:
            self.add_round()

    def criteria(self) -> list[float]:
        """The validation loss, or one per output if the outputs stop separately."""
        return list(map(self._mean, self.rows.validate(self._stops_by_output)))

    def result(self, history: list[RoundLosses]) -> BoostingResult:
        """The result after the first `len(history)` rounds."""
        return BoostingResult(self.model(len(history)), history, self.config).with_outputs_stopped()

    @abstractmethod
    def add_member(self, number: int, seed: int) -> None:
        """Fit the member for raw score `number`, or a shared tree, and update the raw scores."""

    @abstractmethod
    def model(self, n_rounds: int) -> BoostedModel:
        """The earlier model if there is one, followed by the first `n_rounds` new rounds."""

    def _mean(self, total: Total) -> float:
        if total.weight == 0:
            return np.nan
        return float(self.config.objective.curve_scale * total.loss / total.weight)


def boost(
    booster: Booster,
    watcher: Watcher,
    stopping: Stopping | None = None,
    score: Callable[[], float] | None = None,
    is_final: bool = True,
) -> BoostingResult:
    """Add rounds until done or stopped, and keep the new ones up to the best.

    `score` returns the validation score, which then replaces the loss in early stopping. Unless
    `is_final`, callbacks see the rounds as trial rounds and the monitor is not called.
    """
    config, n_earlier = booster.config, booster.n_earlier
    if config.n_estimators < n_earlier:
        raise ValueError(
            f"With warm_start, n_estimators={config.n_estimators} must be at least the "
            f"{n_earlier} rounds that are fitted already. Raise it, or set warm_start=False."
        )
    if stopping is None and booster.rows.has_validation:
        patience = config.n_iter_no_change or default_patience(config.learning_rate)
        first = booster.criteria()
        if score is not None:
            first = [score_criterion(score(), sum(first)) if n_earlier else np.inf]
        starts = first if n_earlier else [np.inf] * len(first)
        stopping = Stopping([EarlyStopping(patience, config.tol, start) for start in starts])
    rounds, numbers = iter(booster.add_round, None), range(n_earlier, config.n_estimators)
    rounds = rounds if score is None else scored(rounds, score)
    history = take_rounds(
        rounds,
        numbers,
        "Boosting",
        watcher,
        stopping,
        booster.result if is_final else None,
        score is not None,
    )
    return booster.result(up_to_best(history, stopping, is_first=n_earlier == 0))


def take_rounds(
    rounds: Iterator[RoundLosses],
    numbers: range,
    title: str,
    watcher: Watcher,
    stopping: Stopping | None,
    result_of: Callable[[list[RoundLosses]], BoostingResult] | None,
    is_scored: bool,
) -> list[RoundLosses]:
    """Run rounds until early stopping or a watcher ends them, and return their losses.

    Without `result_of`, which builds the model so far, they are trial rounds.
    """
    step_name, monitor = ("round", watcher.monitor) if result_of else ("trial round", None)
    loss_name = (
        "training loss" if stopping is None else f"validation {'score' if is_scored else 'loss'}"
    )
    history: list[RoundLosses] = []
    snapshot = None if result_of is None else partial(result_of, history)
    with watcher.progress.stage(title, step_name, len(numbers), loss_name, stopping) as stage:
        for number, losses in enumerate(stage.follow(rounds), numbers.start):
            history.append(losses)
            is_done = stopping is not None and stopping.should_stop(losses)
            loss = losses.in_bag if stopping is None else losses.validation
            is_done |= stage.end_step(loss, snapshot)
            if (monitor and monitor(number, losses)) or is_done:
                break
    if is_scored and np.isnan([losses.validation for losses in history] or 0).all():
        raise ValueError(
            "scoring gives NaN for the validation rows in every round. Choose another scorer."
        )
    return history


def up_to_best(
    history: list[RoundLosses], stopping: Stopping | None, is_first: bool
) -> list[RoundLosses]:
    """Drop the rounds after the best. Only a warm start may end up with no new round."""
    return history if stopping is None else history[: max(stopping.best_round, is_first)]
