"""Fills in the parts that several estimators' docstrings share."""

from collections.abc import Callable, Mapping
from typing import TypeVar

Documented = TypeVar("Documented")


def filling(
    shared: Mapping[str, str], parts: Mapping[str, str]
) -> Callable[[Documented], Documented]:
    """A decorator that replaces each `{name}` by that part. `parts` may hold shared ones."""

    def fill(documented: Documented) -> Documented:
        own = {name: text.format(**shared) for name, text in parts.items()}
        documented.__doc__ = (documented.__doc__ or "").format(**shared, **own)
        return documented

    return fill
