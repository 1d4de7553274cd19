"""What the public API shows of a model, as JSON. tools/save_models.py writes it; tests compare it.

Old records are never rewritten, so `observe` may gain entries but must keep those that it has.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy import sparse

from sklearn_ensembles.inspection import member_report, oob_permutation_importance, shap_values

METHODS = ["predict", "predict_proba", "predict_log_proba", "decision_function", "transform"]
METHODS += ["decide", "route", "apply", "score_samples"]
STAGED_METHODS = ["staged_predict", "staged_predict_proba", "staged_decision_function"]
TREE_ARRAYS = ["children_left", "children_right", "feature", "threshold", "n_node_samples", "value"]


@cache
def _table(path):
    return pd.read_csv(path, parse_dates=["when"])


def _columns(table, data):
    X = table[data["columns"]]
    return X.to_numpy() if data["as_array"] else X


def new_rows(folder, data):
    return _columns(_table(folder / "new.csv"), data)


def training_arguments(folder, data):
    table = _table(folder / "training.csv")
    by_row = {name: table[name].to_numpy() for name in data["by_row"]}
    return {"X": _columns(table, data), "y": table[data["target"]].to_numpy(), **by_row}


def predict(model, X):
    """An embedding has only its leaves to show."""
    return model.predict(X) if hasattr(model, "predict") else model.apply(X)


def observe(model, folder, data):
    observed = {**_parameters(model), "attributes": _attributes(model)}
    if "n_features_in_" in observed["attributes"]:
        observed["outputs"] = _plain(_outputs(model, folder, data), _member)
    return observed


def _outputs(model, folder, data):
    X = new_rows(folder, data)
    outputs = {name: getattr(model, name)(X) for name in METHODS if hasattr(model, name)}
    outputs["predict of one row"] = predict(model, X[:1])  # it takes another engine
    for name in STAGED_METHODS:
        if hasattr(model, name):
            stages = [np.array(stage) for stage in getattr(model, name)(X)]
            outputs[name] = {"count": len(stages), "first": stages[0], "last": stages[-1]}
    if getattr(model, "store_targets", False):
        outputs["predict_quantiles"] = model.predict_quantiles(X, [0.1, 0.5, 0.9])
    if hasattr(model, "predict_survival_function"):
        outputs["predict_survival_function"] = model.predict_survival_function(X, [0, 2, 10, 1000])
    if hasattr(model, "get_feature_names_out"):
        outputs["get_feature_names_out"] = model.get_feature_names_out()
    if hasattr(model, "decision_path") and getattr(model, "oob_score", False):
        # The forest must still know its training rows. The shuffles are free to change.
        arguments = training_arguments(folder, data)
        arguments.pop("groups", None)
        found = oob_permutation_importance(model, **arguments, random_state=0)
        outputs["oob_permutation_importance is finite"] = np.isfinite(found.importances)
    if hasattr(model, "estimators_") and hasattr(model, "score") and not hasattr(model, "apply"):
        arguments = training_arguments(folder, data)
        report = member_report(model, arguments["X"][:60], arguments["y"][:60])
        outputs["member_report"] = {name: report[name] for name in ("member", "kind", "weight")}
    with suppress(ValueError):  # not a sum of trees; if it was, its entry will be missed
        explanation = shap_values(model, X[:4])
        outputs["shap_values"] = {"values": explanation.values, "base": explanation.base_values}
    return outputs


def _is_ours(thing):
    return type(thing).__module__.partition(".")[0] == "sklearn_ensembles"


def _parameters(estimator):
    """Those of another library's estimator may change with its version."""
    params = estimator.get_params(deep=False) if _is_ours(estimator) else {}
    return {"class": type(estimator).__name__, "params": _plain(params, _parameters)}


def _member(thing):
    if not _is_ours(thing):
        return {"class": type(thing).__name__}
    if not hasattr(thing, "get_params"):  # a `tree_`, whose class is private
        return _plain({name: getattr(thing, name) for name in TREE_ARRAYS}, None)
    return {"class": type(thing).__name__, "attributes": _attributes(thing, is_member=True)}


def _attributes(model, is_member=False):
    """Properties too. Of a member, only what keeps the record small."""
    found = {}
    for name in dir(model):
        if name.endswith("_") and not name.startswith("_") and hasattr(model, name):
            found[name] = getattr(model, name)
    if is_member:
        for name in ("estimators_", "estimators_samples_", "tree_"):
            found.pop(name, None)
        if "leaderboard_" in found:  # an automatic ensemble's member has itself as a member
            del found["named_estimators_"]
    elif "estimators_" in found:
        members = found["estimators_"]
        flat = members.ravel() if isinstance(members, np.ndarray) else members
        found["estimators_"] = {"count": len(members), "first": flat[0], "last": flat[-1]}
    return _plain(found, _member)


def _plain(value, describe):
    if sparse.issparse(value):
        value = value.toarray()
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        kind = {"u": "i", "U": "O"}.get(value.dtype.kind, value.dtype.kind)
        return {"kind": kind, "values": _plain(value.tolist(), describe)}
    if isinstance(value, Mapping):
        return {str(key): _plain(item, describe) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, describe) for item in value]
    return describe(value)


def assert_as_recorded(found, recorded, where="model"):
    """A later release may show more than was recorded, but not less."""
    if isinstance(recorded, dict):
        assert isinstance(found, dict), f"{where} is {found!r}"
        for key, item in recorded.items():
            assert key in found, f"{where}.{key} is lost"
            assert_as_recorded(found[key], item, f"{where}.{key}")
    elif isinstance(recorded, list):
        assert isinstance(found, list), f"{where} is {found!r}"
        assert len(found) == len(recorded), f"{where} has length {len(found)}, not {len(recorded)}"
        for i, (one, item) in enumerate(zip(found, recorded, strict=True)):
            assert_as_recorded(one, item, f"{where}[{i}]")
    else:
        assert type(found) is type(recorded), f"{where} is {found!r}, not {recorded!r}"
        if isinstance(recorded, float) and found != recorded:
            assert_allclose(found, recorded, 1e-10, 1e-12, err_msg=where)  # exp differs by machine
        else:
            assert found == recorded, f"{where} is {found!r}, not {recorded!r}"
