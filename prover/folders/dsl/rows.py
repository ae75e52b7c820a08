"""The sequences that a folder reads off an op: offsets, groups, permutations and indexing maps."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self, SupportsIndex, TypeVar, overload

from prover.folders.dsl.symbols import every
from prover.ir import affine

T = TypeVar("T", covariant=True)


class Row(tuple[T, ...]):
    """A tuple that equals a list or a range of the same entries. Comparing symbols forks once, not once for each."""

    __slots__ = ()

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, list | tuple | range) or len(self) != len(other):
            return False
        answers = list(map(operator.eq, self, other))
        return all(answers) if all(isinstance(answer, bool) for answer in answers) else every(answers)

    def __ne__(self, other: object) -> Any:
        return not answer if isinstance(answer := self == other, bool) else ~answer

    @overload
    def __getitem__(self, at: SupportsIndex) -> T: ...
    @overload
    def __getitem__(self, at: slice) -> Self: ...
    def __getitem__(self, at: Any) -> Any:
        return type(self)(super().__getitem__(at)) if isinstance(at, slice) else super().__getitem__(at)

    def __add__(self, other: Iterable[Any]) -> Any:
        return type(self)((*self, *other))

    __hash__ = tuple.__hash__


def as_row(content: Any) -> Any:
    """At any depth."""
    return Row(map(as_row, content)) if isinstance(content, tuple) else content


def evaluated(expr: affine.Expr, point: Sequence[Any]) -> Any:
    """On anything that has the operators of an `int`."""
    if not isinstance(expr, affine.Binary):
        return point[expr.number] if isinstance(expr, affine.Position) else expr
    left, right = evaluated(expr.left, point), evaluated(expr.right, point)
    if expr.operator == "ceildiv":
        return (left + right - 1) // right
    return {"+": operator.add, "*": operator.mul, "floordiv": operator.floordiv, "mod": operator.mod}[expr.operator](
        left, right
    )


@dataclass(frozen=True)
class Subscript:
    """An entry of a map that is not just a loop, such as `0` or `d0 + d1`."""

    _expr: affine.Expr

    @property
    def constant(self) -> int | None:
        return self._expr if isinstance(self._expr, int) else None

    def __repr__(self) -> str:
        return affine.print_expr(
            self._expr, [f"d{at}" for at in range(max(affine.positions(self._expr), default=0) + 1)]
        )


class Map(Row[Any]):
    """An indexing map. For each dim it has the number of the loop that indexes it, or else a `Subscript`."""

    __slots__ = ()

    @staticmethod
    def _of(exprs: affine.Map) -> "Map":
        return Map(expr.number if isinstance(expr, affine.Position) else Subscript(expr) for expr in exprs)

    @property
    def _exprs(self) -> affine.Map:
        if any(not isinstance(entry, Subscript) and operator.index(entry) < 0 for entry in self):
            raise ValueError("loops count from 0")
        return tuple(e._expr if isinstance(e, Subscript) else affine.Position(operator.index(e)) for e in self)

    @property
    def loops(self) -> Row[int]:
        """Those that index a dim on their own, and so take their size from it."""
        return Row(entry for entry in self if not isinstance(entry, Subscript))

    @property
    def is_projection(self) -> bool:
        """Each dim has a loop of its own."""
        return len(set(self.loops)) == len(self)

    def is_permutation(self, loop_count: int) -> bool:
        return self.is_projection and len(self) == loop_count

    def inverse(self) -> "Map":
        """Of a permutation."""
        return Map(self.index(loop) for loop in range(len(self)))

    def apply(self, point: Sequence[Any]) -> list[Any]:
        """The index in each dim, given that of each loop."""
        return [evaluated(expr, point) for expr in self._exprs]

    def compose(self, inner: Iterable[Any]) -> "Map":
        """This map, with entry i of `inner` in the place of loop i."""
        exprs = Map(inner)._exprs
        return Map._of(tuple(affine.substituted(expr, exprs.__getitem__) for expr in self._exprs))
