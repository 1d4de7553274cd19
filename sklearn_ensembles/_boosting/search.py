"""Boosts one candidate on several folds side by side, and compares candidates that way."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
from scipy.special import ndtr

from .._core.draws import derive_seed
from .._core.types import Ints
from .._data.dataset import Dataset, signature_of
from .._data.held_out import Split
from .._data.native_splits import WEAK_EFFECT
from .._data.target_encoding import native_columns, with_pairs
from .._model.tree_models import BoostedTrees
from .._model.tree_sum import TreeSum
from .._runtime.parallel import map_on_threads
from .._runtime.parameters import is_auto
from ..losses._objective import Rows
from .auto import (
    Settings,
    Size,
    candidate_configs,
    chosen_settings,
    scaled_down,
    search_patience,
    stopping_rule,
)
from .booster import Booster, BoostingResult, Watcher, boost, take_rounds
from .config import Draws, TreeBoostingConfig
from .scores import predicted_rows, rows_of
from .stopping import RoundLosses, best_so_far, scored
from .tree_booster import TreeBooster

# Candidates are compared on so many folds, and on as many more each time that a wrong choice is
# expected to cost over this fraction of the loss.
COMPARED_FOLDS, MOST_COST_OF_DOUBT = 2, 0.006
# Small trees gain little from threads, so folds up to this size get a thread each.
MOST_ROWS_SIDE_BY_SIDE = 100_000
# Each fold copies its rows to bin them, so only those of a small table start at once.
MOST_CELLS_AT_ONCE = 2_000_000
# Pairs and native splits make a model larger and slower, so they must lower the loss this much.
LARGER_MUST_GAIN = 0.01
# Folds advance this many trees at a time, so that starting threads costs little.
TREES_PER_STEP = 24
# A scorer costs as much as several rounds, so it is called this often within the patience.
SCORINGS_PER_PATIENCE = 5


class Trial:
    """One candidate on some of the splits."""

    def __init__(self, config: TreeBoostingConfig, data: Dataset, n_folds: int) -> None:
        """It will have at most `n_folds`, which share the threads."""
        is_small = len(data) <= MOST_ROWS_SIDE_BY_SIDE
        self.n_side_by_side = min(n_folds, config.n_threads) if is_small else 1
        self.config, self.data = config, with_pairs(data) if config.has_pairs else data
        self.folds: list[TreeBooster] = []
        self.history: list[RoundLosses] = []  # the folds' mean, up to the best round
        self._splits: list[Split] = []

    @property
    def loss(self) -> float:
        """For outputs that stop apart it is a geometric mean, so that units do not matter."""
        least = best_so_far(self.history)[-1]
        return least[0] if len(least) == 1 else np.exp(np.log(least + 1e-300).mean())

    @property
    def is_scored(self) -> bool:
        return self.config.scorer is not None

    def held_out(self) -> Rows:
        """The `held_out_rows`, with the raw scores of their fold at the best round."""
        folds = zip(self.folds, self._splits, strict=True)
        raw = [
            predicted_rows(fold.result(self.history), self.data.take(split.test)).raw
            for fold, split in folds
        ]
        return rows_of(self.data.take(self.held_out_rows()), self.config.objective, np.hstack(raw))

    def run(
        self,
        splits: list[Split],
        title: str,
        watcher: Watcher,
        result_of: Callable[[list[RoundLosses]], BoostingResult] | None = None,
        ahead: Sequence[TreeBooster] = (),
    ) -> None:
        """Folds that have run before go on from where they are, unless a scorer needs them all.

        The folds `ahead`, which will be needed later, keep pace on the threads that are spare.
        """
        if self.is_scored:
            self.folds, self._splits = [], []
        self.start_folds(splits)
        stopping = stopping_rule(self.config, self.data, self._first_losses)
        interval = search_patience(self.config) // SCORINGS_PER_PATIENCE
        step = interval if self.is_scored else TREES_PER_STEP // self.folds[0].members_per_round
        # Never ahead of someone who watches, and who can then time the rounds.
        step = 1 if watcher.progress.is_watched else max(1, step)
        rounds = self._mean_losses(step, ahead)
        if self.config.scorer is not None:
            score = self.config.scorer(self.data.take(self.held_out_rows()))
            held_out = [fold.validation_raw for fold in self.folds]
            rounds = scored(rounds, lambda: score(np.hstack(held_out)), interval)
        numbers = range(self.config.n_estimators)
        self.history = take_rounds(
            rounds, numbers, title, watcher, stopping, result_of, self.is_scored
        )

    def finish(
        self, splits: list[Split], are_folds: bool, watcher: Watcher, is_final: bool = True
    ) -> BoostingResult:
        """Boost it on all splits, and give the model of all rows."""
        progress = watcher.progress
        if are_folds:
            if not progress.is_stopped:
                title = "Boosting" if len(splits) == 1 else f"Boosting {len(splits)} folds"
                self.run(splits, title, watcher, self.average if is_final else None)
            return self.average(self.history)

        # Folds that leave out the latest rows, or have an init each, only find the settings.
        if not progress.is_stopped:
            self.run(splits, "Counting rounds", watcher)
        if progress.is_stopped:
            return self.folds[-1].result(self.folds[-1].history[: len(self.history)])
        config = replace(self.config, n_estimators=len(self.history))
        result = boost(TreeBooster.local(config, self.data, None), watcher, is_final=is_final)
        history = [
            own._replace(validation=on_folds.validation, criteria=on_folds.criteria)
            for own, on_folds in zip(result.history, self.history, strict=False)
        ]
        return replace(result, history=history).with_outputs_stopped()

    def average(self, history: list[RoundLosses]) -> BoostingResult:
        """One model for the mean of the folds' raw scores, with its trees ordered by round."""
        folds, n_rounds, data = self.folds, len(history), self.data
        baseline = np.mean([fold.start.baseline for fold in folds], axis=0)
        parts = [fold.first_rounds(n_rounds) for fold in folds]
        total = TreeSum.of(data.table_schema.width, parts, baseline)
        by_round = np.arange(len(total.trees)).reshape(len(folds), n_rounds, -1).swapaxes(0, 1)
        trees = total.trees.take(by_round.ravel(), total.features)
        model = BoostedTrees(
            **signature_of(data),
            link=self.config.objective.link,
            sum=replace(total, trees=replace(trees, leaf_value=trees.leaf_value / len(folds))),
            init=folds[0].start.init,
            shrinkage=self.config.rates(n_rounds) / len(folds),
            offset=self.config.offset,
        )
        return BoostingResult(model, history, self.config, len(folds)).with_outputs_stopped()

    def held_out_rows(self) -> Ints:
        return np.concatenate([split.test for split in self._splits])

    def start_folds(self, splits: list[Split]) -> None:
        """Those that are not there yet."""
        n_threads = self.config.n_threads // self.n_side_by_side

        def start(number: int) -> TreeBooster:
            seed = derive_seed(derive_seed(self.config.seed, Draws.FOLDS), number)
            config = replace(self.config, seed=seed, n_threads=n_threads)
            train, held_out = map(self.data.take, splits[number])
            return TreeBooster.local(config, train, held_out)

        n_cells = len(self.data) * self.data.table_schema.width
        # An init estimator expects the caller's thread, with its scikit-learn settings.
        is_light = n_cells <= MOST_CELLS_AT_ONCE and self.config.init is None
        numbers = range(len(self.folds), len(splits))
        self.folds += map_on_threads(start, numbers, self.n_side_by_side if is_light else 1)
        self._splits = splits
        if not self.folds[0].history:
            self._first_losses = self.folds[0].criteria()

    def _mean_losses(self, step: int, ahead: Sequence[TreeBooster]) -> Iterator[RoundLosses]:
        """After each round. The folds take the first round, and then so many at a time."""
        weight, boosters = self.data.weight, [*self.folds, *ahead]
        sizes = [len(test) if weight is None else weight[test].sum() for _, test in self._splits]
        for end in count(1, step):
            behind = [booster for booster in boosters if len(booster.history) < end]
            advance = partial(Booster.advance_to, n_rounds=end)
            list(map_on_threads(advance, behind, min(self.n_side_by_side, len(behind) or 1)))
            by_fold = [fold.history[max(0, end - step) : end] for fold in self.folds]
            yield from RoundLosses.means(by_fold, sizes)


