"""All that the voting classifier and regressor share."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin, is_classifier
from sklearn.utils import Tags

from .._input.held_out import CV
from .._members.asking import map_predictions
from .._members.columns import input_names
from .._members.ensemble import NAMED_LIST, SHARED_RULES, MemberEnsemble
from .._members.fitter import Fitter
from .._members.fitting import Task
from .._members.folds import make_folds, predict_out_of_fold
from .._members.member import Member, members_of, unite_classes
from .._members.tally import Ballot
from .._members.trained import freeze_named, inherit_columns
from .._members.vote import Rule, rule_output, vote
from .._members.weights import greedy_weights
from .._utils.parameters import COLLECTION, Rules
from .._utils.types import Array, Floats

RULES: Rules = {
    "estimators": [NAMED_LIST],
    "weights": [None, "greedy", COLLECTION],
    "cv": CV,
    **SHARED_RULES,
}

PARAMETERS = """weights : array-like or "greedy", default=None
        One per listed member. ``"greedy"`` chooses them by forward selection on out-of-fold
        loss. A member of weight zero is not asked in ``predict``.
    cv : int, splitter, list of (train, test), "auto" or None, default=None
        The folds of ``weights="greedy"``, five by default, and otherwise unused.
        {cv}
    {n_jobs}
    {memory}
    {random_state}
    {verbose}"""

ATTRIBUTES = """estimators_ : list of estimators
        The fitted members, without the dropped ones.
    named_estimators_ : Bunch
        The same by name.
    weights_ : ndarray of shape (n_members,)
        Their shares of the vote.
    {features}"""


class BaseVoting(TransformerMixin, MemberEnsemble):
    voting: Rule
    weights: Any
    cv: Any

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit the members. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : whatever the members take
            A frame, an array of any shape, a sparse matrix or a list. They get it as it is.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Handed to the members unchanged. It also weighs the loss of ``weights="greedy"``.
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
            tasks = list(self._tasks(data, fit_params).values())
            if isinstance(self.weights, str):
                weights = self._greedy_weights(tasks, fitter)
            else:
                weights = self._given_shares(self.weights)

            def has_votes(n_members: int) -> bool:
                return bool(weights[:n_members].any())

            def keep(members: list[Member], model: Self) -> None:
                model._keep_voters(members, weights, data.classes)

            keep(fitter.fit_some(tasks[: len(weights)], len(weights), has_votes, keep), self)
        return self

    @classmethod
    def from_fitted(cls, members: Any, **params: Any) -> Self:
        """A ready ensemble of trained models, with no data and no refit.

        Parameters
        ----------
        members : list of estimators, list of (str, estimator), or dict
            They are frozen, not copied. Those without names are named by class and position.
        **params
            Other parameters of the ensemble, such as ``weights``.

        Returns
        -------
        A fitted ensemble. Neither ``clone`` nor ``fit`` changes its members.
        """
        ensemble = cls(freeze_named(members, "members"), **params)
        ensemble._check_parameters()
        if isinstance(ensemble.weights, str):
            raise ValueError(
                "weights='greedy' needs data. Leave it out here, then call "
                "set_params(weights='greedy').fit(X, y) on rows that the members have not seen."
            )
        trained = ensemble._trained()
        ensemble.weights_ = ensemble._given_shares(ensemble.weights)
        classes = unite_classes(m.classes for m in trained) if is_classifier(ensemble) else None
        ensemble._keep(trained, classes)
        inherit_columns(ensemble, trained)
        return ensemble

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns of ``transform``. `input_features` is only checked."""
        input_names(self, input_features)
        prefix = type(self).__name__.lower()
        names = [f"{prefix}_{m.name}{end}" for m in members_of(self) for end in self._name_ends()]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _name_ends(self) -> list[str]:
        """One for each column that a member has in `transform`."""
        return [""]

    def _keep_voters(self, members: list[Member], weights: Floats, classes: Array | None) -> None:
        """After a stop they are the first few, and share the whole vote."""
        own = weights[: len(members)]
        self.weights_ = weights if len(own) == len(weights) else own / own.sum()
        self._keep(members, classes)
        self._mark_unfitted_as_dropped()

    def _greedy_weights(self, tasks: list[Task], fitter: Fitter) -> Floats:
        """For all tasks, or for the first few if a callback stops the fit."""
        data = fitter.data
        output = partial(rule_output, rule=self.voting, classes=data.classes)
        folds = make_folds(self.cv, data)
        held_out = predict_out_of_fold(tasks, fitter, folds, output, may_stop=True)
        return greedy_weights([Ballot(own.outputs) for own in held_out], data, self.voting)

    def _vote(self, X: Any) -> Floats:
        X = self._read(X)
        return vote(members_of(self), self.weights_, X, self._output, self.voting, self.n_jobs)

    def _outputs(self, X: Any) -> Floats:
        """Of every member, whatever its weight, with the members along the first axis."""
        output = partial(self._output, X=self._read(X))
        return np.stack(list(map_predictions(output, members_of(self), self.n_jobs)))

    def _output(self, member: Member, X: Any) -> Floats:
        return rule_output(member, X, self.voting, getattr(self, "classes_", None))
