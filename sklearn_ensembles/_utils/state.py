"""Keeps an estimator's attributes in order."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .memory import stacks_as_memory


def store_parameters(estimator: Any, arguments: dict[str, Any]) -> None:
    """Keep a constructor's arguments, given as its `locals()`, unchanged."""
    vars(estimator).update({name: value for name, value in arguments.items() if name != "self"})


@contextmanager
def all_or_nothing(estimator: Any, keep_fit: bool = False) -> Iterator[None]:
    """Clear the last fit unless told to keep it, and put it back if the new one fails."""
    before = dict(vars(estimator))
    try:
        for name in [] if keep_fit else before:
            if name.endswith("_") and not name.startswith("_"):
                delattr(estimator, name)
        with stacks_as_memory():
            yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise
