"""Grows a forest, and then learns from the rows that each tree did not see."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import r2_score

from .._core.types import Floats, Ints
from .._data.dataset import Dataset, signature_of
from .._data.held_out import sample_by_class
from .._members.aggregation import (
    MeanAggregator,
    Prediction,
    combine,
    covered_rows,
    score_out_of_bag,
)
from .._members.sampling import RowSampler
from .._model.tree_models import FRACTION_DECIMALS, mean_link
from .._model.tree_sum import TreeSum
from .._runtime.environment import count_threads
from .._runtime.parameters import check_growth
from .._runtime.progress import Progress
from .._trees.builder import TreeConfig
from ..losses._links import FractionLink, Link
from .calibration import MOST_CALIBRATION_ROWS, fit_calibration
from .growing import ForestGrower, ForestTree
from .model import Forest, StoredTargets, TreeSamples, fingerprint_of
from .quantiles import MOST_COVERAGE_ROWS, OutOfBag, QuantileRule, choose_rule

LEAST_ROWS_FOR_OWN_RULES = 50


@dataclass(frozen=True)
class ForestConfig:
    tree: TreeConfig
    seed: int
    n_estimators: int
    bootstrap: bool
    max_samples: float | None
    oob_score: Any  # whether to, or the metric
    n_jobs: int | None
    class_weight: Any = None
    calibrate: bool = False
    store_targets: bool = False


class ForestResult(NamedTuple):
    model: Forest
    oob_raw: Floats | None = None  # the raw scores of the rows of X, or NaN
    oob_scores: Floats | None = None  # after each tree


def train_forest(
    config: ForestConfig, data: Dataset, earlier: Forest | None, progress: Progress
) -> ForestResult:
    data = data.with_related_rows()
    samples = _plan_samples(config, data, 0 if earlier is None else earlier.n_stages)
    needs_bootstrapped = not samples.leaves_rows_out or bool(earlier and earlier.bootstrapped)
    finish = _finish_with_bootstrapped if config.store_targets and needs_bootstrapped else _finish
    result_of = partial(finish, config, data, earlier, samples)
    if not samples.trees:
        return result_of([])
    config.tree.check(data)
    balances = config.class_weight == "balanced_subsample"
    grower = ForestGrower(
        config.tree, samples, data, balances, config.store_targets and not needs_bootstrapped
    )
    trees, n_trees = grower.grow_all(config.n_jobs), len(samples.trees)
    return result_of(progress.collect("Growing trees", "tree", trees, n_trees, result_of=result_of))


def _plan_samples(config: ForestConfig, data: Dataset, n_earlier: int) -> TreeSamples:
    check_growth(config.n_estimators, n_earlier, "trees", stacklevel=5)
    sampler = RowSampler.of(
        len(data),
        config.max_samples,
        replace=config.bootstrap,
        weight=data.weight,
        related=data.related,
        seed=config.seed,
    )
    samples = TreeSamples(
        n_earlier, config.n_estimators, config.seed, sampler, data.rows, fingerprint_of(data)
    )
    if config.oob_score and not samples.leaves_rows_out:
        raise ValueError(
            "oob_score needs out-of-bag rows, but every tree trains on all rows. Set "
            "bootstrap=True, or max_samples below the number of rows."
        )
    return samples


def _finish(
    config: ForestConfig,
    data: Dataset,
    earlier: Forest | None,
    samples: TreeSamples,
    grown: list[ForestTree],
) -> ForestResult:
    """Add the grown trees, then fit the calibration and quantile rules and score out of bag.

    After a callback has stopped the fit, there are fewer trees than planned.
    """
    samples = replace(samples, end_tree=samples.first_tree + len(grown))
    if config.store_targets:
        leaves = [one.leaves for one in grown if one.leaves is not None]
        samples = replace(samples, stored=StoredTargets(data.targets.copy(), data.weight, leaves))
    parts, link = [(one.features, one.tree) for one in grown], mean_link(data.classes)
    if earlier is None:
        trees = TreeSum.of(data.table.n_columns, parts)
        forest = Forest(**signature_of(data), link=link, sum=trees, samples=[samples])
    elif grown:
        forest = replace(
            earlier, sum=earlier.sum.extended(parts), samples=[*earlier.samples, samples]
        )
    else:
        forest = earlier

    n_threads = count_threads(config.n_jobs)
    if config.calibrate and samples.leaves_rows_out:
        n_voting = sum(len(own.trees) for own in forest.samples_on(data))
        # A few new trees do not represent the whole forest, so the old calibration then stays.
        link = forest.link
        if 2 * n_voting >= forest.n_stages:
            link = _calibrated_link(forest, data, config.seed, n_threads)
    forest = replace(forest, link=link, bootstrapped=None if grown else forest.bootstrapped)
    if forest.has_targets and grown:
        forest = _with_quantile_rules(forest, data, config.seed, n_threads)
    if not config.oob_score:
        return ForestResult(forest)
    return ForestResult(forest, *_score(forest, data, config.oob_score, n_threads))


def _finish_with_bootstrapped(
    config: ForestConfig,
    data: Dataset,
    earlier: Forest | None,
    samples: TreeSamples,
    grown: list[ForestTree],
) -> ForestResult:
    """Quantiles need rows out of bag, so a second forest of as many trees gives them."""
    result = _finish(replace(config, store_targets=False), data, earlier, samples, grown)
    if not grown:
        return result
    own = replace(
        config,
        n_estimators=result.model.n_stages,
        bootstrap=True,
        max_samples=None,
        oob_score=False,
    )
    second = train_forest(own, data, earlier and earlier.bootstrapped, Progress()).model
    return result._replace(model=replace(result.model, bootstrapped=second))


def _out_of_bag(
    forest: Forest, data: Dataset, rows: Ints | None, n_threads: int
) -> Iterator[list[Prediction]]:
    """Each tree's predictions for its out-of-bag rows among `rows` (ascending; None for all)."""
    table = data.table if rows is None else data.table.take(rows)
    place = np.full(len(data), -1)
    place[slice(None) if rows is None else rows] = np.arange(table.n_rows)
    samples_of = {tree: own for own in forest.samples_on(data) for tree in own.trees}
    for tree, values in enumerate(forest.sum.outputs_by_tree(table.view(), n_threads)):
        if tree not in samples_of:
            yield []
            continue
        left_out = place[samples_of[tree].out_of_bag(tree)]
        left_out = left_out[left_out >= 0]
        yield [Prediction(values[left_out], rows=left_out)]


