"""Sets the threshold of each stage of a chain: as given, or for a recall or a specificity."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._core.types import Bools, Floats, Ints
from ..._runtime.parameters import COLLECTION
from .risk import mistakes_allowed, rows_needed

# For a stage that has no target of its own, or no validation rows to set one by.
EVEN = 0.5


class OperatingPoint(NamedTuple):
    """What one stage is set for."""

    parameter: str  # "thresholds", "target_recall" or "target_specificity"
    value: float


def read_operating_points(settings: Mapping[str, Any], order: list[Any]) -> list[OperatingPoint]:
    """One per stage, from parameters that each hold None, a number, a list or a dict by label."""
    points: dict[Any, OperatingPoint] = {}
    for parameter, setting in settings.items():
        for label, value in _by_label(parameter, setting, order[:-1]).items():
            if label not in order[:-1]:
                raise ValueError(
                    f"{parameter} names {label!r}, but the stages are for {order[:-1][:10]}. Use "
                    "the labels of y as keys, and leave out the last class, which has no stage."
                )
            if label in points:
                raise ValueError(
                    f"{points[label].parameter} and {parameter} both set the stage of {label!r}. "
                    "Give one of them, or dicts that name different classes."
                )
            points[label] = OperatingPoint(parameter, float(value))
    return [points.get(label, OperatingPoint("thresholds", EVEN)) for label in order[:-1]]


def set_stage_thresholds(
    points: list[OperatingPoint],
    scores: Floats,
    places: Ints,
    is_group_draw: Bools,
    confidence: float,
) -> tuple[Floats, dict[int, str]]:
    """The thresholds, and by stage the reason for each target that could not be certified.

    `scores` has each stage's probabilities on validation rows, and `places` the position of each
    row's class in the order. The rows are independent within a class, and those marked in
    `is_group_draw` across classes too.
    """
    thresholds, faults = np.empty(len(points)), {}
    reaches = np.ones(len(places), bool)
    for stage, (point, score) in enumerate(zip(points, scores, strict=True)):
        is_own, fault, at_threshold = places == stage, None, np.empty(0, np.intp)
        if point.parameter == "target_recall":
            n_lost = int((is_own & ~reaches).sum())
            thresholds[stage], fault = _threshold_for(
                score[is_own & reaches], n_lost, point, confidence
            )
            # The row at the threshold is taken by construction, so later stages count it as missed.
            at_threshold = np.flatnonzero(is_own & reaches & (score == thresholds[stage]))[:1]
        elif point.parameter == "target_specificity":
            # Specificity is the recall of the other classes, from the other end of the scores.
            others = np.flatnonzero(~is_own & reaches & is_group_draw)
            threshold, fault = _threshold_for(-score[others], 0, point, confidence)
            thresholds[stage] = np.nextafter(-threshold, np.inf)
            # The row at the threshold passes by construction, so later stages count it as lost.
            reaches[others[score[others] == -threshold][:1]] = False
        else:
            thresholds[stage] = point.value
        if np.isnan(thresholds[stage]):
            thresholds[stage] = EVEN
        if fault:
            faults[stage] = fault
        reaches &= score < thresholds[stage]
        reaches[at_threshold] = True
    return thresholds, faults


def _threshold_for(
    scores: Floats, n_lost: int, point: OperatingPoint, confidence: float
) -> tuple[float, str | None]:
    """The highest score that few enough rows lie below, besides those already lost.

    If there is none it is the lowest score, which loses no more, or NaN if there are no scores.
    """
    n_rows, max_rate, level = len(scores) + n_lost, 1 - point.value, 1 - confidence
    n_allowed = mistakes_allowed(n_rows, max_rate, level)
    if n_allowed >= n_lost:
        return np.sort(scores)[n_allowed - n_lost], None
    fault = f"earlier stages take {n_lost:,} of its {n_rows:,} validation rows"
    if n_allowed < 0:
        fault = f"it takes {rows_needed(max_rate, level):,} validation rows, and has {n_rows:,}"
    return scores.min() if len(scores) else np.nan, fault


def _by_label(parameter: str, setting: Any, labels: list[Any]) -> Mapping[Any, Any]:
    if setting is None:
        return {}
    if isinstance(setting, Mapping):
        return setting
    if not COLLECTION.accepts(setting):
        return dict.fromkeys(labels, setting)
    if len(setting) != len(labels):
        raise ValueError(
            f"{parameter} needs one number for each of the {len(labels)} stages: the last class "
            f"has none. Got {setting!r}."
        )
    return dict(zip(labels, setting, strict=True))
