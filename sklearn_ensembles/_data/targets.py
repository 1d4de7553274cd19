"""Reads y, weights and groups."""

import warnings
from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from .._core.types import Array, Floats, Ints
from .cells import is_missing
from .text import check_text_labels

MAX_CLASSES = 10_000
# Past this many classes, labels that are mostly distinct are taken for a regression target or ids.
MAX_CLASSES_OF_LONE_ROWS = 1_000
MANY_CLASSES = 20  # from which they get a warning
# Squared errors of larger targets, summed over the rows, could overflow.
MAX_TARGET = 1e140


def as_array(values: Any) -> Array:
    """Like `np.asarray`, which gives the nulls of an Arrow dictionary some other value."""
    if nw.dependencies.is_pyarrow_table(values):
        return np.column_stack(list(map(as_array, values.columns)))
    if nw.dependencies.is_pyarrow_chunked_array(values) and values.null_count:
        return np.array(values.to_pylist(), object)
    return np.asarray(values)


def read_y(y: Any, n_rows: int, name: str, multi_output: bool) -> Array:
    """As an array of shape (n_rows,), or (n_rows, n_outputs) with two outputs or more."""
    if y is None:
        raise ValueError(f"This estimator requires y to be passed, but the target {name} is None.")
    if sparse.issparse(y):
        raise ValueError(f"{name} is sparse, which is not supported. Pass {name}.toarray().")
    array = as_array(y)
    if array.dtype.kind in "SU" and isinstance(y, list | tuple):
        cells = np.asarray(y, dtype=object)
        if not all(isinstance(cell, str | bytes) for cell in cells.flat):
            array = cells  # or NaN and numbers would pass for text
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must be real.")
    if array.ndim == 2 and array.shape[1] == 1:
        if not multi_output:
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected. Pass y.ravel().",
                DataConversionWarning,
                stacklevel=2,
            )
        array = array[:, 0]
    if not (array.ndim == 1 or (multi_output and array.ndim == 2 and array.shape[1] > 0)):
        allowed = "a 1d or 2d array" if multi_output else "a 1d array"
        raise ValueError(f"{name} should be {allowed}, but has shape {array.shape}.")
    if len(array) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: {name} has {len(array)} rows and its X has "
            f"{n_rows}. Pass one target per row."
        )
    return array


def read_weights(weights: Any, n_rows: int, name: str) -> Floats | None:
    if weights is None:
        return None
    array = as_floats(as_array(weights), name)
    if array.ndim == 0:
        array = np.full(n_rows, array)
    if array.shape != (n_rows,):
        raise ValueError(f"{name} needs one weight per row, shape ({n_rows},), not {array.shape}.")
    is_bad = ~np.isfinite(array) | (array < 0)
    if is_bad.any():
        raise ValueError(
            f"{name} must be finite and not negative, but is {array[is_bad][0]} in row "
            f"{is_bad.argmax()}. Give a row weight 0 to leave it out."
        )
    if not array.any():
        raise ValueError(f"Every weight in {name} is zero. At least one must be positive.")
    return array


def read_groups(groups: Any, n_rows: int, name: str = "groups") -> Ints | None:
    """A number for each row's group."""
    if groups is None:
        return None
    array = as_array(groups)
    if array.shape != (n_rows,):
        raise ValueError(f"{name} needs one value per row, shape ({n_rows},), not {array.shape}.")
    if any(map(is_missing, set(array.tolist()))):
        raise ValueError(f"{name} has missing values. Give each of those rows a group of its own.")
    return match_classes(array, _distinct(array, name), name)


def relative_weights(weights: Floats | None) -> Floats | None:
    """Positive weights scaled to mean 1, or None if they are all equal."""
    if weights is None or weights.min() == weights.max():
        return None
    weights = weights / weights.max()
    return weights / weights.mean()


def regression_targets(y: Array, name: str, skips_missing: bool = False) -> Floats:
    """With shape (n_outputs, n_rows). With `skips_missing`, several outputs may hold NaN."""
    targets = known = np.ascontiguousarray(np.atleast_2d(as_floats(y, name).T))
    if skips_missing and len(targets) > 1 and (is_nan := np.isnan(targets)).any():
        if (is_empty := is_nan.all(axis=1)).any():
            raise ValueError(
                f"Input {name} contains NaN only in output {is_empty.argmax()}: every value of "
                "that column is missing. Drop the column."
            )
        known = targets[~is_nan]
    if not -MAX_TARGET <= known.min() <= known.max() <= MAX_TARGET:
        if np.isfinite(known).all():
            raise ValueError(f"Input {name} has values beyond {MAX_TARGET:g}. Rescale it.")
        found = "NaN" if np.isnan(known).any() else "infinity"
        raise ValueError(f"Input {name} contains {found}. Drop those rows, or fill them in.")
    return targets


