"""The workers of one fit: an actor on each, and calls that go to all of them at once."""

import signal
import threading
import traceback
from collections import deque
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from distributed import Client, Future, wait
from distributed.protocol.pickle import dumps, loads

from .._runtime.environment import count_threads

Result = TypeVar("Result")
# All that one worker keeps for the fit, by name: its "n_threads", and a list of chunks per table.
WorkerState = dict[str, Any]

# Dask may wait for ever for a dead worker, so no wait is longer than this without a look around.
PATIENCE_SECONDS = 0.5
# A worker that is short of memory pauses, and takes no data. It gets this long to recover.
PAUSE_SECONDS = 10


class WorkerLostError(RuntimeError):
    """A worker that held rows died or left the cluster during a fit.

    The estimator keeps the rounds that were finished, and ``warm_start`` adds to them.
    """


class Chunk(NamedTuple):
    """One partition on its worker."""

    number: int
    first_row: int  # among the rows of all partitions
    rows: Any


class Call(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


@dataclass
class Envelope:
    """Keeps Dask from taking lists and dicts apart, which is slow and changes their types."""

    content: Any


class Reply(NamedTuple):
    result: Any = None
    error: Exception | None = None


class Actor:
    """The actor.

    Calls and replies come pickled. If Dask failed to write or read one, as it can where the
    workers have other versions than the client, the call would never return.
    """

    def __init__(self, anchor: Any, labels: Envelope, partitions: list[Any]) -> None:
        names, places, n_threads = labels.content
        self._state: WorkerState = {name: [] for name in names}
        self._state["n_threads"] = count_threads(n_threads)
        for (name, number), rows in zip(places, partitions, strict=True):
            self._state[name].append(Chunk(number, 0, rows))

    def carry_out(self, message: bytes) -> bytes:
        """Replies with the result of the last."""
        try:
            results = [do(self._state, *arguments) for do, arguments in loads(message)]
            return dumps(Reply(results[-1]))
        except Exception as error:
            # As text, because its frames would keep the rows in memory.
            error.add_note("On a worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
            return dumps(Reply(error=error.with_traceback(None)))


class Workers:
    """The workers that hold partitions. If one of them is lost, every call raises."""

    def __init__(self, client: Client, n_jobs: int | None) -> None:
        self._client, self._n_jobs = client, n_jobs
        self._futures: list[Future] = []  # all that holds memory on the cluster
        self._vital: list[tuple[str, Future]] = []  # by worker: those that must not be lost
        self._actors: list[Any] = []
        self._posted: list[Call] = []

    def __len__(self) -> int:
        return len(self._actors)

    def ask(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """`function(state, *arguments)` from each worker, in one round trip."""
        message, self._posted = dumps([*self._posted, Call(function, arguments)]), []
        with self._watching_for_losses():
            with ctrl_c_delayed():
                calls = deque(actor.carry_out(message) for actor in self._actors)
            # Each call is dropped with its bytes, so that no reply is held twice for long.
            replies = [loads(self._wait_for(calls.popleft().result)) for _ in self._actors]
        for reply in replies:
            if reply.error is not None:
                raise reply.error
        return [reply.result for reply in replies]

    def post(self, function: Callable[..., object], *arguments: Any) -> None:
        """Like `ask`, but it waits to travel with the next question."""
        self._posted.append(Call(function, arguments))

    def take_over(self, tables: Mapping[str, Sequence[Any]]) -> None:
        """Compute each table's delayed partitions, and keep them on the workers they land on."""
        places = [(name, number) for name, table in tables.items() for number in range(len(table))]
        partitions = self._client.compute([tables[name][number] for name, number in places])
        self._futures += partitions
        by_worker: dict[str, list[int]] = {}
        for i, worker in enumerate(self._locate(partitions)):
            by_worker.setdefault(worker, []).append(i)
        with self._watching_for_losses():
            holders = [
                self._start_holder(
                    worker,
                    Envelope((list(tables), [places[i] for i in own], self._threads_of(worker))),
                    [partitions[i] for i in own],
                )
                for worker, own in by_worker.items()
            ]
            self._actors = [self._wait_for(holder.result) for holder in holders]
        # From here on only the actors hold the raw rows, and they drop them once binned.
        del self._futures[: len(partitions)]
        for partition in partitions:
            partition.release()

    def dismiss(self) -> None:
        """Free the workers' memory, whoever still refers to this."""
        self._actors = []
        if self._client.status == "running":
            self._client.cancel(self._futures)

    def _locate(self, partitions: list[Future]) -> list[str]:
        """Until it has them, Dask makes up for a lost worker itself, if another is left."""
        had_workers = False
        while True:
            has_workers = bool(self._client.nthreads())
            if had_workers and not has_workers:
                raise WorkerLostError("The last worker was lost while the rows were being read.")
            had_workers = has_workers
            with suppress(TimeoutError):
                wait(partitions, timeout=PATIENCE_SECONDS)
            for partition in partitions:
                if partition.status in ("error", "cancelled"):
                    partition.result()  # raises
            if all(partition.done() for partition in partitions):
                holders = self._client.who_has(partitions)
                if all(holders.get(partition.key) for partition in partitions):
                    return [holders[partition.key][0] for partition in partitions]

    def _threads_of(self, worker: str) -> int:
        """n_jobs of None and -1 mean those that it was given, -2 all but one, and so on."""
        if self._n_jobs is not None and self._n_jobs > 0:
            return self._n_jobs
        return max(1, self._client.nthreads([worker]).get(worker, 1) + 1 + (self._n_jobs or -1))

    def _start_holder(self, worker: str, labels: Envelope, partitions: list[Future]) -> Future:
        # Dask would start a lost actor afresh. It cannot if that depends on scattered data.
        anchor = self._client.scatter(0, workers=[worker], hash=False, timeout=PAUSE_SECONDS)
        holder = self._client.submit(
            Actor, anchor, labels, partitions, actor=True, workers=[worker], pure=False
        )
        self._futures += [anchor, holder]
        self._vital += [(worker, anchor), (worker, holder)]
        return holder

    def _wait_for(self, result: Callable[..., Result]) -> Result:
        while True:
            try:
                with ctrl_c_delayed():
                    return result(timeout=PATIENCE_SECONDS)
            except TimeoutError:
                self._check_workers()
                # A worker that retires hands its data on, and so loses no future.
                self._check_workers(present=self._client.nthreads())

    def _check_workers(self, present: Container[str] | None = None) -> None:
        for worker, future in self._vital:
            has_left = present is not None and worker not in present
            if has_left or future.status in ("lost", "cancelled"):
                raise WorkerLostError(f"The worker at {worker} was lost, and its rows with it.")

    @contextmanager
    def _watching_for_losses(self) -> Iterator[None]:
        """A loss shows in several ways, depending on who learns of it first."""
        try:
            yield
        except WorkerLostError:
            raise
        except Exception as error:
            self._check_workers()
            if isinstance(error, OSError):
                raise WorkerLostError("A worker that holds rows no longer answers.") from error
            raise


@contextmanager
def workers_for(
    client: Client, tables: Mapping[str, Sequence[Any]], n_jobs: int | None
) -> Iterator[Workers]:
    workers = Workers(client, n_jobs)
    try:
        workers.take_over(tables)
        yield workers
    finally:
        workers.dismiss()


@contextmanager
def ctrl_c_delayed() -> Iterator[None]:
    """Until the block ends, which must be soon. It could leave a call to Dask half made."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is None:  # then it is not ours to handle
        yield
        return
    presses: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, frame: presses.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if presses:
            signal.raise_signal(signal.SIGINT)
