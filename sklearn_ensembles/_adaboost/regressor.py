"""AdaBoost for quantities: AdaBoost.R2."""

from collections.abc import Iterator
from typing import Any, ClassVar

from sklearn.metrics import r2_score

from .._base.parameters import with_tree_docs
from .._base.targets import QuantityTarget
from .._members.tally import MedianTally
from .._trees.estimators import DecisionTreeRegressor
from .._utils.parameters import Rules
from .._utils.state import store_parameters
from .._utils.types import Array, Floats
from .algorithm import Rule
from .base import ATTRIBUTES, PARAMETERS, RULES, BaseAdaBoost


@with_tree_docs(parameters=PARAMETERS, attributes=ATTRIBUTES)
class AdaBoostRegressor(QuantityTarget, BaseAdaBoost):
    """AdaBoost.R2 of our trees or of any regressor. It predicts the members' weighted median.

    Parameters
    ----------
    {parameters}
    loss : "linear", "square" or "exponential", default="linear"
        How a row's error, as a share of the greatest, counts against a member.
    max_depth : int, None or "auto", default="auto"
        The depth of our trees. ``"auto"`` is deeper for more rows.

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn_ensembles import AdaBoostRegressor
    >>> AdaBoostRegressor().fit([[1], [2], [9]], [10, 20, 90]).predict([[2], [8]])
    array([20., 90.])
    """

    _tree_class = DecisionTreeRegressor
    _rules: ClassVar[Rules] = {"loss": ["linear", "square", "exponential"], **RULES}
    loss: str

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        max_depth: int | str | None = "auto",
        resample: bool | str = "auto",
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        tol: float = 0.0,
        max_bins: int = 1024,
        categorical_features: Any = "from_dtype",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())

    def predict(self, X: Any) -> Floats:
        """The weighted median of the members' predictions."""
        *_, tally = self._tallies(self._ballots(X))
        return tally.result()

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """``predict`` after each round."""
        yield from (tally.result() for tally in self._tallies(self._ballots(X)))

    def _rule(self) -> Rule:
        return Rule(self.loss, 2, self.learning_rate)

    def _default_depth(self, n_rows: int) -> int:
        return max(3, n_rows.bit_length() - 2)

    def _new_tally(self, n_rows: int) -> MedianTally:
        return MedianTally((n_rows,))

    def _of_leaves(self, leaf_values: Floats) -> Array:
        return leaf_values[:, 0]

    def _row_errors(self, combined: Floats, y: Array) -> Array:
        return (combined - y) ** 2

    def _metric(self, y: Any, predicted: Array, sample_weight: Any) -> float:
        return r2_score(y, predicted, sample_weight=sample_weight)
