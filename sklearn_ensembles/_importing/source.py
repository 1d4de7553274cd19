"""What each library's reader finds out about a model, in terms that name no library."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from .._core.types import Array, Floats
from ..losses._links import Link
from .nodes import Nodes
from .schema import Library

Family = Literal["boosting", "ranking", "random forest", "extra trees"]
PASS_X = "Pass a pandas frame with the training set's columns and dtypes: import_model(model, X)."


class CannotImport(ValueError):
    """Its message is the reason, as a sentence."""


@dataclass(frozen=True, kw_only=True)
class Source:
    library: Library
    family: Family
    nodes: Nodes
    n_rounds: int
    link: Link
    classes_by_output: list[Array]  # empty for a regression
    predict: Callable[[Floats], Array]  # the library's predictions or probabilities
    names: list[Any] | None
    # By column: the categories that the splits know by their position in this list.
    categories: dict[int, list[Any]]
    # By column: the lowest and highest number that counts as missing.
    missing_ranges: dict[int, tuple[float, float]] = field(default_factory=dict)
    parameters: dict[str, Any] = field(default_factory=dict)  # of our estimator


def categories_of(frame: Any) -> dict[int, list[Any]]:
    """The categories of each column of a pandas frame that has the category dtype."""
    dtypes = enumerate(frame.dtypes)
    return {j: dtype.categories.tolist() for j, dtype in dtypes if dtype.name == "category"}


def unknown_objective(name: str) -> CannotImport:
    return CannotImport(
        f"Its objective is {name!r}, and no estimator of this package turns raw scores into "
        "predictions in the same way."
    )
