"""What a local fit takes and a distributed one does not."""

from typing import Any

from .._input.held_out import is_default
from ..losses import Loss

# The leaves of these losses are quantiles of their rows, which no sum gives.
LINE_SEARCH_LOSSES = ("absolute_error", "huber", "quantile", "hinge")


def refuse_what_needs_the_rows(estimator: Any, groups: Any) -> None:
    loss, use_validation = estimator.loss, "To choose the held-out rows, pass X_val and y_val."
    refusals = {
        f"loss={loss!r}": (
            isinstance(loss, Loss) or loss in LINE_SEARCH_LOSSES,
            "Its leaves need a line search over the rows. Choose a smooth built-in loss.",
        ),
        "an estimator as init": (hasattr(estimator.init, "fit"), "Use None or 'zero'."),
        "cv": (not is_default(estimator.cv), use_validation),
        "groups": (groups is not None, use_validation),
        "category_pairs=True": (
            estimator.category_pairs not in ("auto", False),
            "Add the pairs that you need to X, as text columns.",
        ),
        "ccp_alpha": (estimator.ccp_alpha > 0, "Use min_impurity_decrease."),
        "min_weight_fraction_leaf": (
            estimator.min_weight_fraction_leaf > 0,
            "Use min_samples_leaf.",
        ),
    }
    for name, (is_used, advice) in refusals.items():
        if is_used:
            raise ValueError(f"{type(estimator).__name__} does not support {name}. {advice}")
