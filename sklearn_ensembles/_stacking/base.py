"""All that the stacking classifier and regressor share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from .._input.held_out import CV
from .._members.asking import map_predictions
from .._members.columns import input_names
from .._members.data import TrainingData
from .._members.ensemble import NAMED_LIST, SHARED_RULES, MemberEnsemble
from .._members.fitter import Fitter
from .._members.fitting import Task, adopt, fit_member
from .._members.folds import make_folds, predict_out_of_fold
from .._members.libraries import is_frozen, is_routing_enabled, type_of
from .._members.member import Member, members_of
from .._members.rows import count_columns
from .._members.tally import covered_rows
from .._members.vote import vote
from .._utils.parameters import BOOLEAN, ESTIMATOR, Rules
from .._utils.types import Array, Floats
from .features import Features, beside

FINAL = "final_estimator"

RULES: Rules = {
    "estimators": [NAMED_LIST],
    FINAL: [None, ESTIMATOR],
    "cv": [*CV, "prefit"],
    "passthrough": [BOOLEAN],
    "refit": [BOOLEAN],
    **SHARED_RULES,
}

PARAMETERS = """cv : int, splitter, list of (train, test) or "prefit", default=None
        The folds whose held-out rows the final estimator learns from. They need not cover every
        row once. ``"prefit"`` takes all members as trained already, on other rows.
        {cv}
    passthrough : bool, default=False
        Whether the final estimator also gets the columns of X. A frame stays a frame.
    refit : bool, default=True
        Whether members are fitted once more, on all rows. If not, their fold models are averaged.
    {n_jobs}
    {memory}
    {random_state}
    {verbose}"""

ATTRIBUTES = """estimators_ : list of estimators
        The fitted members, without the dropped ones. Without ``refit``, all their fold models.
    named_estimators_ : Bunch
        The same by name. A fold model has the number of its fold, as in ``"knn_0"``.
    final_estimator_ : estimator
        The fitted final estimator.
    stack_method_ : list of str
        The method that is called on each member.
    oof_predictions_ : ndarray of shape (n_samples, n_columns)
        The members' out-of-fold columns, in the order of the rows of X. NaN where no fold held
        the row out.
    {features}"""


class BaseStacking(TransformerMixin, MemberEnsemble, ABC):
    _takes_regressors = True
    final_estimator: Any
    cv: Any
    passthrough: bool
    refit: bool

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit the members and the final estimator. If that fails, all stays as it was.

        Parameters
        ----------
        X : whatever the members take
            A frame, an array of any shape, a sparse matrix or a list. It keeps its form.
        y : array-like of shape (n_samples,)
            The targets. A classifier also takes 0s and 1s of shape (n_samples, n_labels).
        sample_weight : array-like of shape (n_samples,), default=None
            Handed to the members and ``final_estimator`` unchanged. For the default one, their
            scale does not matter.
        groups : array-like of shape (n_samples,), default=None
            For ``cv``, and for the members that take groups.
        **fit_params
            Metadata for the estimators that request them, under metadata routing.

        Returns
        -------
        self
        """
        self._check_parameters()
        with self._fitting(X, y, sample_weight, groups, fit_params) as fitter:
            data = fitter.data
            if self.passthrough and count_columns(data.X) is None:
                raise ValueError("passthrough needs a 2-D array or a frame as X. Set it to False.")
            tasks = self._tasks(data, fit_params)
            final_task = tasks.pop(FINAL, None)
            methods = {name: self._method_of(name, task.estimator) for name, task in tasks.items()}
            features = Features(methods, data.classes)

            members, outputs = self._fit_members(list(tasks.values()), fitter, features)
            methods = dict(islice(methods.items(), len(outputs)))  # fewer after a stop
            blocks = list(map(features.columns, methods, outputs))
            self._widths = {name: b.shape[1] for name, b in zip(methods, blocks, strict=True)}
            self.stack_method_ = list(methods.values())
            self.oof_predictions_ = np.hstack(blocks)
            self._keep(members, data.classes)
            self._mark_unfitted_as_dropped()
            with fitter.progress.stage(
                "Fitting the final estimator", "final estimator", 1
            ) as stage:
                for task in stage.follow([final_task]):
                    self._fit_final(task, data)
                    stage.end_step()
        return self

    def transform(self, X: Any) -> Any:
        """What the final estimator gets: the members' columns, then X's with ``passthrough``."""
        return self._final_input(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns of ``transform``."""
        passed = input_names(self, input_features)
        prefix = type(self).__name__.lower()
        names = [
            f"{prefix}_{name}{column if width > 1 else ''}"
            for name, width in self._widths.items()
            for column in range(width)
        ]
        return np.array(names + passed if self.passthrough else names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    @abstractmethod
    def _default_final(self) -> Any:
        """The final estimator when the user gives none."""

    def _default_final_for(self, X: Any, y: Array) -> Any:
        """The same, made to suit the input that it is about to get."""
        return self._default_final()

    def _method_of(self, name: str, estimator: Any) -> str:
        return "predict"

    @property
    def _is_prefit(self) -> bool:
        return isinstance(self.cv, str) and self.cv == "prefit"

    @property
    def _final_template(self) -> Any:
        return self._default_final() if self.final_estimator is None else self.final_estimator

    @property
    def _final(self) -> Member:
        return Member(FINAL, self.final_estimator_, labels=self._final_labels)

    @property
    def _classes(self) -> Array | None:
        """None unless y is one label a row."""
        classes = getattr(self, "classes_", None)
        return classes if isinstance(classes, np.ndarray) else None

    def _receivers(self) -> dict[str, Any]:
        final = {} if self.final_estimator is None else {FINAL: self.final_estimator}
        return self._templates() | final

    def _readers_of_X(self) -> list[Any]:
        return super()._readers_of_X() + ([self._final_template] if self.passthrough else [])

    def _calls(self, name: str, estimator: Any) -> dict[str, str]:
        if name == FINAL:
            return {"fit": "fit", "predict": "predict"}
        return {} if self._is_prefit else {"fit": "fit"}

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if type_of(self._final_template) not in (None, type_of(self)):
            raise ValueError(f"{FINAL} must be a {type_of(self)}. Got {self.final_estimator!r}.")

    def _trained(self) -> list[Member]:
        if self._is_prefit:
            return [adopt(name, estimator) for name, estimator in self._templates().items()]
        return super()._trained()

    def _fit_members(
        self, tasks: list[Task], fitter: Fitter, features: Features
    ) -> tuple[list[Member], list[Floats]]:
        """The members to keep, and each listed member's output on rows that it has not seen.

        If a callback stops the fit, both are those of the first few.
        """
        data = fitter.data
        if self._is_prefit:
            members = self._trained()
            return members, [features.output(member, data.X) for member in members]
        folds = make_folds(self.cv, data)
        held_out = predict_out_of_fold(
            tasks, fitter, folds, features.output, keep_members=not self.refit, may_stop=True
        )
        tasks, outputs = tasks[: len(held_out)], [own.outputs for own in held_out]
        if self.refit:
            members = fitter.fit_some(tasks, len(tasks), is_enough=lambda _: True)
            return members, outputs[: len(members)]
        members = []
        for task, own in zip(tasks, held_out, strict=True):
            is_trained = is_frozen(task.estimator)
            members += [adopt(task.name, task.estimator)] if is_trained else own.members
        return members, outputs

    def _fit_final(self, task: Task | None, data: TrainingData) -> None:
        X = self._with_passthrough(self.oof_predictions_, data.X)
        # Nobody can set requests on the default, so it gets the weights without routing.
        with config_context(enable_metadata_routing=is_routing_enabled() and task is not None):
            if task is None:
                task = Task(
                    FINAL, self._default_final_for(X, data.y), weight=_as_counts(data.weight)
                )
            task = replace(task, rows=covered_rows(self.oof_predictions_))
            final = fit_member(task, X, data.y, data.classes)
        self.final_estimator_, self._final_labels = final.estimator, final.labels

    def _final_input(self, X: Any) -> Any:
        """`transform`, whatever `set_output` says."""
        X = self._read(X)
        features = Features(dict(zip(self._widths, self.stack_method_, strict=True)), self._classes)
        members = members_of(self)

        def columns(name: str) -> Floats:
            own = [member for member in members if (member.kind or member.name) == name]
            return features.columns(name, vote(own, np.ones(len(own)), X, features.output))

        blocks = map_predictions(columns, self._widths, self.n_jobs)
        return self._with_passthrough(np.hstack(list(blocks)), X)

    def _with_passthrough(self, columns: Floats, X: Any) -> Any:
        if not self.passthrough:
            return columns
        return beside(columns, X, self.get_feature_names_out().tolist())

    def _predict_params(self, params: Mapping[str, Any]) -> Mapping[str, Any]:
        """Without routing, they all go to the final estimator."""
        return self._route("predict", params).get(FINAL, {}) if is_routing_enabled() else params


def _as_counts(weight: Floats | None) -> Floats | None:
    """In units of the lightest row, or a penalty would outweigh weights that sum to 1.

    Counts of rows stay as they are. The unit is kept near the mean, so that the penalty still acts.
    """
    if weight is None:
        return None
    positive = weight[weight > 0]
    return weight / max(positive.min(), positive.mean() / 10)
