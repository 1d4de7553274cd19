"""The models made of any estimators, which differ in how the members add up."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from sklearn.dummy import DummyClassifier

from .._core.types import Array, Floats, Ints
from .._data.schema import Schema
from .._data.targets import match_classes
from .._members.aggregation import Prediction, Voting, new_aggregator, voting_output
from .._members.libraries import unwrap
from .._members.member import Member
from .._runtime.parallel import map_members
from ..losses._links import FractionLink, Link
from .model import Init, Model, NewRows, Stages, Start, summable_model_of
from .sum_of_trees import NotASumOfTrees, SumOfTrees
from .tree_models import NO_SUM_OF_A_MEDIAN, AveragedTrees, adaboost_aggregator, aggregated_scores

# Unrounded, 0.1 + 0.2 would beat 0.3, where a tie should go to the first class.
HARD_VOTE_DECIMALS = 12


@dataclass(frozen=True, eq=False, kw_only=True)
class MemberModel(Model):
    members: list[Member]
    weights: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Vote(MemberModel):
    """A weighted vote, mean or median. Members of weight zero do not predict."""

    voting: Voting
    # Metadata for the members' methods, by kind.
    params: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        members: list[Member],
        weights: Floats,
        voting: Voting,
        schema: Schema | None,
        classes_by_output: list[Array],
    ) -> Self:
        link = Link()
        if voting in ("soft", "hard"):
            link = FractionLink(HARD_VOTE_DECIMALS if voting == "hard" else None)
        return cls(
            schema=schema,
            classes_by_output=classes_by_output,
            n_outputs=1,  # or whatever regressors predict
            link=link,
            members=members,
            weights=weights,
            voting=voting,
        )

    def for_decisions(self) -> "Vote":
        return replace(self, voting="margins")

    @property
    def n_stages(self) -> int:
        return int(np.count_nonzero(self.weights))

    def output(self, member: Member, X: Any) -> Floats:
        params = self.params.get(str(member.kind), {})
        return voting_output(member, X, self.voting, self.classes, **params)

    def staged_scores(self, rows: NewRows, n_jobs: int | None) -> Stages:
        voters, aggregator = self.weights.nonzero()[0].tolist(), None
        outputs = map_members(lambda i: self.output(self.members[i], rows.X), voters, n_jobs)
        for position, output in zip(voters, outputs, strict=True):
            aggregator = aggregator or new_aggregator(output.shape, self.voting == "median")
            aggregator.add(Prediction(output, self.weights[position]))
            yield partial(aggregated_scores, aggregator)

    def as_sum_of_trees(self) -> SumOfTrees:
        if self.voting == "median":
            raise NotASumOfTrees(
                "It predicts a median of its members, not a sum. Set voting='mean'."
            )
        parts = []
        for position in self.weights.nonzero()[0]:
            member, weight = self.members[position], self.weights[position]
            if self.classes is not None:
                parts.append(_votes_of(member, weight, self.classes, self.voting == "soft"))
                continue
            own = _values_of(member).scaled(weight)
            parts.append(
                own.placed(member.columns, np.arange(len(own.baseline)), len(own.baseline))
            )
        return SumOfTrees.add(parts, divisor=self.weights.cumsum()[-1])


@dataclass(frozen=True, eq=False, kw_only=True)
class VotingMembers(MemberModel, saved_as="voting_members"):
    """AdaBoost's: a weighted vote for each member's class, or else a weighted median."""

    @property
    def n_stages(self) -> int:
        return len(self.members)

    def staged_scores(self, rows: NewRows, n_jobs: int | None) -> Stages:
        aggregator = adaboost_aggregator(rows.n_rows, self.classes)
        for member, weight in zip(self.members, self.weights, strict=True):
            aggregator.add(Prediction(prediction_of(member, rows.X, self.classes), weight))
            yield partial(aggregated_scores, aggregator)

    def importances(self) -> Floats:
        by_member = [member.estimator.feature_importances_ for member in self.members]
        return np.average(by_member, 0, abs(self.weights))

    def as_sum_of_trees(self) -> SumOfTrees:
        if self.classes is None:
            raise NotASumOfTrees(NO_SUM_OF_A_MEDIAN)
        votes = zip(self.members, self.weights, strict=True)
        parts = [_votes_of(*own, self.classes, is_soft=False) for own in votes]
        return SumOfTrees.add(parts).weighed_by_rows()


@dataclass(frozen=True, eq=False, kw_only=True)
class BoostedMembers(MemberModel, saved_as="boosted_members"):
    """Regressors whose weighted predictions add to a start. A round has one per raw score."""

    init: Init | Literal["zero"] | None
    baseline: Floats

    @property
    def start(self) -> Start:
        return Start(self.init, self.baseline)

    @property
    def n_stages(self) -> int:
        return len(self.members) // len(self.baseline)

    def staged_scores(self, rows: NewRows, n_jobs: int | None) -> Stages:
        raw = self.start.scores(rows, self.link, self.classes)
        return (raw.copy for _ in self.add_in_stages(rows.X, raw))

    def first_rounds(self, n_rounds: int) -> Self:
        n_members = n_rounds * len(self.baseline)
        return replace(self, members=self.members[:n_members], weights=self.weights[:n_members])

    def stopped_at(self, n_rounds: Ints) -> Self:
        """`n_rounds` is given per raw score, whose later members then add nothing."""
        is_kept = np.arange(self.n_stages)[:, None] < n_rounds
        return replace(self, weights=self.weights * is_kept.ravel())

    def shifted(self, shift: Floats) -> Self:
        return replace(self, baseline=self.baseline + shift)

    def add_in_stages(self, X: Any, raw: Floats) -> Iterator[None]:
        for position, (member, weight) in enumerate(zip(self.members, self.weights, strict=True)):
            raw[position % len(raw)] += weight * member.values(X)
            if (position + 1) % len(raw) == 0:
                yield

    def as_sum_of_trees(self) -> SumOfTrees:
        self.start.refuse_init()
        n_scores, parts = len(self.baseline), [SumOfTrees([], self.baseline)]
        for position, (member, weight) in enumerate(zip(self.members, self.weights, strict=True)):
            own = _values_of(member).scaled(weight)
            parts.append(own.placed(member.columns, np.array([position % n_scores]), n_scores))
        return SumOfTrees.add(parts)


def prediction_of(member: Member, X: Any, classes: Array | None) -> Array:
    """Regression predictions, or positions among the classes."""
    return member.values(X) if classes is None else member.codes(X, classes)


def _values_of(member: Member) -> SumOfTrees:
    """A regressor's predictions."""
    model, total = _read_member(member)
    if (link := model.link.saved_as) != "identity":
        raise NotASumOfTrees(f"Member {member.name!r} has a {link} link after its trees.")
    return total.without_divisor()


