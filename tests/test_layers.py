import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import sklearn_ensembles

PACKAGE = Path(sklearn_ensembles.__file__).parent
SOURCES = [path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py"]

# From the bottom up. A part may import only from itself and from the layers below.
LAYERS = [
    {"_core"},
    {"_utils"},
    {"_model", "losses"},
    {"_input"},
    {"_members"},
    {"_base"},
    {"_trees"},
    {"_adaboost", "_bagging", "_boosting", "_forests", "_stacking", "_voting"},
    {"_cascades", "_metaclasses", "_sums"},
    {"dask", "export", "inspection"},
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}


def imports_of(path):
    package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}".split(".") for alias in node.names)


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_imports_run_downward_and_use_only_public_scikit_learn(path):
    own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    for top, *rest in imports_of(path):
        if top == "sklearn_ensembles":
            assert rest[0] == own or LEVEL[rest[0]] < LEVEL[own]
        elif top == "sklearn":
            assert not any(name.startswith("_") for name in rest)
            assert rest[0] not in ("tree", "ensemble")
