"""The dims of types, as a folder sees them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import overload

from prover.algebra import logic
from prover.algebra.terms import ZERO, Poly, Term, product
from prover.folders.dsl.symbols import Condition, Number, Symbolic, every, poly_of, some
from prover.folders.dsl.tracing import untraced


class StaticOrDynamic(Symbolic):
    __slots__ = ("_static",)
    _static: Term

    @property
    def is_static(self) -> Condition:
        return Condition(self._static)

    @property
    def is_dynamic(self) -> Condition:
        return ~self.is_static


class Dim(StaticOrDynamic):
    """A dim of a type. `==` compares as types do: `?` equals `?`, and only a static 1 equals 1."""

    __slots__ = ("_size",)

    def __init__(self, static: Term, size: Poly) -> None:
        self._static = static
        # Of a dynamic dim, an audit keeps the runtime size here. A folder never sees that.
        self._size = size

    @property
    def size(self) -> Number:
        if self.is_dynamic:
            raise ValueError("a dynamic dim has no static size; ask `is_static` first")
        return Number(self._size)

    def is_compatible(self, other: "DimLike") -> Condition:
        other = as_dim(other)
        return self.is_dynamic | other.is_dynamic | Condition(logic.equal(self._size, other._size))

    def join(self, other: "DimLike") -> "Dim":
        """This dim if it is static, else the other."""
        other = as_dim(other)
        return Dim(logic.any_of(self._static, other._static), logic.ite(self._static, self._size, other._size))

    @untraced
    def __eq__(self, other: "DimLike") -> Condition:  # type: ignore[override]
        return (self.is_static == as_dim(other).is_static) & self.is_compatible(other)

    def __ne__(self, other: "DimLike") -> Condition:  # type: ignore[override]
        return ~(self == other)

    def __bool__(self) -> bool:
        raise TypeError("a Dim is neither true nor false; compare it with 0")

    __hash__ = Symbolic.__hash__


DimLike = Dim | Number | int | None


def as_dim(dim: DimLike) -> Dim:
    if isinstance(dim, Dim):
        return dim
    return Dim(logic.FALSE, ZERO) if dim is None else Dim(logic.TRUE, poly_of(dim))


class Shape(Symbolic):
    """The dims of a type. Besides a position or a slice, the subscript may be a group of positions."""

    __slots__ = ("_dims",)

    def __init__(self, dims: Iterable[DimLike]) -> None:
        self._dims = tuple(map(as_dim, dims))

    def __len__(self) -> int:
        return len(self._dims)

    def __iter__(self) -> Iterator[Dim]:
        return iter(self._dims)

    @overload
    def __getitem__(self, at: int) -> Dim: ...
    @overload
    def __getitem__(self, at: slice | Sequence[int]) -> "Shape": ...
    def __getitem__(self, at: int | slice | Sequence[int]) -> "Dim | Shape":
        if isinstance(at, Sequence):
            return Shape(self._dims[position] for position in at)
        return Shape(self._dims[at]) if isinstance(at, slice) else self._dims[at]

    def __contains__(self, dim: DimLike) -> bool:
        return bool(self.has(dim))

    def has(self, dim: DimLike) -> Condition:
        return some(own == dim for own in self)

    @property
    def is_static(self) -> Condition:
        return every(dim.is_static for dim in self)

    @property
    def dynamic_count(self) -> Number:
        return Number(sum((poly_of(dim.is_dynamic) for dim in self), ZERO))

    @property
    def product(self) -> Dim:
        """What these dims collapse to."""
        return Dim(self.is_static._term, product(dim._size for dim in self))

    def is_compatible(self, other: Iterable[DimLike]) -> Condition:
        dims = list(other)
        return every([len(self) == len(dims), *map(Dim.is_compatible, self, dims)])

    def __eq__(self, other: Iterable[DimLike]) -> Condition:  # type: ignore[override]
        dims = list(other)
        return every([len(self) == len(dims), *map(Dim.__eq__, self, dims)])

    def __ne__(self, other: Iterable[DimLike]) -> Condition:  # type: ignore[override]
        return ~(self == other)

    __hash__ = Symbolic.__hash__
