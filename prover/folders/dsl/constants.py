"""Constants. A folder cannot look at the elements of one that it matches."""

from collections.abc import Iterable
from fractions import Fraction

from prover.algebra import logic
from prover.algebra.terms import Term
from prover.dialects.arith.constants import Constant
from prover.folders.dsl.bodies import scalar
from prover.folders.dsl.nodes import Element, Node
from prover.folders.dsl.operations import Operation
from prover.folders.dsl.shapes import DimLike, Shape
from prover.folders.dsl.sizes import is_not_negative
from prover.folders.dsl.symbols import Condition, Truth
from prover.folders.dsl.types import Type, as_element
from prover.folders.dsl.values import Value
from prover.ir.types import to_signed


class Literal(Operation):
    def __init__(self, splat: Term, elements: tuple[int, ...] = (), like: "Literal | None" = None) -> None:
        """`elements` are row-major, and one for a splat. An audit leaves them open."""
        super().__init__(Constant("arith.constant", "", (), ()), {})
        self._splat, self._elements = splat, elements
        # The constant whose elements these are.
        self._like: Literal = self if like is None else like._like

    def _defining(self, result: Node) -> Node:
        self._define([result])
        return result

    def _field(self, name: str) -> None:
        raise AttributeError(f"a constant has no `{name}`; it has is_splat, splat_value and with_shape")

    def _verifies(self) -> Truth:
        return is_not_negative(self._results[0].shape)

    @property
    def is_splat(self) -> Condition:
        return Condition(self._splat)

    @property
    def splat_value(self) -> Node:
        """Builds a scalar constant."""
        if not self.is_splat:
            raise ValueError("the constant is no splat; ask `is_splat` first")
        return Literal(logic.TRUE, like=self)._defining(scalar(self._results[0].element))

    def with_shape(self, shape: Iterable[DimLike]) -> Node:
        """Builds a constant of the same elements, in row-major order."""
        old, new = self._results[0], Shape(shape)
        if not new.is_static:
            raise ValueError("a constant needs a static shape")
        if not self.is_splat and new.product != old.shape.product:
            raise ValueError("the new shape has another number of elements")
        return Literal(self._splat, like=self)._defining(Value(new, old.element))


def constant(number: float, element: Type | str) -> Element:
    """Builds a scalar constant."""
    type_ = as_element(element)._settled()
    if type_.kind == "float":
        bits = type_.format.encode(Fraction(number))
        # A fraction has no negative zero.
        bits = type_.lowest if str(number) == "-0.0" else bits
    else:
        bits = to_signed(int(number), type_.width)
    result = scalar(as_element(element))
    Literal(logic.TRUE, (bits,))._defining(result)
    return result
