"""The three kinds of column that a user's cells are read into: numbers, times and categories."""

import datetime as dt
import numbers
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from .._core.types import Array, Floats, Ints

Level = str | int | float
TimeKind = Literal["dates", "dates with a time zone", "durations"]

EPOCH = dt.datetime(1970, 1, 1)
# A month, a day or an instant. Without the dashes, it may as well be a code.
ISO_DATE = re.compile(r"\d{4}-(0[1-9]|1[0-2])(?P<day>-\d\d([T ]\d.*)?)?")


@dataclass(frozen=True)
class Numbers:
    values: Array

    def take(self, rows: Ints) -> Self:
        return replace(self, values=self.values[rows])

    def is_empty(self) -> bool:
        return bool(np.isnan(self.values).all())


@dataclass(frozen=True)
class Times:
    """Dates or durations, in two parts because one float cannot hold a date to the nanosecond."""

    kind: TimeKind
    seconds: Floats  # whole ones, or NaN
    fraction: Floats

    def take(self, rows: Ints) -> Self:
        return replace(self, seconds=self.seconds[rows], fraction=self.fraction[rows])

    def is_empty(self) -> bool:
        return bool(np.isnan(self.seconds).all())


@dataclass(frozen=True)
class Levels:
    """A categorical column, in which row i holds the category `levels[index[i]]`.

    Every entry of `levels` occurs in some row. None stands for a missing value.
    """

    index: Ints
    levels: list[Level | None]
    is_declared: bool  # categorical by its dtype
    order: Iterable[Any] = ()  # all categories of an ordered dtype, as its library gives them

    def take(self, rows: Ints) -> Self:
        used, index = np.unique(self.index[rows], return_inverse=True)
        return replace(self, index=index, levels=[self.levels[i] for i in used])

    def is_empty(self) -> bool:
        return all(level is None for level in self.levels)

    def count_filled(self) -> int:
        return int(np.array([level is not None for level in self.levels])[self.index].sum())

    def has_text(self) -> bool:
        return any(isinstance(level, str) for level in self.levels)

    def as_numbers(self) -> Numbers:
        return Numbers(np.array(self.levels, np.float64)[self.index])

    def levels_in_order(self, name: str) -> list[Level | None]:
        """All declared categories, including unused ones. Empty unless the dtype is ordered."""
        declared = read_levels(np.empty(0, np.intp), list(self.order), name, is_declared=True)
        return declared.levels if isinstance(declared, Levels) else []

    @cached_property
    def dates(self) -> Times | None:
        """The column as dates if all its values are ISO 8601 dates, and otherwise None."""
        try:
            return _as_times(self.index, [v if v is None else _parse_date(v) for v in self.levels])
        except (OverflowError, ValueError):
            return None


RawColumn = Numbers | Times | Levels


def read_array(values: Array, name: str, is_zoned: bool = False) -> RawColumn:
    if values.ndim > 1:
        raise _bad_cell(values[0], name)
    if values.dtype.kind in "biuf":
        return Numbers(values)
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: split column {name} into its two parts.")
    if values.dtype.kind in "mM":
        return _read_times(values, is_zoned)
    position: dict[Any, int] = {}
    index = []
    for cell in values.tolist():
        try:
            index.append(position.setdefault(cell, len(position)))
        except TypeError:
            raise _bad_cell(cell, name) from None
    return read_levels(np.array(index), list(position), name, is_declared=False)


def read_levels(
    index: Ints, distinct: list[Any], name: str, is_declared: bool, order: Iterable[Any] = ()
) -> RawColumn:
    """Read a column that is given as positions in a list of its distinct cells."""
    if set(map(type, distinct)) == {int}:  # as the codes of shops or products are
        return Levels(index, distinct, is_declared, order)
    levels = [(cell.strip() or None) if type(cell) is str else _plain(cell) for cell in distinct]
    others = [level for level in levels if not (level is None or isinstance(level, Level))]
    if not others:
        return Levels(index, levels, is_declared, order)

    if times := _as_times(index, levels):
        return times
    if is_declared:  # such as the intervals of pandas.cut
        return Levels(index, [None if v is None else str(v) for v in levels], True, order)
    for level in others:
        if _time_of(level) is None:
            raise _bad_cell(level, name)
    raise ValueError(
        f"Column {name} mixes times such as {others[0]!r} with values of another kind. Convert "
        "the whole column, for example with pandas.to_datetime(column, utc=True, errors='coerce')."
    )


