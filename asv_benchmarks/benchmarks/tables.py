"""Generated tables, the same on every run."""

import numpy as np
import pandas as pd


def numeric(n_rows, n_columns=28):
    """Two noisy classes that depend on steps, waves and pairs of columns."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns), dtype=np.float32)
    signal = rng.logistic(size=n_rows)
    for j in range(min(n_columns, 28) - 1):
        signal += np.sin(X[:, j] + j) * np.sign(X[:, j + 1] - j % 3 + 1) * 2 / (2 + j % 7)
    return X, (signal > np.median(signal)).astype(int)


def mixed(n_rows):
    """A frame of numbers with gaps, and categories of 5 to 5,000 levels."""
    rng = np.random.default_rng(1)
    numbers, y = numeric(n_rows, 16)
    X = pd.DataFrame(numbers).add_prefix("x")
    X.iloc[::7, :3] = np.nan
    for n_levels in (5, 15, 100, 5000):
        effect = rng.integers(0, n_levels // 4 + 1, n_rows) * y
        X[f"c{n_levels}"] = pd.Categorical(rng.integers(0, n_levels, n_rows) + effect)
    return X, y
