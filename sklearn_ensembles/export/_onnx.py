"""Exports a sum of trees to ONNX."""

from typing import Any

from .._sums.estimators import as_sum_of_trees
from .._sums.wrappers import unwrap
from ._graph import Graph
from ._inputs import METADATA_KEY, Inputs
from ._outputs import add_outputs, output_names
from ._trees import raw_scores


def to_onnx(model: Any) -> Any:
    """The model as an ONNX graph in double precision, from the columns of X to the predictions.

    Categories, missing values, links and calibration are all inside the graph. It needs the
    ``onnx`` extra, and a runtime with opset 5 of ``ai.onnx.ml``.

    Parameters
    ----------
    model : fitted estimator
        A sum of our trees: a tree, a forest, gradient boosting, an AdaBoost classifier, or
        bagging or voting of those. It may be inside a search, or a pipeline that does not
        transform X.

    Returns
    -------
    onnx.ModelProto
        Save it with ``onnx.save``. `onnx_inputs` makes its inputs from a table. A regressor's
        output is ``prediction``; a classifier's are ``label`` and ``probabilities``.

    Raises
    ------
    ValueError
        If some part of the model cannot be exported. The message says which.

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
    steps, estimator = unwrap(model)
    total = as_sum_of_trees(estimator, "to_onnx")
    if steps:
        where = ", where pipeline is its best_estimator_" * hasattr(model, "best_estimator_")
        raise ValueError(
            f"to_onnx cannot take this {type(model).__name__}. Step {steps[0][0]!r} transforms X, "
            "and only trees can be exported. They need no encoding, imputing or scaling, so fit "
            "them on the table itself; or export pipeline[-1], and feed it "
            f"pipeline[:-1].transform(X){where}."
        )
    graph = Graph(total.name)
    if total.link == "custom":
        raise graph.refusal("The inverse_link of its loss is Python code. Use a built-in loss.")
    for name in output_names(total):  # first, in case a column has the same name
        graph.claim(name)
    inputs = Inputs.declare(graph, total)
    add_outputs(graph, total, raw_scores(graph, inputs, total))
    return graph.finish({METADATA_KEY: inputs.save()})
