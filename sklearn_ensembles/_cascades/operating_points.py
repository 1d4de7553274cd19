"""Sets the thresholds of a chain's links: as given, or for a target recall or specificity."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._utils.parameters import COLLECTION
from .._utils.types import Bools, Floats, Ints
from .binomial import mistakes_allowed, rows_needed

# For a link that has no aim of its own, or no held-out rows to set one by.
EVEN = 0.5


class Aim(NamedTuple):
    """What one link is set for."""

    parameter: str  # "thresholds", "target_recall" or "target_specificity"
    value: float


def read_aims(settings: Mapping[str, Any], order: list[Any]) -> list[Aim]:
    """One per link, from parameters that each hold None, a number, a list or a dict by label."""
    aims: dict[Any, Aim] = {}
    for parameter, setting in settings.items():
        for label, value in _by_label(parameter, setting, order[:-1]).items():
            if label not in order[:-1]:
                raise ValueError(
                    f"{parameter} names {label!r}, but the links are for {order[:-1][:10]}. Use "
                    "the labels of y as keys, and leave out the last class, which has no link."
                )
            if label in aims:
                raise ValueError(
                    f"{aims[label].parameter} and {parameter} both set the link of {label!r}. "
                    "Give one of them, or dicts that name different classes."
                )
            aims[label] = Aim(parameter, float(value))
    return [aims.get(label, Aim("thresholds", EVEN)) for label in order[:-1]]


def set_links(
    aims: list[Aim], scores: Floats, places: Ints, is_witness: Bools, confidence: float
) -> tuple[Floats, dict[int, str]]:
    """The thresholds, and by link the reason for each target that could not be certified.

    `scores` has each link's probabilities on held-out rows, and `places` the position of each
    row's class in the order. The rows are independent within a class, and those marked in
    `is_witness` across classes too.
    """
    thresholds, faults = np.empty(len(aims)), {}
    reaches = np.ones(len(places), bool)
    for link, (aim, score) in enumerate(zip(aims, scores, strict=True)):
        is_own, fault, at_cut = places == link, None, np.empty(0, np.intp)
        if aim.parameter == "target_recall":
            n_lost = int((is_own & ~reaches).sum())
            thresholds[link], fault = _cut(score[is_own & reaches], n_lost, aim, confidence)
            # The row that sets the cut is taken by construction, so later links count it as missed.
            at_cut = np.flatnonzero(is_own & reaches & (score == thresholds[link]))[:1]
        elif aim.parameter == "target_specificity":
            # Specificity is the recall of the other classes, from the other end of the scores.
            others = np.flatnonzero(~is_own & reaches & is_witness)
            cut, fault = _cut(-score[others], 0, aim, confidence)
            thresholds[link] = np.nextafter(-cut, np.inf)
            # The row that sets the cut passes by construction, so later links count it as lost.
            reaches[others[score[others] == -cut][:1]] = False
        else:
            thresholds[link] = aim.value
        if np.isnan(thresholds[link]):
            thresholds[link] = EVEN
        if fault:
            faults[link] = fault
        reaches &= score < thresholds[link]
        reaches[at_cut] = True
    return thresholds, faults


def _cut(scores: Floats, n_lost: int, aim: Aim, confidence: float) -> tuple[float, str | None]:
    """The highest score that few enough rows lie below, besides those already lost.

    If there is none it is the lowest score, which loses no more, or NaN if there are no scores.
    """
    n_rows, max_rate, level = len(scores) + n_lost, 1 - aim.value, 1 - confidence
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
