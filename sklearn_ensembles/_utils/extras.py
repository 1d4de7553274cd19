"""Optional libraries."""

from importlib import import_module
from types import ModuleType


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional module, or say which extra of this package installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs {error.name}. Install it with the {extra!r} extra: "
            f'pip install "sklearn_ensembles[{extra}]"',
            name=error.name,
        ) from error
