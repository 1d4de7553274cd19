"""An estimator's attributes as plain data, and the checks that they pass on the way back."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._input.schema import Schema
from .._model.arrays import require
from .._model.model import Model
from .._model.trees import CATEGORY_SET_BYTES
from .._utils.parameters import is_integer
from .._utils.types import Array

FORMAT_VERSION = 1


def save(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Plain containers and arrays only, so that no private class is part of the format."""
    state = {**attributes, "_format_version": FORMAT_VERSION}
    if "_model" in state:
        arrays = state["_model"].save()
        state.update(_schema=state["_schema"].save(), _model=arrays, _checksum=_checksum(arrays))
    return state


def load(state: Mapping[str, Any]) -> dict[str, Any]:
    """The checksum tells of any changed number. The kernels rely on the other checks alone."""
    attributes = dict(state)
    _check_version(attributes.pop("_format_version", None))
    checksum = attributes.pop("_checksum", None)
    if "_model" not in attributes and checksum is None:
        return attributes
    arrays = attributes.get("_model", ())
    require(isinstance(arrays, dict), "the trees are lost")
    schema = _load_schema(attributes)
    model = Model.load(arrays, schema.width)
    _check_categories(model, schema)
    _check_outputs(model, attributes)
    require(checksum == _checksum(arrays), "its arrays are not those that were saved")
    return attributes | {"_schema": schema, "_model": model}


def _check_version(version: Any) -> None:
    require(is_integer(version) and version > 0, "it has no format version")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This model was saved in format version {version}, but this release of "
            f"sklearn_ensembles reads version {FORMAT_VERSION}. Upgrade the package."
        )


def _checksum(arrays: Mapping[str, Array]) -> int:
    """The same on machines of either byte order."""
    checksum = 0
    for _, array in sorted(arrays.items()):
        little_endian = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        checksum = zlib.crc32(little_endian.ravel().data, checksum)
    return checksum


def _load_schema(attributes: Mapping[str, Any]) -> Schema:
    try:
        schema = Schema.load(attributes["_schema"])
        is_sound = _is_sound(schema) and schema.n_columns == attributes["n_features_in_"]
    except (AttributeError, KeyError, TypeError, ValueError):  # a field is lost or of another type
        is_sound = False
    require(is_sound, "the description of its columns does not add up")
    return schema


def _is_sound(schema: Schema) -> bool:
    columns = range(schema.n_columns)
    categories = [j for j in schema.n_levels if j in columns]
    return (
        (schema.names is None or len(schema.names) == len(columns))
        and all(is_integer(j) and j in columns for j in schema.encodings)
        and all(np.isfinite(encoding.origin) for encoding in schema.encodings.values())
        and all(
            first in categories and second in categories and keys.dtype.kind == "i" and len(keys)
            for first, second, keys in schema.pairs
        )
    )


def _check_categories(model: Model, schema: Schema) -> None:
    """Every code of a category column has a bit in the category sets or a value in a lookup."""
    features, n_codes = model.features, np.zeros(schema.width, np.int64)
    n_codes[list(schema.n_levels)] = [n_levels + 1 for n_levels in schema.n_levels.values()]
    n_codes, n_values = n_codes[features.column], np.diff(features.lookup_start)
    fits_a_set = (n_values == 0) & (n_codes > 0) & (n_codes <= 8 * CATEGORY_SET_BYTES)
    require(
        np.where(features.is_categorical, fits_a_set, n_values == n_codes).all(),
        "a feature does not suit the levels of its column",
    )


def _check_outputs(model: Model, attributes: Mapping[str, Any]) -> None:
    """The scores stand for the targets or their classes. Two classes may share one score."""
    n_targets, classes = attributes.get("n_outputs_"), attributes.get("classes_")
    require(is_integer(n_targets), "the number of its targets is lost")
    n_scores = len(model.baseline)
    if classes is None:
        require(n_scores == n_targets, "the trees do not suit its targets")
        return
    by_target = classes if isinstance(classes, list) else [classes]
    require(all(np.ndim(own) == 1 for own in by_target), "its classes are lost")
    sizes = [len(own) for own in by_target]
    n_classes, counted = sum(sizes), attributes.get("n_classes_")
    require(
        sizes == (counted if isinstance(counted, list) else [counted]), "its classes are miscounted"
    )
    require(
        len(by_target) == n_targets and (n_scores == n_classes or (n_scores, n_classes) == (1, 2)),
        "the trees do not suit its classes",
    )
