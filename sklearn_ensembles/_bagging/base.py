"""All that the bagging classifier and regressor share."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from .._members.data import TrainingData
from .._members.ensemble import MemberEnsemble, is_named_list
from .._members.fitting import Task
from .._members.libraries import learner_of
from .._members.member import Member, members_of
from .._members.rows import count_columns
from .._members.sampling import RowSampler, draw_columns
from .._members.seeds import derive_seed, draw_seed
from .._members.sequence import MemberSequence
from .._members.vote import Rule, rule_output, vote
from .._members.warm_start import check_growth
from .._members.weights import greedy_weights
from .._trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from .._utils.parameters import is_integer
from .._utils.types import Floats, Ints
from .out_of_bag import out_of_bag_ballots, score_out_of_bag


class BaseBagging(MemberSequence, MemberEnsemble):
    _list_parameter = "estimator"
    _oob_attribute: ClassVar[str]
    estimator: Any
    n_estimators: int
    max_samples: float | None
    max_features: float
    bootstrap: bool
    bootstrap_features: bool
    oob_score: bool
    warm_start: bool
    voting: Rule
    weights: Any
    # For each member, the fields of the sampler that drew its rows.
    _samplers: list[dict[str, Any]]

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit each member on a sample of its own. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : whatever the members take
            A frame, an array of any shape, a sparse matrix or a list. It keeps its form.
        y : array-like of shape (n_samples,)
            The targets. A regressor also takes shape (n_samples, n_outputs).
        sample_weight : array-like of shape (n_samples,), default=None
            Relative chances of being drawn. Without ``bootstrap``, the draws are even and the
            members get the weights. A row of weight zero is left out.
        groups : array-like of shape (n_samples,), default=None
            Groups are then drawn instead of rows, and are out of bag only as a whole.
        **fit_params
            Metadata for the members that request them, under metadata routing.

        Returns
        -------
        self
        """
        self._check_parameters()
        is_warm = self.warm_start and self.__sklearn_is_fitted__()
        multi_output = self._takes_several_outputs(y)
        X = self._read(X) if is_warm else X
        with self._fitting(
            X, y, sample_weight, groups, fit_params, is_warm, multi_output=multi_output
        ) as fitter:
            if is_warm:
                fitter.data = self._continue_on(fitter.data)
            else:
                self._seed, self._samplers = draw_seed(self.random_state), []
            data, sampler = fitter.data, self._make_sampler(fitter.data)
            earlier, n_kinds = members_of(self) if is_warm else [], len(self._templates())

            def keep(new: list[Member], model: Self) -> None:
                model._keep_sampled(earlier, new, data, sampler)

            tasks = self._sampled_tasks(data, fit_params, sampler, n_fitted=len(earlier))
            n_tasks = self.n_estimators * n_kinds - len(earlier)
            keep(fitter.fit_some(tasks, n_tasks, lambda n_done: n_done % n_kinds == 0, keep), self)
        return self

    @property
    def estimators_samples_(self) -> list[Ints]:
        """The rows drawn for each member. They are drawn again on each use, not stored."""
        check_is_fitted(self)
        samplers = (RowSampler(**fields) for fields in self._samplers)
        return [
            np.repeat(np.arange(sampler.n_rows), self._draw(sampler, member.name))
            for member, sampler in zip(members_of(self), samplers, strict=True)
        ]

    @property
    def estimators_features_(self) -> list[Ints]:
        """The columns drawn for each member. Empty if X is not a table."""
        check_is_fitted(self)
        every = np.arange(getattr(self, "n_features_in_", 0))
        return [every if m.columns is None else m.columns for m in members_of(self)]

    def _templates(self) -> dict[str, Any]:
        if is_named_list(self.estimator):
            return super()._templates()
        estimator = self.estimator
        if estimator is None:
            for_classes = isinstance(self, ClassifierMixin)
            estimator = DecisionTreeClassifier() if for_classes else DecisionTreeRegressor()
        return {type(learner_of(estimator)).__name__: estimator}

    def _check_parameters(self) -> None:
        super()._check_parameters()
        is_greedy = isinstance(self.weights, str)
        if not is_greedy:
            self._given_shares(self.weights)  # to refuse bad ones before the long part
        if self.warm_start and (self.oob_score or is_greedy):
            raise ValueError(
                "oob_score and weights='greedy' need all members fitted on the same rows, which "
                "warm_start cannot promise. Set warm_start=False; oob_scores_ has the whole curve."
            )

    def _takes_several_outputs(self, y: Any) -> bool:
        return False

    def _continue_on(self, data: TrainingData) -> TrainingData:
        """The data for a warm start, once they and the parameters suit the fitted members."""
        kinds = list(dict.fromkeys(member.kind for member in members_of(self)))
        if kinds != list(self._templates()):
            raise ValueError(
                f"warm_start cannot change the kinds in estimator, which were {kinds}."
            )
        check_growth(self.n_estimators, len(self.estimators_) // len(kinds), "members")
        for name in ("oob_score_", "oob_scores_", self._oob_attribute):
            self.__dict__.pop(name, None)
        if data.classes is None:
            return data
        if new := sorted(set(data.classes.tolist()) - set(self.classes_.tolist())):
            raise ValueError(f"warm_start cannot add the labels {new[:5]}. Set warm_start=False.")
        return replace(data, classes=self.classes_)

    def _make_sampler(self, data: TrainingData) -> RowSampler:
        return RowSampler.of(
            len(data),
            self.max_samples,
            replace=self.bootstrap,
            weight=data.weight,
            balance=data.targets if getattr(self, "balanced", False) else None,
            related=data.splitter.related,
            key=self._seed,
        )

    def _sampled_tasks(
        self, data: TrainingData, fit_params: Mapping[str, Any], sampler: RowSampler, n_fitted: int
    ) -> Iterator[Task]:
        """Lazily, so that only the samples of running fits are in memory."""
        kinds = self._tasks(replace(data, weight=None), fit_params)
        weight = None if self.bootstrap else data.weight
        n_columns = count_columns(data.X)
        for number in range(n_fitted // len(kinds), self.n_estimators):
            for kind, task in kinds.items():
                name = f"{kind}_{number}"
                yield replace(
                    task,
                    name=name,
                    kind=kind,
                    seed=derive_seed(self._seed, name),
                    overwrites_seeds=True,
                    columns=self._draw_columns(n_columns, name),
                    weight=weight,
                ).on_sample(self._draw(sampler, name))

    def _draw(self, sampler: RowSampler, name: str) -> Ints:
        return sampler.draw(derive_seed(self._seed, name, "rows"))

    def _draw_columns(self, n_columns: int | None, name: str) -> Ints | None:
        wants_all = self.max_features == 1 and not is_integer(self.max_features)
        if wants_all and not self.bootstrap_features:
            return None
        if not n_columns:
            raise ValueError(
                "max_features and bootstrap_features need a 2-D X with columns to draw. Leave "
                "them at their defaults, or pass an array or a frame."
            )
        seed = derive_seed(self._seed, name, "columns")
        return draw_columns(n_columns, self.max_features, self.bootstrap_features, seed)

    def _keep_sampled(
        self, earlier: list[Member], new: list[Member], data: TrainingData, sampler: RowSampler
    ) -> None:
        self._samplers = self._samplers + [vars(sampler)] * len(new)
        self._keep(earlier + new, data.classes)
        self.estimator_ = self._listed() or next(iter(self._templates().values()))
        self._weigh_and_score(data, sampler)

    def _weigh_and_score(self, data: TrainingData, sampler: RowSampler) -> None:
        members, n_kinds = members_of(self), len(self._templates())
        n_rounds = len(members) // n_kinds  # fewer than n_estimators after a stop

        def rows_left_out(member: Member) -> Ints:
            return sampler.out_of_bag(self._draw(sampler, member.name))

        ballots = out_of_bag_ballots(members, rows_left_out, data, self.voting, self.n_jobs)
        if isinstance(self.weights, str):
            stored = list(ballots)
            self.weights_, ballots = greedy_weights(stored, data, self.voting), iter(stored)
        else:
            self.weights_ = np.tile(self._given_shares(self.weights), n_rounds) / n_rounds
        if not self.oob_score:
            return
        weighted = (b._replace(weight=w) for b, w in zip(ballots, self.weights_, strict=True))
        predictions, self.oob_scores_ = score_out_of_bag(
            (islice(weighted, n_kinds) for _ in range(n_rounds)),
            data.targets,
            data.weight,
            n_classes=None if data.classes is None else len(data.classes),
            median=self.voting == "median",
        )
        self.oob_score_ = float(self.oob_scores_[-1])
        setattr(self, self._oob_attribute, predictions)

    def _vote(self, X: Any, method: str, params: Mapping[str, Any]) -> Floats:
        X = self._read(X)
        routed = self._route(method, params) if params else {}
        classes = getattr(self, "classes_", None)

        def output(member: Member, X: Any) -> Floats:
            own = routed.get(str(member.kind), {})
            if method == "decision_function":
                return member.margins(X, self.classes_, **own)
            return rule_output(member, X, self.voting, classes, **own)

        return vote(members_of(self), self.weights_, X, output, self.voting, self.n_jobs)
