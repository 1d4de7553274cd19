"""Early stopping."""

import math

# A smaller share of the loss than this is no improvement, whatever the scale of y.
RELATIVE_TOLERANCE = 1e-6


class EarlyStopping:
    """Follows a held-out loss, round by round, and remembers its best round."""

    def __init__(self, patience: int, tol: float, start_loss: float = math.inf) -> None:
        self.patience, self.tol = patience, tol
        self.n_rounds = self.best_round = self._last_progress = 0
        self._best_loss = self._loss_to_beat = start_loss

    def should_stop(self, loss: float) -> bool:
        self.n_rounds += 1
        if loss < self._best_loss:
            self.best_round, self._best_loss = self.n_rounds, loss
        if loss + max(self.tol, RELATIVE_TOLERANCE * abs(loss)) < self._loss_to_beat:
            self._last_progress, self._loss_to_beat = self.n_rounds, loss
        return self.n_rounds - self._last_progress >= self.patience


def default_patience(learning_rate: float) -> int:
    """Smaller steps need more rounds to show progress above the noise."""
    return round(3 / min(max(learning_rate, 0.015), 0.3))
