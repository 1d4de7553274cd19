"""From each saved format to the next. This is the only module that knows old names."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._runtime.records import TYPE, require
from ..losses._custom import has_own_link

Saved = dict[str, Any]

# Of version 1, by the name of the loss. The log loss and custom losses follow the classes.
LINKS = {
    "poisson": "log",
    "gamma": "log",
    "tweedie": "log",
    "exponential": "half_logit",
    "hinge": "margin",
}


def version_without_number(saved: Mapping[str, Any]) -> int | None:
    """In version 1, only the estimators made of our trees had a number."""
    return None if "_model" in saved or "parameters" in saved else 1


def from_version_1(saved: Mapping[str, Any]) -> Saved:
    """It was the estimator's `vars`, so its parameters stay among the attributes."""
    old, used = dict(saved), "format_version"
    model = members = state = None
    require("_model" in old or "_checksum" not in old, "the trees are lost")
    if "_fitted_loss" in old and "n_estimators_" in old:
        model, state = _boosted(old), {"seed": old["_key"], "loss": old["_fitted_loss"][0]}
        used += " key fitted_loss init" + (" shrinkage" if "_model" in old else " baseline")
    elif "_foreign_members" in old:
        model, used = _adaboost(old), f"{used} foreign_members"
    elif "_model" in old:
        model, used = _averaged(old), used + " batches stored" * ("_batches" in old)
    elif "_member_records" in old:
        members = _members(old["estimators_"], old["_member_records"])
        if "_samplers" in old:
            state = {"seed": old["_seed"], "samplers": list(map(_sampler, old["_samplers"]))}
            used += " seed samplers"
        elif "_widths" in old:
            state = {"widths": old["_widths"], "final_labels": old["_final_labels"]}
            used += " widths final_labels"
    # Only those, since a subclass may have attributes of the other names.
    for name in f"{used} member_records{' model schema checksum' * ('_model' in old)}".split():
        old.pop(f"_{name}", None)
    return {"parameters": {}, "attributes": old, "model": model, "members": members, "state": state}


MIGRATIONS: dict[int, Callable[[Mapping[str, Any]], Saved]] = {1: from_version_1}


def _model(kind: str, old: Saved, link: Saved, **own: Any) -> Saved:
    classes = old.get("classes_", [])
    model = {TYPE: kind, "link": link, "n_outputs": old["n_outputs_"], "schema": None, **own}
    model["classes_by_output"] = classes if isinstance(classes, list) else [classes]
    if "members" not in own:
        encodings = {j: {**e, "is_literal": True} for j, e in old["_schema"]["encodings"].items()}
        model["schema"] = {TYPE: "schema", **old["_schema"], "encodings": encodings}
        width = old["_schema"]["n_columns"] + len(old["_schema"]["pairs"])
        trees = {"n_columns": width, "arrays": old["_model"], "checksum": old["_checksum"]}
        model["sum"] = {TYPE: "tree_sum", **trees}
    elif "n_features_in_" in old:
        names = old["feature_names_in_"].tolist() if "feature_names_in_" in old else None
        columns = {"n_columns": old["n_features_in_"], "names": names}
        model["schema"] = {TYPE: "schema", "encodings": {}, "pairs": [], **columns}
    return model


def _boosted(old: Saved) -> Saved:
    loss, init = old["_fitted_loss"][0], old["_init"]
    usual = (
        "identity" if "classes_" not in old else "logit" if old["n_classes_"] == 2 else "softmax"
    )
    link: Saved = {TYPE: LINKS.get(loss, usual) if isinstance(loss, str) else usual}
    if not isinstance(loss, str) and has_own_link(loss):
        link = {TYPE: "custom", "loss": loss}
    if isinstance(init, dict):
        init = {TYPE: "init", "member": {TYPE: "member", **init["member"]}, "mean": init["mean"]}
    if "_model" in old:
        return _model("boosted_trees", old, link, init=init, shrinkage=np.array(old["_shrinkage"]))
    members = _members(old["estimators_"], old["_member_records"])
    own = {"members": members, "weights": old["estimator_weights_"], "baseline": old["_baseline"]}
    return _model("boosted_members", old, link, init=init, **own)


def _adaboost(old: Saved) -> Saved:
    weights = old["estimator_weights_"]
    link: Saved = {TYPE: "identity"}
    if "classes_" in old:
        link = {TYPE: "votes", "weights": weights, "temperature": old["temperature_"]}
    if old["_foreign_members"] is None:
        return _model("voting_trees", old, link, weights=weights)
    members = _members(old["_foreign_members"], old["_member_records"])
    return _model("voting_members", old, link, weights=weights, members=members)


def _averaged(old: Saved) -> Saved:
    link: Saved = {TYPE: "identity"}
    if "classes_" in old:
        link = {TYPE: "fractions", "decimals": 13, "calibration": old.get("calibration_")}
    if "_batches" not in old:
        return _model("averaged_trees", old, link)
    batches, stored = old["_batches"], old.get("_stored", [])
    samples = [
        {
            TYPE: "tree_samples",
            **{name: batch[name] for name in ("first_tree", "end_tree", "rows", "fingerprint")},
            "seed": batch["key"],
            "sampler": _sampler(batch["sampling"]),
            "stored": {TYPE: "stored_targets", **stored[i]}
            if len(stored) == len(batches)
            else None,
        }
        for i, batch in enumerate(batches)
    ]
    return _model("forest", old, link, samples=samples)


def _members(estimators: list[Any], records: list[Saved]) -> list[Saved]:
    pairs = zip(estimators, records, strict=True)
    return [{TYPE: "member", "estimator": estimator, **record} for estimator, record in pairs]


def _sampler(old: Saved) -> Saved:
    return {TYPE: "row_sampler", "least_out_of_bag": 0.0, "least_group_fraction": 0.0, **old}
