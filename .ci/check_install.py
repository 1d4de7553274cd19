"""Checks an installed copy of the package. Run it with `python -I`, where no extra is installed."""

import importlib
import pickle
import sysconfig
from pathlib import Path
from unittest import TestCase

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import sklearn_ensembles
from sklearn_ensembles import GradientBoostingClassifier, RandomForestClassifier
from sklearn_ensembles.export import to_onnx
from sklearn_ensembles.inspection import shap_values

installed = Path(sklearn_ensembles.__file__).parent
source = Path(__file__).parents[1] / "sklearn_ensembles"
assert installed.parent.samefile(sysconfig.get_path("platlib")), f"{installed} is not installed"

for path in source.rglob("*"):
    name = path.relative_to(source)
    if path.suffix in (".py", ".pyi", ".typed"):
        assert (installed / name).exists(), f"{name} is not in the wheel"
    elif path.suffix == ".pyx":
        importlib.import_module(".".join([source.name, *name.with_suffix("").parts]))

X, X_test, y, y_test = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
for kind in (GradientBoostingClassifier, RandomForestClassifier):
    model = pickle.loads(pickle.dumps(kind(random_state=0).fit(X, y)))
    assert model.score(X_test, y_test) > 0.9
    assert shap_values(model, X_test).values.shape == X_test.shape

with TestCase().assertRaisesRegex(ModuleNotFoundError, "'onnx' extra"):  # noqa: PT027, no pytest
    to_onnx(model)

print(f"sklearn_ensembles {sklearn_ensembles.__version__} works in {installed}")
