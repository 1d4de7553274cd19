"""Native splits on a high-cardinality column, where target encoding is not enough.

A free choice among many categories fits noise. So a column gets native splits only if a sample
shows that its categories interact with another column, or affect classes or outputs that have no
target encoding of their own.
"""

import numpy as np
from scipy import sparse

from .._core.draws import uniform_draws
from .._core.types import Array, Floats, Ints
from .held_out import RelatedRows
from .relations import SIGNIFICANCE, RankedColumn, rank_columns
from .table import Table

# Fractions of the variance of y, by rank. Other columns can often explain a weak effect, so a weak
# effect gets native splits only where a validation set can judge them.
STRONG_EFFECT, WEAK_EFFECT = 0.12, 0.02
# Rarer categories all share one bin.
LEAST_ROWS_PER_LEVEL = 5
# A feature has 256 bins: one for missing values, these, and one for all other levels.
LEVELS_PER_FEATURE = 254
MOST_FEATURES = 32
# So many columns are screened as partners, and of those that pass, the best few are tested.
MOST_PARTNERS, MOST_TESTED = 1024, 3
LEAST_SCORE = 2.0  # in standard errors
# A column of numbers is cut into this many parts, unless it has few values.
N_PARTS, FEW_VALUES = 4, 12
# Several classes or outputs are tested as this many random mixtures of them.
N_MIXTURES = 4


def level_effects(
    columns: list[int],
    sample: Table,
    targets: Floats,
    n_classes: list[int] | None,
    related: RelatedRows,
    has_mean_for_each: bool,
) -> dict[int, float]:
    """For each column, the most variance that it explains beyond its target encoding."""
    if not columns:
        return {}
    y = _mixtures(targets, n_classes)
    ranked = rank_columns(sample, MOST_PARTNERS)
    partners, curves = np.array(list(ranked)), _curves(list(ranked.values()))
    people = related.with_new_ids(1).group_labels(seed=0)

    def effect(column: int) -> float:
        person = related.groups if related.is_id_column(column) else people
        rows = _independent_rows(sample.column(column), person)
        if len(rows) == 0:
            return 0.0
        level, own = np.unique_inverse(sample.column(column)[rows])[1], y[:, rows]
        whole = np.zeros_like(level)
        alone = 0.0 if has_mean_for_each else _effect_of_cells(level, whole, _centred(own, whole))
        scores = _screen(level, rows, own, curves) * (partners != column)
        best = np.argsort(-scores, kind="stable")[:MOST_TESTED]
        others = (_parts(ranked[partners[i]])[rows] for i in best if scores[i] > LEAST_SCORE)
        return max([alone, *(_interaction(level, part, own) for part in others)])

    return {column: effect(column) for column in columns}


def level_bins(counts: Floats) -> list[Floats]:
    """From the rows of each code, the lookups of the features that hold the frequent levels."""
    codes = 1 + np.argsort(-counts[1:], kind="stable")[: MOST_FEATURES * LEVELS_PER_FEATURE]
    codes, lookups = codes[counts[codes] >= LEAST_ROWS_PER_LEVEL], []
    for first in range(0, len(codes), LEVELS_PER_FEATURE):
        own = np.sort(codes[first : first + LEVELS_PER_FEATURE])
        lookup = np.full(len(counts), len(own) + 1.0)
        lookup[[0, *own]] = range(len(own) + 1)
        lookups.append(lookup)
    return lookups


def training_bins(
    lookup: Floats, codes: Ints, column: int, related: RelatedRows, seed: int, first_row: int = 0
) -> Array:
    """Some rows of an id column count as a rare category, so that trees learn about new ids."""
    bins = lookup.astype(np.uint8)[codes]
    if related.relations and related.is_id_column(column):
        is_hidden = uniform_draws(seed, first_row, len(codes)) < related.relations.new_id_fraction
        bins[is_hidden & (codes > 0)] = lookup.max()
    return bins


