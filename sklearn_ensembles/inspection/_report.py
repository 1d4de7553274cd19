"""A table that needs no data frame library."""

from typing import Any

import numpy as np

from .._utils.types import Array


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
    if not isinstance(value, float):
        return str(value)
    if np.isnan(value):
        return "-"
    return f"{value:.4f}" if value == 0 or 1e-4 <= abs(value) < 1e9 else f"{value:.3e}"
