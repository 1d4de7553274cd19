"""The gradient boosting estimators with our own trees."""

from dataclasses import replace
from typing import Any, ClassVar

from .._base.parameters import GROWTH_RULES, INPUT_RULES, with_tree_docs
from .._input.held_out import CV
from .._utils.parameters import BOOLEAN, COLLECTION, N_JOBS, Rules, integer, number
from .._utils.state import store_parameters
from ..losses import Loss
from ..losses._objective import Objective
from . import parameters as shared
from .classifier import BoostedClassifier
from .regressor import BoostedRegressor
from .run import Plan
from .sharing import count_shared_trees
from .tree_boosting import BaseGradientBoosting

RULES: Rules = {
    **INPUT_RULES,
    **GROWTH_RULES,
    **shared.ROUND_RULES,
    "n_estimators": ["auto", integer(1)],
    "cv": CV,
    "learning_rate": ["auto", number("[0, inf)")],
    "max_features": ["auto", *GROWTH_RULES["max_features"]],
    "splitter": ["auto", "best", "random"],
    "max_leaf_nodes": ["auto", *GROWTH_RULES["max_leaf_nodes"]],
    "min_samples_leaf": ["auto", *GROWTH_RULES["min_samples_leaf"]],
    "l1_regularization": [number("[0, inf)")],
    "l2_regularization": ["auto", number("[0, inf)")],
    "category_pairs": ["auto", BOOLEAN],
    "interaction_cst": [None, "pairwise", "no_interactions", COLLECTION],
    "n_jobs": N_JOBS,
}

PARAMETERS = f"""n_estimators : int or "auto", default="auto"
        The number of rounds. ``"auto"`` finds it by cross-validation, chooses the other settings
        that are on ``"auto"``, and averages the fold models. An integer, ``n_iter_no_change`` or
        ``X_val`` means one plain model, for which ``"auto"`` has the values given below.
    cv : int, splitter, list of splits, "auto" or None, default="auto"
        How rows are held out. A number gives that many folds, which spread the classes and keep
        groups or related rows together. ``n_iter_no_change`` uses the last split.
    learning_rate : float or "auto", default="auto"
        Each tree's step is multiplied by this. Plain: 0.1.
    max_features : int, float, "sqrt", "log2", None or "auto", default="auto"
        How many columns each node tries, or what share. If none of them gives a split, it tries
        the others. Plain: all.
    splitter : "best", "random" or "auto", default="auto"
        Whether a node tries every threshold of a column, or one at random. Plain: ``"best"``.
    max_leaf_nodes : int, None or "auto", default="auto"
        The most leaves per tree, which then grows best-first. With ``None`` it grows level by
        level, and ``"auto"`` is that if ``max_depth`` is set. Plain: 31.
    {{max_depth}}
    {{min_samples_split}}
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
        penalties act on the choice of splits only. Plain: 1 for more than two classes, else 0.
    max_bins : int, default=255
        The most bins for the values of a numeric feature, up to 65,535.
    {{categorical_features}}
    category_pairs : bool or "auto", default="auto"
        Whether to add target statistics of pairs of large category columns. Plain: no. There are
        none with ``interaction_cst``.
    monotonic_cst : list, or dict by name or position, default=None
        1 makes the trees' sum never fall as a column rises, -1 never rise, 0 leaves it free. A
        classifier must have two classes; the constraint is on the second.
    interaction_cst : "pairwise", "no_interactions" or list of lists, default=None
        The groups of columns, by name or position, that may share a branch. Those not listed form
        one more group. ``"pairwise"`` allows any two columns.
    {{n_jobs}}
    {shared.ROUND_PARAMETERS}"""

ATTRIBUTES = f"""settings_ : dict
        The values that the parameters of the trees had in place of ``"auto"``.
    candidates_ : list of dict
        After a search: the settings that were tried, each with its ``held_out_loss``.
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
    {shared.ROUND_ATTRIBUTES}
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the gain of all splits.
    max_features_ : int
        The number of columns that each node tries.
    {{columns}}"""


@with_tree_docs(own=shared.CLASS_PARAMETERS, parameters=PARAMETERS, attributes=ATTRIBUTES)
class GradientBoostingClassifier(BoostedClassifier, BaseGradientBoosting):
    """Gradient-boosted trees for classification, on tables as they are.

    Parameters
    ----------
    {own}
    shared_trees : bool or "auto", default="auto"
        Whether each tree has a step for every class in its leaves. A round then has the square root
        of the number of classes in trees, rounded up, in place of one per class. ``"auto"`` does
        that for four classes or more, with ``loss="log_loss"``. Two classes ignore it.
    {parameters}

    Attributes
    ----------
    classes_, n_classes_ : ndarray and int
        The sorted labels, and their number.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ensembles import GradientBoostingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> GradientBoostingClassifier(random_state=0).fit(X, y).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    _rules: ClassVar[Rules] = {**shared.CLASS_RULES, **RULES, "shared_trees": ["auto", BOOLEAN]}
    shared_trees: bool | str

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
        init: Any = None,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 0.0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())

    def _plan(self, objective: Objective, learning_rate: float, n_threads: int) -> Plan:
        n_shared = count_shared_trees(self.shared_trees, objective, self.n_classes_)
        earlier = vars(self).get("_model") if hasattr(self, "n_estimators_") else None
        if earlier is not None and (earlier.trees.leaf_value.shape[1] > 1) != (n_shared > 0):
            raise ValueError(
                "warm_start cannot change shared_trees. Set warm_start=False to refit."
            )
        return replace(super()._plan(objective, learning_rate, n_threads), n_shared_trees=n_shared)


@with_tree_docs(own=shared.REGRESSION_PARAMETERS, parameters=PARAMETERS, attributes=ATTRIBUTES)
class GradientBoostingRegressor(BoostedRegressor, BaseGradientBoosting):
    """Gradient-boosted trees for regression, with one output or several, on tables as they are.

    Parameters
    ----------
    {own}
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_ensembles import GradientBoostingRegressor
    >>> X = pd.DataFrame({{"city": ["Lyon", "Oslo"] * 20, "rooms": [1, 1, 3, None] * 10}})
    >>> model = GradientBoostingRegressor(random_state=0).fit(X, [500, 900, 800, 1400] * 10)
    >>> model.predict(X.head(4)).round()
    array([ 500.,  900.,  800., 1400.])
    """

    _rules: ClassVar[Rules] = {**shared.REGRESSION_RULES, **RULES}

    def __init__(
        self,
        *,
        loss: str | Loss = "squared_error",
        alpha: float = 0.9,
        power: float = 1.5,
        n_estimators: int | str = "auto",
        cv: Any = "auto",
        learning_rate: float | str = "auto",
        subsample: float = 1.0,
        max_features: float | str | None = "auto",
        splitter: str = "auto",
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
        init: Any = None,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 0.0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())
