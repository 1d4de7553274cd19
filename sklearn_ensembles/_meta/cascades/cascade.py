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
from .thresholds import BY_LABEL, NEVER, PROBABILITY, StageOutput, per_class, per_stage


class CascadeClassifier(BaseCascade):
    """A sequence of classifiers, where the first confident stage decides each row.

    Cheap early stages decide the easy rows, and only the other rows reach the expensive last stage.
    By default, the thresholds are certified on a validation set: with probability ``confidence``,
    the ``risk`` on new rows is at most ``max_risk``.

    The guarantee is about the predicted labels only. It does not cover the ranking or the
    calibration of ``predict_proba``, whose rows come from different stages. The cascade's ROC AUC
    and log loss can be worse than those of its last stage.

    Parameters
    ----------
    estimators : list of (str, estimator), default=None
        The stages, from cheapest to most expensive. ``None`` is 30 rounds of gradient boosting with
        small trees, followed by a random forest. A stage with a threshold needs ``predict_proba``.
        A stage wrapped in ``FrozenEstimator`` is not refitted, and a stage set to ``"drop"`` is
        left out. A stage that is dropped after the fit keeps running until the next ``fit``,
        ``fit_thresholds`` or ``set_thresholds``.
    thresholds : "auto", float, dict or list, default="auto"
        A stage decides a row when the probability of its predicted class reaches the stage's
        threshold. ``"auto"`` chooses thresholds that bound ``risk``. A float applies to all early
        stages. With a dict from label to probability, only the named classes are decided early. A
        list has one entry per early stage, dropped stages included. It may end with an entry for
        the last stage, below which ``decide`` marks a row as not ``settled``: for two stages,
        ``[0.99, 0.8]`` or ``["auto", 0.8]``.
    risk : "excess", "error" or "miss", default="excess"
        The quantity that ``thresholds="auto"`` bounds.

        - ``"excess"``: for each class, the fraction of its rows that an early stage gets wrong
          and the last stage would get right or leave for review. So no class's recall is more
          than ``max_risk`` below that of the fitted last stage, which is not trained on the
          validation set. If that would cost the last stage over 35% of the rows (over half with
          ``cv=2``), and ``cv`` is not a single split, it is trained on all rows and the stricter
          ``"miss"`` is certified instead.
        - ``"miss"``: for each class, the fraction of its rows that an early stage gets wrong.
          The last stage is trained on all rows, and fewer rows are decided early.
        - ``"error"``: the error rate among the rows that are decided early.
    max_risk : float, default=0.02
        The upper bound on ``risk``.
    confidence : float, default=0.95
        The probability that the bound holds, over the random choice of the validation set.
    cv : "auto", None, int, splitter or list of (train, test), default="auto"
        The validation set on which the thresholds are certified. The stages that the risk depends
        on are not trained on it, unless no threshold can be certified. ``"auto"`` and ``None`` take
        a random 25% of the rows, or up to 90% if that gives fewer than ``rows_needed_``. An integer
        k, or an unshuffled ``KFold`` or ``StratifiedKFold`` with k folds, starts from a random 1/k
        of the rows instead. With other splitters, the test rows of the last split are used, and
        those of earlier splits are added if they are too few. With a single split, no stage is ever
        trained on its test rows.
    train_on : "all" or "unsettled", default="all"
        ``"unsettled"`` trains each later stage only on the rows that the earlier stages leave
        undecided, judged by out-of-fold predictions. A class with fewer than five undecided rows
        keeps all the rows that it had in the previous stage. With ``thresholds="auto"``, a later
        stage also gets a random 10% of the decided rows.
    n_jobs : int, default=None
        The number of stages and fold models that are fitted in parallel.
    memory : str or joblib.Memory, default=None
        A folder or ``joblib.Memory`` that caches fitted members, so that a member with the same
        parameters and training data is fitted only once.
    random_state : int or RandomState, default=None
        If given, seeds the validation split and each stage that has ``random_state=None``.
    verbose : int or bool, default=0
        Whether to show progress bars with the remaining time. Needs the ``progress`` extra.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    estimators_ : list of estimators
        The fitted stages, without the dropped ones.
    named_estimators_ : Bunch
        The stages of ``estimators_``, by name.
    thresholds_ : list
        One threshold per early stage, and one for the last stage if it was given one. A stage with
        an infinite threshold decides no rows.
    guarantee_ : "exact" or None
        ``"exact"`` if the bound on ``risk`` holds for these stages and thresholds, which includes
        the case that no row is decided early. ``None`` if you gave the thresholds.
    rows_needed_ : int
        The number of validation rows needed to certify a stage that makes no mistakes: per class,
        or in total for ``risk="error"``.
    n_features_in_ : int
        The number of columns, if X is a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if all are strings.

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
        """Fit the stages and choose the thresholds. If the fit fails, the estimator is unchanged.

        Parameters
        ----------
        X : whatever the stages take
            A data frame, an array of any shape, a sparse matrix or a list. The stages get it in the
            same form.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Passed to the stages unchanged. The risk is not weighted: all rows of positive weight
            count equally.
        groups : array-like of shape (n_samples,), default=None
            Group labels for ``cv``, and for the stages whose ``fit`` takes groups. The risk counts
            each group as one independent row.
        **fit_params
            Metadata for the stages that request them. Needs scikit-learn's metadata routing.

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
        """Build a fitted cascade from fitted models, without data and without refitting them.

        Parameters
        ----------
        stages : list of estimators, list of (str, estimator), or dict
            The fitted models. They are wrapped in ``FrozenEstimator``, not copied. Models without a
            name are named by class and position.
        thresholds : float, dict or list
            As in the constructor, but not ``"auto"``. To certify thresholds, call
            ``fit_thresholds`` afterwards.
        **params
            Other parameters of the cascade.

        Returns
        -------
        CascadeClassifier
            The fitted cascade. Neither ``clone`` nor ``fit`` changes its stages.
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
        """Replace the ``thresholds`` of a fitted cascade, without a refit and with no guarantee."""
        check_is_fitted(self)
        with self._all_or_nothing(keep_fit=True):
            self.thresholds = thresholds
            self._check_parameters()
            if any(map(is_auto, self._stage_thresholds)):
                raise ValueError(
                    "thresholds='auto' needs data. Give numbers here, then call "
                    "fit_thresholds(X, y) on rows that the stages have not seen."
                )
            self._assign(self._listed_stages())
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class in ``classes_``, from the stage that decided the row.

        Different rows come from different stages, and the guarantee does not cover their ranking or
        calibration. To rank rows, as for ROC AUC, use the last stage, ``estimators_[-1]``.
        """
        X = self._check_X(X)
        probabilities = np.empty((count_rows(X), len(self.classes_)))
        for exits, own in self._run_stages(X):
            probabilities[exits.rows] = own
        return probabilities

    def _walk(self, X: Any) -> Iterator[Exits]:
        return (exits for exits, _ in self._run_stages(X))

    def _run_stages(self, X: Any) -> Iterator[tuple[Exits, Floats]]:
        members, rows = self._members, np.arange(count_rows(X))
        # A last stage without a threshold decides every row that reaches it.
        for member, threshold in zip(members, [*self.thresholds_, 0.0], strict=False):
            output = StageOutput.of(member, rows_left(X, rows), self.classes_)
            settled = output.reaches(threshold, self.classes_)
            leaves = settled | (member is members[-1])
            exits = Exits(
                rows[leaves], output.codes[leaves], output.certainty[leaves], settled[leaves]
            )
            yield exits, output.probabilities[leaves]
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
        for name, estimator in list(self._templates().items())[: len(self._stage_thresholds)]:
            if not hasattr(estimator, "predict_proba"):
                raise ValueError(
                    f"thresholds need predict_proba, which stage {name!r} lacks. Wrap it in "
                    "CalibratedClassifierCV, or make it the last stage and give it no threshold."
                )

    @property
    def _stage_thresholds(self) -> list[Any]:
        """`thresholds`, stage by stage."""
        is_kept = [not is_dropped(estimator) for _, estimator in self._listed()]
        return per_stage(self.thresholds, is_kept or [True] * len(self._templates()))

    def _bound(self, classes: Array) -> RiskBound:
        n_early = len(self._templates()) - 1
        return RiskBound(self.risk, self.max_risk, self.confidence, n_early, len(classes))

    def _config(self, classes: Array) -> CascadeConfig:
        seed = split_seed(self.random_state)
        return CascadeConfig(
            seed, self._bound(classes), self._stage_thresholds, self.cv, self.train_on
        )

    def _listed_stages(self) -> CascadeResult:
        """The fitted stages that are still listed, since new thresholds refer to the new list."""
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
        thresholds = early + self._stage_thresholds[len(early) :]
        for threshold in thresholds:
            per_class(threshold, result.classes)  # raises if it names other labels
        unused = [m.name for m, own in zip(result.members, early, strict=False) if own == NEVER]
        if unused and result.truth is not None:
            warnings.warn(bound.explain(unused, result.truth, result.classes), stacklevel=3)
        self._set_members(result.members, result.schema, result.classes)
        self.thresholds_, self.rows_needed_ = thresholds, bound.rows_needed
        self.guarantee_ = None if result.certified is None else "exact"
