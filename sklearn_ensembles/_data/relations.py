"""Finds out how the rows of a table are related: as duplicates, by an id, or by their order.

Every test reads one sample of the rows, so its cost hardly grows with the table, and a table that
is spread over a cluster gets the same answer. doc/reference/validation.md describes the rules.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.types import Array, Floats, Ints
from .cells import Levels, Times, parse_dates
from .levels import as_text
from .reading import RawTable, read_table
from .table import MAX_NATIVE_LEVELS, Table, hash_rows, hash_values, mix

# The sample is made of windows of consecutive rows.
WINDOW_ROWS = 64
LEAST_SAMPLE_ROWS = 8192
MOST_COLUMNS = 64
# Standard errors by which a statistic must exceed what independent rows would give.
SIGNIFICANCE = 4.5
# Equal rows or ids that fill more of the table than this are a common kind of row, not a group.
MOST_GROUP_FRACTION = 0.05
# Duplicates matter once they are this fraction of the rows, or of a class.
LEAST_DUPLICATE_FRACTION = 0.03
# An identifier explains this fraction of the variance of y, or more.
LEAST_ID_EFFECT = 0.2
# A value with more rows is a store or a sensor, whose rows will keep coming, more than a person.
MOST_ROWS_PER_ID = 30
# With fewer values, a column is more likely a closed list than a sample of people.
LEAST_IDS = 100
MOST_NEW_ID_FRACTION = 0.5
# The rows of one level of a sorted column lie in this many runs at least.
RUNS_PER_LEVEL = 6
# So that any usual fraction of the rows can be held out.
LEAST_RUNS = 30


@dataclass(frozen=True)
class Relations:
    """What was found. The default stands for independent rows."""

    has_duplicates: bool = False
    id_column: int | None = None
    new_id_fraction: float = 0.0  # of the ids, which are to be treated as never seen
    common_hashes: Array = field(default_factory=lambda: np.empty(0, np.uint64))  # never grouped
    run_length: int = 1  # this many consecutive rows belong together
    is_ordered: bool = False  # so that a stretch of the file does not stand for all of it


def sample_positions(n_rows: int) -> Ints:
    """The rows that `find_relations` needs: enough for some hundred scattered duplicate pairs."""
    n_windows = max(LEAST_SAMPLE_ROWS, 20 * math.isqrt(n_rows)) // WINDOW_ROWS
    if n_windows * WINDOW_ROWS >= n_rows:
        return np.arange(n_rows)
    starts = np.arange(n_windows) * (n_rows - WINDOW_ROWS) // (n_windows - 1)
    return np.unique(starts[:, None] + np.arange(WINDOW_ROWS))


def find_relations(sample: Table, y: Floats, has_classes: bool, n_rows: int) -> Relations:
    """From the `sample_positions` of a table of `n_rows`. `y` is one output, as numbers."""
    if sample.n_rows < 8 or sample.n_columns == 0:
        return Relations()
    fraction, hashes = sample.n_rows / n_rows, hash_rows(sample)
    columns, rows = rank_columns(sample), RankedColumn.of(hashes)
    has_duplicates = _are_duplicates(rows, columns, y, has_classes, fraction)
    common = [hashes[rows.is_common]] if has_duplicates else []
    if has_duplicates:  # or every column would pass for an identifier
        one_of_each = rows.order[rows.starts + np.arange(len(rows.sizes)) % rows.sizes]
        kept = np.union1d(one_of_each, np.flatnonzero(rows.is_common))
        sample, y = sample.take(kept), y[kept]
        columns = rank_columns(sample)

    target = RankedColumn.of(y)
    is_by_class = has_classes and target.is_contiguous
    run_length = 1
    if _has_serial_correlation(list(columns.values()), target, n_rows):
        # A class that comes in a few stretches needs runs enough to be spread over the folds.
        is_clumped = has_classes and target.n_stretches <= RUNS_PER_LEVEL * len(target.sizes)
        span = np.quantile(target.sizes, 0.5, method="lower") / fraction if is_clumped else n_rows
        run_length = _run_length(list(columns.values()), target.ranks, span)

    # Runs hold out whole people already, and a model cannot tell a new number from a known one.
    candidates = [j for j, column in columns.items() if column.is_category or run_length == 1]
    fractions = {
        j: _new_id_fraction(columns[j], target.ranks, has_classes, fraction) for j in candidates
    }
    id_column = max((j for j in fractions if fractions[j]), key=fractions.__getitem__, default=None)
    if id_column is not None:
        common.append(hash_values(sample.column(id_column)[columns[id_column].is_common]))
    return Relations(
        has_duplicates,
        id_column,
        0.0 if id_column is None else fractions[id_column],
        np.unique(np.concatenate([np.empty(0, np.uint64), *common])),
        run_length,
        not is_by_class and any(_drifts(column.ranks) for column in [target, *columns.values()]),
    )


class RankedColumn(NamedTuple):
    """The rows of the sample by their value in one column. Each distinct value is a level."""

    order: Ints  # of the rows, by level
    starts: Ints  # of each level in that order
    sizes: Ints
    ranks: Floats  # of each row, centred and with variance 1
    n_stretches: int  # of consecutive rows of one level
    is_category: bool
    is_time: bool
    is_sorted: bool  # either way, and with many levels
    is_evenly_spaced: bool

    @classmethod
    def of(cls, values: Array, is_category: bool = False, is_time: bool = False) -> Self:
        n_rows = len(values)
        if is_category:  # levels that are next to each other in the alphabet may be alike
            values = mix(values.astype(np.uint64))
        elif values.dtype.kind == "f":
            values = np.where(np.isnan(values), np.inf, values)
        order = values.argsort()
        ascending = values[order]
        starts = np.flatnonzero(np.append(True, ascending[1:] != ascending[:-1]))
        sizes = np.diff(starts, append=n_rows)
        if len(starts) < n_rows:  # ties go by row, whichever sort this machine has
            order = np.sort(np.repeat(starts, sizes) * n_rows + order) % n_rows
        ranks = np.empty(n_rows)
        ranks[order] = np.repeat(starts + (sizes - n_rows) / 2, sizes)
        n_stretches = 1 + np.count_nonzero(values[1:] != values[:-1])
        ranks /= ranks.std() or 1
        steps = np.diff(ranks)
        is_monotonic = (steps >= 0).all() or (steps <= 0).all()
        is_sorted = bool(is_monotonic) and len(sizes) > 2 * MAX_NATIVE_LEVELS
        is_even = is_sorted and _are_evenly_spaced(ascending[starts])
        return cls(
            order, starts, sizes, ranks, int(n_stretches), is_category, is_time, is_sorted, is_even
        )

    @property
    def is_contiguous(self) -> bool:
        """Whether values repeat, and each has its rows together, as after sorting by it."""
        return self.n_stretches <= min(1.1 * len(self.sizes), len(self.order) / 1.5)

    @property
    def has_few_levels(self) -> bool:
        return len(self.sizes) <= 2 * MAX_NATIVE_LEVELS

    @property
    def is_large(self) -> Array:
        """Per level: whether it has too many rows to be held out as one."""
        return self.sizes > max(MOST_GROUP_FRACTION * len(self.order), 10 * np.median(self.sizes))

    @property
    def is_common(self) -> Array:
        """Per row: whether its level is large."""
        is_common = np.empty(len(self.order), bool)
        is_common[self.order] = np.repeat(self.is_large, self.sizes)
        return is_common

    def rows_per_level(self, fraction: float) -> float:
        """For a typical row of the table, of which the sample is this fraction."""
        if self.is_contiguous:
            return len(self.order) / self.n_stretches
        sizes = self.sizes[~self.is_large]
        return 1 + (float(np.median(np.repeat(sizes, sizes))) - 1) / fraction

    def effect_on(self, target: Floats) -> tuple[float, float]:
        """The variance of y that lies between a level and the next, and its standard error.

        It is near zero where y changes smoothly with the column, however strongly.
        """
        levels = np.flatnonzero((self.sizes > 1) & ~self.is_large & (self.starts > 0))
        if len(levels) < MAX_NATIVE_LEVELS:
            return 0.0, np.inf
        values, sizes = target[self.order], self.sizes
        means = np.add.reduceat(values, self.starts) / sizes
        squares = np.add.reduceat(values**2, self.starts) - sizes * means**2
        # What the variance within a level adds to the squared difference of two means.
        noise = squares[levels] / (sizes[levels] - 1) * (1 / sizes[levels] + 1 / sizes[levels - 1])
        effects = ((means[levels] - means[levels - 1]) ** 2 - noise) / 2
        return effects.mean(), effects.std() / len(levels) ** 0.5


def _are_evenly_spaced(levels: Array) -> bool:
    """Most of them: a series may skip weekends."""
    gaps = np.diff(levels[np.isfinite(levels)] / 2)
    return bool(np.isclose(gaps, np.median(gaps), rtol=0.01, atol=0).mean() > 0.7)


def rank_columns(sample: Table, most: int = MOST_COLUMNS) -> dict[int, RankedColumn]:
    """Of a wide table, the categories and times and then the columns with the fewest zeros."""
    chosen = np.arange(sample.n_columns)
    if sample.n_columns > most:
        priority = sample.count_nonzero()
        priority[[*sample.category_columns, *sample.time_columns]] += sample.n_rows
        chosen = np.sort(np.argsort(-priority, kind="stable")[:most])
    return {
        j: RankedColumn.of(sample.column(j), j in sample.category_columns, j in sample.time_columns)
        for j in chosen.tolist()
    }


def _are_duplicates(
    rows: RankedColumn,
    columns: dict[int, RankedColumn],
    y: Floats,
    has_classes: bool,
    fraction: float,
) -> bool:
    """Whether equal rows are duplicates, and not independent draws from a few kinds of row."""
    n_rows, n_distinct = len(y), len(rows.sizes)
    is_repeated = (rows.sizes > 1) & ~rows.is_large
    first, sizes = rows.starts[is_repeated], rows.sizes[is_repeated]
    if len(first) < 3:
        return False
    labels = y.astype(np.intp) if has_classes else np.zeros(n_rows, np.intp)
    totals = np.bincount(labels)
    n_repeated = np.bincount(labels[rows.order[first]], sizes, len(totals))
    if not (n_repeated > LEAST_DUPLICATE_FRACTION * fraction * np.maximum(totals, 100)).any():
        return False

    most_levels = max((len(c.sizes) for c in columns.values() if c.is_category), default=0)
    is_lookup_table = n_distinct < 30 or len(columns) < 4 or 2 * most_levels > n_distinct
    if is_lookup_table and n_rows > 5 * n_distinct:
        return False
    chance = math.prod(map(_chance_of_a_match, columns.values()))
    if -math.expm1(-n_rows * chance) > 0.75 * sizes.sum() / n_rows:
        return False
    # Duplicates have one target, where independent draws have their noise.
    differs = y[rows.order[first]] != y[rows.order[first + sizes - 1]]
    return bool(differs.mean() <= 0.2 * (1 - _chance_of_a_match(RankedColumn.of(y))))


def _chance_of_a_match(column: RankedColumn) -> float:
    """The probability that two different rows have the same value."""
    n_rows = len(column.order)
    return float(column.sizes @ (column.sizes - 1)) / (n_rows * (n_rows - 1))


def _has_serial_correlation(columns: list[RankedColumn], target: RankedColumn, n_rows: int) -> bool:
    """Whether adjacent rows are alike, and not just because of how the table is sorted."""
    evidence = [*columns, target]
    if not any(column.is_time for column in columns):
        if math.prod(len(column.sizes) for column in columns) <= n_rows:  # a grid, or one column
            return False
        # y may be any curve of the column that it is sorted by, unless that only counts the rows.
        if any(c.is_sorted and (len(columns) < 4 or not c.is_evenly_spaced) for c in columns):
            evidence = columns
    # A file that is sorted by class, or by a few stores, is in no order within them.
    return any(
        _is_autocorrelated(column)
        for column in evidence
        if column.is_time or not (column.is_contiguous and column.has_few_levels)
    )


def _is_autocorrelated(column: RankedColumn) -> bool:
    """Whether a row is more like the rows beside it than like those a little further off.

    Second differences do not see a smooth trend, so sorting by a number is no sign of this.
    """
    ranks, lag = column.ranks, max(16, len(column.ranks) // 50)
    if len(ranks) < 4 * lag:
        return False
    if column.is_time and np.mean(np.diff(ranks) >= 0) > 0.95:
        return True
    own, end = ranks[lag:-lag], len(ranks) - lag
    near, far = (
        (ranks[lag - step : end - step] + ranks[lag + step : end + step] - 2 * own) ** 2 / 6
        for step in (1, lag)
    )
    gain = far - near
    # Overlapping differences are correlated, which widens the error.
    error = 1.3 * gain.std() / len(gain) ** 0.5
    return bool(gain.mean() > max(0.01, 0.1 * far.mean(), SIGNIFICANCE * error))


def _run_length(columns: list[RankedColumn], target: Floats, n_rows: float) -> int:
    """The run length. It is short if the file is sorted by a store, which every fold needs."""
    length = min(n_rows**0.6, n_rows / LEAST_RUNS)
    for column in columns:
        if not column.is_contiguous or column.is_time:
            continue
        rows_per_level = column.rows_per_level(1.0)
        is_store = rows_per_level > MOST_ROWS_PER_ID and (
            column.has_few_levels or column.effect_on(target)[0] > LEAST_ID_EFFECT
        )
        if column.is_category or is_store:
            length = min(length, rows_per_level / RUNS_PER_LEVEL)
    return max(1, int(length))


def _new_id_fraction(
    column: RankedColumn, target: Floats, has_classes: bool, fraction: float
) -> float:
    """The fraction of ids to treat as new, which is zero unless the column is an identifier.

    It grows with the variance that the ids explain, and shrinks with their number of rows. New rows
    may bring new ids or known ones, and a fit cannot tell which, so it prepares for both.
    """
    n_repeated = column.sizes[(column.sizes > 1) & ~column.is_large].sum()
    if n_repeated < 0.3 * fraction * len(target):
        return 0.0
    effect, error = column.effect_on(target)
    if effect < max(LEAST_ID_EFFECT, SIGNIFICANCE * error):
        return 0.0
    rows_per_level = column.rows_per_level(fraction)
    n_levels = len(target) / fraction / rows_per_level
    likeness = np.clip(
        [2 - 2 * rows_per_level / MOST_ROWS_PER_ID, n_levels / LEAST_IDS], 0, 1
    ).prod()
    is_constant = np.count_nonzero(np.diff(target[column.order])) < 1.1 * len(column.sizes)
    if is_constant and column.is_category and has_classes:  # or nothing else would be learnt
        likeness = 1
    return float(MOST_NEW_ID_FRACTION * min(1, effect / (2 * LEAST_ID_EFFECT)) * likeness)


def _drifts(ranks: Floats) -> bool:
    """Whether a column differs between the fifths of the file: a chi-squared test at 1e-5."""
    return bool(sum(part.sum() ** 2 / len(part) for part in np.array_split(ranks, 5)) > 28)


def skim_table(X: Any, n_rows: int, rows: Ints | None) -> Table:
    """Some rows of X, or all. It has no columns if its cells are not ours to read."""
    table = Table(n_rows, 0, None, {})
    if isinstance(X, list | tuple) and isinstance(X[0], str):  # documents
        X = np.array(X, object)
    if getattr(X, "ndim", 2) != 2 and isinstance(X, np.ndarray):  # such as images
        X = X.reshape(n_rows, -1)
    elif hasattr(X, "to_frame"):
        X = X.to_frame()
    # Anything else may be a data set that loads its rows one by one.
    if hasattr(X, "shape") or isinstance(X, list | tuple):
        # Only the members may reject X.
        with suppress(OverflowError, TypeError, ValueError, RuntimeError):
            table = _encode(read_table(X))
    return table if rows is None else table.take(rows)


def _encode(raw: RawTable) -> Table:
    vectors: dict[int, Array] = {}
    categories, dates = set(), set()
    for j, column in enumerate(map(parse_dates, raw.columns)):
        if isinstance(column, Times):
            vectors[j] = column.seconds + column.fraction
            dates |= set() if column.kind == "durations" else {j}
        elif not isinstance(column, Levels):
            vectors[j] = column.values
        elif column.is_declared or column.has_text():
            # Objects, since text of one width would take the room of the longest for each.
            texts = np.array(["" if v is None else as_text(v) for v in column.levels], object)
            vectors[j] = np.unique_inverse(texts)[1][column.index]
            categories.add(j)
        else:
            vectors[j] = column.as_numbers().values
    return Table(
        raw.n_rows, raw.n_columns, raw.matrix, vectors, frozenset(categories), frozenset(dates)
    )
