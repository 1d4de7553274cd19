"""Trains one of scikit-learn's neural networks in short runs, and averages its recent weights.

The average does what a falling learning rate would, and gives a good network whenever it stops.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

from ..._core.types import Array, Floats, Ints
from .layers import Layers

SETTINGS = {"hidden_layer_sizes": (96, 96, 64), "learning_rate_init": 0.009, "alpha": 0.01}
MOST_STEPS, MOST_EPOCHS = 800, 300
FEWEST_STEPS_PER_RUN, MOST_STEPS_PER_RUN = 10, 30
# The average reaches back over about this fraction of the runs so far.
AVERAGED_FRACTION = 0.15
PATIENCE = 6  # in runs


def averaged_networks(
    X: Floats, y: Array, weight: Floats | None, rows: Ints, n_classes: int | None, seed: int
) -> Iterator[Layers]:
    """The average after each run on these rows."""
    batch = int(np.clip(len(rows) // 100, min(256, len(rows) // 4 + 1), 512))
    n_steps = int(np.clip(len(rows) // batch, FEWEST_STEPS_PER_RUN, MOST_STEPS_PER_RUN))
    n_runs = math.ceil(min(MOST_STEPS, MOST_EPOCHS * len(rows) / batch) / n_steps)
    kind = MLPRegressor if n_classes is None else MLPClassifier
    network = kind(**SETTINGS, batch_size=batch, shuffle=False, random_state=seed)
    classes = {} if n_classes is None else {"classes": np.arange(n_classes)}
    rng, waiting = np.random.default_rng(seed), rows[:0]
    average: Layers | None = None
    for run in range(n_runs):
        while len(waiting) < n_steps * batch:
            waiting = np.append(waiting, rng.permutation(rows))
        own, waiting = np.split(waiting, [n_steps * batch])
        _run(network, X[own], y[own], None if weight is None else weight[own], classes)
        for weights in network.coefs_:
            # Those of an idle unit decay into subnormal numbers, which are very slow.
            weights[abs(weights) < 1e-10] = 0
        now = Layers.of(network)
        average = (average or now).towards(now, 1 / (1 + AVERAGED_FRACTION * run))
        yield average


def stop_early(
    networks: Iterator[Layers], loss_of: Callable[[Layers], float], is_late: Callable[[], bool]
) -> tuple[Layers, int]:
    """The network of least loss, and its number of runs."""
    best, n_best = next(networks), 1
    least = loss_of(best)
    for n_runs, network in enumerate(networks, 2):
        if (loss := loss_of(network)) < least:
            best, least, n_best = network, loss, n_runs
        if n_runs >= n_best + PATIENCE or is_late():
            break
    return best, n_best


def stop_after(networks: Iterator[Layers], n_runs: int, is_late: Callable[[], bool]) -> Layers:
    for network in islice(networks, n_runs):  # noqa: B007
        if is_late():
            break
    return network


def _run(network: Any, X: Floats, y: Array, weight: Floats | None, classes: dict[str, Any]) -> None:
    try:
        network.partial_fit(X, y, sample_weight=weight, **classes)
    except UserWarning as warning:  # see `pass_interrupts_on`
        raise KeyboardInterrupt from warning


def pass_interrupts_on() -> None:
    """scikit-learn turns Ctrl-C into a warning. Call this inside `warnings.catch_warnings`."""
    warnings.filterwarnings("error", "Training interrupted by user")
