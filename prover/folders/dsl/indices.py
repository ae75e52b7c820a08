"""Offsets, sizes and strides: each a static number or an SSA value, like MLIR's `OpFoldResult`."""

from collections.abc import Iterable
from typing import Any

from prover.algebra import logic
from prover.algebra.division import quotient
from prover.algebra.facts import Facts
from prover.algebra.terms import ZERO, Poly, Term
from prover.folders.dsl.nodes import Element, Node
from prover.folders.dsl.rows import Row
from prover.folders.dsl.shapes import Dim, StaticOrDynamic
from prover.folders.dsl.symbols import Condition, Number, Symbolic, Truth, current_run, poly_of, refuse
from prover.folders.dsl.types import known_type
from prover.ir.affine import Operator
from prover.ir.types import INDEX


class Index(Element, StaticOrDynamic):
    """Arithmetic folds where both sides are static, and builds an `affine.apply` elsewhere."""

    # The `tensor.dim` that defines a matched index. Only `==` may see it, for only there does an audit explore it.
    _dim_of: "DimOf | None" = None
    # Only an index that is data may be poison. As an offset or a size, that would be undefined.
    _is_poison: Term = logic.FALSE
    # In an audit, two free indices are one SSA value if their tags agree, and their values. A dim may have a tag too.
    _tag: Poly | None = None

    def __init__(self, static: Term = logic.FALSE, value: Poly = ZERO, constant: Term = logic.FALSE) -> None:
        super().__init__(known_type(INDEX))
        self._static, self._value = static, value
        # Dynamic, but the result of a constant op.
        self._constant = constant

    @property
    def value(self) -> Number:
        if self.is_dynamic:
            raise ValueError("a dynamic index has no static value; ask `is_static` first")
        return Number(self._value)

    @property
    def is_used(self) -> Condition:
        refuse("asking about the uses of an index", "ask about those of a tensor instead")

    def folded(self) -> "Index":
        """The same index, and static if it is the result of a constant op."""
        return Folded(self)

    def __eq__(self, other: "IndexLike") -> Condition:  # type: ignore[override]
        """Static and equal, or one SSA value."""
        if isinstance(other, Node) and not isinstance(other, Index):
            return Condition._of(super().__eq__(other))
        other = as_index(other)
        are_dynamic = self.is_dynamic & other.is_dynamic
        are_one = are_dynamic._term is not logic.FALSE and _same_value(self, other)
        kind_fits = (self.is_static & other.is_static) | (are_dynamic & are_one)
        is_settled = are_one is True or self._origin or other._origin
        is_equal = Condition(logic.equal(self._value, other._value))
        return kind_fits & (are_dynamic | is_equal if is_settled else is_equal)

    def __ne__(self, other: "IndexLike") -> Condition:  # type: ignore[override]
        return ~(self == other)

    def __bool__(self) -> bool:
        raise TypeError("an Index is neither true nor false; compare it with 0")

    def __add__(self, other: "IndexLike") -> "Index":
        return Computed("+", self, as_index(other))

    def __mul__(self, other: "IndexLike") -> "Index":
        return Computed("*", self, as_index(other))

    def __sub__(self, other: "IndexLike") -> "Index":
        return self + as_index(other) * -1

    def __rsub__(self, other: "IndexLike") -> "Index":
        return as_index(other) - self

    def __floordiv__(self, other: "IndexLike") -> "Index":
        return Computed("floordiv", self, as_index(other))

    def __rfloordiv__(self, other: "IndexLike") -> "Index":
        return as_index(other) // self

    def __mod__(self, other: "IndexLike") -> "Index":
        return Computed("mod", self, as_index(other))

    def __rmod__(self, other: "IndexLike") -> "Index":
        return as_index(other) % self

    __radd__, __rmul__, __hash__ = __add__, __mul__, Symbolic.__hash__

    @property
    def _dim(self) -> Dim:
        return Dim(self._static, self._value)

    def _can_be(self, other: Node) -> Truth:
        if not isinstance(other, Index):
            return False
        return (Number(self._value) == Number(other._value)) & ~Condition(self._constant) & other.is_dynamic


IndexLike = Index | Number | int


def as_index(index: Any) -> Index:
    if isinstance(index, Dim):
        raise TypeError("expected an Index, not a Dim of a type; use `value.dim(position)`")
    return index if isinstance(index, Index) else Index(logic.TRUE, poly_of(index))


def as_indices(indices: Iterable[IndexLike]) -> Row[Index]:
    return Row(map(as_index, indices))


class Folded(Index):
    _parts: tuple[Index]

    def __init__(self, operand: Index) -> None:
        super().__init__(logic.any_of(operand._static, operand._constant), operand._value)
        self._parts = (operand,)


class Computed(Index):
    _parts: tuple[Index, Index]

    def __init__(self, operator: Operator, left: Index, right: Index) -> None:
        a, b, static = left._value, right._value, logic.all_of(left._static, right._static)
        if operator in ("+", "*"):
            value = a + b if operator == "+" else a * b
        elif Condition(static) & (Number(b) < 1):
            raise ZeroDivisionError("a static index is divided by less than 1")
        else:
            value = quotient(a, b, Facts()) if operator == "floordiv" else a - quotient(a, b, Facts()) * b
        super().__init__(static, value)
        self._operator, self._parts = operator, (left, right)


class DimOf(Index):
    """`tensor.dim` with a constant position. One that a folder builds is static where the type is."""

    def __init__(self, source: Node, position: int, folds: bool) -> None:
        dim = source.shape[position]
        self.source, self.position = source, position % source.rank
        super().__init__(dim._static if folds else logic.FALSE, dim._size)
        self._parts = (source,)


def _same_value(a: Any, b: Any) -> Truth:
    """Of two dynamic indices, but for their values, which a symbolic answer leaves to the caller."""
    a, b = a._resolved, b._resolved
    if isinstance(a, Folded):
        return _same_value(a._parts[0], b)
    if isinstance(b, Folded):
        return _same_value(a, b._parts[0])
    one, other = (node if node._dim_of is None else node._dim_of for node in (a, b))
    if type(one) is DimOf and type(other) is DimOf:
        return bool(one.position == other.position and one.source == other.source)
    if a is b or (a._origin and b._origin):
        return a._origin is b._origin
    return current_run().same_index(a, b)
