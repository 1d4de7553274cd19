"""The part of the graph between a classifier's raw scores and what its methods return."""

import numpy as np

from .._core.types import Array
from .._model.model import Model
from ..losses._links import FractionLink, HalfLogitLink, Link, MarginLink, SoftmaxLink, VoteLink
from ._graph import Graph, Tensor


def logistic(graph: Graph, link: Link, raw: Tensor) -> Tensor:
    factor = -2.0 if isinstance(link, HalfLogitLink) else -1.0
    odds_against = graph.op("Exp", graph.op("Mul", raw, factor))
    return graph.op("Div", 1.0, graph.op("Add", odds_against, 1.0))


def class_scores(graph: Graph, model: Model, raw: Tensor, n_scores: int) -> list[Tensor]:
    """For each output, a column per class: its probability, or under a hinge loss its margin."""
    match link := model.link:
        case FractionLink():
            return _calibrated_fractions(graph, link, model.classes_by_output, raw)
        case SoftmaxLink() | VoteLink():
            temperature = float(link.temperature) if isinstance(link, VoteLink) else 1.0
            return [graph.op("Softmax", graph.op("Div", raw, temperature), axis=1)]
        case MarginLink():
            return [graph.op("Mul", raw, np.array([-1.0, 1.0])) if n_scores == 1 else raw]
    return [both_classes(graph, logistic(graph, link, raw))]


def _calibrated_fractions(
    graph: Graph, link: FractionLink, classes_by_output: list[Array], raw: Tensor
) -> list[Tensor]:
    if link.decimals is not None:
        scale = 10.0**link.decimals
        raw = graph.op("Div", graph.op("Round", graph.op("Mul", raw, scale)), scale)
    by_output, start = [], 0
    for output, classes in enumerate(classes_by_output):
        fractions = graph.columns(raw, start + np.arange(len(classes)))
        if link.calibration is not None:
            e, w = link.calibration[output].tolist()
            logs = graph.op("Log", graph.op("Add", fractions, e))
            fractions = graph.op("Softmax", graph.op("Mul", logs, w), axis=1)
        by_output.append(fractions)
        start += len(classes)
    return by_output


def decision(graph: Graph, model: Model, raw: Tensor) -> Tensor:
    """`decision_function`, with one column for two classes."""
    if not isinstance(link := model.link, VoteLink):
        return raw
    n_classes = len(model.classes_by_output[0])
    against = graph.op("Div", graph.op("Sub", link.weights.sum(), raw), n_classes - 1.0)
    margins = graph.op("Div", graph.op("Sub", raw, against), abs(link.weights).sum())
    if n_classes > 2:
        return margins
    return graph.op("Sub", graph.columns(margins, [1]), graph.columns(margins, [0]))


def both_classes(graph: Graph, second: Tensor) -> Tensor:
    """The probabilities of both classes, from the probability of the second."""
    return graph.op("Concat", graph.op("Sub", 1.0, second), second, axis=1)
