"""Rules and docs of the parameters that several tree estimators take."""

from collections.abc import Callable

from .._utils.docs import Documented, filling
from .._utils.parameters import COLLECTION, DICT, RANDOM_STATE, Rules, integer, number, share

INPUT_RULES: Rules = {
    "max_bins": [integer(2, 65_535)],
    "categorical_features": ["from_dtype", None, COLLECTION],
    "random_state": RANDOM_STATE,
}
GROWTH_RULES: Rules = {
    "max_leaf_nodes": [None, integer(2)],
    "max_depth": [None, integer(1)],
    "min_samples_split": [integer(2), share("(0, 1]")],
    "min_samples_leaf": [integer(1), share("(0, 1)")],
    "min_weight_fraction_leaf": [number("[0, 0.5]")],
    "min_impurity_decrease": [number("[0, inf)")],
    "ccp_alpha": [number("[0, inf)")],
    "max_features": [None, "sqrt", "log2", integer(1), share("(0, 1]")],
    "monotonic_cst": [None, COLLECTION, DICT],
}

SHARED_DOCS = {
    "max_depth": """max_depth : int, default=None
        The most splits on the way to a leaf.""",
    "min_samples_split": """min_samples_split : int or float, default=2
        The fewest rows in a node that is split; a float is a share of all rows.""",
    "categorical_features": """categorical_features : list, default="from_dtype"
        Numeric columns to treat as categories: names, positions or a mask. Text and category
        columns always are.""",
    "n_jobs": """n_jobs : int, default=None
        The number of threads. ``None`` and -1 mean the cores that are available. It never changes
        the result.""",
    "verbose": """verbose : int or bool, default=0
        Show progress bars with the time left. It needs the ``progress`` extra.""",
    "columns": """n_outputs_ : int
        The number of columns of y.
    is_categorical_ : ndarray of shape (n_features_in_,)
        Which columns are treated as categories.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are text.""",
}


def with_tree_docs(**parts: str) -> Callable[[Documented], Documented]:
    return filling(SHARED_DOCS, parts)
