"""Boosting's step with any regressor as the member."""

import numpy as np
from scipy.optimize import brentq

from .._core.types import Floats
from .._data.dataset import Dataset
from .._data.rows import take_rows
from .._members.fitting import SEED_LIMIT, Task, fit_member
from .._model.member_models import BoostedMembers
from .booster import Booster
from .config import MemberBoostingConfig
from .scores import Scores, find_start

MAX_WIDENINGS = 60


class MemberBooster(Booster):
    config: MemberBoostingConfig
    rows: Scores

    def __init__(
        self,
        config: MemberBoostingConfig,
        train: Dataset,
        validation: Dataset | None,
        earlier: BoostedMembers | None,
    ) -> None:
        start = find_start(config, train, earlier)
        super().__init__(
            config, Scores.starting(config, start, train, validation), train, start, earlier
        )
        self._members = [] if earlier is None else list(earlier.members)
        self._weights = [] if earlier is None else earlier.weights.tolist()
        # X and its raw scores, for the training rows and then the validation rows.
        sets = zip((train, validation), (self.rows.train, self.rows.validation), strict=True)
        self._sets = [
            (take_rows(data.X, data.rows), rows.raw) for data, rows in sets if data and rows
        ]
        for X, raw in self._sets:
            for _ in earlier.add_in_stages(X, raw) if earlier else ():
                pass

    def add_member(self, number: int, seed: int) -> None:
        (X, raw), *others = self._sets
        gradient, weight = self.rows.gradient_pairs[number, :, 0], self.rows.train.weight
        used, left_out = self.rows.sample_of(number)
        rows = used if len(left_out) else None
        name = str(len(self._members))
        task = Task(name, self.config.estimator, seed=seed % SEED_LIMIT, rows=rows, weight=weight)
        member = fit_member(task, X, -gradient if weight is None else -gradient / weight)
        direction, step = member.values(X), self.config.step
        step = self._line_search(number, direction) if isinstance(step, str) else float(step)

        self._members.append(member)
        self._weights.append(factor := self.config.learning_rate * step)
        raw[number] += factor * direction
        for X, raw in others:
            raw[number] += factor * member.values(X)

    def model(self, n_rounds: int) -> BoostedMembers:
        n_members = (self.n_earlier + n_rounds) * self.members_per_round
        return BoostedMembers(
            **self._signature,
            link=self.config.objective.link,
            members=self._members[:n_members],
            weights=np.array(self._weights[:n_members]),
            init=self.start.init,
            baseline=self.start.baseline,
        )

    def _line_search(self, output: int, direction: Floats) -> float:
        """The multiple of `direction` at which the loss of the rows in bag stops falling."""
        objective, train, rows = self.rows.objective, self.rows.train, self.rows.in_bag
        trial = train._replace(raw=train.raw.copy())
        losses, gradient_pairs = np.empty(len(direction)), np.empty((*trial.raw.shape, 2))

        def slope(step: float) -> float:
            trial.raw[output] = train.raw[output] + step * direction
            objective.evaluate(trial, losses, gradient_pairs, self.config.n_threads)
            return float((gradient_pairs[output, rows, 0] * direction[rows]).sum())

        sign = -np.sign(slope(0.0))
        if sign == 0:
            return 0.0
        limit = objective.max_step / abs(direction).max()
        near, far = 0.0, min(1.0, limit)
        with np.errstate(over="ignore"):  # trial steps may overshoot by far
            for _ in range(MAX_WIDENINGS):
                if sign * slope(sign * far) >= 0:
                    return brentq(
                        slope, sign * near, sign * far, xtol=1e-300, rtol=1e-10, disp=False
                    )
                if far == limit:
                    break
                near, far = far, min(4 * far, limit)
        return sign * far