def _mixtures(targets: Floats, n_classes: list[int] | None) -> Floats:
    """With shape (n_mixtures, n_rows), and variance 1 in all."""
    rng = np.random.default_rng(0)
    n_mixtures = 1 if len(targets) == 1 and max(n_classes or [0]) <= 2 else N_MIXTURES
    y = np.zeros((n_mixtures, targets.shape[1]))
    for output, values in enumerate(targets):
        if n_classes is None:
            y += rng.choice([-1, 1], (n_mixtures, 1)) * RankedColumn.of(values).ranks
        else:
            y += rng.normal(size=(n_mixtures, n_classes[output]))[:, values.astype(np.intp)]
    return y / (y.var(axis=1).sum() ** 0.5 or 1)


def _curves(columns: list[RankedColumn]) -> Array:
    """A line and a parabola in each column's ranks, with variance 1: (n_rows, 2 * n_columns)."""
    curves = np.empty((len(columns), 2, len(columns[0].ranks)), np.float32)
    for (line, parabola), column in zip(curves, columns, strict=True):
        line[:], squares = column.ranks, column.ranks**2
        parabola[:] = (squares - squares.mean()) / max(squares.std(), 0.1)
    return np.ascontiguousarray(curves.reshape(2 * len(columns), -1).T)


def _screen(level: Ints, rows: Ints, y: Floats, curves: Array) -> Floats:
    """Per partner: how much the slopes of y along its curves differ between the levels.

    It is a rough score, but one product gives it for all partners.
    """
    sizes, y = np.bincount(level)[:, None], _centred(y, level)
    spread = np.zeros(curves.shape[1])
    for own in y.astype(np.float32):
        sums = sparse.csr_array((own, (level, rows)), (len(sizes), len(curves))) @ curves
        spread += ((sums - sizes * sums.sum(axis=0) / len(rows)) ** 2 / sizes).sum(axis=0)
    chi_squared = spread.reshape(-1, 2).max(axis=1) / ((y**2).sum() / len(rows) or 1)
    return (chi_squared - len(sizes)) / (2 * len(sizes) / len(y)) ** 0.5


def _parts(column: RankedColumn) -> Ints:
    """A number per row, which rows of like value share."""
    of_level = np.arange(len(column.sizes))
    if len(of_level) > FEW_VALUES and not column.is_category:
        of_level = (column.starts + column.sizes // 2) * N_PARTS // len(column.order)
    parts = np.empty(len(column.order), np.intp)
    parts[column.order] = np.repeat(of_level, column.sizes)
    return parts


def _independent_rows(codes: Ints, person: Ints | None) -> Ints:
    """One row per person and category, since related rows share their noise.

    Categories that are left with a single row are dropped.
    """
    rows = np.arange(len(codes))
    if person is not None:
        keys = np.unique_inverse(person)[1] << 32 | codes
        rows = np.sort(np.unique(keys, return_index=True)[1])
    return rows[np.bincount(codes[rows])[codes[rows]] > 1]


def _interaction(level: Ints, part: Ints, y: Floats) -> float:
    for _ in range(2):  # since the two columns may be correlated
        y = _centred(_centred(y, part), level)
    cell = level * (part.max() + 1) + part
    if cell.max() > 4 * len(cell):
        cell = np.unique_inverse(cell)[1]
    return _effect_of_cells(cell, level, y)


def _effect_of_cells(cell: Ints, stratum: Ints, y: Floats) -> float:
    """The variance that cells explain within their stratum, or 0 if it may be chance.

    That is the mean product of y for two rows of one cell, once y is centred by stratum.
    """
    squares, in_stratum = (y**2).sum(axis=0), np.bincount(stratum)[stratum]
    n_others = np.bincount(cell)[cell] - 1
    # Each row meets the others of its cell. A large stratum counts by its rows, not by its pairs.
    products = sum(own * (np.bincount(cell, own)[cell] - own) for own in y)
    by_chance = -np.bincount(stratum, squares)[stratum] / (in_stratum * (in_stratum - 1))
    excess = ((products - n_others * by_chance) / in_stratum).sum()
    variance = 2 * (squares * (np.bincount(cell, squares)[cell] - squares) / in_stratum**2).sum()
    if excess <= max(SIGNIFICANCE * abs(variance) ** 0.5, 1e-9):
        return 0.0
    return float(excess / (n_others / in_stratum).sum())


def _centred(y: Floats, group: Ints) -> Floats:
    sizes = np.bincount(group).clip(min=1)
    return np.array([own - (np.bincount(group, own) / sizes)[group] for own in y])
