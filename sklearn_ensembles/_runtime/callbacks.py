"""All that touches scikit-learn's `callback` module, which is experimental and still changes."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from sklearn import get_config
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.utils.metadata_routing import MetadataRouter

# Gives the result of a fit that would end now.
Snapshot = Callable[[], Any]

BEGIN, END = "on_fit_task_begin", "on_fit_task_end"
# From 1.10 a hook gets the metadata that it has requested.
ROUTES_TO_CALLBACKS = "get_metadata_routing" in vars(CallbackSupportMixin)


def has_callbacks(estimator: Any) -> bool:
    """Whether it has callbacks, also from a pipeline or search. No public API tells this."""
    return "_skl_callbacks" in vars(estimator)


def own_router(estimator: Any) -> MetadataRouter:
    """A router that sends metadata to the estimator itself and to its callbacks."""
    if ROUTES_TO_CALLBACKS and has_callbacks(estimator):
        return CallbackSupportMixin.get_metadata_routing(estimator)
    return MetadataRouter(owner=estimator).add_self_request(estimator)


class Hooks(NamedTuple):
    """The callbacks' view of one task: a fit, a stage or a step."""

    estimator: Any
    attributes_after: Callable[[Any], dict[str, Any]]  # the estimator's, given a result
    context: Any
    arguments: Mapping[str, dict[str, Any]]  # by hook

    def begin_subtask(self, name: str, most_subtasks: int = 0) -> "Hooks":
        context = self.context.subcontext(task_name=name, max_subtasks=most_subtasks)
        return self._replace(context=context).begin()

    def begin(self) -> Self:
        self.context.call_on_fit_task_begin(estimator=self.estimator, **self.arguments[BEGIN])
        return self

    def end(self, snapshot: Snapshot | None = None) -> bool:
        """True if a callback asks to stop. The snapshot is taken only if one wants the model."""
        return self.context.call_on_fit_task_end(
            estimator=self.estimator,
            reconstruction_attributes=lambda: snapshot and self.attributes_after(snapshot()),
            **self.arguments[END],
        )


@contextmanager
def calling_back(
    estimator: Any,
    attributes_after: Callable[[Any], dict[str, Any]],
    X: Any,
    y: Any,
    metadata: Mapping[str, Any],
) -> Iterator[Hooks]:
    """Set the callbacks up for one fit, and tear them down however it ends."""
    given = {name: value for name, value in metadata.items() if value is not None}
    # Without routing, whatever is passed may be handed on to a scorer.
    weights = {name: value for name, value in given.items() if name == "sample_weight"}
    by_hook = {BEGIN: weights, END: weights}
    if ROUTES_TO_CALLBACKS and get_config()["enable_metadata_routing"]:
        by_hook = own_router(estimator).route_params(caller="fit", params=given)["callback"]
    arguments = {hook: {"X": X, "y": y, "metadata": by_hook[hook]} for hook in (BEGIN, END)}
    try:
        # Despite its underscore, this is the documented way. Stages are not known in advance.
        context = estimator._init_callback_context(max_subtasks=None)
        hooks = Hooks(estimator, attributes_after, context, arguments).begin()
        yield hooks
        hooks._replace(attributes_after=dict).end(lambda: vars(estimator))
    finally:
        # The teardown is public only as a decorator.
        with_callbacks(lambda estimator: None)(estimator)
