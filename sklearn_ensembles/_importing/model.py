"""Our model of a source: its trees, columns and link."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from .._core.types import Floats
from .._model.tree_models import AveragedTrees, BoostedTrees, TreeModel
from ..losses._links import LogitLink, SoftmaxLink
from .columns import schema_of
from .source import CannotImport, Source
from .trees import tree_sum_of


@dataclass(frozen=True, eq=False, kw_only=True)
class ImportedForest(AveragedTrees, saved_as="imported_forest"):
    """It stands in for a `Forest`, but does not know the rows that its trees were grown on."""

    def importances(self) -> Floats:
        return self.sum.importances(np.ones(self.n_stages))

    @property
    def samples(self) -> NoReturn:
        # For `estimators_samples_`, which `hasattr` must be able to ask for.
        raise AttributeError("An imported forest does not know the rows of its trees.")

    def samples_on(self, data: Any) -> NoReturn:
        raise ValueError(
            "An imported forest does not know which rows were out of bag. Use "
            "sklearn.inspection.permutation_importance on a test set."
        )

    def quantiles(self, *arguments: Any) -> NoReturn:
        raise ValueError(
            "An imported forest has no targets to compute quantiles from. Fit a new forest with "
            "store_targets=True."
        )


def model_of_source(source: Source) -> TreeModel:
    if isinstance(source.link, SoftmaxLink) and len(source.nodes.baseline) == 2:
        source = _with_log_odds(source)
    schema, classes = schema_of(source), source.classes_by_output
    total = tree_sum_of(source.nodes, schema)
    if not (np.isfinite(total.trees.leaf_value).all() and np.isfinite(total.baseline).all()):
        raise CannotImport("Its base score, or the value of some leaf, is not finite.")
    fields: dict[str, Any] = {
        "schema": schema,
        "sum": total,
        "link": source.link,
        "classes_by_output": classes,
        "n_outputs": len(classes) or len(total.baseline),
    }
    if source.family in ("boosting", "ranking"):
        # The leaves have been shrunk already.
        return BoostedTrees(**fields, init=None, shrinkage=np.ones(source.n_rounds))
    return ImportedForest(**fields)


def _with_log_odds(source: Source) -> Source:
    """Our models have one raw score for two classes: the second class's minus the first's."""
    nodes, signs = source.nodes, np.array([-1.0, 1.0])
    outputs = nodes.tree_output[nodes.tree, None] + np.arange(nodes.value.shape[1])
    nodes = replace(
        nodes,
        value=(nodes.value * signs[outputs]).sum(axis=1, keepdims=True),
        baseline=np.diff(nodes.baseline),
        tree_output=np.zeros_like(nodes.tree_output),
    )
    return replace(source, nodes=nodes, link=LogitLink())
