"""All that the AdaBoost classifier and regressor share."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base.estimator import TreeModelEstimator
from .._base.parameters import INPUT_RULES
from .._base.supervised import Supervised, with_input_tags_of
from .._core.draws import derive_key
from .._input.dataset import Dataset, Given
from .._input.held_out import nothing_to_hold_out
from .._input.reading import RawTable
from .._input.table import Table
from .._members.libraries import is_frozen, takes_weights, type_of
from .._members.member import members_of, records_of
from .._members.rows import read_rows
from .._members.sequence import MemberSequence
from .._members.tally import Ballot, Tally
from .._trees.base import BaseDecisionTree, fitted_copies
from .._utils.callbacks import WithCallbacks
from .._utils.parameters import (
    BOOLEAN,
    ESTIMATOR,
    N_JOBS,
    VERBOSE,
    Rules,
    check_parameters,
    integer,
    number,
)
from .._utils.progress import Progress, watching
from .._utils.state import all_or_nothing
from .._utils.stopping import EarlyStopping
from .._utils.threads import count_threads
from .._utils.types import Array, Floats
from .algorithm import Learner, Round, Rule, boost
from .learners import ForeignLearner, TreeLearner, prediction_of

RULES: Rules = {
    "estimator": [None, ESTIMATOR],
    "n_estimators": [integer(1)],
    "learning_rate": [number("(0, inf)")],
    "max_depth": ["auto", None, integer(1)],
    "resample": ["auto", BOOLEAN],
    "validation_fraction": [number("(0, 1)")],
    "n_iter_no_change": [None, integer(1)],
    "tol": [number("[0, inf)")],
    "n_jobs": N_JOBS,
    "verbose": VERBOSE,
    **INPUT_RULES,
}

PARAMETERS = """estimator : estimator, default=None
        The member, which gets X as you give it. By default, our trees on rows binned once; only
        they heed ``max_depth``, ``max_bins``, ``categorical_features`` and ``n_jobs``.
    n_estimators : int, default=50
        The most rounds. A perfect or a useless member ends the fit sooner.
    learning_rate : float, default=1.0
        A factor on each member's weight, and so on how fast the rows' weights change.
    resample : bool or "auto", default="auto"
        Whether members get a weighted bootstrap in place of weights. ``"auto"`` does that for
        those that take no weights, and once a regressor or a tree of automatic depth has
        learnt its rows by heart. Errors are always measured on all rows.
    n_iter_no_change : int, default=None
        Stop after this many rounds without improvement on held-out rows, and drop the rounds after
        the best.
    validation_fraction : float, default=0.1
        The share of rows to hold out, if ``n_iter_no_change`` is set.
    tol : float, default=0.0
        The least drop in held-out error that counts as improvement, if ``n_iter_no_change`` is set.
    max_bins : int, default=1024
        The most bins for a numeric column, up to 65,535.
    {categorical_features}
    {n_jobs}
    random_state : int or RandomState, default=None
        Seeds the members, the bootstraps and the choice of held-out rows.
    verbose : int or bool, default=0
        Show progress bars with the current error and the time left. It needs the ``progress``
        extra."""

ATTRIBUTES = """estimators_ : list of estimators
        The members. ``estimator_`` is an unfitted one.
    estimator_weights_, estimator_errors_ : ndarray of shape (len(estimators_),)
        Each member's say in the vote, and its weighted error.
    validation_score_ : ndarray of shape (len(estimators_),)
        With ``n_iter_no_change``: the held-out error rate or mean squared error after each round.
    feature_importances_ : ndarray of shape (n_features_in_,)
        The weighted mean of the members' own.
    {columns}"""


class BaseAdaBoost(MemberSequence, WithCallbacks, TreeModelEstimator):
    # Groups reach the estimator inside a search without being asked for.
    __metadata_request__fit: ClassVar = {"groups": True}

    _tree_class: ClassVar[type[BaseDecisionTree]]
    _foreign_members: list[Any] | None
    _member_records: list[dict[str, Any]] | None
    estimator: Any
    n_estimators: int
    learning_rate: float
    max_depth: int | str | None
    resample: bool | str
    validation_fraction: float
    n_iter_no_change: int | None
    tol: float
    n_jobs: int | None
    verbose: int

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Fit the members one after another. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, sparse matrix or data frame, or whatever ``estimator`` takes
            Our trees take numbers, text, categories, times and missing values as they are.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Relative weights to start from. A row of weight zero is left out.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group are held out together.

        Returns
        -------
        self
        """
        check_parameters(self, self._rules)
        with all_or_nothing(self), watching(self, X, y, sample_weight=sample_weight) as progress:
            data, key = self._read_rows(X, y, sample_weight, groups, is_new=True), self._draw_key()
            if self.n_iter_no_change is not None or getattr(self, "calibrate", False):
                data = data.with_related_rows()
            self.estimator_ = self._template(len(data))
            self._boost(data, key, progress)
            self._finish(data, derive_key(key, 2), progress)
        return self

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """``score`` after each round."""
        for predicted in self.staged_predict(X):
            yield self._metric(y, predicted, sample_weight=sample_weight)

    @abstractmethod
    def staged_predict(self, X: Any) -> Iterator[Array]: ...

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members."""
        check_is_fitted(self)
        if self._foreign_members is not None:
            return self._foreign_members
        template = self._tree_class(**self.estimator_.get_params())
        return self._derived("estimators", lambda: fitted_copies(template, self, self._model))

    @property
    def feature_importances_(self) -> Floats:
        """The weighted mean of the members' own, if they have any."""
        check_is_fitted(self)
        weights = abs(self.estimator_weights_)
        if self._foreign_members is None:
            return self._model.importances(weights)
        return np.average([member.feature_importances_ for member in self.estimators_], 0, weights)

    def __sklearn_is_fitted__(self) -> bool:
        return "estimator_weights_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        return with_input_tags_of(self.estimator, super().__sklearn_tags__())

    @abstractmethod
    def _rule(self) -> Rule: ...

    @abstractmethod
    def _default_depth(self, n_rows: int) -> int: ...

    @abstractmethod
    def _new_tally(self, n_rows: int) -> Tally:
        """What combines the members' predictions."""

    @abstractmethod
    def _row_errors(self, combined: Floats, y: Array) -> Array:
        """What early stopping averages."""

    @abstractmethod
    def _metric(self, y: Any, predicted: Array, sample_weight: Any) -> float: ...

    def _finish(self, data: Dataset, key: int, progress: Progress) -> None:
        """Learn what comes after the members."""

    def _read_cells(self, X: Any) -> tuple[Any, RawTable]:
        return (TreeModelEstimator if self.estimator is None else Supervised)._read_cells(self, X)

    def _encode_cells(self, given: Given, is_new: bool) -> Table:
        if self.estimator is None:
            return super()._encode_cells(given, is_new)
        for name in ("_model", "_schema"):  # of an earlier fit with our trees
            self.__dict__.pop(name, None)
        return Supervised._encode_cells(self, given, is_new)

    def _template(self, n_rows: int) -> Any:
        if is_frozen(self.estimator):
            raise ValueError("estimator is frozen, but AdaBoost must refit it. Pass it unfrozen.")
        if self.estimator is not None:
            if type_of(self.estimator) not in (None, type_of(self)):
                raise ValueError(f"estimator must be a {type_of(self)}. Got {self.estimator!r}.")
            return self.estimator
        depth = self._default_depth(n_rows) if self.max_depth == "auto" else self.max_depth
        return self._tree_class(
            max_depth=depth, max_bins=self.max_bins, categorical_features=self.categorical_features
        )

    def _rounds(
        self, train: Dataset, held_out: Dataset | None, key: int
    ) -> tuple[Learner, Iterator[Round]]:
        resample = not takes_weights(self.estimator_) if self.resample == "auto" else self.resample
        learner: Learner
        if self.estimator is None:
            n_threads = count_threads(self.n_jobs)
            learner = TreeLearner(self.estimator_, self._schema, train, held_out, key, n_threads)
        else:
            learner = ForeignLearner(self.estimator, self._classes, train, held_out)
        rule = self._rule()._replace(resample=bool(resample), is_suspect=self._is_suspect)
        return learner, boost(learner, rule, train.targets[0], train.weight, key)

    def _is_suspect(self, perfect_member: Any) -> bool:
        """A classifier that the user chose keeps to the textbook, and ends the fit."""
        if self.resample != "auto" or (
            is_classifier(self) and (self.estimator is not None or self.max_depth != "auto")
        ):
            return False
        return self.estimator is not None or len(perfect_member.leaf_rows) > 4

    def _boost(self, data: Dataset, key: int, progress: Progress) -> None:
        train, held_out, stopping, loss_name = data, None, None, "member's error"
        if self.n_iter_no_change is not None:
            if not (splits := data.splitter.hold_out(self.validation_fraction, 1, key)):
                raise nothing_to_hold_out("n_iter_no_change")
            train, held_out = map(data.take, splits[0])
            stopping, loss_name = EarlyStopping(self.n_iter_no_change, self.tol), "held-out error"
            tally = self._new_tally(len(held_out))
        learner, rounds = self._rounds(train, held_out, key)
        kept: list[Round] = []
        curve: list[float] = []

        def finish(model: Self) -> None:
            model._keep(learner, kept, curve)

        with progress.stage("Boosting", "round", self.n_estimators, loss_name, stopping) as stage:
            for done in stage.follow(rounds):
                kept.append(done)
                loss, is_done = done.error, done.is_last
                if held_out is not None and stopping is not None:
                    tally.add(Ballot(learner.predict_held_out(done.member), done.weight))
                    errors = self._row_errors(tally.result(), held_out.targets[0])
                    curve.append(loss := np.average(errors, weights=held_out.weight))
                    is_done |= stopping.should_stop(loss)
                if stage.end_step(loss, finish) or is_done:
                    break
        n_best = len(kept) if stopping is None else stopping.best_round
        self._keep(learner, kept[:n_best], curve[:n_best])

    def _keep(self, learner: Learner, rounds: list[Round], curve: list[float]) -> None:
        members, weights, errors, _ = zip(*rounds, strict=True)
        self.estimator_weights_, self.estimator_errors_ = np.array(weights), np.array(errors)
        if curve:
            self.validation_score_ = np.array(curve)
        if isinstance(learner, TreeLearner):
            self._model = learner.model(list(members))
            self._foreign_members = self._member_records = None
        else:
            self._foreign_members = [member.estimator for member in members]
            self._member_records = records_of(members)

    def _ballots(self, X: Any) -> Iterator[Ballot]:
        """Each member's prediction, with its weight."""
        check_is_fitted(self)
        predictions: Iterable[Array]
        if self._foreign_members is None:
            table, n_threads = self._read(X)
            predictions = map(self._of_leaves, self._model.outputs_by_tree(table.view(), n_threads))
        else:
            X, members = read_rows(X), members_of(self)
            predictions = (prediction_of(member, X, self._classes) for member in members)
        return map(Ballot, predictions, self.estimator_weights_)

    @abstractmethod
    def _of_leaves(self, leaf_values: Floats) -> Array:
        """What a tree predicts with these leaves."""

    def _tallies(self, ballots: Iterable[Ballot]) -> Iterator[Tally]:
        """The same tally after each ballot."""
        tally = None
        for ballot in ballots:
            tally = tally or self._new_tally(len(ballot.output))
            tally.add(ballot)
            yield tally
