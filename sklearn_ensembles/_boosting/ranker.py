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
    """Gradient-boosted trees that order the rows of each query, the most relevant first.

    It minimises the squared error of the grades within each query. If rows are only relevant or
    not, as with clicks, it minimises the cross entropy of a softmax over each query.

    The parameters and attributes are those of :class:`GradientBoostingRegressor`, which describes
    each in full.

    Parameters
    ----------
    n_estimators : int or "auto", default="auto"
        The number of rounds. ``"auto"`` finds it by cross-validation, chooses the other settings
        that are on ``"auto"``, and averages the fold models.
    cv : int, splitter, list of splits, "auto" or None, default="auto"
        How rows are held out. Unless you give a splitter or splits, queries are held out whole.
    subsample : float, default=1.0
        The chance of each query to be used in a round.
    monotonic_cst : list, or dict by name or position, default=None
        1 makes the score never fall as a column rises, -1 never rise, 0 leaves it free.
    offset_column : str or int, default=None
        A column of X that is added to the scores, such as an earlier ranker's.
    learning_rate, max_features, splitter, max_leaf_nodes, min_samples_leaf : default="auto"
        The size of each step and the shape of each tree.
    split_subsample : float or "auto", default="auto"
        The share of the rows on which a tree's splits are chosen.
    l2_regularization, category_pairs : default="auto"
        The penalty on the leaves, and whether pairs of large category columns get statistics.
    max_depth, min_samples_split, min_weight_fraction_leaf, min_impurity_decrease : optional
        Further limits on the trees.
    ccp_alpha, l1_regularization : float, default=0.0
        Further penalties.
    max_bins, categorical_features, interaction_cst : optional
        How the columns are read, and which may share a branch.
    n_iter_no_change, validation_fraction, tol : optional
        Early stopping of one plain model.
    warm_start, n_jobs, random_state, verbose : optional
        Adding rounds, threads, the seed and progress bars.

    Attributes
    ----------
    loss_ : "squared_error" or "softmax"
        The loss that suits y. A warm start keeps it.
    train_score_, validation_score_, oob_scores_ : ndarray of shape (n_estimators_,)
        The mean loss after each round. It is not the NDCG, which is too noisy to stop on.
    settings_, candidates_, category_pairs_, n_folds_, n_estimators_ : various
        What the fit chose.
    estimators_, n_trees_per_iteration_, feature_importances_ : various
        The trees, and each column's share of their gain.
    n_features_in_, feature_names_in_, is_categorical_ : various
        The columns of X.

    Examples
    --------
    >>> from sklearn_ensembles import GradientBoostingRanker
    >>> X = [["advert"], ["manual"], ["forum"]] * 30
    >>> relevance, queries = [0, 2, 1] * 30, [row // 3 for row in range(90)]
    >>> ranker = GradientBoostingRanker(random_state=0).fit(X, relevance, groups=queries)
    >>> (-ranker.predict(X[:3])).argsort()
    array([1, 2, 0])
    """

    # They reach it through a pipeline or a search without being asked for.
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
        """Fit the model. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            A row for each pair of a query and an item, in any order.
        y : array-like of shape (n_samples,)
            Each row's relevance, from 0 for none up to 31: clicks as 0 and 1, or grades.
        sample_weight : array-like of shape (n_samples,), default=None
            Relative weights. To weigh a query, give all its rows that weight. A row of weight zero
            is left out.
        monitor : callable, default=None
            Called after each round as ``monitor(round, estimator, info)``. Returning true ends
            the fit. ``info["losses"]`` holds the round's losses.
        groups : array-like of shape (n_samples,)
            Each row's query, as any label. It is required.
        X_val, y_val, sample_weight_val, groups_val : like those above, default=None
            Queries on which to stop early.

        Returns
        -------
        self
        """
        if X_val is None and groups_val is not None:
            raise ValueError("groups_val needs X_val too.")
        held_out = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        return self._fit(X, y, sample_weight, monitor, groups, held_out, groups_val)

    def predict(self, X: Any) -> Floats:
        """A score for each row. Within a query, the highest goes first."""
        return self._fitted_model().predictions(self._scores(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> float:
        """The mean NDCG of the first 10 rows of each query, with gains of ``2 ** y - 1``.

        Rows with equal scores share their gains. A query with one row or no relevant row is left
        out, and the others count by the mean weight of their rows.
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
