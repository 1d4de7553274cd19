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

# Without data to fit it on.
EVEN_SHARE = 0.5


class MetaclassStackingClassifier(ClassifierMixin, MemberEnsemble):
    """Groups the classes that get confused into metaclasses, and gives each a specialist.

    A router predicts the metaclass, its specialist predicts the class or "not mine", and a
    catch-all that knows every class answers for the rest.

    Parameters
    ----------
    estimator : classifier, default=None
        Cloned for each role that is not given. ``None`` is a random forest.
    metaclasses : "auto", int or dict, default="auto"
        A dict of name to labels, where a class that is left out stands alone. A number of
        metaclasses, or ``"auto"``, groups the classes by the catch-all's out-of-fold confusion.
    router : classifier, default=None
        It learns the position of each row's metaclass in ``metaclasses_``.
    specialists : classifier, dict or list of (str, estimator), default=None
        One to clone for all metaclasses, or some by the metaclass's name. Each learns the
        position of a label in its metaclass, and the next number for "not mine".
    fallback : classifier, default=None
        The catch-all. It learns the labels.
    routing : "blend", "soft" or "hard", default="blend"
        ``"hard"`` sends a row to one specialist, and on to the catch-all if that rejects it.
        ``"soft"`` multiplies the router's and the specialists' probabilities, and gives the
        share of "not mine" to the catch-all. ``"blend"`` mixes that with the catch-all's own
        probabilities, by a share that is fitted on held-out rows.
    n_outputs_parameter : str, default=None
        A parameter, such as ``"module__n_outputs"``, that is set to the number of outputs that
        each role needs. It sizes the last layer of a network.
    output_maps : dict, default=None
        For models in a ``FrozenEstimator``, as in ``from_fitted``.
    cv : "auto", int, splitter or list of (train, test), default="auto"
        The held-out rows for the confusion and the share. All members are then fitted on all
        rows. ``"auto"`` holds out a quarter if that is 1,000 rows, and takes five folds if not.
        A number gives that many folds, which spread the classes and keep together the
        ``groups`` passed to ``fit``, or else related rows. ``None`` is the same as ``"auto"``.
    n_jobs : int, default=None
        How many members joblib fits, or asks for predictions, at once. Inside
        ``joblib.parallel_config(backend="dask")``, any value but 1 fits them on the cluster.
    memory : str or joblib.Memory, default=None
        Where to cache fitted members. The same member on the same rows is then fitted once.
    random_state : int or RandomState, default=None
        If given, draws the held-out rows, and seeds each member that has ``random_state=None``.
    verbose : int or bool, default=0
        Show progress bars with the time left. It needs the ``progress`` extra.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    metaclasses_ : dict
        The sorted labels of each metaclass, by name.
    router_, fallback_ : estimator
        Fitted.
    specialists_ : dict
        The fitted specialists, by the metaclass's name.
    estimators_ : list of estimators
        The router, the specialists and the catch-all.
    named_estimators_ : Bunch
        The same by name.
    share_ : float
        The weight of the hierarchy against the catch-all: 1 unless it is a blend, and 0 in a
        blend of too few rows to hold any out.
    n_features_in_ : int
        The number of columns, if X is a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are text.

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
        """Find the metaclasses and fit every role. If that fails, all stays as it was.

        Parameters
        ----------
        X : whatever the members take
            A frame, an array of any shape, a sparse matrix or a list. It keeps its form.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Handed to the members unchanged. It also weighs the confusion and the share's loss.
        groups : array-like of shape (n_samples,), default=None
            For ``cv``, and for the members that take groups.
        **fit_params
            Metadata for the members that request them, under metadata routing.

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
        """A ready classifier of trained models, with no data and no refit.

        Parameters
        ----------
        router, fallback : estimator
            They are frozen, not copied.
        specialists : dict
            One for each metaclass, by its name.
        metaclasses : dict
            The labels of each metaclass, by name.
        output_maps : dict, default=None
            For ``"router"``, ``"fallback"`` or a metaclass's name, what that model's outputs
            stand for: a list in the order of its outputs, or a dict by its ``classes_``. The
            router's stand for names of metaclasses and the others' for labels. In a specialist,
            anything outside its metaclass, such as ``None``, is "not mine". Several outputs may
            stand for the same. Without a map, a model's ``classes_`` are taken as they are.
        routing : "hard", "soft" or "blend", default="hard"
            A blend has even shares, until ``fit`` is called on rows that the models have not seen.
        **params
            Other parameters of the classifier.

        Returns
        -------
        A fitted classifier. Neither ``clone`` nor ``fit`` changes its members.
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
        """The probability of each class. In hard routing, those of the model that answers."""
        return self._routes(X).probabilities

    def route(self, X: Any) -> Bunch:
        """Where each row goes.

        Returns
        -------
        Bunch
            Of four arrays, with an entry per row:

            - ``label``: as from ``predict``.
            - ``metaclass``: the name that the router finds most likely.
            - ``fell_back``: whether the catch-all answered. Unless routing is hard, whether it
              gave most of the label's probability.
            - ``answered_by``: ``"fallback"`` if so, or else the name of the label's specialist.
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
                    f"specialists has {estimator!r} for {name!r}. Give classifiers by the names "
                    "of their metaclasses, and leave out those that are to be clones of estimator."
                )
        super()._check_parameters()
        if isinstance(self.metaclasses, Mapping):
            check_metaclasses(self.metaclasses, ROLES)
        trained = [name for name, own in self._templates().items() if is_frozen(own)]
        if stray := [name for name in self.output_maps or {} if name not in trained]:
            raise ValueError(f"output_maps names {stray}, but the trained models are {trained}.")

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
