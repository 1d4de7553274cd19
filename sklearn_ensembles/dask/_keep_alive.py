"""A task that shows the scheduler that a worker is in use, which calls to actors do not."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from distributed import Client, Status, Worker, get_worker, secede

POLL_SECONDS = 0.05
# A worker that hangs must not hold up the end of a fit for longer than this.
ENDING_SECONDS = 2


def keep_alive() -> None:
    """Run until its future is cancelled, as it also is when the client dies.

    While it runs, the idle timeout does not. Once it has seceded, it takes none of the worker's
    threads, and adaptive scaling passes the worker over.
    """
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    secede()
    # Dask cannot stop a running task. It only marks it.
    while task.state != "cancelled" and worker.status not in (Status.closing, Status.closed):
        time.sleep(POLL_SECONDS)


def wait_until_ended(client: Client, keys: Mapping[str, Any]) -> None:
    """For cancelled tasks, by worker. One that is closed while such a task runs logs a warning."""

    async def wait_on_workers() -> None:
        if present := await client.nthreads(list(keys)):
            await client.run(_until_forgotten, dict(keys), workers=list(present), on_error="ignore")

    with suppress(OSError):  # a timeout too
        client.sync(wait_on_workers, callback_timeout=ENDING_SECONDS)


async def _until_forgotten(keys: Mapping[str, Any], dask_worker: Worker) -> None:
    async with asyncio.timeout(ENDING_SECONDS):
        while keys[dask_worker.address] in dask_worker.state.tasks:
            await asyncio.sleep(POLL_SECONDS / 10)
