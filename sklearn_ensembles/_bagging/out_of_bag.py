"""Predicts and scores each training row with the members that did not see it."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from sklearn.metrics import r2_score

from .._members.asking import map_predictions
from .._members.data import TrainingData
from .._members.member import Member
from .._members.rows import take_rows
from .._members.tally import Ballot, covered_rows, new_tally
from .._members.vote import Rule, rule_output
from .._utils.types import Array, Floats, Ints


def out_of_bag_ballots(
    members: list[Member],
    rows_left_out: Callable[[Member], Ints],
    data: TrainingData,
    rule: Rule,
    n_jobs: int | None,
) -> Iterator[Ballot]:
    """Lazily: nothing is checked or predicted until the first is asked for."""

    def ballot(member: Member) -> Ballot:
        rows = rows_left_out(member)
        return Ballot(rule_output(member, take_rows(data.X, rows), rule, data.classes), rows=rows)

    if not any(len(rows_left_out(member)) for member in members):
        raise ValueError(
            "oob_score and weights='greedy' need rows that are out of bag, but every member saw "
            "every row or group. Set bootstrap=True, or lower max_samples."
        )
    yield from map_predictions(ballot, members, n_jobs)


def score_out_of_bag(
    rounds: Iterable[Iterable[Ballot]],
    targets: Array,
    weight: Floats | None = None,
    *,
    n_classes: int | None = None,
    median: bool = False,
) -> tuple[Floats, Floats]:
    """The out-of-bag predictions of all rounds, and their score after each round.

    The score is accuracy if `targets` are positions among `n_classes`, and otherwise R².
    A row that was never out of bag is NaN, and is left out of the score.
    """
    tally = new_tally(targets.shape if n_classes is None else (len(targets), n_classes), median)
    curve = []
    for ballots in rounds:
        for ballot in ballots:
            if len(ballot.output):
                tally.add(ballot)
        curve.append(_score(tally.result(), targets, weight, n_classes is not None))
    return tally.result(), np.array(curve)


def _score(outputs: Floats, targets: Array, weight: Floats | None, are_votes: bool) -> float:
    rows = covered_rows(outputs)
    weight = None if weight is None else weight[rows]
    if len(rows) < (1 if are_votes else 2):
        return np.nan
    if are_votes:
        return float(np.average(outputs[rows].argmax(axis=1) == targets[rows], weights=weight))
    return r2_score(targets[rows], outputs[rows], sample_weight=weight)
