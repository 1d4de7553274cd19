"""The members that an automatic ensemble tries. doc/automatic.md says what each gains."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import threadpool_limits

from ..._boosting.auto import Size
from ..._boosting.gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
from ..._core.types import Floats, Ints
from ..._forests.extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from ..._members.aggregation import Prediction, combine
from ..._members.fitting import Task, member_seed
from ..._members.folds import FEWEST_ROWS, tested_rows
from ..._members.member import Member
from ..._runtime.progress import Progress
from .combinations import Combinations, dense_columns, residual_gains
from .folds import CrossValidator, OutOfTime
from .layers import Layers
from .model import FoldMean
from .network import averaged_networks, pass_interrupts_on, stop_after, stop_early
from .scaling import Scaling
from .weights import default_loss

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
SAMPLE_ROWS = 8000  # to choose combinations on, and to learn the scaling from
N_COMBINATIONS = 24
# Combinations are chosen on all folds. On fewer rows, chance would make them look good there.
FEWEST_ROWS_TO_COMBINE = 400
# Full trees take memory for every row and class.
MOST_ROWS_FOR_FOREST, MOST_VALUES_FOR_FOREST = 30_000, 400_000
MOST_SCALED_CELLS, MOST_SCALED_COLUMNS, MOST_NETWORK_INPUTS = 50_000_000, 2000, 500
# Under a time limit, the linear model goes first on a narrow table, for this fraction of the time.
MOST_COLUMNS_FOR_LINEAR_FIRST, LINEAR_FIRST_TIME = 200, 0.25
PENALTIES = (0.3, 10.0, 300.0)


class Fitted(NamedTuple):
    member: FoldMean
    out_of_fold: Floats | None  # for all rows, and NaN where no fold tests; None without folds
    is_cut_short: bool = False


class Portfolio:
    """A method for each of NAMES. It gives None if the member does not suit the table.

    `boosting` tells those that follow it which columns matter.
    """

    def __init__(self, folds: CrossValidator, categories: list[int], seed: int) -> None:
        self._folds, self._categories, self._seed = folds, categories, seed
        self._data, self._matrix = folds.data, folds.data.X
        self._n_classes = None if folds.data.classes is None else len(folds.data.classes)
        self._booster: Any = None

    def members(self) -> dict[str, Callable[[], Fitted | None]]:
        """With the most gain per second first."""
        names = NAMES[: 1 if self._is_tiny else None]
        is_quick = self._matrix.shape[1] <= MOST_COLUMNS_FOR_LINEAR_FIRST
        if self._folds.deadline < np.inf and is_quick and "linear" in names:
            names = ("linear", *names)  # or boosting might leave it no time
        return {name: getattr(self, name) for name in names}

    def boosting(self) -> Fitted:
        self._booster = self._booster_with(random_state=self._seed)
        self._first = self._boost("boosting", None, self._booster)
        return self._first

    def deep_boosting(self) -> Fitted:
        """Large trees with random thresholds, which find what many columns do together."""
        n_leaves = int(np.clip(self._size.n_informative // 30, 16, 96))
        shape = {"splitter": "random", "max_leaf_nodes": n_leaves, "min_samples_leaf": 2}
        return self._boost_again("deep_boosting", None, **shape)

    def combinations(self) -> Fitted | None:
        """With those that a quick model splits on most."""
        if (candidates := self._candidates(16)) is None:
            return None
        rows, columns = self._sample(np.arange(len(self._data))), self._by_importance[:50]
        sample, weight = self._matrix[rows], self._data.weight
        quick = self._booster_with(
            n_estimators=60,
            learning_rate=0.2,
            max_leaf_nodes=12,
            max_bins=32,
            max_features=0.3,
            l2_regularization=1.0,
            categorical_features=np.flatnonzero(np.isin(columns, self._categories)),
            random_state=self._seed,
        ).fit(
            np.hstack([dense_columns(sample, columns), candidates.values(sample)]),
            self._data.y[rows],
            None if weight is None else weight[rows],
            monitor=lambda *_: self._folds.is_late(),
        )
        chosen = candidates.best(quick.feature_importances_[len(columns) :], N_COMBINATIONS)
        return self._boost_again("combinations", chosen)

    def residual_combinations(self) -> Fitted | None:
        """With those that tell most about the errors of `boosting`."""
        if (candidates := self._candidates(24)) is None:
            return None
        rows = self._sample(tested_rows(self._folds.folds.splits))
        assert self._first.out_of_fold is not None
        found, y = self._first.out_of_fold[rows], self._data.y[rows, None]
        if self._n_classes is None:
            gradient, hessian = found[:, None] - y, np.ones(y.shape)
        else:
            gradient, hessian = found - (y == np.arange(self._n_classes)), found * (1 - found)
        weight = 1.0 if self._data.weight is None else self._data.weight[rows, None]
        values = candidates.values(self._matrix[rows])
        gains = residual_gains(values, weight * gradient, weight * hessian)
        return self._boost_again("residual_combinations", candidates.best(gains, N_COMBINATIONS))

    def extra_trees(self) -> Fitted | None:
        n_rows, n_classes = len(self._data), self._n_classes
        if n_rows > MOST_ROWS_FOR_FOREST or n_rows * (n_classes or 1) > MOST_VALUES_FOR_FOREST:
            return None
        kind = ExtraTreesRegressor if n_classes is None else ExtraTreesClassifier
        forest = kind(30, categorical_features=self._categories, n_jobs=1)
        models, out_of_fold = self._folds.fit(self._task("extra_trees", forest))
        return Fitted(FoldMean("extra_trees", models), out_of_fold)

    def linear(self) -> Fitted | None:
        """With the penalty that is best on the first two folds."""
        if (scaling := self._scaling(MOST_SCALED_COLUMNS)) is None:
            return None
        folds = self._folds if self._booster is not None else self._folds.sooner(LINEAR_FIRST_TIME)
        folds = self._scaled(folds, scaling)
        tasks = [
            self._task(
                "linear",
                Ridge(penalty) if self._n_classes is None else LogisticRegression(C=1 / penalty),
            )
            for penalty in PENALTIES
        ]

        def loss_of(task: Task) -> float:
            tested = folds.map(lambda number: folds.fit_fold(task, number)[1], n_folds=2)
            pairs = zip(tested, folds.folds.splits, strict=False)
            return sum(default_loss(folds.data.take(test))(own.output) for own, (_, test) in pairs)

        with _quietly():
            folds.require_time_for(tasks[0], 2 * len(tasks) + len(folds.folds.splits))
            # The time has been checked, and the weakest penalty is the slowest.
            unlimited = replace(folds, deadline=np.inf)
            models, out_of_fold = unlimited.fit(min(tasks, key=loss_of))
        layers = [Layers.of(model.estimator) for model in models]
        return self._unscaled("linear", scaling, layers, out_of_fold)

    def network(self) -> Fitted | None:
        if (scaling := self._scaling(MOST_NETWORK_INPUTS)) is None:
            return None
        folds = self._scaled(self._folds, scaling)
        data, splits, has_classes = folds.data, folds.folds.splits, self._n_classes is not None

        def train(number: int | None, n_runs: int = 0) -> tuple[Layers, int]:
            """On a fold, or on all rows. Columns that matter little to its trees are shrunk."""
            factors = self._input_factors(number, scaling, data.X)
            X, seed = data.X * factors, member_seed(self._seed, "network", str(number))
            rows = np.arange(len(data)) if number is None else splits[number].train
            networks = averaged_networks(X, data.y, data.weight, rows, self._n_classes, seed)
            if number is None:
                network = stop_after(networks, n_runs, folds.is_late)
            else:
                test = self._sample(splits[number].test)
                loss, held_out = default_loss(data.take(test)), X[test]
                network, n_runs = stop_early(
                    networks, lambda own: loss(own.outputs(held_out, has_classes)), folds.is_late
                )
            return network.for_unscaled_inputs(factors), n_runs

        with _quietly():
            models, n_runs = map(list, zip(*folds.map(train), strict=True))
            found = (
                Prediction(network.outputs(data.X[test], has_classes), rows=test)
                for network, (_, test) in zip(models, splits, strict=True)
            )
            out_of_fold = combine(found, len(data))
            if not folds.folds.are_averaged:
                folds.require_time()
                models = [train(None, max(n_runs))[0]]
        return self._unscaled("network", scaling, models, out_of_fold)

    @cached_property
    def _size(self) -> Size:
        return Size.of(self._data)

    @property
    def _is_tiny(self) -> bool:
        is_constant = np.ptp(self._data.y) == 0
        return len(self._data) < FEWEST_ROWS or not self._folds.folds.splits or is_constant

    @property
    def _by_importance(self) -> Ints:
        if self._booster is None:
            return np.arange(self._matrix.shape[1])
        return np.argsort(-self._booster.feature_importances_, kind="stable")

    def _sample(self, rows: Ints) -> Ints:
        return np.sort(np.random.default_rng(self._seed).permutation(rows)[:SAMPLE_ROWS])

    def _task(self, name: str, estimator: Any) -> Task:
        return Task(name, estimator, seed=member_seed(self._seed, name), weight=self._data.weight)

    def _booster_with(self, **settings: Any) -> Any:
        kind = GradientBoostingRegressor if self._n_classes is None else GradientBoostingClassifier
        booster = kind(categorical_features=self._categories, n_jobs=self._folds.n_threads)
        return booster.set_params(**settings)

    def _boost(self, name: str, step: Combinations | None, booster: Any) -> Fitted:
        progress = Progress(deadline=self._folds.sooner(BOOSTING_TIME).deadline)
        X = self._matrix if step is None else step.transform(self._matrix)
        out_of_fold = booster._fit_on_folds(X, self._data, self._folds.folds, progress)
        member = FoldMean(name, [Member(name, booster)], step=step)
        return Fitted(member, out_of_fold, is_cut_short=progress.is_stopped)

    def _boost_again(self, name: str, step: Combinations | None, **settings: Any) -> Fitted:
        self._folds.require_time()
        booster = self._booster_with(
            max_features=0.3,
            category_pairs=self._booster.settings_["category_pairs"],
            random_state=member_seed(self._seed, name),
            **settings,
        )
        if (fitted := self._boost(name, step, booster)).is_cut_short:
            raise OutOfTime
        return fitted

    def _candidates(self, n_columns: int) -> Combinations | None:
        """Of so many of the most important numbers."""
        columns = self._by_importance[: np.count_nonzero(self._booster.feature_importances_)]
        columns = columns[~np.isin(columns, self._categories)][:n_columns]
        if len(columns) < 2 or self._size.n_informative < FEWEST_ROWS_TO_COMBINE:
            return None
        return Combinations.of_all_pairs(columns)

    def _scaling(self, most_outputs: int) -> Scaling | None:
        most_outputs = min(most_outputs, MOST_SCALED_CELLS // len(self._data))
        sample = self._matrix[self._sample(np.arange(len(self._data)))]
        columns = self._by_importance[:most_outputs]
        scaling = Scaling.fit(sample, columns, self._categories, most_outputs)
        return scaling if len(scaling.columns) else None

    @cached_property
    def _target_scale(self) -> tuple[float, float]:
        y = self._data.y
        return (float(y.std()), float(y.mean())) if self._n_classes is None else (1.0, 0.0)

    def _scaled(self, folds: CrossValidator, scaling: Scaling) -> CrossValidator:
        """In single precision, which is twice as fast."""
        if len(self._data) > SAMPLE_ROWS:
            start = monotonic()
            scaling.transform(self._matrix[:SAMPLE_ROWS])
            folds.require_time((monotonic() - start) * 2 * len(self._data) / SAMPLE_ROWS)
        data = replace(self._data, X=scaling.transform(self._matrix, np.float32))
        if self._n_classes is None:
            scale, shift = self._target_scale
            targets = (data.targets - shift) / scale
            data = replace(data, y=targets[0].astype(np.float32), targets=targets)
        return replace(folds, data=data)

    def _unscaled(self, name: str, step: Scaling, models: list[Layers], found: Floats) -> Fitted:
        scale, shift = self._target_scale
        models = [model.with_outputs_scaled(scale, shift) for model in models]
        return Fitted(FoldMean(name, models, step=step), shift + scale * found)

    def _input_factors(self, fold: int | None, scaling: Scaling, X: Floats) -> Floats:
        """From one fold's trees alone, since the others have seen its held-out rows."""
        importances = self._booster._importances_in(fold)[scaling.columns]
        factors = (importances / (importances.max() or 1) + 1e-4) ** 0.25
        variances = X[:SAMPLE_ROWS].var(axis=0) + 1e-6
        return (factors / np.average(factors**2, weights=variances) ** 0.5).astype(np.float32)


@contextmanager
def _quietly() -> Iterator[None]:
    """The folds share the cores, and one BLAS thread each gives the same bits at any n_jobs."""
    with (
        threadpool_limits(1, "blas"),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        pass_interrupts_on()
        yield
