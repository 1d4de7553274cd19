"""A weighted vote or average of fitted members."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from .._utils.types import Array, Floats
from .asking import map_predictions
from .member import Member
from .rows import count_rows
from .tally import Ballot, combine

Rule = Literal["soft", "hard", "mean", "median"]
Output = Callable[[Member, Any], Floats]

# Unrounded, 0.1 + 0.2 would beat 0.3, where a tie should go to the first class.
HARD_VOTE_DECIMALS = 12


def rule_output(member: Member, X: Any, rule: Rule, classes: Array | None, **params: Any) -> Floats:
    """What the member puts into a vote under this rule."""
    if classes is None:
        return member.values(X, **params)
    return member.votes(X, classes, soft=rule == "soft", **params)


def vote(
    members: Sequence[Member],
    weights: Floats,
    X: Any,
    output: Output,
    rule: Rule = "mean",
    n_jobs: int | None = 1,
) -> Floats:
    """Combine `output(member, X)` in the members' order. Those of weight zero are not asked."""

    def ballot(position: int) -> Ballot:
        return Ballot(output(members[position], X), weights[position])

    ballots = map_predictions(ballot, weights.nonzero()[0].tolist(), n_jobs)
    result = combine(ballots, count_rows(X), median=rule == "median")
    return result.round(HARD_VOTE_DECIMALS) if rule == "hard" else result
