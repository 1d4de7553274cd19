"""Runs scikit-learn's own ensemble tests with our classes in place of its.

    python tools/conformance [pytest options]

The tests listed in differences.toml must fail, and all others must pass.
"""

import os
import re
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree

import sklearn_ensembles

TESTS = Path(sklearn.ensemble.__file__).parent / "tests"
MODULES = [
    "bagging",
    "common",
    "forest",
    "gradient_boosting",
    "iforest",
    "stacking",
    "voting",
    "weight_boosting",
]
# Parts of the names of tests that touch none of our classes.
NOT_OURS = ["check_inputs_predict_stages", "iforest_average_path_length"]


class Conformance:
    """A pytest plugin."""

    def pytest_configure(self) -> None:
        # Before the tests are imported, since they keep classes in tables and parameters.
        for name in sklearn_ensembles.__all__:
            for module in (sklearn.ensemble, sklearn.tree):
                if hasattr(module, name):
                    setattr(module, name, getattr(sklearn_ensembles, name))

    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        items[:] = [item for item in items if not any(part in item.name for part in NOT_OURS)]
        reasons = read_reasons()
        for item in items:
            for (module, pattern), reason in reasons.items():
                if module == item.path.stem and re.fullmatch(rf"{pattern}(\[.*)?", item.name):
                    item.add_marker(pytest.mark.xfail(reason=reason, strict=True))

    def pytest_runtest_setup(self) -> None:
        np.random.seed(0)  # noqa: NPY002 (many tests leave random_state open)


def read_reasons() -> dict[tuple[str, str], str]:
    """By the name of the module, and a pattern for those of the cases."""
    listed = tomllib.loads(Path(__file__).with_name("differences.toml").read_text("utf-8"))
    return {
        (f"test_{module}", f"test_{name}"): reason
        for reason, by_module in listed.items()
        for module, names in by_module.items()
        for name in names
    }


if __name__ == "__main__":
    files = [str(TESTS / f"test_{module}.py") for module in MODULES]
    # Without our own settings, which turn warnings into errors.
    options = ["-c", os.devnull, f"--rootdir={TESTS}", "-p", "no:cacheprovider", "-q"]
    options += ["-p", "no:xdist"]  # its workers would lack the plugin, and test scikit-learn
    sys.exit(pytest.main([*options, *files, *sys.argv[1:]], plugins=[Conformance()]))
