"""Reads a y that says of each row whether its event happened, and when it was last seen."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import rankdata

from .._core.types import Array
from .dataset import Dataset, Reader, Signature
from .targets import as_array, as_floats

EVENT_AND_TIME = np.dtype([("event", bool), ("time", np.float64)])


class SurvivalReader(Reader):
    def _checked(self, X: Any, y: Any, weight: Any, groups: Any, suffix: str) -> Dataset:
        records = None if y is None else read_survival(y, f"y{suffix}")
        return super()._checked(X, records, weight, groups, suffix)

    def _with_targets(self, data: Dataset, like: Signature | None, name: str) -> Dataset:
        """The search for related rows needs one number: 0 if censored, else higher the earlier."""
        event, time = data.y["event"].copy(), data.y["time"].copy()
        side_columns = {**data.side_columns, "event": event, "time": time}
        targets = event * rankdata(-time) / len(time)
        return replace(data, side_columns=side_columns, targets=targets[None])


def read_survival(y: Any, name: str) -> Array:
    """As a structured array with the fields "event" and "time"."""
    array = as_array(y)
    columns = [array[field] for field in array.dtype.names] if array.dtype.names else array.T
    if np.ndim(columns[0] if array.size and array.ndim else 0) != 1 or len(columns) != 2:
        raise ValueError(
            f"{name} must be a structured array of event and time, or have two columns in that "
            f"order, but it has shape {array.shape}."
        )
    event, time = (as_floats(column, name) for column in columns)
    if not (is_finite := np.isfinite(event) & np.isfinite(time)).all():
        raise ValueError(
            f"Input {name} contains NaN or infinity in row {is_finite.argmin()}. A censored "
            "row needs the time at which it was last seen."
        )
    not_events, not_events_if_swapped = (own[(own != 0) & (own != 1)] for own in (event, time))
    if not_events.size and not not_events_if_swapped.size:
        raise ValueError(f"The columns of {name} are swapped. Put the event first, then the time.")
    if not_events.size:
        raise ValueError(
            f"The first column of {name} must be true or 1 for an event, and false or 0 for a "
            f"censored row, but it holds {not_events[0]:g}. The time comes second."
        )
    if time.min() < 0:
        raise ValueError(
            f"{name} has the negative time {time.min():g} in row {time.argmin()}. Pass the time "
            "elapsed since each row's observation began."
        )
    records = np.empty(len(time), EVENT_AND_TIME)
    records["event"], records["time"] = event, time
    return records
