"""How good each member of an ensemble is, and how much it differs from the others."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._core.types import Array, Floats, Ints
from .._data.rows import count_rows, read_rows, take_rows
from .._data.targets import match_classes, read_y
from .._estimator import members_of
from .._members.label_mapping import LEFT_OUT, LabelMapping
from .._members.libraries import learner_of, type_of
from .._members.member import Member
from .._meta.base import MemberEnsemble
from ._report import Report
from ._scoring import named_scorer
from ._stages import count_stages, staged_scores


def member_report(
    ensemble: Any, X: Any = None, y: Any = None, scoring: Any = None, *, by: str = "member"
) -> Report:
    """A table of each member's kind, weight, score and disagreement, and the ensemble's score.

    Parameters
    ----------
    ensemble : estimator
        A fitted ensemble of this package that has ``estimators_``.
    X, y : array-like or data frame, default=None
        A test set, in the format of ``fit``. Only an automatic ensemble can do without one: its
        report is then its ``leaderboard_``.
    scoring : str or callable, default=None
        A scikit-learn scorer or its name. The default is ``"neg_brier_score"`` if the ensemble has
        ``predict_proba``, ``"balanced_accuracy"`` for other classifiers, and R² for regressors.
        A member without ``predict_proba`` gives its predicted class a probability of 1.
    by : {"member", "kind"}, default="member"
        ``"kind"`` gives one row per kind of member, with the number of ``members``, their total
        weight, and their mean score and disagreement.

    Returns
    -------
    Report
        One row per member, and a last row for the ensemble. ``score_name`` names the metric.
        The columns are:

        - ``member``: the member's name.
        - ``kind``: the name of the estimator that the member was cloned from, or else its class.
        - ``weight``: its weight in the vote. NaN if the ensemble does not vote, as in stacking.
        - ``score``: higher is better. NaN for a regressor inside a classifier. Gradient boosting's
          members predict corrections, so each gets the ensemble's score after its round.
          A router, a specialist or a one-vs-rest stage is scored on its own classes, numbered
          from 0, and on the rows that it is meant for; it has no ``disagreement``.
        - ``disagreement``: how much its predictions differ from another member's, on average.
          For classifiers, the fraction of rows with different labels. For regressors, the root
          mean square difference.
        - ``out_of_fold_loss``, ``fit_time``: only for an automatic ensemble, which lists every
          member that it tried. Members of weight zero were not kept, and have no ``score``.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn_ensembles import DecisionTreeClassifier, VotingClassifier
    >>> from sklearn_ensembles.inspection import member_report
    >>> members = [("tree", DecisionTreeClassifier()), ("guess", DummyClassifier())]
    >>> vote = VotingClassifier(members, voting="soft", weights=[3, 1])
    >>> vote = vote.fit([[0], [1], [8], [9]], [0, 0, 1, 1])
    >>> member_report(vote, [[2], [7]], [0, 1])
    member    kind                    weight    score  disagreement
    tree      DecisionTreeClassifier  0.7500   0.0000        0.5000
    guess     DummyClassifier         0.2500  -0.2500        0.5000
    ensemble  VotingClassifier        1.0000  -0.0156             -
    score: neg_brier_score (higher is better)
    """
    if by not in ("member", "kind"):
        raise ValueError(f"by must be 'member' or 'kind'. Got {by!r}.")
    check_is_fitted(ensemble)
    if not hasattr(ensemble, "estimators_"):
        raise ValueError(
            f"ensemble must have members, but this {type(ensemble).__name__} has no estimators_. "
            "If it is a pipeline or a search, pass the ensemble inside it."
        )
    leaderboard = getattr(ensemble, "leaderboard_", None)
    if X is None or y is None:
        if leaderboard is None or not (X is y is scoring is None and by == "member"):
            raise ValueError(
                f"Pass X and y to score the members of this {type(ensemble).__name__}."
            )
        return Report({name: column.copy() for name, column in leaderboard.items()})
    scorer, score_name = named_scorer(ensemble, scoring)
    report = _score_members(ensemble, read_rows(X), y, scorer)
    if leaderboard is not None:
        report = _with_leaderboard(report, leaderboard)
    if by == "kind":
        report = _by_kind(report)
    report.score_name = score_name
    return report


def _score_members(ensemble: Any, X: Any, y: Any, scorer: Any) -> Report:
    ensemble_score = scorer(ensemble, X, y)

    members, is_boosted = members_of(ensemble), hasattr(ensemble, "train_score_")
    mappings = ensemble._label_mappings() if isinstance(ensemble, MemberEnsemble) else {}
    views = {
        position: _view(member, ensemble)
        for position, member in enumerate(members)
        if type_of(member.estimator) in (None, type_of(ensemble))
        and not (is_boosted or member.name in mappings)
    }
    scores, disagreements = np.full((2, len(members)), np.nan)
    scores[list(views)] = [scorer(view, X, y) for view in views.values()]
    if is_boosted:
        by_round = staged_scores(ensemble, scorer, X, y, range(1, count_stages(ensemble) + 1))
        scores = np.repeat(by_round, len(members) // len(by_round))
    for position, member in enumerate(members):
        if mapping := mappings.get(member.name):
            codes = match_classes(read_y(y, count_rows(X), "y", False), ensemble.classes_, "y")
            scores[position] = _score_own_classes(scorer, member, mapping, X, codes)
    if len(views) > 1:
        predictions = np.array([view.predict(X) for view in views.values()])
        measure = _label_disagreement if is_classifier(ensemble) else _number_disagreement
        disagreements[list(views)] = measure(predictions.reshape(len(views), -1))

    weights = _weights(ensemble, len(members))
    kinds = [member.kind or type(learner_of(member.estimator)).__name__ for member in members]
    return Report(
        member=np.array([*(member.name for member in members), "ensemble"]),
        kind=np.array([*kinds, type(ensemble).__name__]),
        weight=np.append(weights, weights.sum()),
        score=np.append(scores, ensemble_score),
        disagreement=np.append(disagreements, np.nan),
    )


def _with_leaderboard(kept: Report, leaderboard: dict[str, Array]) -> Report:
    names = leaderboard["member"]
    report = Report(member=names, kind=np.append(names[:-1], kept["kind"][-1]))
    report |= {name: column.copy() for name, column in leaderboard.items()}
    for name in ("score", "disagreement"):
        report[name] = np.full(len(names), np.nan)
        report[name][np.isin(names, kept["member"])] = kept[name]
    return report


def _weights(ensemble: Any, n_members: int) -> Floats:
    for name in ("weights_", "estimator_weights_"):
        if hasattr(ensemble, name):
            return np.asarray(getattr(ensemble, name), np.float64)[:n_members]
    if hasattr(ensemble, "settings_"):  # gradient boosting
        model = ensemble._fitted_model()
        return model.shrinkage.repeat(model.trees_per_round)
    has_no_vote = isinstance(ensemble, MemberEnsemble) or hasattr(ensemble, "final_estimator_")
    return np.full(n_members, np.nan if has_no_vote else 1 / n_members)


def _score_own_classes(
    scorer: Any, member: Member, mapping: LabelMapping, X: Any, codes: Ints
) -> float:
    mapped_y = mapping.new_label[codes]
    rows = np.flatnonzero(mapped_y != LEFT_OUT)
    if len(mapping.choices) < 2 or len(rows) == 0:
        return np.nan
    return scorer(_ClassifierView(member, mapping.choices), take_rows(X, rows), mapped_y[rows])


def _label_disagreement(predictions: Array) -> Floats:
    """Counting the votes for each label spares comparing all pairs of members."""
    n_against = np.zeros(predictions.shape)
    for label in set(predictions.ravel().tolist()):
        is_label = predictions == label
        n_against += is_label * (~is_label).sum(axis=0)
    return n_against.mean(axis=1) / (len(predictions) - 1)


def _number_disagreement(predictions: Floats) -> Floats:
    """The mean squared distance to all members is that to their mean, plus their variance."""
    squares = ((predictions - predictions.mean(axis=0)) ** 2).mean(axis=1)
    return np.sqrt((squares + squares.mean()) * len(predictions) / (len(predictions) - 1))


def _by_kind(report: Report) -> Report:
    kinds = report["kind"][:-1]
    names = list(dict.fromkeys(kinds.tolist()))
    lines = [np.flatnonzero(kinds == name) for name in names]
    summary = Report(
        kind=np.array([*names, "ensemble"]), members=np.array([*map(len, lines), len(kinds)])
    )
    for column in ("weight", "score", "disagreement"):
        values = report[column]
        per_kind = [
            values[own].sum() if column == "weight" else values[own].mean() for own in lines
        ]
        summary[column] = np.append(per_kind, values[-1])
    return summary


def _view(member: Member, ensemble: Any) -> Any:
    """The member as an estimator that a scorer can call with the ensemble's X and labels."""
    if not is_classifier(ensemble):
        return _RegressorView(member)
    if np.ndim(ensemble.classes_[0]):  # multi-output labels are never encoded
        return member.estimator
    return _ClassifierView(member, ensemble.classes_)


class _RegressorView(RegressorMixin, BaseEstimator):
    def __init__(self, member: Member) -> None:
        self.member = member

    def predict(self, X: Any) -> Floats:
        return self.member.values(X)


class _ClassifierView(ClassifierMixin, BaseEstimator):
    def __init__(self, member: Member, classes: Array) -> None:
        self.member = member
        self.classes = self.classes_ = classes

    def predict(self, X: Any) -> Array:
        return self.classes_[self.member.codes(X, self.classes_)]

    def predict_proba(self, X: Any) -> Floats:
        return self.member.votes(X, self.classes_)

    @available_if(lambda view: hasattr(view.member.estimator, "decision_function"))
    def decision_function(self, X: Any) -> Floats:
        return self.member.margins(X, self.classes_)
