"""The base class of ensembles of named members."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator, is_classifier
from sklearn.pipeline import FeatureUnion
from sklearn.utils import Bunch, Tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from .._utils.callbacks import WithCallbacks, own_router
from .._utils.parameters import (
    ESTIMATOR,
    N_JOBS,
    RANDOM_STATE,
    VERBOSE,
    Allowed,
    Rules,
    check_parameters,
)
from .._utils.progress import watching
from .._utils.state import all_or_nothing
from .._utils.types import Array, Floats
from .columns import check_columns, remember_columns
from .data import TrainingData
from .fitter import Fitter
from .fitting import Task, adopt
from .libraries import fit_argument, is_frozen, is_routing_enabled, parameters_of, tags_of, type_of
from .member import Member, keep_members, members_of, unite_classes
from .questions import Question
from .rows import read_rows
from .seeds import derive_seed, draw_seed
from .weights import given_weights


def is_named_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(
        isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)
        for pair in value
    )


def is_dropped(estimator: Any) -> bool:
    return isinstance(estimator, str) and estimator == "drop"


NAMED_LIST = Allowed("a list of (name, estimator) pairs", is_named_list)
MEMORY = Allowed(
    "a folder's name or a joblib.Memory",
    lambda value: isinstance(value, str) or hasattr(value, "cache"),
)
SHARED_RULES: Rules = {
    "memory": [None, MEMORY],
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
    "verbose": VERBOSE,
}


class MemberEnsemble(WithCallbacks, BaseEstimator):
    """Gives an ensemble nested parameters, "drop", tags, routing, callbacks and checks of X.

    A subclass's `fit` calls `_check_parameters`, and within `_fitting` makes `_tasks`, fits them
    and ends with `_keep`. Its other methods start with `_read` and `members_of(self)`.
    """

    # The ensemble uses both itself, so they reach it inside a search without being asked for.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}

    _rules: ClassVar[Rules]
    _list_parameter: ClassVar[str] = "estimators"
    _takes_regressors: ClassVar[bool] = False  # as members of a classifier
    _has_vote: ClassVar[bool] = True
    _needs_all_members: ClassVar[bool] = False
    classes_: Any
    memory: Any
    n_jobs: int | None
    random_state: Any
    verbose: int

    @property
    def named_estimators(self) -> Bunch:
        """The members as they were given, by name."""
        return Bunch(**dict(self._listed()))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters. `deep` adds each member by name, and its own as ``name__parameter``."""
        params = super().get_params(deep)
        for name, estimator in self._listed() if deep else ():
            params[name] = estimator
            params.update({f"{name}__{key}": v for key, v in parameters_of(estimator).items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A member's name replaces that member, with ``"drop"`` if you wish."""
        if self._list_parameter in params:
            setattr(self, self._list_parameter, params.pop(self._list_parameter))
        if any(name in params for name, _ in self._listed()):
            replaced = [(name, params.pop(name, old)) for name, old in self._listed()]
            setattr(self, self._list_parameter, replaced)
        return super().set_params(**params)

    def get_metadata_routing(self) -> MetadataRouter:
        """Where metadata go: to the ensemble itself, and to the members that request them."""
        router = own_router(self)
        for name, estimator in self._receivers().items():
            mapping = MethodMapping()
            for caller, callee in self._calls(name, estimator).items():
                if callee != "fit" or not is_frozen(estimator):
                    mapping.add(caller=caller, callee=callee)
            router.add(method_mapping=mapping, **{name: estimator})
        return router

    def __sklearn_is_fitted__(self) -> bool:
        return "estimators_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        known = filter(None, map(tags_of, self._readers_of_X()))
        inputs = [member_tags.input_tags for member_tags in known]
        rules = {"allow_nan": all, "sparse": all, "positive_only": any, "pairwise": any}
        for name, rule in rules.items():
            setattr(tags.input_tags, name, rule(getattr(own, name) for own in inputs))
        return tags

    def _sk_visual_block_(self) -> Any:
        """A box per member in the notebook diagram. If this fails, scikit-learn draws one box."""
        return FeatureUnion(list(self._receivers().items()))._sk_visual_block_()

    def _listed(self) -> list[tuple[str, Any]]:
        """The named members, dropped ones included. Never raises, whatever the parameter holds."""
        value = getattr(self, self._list_parameter)
        return [(name, estimator) for name, estimator in value] if is_named_list(value) else []

    def _templates(self) -> dict[str, Any]:
        """The members to fit, by name."""
        return {name: estimator for name, estimator in self._listed() if not is_dropped(estimator)}

    def _given_shares(self, weights: Any) -> Floats:
        """From a weight per listed member, or None, to a share per template."""
        is_kept = [not is_dropped(estimator) for _, estimator in self._listed()]
        return given_weights(weights, is_kept or [True])

    def _receivers(self) -> dict[str, Any]:
        """The estimators that metadata can go to."""
        return self._templates()

    def _readers_of_X(self) -> list[Any]:
        return list(self._templates().values())

    def _calls(self, name: str, estimator: Any) -> dict[str, str]:
        """For each of our methods that takes metadata, the receiver's method that it calls."""
        return {"fit": "fit"}

    def _questions(self) -> dict[str, Question]:
        """For the fitted members that do not predict y itself, what they predict."""
        return {}

    def _check_parameters(self) -> None:
        check_parameters(self, self._rules)
        where = f"The {self._list_parameter!r} parameter of {type(self).__name__}"
        names = [name for name, _ in self._listed()]
        for name in names:
            if names.count(name) > 1 or "__" in name or name in self.get_params(deep=False):
                raise ValueError(
                    f"{where} has a member named {name!r}. Rename it: names must differ from "
                    "each other and from the ensemble's parameters, and must not contain '__'."
                )
        if not self._templates():
            raise ValueError(f"{where} needs at least one member that is not 'drop'.")
        wanted = "classifier" if is_classifier(self) else "regressor"
        allowed = (None, wanted, "regressor" if self._takes_regressors else None)
        for name, estimator in self._templates().items():
            if not ESTIMATOR.accepts(estimator) or type_of(estimator) not in allowed:
                raise ValueError(f"{where} needs a {wanted} or 'drop' for {name!r}: {estimator!r}.")

    @contextmanager
    def _fitting(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        fit_params: Mapping[str, Any],
        keep_fit: bool = False,
        **options: bool,
    ) -> Iterator[Fitter]:
        """Around a fit, which is watched, and undone if it fails."""
        with (
            all_or_nothing(self, keep_fit),
            watching(self, X, y, sample_weight=sample_weight, **fit_params) as progress,
        ):
            data = self._read_training(X, y, sample_weight, groups, **options)
            yield Fitter(data, progress, self.n_jobs, self.memory)
            if progress.is_stopped and self._needs_all_members:
                warnings.warn(
                    f"A callback asked {type(self).__name__} to stop, but it needs all its members "
                    "and so went on. To give up such a fit, raise an error in the callback.",
                    stacklevel=4,
                )

    def _read_training(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, **options: bool
    ) -> TrainingData:
        """Also sets `n_features_in_` and `feature_names_in_`, as far as X has them."""
        options.setdefault("has_labels", is_classifier(self))
        data = TrainingData.read(X, y, sample_weight, groups, **options)
        remember_columns(self, data.X)
        if data.classes is None:
            return data
        return replace(data, classes=self._with_trained_classes(data.classes))

    def _trained(self) -> list[Member]:
        """The members that will not be fitted."""
        return [adopt(name, est) for name, est in self._templates().items() if is_frozen(est)]

    def _with_trained_classes(self, classes: Array) -> Array:
        """A trained member may know fewer classes than y has, or more, but not other ones."""
        ours = set(classes.tolist())
        for member in self._trained():
            theirs = set(member.classes.tolist()) if hasattr(member.estimator, "classes_") else ours
            if theirs > ours:
                classes = unite_classes([classes, member.classes])
            elif not theirs <= ours:
                raise ValueError(
                    f"Member {member.name!r} was trained on the labels {sorted(theirs)[:10]}, but "
                    f"y has {sorted(ours)[:10]}. Encode y as it was for that member."
                )
        return classes

    def _tasks(self, data: TrainingData, fit_params: Mapping[str, Any]) -> dict[str, Task]:
        """For each receiver, a task on all rows, with its seed, weights and metadata."""
        is_routed = is_routing_enabled()
        if is_routed:
            fit_params = {"sample_weight": data.weight, "groups": data.groups, **fit_params}
        routed = self._route("fit", fit_params)
        seed = None if self.random_state is None else draw_seed(self.random_state)
        tasks = {}
        for name, estimator in self._receivers().items():
            params = routed[name]
            takes_groups = not is_routed and data.groups is not None
            if takes_groups and (keyword := fit_argument(estimator, "groups")):
                params = {keyword: data.groups}
            tasks[name] = Task(
                name,
                estimator,
                seed=None if seed is None else derive_seed(seed, name),
                weight=None if is_routed else data.weight,
                params=params,
            )
        return tasks

    def _route(self, method: str, params: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """The keyword arguments that each receiver has requested."""
        given = {key: value for key, value in params.items() if value is not None}
        if not given:
            return {name: {} for name in self._receivers()}
        if not is_routing_enabled():
            raise ValueError(
                f"{type(self).__name__}.{method} got {sorted(given)}, which only metadata routing "
                "can pass on. Call sklearn.set_config(enable_metadata_routing=True)."
            )
        routed = process_routing(self, method, **given)
        return {
            name: dict(routed[name].get(self._calls(name, estimator).get(method), {}))
            for name, estimator in self._receivers().items()
        }

    def _keep(self, members: list[Member], classes: Array | None) -> None:
        keep_members(self, members)
        dropped = {name: "drop" for name, estimator in self._listed() if is_dropped(estimator)}
        self.named_estimators_ = Bunch(**{m.name: m.estimator for m in members}, **dropped)
        if classes is not None:
            self.classes_ = classes

    def _mark_unfitted_as_dropped(self) -> None:
        """Those that a stopped fit did not get to."""
        fitted = {member.kind or member.name for member in members_of(self)}
        self.named_estimators_.update({n: "drop" for n in self._templates() if n not in fitted})

    def _read(self, X: Any) -> Any:
        """New rows, once their columns are known to be those of `fit`."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        X = read_rows(X)
        check_columns(self, X)
        return X
