"""The same boosting run on several folds, side by side."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count, islice

import numpy as np

from .._core.draws import derive_key
from .._input.dataset import Dataset
from .._input.held_out import Split
from .._model.model import Model
from .._utils.threads import map_on_threads
from .run import Draws, Plan, RoundLosses
from .tree_run import TreeRun
from .tree_settings import TreeSettings

# Folds advance this many trees at a time, so that starting threads costs little.
TREES_PER_STEP = 24


class Fold:
    """A run that remembers its losses, so that it can be read again and taken further."""

    def __init__(
        self, plan: Plan, settings: TreeSettings, data: Dataset, split: Split, number: int
    ) -> None:
        key = derive_key(derive_key(plan.key, Draws.FOLDS), number)
        train, held_out = map(data.take, split)
        self.run = TreeRun(replace(plan, key=key), settings, train, held_out)
        self.weight = len(split[1]) if data.weight is None else data.weight[split[1]].sum()
        self.first_loss = self.run.validation_loss()
        self.history: list[RoundLosses] = []
        self._rounds = self.run.rounds()

    def advance_to(self, n_rounds: int) -> None:
        self.history += islice(self._rounds, max(0, n_rounds - len(self.history)))


def mean_losses(folds: list[Fold], n_threads: int, one_by_one: bool) -> Iterator[RoundLosses]:
    """After each round, for as long as the caller asks. The folds share `n_threads`.

    `one_by_one` never runs ahead of the caller, who can then time the rounds.
    """
    step = 1 if one_by_one else max(1, TREES_PER_STEP // folds[0].run.grown.per_round)
    weights = [fold.weight for fold in folds]
    for end in count(step, step):
        map_on_threads(partial(Fold.advance_to, n_rounds=end), folds, n_threads)
        losses = np.average([fold.history[end - step : end] for fold in folds], 0, weights)
        yield from map(RoundLosses._make, losses.tolist())


def average(folds: list[Fold], n_rounds: int, n_columns: int) -> Model:
    """One model for the mean of the folds' raw scores, with its trees ordered by round."""
    baseline = np.mean([fold.run.start.baseline for fold in folds], axis=0)
    model = Model.of(n_columns, [fold.run.grown.first_rounds(n_rounds) for fold in folds], baseline)
    by_round = np.arange(len(model.trees)).reshape(len(folds), n_rounds, -1).swapaxes(0, 1).ravel()
    trees = model.trees.take(by_round, model.features)
    return replace(model, trees=replace(trees, leaf_value=trees.leaf_value / len(folds)))
