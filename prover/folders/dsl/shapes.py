"""Types as a folder sees them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import overload

from prover.algebra import logic
from prover.algebra.terms import ZERO, Poly, Term, product
from prover.dialects import shape_rules
from prover.folders.dsl.symbols import Condition, Number, Symbolic, every, poly_of, some
from prover.ir.types import ScalarType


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

    def __eq__(self, other: "DimLike") -> Condition:  # type: ignore[override]
        return (self.is_static == as_dim(other).is_static) & self.is_compatible(other)

    def __ne__(self, other: "DimLike") -> Condition:  # type: ignore[override]
        return ~(self == other)

    def __bool__(self) -> bool:
        raise TypeError("a Dim is neither true nor false; compare it with 0")

    __hash__ = Symbolic.__hash__

    @property
    def _for_rules(self) -> shape_rules.Dim:
        return shape_rules.Dim(self.is_static, Number(self._size))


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

    @property
    def _for_rules(self) -> list[shape_rules.Dim]:
        return [dim._for_rules for dim in self]


class Type(Symbolic):
    """An element type, or with a shape a tensor type. Types can only be compared."""

    __slots__ = ("_code", "_shape")

    def __init__(self, code: Poly, shape: Shape | None = None) -> None:
        self._code, self._shape = code, shape

    def __eq__(self, other: "Type") -> Condition:  # type: ignore[override]
        if not isinstance(other, Type):
            raise TypeError("a type can only be compared with another value's type")
        same_element = Condition(logic.equal(self._code, other._code))
        if self._shape is None or other._shape is None:
            return same_element & (self._shape is other._shape)
        return same_element & (self._shape == other._shape)

    def __ne__(self, other: "Type") -> Condition:  # type: ignore[override]
        return ~(self == other)

    __hash__ = Symbolic.__hash__


# An element type is a number, so that it can be a symbol: `iN` is N, and all others follow in the order met.
_FIRST_OTHER_CODE = 10_000
_others: list[ScalarType] = [ScalarType("f32", "float", 32)]


def element_code(type_: ScalarType) -> int:
    if type_.name == f"i{type_.width}":
        return type_.width
    if type_ not in _others:
        _others.append(type_)
    return _FIRST_OTHER_CODE + _others.index(type_)


def coded_element(code: int) -> ScalarType:
    is_other = 0 <= code - _FIRST_OTHER_CODE < len(_others)
    return _others[code - _FIRST_OTHER_CODE] if is_other else ScalarType(f"i{code}", "integer", code)


def known_type(type_: ScalarType) -> Type:
    return Type(Poly.of(element_code(type_)))
