"""An estimator as named fields of plain data. doc/architecture.md describes the format."""

from collections.abc import Iterable, Mapping
from typing import Any

from .._runtime.parameters import is_integer
from .._runtime.records import from_plain, require, requiring, to_plain
from .migrations import MIGRATIONS, version_without_number

FORMAT_VERSION = 2
# The fields that hold records, and the estimator's attribute for each.
PRIVATE_FIELDS = {"model": "_model", "members": "_member_records", "state": "_fit_state"}
FIELDS = {"_format_version", "parameters", "attributes", *PRIVATE_FIELDS}


def save(attributes: Mapping[str, Any], parameter_names: Iterable[str]) -> dict[str, Any]:
    others = dict(attributes)
    saved: dict[str, Any] = {"_format_version": FORMAT_VERSION}
    saved["parameters"] = {name: others.pop(name) for name in parameter_names if name in others}
    for name, attribute in PRIVATE_FIELDS.items():
        saved[name] = to_plain(others.pop(attribute, None))
    # The fitted attributes, and whatever scikit-learn or a subclass has put on the estimator.
    return saved | {"attributes": others}


def load(saved: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters that were added since the saving get their defaults."""
    version = saved.get("_format_version", version_without_number(saved))
    require(is_integer(version) and version > 0, "it has no format version")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This model was saved in format version {version}, but this release of "
            f"sklearn_ensembles reads version {FORMAT_VERSION}. Upgrade the package."
        )
    with requiring("a field is lost, or holds something else"):
        for old in range(version, FORMAT_VERSION):
            saved = MIGRATIONS[old](saved)
        attributes = {**defaults, **saved["parameters"], **saved["attributes"]}
        # A subclass's __getstate__ may have added more.
        attributes |= {name: saved[name] for name in saved.keys() - FIELDS}
        for name, attribute in PRIVATE_FIELDS.items():
            if saved[name] is not None:
                attributes[attribute] = from_plain(saved[name])
    return attributes
