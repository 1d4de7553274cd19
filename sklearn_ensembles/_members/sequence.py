"""Lets an ensemble of like members stand for the list of them."""

from collections.abc import Iterator
from typing import Any


class MemberSequence:
    """`len`, indexing and iteration, over `estimators_`."""

    estimators_: Any

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        return True  # or `__len__` would be asked, and an unfitted ensemble would raise
