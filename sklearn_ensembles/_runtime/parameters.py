"""Checks an estimator's parameters against a table of what each may be."""

import math
import numbers
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

Config = TypeVar("Config")


class Allowed(NamedTuple):
    """A kind of value. Plain strings and None also serve as kinds that hold one value."""

    description: str
    accepts: Callable[[Any], bool]


Constraints = Mapping[str, Sequence[Allowed | str | None]]


def is_integer(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def integer(low: int, high: float = math.inf) -> Allowed:
    span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
    return Allowed(f"an integer {span}", lambda value: is_integer(value) and low <= value <= high)


def number(interval: str) -> Allowed:
    """A number in an interval written as in mathematics, such as "(0, 1]"."""
    low, high = (float(end) for end in interval[1:-1].split(","))

    def accepts(value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            return False
        on_end = (value == low and interval[0] == "[") or (value == high and interval[-1] == "]")
        return on_end or low < float(value) < high

    return Allowed(f"a number in {interval}", accepts)


def fraction(interval: str) -> Allowed:
    """Like `number`, for parameters where an integer means a count instead."""
    accepts = number(interval).accepts
    return Allowed(f"a float in {interval}", lambda value: not is_integer(value) and accepts(value))


def instance(description: str, *types: type) -> Allowed:
    return Allowed(description, lambda value: isinstance(value, types))


BOOLEAN = instance("a boolean", bool, np.bool_)
COLLECTION = Allowed(
    "a list", lambda value: hasattr(value, "__len__") and not isinstance(value, (str, Mapping))
)
DICT = instance("a dict", Mapping)
ESTIMATOR = Allowed(
    "an estimator", lambda value: hasattr(value, "fit") and not isinstance(value, type)
)
N_JOBS = [None, Allowed("an integer other than 0", lambda value: is_integer(value) and value != 0)]
RANDOM_STATE = [None, integer(0, 2**32 - 1), instance("a RandomState", np.random.RandomState)]
VERBOSE = [BOOLEAN, integer(0)]


def check_parameters(estimator: Any, constraints: Constraints) -> None:
    for name, kinds in constraints.items():
        value = getattr(estimator, name)
        if not any(_is_of_kind(value, kind) for kind in kinds):
            *others, last = [k.description if isinstance(k, Allowed) else repr(k) for k in kinds]
            choices = f"{', '.join(others)} or {last}" if others else last
            raise ValueError(
                f"The {name!r} parameter of {type(estimator).__name__} must be {choices}. "
                f"Got {value!r}."
            )


def _is_of_kind(value: Any, kind: Allowed | str | None) -> bool:
    if isinstance(kind, Allowed):
        return kind.accepts(value)
    return isinstance(value, type(kind)) and value == kind


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def store_parameters(estimator: Any, arguments: dict[str, Any]) -> None:
    """Keep a constructor's arguments, given as its `locals()`, unchanged."""
    vars(estimator).update({name: value for name, value in arguments.items() if name != "self"})


def config_from(kind: type[Config], parameters: Mapping[str, Any], **others: Any) -> Config:
    """A learner's settings: the parameters that this dataclass has fields for, and the others."""
    names = kind.__dataclass_fields__.keys() & parameters.keys()  # type: ignore[attr-defined]
    return kind(**{name: parameters[name] for name in names} | others)


def check_growth(n_estimators: int, n_fitted: int, noun: str, stacklevel: int) -> None:
    if n_estimators < n_fitted:
        raise ValueError(
            f"With warm_start, n_estimators={n_estimators} must be at least the {n_fitted} {noun} "
            "that are already fitted. Raise n_estimators, or set warm_start=False."
        )
    if n_estimators == n_fitted:
        # The first sentence is scikit-learn's, which users' warning filters match.
        warnings.warn(
            f"Warm-start fitting without increasing n_estimators does not fit new {noun}. Raise "
            "n_estimators to learn from these rows, or set warm_start=False to start again.",
            UserWarning,
            stacklevel=stacklevel,
        )
