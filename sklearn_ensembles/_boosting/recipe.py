"""What the settings on "auto" become. doc/defaults.md explains each ingredient and its gain.

1. Split the rows into folds.
2. On the first folds, boost each of a few candidate settings until its held-out loss stops falling.
3. Boost the best one on all folds, stop them at one round, and average them.

Every rule here depends on the loss and the numbers of rows and classes alone, and changes little
when they change little.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.draws import derive_key
from .._input.dataset import Dataset
from .._input.held_out import Split
from .._input.pairing import with_pairs
from .._input.schema import Schema
from .._utils.stopping import EarlyStopping, default_patience
from .._utils.types import Array, Ints
from ..losses._objective import Objective
from .folds import Fold, mean_losses
from .reporting import Keep, Reporter
from .run import Draws, Plan, RoundLosses
from .tree_settings import TreeSettings

Settings = dict[str, Any]

N_FOLDS = 6
RACE_FOLDS = 2
# Fewer rows cannot tell one number of rounds from another, and get a plain model.
MIN_ROWS = 6
# Past this, the folds dwindle to one, so that a large fit does not pay for them.
MOST_ROWS_FOR_ALL_FOLDS = 100_000
# A large table compares its candidates on a sample of at least these rows and informative rows.
LEAST_RACE_ROWS, LEAST_INFORMATIVE_RACE_ROWS = 50_000, 5_000
# Small trees gain little from threads, so folds up to this size get a thread each.
MOST_ROWS_SIDE_BY_SIDE = 100_000
# Pairs make a model larger, slower and harder to explain, so they must lower the loss this much.
PAIRS_MUST_GAIN = 0.01
# Within the patience, the held-out loss must fall by this share (see EarlyStopping).
LEAST_PROGRESS = 5e-4
# For classes, also by this share of where it began: on separable rows it would fall for ever.
LEAST_CLASS_PROGRESS = 1e-4

SHARP: Settings = {"splitter": "best", "max_leaf_nodes": 31, "max_features": None}
SMOOTH: Settings = {"splitter": "random", "max_leaf_nodes": 16}
MOST_LEAVES = 127

CHOSEN = (
    "learning_rate",
    "max_features",
    "splitter",
    "max_leaf_nodes",
    "min_samples_leaf",
    "l2_regularization",
    "category_pairs",
)


class Size(NamedTuple):
    """How much there is to learn from."""

    n_rows: int
    n_usual: int  # the rows of the largest class, or those whose target is 0

    @classmethod
    def of(cls, data: Dataset) -> Self:
        return cls(len(data), int(count_by_kind(data).max()))

    @property
    def n_informative(self) -> int:
        """Rare events set what a table is worth, however many other rows it has."""
        return max(1, min(self.n_rows, 10 * (self.n_rows - self.n_usual)))

    @property
    def n_folds(self) -> int:
        return max(1, round(N_FOLDS * min(1, MOST_ROWS_FOR_ALL_FOLDS / self.n_rows) ** 1.5))

    @property
    def held_out_fraction(self) -> float:
        """Of each fold: a sixth up to 90,000 rows, and a twentieth of a million."""
        return min(1 / N_FOLDS, 50 / self.n_informative**0.5)

    @property
    def race_fraction(self) -> float:
        """Of the rows. A large sample saves nothing, since the winner's folds could not go on."""
        least = LEAST_RACE_ROWS / self.n_rows, LEAST_INFORMATIVE_RACE_ROWS / self.n_informative
        fraction = max(0.1, *least)
        return fraction if fraction < 0.5 else 1.0


def count_by_kind(data: Dataset) -> Ints:
    """The rows of each class, or those whose target is 0."""
    if data.n_classes is None:
        return np.array([len(data) - data.targets.any(axis=0).sum()])
    return np.bincount(data.targets[0].astype(np.intp), minlength=data.n_classes[0])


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


def unvalidated(given: Settings, n_rows: int, classes: Array | None) -> Settings:
    """For a default fit that can hold no rows out. Few rows must not make it sure of a class."""
    if classes is not None and given["l2_regularization"] == "auto":
        given = given | {"l2_regularization": 5.0}
    return plain(given | {"n_estimators": 100}, n_rows, classes)


