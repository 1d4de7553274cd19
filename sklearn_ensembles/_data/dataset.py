"""The checked rows that every learner learns from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from .._core.types import Array, Floats, Ints, sum_by
from .held_out import RelatedRows, Splitter
from .reading import read_table
from .relations import skim_table
from .rows import count_rows, read_rows
from .schema import Schema
from .targets import (
    as_array,
    label_targets,
    learn_classes,
    match_classes,
    read_groups,
    read_weights,
    read_y,
    regression_targets,
    relative_weights,
    weights_of_classes,
)


class Signature(Protocol):
    """What a dataset or a model knows of X and y. More rows for the same model must match it."""

    @property
    def schema(self) -> Schema | None: ...

    @property
    def classes_by_output(self) -> list[Array]: ...

    @property
    def n_outputs(self) -> int: ...


@dataclass(frozen=True)
class Dataset:
    """Our learners get positive weights of mean 1, or None if all are equal.

    Ensembles of members get all rows and the weights as given, and hand those on.
    """

    X: Any  # the user's own object, with all its rows, for other estimators
    y: Array  # as the user gave it
    weight: Floats | None = None
    side_columns: Mapping[str, Array] = field(default_factory=dict)  # such as "groups"
    rows: Ints | None = None  # of X that are in use, if not all
    table: Any = None  # a RawTable until it is encoded; None where members read X themselves
    schema: Schema | None = None  # None if X is not a table
    classes_by_output: list[Array] = field(default_factory=list)
    # With shape (n_outputs, n_rows): regression targets, or positions among the classes.
    # Only boosting takes NaN, in one of several outputs.
    targets: Floats = field(default_factory=lambda: np.empty((0, 0)))
    related: RelatedRows | None = None  # see `with_related_rows`
    is_in_time_order: bool = False  # then a row's target encoding comes from earlier rows only
    level_effects: Mapping[int, float] | None = None  # see `with_level_effects`
    hides_ids: bool = False  # then trees see of the id column only whether a row's id is known

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any,
        weight: Any,
        groups: Any,
        *,
        reads_cells: bool,
        multi_output: bool,
        suffix: str = "",
    ) -> Self:
        """Checked, but nothing is learnt yet. `suffix` is that of the arguments of `fit`."""
        table = read_table(X) if reads_cells else None
        X = X if reads_cells else read_rows(X)
        n_rows = count_rows(X) if table is None else table.n_rows
        y = read_y(y, n_rows, f"y{suffix}", multi_output)
        weight = read_weights(weight, n_rows, f"sample_weight{suffix}")
        if (codes := read_groups(groups, n_rows, f"groups{suffix}")) is None:
            return cls(X, y, weight, table=table)
        side_columns = {"groups": np.asarray(groups)}
        return cls(X, y, weight, side_columns, table=table, related=RelatedRows(codes))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def n_given(self) -> int:
        """The rows of X."""
        return len(self) if self.rows is None else count_rows(read_rows(self.X))

    @property
    def n_outputs(self) -> int:
        return self.y.shape[1] if self.y.ndim == 2 else 1

    @property
    def groups(self) -> Array | None:
        return self.side_columns.get("groups")

    @property
    def sample_weight(self) -> Floats | None:
        """As the user gave it: not rescaled, and without the class weights."""
        return self.side_columns.get("sample_weight")

    @property
    def id_column(self) -> int | None:
        """The detected id column, if it is categorical, so that unknown ids can be recognised."""
        column = self.splitter.related.id_column
        return column if column in self.table_schema.n_levels else None

    @property
    def classes(self) -> Array | None:
        """The labels of the first output."""
        return self.classes_by_output[0] if self.classes_by_output else None

    @property
    def n_classes(self) -> list[int] | None:
        """Per output."""
        return [len(classes) for classes in self.classes_by_output] or None

    @property
    def table_schema(self) -> Schema:
        """For learners that read the cells, and so have one."""
        assert self.schema is not None
        return self.schema

    @cached_property
    def encoded_y(self) -> Array:
        """y as numbers. For classes, the position of each row's label in the first output."""
        if self.classes is None:
            return self.targets.T.reshape(self.y.shape)
        return self.filled_targets[0].astype(np.intp)

    @cached_property
    def filled_targets(self) -> Floats:
        """With an output's mean, or its first class, in place of NaN."""
        targets = self.targets
        if len(targets) == 1 or not (is_nan := np.isnan(targets)).any():
            return targets
        means = np.nansum(targets, axis=1) / np.maximum((~is_nan).sum(axis=1), 1)
        return np.where(is_nan, means[:, None] * (self.classes is None), targets)

    @cached_property
    def counted_rows(self) -> Ints:
        """The positions of all rows except those of weight zero."""
        return np.arange(len(self)) if self.weight is None else np.flatnonzero(self.weight)

    @cached_property
    def splitter(self) -> Splitter:
        """The splitter of the counted rows, which it numbers from 0."""
        if self.weight is not None and not self.weight.all():
            return self.take(self.counted_rows).splitter
        related, has_classes = self.related, self.classes is not None
        if related is None:
            table = self.table or skim_table(self.X, self.n_given, self.rows)
            related = RelatedRows.find(table, self.filled_targets[0], has_classes)
        return Splitter(len(self), self.encoded_y if has_classes else None, related)

    def regression_targets(self) -> Floats:
        """The targets, with classes as 0 and 1: for the second of two, or else for each."""
        if self.n_classes is None or max(self.n_classes) <= 2:
            return self.targets
        outputs = zip(self.targets, self.n_classes, strict=True)
        indicators = [codes == np.c_[range(n) if n > 2 else [1]] for codes, n in outputs]
        return np.concatenate(indicators, dtype=np.float64)

    def with_weight(self, weight: Floats | None) -> Self:
        """Drop the rows of weight zero at once, so that they affect nothing."""
        data = replace(self, weight=weight)
        return data if weight is None or weight.all() else data.only(np.flatnonzero(weight))

    def with_classes(self, classes_by_output: list[Array], name: str = "y") -> Self:
        """Encode y as `targets`. Without classes, y is a regression target."""
        if classes_by_output:
            outputs = zip(np.atleast_2d(self.y.T), classes_by_output, strict=True)
            targets: Floats = np.array([match_classes(*own, name) for own in outputs], np.float64)
        else:
            targets = regression_targets(self.y, name)
        return replace(self, classes_by_output=classes_by_output, targets=targets)

    def with_schema(self, schema: Schema | None, owner: str) -> Self:
        table = schema and self.table and schema.encode(self.table, owner)
        return replace(self, schema=schema, table=table)

    def with_related_rows(self) -> Self:
        """Detect the related rows once, for fits that split the rows more than once."""
        return self if self.related is not None else replace(self, related=self.splitter.related)

    def take(self, rows: Ints) -> Self:
        data = self.only(rows)
        return replace(data, weight=relative_weights(data.weight))

    def only(self, rows: Ints) -> Self:
        """As `take`, but the weights are not rescaled."""
        return replace(
            self,
            weight=None if self.weight is None else self.weight[rows],
            y=self.y[rows],
            side_columns={name: column[rows] for name, column in self.side_columns.items()},
            rows=rows if self.rows is None else self.rows[rows],
            table=self.table and self.table.take(rows),
            targets=self.targets.take(rows, axis=1) if self.targets.size else self.targets,
            related=self.related and self.related.take(rows),
        )


