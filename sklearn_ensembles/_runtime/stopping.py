"""Early stopping."""

import math


class EarlyStopping:
    """Follows a validation loss, round by round, and remembers the best round.

    A round improves if the loss drops by more than `tol`, and by more than `least_fraction` of the
    smaller of the loss and its total decrease so far. The decrease is used because outliers can
    keep a loss high however much is learnt.
    """

    def __init__(
        self, patience: int, tol: float, start_loss: float = math.inf, least_fraction: float = 1e-6
    ) -> None:
        self.patience, self.tol, self.least_fraction = patience, tol, least_fraction
        self.n_rounds = self.best_round = self._last_progress = 0
        self.best_loss = self._loss_to_beat = start_loss
        self._highest = -math.inf

    @property
    def soonest_end(self) -> int:
        """The number of rounds at which it stops if there is no more progress."""
        return self._last_progress + self.patience

    def should_stop(self, loss: float) -> bool:
        self.n_rounds += 1
        if loss < self.best_loss:
            self.best_round, self.best_loss = self.n_rounds, loss
        self._highest = max(self._highest, loss)
        least_drop = self.least_fraction * min(abs(loss), self._highest - loss)
        if loss + max(self.tol, least_drop) < self._loss_to_beat:
            self._last_progress, self._loss_to_beat = self.n_rounds, loss
        return self.n_rounds >= self.soonest_end


def default_patience(learning_rate: float) -> int:
    """Smaller steps need more rounds to show progress above the noise."""
    return round(3 / min(max(learning_rate, 0.015), 0.3))