# A candidate's settings for all rows, and its trial, which may be on a sample.
Entry = tuple[TreeBoostingConfig, Trial]


def choose_settings(
    given: TreeBoostingConfig, data: Dataset, splits: list[Split], watcher: Watcher
) -> tuple[Trial, list[Settings]]:
    """The best candidate, and a record of those that were compared.

    If a callback stops the fit, that is the best of those that have run.
    """
    size, progress = Size.of(data), watcher.progress
    sample, sample_splits = data, splits[:COMPARED_FOLDS]
    if size.sample_fraction < 1:
        sample, sample_splits = _sample(data, splits[0], size.sample_fraction, given.seed)
    record: list[Settings] = []

    def entry(config: TreeBoostingConfig) -> Entry:
        tried = config if sample is data else scaled_down(config, given, size.sample_fraction)
        return config, Trial(tried, sample, len(splits if sample is data else sample_splits))

    def loss(entry: Entry) -> float:
        config, trial = entry
        if not trial.history:
            if progress.is_stopped:
                return np.inf
            waiting = [other for _, other in shapes if other is not trial and not other.history]
            ahead = [] if progress.is_watched else _folds_ahead(trial, waiting, sample_splits)
            trial.run(sample_splits, f"Candidate {len(record) + 1}", watcher, ahead=ahead)
            score = trial.history[-1].validation
            found = {"held_out_score": score} if trial.is_scored else {"held_out_loss": trial.loss}
            record.append(chosen_settings(config) | found)
        return trial.loss

    def if_clearly_better(larger: Entry, best: Entry) -> Entry:
        unit, history = abs(loss(best)), best[1].history
        if best[1].is_scored and history:  # a score such as AUC has next to nothing left to gain
            unit = min(unit, abs(1 - history[-1].validation))
        return larger if loss(larger) < loss(best) - LARGER_MUST_GAIN * unit else best

    units = given.objective.hessian_units(data.filled_targets, data.weight)
    shapes = list(map(entry, candidate_configs(given, size, data, units)))
    best = shapes[0]
    while len(shapes) > 1:
        best, second, *_ = sorted(shapes, key=loss)
        has_more = sample is data and len(sample_splits) < len(splits) and not progress.is_stopped
        if not (has_more and _is_in_doubt(best[1], second[1])):
            break
        sample_splits = splits[: len(sample_splits) + COMPARED_FOLDS]
        record.clear()
        for _, trial in shapes:
            trial.history = []
    if native_columns(data, WEAK_EFFECT) != native_columns(data, best[0].least_level_effect):
        best = if_clearly_better(entry(replace(best[0], least_level_effect=WEAK_EFFECT)), best)
    if is_auto(given.category_pairs):
        paired = entry(replace(best[0], category_pairs=True))
        if paired[1].data.table_schema.pairs:
            best = if_clearly_better(paired, best)
    config, trial = best
    return trial if sample is data or progress.is_stopped else Trial(
        config, data, len(splits)
    ), record


