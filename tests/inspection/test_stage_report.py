import numpy as np
import pytest
from cascade_stubs import Reader
from member_stubs import blobs
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.metrics import recall_score
from sklearn.naive_bayes import GaussianNB

from sklearn_ensembles import CascadeClassifier, OneVsRestCascadeClassifier
from sklearn_ensembles.inspection import stage_report


def test_the_report_counts_what_each_stage_settles():
    X = np.array([[0, 0], [0, 0], [0, 0], [1, 1], [1, 0.6], [0.5, 0]])
    y = ["a", "a", "b", "b", "b", "a"]
    stages = {
        "quick": Reader(0).fit(X, y),
        "idle": Reader(0).fit(X, y),
        "slow": Reader(1).fit(X, y),
    }
    report = stage_report(CascadeClassifier.from_fitted(stages, [{"a": 0.9}, {}, 0.9]), X, y)

    assert report["stage"].tolist() == ["quick", "idle", "slow", "cascade"]
    assert report["reached"].tolist() == [6, 3, 3, 6]
    assert report["settled"].tolist() == [3, 0, 2, 5]
    assert_allclose(report["error"], [1 / 3, np.nan, 0, 1 / 5])
    assert_allclose(report["recall_a"], [2 / 3, 0, 1, 1])
    assert_allclose(report["recall_b"], [0, 0, 1 / 2, 1 / 3])
    assert report["seconds"][-1] == pytest.approx(report["seconds"][:-1].sum())


def test_a_chains_last_line_has_its_error_and_recalls():
    X, y = blobs(n_rows=300, spread=2)
    chain = OneVsRestCascadeClassifier(GaussianNB(), order=[2, 0, 1]).fit(X, y)
    report = stage_report(chain, X, y)

    assert report["stage"].tolist() == ["2", "0", "cascade"]
    assert report["error"][-1] == pytest.approx(1 - chain.score(X, y))
    recalls = [report[f"recall_{label}"][-1] for label in range(3)]
    assert_allclose(recalls, recall_score(y, chain.predict(X), average=None))


def test_only_a_fitted_cascade_is_taken():
    with pytest.raises(ValueError, match=r"cascade must be .* not GaussianNB"):
        stage_report(GaussianNB().fit(*blobs()), *blobs())
    with pytest.raises(NotFittedError):
        stage_report(CascadeClassifier(), *blobs())