def label_targets(y: Array, name: str, skips_missing: bool) -> Floats:
    """From a matrix with a column per label, which is 1 in the rows that have the label."""
    cells = y.ravel().tolist() if y.dtype == object else np.unique(y).tolist()
    if others := [cell for cell in set(cells) if not is_missing(cell) and cell not in (0, 1)]:
        raise ValueError(
            f"Unknown label type: {name} has several columns, so it is read as multilabel and "
            f"must hold 0 and 1 only, but it holds {others[0]!r}. For multiclass multi-output "
            "targets, use a forest or MultiOutputClassifier."
        )
    return regression_targets(y, name, skips_missing)


def find_classes(y: Array, name: str) -> Array:
    """The sorted classes, in the dtype of y."""
    classes = _distinct(y, name)
    labels = classes.tolist()
    if any(isinstance(label, float) and not label.is_integer() for label in labels):
        found = "infinity" if np.inf in map(abs, labels) else "continuous values"
        raise ValueError(
            f"Unknown label type: Input {name} contains {found}. Use a regressor, or pass the "
            "classes as integers or text."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"{name} has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. If {name} is a "
            "regression target, use a regressor."
        )
    check_text_labels([label for label in labels if isinstance(label, str)], name)
    return classes


def learn_classes(y: Array, name: str, n_rows: int | None = None) -> Array:
    """Like `find_classes`, for the labels of training rows. `y` may be a summary of `n_rows`."""
    classes, n_rows = find_classes(y, name), n_rows or len(y)
    if len(classes) > max(MAX_CLASSES_OF_LONE_ROWS, n_rows / 2):
        raise ValueError(
            f"{name} has {len(classes):,} classes in {n_rows:,} rows. With over "
            f"{MAX_CLASSES_OF_LONE_ROWS:,} classes, at least two rows per class are needed on "
            f"average. If {name} is a regression target, use a regressor."
        )
    if len(classes) > max(MANY_CLASSES, n_rows / 2):
        warnings.warn(
            f"{name} has {len(classes):,} classes in {n_rows:,} rows, such as "
            f"{classes.tolist()[0]!r}. If {name} is a regression target, convert it to numbers "
            "and use a regressor.",
            UserWarning,
            stacklevel=2,
        )
    return classes


def one_class_error(classes: Array) -> ValueError:
    return ValueError(
        f"y has one class only, {classes.tolist()[0]!r}, among the rows of positive weight. This "
        "classifier needs at least two."
    )


def match_classes(y: Array, classes: Array, name: str) -> Ints:
    """Each row's position among known classes."""
    found = _distinct(y, name)
    position = {label: code for code, label in enumerate(classes.tolist())}
    if unknown := [label for label in found.tolist() if label not in position]:
        raise ValueError(
            f"{name} has labels that the model was not trained on: {unknown[:5]}. Drop those "
            "rows, or fit a new model on data that has every class."
        )
    if y.dtype == object:
        return np.fromiter(map(position.__getitem__, y), np.int32, len(y))
    return np.array([position[label] for label in found.tolist()], np.int32)[found.searchsorted(y)]


def weights_of_classes(class_weight: Any, classes: Array, totals: Floats) -> Floats:
    """What `class_weight` multiplies each class by, given its total sample weight."""
    if not isinstance(class_weight, Mapping):
        return totals.mean() / np.where(totals > 0, totals, np.inf)
    labels = classes.tolist()
    # Extra keys are fine if no class is left out: a fold of the data may lack a class.
    if set(class_weight) - set(labels) and set(labels) - set(class_weight):
        raise ValueError(
            f"class_weight has the keys {list(class_weight)[:10]}, but the classes are "
            f"{labels[:10]}. Use the labels of y as keys."
        )
    weights = [class_weight.get(label, 1.0) for label in labels]
    return np.asarray(read_weights(weights, len(labels), "class_weight"))


def _distinct(y: Array, name: str) -> Array:
    if y.dtype != object:
        ascending = np.sort(y, axis=None)  # several times as fast as np.unique's hashing
        distinct = ascending[np.append(True, ascending[1:] != ascending[:-1])]
        if not is_missing(distinct[-1]):
            return distinct
    elif not any(map(is_missing, labels := set(y.tolist()))):
        # Hashing, because sorting every row's Python object is slow.
        try:
            return np.fromiter(sorted(labels), object, len(labels))
        except TypeError:
            types = sorted({type(label).__name__ for label in labels})
            raise ValueError(f"{name} mixes labels of types {types}. Use one type.") from None
    raise ValueError(f"Input {name} contains NaN or missing labels. Drop those rows.")


def as_floats(array: Array, name: str) -> Floats:
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must be real.")
    if array.dtype.kind in "mM":
        raise ValueError(f"{name} holds times. Convert it to numbers, such as seconds.")
    if array.dtype == object:
        array = np.where(np.vectorize(is_missing, [bool])(array), np.nan, array)
    try:
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers only: {error}. Convert it.") from None
