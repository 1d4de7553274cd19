"""Values that are saved as named fields of plain data, and the checks on their way back."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, ClassVar, Self

import numpy as np

from .._core.types import Array

TYPE = "__type__"
# The dtype and number of dimensions of each array.
ArrayTypes = Mapping[str, tuple[type, int]]

_RECORDS: dict[str, type["Record"]] = {}


class DamagedModelError(ValueError):
    pass


class Record:
    """A dataclass of the saved format, which includes `saved_as` and the names of the fields.

    To change either, raise the format's version and add a migration.
    """

    saved_as: ClassVar[str]

    def __init_subclass__(cls, saved_as: str | None = None) -> None:
        if saved_as is not None:
            cls.saved_as, _RECORDS[saved_as] = saved_as, cls

    def save(self) -> dict[str, Any]:
        own = fields(self)  # type: ignore[arg-type]
        return {field.name: to_plain(getattr(self, field.name)) for field in own if field.init}

    @classmethod
    def load(cls, saved: Mapping[str, Any]) -> Self:
        record = cls(**{name: from_plain(value) for name, value in saved.items()})
        record.check()
        return record

    def check(self) -> None:
        """Raise if the fields that were loaded do not suit each other."""


def to_plain(value: Any) -> Any:
    """Records become dicts, also inside lists and dicts, so that no private class is pickled."""
    if isinstance(value, Record):
        return {TYPE: value.saved_as, **value.save()}
    if type(value) is dict:
        return {name: to_plain(item) for name, item in value.items()}
    return list(map(to_plain, value)) if type(value) is list else value


def from_plain(value: Any) -> Any:
    if type(value) is dict and TYPE in value:
        saved = dict(value)
        return _RECORDS[saved.pop(TYPE)].load(saved)
    if type(value) is dict:
        return {name: from_plain(item) for name, item in value.items()}
    return list(map(from_plain, value)) if type(value) is list else value


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise DamagedModelError(f"The saved model is damaged: {problem}.")


@contextmanager
def requiring(problem: str) -> Iterator[None]:
    """Around code that fails if a saved field is lost or of another type."""
    try:
        yield
    except DamagedModelError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise DamagedModelError(f"The saved model is damaged: {problem}.") from error


def narrowed(array: Array) -> Array:
    """In the smallest dtype that holds every value exactly. Loading widens it again."""
    for dtype in (np.uint8, np.uint16, np.float32):
        if np.dtype(dtype).itemsize < array.itemsize and np.can_cast(dtype, array.dtype):
            with np.errstate(all="ignore"):
                if all((part.astype(dtype) == part).all() for part in (array[:100], array)):
                    return array.astype(dtype)
    return array


def load_arrays(state: Mapping[str, Any], layout: ArrayTypes) -> dict[str, Array]:
    arrays = {}
    for name, (dtype, ndim) in layout.items():
        array = state.get(name)
        require(
            isinstance(array, np.ndarray)
            and np.can_cast(array.dtype, dtype)
            and array.ndim == ndim,
            f"{name} is not a {ndim}-D array of {np.dtype(dtype)}",
        )
        arrays[name] = np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
    return arrays


def all_below(indices: Array, bound: Any) -> bool:
    return bool(np.all((indices >= 0) & (indices < bound)))


def are_offsets(starts: Array, n_parts: int, total: int) -> bool:
    """Whether `starts` cuts `total` items into `n_parts` runs."""
    return (
        len(starts) == n_parts + 1
        and starts[0] == 0
        and starts[-1] == total
        and bool(np.all(starts[:-1] <= starts[1:]))
    )
