"""How one column turns into numbers: learnt in fit, and applied the same way ever after."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from .._core.types import Array
from .cells import Level, Levels, Numbers, RawColumn, TimeKind, Times
from .text import check_text

Kind = Literal["numbers", "nothing", "text", "text and numbers", "numbered categories"] | TimeKind
CATEGORY_KINDS = ("text", "text and numbers", "numbered categories")


@dataclass(frozen=True)
class Encoding:
    kind: Kind
    levels: list[Level] = field(default_factory=list)  # level i has code i + 1
    origin: float = 0.0  # times are seconds from this one, which keeps their fractions precise

    @property
    def is_categorical(self) -> bool:
        return self.kind in CATEGORY_KINDS

    def apply(self, column: RawColumn, name: str) -> Array:
        found = kind_of(column)
        if not self._accepts(found):
            if self.kind != "nothing" and not column.is_empty():
                raise ValueError(
                    f"Column {name} held {self.kind} in fit, but now holds {found}"
                    f"{_example(column)}. Convert it to the type that it had in fit."
                )
            column = Numbers(np.full(_length(column), np.nan))
        if isinstance(column, Times):
            return (column.seconds - self.origin) + column.fraction
        if self.is_categorical:
            return self._encode(as_levels(column))
        return (column.as_numbers() if isinstance(column, Levels) else column).values

    def _accepts(self, found: Kind) -> bool:
        if found == "numbers":
            return self.kind in ("numbers", "numbered categories", "text and numbers")
        return found == self.kind or (found == "text" and self.kind == "text and numbers")

    def _encode(self, column: Levels) -> Array:
        levels = column.levels
        if self.kind != "numbered categories":
            levels = [level if level is None else as_text(level) for level in levels]
        code_of = self._code_of
        return np.array([code_of.get(level, 0) for level in levels], np.int32)[column.index]

    @cached_property
    def _code_of(self) -> dict[Level | None, int]:
        return {level: code for code, level in enumerate(self.levels, 1)}


NUMBERS = Encoding("numbers")


def learn_encoding(
    column: RawColumn, name: str, is_declared: bool, n_filled: int | None = None
) -> Encoding:
    """If `column` only stands for a longer one, `n_filled` counts the cells that that one has."""
    if column.is_empty():
        return Encoding("nothing")
    if isinstance(column, Times):
        if is_declared:
            raise ValueError(
                f"categorical_features lists column {name}, which holds {column.kind}. Leave it "
                "out, or convert the column to text."
            )
        return Encoding(column.kind, origin=float(np.nanmin(column.seconds)))
    is_listed = is_declared
    is_declared = is_listed or (isinstance(column, Levels) and column.is_declared)
    if kind_of(column) == "numbers" and not is_declared:
        return NUMBERS

    column = as_levels(column)
    present = {level for level in column.levels if level is not None}
    if not column.has_text():
        return Encoding("numbered categories", sorted(present))
    texts: list[Level] = sorted({as_text(level) for level in present})
    is_mixed = not all(isinstance(level, str) for level in present)
    if not is_declared:
        check_text(texts, n_filled or column.count_filled(), name, is_mixed)
    # A CSV reader turns a batch of "1", "2" and "3+" into numbers if it lacks the last.
    may_become_numbers = is_listed and any(str(level).isdecimal() for level in present)
    only_text = not is_mixed and not may_become_numbers
    return Encoding("text" if only_text else "text and numbers", texts)


def kind_of(column: RawColumn) -> Kind:
    if isinstance(column, Times):
        return column.kind
    return "text" if isinstance(column, Levels) and column.has_text() else "numbers"


def as_levels(column: Numbers | Levels) -> Levels:
    if isinstance(column, Levels):
        return column
    distinct, index = np.unique(column.values, return_inverse=True)
    return Levels(index, [value if value == value else None for value in distinct.tolist()], True)


def as_text(level: Level) -> str:
    """Among text, 1, 1.0 and "1" are one level: a CSV reader can give all three in one column."""
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


def _length(column: RawColumn) -> int:
    if isinstance(column, Numbers):
        return len(column.values)
    return len(column.seconds if isinstance(column, Times) else column.index)


def _example(column: RawColumn) -> str:
    texts = [v for v in column.levels if isinstance(v, str)] if isinstance(column, Levels) else []
    return f" such as {texts[0][:40]!r}" if texts else ""
