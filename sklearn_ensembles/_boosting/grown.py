"""The trees that a run has grown so far, in terms of bins."""

from typing import NamedTuple

import numpy as np

from .._core.binning.binned import Bins
from .._model.features import Features
from .._model.monotonic import make_monotonic
from .._model.trees import Trees
from .._utils.types import Array, Floats, Ints
from .run import Plan
from .tree_settings import TreeSettings


class GrownTree(NamedTuple):
    output: int
    rules: Array
    gain: Floats
    leaf_value: Floats
    leaf_weight: Floats | Ints
    leaf_rows: Ints


class GrownTrees:
    def __init__(
        self, plan: Plan, settings: TreeSettings, features: Features, bins: Bins, n_outputs: int
    ) -> None:
        self.settings = settings
        self._plan, self._features, self._bins = plan, features, bins
        self.per_round = plan.n_shared_trees or n_outputs
        self._directions = settings.directions()[features.column]
        self._is_constrained = self._directions.any()
        self._trees: list[GrownTree] = []

    def leaf_values(self, rules: Array, steps: Floats) -> Floats:
        """A new tree's steps, kept to the constraints and the loss's limit, and shrunk.

        They come as one per leaf, or for a shared tree one row per leaf, and go as rows.
        """
        if self._is_constrained:
            steps = make_monotonic(rules["leaf"], self._directions[rules["feature"]], steps)
        limit, steps = self._plan.objective.max_step, steps.reshape(len(steps), -1)
        return self._plan.learning_rate * (steps if limit == np.inf else steps.clip(-limit, limit))

    def append(self, tree: GrownTree) -> None:
        self._trees.append(tree)

    def first_rounds(self, n_rounds: int) -> tuple[Features, Trees]:
        """With their bins turned back into values."""
        outputs, rule_lists, *others = zip(*self._trees[: n_rounds * self.per_round], strict=True)
        rules = np.frombuffer(b"".join(rule_lists), rule_lists[0].dtype)
        gain, leaf_value, leaf_weight, leaf_rows = map(np.concatenate, others)
        if not np.isfinite(leaf_value).all():
            raise ValueError("The steps are no longer finite. Lower learning_rate.")
        return self._features, Trees.of_rules(
            rules,
            self._bins.threshold(rules["feature"], rules["last_left_bin"]),
            self._features,
            n_splits=np.array([len(one) for one in rule_lists]),
            tree_output=np.array(outputs),
            split_gain=gain,
            leaf_value=leaf_value,
            leaf_weight=leaf_weight,
            leaf_rows=leaf_rows,
            leaf_impurity=np.zeros(len(leaf_rows)),
        )
