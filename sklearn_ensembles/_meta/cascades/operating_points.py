"""Sets the threshold of each link of a chain: as given, or for a recall or a specificity."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._core.types import Bools, Floats, Ints
from ..._runtime.parameters import COLLECTION
from .risk import mistakes_allowed, rows_needed

# For a link that has no aim of its own, or no held-out rows to set one by.
EVEN = 0.5


class OperatingPoint(NamedTuple):
    """What one link is set for."""

    parameter: str  # "thresholds", "target_recall" or "target_specificity"
    value: float


def read_operating_points(settings: Mapping[str, Any], order: list[Any]) -> list[OperatingPoint]:
    """One per link, from parameters that each hold None, a number, a list or a dict by label."""
    points: dict[Any, OperatingPoint] = {}
    for parameter, setting in settings.items():
        for label, value in _by_label(parameter, setting, order[:-1]).items():
            if label not in order[:-1]:
                raise ValueError(
                    f"{parameter} names {label!r}, but the links are for {order[:-1][:10]}. Use "
                    "the labels of y as keys, and leave out the last class, which has no link."
                )
            if label in points:
                raise ValueError(
                    f"{points[label].parameter} and {parameter} both set the link of {label!r}. "
                    "Give one of them, or dicts that name different classes."
                )
            points[label] = OperatingPoint(parameter, float(value))
    return [points.get(label, OperatingPoint("thresholds", EVEN)) for label in order[:-1]]


def set_links(
    points: list[OperatingPoint], scores: Floats, places: Ints, is_witness: Bools, confidence: float
) -> tuple[Floats, dict[int, str]]:
    """The thresholds, and by link the reason for each target that could not be certified.

    `scores` has each link's probabilities on held-out rows, and `places` the position of each
    row's class in the order. The rows are independent within a class, and those marked in
    `is_witness` across classes too.
    """
    thresholds, faults = np.empty(len(points)), {}
    reaches = np.ones(len(places), bool)
    for link, (point, score) in enumerate(zip(points, scores, strict=True)):
        is_own, fault, at_cut = places == link, None, np.empty(0, np.intp)
        if point.parameter == "target_recall":
            n_lost = int((is_own & ~reaches).sum())
            thresholds[link], fault = _cut(score[is_own & reaches], n_lost, point, confidence)
            # The row that sets the cut is taken by construction, so later links count it as missed.
            at_cut = np.flatnonzero(is_own & reaches & (score == thresholds[link]))[:1]
        elif point.parameter == "target_specificity":
            # Specificity is the recall of the other classes, from the other end of the scores.
            others = np.flatnonzero(~is_own & reaches & is_witness)
            cut, fault = _cut(-score[others], 0, point, confidence)
            thresholds[link] = np.nextafter(-cut, np.inf)
            # The row that sets the cut passes by construction, so later links count it as lost.
            reaches[others[score[others] == -cut][:1]] = False
        else:
            thresholds[link] = point.value
        if np.isnan(thresholds[link]):
            thresholds[link] = EVEN
        if fault:
            faults[link] = fault
        reaches &= score < thresholds[link]
        reaches[at_cut] = True
    return thresholds, faults


def _cut(
    scores: Floats, n_lost: int, point: OperatingPoint, confidence: float
) -> tuple[float, str | None]:
    """The highest score that few enough rows lie below, besides those already lost.

    If there is none it is the lowest score, which loses no more, or NaN if there are no scores.
    """
    n_rows, max_rate, level = len(scores) + n_lost, 1 - point.value, 1 - confidence
    n_allowed = mistakes_allowed(n_rows, max_rate, level)
    if n_allowed >= n_lost:
        return np.sort(scores)[n_allowed - n_lost], None
    fault = f"earlier links take {n_lost:,} of its {n_rows:,} held-out rows"
    if n_allowed < 0:
        fault = f"it takes {rows_needed(max_rate, level):,} held-out rows, and has {n_rows:,}"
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
            f"{parameter} needs one number for each of the {len(labels)} links: the last class "
            f"has none. Got {setting!r}."
        )
    return dict(zip(labels, setting, strict=True))
