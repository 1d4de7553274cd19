"""The workers of one fit: an actor on each, and calls that reach them all through the first."""

import operator
import signal
import threading
import time
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from distributed import Client, Future, wait
from distributed.protocol.pickle import dumps, loads

from .._runtime.environment import count_threads
from ._keep_alive import keep_alive, wait_until_ended
from ._relay import PATIENCE_SECONDS, Call, NoAnswerError, Peer, Relay, Request, children_of

Result = TypeVar("Result")
# All that one worker keeps for the fit, by name: its "n_threads", and a list of chunks per table.
WorkerState = dict[str, Any]

# A worker that is short of memory pauses, and takes no data. It gets this long to recover.
PAUSE_SECONDS = 10
LEAVING = ("closing_gracefully", "closing", "closed")  # as a worker's status


class WorkerLostError(RuntimeError):
    """A worker that held rows died or left the cluster during a fit.

    The estimator keeps the rounds that were finished, or is unfitted if there are none. With an
    integer ``n_estimators``, fitting again with ``warm_start=True`` completes the model.

    Examples
    --------
    >>> from sklearn_ensembles.dask import WorkerLostError
    >>> def fit_with_one_retry(model, X, y):
    ...     try:
    ...         return model.fit(X, y)
    ...     except WorkerLostError:
    ...         return model.set_params(warm_start=True).fit(X, y)
    """


class Chunk(NamedTuple):
    """One partition on its worker."""

    number: int
    first_row: int  # among the rows of all partitions
    rows: Any


@dataclass
class Envelope:
    """Keeps Dask from taking lists and dicts apart, which is slow and changes their types."""

    content: Any


class Actor(Relay):
    """Holds one worker's state, which starts as its partitions."""

    def __init__(self, anchor: Any, labels: Envelope, partitions: list[Any]) -> None:
        names, places, n_threads, children = labels.content
        state: WorkerState = {name: [] for name in names}
        state["n_threads"] = count_threads(n_threads)
        for (name, number), rows in zip(places, partitions, strict=True):
            state[name].append(Chunk(number, 0, rows))
        super().__init__(state, children)