def _is_in_doubt(better: Trial, worse: Trial) -> bool:
    """Whether a wrong choice would cost much, by the spread of the rows' differences in loss."""
    objective = better.config.objective
    if better.is_scored or better.data.n_outputs > 1 or objective.side_columns:
        return False  # there is no one loss per row
    held_out = better.held_out(), worse.held_out()
    ours, theirs = (objective.for_rows(rows).row_losses(rows) for rows in held_out)
    difference = theirs - ours
    if not (error := difference.std() / len(difference) ** 0.5) > 0:
        return False
    z = abs(difference.mean()) / error
    expected_cost = error * (np.exp(-z * z / 2) / np.sqrt(2 * np.pi) - z * ndtr(-z))
    return bool(expected_cost > MOST_COST_OF_DOUBT * abs(ours.mean()))


def _folds_ahead(trial: Trial, waiting: list[Trial], splits: list[Split]) -> list[TreeBooster]:
    """Those of the waiting candidates that this one leaves threads for."""
    n_trials = 0 if trial.is_scored else max(0, trial.n_side_by_side // len(splits) - 1)
    for other in waiting[:n_trials]:
        other.start_folds(splits)
    return [fold for other in waiting[:n_trials] for fold in other.folds]


def _sample(data: Dataset, split: Split, fraction: float, seed: int) -> tuple[Dataset, list[Split]]:
    """This fraction of the split's training rows with all that it holds out, and its split."""
    splitter = data.splitter.take(split.train)
    # From every run, or a series would seem to have fewer days than it has.
    splitter = replace(splitter, related=replace(splitter.related, runs=None))
    thinned = splitter.hold_out(1 - fraction, 1, seed)
    train = split.train[thinned[0].train] if thinned else split.train
    rows = np.union1d(train, split.test)
    return data.take(rows), [Split(rows.searchsorted(train), rows.searchsorted(split.test))]
