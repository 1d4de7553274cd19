"""Reads the arguments that several tools share."""

from typing import Any

from .._runtime.parameters import COLLECTION, integer


def check_count(name: str, value: Any, least: int) -> None:
    """For limits, where None means no limit."""
    if value is not None and not integer(least).accepts(value):
        raise ValueError(f"{name} must be None or an integer of at least {least}. Got {value!r}.")


def read_feature_names(given: Any, known: Any, n_columns: int) -> list[str]:
    """The names that were given, or else those known from fit, or else x0, x1 and so on."""
    if given is None:
        return [f"x{j}" for j in range(n_columns)] if known is None else list(map(str, known))
    if not COLLECTION.accepts(given) or len(given) != n_columns:
        raise ValueError(f"feature_names must be a list of {n_columns} names, one per column of X.")
    return list(map(str, given))
