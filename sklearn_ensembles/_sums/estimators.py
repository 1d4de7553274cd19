"""Reads each kind of estimator as a sum of trees, or says why it is none."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import check_is_fitted

from .._adaboost.classifier import AdaBoostClassifier
from .._adaboost.regressor import AdaBoostRegressor
from .._bagging.base import BaseBagging
from .._base.estimator import TreeModelEstimator
from .._boosting.base import BaseBoosting
from .._input.targets import match_classes
from .._members.member import Member, members_of
from .._members.vote import HARD_VOTE_DECIMALS
from .._model.model import Model
from .._trees.averaging import SHARE_DECIMALS, AveragingClassifier, AveragingRegressor
from .._trees.estimators import DecisionTreeClassifier
from .._utils.types import Array, Floats, Ints
from .._voting.base import BaseVoting
from ..losses import Loss, _links
from ..losses._custom import CustomObjective
from .sum_of_trees import Link, NotASumOfTrees, SumOfTrees, Term
from .wrappers import unwrap

LINKS: dict[_links.Link, Link] = {
    _links.IDENTITY: "identity",
    _links.LOG: "log",
    _links.LOGIT: "logit",
    _links.HALF_LOGIT: "half_logit",
    _links.SOFTMAX: "softmax",
    _links.MARGIN: "margin",
}

# The trees and the baseline that something adds to a sum.
Part = tuple[list[Term], Floats]


def as_sum_of_trees(estimator: Any, caller: str) -> SumOfTrees:
    try:
        return _read(estimator)
    except NotASumOfTrees as reason:
        raise ValueError(
            f"{caller} cannot take this {type(estimator).__name__}. {reason}"
        ) from None


def _read(estimator: Any) -> SumOfTrees:
    if isinstance(estimator, AveragingClassifier | AveragingRegressor):
        read: Any = _read_average
    elif isinstance(estimator, BaseBoosting):
        read = _read_boosting
    elif isinstance(estimator, AdaBoostClassifier):
        read = _read_adaboost
    elif isinstance(estimator, BaseBagging | BaseVoting):
        read = _read_vote
    elif isinstance(estimator, AdaBoostRegressor):
        raise NotASumOfTrees(
            "It predicts a weighted median of its members, not a sum. GradientBoostingRegressor "
            "predicts a sum."
        )
    elif hasattr(estimator, "refit") and hasattr(estimator, "return_train_score"):  # a search
        raise NotASumOfTrees("It has no best_estimator_. Fit it with refit=True.")
    else:
        raise NotASumOfTrees(
            "It is not a sum of trees from sklearn_ensembles. Pass a tree, a forest, gradient "
            "boosting, an AdaBoost classifier, or bagging or voting of those."
        )
    check_is_fitted(estimator)
    return read(estimator)


def _read_average(estimator: AveragingClassifier | AveragingRegressor) -> SumOfTrees:
    model = estimator._model
    return _sum(
        estimator,
        _own_trees(estimator, model),
        "shares" if is_classifier(estimator) else "identity",
        divisor=len(model.trees),
        decimals=SHARE_DECIMALS,
        calibration=getattr(estimator, "calibration_", None),
    )


def _read_boosting(estimator: Any) -> SumOfTrees:
    start = estimator._fitted_start()
    if isinstance(start.init, dict):
        raise NotASumOfTrees(
            f"Its trees start from the predictions of init={type(estimator.init_).__name__}. "
            "Fit it with init=None."
        )
    if isinstance(estimator, TreeModelEstimator):
        part = _own_trees(estimator, estimator._model)
    else:
        n_outputs = len(start.baseline)
        placed = (
            _place(term.member, _values(term.member), term.factor, [term.output], n_outputs)
            for term in estimator._terms()
        )
        part = _add([([], start.baseline), *placed])
    objective = estimator._objective()
    if not isinstance(objective, CustomObjective):
        return _sum(estimator, part, LINKS[objective.link])
    has_own_link = type(objective.loss).inverse_link is not Loss.inverse_link
    return _sum(estimator, part, "custom" if has_own_link else LINKS[objective.default_link])


def _read_adaboost(estimator: AdaBoostClassifier) -> SumOfTrees:
    weights = estimator.estimator_weights_
    if estimator._foreign_members is None:
        terms, baseline = _own_trees(estimator, estimator._voting_model())
    else:
        terms, baseline = _class_votes(members_of(estimator), weights, estimator.classes_, False)
    # A leaf's weight is that of one round's hard rows, so only its count describes the data.
    terms = [term.with_trees(leaf_weight=term.trees.leaf_rows.astype(float)) for term in terms]
    return _sum(
        estimator,
        (terms, baseline),
        "votes",
        temperature=estimator.temperature_,
        vote_weights=weights,
    )


def _read_vote(estimator: Any) -> SumOfTrees:
    if estimator.voting == "median":
        raise NotASumOfTrees("It predicts a median of its members, not a sum. Set voting='mean'.")
    asked = estimator.weights_.nonzero()[0]
    everyone, weights = members_of(estimator), estimator.weights_[asked]
    members, divisor = [everyone[i] for i in asked], weights.cumsum()[-1]
    if is_classifier(estimator):
        is_soft = estimator.voting == "soft"
        part = _class_votes(members, weights, estimator.classes_, is_soft)
        decimals = None if is_soft else HARD_VOTE_DECIMALS
        return _sum(estimator, part, "shares", divisor=divisor, decimals=decimals)
    placed = []
    for member, weight in zip(members, weights, strict=True):
        own = _values(member)
        n_outputs = len(own[1])
        placed.append(_place(member, own, weight, range(n_outputs), n_outputs))
    return _sum(estimator, _add(placed), "identity", divisor=divisor)


def _class_votes(members: list[Member], weights: Floats, classes: Array, is_soft: bool) -> Part:
    placed = []
    for member, weight in zip(members, weights, strict=True):
        positions = match_classes(member.classes, classes, f"Member {member.name!r}")
        own = _shares(member, is_soft)
        placed.append(_place(member, own, weight, positions, len(classes)))
    return _add(placed)


def _values(member: Member) -> Part:
    """A regressor's predictions."""
    own = _read_member(member)
    if own.link != "identity":
        raise NotASumOfTrees(f"Member {member.name!r} has a {own.link} link after its trees.")
    return _scaled((own.terms, own.baseline), 1 / own.divisor)


