"""scikit-learn's models: Treelite reads the trees, and this adds what it leaves out."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from .._core.types import Array, Floats
from ..losses._links import FractionLink, HalfLogitLink, Link, LogitLink, LogLink, SoftmaxLink
from .nodes import Nodes
from .source import CannotImport, Family, Source, unknown_objective
from .thresholds import for_float32_at_most

# Our losses have the same names.
LINKS: dict[str, type[Link]] = {
    "squared_error": Link,
    "absolute_error": Link,
    "huber": Link,
    "quantile": Link,
    "poisson": LogLink,
    "gamma": LogLink,
    "log_loss": LogitLink,
    "exponential": HalfLogitLink,
}


def read_scikit_learn(model: Any, X: Any, treelite: Any) -> Source:
    bases = [base for base in type(model).__mro__ if base.__module__.startswith("sklearn.ensemble")]
    kinds = {base.__name__.removesuffix("Classifier").removesuffix("Regressor") for base in bases}
    if "RandomForest" in kinds:
        return _read_forest(model, "random forest", treelite)
    if "ExtraTrees" in kinds:
        return _read_forest(model, "extra trees", treelite)
    if "GradientBoosting" in kinds:
        return _read_gradient_boosting(model, treelite)
    if "HistGradientBoosting" in kinds:
        return _read_hist_gradient_boosting(model, treelite)
    raise CannotImport(
        "Of scikit-learn's models, pass a RandomForest, ExtraTrees, GradientBoosting or "
        "HistGradientBoosting classifier or regressor. If it is a pipeline, a search or another "
        "wrapper, pass the model inside it. Then fit a calibration or a threshold again, around "
        "FrozenEstimator(import_model(model))."
    )


def _read_forest(model: Any, family: Family, treelite: Any) -> Source:
    nodes, classes = _classic_nodes(model, treelite), _classes(model)
    if classes:
        # Treelite divides the fractions by their sum again, and the last bit would break ties.
        fractions = np.concatenate([member.tree_.value for member in model.estimators_])
        sizes = np.array(list(map(len, classes)))
        is_class = np.arange(sizes.max()) < sizes[:, None]  # each output is padded to the largest
        nodes = replace(nodes, value=fractions[:, is_class], baseline=np.zeros(sizes.sum()))
    return Source(
        library="scikit-learn",
        family=family,
        nodes=nodes,
        n_rounds=len(nodes.root),
        link=FractionLink() if classes else Link(),
        classes_by_output=classes,
        predict=partial(_predict, model),
        names=_names(model),
        categories={},
        parameters={"n_estimators": len(nodes.root)},
    )


def _read_gradient_boosting(model: Any, treelite: Any) -> Source:
    init = model.init_
    has_priors = isinstance(init, DummyClassifier) and init.strategy == "prior"
    if not (has_priors or isinstance(init, DummyRegressor | str)):
        raise CannotImport(
            f"Its trees add to the predictions of init={init!r}, which cannot be imported."
        )
    nodes = _classic_nodes(model, treelite)
    return _boosted(model, nodes, {}, getattr(model, "alpha", None))


def _read_hist_gradient_boosting(model: Any, treelite: Any) -> Source:
    # Treelite takes only whole numbers as categories. Without the encoder, it gives their codes.
    bare = copy(model)
    bare._preprocessor = None
    _link(model)  # before Treelite meets a loss that is no name
    nodes, categories = Nodes.read(treelite.sklearn.import_model(bare)), {}
    if model._preprocessor is not None:
        # The encoder puts the categorical columns first, and NaN last among a column's categories.
        order = np.argsort(~model.is_categorical_, kind="stable")
        nodes = replace(nodes, column=order[nodes.column])
        encoder = model._preprocessor.named_transformers_["encoder"]
        for j, own in zip(order.tolist(), encoder.categories_, strict=False):
            categories[j] = [c for c in own if not (isinstance(c, float | np.floating) and c != c)]
    return _boosted(model, nodes, categories, getattr(model, "quantile", None))


def _classic_nodes(model: Any, treelite: Any) -> Nodes:
    if np.any(getattr(model, "is_categorical_", None)):
        raise CannotImport("Treelite cannot read categorical splits in this kind of tree.")
    # Treelite reads `n_estimators` rounds, though early stopping may have left fewer.
    counted = copy(model)
    counted.n_estimators = len(model.estimators_)
    nodes = Nodes.read(treelite.sklearn.import_model(counted))
    # Treelite's gains ignore the sample weights. Its nodes are numbered as scikit-learn's are.
    members = model.estimators_
    trees = [member.tree_ for member in (members if isinstance(members, list) else members.flat)]
    loss = nodes.weight * np.concatenate([tree.impurity for tree in trees])
    gain = loss - loss[nodes.children].sum(axis=1)
    return replace(nodes, threshold=for_float32_at_most(nodes.threshold), gain=gain)


def _boosted(
    model: Any, nodes: Nodes, categories: dict[int, list[Any]], alpha: float | None
) -> Source:
    parameters = {"loss": model.loss}
    if model.loss in ("quantile", "huber"):
        parameters["alpha"] = alpha
    return Source(
        library="scikit-learn",
        family="boosting",
        nodes=nodes,
        n_rounds=len(nodes.root) // len(nodes.baseline),
        link=_link(model),
        classes_by_output=_classes(model),
        predict=partial(_predict, model),
        names=_names(model),
        categories=categories,
        parameters=parameters,
    )


def _predict(model: Any, rows: Floats) -> Array:
    # An encoder of text takes its NaN only among objects.
    cells = rows.astype(object) if np.isnan(rows).any() else rows
    found = getattr(model, "predict_proba", model.predict)(cells)
    return np.hstack(found) if isinstance(found, list) else found


def _link(model: Any) -> Link:
    if not (isinstance(model.loss, str) and model.loss in LINKS):
        raise unknown_objective(model.loss if isinstance(model.loss, str) else "a loss object")
    return SoftmaxLink() if len(getattr(model, "classes_", ())) > 2 else LINKS[model.loss]()


def _classes(model: Any) -> list[Array]:
    classes = getattr(model, "classes_", [])
    return [own.copy() for own in (classes if isinstance(classes, list) else [classes])]


def _names(model: Any) -> list[str] | None:
    return model.feature_names_in_.tolist() if hasattr(model, "feature_names_in_") else None
