"""A table whose partitions lie on the workers, as the client handles it."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any, TypeVar

from .._utils.types import Array, Floats
from ._crew import Crew, Piece, Shelf
from ._sums import Fragment, add_fragments, fragments

Result = TypeVar("Result")


@dataclass(frozen=True)
class Spread:
    """Its methods run `function(piece, *arguments)` on each partition."""

    crew: Crew
    name: str  # on the shelves
    n_rows: int = 0

    def collect(self, function: Callable[..., Result], *arguments: Any) -> dict[int, Result]:
        """By the number of the partition, in order."""
        replies = self.crew.ask(_collect, self.name, function, arguments)
        return dict(sorted(chain.from_iterable(replies), key=lambda reply: reply[0]))

    def add_exact(self, function: Callable[..., Array], *arguments: Any) -> Any:
        """The sum of results that add without rounding. Each worker sends one."""
        return sum(self.crew.ask(_add, self.name, function, arguments))

    def add_rows(self, function: Callable[..., Floats], *arguments: Any) -> Floats:
        """The sums over all rows of results with shape (n_sums, n_rows)."""
        found = self.collect(_fragments, self.n_rows, function, arguments)
        return add_fragments(chain.from_iterable(found.values()), self.n_rows)

    def transform(
        self, function: Callable[..., Any], *arguments: Any, into: str | None = None
    ) -> "Spread":
        """The table of the results, which replaces this one unless it is put `into` another.

        A result of None drops the partition.
        """
        name = into or self.name
        self.crew.post(_transform, self.name, name, function, arguments)
        lengths = Spread(self.crew, name).collect(_length)
        ends = list(accumulate(lengths.values(), initial=0))
        self.crew.post(_number_rows, name, dict(zip(lengths, ends, strict=False)))
        return Spread(self.crew, name, ends[-1])


def _collect(
    shelf: Shelf, name: str, function: Callable[..., Result], arguments: tuple[Any, ...]
) -> list[tuple[int, Result]]:
    return [(piece.number, function(piece, *arguments)) for piece in shelf[name]]


def _add(
    shelf: Shelf, name: str, function: Callable[..., Array], arguments: tuple[Any, ...]
) -> Any:
    return sum(function(piece, *arguments) for piece in shelf[name])


def _fragments(
    piece: Piece, n_rows: int, function: Callable[..., Floats], arguments: tuple[Any, ...]
) -> list[Fragment]:
    return list(fragments(function(piece, *arguments), piece.first_row, (0, n_rows)))


def _transform(
    shelf: Shelf, name: str, into: str, function: Callable[..., Any], arguments: tuple[Any, ...]
) -> None:
    # One by one, so that a partition that is replaced goes before the next is made.
    waiting, shelf[into] = shelf[name][::-1], []
    while waiting:
        piece = waiting.pop()
        if (rows := function(piece, *arguments)) is not None:
            shelf[into].append(piece._replace(rows=rows))


def _length(piece: Piece) -> int:
    return len(piece.rows.y)


def _number_rows(shelf: Shelf, name: str, first_rows: dict[int, int]) -> None:
    shelf[name] = [piece._replace(first_row=first_rows[piece.number]) for piece in shelf[name]]
