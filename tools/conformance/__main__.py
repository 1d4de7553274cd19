"""Runs scikit-learn's own ensemble tests with our classes in place of its.

    python tools/conformance [pytest options]

The tests listed in differences.toml are expected to fail. Any other failure fails the run.
"""

import os
import sys
import tomllib
from pathlib import Path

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
    "stacking",
    "voting",
    "weight_boosting",
]
# Parts of the names of tests that touch none of our classes.
NOT_OURS = ["RandomTreesEmbedding", "random_hasher", "random_trees", "check_inputs_predict_stages"]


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
            if reason := reasons.get((item.path.stem, item.originalname)):
                # Not strict: some cases of a listed test may pass.
                item.add_marker(pytest.mark.xfail(reason=reason, strict=False))


def read_reasons() -> dict[tuple[str, str], str]:
    """By the names of the module and the test."""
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
    sys.exit(pytest.main([*options, *files, *sys.argv[1:]], plugins=[Conformance()]))
