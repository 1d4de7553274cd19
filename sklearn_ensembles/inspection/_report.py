"""A table that needs no data frame library."""

from typing import Any

import numpy as np

from .._core.types import Array

MOST_ITEMS_SHOWN = 3  # of a list in a cell


class Report(dict[str, Array]):
    """A dict of equally long columns that prints as a table.

    ``pandas.DataFrame(report)`` and ``polars.DataFrame(report)`` take it as it is.
    """

    def __repr__(self) -> str:
        columns = [_lay_out(name, values) for name, values in self.items()]
        return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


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
    return f"{value:.4f}" if value == 0 or 1e-4 <= abs(value) < 1e9 else f"{value:.3e}"
