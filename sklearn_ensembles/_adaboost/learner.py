"""Runs AdaBoost on our trees or on any estimator, stops it early, and finds its temperature."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from .._core.draws import derive_seed
from .._core.types import Array, Floats, Ints
from .._data.binning import BinnedData
from .._data.dataset import Dataset, signature_of
from .._data.held_out import nothing_to_hold_out, sample_by_class
from .._data.rows import take_rows
from .._data.table import Table
from .._data.targets import one_class_error
from .._members.aggregation import Prediction
from .._members.fitting import SEED_LIMIT, Task, fit_member
from .._members.libraries import takes_weights
from .._members.member import Member
from .._members.sampling import RowSampler
from .._model.member_models import VotingMembers, prediction_of
from .._model.tree_models import VotingTrees, adaboost_aggregator, leaf_predictions
from .._model.tree_sum import TreeSum
from .._model.trees import Trees
from .._runtime.environment import count_threads
from .._runtime.parameters import is_auto
from .._runtime.progress import Progress
from .._runtime.stopping import EarlyStopping
from .._trees.builder import TreeBuilder, TreeConfig
from ..losses._links import Link, VoteLink
from .algorithm import Round, WeightUpdate, adaboost_rounds

# Calibration fits an extra model on at most so many rows, and validates on this fraction.
CALIBRATION_FRACTION = 0.25
MOST_CALIBRATION_ROWS = 8_000
# Small tables get up to four such fits, to have this many validation rows in all.
WANTED_ROWS = 100


@dataclass(frozen=True)
class AdaBoostConfig:
    seed: int
    estimator: Any  # None for our trees
    n_estimators: int
    learning_rate: float
    max_depth: Any
    max_bins: int
    resample: bool | str
    n_iter_no_change: int | None
    validation_fraction: float
    tol: float
    n_jobs: int | None
    loss: str = "miss"
    calibrate: bool = False


class AdaBoostResult(NamedTuple):
    model: VotingTrees | VotingMembers
    errors: Floats
    validation_errors: list[float]
    max_depth: int | None  # of our trees


def train_adaboost(config: AdaBoostConfig, data: Dataset, progress: Progress) -> AdaBoostResult:
    if data.classes is not None and len(data.classes) < 2:
        raise one_class_error(data.classes)
    if config.n_iter_no_change is not None or config.calibrate:
        data = data.with_related_rows()
    depth = _default_depth(data) if config.max_depth == "auto" else config.max_depth
    result = _boost(config, depth, data, progress)
    if not config.calibrate:
        return result
    temperature = _find_temperature(config, depth, data, result.model.weights, progress)
    link = VoteLink(result.model.weights, temperature)
    return result._replace(model=replace(result.model, link=link))


def _default_depth(data: Dataset) -> int:
    if data.classes is None:
        return max(3, len(data).bit_length() - 2)
    for_classes = 2 + 2 * (len(data.classes) - 2).bit_length()
    return min(for_classes, max(2, len(data).bit_length() - 4))


def _boost(
    config: AdaBoostConfig, depth: int | None, data: Dataset, progress: Progress
) -> AdaBoostResult:
    train, validation, stopping, loss_name = data, None, None, "member's error"
    if config.n_iter_no_change is not None:
        if not (splits := data.splitter.hold_out(config.validation_fraction, 1, config.seed)):
            raise nothing_to_hold_out("n_iter_no_change")
        train, validation = map(data.take, splits[0])
        stopping, loss_name = EarlyStopping(config.n_iter_no_change, config.tol), "validation error"
        aggregator = adaboost_aggregator(len(validation), data.classes)
    learner, rounds = _start(config, depth, train, validation, config.seed)
    kept: list[Round] = []
    curve: list[float] = []

    def result(n_rounds: int | None = None) -> AdaBoostResult:
        members, weights, errors, _ = zip(*kept[:n_rounds], strict=True)
        link = Link() if data.classes is None else VoteLink(np.array(weights))
        model = learner.model(list(members), weights=np.array(weights), link=link)
        return AdaBoostResult(model, np.array(errors), curve[:n_rounds], depth)

    with progress.stage("Boosting", "round", config.n_estimators, loss_name, stopping) as stage:
        for done in stage.follow(rounds):
            kept.append(done)
            loss, is_done = done.error, done.is_last
            if validation is not None and stopping is not None:
                aggregator.add(Prediction(learner.predict_validation(done.member), done.weight))
                curve.append(loss := _mean_error(aggregator.result(), validation))
                is_done |= stopping.should_stop(loss)
            if stage.end_step(loss, result) or is_done:
                break
    return result(None if stopping is None else stopping.best_round)


def _mean_error(combined: Floats, data: Dataset) -> float:
    y = data.targets[0]
    errors = (combined - y) ** 2 if data.classes is None else combined.argmax(axis=1) != y
    return np.average(errors, weights=data.weight)


def _start(
    config: AdaBoostConfig, depth: int | None, train: Dataset, validation: Dataset | None, seed: int
) -> tuple["TreeLearner | MemberLearner", Iterator[Round]]:
    is_ours, is_automatic = config.estimator is None, is_auto(config.resample)
    learner: TreeLearner | MemberLearner
    if is_ours:
        criterion = "squared_error" if train.classes is None else "gini"
        tree = TreeConfig(criterion, config.max_bins, max_depth=depth)
        learner = TreeLearner(tree, train, validation, seed, count_threads(config.n_jobs))
    else:
        learner = MemberLearner(config.estimator, train, validation)

    def may_have_memorised(perfect_member: Any) -> bool:
        """False for a classifier that the user chose: as in the textbook, it ends the fit."""
        is_chosen = train.classes is not None and not (is_ours and config.max_depth == "auto")
        return is_automatic and not is_chosen and (not is_ours or len(perfect_member.leaf_rows) > 4)

    resample = not (is_ours or takes_weights(config.estimator)) if is_automatic else config.resample
    n_classes = 2 if train.classes is None else len(train.classes)
    update = WeightUpdate(
        config.loss, n_classes, config.learning_rate, bool(resample), may_have_memorised
    )
    return learner, adaboost_rounds(learner, update, train.targets[0], train.weight, seed)


class TreeLearner:
    """Our trees, on rows that are binned once."""

    def __init__(
        self,
        config: TreeConfig,
        train: Dataset,
        validation: Dataset | None,
        seed: int,
        n_threads: int,
    ) -> None:
        self._train, self._n_threads = train, n_threads
        self._validation = (validation or train).table
        self._binned = BinnedData(train, config.max_bins, seed, n_threads)
        self._builder = TreeBuilder(config, train, self._binned, n_threads)

    def fit(self, weight: Floats, resample: bool, seed: int) -> tuple[Trees, Array]:
        if not resample:
            tree, leaves = self._builder.grow(weight, seed)
            return tree, leaf_predictions(tree.leaf_value, self._train.classes).take(leaves)
        tree, _ = self._builder.grow(_bootstrap(weight, seed).astype(np.float64), seed)
        as_trained = self._sum([tree]).as_trained(self._binned.layout)
        return tree, self._predict(as_trained, self._binned.table)

    def predict_validation(self, member: Trees) -> Array:
        return self._predict(self._sum([member]), self._validation)

    def model(self, trees: list[Trees], **others: Any) -> VotingTrees:
        return VotingTrees(**signature_of(self._train), sum=self._sum(trees), **others)

    def _sum(self, trees: list[Trees]) -> TreeSum:
        parts = [(self._binned.features, tree) for tree in trees]
        return TreeSum.of(self._train.table.n_columns, parts)

    def _predict(self, tree: TreeSum, table: Table) -> Array:
        leaves = tree.find_leaves(table.view(), self._n_threads)[:, 0]
        return leaf_predictions(tree.trees.leaf_value, self._train.classes)[leaves]


class MemberLearner:
    """Any other estimator."""

    def __init__(self, estimator: Any, train: Dataset, validation: Dataset | None) -> None:
        self._estimator, self._train, self._n_fitted = estimator, train, 0
        self._X = take_rows(train.X, train.rows)
        self._validation = None if validation is None else take_rows(validation.X, validation.rows)

    def fit(self, weight: Floats, resample: bool, seed: int) -> tuple[Member, Array]:
        name, classes = str(self._n_fitted), self._train.classes
        task = Task(name, self._estimator, seed=seed % SEED_LIMIT, overwrites_seeds=True)
        task = (
            task.on_sample(_bootstrap(weight, seed)) if resample else replace(task, weight=weight)
        )
        member = fit_member(task, self._X, self._train.y, classes)
        self._n_fitted += 1
        return member, prediction_of(member, self._X, classes)

    def predict_validation(self, member: Member) -> Array:
        return prediction_of(member, self._validation, self._train.classes)

    def model(self, members: list[Member], **others: Any) -> VotingMembers:
        return VotingMembers(**signature_of(self._train), members=members, **others)


def _bootstrap(weight: Floats, seed: int) -> Ints:
    return RowSampler.of(len(weight), weight=weight).draw(seed % 2**32)


def _find_temperature(
    config: AdaBoostConfig, depth: int | None, data: Dataset, weights: Floats, progress: Progress
) -> float:
    """Members overfit their training rows, so the temperature comes from extra fits."""
    seed, codes = derive_seed(config.seed, 2), data.encoded_y
    fraction = min(1.0, MOST_CALIBRATION_ROWS / len(data))

    def calibration_fit(train: Ints, test: Ints) -> tuple[Floats, Ints, Floats]:
        """The votes, classes and weights of the validation rows."""
        sample, weight = sample_by_class(codes[test], math.ceil(fraction * len(test)), seed)
        train, test = _thin(train, codes, fraction, seed), test[sample]
        learner, rounds = _start(config, depth, data.take(train), data.take(test), seed)
        votes, total = adaboost_aggregator(len(test), data.classes), 0.0
        # It cannot be stopped: the temperature of fewer rounds would not suit the model.
        with progress.stage("Calibrating", "side round", len(weights)) as stage:
            for done in stage.follow(rounds):
                votes.add(Prediction(learner.predict_validation(done.member), done.weight))
                total += abs(done.weight)
                stage.end_step()
                if done.is_last:
                    break
        weight = weight if data.weight is None else weight * data.weight[test]
        # On few rows a perfect member may end one fit and not another, so their scales differ.
        return votes.result() * (abs(weights).sum() / total), codes[test], weight

    n_splits = min(4, math.ceil(WANTED_ROWS / (CALIBRATION_FRACTION * len(data))))
    try:
        found = [
            calibration_fit(*split)
            for split in data.splitter.hold_out(CALIBRATION_FRACTION, n_splits, seed)
        ]
    except ValueError as error:
        error.add_note(
            "This happened in the extra fit that calibrates the probabilities, which uses fewer "
            "rows. Set calibrate=False to skip it."
        )
        raise
    return fit_temperature(*map(np.concatenate, zip(*found, strict=True))) if found else 1.0


def _thin(rows: Ints, codes: Ints, fraction: float, seed: int) -> Ints:
    """A random `fraction` of each class's rows, rounded up."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    shuffled = shuffled[np.argsort(codes[shuffled], kind="stable")]
    counts = np.bincount(codes[rows])
    place = np.arange(len(rows)) - np.repeat(counts.cumsum() - counts, counts)
    return np.sort(shuffled[place < fraction * np.repeat(counts, counts)])


def fit_temperature(votes: Floats, codes: Ints, weight: Floats) -> float:
    """The temperature of lowest log loss on validation `votes`, of shape (n_rows, n_classes).

    The labels are smoothed by one row's worth, or flawless votes would call for a temperature of 0.
    """
    n_rows, n_classes = votes.shape
    wanted = np.full(votes.shape, 1 / (n_classes * (n_rows + 1)))
    wanted[np.arange(n_rows), codes] += n_rows / (n_rows + 1)
    wanted *= weight[:, None] / weight.mean()
    # The search is over multiples of the votes' usual spread, whatever the learning rate.
    spread = np.ptp(votes, axis=1).mean() or 1.0

    def loss(log_ratio: float) -> float:
        return -(wanted * log_softmax(votes / (spread * np.exp(log_ratio)), axis=1)).sum()

    found = minimize_scalar(loss, bounds=(-6, 6), method="bounded", options={"xatol": 1e-7})
    return float(spread * np.exp(round(found.x, 3)))
