"""A chain of two-class models that peels off one class at a time."""

import warnings
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from .._forests.random_forest import RandomForestClassifier
from .._members.asking import map_predictions
from .._members.data import TrainingData
from .._members.docs import with_docs
from .._members.ensemble import SHARED_RULES
from .._members.folds import Fold
from .._members.libraries import is_frozen, requesting_weights
from .._members.member import members_of
from .._members.questions import NOT_ASKED, Question
from .._members.rows import count_rows, take_rows
from .._members.validation import AUTO_CV, choose_folds, folds_within, is_auto, split_key
from .._utils.parameters import COLLECTION, ESTIMATOR, Allowed, Rules, number
from .._utils.state import store_parameters
from .._utils.types import Floats, Ints
from .base import BaseCascade, Exits, rows_left
from .binomial import rows_needed
from .certifying import Demand, certifying_split, independent_rows, read_cv
from .links import Links, read_order, score
from .operating_points import Aim, read_aims, set_links

AIMS = ("thresholds", "target_recall", "target_specificity")
# How far the class that thresholds choose is lifted above a more likely one.
LEAD = 1e-9
# Every link has a say in the targets, so all give up the rows that certify them.
MOST_HELD_OUT = 0.6
# How many times the fewest rows are worth holding out, since earlier links take some.
MARGIN = 3


def _per_link(interval: str) -> list[Allowed | None]:
    single = number(interval)

    def accepts(value: Any) -> bool:
        if isinstance(value, Mapping):
            return all(map(single.accepts, value.values()))
        return COLLECTION.accepts(value) and all(map(single.accepts, value))

    return [None, single, Allowed("a list or a dict of such numbers", accepts)]


