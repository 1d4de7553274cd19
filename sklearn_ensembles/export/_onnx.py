"""Exports a model to ONNX, and writes the part of the graph that follows the raw scores."""

from typing import Any

import numpy as np

from .._core.types import Array
from .._members.libraries import unwrap, wrapped_by
from .._model.model import Model, read_sum_of_trees
from ..losses._links import (
    FractionLink,
    HalfLogitLink,
    HazardLink,
    IsolationLink,
    Link,
    LogitLink,
    LogLink,
    MarginLink,
    QuantilesLink,
    SoftmaxLink,
    VoteLink,
)
from ._classifiers import class_scores, logistic
from ._graph import Graph, Tensor
from ._inputs import METADATA_KEY, Inputs
from ._trees import raw_scores
from ._wrappers import Responses

EXPORTED_LINKS = (
    Link,
    QuantilesLink,
    HazardLink,
    LogLink,
    LogitLink,
    HalfLogitLink,
    SoftmaxLink,
    MarginLink,
    FractionLink,
    VoteLink,
    IsolationLink,
)


def to_onnx(model: Any) -> Any:
    """Export a fitted model as an ONNX graph in double precision.

    The graph takes the original columns of X. It includes the handling of categories and missing
    values, the link function, and any calibration or threshold. Exporting needs the ``onnx``
    extra, and the runtime must support opset 5 of ``ai.onnx.ml``.

    Parameters
    ----------
    model : fitted estimator
        A tree, a forest, gradient boosting or an AdaBoost classifier of this package, or bagging
        or voting of such models. It may be wrapped in a search, a pipeline that does not transform
        X, a ``CalibratedClassifierCV``, a ``TunedThresholdClassifierCV`` or a
        ``FixedThresholdClassifier``.

    Returns
    -------
    onnx.ModelProto
        Save it with ``onnx.save``, and make its inputs with `onnx_inputs`. A regressor has the
        output ``prediction``, and a classifier has ``label`` and ``probabilities``. An isolation
        forest or a classifier with the hinge loss has ``label`` and ``scores``, which is its
        ``decision_function``.

    Raises
    ------
    ValueError
        If a part of the model cannot be exported. The message names that part.

    Examples
    --------
    >>> from onnxruntime import InferenceSession
    >>> from sklearn_ensembles import DecisionTreeClassifier
    >>> from sklearn_ensembles.export import onnx_inputs, to_onnx
    >>> tree = DecisionTreeClassifier().fit([["red"], ["green"]], ["stop", "go"])
    >>> session = InferenceSession(to_onnx(tree).SerializeToString())
    >>> session.run(None, onnx_inputs(session, [["red"]]))
    [array(['stop'], dtype=object), array([[0., 1.]])]
    """
    estimator, parts = unwrap(model)[1], _estimators_in(model)
    # By identity, since the folds of a calibration may all hold one frozen estimator.
    sums = {id(part): read_sum_of_trees(part, "to_onnx") for part in parts}
    graph = Graph(type(estimator).__name__)
    if any(type(fitted.link) not in EXPORTED_LINKS for fitted, _, _ in sums.values()):
        raise graph.refusal("The inverse_link of its loss is Python code. Use a built-in loss.")
    fitted, schema, total = sums[id(parts[0])]
    is_wrapper, n_scores = estimator is not parts[0], len(total.baseline)
    names = _output_names(fitted, n_scores)
    if is_wrapper:
        names = ["label", "probabilities" if hasattr(estimator, "predict_proba") else "scores"]
    for name in names:  # first, in case a column has the same name
        graph.claim(name)
    inputs = Inputs.declare(graph, schema, [t for _, _, own in sums.values() for t in own.terms])
    raw = {key: (own, raw_scores(graph, inputs, trees)) for key, (own, _, trees) in sums.items()}
    if is_wrapper:
        _add_wrapper_outputs(graph, names, estimator, Responses(graph, raw))
    else:
        _add_outputs(graph, *raw[id(estimator)], n_scores)
    return graph.finish({METADATA_KEY: inputs.save()})


def _estimators_in(model: Any) -> list[Any]:
    """The innermost estimator, or one for each fold of a calibration."""
    steps, estimator = unwrap(model)
    inner = [part for own in wrapped_by(estimator) for part in _estimators_in(own)]
    if steps:
        if not inner:
            read_sum_of_trees(estimator, "to_onnx")  # the advice below is for our trees only
        where = ", where pipeline is its best_estimator_" * hasattr(model, "best_estimator_")
        raise ValueError(
            f"to_onnx cannot take this {type(model).__name__}. Step {steps[0][0]!r} transforms X, "
            "and only trees can be exported. The trees need no encoding, imputing or scaling, so "
            "fit them without that step. Alternatively, export pipeline[-1] and feed it "
            f"pipeline[:-1].transform(X){where}. Any calibration or threshold must then be in "
            "the last step."
        )
    return inner or [estimator]


