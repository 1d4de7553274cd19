"""Random forests: each tree sees a sample of the rows, and each node a sample of the columns."""

from typing import Any

from .._runtime.parameters import store_parameters
from .base import ForestClassifier, ForestRegressor


class RandomForestClassifier(ForestClassifier):
    """A random forest for classification, with native categories and missing values.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        The number of columns that each node tries; a float is a fraction of all columns. If none of
        the drawn columns can be split, the node draws more.
    bootstrap : bool, default=True
        Whether each tree's rows are drawn with replacement, with probabilities proportional to
        ``sample_weight``. If ``False``, ``sample_weight`` weights the rows inside each tree.
    max_samples : int or float, default=None
        The number of rows drawn for each tree; a float is a fraction of all rows. ``None`` draws
        ``n_samples`` rows.
    oob_score : bool or callable, default=False
        Whether to compute an out-of-bag score, for which each row is predicted by the trees that
        did not train on it. The metric is accuracy or R², or your own ``oob_score(y, predicted)``.
        It needs ``bootstrap=True`` or ``max_samples``.
    criterion : "gini", "entropy" or "log_loss", default="gini"
        The impurity measure that splits minimise. ``"entropy"`` and ``"log_loss"`` are the same.
    class_weight : dict, list of dicts or "balanced", default=None
        Weights by class label, which multiply ``sample_weight``. For multi-output y, pass a list
        with one dict per output. ``"balanced"`` gives every class the same total weight.
        ``"balanced_subsample"`` balances the classes within each tree's sample.
    calibrate : bool, default=True
        Whether to calibrate the probabilities on the out-of-bag predictions. The predicted class
        never changes. With ``False``, or if no rows are out of bag, the probabilities are the mean
        over the trees.
    max_depth : int, default=None
        The maximum depth of a tree. ``None`` means no limit.
    min_samples_split : int or float, default=2
        The minimum number of rows needed to split a node; a float is a fraction of all rows.
    min_samples_leaf : int or float, default=1
        The minimum number of rows in a leaf; a float is a fraction of all rows. Each row counts
        once, whatever its weight and however often it was drawn.
    min_weight_fraction_leaf : float, default=0.0
        The minimum fraction of a tree's total sample weight in a leaf.
    max_leaf_nodes : int, default=None
        The maximum number of leaves in a tree. If set, the tree grows best-first: the split with
        the highest gain is made next.
    min_impurity_decrease : float, default=0.0
        A node is split only if the decrease in impurity, multiplied by the node's fraction of the
        total sample weight, is at least this value.
    ccp_alpha : float, default=0.0
        The strength of cost-complexity pruning. A subtree is pruned if it lowers the impurity by no
        more than this value per added leaf.
    monotonic_cst : list, or dict by name or position, default=None
        A monotonic constraint per column: 1 for increasing, -1 for decreasing, 0 for none. It needs
        a single output and two classes, and applies to the probability of ``classes_[1]``.
    categorical_features : list, default="from_dtype"
        Additional columns to treat as unordered categories, as names, positions or a boolean mask.
        Text columns (except ISO 8601 dates) and unordered categorical dtypes are always
        categorical.
    random_state : int or RandomState, default=None
        Seeds all sampling, and the order in which columns are tried, which breaks ties between
        equally good splits.
    max_bins : int, default=4096
        The maximum number of bins per numeric column, up to 65,535.
    warm_start : bool, default=False
        Whether ``fit`` keeps the fitted trees and adds more, up to ``n_estimators``.
    n_jobs : int, default=None
        The number of threads; ``None`` and -1 use all available cores. The result does not depend
        on ``n_jobs``. Inside ``joblib.parallel_config(backend="dask")``, any value other than 1
        grows the trees on the cluster.
    verbose : int or bool, default=0
        Whether to show progress bars with the time left. It needs the ``progress`` extra.

    Attributes
    ----------
    estimators_ : list of decision trees
        The fitted trees, created on first access. ``estimator_`` is an unfitted tree with the same
        settings.
    estimators_samples_ : list of ndarray
        The positions of the rows drawn for each tree.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's fraction of a tree's decrease in impurity, averaged over the trees.
    oob_score_, oob_scores_ : float, and ndarray of shape (n_estimators,)
        With ``oob_score``: the out-of-bag score of the whole forest, and the score after each tree.
        Scores are unweighted, and skip rows that were never out of bag.
    classes_, n_classes_ : ndarray and int, or lists of them for multi-output y
        The sorted class labels, and the number of classes.
    calibration_ : ndarray of shape (n_outputs_, 2), or None
        The calibration parameters ``(e, w)`` of each output. Probabilities are proportional to
        ``(p + e) ** w``, where ``p`` is the mean over the trees. ``None`` if not calibrated.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes_[, n_outputs_])
        With ``oob_score``: the out-of-bag probabilities, NaN for a row that was never out of bag.
    n_outputs_ : int
        The number of columns of y.
    is_categorical_ : ndarray of shape (n_features_in_,)
        A mask of the columns that are treated as unordered categories.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names of X. Defined only if they are all strings.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ensembles import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    >>> forest.oob_score_ > 0.9
    True
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        class_weight: Any = None,
        calibrate: bool = True,
        max_bins: int = 4096,
        categorical_features: Any = "from_dtype",
        random_state: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())


class RandomForestRegressor(ForestRegressor):
    """A random forest for regression, with native categories and missing values.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_features : int, float, "sqrt", "log2" or None, default=0.5
        The number of columns that each node tries; a float is a fraction of all columns. If none of
        the drawn columns can be split, the node draws more.
    bootstrap : bool, default=True
        Whether each tree's rows are drawn with replacement, with probabilities proportional to
        ``sample_weight``. If ``False``, ``sample_weight`` weights the rows inside each tree.
    max_samples : int or float, default=None
        The number of rows drawn for each tree; a float is a fraction of all rows. ``None`` draws
        ``n_samples`` rows.
    oob_score : bool or callable, default=False
        Whether to compute an out-of-bag score, for which each row is predicted by the trees that
        did not train on it. The metric is accuracy or R², or your own ``oob_score(y, predicted)``.
        It needs ``bootstrap=True`` or ``max_samples``.
    criterion : str, default="squared_error"
        The impurity measure that splits minimise: ``"squared_error"``, ``"poisson"`` or
        ``"absolute_error"``. With ``"absolute_error"``, leaves predict the median.
    store_targets : bool, default=False
        Whether to store y and the leaf of each training row, which ``predict_quantiles`` needs. If
        no rows are out of bag, a second forest is grown on bootstrap samples for the quantiles.
    max_depth : int, default=None
        The maximum depth of a tree. ``None`` means no limit.
    min_samples_split : int or float, default=2
        The minimum number of rows needed to split a node; a float is a fraction of all rows.
    min_samples_leaf : int or float, default=1
        The minimum number of rows in a leaf; a float is a fraction of all rows. Each row counts
        once, whatever its weight and however often it was drawn.
    min_weight_fraction_leaf : float, default=0.0
        The minimum fraction of a tree's total sample weight in a leaf.
    max_leaf_nodes : int, default=None
        The maximum number of leaves in a tree. If set, the tree grows best-first: the split with
        the highest gain is made next.
    min_impurity_decrease : float, default=0.0
        A node is split only if the decrease in impurity, multiplied by the node's fraction of the
        total sample weight, is at least this value.
    ccp_alpha : float, default=0.0
        The strength of cost-complexity pruning. A subtree is pruned if it lowers the impurity by no
        more than this value per added leaf.
    monotonic_cst : list, or dict by name or position, default=None
        A monotonic constraint per column: 1 for increasing, -1 for decreasing, 0 for none. It needs
        a single output.
    categorical_features : list, default="from_dtype"
        Additional columns to treat as unordered categories, as names, positions or a boolean mask.
        Text columns (except ISO 8601 dates) and unordered categorical dtypes are always
        categorical.
    random_state : int or RandomState, default=None
        Seeds all sampling, and the order in which columns are tried, which breaks ties between
        equally good splits.
    max_bins : int, default=4096
        The maximum number of bins per numeric column, up to 65,535.
    warm_start : bool, default=False
        Whether ``fit`` keeps the fitted trees and adds more, up to ``n_estimators``.
    n_jobs : int, default=None
        The number of threads; ``None`` and -1 use all available cores. The result does not depend
        on ``n_jobs``. Inside ``joblib.parallel_config(backend="dask")``, any value other than 1
        grows the trees on the cluster.
    verbose : int or bool, default=0
        Whether to show progress bars with the time left. It needs the ``progress`` extra.

    Attributes
    ----------
    estimators_ : list of decision trees
        The fitted trees, created on first access. ``estimator_`` is an unfitted tree with the same
        settings.
    estimators_samples_ : list of ndarray
        The positions of the rows drawn for each tree.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's fraction of a tree's decrease in impurity, averaged over the trees.
    oob_score_, oob_scores_ : float, and ndarray of shape (n_estimators,)
        With ``oob_score``: the out-of-bag score of the whole forest, and the score after each tree.
        Scores are unweighted, and skip rows that were never out of bag.
    oob_prediction_ : ndarray of shape (n_samples[, n_outputs_])
        With ``oob_score``: the out-of-bag predictions, NaN for a row that was never out of bag.
    n_outputs_ : int
        The number of columns of y.
    is_categorical_ : ndarray of shape (n_features_in_,)
        A mask of the columns that are treated as unordered categories.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names of X. Defined only if they are all strings.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_ensembles import RandomForestRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> forest = RandomForestRegressor(store_targets=True, random_state=0).fit(X[3:], y[3:])
    >>> forest.predict_quantiles(X[:3], [0.05, 0.95]).shape
    (3, 2)
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 0.5,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        store_targets: bool = False,
        max_bins: int = 4096,
        categorical_features: Any = "from_dtype",
        random_state: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())