def _votes_of(member: Member, weight: float, classes: Array, is_soft: bool) -> SumOfTrees:
    positions = match_classes(member.classes, classes, f"Member {member.name!r}")
    own = _fractions_of(member, is_soft).scaled(weight)
    return own.placed(member.columns, positions, len(classes))


def _fractions_of(member: Member, is_soft: bool) -> SumOfTrees:
    """A classifier's probabilities, or else 1 for its top class."""
    if isinstance(member.estimator, DummyClassifier) and len(member.classes) == 1:
        return SumOfTrees([], np.ones(1))  # it stands in where a sample had one class
    model, total = _read_member(member)
    link = model.link
    if not isinstance(link, FractionLink) or link.calibration is not None:
        step = "calibrate=True" if isinstance(link, FractionLink) else f"a {link.saved_as} link"
        raise NotASumOfTrees(
            f"Member {member.name!r} has {step}, so its probabilities are not a sum of trees."
        )
    if not isinstance(model, AveragedTrees) or model.n_stages > 1:
        if not is_soft:
            raise NotASumOfTrees(f"Member {member.name!r} casts one vote for several trees.")
        return total.without_divisor()
    # Rounded just as the member's output is, so that ties between classes fall the same way.
    fractions = link.to_prediction(model.sum.trees.leaf_value)
    if is_soft:
        fractions /= fractions.sum(axis=1, keepdims=True)
    else:
        fractions = 1.0 * (fractions.argmax(axis=1)[:, None] == np.arange(fractions.shape[1]))
    return SumOfTrees([total.terms[0].with_trees(leaf_value=fractions)], total.baseline)


def _read_member(member: Member) -> tuple[Model, SumOfTrees]:
    steps, estimator = unwrap(member.estimator)
    if steps:
        raise NotASumOfTrees(f"Member {member.name!r} transforms X in step {steps[0][0]!r}.")
    try:
        model = summable_model_of(estimator)
        return model, model.as_sum_of_trees()
    except NotASumOfTrees as reason:
        kind = type(estimator).__name__
        raise NotASumOfTrees(f"Member {member.name!r} is a {kind}. {reason}") from None
