"""The parameters and attributes that the boosting classifier and regressor share."""

from typing import Any

from .._base.parameters import GROWTH_RULES, INPUT_RULES
from .._utils.parameters import (
    BOOLEAN,
    COLLECTION,
    ESTIMATOR,
    N_JOBS,
    VERBOSE,
    Rules,
    integer,
    number,
    share,
)

RULES: Rules = {
    **INPUT_RULES,
    **GROWTH_RULES,
    "learning_rate": [number("[0, inf)")],
    "n_estimators": ["auto", integer(1)],
    "subsample": [number("(0, 1]")],
    "max_leaf_nodes": ["auto", None, integer(2)],
    "min_samples_leaf": ["auto", integer(1), share("(0, 1)")],
    "l1_regularization": [number("[0, inf)")],
    "l2_regularization": [number("[0, inf)")],
    "interaction_cst": [None, "pairwise", "no_interactions", COLLECTION],
    "init": [None, "zero", ESTIMATOR],
    "validation_fraction": [number("(0, 1)")],
    "n_iter_no_change": [None, integer(1)],
    "tol": [number("[0, inf)")],
    "warm_start": [BOOLEAN],
    "n_jobs": N_JOBS,
    "verbose": VERBOSE,
}

PARAMETERS = """learning_rate : float, default=0.1
        Each tree's step is multiplied by this.
    n_estimators : int or "auto", default="auto"
        The number of rounds. ``"auto"`` finds it on held-out rows and then fits all rows; with
        ``n_iter_no_change`` or ``X_val`` it fits one model until that stops improving.
    subsample : float, default=1.0
        The chance of each row to be used in a round.
    max_leaf_nodes : int, None or "auto", default="auto"
        The most leaves per tree, which then grows best-first. With ``None`` it grows level by
        level. ``"auto"`` is 31, or ``None`` if ``max_depth`` is set.
    {max_depth}
    {min_samples_split}
    min_samples_leaf : int, float or "auto", default="auto"
        The fewest rows in a leaf, whatever their weights; a float is a share of all rows.
        ``"auto"`` is a fortieth of the rows, from 1 to 20.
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
    l2_regularization : float, default=0.0
        Is added to each leaf's sum of hessians. For the losses that are not smooth, both
        penalties act on the choice of splits only.
    max_features : int, float, "sqrt" or "log2", default=None
        How many columns each node tries, or what share. If none of them gives a split, it tries
        the others.
    max_bins : int, default=255
        The most bins for the values of a numeric feature, up to 65,535.
    {categorical_features}
    monotonic_cst : list, or dict by name or position, default=None
        1 makes the trees' sum never fall as a column rises, -1 never rise, 0 leaves it free. A
        classifier must have two classes; the constraint is on the second.
    interaction_cst : "pairwise", "no_interactions" or list of lists, default=None
        The groups of columns, by name or position, that may share a branch. Those not listed form
        one more group. ``"pairwise"`` allows any two columns.
    init : estimator or "zero", default=None
        A first model, which the trees correct; a copy of it is fitted on X as you give it. By
        default, boosting starts from the best constant.
    validation_fraction : float, default=0.1
        The share of rows to hold out, if ``n_iter_no_change`` is set and ``X_val`` is not given.
    n_iter_no_change : int, default=None
        Stop after this many rounds without improvement on held-out rows, and drop the rounds after
        the best. If only ``X_val`` is given, it is ``3 / learning_rate``, from 10 to 200.
    tol : float, default=0.0
        The least drop in held-out loss that counts as improvement, if any rows are held out.
    warm_start : bool, default=False
        Add rounds to the fitted model until it has ``n_estimators``, which must be an integer.
    {n_jobs}
    random_state : int or RandomState, default=None
        Seeds the sampling of rows and columns, and the choice of held-out rows.
    verbose : int, default=0
        1 prints the losses of every tenth round, and 2 of every round."""

ATTRIBUTES = """n_estimators_ : int
        The number of rounds kept.
    estimators_ : ndarray of DecisionTreeRegressor
        The trees, by round and output, made on demand. They predict steps before shrinkage.
    n_trees_per_iteration_ : int
        One per output, or per class if there are more than two.
    train_score_ : ndarray of shape (n_estimators_,)
        The mean loss after each round, on the rows that it used.
    validation_score_ : ndarray of shape (n_estimators_,)
        The same on the rows of early stopping, if there are any.
    oob_scores_, oob_improvement_ : ndarray of shape (n_estimators_,)
        If ``subsample < 1``: the mean loss on the rows that each round left out, and its drop in
        that round. ``oob_score_`` is the last of ``oob_scores_``.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the gain of all splits.
    init_ : estimator or "zero"
        What gives the first predictions.
    max_features_ : int
        The number of columns that each node tries.
    {columns}"""


class BoostingParameters:
    """The types of the shared parameters, which each estimator's constructor stores."""

    loss: Any
    learning_rate: float
    n_estimators: int | str
    subsample: float
    n_jobs: int | None
    init: Any
    validation_fraction: float
    n_iter_no_change: int | None
    tol: float
    warm_start: bool
    verbose: int
