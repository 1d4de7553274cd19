"""The cascade estimator."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..._boosting.gradient_boosting import GradientBoostingClassifier
from ..._core.types import Array, Floats
from ..._data.dataset import Dataset
from ..._data.held_out import CV
from ..._data.rows import count_rows
from ..._forests.random_forest import RandomForestClassifier
from ..._members.folds import split_seed
from ..._members.libraries import requesting_weights
from ..._members.member import unite_classes
from ..._runtime.parameters import COLLECTION, Constraints, is_auto, number, store_parameters
from ..base import MEMBER_CONSTRAINTS, NAMED_LIST, freeze_named, is_dropped, shared_schema
from .base import BaseCascade, Exits, rows_left
from .cascade_learner import CascadeConfig, CascadeResult, certify_stages, train_cascade
from .risk import RiskBound
from .thresholds import BY_LABEL, NEVER, PROBABILITY, is_sure, per_class, per_stage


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
    memory : str or joblib.Memory, default=None
        Where to cache fitted members. The same member on the same rows is then fitted once.
    random_state : int or RandomState, default=None
        If given, draws the held-out rows, and seeds each stage that has ``random_state=None``.
    verbose : int or bool, default=0
        Show progress bars with the time left. It needs the ``progress`` extra.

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
    n_features_in_ : int
        The number of columns, if X is a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are text.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn_ensembles import CascadeClassifier
    >>> X, y = make_classification(4000, class_sep=2, random_state=0)
    >>> cascade = CascadeClassifier(random_state=0).fit(X[:3000], y[:3000])
    >>> cascade.guarantee_, bool((cascade.decide(X[3000:]).stage == 0).mean() > 0.8)
    ('exact', True)
    """

    _constraints: ClassVar[Constraints] = {
        "estimators": [None, NAMED_LIST],
        "thresholds": ["auto", PROBABILITY, BY_LABEL, COLLECTION],
        "risk": ["excess", "error", "miss"],
        "max_risk": [number("(0, 1)")],
        "confidence": [number("(0, 1)")],
        "cv": CV,
        "train_on": ["all", "unsettled"],
        **MEMBER_CONSTRAINTS,
    }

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
        with self._fitter(X, y, sample_weight, groups, fit_params) as fitter:
            tasks, (classes,) = self._tasks(fitter.data, fit_params), fitter.data.classes_by_output
            self._assign(
                train_cascade(self._config(classes), list(tasks.values()), fitter, classes)
            )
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
        classes = unite_classes(member.classes for member in trained)
        cascade._set_members(trained, shared_schema(trained), classes)
        return cascade.set_thresholds(thresholds)

    def set_thresholds(self, thresholds: Any) -> Self:
        """Give a fitted cascade other ``thresholds``, without a refit and without a guarantee."""
        check_is_fitted(self)
        with self._all_or_nothing(keep_fit=True):
            self.thresholds = thresholds
            self._check_parameters()
            if any(map(is_auto, self._entries)):
                raise ValueError(
                    "thresholds='auto' needs data. Give numbers here, then call "
                    "fit_thresholds(X, y) on rows that the stages have not seen."
                )
            self._assign(self._listed_stages())
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities of the stage where each row leaves, in the order of ``classes_``."""
        X = self._check_X(X)
        probabilities = np.empty((count_rows(X), len(self.classes_)))
        for exits, own in self._ask_in_turn(X):
            probabilities[exits.rows] = own
        return probabilities

    def _walk(self, X: Any) -> Iterator[Exits]:
        return (exits for exits, _ in self._ask_in_turn(X))

    def _ask_in_turn(self, X: Any) -> Iterator[tuple[Exits, Floats]]:
        members, rows = self._members, np.arange(count_rows(X))
        # A last stage without a threshold settles all that reach it.
        for member, threshold in zip(members, [*self.thresholds_, 0.0], strict=False):
            probabilities = member.votes(rows_left(X, rows), self.classes_)
            settled = is_sure(probabilities, threshold, self.classes_)
            leaves = settled | (member is members[-1])
            own = probabilities[leaves]
            yield Exits(rows[leaves], own.argmax(axis=1), own.max(axis=1), settled[leaves]), own
            rows = rows[~leaves]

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

    def _bound(self, classes: Array) -> RiskBound:
        n_early = len(self._templates()) - 1
        return RiskBound(self.risk, self.max_risk, self.confidence, n_early, len(classes))

    def _config(self, classes: Array) -> CascadeConfig:
        seed = split_seed(self.random_state)
        return CascadeConfig(seed, self._bound(classes), self._entries, self.cv, self.train_on)

    def _listed_stages(self) -> CascadeResult:
        """New thresholds speak of the stages as they are listed now, so dropped ones go."""
        fitted, listed = {member.name: member for member in self._members}, list(self._templates())
        if listed != list(fitted) and (self.train_on == "unsettled" or set(listed) - set(fitted)):
            raise ValueError(
                f"The stages are now {listed}, but were fitted as {list(fitted)} with "
                f"train_on={self.train_on!r}. Fit the cascade again."
            )
        return CascadeResult([fitted[name] for name in listed], self.classes_, self._schema)

    def _recertified(self, data: Dataset) -> CascadeResult:
        return certify_stages(self._config(self.classes_), self._listed_stages(), data)

    def _assign(self, result: CascadeResult) -> None:
        early, bound = result.certified or [], self._bound(result.classes)
        thresholds = early + self._entries[len(early) :]
        for threshold in thresholds:
            per_class(threshold, result.classes)  # raises if it names other labels
        idle = [m.name for m, own in zip(result.members, early, strict=False) if own == NEVER]
        if idle and result.truth is not None:
            warnings.warn(bound.explain(idle, result.truth, result.classes), stacklevel=3)
        self._set_members(result.members, result.schema, result.classes)
        self.thresholds_, self.rows_needed_ = thresholds, bound.rows_needed
        self.guarantee_ = None if result.certified is None else "exact"
