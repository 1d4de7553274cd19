"""The calibrators of one fold of a CalibratedClassifierCV, as operators."""

from typing import Any

import numpy as np

from .._core.types import Floats
from ._classifiers import both_classes
from ._graph import Graph, Tensor

# What scikit-learn adds to a probability before it takes the logarithm.
TEMPERATURE_EPSILON = 1e-12
# A runtime adds the trees in another order, so a score may be off by about this fraction.
ROUNDING = 1e-13


def calibrated(graph: Graph, fold: Any, scores: Tensor, has_margins: bool) -> Tensor:
    """The fold's calibrated probabilities. `scores` are margins or else probabilities."""
    own_classes, n_classes = fold.estimator.classes_, len(fold.classes)
    if fold.method == "temperature":
        if not has_margins:
            scores = graph.op("Log", graph.op("Add", scores, TEMPERATURE_EPSILON))
        elif len(own_classes) == 2:
            scores = graph.op("Mul", scores, np.array([-1.0, 1.0]))
        scaled = graph.op("Mul", scores, float(fold.calibrators[0].beta_))
        return graph.op("Softmax", scaled, axis=1)
    if fold.method not in ("sigmoid", "isotonic"):
        raise graph.refusal(
            f"Its calibration method is {fold.method!r}. Use 'sigmoid', 'isotonic' or "
            "'temperature'."
        )

    if len(own_classes) == 2 and not has_margins:
        scores = graph.columns(scores, [1])
    curve = _sigmoid if fold.method == "sigmoid" else _isotonic
    columns = [
        curve(graph, calibrator, graph.columns(scores, [j]))
        for j, calibrator in enumerate(fold.calibrators)
    ]
    if n_classes == 2:
        return both_classes(graph, columns[0])
    # A class that the fold has not seen gets a column of zeros.
    source = np.full(n_classes, len(columns))
    source[fold.classes.searchsorted(own_classes)[: len(columns)]] = range(len(columns))
    known = graph.op("Concat", *columns, graph.op("Mul", columns[0], 0.0), axis=1)
    fractions = graph.columns(known, source)
    total = graph.op("ReduceSum", fractions, np.array([1]))
    return graph.op(
        "Where", graph.op("Greater", total, 0.0), graph.op("Div", fractions, total), 1 / n_classes
    )


def _sigmoid(graph: Graph, calibrator: Any, score: Tensor) -> Tensor:
    exponent = graph.op("Add", graph.op("Mul", score, float(calibrator.a_)), float(calibrator.b_))
    return graph.op("Div", 1.0, graph.op("Add", graph.op("Exp", exponent), 1.0))


def _isotonic(graph: Graph, calibrator: Any, score: Tensor) -> Tensor:
    """Straight lines between the knots, and constant beyond them.

    Trees give many rows the very score of a knot, whose probability may be the threshold. So a
    score within rounding of a knot gets that probability exactly.
    """
    x, y = calibrator.X_thresholds_, calibrator.y_thresholds_
    gaps = np.diff(x, prepend=-np.inf, append=np.inf)
    slack = np.minimum(ROUNDING * abs(x), np.minimum(gaps[:-1], gaps[1:]) / 2)
    knot = _last_at_most(graph, x - slack, score)

    def at_knot(table: Floats) -> Tensor:
        return graph.op("Gather", table, knot)

    run = graph.op("Sub", score, at_knot(x))
    run = graph.op("Where", graph.op("Greater", run, at_knot(slack)), run, 0.0)
    slopes = np.append(np.diff(y) / np.diff(x), 0.0)
    return graph.op("Add", graph.op("Mul", run, at_knot(slopes)), at_knot(y))


def _last_at_most(graph: Graph, ascending: Floats, score: Tensor) -> Tensor:
    """The position of the last value <= `score`, or 0. ONNX has no binary search operator."""
    n_steps = max(1, (len(ascending) - 1).bit_length())
    padded = np.pad(ascending, (0, 2**n_steps - len(ascending)), constant_values=np.inf)
    position = graph.op("Expand", np.array(0), graph.op("Shape", score))
    for step in 2 ** np.arange(n_steps)[::-1]:
        further = graph.op("Add", position, np.array(step))
        is_reached = graph.op("LessOrEqual", graph.op("Gather", padded, further), score)
        position = graph.op("Where", is_reached, further, position)
    return position
