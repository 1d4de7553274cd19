"""The estimator that takes one class at a time."""

import warnings
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from ..._core.types import Floats, Ints
from ..._data.dataset import Dataset
from ..._data.held_out import CV
from ..._data.rows import count_rows
from ..._forests.random_forest import RandomForestClassifier
from ..._members.folds import split_seed
from ..._members.label_mapping import LabelMapping
from ..._members.libraries import is_frozen, requesting_weights
from ..._runtime.parallel import map_members
from ..._runtime.parameters import (
    COLLECTION,
    ESTIMATOR,
    Allowed,
    Constraints,
    number,
    store_parameters,
)
from ..base import MEMBER_CONSTRAINTS
from .base import BaseCascade, Exits, rows_left
from .chain_learner import (
    ChainConfig,
    ChainResult,
    certify_targets,
    stage_mappings,
    stage_score,
    train_chain,
)

# How far the class that thresholds choose is lifted above a more likely one.
LEAD = 1e-9


def _per_stage(interval: str) -> list[Allowed | None]:
    single = number(interval)

    def accepts(value: Any) -> bool:
        if isinstance(value, Mapping):
            return all(map(single.accepts, value.values()))
        return COLLECTION.accepts(value) and all(map(single.accepts, value))

    return [None, single, Allowed("a list or a dict of such numbers", accepts)]


