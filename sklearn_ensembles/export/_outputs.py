"""The part of the graph between the raw scores and the predictions."""

import numpy as np

from .._sums.sum_of_trees import SumOfTrees
from .._utils.types import Array
from ._graph import Graph, Tensor


def output_names(total: SumOfTrees) -> list[str]:
    if not total.classes:
        return ["prediction"]
    if len(total.classes) > 1:
        return ["label", *(f"probabilities_{target}" for target in range(len(total.classes)))]
    return ["label", "scores" if total.link == "margin" else "probabilities"]


def add_outputs(graph: Graph, total: SumOfTrees, raw: Tensor) -> None:
    first, *others = output_names(total)
    if not total.classes:
        if total.link == "log":
            raw = graph.op("Exp", graph.op("Min", raw, 700.0))
        _add_output(graph, first, raw, np.float64, len(total.baseline))
        return

    by_target, labels = _class_scores(graph, total, raw), _labels(total.classes)
    # Among the labels of all targets, one after another.
    positions, start = [], 0
    for scores, classes in zip(by_target, total.classes, strict=True):
        positions.append(graph.op("Add", graph.op("ArgMax", scores, axis=1), np.array(start)))
        start += len(classes)
    predicted = graph.op("Gather", labels, graph.op("Concat", *positions, axis=1))
    _add_output(graph, first, predicted, labels.dtype, len(positions))
    if total.link == "margin":
        _add_output(graph, others[0], raw, np.float64, len(total.baseline))
        return
    for name, scores, classes in zip(others, by_target, total.classes, strict=True):
        graph.output(name, scores, np.float64, [len(classes)])


def _add_output(graph: Graph, name: str, matrix: Tensor, dtype: object, width: int) -> None:
    """One column is a vector, as in `predict`."""
    if width == 1:
        graph.output(name, graph.columns(matrix, 0), dtype, [])
    else:
        graph.output(name, matrix, dtype, [width])


def _class_scores(graph: Graph, total: SumOfTrees, raw: Tensor) -> list[Tensor]:
    """For each target, a column per class: its probability, or under a hinge loss its margin."""
    match total.link:
        case "shares":
            return _calibrated_shares(graph, total, raw)
        case "softmax" | "votes":
            return [graph.op("Softmax", graph.op("Div", raw, float(total.temperature)), axis=1)]
        case "margin":
            is_binary = len(total.baseline) == 1
            return [graph.op("Mul", raw, np.array([-1.0, 1.0])) if is_binary else raw]
    odds_against = graph.op("Exp", graph.op("Mul", raw, -1.0 if total.link == "logit" else -2.0))
    second = graph.op("Div", 1.0, graph.op("Add", odds_against, 1.0))
    return [graph.op("Concat", graph.op("Sub", 1.0, second), second, axis=1)]


def _calibrated_shares(graph: Graph, total: SumOfTrees, raw: Tensor) -> list[Tensor]:
    if total.decimals is not None:
        scale = 10.0**total.decimals
        raw = graph.op("Div", graph.op("Round", graph.op("Mul", raw, scale)), scale)
    by_target, start = [], 0
    for target, classes in enumerate(total.classes):
        shares = graph.columns(raw, start + np.arange(len(classes)))
        if total.calibration is not None:
            e, w = total.calibration[target].tolist()
            logs = graph.op("Log", graph.op("Add", shares, e))
            shares = graph.op("Softmax", graph.op("Mul", logs, w), axis=1)
        by_target.append(shares)
        start += len(classes)
    return by_target


def _labels(classes: list[Array]) -> Array:
    """As numbers or booleans where they are such, and otherwise as text."""
    labels = np.concatenate(classes)
    typed = np.array(labels.tolist()) if labels.dtype == object else labels
    return typed if typed.dtype.kind in "biuf" else np.array([str(v) for v in labels], object)
