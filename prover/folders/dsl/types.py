"""Element types and whole types as a folder sees them."""

import re
from dataclasses import replace
from typing import Any

from prover.algebra import logic
from prover.algebra.terms import ZERO, Poly
from prover.dialects.memref.layouts import open_layout
from prover.folders.dsl.shapes import Shape
from prover.folders.dsl.symbols import Condition, Number, Symbolic, current_run, refuse, some
from prover.ir import limits
from prover.ir.types import INDEX, MemRefType, ScalarType, TensorType, scalar_type, with_shape
from prover.ir.types import Type as IrType

# An element type is a number, so that it can be a symbol: `iN` is N, and the others count down from 0 in the order met.
_others = [*map(scalar_type, ("f32", "f16", "bf16", "f64")), INDEX]
# The codes that a symbol ranges over.
OPEN_CODES = (1 - len(_others), limits.MAX_INTEGER_WIDTH)
COMMON_TYPES = tuple(map(scalar_type, ("f32", "i32", "i1", "i8", "i64", "index", "f16", "f64")))
_OPEN_TYPES = "the element types are the signless integers, index, f16, bf16, f32 and f64"
TENSOR = TensorType((), INDEX)


def element_code(type_: ScalarType) -> int:
    if type_.name == f"i{type_.width}" and type_.width:
        return type_.width
    if type_ not in _others:
        _others.append(type_)
    return -_others.index(type_)


def coded_element(code: int) -> ScalarType:
    return _others[-code] if code <= 0 else ScalarType(f"i{code}", "integer", code)


def with_element(type_: IrType, element: ScalarType) -> IrType:
    return element if isinstance(type_, ScalarType) else replace(type_, element=element)


def family_of(type_: IrType) -> IrType | None:
    """What a shaped type says besides its sizes and its elements."""
    if isinstance(type_, MemRefType) and type_.layout == open_layout(len(type_.shape)):
        type_ = with_shape(type_, ())
    return None if isinstance(type_, ScalarType) else replace(type_, shape=(), element=INDEX)


class Type(Symbolic):
    """An element type, or with a shape a shaped type. It compares with another, or with a name such as `"f32"`."""

    __slots__ = ("_code", "_family", "_shape")

    def __init__(self, code: Poly, shape: Shape | None = None, family: IrType | None = None) -> None:
        self._code, self._shape, self._family = code, shape, family

    def __eq__(self, other: "Type | str") -> Condition:  # type: ignore[override]
        if isinstance(other, str) and self._shape is None:
            other = as_element(other)
            if self._code.constant is None and other._code.offset < OPEN_CODES[0]:
                refuse(
                    f"comparing with {coded_element(other._code.offset)}", "name the type in a `Body` of the pattern"
                )
        if not isinstance(other, Type):
            raise TypeError("a type can only be compared with another value's type, and an element type with a name")
        same_element = Condition(logic.equal(self._code, other._code))
        if self._shape is None or other._shape is None:
            return same_element & (self._shape is other._shape)
        return same_element & (self._shape == other._shape) & (self._family == other._family)

    def __ne__(self, other: "Type | str") -> Condition:  # type: ignore[override]
        return ~(self == other)

    __hash__ = Symbolic.__hash__

    def __str__(self) -> str:
        if self._shape is not None:
            return super().__str__()
        if self._code.constant is not None:
            return coded_element(self._code.constant).name
        return next((type_.name for type_ in COMMON_TYPES if self == type_.name), None) or super().__str__()

    def _others(self) -> list[tuple[Condition, ScalarType]]:
        """Each type but the signless integers that this may be, and whether it is."""
        if self._code.constant is None:
            current_run().notes.add(_OPEN_TYPES)
        return [(Condition(logic.equal(self._code, -at)), type_) for at, type_ in enumerate(_others)]

    @property
    def is_integer(self) -> Condition:
        """Not `index`."""
        return some([Number(self._code) > 0, *(is_it for is_it, type_ in self._others() if type_.kind == "integer")])

    @property
    def is_float(self) -> Condition:
        return some(is_it for is_it, type_ in self._others() if re.match(r"[bt]?f\d", type_.name))

    @property
    def width(self) -> Number:
        """In bits. That of `index` is 64."""
        others = (logic.ite(is_it._term, type_.width, 0) for is_it, type_ in self._others())
        return Number(sum(others, logic.ite(logic.at_least(self._code, 1), self._code, ZERO)))

    def _settled(self) -> ScalarType:
        """Arithmetic is proved for one type at a time."""
        return coded_element(current_run().settle(self._code) if self._code.constant is None else self._code.constant)


def known_type(type_: ScalarType) -> Type:
    return Type(Poly.of(element_code(type_)))


def as_element(element: Any) -> Type:
    if isinstance(element, str) and scalar_type(element).kind != "foreign":
        return known_type(scalar_type(element))
    if not isinstance(element, Type) or element._shape is not None:
        raise TypeError(f'expected an element type, such as `value.element` or "f32", not {element!r}')
    return element
