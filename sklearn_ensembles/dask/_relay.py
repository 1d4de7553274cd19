"""Passes a request down a binomial tree of actors, and reduces their replies on the way up.

    client - 0 -+- 1
                +- 2 --- 3
                +- 4 -+- 5
                      +- 6 --- 7

Requests and replies come pickled. If Dask failed to write or read one, as it can where the
workers have other versions than the client, the call would never return.
"""

import asyncio
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from distributed import Worker, get_worker
from distributed.protocol import to_serialize
from distributed.protocol.pickle import dumps, loads

Result = TypeVar("Result")

# Dask may wait for ever for a dead worker, so no wait is longer than this without a look around.
PATIENCE_SECONDS = 0.5


class NoAnswerError(ConnectionError):
    """An actor could not call its child."""


class Peer(NamedTuple):
    """Where an actor is. Dask's own handle would start a client on the worker that holds it."""

    address: str
    key: Any


class Call(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class Request(NamedTuple):
    calls: list[Call]  # the last gives the result
    combine: Callable[[Any, Any], Any]


class Reply(NamedTuple):
    result: Any = None
    error: Exception | None = None


def children_of(rank: int, n_ranks: int) -> list[int]:
    """Each subtree is a run of ranks, so results are combined in the order of the ranks."""
    children, step = [], 1
    while rank % (2 * step) == 0 and rank + step < n_ranks:
        children.append(rank + step)
        step *= 2
    return children


class Relay:
    """An actor that answers for itself and for those below it.

    A worker has one thread for all its actors. Waiting there could deadlock two fits whose trees
    run opposite ways, so a relay waits on the event loop, and only computes on that thread.
    """

    def __init__(self, state: Any, children: Sequence[Peer]) -> None:
        self._state, self._children, self._worker = state, children, get_worker()

    async def answer(self, message: bytes) -> bytes:
        calls = [asyncio.create_task(_ask(self._worker, peer, message)) for peer in self._children]
        try:
            own, request = await self._on_thread(self._carry_out, message)
            while calls and (await asyncio.wait(calls, timeout=PATIENCE_SECONDS))[1]:
                # Once the fit has ended, waiting for a lost child would keep the rows in memory.
                if self not in self._worker.state.actors.values():
                    return dumps(Reply(error=NoAnswerError("The fit has ended.")))
            others = [calls.pop(0).result() for _ in self._children]
            return await self._on_thread(_reduce, request, own, others)
        finally:
            for call in calls:
                call.cancel()

    def _carry_out(self, message: bytes) -> tuple[Reply, Request | None]:
        try:
            request = loads(message)
            results = [do(self._state, *arguments) for do, arguments in request.calls]
            return Reply(results[-1]), request
        except Exception as error:
            return _failure(error), None

    async def _on_thread(self, function: Callable[..., Result], *arguments: Any) -> Result:
        thread = self._worker.executors["actor"]
        return await asyncio.get_running_loop().run_in_executor(thread, function, *arguments)


async def _ask(worker: Worker, peer: Peer, message: bytes) -> bytes:
    try:
        response = await worker.rpc(peer.address).actor_execute(
            actor=peer.key, function=Relay.answer.__name__, args=[to_serialize(message)]
        )
        if response["status"] == "OK":
            return response["result"]
        reason = repr(response["exception"])
    except Exception as error:
        reason = repr(error)
    text = f"The worker at {worker.address} got no answer from {peer.address}: {reason}"
    return dumps(Reply(error=NoAnswerError(text)))


def _reduce(request: Request | None, reply: Reply, others: list[bytes]) -> bytes:
    """The combined result, or the error of the lowest rank."""
    try:
        while others and request is not None and reply.error is None:
            # Each is dropped with its bytes, so that no reply is held twice for long.
            other = loads(others.pop(0))
            failed = other.error is not None
            reply = other if failed else Reply(request.combine(reply.result, other.result))
        return dumps(reply)
    except Exception as error:
        return dumps(_failure(error))


def _failure(error: Exception) -> Reply:
    # As text, because its frames would keep the rows in memory.
    error.add_note("On a worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
    return Reply(error=error.with_traceback(None))