class OneVsRestCascadeClassifier(BaseCascade):
    """A sequence of binary classifiers, each separating one class from the classes after it.

    The last class has no stage: it gets the rows that no stage takes. Each stage's threshold can be
    set for a target recall or specificity. That guarantee is about the predicted labels only, not
    about the ranking or the calibration of ``predict_proba``.

    Parameters
    ----------
    estimator : classifier, default=None
        The classifier that is cloned for each stage. A stage learns 1 for its class and 0 for the
        later classes. ``None`` is a random forest.
    order : "auto" or list of labels, default="auto"
        The order of the classes. ``"auto"`` starts with the classes that are named in a dict of
        ``thresholds``, ``target_recall`` or ``target_specificity``, and then goes from easy to hard
        by out-of-fold ROC AUC. With two classes, the rarer class comes first.
    thresholds : float, list or dict, default=None
        A stage takes a row when the probability of its class reaches the threshold. Give one number
        for all stages, a list in the order of the stages, or a dict by label. A stage that no dict
        names has the threshold 0.5. Without any threshold or target, each row gets its most likely
        class.
    target_recall : float, list or dict, default=None
        Sets each stage's threshold so that the cascade has at least this recall for the stage's
        class. Rows that earlier stages take count as missed. Takes the same forms as
        ``thresholds``.
    target_specificity : float, list or dict, default=None
        Sets each stage's threshold so that, of the rows of other classes that reach the stage, it
        passes on at least this fraction. Takes the same forms as ``thresholds``.
    confidence : float, default=0.95
        The probability that a stage meets its target, over the random choice of the validation set.
    cv : "auto", None, int, splitter or list of (train, test), default="auto"
        With a target, the validation set on which the thresholds are certified. It is used neither
        to train the stages nor to choose the order. ``"auto"`` and ``None`` take a random 25% of
        the rows, or up to 60% if that is too few. Other values work as in ``CascadeClassifier``.
        Without a target, the folds on which the order is chosen.
    n_jobs : int, default=None
        The number of stages that are fitted, or predict, in parallel. Inside
        ``joblib.parallel_config(backend="dask")``, any value but 1 fits the stages on the cluster.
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
    order_ : ndarray of shape (n_classes,)
        The labels in the order of the cascade.
    estimators_ : list of estimators
        The fitted stages, in the order of ``order_``.
    named_estimators_ : Bunch
        The stages of ``estimators_``, keyed by their labels as strings.
    thresholds_ : ndarray of shape (n_classes - 1,) or None
        The threshold of each stage. ``None`` if no threshold or target was given.
    guarantee_ : "exact" or None
        ``"exact"`` if targets were given and all were certified. Otherwise ``None``.
    n_features_in_ : int
        The number of columns, if X is a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if all are strings.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ensembles import OneVsRestCascadeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> chain = OneVsRestCascadeClassifier(random_state=0).fit(X, y)
    >>> decision = chain.decide(X[[0, 60, 120]])
    >>> decision.label, decision.stage
    (array([0, 1, 2]), array([0, 1, 1]))
    """

    _constraints: ClassVar[Constraints] = {
        "estimator": [None, ESTIMATOR],
        "order": ["auto", COLLECTION],
        "thresholds": _per_stage("[0, 1]"),
        "target_recall": _per_stage("(0, 1)"),
        "target_specificity": _per_stage("(0, 1)"),
        "confidence": [number("(0, 1)")],
        "cv": CV,
        **MEMBER_CONSTRAINTS,
    }
    _list_parameter = "estimator"

    def __init__(
        self,
        estimator: Any = None,
        *,
        order: Any = "auto",
        thresholds: Any = None,
        target_recall: Any = None,
        target_specificity: Any = None,
        confidence: float = 0.95,
        cv: Any = "auto",
        n_jobs: int | None = None,
        memory: Any = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Choose the order, fit the stages and set their thresholds.

        If the fit fails, the estimator is unchanged.

        Parameters
        ----------
        X : whatever the estimator takes
            A data frame, an array of any shape, a sparse matrix or a list. The stages get it in the
            same form.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Passed to the stages unchanged. Recall and specificity are not weighted: all rows of
            positive weight count equally.
        groups : array-like of shape (n_samples,), default=None
            Group labels for ``cv``, and for stages whose ``fit`` takes groups. Certification
            counts each group as one independent row.
        **fit_params
            Metadata that ``estimator`` requests. Needs scikit-learn's metadata routing.

        Returns
        -------
        self
        """
        self._check_parameters()
        with self._fitter(X, y, sample_weight, groups, fit_params) as fitter:
            tasks, (classes,) = self._tasks(fitter.data, fit_params), fitter.data.classes_by_output
            self._assign(train_chain(self._config(), tasks["estimator"], fitter, classes))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class in ``classes_``. Every stage predicts every row.

        A class's probability is the probability that its stage takes the row and no earlier stage
        does. Where the thresholds choose a less likely class, its probability is raised just above
        the highest, so that it agrees with ``predict``. Such rows are not calibrated.
        """
        X = self._check_X(X)
        yes = np.array([*map_members(partial(stage_score, X=X), self._members, self.n_jobs)])
        ones = np.ones((1, count_rows(X)))
        products = np.vstack([yes, ones]) * np.vstack([ones, (1 - yes).cumprod(axis=0)])
        probabilities = products.T[:, self._places]
        if self.thresholds_ is None:
            return probabilities
        stage = np.vstack([yes >= self.thresholds_[:, None], ones]).argmax(axis=0)
        return _with_top_class(probabilities, self._places.argsort()[stage])

    def _walk(self, X: Any) -> Iterator[Exits]:
        members, codes = self._members, self._places.argsort()
        rows = np.arange(count_rows(X))
        products, rest = np.zeros((len(rows), len(codes))), np.ones(len(rows))
        for stage, member in enumerate(members):
            yes = stage_score(member, rows_left(X, rows))
            products[rows, codes[stage]], rest = yes * rest, rest * (1 - yes)
            if is_last := member is members[-1]:
                products[rows, codes[-1]] = rest
            if self.thresholds_ is None:
                # Once a class has more than all later ones together, none can overtake it.
                chosen, leaves = products[rows].argmax(axis=1), products[rows].max(axis=1) > rest
            else:
                leaves = yes >= self.thresholds_[stage]
                chosen = np.where(leaves, codes[stage], codes[-1])
            leaves |= is_last
            gone, chosen = rows[leaves], chosen[leaves]
            yield Exits(gone, chosen, products[gone, chosen], np.ones(len(gone), bool))
            rows, rest = rows[~leaves], rest[~leaves]

    def _templates(self) -> dict[str, Any]:
        if self.estimator is None:
            return {"estimator": requesting_weights(RandomForestClassifier())}
        return {"estimator": self.estimator}

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if is_frozen(self.estimator):
            raise ValueError(
                "estimator is frozen, but each stage must be trained. Pass it without "
                "FrozenEstimator."
            )
        if self._settings and not hasattr(self._templates()["estimator"], "predict_proba"):
            raise ValueError(
                f"{' and '.join(self._settings)} cannot be met without predict_proba, which "
                "estimator lacks. Wrap it in CalibratedClassifierCV."
            )

    @property
    def _settings(self) -> dict[str, Any]:
        names = ("thresholds", "target_recall", "target_specificity")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @property
    def _places(self) -> Ints:
        """The position in the chain of each class."""
        return self.order_.argsort()

    def _label_mappings(self) -> dict[str, LabelMapping]:
        return stage_mappings(self.order_)

    def _config(self) -> ChainConfig:
        seed = split_seed(self.random_state)
        return ChainConfig(seed, self.order, self._settings, self.confidence, self.cv)

    def _recertified(self, data: Dataset) -> ChainResult:
        return certify_targets(self._config(), self._members, self.order_, data, data.counted_rows)

    def _assign(self, result: ChainResult) -> None:
        for fault in result.faults:
            warnings.warn(fault, stacklevel=3)
        self._set_members(result.members, result.schema, np.sort(result.order))
        self.order_, self.thresholds_ = result.order, result.thresholds
        self.guarantee_ = "exact" if result.is_certified else None


def _with_top_class(probabilities: Floats, codes: Ints) -> Floats:
    """Where another class is more likely, give the chosen one the lead, and rescale."""
    rows = np.flatnonzero(probabilities.argmax(axis=1) != codes)
    probabilities[rows, codes[rows]] = probabilities[rows].max(axis=1) + LEAD
    probabilities[rows] /= probabilities[rows].sum(axis=1, keepdims=True)
    return probabilities
