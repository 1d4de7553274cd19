"""What inputs a member takes. Other libraries are recognised by name, and never imported."""

from inspect import Parameter, signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from .._core.types import Array
from .._data.targets import find_classes, match_classes


def is_routing_enabled() -> bool:
    return get_config()["enable_metadata_routing"]


def is_frozen(estimator: Any) -> bool:
    return isinstance(estimator, FrozenEstimator)


def is_from(library: str, estimator: Any) -> bool:
    return any(base.__module__.partition(".")[0] == library for base in type(estimator).__mro__)


def tags_of(estimator: Any) -> Tags | None:
    """None for a member that has only `fit` and `predict`."""
    if is_frozen(estimator):
        return tags_of(estimator.estimator)
    has_tags = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    return get_tags(estimator) if has_tags else None


def type_of(estimator: Any) -> str | None:
    """Such as "classifier" or "regressor", if the member says."""
    tags = tags_of(estimator)
    return None if tags is None else tags.estimator_type


def parameters_of(estimator: Any) -> dict[str, Any]:
    """The estimator's parameters, nested ones included."""
    return estimator.get_params(deep=True) if is_estimator(estimator) else {}


def parameters_named(estimator: Any, name: str) -> dict[str, Any]:
    """The parameters called `name` at any depth, by their paths for `set_params`."""
    parameters = parameters_of(estimator)
    return {path: value for path, value in parameters.items() if path.split("__")[-1] == name}


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def learner_of(estimator: Any) -> Any:
    """The estimator that y ends up in, through pipelines, searches and other wrappers."""
    if isinstance(estimator, Pipeline):
        return learner_of(estimator.steps[-1][1])
    inner = getattr(estimator, "estimator", None)
    # Our own ensembles look after their members themselves.
    if hasattr(inner, "fit") and not is_from("sklearn_ensembles", estimator):
        return learner_of(inner)
    return estimator


def adapt_targets(estimator: Any, y: Array, classes: Array | None) -> tuple[Array, Array | None]:
    """y as the member needs it, and the labels that 0, 1, ... stand for if they were encoded."""
    learner = learner_of(estimator)
    if is_from("skorch", learner):
        return _network_targets(learner, y, classes)
    if classes is not None and type_of(estimator) == "regressor":
        return match_classes(y, classes, "y"), None
    if classes is not None and is_from("xgboost", learner):
        present = find_classes(y, "y")
        return match_classes(y, present, "y"), present
    return y, None


def drop_absent_class_weights(estimator: Any, y: Array, classes: Array) -> None:
    """scikit-learn refuses the weight of a class that this fold or sample happens to lack."""
    for name, weights in parameters_named(estimator, "class_weight").items():
        if isinstance(weights, dict):
            absent = set(classes.tolist()) - set(y.tolist())
            estimator.set_params(**{name: {k: v for k, v in weights.items() if k not in absent}})


def encode_pos_label(estimator: Any, labels: Array) -> None:
    """A member that is fitted on encoded labels needs its `pos_label` encoded too."""
    for name, label in parameters_named(estimator, "pos_label").items():
        if label in labels.tolist():
            estimator.set_params(**{name: labels.tolist().index(label)})


def fit_argument(estimator: Any, name: str) -> str | None:
    """The keyword under which `fit` takes "sample_weight" or "groups" without routing, if any."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        keyword = fit_argument(last, name)
        return keyword and f"{step}__{keyword}"
    if hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
        if name == "groups":
            return name if get_routing_for_object(estimator.cv).consumes("split", [name]) else None
        return fit_argument(estimator.estimator, name)
    return name if has_fit_parameter(estimator, name) else None


def weight_argument(estimator: Any) -> str | None:
    """Like `fit_argument`, for weights that must go somewhere: a wrapper may pass them on."""
    if is_routing_enabled() and isinstance(get_routing_for_object(estimator), MetadataRouter):
        return "sample_weight"
    keyword = fit_argument(estimator, "sample_weight")
    if keyword or isinstance(estimator, Pipeline) or hasattr(estimator, "refit"):  # or a search
        return keyword
    kinds = [parameter.kind for parameter in signature(estimator.fit).parameters.values()]
    passes_on = Parameter.VAR_KEYWORD in kinds and not is_from("skorch", estimator)
    return "sample_weight" if passes_on else None


def takes_weights(estimator: Any) -> bool:
    """Whether weights of the ensemble's own making would reach every predictor in the member."""
    if is_routing_enabled() and isinstance(get_routing_for_object(estimator), MetadataRouter):
        return False  # its parts have requested the user's weights or none, but not ours
    parts = [part for part in parameters_of(estimator).values() if is_estimator(part)]
    if any(hasattr(part, "fit_resample") for part in parts):
        return False  # the rows would change under the weights
    predictors = [estimator, *(part for part in parts if hasattr(part, "predict"))]
    return all(fit_argument(predictor, "sample_weight") for predictor in predictors)


def requesting_weights(estimator: Any) -> Any:
    """For a default member, on which the user cannot set requests under metadata routing."""
    return estimator.set_fit_request(sample_weight=True) if is_routing_enabled() else estimator


def holds_rows_out(estimator: Any) -> bool:
    """Whether the member may validate on some of its rows, so that duplicate rows would leak."""
    learner = learner_of(estimator)
    if is_from("skorch", learner) or is_from("sklearn_ensembles", learner):
        return True
    has_cv = bool(parameters_named(estimator, "cv"))
    return has_cv or any(parameters_named(estimator, "early_stopping").values())


def _network_targets(network: Any, y: Array, classes: Array | None) -> tuple[Array, Array | None]:
    if classes is None:
        return y.astype(np.float32).reshape(len(y), -1), None
    # The output layer has a unit for every class, whether or not these rows have it.
    is_binary = any(base.__name__ == "NeuralNetBinaryClassifier" for base in type(network).__mro__)
    return match_classes(y, classes, "y").astype(np.float32 if is_binary else np.int64), classes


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


def wrapped_by(estimator: Any) -> list[Any]:
    """The fitted estimators inside a calibration or threshold wrapper. Empty for any other."""
    if isinstance(estimator, CalibratedClassifierCV):
        check_is_fitted(estimator)
        return [fold.estimator for fold in estimator.calibrated_classifiers_]
    if isinstance(estimator, TunedThresholdClassifierCV):
        check_is_fitted(estimator)
        return [estimator.estimator_]
    if isinstance(estimator, FixedThresholdClassifier):  # it needs no fit around a fitted model
        return [getattr(estimator, "estimator_", estimator.estimator)]
    return []


def with_input_tags_of(member: Any, tags: Tags) -> Tags:
    """X may be whatever the member takes."""
    if (of_member := tags_of(member)) is not None:
        for name in ("allow_nan", "sparse", "positive_only", "pairwise"):
            setattr(tags.input_tags, name, getattr(of_member.input_tags, name))
    return tags


def has_decision_threshold(estimator: Any) -> bool:
    """Whether it is or holds a threshold classifier, whose label may not be the likeliest class."""
    inner = unwrap(estimator)[1]
    if isinstance(inner, FixedThresholdClassifier | TunedThresholdClassifierCV):
        return True
    if is_from("catboost", inner) and inner.is_fitted():
        return "binclass_probability_threshold" in inner.get_metadata()
    return any(map(has_decision_threshold, filter(is_estimator, parameters_of(inner).values())))