class Workers:
    """The workers that hold partitions. If one of them is lost, every call raises."""

    def __init__(self, client: Client, n_jobs: int | None) -> None:
        self._client, self._n_jobs = client, n_jobs
        self._partitions: list[Future] = []  # until the actors have them
        self._futures: list[Future] = []  # all else that holds memory or runs on the cluster
        self._vital: list[tuple[str, Future]] = []  # by worker: those that must not be lost
        self._keep_alive_keys: dict[str, Any] = {}  # by worker
        self._actors: list[Any] = []
        self._posted: list[Call] = []

    def __len__(self) -> int:
        return len(self._actors)

    @property
    def most_results_held(self) -> int:
        """The most results on one worker during `reduce`: its own, and one from each child."""
        return 1 + len(children_of(0, len(self)))

    def reduce(
        self,
        combine: Callable[[Result, Result], Result],
        function: Callable[..., Result],
        *arguments: Any,
    ) -> Result:
        """`function(state, *arguments)` of all workers, combined there, in one round trip.

        The grouping depends on the number of workers, so `combine` must not round.
        """
        calls, self._posted = [*self._posted, Call(function, arguments)], []
        message = dumps(Request(calls, combine))
        self._check_workers()
        with self._watching_for_losses():
            with ctrl_c_delayed():
                call = self._actors[0].answer(message)
            reply = loads(self._wait_for(call.result))
            if isinstance(reply.error, NoAnswerError):
                raise reply.error
        if reply.error is not None:
            raise reply.error
        return reply.result

    def gather(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """Each worker's own result. They all reach the client, so large ones need `reduce`."""
        return self.reduce(operator.add, _in_list, function, *arguments)

    def post(self, function: Callable[..., object], *arguments: Any) -> None:
        """Queue a call that has no result. It is sent with the next request."""
        self._posted.append(Call(function, arguments))

    def take_over(self, tables: Mapping[str, Sequence[Any]]) -> None:
        """Compute each table's delayed partitions, and keep them on the workers they land on."""
        places = [(name, number) for name, table in tables.items() for number in range(len(table))]
        self._partitions = self._client.compute([tables[name][number] for name, number in places])
        homes = self._locate(had_workers=False)
        while not self._start_actors(list(tables), places, homes):
            self._stop_actors()
            try:
                homes = self._locate(had_workers=True)
            except CancelledError as error:
                raise WorkerLostError(
                    "A worker was lost with the only copy of some rows."
                ) from error
        # From here on only the actors hold the raw rows, and they drop them once binned.
        while self._partitions:
            self._partitions.pop().release()

    def dismiss(self) -> None:
        """Free the workers' memory, whoever still refers to this."""
        self._futures += self._partitions
        self._stop_actors()

    def _locate(self, had_workers: bool) -> list[str]:
        """The worker of each partition. Until actors start, Dask can replace a lost worker."""
        partitions = self._partitions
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
                holders, staying = self._client.who_has(partitions), self._staying_workers()
                homes = [
                    [worker for worker in holders.get(partition.key, ()) if worker in staying]
                    for partition in partitions
                ]
                if all(homes):
                    return [workers[0] for workers in homes]
                time.sleep(PATIENCE_SECONDS)  # while a worker that retires hands its data on

    def _staying_workers(self) -> set[str]:
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        return {address for address, about in workers.items() if about["status"] not in LEAVING}

    def _start_actors(
        self, names: list[str], places: list[tuple[str, int]], homes: list[str]
    ) -> bool:
        """False if a worker leaves meanwhile, as one of an adaptive cluster may at any time."""
        by_worker: dict[str, list[int]] = {}
        for i, worker in enumerate(homes):
            by_worker.setdefault(worker, []).append(i)
        for worker in by_worker:
            self._keep_busy(worker)
        started: dict[int, Future] = {}
        peers: dict[int, Peer] = {}
        try:
            with self._watching_for_losses():
                # From the last, so that each can be told where its children are.
                for rank, (worker, own) in reversed(list(enumerate(by_worker.items()))):
                    children = [peers[child] for child in children_of(rank, len(by_worker))]
                    labels = names, [places[i] for i in own], self._threads_of(worker), children
                    rows = [self._partitions[i] for i in own]
                    started[rank] = self._start_actor(worker, Envelope(labels), rows)
                    peers[rank] = Peer(worker, started[rank].key)
                self._actors = [self._wait_for(started[rank].result) for rank in sorted(started)]
        except Exception:
            if self._staying_workers().issuperset(homes):
                raise
            return False
        return self._staying_workers().issuperset(homes)

    def _stop_actors(self) -> None:
        if self._client.status == "running":
            self._client.cancel(self._futures)
            if self._keep_alive_keys:
                wait_until_ended(self._client, self._keep_alive_keys)
        self._futures, self._vital, self._actors, self._keep_alive_keys = [], [], [], {}

    def _keep_busy(self, worker: str) -> None:
        # Ahead of the actor, so that the worker is safe from downscaling once that has started.
        task = self._client.submit(keep_alive, workers=[worker], priority=1, pure=False)
        self._futures.append(task)
        self._keep_alive_keys[worker] = task.key

    def _threads_of(self, worker: str) -> int:
        """n_jobs of None and -1 mean all of the worker's threads, -2 all but one, and so on."""
        if self._n_jobs is not None and self._n_jobs > 0:
            return self._n_jobs
        return max(1, self._client.nthreads([worker]).get(worker, 1) + 1 + (self._n_jobs or -1))

    def _start_actor(self, worker: str, labels: Envelope, partitions: list[Future]) -> Future:
        # Dask would start a lost actor afresh. It cannot if that depends on scattered data.
        anchor = self._client.scatter(0, workers=[worker], hash=False, timeout=PAUSE_SECONDS)
        actor = self._client.submit(
            Actor, anchor, labels, partitions, actor=True, workers=[worker], pure=False
        )
        self._futures += [anchor, actor]
        self._vital += [(worker, anchor), (worker, actor)]
        return actor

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


def _in_list(state: WorkerState, function: Callable[..., Result], *arguments: Any) -> list[Result]:
    return [function(state, *arguments)]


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
    """Delay Ctrl-C to the end of a short block, where it could break a call to Dask."""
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
