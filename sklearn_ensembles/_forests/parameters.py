"""Rules and docs of the forests' parameters."""

from collections.abc import Callable

from .._base.parameters import GROWTH_RULES, INPUT_RULES, with_tree_docs
from .._trees.settings import CLASS_ATTRIBUTES, CLASS_DOCS, GROWTH_DOCS, REGRESSION_DOCS
from .._utils.docs import Documented
from .._utils.parameters import BOOLEAN, N_JOBS, VERBOSE, Allowed, Rules, integer, share

RULES: Rules = {
    "n_estimators": [integer(1)],
    "bootstrap": [BOOLEAN],
    "max_samples": [None, integer(1), share("(0, inf)")],
    "oob_score": [BOOLEAN, Allowed("a metric", callable)],
    "warm_start": [BOOLEAN],
    "n_jobs": N_JOBS,
    "verbose": VERBOSE,
    **GROWTH_RULES,
    **INPUT_RULES,
}

# Each kind's own parameters and attributes
CLASSIFIER = (
    f"""{CLASS_DOCS} ``"balanced_subsample"`` does so in each tree's own sample.
    calibrate : bool, default=True
        Whether to recalibrate the probabilities on out-of-bag predictions, if there are any. The
        predicted class never changes. ``False`` gives the trees' plain mean.""",
    f"""{CLASS_ATTRIBUTES}
    calibration_ : ndarray of shape (n_outputs_, 2), or None
        The e and w in the probabilities, which are proportional to ``(mean + e) ** w``.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes_[, n_outputs_])
        With ``oob_score``: each row's probabilities from the trees that did not see it, or NaN.""",
)
REGRESSOR = (
    f"""{REGRESSION_DOCS}
    store_targets : bool, default=False
        Whether to keep y and each row's leaves, which ``predict_quantiles`` needs.""",
    """oob_prediction_ : ndarray of shape (n_samples[, n_outputs_])
        With ``oob_score``: each row's prediction from the trees that did not see it, or NaN.""",
)


def with_forest_docs(
    own: tuple[str, str], max_features: str, bootstrap: bool, n_thresholds: int = 1
) -> Callable[[Documented], Documented]:
    parameters = f"""n_estimators : int, default=100
        The number of trees.
    max_features : int, float, "sqrt", "log2" or None, default={max_features}
        How many columns each node tries, or what share. If none of them can split, it tries more.
    bootstrap : bool, default={bootstrap}
        Whether each tree's rows are drawn with replacement, with chances set by their weights.
        Otherwise the trees use the weights themselves.
    max_samples : int or float, default=None
        How many rows are drawn for each tree, or what share. By default, as many as there are.
    oob_score : bool or callable, default=False
        Whether to score each row with the trees that did not see it: by accuracy or R², or by
        ``oob_score(y, predicted)``. It needs ``bootstrap`` or ``max_samples``.
    {own[0]}
    {GROWTH_DOCS}
    max_bins : int, default=4096
        The most bins for a numeric column, up to 65,535.
    warm_start : bool, default=False
        Add trees to the fitted forest until it has ``n_estimators``.
    {{n_jobs}} Inside ``joblib.parallel_config(backend="dask")``, any value but 1
        grows the trees on the cluster.
    {{verbose}}"""
    attributes = f"""estimators_ : list of decision trees
        Made on demand. ``estimator_`` is an unfitted one.
    estimators_samples_ : list of ndarray
        The rows drawn for each tree.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's mean share of a tree's drop in impurity.
    oob_score_, oob_scores_ : float, and ndarray of shape (n_estimators,)
        With ``oob_score``: the score of the forest, and of its first 1, 2, ... trees. Rows that
        were never out of bag are left out.
    {own[1]}
    {{columns}}"""
    thresholds = f"""n_thresholds : int, default={n_thresholds}
        How many random thresholds a node tries per column."""
    return with_tree_docs(parameters=parameters, attributes=attributes, n_thresholds=thresholds)