def parse_dates(column: RawColumn) -> RawColumn:
    """Text as dates if that is what it holds, and any other column as it is."""
    return (isinstance(column, Levels) and column.dates) or column


def read_time(cell: Any) -> tuple[TimeKind, float, float] | None:
    """The kind, whole seconds and fraction of a time or an ISO date. None for any other cell."""
    try:
        return _time_of(_parse_date(cell) if type(cell) is str else cell)
    except (NotImplementedError, OverflowError, ValueError):  # pandas has years that Python lacks
        return None


def is_missing(cell: Any) -> bool:
    """None, NaN, NaT or pandas' NA, whose comparisons give NA again."""
    if cell is None:
        return True
    differs = cell != cell
    return differs is not False and differs is not np.False_


def _plain(cell: Any) -> Any:
    if is_missing(cell):
        return None
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return cell
    if isinstance(cell, bytes):
        cell = cell.decode(errors="backslashreplace")
    if isinstance(cell, str):
        return str.strip(cell) or None
    if isinstance(cell, numbers.Integral | np.bool_):
        return int(cell)
    if isinstance(cell, Decimal) and abs(cell) < 2**128 and cell == int(cell):  # as ids may be
        return int(cell)
    if isinstance(cell, numbers.Real | Decimal):
        return float(cell)
    return getattr(cell, "start_time", cell)  # of a pandas Period


def _read_times(values: Array, is_zoned: bool) -> Times:
    is_date = values.dtype.kind == "M"
    whole = values.astype("M8[s]" if is_date else "m8[s]")
    seconds = np.where(np.isnat(whole), np.nan, whole.view(np.int64))
    fraction = (values - whole.astype(values.dtype)).astype("m8[ns]") / np.timedelta64(1, "s")
    dates: TimeKind = "dates with a time zone" if is_zoned else "dates"
    return Times(dates if is_date else "durations", seconds, fraction)


def _parse_date(level: Level) -> dt.datetime:
    if not (found := ISO_DATE.fullmatch(str(level))):
        raise ValueError(level)
    return dt.datetime.fromisoformat(found[0] if found["day"] else f"{level}-01")


def _as_times(index: Ints, levels: list[Any]) -> Times | None:
    """None unless all levels that are not missing are times of one kind."""
    times = [_time_of(level) for level in levels if level is not None]
    if None in times or len(kinds := {time[0] for time in times if time}) != 1:
        return None
    parts = np.full((len(levels), 2), np.nan)
    parts[[level is not None for level in levels]] = [time[1:] for time in times if time]
    return Times(kinds.pop(), parts[index, 0], parts[index, 1])


def _time_of(cell: Any) -> tuple[TimeKind, float, float] | None:
    """The kind, whole seconds and fraction of one time object."""
    kind: TimeKind = "dates"
    if isinstance(cell, np.datetime64 | np.timedelta64):
        times = _read_times(np.array([cell]), is_zoned=False)
        return times.kind, times.seconds[0], times.fraction[0]
    if isinstance(cell, dt.datetime):
        if cell.tzinfo is not None:
            kind, cell = "dates with a time zone", cell.astimezone(dt.UTC).replace(tzinfo=None)
        span = cell - EPOCH
    elif isinstance(cell, dt.date):
        span = cell - EPOCH.date()
    elif isinstance(cell, dt.time):
        kind, span = "durations", dt.datetime.combine(EPOCH, cell, None) - EPOCH
    elif isinstance(cell, dt.timedelta):
        kind, span = "durations", cell
    else:
        return None
    nanoseconds = 1000 * span.microseconds + getattr(span, "nanoseconds", 0)
    return kind, 86400 * span.days + span.seconds, nanoseconds / 1e9


def _bad_cell(cell: Any, name: str) -> TypeError:
    return TypeError(
        f"Column {name} holds a {type(cell).__name__}, but each cell of the X argument must be "
        "a string, a number, a time or missing. Convert the column or drop it."
    )