@dataclass(frozen=True)
class Reader:
    """How one estimator reads the arguments of `fit` for a learner of ours."""

    owner: str  # its name, for messages
    has_classes: bool
    multi_output: bool
    reads_cells: bool  # or else leaves X to its members
    categorical_features: Any = None
    class_weight: Any = None
    has_labels: bool = False  # then y may have a column of 0 and 1 for each label
    skips_missing: bool = False  # targets, in one of several outputs

    def read(
        self,
        X: Any,
        y: Any,
        weight: Any,
        groups: Any = None,
        like: Signature | None = None,
        suffix: str = "",
        adds_levels: bool = False,
    ) -> Dataset:
        """The columns and the classes are learnt from these rows, unless `like` has them.

        With `adds_levels`, the schema of `like` gains the new categories of these rows.
        """
        data, name = self._checked(X, y, weight, groups, suffix), f"y{suffix}"
        if like is not None:
            check_outputs(data.n_outputs, like, name)
        data = self._with_targets(data, like, name)
        if data.weight is not None:
            data = replace(data, side_columns={**data.side_columns, "sample_weight": data.weight})
        if self.class_weight not in (None, "balanced_subsample"):
            data = data.with_weight(self._with_class_weight(data, name))
        schema = like.schema if like else self._learn_schema(data)
        if like and adds_levels and schema and self.reads_cells:
            schema = schema.extended(data.table, self.owner)
        data = data.with_schema(schema, self.owner)
        return replace(data, weight=relative_weights(data.weight))

    def _checked(self, X: Any, y: Any, weight: Any, groups: Any, suffix: str) -> Dataset:
        """The rows that count."""
        is_matrix = self.multi_output or (self.has_labels and as_array(y).shape[1:] > (1,))
        options = {"reads_cells": self.reads_cells, "multi_output": is_matrix}
        data = Dataset.read(X, y, weight, groups, **options, suffix=suffix)
        return data.with_weight(data.weight)

    def _with_targets(self, data: Dataset, like: Signature | None, name: str) -> Dataset:
        if not self.has_classes:
            return replace(data, targets=regression_targets(data.y, name, self.skips_missing))
        if self.has_labels and data.n_outputs > 1:
            if self.class_weight is not None:
                raise ValueError(
                    "class_weight needs one label per row, but y is multilabel. Use "
                    "sample_weight instead."
                )
            targets = label_targets(data.y, name, self.skips_missing)
            pair = np.array([0, 1], int if data.y.dtype == object else data.y.dtype)
            classes = like.classes_by_output if like else [pair] * data.n_outputs
            return replace(data, classes_by_output=classes, targets=targets)
        if like is not None:
            return data.with_classes(like.classes_by_output, name)
        return data.with_classes([learn_classes(y, name) for y in np.atleast_2d(data.y.T)], name)

    def _learn_schema(self, data: Dataset) -> Schema | None:
        if self.reads_cells:
            return Schema.learn(data.table, self.categorical_features)
        return Schema.of_any(data.X)

    def _with_class_weight(self, data: Dataset, name: str) -> Floats:
        by_output = self.class_weight
        if isinstance(by_output, str) or (isinstance(by_output, Mapping) and data.y.ndim == 1):
            by_output = [by_output] * data.n_outputs
        if isinstance(by_output, Mapping) or len(by_output) != data.n_outputs:
            raise ValueError(
                f"class_weight must be a list of {data.n_outputs} dicts, one per output."
            )
        given = np.ones(len(data)) if data.weight is None else data.weight
        weight = given = given / given.max()
        outputs = zip(by_output, data.classes_by_output, data.targets.astype(np.intp), strict=True)
        for class_weight, classes, codes in outputs:
            totals = sum_by(codes, given, len(classes))
            weight = weight * weights_of_classes(class_weight, classes, totals)[codes]
        if not weight.any():
            raise ValueError(
                f"class_weight is zero for every class in {name}. Give at least one positive "
                "weight."
            )
        return weight


def signature_of(like: Signature) -> dict[str, Any]:
    """As the fields of a model."""
    return {name: getattr(like, name) for name in ("schema", "classes_by_output", "n_outputs")}


def check_outputs(n_outputs: int, like: Signature, name: str) -> None:
    if n_outputs != like.n_outputs:
        raise ValueError(
            f"{name} has {n_outputs} outputs, but the model has {like.n_outputs}. Pass the same "
            "outputs as in the y that the model was fitted on."
        )
