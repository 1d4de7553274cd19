"""Fits the two members that need scaled inputs: the linear model and the neural network."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic
from typing import Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import threadpool_limits

from ..._core.types import Floats
from ..._members.aggregation import Prediction, combine
from ..._members.fitting import Task, member_seed
from .folds import SAMPLE_ROWS, CrossValidator, sample_rows
from .layers import Layers
from .model import Fitted, FoldMean
from .network import averaged_networks, pass_interrupts_on, stop_after, stop_early
from .scaling import Scaling
from .weights import default_loss

# The linear model's L2 penalties, from the weakest, and the folds on which they are compared.
PENALTIES, N_TUNING_FOLDS = (0.3, 10.0, 300.0), 2

# Boosting's feature importances in one fold, or in the model on all rows for None.
Importances = Callable[[int | None], Floats]


@dataclass(frozen=True)
class ScaledData:
    """The folds with X scaled, and with a regression target standardised."""

    validator: CrossValidator
    scaling: Scaling
    y_scale: float = 1.0
    y_shift: float = 0.0

    @classmethod
    def of(cls, validator: CrossValidator, scaling: Scaling) -> Self:
        """In single precision, which trains twice as fast."""
        data = validator.data
        if len(data) > SAMPLE_ROWS:  # time a sample first, since scaling cannot be stopped
            start = monotonic()
            scaling.transform(data.X[:SAMPLE_ROWS])
            validator.require_time((monotonic() - start) * 2 * len(data) / SAMPLE_ROWS)
        data = replace(data, X=scaling.transform(data.X, np.float32))
        if data.classes is not None:
            return cls(replace(validator, data=data), scaling)
        scale, shift = float(data.y.std()), float(data.y.mean())
        targets = (data.targets - shift) / scale
        data = replace(data, y=targets[0].astype(np.float32), targets=targets)
        return cls(replace(validator, data=data), scaling, scale, shift)

    def to_member(self, name: str, models: list[Layers], out_of_fold: Floats) -> Fitted:
        """The member that takes the unscaled features, and predicts in the unit of y."""
        models = [model.with_outputs_scaled(self.y_scale, self.y_shift) for model in models]
        out_of_fold = self.y_shift + self.y_scale * out_of_fold
        return Fitted(FoldMean(name, models, step=self.scaling), out_of_fold)


def fit_linear(scaled: ScaledData, seed: int) -> Fitted:
    """Ridge or logistic regression, with the penalty that is best on the first folds."""
    validator, data = scaled.validator, scaled.validator.data
    estimators = [
        Ridge(penalty) if data.classes is None else LogisticRegression(C=1 / penalty)
        for penalty in PENALTIES
    ]
    seed = member_seed(seed, "linear")
    tasks = [Task("linear", estimator, seed=seed, weight=data.weight) for estimator in estimators]

    def validation_loss(task: Task) -> float:
        results = validator.map(partial(validator.fit_fold, task), N_TUNING_FOLDS)
        return sum(
            default_loss(data.take(test))(prediction.output)
            for (_, prediction), (_, test) in zip(results, validator.splits, strict=False)
        )

    with _training_context():
        # The weakest penalty is the slowest, so this one check covers all the fits.
        validator.require_time_for(tasks[0], N_TUNING_FOLDS * len(tasks) + len(validator.splits))
        best = min(tasks, key=validation_loss)
        out_of_fold, models = replace(validator, deadline=np.inf).fit(best)
    return scaled.to_member("linear", [Layers.of(m.estimator) for m in models], out_of_fold)


def fit_network(scaled: ScaledData, importances: Importances, seed: int) -> Fitted:
    """A network per fold, each stopped early on its validation rows."""
    validator, data = scaled.validator, scaled.validator.data
    n_classes = None if data.classes is None else len(data.classes)
    has_classes = n_classes is not None

    def start_training(fold: int | None) -> tuple[Iterator[Layers], Floats]:
        """The network after each run on a fold, or on all rows, and the factors of its inputs."""
        # From this fold's trees alone, since the other folds' have seen its validation rows.
        factors = _input_factors(importances(fold)[scaled.scaling.columns], data.X)
        rows = np.arange(len(data)) if fold is None else validator.splits[fold].train
        X, own_seed = data.X * factors, member_seed(seed, "network", str(fold))
        return averaged_networks(X, data.y, data.weight, rows, n_classes, own_seed), factors

    def fit_fold(fold: int) -> tuple[Layers, int]:
        networks, factors = start_training(fold)
        rows = sample_rows(validator.splits[fold].test, seed)
        loss, X_val = default_loss(data.take(rows)), data.X[rows] * factors
        network, n_runs = stop_early(
            networks, lambda layers: loss(layers.outputs(X_val, has_classes)), validator.is_late
        )
        return network.for_unscaled_inputs(factors), n_runs

    with _training_context():
        models, n_runs = map(list, zip(*validator.map(fit_fold), strict=True))
        predictions = (
            Prediction(network.outputs(data.X[test], has_classes), rows=test)
            for network, (_, test) in zip(models, validator.splits, strict=True)
        )
        out_of_fold = combine(predictions, len(data))
        if not validator.folds.are_averaged:
            validator.require_time()
            networks, factors = start_training(None)
            network = stop_after(networks, max(n_runs), validator.is_late)
            models = [network.for_unscaled_inputs(factors)]
    return scaled.to_member("network", models, out_of_fold)


def _input_factors(importances: Floats, X: Floats) -> Floats:
    """Factors that shrink the columns which matter little to boosting, at equal total variance."""
    factors = (importances / (importances.max() or 1) + 1e-4) ** 0.25
    variances = X[:SAMPLE_ROWS].var(axis=0) + 1e-6
    return (factors / np.average(factors**2, weights=variances) ** 0.5).astype(np.float32)


@contextmanager
def _training_context() -> Iterator[None]:
    """One BLAS thread per fold, so that `n_jobs` changes no bit, and no convergence warnings."""
    with (
        threadpool_limits(1, "blas"),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        pass_interrupts_on()
        yield
