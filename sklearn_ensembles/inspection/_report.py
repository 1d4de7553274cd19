"""A table that needs no data frame library."""

from typing import Any

import numpy as np

from .._core.types import Array

MOST_ITEMS_SHOWN = 3  # of a list in a cell


class Report(dict[str, Array]):
    """A dict of NumPy columns of equal length that prints as a table.

    Pass it to ``pandas.DataFrame`` or ``polars.DataFrame`` to get a data frame.

    Attributes
    ----------
    score_name : str
        The metric in the ``score`` column of a `member_report`, such as ``"neg_brier_score"``.
        It is printed under the table. ``"score"`` means that the metric has no name.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ensembles.inspection import Report
    >>> Report(member=np.array(["linear", "forest"]), weight=np.array([0.25, 0.75]))
    member  weight
    linear  0.2500
    forest  0.7500
    """

    score_name = "score"

    def __repr__(self) -> str:
        columns = [_lay_out(name, values) for name, values in self.items()]
        lines = ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
        if self.score_name != "score":
            lines.append(f"score: {self.score_name} (higher is better)")
        return "\n".join(lines)


def _lay_out(name: str, values: Array) -> list[str]:
    cells = [name, *map(_as_text, values.tolist())]
    align = str.rjust if values.dtype.kind in "iuf" else str.ljust
    width = max(map(len, cells))
    return [align(cell, width) for cell in cells]


def _as_text(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, list) and len(value) > MOST_ITEMS_SHOWN:
        return f"{str(value[:MOST_ITEMS_SHOWN])[:-1]} and {len(value) - MOST_ITEMS_SHOWN:,} more]"
    if not isinstance(value, float):
        return str(value)
    if np.isnan(value):
        return "-"
    value += 0.0  # a negated loss of zero is -0.0
    return f"{value:.4f}" if value == 0 or 1e-4 <= abs(value) < 1e9 else f"{value:.3e}"
