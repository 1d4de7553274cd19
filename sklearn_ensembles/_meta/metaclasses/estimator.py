"""The metaclass stacking estimator."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Bunch

from ..._core.types import Array, Floats
from ..._data.held_out import CV
from ..._data.targets import find_classes
from ..._forests.random_forest import RandomForestClassifier
from ..._members.fitting import adopt
from ..._members.folds import split_seed
from ..._members.label_mapping import LabelMapping
from ..._members.libraries import is_frozen, requesting_weights
from ..._members.member import unite_classes
from ..._runtime.parameters import (
    DICT,
    ESTIMATOR,
    Constraints,
    config_from,
    instance,
    integer,
    store_parameters,
)
from ..base import (
    MEMBER_CONSTRAINTS,
    NAMED_LIST,
    MemberEnsemble,
    freeze,
    freeze_named,
    is_dropped,
    shared_schema,
)
from .grouping import check_metaclasses, read_metaclasses
from .hierarchy import Hierarchy, Routes
from .learner import MetaclassConfig, MetaclassResult, train_metaclasses
from .roles import FALLBACK, ROLES, ROUTER, SPECIALISTS, in_role

# The weight in a blend from `from_fitted`, which has no data to choose it on.
EVEN_SHARE = 0.5


class MetaclassStackingClassifier(ClassifierMixin, MemberEnsemble):
    """Groups easily confused classes into metaclasses, and fits a specialist for each group.

    A router predicts the metaclass. That metaclass's specialist then predicts the class, or rejects
    the row as belonging to another metaclass. A fallback model, which is trained on all classes,
    predicts the rejected rows.

    Parameters
    ----------
    estimator : classifier, default=None
        The classifier that is cloned for the router, the specialists and the fallback, unless they
        are given. ``None`` is a random forest.
    metaclasses : "auto", int or dict, default="auto"
        A dict from each metaclass's name to its labels. A class that the dict leaves out forms its
        own metaclass. An integer clusters the classes into that many metaclasses, by the fallback's
        out-of-fold confusion matrix. ``"auto"`` also chooses their number.
    router : classifier, default=None
        The model that predicts the metaclass. Its target is the index of each row's metaclass in
        ``metaclasses_``.
    specialists : classifier, dict or list of (str, estimator), default=None
        One classifier to clone for all metaclasses, or classifiers by metaclass name; the other
        metaclasses then get a clone of ``estimator``. A specialist's target is the index of the
        label within its metaclass, or the next index for rows of other metaclasses.
    fallback : classifier, default=None
        The model that is trained on all classes, with the original labels.
    routing : "blend", "soft" or "hard", default="blend"
        ``"hard"`` sends each row to one specialist, and then to the fallback if the specialist
        rejects it. ``"soft"`` multiplies the router's and the specialists' probabilities, and lets
        the fallback distribute the probability of rejection. ``"blend"`` averages soft routing with
        the fallback's own probabilities, with a weight ``share_`` that is chosen on validation
        rows.
    n_outputs_parameter : str, default=None
        The name of a parameter, such as ``"module__n_outputs"``, that is set to the number of
        classes that each model predicts. Use it to size the output layer of a neural network.
    output_maps : dict, default=None
        What the outputs of each ``FrozenEstimator`` member mean. See ``from_fitted``.
    cv : "auto", int, splitter or list of (train, test), default="auto"
        The validation rows for the confusion matrix and for ``share_``. All members are then
        refitted on all rows. ``"auto"`` and ``None`` use a quarter of the rows if that is at least
        1,000 rows, five folds otherwise, and no validation below 30 rows. An integer is the number
        of folds. These splits are stratified, and keep the ``groups`` passed to ``fit`` together,
        or without groups, related rows such as duplicates.
    n_jobs : int, default=None
        The number of members that are fitted, or predict, in parallel. Inside
        ``joblib.parallel_config(backend="dask")``, any value but 1 fits the members on the cluster.
    memory : str or joblib.Memory, default=None
        A folder or ``joblib.Memory`` that caches fitted members, so that a member with the same
        parameters and training data is fitted only once.
    random_state : int or RandomState, default=None
        If given, seeds the validation split and each member that has ``random_state=None``.
    verbose : int or bool, default=0
        Whether to show progress bars with the remaining time. Needs the ``progress`` extra.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    metaclasses_ : dict
        The sorted labels of each metaclass, by name.
    router_, fallback_ : estimator
        The fitted router and fallback.
    specialists_ : dict
        The fitted specialists, by the metaclass's name.
    estimators_ : list of estimators
        The router, the specialists and the fallback, in this order.
    named_estimators_ : Bunch
        The members of ``estimators_``, by name.
    share_ : float
        The weight of soft routing in a blend; the fallback gets the rest. It is 1 with other
        routings, and 0 in a blend that has too few rows for validation.
    n_features_in_ : int
        The number of columns, if X is a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if all are strings.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ensembles import MetaclassStackingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = MetaclassStackingClassifier(random_state=0).fit(X, y)
    >>> model.metaclasses_["group_1"], model.predict(X[[0, 60, 120]])
    ([1, 2], array([0, 1, 2]))
    """

    _constraints: ClassVar[Constraints] = {
        "estimator": [None, ESTIMATOR],
        "metaclasses": ["auto", integer(1), DICT],
        ROUTER: [None, ESTIMATOR],
        SPECIALISTS: [None, ESTIMATOR, DICT, NAMED_LIST],
        FALLBACK: [None, ESTIMATOR],
        "routing": ["blend", "soft", "hard"],
        "n_outputs_parameter": [None, instance("a parameter's name", str)],
        "output_maps": [None, DICT],
        "cv": CV,
        **MEMBER_CONSTRAINTS,
    }
    _list_parameter, _needs_all_members = SPECIALISTS, True

    def __init__(
        self,
        estimator: Any = None,
        *,
        metaclasses: Any = "auto",
        router: Any = None,
        specialists: Any = None,
        fallback: Any = None,
        routing: str = "blend",
        n_outputs_parameter: str | None = None,
        output_maps: Any = None,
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
        """Find the metaclasses and fit all members. If the fit fails, the estimator is unchanged.

        Parameters
        ----------
        X : whatever the members take
            A data frame, an array of any shape, a sparse matrix or a list. The members get it in
            the same form.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Passed to the members unchanged. It also weights the confusion matrix, and the loss by
            which ``share_`` is chosen.
        groups : array-like of shape (n_samples,), default=None
            Group labels for ``cv``, and for the members whose ``fit`` takes groups.
        **fit_params
            Metadata for the members that request them. Needs scikit-learn's metadata routing.

        Returns
        -------
        self
        """
        self._check_parameters()
        with self._fitter(X, y, sample_weight, groups, fit_params) as fitter:
            tasks, (classes,) = self._tasks(fitter.data, fit_params), fitter.data.classes_by_output
            self._assign(train_metaclasses(self._config(), tasks, fitter, classes))
        return self

    @classmethod
    def from_fitted(
        cls,
        router: Any,
        specialists: Any,
        fallback: Any,
        *,
        metaclasses: Mapping[str, Any],
        output_maps: Mapping[str, Any] | None = None,
        routing: str = "hard",
        **params: Any,
    ) -> Self:
        """Build a fitted classifier from fitted models, without data and without refitting them.

        Parameters
        ----------
        router, fallback : estimator
            The fitted models. They are wrapped in ``FrozenEstimator``, not copied.
        specialists : dict
            The fitted specialist of each metaclass, by the metaclass's name.
        metaclasses : dict
            The labels of each metaclass, by name.
        output_maps : dict, default=None
            What each model's outputs mean, under the key ``"router"``, ``"fallback"`` or a
            metaclass's name. Each map is a list in the order of the model's outputs, or a dict
            keyed by its ``classes_``. The router's outputs map to metaclass names, and the other
            models' outputs map to labels. For a specialist, any value outside its metaclass, such
            as ``None``, means that it rejects the row. Several outputs may map to the same value. A
            model without a map has its ``classes_`` taken as they are.
        routing : "hard", "soft" or "blend", default="hard"
            A blend has ``share_=0.5`` until you call ``fit`` on rows that the models have not seen.
        **params
            Other parameters of the classifier.

        Returns
        -------
        MetaclassStackingClassifier
            The fitted classifier. Neither ``clone`` nor ``fit`` changes its members.
        """
        if not isinstance(metaclasses, Mapping):
            raise ValueError(f"metaclasses must be a dict of name to labels. Got {metaclasses!r}.")
        model = cls(
            metaclasses=metaclasses,
            router=freeze(router),
            specialists=freeze_named(specialists, SPECIALISTS),
            fallback=freeze(fallback),
            routing=routing,
            output_maps=output_maps,
            **params,
        )
        model._check_parameters()
        trained, classes = model._templates(), model._named_classes()
        if missing := [name for name in metaclasses if name not in trained]:
            raise ValueError(f"specialists lacks {missing}. Give one for each metaclass, by name.")
        groups = read_metaclasses(metaclasses, classes, ROLES)
        model._config().check_specialists(groups)
        members = [adopt(name, trained[name]) for name in (ROUTER, *metaclasses, FALLBACK)]
        members = [in_role(member, output_maps, groups, classes) for member in members]
        share = EVEN_SHARE if routing == "blend" else 1.0
        model._assign(MetaclassResult(members, groups, share, classes, shared_schema(members)))
        return model

    def predict(self, X: Any) -> Array:
        """The most likely class."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class in ``classes_``.

        With hard routing, a row's probabilities come from its specialist, or from the fallback if
        the specialist rejects the row.
        """
        return self._routes(X).probabilities

    def route(self, X: Any) -> Bunch:
        """Predict each row, and report which model predicted it.

        Returns
        -------
        Bunch
            Four arrays, each with one entry per row:

            - ``label``: the predicted class, as from ``predict``.
            - ``metaclass``: the name of the metaclass that the router finds most likely.
            - ``fell_back``: with hard routing, whether the fallback predicted the row. Otherwise,
              whether the fallback gave more than half of the label's probability.
            - ``answered_by``: ``"fallback"`` if ``fell_back``, or else the label's metaclass.
        """
        routes = self._routes(X)
        names, codes = np.array(list(self.metaclasses_)), routes.probabilities.argmax(axis=1)
        specialist = names[self._hierarchy.router_mapping().new_label[codes]]
        return Bunch(
            label=self.classes_[codes],
            metaclass=names[routes.metaclass],
            fell_back=routes.fell_back,
            answered_by=np.where(routes.fell_back, FALLBACK, specialist),
        )

    def _routes(self, X: Any) -> Routes:
        X = self._check_X(X)
        if self.routing not in self._constraints["routing"]:  # it may be set after the fit
            self._check_parameters()
        if self.routing == "hard":
            return self._hierarchy.route_hard(self._members, X)
        share = self.share_ if self.routing == "blend" else 1.0
        return self._hierarchy.route_soft(self._members, X, share, self.n_jobs)

    @property
    def _hierarchy(self) -> Hierarchy:
        return Hierarchy.of(self.metaclasses_, self.classes_)

    def _listed(self) -> list[tuple[str, Any]]:
        is_dict = isinstance(self.specialists, Mapping)
        return list(self.specialists.items()) if is_dict else super()._listed()

    def _templates(self) -> dict[str, Any]:
        """By role, and by name for the specialists that are given one by one."""
        default = self.estimator
        if default is None:
            default = requesting_weights(RandomForestClassifier())
        given = {role: getattr(self, role) for role in ROLES}
        roles = {role: own if ESTIMATOR.accepts(own) else default for role, own in given.items()}
        return roles | dict(self._listed())

    def _label_mappings(self) -> dict[str, LabelMapping]:
        _, *specialists, _ = self._members
        hierarchy = self._hierarchy
        mappings = {ROUTER: hierarchy.router_mapping()}
        for position, (member, group) in enumerate(zip(specialists, hierarchy.groups, strict=True)):
            may_reject = len(group) in member.classes
            mappings[member.name] = hierarchy.specialist_mapping(position, may_reject)
        return mappings

    def _check_parameters(self) -> None:
        for name, estimator in self._listed():
            if not isinstance(name, str) or is_dropped(estimator):
                raise ValueError(
                    f"specialists has {estimator!r} for {name!r}. It needs classifiers, keyed by "
                    "metaclass name. To use a clone of estimator for a metaclass, leave that "
                    "metaclass out."
                )
        super()._check_parameters()
        if isinstance(self.metaclasses, Mapping):
            check_metaclasses(self.metaclasses, ROLES)
        trained = [name for name, own in self._templates().items() if is_frozen(own)]
        if stray := [name for name in self.output_maps or {} if name not in trained]:
            raise ValueError(
                f"output_maps names {stray}, but it applies only to the frozen models, which are "
                f"{trained}. Remove the other keys."
            )

    def _named_classes(self) -> Array:
        labels = np.array([label for own in self.metaclasses.values() for label in own], object)
        # Sorted as objects first, or NumPy would turn a mix of numbers and text into text.
        return np.array(find_classes(labels, "metaclasses").tolist())

    def _with_trained_classes(self, classes: Array) -> Array:
        """Trained members know every label of the metaclasses, even if y does not."""
        is_trained = all(is_frozen(self._templates()[role]) for role in (ROUTER, FALLBACK))
        if is_trained and isinstance(self.metaclasses, Mapping):
            return unite_classes([classes, self._named_classes()])
        return classes

    def _config(self) -> MetaclassConfig:
        return config_from(
            MetaclassConfig,
            vars(self),
            seed=split_seed(self.random_state),
            has_own_router=self.router is not None,
            named_specialists=[name for name, _ in self._listed()],
        )

    def _assign(self, result: MetaclassResult) -> None:
        self._set_members(result.members, result.schema, result.classes)
        self.metaclasses_, self.share_ = result.metaclasses, result.share
        self.router_, *specialists, self.fallback_ = self.estimators_
        self.specialists_ = dict(zip(self.metaclasses_, specialists, strict=True))
