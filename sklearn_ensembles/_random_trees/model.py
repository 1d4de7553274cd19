"""The models of the isolation forest and of the embedding."""

from dataclasses import dataclass, replace

import numpy as np

from .._core.prediction.numbering import number_nodes
from .._core.types import Ints
from .._data.features import Features
from .._data.schema import Schema
from .._model.model import NewRows
from .._model.sum_of_trees import NotASumOfTrees, SumOfTrees
from .._model.tree_models import AveragedTrees, threads_for
from .._model.tree_sum import TreeSum
from ..losses._links import Link
from .sampling import Subsamples


@dataclass(frozen=True, eq=False, kw_only=True)
class RandomTrees(AveragedTrees, saved_as="random_trees"):
    """An isolation forest's leaves hold path lengths, relative to the mean for a sample."""

    samples: list[Subsamples]

    def drawn_rows(self) -> list[Ints]:
        """By tree, as rows of the user's X."""
        drawn = []
        for samples in self.samples:
            for rows, counts in map(samples.rows, samples.trees):
                given = rows if samples.given_rows is None else samples.given_rows[rows]
                drawn.append(np.repeat(given, counts))
        return drawn

    def drawn_columns(self) -> list[Ints]:
        return [samples.columns(tree) for samples in self.samples for tree in samples.trees]

    def single_models(self) -> list[AveragedTrees]:
        """Each tree as a regressor on the columns that were drawn for it."""
        by_tree = zip(self.sum.single_trees(), self.drawn_columns(), strict=True)
        narrowed = (_on_columns(self.schema, *own) for own in by_tree)
        return [
            AveragedTrees(schema=schema, classes_by_output=[], n_outputs=1, link=Link(), sum=tree)
            for schema, tree in narrowed
        ]


@dataclass(frozen=True, eq=False, kw_only=True)
class Embedding(RandomTrees, saved_as="embedding"):
    """It has an output column per leaf: tree by tree, in the order of the nodes."""

    def leaf_nodes(self) -> list[Ints]:
        """By tree, in ascending order."""
        starts = self.sum.trees.leaf_start[1:-1]
        return [np.sort(nodes) for nodes in np.split(self._node_of_leaf(), starts)]

    def output_columns(self, rows: NewRows, n_jobs: int | None) -> Ints:
        """With shape (n_rows, n_trees)."""
        column_of_leaf = self.derived("columns", self._column_of_leaf)
        return column_of_leaf[self.sum.find_leaves(rows.columns, threads_for(rows, n_jobs))]

    def as_sum_of_trees(self) -> SumOfTrees:
        raise NotASumOfTrees(
            "It is a transformer and predicts nothing. Pass a model that predicts, such as "
            "IsolationForest."
        )

    def _node_of_leaf(self) -> Ints:
        return number_nodes(self.sum.trees.tree_start, self.sum.trees.split_leaf)[2]

    def _column_of_leaf(self) -> Ints:
        return np.lexsort((self._node_of_leaf(), self.sum.trees.leaf_tree)).argsort()


def _on_columns(schema: Schema, tree: TreeSum, columns: Ints) -> tuple[Schema, TreeSum]:
    if len(columns) == schema.n_columns:
        return schema, tree
    place = {j: i for i, j in enumerate(columns.tolist())}
    names = schema.names and [schema.names[j] for j in place]
    encodings = {place[j]: own for j, own in schema.encodings.items() if j in place}
    kept = [f._replace(column=place[f.column]) for f in tree.features if f.column in place]
    new_number = np.isin(tree.features.column, columns).cumsum(dtype=np.int32) - 1
    trees = replace(tree.trees, split_feature=new_number[tree.trees.split_feature])
    narrow = TreeSum(len(place), Features.of(kept), trees, tree.baseline)
    return Schema(len(place), names, encodings), narrow
