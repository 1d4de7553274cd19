"""Derives a seed per member from the ensemble's `random_state`."""

import copy
import hashlib
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from .libraries import is_estimator, is_from, learner_of, parameters_of

SEED_LIMIT = 2**31  # some libraries take a signed 32-bit seed


def draw_seed(random_state: Any) -> int:
    """The seed from which every draw of a fit follows."""
    return int(check_random_state(random_state).randint(SEED_LIMIT, dtype="int64"))


def derive_seed(seed: int, *path: str | int) -> int:
    """A seed for one part of the work. It does not depend on which other parts there are."""
    digest = hashlib.sha256("/".join(map(str, (seed, *path))).encode()).digest()
    return int.from_bytes(digest[:4]) % SEED_LIMIT


def seeded_clone(estimator: Any, seed: int | None, overwrite: bool = False) -> Any:
    """An unfitted copy, in which the seeds left open, or all of them, follow from `seed`."""
    fresh = _clone(estimator)
    if seed is not None:
        for name, value in _seeds_in(fresh).items():
            if overwrite or value is None:
                fresh.set_params(**{name: derive_seed(seed, name)})
    return fresh


def _clone(estimator: Any) -> Any:
    """CatBoost copies a list such as `cat_features`, which `clone` takes for a fault."""
    if is_from("catboost", estimator):
        return type(estimator)(**estimator.get_params())
    if isinstance(estimator, Pipeline) and is_from("catboost", learner_of(estimator)):
        steps = [(name, _clone(step)) for name, step in estimator.steps]
        return copy.copy(estimator).set_params(steps=steps)
    return clone(estimator, safe=False)


def _seeds_in(estimator: Any) -> dict[str, Any]:
    parameters = parameters_of(estimator)
    seeds = {
        name: value for name, value in parameters.items() if name.split("__")[-1] == "random_state"
    }
    parts = {f"{name}__": part for name, part in parameters.items() if is_estimator(part)}
    for prefix, part in {"": estimator, **parts}.items():
        # CatBoost lists only the parameters that were set, and refuses two names for its seed.
        if is_from("catboost", part) and f"{prefix}random_state" not in seeds:
            seeds[f"{prefix}random_seed"] = parameters.get(f"{prefix}random_seed")
    return seeds
