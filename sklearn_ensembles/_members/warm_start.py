"""The check of `n_estimators` before members are added to a fitted ensemble."""

import warnings


def check_growth(n_estimators: int, n_fitted: int, noun: str) -> None:
    if n_estimators < n_fitted:
        raise ValueError(
            f"With warm_start, n_estimators={n_estimators} must be at least the {n_fitted} {noun} "
            "that are fitted already."
        )
    if n_estimators == n_fitted:
        # The first sentence is scikit-learn's, which users' warning filters match.
        warnings.warn(
            f"Warm-start fitting without increasing n_estimators does not fit new {noun}. Raise "
            "it to learn from these rows, or set warm_start=False to start again.",
            UserWarning,
            stacklevel=4,
        )
