"""Orders the classes of a chain, fits a two-class model for each stage, and sets its threshold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from ..._core.types import Array, Floats, Ints
from ..._data.dataset import Dataset
from ..._data.held_out import Split
from ..._data.rows import take_rows
from ..._data.schema import Schema
from ..._members.fitter import Fitter
from ..._members.fitting import Task
from ..._members.folds import choose_folds, folds_within, tested_rows
from ..._members.label_mapping import LEFT_OUT, LabelMapping, carry_class_weights
from ..._members.member import Member
from ..._runtime.parameters import is_auto
from .certifying import RowsNeeded, certifying_split, independent_rows, read_cv
from .operating_points import read_operating_points, set_stage_thresholds
from .risk import rows_needed

# The targets depend on every stage, so none is trained on the validation rows.
MOST_HELD_OUT = 0.6
# The multiple of the needed validation rows that is worth having, since earlier stages take some.
MARGIN = 3
NO_OR_YES = np.arange(2)


@dataclass(frozen=True)
class ChainConfig:
    seed: int
    order: Any
    settings: dict[str, Any]  # the parameters that set thresholds, as far as they are given
    confidence: float
    cv: Any

    @property
    def has_targets(self) -> bool:
        return bool(self.settings.keys() - {"thresholds"})


class ChainResult(NamedTuple):
    members: list[Member]
    order: Array
    thresholds: Floats | None
    faults: list[str]  # why targets could not be certified
    is_certified: bool
    schema: Schema | None


def train_chain(config: ChainConfig, template: Task, fitter: Fitter, classes: Array) -> ChainResult:
    data, seed, stages = fitter.data, config.seed, StageMaker(template, fitter, classes)
    rows: Ints = np.arange(len(data))
    if config.has_targets:
        need = _rows_needed(config, classes, _find_order(config, stages, rows, []))
        # Rows that certify the targets must have no say in the order.
        rows, test = certifying_split(read_cv(config.cv, data, seed), need, data, seed)
        folds = folds_within(rows, data)
    else:
        is_needed, test = is_auto(config.order) and len(classes) > 2, rows[:0]
        folds = choose_folds(config.cv, data, seed) if is_needed else []
    order = classes[_find_order(config, stages, rows, folds)]
    read_operating_points(config.settings, order.tolist())  # raises before the stages are fitted
    tasks = [stages.task(*pair) for pair in stage_mappings(order).items()]
    members = fitter.fit([task.within(rows) for task in tasks] if config.has_targets else tasks)
    return certify_targets(config, members, order, data, test)


def certify_targets(
    config: ChainConfig, members: list[Member], order: Array, data: Dataset, rows: Ints
) -> ChainResult:
    """On rows that no stage has seen."""
    # One row per group and class. Of those, `is_group_draw` marks one row per group.
    rows = independent_rows(rows, data, config.seed, per_class=True)
    is_group_draw = np.isin(rows, independent_rows(rows, data, config.seed, per_class=False))
    X, labels = take_rows(data.X, rows), order.tolist()
    scores = np.array([stage_score(member, X) for member in members])
    points = read_operating_points(config.settings, labels)
    places = order.argsort()[data.encoded_y[rows]]
    thresholds, reasons = set_stage_thresholds(
        points, scores, places, is_group_draw, config.confidence
    )
    faults = [
        f"{points[stage].parameter}={points[stage].value} cannot be certified for the stage of "
        f"{labels[stage]!r}: {reason}. Its threshold is set as close to the target as possible. "
        "Pass more rows, lower the target, or put the class earlier in order."
        for stage, reason in reasons.items()
    ]
    is_certified = config.has_targets and not faults
    found = thresholds if config.settings else None
    return ChainResult(members, order, found, faults, is_certified, data.schema)


def stage_mappings(order: Array) -> dict[str, LabelMapping]:
    """Each stage tells its class from those after it."""
    places = order.argsort()
    return {
        str(label): LabelMapping(np.where(places < stage, LEFT_OUT, places == stage))
        for stage, label in enumerate(order[:-1].tolist())
    }


def _rows_needed(config: ChainConfig, classes: Array, order: Ints) -> RowsNeeded:
    """For a guess at the order. A specificity can count on the rows of the last class only."""
    needed = np.zeros(len(order), np.intp)
    points = read_operating_points(config.settings, classes[order].tolist())
    for code, point in zip(order, points, strict=False):
        if point.parameter != "thresholds":
            code = code if point.parameter == "target_recall" else order[-1]
            needed[code] = max(needed[code], rows_needed(1 - point.value, 1 - config.confidence))
    return RowsNeeded(needed, MARGIN, MOST_HELD_OUT)


def _find_order(config: ChainConfig, stages: "StageMaker", rows: Ints, folds: list[Split]) -> Ints:
    """The order of the cascade, as positions among the classes."""
    labels = stages.classes.tolist()
    if not is_auto(config.order):
        return read_order(config.order, labels)
    dicts = [value for value in config.settings.values() if isinstance(value, Mapping)]
    return stages.easy_first(rows, folds, [any(label in own for own in dicts) for label in labels])


def stage_score(member: Member, X: Any) -> Floats:
    """A stage's probability of its own class."""
    return member.votes(X, NO_OR_YES)[:, 1]


@dataclass(frozen=True)
class StageMaker:
    """Makes stages from one template, and tries them out of fold."""

    template: Task
    fitter: Fitter
    classes: Array

    def task(self, name: str, mapping: LabelMapping) -> Task:
        data = self.fitter.data
        task = replace(mapping.task_for(self.template, name, data), kind="link")
        return carry_class_weights(task, self.classes, data.encoded_y)

    def easy_first(self, rows: Ints, folds: list[Split], is_named: list[bool]) -> Ints:
        """Positions in `classes`: the named ones first, then the easy ones, then the rare ones."""
        data = self.fitter.data
        weight = None if data.weight is None else data.weight[rows]
        size = np.bincount(data.encoded_y[rows], weight, len(self.classes))
        return np.lexsort((size, -self._out_of_fold_auc(folds), ~np.array(is_named)))

    def _out_of_fold_auc(self, folds: list[Split]) -> Floats:
        """Each class's one-vs-rest ROC AUC. Zero where it is unknown."""
        data = self.fitter.data
        codes, rows = np.arange(len(self.classes)), tested_rows(folds)
        auc, tested = np.zeros(len(codes)), np.unique(data.encoded_y[rows])
        if len(codes) == 2 or len(tested) < 2:
            return auc
        tasks = [self.task(str(self.classes[c]), LabelMapping(1 * (codes == c))) for c in tested]
        weight = None if data.weight is None else data.weight[rows]
        found = self.fitter.out_of_fold(tasks, folds, stage_score)
        for code, own in zip(tested, found, strict=True):
            is_own = data.encoded_y[rows] == code
            auc[code] = roc_auc_score(is_own, own.outputs[rows], sample_weight=weight)
        return auc


def read_order(order: Any, labels: list[Any]) -> Ints:
    """As positions in `labels`. A fold of the data may lack a class, so the order may have more."""
    positions = [labels.index(label) for label in order if label in labels]
    if sorted(positions) != list(range(len(labels))):
        raise ValueError(f"order must hold each of the labels {labels[:10]} once. Got {order!r}.")
    return np.array(positions)
