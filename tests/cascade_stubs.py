"""Stages whose probabilities are known, for the tests of cascades and metaclasses."""

from typing import ClassVar

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.naive_bayes import GaussianNB


class Reader(ClassifierMixin, BaseEstimator):
    """Takes the probability of the second class from a column of X, and notes what it sees."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y, sample_weight=None):
        self.classes_, self.X_, self.weight_, self.asked_ = np.unique(y), X, sample_weight, []
        return self

    def predict_proba(self, X):
        self.asked_.append(X)
        return np.column_stack([1 - X[:, self.column], X[:, self.column]])

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class Spy(GaussianNB):
    """Notes the rows that it learns from and is asked about. `fits` has those of all copies."""

    fits: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None):
        self.X_, self.y_, self.weight_, self.asked_ = X, y, sample_weight, []
        self.fits.append(X)
        return super().fit(X, y, sample_weight)

    def predict_proba(self, X):
        self.asked_.append(X)
        return super().predict_proba(X)


def opinions(n_rows, seed=0, gaps=(2.5, 4.0)):
    """Two even classes, and a column of calibrated probabilities for each gap between them."""
    random = np.random.default_rng(seed)
    y = random.integers(0, 2, n_rows)
    signals = np.outer(y - 0.5, gaps) + random.normal(size=(n_rows, len(gaps)))
    return expit(signals * gaps), y


def readers(n_stages=2):
    return [(f"stage{column}", Reader(column)) for column in range(n_stages)]


def row_set(X):
    return set(map(tuple, X))
