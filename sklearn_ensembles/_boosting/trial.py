"""Cross-validation of one candidate: boosts its folds in step, and averages their models."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, islice

import numpy as np

from .._core.draws import derive_seed
from .._core.types import Ints
from .._data.dataset import Dataset, signature_of
from .._data.features import Features
from .._data.held_out import Split
from .._data.target_encoding import with_pairs
from .._model.tree_models import BoostedTrees
from .._model.tree_sum import TreeSum
from .._model.trees import Trees
from .._runtime.parallel import map_on_threads
from ..losses._objective import Rows
from .auto import search_patience, stopping_rule
from .booster import Booster, BoostingResult, Watcher, boost, take_rounds, up_to_best
from .config import Draws, TreeBoostingConfig
from .scores import predicted_rows, rows_of, starting_rows
from .stopping import RoundLosses, best_so_far, scored
from .tree_booster import TreeBooster

# Small trees gain little from threads, so folds up to this size get a thread each.
MOST_ROWS_SIDE_BY_SIDE = 100_000
# Each fold copies its rows to bin them, so only those of a small table start at once.
MOST_CELLS_AT_ONCE = 2_000_000
# Folds advance this many trees at a time, so that starting threads costs little.
TREES_PER_STEP = 24
# A scorer costs as much as several rounds, so it is called this often within the patience.
SCORINGS_PER_PATIENCE = 5
# The mean of several folds overfits later than each does, so it keeps this multiple of the rounds.
MORE_ROUNDS = 1.3
# Refitting takes at most about this fraction of the time that the fit has taken so far.
REFIT_TIME = 0.5


class Trial:
    """One candidate on some of the splits."""

    def __init__(self, config: TreeBoostingConfig, data: Dataset, n_folds: int) -> None:
        """`n_folds` is the most folds that it will run. They share the threads."""
        is_small = len(data) <= MOST_ROWS_SIDE_BY_SIDE
        self.n_side_by_side = min(n_folds, config.n_threads) if is_small else 1
        self.config, self.data = config, with_pairs(data) if config.has_pairs else data
        self.folds: list[TreeBooster] = []
        self.history: list[RoundLosses] = []  # the folds' mean, up to the best round
        self._seen: list[RoundLosses] = []  # and on to the round at which they stopped
        self._splits: list[Split] = []

    @property
    def loss(self) -> float:
        """The best validation loss. Over outputs it is a geometric mean, which ignores units."""
        least = best_so_far(self.history)[-1]
        return least[0] if len(least) == 1 else np.exp(np.log(least + 1e-300).mean())

    @property
    def first_fold_loss(self) -> float:
        """Every trial of a fit holds out the same rows in its first fold."""
        return self.folds[0].history[len(self.history) - 1].validation

    @property
    def is_scored(self) -> bool:
        return self.config.scorer is not None

    def held_out(self) -> Rows:
        """The `held_out_rows`, with their out-of-fold raw scores at the best round."""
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
        """Boost the folds until early stopping. Earlier folds resume, except with a scorer.

        The folds `ahead`, which will be needed later, keep pace on the threads that are spare.
        """
        if self.is_scored:
            self.folds, self._splits = [], []
        self.start_folds(splits)
        stopping = stopping_rule(self.config, self.data, self._first_losses)
        interval = search_patience(self.config) // SCORINGS_PER_PATIENCE
        step = interval if self.is_scored else TREES_PER_STEP // self.folds[0].members_per_round
        # One round at a time if there are bars or callbacks, so that they can time the rounds.
        step = 1 if watcher.progress.is_watched else max(1, step)
        rounds = self._mean_losses(step, ahead)
        if self.config.scorer is not None:
            score = self.config.scorer(self.data.take(self.held_out_rows()))
            held_out = [fold.validation_raw for fold in self.folds]
            rounds = scored(rounds, lambda: score(np.hstack(held_out)), interval)
        numbers = range(self.config.n_estimators)
        self._seen = take_rounds(
            rounds, numbers, title, watcher, stopping, result_of, self.is_scored
        )
        self.history = up_to_best(self._seen, stopping, is_first=True)

    def run_rounds(self, splits: list[Split], n_rounds: int) -> None:
        """Boost the folds for exactly `n_rounds`, with no early stopping and no watcher."""
        self.start_folds(splits)
        self.history = list(islice(self._mean_losses(max(1, n_rounds - 1), ()), n_rounds))

    def finish(
        self, splits: list[Split], are_folds: bool, watcher: Watcher, is_final: bool = True
    ) -> BoostingResult:
        """Boost the candidate on all splits, and return the final model."""
        progress = watcher.progress
        if are_folds:
            if not progress.is_stopped:
                title = "Boosting" if len(splits) == 1 else f"Boosting {len(splits)} folds"
                self.run(splits, title, watcher, self.average if is_final else None)
            if is_final and self._can_refit and progress.has_time_for(REFIT_TIME):
                return self._refitted_average()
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
        return self._mean_of([fold.first_rounds(len(history)) for fold in self.folds], history)

    def _mean_of(
        self, parts: list[tuple[Features, Trees]], history: list[RoundLosses]
    ) -> BoostingResult:
        folds, n_rounds, data = self.folds, len(history), self.data
        baseline = np.mean([fold.start.baseline for fold in folds], axis=0)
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

    @property
    def _can_refit(self) -> bool:
        """True if each leaf value is a plain Newton step, and one loss chose the rounds."""
        config, objective, data = self.config, self.config.objective, self.data
        is_searched = objective.needs_line_search or objective.may_overshoot
        is_constrained = config.directions(data.table_schema, None).any()
        has_one_loss = data.n_outputs == 1 and not (objective.side_columns or self.is_scored)
        return len(self.folds) > 1 and has_one_loss and not (is_searched or is_constrained)

    def _refitted_average(self) -> BoostingResult:
        """The mean of the folds, after refitting each fold's leaf values on all rows."""
        config, without_table = self.config, replace(self.data, table=None)
        n_best, least = len(self.history), self.history[-1].validation
        # After the best round the folds' loss rises but their mean's does not, so report the best.
        later = self._seen[n_best : round(MORE_ROUNDS * n_best)]
        history = [*self.history, *(losses._replace(validation=least) for losses in later)]

        def refit(number: int) -> tuple[Features, Trees]:
            fold, rows = self.folds[number], np.concatenate(self._splits[number])
            start = starting_rows(config.objective, fold.start, without_table.take(rows))
            return fold.refitted_rounds(len(history), start)

        parts = map_on_threads(refit, range(len(self.folds)), self.n_side_by_side)
        return self._mean_of(list(parts), history)

    def held_out_rows(self) -> Ints:
        return np.concatenate([split.test for split in self._splits])

    def start_folds(self, splits: list[Split]) -> None:
        """Create a booster for each split that has none yet."""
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
        started = map_on_threads(start, numbers, self.n_side_by_side if is_light else 1)
        self.folds, self._splits = [*self.folds, *started], splits
        if not self.folds[0].history:
            self._first_losses = self.folds[0].criteria()

    def _mean_losses(self, step: int, ahead: Sequence[TreeBooster]) -> Iterator[RoundLosses]:
        """Yield the folds' mean losses by round. After round 1, folds run `step` at a time."""
        weight, boosters = self.data.weight, [*self.folds, *ahead]
        sizes = [len(test) if weight is None else weight[test].sum() for _, test in self._splits]
        for end in count(1, step):
            behind = [booster for booster in boosters if len(booster.history) < end]
            advance = partial(Booster.advance_to, n_rounds=end)
            list(map_on_threads(advance, behind, min(self.n_side_by_side, len(behind) or 1)))
            by_fold = [fold.history[max(0, end - step) : end] for fold in self.folds]
            yield from RoundLosses.means(by_fold, sizes)
