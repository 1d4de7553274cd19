"""Finds the models beneath scikit-learn's calibration and thresholds."""

from typing import Any, NamedTuple

from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.utils.validation import check_is_fitted

from .._members.libraries import unwrap


class Wrapped(NamedTuple):
    estimator: Any
    steps: list[tuple[str, Any]]  # that transform X on its way there
    wrappers: list[str]  # what follows its scores, in order: "calibration" or "threshold"


def find_wrapped(model: Any) -> list[Wrapped]:
    """One, or else one for each fold that a calibration averages."""
    steps, model = unwrap(model)
    if isinstance(model, CalibratedClassifierCV):
        check_is_fitted(model)
        wrapper, inner = "calibration", [fold.estimator for fold in model.calibrated_classifiers_]
    elif isinstance(model, TunedThresholdClassifierCV):
        check_is_fitted(model)
        wrapper, inner = "threshold", [model.estimator_]
    elif isinstance(model, FixedThresholdClassifier):  # it needs no fit around a fitted model
        wrapper, inner = "threshold", [getattr(model, "estimator_", model.estimator)]
    else:
        return [Wrapped(model, steps, [])]
    return [
        Wrapped(found.estimator, steps + found.steps, [*found.wrappers, wrapper])
        for own in inner
        for found in find_wrapped(own)
    ]