def _add_wrapper_outputs(
    graph: Graph, names: list[str], wrapper: Any, responses: Responses
) -> None:
    (label, name), labels = names, _labels([wrapper.classes_])
    predicted = graph.op("Gather", labels, responses.class_positions(wrapper))
    _add_output(graph, label, predicted, labels.dtype, 1)
    if name == "scores":
        _add_output(graph, name, responses.of(wrapper, "decision_function"), np.float64, 1)
    else:
        graph.output(name, responses.of(wrapper, "predict_proba"), np.float64, [len(labels)])


def _output_names(model: Model, n_scores: int) -> list[str]:
    if isinstance(model.link, IsolationLink):
        return ["label", "scores"]
    if (n_outputs := len(model.classes_by_output)) == 0:
        return ["prediction"]
    if n_outputs > 1 and not model.is_multilabel(n_scores):
        return ["label", *(f"probabilities_{output}" for output in range(n_outputs))]
    return ["label", "probabilities" if model.link.has_probabilities else "scores"]


def _add_outputs(graph: Graph, model: Model, raw: Tensor, n_scores: int) -> None:
    first, *others = _output_names(model, n_scores)
    if isinstance(model.link, IsolationLink):
        _add_outliers(graph, first, others[0], model.link, raw)
        return
    if not model.classes_by_output:
        _add_predictions(graph, first, model.link, raw, n_scores)
        return
    if model.is_multilabel(n_scores):
        labels = _labels(model.classes_by_output[:1])
        has_probabilities = model.link.has_probabilities
        scores = logistic(graph, model.link, raw) if has_probabilities else raw
        has_label = graph.as_integers(graph.op("Greater", scores, 0.5 * has_probabilities))
        _add_output(graph, first, graph.op("Gather", labels, has_label), labels.dtype, n_scores)
        _add_output(graph, others[0], scores, np.float64, n_scores)
        return

    by_output, labels = class_scores(graph, model, raw, n_scores), _labels(model.classes_by_output)
    # Among the labels of all outputs, one after another.
    positions, start = [], 0
    for scores, classes in zip(by_output, model.classes_by_output, strict=True):
        positions.append(graph.op("Add", graph.op("ArgMax", scores, axis=1), np.array(start)))
        start += len(classes)
    predicted = graph.op("Gather", labels, graph.op("Concat", *positions, axis=1))
    _add_output(graph, first, predicted, labels.dtype, len(positions))
    if not model.link.has_probabilities:
        _add_output(graph, others[0], raw, np.float64, n_scores)
        return
    for name, scores, classes in zip(others, by_output, model.classes_by_output, strict=True):
        graph.output(name, scores, np.float64, [len(classes)])


def _add_predictions(graph: Graph, name: str, link: Link, raw: Tensor, n_scores: int) -> None:
    if isinstance(link, QuantilesLink):
        shape = [*link.predictions(np.zeros((n_scores, 1))).shape[1:]]
        ascending = graph.sorted(graph.op("Reshape", raw, np.array([0, *shape])), shape[-1])
        graph.output(name, graph.op("Gather", ascending, link.ranks, axis=-1), np.float64, shape)
        return
    if isinstance(link, LogLink):
        raw = graph.op("Exp", graph.op("Min", raw, 700.0))
    elif isinstance(link, LogitLink):
        raw = logistic(graph, link, raw)
    _add_output(graph, name, raw, np.float64, n_scores)


def _add_outliers(graph: Graph, label: str, name: str, link: IsolationLink, raw: Tensor) -> None:
    scores = graph.op("Sub", -link.offset, graph.op("Pow", 2.0, graph.op("Neg", raw)))
    is_outlier = graph.as_integers(graph.op("Less", scores, 0.0))
    _add_output(graph, label, graph.op("Gather", np.array([1, -1]), is_outlier), np.int64, 1)
    _add_output(graph, name, scores, np.float64, 1)


def _add_output(graph: Graph, name: str, matrix: Tensor, dtype: object, width: int) -> None:
    """One column is a vector, as in `predict`."""
    if width == 1:
        graph.output(name, graph.columns(matrix, 0), dtype, [])
    else:
        graph.output(name, matrix, dtype, [width])


def _labels(classes: list[Array]) -> Array:
    """Numeric and boolean labels keep their type. All others become text."""
    labels = np.concatenate(classes)
    typed = np.array(labels.tolist()) if labels.dtype == object else labels
    return typed if typed.dtype.kind in "biuf" else np.array([str(v) for v in labels], object)