def _shares(member: Member, is_soft: bool) -> Part:
    """A classifier's probabilities, or else 1 for its top class."""
    if isinstance(member.estimator, DummyClassifier) and len(member.classes) == 1:
        return [], np.ones(1)  # it stands in where a sample had one class
    own = _read_member(member)
    if own.link != "shares" or own.calibration is not None:
        step = f"has a {own.link} link" if own.calibration is None else "has calibrate=True"
        raise NotASumOfTrees(f"Member {member.name!r} {step}, so its probabilities are no sum.")
    if not isinstance(unwrap(member.estimator)[1], DecisionTreeClassifier):
        if not is_soft:
            raise NotASumOfTrees(f"Member {member.name!r} casts one vote for several trees.")
        return _scaled((own.terms, own.baseline), 1 / own.divisor)
    # Rounded just as the member's output is, so that ties between classes fall the same way.
    shares = own.terms[0].trees.leaf_value.round(SHARE_DECIMALS)
    if is_soft:
        shares /= shares.sum(axis=1, keepdims=True)
    else:
        shares = 1.0 * (shares.argmax(axis=1)[:, None] == np.arange(shares.shape[1]))
    return [own.terms[0].with_trees(leaf_value=shares)], own.baseline


def _read_member(member: Member) -> SumOfTrees:
    steps, estimator = unwrap(member.estimator)
    if steps:
        raise NotASumOfTrees(f"Member {member.name!r} transforms X in step {steps[0][0]!r}.")
    try:
        return _read(estimator)
    except NotASumOfTrees as reason:
        kind = type(estimator).__name__
        raise NotASumOfTrees(f"Member {member.name!r} is a {kind}. {reason}") from None


def _own_trees(estimator: TreeModelEstimator, model: Model) -> Part:
    columns, outputs = np.arange(estimator._schema.n_columns), np.arange(len(model.baseline))
    return [Term(estimator._schema, model.features, model.trees, columns, outputs)], model.baseline


def _place(member: Member, own: Part, weight: float, outputs: Any, n_outputs: int) -> Part:
    """A member's part, in the columns and outputs of its ensemble."""
    terms, baseline = _scaled(own, weight)
    positions: Ints = np.asarray(outputs)
    if member.columns is not None:
        terms = [replace(term, columns=member.columns[term.columns]) for term in terms]
    terms = [replace(term, outputs=positions[term.outputs]) for term in terms]
    return terms, np.bincount(positions, baseline, n_outputs)


def _scaled(part: Part, factor: float) -> Part:
    terms, baseline = part
    return [t.with_trees(leaf_value=t.trees.leaf_value * factor) for t in terms], baseline * factor


def _add(parts: Iterable[Part]) -> Part:
    all_terms, baselines = zip(*parts, strict=True)
    return [term for terms in all_terms for term in terms], np.sum(baselines, axis=0)


def _sum(estimator: Any, part: Part, link: Link, **others: Any) -> SumOfTrees:
    if not hasattr(estimator, "n_features_in_"):
        raise NotASumOfTrees("Its members were fitted on different columns.")
    if hasattr(estimator, "_schema"):
        names = estimator._schema.names
    else:
        names = list(getattr(estimator, "feature_names_in_", [])) or None
    classes = estimator.classes_ if is_classifier(estimator) else []
    by_target = classes if isinstance(classes, list) else [classes]
    name, n_columns = type(estimator).__name__, estimator.n_features_in_
    return SumOfTrees(name, n_columns, names, *part, link, by_target, **others)