@with_docs()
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
    {n_jobs}
    {memory}
    random_state : int or RandomState, default=None
        If given, draws the held-out rows, and seeds each link that has ``random_state=None``.
    {verbose}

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
    {features}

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

    _rules: ClassVar[Rules] = {
        "estimator": [None, ESTIMATOR],
        "order": ["auto", COLLECTION],
        "thresholds": _per_link("[0, 1]"),
        "target_recall": _per_link("(0, 1)"),
        "target_specificity": _per_link("(0, 1)"),
        "confidence": [number("(0, 1)")],
        "cv": AUTO_CV,
        **SHARED_RULES,
    }
    _list_parameter: ClassVar[str] = "estimator"
    estimator: Any
    order: Any
    thresholds_: Floats | None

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
        with self._fitting(X, y, sample_weight, groups, fit_params) as fitter:
            data = fitter.data
            self.classes_, key = data.classes, split_key(self.random_state)
            links = Links(self._tasks(data, fit_params)["estimator"], fitter, self.classes_)
            rows = np.arange(len(data))
            if self._targets:
                demand = self._demand(self._find_order(links, rows, []))
                split = certifying_split(read_cv(self.cv, data, key), demand, data, key)
                # Rows that certify the targets must have no say in the order.
                rows, folds = split.train, folds_within(split.train, data)
            else:
                split = Fold(rows, rows[:0])
                is_needed = is_auto(self.order) and len(self.classes_) > 2
                folds = choose_folds(self.cv, data, key) if is_needed else []
            self.order_ = self.classes_[self._find_order(links, rows, folds)]
            self._aims()  # raises before the links are fitted
            tasks = [links.task(*pair) for pair in self._questions().items()]
            chosen = [task.within(rows) for task in tasks] if self._targets else tasks
            self._keep(fitter.fit(chosen), data.classes)
            self._calibrate(data, split.test, key)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of ``classes_``. All links are asked.

        It is the chance that the class's link says yes and those before it say no. Where
        thresholds choose a less likely class, that one is raised until it is just the top one.
        """
        X = self._read(X)
        yes = np.array([*map_predictions(partial(score, X=X), members_of(self), self.n_jobs)])
        ones = np.ones((1, count_rows(X)))
        products = np.vstack([yes, ones]) * np.vstack([ones, (1 - yes).cumprod(axis=0)])
        probabilities = products.T[:, self._places]
        if self.thresholds_ is None:
            return probabilities
        link = np.vstack([yes >= self.thresholds_[:, None], ones]).argmax(axis=0)
        return _with_top_class(probabilities, self._places.argsort()[link])

    def _walk(self, X: Any) -> Iterator[Exits]:
        members, codes = members_of(self), self._places.argsort()
        rows = np.arange(count_rows(X))
        products, rest = np.zeros((len(rows), len(codes))), np.ones(len(rows))
        for link, member in enumerate(members):
            yes = score(member, rows_left(X, rows))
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
        """The parameters that set thresholds, as far as they are given."""
        return {name: getattr(self, name) for name in AIMS if getattr(self, name) is not None}

    @property
    def _targets(self) -> dict[str, Any]:
        return {name: value for name, value in self._settings.items() if name != "thresholds"}

    @property
    def _places(self) -> Ints:
        """The position in the chain of each class."""
        return self.order_.argsort()

    def _aims(self) -> list[Aim]:
        return read_aims(self._settings, self.order_.tolist())

    def _questions(self) -> dict[str, Question]:
        places = self._places
        return {
            str(label): Question(np.where(places < link, NOT_ASKED, places == link))
            for link, label in enumerate(self.order_[:-1].tolist())
        }

    def _demand(self, order: Ints) -> Demand:
        """For a guess at the order. A specificity can count on the rows of the last class only."""
        needed = np.zeros(len(order), np.intp)
        aims = read_aims(self._settings, self.classes_[order].tolist())
        for code, aim in zip(order, aims, strict=False):
            if aim.parameter != "thresholds":
                code = code if aim.parameter == "target_recall" else order[-1]
                needed[code] = max(needed[code], rows_needed(1 - aim.value, 1 - self.confidence))
        return Demand(needed, MARGIN, MOST_HELD_OUT)

    def _find_order(self, links: Links, rows: Ints, folds: list[Fold]) -> Ints:
        """As positions in `classes_`."""
        labels = self.classes_.tolist()
        if not is_auto(self.order):
            return read_order(self.order, labels)
        dicts = [value for value in self._settings.values() if isinstance(value, Mapping)]
        is_named = [any(label in own for own in dicts) for label in labels]
        return links.easy_first(rows, folds, is_named)

    def _calibrate(self, data: TrainingData, rows: Ints, key: int) -> None:
        # A row per group and class. A witness is the one drawn from its whole group.
        rows = independent_rows(rows, data, key, per_class=True)
        is_witness = np.isin(rows, independent_rows(rows, data, key, per_class=False))
        X = take_rows(data.X, rows)
        scores = np.array([score(member, X) for member in members_of(self)])
        aims, places = self._aims(), self._places[data.targets[rows]]
        thresholds, faults = set_links(aims, scores, places, is_witness, self.confidence)
        self.thresholds_ = thresholds if self._settings else None
        self.guarantee_ = "exact" if self._targets and not faults else None
        for link, fault in faults.items():
            warnings.warn(
                f"{aims[link].parameter}={aims[link].value} cannot be certified for the link of "
                f"{self.order_.tolist()[link]!r}: {fault}. The link is set to come as close as "
                "it can. Pass more rows, lower the target, or put the class earlier in order.",
                stacklevel=3,
            )


def _with_top_class(probabilities: Floats, codes: Ints) -> Floats:
    """Where another class is more likely, give the chosen one the lead, and rescale."""
    rows = np.flatnonzero(probabilities.argmax(axis=1) != codes)
    probabilities[rows, codes[rows]] = probabilities[rows].max(axis=1) + LEAD
    probabilities[rows] /= probabilities[rows].sum(axis=1, keepdims=True)
    return probabilities
