"""Exact arithmetic on sizes, strides and offsets, for the rules that MLIR's ops leave unsaid.

A condition is a number that is 1 or 0. The builders fold what they can, so most rules on static types come to nothing.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from prover.ir import affine
from prover.ir.affine import Position
from prover.ir.assumptions import Assumption
from prover.ir.ops import Op, Operands, Value

Operator = Literal["+", "*", "//", "min", "max", "==", "<=", "and", "or", "if", "dim", "frozen"]


@dataclass(frozen=True)
class Formula:
    """`//` needs a positive divisor. `dim` takes a tensor and a literal. `frozen` reads poison as 1."""

    operator: Operator
    parts: tuple["Number", ...]


# In an op, positions among its operands stand for the values.
Number = int | Value | Position | Formula


def _joined(
    operator: Operator, parts: Iterable[Number], fold: Callable[[list[int]], int], absorbing: int | None
) -> Number:
    flat = [
        p for part in parts for p in (part.parts if isinstance(part, Formula) and part.operator == operator else [part])
    ]
    constant, rest = fold([p for p in flat if isinstance(p, int)]), [p for p in flat if not isinstance(p, int)]
    if constant == absorbing or not rest:
        return constant
    kept: list[Number] = [*rest] if constant == fold([]) else [*rest, constant]
    return kept[0] if len(kept) == 1 else Formula(operator, tuple(kept))


def total(*parts: Number) -> Number:
    return _joined("+", parts, sum, None)


def times(*parts: Number) -> Number:
    return _joined("*", parts, math.prod, 0)


def all_of(*conditions: Number) -> Number:
    return _joined("and", conditions, lambda known: int(all(known)), 0)


def any_of(*conditions: Number) -> Number:
    return _joined("or", conditions, lambda known: int(any(known)), 1)


def quotient(a: Number, b: Number) -> Number:
    if isinstance(a, int) and isinstance(b, int) and b > 0:
        return a // b
    return a if b == 1 else Formula("//", (a, b))


def larger(a: Number, b: Number) -> Number:
    return max(a, b) if isinstance(a, int) and isinstance(b, int) else Formula("max", (a, b))


def smaller(a: Number, b: Number) -> Number:
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else Formula("min", (a, b))


def equal(a: Number, b: Number) -> Number:
    return int(a == b) if a == b or (isinstance(a, int) and isinstance(b, int)) else Formula("==", (a, b))


def at_most(a: Number, b: Number) -> Number:
    return int(a <= b) if isinstance(a, int) and isinstance(b, int) else Formula("<=", (a, b))


def either(condition: Number, then: Number, otherwise: Number) -> Number:
    return (
        (then if condition else otherwise)
        if isinstance(condition, int)
        else Formula("if", (condition, then, otherwise))
    )


def negated(condition: Number) -> Number:
    return equal(condition, 0)


def in_range(index: Number, size: Number) -> Number:
    return all_of(at_most(0, index), at_most(total(index, 1), size))


def is_empty(sizes: Sequence[Number]) -> Number:
    return any_of(*(equal(size, 0) for size in sizes))


def size_of(tensor: Value, dim: int) -> Number:
    return Formula("dim", (tensor, dim))


def remainder(a: Number, b: Number) -> Number:
    return total(a, times(quotient(a, b), b, -1))


def ceiling_quotient(a: Number, b: Number) -> Number:
    return quotient(total(a, b, -1), b)


def from_affine(expr: affine.Expr, point: Sequence[Number]) -> Number:
    """The value of an affine expression at a point. Its divisors must be positive."""
    if not isinstance(expr, affine.Binary):
        return expr if isinstance(expr, int) else point[expr.number]
    operators: dict[str, Callable[[Number, Number], Number]]
    operators = {"+": total, "*": times, "floordiv": quotient, "ceildiv": ceiling_quotient, "mod": remainder}
    return operators[expr.operator](from_affine(expr.left, point), from_affine(expr.right, point))


def values_in(number: Number) -> Iterator[Value]:
    if isinstance(number, Formula):
        for part in number.parts:
            yield from values_in(part)
    elif isinstance(number, Value):
        yield number


def with_operands(number: Number, also: Sequence[Number] = ()) -> tuple[Number, Operands]:
    """The formula with positions in place of its values, and those values: the two fields of an op."""
    operands = tuple(dict.fromkeys(value for part in (number, *also) for value in values_in(part)))

    def placed(part: Number) -> Number:
        if isinstance(part, Formula):
            return Formula(part.operator, tuple(map(placed, part.parts)))
        return Position(operands.index(part)) if isinstance(part, Value) else part

    return placed(number), operands


@dataclass(frozen=True, eq=False)
class Compute(Op):
    """Gives an `index`, or a condition as an `i1`. Poison spreads."""

    formula: Number
    operands: Operands
    # The program itself gets to see the number, so it may overflow as the result of an affine op does.
    is_seen: bool = False

    @property
    def is_total(self) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class Require(Op):
    """Undefined if the condition is false, or an operand is poison."""

    formula: Number
    operands: Operands
    message: str
    # The op is not really undefined otherwise, so a proof that takes the condition from BEFORE must name this.
    assumption: Assumption | None = None
