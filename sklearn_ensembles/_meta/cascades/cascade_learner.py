"""Fits the stages of a cascade, and certifies their thresholds on rows that they have not seen."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._core.types import Array, Bools, Floats, Ints
from ..._data.dataset import Dataset
from ..._data.held_out import Split
from ..._data.rows import take_rows
from ..._data.schema import Schema
from ..._members.fitter import Fitter
from ..._members.fitting import Task
from ..._members.folds import DEFAULT_FOLDS, choose_folds, folds_within, tested_rows
from ..._members.libraries import is_frozen
from ..._members.member import Member
from ..._runtime.parameters import is_auto
from .certifying import RowsNeeded, certifying_split, independent_rows, read_cv
from .risk import Evidence, RiskBound
from .thresholds import NEVER, StageOutput, per_class

# The largest validation set. Weak early stages cost only time, so they may give up most rows.
MOST_HELD_OUT = 0.9
# A weak last stage costs recall, which "excess" does not see. This allows for one fold of three.
MOST_HELD_OUT_OF_LAST_STAGE = 0.35
# The multiple of `rows_needed_` that is worth validating on. "error" counts only decided rows.
MARGINS = {"excess": 1, "miss": 2, "error": 8}
# Chosen thresholds may come out stricter than those that picked a later stage's rows, and send it
# rows unlike them. So it also learns from this fraction of the rows that were decided.
SETTLED_FRACTION = 0.1


@dataclass(frozen=True)
class CascadeConfig:
    seed: int
    bound: RiskBound
    thresholds: list[Any]  # stage by stage, with "auto" for those to choose
    cv: Any
    train_on: str

    @property
    def chooses_thresholds(self) -> bool:
        return any(map(is_auto, self.thresholds))


class CascadeResult(NamedTuple):
    members: list[Member]
    classes: Array
    schema: Schema | None
    certified: list[float] | None = None  # the thresholds of the early stages, if they were chosen
    truth: Ints | None = None  # of the rows that certified them


def train_cascade(
    config: CascadeConfig, tasks: list[Task], fitter: Fitter, classes: Array
) -> CascadeResult:
    if config.chooses_thresholds:
        return _fit_and_certify(config, tasks, fitter, classes)
    for threshold in config.thresholds:
        per_class(threshold, classes)  # raises if it names other labels
    if config.train_on == "unsettled":
        folds = choose_folds(config.cv, fitter.data, 0, is_enough=lambda _: False)
        tasks = OutOfFoldStages(fitter, folds, classes).on_unsettled(tasks, config.thresholds)
    return CascadeResult(fitter.fit(tasks), classes, fitter.data.schema)


def certify_stages(config: CascadeConfig, stages: CascadeResult, data: Dataset) -> CascadeResult:
    """Choose the thresholds on rows that no stage has seen."""
    rows = independent_rows(data.counted_rows, data, config.seed, config.bound.is_per_class)
    evidence = _evidence(stages.members, config.thresholds, data, rows, stages.classes)
    return stages._replace(certified=config.bound.certify(evidence), truth=evidence.truth)


def _fit_and_certify(
    config: CascadeConfig, tasks: list[Task], fitter: Fitter, classes: Array
) -> CascadeResult:
    """No stage that the risk depends on is trained on the validation rows, then or later."""
    data, bound, seed = fitter.data, config.bound, config.seed
    allowed = read_cv(config.cv, data, seed)
    if is_one_split := len(allowed.folds) == 1:  # the user may have plans for its test rows
        tasks = [task.within(allowed.folds[0].train) for task in tasks]
    needed = np.full(len(classes) if bound.is_per_class else (), bound.rows_needed)
    need = RowsNeeded(needed, MARGINS[bound.risk], MOST_HELD_OUT)
    train, test = certifying_split(allowed, need, data, seed)

    # cv=2 asks for half of the rows, up to rounding.
    spared = max(MOST_HELD_OUT_OF_LAST_STAGE, allowed.smallest_fraction + 0.01)
    # Only "excess" depends on the last stage, and a bound on misses covers any last stage.
    can_spare = len(train) >= (1 - spared) * len(data.counted_rows)
    is_last_unseen = is_one_split or is_frozen(tasks[-1].estimator)
    is_last_tested = bound.risk == "excess" and (is_last_unseen or can_spare)
    tested = tasks if is_last_tested else tasks[:-1]
    if not is_one_split and all(is_frozen(task.estimator) for task in tested):
        test = independent_rows(data.counted_rows, data, seed, bound.is_per_class)

    chosen = tasks
    if is_enough := bound.is_enough(data.encoded_y[test]):
        chosen = [task.within(train) for task in tested] + tasks[len(tested) :]
        if config.train_on == "unsettled":
            # The thresholds are not yet known, so stricter ones stand in.
            stages = OutOfFoldStages(fitter, folds_within(train, data), classes)
            stricter = bound.with_margin()
            first_pass = stricter.certify(stages.evidence(chosen[:-1], stricter, seed))
            chosen = stages.on_unsettled(chosen, first_pass, _settled_sample(len(data), seed))
    members = fitter.fit(chosen)
    # If the last stage is not tested, neither is its threshold.
    thresholds = config.thresholds if is_last_tested else []
    evidence = _evidence(
        members[: len(tested)] if is_enough else [], thresholds, data, test, classes
    )
    early = (bound if is_last_tested else bound.for_any_last_stage()).certify(evidence)
    if min(early) == NEVER:
        # Where no row leaves early there is no risk, whatever the stages learn from.
        again = [task for task, own in zip(tasks, chosen, strict=True) if own is not task]
        refitted = {member.name: member for member in fitter.fit(again)} if again else {}
        members = [refitted.get(member.name, member) for member in members]
    return CascadeResult(members, classes, data.schema, early, evidence.truth)


def _evidence(
    members: list[Member], thresholds: list[Any], data: Dataset, rows: Ints, classes: Array
) -> Evidence:
    X = take_rows(data.X, rows)
    outputs = [StageOutput.of(member, X, classes) for member in members]
    return Evidence.of_cascade(data.encoded_y[rows], outputs, thresholds, classes)


@dataclass(frozen=True)
class OutOfFoldStages:
    """Fits fold models of the stages, and none of those that the cascade keeps."""

    fitter: Fitter
    folds: list[Split]
    classes: Array

    def evidence(self, tasks: list[Task], bound: RiskBound, seed: int) -> Evidence:
        """No model is fitted if the rows are too few to certify anything."""
        data = self.fitter.data
        rows = independent_rows(tested_rows(self.folds), data, seed, bound.is_per_class)
        truth = data.encoded_y[rows]
        return Evidence.of(truth, self._outputs(tasks, rows) if bound.is_enough(truth) else [])

    def on_unsettled(
        self, tasks: list[Task], thresholds: list[Any], always_kept: Bools | bool = False
    ) -> list[Task]:
        """Each later task, on the rows that the fold models of the earlier ones are unsure of."""
        data = self.fitter.data
        narrowed, is_left = tasks[:1], np.ones(len(data), bool)
        for task, threshold in zip(tasks[1:], thresholds, strict=False):
            if self.folds and threshold != NEVER:
                (earlier,) = self._outputs(narrowed[-1:], np.arange(len(data)))
                is_unsure = is_left & ~earlier.reaches(threshold, self.classes)
                judged = np.intersect1d(np.flatnonzero(is_unsure), tested_rows(self.folds))
                n_left = np.bincount(data.encoded_y[judged], minlength=len(self.classes))
                is_left = np.where(n_left[data.encoded_y] < DEFAULT_FOLDS, is_left, is_unsure)
            narrowed.append(task.within(np.flatnonzero(is_left | always_kept)))
        return narrowed

    def _outputs(self, tasks: list[Task], rows: Ints) -> list[StageOutput]:
        output = partial(_probabilities_and_label, classes=self.classes)
        tested = self.fitter.out_of_fold(tasks, self.folds, output)
        halves = (np.hsplit(own.outputs[rows], 2) for own in tested)
        return [StageOutput(probabilities, label.argmax(axis=1)) for probabilities, label in halves]


def _probabilities_and_label(member: Member, X: Any, classes: Array) -> Floats:
    """The label is one-hot, because the outputs of folds that overlap are averaged."""
    probabilities, codes = StageOutput.of(member, X, classes)
    return np.hstack([probabilities, codes[:, None] == np.arange(len(classes))])


def _settled_sample(n_rows: int, seed: int) -> Bools:
    """Drawn independently of the validation rows, which follow from the same seed."""
    return np.random.default_rng([seed, 1]).random(n_rows) < SETTLED_FRACTION
