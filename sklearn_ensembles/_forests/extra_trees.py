"""Extra trees: forests whose nodes choose among thresholds drawn at random."""

from typing import Any, ClassVar

from .._runtime.parameters import Constraints, integer, store_parameters
from .base import ForestClassifier, ForestRegressor

N_THRESHOLDS: Constraints = {"n_thresholds": [integer(1, 1000)]}


class ExtraTreesClassifier(ForestClassifier):
    """Extremely randomised trees for classification, on tables as they are.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        How many columns each node tries, or what share. If none of them can split, it tries more.
    bootstrap : bool, default=True
        Whether each tree's rows are drawn with replacement, with chances set by their weights.
        Otherwise the trees use the weights themselves.
    max_samples : int or float, default=None
        How many rows are drawn for each tree, or what share. By default, as many as there are.
    oob_score : bool or callable, default=False
        Whether to score each row with the trees that did not see it: by accuracy or R², or by
        ``oob_score(y, predicted)``. It needs ``bootstrap`` or ``max_samples``.
    criterion : "gini", "entropy" or "log_loss", default="gini"
        The impurity that splits lower. The last two are the same.
    class_weight : dict, list of dicts or "balanced", default=None
        A factor on the weights of each label's rows, with a dict per output. ``"balanced"`` evens
        out their totals. ``"balanced_subsample"`` does so in each tree's own sample.
    calibrate : bool, default=True
        Whether to recalibrate the probabilities on out-of-bag predictions, if there are any. The
        predicted class never changes. ``False`` gives the trees' plain mean.
    max_depth : int, default=None
        The most splits on the way to a leaf.
    min_samples_split : int or float, default=2
        The fewest rows in a node that is split; a float is a share of all rows.
    min_samples_leaf : int or float, default=1
        The fewest distinct rows in a leaf, whatever their weights; a float is a share of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of a tree's weight in a leaf.
    max_leaf_nodes : int, default=None
        The most leaves. If set, the splits that gain most are made first.
    min_impurity_decrease : float, default=0.0
        The least drop in impurity that a split must bring, times the node's share of the weight.
    ccp_alpha : float, default=0.0
        Prunes the subtrees that lower the impurity by no more than this per added leaf.
    monotonic_cst : list, or dict by name or position, default=None
        1 makes the prediction never fall as a column rises, -1 never rise, 0 leaves it free. It
        needs one output and at most two classes; the constraint is on the second class.
    categorical_features : list, default="from_dtype"
        Columns to treat as categories without an order: names, positions or a mask. Text and
        unordered category columns are anyway, except for dates in ISO 8601.
    random_state : int or RandomState, default=None
        Seeds all sampling, and the order of the columns, which settles ties.
    max_bins : int, default=4096
        The most bins for a numeric column, up to 65,535.
    warm_start : bool, default=False
        Add trees to the fitted forest until it has ``n_estimators``.
    n_jobs : int, default=None
        The number of threads. ``None`` and -1 mean the cores that are available. It never changes
        the result. Inside ``joblib.parallel_config(backend="dask")``, any value but 1
        grows the trees on the cluster.
    verbose : int or bool, default=0
        Show progress bars with the time left. It needs the ``progress`` extra.
    n_thresholds : int, default=1
        How many random thresholds a node tries per column.

    Attributes
    ----------
    estimators_ : list of decision trees
        Made on demand. ``estimator_`` is an unfitted one.
    estimators_samples_ : list of ndarray
        The rows drawn for each tree.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's mean share of a tree's drop in impurity.
    oob_score_, oob_scores_ : float, and ndarray of shape (n_estimators,)
        With ``oob_score``: the score of the forest, and of its first 1, 2, ... trees. Rows that
        were never out of bag are left out.
    classes_, n_classes_ : ndarray and int, or lists of them for several outputs
        The sorted labels, and their number.
    calibration_ : ndarray of shape (n_outputs_, 2), or None
        The e and w in the probabilities, which are proportional to ``(mean + e) ** w``.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes_[, n_outputs_])
        With ``oob_score``: each row's probabilities from the trees that did not see it, or NaN.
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
    >>> from sklearn_ensembles import ExtraTreesClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = ExtraTreesClassifier(oob_score=True, random_state=0).fit(X, y)
    >>> forest.oob_score_ > 0.9
    True
    """

    _constraints: ClassVar[Constraints] = {**ForestClassifier._constraints, **N_THRESHOLDS}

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
        n_thresholds: int = 1,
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


