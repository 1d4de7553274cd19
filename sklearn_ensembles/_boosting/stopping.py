"""What a round of boosting reports, and when the rounds end."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .._core.types import Floats
from .._runtime.stopping import EarlyStopping

# Where a score ties, the loss decides. A score such as F1 can stay at 0 for many rounds.
TIE_BREAK = 1e-9


class RoundLosses(NamedTuple):
    """Mean losses after a round; NaN where there are no such rows. A monitor receives these."""

    in_bag: float
    out_of_bag: float
    out_of_bag_drop: float
    validation: float  # or the score, with a scorer
    # What stopping minimises: the validation loss, that of each output, or minus the score.
    criteria: tuple[float, ...]

    @classmethod
    def means(cls, by_fold: list[list["RoundLosses"]], weights: list[float]) -> list["RoundLosses"]:
        """The weighted mean over the folds, for each round."""
        flat = [[(*losses[:-1], *losses.criteria) for losses in own] for own in by_fold]
        means = np.average(flat, 0, weights).tolist()
        return [cls._make([*row[:4], tuple(row[4:])]) for row in means]


class Stopping:
    """Early stopping on several criteria. Boosting goes on while any of them improves."""

    def __init__(self, rules: list[EarlyStopping]) -> None:
        self._rules, self.best_round, self.best_loss = rules, 0, np.nan

    @property
    def soonest_end(self) -> int:
        return max(rule.soonest_end for rule in self._rules)

    def should_stop(self, losses: RoundLosses) -> bool:
        by_rule = list(map(EarlyStopping.should_stop, self._rules, losses.criteria))
        if (best_round := max(rule.best_round for rule in self._rules)) > self.best_round:
            self.best_round, self.best_loss = best_round, losses.validation
        return all(by_rule)


def score_criterion(score: float, loss: float) -> float:
    return -score + TIE_BREAK * float(np.arcsinh(loss))


def scored(
    rounds: Iterator[RoundLosses], score: Callable[[], float], interval: int = 1
) -> Iterator[RoundLosses]:
    """Replace the validation loss by a score, which is recomputed every `interval` rounds."""
    for number, losses in enumerate(rounds):
        if number % interval == 0:
            last = score()
        criterion = np.nan if number % interval else score_criterion(last, losses.validation)
        yield losses._replace(validation=last, criteria=(criterion,))


def best_so_far(history: list[RoundLosses]) -> Floats:
    """The least value of each criterion up to each round, with shape (n_rounds, n_criteria)."""
    return np.fmin.accumulate([losses.criteria for losses in history])
