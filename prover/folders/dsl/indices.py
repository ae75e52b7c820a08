"""Offsets, sizes and strides: each a static number or an SSA value, like MLIR's `OpFoldResult`."""

from typing import TYPE_CHECKING

from prover.algebra import logic
from prover.algebra.division import quotient
from prover.algebra.facts import Facts
from prover.algebra.terms import ZERO, Poly, Term
from prover.folders.dsl.nodes import Node
from prover.folders.dsl.shapes import Dim, StaticOrDynamic
from prover.folders.dsl.symbols import Condition, Number, Symbolic, Truth, poly_of
from prover.ir.affine import Operator

if TYPE_CHECKING:
    from prover.folders.dsl.tensors import Value


class Index(Node, StaticOrDynamic):
    """Arithmetic folds where both sides are static, and builds an `affine.apply` elsewhere."""

    # The `tensor.dim` that defines a matched index. Only `==` may see it, for only there does an audit fork on it.
    _dim_of: "DimOf | None" = None

    def __init__(self, static: Term, value: Poly, constant: Term = logic.FALSE) -> None:
        self._static, self._value = static, value
        # Dynamic, but the result of a constant op.
        self._constant = constant

    @property
    def value(self) -> Number:
        if self.is_dynamic:
            raise ValueError("a dynamic index has no static value; ask `is_static` first")
        return Number(self._value)

    def folded(self) -> "Index":
        """The same index, and static if it is the result of a constant op."""
        return Folded(self)

    def __eq__(self, other: "IndexLike") -> Condition:  # type: ignore[override]
        """Static and equal, or one SSA value."""
        other = as_index(other)
        if self.is_dynamic & other.is_dynamic:
            return Condition(logic.truth(_same_value(self, other)))
        return self.is_static & other.is_static & Condition(logic.equal(self._value, other._value))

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
        return (Number(self._value) == Number(other._value)) & (Condition(self._constant) == Condition(other._constant))


IndexLike = Index | Number | int


def as_index(index: IndexLike) -> Index:
    if isinstance(index, Dim):
        raise TypeError("expected an Index, not a Dim of a type; use `value.dim(position)`")
    return index if isinstance(index, Index) else Index(logic.TRUE, poly_of(index))


class Folded(Index):
    def __init__(self, operand: Index) -> None:
        super().__init__(logic.any_of(operand._static, operand._constant), operand._value)
        self._operands = (operand,)


class Computed(Index):
    def __init__(self, operator: Operator, left: Index, right: Index) -> None:
        a, b, static = left._value, right._value, logic.all_of(left._static, right._static)
        if operator in ("+", "*"):
            value = a + b if operator == "+" else a * b
        elif Condition(static) & (Number(b) < 1):
            raise ZeroDivisionError("a static index is divided by less than 1")
        else:
            value = quotient(a, b, Facts()) if operator == "floordiv" else a - quotient(a, b, Facts()) * b
        super().__init__(static, value)
        self._operator = operator
        self._operands: tuple[Index, Index] = (left, right)


class LoopIndex(Index):
    def __init__(self, loop: int) -> None:
        super().__init__(logic.FALSE, ZERO)
        self._loop = loop


class DimOf(Index):
    """`tensor.dim` with a constant position. One that a folder builds is static where the type is."""

    def __init__(self, source: "Value", position: int, folds: bool) -> None:
        dim = source.shape[position]
        super().__init__(dim._static if folds else logic.FALSE, dim._size)
        self.source, self.position = source, position % source.rank
        self._operands = (source,)


def _same_value(a: Node, b: Node) -> bool:
    a, b = a._resolved, b._resolved
    if isinstance(a, Folded):
        return _same_value(a._operands[0], b)
    if isinstance(b, Folded):
        return _same_value(a, b._operands[0])
    one, other = (node._dim_of if isinstance(node, Index) and node._dim_of is not None else node for node in (a, b))
    if isinstance(one, DimOf) and isinstance(other, DimOf):
        return one.position == other.position and one.source._is_identical(other.source)
    return a._is_identical(b)
