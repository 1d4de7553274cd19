"""Finds the estimator inside pipelines, searches and frozen estimators."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline


def unwrap(model: Any) -> tuple[list[tuple[str, Any]], Any]:
    """The named steps that transform X, in order, and the estimator that then predicts."""
    steps = []
    while True:
        if isinstance(model, FrozenEstimator):
            model = model.estimator
        elif isinstance(model, Pipeline):
            # Leaves out "passthrough", and samplers, which act in fit only.
            steps += [step for step in model.steps[:-1] if hasattr(step[1], "transform")]
            model = model.steps[-1][1]
        elif hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        else:
            return steps, model
