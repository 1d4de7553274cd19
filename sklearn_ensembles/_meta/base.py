"""The base class of ensembles of named members."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion
from sklearn.utils import Bunch, Tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from .._core.types import Array, Floats
from .._data.dataset import Dataset
from .._data.rows import read_rows
from .._data.schema import Schema
from .._data.targets import learn_classes
from .._estimator import Estimator
from .._members.fitter import Fitter
from .._members.fitting import Task, adopt, draw_seed, member_seed
from .._members.label_mapping import LabelMapping
from .._members.libraries import (
    fit_argument,
    is_frozen,
    is_routing_enabled,
    learner_of,
    parameters_of,
    tags_of,
    type_of,
)
from .._members.member import Member, unite_classes
from .._members.weights import given_weights
from .._model.member_models import Vote
from .._runtime.callbacks import CallbackSupportMixin, own_router
from .._runtime.parameters import ESTIMATOR, N_JOBS, RANDOM_STATE, VERBOSE, Allowed, Constraints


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
MEMBER_CONSTRAINTS: Constraints = {
    "memory": [None, MEMORY],
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
    "verbose": VERBOSE,
}


def freeze(model: Any) -> Any:
    return model if is_frozen(model) or is_dropped(model) else FrozenEstimator(model)


def freeze_named(models: Any, parameter: str) -> list[tuple[str, Any]]:
    """Frozen, named members from a dict or a list. Default names are class and position."""
    if isinstance(models, Mapping):
        models = list(models.items())
    elif not isinstance(models, list | tuple):
        raise ValueError(f"{parameter} must be a list or a dict of trained models. Got {models!r}.")
    elif not is_named_list(models):
        models = [
            (f"{type(learner_of(model)).__name__.lower()}_{position}", model)
            for position, model in enumerate(models)
        ]
    return [(name, freeze(model)) for name, model in models]


class MemberEnsemble(CallbackSupportMixin, Estimator):
    """Gives an ensemble nested parameters, "drop", tags, routing and checks of X."""

    # The ensemble uses both itself, so they reach it inside a search without being asked for.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}

    _list_parameter: ClassVar[str] = "estimators"
    _takes_regressors: ClassVar[bool] = False  # as members of a classifier
    _needs_all_members: ClassVar[bool] = False
    _own_members: ClassVar[tuple[str, ...]] = ()  # the names of its built-in members

    @property
    def named_estimators(self) -> Bunch:
        """The members as they were given, by name."""
        return Bunch(**dict(self._listed()))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters. `deep` adds each member by name, and its ``name__parameter`` keys."""
        params = super().get_params(deep)
        for name, estimator in self._listed() if deep else ():
            params[name] = estimator
            params.update({f"{name}__{key}": v for key, v in parameters_of(estimator).items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``name=estimator`` replaces a member, and ``name="drop"`` drops it."""
        if self._list_parameter in params:
            setattr(self, self._list_parameter, params.pop(self._list_parameter))
        if any(name in params for name, _ in self._listed()):
            replaced = [(name, params.pop(name, old)) for name, old in self._listed()]
            setattr(self, self._list_parameter, replaced)
        return super().set_params(**params)

    def get_metadata_routing(self) -> MetadataRouter:
        """Get the metadata routing: to the ensemble itself, and to members that request it."""
        router = own_router(self)
        for name, estimator in self._receivers().items():
            mapping = MethodMapping()
            for caller, callee in self._calls(name, estimator).items():
                if callee != "fit" or not is_frozen(estimator):
                    mapping.add(caller=caller, callee=callee)
            router.add(method_mapping=mapping, **{name: estimator})
        return router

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

    def _given_weights(self, weights: Any) -> Floats:
        """One weight per member to fit, summing to 1, from one per listed member or from None."""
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

    def _label_mappings(self) -> dict[str, LabelMapping]:
        """For the fitted members that do not predict y itself, what they predict."""
        return {}

    def _check_parameters(self) -> None:
        super()._check_parameters()
        where = f"The {self._list_parameter!r} parameter of {type(self).__name__}"
        names = [*self._own_members, *(name for name, _ in self._listed())]
        for name in names:
            if names.count(name) > 1 or "__" in name or name in self.get_params(deep=False):
                raise ValueError(
                    f"{where} has a member named {name!r}. Rename it: names must differ from "
                    "those of other members and of the parameters, and must not contain '__'."
                )
        if not (self._templates() or self._own_members):
            raise ValueError(f"{where} needs at least one member that is not 'drop'.")
        wanted = "classifier" if is_classifier(self) else "regressor"
        allowed = (None, wanted, "regressor" if self._takes_regressors else None)
        for name, estimator in self._templates().items():
            if not ESTIMATOR.accepts(estimator) or type_of(estimator) not in allowed:
                raise ValueError(
                    f"{where} needs a {wanted} or 'drop' for {name!r}. Got {estimator!r}."
                )

    @contextmanager
    def _fitter(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        fit_params: Mapping[str, Any],
        keep_fit: bool = False,
    ) -> Iterator[Fitter]:
        """The context of a fit: reads the data, reports progress, and undoes a failed fit."""
        with self._fitting(X, y, keep_fit, sample_weight=sample_weight, **fit_params) as progress:
            data = self._read_training(X, y, sample_weight, groups)
            yield Fitter(data, progress, self.n_jobs, self.memory)
            if progress.is_stopped and self._needs_all_members:
                warnings.warn(
                    f"A callback asked {type(self).__name__} to stop, but it needs all its "
                    "members, so the fit ran to its end. To abort such a fit, raise an exception "
                    "in the callback.",
                    stacklevel=4,
                )

    def _read_training(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Dataset:
        data = read_for_members(X, y, sample_weight, groups, has_classes=is_classifier(self))
        if data.classes is None:
            return data
        classes = self._with_trained_classes(data.classes)
        return data if classes is data.classes else data.with_classes([classes])

    def _trained(self) -> list[Member]:
        """The members that are already fitted, and will not be refitted."""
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

    def _tasks(self, data: Dataset, fit_params: Mapping[str, Any]) -> dict[str, Task]:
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
                seed=None if seed is None else member_seed(seed, name),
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

    def _set_members(self, members: list[Member], schema: Schema | None, classes: Any) -> None:
        self._member_records, self.estimators_ = members, [member.estimator for member in members]
        named = {member.name: member.estimator for member in members}
        dropped = {name: "drop" for name, estimator in self._listed() if is_dropped(estimator)}
        self.named_estimators_ = Bunch(**named, **dropped)
        self._set_columns(schema)
        if classes is not None:
            self.classes_ = classes

    def _mark_unfitted_as_dropped(self) -> None:
        """Mark the members that were not reached because a callback stopped the fit."""
        fitted = {member.kind or member.name for member in self._members}
        self.named_estimators_.update({n: "drop" for n in self._templates() if n not in fitted})

    @property
    def _members(self) -> list[Member]:
        """As in scikit-learn, an entry of `estimators_` may be replaced after the fit."""
        pairs = zip(self._member_records, self.estimators_, strict=True)
        return [own if own.estimator is now else replace(own, estimator=now) for own, now in pairs]

    @property
    def _schema(self) -> Schema | None:
        if not hasattr(self, "n_features_in_"):
            return None
        names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        return Schema(self.n_features_in_, names, {})

    def _check_X(self, X: Any) -> Any:
        """Read new rows, and check that their columns are those seen in `fit`."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        X = read_rows(X)
        if (schema := self._schema) is not None:
            schema.check_any(X, type(self).__name__)
        return X

    def _input_names(self, input_features: Any) -> list[str]:
        """For `get_feature_names_out`: the names of X's columns, given, remembered or made up."""
        check_is_fitted(self)
        if self._schema is not None:
            return self._schema.input_names(input_features)
        return [] if input_features is None else list(input_features)


class VotingEnsemble(MemberEnsemble):
    """Its model follows `voting` and `weights_`, which may be set after the fit."""

    @property
    def _model(self) -> Vote:
        classes = [self.classes_] if is_classifier(self) else []
        return Vote.of(self._members, self.weights_, self.voting, self._schema, classes)

    def _fitted_model(self) -> Vote:
        super()._fitted_model()
        return self._model


def read_for_members(
    X: Any, y: Any, weight: Any, groups: Any, *, has_classes: bool, multi_output: bool = False
) -> Dataset:
    """Read the training data. Rows of weight zero stay, and the weights are not rescaled."""
    data = Dataset.read(X, y, weight, groups, reads_cells=False, multi_output=multi_output)
    data = data.with_classes([learn_classes(data.y, "y")] if has_classes else [])
    if data.classes is None:
        data = replace(data, y=data.encoded_y)
    elif len(data.classes) < 2:
        raise ValueError(
            f"y has one class only, {data.classes.tolist()[0]!r}. A classifier needs at least two."
        )
    return replace(data, schema=Schema.of_any(data.X))


def shared_schema(members: list[Member]) -> Schema | None:
    """The number of columns and their names, as far as all trained members agree on them."""

    def shared(name: str) -> Any:
        first, *others = (getattr(member.estimator, name, 0) for member in members)
        agree = np.any(first) and all(np.array_equal(first, other) for other in others)
        return np.asarray(first).tolist() if agree else None

    n_columns = shared("n_features_in_")
    return None if n_columns is None else Schema(n_columns, shared("feature_names_in_"), {})
