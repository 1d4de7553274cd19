"""What each stage of a cascade decides, how well, and at what cost."""

import time
from typing import Any

import numpy as np

from .._core.types import Floats
from .._data.rows import count_rows
from .._data.targets import match_classes, read_y
from .._estimator import members_of
from .._meta.cascades.base import BaseCascade, gather
from ._report import Report


def stage_report(cascade: Any, X: Any, y: Any) -> Report:
    """A table of how many rows each stage of a cascade decides, how accurately, and how fast.

    Parameters
    ----------
    cascade : CascadeClassifier or OneVsRestCascadeClassifier
        A fitted cascade.
    X, y : array-like or data frame
        A test set, in the format of ``fit``.

    Returns
    -------
    Report
        One row per stage, and a last row for the whole cascade. The columns are:

        - ``stage``: the stage's name.
        - ``reached``: the number of rows that reach the stage.
        - ``settled``: the number of rows that the stage decides. Rows that even the last stage
          does not decide are left for manual review.
        - ``error``: of the rows that the stage decides, the fraction that it gets wrong.
        - ``recall_<label>``: of the rows of that class that reach the stage, the fraction that it
          decides correctly.
        - ``seconds``: the time that the stage took to predict the rows that reached it.

        A fraction is NaN if its denominator is zero.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.svm import SVC
    >>> from sklearn_ensembles import CascadeClassifier
    >>> from sklearn_ensembles.inspection import stage_report
    >>> X, y = load_iris(return_X_y=True)
    >>> cascade = CascadeClassifier([("bayes", GaussianNB()), ("svm", SVC())], thresholds=0.99)
    >>> report = stage_report(cascade.fit(X[::2], y[::2]), X[1::2], y[1::2])
    >>> report["stage"].tolist(), report["reached"].tolist()
    (['bayes', 'svm', 'cascade'], [75, 13, 75])
    """
    if not isinstance(cascade, BaseCascade):
        raise ValueError(
            "cascade must be a CascadeClassifier or a OneVsRestCascadeClassifier, not "
            f"{type(cascade).__name__}. If it is a pipeline or a search, pass the cascade "
            "inside it."
        )
    X = cascade._check_X(X)
    classes = cascade.classes_
    truth = match_classes(read_y(y, count_rows(X), "y", False), classes, "y")

    exits, clock = [], [time.perf_counter()]
    for own in cascade._walk(X):
        exits.append(own)
        clock.append(time.perf_counter())
    decision = gather(exits, classes)

    # A line per stage, then one for the cascade, and a column per row of X.
    stages = np.arange(len(exits))[:, None]
    reached = decision.stage >= np.vstack([stages, [0]])
    settled = np.vstack([(decision.stage == stages) & decision.settled, decision.settled])
    right = settled & (decision.label == classes[truth])
    recalls = {
        f"recall_{label}": _fraction(right[:, truth == code], reached[:, truth == code])
        for code, label in enumerate(classes.tolist())
    }
    return Report(
        stage=np.array([*(member.name for member in members_of(cascade)), "cascade"]),
        reached=reached.sum(axis=1),
        settled=settled.sum(axis=1),
        error=_fraction(settled & ~right, settled),
        **recalls,
        seconds=np.append(np.diff(clock), clock[-1] - clock[0]),
    )


def _fraction(part: Any, whole: Any) -> Floats:
    return part.sum(axis=1) / np.where(whole.any(axis=1), whole.sum(axis=1), np.nan)
