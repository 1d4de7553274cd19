"""What the manual says and its `>>>` examples cannot show."""

import ast
import inspect
import re
from fnmatch import fnmatch
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
import sklearn.ensemble
import sklearn.tree
from numpy.testing import assert_allclose
from onnxruntime import InferenceSession

import sklearn_ensembles
from sklearn_ensembles.export import onnx_inputs

ROOT = Path(__file__).parents[1]
THEIRS = {**vars(sklearn.tree), **vars(sklearn.ensemble)}
NAMESAKES = [name for name in sklearn_ensembles.__all__ if name in THEIRS]


def rows_about(name, heading):
    """The rows for a class in a table of differences, each cell as the list of its code spans."""
    page = (ROOT / "doc/reference/scikit_learn.md").read_text(encoding="utf-8")
    section = page.split(f"## {heading}\n")[1].split("\n## ")[0]
    for line in re.findall(r"^\|(.*)\|$", section, re.MULTILINE):
        classes, *cells = (re.findall("`(.*?)`", cell) for cell in line.split("|"))
        if any(fnmatch(name, pattern) for pattern in classes):
            yield cells


def defaults_of(kind):
    found = inspect.signature(kind).parameters
    return {name: found[name].default for name in found if found[name].default != "deprecated"}


@pytest.mark.parametrize("name", NAMESAKES)
def test_the_listed_differences_turn_scikit_learns_parameters_into_ours(name):
    expected, ours = defaults_of(THEIRS[name]), defaults_of(getattr(sklearn_ensembles, name))
    for (parameter,), (old,), (new,) in rows_about(name, "Other defaults"):
        # Trees and forests have no categorical_features in scikit-learn 1.9.
        assert expected.get(parameter) == ast.literal_eval(old)
        expected[parameter] = ast.literal_eval(new)
    for (added,) in rows_about(name, "More parameters"):
        assert expected.keys().isdisjoint(added)
        expected |= {parameter: ours[parameter] for parameter in added}
    assert ours == expected


def test_the_quickstart_leads_to_an_onnx_file_that_predicts_as_the_pipeline(tmp_path, monkeypatch):
    page = (ROOT / "doc/quickstart.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    plt.switch_backend("agg")
    names = {}
    exec("".join(re.findall("```python\n(.*?)```", page, re.DOTALL)), names)

    search, X = names["search"], names["X"]
    session = InferenceSession("loans.onnx")
    inputs = onnx_inputs(session, search.best_estimator_[:-1].transform(X))
    assert_allclose(session.run(["probabilities"], inputs)[0], search.predict_proba(X), atol=1e-12)
