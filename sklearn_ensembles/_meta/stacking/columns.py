"""Turns the members' outputs into the columns that the final estimator learns from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from ..._core.types import Array, Floats
from ..._data.rows import as_frame
from ..._members.libraries import type_of
from ..._members.member import Member


@dataclass(frozen=True)
class MemberColumns:
    """`methods` is keyed by member name. `classes` is None for regression and multilabel y."""

    methods: Mapping[str, str]
    classes: Array | None

    def output(self, member: Member, X: Any) -> Floats:
        """One model's output, in a form that can be averaged over fold models."""
        method = self.methods[member.kind or member.name]
        if type_of(member.estimator) == "regressor":
            return member.values(X)
        if self.classes is None:
            return unaligned_output(member, method, X)
        if method == "decision_function":
            return member.margins(X, self.classes)
        return member.votes(X, self.classes, soft=method == "predict_proba")

    def columns(self, name: str, output: Floats) -> Floats:
        """From a member's averaged output to its columns. Rows of NaN stay so."""
        if output.ndim == 1:
            return output[:, None]
        if self.classes is not None and self.methods[name] == "predict":
            return np.where(np.isnan(output[:, :1]), np.nan, output.argmax(axis=1)[:, None])
        # With two classes, the first probability is redundant.
        return output[:, 1:] if self.classes is not None and len(self.classes) == 2 else output


def unaligned_output(member: Member, method: str, X: Any) -> Floats:
    """A regression prediction, or one column per label for multilabel y."""
    if method == "predict":
        return member.values(X)
    output = member.call(method, X)
    if not isinstance(output, list):
        return np.asarray(output, np.float64)
    # One array per label, which has a single column where the rows were all 0 or all 1.
    pairs = zip(output, member.estimator.classes_, strict=True)
    return np.column_stack([fractions @ (np.asarray(known) == 1) for fractions, known in pairs])


def join_columns(columns: Floats, X: Any, names: list[str]) -> Any:
    """The members' columns followed by X's, in the form of X. `names` names all the columns."""
    if sparse.issparse(X):
        return sparse.hstack([type(X.tocsr())(columns), X], format="csr")
    frame = as_frame(X)
    if frame is None:
        table = np.asarray(X)
        # As objects, or NumPy would turn the members' numbers into text.
        return np.hstack([columns, table if table.dtype.kind in "biuf" else np.asarray(X, object)])
    if repeated := [name for name in names[: columns.shape[1]] if names.count(name) > 1]:
        raise ValueError(
            f"passthrough=True would repeat the names {repeated}, which X already has as columns. "
            "Rename those members or columns."
        )
    frame = frame.rename(dict(zip(frame.columns, names[columns.shape[1] :], strict=True)))
    added = [
        nw.new_series(name, column, backend=frame.implementation)
        for name, column in zip(names, columns.T, strict=False)
    ]
    return frame.with_columns(added).select(names).to_native()
