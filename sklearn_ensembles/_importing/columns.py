"""The schema of an imported model, from what its library kept of the columns."""

from collections import defaultdict
from numbers import Real
from typing import Any

import numpy as np

from .._data.cells import Level, Levels, read_levels
from .._data.encodings import Encoding, Kind
from .._data.levels import as_text
from .schema import ImportedSchema
from .source import CannotImport, Source


def schema_of(source: Source) -> ImportedSchema:
    nodes, names = source.nodes, source.names
    encodings = {
        j: _encoding_of(categories, repr(j if names is None else names[j]))
        for j, categories in source.categories.items()
    }
    # The codes that no split lists all go the same way, so they are one: unknown.
    codes: dict[int, set[int]] = defaultdict(set)
    for node, listed in nodes.listed.items():
        if (column := int(nodes.column[node])) not in encodings:
            codes[column].update(listed.tolist() or [0])
    encodings |= {j: Encoding("numbered categories", [*sorted(own)]) for j, own in codes.items()}
    return ImportedSchema(
        nodes.n_columns,
        names,
        encodings,
        library=source.library,
        code_columns=sorted(codes),
        missing_ranges=source.missing_ranges,
    )


def _encoding_of(categories: list[Any], name: str) -> Encoding:
    """Keeps the categories' order. It is literal, since the libraries match by equality alone."""
    if not categories:
        return Encoding("nothing")
    # Other types would be matched by their text, which may differ for equal intervals.
    for category in categories:
        if not isinstance(category, str | Real | np.bool_ | None):
            raise CannotImport(
                f"Column {name} has the category {category!r}, which is neither text nor a number. "
                "Convert the categories to text and train again."
            )
    column = read_levels(np.arange(len(categories)), categories, name, is_declared=True)
    assert isinstance(column, Levels)
    levels: list[Level] = []
    by_text: dict[str, Any] = {}
    for category, level in zip(categories, column.levels, strict=True):
        if level is None:
            raise CannotImport(
                f"Column {name} has the category {category!r}, which this package reads as a "
                "missing value. Rename it and train again."
            )
        if (text := as_text(level)) in by_text:
            raise CannotImport(
                f"Column {name} has the categories {by_text[text]!r} and {category!r}, which this "
                "package reads as one category. Rename one of them and train again."
            )
        by_text[text] = category
        levels.append(level)
    are_text = {isinstance(level, str) for level in levels}
    if not any(are_text):
        return Encoding("numbered categories", levels, is_literal=True)
    kind: Kind = "text" if all(are_text) else "text and numbers"
    return Encoding(kind, [*by_text], is_literal=True)
