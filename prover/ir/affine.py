"""Affine expressions. Symbols are numbered after the dims, so that both are just positions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Operator = Literal["+", "*", "floordiv", "ceildiv", "mod"]


@dataclass(frozen=True)
class Position:
    number: int


@dataclass(frozen=True)
class Binary:
    operator: Operator
    left: "Expr"
    right: "Expr"


Expr = int | Position | Binary
Map = tuple[Expr, ...]


def subexpressions(expr: Expr) -> Iterator[Expr]:
    yield expr
    if isinstance(expr, Binary):
        yield from subexpressions(expr.left)
        yield from subexpressions(expr.right)


def positions(*exprs: Expr) -> set[int]:
    return {part.number for expr in exprs for part in subexpressions(expr) if isinstance(part, Position)}


def divisors(*exprs: Expr) -> list[Expr]:
    parts = (part for expr in exprs for part in subexpressions(expr) if isinstance(part, Binary))
    return [part.right for part in parts if part.operator not in ("+", "*")]
