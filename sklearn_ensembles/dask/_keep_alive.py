"""A task that shows the scheduler that a worker is in use, which calls to actors do not."""

import time

from distributed import Status, get_worker, secede

POLL_SECONDS = 0.1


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
