"""LightGBM's models: Treelite reads the trees, and this adds what it leaves out."""

import re
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ..losses._links import Link, LogitLink, LogLink, SoftmaxLink
from .nodes import Nodes
from .source import PASS_X, CannotImport, Source, categories_of, unknown_objective
from .thresholds import ZERO, for_tiny_as_zero

# The link of each objective, and our nearest loss for a regression.
OBJECTIVES: dict[str, tuple[type[Link], str]] = {
    "regression": (Link, "squared_error"),
    "regression_l1": (Link, "absolute_error"),
    "mape": (Link, "absolute_error"),
    "huber": (Link, "huber"),
    "fair": (Link, "huber"),
    "quantile": (Link, "quantile"),
    "poisson": (LogLink, "poisson"),
    "gamma": (LogLink, "gamma"),
    "tweedie": (LogLink, "tweedie"),
    "cross_entropy": (LogitLink, "log_loss"),
    "binary": (LogitLink, "log_loss"),
    "multiclass": (SoftmaxLink, "log_loss"),
    "lambdarank": (Link, "ranking"),
    "rank_xendcg": (Link, "ranking"),
}
# The bits of a split's `decision_type`.
ON_CATEGORIES, MISSING_TYPE, ZERO_IS_MISSING, NAN_IS_MISSING = 0b0001, 0b1100, 0b0100, 0b1000


def read_lightgbm(model: Any, X: Any, treelite: Any) -> Source:
    booster = getattr(model, "booster_", model)
    text = booster.model_to_string()  # up to the best iteration, as `predict` is
    _refuse_other_predictions(model, text)
    objective, *options = (_line(text, "objective") or "custom").split()
    if objective not in OBJECTIVES or "sqrt" in options:
        raise unknown_objective(objective + " with reg_sqrt" * ("sqrt" in options))
    link, loss = OBJECTIVES[objective]

    text, with_zero_missing = _with_nan_for_zero(text)
    with TemporaryDirectory() as folder:  # Treelite takes a text only as a file
        with open(path := f"{folder}/model.txt", "w", encoding="utf-8", newline="") as file:
            file.write(text)
        nodes = Nodes.read(treelite.frontend.load_lightgbm_model(path))
    n_scores = len(nodes.baseline)
    n_rounds = len(nodes.root) // n_scores
    factor = float(dict(option.split(":") for option in options).get("sigmoid", 1))
    if re.search("^average_output$", text, re.MULTILINE):  # boosting="rf"
        factor /= n_rounds
    nodes = replace(nodes, threshold=for_tiny_as_zero(nodes.threshold), value=nodes.value * factor)

    classes = []
    if is_classifier(model) if model is not booster else objective in ("binary", "multiclass"):
        classes = [getattr(model, "classes_", np.arange(max(n_scores, 2)))]
        if link not in (LogitLink, SoftmaxLink) or len(classes[0]) != max(n_scores, 2):
            raise CannotImport(f"Its objective {objective!r} gives no probability for each class.")
    elif n_scores > 1:
        raise CannotImport("Its objective is 'multiclass'. Pass its booster_ to get a classifier.")

    names: list[str] | None = booster.feature_name()
    if names == [f"Column_{j}" for j in range(nodes.n_columns)]:
        names = None
    return Source(
        library="LightGBM",
        family="ranking" if loss == "ranking" else "boosting",
        nodes=nodes,
        n_rounds=n_rounds,
        link=link(),
        classes_by_output=classes,
        predict=getattr(model, "predict_proba", model.predict),
        names=names,
        categories=_categories(booster, text, nodes, X),
        missing_ranges=dict.fromkeys(with_zero_missing, (-ZERO, ZERO)),
        parameters=_parameters(loss, text),
    )


def _line(text: str, key: str) -> str | None:
    """From the model's header, or from the parameters that follow its trees."""
    found = re.search(rf"^(?:{key}=(.*)|\[{key}: (.*)\])$", text, re.MULTILINE)
    return found and (found[1] or found[2])


def _refuse_other_predictions(model: Any, text: str) -> None:
    if "\nTree=0\n" not in text:
        raise CannotImport("It has no trees. Train it first.")
    if "\nis_linear=1\n" in text:
        raise CannotImport(
            "It has linear trees (linear_tree=True), and only constant leaves are supported."
        )
    if hasattr(model, "get_params") and model.get_params().get("pred_early_stop"):
        raise CannotImport(
            "With pred_early_stop=True it skips trees for some rows. Set it to False first."
        )


def _with_nan_for_zero(text: str) -> tuple[str, list[int]]:
    """The model as if zeros had been NaN under `zero_as_missing`, and the columns where they are.

    Treelite keeps the side of a split's missing values only if those are NaN.
    """
    columns, kinds = (
        np.array(" ".join(re.findall(f"^{key}=(.*)$", text, re.MULTILINE)).split(), np.int64)
        for key in ("split_feature", "decision_type")
    )
    is_numeric, has_zero = kinds & ON_CATEGORIES == 0, kinds & MISSING_TYPE == ZERO_IS_MISSING
    with_zero = np.unique(columns[is_numeric & has_zero]).tolist()
    if np.isin(columns[is_numeric & ~has_zero], with_zero).any():
        raise CannotImport("Only some of its trees were trained with zero_as_missing=True.")

    def rewritten(line: re.Match[str]) -> str:
        own = np.array(line[0].split(), np.int64)
        has_zero = own & MISSING_TYPE == ZERO_IS_MISSING
        return " ".join(map(str, np.where(has_zero, own & ~MISSING_TYPE | NAN_IS_MISSING, own)))

    if with_zero:
        text = re.sub("(?<=^decision_type=).*$", rewritten, text, flags=re.MULTILINE)
    return text, with_zero


def _categories(booster: Any, text: str, nodes: Nodes, X: Any) -> dict[int, list[Any]]:
    """LightGBM keeps the categories of a frame's columns, but not which columns those were."""
    stored = booster.pandas_categorical or []
    if X is not None:
        given = categories_of(X)
        if booster.pandas_categorical is None:  # it was trained on their codes
            return given
        if len(given) != len(stored):
            raise CannotImport(
                f"It was trained on {len(stored)} columns of a category dtype, but X has "
                f"{len(given)}."
            )
        return dict(zip(given, stored, strict=True))
    if not stored:
        return {}
    listed = (_line(text, "categorical_feature") or "").split(",")
    columns = {int(j) for j in listed if j.isdecimal()} | {*nodes.column[[*nodes.listed]].tolist()}
    if len(columns) != len(stored):
        raise CannotImport(
            "LightGBM has not stored which of its columns had a category dtype, as happens with "
            f"ordered categories or with categorical_feature. {PASS_X}"
        )
    return dict(zip(sorted(columns), stored, strict=True))


def _parameters(loss: str, text: str) -> dict[str, Any]:
    if loss == "quantile":
        return {"loss": loss, "alpha": float(_line(text, "alpha") or 0.9)}
    if loss == "tweedie":
        return {"loss": loss, "power": float(_line(text, "tweedie_variance_power") or 1.5)}
    return {} if loss == "ranking" else {"loss": loss}
