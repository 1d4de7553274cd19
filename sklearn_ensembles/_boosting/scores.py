"""The rows that one process holds, with the loss and its gradients at their raw scores."""

from typing import Self

import numpy as np

from .._core.boosting.losses import add_up
from .._core.boosting.sharing import project
from .._core.draws import derive_seed
from .._core.types import Floats, Ints
from .._data.dataset import Dataset
from .._data.offset import offset_of
from .._data.rows import take_rows
from .._data.target_encoding import Residuals, large_columns
from .._members.fitting import SEED_LIMIT, Task, fit_member
from .._model.model import Init, NewRows, Start
from ..losses._objective import Objective, Rows
from .booster import BoostedModel, BoostingResult, Total
from .config import BoostingConfig, Draws


class Scores:
    def __init__(self, config: BoostingConfig, train: Rows, validation: Rows | None) -> None:
        self.train, self.validation, self.has_validation = train, validation, validation is not None
        self.objective, self._n_threads = config.objective.for_rows(train), config.n_threads
        if validation is not None:
            self._held_out_objective = config.objective.for_rows(validation)
        self._gradient_scale = config.gradient_scale
        n_scores, n_rows = train.raw.shape
        self.losses, self.gradient_pairs = np.empty(n_rows), np.empty((n_scores, n_rows, 2))
        self.in_bag: Ints = np.arange(n_rows, dtype=np.uint32)
        self.out_of_bag: Ints = np.empty(0, np.uint32)
        self._is_sampled, self._lacks_targets = False, bool(np.isnan(train.y).any())

    @classmethod
    def starting(
        cls, config: BoostingConfig, start: Start, train: Dataset, validation: Dataset | None
    ) -> Self:
        held_out = (
            None if validation is None else starting_rows(config.objective, start, validation)
        )
        return cls(config, starting_rows(config.objective, start, train), held_out)

    def draw_sample(self, fraction: float, seed: int) -> Total:
        return self.use_sample(*self.objective.draw_sample(len(self.losses), fraction, seed))

    def use_sample(self, in_bag: Ints, out_of_bag: Ints) -> Total:
        """Returns the total out of bag, as of the last evaluation."""
        self.in_bag, self.out_of_bag, self._is_sampled = in_bag, out_of_bag, True
        return self._total(out_of_bag)

    def sample_of(self, score: int) -> tuple[Ints, Ints]:
        """The rows in bag that have the target of this raw score, and all others."""
        if not self._lacks_targets:
            return self.in_bag, self.out_of_bag
        is_used = ~np.isnan(self.train.target_of(score))
        if is_used[self.in_bag].any():
            is_used[self.out_of_bag] = False
        return np.flatnonzero(is_used).astype(np.uint32), np.flatnonzero(~is_used).astype(np.uint32)

    def evaluate(self) -> tuple[Total, Total, Total]:
        self.objective.evaluate(self.train, self.losses, self.gradient_pairs, self._n_threads)
        if self._gradient_scale is not None:
            self.gradient_pairs *= self._gradient_scale[:, None, None]
        (validation,) = self.validate(by_output=False)
        if not self._is_sampled:
            in_bag = Total(add_up(self.losses, self._n_threads), len(self.losses))
            return in_bag, Total(), validation
        return self._total(self.in_bag), self._total(self.out_of_bag), validation

    def along(self, direction: Floats, renew: bool) -> Floats:
        """The gradients projected on a direction. Pass `renew` if the raw scores have changed."""
        if renew:
            self.objective.evaluate(self.train, self.losses, self.gradient_pairs, self._n_threads)
        return project(self.gradient_pairs, direction, self._n_threads)

    def validate(self, by_output: bool) -> list[Total]:
        if self.validation is None:
            return [Total()]
        parts = self.validation.by_output() if by_output else [self.validation]
        n_rows = self.validation.y.shape[1]  # weights have mean 1
        total_loss = self._held_out_objective.total_loss
        return [Total(total_loss(rows, self._n_threads), n_rows) for rows in parts]

    def _total(self, rows: Ints) -> Total:
        weight = self.train.weight
        total_weight = len(rows) if weight is None else weight.take(rows).sum()
        return Total(self.losses.take(rows).sum(), total_weight)


def rows_of(data: Dataset, objective: Objective, raw: Floats) -> Rows:
    side_columns = {name: data.side_columns[name] for name in objective.side_columns}
    return Rows(data.regression_targets(), raw, data.weight, side_columns)


def starting_rows(objective: Objective, start: Start, data: Dataset) -> Rows:
    X = take_rows(data.X, data.rows) if isinstance(start.init, Init) else None
    new = NewRows(X, len(data), offset=offset_of(data))
    return rows_of(data, objective, start.scores(new, objective.link, data.classes))


def predicted_rows(result: BoostingResult, data: Dataset) -> Rows:
    """The rows with the model's raw scores. `data` must have the model's pair columns."""
    model, config = result.model, result.config
    X = (
        take_rows(data.X, data.rows)
        if isinstance(model.start.init, Init) or not data.table
        else None
    )
    new = NewRows(X, len(data), data.table and data.table.view(), offset_of(data))
    return rows_of(data, config.objective, model.scores(new, config.n_threads))


def residuals_to_encode(objective: Objective, start: Start, data: Dataset) -> Residuals | None:
    """What target encoding averages in place of y, given an offset, side columns or NaN in y.

    A category is then encoded by its Newton step from the initial scores. For counts, that compares
    its total with the total expected from its exposure.
    """
    if not large_columns(data.table_schema.n_levels):
        return None
    if offset_of(data) is None and not objective.side_columns and not np.isnan(data.targets).any():
        return None
    rows = starting_rows(objective, start, data)
    gradient, hessian = objective.for_rows(rows).gradients(rows)
    steps = np.divide(-gradient, hessian, out=np.zeros(hessian.shape), where=hessian > 1e-300)
    totals = np.maximum(hessian.sum(axis=1, keepdims=True), 1e-300)
    return Residuals(steps, hessian / totals * np.count_nonzero(hessian, axis=1, keepdims=True))


def find_start(config: BoostingConfig, data: Dataset, earlier: BoostedModel | None) -> Start:
    if earlier is not None:
        return earlier.start
    objective, targets = config.objective, data.regression_targets()
    if config.init is None:
        return Start(None, _best_constant(objective, data))
    zeros = np.zeros(objective.link.count_scores(len(targets)))
    if isinstance(config.init, str):
        return Start("zero", zeros)
    seed = derive_seed(config.seed, Draws.INIT) % SEED_LIMIT
    task = Task("init", config.init, seed=seed, weight=data.weight)
    member = fit_member(task, take_rows(data.X, data.rows), data.y, data.classes)
    means = np.average(data.filled_targets, 1, data.weight, keepdims=True)
    return Start(Init(member, means), zeros)


def _best_constant(objective: Objective, data: Dataset) -> Floats:
    targets = data.regression_targets()
    rows = Rows(targets, targets, data.weight)
    parts = rows.by_output() if np.isnan(targets).any() else [rows]
    baseline = np.hstack([objective.baseline(own.y, own.weight) for own in parts])
    if (offset := offset_of(data)) is None:
        return baseline
    baseline -= np.average(offset, 1, data.weight)
    rows = starting_rows(objective, Start(None, baseline), data)
    return baseline + objective.for_rows(rows).best_shift(rows)
