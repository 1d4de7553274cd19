"""Boosts one candidate on several folds side by side, and compares candidates that way."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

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
from .._runtime.stopping import default_patience
from ..losses._objective import Rows
from .auto import Settings, Size, candidate_configs, chosen_settings, scaled_down, stopping_rule
from .booster import Booster, BoostingResult, Watcher, boost, take_rounds
from .config import Draws, TreeBoostingConfig
from .scores import predicted_rows, rows_of
from .stopping import RoundLosses, best_so_far, scored
from .tree_booster import TreeBooster

COMPARED_FOLDS = 2
# Small trees gain little from threads, so folds up to this size get a thread each.
MOST_ROWS_SIDE_BY_SIDE = 100_000
# Pairs and native splits make a model larger and slower, so they must lower the loss this much.
LARGER_MUST_GAIN = 0.01
# Folds advance this many trees at a time, so that starting threads costs little.
TREES_PER_STEP = 24
# A scorer costs as much as several rounds, so it is called this often within the patience.
SCORINGS_PER_PATIENCE = 5


class Trial:
    """One candidate on some of the splits."""

    def __init__(self, config: TreeBoostingConfig, data: Dataset) -> None:
        self.config, self.data = config, with_pairs(data) if config.has_pairs else data
        self.folds: list[TreeBooster] = []
        self.history: list[RoundLosses] = []  # the folds' mean, up to the best round
        self._weights: list[float] = []  # of each fold's held-out rows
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
    ) -> None:
        """Folds that have run before go on from where they are, unless a scorer needs them all."""
        if self.is_scored:
            self.folds, self._weights, self._splits = [], [], []
        side_by_side = len(splits) > 1 and len(self.data) <= MOST_ROWS_SIDE_BY_SIDE
        for split in splits[len(self.folds) :]:
            self._add_fold(split, 1 if side_by_side else self.config.n_threads)
        stopping = stopping_rule(self.config, self.data, self._first_losses)
        n_threads = self.config.n_threads if side_by_side else 1
        interval = default_patience(self.config.learning_rate) // SCORINGS_PER_PATIENCE
        step = interval if self.is_scored else TREES_PER_STEP // self.folds[0].members_per_round
        # Never ahead of someone who watches, and who can then time the rounds.
        rounds = self._mean_losses(n_threads, 1 if watcher.progress.is_watched else max(1, step))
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
            shrinkage=np.full(n_rounds, self.config.learning_rate / len(folds)),
            offset=self.config.offset,
        )
        return BoostingResult(model, history, self.config, len(folds)).with_outputs_stopped()

    def held_out_rows(self) -> Ints:
        return np.concatenate([split.test for split in self._splits])

    def _add_fold(self, split: Split, n_threads: int) -> None:
        seed = derive_seed(derive_seed(self.config.seed, Draws.FOLDS), len(self.folds))
        config, weight = replace(self.config, seed=seed, n_threads=n_threads), self.data.weight
        train, held_out = map(self.data.take, split)
        self.folds.append(TreeBooster.local(config, train, held_out))
        self._weights.append(len(split.test) if weight is None else weight[split.test].sum())
        self._splits.append(split)
        if len(self.folds) == 1:
            self._first_losses = self.folds[0].criteria()

    def _mean_losses(self, n_threads: int, step: int) -> Iterator[RoundLosses]:
        """After each round. The folds take the first round, and then so many at a time."""
        for end in count(1, step):
            list(map_on_threads(partial(Booster.advance_to, n_rounds=end), self.folds, n_threads))
            by_fold = [fold.history[max(0, end - step) : end] for fold in self.folds]
            yield from RoundLosses.means(by_fold, self._weights)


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
        return config, Trial(tried, sample)

    def loss(entry: Entry) -> float:
        config, trial = entry
        if not trial.history:
            if progress.is_stopped:
                return np.inf
            trial.run(sample_splits, f"Candidate {len(record) + 1}", watcher)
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
    best, *others = map(entry, candidate_configs(given, size, data, units))
    for other in others:
        best = min(best, other, key=loss)
    if native_columns(data, WEAK_EFFECT) != native_columns(data, best[0].least_level_effect):
        best = if_clearly_better(entry(replace(best[0], least_level_effect=WEAK_EFFECT)), best)
    if is_auto(given.category_pairs):
        paired = entry(replace(best[0], category_pairs=True))
        if paired[1].data.table_schema.pairs:
            best = if_clearly_better(paired, best)
    config, trial = best
    return trial if sample is data or progress.is_stopped else Trial(config, data), record


def _sample(data: Dataset, split: Split, fraction: float, seed: int) -> tuple[Dataset, list[Split]]:
    """This fraction of the split's training rows with all that it holds out, and its split."""
    splitter = data.splitter.take(split.train)
    # From every run, or a series would seem to have fewer days than it has.
    splitter = replace(splitter, related=replace(splitter.related, runs=None))
    thinned = splitter.hold_out(1 - fraction, 1, seed)
    train = split.train[thinned[0].train] if thinned else split.train
    rows = np.union1d(train, split.test)
    return data.take(rows), [Split(rows.searchsorted(train), rows.searchsorted(split.test))]
