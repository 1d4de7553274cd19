"""Generated tables, the same on every run."""

import numpy as np
import pandas as pd
from scipy import sparse


def numeric(n_rows, n_columns=28):
    """Two noisy classes that depend on steps, waves and pairs of columns."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns), dtype=np.float32)
    signal = rng.logistic(size=n_rows)
    for j in range(min(n_columns, 28) - 1):
        signal += np.sin(X[:, j] + j) * np.sign(X[:, j + 1] - j % 3 + 1) * 2 / (2 + j % 7)
    return X, (signal > np.median(signal)).astype(int)


def mixed(n_rows):
    """A frame of numbers with missing values, and columns of 5 to 5,000 categories."""
    rng = np.random.default_rng(1)
    numbers, y = numeric(n_rows, 16)
    X = pd.DataFrame(numbers).add_prefix("x")
    X.iloc[::7, :3] = np.nan
    for n_categories in (5, 15, 100, 5000):
        effect = rng.integers(0, n_categories // 4 + 1, n_rows) * y
        X[f"c{n_categories}"] = pd.Categorical(rng.integers(0, n_categories, n_rows) + effect)
    return X, y


def many_classes(n_rows, n_columns=100, n_classes=10):
    """Each class is a few overlapping clouds, seen through many noisy columns."""
    rng = np.random.default_rng(2)
    centres, mixing = rng.normal(size=(3 * n_classes, 12)), rng.normal(size=(12, n_columns))
    cloud = rng.integers(0, len(centres), n_rows)
    X = (centres[cloud] + rng.normal(0, 0.8, (n_rows, 12))) @ mixing
    return (X + rng.normal(size=X.shape)).astype(np.float32), cloud % n_classes


def tf_idf(n_rows=100_000, n_words=50_000, words_per_row=50):
    """Words are as frequent as in text, and a tenth of them tell of the class."""
    rng = np.random.default_rng(3)
    frequency = 1 / (np.arange(n_words) + 20)
    words = rng.choice(n_words, n_rows * words_per_row, p=frequency / frequency.sum())
    starts = np.arange(0, len(words) + 1, words_per_row)
    X = sparse.csr_matrix((rng.random(len(words)), words, starts), (n_rows, n_words))
    X.sum_duplicates()
    signal = X @ (rng.normal(size=n_words) * (rng.random(n_words) < 0.1))
    return X, signal + rng.normal(0, signal.std() / 2, n_rows) > np.median(signal)
