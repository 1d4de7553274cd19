"""The gradient boosting estimators with our own trees."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags

from .._core.types import Array, Floats, Ints
from .._data.constraints import INPUT_CONSTRAINTS, TREE_CONSTRAINTS, resolve_columns
from .._data.dataset import Dataset, check_outputs
from .._data.held_out import CV
from .._data.offset import Offset
from .._data.targets import as_floats, read_y
from .._estimator import StagedClassifier
from .._model.model import Model
from .._model.tree_models import BoostedTrees
from .._runtime.environment import count_threads
from .._runtime.parameters import (
    BOOLEAN,
    COLLECTION,
    N_JOBS,
    Constraints,
    config_from,
    instance,
    integer,
    number,
    store_parameters,
)
from .._runtime.progress import Progress
from .._trees.estimators import DecisionTreeRegressor, as_estimators
from ..losses._base import Loss
from .auto import chosen_settings
from .base import (
    CLASS_LOSS_CONSTRAINTS,
    REGRESSION_LOSS_CONSTRAINTS,
    ROUND_CONSTRAINTS,
    BaseBoosting,
    BoostingRegressor,
)
from .booster import BoostedModel, BoostingResult, Watcher
from .config import TreeBoostingConfig
from .folds import Folds
from .learner import cross_validate, train_trees
from .scoring import SCORER, scorer_on

CONSTRAINTS: Constraints = {
    **INPUT_CONSTRAINTS,
    **TREE_CONSTRAINTS,
    **ROUND_CONSTRAINTS,
    "n_estimators": ["auto", integer(1)],
    "cv": CV,
    "learning_rate": ["auto", number("[0, inf)")],
    "max_features": ["auto", *TREE_CONSTRAINTS["max_features"]],
    "splitter": ["auto", "best", "random"],
    "split_subsample": ["auto", number("(0, 1]")],
    "max_leaf_nodes": ["auto", *TREE_CONSTRAINTS["max_leaf_nodes"]],
    "min_samples_leaf": ["auto", *TREE_CONSTRAINTS["min_samples_leaf"]],
    "l1_regularization": [number("[0, inf)")],
    "l2_regularization": ["auto", number("[0, inf)")],
    "category_pairs": ["auto", BOOLEAN],
    "interaction_cst": [None, "pairwise", "no_interactions", COLLECTION],
    "n_jobs": N_JOBS,
    "offset_column": [None, instance("a column's name", str), integer(0)],
    "scoring": ["loss", None, *SCORER],
}


class BaseGradientBoosting(BaseBoosting):
    _reads_cells = True
    _train = staticmethod(train_trees)

    def apply(self, X: Any) -> Ints:
        """The node that each row ends in, in each tree.

        Returns
        -------
        ndarray of shape (n_samples, n_estimators_, n_trees_per_iteration_)
            Without the last axis if a regressor has one tree per round.
        """
        model = self._fitted_model()
        nodes = model.find_nodes(self._read(X), self.n_jobs)
        shape = (len(nodes), model.n_stages, model.trees_per_round)
        return nodes.reshape(shape[:2] if shape[2] == 1 and model.classes is None else shape)

    @property
    def estimators_(self) -> Array:
        """The trees, with shape (n_estimators_, n_trees_per_iteration_), before shrinkage."""
        model = self._fitted_model()

        def make() -> Array:
            trees = model.without_shrinkage()
            like = replace(model, classes_by_output=[], n_outputs=trees.trees.leaf_value.shape[1])
            estimators = as_estimators(DecisionTreeRegressor(), like, trees)
            return np.fromiter(estimators, object).reshape(model.n_stages, -1)

        return model.derived("estimators", make)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the gain of all splits."""
        return self._fitted_model().importances()

    def _fit_on_folds(self, X: Any, like: Dataset, folds: Folds, progress: Progress) -> Any:
        """The default fit, on other columns of these rows, and on folds that an ensemble shares.

        Returns the out-of-fold predictions or probabilities, or None without folds.
        """
        data = self._reader().read(X, like.y, like.weight)
        data = replace(data, related=like.related, is_in_time_order=like.is_in_time_order)
        result, raw = cross_validate(self._config(data, None), data, folds, Watcher(progress))
        self._assign(result)
        if raw is None:
            return None
        return (self._model.predictions if data.classes is None else self._model.probabilities)(raw)

    def _importances_in(self, fold: int | None) -> Floats:
        """Of the trees of one of the averaged folds, or else of all trees."""
        model, n_folds = self._model, self.n_folds_
        if fold is None or n_folds == 1:
            return model.importances()
        of_round = np.arange(n_folds).repeat(model.trees_per_round // n_folds)
        trees = np.flatnonzero(np.tile(of_round, model.n_stages) == fold)
        own = replace(model.sum, trees=model.sum.trees.take(trees, model.sum.features))
        return model.schema.by_users_column(own.importances())

    def _config(self, data: Any, earlier: BoostedModel | None) -> TreeBoostingConfig:
        parameters = self._parameters(data, earlier)
        if self.scoring != "loss":
            if isinstance(self.scoring, str) and np.isnan(data.targets).any():
                raise ValueError(
                    f"scoring={self.scoring!r} cannot skip the NaN in y. Use 'loss', None for the "
                    "score method, or a function of your own."
                )
            parameters["scorer"] = partial(scorer_on, self, parameters["objective"].link)
        offset, n_threads = self._offset(data, earlier), count_threads(self.n_jobs)
        return config_from(TreeBoostingConfig, parameters, offset=offset, n_threads=n_threads)

    def _offset(self, data: Dataset, earlier: Any) -> Offset | None:
        offset = None if self.offset_column is None else Offset.learn(self.offset_column, data)
        if earlier and (earlier.offset and earlier.offset.column) != (offset and offset.column):
            raise ValueError(
                "warm_start cannot change offset_column. Set warm_start=False to refit."
            )
        if offset and hasattr(self.init, "fit"):
            raise ValueError(
                "An estimator as init would count the offset a second time. Set init=None, or add "
                "that estimator's raw scores to the offset column."
            )
        if offset and data.classes is not None and len(data.classes) > 2:
            raise ValueError(
                f"offset_column is for two classes, but y has {len(data.classes)}. Adding the same "
                "number to every class would change nothing."
            )
        return offset

    def _assign(self, result: BoostingResult) -> None:
        super()._assign(result)
        model, config = result.model, result.config
        assert isinstance(model, BoostedTrees)
        assert isinstance(config, TreeBoostingConfig)
        self.n_folds_, self.n_trees_per_iteration_ = result.n_folds, model.trees_per_round
        self.max_features_ = resolve_columns(config.max_features, self.n_features_in_)
        self.settings_ = chosen_settings(config)
        if config.rate_rise:  # one model gets as far with the mean
            self.settings_["learning_rate"] = round(float(config.rates(model.n_stages).mean()), 3)
        names = model.schema.names or range(self.n_features_in_)
        self.category_pairs_ = [(names[a], names[b]) for a, b, _ in model.schema.pairs]
        if result.candidates is not None:
            self.candidates_ = result.candidates


class FixedLossBoosting(BaseGradientBoosting):
    """For a job that has one loss. A subclass names it in `loss`."""

    _constraints: ClassVar[Constraints] = {
        name: allowed for name, allowed in CONSTRAINTS.items() if name not in ("init", "scoring")
    }
    init, scoring = None, "loss"

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """``predict`` after each round."""
        yield from map(self._fitted_model().predictions, self._staged_scores(X))


class GradientBoostingClassifier(StagedClassifier, BaseGradientBoosting):
    """Gradient-boosted trees for classification, on tables as they are.

    y holds one class per row, or is a matrix of 0 and 1 with a column per label.

    Parameters
    ----------
    loss : "log_loss", "exponential", "hinge" or Loss, default="log_loss"
        ``"exponential"`` is for two classes. ``"hinge"`` gives no probabilities.
    class_weight : dict or "balanced", default=None
        A factor on the weights of each label's rows. ``"balanced"`` evens out their totals.
    shared_trees : bool or "auto", default="auto"
        Whether each tree has a step for every class in its leaves. A round then has the square root
        of the number of classes in trees, rounded up, in place of one per class. ``"auto"`` does
        that for four classes or more, with ``loss="log_loss"``. Two classes ignore it. Several
        labels share trees in the same way, with the cube root of their number.
    n_estimators : int or "auto", default="auto"
        The number of rounds. ``"auto"`` finds it by cross-validation, chooses the other settings
        that are on ``"auto"``, and averages the fold models. An integer, ``n_iter_no_change`` or
        ``X_val`` means one plain model, for which ``"auto"`` has the values given below.
    cv : int, splitter, list of splits, "auto" or None, default="auto"
        How rows are held out. A number gives that many folds, which spread the classes and keep
        groups or related rows together. ``n_iter_no_change`` uses the last split.
    learning_rate : float or "auto", default="auto"
        Each tree's step is multiplied by this. In a search, ``"auto"`` rises from round to round.
        Plain: 0.1.
    max_features : int, float, "sqrt", "log2", None or "auto", default="auto"
        How many columns each node tries, or what share. If none of them gives a split, it tries
        the others. Plain: all.
    splitter : "best", "random" or "auto", default="auto"
        Whether a node tries every threshold of a column, or one at random. Plain: ``"best"``.
    split_subsample : float or "auto", default="auto"
        Each tree's splits are chosen on at most about this share of the rows, drawn by the size
        of their gradients. The limits on splits apply to that sample. Leaf values come from all
        rows. Plain: 1 for small tables, and down to 0.25 for large ones.
    max_leaf_nodes : int, None or "auto", default="auto"
        The most leaves per tree, which then grows best-first. With ``None`` it grows level by
        level, and ``"auto"`` is that if ``max_depth`` is set. Plain: 31.
    max_depth : int, default=None
        The most splits on the way to a leaf.
    min_samples_split : int or float, default=2
        The fewest rows in a node that is split; a float is a share of all rows.
    min_samples_leaf : int, float or "auto", default="auto"
        The fewest rows in a leaf, whatever their weights; a float is a share of all rows. Plain: a
        fortieth of the rows, from 1 to 20.
    min_weight_fraction_leaf : float, default=0.0
        The least share of a round's weight in a leaf. If set, splits are chosen by least squares
        on the gradients, and only the leaves take second-order steps.
    min_impurity_decrease : float, default=0.0
        The least gain of a split, per training row. A gain is twice the drop in loss that a full
        step is expected to bring: for squared error, the drop in the sum of squared errors.
    ccp_alpha : float, default=0.0
        Prunes the subtrees that gain no more than this per added leaf and training row.
    l1_regularization : float, default=0.0
        Shrinks each leaf's sum of gradients towards zero by this much.
    l2_regularization : float or "auto", default="auto"
        Is added to each leaf's sum of hessians. For the losses that are not smooth, both
        penalties act on the choice of splits only. Plain: 1 for more than two classes or for
        several labels, else 0.
    max_bins : int, default=255
        The most bins for the values of a numeric feature, up to 65,535.
    categorical_features : list, default="from_dtype"
        Columns to treat as categories without an order: names, positions or a mask. Text and
        unordered category columns are anyway, except for dates in ISO 8601.
    category_pairs : bool or "auto", default="auto"
        Whether to add target statistics of pairs of large category columns. Plain: no. There are
        none with ``interaction_cst``.
    monotonic_cst : list, or dict by name or position, default=None
        1 makes the trees' sum never fall as a column rises, -1 never rise, 0 leaves it free. A
        classifier must have two classes; the constraint is on the second.
    interaction_cst : "pairwise", "no_interactions" or list of lists, default=None
        The groups of columns, by name or position, that may share a branch. Those not listed form
        one more group. ``"pairwise"`` allows any two columns.
    n_jobs : int, default=None
        The number of threads. ``None`` and -1 mean the cores that are available. It never changes
        the result.
    subsample : float, default=1.0
        The chance of each row to be used in a round.
    offset_column : str or int, default=None
        The name or position of a column of X that is added to the raw scores, such as the
        logarithm of an exposure. No tree splits on it, and it must be finite.
    init : estimator or "zero", default=None
        A first model, which the rounds correct; a copy of it is fitted on X as you give it. By
        default, boosting starts from the best constant.
    scoring : str, callable or None, default="loss"
        A scikit-learn scorer, such as ``"average_precision"`` or ``"r2"``, by which held-out rows
        choose the rounds and the settings. ``None`` means the ``score`` method.
    n_iter_no_change : int, default=None
        Stop after this many rounds without improvement on held-out rows, and drop the rounds after
        the best. If only ``X_val`` is given, it is ``3 / learning_rate``, from 10 to 200.
    validation_fraction : float, default=0.1
        The share of rows to hold out, if ``n_iter_no_change`` is set and nothing else says which.
    tol : float, default=0.0
        The least drop in held-out loss that counts as improvement, if any rows are held out.
    warm_start : bool, default=False
        Add rounds to the fitted model until it has ``n_estimators``, which must be an integer.
    random_state : int or RandomState, default=None
        Seeds all sampling, and the choice of held-out rows.
    verbose : int or bool, default=0
        Show progress bars with the current loss and the time left. It needs the ``progress``
        extra.

    Attributes
    ----------
    classes_, n_classes_ : ndarray and int
        The sorted classes, and their number. For several labels, both have an entry for each.
    settings_ : dict
        The values that the parameters of the trees had in place of ``"auto"``. A learning rate
        that rose is given as its mean.
    candidates_ : list of dict
        After a search: the settings that were tried, each with its ``held_out_loss``, or its
        ``held_out_score``.
    category_pairs_ : list of tuples
        The pairs of columns that have target statistics.
    n_folds_ : int
        The number of models that are averaged. Loss curves are their means.
    n_trees_per_iteration_ : int
        The trees of one round, in all of those models. Each has one per output, one for two
        classes, and for more classes as many as ``shared_trees`` says.
    estimators_ : ndarray of DecisionTreeRegressor
        The trees, a row per round, made on demand. They predict steps before shrinkage; a shared
        tree predicts one for every class.
    n_estimators_ : int
        The number of rounds kept.
    train_score_ : ndarray of shape (n_estimators_,)
        The mean loss after each round, on the rows that it used.
    validation_score_ : ndarray of shape (n_estimators_,)
        The same on held-out rows, if there are any. With a scorer as ``scoring``, their score.
        Where the default fit keeps rounds past the best, they repeat its loss.
    oob_scores_, oob_improvement_ : ndarray of shape (n_estimators_,)
        If rows are sampled: the mean loss on the rows that each round left out, and its drop in
        that round. ``oob_score_`` is the last of ``oob_scores_``.
    init_ : estimator or "zero"
        What gives the first predictions.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the gain of all splits.
    max_features_ : int
        The number of columns that each node tries.
    n_outputs_ : int
        The number of columns of y.
    is_categorical_ : ndarray of shape (n_features_in_,)
        Which columns are treated as categories.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are text.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ensembles import GradientBoostingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> GradientBoostingClassifier(random_state=0).fit(X, y).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    _constraints: ClassVar[Constraints] = {
        **CLASS_LOSS_CONSTRAINTS,
        **CONSTRAINTS,
        "shared_trees": ["auto", BOOLEAN],
    }

    def __init__(
        self,
        *,
        loss: str | Loss = "log_loss",
        class_weight: Any = None,
        shared_trees: bool | str = "auto",
        n_estimators: int | str = "auto",
        cv: Any = "auto",
        learning_rate: float | str = "auto",
        subsample: float = 1.0,
        max_features: float | str | None = "auto",
        splitter: str = "auto",
        split_subsample: float | str = "auto",
        max_leaf_nodes: int | str | None = "auto",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = "auto",
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        l1_regularization: float = 0.0,
        l2_regularization: float | str = "auto",
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        category_pairs: bool | str = "auto",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        offset_column: str | int | None = None,
        init: Any = None,
        scoring: Any = "loss",
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 0.0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. With several labels, a row is right if all that are not NaN are."""
        predicted = self.predict(X)
        if predicted.ndim > 1:
            labels = as_floats(read_y(y, len(predicted), "y", True), "y").reshape(
                len(predicted), -1
            )
            check_outputs(labels.shape[1], self._model, "y")
            y = np.where(np.isnan(labels), predicted, labels)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def _set_model(self, model: Model) -> None:
        super()._set_model(model)
        # scikit-learn's tools take a list of classes to mean that probabilities come as a list.
        self.classes_ = np.asarray(self.classes_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class GradientBoostingRegressor(BoostingRegressor, BaseGradientBoosting):
    """Gradient-boosted trees for regression, with one output or several, on tables as they are.

    Parameters
    ----------
    loss : str or Loss, default="squared_error"
        ``"squared_error"``, ``"absolute_error"``, ``"huber"``, ``"quantile"``; with a log link
        ``"poisson"``, ``"gamma"`` or ``"tweedie"``; or ``"log_loss"`` for shares from 0 to 1.
    alpha : float or list of floats, default=0.9
        The quantile to predict. With a list, predictions have a column for each, and they never
        cross. For ``"huber"``, the quantile of the absolute errors past which the loss is linear.
        Other losses ignore it.
    power : float, default=1.5
        The power of ``"tweedie"``, from 1 (Poisson) to 2 (gamma). Other losses ignore it.
    n_estimators : int or "auto", default="auto"
        The number of rounds. ``"auto"`` finds it by cross-validation, chooses the other settings
        that are on ``"auto"``, and averages the fold models. An integer, ``n_iter_no_change`` or
        ``X_val`` means one plain model, for which ``"auto"`` has the values given below.
    cv : int, splitter, list of splits, "auto" or None, default="auto"
        How rows are held out. A number gives that many folds, which spread the classes and keep
        groups or related rows together. ``n_iter_no_change`` uses the last split.
    learning_rate : float or "auto", default="auto"
        Each tree's step is multiplied by this. In a search, ``"auto"`` rises from round to round.
        Plain: 0.1.
    max_features : int, float, "sqrt", "log2", None or "auto", default="auto"
        How many columns each node tries, or what share. If none of them gives a split, it tries
        the others. Plain: all.
    splitter : "best", "random" or "auto", default="auto"
        Whether a node tries every threshold of a column, or one at random. Plain: ``"best"``.
    split_subsample : float or "auto", default="auto"
        Each tree's splits are chosen on at most about this share of the rows, drawn by the size
        of their gradients. The limits on splits apply to that sample. Leaf values come from all
        rows. Plain: 1 for small tables, and down to 0.25 for large ones.
    max_leaf_nodes : int, None or "auto", default="auto"
        The most leaves per tree, which then grows best-first. With ``None`` it grows level by
        level, and ``"auto"`` is that if ``max_depth`` is set. Plain: 31.
    max_depth : int, default=None
        The most splits on the way to a leaf.
    min_samples_split : int or float, default=2
        The fewest rows in a node that is split; a float is a share of all rows.
    min_samples_leaf : int, float or "auto", default="auto"
        The fewest rows in a leaf, whatever their weights; a float is a share of all rows. Plain: a
        fortieth of the rows, from 1 to 20.
    min_weight_fraction_leaf : float, default=0.0
        The least share of a round's weight in a leaf. If set, splits are chosen by least squares
        on the gradients, and only the leaves take second-order steps.
    min_impurity_decrease : float, default=0.0
        The least gain of a split, per training row. A gain is twice the drop in loss that a full
        step is expected to bring: for squared error, the drop in the sum of squared errors.
    ccp_alpha : float, default=0.0
        Prunes the subtrees that gain no more than this per added leaf and training row.
    l1_regularization : float, default=0.0
        Shrinks each leaf's sum of gradients towards zero by this much.
    l2_regularization : float or "auto", default="auto"
        Is added to each leaf's sum of hessians. For the losses that are not smooth, both
        penalties act on the choice of splits only. Plain: 1 for more than two classes or for
        several labels, else 0.
    max_bins : int, default=255
        The most bins for the values of a numeric feature, up to 65,535.
    categorical_features : list, default="from_dtype"
        Columns to treat as categories without an order: names, positions or a mask. Text and
        unordered category columns are anyway, except for dates in ISO 8601.
    category_pairs : bool or "auto", default="auto"
        Whether to add target statistics of pairs of large category columns. Plain: no. There are
        none with ``interaction_cst``.
    monotonic_cst : list, or dict by name or position, default=None
        1 makes the trees' sum never fall as a column rises, -1 never rise, 0 leaves it free. A
        classifier must have two classes; the constraint is on the second.
    interaction_cst : "pairwise", "no_interactions" or list of lists, default=None
        The groups of columns, by name or position, that may share a branch. Those not listed form
        one more group. ``"pairwise"`` allows any two columns.
    n_jobs : int, default=None
        The number of threads. ``None`` and -1 mean the cores that are available. It never changes
        the result.
    subsample : float, default=1.0
        The chance of each row to be used in a round.
    offset_column : str or int, default=None
        The name or position of a column of X that is added to the raw scores, such as the
        logarithm of an exposure. No tree splits on it, and it must be finite.
    init : estimator or "zero", default=None
        A first model, which the rounds correct; a copy of it is fitted on X as you give it. By
        default, boosting starts from the best constant.
    scoring : str, callable or None, default="loss"
        A scikit-learn scorer, such as ``"average_precision"`` or ``"r2"``, by which held-out rows
        choose the rounds and the settings. ``None`` means the ``score`` method.
    n_iter_no_change : int, default=None
        Stop after this many rounds without improvement on held-out rows, and drop the rounds after
        the best. If only ``X_val`` is given, it is ``3 / learning_rate``, from 10 to 200.
    validation_fraction : float, default=0.1
        The share of rows to hold out, if ``n_iter_no_change`` is set and nothing else says which.
    tol : float, default=0.0
        The least drop in held-out loss that counts as improvement, if any rows are held out.
    warm_start : bool, default=False
        Add rounds to the fitted model until it has ``n_estimators``, which must be an integer.
    random_state : int or RandomState, default=None
        Seeds all sampling, and the choice of held-out rows.
    verbose : int or bool, default=0
        Show progress bars with the current loss and the time left. It needs the ``progress``
        extra.

    Attributes
    ----------
    settings_ : dict
        The values that the parameters of the trees had in place of ``"auto"``. A learning rate
        that rose is given as its mean.
    candidates_ : list of dict
        After a search: the settings that were tried, each with its ``held_out_loss``, or its
        ``held_out_score``.
    category_pairs_ : list of tuples
        The pairs of columns that have target statistics.
    n_folds_ : int
        The number of models that are averaged. Loss curves are their means.
    n_trees_per_iteration_ : int
        The trees of one round, in all of those models. Each has one per output, one for two
        classes, and for more classes as many as ``shared_trees`` says.
    estimators_ : ndarray of DecisionTreeRegressor
        The trees, a row per round, made on demand. They predict steps before shrinkage; a shared
        tree predicts one for every class.
    n_estimators_ : int
        The number of rounds kept.
    train_score_ : ndarray of shape (n_estimators_,)
        The mean loss after each round, on the rows that it used.
    validation_score_ : ndarray of shape (n_estimators_,)
        The same on held-out rows, if there are any. With a scorer as ``scoring``, their score.
        Where the default fit keeps rounds past the best, they repeat its loss.
    oob_scores_, oob_improvement_ : ndarray of shape (n_estimators_,)
        If rows are sampled: the mean loss on the rows that each round left out, and its drop in
        that round. ``oob_score_`` is the last of ``oob_scores_``.
    init_ : estimator or "zero"
        What gives the first predictions.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the gain of all splits.
    max_features_ : int
        The number of columns that each node tries.
    n_outputs_ : int
        The number of columns of y.
    is_categorical_ : ndarray of shape (n_features_in_,)
        Which columns are treated as categories.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are text.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_ensembles import GradientBoostingRegressor
    >>> X = pd.DataFrame({"city": ["Lyon", "Oslo"] * 20, "rooms": [1, 1, 3, None] * 10})
    >>> model = GradientBoostingRegressor(random_state=0).fit(X, [500, 900, 800, 1400] * 10)
    >>> model.predict(X.head(4)).round()
    array([ 500.,  900.,  800., 1400.])
    """

    _constraints: ClassVar[Constraints] = {**REGRESSION_LOSS_CONSTRAINTS, **CONSTRAINTS}

    def __init__(
        self,
        *,
        loss: str | Loss = "squared_error",
        alpha: float | Sequence[float] = 0.9,
        power: float = 1.5,
        n_estimators: int | str = "auto",
        cv: Any = "auto",
        learning_rate: float | str = "auto",
        subsample: float = 1.0,
        max_features: float | str | None = "auto",
        splitter: str = "auto",
        split_subsample: float | str = "auto",
        max_leaf_nodes: int | str | None = "auto",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = "auto",
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        l1_regularization: float = 0.0,
        l2_regularization: float | str = "auto",
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        category_pairs: bool | str = "auto",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        offset_column: str | int | None = None,
        init: Any = None,
        scoring: Any = "loss",
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 0.0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())
