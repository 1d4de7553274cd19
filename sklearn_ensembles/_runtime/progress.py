"""How a learner reports to progress bars and callbacks, and learns that it is to stop.

A fit is a series of stages, and a stage is a series of like steps:

    with progress.stage("Boosting", "round", 100) as stage:
        for loss in stage.follow(rounds):
            if stage.end_step(loss):
                break
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from math import inf
from time import monotonic
from types import TracebackType
from typing import Any, Protocol, Self

from .callbacks import Hooks, Snapshot
from .environment import import_extra
from .parallel import Item

# With this few steps the bar is redrawn at each, or it would lag during a slow step.
FEW_STEPS = 50


class StoppingRule(Protocol):
    best_round: int
    best_loss: float

    @property
    def soonest_end(self) -> int: ...


def bar_class() -> Any:
    tqdm = import_extra("tqdm.auto", "progress", "verbose").tqdm
    # tqdm's monitor thread would outlive the fit, and make a later fork unsafe.
    return type("tqdm", (tqdm,), {"monitor_interval": 0})


class Bar:
    """A bar that fills towards the earliest round at which early stopping could end the fit.

    The total given to tqdm is always 1, since a notebook's widget does not follow a changing total.
    """

    def __init__(self, tqdm: Any, title: str, most: int, loss_name: str) -> None:
        self._most, self._loss_name, self.n_done = most, loss_name, 0
        self._tqdm = tqdm(
            desc=title,
            total=1,
            bar_format="{desc} |{bar}| {unit}, {remaining} left{postfix}",
            unit="starting",
            smoothing=0,
            miniters=0,
            mininterval=0 if most <= FEW_STEPS else 0.1,
            dynamic_ncols=True,
        )

    def advance(self, soonest_end: int, loss: float | None) -> None:
        self.n_done += 1
        self.show_loss(loss)
        self._tqdm.unit = f"{self.n_done}/{soonest_end}{'+' if soonest_end < self._most else ''}"
        self._tqdm.update(self.n_done / soonest_end - self._tqdm.n)

    def show_loss(self, loss: float | None) -> None:
        if loss is not None:
            self._tqdm.set_postfix_str(f"{self._loss_name} {loss:.5g}", refresh=False)

    def close(self, outcome: str, is_complete: bool) -> None:
        self._tqdm.bar_format = (
            f"{{desc}} |{{bar}}| {self.n_done} in {{elapsed}}{outcome}{{postfix}}"
        )
        if is_complete:
            self._tqdm.n = 1
        self._tqdm.refresh()
        self._tqdm.close()


class Progress:
    """The progress of one fit. Without arguments, it reports nothing."""

    def __init__(self, tqdm: Any = None, hooks: Hooks | None = None, deadline: float = inf) -> None:
        """The first step that ends after the deadline, by `time.monotonic`, stops the fit."""
        self._tqdm, self._hooks, self.deadline = tqdm, hooks, deadline
        self.is_watched = tqdm is not None or hooks is not None or deadline < inf
        self.is_stopped = False  # by a callback or the deadline, in any stage so far
        self._start = monotonic()

    def has_time_for(self, fraction: float) -> bool:
        """Whether the fit may go on for this fraction of the time that it has taken."""
        now = monotonic()
        return not self.is_stopped and now + fraction * (now - self._start) <= self.deadline

    def stage(
        self,
        title: str,
        step_name: str,
        most: int,
        loss_name: str = "loss",
        stopping: StoppingRule | None = None,
    ) -> "Stage":
        """Begin a stage of at most so many steps, which `stopping` may end sooner."""
        hooks = self._hooks and self._hooks.begin_subtask(title, most)
        bar = self._tqdm and Bar(self._tqdm, title, most, loss_name)
        return Stage(self, step_name, most, stopping, bar, hooks)

    def collect(
        self,
        title: str,
        step_name: str,
        results: Generator[Item, None, None],
        n_results: int,
        is_enough: Callable[[int], bool] = lambda n_done: True,
        result_of: Callable[[list[Item]], Any] | None = None,
    ) -> list[Item]:
        """A whole stage of independent steps, which may run in parallel.

        `is_enough` tells whether so many results make a model, and `result_of(results)` makes
        it. A stop takes effect at the next such number. A stage that begins after a stop
        is what the model still needs, and so runs to its end.
        """
        if not self.is_watched or not n_results:
            return list(results)
        done: list[Item] = []
        may_stop = not self.is_stopped
        try:
            with self.stage(title, step_name, n_results) as stage:
                for result in stage.follow(results):
                    done.append(result)
                    is_model = is_enough(len(done))
                    snapshot = partial(result_of, done) if result_of and is_model else None
                    if stage.end_step(snapshot=snapshot) and is_model and may_stop:
                        break
                if len(done) == n_results:
                    next(results, None)  # lets joblib end in peace, and keep its workers
        finally:
            _abandon(results)
        return done


class Stage:
    def __init__(
        self,
        progress: Progress,
        step_name: str,
        most: int,
        stopping: StoppingRule | None,
        bar: Bar | None,
        hooks: Hooks | None,
    ) -> None:
        self._progress, self._step_name, self._most = progress, step_name, most
        self._stopping, self._bar, self._hooks = stopping, bar, hooks
        self._open_step: Hooks | None = None

    def follow(self, steps: Iterable[Item]) -> Iterator[Item]:
        """The results of the steps. Call `end_step` after each."""
        steps = islice(steps, self._most)
        return steps if self._hooks is None else self._announced(steps, self._hooks)

    def end_step(self, loss: float | None = None, snapshot: Snapshot | None = None) -> bool:
        """True if the fit is to stop. With a snapshot, callbacks can have the model so far."""
        if self._bar is not None:
            end = self._most if self._stopping is None else self._stopping.soonest_end
            self._bar.advance(min(end, self._most), loss)
        self._end_open_step(snapshot)
        self._progress.is_stopped |= monotonic() > self._progress.deadline
        return self._progress.is_stopped

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._bar is not None:
            self._close_bar(self._bar, has_failed=error is not None)
        if self._hooks is not None and error is None:
            self._end_open_step(None)  # one that began, but had no result
            self._progress.is_stopped |= self._hooks.end()

    def _announced(self, steps: Iterator[Item], hooks: Hooks) -> Iterator[Item]:
        for _ in range(self._most):
            self._open_step = hooks.begin_subtask(self._step_name)
            try:
                yield next(steps)
            except StopIteration:
                return

    def _end_open_step(self, snapshot: Snapshot | None) -> None:
        step, self._open_step = self._open_step, None
        if step is not None:
            self._progress.is_stopped |= step.end(snapshot)

    def _close_bar(self, bar: Bar, has_failed: bool) -> None:
        if has_failed:
            bar.close(", interrupted", is_complete=False)
        elif self._progress.is_stopped and bar.n_done < self._most:
            bar.close(", stopped", is_complete=False)
        elif self._stopping is not None and self._stopping.best_round:
            bar.show_loss(self._stopping.best_loss)
            bar.close(f", best at {self._stopping.best_round}", is_complete=True)
        else:
            bar.close("", is_complete=True)


class _Abandoned(Exception):
    """The rest of the results is not wanted."""


def _abandon(results: Generator[Any, None, None]) -> None:
    """joblib cancels its tasks quietly after an error, where `close` would make it warn."""
    with suppress(_Abandoned):
        results.throw(_Abandoned())
