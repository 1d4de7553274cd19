"""Takes boosting's rounds one by one, and tells the bar, the callbacks and the monitor of each."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from .._utils.progress import Progress
from .._utils.stopping import EarlyStopping
from .run import RoundLosses

Monitor = Callable[[int, Any, dict[str, Any]], bool]
# Makes an estimator the model of the rounds that had these losses.
Keep = Callable[[list[RoundLosses], Any], None]


class Reporter(NamedTuple):
    estimator: Any
    progress: Progress
    monitor: Monitor | None = None

    def take_rounds(
        self,
        title: str,
        rounds: Iterator[RoundLosses],
        most: int,
        stopping: EarlyStopping | None,
        keep: Keep | None,
        n_earlier: int = 0,
    ) -> list[RoundLosses]:
        """Until anyone ends them. Without `keep` they are a trial, and not the model's own."""
        step_name, monitor = ("trial round", None) if keep is None else ("round", self.monitor)
        loss_name = "training loss" if stopping is None else "held-out loss"
        history: list[RoundLosses] = []
        finish = None if keep is None else partial(keep, history)
        with self.progress.stage(title, step_name, most, loss_name, stopping) as stage:
            for number, losses in enumerate(stage.follow(rounds), n_earlier):
                history.append(losses)
                is_done = stopping is not None and stopping.should_stop(losses.validation)
                loss = losses.in_bag if stopping is None else losses.validation
                is_done |= stage.end_step(loss, finish)
                if (monitor and monitor(number, self.estimator, {"losses": losses})) or is_done:
                    break
        return history
