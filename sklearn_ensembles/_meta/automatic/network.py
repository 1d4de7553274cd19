"""Trains one of scikit-learn's neural networks in short runs, and averages its recent weights.

The average does what a falling learning rate would, and gives a good network whenever it stops.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import islice
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

from ..._core.types import Array, Floats, Ints

SETTINGS = {"hidden_layer_sizes": (96, 96, 64), "learning_rate_init": 0.009, "alpha": 0.01}
MOST_STEPS, MOST_EPOCHS = 800, 300
FEWEST_STEPS_PER_RUN, MOST_STEPS_PER_RUN = 10, 30
# The average reaches back over about this fraction of the runs so far.
AVERAGED_FRACTION = 0.15
PATIENCE = 6  # in runs


def averaged_networks(
    X: Floats, y: Array, weight: Floats | None, rows: Ints, n_classes: int | None, seed: int
) -> Iterator[Any]:
    """The average after each run on these rows. It is one object, which the next run changes."""
    batch = int(np.clip(len(rows) // 100, min(256, len(rows) // 4 + 1), 512))
    n_steps = int(np.clip(len(rows) // batch, FEWEST_STEPS_PER_RUN, MOST_STEPS_PER_RUN))
    n_runs = math.ceil(min(MOST_STEPS, MOST_EPOCHS * len(rows) / batch) / n_steps)
    kind = MLPRegressor if n_classes is None else MLPClassifier
    network = kind(**SETTINGS, batch_size=batch, shuffle=False, random_state=seed)
    classes = {} if n_classes is None else {"classes": np.arange(n_classes)}
    rng, waiting, average = np.random.default_rng(seed), rows[:0], None
    for run in range(n_runs):
        while len(waiting) < n_steps * batch:
            waiting = np.append(waiting, rng.permutation(rows))
        own, waiting = np.split(waiting, [n_steps * batch])
        _run(network, X[own], y[own], None if weight is None else weight[own], classes)
        average = average or _for_prediction(network)
        for mean, now in zip(_arrays(average), _arrays(network), strict=True):
            # The weights of an idle unit decay into subnormal numbers, which are very slow.
            now[abs(now) < 1e-10] = 0
            mean += (now - mean) / (1 + AVERAGED_FRACTION * run)
        yield average


def stop_early(
    networks: Iterator[Any], loss_of: Callable[[Any], float], is_late: Callable[[], bool]
) -> tuple[Any, int]:
    """The network of least loss, and its number of runs."""
    best, least, n_best = None, np.inf, 0
    for n_runs, network in enumerate(networks, 1):
        if (loss := loss_of(network)) < least or best is None:
            best, least, n_best = deepcopy(network), loss, n_runs
        if n_runs >= n_best + PATIENCE or is_late():
            break
    return best, n_best


def stop_after(networks: Iterator[Any], n_runs: int, is_late: Callable[[], bool]) -> Any:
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


def _arrays(network: Any) -> list[Floats]:
    return [*network.coefs_, *network.intercepts_]


def _for_prediction(network: Any) -> Any:
    """A copy that has the fitted attributes, but not the optimiser's state."""
    twin = type(network)(**network.get_params())
    unwanted = ("_optimizer", "_random_state", "_best_coefs", "_best_intercepts")
    vars(twin).update(deepcopy({k: v for k, v in vars(network).items() if k not in unwanted}))
    return twin
