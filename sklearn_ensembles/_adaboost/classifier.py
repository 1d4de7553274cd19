"""AdaBoost for classes: SAMME."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import accuracy_score

from .._base.parameters import with_tree_docs
from .._base.targets import ClassTarget
from .._input.dataset import Dataset
from .._input.held_out import Split, sample_by_class
from .._input.targets import one_class_error
from .._members.tally import Ballot
from .._model.model import Model
from .._trees.estimators import DecisionTreeClassifier
from .._utils.parameters import BOOLEAN, Rules
from .._utils.progress import Progress
from .._utils.state import store_parameters
from .._utils.types import Array, Floats, Ints
from .algorithm import Learner, Round, Rule
from .base import ATTRIBUTES, PARAMETERS, RULES, BaseAdaBoost
from .learners import top_class
from .temperature import fit_temperature

# A side fit for the temperature holds out a share of the rows, and takes at most so many.
HELD_OUT_SHARE = 0.25
MOST_SIDE_ROWS = 8_000
# Small tables get up to four side fits, to hold out this many rows in all.
WANTED_ROWS = 100


class VoteTally:
    """The total weight of the members that predict each class."""

    def __init__(self, n_rows: int, n_classes: int) -> None:
        self._votes, self._rows = np.zeros((n_rows, n_classes)), np.arange(n_rows)

    def add(self, ballot: Ballot) -> None:
        self._votes[self._rows, ballot.output] += ballot.weight

    def result(self) -> Floats:
        return self._votes


@with_tree_docs(parameters=PARAMETERS, attributes=ATTRIBUTES)
class AdaBoostClassifier(ClassTarget, BaseAdaBoost):
    """AdaBoost (SAMME) of our trees or of any classifier, with probabilities that can be trusted.

    With two classes, a member that is worse than chance gets a negative weight. With more, it is
    dropped and the fit ends.

    Parameters
    ----------
    {parameters}
    max_depth : int, None or "auto", default="auto"
        The depth of our trees. ``"auto"`` is deeper for more classes, as far as the rows allow.
    calibrate : bool, default=True
        Whether to find ``temperature_`` by a side fit with rows held out. Otherwise it is 1. It
        never changes ``predict``.

    Attributes
    ----------
    classes_, n_classes_ : ndarray and int
        The sorted labels, and their number.
    temperature_ : float
        The probabilities are the softmax of each class's total vote over this.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ensembles import AdaBoostClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> AdaBoostClassifier(random_state=0).fit(X, y).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    _tree_class = DecisionTreeClassifier
    _rules: ClassVar[Rules] = {"calibrate": [BOOLEAN], **RULES}
    calibrate: bool

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        calibrate: bool = True,
        max_depth: int | str | None = "auto",
        resample: bool | str = "auto",
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        tol: float = 0.0,
        max_bins: int = 1024,
        categorical_features: Any = "from_dtype",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())

    def predict(self, X: Any) -> Array:
        """The class with the greatest total vote."""
        return self._labels(self._votes(X))

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of ``classes_``."""
        return self._probabilities(self._votes(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of ``predict_proba``."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def decision_function(self, X: Any) -> Floats:
        """Each class's mean vote, where a vote against counts -1 / (n_classes - 1).

        For two classes, the second's less the first's.
        """
        return self._margins(self._votes(X), len(self.estimator_weights_))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """``predict`` after each round."""
        yield from map(self._labels, self._staged_votes(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """``predict_proba`` after each round, at the final temperature."""
        yield from map(self._probabilities, self._staged_votes(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """``decision_function`` after each round."""
        for n_members, votes in enumerate(self._staged_votes(X), 1):
            yield self._margins(votes, n_members)

    def _votes(self, X: Any) -> Floats:
        if vars(self).get("_foreign_members", []) is not None:
            *_, votes = self._staged_votes(X)
            return votes
        table, n_threads = self._read(X)
        return self._derived("votes", self._voting_model).scores(table.view(), n_threads).T

    def _voting_model(self) -> Model:
        """Its leaves hold their tree's weight for their top class, so one pass sums the votes."""
        trees = self._model.trees
        is_top = top_class(trees.leaf_value)[:, None] == np.arange(self.n_classes_)
        return self._model.with_leaf_values(is_top * self.estimator_weights_[trees.leaf_tree, None])

    def _staged_votes(self, X: Any) -> Iterator[Floats]:
        return (tally.result() for tally in self._tallies(self._ballots(X)))

    def _labels(self, votes: Floats) -> Array:
        return self.classes_[votes.argmax(axis=1)]

    def _probabilities(self, votes: Floats) -> Floats:
        odds = np.exp((votes - votes.max(axis=1, keepdims=True)) / self.temperature_)
        totals = odds.sum(axis=1)
        probabilities = np.column_stack([own / totals for own in odds.T])
        # Votes that differ in their last bits can round to equal probabilities.
        if np.count_nonzero(odds > 1 - 1e-12) > len(odds):
            top = votes.argmax(axis=1)
            tied = np.flatnonzero(probabilities.argmax(axis=1) != top)
            probabilities[tied, top[tied]] = np.nextafter(probabilities[tied].max(axis=1), 1)
        return probabilities

    def _margins(self, votes: Floats, n_members: int) -> Floats:
        weights = self.estimator_weights_[:n_members]
        margins = (votes - (weights.sum() - votes) / (self.n_classes_ - 1)) / abs(weights).sum()
        return margins[:, 1] - margins[:, 0] if self.n_classes_ == 2 else margins

    def _keep(self, learner: Learner, rounds: list[Round], curve: list[float]) -> None:
        super()._keep(learner, rounds, curve)
        self.temperature_ = 1.0

    def _finish(self, data: Dataset, key: int, progress: Progress) -> None:
        """Members fit their training rows too well to judge them, hence the side fits."""
        is_kernel = self.__sklearn_tags__().input_tags.pairwise  # whose columns are its rows
        if not self.calibrate or is_kernel:
            return
        n_splits = min(4, math.ceil(WANTED_ROWS / (HELD_OUT_SHARE * len(data))))
        splits = data.splitter.hold_out(HELD_OUT_SHARE, n_splits, key)
        try:
            results = [self._side_fit(data, split, key, progress) for split in splits]
        except ValueError as error:
            error.add_note("This was in a side fit on fewer rows; calibrate=False skips it.")
            raise
        if results:
            self.temperature_ = fit_temperature(*map(np.concatenate, zip(*results, strict=True)))

    def _side_fit(
        self, data: Dataset, split: Split, key: int, progress: Progress
    ) -> tuple[Floats, Ints, Floats]:
        """The votes, classes and weights of its held-out rows."""
        codes, share = data.targets[0].astype(np.intp), min(1.0, MOST_SIDE_ROWS / len(data))
        train = _thin(split.train, codes, share, key)
        sample, weight = sample_by_class(codes[split.test], math.ceil(share * len(split.test)), key)
        held_out = split.test[sample]
        learner, rounds = self._rounds(data.take(train), data.take(held_out), key)
        tally, total = self._new_tally(len(held_out)), 0.0
        # It cannot be stopped: the temperature of fewer rounds would not suit the model.
        with progress.stage("Calibrating", "side round", len(self.estimator_weights_)) as stage:
            for done in stage.follow(rounds):
                tally.add(Ballot(learner.predict_held_out(done.member), done.weight))
                total += abs(done.weight)
                stage.end_step()
                if done.is_last:
                    break
        # On few rows a perfect member may end one fit and not another, so their scales differ.
        votes = tally.result() * (abs(self.estimator_weights_).sum() / total)
        return (
            votes,
            codes[held_out],
            weight * (1 if data.weight is None else data.weight[held_out]),
        )

    def _rule(self) -> Rule:
        if self.n_classes_ < 2:
            raise one_class_error(self.classes_)
        return Rule("miss", self.n_classes_, self.learning_rate)

    def _default_depth(self, n_rows: int) -> int:
        for_classes = 2 + 2 * (self.n_classes_ - 2).bit_length()
        return min(for_classes, max(2, n_rows.bit_length() - 4))

    def _new_tally(self, n_rows: int) -> VoteTally:
        return VoteTally(n_rows, self.n_classes_)

    def _of_leaves(self, leaf_values: Floats) -> Array:
        return top_class(leaf_values)

    def _row_errors(self, combined: Floats, y: Array) -> Array:
        return combined.argmax(axis=1) != y

    def _metric(self, y: Any, predicted: Array, sample_weight: Any) -> float:
        return accuracy_score(y, predicted, sample_weight=sample_weight)


def _thin(rows: Ints, codes: Ints, share: float, key: int) -> Ints:
    """That share of each class's rows, rounded up."""
    shuffled = np.random.default_rng(key).permutation(rows)
    shuffled = shuffled[np.argsort(codes[shuffled], kind="stable")]
    counts = np.bincount(codes[rows])
    place = np.arange(len(rows)) - np.repeat(counts.cumsum() - counts, counts)
    return np.sort(shuffled[place < share * np.repeat(counts, counts)])
