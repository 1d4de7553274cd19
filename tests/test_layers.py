import ast
import inspect
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest
from estimators import CLASSES

import sklearn_ensembles

PACKAGE = Path(sklearn_ensembles.__file__).parent
SOURCES = [
    path
    for path in PACKAGE.rglob("*")
    if path.suffix in (".py", ".pyi", ".pyx", ".pxd") and path != PACKAGE / "__init__.py"
]

# From the bottom up. A part may import only from itself and from the layers below.
LAYERS = [
    {"_core"},
    {"_runtime"},
    {"_data"},
    {"_members", "losses"},
    {"_model"},
    {"_estimator"},
    {"_trees"},
    {"_adaboost", "_boosting", "_forests", "_random_trees"},
    {"_importing", "_meta"},
    {"dask", "export", "inspection"},
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}
IMPORT = re.compile(r"^ *((?:from \S+ )?c?import (?:\([^)]*\)|.*))", re.MULTILINE)


def source_of(path):
    """Of Cython, only its imports, as Python."""
    source = path.read_text(encoding="utf-8")
    if path.suffix in (".py", ".pyi"):
        return source
    return "\n".join(IMPORT.findall(source)).replace("cimport", "import")


def imports_of(path):
    package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
    for node in ast.walk(ast.parse(source_of(path))):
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


def test_the_imports_of_cython_are_read():
    found = list(imports_of(PACKAGE / "_core" / "boosting" / "grower.pyx"))
    assert ["sklearn_ensembles", "_core", "boosting", "split_pass", "SplitPass"] in found


@pytest.mark.parametrize("name", CLASSES)
def test_an_editor_shows_the_docstring_that_help_does(name):
    estimator = getattr(sklearn_ensembles, name)
    module = ast.parse(Path(inspect.getfile(estimator.__init__)).read_text(encoding="utf-8"))
    (written,) = (node for node in module.body if getattr(node, "name", None) == name)
    assert ast.get_docstring(written) == inspect.getdoc(estimator)
