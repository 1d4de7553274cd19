"""A router, a specialist for each group of classes that get confused, and a catch-all."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Bunch

from .._forests.random_forest import RandomForestClassifier
from .._input.targets import find_classes
from .._members.docs import with_docs
from .._members.ensemble import NAMED_LIST, SHARED_RULES, MemberEnsemble, is_dropped
from .._members.fitting import adopt
from .._members.libraries import is_frozen, requesting_weights
from .._members.member import Member, members_of, unite_classes
from .._members.questions import Question
from .._members.trained import freeze, freeze_named, inherit_columns
from .._members.validation import AUTO_CV, choose_folds, is_auto, split_key
from .._utils.parameters import DICT, ESTIMATOR, Rules, instance, integer
from .._utils.state import store_parameters
from .._utils.types import Array, Floats
from .grouping import check_metaclasses, read_metaclasses
from .hierarchy import Hierarchy, Routes
from .output_maps import with_labels, with_meanings
from .rehearsal import Rehearsal
from .roles import FALLBACK, ROLES, ROUTER, SPECIALISTS, Roles

# Without data to fit it on.
EVEN_SHARE = 0.5


@with_docs()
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
        {cv}
    {n_jobs}
    {memory}
    random_state : int or RandomState, default=None
        If given, draws the held-out rows, and seeds each member that has ``random_state=None``.
    {verbose}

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
    {features}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ensembles import MetaclassStackingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = MetaclassStackingClassifier(random_state=0).fit(X, y)
    >>> model.metaclasses_["group_1"], model.predict(X[[0, 60, 120]])
    ([1, 2], array([0, 1, 2]))
    """

    _rules: ClassVar[Rules] = {
        "estimator": [None, ESTIMATOR],
        "metaclasses": ["auto", integer(1), DICT],
        ROUTER: [None, ESTIMATOR],
        SPECIALISTS: [None, ESTIMATOR, DICT, NAMED_LIST],
        FALLBACK: [None, ESTIMATOR],
        "routing": ["blend", "soft", "hard"],
        "n_outputs_parameter": [None, instance("a parameter's name", str)],
        "output_maps": [None, DICT],
        "cv": AUTO_CV,
        **SHARED_RULES,
    }
    _needs_all_members = True
    _list_parameter: ClassVar[str] = SPECIALISTS
    _has_vote: ClassVar[bool] = False
    estimator: Any
    metaclasses: Any
    router: Any
    specialists: Any
    routing: str
    n_outputs_parameter: str | None
    output_maps: Any
    cv: Any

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
        with self._fitting(X, y, sample_weight, groups, fit_params) as fitter:
            data = fitter.data
            self.classes_ = data.classes
            roles = Roles(
                self._tasks(data, fit_params), data, self.classes_, self.n_outputs_parameter
            )
            fallback = roles.fallback()

            is_given, is_blend = isinstance(self.metaclasses, Mapping), self.routing == "blend"
            folds = []
            if is_blend or not is_given:
                folds = choose_folds(self.cv, data, split_key(self.random_state))
            rehearsal = Rehearsal(fitter, folds, self.classes_, fallback, self._mapped)
            if is_given:
                self._keep_metaclasses(read_metaclasses(self.metaclasses, self.classes_, ROLES))
            else:
                n_groups = None if is_auto(self.metaclasses) else self.metaclasses
                self._keep_metaclasses(rehearsal.metaclasses(n_groups))

            router = roles.router(self.metaclasses_, is_given=self.router is not None)
            specialists = roles.specialists(self.metaclasses_)
            self.share_ = rehearsal.share(self._hierarchy, router, specialists) if is_blend else 1.0
            self._keep_roles(fitter.fit([router, *specialists, fallback]))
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
        trained = model._templates()
        if missing := [name for name in metaclasses if name not in trained]:
            raise ValueError(f"specialists lacks {missing}. Give one for each metaclass, by name.")
        model.classes_ = model._named_classes()
        model._keep_metaclasses(read_metaclasses(metaclasses, model.classes_, ROLES))
        members = [adopt(name, trained[name]) for name in (ROUTER, *metaclasses, FALLBACK)]
        model._keep_roles(members)
        model.share_ = EVEN_SHARE if routing == "blend" else 1.0
        inherit_columns(model, members)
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
        specialist = names[self._hierarchy.router_question().answer_of[codes]]
        return Bunch(
            label=self.classes_[codes],
            metaclass=names[routes.metaclass],
            fell_back=routes.fell_back,
            answered_by=np.where(routes.fell_back, FALLBACK, specialist),
        )

    def _routes(self, X: Any) -> Routes:
        X = self._read(X)
        if self.routing not in self._rules["routing"]:  # it may be set after the fit
            self._check_parameters()
        if self.routing == "hard":
            return self._hierarchy.route_hard(members_of(self), X)
        share = self.share_ if self.routing == "blend" else 1.0
        return self._hierarchy.route_soft(members_of(self), X, share, self.n_jobs)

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

    def _questions(self) -> dict[str, Question]:
        _, *specialists, _ = members_of(self)
        hierarchy = self._hierarchy
        questions = {ROUTER: hierarchy.router_question()}
        for position, (member, group) in enumerate(zip(specialists, hierarchy.groups, strict=True)):
            may_reject = len(group) in member.classes
            questions[member.name] = hierarchy.specialist_question(position, may_reject)
        return questions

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

    def _keep_metaclasses(self, metaclasses: dict[str, list[Any]]) -> None:
        known = [*metaclasses, *(self.metaclasses if DICT.accepts(self.metaclasses) else ())]
        if stray := [name for name, _ in self._listed() if name not in known]:
            raise ValueError(
                f"specialists names {stray}, but the metaclasses are {list(metaclasses)}. Use "
                "their names."
            )
        self.metaclasses_ = metaclasses

    def _mapped(self, member: Member) -> Member:
        """A trained member, answering as one of ours would."""
        if not is_frozen(member.estimator):
            return member
        output_map = (self.output_maps or {}).get(member.name)
        if member.name == FALLBACK:
            return with_labels(member, output_map, self.classes_)
        if member.name == ROUTER:
            return with_meanings(member, output_map, list(self.metaclasses_), may_reject=False)
        member = replace(member, kind="specialist")
        return with_meanings(member, output_map, self.metaclasses_[member.name], may_reject=True)

    def _keep_roles(self, members: list[Member]) -> None:
        self._keep(list(map(self._mapped, members)), self.classes_)
        self.router_, *specialists, self.fallback_ = self.estimators_
        self.specialists_ = dict(zip(self.metaclasses_, specialists, strict=True))
