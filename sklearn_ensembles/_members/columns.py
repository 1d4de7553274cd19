"""The number and names of the columns that an ensemble saw in `fit`, as far as X has them."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .rows import column_names, count_columns


def remember_columns(ensemble: Any, X: Any) -> None:
    if (n_columns := count_columns(X)) is not None:
        ensemble.n_features_in_ = n_columns
    if (names := column_names(X)) is not None:
        ensemble.feature_names_in_ = np.array(names, dtype=object)


def check_columns(ensemble: Any, X: Any) -> None:
    if hasattr(ensemble, "feature_names_in_") and (names := column_names(X)) is not None:
        _check_names(names, ensemble.feature_names_in_.tolist())
    expected = getattr(ensemble, "n_features_in_", None)
    if expected is None or (found := count_columns(X)) == expected:
        return
    if found is not None:
        raise ValueError(
            f"X has {found} features, but {type(ensemble).__name__} is expecting {expected} "
            "features as input."
        )
    if hasattr(X, "shape"):
        raise ValueError(
            f"X was a table in fit, but now has shape {X.shape}. Reshape your data: a single row "
            "with X.reshape(1, -1)."
        )


def input_names(ensemble: Any, input_features: Any) -> list[str]:
    """For `get_feature_names_out`: the names of X's columns, given, remembered or made up."""
    check_is_fitted(ensemble)
    known = getattr(ensemble, "feature_names_in_", None)
    if input_features is None:
        made_up = [f"x{column}" for column in range(getattr(ensemble, "n_features_in_", 0))]
        return made_up if known is None else known.tolist()
    names = list(input_features)
    if known is not None and names != known.tolist():
        raise ValueError("input_features is not equal to feature_names_in_. Leave it out.")
    if len(names) != getattr(ensemble, "n_features_in_", len(names)):
        raise ValueError(
            "input_features should have length equal to number of features "
            f"({ensemble.n_features_in_}), got {len(names)}."
        )
    return names


def _check_names(names: list[str], expected: list[str]) -> None:
    if names == expected:
        return
    missing, new = sorted(set(expected) - set(names)), sorted(set(names) - set(expected))
    moved = [name for name, wanted in zip(names, expected, strict=False) if name != wanted]
    fault = f"lacks {missing[:5]} and adds {new[:5]}" if missing or new else f"moves {moved[:5]}"
    raise ValueError(
        f"The feature names should match those of fit, but X {fault}. Pass X[feature_names_in_]."
    )
