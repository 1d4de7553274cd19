"""XGBoost's models: Treelite reads the trees, and this adds what it leaves out."""

import json
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._core.types import Array, Floats
from ..losses._links import Link, LogitLink, LogLink, MarginLink, SoftmaxLink
from .nodes import Nodes
from .source import PASS_X, CannotImport, Source, categories_of, unknown_objective
from .thresholds import for_float32_below, rounding_to

# The link of each objective, and our nearest loss.
OBJECTIVES: dict[str, tuple[type[Link], str]] = {
    "reg:squarederror": (Link, "squared_error"),
    "reg:squaredlogerror": (Link, "squared_error"),
    "reg:absoluteerror": (Link, "absolute_error"),
    "reg:pseudohubererror": (Link, "huber"),
    "reg:quantileerror": (Link, "quantile"),
    "count:poisson": (LogLink, "poisson"),
    "reg:gamma": (LogLink, "gamma"),
    "reg:tweedie": (LogLink, "tweedie"),
    "survival:cox": (LogLink, "gamma"),
    "survival:aft": (LogLink, "gamma"),
    "reg:logistic": (LogitLink, "log_loss"),
    "binary:logistic": (LogitLink, "log_loss"),
    "binary:logitraw": (Link, "squared_error"),
    "binary:hinge": (MarginLink, "hinge"),
    "multi:softprob": (SoftmaxLink, "log_loss"),
    "multi:softmax": (SoftmaxLink, "log_loss"),
    "rank:ndcg": (Link, "ranking"),
    "rank:map": (Link, "ranking"),
    "rank:pairwise": (Link, "ranking"),
}


def read_xgboost(model: Any, X: Any, treelite: Any) -> Source:
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    learner = json.loads(booster.save_config())["learner"]
    if learner["gradient_booster"]["name"] == "gblinear":
        raise CannotImport("With booster='gblinear' it is a linear model, and has no trees.")
    if (objective := learner["objective"]["name"]) not in OBJECTIVES:
        raise unknown_objective(objective)
    link, loss = OBJECTIVES[objective]
    if not (n_rounds := (n_trained := booster.num_boosted_rounds())):
        raise CannotImport("It has no trees. Train it first.")
    # The wrappers stop at the best iteration, but `Booster.predict` does not.
    if model is not booster and hasattr(model, "best_iteration"):
        n_rounds = min(model.best_iteration + 1, n_trained)
    missing = getattr(model, "missing", None)  # a Booster leaves it to each DMatrix
    missing = np.nan if missing is None else missing

    loaded, stored = _load(booster, treelite)
    nodes = Nodes.read(loaded, loaded.num_tree // n_trained * n_rounds)
    nodes = replace(nodes, threshold=for_float32_below(nodes.threshold))
    categories = _categories(stored, booster.feature_names, X)
    return Source(
        library="XGBoost",
        family="ranking" if loss == "ranking" else "boosting",
        nodes=nodes,
        n_rounds=n_rounds,
        link=link(),
        classes_by_output=_classes(model, model is booster, objective, len(nodes.baseline)),
        predict=partial(_predict, booster, objective, n_rounds, missing),
        names=booster.feature_names,
        categories=categories,
        missing_ranges=_missing_ranges(missing, nodes, categories),
        parameters=_parameters(loss, learner["objective"]),
    )


def _load(booster: Any, treelite: Any) -> tuple[Any, list[dict[str, Any]]]:
    """The Treelite model, and the stored categories. Treelite refuses a model that has those."""
    if not hasattr(booster, "get_categories") or booster.get_categories().empty():
        return treelite.frontend.from_xgboost(booster), []
    saved = json.loads(booster.save_raw("json"))
    boosted = saved["learner"]["gradient_booster"]
    stored = boosted.get("gbtree", boosted)["model"].pop("cats")  # dart wraps a gbtree
    return treelite.frontend.from_xgboost_json(json.dumps(saved)), stored["enc"]


def _predict(booster: Any, objective: str, n_rounds: int, missing: float, rows: Floats) -> Array:
    predict = partial(booster.inplace_predict, rows, (0, n_rounds), missing=missing)
    if objective not in ("multi:softmax", "binary:hinge"):
        return predict(validate_features=False)
    # Those two predict labels, which rounding could change.
    raw = predict(predict_type="margin", validate_features=False).reshape(len(rows), -1)
    return OBJECTIVES[objective][0]().to_prediction(raw.T).T


def _classes(model: Any, is_booster: bool, objective: str, n_scores: int) -> list[Array]:
    link = OBJECTIVES[objective][0]
    needs_classes = link in (SoftmaxLink, MarginLink)
    usually_has_classes = needs_classes or objective == "binary:logistic"
    if not (usually_has_classes if is_booster else is_classifier(model)):
        if needs_classes:
            raise CannotImport(
                f"Its objective is {objective!r}. Pass its get_booster() to get a classifier."
            )
        return []
    if not (needs_classes or link is LogitLink):
        raise CannotImport(
            f"Its objective {objective!r} gives no probability for each class. Pass its "
            "get_booster() to get a regressor."
        )
    return [np.arange(n_scores)] if link is SoftmaxLink else [np.arange(2)] * n_scores


def _categories(
    stored: list[dict[str, Any]], names: list[str] | None, X: Any
) -> dict[int, list[Any]]:
    given = {} if X is None else categories_of(X)
    if not stored:  # before version 3.1, or in a slice of a Booster
        return given
    return {
        j: _decoded(column, given.get(j), repr(j if names is None else names[j]))
        for j, column in enumerate(stored)
        if column["values"] or column.get("offsets")
    }


def _decoded(column: dict[str, Any], given: list[Any] | None, name: str) -> list[Any]:
    """Whole numbers are stored as they are, and text as bytes."""
    if "offsets" not in column:
        return column["values"]
    text = bytes(value % 256 for value in column["values"])
    pieces = [text[start:end] for start, end in pairwise(column["offsets"])]
    if text.isascii():
        return [piece.decode() for piece in pieces]
    # XGBoost 3.2 counts characters for bytes, and so cuts such text in the wrong places.
    problem = f"The categories of column {name} are not ASCII, and XGBoost has truncated them."
    if len(set(pieces)) < len(pieces):
        raise CannotImport(f"{problem} Some have become equal. Rename them and train again.")
    if given is None or len(given) != len(pieces):
        raise CannotImport(f"{problem} {PASS_X}")
    if not "".join(map(str, given)).encode().startswith(text):
        raise CannotImport(
            f"{problem} X has other categories than in fit, or has them in another order."
        )
    return given


def _missing_ranges(
    missing: float, nodes: Nodes, categories: dict[int, list[Any]]
) -> dict[int, tuple[float, float]]:
    if np.isnan(missing):
        return {}
    if missing in range(max(map(len, categories.values()), default=0)):
        raise CannotImport(
            f"Its missing={missing!r} is also the code of a category in a frame. Train it with NaN "
            "for missing values."
        )
    return dict.fromkeys([*nodes.split_columns, *categories], rounding_to(missing))


def _parameters(loss: str, objective: dict[str, Any]) -> dict[str, Any]:
    if loss == "quantile":
        quantiles = objective["quantile_loss_param"]["quantile_alpha"].strip("[]()").split(",")
        alpha = [round(float(quantile), 6) for quantile in quantiles]  # stored as float32
        return {"loss": loss, "alpha": alpha if len(alpha) > 1 else alpha[0]}
    if loss == "tweedie":
        power = objective["tweedie_regression_param"]["tweedie_variance_power"]
        return {"loss": loss, "power": round(float(power), 6)}
    return {} if loss == "ranking" else {"loss": loss}
