"""Takes in models that were trained elsewhere, for `from_fitted`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from .ensemble import is_dropped, is_named_list
from .libraries import is_frozen, learner_of
from .member import Member


def freeze(model: Any) -> Any:
    return model if is_frozen(model) or is_dropped(model) else FrozenEstimator(model)


def freeze_named(models: Any, parameter: str) -> list[tuple[str, Any]]:
    """From a dict or a list. Models without names are named by class and position."""
    if isinstance(models, Mapping):
        models = list(models.items())
    elif not isinstance(models, list | tuple):
        raise ValueError(f"{parameter} must be a list or a dict of trained models. Got {models!r}.")
    elif not is_named_list(models):
        models = [
            (f"{type(learner_of(model)).__name__.lower()}_{position}", model)
            for position, model in enumerate(models)
        ]
    return [(name, freeze(model)) for name, model in models]


def inherit_columns(ensemble: Any, members: list[Member]) -> None:
    """Set `n_features_in_` and `feature_names_in_`, where all members agree on them."""
    for name in ("n_features_in_", "feature_names_in_"):
        first, *others = (getattr(member.estimator, name, 0) for member in members)
        if np.any(first) and all(np.array_equal(first, other) for other in others):
            setattr(ensemble, name, first)
