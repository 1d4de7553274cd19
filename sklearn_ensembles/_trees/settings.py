"""The parameters that shape a classic decision tree."""

from dataclasses import dataclass, fields
from typing import Any, Self

from .._input.constraints import count_columns, monotonic_directions
from .._input.dataset import Dataset
from .._input.schema import Schema
from .._utils.parameters import DICT, Allowed, Rules
from .._utils.types import Ints

DICTS = Allowed(
    "a list of dicts",
    lambda value: isinstance(value, list) and all(map(DICT.accepts, value)),
)
CLASS_RULES: Rules = {
    "criterion": ["gini", "entropy", "log_loss"],
    "class_weight": [None, "balanced", DICT, DICTS],
}
REGRESSION_RULES: Rules = {"criterion": ["squared_error", "absolute_error", "poisson"]}

CLASS_DOCS = """criterion : "gini", "entropy" or "log_loss", default="gini"
        The impurity that splits lower. The last two are the same.
    class_weight : dict, list of dicts or "balanced", default=None
        A factor on the weights of each label's rows, with a dict per output. ``"balanced"`` evens
        out their totals."""
REGRESSION_DOCS = """criterion : str, default="squared_error"
        The impurity that splits lower: ``"squared_error"``, ``"poisson"``, or
        ``"absolute_error"``, whose leaves hold medians."""
CLASS_ATTRIBUTES = """classes_, n_classes_ : ndarray and int, or lists of them for several outputs
        The sorted labels, and their number."""
GROWTH_DOCS = """{max_depth}
    {min_samples_split}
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
    {categorical_features}
    random_state : int or RandomState, default=None
        Seeds all sampling, and the order of the columns, which settles ties."""


@dataclass(frozen=True)
class Growth:
    criterion: str
    n_sampled_columns: int
    directions: Ints  # per column
    n_random_cuts: int = 0
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0

    @classmethod
    def of(cls, estimator: Any, schema: Schema, data: Dataset, n_random_cuts: int) -> Self:
        directions = monotonic_directions(estimator.monotonic_cst, schema, data.n_classes)
        if directions.any() and len(data.targets) > 1:
            raise ValueError("monotonic_cst has no meaning for several outputs. Remove it.")
        if estimator.criterion == "poisson" and (data.targets.min() < 0 or not data.targets.any()):
            raise ValueError(
                "criterion='poisson' needs y to be non-negative and not all zero. Choose another "
                "criterion."
            )
        same_name = {
            f.name: vars(estimator)[f.name] for f in fields(cls) if f.name in vars(estimator)
        }
        return cls(
            n_sampled_columns=count_columns(estimator.max_features, schema.n_columns),
            directions=directions,
            n_random_cuts=n_random_cuts,
            **same_name,
        )