class ExtraTreesRegressor(ForestRegressor):
    """Extremely randomised trees for regression, on tables as they are.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_features : int, float, "sqrt", "log2" or None, default=0.6
        How many columns each node tries, or what share. If none of them can split, it tries more.
    bootstrap : bool, default=False
        Whether each tree's rows are drawn with replacement, with chances set by their weights.
        Otherwise the trees use the weights themselves.
    max_samples : int or float, default=None
        How many rows are drawn for each tree, or what share. By default, as many as there are.
    oob_score : bool or callable, default=False
        Whether to score each row with the trees that did not see it: by accuracy or R², or by
        ``oob_score(y, predicted)``. It needs ``bootstrap`` or ``max_samples``.
    criterion : str, default="squared_error"
        The impurity that splits lower: ``"squared_error"``, ``"poisson"``, or
        ``"absolute_error"``, whose leaves hold medians.
    store_targets : bool, default=False
        Whether to keep y and each row's leaves, which ``predict_quantiles`` needs. If no rows are
        out of bag, a second forest is grown on bootstrap samples for the quantiles.
    max_depth : int, default=None
        The most splits on the way to a leaf.
    min_samples_split : int or float, default=2
        The fewest rows in a node that is split; a float is a share of all rows.
    min_samples_leaf : int or float, default=1
        The fewest distinct rows in a leaf, whatever their weights; a float is a share of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of a tree's weight in a leaf.
    max_leaf_nodes : int, default=None
        The most leaves. If set, the splits that gain most are made first.
    min_impurity_decrease : float, default=0.0
        The least drop in impurity that a split must bring, times the node's share of the weight.
    ccp_alpha : float, default=0.0
        Prunes the subtrees that lower the impurity by no more than this per added leaf.
    monotonic_cst : list, or dict by name or position, default=None
        1 makes the prediction never fall as a column rises, -1 never rise, 0 leaves it free. It
        needs one output and at most two classes; the constraint is on the second class.
    categorical_features : list, default="from_dtype"
        Columns to treat as categories without an order: names, positions or a mask. Text and
        unordered category columns are anyway, except for dates in ISO 8601.
    random_state : int or RandomState, default=None
        Seeds all sampling, and the order of the columns, which settles ties.
    max_bins : int, default=4096
        The most bins for a numeric column, up to 65,535.
    warm_start : bool, default=False
        Add trees to the fitted forest until it has ``n_estimators``.
    n_jobs : int, default=None
        The number of threads. ``None`` and -1 mean the cores that are available. It never changes
        the result. Inside ``joblib.parallel_config(backend="dask")``, any value but 1
        grows the trees on the cluster.
    verbose : int or bool, default=0
        Show progress bars with the time left. It needs the ``progress`` extra.
    n_thresholds : int, default=2
        How many random thresholds a node tries per column.

    Attributes
    ----------
    estimators_ : list of decision trees
        Made on demand. ``estimator_`` is an unfitted one.
    estimators_samples_ : list of ndarray
        The rows drawn for each tree.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's mean share of a tree's drop in impurity.
    oob_score_, oob_scores_ : float, and ndarray of shape (n_estimators,)
        With ``oob_score``: the score of the forest, and of its first 1, 2, ... trees. Rows that
        were never out of bag are left out.
    oob_prediction_ : ndarray of shape (n_samples[, n_outputs_])
        With ``oob_score``: each row's prediction from the trees that did not see it, or NaN.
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
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_ensembles import ExtraTreesRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> forest = ExtraTreesRegressor(store_targets=True, random_state=0).fit(X[3:], y[3:])
    >>> forest.predict_quantiles(X[:3], [0.05, 0.95]).shape
    (3, 2)
    """

    _constraints: ClassVar[Constraints] = {**ForestRegressor._constraints, **N_THRESHOLDS}

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 0.6,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        n_thresholds: int = 2,
        bootstrap: bool = False,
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
