"""Gradient boosting for learning to rank."""

from dataclasses import replace
from typing import Any, ClassVar, Self

from .._core.types import Floats
from .._data.queries import QueryReader, read_queries, read_relevance
from .._data.targets import read_weights, read_y
from .._runtime.parameters import store_parameters
from ..losses._ranking import GradeLoss, mean_ndcg, ranking_loss
from .base import Monitor
from .booster import BoostedModel, BoostingResult
from .config import TreeBoostingConfig
from .gradient_boosting import FixedLossBoosting


class GradientBoostingRanker(FixedLossBoosting):
    """Gradient-boosted trees for learning to rank: they order the rows of each query by relevance.

    With graded relevance, the loss is the squared error within each query. With binary relevance,
    such as clicks, it is the cross entropy of a softmax over each query.

    The parameters and attributes work as in :class:`GradientBoostingRegressor`, which describes
    each in full.

    Parameters
    ----------
    n_estimators : int or "auto", default="auto"
        The number of boosting rounds. ``"auto"`` chooses it and the other ``"auto"`` settings by
        cross-validation, and averages the models of the folds.
    cv : int, splitter, list of splits, "auto" or None, default="auto"
        The cross-validation splits. Queries are kept whole, unless you give your own splitter or
        splits.
    subsample : float, default=1.0
        The fraction of the queries used in each round. Each query is drawn with this probability.
    monotonic_cst : list, or dict by name or position, default=None
        A monotonic constraint on the score for each column: 1 for increasing, -1 for decreasing,
        and 0 for none.
    offset_column : str or int, default=None
        A column of X that is added to the scores, such as the scores of an earlier ranker.
    learning_rate, max_features, splitter, max_leaf_nodes, min_samples_leaf : default="auto"
        The learning rate, and the shape of the trees.
    split_subsample : float or "auto", default="auto"
        The fraction of the rows on which the splits of each tree are chosen.
    l2_regularization, category_pairs : default="auto"
        The L2 penalty on leaf values, and whether to target-encode pairs of categorical columns.
    max_depth, min_samples_split, min_weight_fraction_leaf, min_impurity_decrease : optional
        Further limits on the size of the trees.
    ccp_alpha, l1_regularization : float, default=0.0
        Cost-complexity pruning, and the L1 penalty on leaf values.
    max_bins, categorical_features, interaction_cst : optional
        The number of bins, the categorical columns, and the interaction constraints.
    n_iter_no_change, validation_fraction, tol : optional
        Early stopping of a single model.
    warm_start, n_jobs, random_state, verbose : optional
        Whether to add rounds to a fitted model, the number of threads, the seed, and progress bars.

    Attributes
    ----------
    loss_ : "squared_error" or "softmax"
        The loss that was chosen for y. A warm start keeps it.
    train_score_, validation_score_, oob_scores_ : ndarray of shape (n_estimators_,)
        The mean loss after each round. Early stopping uses the loss, because the NDCG is too noisy.
    settings_, candidates_, category_pairs_, n_folds_, n_estimators_ : various
        The settings that the fit compared and chose.
    estimators_, n_trees_per_iteration_, feature_importances_ : various
        The trees, their number per round, and each column's fraction of the total split gain.
    n_features_in_, feature_names_in_, is_categorical_ : various
        The number of columns of X, their names, and which are categorical.

    Examples
    --------
    >>> from sklearn_ensembles import GradientBoostingRanker
    >>> X = [["advert"], ["manual"], ["forum"]] * 30
    >>> relevance, queries = [0, 2, 1] * 30, [row // 3 for row in range(90)]
    >>> ranker = GradientBoostingRanker(random_state=0).fit(X, relevance, groups=queries)
    >>> (-ranker.predict(X[:3])).argsort()
    array([1, 2, 0])
    """

    # Under metadata routing, these are requested by default.
    __metadata_request__fit: ClassVar = {"groups_val": True}
    __metadata_request__score: ClassVar = {"groups": True}
    loss = "ranking"
    _reader_class = QueryReader

    def __init__(
        self,
        *,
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
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 0.0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        monitor: Monitor | None = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        groups_val: Any = None,
    ) -> Self:
        """Fit the model. If the fit fails, the estimator is left unchanged.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            One row for each pair of a query and an item, in any order.
        y : array-like of shape (n_samples,)
            The relevance of each row, from 0 (irrelevant) to 31: clicks as 0 and 1, or grades.
        sample_weight : array-like of shape (n_samples,), default=None
            Relative weights. Rows of weight zero are ignored. To weight a query, give all of its
            rows that weight.
        monitor : callable, default=None
            Called after each round as ``monitor(round, estimator, info)``, with rounds counted from
            0. If it returns true, the fit ends. ``estimator`` does not hold the new rounds yet.
            ``info`` is a dict with one key, ``"losses"``. Its value is a named tuple of the mean
            losses after the round, with these fields:

            - ``in_bag``: the loss on the round's training rows.
            - ``out_of_bag``: the loss on the rows that ``subsample`` left out, or NaN if there are
              none.
            - ``out_of_bag_drop``: how much the round lowered the loss on those rows, or NaN.
            - ``validation``: the validation loss, or NaN without validation rows.
            - ``criteria``: a tuple of the values that early stopping minimises. It holds only the
              validation loss.

            With cross-validation, the losses are means over the folds, and the monitor is called
            only for the final model, not while settings are compared.
        groups : array-like of shape (n_samples,)
            The query id of each row, of any type. Required.
        X_val, y_val, sample_weight_val, groups_val : like X, y, sample_weight, groups, default=None
            A validation set for early stopping.

        Returns
        -------
        self
        """
        if X_val is None and groups_val is not None:
            raise ValueError("groups_val needs X_val too. Pass X_val and y_val, or omit it.")
        held_out = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        return self._fit(X, y, sample_weight, monitor, groups, held_out, groups_val)

    def predict(self, X: Any) -> Floats:
        """A score for each row. Within a query, the row with the highest score ranks first."""
        return self._fitted_model().predictions(self._scores(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> float:
        """The mean NDCG@10 over the queries in ``groups``, with gains of ``2 ** y - 1``.

        Rows with tied scores share their gains equally. Queries with a single row or no relevant
        row are skipped. Each other query is weighted by the mean ``sample_weight`` of its rows.
        """
        n_rows = len(scores := self.predict(X))
        relevance = read_relevance(read_y(y, n_rows, "y", multi_output=False), "y")
        weight = read_weights(sample_weight, n_rows, "sample_weight")
        return mean_ndcg(relevance, scores, read_queries(groups, n_rows, "groups"), weight)

    def _config(self, data: Any, earlier: BoostedModel | None) -> TreeBoostingConfig:
        objective = ranking_loss(data.targets, self.loss_ if earlier else None)
        return replace(super()._config(data, earlier), objective=objective)

    def _assign(self, result: BoostingResult) -> None:
        super()._assign(result)
        assert isinstance(result.config.objective, GradeLoss)
        self.loss_: str = result.config.objective.name
