"""How one column turns into numbers: learnt in fit, and applied the same way ever after."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from .._core.types import Array, Ints
from .cells import (
    ISO_DATE,
    Level,
    Levels,
    Numbers,
    RawColumn,
    TimeKind,
    Times,
    parse_dates,
    read_time,
)
from .levels import LevelIndex, LiteralIndex, as_number
from .text import check_text

Kind = Literal["numbers", "nothing", "text", "text and numbers", "numbered categories"] | TimeKind
# Exact types, since a timedelta64 is a NumPy integer too.
NUMBER_TYPES = frozenset([bool, int, float, *(np.dtype(code).type for code in "?bBhHiIlLqQefd")])
MISSING_TYPES = frozenset(["NoneType", "NAType", "NaTType"])  # by name, as pandas is optional


@dataclass(frozen=True)
class Encoding:
    """Categories get codes: 0 for missing, i + 1 for category i, and the next for unknown values.

    Trees see an ordered category as a number: its position in the order.
    """

    kind: Kind
    levels: list[Level] = field(default_factory=list)
    origin: float = 0.0  # times are seconds from this one, which keeps their fractions precise
    is_ordered: bool = False
    added_from: list[int] = field(default_factory=list)  # the first code of each warm start
    is_literal: bool = False  # imported, or from format 1: an unknown value counts as missing

    @property
    def is_categorical(self) -> bool:
        return bool(self.levels) and not self.is_ordered

    @property
    def unknown_code(self) -> int:
        return 0 if self.is_literal else len(self.levels) + 1

    @property
    def n_codes(self) -> int:
        return 1 + max(len(self.levels), self.unknown_code)

    @cached_property
    def positions(self) -> Array:
        """The position of each ordered category, by code. An unknown value gets the middle one."""
        return np.array([np.nan, *range(len(self.levels)), (len(self.levels) - 1) // 2])

    def apply(self, column: RawColumn, name: str) -> Array:
        column = self._of_own_kind(column, name)
        if isinstance(column, Times):
            return (column.seconds - self.origin) + column.fraction
        if not self.levels:
            return (column.as_numbers() if isinstance(column, Levels) else column).values
        codes = self._codes(as_levels(column), name)
        return self.positions[codes] if self.is_ordered else codes

    def apply_to_cell(self, cell: Any) -> float | None:
        """What `apply` gives for a cell that is missing or of the kind of fit. Otherwise None."""
        if (is_number := type(cell) in NUMBER_TYPES) and self.kind == "numbers":
            return None if type(cell) is int and abs(cell) >= 2**64 else cell
        level: Level | None
        if type(cell) is str and self.kind.startswith("text"):
            level = cell.strip() or None
        elif (is_number and cell != cell) or type(cell).__name__ in MISSING_TYPES:
            level = None
        elif is_number and self.kind == "numbered categories":
            level = cell.item() if isinstance(cell, np.generic) else cell
        elif (time := read_time(cell)) and time[0] == self.kind:
            return (time[1] - self.origin) + time[2]
        else:
            return None
        if not self.levels:
            return np.nan
        code = self.code_of(level)
        return self.positions[code] if self.is_ordered else code

    def code_of(self, level: Level | None) -> int:
        if level is None:
            return 0
        return self._known_codes.get(level) or self._index.find(level) or self.unknown_code

    def codes_of(self, levels: Iterable[Level | None]) -> Ints:
        known = self._known_codes  # saves a call for nearly every level
        return np.array([known.get(v) or self.code_of(v) for v in levels], np.int32)

    def extended(self, column: RawColumn, name: str) -> Self:
        """With the new categories of this column appended to the known ones."""
        column, index = self._of_own_kind(column, name), self._index
        if not self.levels or isinstance(column, Times):
            return self
        new = index.new_among([level for level in as_levels(column).levels if level is not None])
        if new and self.is_ordered:
            raise ValueError(
                f"warm_start cannot add {new[0]!r} to the ordered categories of column {name}. "
                "Declare all categories in the dtype before the first fit."
            )
        spell = as_number if self.kind == "numbered categories" else index.text_of
        added = sorted({level for level in map(spell, new) if level is not None})
        added_from = [*self.added_from, len(self.levels) + 1]
        return replace(self, levels=self.levels + added, added_from=added_from) if added else self

    def _of_own_kind(self, column: RawColumn, name: str) -> RawColumn:
        column = parse_dates(column) if self.kind.startswith("dates") else column
        if self._accepts(column):
            return column
        if self.kind != "nothing" and not column.is_empty():
            raise ValueError(
                f"Column {name} held {self.kind} in fit, but now holds {kind_of(column)}"
                f"{_example(column)}. Convert it to the type that it had in fit."
            )
        return Numbers(np.full(_length(column), np.nan))

    def _accepts(self, column: RawColumn) -> bool:
        """Whether values of its type can match anything."""
        found = kind_of(column)
        if found == self.kind or not self.levels or isinstance(column, Times):
            return found == self.kind
        if self.kind == "text and numbers" or (found == "numbers" and self.kind != "text"):
            return True
        if self.is_literal:
            return False
        if found == "numbers":
            return self._index.has_numbers
        present = (level for level in as_levels(column).levels if level is not None)
        return None not in map(as_number, present)

    def _codes(self, column: Levels, name: str) -> Ints:
        if self.kind == "text":
            self._refuse_ambiguous_numbers(column, name)
        return self.codes_of(column.levels)[column.index]

    def _refuse_ambiguous_numbers(self, column: Levels, name: str) -> None:
        for level in column.levels:
            codes = self._index.with_value_of(level) if isinstance(level, int | float) else []
            if len(codes) > 1:
                first, second = (self.levels[code - 1] for code in codes[:2])
                raise ValueError(
                    f"Column {name} holds the number {level}, which may be the category {first!r} "
                    f"or {second!r}. Read the column as text."
                )

    @cached_property
    def _known_codes(self) -> dict[Level | None, int]:
        """Nearly every value is spelt as in fit, and this finds those fastest."""
        return {level: code for code, level in enumerate(self.levels, 1)}

    @cached_property
    def _index(self) -> LevelIndex:
        return (LiteralIndex if self.is_literal else LevelIndex)(self.levels)


NUMBERS = Encoding("numbers")


def learn_encoding(
    column: RawColumn, name: str, is_listed: bool, n_filled: int | None = None
) -> Encoding:
    """`is_listed` tells whether `categorical_features` names the column.

    If `column` summarises a longer one, `n_filled` counts the longer one's non-missing cells.
    """
    if column.is_empty():
        return Encoding("nothing")
    is_declared = is_listed or (isinstance(column, Levels) and column.is_declared)
    column = column if is_declared else parse_dates(column)
    if isinstance(column, Times):
        if is_listed:
            raise ValueError(
                f"categorical_features lists column {name}, which holds {column.kind}. Remove it "
                "from categorical_features, or convert the column to text."
            )
        return Encoding(column.kind, origin=float(np.nanmin(column.seconds)))
    if kind_of(column) == "numbers" and not is_declared:
        return NUMBERS

    column = as_levels(column)
    order = [] if is_listed else column.levels_in_order(name)
    present = [level for level in order or column.levels if level is not None]
    are_text = {isinstance(level, str) for level in present}
    kind: Kind = "numbered categories"
    if any(are_text):
        kind = "text" if all(are_text) else "text and numbers"
        present = list(map(LevelIndex.text_of, present))
    levels = list(dict.fromkeys(present)) if order else sorted(set(present))
    if not is_declared:
        check_text(list(map(str, levels)), n_filled or column.count_filled(), name)
    return Encoding(kind, levels, is_ordered=bool(order))


def kind_of(column: RawColumn) -> Kind:
    if isinstance(column, Times):
        return column.kind
    return "text" if isinstance(column, Levels) and column.has_text() else "numbers"


def as_levels(column: Numbers | Levels) -> Levels:
    if isinstance(column, Levels):
        return column
    distinct, index = np.unique(column.values, return_inverse=True)
    return Levels(index, [value if value == value else None for value in distinct.tolist()], True)


def _length(column: RawColumn) -> int:
    if isinstance(column, Numbers):
        return len(column.values)
    return len(column.seconds if isinstance(column, Times) else column.index)


def _example(column: RawColumn) -> str:
    texts = [v for v in column.levels if isinstance(v, str)] if isinstance(column, Levels) else []
    words = [text for text in texts if as_number(text) is None and not ISO_DATE.fullmatch(text)]
    return f" such as {(words or texts)[0][:40]!r}" if texts else ""
