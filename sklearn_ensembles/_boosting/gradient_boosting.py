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
        """The index of the leaf that each row reaches in each tree.

        Returns
        -------
        ndarray of shape (n_samples, n_estimators_, n_trees_per_iteration_)
            A regressor with one tree per round omits the last axis.
        """
        model = self._fitted_model()
        nodes = model.find_nodes(self._read(X), self.n_jobs)
        shape = (len(nodes), model.n_stages, model.trees_per_round)
        return nodes.reshape(shape[:2] if shape[2] == 1 and model.classes is None else shape)

    @property
    def estimators_(self) -> Array:
        """The trees, one row per round. Their leaf values exclude the learning rate."""
        model = self._fitted_model()

        def make() -> Array:
            trees = model.without_shrinkage()
            like = replace(model, classes_by_output=[], n_outputs=trees.trees.leaf_value.shape[1])
            estimators = as_estimators(DecisionTreeRegressor(), like, trees)
            return np.fromiter(estimators, object).reshape(model.n_stages, -1)

        return model.derived("estimators", make)

    @property
    def feature_importances_(self) -> Floats:
        """The fraction of the total split gain that comes from each column."""
        return self._fitted_model().importances()

    def _fit_on_folds(self, X: Any, like: Dataset, folds: Folds, progress: Progress) -> Any:
        """The default fit on the folds of an ensemble. `like` supplies y, weights and related rows.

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
        """The feature importances of one fold model, or of the whole model for None."""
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
                    f"scoring={self.scoring!r} cannot skip the NaN in y. Set scoring to 'loss', to "
                    "None for the score method, or to your own function."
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
        if config.rate_rise:  # a single model with the mean rate learns as much
            self.settings_["learning_rate"] = round(float(config.rates(model.n_stages).mean()), 3)
        names = model.schema.names or range(self.n_features_in_)
        self.category_pairs_ = [(names[a], names[b]) for a, b, _ in model.schema.pairs]
        if result.candidates is not None:
            self.candidates_ = result.candidates


class FixedLossBoosting(BaseGradientBoosting):
    """The base of the estimators that have no `loss` parameter. A subclass sets `loss`."""

    _constraints: ClassVar[Constraints] = {
        name: allowed for name, allowed in CONSTRAINTS.items() if name not in ("init", "scoring")
    }
    init, scoring = None, "loss"

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """Yield the result of ``predict`` after each round."""
        yield from map(self._fitted_model().predictions, self._staged_scores(X))


class GradientBoostingClassifier(StagedClassifier, BaseGradientBoosting):
    """Gradient-boosted trees for binary, multiclass and multilabel classification.

    X may hold numbers, text, categories, dates and missing values, with no preprocessing.

    By default, the fit chooses the number of rounds and the other ``"auto"`` settings by
    cross-validation, and averages the models of the folds. If you give an integer ``n_estimators``,
    ``n_iter_no_change`` or ``X_val``, it fits a *single model* instead, and ``"auto"`` stands for
    the values listed below.

    Parameters
    ----------
    loss : "log_loss", "exponential", "hinge" or Loss, default="log_loss"
        The loss to minimise. ``"exponential"`` needs two classes. ``"hinge"`` gives no
        probabilities. For a custom loss, pass an instance of
        :class:`~sklearn_ensembles.losses.Loss`.
    class_weight : dict or "balanced", default=None
        A weight for each class, which multiplies the sample weights of its rows. ``"balanced"``
        gives every class the same total weight.
    shared_trees : bool or "auto", default="auto"
        Whether the classes share trees, whose leaves then hold a value for every class. A round has
        ``ceil(sqrt(n_classes))`` shared trees instead of one tree per class. For multilabel
        targets, it has the cube root of the number of labels, rounded up. ``"auto"`` shares trees
        among four or more classes or labels, if ``loss="log_loss"`` and there is no
        ``monotonic_cst``. Binary classification ignores this parameter.
    n_estimators : int or "auto", default="auto"
        The number of boosting rounds. ``"auto"`` chooses it by cross-validation, or by early
        stopping if you give ``n_iter_no_change`` or ``X_val``.
    cv : int, splitter, list of splits, "auto" or None, default="auto"
        The cross-validation splits. ``"auto"`` and ``None`` mean 6 folds, or fewer above 100,000
        rows. An integer is the number of folds. Those folds are stratified by class, and keep
        groups and related rows together. ``n_iter_no_change`` uses only the last split.
    learning_rate : float or "auto", default="auto"
        Multiplies the leaf values of every tree. With cross-validation, ``"auto"`` rises from round
        to round. For a single model, it is 0.1.
    max_features : int, float, "sqrt", "log2", None or "auto", default="auto"
        The number of columns that each node tries; a float is a fraction of all columns. If none of
        them gives a split, the node tries the other columns. For a single model, ``"auto"`` means
        all columns.
    splitter : "best", "random" or "auto", default="auto"
        ``"best"`` tries every threshold of a column, and ``"random"`` tries one random threshold.
        For a single model, ``"auto"`` means ``"best"``.
    split_subsample : float or "auto", default="auto"
        The splits of each tree are chosen on a sample of at most about this fraction of the rows.
        Rows with larger gradients are more likely to be drawn, as in LightGBM's GOSS. Limits such
        as ``min_samples_leaf`` apply to the sample, but leaf values are computed from all rows. For
        a single model, ``"auto"`` is 1 on small tables and falls to 0.25 on large tables.
    max_leaf_nodes : int, None or "auto", default="auto"
        The maximum number of leaves per tree. With a limit, trees grow best-first; with ``None``,
        they grow level by level. ``"auto"`` means ``None`` if ``max_depth`` is set, and otherwise
        31 for a single model.
    max_depth : int, default=None
        The maximum number of splits from the root to a leaf.
    min_samples_split : int or float, default=2
        The minimum number of rows that a node needs to be split; a float is a fraction of all rows.
    min_samples_leaf : int, float or "auto", default="auto"
        The minimum number of rows in a leaf, regardless of their weights; a float is a fraction of
        all rows. For a single model, ``"auto"`` is ``n_samples // 40``, clipped to [1, 20].
    min_weight_fraction_leaf : float, default=0.0
        The minimum fraction of a round's total sample weight in a leaf. If it is above 0, splits
        are chosen by least squares on the gradients, and only the leaf values use the hessians.
    min_impurity_decrease : float, default=0.0
        The minimum gain of a split, divided by the number of training rows. The gain is twice the
        expected drop in the total loss at a learning rate of 1. For squared error, it is the drop
        in the sum of squared errors.
    ccp_alpha : float, default=0.0
        Cost-complexity pruning: a subtree is pruned if its gain per added leaf, divided by the
        number of training rows, is at most this value.
    l1_regularization : float, default=0.0
        The L1 penalty on leaf values. It shrinks each leaf's sum of gradients towards zero by this
        amount.
    l2_regularization : float or "auto", default="auto"
        The L2 penalty on leaf values. It is added to each leaf's sum of hessians. With the absolute
        error, Huber, quantile and hinge losses, both penalties affect only the choice of splits.
        For a single model, ``"auto"`` is 1 for multiclass and multilabel targets, and otherwise 0.
    max_bins : int, default=255
        The maximum number of bins per numeric column, up to 65,535.
    categorical_features : list, default="from_dtype"
        Further columns to treat as unordered categories, given as names, positions or a boolean
        mask. Text columns and unordered categorical columns always are, except for text that holds
        ISO 8601 dates.
    category_pairs : bool or "auto", default="auto"
        Whether to add target encodings of pairs of categorical columns that have over 16 categories
        each. With cross-validation, ``"auto"`` keeps the pairs if they lower the loss by 1%. For a
        single model, it means ``False``. Any ``interaction_cst`` turns the pairs off.
    monotonic_cst : list, or dict by name or position, default=None
        A monotonic constraint for each column: 1 for increasing, -1 for decreasing, and 0 for none.
        It holds for the sum of the trees, not for an ``init`` model. The target must be binary or
        multilabel, and the constraint is on the probability of the second class.
    interaction_cst : "pairwise", "no_interactions" or list of lists, default=None
        Groups of columns, by name or position. Each branch of a tree uses the columns of one group
        only. Columns that are not listed form one more group. ``"pairwise"`` allows any two columns
        per branch, and ``"no_interactions"`` only one.
    n_jobs : int, default=None
        The number of threads. ``None`` and -1 mean all available cores. The model is the same for
        any number.
    subsample : float, default=1.0
        The fraction of the rows used in each round. Each row is drawn with this probability.
    offset_column : str or int, default=None
        The name or position of a column of X that is added to the raw scores, in ``fit`` and in
        every prediction. With the log loss, give it as log odds. It is not supported for more than
        two classes. No tree splits on this column, and its values must be finite.
    init : estimator or "zero", default=None
        An initial model for boosting to correct. A clone of it is fitted on X as you pass it.
        ``"zero"`` starts from raw scores of 0, and ``None`` from the best constant.
    scoring : str, callable or None, default="loss"
        The validation metric that chooses the number of rounds and the ``"auto"`` settings:
        ``"loss"``, a scikit-learn scorer such as ``"average_precision"``, or ``None`` for the
        ``score`` method.
    n_iter_no_change : int, default=None
        Turns on early stopping: the fit ends after this many rounds without improvement on the
        validation set, and drops the rounds after the best. Passing ``X_val`` also turns it on,
        with a default patience of ``3 / learning_rate`` rounds, clipped to [10, 200].
    validation_fraction : float, default=0.1
        The fraction of the rows that ``n_iter_no_change`` sets aside as the validation set. Ignored
        if you pass ``X_val`` or set ``cv``.
    tol : float, default=0.0
        The validation loss or score must improve by more than this to count as an improvement.
    warm_start : bool, default=False
        Whether ``fit`` adds rounds to the fitted model, until it has ``n_estimators`` in total.
        ``n_estimators`` must be an integer.
    random_state : int or RandomState, default=None
        Seeds all sampling, including the choice of validation rows.
    verbose : int or bool, default=0
        Whether to show progress bars with the current loss and the time left. They need the
        ``progress`` extra.

    Attributes
    ----------
    classes_, n_classes_ : ndarray and int
        The sorted classes, and their number. For multilabel targets, both have one entry per label.
    settings_ : dict
        The values used for the learning rate and the tree parameters that can be ``"auto"``. A
        rising learning rate is reported as its mean over the rounds.
    candidates_ : list of dict
        Only after cross-validation: the settings that were compared. Each has its validation loss
        under ``"held_out_loss"``, or with a scorer its score under ``"held_out_score"``.
    category_pairs_ : list of tuples
        The pairs of columns that were target-encoded together.
    n_folds_ : int
        The number of fold models that are averaged, or 1 for a single model. The loss curves are
        means over the folds.
    n_trees_per_iteration_ : int
        The number of trees per round, summed over the fold models. Each fold model has one tree per
        round for two classes, and otherwise the number described under ``shared_trees``.
    estimators_ : ndarray of DecisionTreeRegressor
        The trees, with one row per round, built on first access. They predict their leaf values
        before the learning rate is applied. A shared tree predicts a value for every class.
    n_estimators_ : int
        The number of rounds in the model.
    train_score_ : ndarray of shape (n_estimators_,)
        The mean loss after each round, on the training rows of that round.
    validation_score_ : ndarray of shape (n_estimators_,)
        The mean validation loss after each round, if the fit had validation rows. With a scorer as
        ``scoring``, it holds the score instead. Cross-validation may keep rounds after the best
        round, and their entries repeat the best loss.
    oob_scores_, oob_improvement_ : ndarray of shape (n_estimators_,)
        Only with ``subsample < 1``: the mean loss on each round's out-of-bag rows, and how much
        that round lowered it. ``oob_score_`` is the last value of ``oob_scores_``.
    init_ : estimator or "zero"
        The fitted initial model. With ``init=None``, a dummy estimator that predicts the best
        constant.
    feature_importances_ : ndarray of shape (n_features_in_,)
        The fraction of the total split gain that comes from each column.
    max_features_ : int
        The number of columns that each node tries.
    n_outputs_ : int
        The number of columns of y.
    is_categorical_ : ndarray of shape (n_features_in_,)
        Whether each column is treated as categorical.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names of X, if they are all strings.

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
        """The accuracy.

        For multilabel targets, a row counts as correct if all of its labels that are not NaN are
        predicted correctly.
        """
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
    """Gradient-boosted trees for regression, including multi-output and quantile regression.

    X may hold numbers, text, categories, dates and missing values, with no preprocessing.

    By default, the fit chooses the number of rounds and the other ``"auto"`` settings by
    cross-validation, and averages the models of the folds. If you give an integer ``n_estimators``,
    ``n_iter_no_change`` or ``X_val``, it fits a *single model* instead, and ``"auto"`` stands for
    the values listed below.

    Parameters
    ----------
    loss : str or Loss, default="squared_error"
        The loss to minimise: ``"squared_error"``, ``"absolute_error"``, ``"huber"`` or
        ``"quantile"``; ``"poisson"``, ``"gamma"`` or ``"tweedie"``, which use a log link; or
        ``"log_loss"``, for proportions from 0 to 1. For a custom loss, pass an instance of
        :class:`~sklearn_ensembles.losses.Loss`.
    alpha : float or list of floats, default=0.9
        With ``loss="quantile"``, the quantile to predict. For a list, the predictions have one
        column per quantile, and the quantiles never cross. With ``loss="huber"``, the quantile of
        the absolute errors above which the loss is linear. Other losses ignore ``alpha``.
    power : float, default=1.5
        The power of the Tweedie loss, from 1 (Poisson) to 2 (gamma). Other losses ignore it.
    n_estimators : int or "auto", default="auto"
        The number of boosting rounds. ``"auto"`` chooses it by cross-validation, or by early
        stopping if you give ``n_iter_no_change`` or ``X_val``.
    cv : int, splitter, list of splits, "auto" or None, default="auto"
        The cross-validation splits. ``"auto"`` and ``None`` mean 6 folds, or fewer above 100,000
        rows. An integer is the number of folds. Those folds keep groups and related rows together.
        ``n_iter_no_change`` uses only the last split.
    learning_rate : float or "auto", default="auto"
        Multiplies the leaf values of every tree. With cross-validation, ``"auto"`` rises from round
        to round. For a single model, it is 0.1.
    max_features : int, float, "sqrt", "log2", None or "auto", default="auto"
        The number of columns that each node tries; a float is a fraction of all columns. If none of
        them gives a split, the node tries the other columns. For a single model, ``"auto"`` means
        all columns.
    splitter : "best", "random" or "auto", default="auto"
        ``"best"`` tries every threshold of a column, and ``"random"`` tries one random threshold.
        For a single model, ``"auto"`` means ``"best"``.
    split_subsample : float or "auto", default="auto"
        The splits of each tree are chosen on a sample of at most about this fraction of the rows.
        Rows with larger gradients are more likely to be drawn, as in LightGBM's GOSS. Limits such
        as ``min_samples_leaf`` apply to the sample, but leaf values are computed from all rows. For
        a single model, ``"auto"`` is 1 on small tables and falls to 0.25 on large tables.
    max_leaf_nodes : int, None or "auto", default="auto"
        The maximum number of leaves per tree. With a limit, trees grow best-first; with ``None``,
        they grow level by level. ``"auto"`` means ``None`` if ``max_depth`` is set, and otherwise
        31 for a single model.
    max_depth : int, default=None
        The maximum number of splits from the root to a leaf.
    min_samples_split : int or float, default=2
        The minimum number of rows that a node needs to be split; a float is a fraction of all rows.
    min_samples_leaf : int, float or "auto", default="auto"
        The minimum number of rows in a leaf, regardless of their weights; a float is a fraction of
        all rows. For a single model, ``"auto"`` is ``n_samples // 40``, clipped to [1, 20].
    min_weight_fraction_leaf : float, default=0.0
        The minimum fraction of a round's total sample weight in a leaf. If it is above 0, splits
        are chosen by least squares on the gradients, and only the leaf values use the hessians.
    min_impurity_decrease : float, default=0.0
        The minimum gain of a split, divided by the number of training rows. The gain is twice the
        expected drop in the total loss at a learning rate of 1. For squared error, it is the drop
        in the sum of squared errors.
    ccp_alpha : float, default=0.0
        Cost-complexity pruning: a subtree is pruned if its gain per added leaf, divided by the
        number of training rows, is at most this value.
    l1_regularization : float, default=0.0
        The L1 penalty on leaf values. It shrinks each leaf's sum of gradients towards zero by this
        amount.
    l2_regularization : float or "auto", default="auto"
        The L2 penalty on leaf values. It is added to each leaf's sum of hessians. With the absolute
        error, Huber and quantile losses, both penalties affect only the choice of splits. For a
        single model, ``"auto"`` is 0.
    max_bins : int, default=255
        The maximum number of bins per numeric column, up to 65,535.
    categorical_features : list, default="from_dtype"
        Further columns to treat as unordered categories, given as names, positions or a boolean
        mask. Text columns and unordered categorical columns always are, except for text that holds
        ISO 8601 dates.
    category_pairs : bool or "auto", default="auto"
        Whether to add target encodings of pairs of categorical columns that have over 16 categories
        each. With cross-validation, ``"auto"`` keeps the pairs if they lower the loss by 1%. For a
        single model, it means ``False``. Any ``interaction_cst`` turns the pairs off.
    monotonic_cst : list, or dict by name or position, default=None
        A monotonic constraint for each column: 1 for increasing, -1 for decreasing, and 0 for none.
        It holds for the sum of the trees, not for an ``init`` model.
    interaction_cst : "pairwise", "no_interactions" or list of lists, default=None
        Groups of columns, by name or position. Each branch of a tree uses the columns of one group
        only. Columns that are not listed form one more group. ``"pairwise"`` allows any two columns
        per branch, and ``"no_interactions"`` only one.
    n_jobs : int, default=None
        The number of threads. ``None`` and -1 mean all available cores. The model is the same for
        any number.
    subsample : float, default=1.0
        The fraction of the rows used in each round. Each row is drawn with this probability.
    offset_column : str or int, default=None
        The name or position of a column of X that is added to the raw scores, in ``fit`` and in
        every prediction. With a log link, this is typically the logarithm of the exposure. No tree
        splits on this column, and its values must be finite.
    init : estimator or "zero", default=None
        An initial model for boosting to correct. A clone of it is fitted on X as you pass it.
        ``"zero"`` starts from raw scores of 0, and ``None`` from the best constant.
    scoring : str, callable or None, default="loss"
        The validation metric that chooses the number of rounds and the ``"auto"`` settings:
        ``"loss"``, a scikit-learn scorer such as ``"r2"``, or ``None`` for the ``score`` method.
    n_iter_no_change : int, default=None
        Turns on early stopping: the fit ends after this many rounds without improvement on the
        validation set, and drops the rounds after the best. Passing ``X_val`` also turns it on,
        with a default patience of ``3 / learning_rate`` rounds, clipped to [10, 200].
    validation_fraction : float, default=0.1
        The fraction of the rows that ``n_iter_no_change`` sets aside as the validation set. Ignored
        if you pass ``X_val`` or set ``cv``.
    tol : float, default=0.0
        The validation loss or score must improve by more than this to count as an improvement.
    warm_start : bool, default=False
        Whether ``fit`` adds rounds to the fitted model, until it has ``n_estimators`` in total.
        ``n_estimators`` must be an integer.
    random_state : int or RandomState, default=None
        Seeds all sampling, including the choice of validation rows.
    verbose : int or bool, default=0
        Whether to show progress bars with the current loss and the time left. They need the
        ``progress`` extra.

    Attributes
    ----------
    settings_ : dict
        The values used for the learning rate and the tree parameters that can be ``"auto"``. A
        rising learning rate is reported as its mean over the rounds.
    candidates_ : list of dict
        Only after cross-validation: the settings that were compared. Each has its validation loss
        under ``"held_out_loss"``, or with a scorer its score under ``"held_out_score"``.
    category_pairs_ : list of tuples
        The pairs of columns that were target-encoded together.
    n_folds_ : int
        The number of fold models that are averaged, or 1 for a single model. The loss curves are
        means over the folds.
    n_trees_per_iteration_ : int
        The number of trees per round, summed over the fold models. Each fold model has one tree per
        output and quantile, except that cross-validated quantiles of one output share their trees.
    estimators_ : ndarray of DecisionTreeRegressor
        The trees, with one row per round, built on first access. They predict their leaf values
        before the learning rate is applied.
    n_estimators_ : int
        The number of rounds in the model.
    train_score_ : ndarray of shape (n_estimators_,)
        The mean loss after each round, on the training rows of that round.
    validation_score_ : ndarray of shape (n_estimators_,)
        The mean validation loss after each round, if the fit had validation rows. With a scorer as
        ``scoring``, it holds the score instead. Cross-validation may keep rounds after the best
        round, and their entries repeat the best loss.
    oob_scores_, oob_improvement_ : ndarray of shape (n_estimators_,)
        Only with ``subsample < 1``: the mean loss on each round's out-of-bag rows, and how much
        that round lowered it. ``oob_score_`` is the last value of ``oob_scores_``.
    init_ : estimator or "zero"
        The fitted initial model. With ``init=None``, a dummy estimator that predicts the best
        constant.
    feature_importances_ : ndarray of shape (n_features_in_,)
        The fraction of the total split gain that comes from each column.
    max_features_ : int
        The number of columns that each node tries.
    n_outputs_ : int
        The number of columns of y.
    is_categorical_ : ndarray of shape (n_features_in_,)
        Whether each column is treated as categorical.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names of X, if they are all strings.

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
