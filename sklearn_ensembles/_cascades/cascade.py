"""Stages in order, where a row leaves at the first one that is sure."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._boosting.gradient_boosting import GradientBoostingClassifier
from .._forests.random_forest import RandomForestClassifier
from .._members.data import TrainingData
from .._members.docs import with_docs
from .._members.ensemble import NAMED_LIST, SHARED_RULES, is_dropped
from .._members.fitter import Fitter
from .._members.fitting import Task
from .._members.libraries import is_frozen, requesting_weights
from .._members.member import Member, members_of, unite_classes
from .._members.rows import count_rows, take_rows
from .._members.trained import freeze_named, inherit_columns
from .._members.validation import (
    AUTO_CV,
    choose_folds,
    counted_rows,
    folds_within,
    is_auto,
    split_key,
)
from .._utils.parameters import COLLECTION, Rules, number
from .._utils.state import all_or_nothing, store_parameters
from .._utils.types import Floats, Ints
from .base import BaseCascade, Exits, rows_left
from .certifying import Demand, certifying_split, independent_rows, read_cv
from .rehearsal import Rehearsal, sample_of_all
from .risk import Evidence, RiskBound
from .thresholds import BY_LABEL, NEVER, PROBABILITY, is_sure, per_class, per_stage

# Weak early stages cost only time, so they may give up most rows. A weak last stage costs accuracy.
MOST_HELD_OUT = 0.9
MOST_HELD_OUT_OF_LAST_STAGE = 2 / 3
# How many times `rows_needed_` are worth holding out. "error" counts only the rows that leave.
MARGINS = {"excess": 1, "miss": 2, "error": 8}


@with_docs()
class CascadeClassifier(BaseCascade):
    """Classifiers in order, where a row leaves at the first one that is sure of it.

    Parameters
    ----------
    estimators : list of (str, estimator), default=None
        The stages, from cheap to dear. One with a threshold needs ``predict_proba``. One in a
        ``FrozenEstimator`` is not refitted, and ``"drop"`` is left out. ``None`` is 30 small
        boosted trees before a random forest. A stage that is dropped after the fit runs until
        the next ``fit``, ``fit_thresholds`` or ``set_thresholds``.
    thresholds : "auto", float, dict or list, default="auto"
        A row leaves when the probability of its most likely class reaches the threshold. With a
        dict of label to probability, only the named classes leave. ``"auto"`` bounds ``risk``.
        A list has an entry per listed early stage, and may have one more for the last, which
        leaves the doubtful rows unsettled: ``[0.99, 0.8]`` or ``["auto", 0.8]`` for two stages.
    risk : "excess", "error" or "miss", default="excess"
        What ``"auto"`` bounds. ``"excess"``: for each class, the share of its rows that an early
        stage gets wrong and the last stage would get right. ``"error"``: the error among the
        rows settled early. ``"miss"``: for each class, the share of its rows settled early as
        another. Where ``"excess"`` would cost the last stage over two thirds of its rows, that
        stage learns from all, and the stricter ``"miss"`` is certified.
    max_risk : float, default=0.02
        The bound.
    confidence : float, default=0.95
        The probability that the bound holds, over the draw of the held-out rows.
    cv : "auto", None, int, splitter or list of (train, test), default="auto"
        The rows on which thresholds are certified. No stage that the risk depends on learns from
        them, unless no row may leave early. ``"auto"`` and ``None`` hold out a quarter, or up to
        nine tenths if that is too few. A number, or an unshuffled ``KFold`` or
        ``StratifiedKFold``, starts from one row in that many, drawn at random. Of other splits
        the last is used, joined with those before it if its test rows are too few. With one
        split, no stage ever learns from its test rows.
    train_on : "all" or "unsettled", default="all"
        ``"unsettled"`` trains a stage on the rows that earlier ones leave, judged out of fold.
        A class with fewer than five rows left keeps those that the stage before had. With
        ``thresholds="auto"``, a stage also gets a random tenth of the settled rows.
    n_jobs : int, default=None
        How many stages and fold models joblib fits at once.
    {memory}
    random_state : int or RandomState, default=None
        If given, draws the held-out rows, and seeds each stage that has ``random_state=None``.
    {verbose}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    estimators_ : list of estimators
        The fitted stages, without the dropped ones.
    named_estimators_ : Bunch
        The same by name.
    thresholds_ : list
        One per early stage, and one for the last if it has any. Infinity settles nothing.
    guarantee_ : "exact" or None
        ``"exact"`` if the bound holds for these stages and thresholds, as it does when no row
        leaves early. ``None`` if you gave the thresholds.
    rows_needed_ : int
        The held-out rows that it takes to certify a stage that makes no mistakes: of each
        class, or in all for ``risk="error"``.
    {features}

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn_ensembles import CascadeClassifier
    >>> X, y = make_classification(4000, class_sep=2, random_state=0)
    >>> cascade = CascadeClassifier(random_state=0).fit(X[:3000], y[:3000])
    >>> cascade.guarantee_, bool((cascade.decide(X[3000:]).stage == 0).mean() > 0.8)
    ('exact', True)
    """

    _rules: ClassVar[Rules] = {
        "estimators": [None, NAMED_LIST],
        "thresholds": ["auto", PROBABILITY, BY_LABEL, COLLECTION],
        "risk": ["excess", "error", "miss"],
        "max_risk": [number("(0, 1)")],
        "confidence": [number("(0, 1)")],
        "cv": AUTO_CV,
        "train_on": ["all", "unsettled"],
        **SHARED_RULES,
    }
    estimators: Any
    thresholds: Any
    risk: str
    max_risk: float
    train_on: str

    def __init__(
        self,
        estimators: Any = None,
        *,
        thresholds: Any = "auto",
        risk: str = "excess",
        max_risk: float = 0.02,
        confidence: float = 0.95,
        cv: Any = "auto",
        train_on: str = "all",
        n_jobs: int | None = None,
        memory: Any = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit the stages and choose the thresholds. If that fails, all stays as it was.

        Parameters
        ----------
        X : whatever the stages take
            A frame, an array of any shape, a sparse matrix or a list. It keeps its form.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Handed to the stages unchanged. The risk counts all rows of positive weight alike.
        groups : array-like of shape (n_samples,), default=None
            For ``cv``, and for the stages that take groups. The risk counts each group once.
        **fit_params
            Metadata for the stages that request them, under metadata routing.

        Returns
        -------
        self
        """
        self._check_parameters()
        with self._fitting(X, y, sample_weight, groups, fit_params) as fitter:
            data = fitter.data
            self.classes_ = data.classes
            tasks = list(self._tasks(data, fit_params).values())
            if self._chooses_thresholds:
                self._fit_and_certify(tasks, fitter, split_key(self.random_state))
            else:
                self._keep_given_thresholds()
                if self.train_on == "unsettled":
                    folds = choose_folds(self.cv, data, 0, is_enough=lambda _: False)
                    tasks = Rehearsal(fitter, folds, self.classes_).on_unsettled(
                        tasks, self.thresholds_
                    )
                self._keep(fitter.fit(tasks), data.classes)
        return self

    @classmethod
    def from_fitted(cls, stages: Any, thresholds: Any, **params: Any) -> Self:
        """A ready cascade of trained models, with no data and no refit.

        Parameters
        ----------
        stages : list of estimators, list of (str, estimator), or dict
            They are frozen, not copied. Those without names are named by class and position.
        thresholds : float, dict or list
            As in the constructor. ``fit_thresholds`` can replace them later.
        **params
            Other parameters of the cascade.

        Returns
        -------
        A fitted cascade. Neither ``clone`` nor ``fit`` changes its stages.
        """
        cascade = cls(freeze_named(stages, "stages"), thresholds=thresholds, **params)
        cascade._check_parameters()
        trained = cascade._trained()
        if unlabelled := [own.name for own in trained if not hasattr(own.estimator, "classes_")]:
            raise ValueError(
                f"Stage {unlabelled[0]!r} has no classes_. Set it to the label of each output."
            )
        cascade._keep(trained, unite_classes(member.classes for member in trained))
        inherit_columns(cascade, trained)
        return cascade.set_thresholds(thresholds)

    def set_thresholds(self, thresholds: Any) -> Self:
        """Give a fitted cascade other ``thresholds``, without a refit and without a guarantee."""
        check_is_fitted(self)
        with all_or_nothing(self, keep_fit=True):
            self.thresholds = thresholds
            self._check_parameters()
            if self._chooses_thresholds:
                raise ValueError(
                    "thresholds='auto' needs data. Give numbers here, then call "
                    "fit_thresholds(X, y) on rows that the stages have not seen."
                )
            self._keep_listed_stages()
            self._keep_given_thresholds()
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities of the stage where each row leaves, in the order of ``classes_``."""
        X = self._read(X)
        probabilities = np.empty((count_rows(X), len(self.classes_)))
        for exits, own in self._ask_in_turn(X):
            probabilities[exits.rows] = own
        return probabilities

    def _walk(self, X: Any) -> Iterator[Exits]:
        return (exits for exits, _ in self._ask_in_turn(X))

    def _ask_in_turn(self, X: Any) -> Iterator[tuple[Exits, Floats]]:
        members, rows = members_of(self), np.arange(count_rows(X))
        # A last stage without a threshold settles all that reach it.
        for member, threshold in zip(members, [*self.thresholds_, 0.0], strict=False):
            probabilities = self._output(member, rows_left(X, rows))
            settled = is_sure(probabilities, threshold, self.classes_)
            leaves = settled | (member is members[-1])
            own = probabilities[leaves]
            yield Exits(rows[leaves], own.argmax(axis=1), own.max(axis=1), settled[leaves]), own
            rows = rows[~leaves]

    def _output(self, member: Member, X: Any) -> Floats:
        return member.votes(X, self.classes_)

    def _templates(self) -> dict[str, Any]:
        if self.estimators is not None:
            return super()._templates()
        quick = GradientBoostingClassifier(n_estimators=30, learning_rate=0.2, max_leaf_nodes=8)
        return {
            "boosting": requesting_weights(quick),
            "forest": requesting_weights(RandomForestClassifier()),
        }

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for name, estimator in list(self._templates().items())[: len(self._entries)]:
            if not hasattr(estimator, "predict_proba"):
                raise ValueError(
                    f"thresholds need predict_proba, which stage {name!r} lacks. Wrap it in "
                    "CalibratedClassifierCV, or make it the last stage and give it no threshold."
                )

    @property
    def _entries(self) -> list[Any]:
        """`thresholds`, stage by stage."""
        is_kept = [not is_dropped(estimator) for _, estimator in self._listed()]
        return per_stage(self.thresholds, is_kept or [True] * len(self._templates()))

    @property
    def _chooses_thresholds(self) -> bool:
        return any(map(is_auto, self._entries))

    @property
    def _bound(self) -> RiskBound:
        n_early = len(self._templates()) - 1
        return RiskBound(self.risk, self.max_risk, self.confidence, n_early, len(self.classes_))

    @property
    def _demand(self) -> Demand:
        bound = self._bound
        shape = len(self.classes_) if bound.is_per_class else ()
        return Demand(np.full(shape, bound.rows_needed), MARGINS[self.risk], MOST_HELD_OUT)

    def _keep_listed_stages(self) -> None:
        """New thresholds speak of the stages as they are listed now, so dropped ones go."""
        fitted = {member.name: member for member in members_of(self)}
        listed = list(self._templates())
        if listed == list(fitted):
            return
        if self.train_on == "unsettled" or not set(listed) <= set(fitted):
            raise ValueError(
                f"The stages are now {listed}, but were fitted as {list(fitted)} with "
                f"train_on={self.train_on!r}. Fit the cascade again."
            )
        self._keep([fitted[name] for name in listed], self.classes_)

    def _keep_given_thresholds(self) -> None:
        self.guarantee_ = None
        self._keep_thresholds(self._entries)

    def _keep_thresholds(self, thresholds: list[Any]) -> None:
        for threshold in thresholds:
            per_class(threshold, self.classes_)  # raises if it names other labels
        self.thresholds_, self.rows_needed_ = thresholds, self._bound.rows_needed

    def _fit_and_certify(self, tasks: list[Task], fitter: Fitter, key: int) -> None:
        """No stage that has a say in the risk learns from the certifying rows, then or later."""
        data, bound = fitter.data, self._bound
        offer = read_cv(self.cv, data, key)
        if is_one_split := len(offer.folds) == 1:  # the user may have plans for its test rows
            tasks = [task.within(offer.folds[0].train) for task in tasks]
        train, test = certifying_split(offer, self._demand, data, key)

        # Only "excess" depends on the last stage, and a bound on misses covers any last stage.
        rows = counted_rows(data)
        can_spare = len(train) >= (1 - MOST_HELD_OUT_OF_LAST_STAGE) * len(rows)
        is_last_unseen = is_one_split or is_frozen(tasks[-1].estimator)
        is_last_tested = self.risk == "excess" and (is_last_unseen or can_spare)
        tested = tasks if is_last_tested else tasks[:-1]
        if not is_one_split and all(is_frozen(task.estimator) for task in tested):
            test = independent_rows(rows, data, key, bound.is_per_class)

        chosen = tasks
        if is_enough := bound.is_enough(data.targets[test]):
            chosen = [task.within(train) for task in tested] + tasks[len(tested) :]
            if self.train_on == "unsettled":
                chosen = self._narrowed(chosen, fitter, train, key)
        members = fitter.fit(chosen)
        evidence = self._evidence(members[: len(tested)] if is_enough else [], data, test)
        early = (bound if is_last_tested else bound.for_any_last_stage()).certify(evidence)
        if min(early) == NEVER:
            # Where no row leaves early there is no risk, whatever the stages learn from.
            again = [task for task, own in zip(tasks, chosen, strict=True) if own is not task]
            refitted = {member.name: member for member in fitter.fit(again)} if again else {}
            members = [refitted.get(member.name, member) for member in members]
        self._keep(members, data.classes)
        self._keep_certified(early, evidence.truth)

    def _narrowed(self, tasks: list[Task], fitter: Fitter, train: Ints, key: int) -> list[Task]:
        """To the unsettled rows. The thresholds are not yet known, so stricter ones stand in."""
        rehearsal = Rehearsal(fitter, folds_within(train, fitter.data), self.classes_)
        bound = self._bound.with_margin()
        first_pass = bound.certify(rehearsal.evidence(tasks[:-1], bound, key))
        return rehearsal.on_unsettled(tasks, first_pass, sample_of_all(len(fitter.data), key))

    def _evidence(self, members: list[Member], data: TrainingData, rows: Ints) -> Evidence:
        """On independent rows that these stages have not seen."""
        X = take_rows(data.X, rows)
        return Evidence.of(data.targets[rows], [self._output(member, X) for member in members])

    def _calibrate(self, data: TrainingData, rows: Ints, key: int) -> None:
        self._keep_listed_stages()
        rows = independent_rows(rows, data, key, self._bound.is_per_class)
        evidence = self._evidence(members_of(self), data, rows)
        self._keep_certified(self._bound.certify(evidence), evidence.truth)

    def _keep_certified(self, early: list[float], truth: Ints) -> None:
        self.guarantee_ = "exact"
        self._keep_thresholds(early + self._entries[len(early) :])
        names = self._templates()
        if idle := [name for name, own in zip(names, early, strict=False) if own == NEVER]:
            warnings.warn(self._bound.explain(idle, truth, self.classes_), stacklevel=4)
