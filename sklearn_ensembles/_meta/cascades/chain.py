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
    certify_links,
    link_mappings,
    link_score,
    train_chain,
)

# How far the class that thresholds choose is lifted above a more likely one.
LEAD = 1e-9


def _per_link(interval: str) -> list[Allowed | None]:
    single = number(interval)

    def accepts(value: Any) -> bool:
        if isinstance(value, Mapping):
            return all(map(single.accepts, value.values()))
        return COLLECTION.accepts(value) and all(map(single.accepts, value))

    return [None, single, Allowed("a list or a dict of such numbers", accepts)]


class OneVsRestCascadeClassifier(BaseCascade):
    """A chain in which each link tells one class from the classes that come after it.

    The last class has no link: it gets the rows that no link takes.

    Parameters
    ----------
    estimator : classifier, default=None
        Each link is a clone, which learns 1 for its class and 0 for the later ones. ``None`` is
        a random forest.
    order : "auto" or list of labels, default="auto"
        ``"auto"`` starts with the classes that a dict below names, and otherwise goes from easy
        to hard by out-of-fold ROC AUC. Of two classes, the rarer one gets the link.
    thresholds : float, list or dict, default=None
        A link takes a row when its probability reaches the threshold. One number for all links,
        a list in their order, or a dict by label, where a link that no dict names has 0.5.
        With no threshold and no target, a row gets its most likely class.
    target_recall : float, list or dict, default=None
        Sets a link's threshold so that the chain finds this share of the link's class.
    target_specificity : float, list or dict, default=None
        Sets it so that the link passes on this share of the other rows that reach it.
    confidence : float, default=0.95
        The probability that a link meets its target, over the draw of the held-out rows.
    cv : "auto", None, int, splitter or list of (train, test), default="auto"
        With targets, the rows that certify them: no link learns from those, and they have no say
        in the order. ``"auto"`` and ``None`` hold out a quarter, or up to three fifths if that
        is too few. Other values mean what they do in ``CascadeClassifier``. Without targets, the
        folds on which the order is learnt.
    n_jobs : int, default=None
        How many members joblib fits, or asks for predictions, at once. Inside
        ``joblib.parallel_config(backend="dask")``, any value but 1 fits them on the cluster.
    memory : str or joblib.Memory, default=None
        Where to cache fitted members. The same member on the same rows is then fitted once.
    random_state : int or RandomState, default=None
        If given, draws the held-out rows, and seeds each link that has ``random_state=None``.
    verbose : int or bool, default=0
        Show progress bars with the time left. It needs the ``progress`` extra.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    order_ : ndarray of shape (n_classes,)
        The labels in the order of the chain.
    estimators_ : list of estimators
        The fitted links, in that order.
    named_estimators_ : Bunch
        The same by the text of their labels.
    thresholds_ : ndarray of shape (n_classes - 1,) or None
        One per link.
    guarantee_ : "exact" or None
        ``"exact"`` if there are targets, and all were certified.
    n_features_in_ : int
        The number of columns, if X is a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are text.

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
        "thresholds": _per_link("[0, 1]"),
        "target_recall": _per_link("(0, 1)"),
        "target_specificity": _per_link("(0, 1)"),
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
        """Find the order, fit the links and set their thresholds. A failure changes nothing.

        Parameters
        ----------
        X : whatever the estimator takes
            A frame, an array of any shape, a sparse matrix or a list. It keeps its form.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Handed to the links unchanged. Targets count all rows of positive weight alike.
        groups : array-like of shape (n_samples,), default=None
            For ``cv``, and for links that take groups. Targets count each group once.
        **fit_params
            Metadata that the estimator requests, under metadata routing.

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
        """The probability of each class, in the order of ``classes_``. All links are asked.

        It is the chance that the class's link says yes and those before it say no. Where
        thresholds choose a less likely class, that one is raised until it is just the top one.
        """
        X = self._check_X(X)
        yes = np.array([*map_members(partial(link_score, X=X), self._members, self.n_jobs)])
        ones = np.ones((1, count_rows(X)))
        products = np.vstack([yes, ones]) * np.vstack([ones, (1 - yes).cumprod(axis=0)])
        probabilities = products.T[:, self._places]
        if self.thresholds_ is None:
            return probabilities
        link = np.vstack([yes >= self.thresholds_[:, None], ones]).argmax(axis=0)
        return _with_top_class(probabilities, self._places.argsort()[link])

    def _walk(self, X: Any) -> Iterator[Exits]:
        members, codes = self._members, self._places.argsort()
        rows = np.arange(count_rows(X))
        products, rest = np.zeros((len(rows), len(codes))), np.ones(len(rows))
        for link, member in enumerate(members):
            yes = link_score(member, rows_left(X, rows))
            products[rows, codes[link]], rest = yes * rest, rest * (1 - yes)
            if is_last := member is members[-1]:
                products[rows, codes[-1]] = rest
            if self.thresholds_ is None:
                # Once a class has more than all later ones together, none can overtake it.
                chosen, leaves = products[rows].argmax(axis=1), products[rows].max(axis=1) > rest
            else:
                leaves = yes >= self.thresholds_[link]
                chosen = np.where(leaves, codes[link], codes[-1])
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
            raise ValueError("estimator is frozen, but each link must be trained. Pass it bare.")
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
        return link_mappings(self.order_)

    def _config(self) -> ChainConfig:
        seed = split_seed(self.random_state)
        return ChainConfig(seed, self.order, self._settings, self.confidence, self.cv)

    def _recertified(self, data: Dataset) -> ChainResult:
        return certify_links(self._config(), self._members, self.order_, data, data.counted_rows)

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
