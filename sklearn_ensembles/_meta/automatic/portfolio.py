"""The members that an automatic ensemble tries. doc/benchmarks.md says what each gains."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..._boosting.auto import Size
from ..._boosting.gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
from ..._core.types import Floats, Ints
from ..._forests.extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from ..._members.fitting import Task, member_seed
from ..._members.folds import FEWEST_ROWS, tested_rows
from ..._members.member import Member
from ..._runtime.progress import Progress
from .combinations import Combinations, dense_columns, residual_gains
from .folds import CrossValidator, OutOfTime, sample_rows
from .model import Fitted, FoldMean
from .scaled_members import ScaledData, fit_linear, fit_network
from .scaling import Scaling

# In the order of fitting: the members that gain most per second come first.
NAMES = (
    "boosting",
    "linear",
    "combinations",
    "network",
    "extra_trees",
    "residual_combinations",
    "deep_boosting",
)
# Boosting stops after this fraction of the time that is left, since it must then build its model.
BOOSTING_TIME = 0.9
N_COMBINATIONS = 24
# How many of the most important numeric columns are combined in pairs, by the two members.
N_COLUMNS_TO_COMBINE, N_COLUMNS_FOR_RESIDUALS = 16, 24
# How many of the most important columns the candidates compete with, in the quick model.
N_COLUMNS_OF_QUICK_MODEL = 50
# Combinations are chosen on all folds. On fewer rows, chance would make them look good there.
FEWEST_ROWS_TO_COMBINE = 400
# Full trees take memory for every row and class.
MOST_ROWS_FOR_FOREST, MOST_VALUES_FOR_FOREST = 30_000, 400_000
MOST_SCALED_CELLS, MOST_SCALED_COLUMNS, MOST_NETWORK_INPUTS = 50_000_000, 2000, 500
# Under a time limit, the linear model goes first on a narrow table, for this fraction of the time.
MOST_COLUMNS_FOR_LINEAR_FIRST, LINEAR_FIRST_TIME = 200, 0.25


class Portfolio:
    """Has a method for each of NAMES, which fits that member or returns None if it is unsuitable.

    The members after `boosting` use its feature importances to choose their columns.
    """

    def __init__(self, validator: CrossValidator, categorical: list[int], seed: int) -> None:
        self._validator, self._categorical, self._seed = validator, categorical, seed
        self._data, self._matrix = validator.data, validator.data.X
        self._n_classes = None if self._data.classes is None else len(self._data.classes)
        # Both are set by `boosting`.
        self._booster: Any = None
        self._booster_out_of_fold: Floats | None = None

    def members(self) -> dict[str, Callable[[], Fitted | None]]:
        """The methods to call, in order."""
        names: tuple[str, ...] = NAMES[:1] if self._suits_boosting_only else NAMES
        is_narrow = self._matrix.shape[1] <= MOST_COLUMNS_FOR_LINEAR_FIRST
        if self._validator.deadline < np.inf and is_narrow and "linear" in names:
            names = ("linear", *names)  # or boosting might leave it no time
        return {name: getattr(self, name) for name in names}

    def boosting(self) -> Fitted:
        """Gradient boosting with its default settings."""
        self._booster = self._new_booster(random_state=self._seed)
        fitted = self._fit_booster("boosting", self._booster)
        self._booster_out_of_fold = fitted.out_of_fold
        return fitted

    def linear(self) -> Fitted | None:
        if (scaling := self._fit_scaling(MOST_SCALED_COLUMNS)) is None:
            return None
        validator = self._validator
        if self._booster is None:
            validator = validator.with_fraction_of_time(LINEAR_FIRST_TIME)
        return fit_linear(ScaledData.of(validator, scaling), self._seed)

    def combinations(self) -> Fitted | None:
        """Boosting with the combinations of columns that a quick model splits on most."""
        if (candidates := self._candidate_combinations(N_COLUMNS_TO_COMBINE)) is None:
            return None
        rows = sample_rows(np.arange(len(self._data)), self._seed)
        columns = self._columns_by_importance[:N_COLUMNS_OF_QUICK_MODEL]
        sample, weight = self._matrix[rows], self._data.weight
        quick = self._new_booster(
            n_estimators=60,
            learning_rate=0.2,
            max_leaf_nodes=12,
            max_bins=32,
            max_features=0.3,
            l2_regularization=1.0,
            categorical_features=np.flatnonzero(np.isin(columns, self._categorical)),
            random_state=self._seed,
        ).fit(
            np.hstack([dense_columns(sample, columns), candidates.values(sample)]),
            self._data.y[rows],
            None if weight is None else weight[rows],
            monitor=lambda *_: self._validator.is_late(),
        )
        chosen = candidates.best(quick.feature_importances_[len(columns) :], N_COMBINATIONS)
        return self._fit_further_booster("combinations", chosen)

    def network(self) -> Fitted | None:
        if (scaling := self._fit_scaling(MOST_NETWORK_INPUTS)) is None:
            return None
        scaled = ScaledData.of(self._validator, scaling)
        return fit_network(scaled, self._booster._importances_in, self._seed)

    def extra_trees(self) -> Fitted | None:
        n_rows, n_classes = len(self._data), self._n_classes
        if n_rows > MOST_ROWS_FOR_FOREST or n_rows * (n_classes or 1) > MOST_VALUES_FOR_FOREST:
            return None
        kind = ExtraTreesRegressor if n_classes is None else ExtraTreesClassifier
        forest = kind(30, categorical_features=self._categorical, n_jobs=1)
        name = "extra_trees"
        task = Task(name, forest, seed=member_seed(self._seed, name), weight=self._data.weight)
        out_of_fold, models = self._validator.fit(task)
        return Fitted(FoldMean(name, models), out_of_fold)

    def residual_combinations(self) -> Fitted | None:
        """Boosting with the combinations of columns that best explain the errors of `boosting`."""
        if (candidates := self._candidate_combinations(N_COLUMNS_FOR_RESIDUALS)) is None:
            return None
        rows = sample_rows(tested_rows(self._validator.splits), self._seed)
        assert self._booster_out_of_fold is not None
        predicted, y = self._booster_out_of_fold[rows], self._data.y[rows, None]
        if self._n_classes is None:
            gradient, hessian = predicted[:, None] - y, np.ones(y.shape)
        else:
            gradient = predicted - (y == np.arange(self._n_classes))
            hessian = predicted * (1 - predicted)
        weight = 1.0 if self._data.weight is None else self._data.weight[rows, None]
        values = candidates.values(self._matrix[rows])
        gains = residual_gains(values, weight * gradient, weight * hessian)
        chosen = candidates.best(gains, N_COMBINATIONS)
        return self._fit_further_booster("residual_combinations", chosen)

    def deep_boosting(self) -> Fitted:
        """Boosting of large trees with random thresholds, which find high-order interactions."""
        n_leaves = int(np.clip(self._size.n_informative // 30, 16, 96))
        return self._fit_further_booster(
            "deep_boosting", splitter="random", max_leaf_nodes=n_leaves, min_samples_leaf=2
        )

    @cached_property
    def _size(self) -> Size:
        return Size.of(self._data)

    @property
    def _suits_boosting_only(self) -> bool:
        is_constant = np.ptp(self._data.y) == 0
        return len(self._data) < FEWEST_ROWS or not self._validator.splits or is_constant

    @property
    def _columns_by_importance(self) -> Ints:
        if self._booster is None:
            return np.arange(self._matrix.shape[1])
        return np.argsort(-self._booster.feature_importances_, kind="stable")

    def _new_booster(self, **settings: Any) -> Any:
        kind = GradientBoostingRegressor if self._n_classes is None else GradientBoostingClassifier
        booster = kind(categorical_features=self._categorical, n_jobs=self._validator.n_threads)
        return booster.set_params(**settings)

    def _fit_booster(self, name: str, booster: Any, added: Combinations | None = None) -> Fitted:
        """Fit on the shared folds, with the `added` combinations as further columns."""
        progress = Progress(deadline=self._validator.with_fraction_of_time(BOOSTING_TIME).deadline)
        X = self._matrix if added is None else added.transform(self._matrix)
        out_of_fold = booster._fit_on_folds(X, self._data, self._validator.folds, progress)
        member = FoldMean(name, [Member(name, booster)], step=added)
        return Fitted(member, out_of_fold, is_cut_short=progress.is_stopped)

    def _fit_further_booster(
        self, name: str, added: Combinations | None = None, **settings: Any
    ) -> Fitted:
        """Unlike `boosting`, it is skipped if the time limit cuts it short."""
        self._validator.require_time()
        booster = self._new_booster(
            max_features=0.3,
            category_pairs=self._booster.settings_["category_pairs"],
            random_state=member_seed(self._seed, name),
            **settings,
        )
        if (fitted := self._fit_booster(name, booster, added)).is_cut_short:
            raise OutOfTime
        return fitted

    def _candidate_combinations(self, n_columns: int) -> Combinations | None:
        """All combinations of two of the `n_columns` most important numeric columns."""
        n_used = np.count_nonzero(self._booster.feature_importances_)
        columns = self._columns_by_importance[:n_used]
        columns = columns[~np.isin(columns, self._categorical)][:n_columns]
        if len(columns) < 2 or self._size.n_informative < FEWEST_ROWS_TO_COMBINE:
            return None
        return Combinations.of_all_pairs(columns)

    def _fit_scaling(self, most_outputs: int) -> Scaling | None:
        """For the most important columns. None if they are all constant."""
        most_outputs = min(most_outputs, MOST_SCALED_CELLS // len(self._data))
        sample = self._matrix[sample_rows(np.arange(len(self._data)), self._seed)]
        columns = self._columns_by_importance[:most_outputs]
        scaling = Scaling.fit(sample, columns, self._categorical, most_outputs)
        return scaling if len(scaling.columns) else None
