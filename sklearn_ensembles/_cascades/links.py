"""The two-class models of a chain: what each learns, what it says, and which are easy."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from .._members.fitter import Fitter
from .._members.fitting import Task
from .._members.folds import Fold, predict_out_of_fold
from .._members.member import Member
from .._members.questions import Question, carry_class_weights
from .._members.validation import tested_rows
from .._utils.types import Array, Floats, Ints

NO_OR_YES = np.arange(2)


def score(member: Member, X: Any) -> Floats:
    """A link's probability of its own class."""
    return member.votes(X, NO_OR_YES)[:, 1]


@dataclass(frozen=True)
class Links:
    """Makes links from one template, and tries them out of fold."""

    template: Task
    fitter: Fitter
    classes: Array

    def task(self, name: str, question: Question) -> Task:
        data = self.fitter.data
        task = replace(question.put_to(self.template, name, data), kind="link")
        return carry_class_weights(task, self.classes, data.targets)

    def easy_first(self, rows: Ints, folds: list[Fold], is_named: list[bool]) -> Ints:
        """Positions in `classes`: the named ones first, then the easy ones, then the rare ones."""
        data = self.fitter.data
        weight = None if data.weight is None else data.weight[rows]
        size = np.bincount(data.targets[rows], weight, len(self.classes))
        return np.lexsort((size, -self._ease(folds), ~np.array(is_named)))

    def _ease(self, folds: list[Fold]) -> Floats:
        """How well each class is told from all others. Zero where that is unknown."""
        data = self.fitter.data
        codes, rows = np.arange(len(self.classes)), tested_rows(folds)
        ease, tested = np.zeros(len(codes)), np.unique(data.targets[rows])
        if len(codes) == 2 or len(tested) < 2:
            return ease
        tasks = [self.task(str(self.classes[c]), Question(1 * (codes == c))) for c in tested]
        weight = None if data.weight is None else data.weight[rows]
        held_out = predict_out_of_fold(tasks, self.fitter, folds, score)
        for code, own in zip(tested, held_out, strict=True):
            is_own = data.targets[rows] == code
            ease[code] = roc_auc_score(is_own, own.outputs[rows], sample_weight=weight)
        return ease


def read_order(order: Any, labels: list[Any]) -> Ints:
    """As positions in `labels`. A fold of the data may lack a class, so the order may have more."""
    positions = [labels.index(label) for label in order if label in labels]
    if sorted(positions) != list(range(len(labels))):
        raise ValueError(f"order must hold each of the labels {labels[:10]} once. Got {order!r}.")
    return np.array(positions)