def searched(
    given: Settings, objective: Objective, size: Size, n_classes: int, hessian_unit: float
) -> list[Settings]:
    """The candidates, with the safest first. There is one if the user has set all that differs."""
    n_rows = size.n_rows
    # With many classes each round is dear, and each class has little hessian.
    rate = np.clip(0.05 * (n_rows / 4000) ** 0.3, 0.05, 0.1) * np.clip(n_classes / 5, 1, 4) ** 0.5
    penalty = min(1, 3 / n_classes) * hessian_unit
    if n_classes > 1:  # a handful of rows must not make it sure
        penalty *= max(1, 80 / n_rows)
    leaf_rows = 20 if objective.needs_line_search else 5  # a quantile needs more than a mean
    defaults = {
        "learning_rate": round(float(rate), 3),
        "l2_regularization": penalty,
        "max_features": 0.5,
        "min_samples_leaf": min(max(n_rows // 40, 1), leaf_rows),
    }
    # Few rows support few leaves, and many need more if the rounds are not to grow without end.
    scale = np.clip(n_rows / 2000, 0.375**2, 1) * np.clip(size.n_informative / 250_000, 1, 4)
    shapes = [_with_leaves(shape, scale**0.5) for shape in (SHARP, SMOOTH)]
    wide = min(size.n_informative // 1000, MOST_LEAVES)
    if wide > 1.5 * SHARP["max_leaf_nodes"]:
        shapes.insert(0, {"splitter": "best", "max_leaf_nodes": wide, "min_samples_leaf": 20})
    first, *others = (_fill(given, defaults | shape, n_rows) for shape in shapes)
    return [first, *(one for one in others if any(one[name] != first[name] for name in CHOSEN))]


def _with_leaves(settings: Settings, factor: float) -> Settings:
    return settings | {"max_leaf_nodes": max(2, round(factor * settings["max_leaf_nodes"]))}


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
        side_by_side = len(splits) > 1 and len(self.data) <= MOST_ROWS_SIDE_BY_SIDE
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


def default_splits(data: Dataset, key: int) -> list[Split]:
    key = derive_key(key, Draws.HELD_OUT)
    if len(data) < MIN_ROWS:
        return []
    size = Size.of(data)
    return data.splitter.hold_out(size.held_out_fraction, size.n_folds, key)


def representative(splits: list[Split]) -> list[Split]:
    """Of a model on all rows. The early splits of a series in time would stop it far too soon."""
    most_rows = max(len(split.train) for split in splits)
    return [split for split in splits if len(split.train) >= 0.75 * most_rows]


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
    n_classes, size = data.n_classes[0] if data.n_classes else 1, Size.of(data)
    hessian_unit = plan.objective.hessian_unit(data.targets, data.weight)
    candidates = searched(given, plan.objective, size, n_classes, hessian_unit)
    sample, race_splits = data, splits[:RACE_FOLDS]
    if size.race_fraction < 1:
        sample, race_splits = _sample(data, splits[0], size.race_fraction, plan.key)
    record: list[Settings] = []

    def entry(settings: Settings) -> tuple[Settings, Trial]:
        tried = settings if sample is data else _scaled_down(settings, given, size.race_fraction)
        return settings, Trial.of(plan, tried, schema, sample)

    def raced(entry: tuple[Settings, Trial]) -> float:
        settings, trial = entry
        if not trial.history:
            if reporter.progress.is_stopped:
                return np.inf
            trial.run(race_splits, reporter, f"Candidate {len(record) + 1}")
            record.append({name: settings[name] for name in CHOSEN} | {"held_out_loss": trial.loss})
        return trial.loss

    best, *others = map(entry, candidates)
    for other in others:
        best = min(best, other, key=raced)
    if given["category_pairs"] == "auto":
        paired = entry(best[0] | {"category_pairs": True})
        if paired[1].settings.schema.pairs:
            bar = raced(best) - PAIRS_MUST_GAIN * abs(raced(best))
            best = paired if raced(paired) < bar else best
    settings, trial = best
    if sample is not data and not reporter.progress.is_stopped:
        trial = Trial.of(plan, settings, schema, data)
    return trial, record


def _scaled_down(settings: Settings, given: Settings, fraction: float) -> Settings:
    """For a quick trial on this fraction of the rows."""
    if given["max_leaf_nodes"] == "auto" and given["max_depth"] is None:
        settings = _with_leaves(settings, fraction**0.5)
    if given["learning_rate"] == "auto":
        settings = settings | {"learning_rate": settings["learning_rate"] / fraction**0.25}
    return settings


def _sample(data: Dataset, split: Split, fraction: float, key: int) -> tuple[Dataset, list[Split]]:
    """This fraction of the split's training rows with all that it holds out, and its split."""
    splitter = data.splitter.take(split.train)
    # From every run, or a series would seem to have fewer days than it has.
    splitter = replace(splitter, related=replace(splitter.related, runs=None))
    thinned = splitter.hold_out(1 - fraction, 1, key)
    train = split.train[thinned[0].train] if thinned else split.train
    rows = np.union1d(train, split.test)
    return data.take(rows), [Split(rows.searchsorted(train), rows.searchsorted(split.test))]
