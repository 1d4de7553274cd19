"""Finds a category among those of fit, however a file or a dtype has spelt it."""

import unicodedata
from collections import defaultdict
from functools import cached_property

import numpy as np

from .cells import Level

BOOLEANS = {"false": 0, "true": 1}


class LevelIndex:
    """A level matches by its text, or else by the number that it spells."""

    def __init__(self, levels: list[Level]) -> None:
        self._levels = levels
        self._by_text = {as_text(level): code for code, level in enumerate(levels, 1)}

    def find(self, level: Level) -> int | None:
        """The category's code, from 1, or None if it is unknown."""
        if (code := self._by_text.get(self.text_of(level))) is not None:
            return code
        codes = self.with_value_of(level)
        return codes[0] if len(codes) == 1 else None

    def new_among(self, batch: list[Level]) -> list[Level]:
        """The values that match no category. "1.10" is new beside "1.1", if the batch has both."""
        spelt_alike = {self._by_text.get(self.text_of(level)) for level in batch} | {None}
        others = (level for level in batch if self.text_of(level) not in self._by_text)
        return [level for level in others if self.find(level) in spelt_alike]

    def with_value_of(self, level: Level) -> list[int]:
        """Several codes if levels such as "7" and "007" spell the same number."""
        return self._by_value.get(_rounded_value(level), [])

    @property
    def has_numbers(self) -> bool:
        return bool(self._by_value)

    @staticmethod
    def text_of(level: Level) -> str:
        return unicodedata.normalize("NFC", as_text(level))

    @cached_property
    def _by_value(self) -> dict[float | None, list[int]]:
        codes = defaultdict(list)
        for code, level in enumerate(self._levels, 1):
            codes[_rounded_value(level)].append(code)
        codes.pop(None, None)
        return dict(codes)


class LiteralIndex(LevelIndex):
    """The rules of format version 1: text as it is, and a decimal as the nearest float."""

    def with_value_of(self, level: Level) -> list[int]:
        code = None if isinstance(level, str) else self._by_text.get(as_text(float(level)))
        return [code] if code and not isinstance(self._levels[code - 1], int) else []

    @staticmethod
    def text_of(level: Level) -> str:
        return as_text(level)


def as_text(level: Level) -> str:
    """Among text, 1, 1.0 and "1" are one level: a CSV reader can give all three in one column."""
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


def as_number(level: Level) -> int | float | None:
    """What a CSV reader would make of it in a column without other text."""
    if not isinstance(level, str):
        return level
    try:
        return int(level) if level.lstrip("+-").isdecimal() else float(level)
    except ValueError:
        return BOOLEANS.get(level.lower())


def _rounded_value(level: Level) -> float | None:
    """Fractions to the digits of a float32. Whole numbers may be ids, and keep every digit."""
    number = as_number(level)
    is_fraction = isinstance(number, float) and not number.is_integer()
    return float(np.float32(number)) if is_fraction else number
