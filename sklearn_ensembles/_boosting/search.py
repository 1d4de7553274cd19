"""Compares the candidates of a default fit on its first folds."""

from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from .._data.dataset import Dataset
from .._data.held_out import Split
from .._data.native_splits import WEAK_EFFECT
from .._data.target_encoding import native_columns
from .._runtime.parameters import is_auto
from .auto import Settings, Size, candidate_configs, chosen_settings, scaled_down
from .booster import Watcher
from .config import TreeBoostingConfig
from .tree_booster import TreeBooster
from .trial import Trial

# Candidates are compared on COMPARED_FOLDS folds. As many are added again while a wrong choice is
# expected to cost more than MOST_COST_OF_DOUBT, as a fraction of the loss.
COMPARED_FOLDS, MOST_COST_OF_DOUBT = 2, 0.006
# Pairs and native splits make a model larger and slower, so they must lower the loss this much.
LARGER_MUST_GAIN = 0.01


class Candidate(NamedTuple):
    config: TreeBoostingConfig  # for all rows
    trial: Trial  # which may be on a sample

    def on_all_rows(self, data: Dataset, n_folds: int, watcher: Watcher) -> Trial:
        """The trial on all rows. If the fit was stopped, the trial that has already run."""
        if Size.of(data).sample_fraction == 1 or watcher.progress.is_stopped:
            return self.trial
        return Trial(self.config, data, n_folds)


def choose_settings(
    given: TreeBoostingConfig, data: Dataset, splits: list[Split], watcher: Watcher
) -> tuple[Trial, list[Settings]]:
    """The best candidate's trial, and the settings and loss of each candidate."""
    best, record = compare_candidates(given, data, splits, watcher)
    return best.on_all_rows(data, len(splits), watcher), record


def compare_candidates(
    given: TreeBoostingConfig, data: Dataset, splits: list[Split], watcher: Watcher
) -> tuple[Candidate, list[Settings]]:
    """The best candidate and the record of all. A stopped fit picks among those that have run."""
    size = Size.of(data)
    search = Search(given, data, splits, size.sample_fraction, watcher)
    units = given.objective.hessian_units(data.filled_targets, data.weight)
    best = search.best_of(list(map(search.candidate, candidate_configs(given, size, data, units))))
    if native_columns(data, WEAK_EFFECT) != native_columns(data, best.config.least_level_effect):
        native = search.candidate(replace(best.config, least_level_effect=WEAK_EFFECT))
        best = search.if_clearly_better(native, best)
    if is_auto(given.category_pairs):
        paired = search.candidate(replace(best.config, category_pairs=True))
        if paired.trial.data.table_schema.pairs:
            best = search.if_clearly_better(paired, best)
    return best, search.record


class Search:
    """Compares candidates on a fraction of the rows. Each runs when its loss is first needed."""

    def __init__(
        self,
        given: TreeBoostingConfig,
        data: Dataset,
        splits: list[Split],
        fraction: float,
        watcher: Watcher,
    ) -> None:
        self._given, self._fraction, self._watcher = given, fraction, watcher
        self._data, self._splits = data, splits
        if fraction < 1:
            self._data, self._splits = _sample(data, splits[0], fraction, given.seed)
        self._n_compared = COMPARED_FOLDS
        self._waiting: list[Trial] = []
        self.record: list[Settings] = []

    def candidate(self, config: TreeBoostingConfig) -> Candidate:
        tried = config if self._fraction == 1 else scaled_down(config, self._given, self._fraction)
        return Candidate(config, Trial(tried, self._data, len(self._splits)))

    def best_of(self, candidates: list[Candidate]) -> Candidate:
        if len(candidates) == 1:
            return candidates[0]
        progress = self._watcher.progress
        best, second = self._best_two(candidates)
        while (
            self._n_compared < len(self._splits)
            and not progress.is_stopped
            and _is_in_doubt(best.trial, second.trial)
        ):
            so_far, record = best._replace(trial=copy(best.trial)), self.record
            self._n_compared, self.record = self._n_compared + COMPARED_FOLDS, []
            best, second = self._best_two(candidates)
            if progress.is_stopped:  # before all had caught up
                best, self.record = so_far, record
        return best

    def if_clearly_better(self, larger: Candidate, best: Candidate) -> Candidate:
        unit, history = abs(self._loss(best)), best.trial.history
        if best.trial.is_scored and history:  # a score such as AUC has next to nothing left to gain
            unit = min(unit, abs(1 - history[-1].validation))
        return larger if self._loss(larger) < self._loss(best) - LARGER_MUST_GAIN * unit else best

    def _best_two(self, candidates: list[Candidate]) -> list[Candidate]:
        self._waiting = [candidate.trial for candidate in candidates]
        for trial in self._waiting:
            trial.history = []
        return sorted(candidates, key=self._loss)[:2]

    def _loss(self, candidate: Candidate) -> float:
        trial, splits = candidate.trial, self._splits[: self._n_compared]
        if trial.history:
            return trial.loss
        if self._watcher.progress.is_stopped:
            return np.inf
        title = f"Candidate {len(self.record) + 1}"
        title += f" on {len(splits)} folds" if len(splits) > COMPARED_FOLDS else ""
        self._waiting = [other for other in self._waiting if other is not trial]
        trial.run(splits, title, self._watcher, ahead=self._folds_ahead(trial, splits))
        score = trial.history[-1].validation
        found = {"held_out_score": score} if trial.is_scored else {"held_out_loss": trial.loss}
        self.record.append(chosen_settings(candidate.config) | found)
        return trial.loss

    def _folds_ahead(self, trial: Trial, splits: list[Split]) -> list[TreeBooster]:
        """The folds of waiting candidates that can run on the threads that `trial` leaves idle."""
        if trial.is_scored or self._watcher.progress.is_watched:
            return []
        others = self._waiting[: max(0, trial.n_side_by_side // len(splits) - 1)]
        for other in others:
            other.start_folds(splits)
        return [fold for other in others for fold in other.folds]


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


def _sample(data: Dataset, split: Split, fraction: float, seed: int) -> tuple[Dataset, list[Split]]:
    """A fraction of the split's training rows plus all its validation rows, and their split."""
    splitter = data.splitter.take(split.train)
    # Sample from every run of consecutive rows, or a time series would lose whole periods.
    splitter = replace(splitter, related=replace(splitter.related, runs=None))
    thinned = splitter.hold_out(1 - fraction, 1, seed)
    train = split.train[thinned[0].train] if thinned else split.train
    rows = np.union1d(train, split.test)
    return data.take(rows), [Split(rows.searchsorted(train), rows.searchsorted(split.test))]
