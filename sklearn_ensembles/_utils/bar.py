"""The progress bar of one stage of a fit, in a terminal or a notebook."""

import time
from typing import Any

from .extras import import_extra

# So few steps are all drawn, or quick ones before a slow one would go unseen while it runs.
FEW_STEPS = 50


def bar_class() -> Any:
    tqdm = import_extra("tqdm.auto", "progress", "verbose").tqdm
    # tqdm's monitor thread would outlive the fit, and make a later fork unsafe.
    return type("tqdm", (tqdm,), {"monitor_interval": 0})


class Bar:
    """Under early stopping the end is unknown, so it shows the soonest and the latest one.

    To tqdm the total is always 1, since a notebook's widget does not follow a changing total.
    """

    def __init__(self, tqdm: Any, title: str, most: int, loss_name: str) -> None:
        self._most, self._loss_name = most, loss_name
        self.n_done, self._loss, self._start = 0, "", time.perf_counter()
        self._tqdm = tqdm(
            desc=title,
            total=1,
            bar_format="{desc} |{bar}| {unit}",
            unit="starting",
            miniters=0,
            mininterval=0 if most <= FEW_STEPS else 0.1,
            dynamic_ncols=True,
        )

    def advance(self, soonest_end: int, loss: float | None) -> None:
        self.n_done += 1
        self.show_loss(loss)
        elapsed = time.perf_counter() - self._start
        least, most = (
            self._tqdm.format_interval(elapsed * (end / self.n_done - 1))
            for end in (soonest_end, self._most)
        )
        count = f"{self.n_done}/{soonest_end}{'+' if soonest_end < self._most else ''}"
        left = least if least == most else f"{least} to {most}"
        self._tqdm.unit = f"{count}, {left} left{self._loss}"
        self._tqdm.update(self.n_done / soonest_end - self._tqdm.n)

    def show_loss(self, loss: float | None) -> None:
        if loss is not None:
            self._loss = f", {self._loss_name} {loss:.5g}"

    def close(self, outcome: str, is_complete: bool) -> None:
        elapsed = self._tqdm.format_interval(time.perf_counter() - self._start)
        self._tqdm.unit = f"{self.n_done} in {elapsed}{outcome}{self._loss}"
        if is_complete:
            self._tqdm.n = 1
        self._tqdm.refresh()
        self._tqdm.close()