def _calibrated_link(forest: Forest, data: Dataset, seed: int, n_threads: int) -> Link:
    sample, n_rows = sample_by_class(data.encoded_y, MOST_CALIBRATION_ROWS, seed)
    means = combine(chain.from_iterable(_out_of_bag(forest, data, sample, n_threads)), len(sample))
    covered = covered_rows(means)
    rows, n_rows = sample[covered], n_rows[covered]
    weight = n_rows if data.weight is None else n_rows * data.weight[rows]
    # Users judge it without the weights too, and on known ids or new ones alone.
    is_new = data.splitter.related.take(rows).has_new_id(seed)
    checks = np.array([n_rows, n_rows * is_new, n_rows * ~is_new])
    fractions = forest.by_output(np.ascontiguousarray(means[covered].T).round(FRACTION_DECIMALS))
    outputs = zip(fractions, data.targets[:, rows].astype(np.intp), strict=True)
    calibration = np.array([fit_calibration(*own, weight, checks) for own in outputs])
    return FractionLink(FRACTION_DECIMALS, calibration)


def _with_quantile_rules(forest: Forest, data: Dataset, seed: int, n_threads: int) -> Forest:
    """Known ids need a far narrower band than new ones, so each kind gets its own rules."""
    means = combine(chain.from_iterable(_out_of_bag(forest, data, None, n_threads)), len(data))
    rules_on = partial(_quantile_rules, forest, data, seed=seed, n_threads=n_threads)
    column, is_new = data.id_column, data.splitter.related.has_new_id(seed)
    if column is not None:
        ids = data.table.column(column)
        is_new = is_new | (np.bincount(ids)[ids] == 1)
    if column is None or min(is_new.sum(), (~is_new).sum()) < LEAST_ROWS_FOR_OWN_RULES:
        return replace(forest, quantile_rules=rules_on(means), id_column=None)
    known, new = (rules_on(np.where(own[:, None], means, np.nan)) for own in (~is_new, is_new))
    return replace(forest, quantile_rules=known, id_column=column, rules_for_new_ids=new)


def _quantile_rules(
    forest: Forest, data: Dataset, means: Floats, seed: int, n_threads: int
) -> list[QuantileRule]:
    """From the rows whose out-of-bag `means` are not NaN."""
    rows = np.random.default_rng(seed).permutation(covered_rows(means))[:MOST_COVERAGE_ROWS]
    if len(rows) == 0:
        return [QuantileRule()] * data.n_outputs
    reached = forest.sum.find_leaves(data.table.take(rows).view(), n_threads)
    leaves, own_samples = np.full(reached.shape, -1), forest.samples_on(data)
    for samples in own_samples:
        for tree in samples.trees:
            is_out = np.isin(rows, samples.out_of_bag(tree), kind="table")
            leaves[is_out, tree] = reached[is_out, tree]

    (in_bag, stored), rules = forest.stored_rows(), []
    weight = np.ones(len(rows)) if data.weight is None else data.weight[rows]
    for y, own, all_y in zip(data.targets, means.T, stored, strict=True):
        errors = np.nan_to_num(y - own) if len(own_samples) == len(forest.samples) else None
        out_of_bag = OutOfBag(leaves, own[rows], y[rows], weight)
        rules.append(choose_rule(forest.sum.trees, in_bag, all_y, errors, out_of_bag, n_threads))
    return rules


def _score(forest: Forest, data: Dataset, metric: Any, n_threads: int) -> tuple[Floats, Floats]:
    def score(means: Floats, rows: Ints) -> float:
        if callable(metric):
            return metric(data.y[rows], forest.predictions(means.T))
        if data.classes is None:
            return r2_score(data.targets[:, rows].T, means)
        fractions = forest.by_output(means.T.round(FRACTION_DECIMALS))
        predicted = [own.argmax(axis=0) for own in fractions]
        return float((data.targets[:, rows] == predicted).all(axis=0).mean())

    aggregator = MeanAggregator((len(data), len(forest.sum.baseline)))
    means, curve = score_out_of_bag(_out_of_bag(forest, data, None, n_threads), aggregator, score)
    for_given_rows = np.full((data.n_given, means.shape[1]), np.nan)
    for_given_rows[slice(None) if data.rows is None else data.rows] = means
    return for_given_rows.T, curve
