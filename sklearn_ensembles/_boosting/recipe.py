"""What the settings on "auto" become. doc/defaults.md explains each ingredient and its gain.

1. Split the rows into folds.
2. On the first folds, boost each of a few candidate settings until its held-out loss stops falling.
3. Boost the best one on all folds, stop them at one round, and average them.

Every rule here depends on the loss and the numbers of rows and classes alone.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.draws import derive_key
from .._input.dataset import Dataset
from .._input.pairing import with_pairs
from .._input.schema import Schema
from .._input.splits import Split
from .._utils.stopping import EarlyStopping, default_patience
from .._utils.types import Array
from ..losses._objective import Objective
from .folds import Fold, mean_losses
from .reporting import Keep, Reporter
from .run import Draws, Plan, RoundLosses
from .tree_settings import TreeSettings

Settings = dict[str, Any]

N_FOLDS = 6
RACE_FOLDS = 2
# Fewer rows cannot tell one number of rounds from another, and get a plain model.
MIN_ROWS = 15
# More rows get one model and one shape, so that a large fit does not pay for folds.
MOST_ROWS_FOR_FOLDS = 100_000
# Pairs make a model larger, slower and harder to explain, so they must lower the loss this much.
PAIRS_MUST_GAIN = 0.01
# Within the patience, the held-out loss must fall by this share (see EarlyStopping).
LEAST_PROGRESS = 5e-4
# For classes, also by this share of where it began: on separable rows it would fall for ever.
LEAST_CLASS_PROGRESS = 1e-4

SHARP: Settings = {"splitter": "best", "max_leaf_nodes": 31, "max_features": None}
SMOOTH: Settings = {"splitter": "random", "max_leaf_nodes": 16}
LARGE: Settings = {"splitter": "best", "max_leaf_nodes": 127, "min_samples_leaf": 20}

CHOSEN = (
    "learning_rate",
    "max_features",
    "splitter",
    "max_leaf_nodes",
    "min_samples_leaf",
    "l2_regularization",
    "category_pairs",
)


def plain(given: Settings, n_rows: int, classes: Array | None) -> Settings:
    """For one model whose rounds the user sets or stops."""
    defaults = {
        "learning_rate": 0.1,
        "min_samples_leaf": min(max(n_rows // 40, 1), 20),
        # Each of many classes has little hessian, and unchecked steps make it overconfident.
        "l2_regularization": 1.0 if classes is not None and len(classes) > 2 else 0.0,
        **SHARP,
    }
    return _fill(given, defaults, n_rows)


def searched(
    given: Settings, objective: Objective, n_rows: int, n_classes: int, hessian_unit: float
) -> list[Settings]:
    """The candidates. There is only one if the user has set all in which they differ."""
    # With many classes each round is dear, and each class has little hessian.
    rate = np.clip(0.05 * (n_rows / 4000) ** 0.3, 0.05, 0.1) * np.clip(n_classes / 5, 1, 4) ** 0.5
    penalty = min(1, 3 / n_classes) * hessian_unit
    leaf_rows = 20 if objective.needs_line_search else 5  # a quantile needs more than a mean
    defaults = {
        "learning_rate": round(float(rate), 3),
        "l2_regularization": penalty,
        "max_features": 0.5,
        "min_samples_leaf": min(max(n_rows // 40, 1), leaf_rows),
    }
    shapes = [LARGE]
    if n_rows <= MOST_ROWS_FOR_FOLDS:
        size = float(np.clip((n_rows / 2000) ** 0.5, 0.375, 1))  # few rows support few leaves
        shapes = [
            s | {"max_leaf_nodes": round(size * s["max_leaf_nodes"])} for s in (SHARP, SMOOTH)
        ]
    first, *others = (_fill(given, defaults | shape, n_rows) for shape in shapes)
    return [first, *(one for one in others if any(one[name] != first[name] for name in CHOSEN))]


def _fill(given: Settings, defaults: Settings, n_rows: int) -> Settings:
    filled = {"category_pairs": False, **defaults}
    if given["max_depth"] is not None:
        filled["max_leaf_nodes"] = None
    filled = given | {name: value for name, value in filled.items() if given[name] == "auto"}
    if given["n_estimators"] == "auto":
        steps = min(max(n_rows, 20), 200)  # rounds times the learning rate
        filled["n_estimators"] = round(steps / min(max(filled["learning_rate"], 0.01), 1))
    return filled


@dataclass
class Trial:
    """One candidate on some of the splits."""

    plan: Plan
    settings: TreeSettings
    data: Dataset
    folds: list[Fold]
    history: list[RoundLosses]  # the folds' mean, up to the best round

    @classmethod
    def of(cls, plan: Plan, settings: Settings, schema: Schema, data: Dataset) -> "Trial":
        schema, data = with_pairs(schema, data, settings)
        plan = replace(plan, learning_rate=settings["learning_rate"])
        return cls(plan, TreeSettings(settings, schema, data.n_classes), data, [], [])

    @property
    def loss(self) -> float:
        return self.history[-1].validation

    def run(
        self, splits: list[Split], reporter: Reporter, title: str, keep: Keep | None = None
    ) -> "Trial":
        """Folds that have run before go on from where they are."""
        # Small trees gain little from threads, so small folds get a thread each.
        side_by_side = len(self.data) <= MOST_ROWS_FOR_FOLDS
        plan = replace(self.plan, n_threads=1) if side_by_side else self.plan
        for number in range(len(self.folds), len(splits)):
            self.folds.append(Fold(plan, self.settings, self.data, splits[number], number))
        stopping = stopping_rule(plan, self.settings["tol"], self.folds[0].first_loss)
        n_threads = self.plan.n_threads if side_by_side else 1
        rounds = mean_losses(self.folds, n_threads, one_by_one=reporter.progress.is_watched)
        history = reporter.take_rounds(title, rounds, self.settings["n_estimators"], stopping, keep)
        self.history = history[: max(stopping.best_round, 1)]
        return self


def stopping_rule(plan: Plan, tol: float, first_loss: float) -> EarlyStopping:
    if plan.classes is not None:
        tol = max(tol, LEAST_CLASS_PROGRESS * first_loss)
    return EarlyStopping(default_patience(plan.learning_rate), tol, least_share=LEAST_PROGRESS)


def single_split_share(n_rows: int) -> float:
    """To hold out where there are no folds."""
    return min(0.1, MOST_ROWS_FOR_FOLDS / n_rows / 2)


def default_splits(data: Dataset, key: int) -> list[Split]:
    key = derive_key(key, Draws.HELD_OUT)
    if len(data) < MIN_ROWS:
        return []
    if len(data) > MOST_ROWS_FOR_FOLDS:
        return data.hold_out(single_split_share(len(data)), 1, key)
    return data.hold_out(1 / N_FOLDS, N_FOLDS, key)


def choose(
    plan: Plan,
    given: Settings,
    schema: Schema,
    data: Dataset,
    splits: list[Split],
    reporter: Reporter,
) -> tuple[Trial, list[Settings]]:
    """The best candidate, and a record of those that were compared.

    If a callback stops the fit, that is the best of those that have run.
    """
    n_classes = data.n_classes[0] if data.n_classes else 1
    hessian_unit = plan.objective.hessian_unit(data.targets, data.weight)
    candidates = searched(given, plan.objective, len(data), n_classes, hessian_unit)
    best, *others = (Trial.of(plan, one, schema, data) for one in candidates)
    record: list[Settings] = []

    def raced(trial: Trial) -> float:
        if not trial.history:
            if reporter.progress.is_stopped:
                return np.inf
            trial.run(splits[:RACE_FOLDS], reporter, f"Candidate {len(record) + 1}")
            record.append(
                {name: trial.settings[name] for name in CHOSEN} | {"held_out_loss": trial.loss}
            )
        return trial.loss

    for trial in others:
        best = min(best, trial, key=raced)
    if given["category_pairs"] == "auto" and len(data) <= MOST_ROWS_FOR_FOLDS:
        paired = Trial.of(plan, best.settings.parameters | {"category_pairs": True}, schema, data)
        if paired.settings.schema.pairs:
            bar = raced(best) - PAIRS_MUST_GAIN * abs(raced(best))
            best = paired if raced(paired) < bar else best
    return best, record
