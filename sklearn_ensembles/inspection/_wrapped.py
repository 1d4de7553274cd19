"""Finds the models beneath scikit-learn's calibration and thresholds."""

from typing import Any, NamedTuple

from sklearn.calibration import CalibratedClassifierCV

from .._members.libraries import unwrap, wrapped_by


class Wrapped(NamedTuple):
    estimator: Any
    steps: list[tuple[str, Any]]  # that transform X on its way there
    wrappers: list[str]  # what follows its scores, in order: "calibration" or "threshold"


def find_wrapped(model: Any) -> list[Wrapped]:
    """The innermost estimator, or one for each fold that a calibration averages."""
    steps, model = unwrap(model)
    if not (inner := wrapped_by(model)):
        return [Wrapped(model, steps, [])]
    wrapper = "calibration" if isinstance(model, CalibratedClassifierCV) else "threshold"
    return [
        Wrapped(found.estimator, steps + found.steps, [*found.wrappers, wrapper])
        for own in inner
        for found in find_wrapped(own)
    ]
