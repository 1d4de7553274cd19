"""The default fit of quantiles: first the centre of y, and then the spread around it.

The pinball loss tells only on which side each row lies, so boosting it learns slowly, and its
training rows make a band too narrow. A smooth loss finds the centre instead. Each quantile then
starts from a multiple of the centre's out-of-fold predictions, whose errors are those of new rows,
and a few small trees on the pinball loss learn the rest.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import ndtr, ndtri

from .._core.draws import derive_seed
from .._core.types import Floats, Ints
from .._data.constraints import resolve_rows
from .._data.dataset import Dataset
from .._data.held_out import Split
from .._data.offset import offset_of, with_offset
from .._data.relations import MOST_NEW_ID_FRACTION
from .._model.tree_models import BoostedTrees
from .._model.tree_sum import TreeSum
from .._runtime.parameters import is_auto
from ..losses._builtin import Centre, Pinball, Quantile
from ..losses._objective import Rows
from .auto import default_rate
from .booster import BoostingResult, Watcher
from .config import Draws, TreeBoostingConfig
from .scores import predicted_rows
from .search import choose_settings
from .trial import Trial

# Quantiles gain less from small steps than a mean does.
CENTRE_RATE_FACTOR, LEAST_PROGRESS = 2.3, 4e-3
SPREAD_RATE, SPREAD_LEAVES, MOST_SPREAD_ROUNDS, LEAST_SPREAD_FOLDS = 0.2, 6, 500, 4
# A leaf of the spread needs this many rows in all, and beyond its outermost quantile.
LEAST_LEAF_ROWS, LEAST_TAIL_ROWS = 50, 2.5
# Each fold also leaves out this fraction of the next fold's validation rows, up to a maximum.
TWICE_HELD_FRACTION, MOST_TWICE_HELD = 0.2, 100
STEEPEST_SLOPE = 4.0


def train_quantiles(
    given: TreeBoostingConfig,
    levels: Floats,
    data: Dataset,
    splits: list[Split],
    are_folds: bool,
    watcher: Watcher,
) -> BoostingResult:
    twice_held = _twice_held(data, splits, given.seed) if are_folds else []
    for fold, rows in enumerate(twice_held):
        splits[fold] = splits[fold]._replace(train=np.setdiff1d(splits[fold].train, rows))
    trial, candidates = choose_settings(_centre_config(given, data), data, splits, watcher)
    centre = trial.finish(splits, are_folds, watcher, is_final=False)

    rows, first = np.unique(trial.held_out_rows(), return_index=True)
    raw, data = trial.held_out().raw[0, first], _without_ids(trial.data, splits).take(rows)
    narrowing = _narrowing(trial, twice_held, rows, raw) if twice_held else 1.0
    objective = Quantile(ndtr(narrowing * ndtri(levels)) if narrowing < 1 else levels)
    objective.link = given.objective.link

    offset = 0.0 if (own := offset_of(data)) is None else own
    around = Rows(data.targets - offset, raw[None] - offset, data.weight)
    slopes = np.array([_best_slope(level, around) for level in objective.levels])
    start = offset + slopes[:, None] * around.raw
    config = replace(trial.config, objective=objective, scorer=given.scorer)
    centre = replace(centre, config=config, candidates=candidates)
    centre = replace(centre, model=_scaled(centre, slopes))
    if given.scorer is not None:
        # The scorer never saw the centre, whose losses must not be reported as scores.
        unscored = [losses._replace(validation=np.nan) for losses in centre.history]
        centre = replace(centre, history=unscored)

    n_folds = max(centre.n_folds, LEAST_SPREAD_FOLDS)
    splits = data.splitter.hold_out(1 / n_folds, n_folds, derive_seed(given.seed, Draws.SPREAD))
    if not splits or watcher.progress.is_stopped:
        return centre.shifted(objective.calibration(Rows(data.targets, start, data.weight)))
    config = _spread_config(config, given, levels, len(data))
    spread = Trial(config, with_offset(data, start), len(splits))
    # The pinball loss has gradients of about 1 where the centre's are of the size of its errors.
    joined = partial(_joined, centre, (2 * abs(around.y - around.raw).mean()) ** 2)
    spread.run(
        splits,
        "Boosting the spread",
        watcher.after_rounds(centre.model.n_stages),
        lambda history: joined(spread.average(history)),
    )
    return joined(spread.average(spread.history).shifted(objective.calibration(spread.held_out())))


def with_numeric_ids_as_new(data: Dataset, levels: Floats | None) -> Dataset:
    """For a band: validate only on new ids, if the identifier that was found is a number.

    Trees cannot tell a new number from a known one, so both get the same band. If known ids were
    validated on too, the trees would memorise them, and the band would be far too narrow for new
    ids. A column that is less clearly an identifier keeps some known ids. The median has no band.
    """
    if levels is None or (levels == 0.5).all():
        return data
    related = data.splitter.related
    if related.relations is None or related.id_column is None or data.id_column is not None:
        return data
    fraction = related.relations.new_id_fraction / MOST_NEW_ID_FRACTION
    return replace(data, related=related.with_new_ids(fraction))


def _centre_config(given: TreeBoostingConfig, data: Dataset) -> TreeBoostingConfig:
    config = replace(given, objective=Centre(), scorer=None, least_progress=LEAST_PROGRESS)
    if is_auto(given.learning_rate):
        rate = round(CENTRE_RATE_FACTOR * default_rate(len(data), data), 3)
        config = replace(config, learning_rate=rate)
    # Rows far from the centre have next to no hessian, so a penalty would keep them there.
    return replace(config, l2_regularization=0.0) if is_auto(given.l2_regularization) else config


def _spread_config(
    config: TreeBoostingConfig, given: TreeBoostingConfig, levels: Floats, n_rows: int
) -> TreeBoostingConfig:
    leaf_rows = max(LEAST_LEAF_ROWS, LEAST_TAIL_ROWS / np.minimum(levels, 1 - levels).min())
    return replace(
        config,
        seed=derive_seed(config.seed, Draws.SPREAD),
        n_estimators=MOST_SPREAD_ROUNDS,
        learning_rate=SPREAD_RATE if is_auto(given.learning_rate) else given.learning_rate,
        max_leaf_nodes=min(SPREAD_LEAVES, config.max_leaf_nodes or SPREAD_LEAVES),
        min_samples_leaf=max(
            resolve_rows(config.min_samples_leaf, n_rows), int(min(leaf_rows, n_rows / 8))
        ),
        splitter="best" if is_auto(given.splitter) else given.splitter,
        split_subsample=1.0 if is_auto(given.split_subsample) else given.split_subsample,
        category_pairs=False,  # the rows have those of the centre
        shares_one_tree=True,
        least_progress=given.least_progress,
    )


def _without_ids(data: Dataset, splits: list[Split]) -> Dataset:
    """The spread sees only whether a row's fold knew its id, since a new id needs a wider band.

    The errors of an id that was held out whole hold its effect, which the other folds have learnt.
    """
    if (column := data.splitter.related.id_column) is None:
        return data
    schema, ids = data.table_schema, data.table.column(column)
    pairs = enumerate(schema.pairs, schema.n_columns)
    blanked = [column, *(j for j, pair in pairs if column in (pair.first, pair.second))]
    vectors = {j: np.zeros_like(data.table.column(j)) for j in blanked}
    for train, test in splits if data.id_column is not None else []:
        is_new = ~np.isin(ids[test], ids[train])
        vectors[column][test] = is_new * schema.encodings[column].unknown_code
    table = replace(data.table, vectors=data.table.vectors | vectors)
    return replace(data, table=table, hides_ids=True)


def _twice_held(data: Dataset, splits: list[Split], seed: int) -> list[Ints]:
    """For each fold, some of the rows that the next holds out. Related rows stay together."""
    found = []
    for split in [*splits[1:], splits[0]] if len(splits) > 2 else []:
        fraction = min(TWICE_HELD_FRACTION, MOST_TWICE_HELD / len(split.test))
        parts = data.splitter.take(split.test).hold_out(fraction, 1, seed)
        found.append(split.test[parts[0].test if parts else slice(0)])
    return found


def _narrowing(trial: Trial, twice_held: list[Ints], rows: Ints, raw: Floats) -> float:
    """The error of the folds' average over that of one fold, which is what out-of-fold scores show.

    Where two folds have not seen a row, half their difference is error that averaging removes.
    `raw` has the out-of-fold scores of the ascending `rows`.
    """
    pairs = [own for own in zip(trial.folds, twice_held, strict=False) if len(own[1])]
    if not pairs or len(trial.folds) < len(twice_held):
        return 1.0
    twice = np.concatenate([own for _, own in pairs])
    first, y = raw[rows.searchsorted(twice)], trial.data.targets[0, twice]
    second = np.hstack(
        [
            predicted_rows(fold.result(trial.history), trial.data.take(own)).raw[0]
            for fold, own in pairs
        ]
    )
    common, apart = abs((first + second) / 2 - y).mean(), abs(first - second).mean() / 2
    if apart == 0:
        return 1.0
    removed = 2 * (1 - 1 / len(trial.folds)) / (1 + (common / apart) ** 2)
    return math.sqrt(max(1 - removed, 1 / len(trial.folds)))


def _best_slope(level: float, rows: Rows) -> float:
    """The slope of a quantile regression on the raw score. Below 0 it could break monotonicity."""
    objective = Pinball(level)

    def loss(slope: float) -> float:
        line = rows._replace(raw=slope * rows.raw)
        return objective.total_loss(
            line._replace(raw=line.raw + objective.residual_quantiles(line))
        )

    found = minimize_scalar(loss, bounds=(0, STEEPEST_SLOPE), options={"xatol": 1e-3}).x
    # Exactly 0 suits a quantile that is the same for all rows, as where most targets are zero.
    return min([1.0, 0.0, round(found, 3)], key=loss)


def _scaled(centre: BoostingResult, slopes: Floats) -> BoostedTrees:
    """The centre's model with a raw score per quantile: its own, times that quantile's slope."""
    model = centre.model
    assert isinstance(model, BoostedTrees)
    total = model.sum.with_leaf_values(model.sum.trees.leaf_value * slopes)
    total = replace(total, baseline=total.baseline * slopes)
    return replace(model, link=centre.config.objective.link, sum=total)


def _joined(centre: BoostingResult, gain_unit: float, spread: BoostingResult) -> BoostingResult:
    """Append the spread's trees in rounds of the centre's size, padded with trees of zeros."""
    first, second = centre.model, spread.model
    assert isinstance(first, BoostedTrees)
    assert isinstance(second, BoostedTrees)
    n_trees, per_round = len(second.sum.trees), first.trees_per_round
    place = np.arange(math.ceil(n_trees / per_round) * per_round)
    trees = second.sum.trees.take(place % n_trees, second.sum.features).muted(place >= n_trees)
    parts = [
        (first.sum.features, first.sum.trees),
        (second.sum.features, replace(trees, split_gain=gain_unit * trees.split_gain)),
    ]
    total = TreeSum.of(first.sum.n_columns, parts, first.sum.baseline + second.sum.baseline)
    rounds = place[::per_round] // second.trees_per_round
    model = replace(
        first, sum=total, shrinkage=np.append(first.shrinkage, second.shrinkage[rounds])
    )
    history = centre.history + [spread.history[number] for number in rounds]
    return replace(centre, model=model, history=history)
