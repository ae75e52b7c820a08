"""Affine expressions. Symbols are numbered after the dims, so that both are just positions."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, cast

from prover.ir import syntax
from prover.ir.types import INDEX, to_signed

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


def substituted(expr: Expr, replacement: Callable[[int], Expr]) -> Expr:
    if isinstance(expr, Binary):
        return Binary(expr.operator, substituted(expr.left, replacement), substituted(expr.right, replacement))
    return replacement(expr.number) if isinstance(expr, Position) else expr


@dataclass(frozen=True)
class AffineMap:
    dim_count: int
    symbol_count: int
    results: Map

    def __str__(self) -> str:
        names = [*(f"d{at}" for at in range(self.dim_count)), *(f"s{at}" for at in range(self.symbol_count))]
        dims, symbols = ", ".join(names[: self.dim_count]), ", ".join(names[self.dim_count :])
        results = ", ".join(print_expr(expr, names) for expr in self.results)
        return f"affine_map<({dims}){f'[{symbols}]' * bool(symbols)} -> ({results})>"


def print_expr(expr: Expr, names: Sequence[str]) -> str:
    if isinstance(expr, Binary):
        return f"({print_expr(expr.left, names)} {expr.operator} {print_expr(expr.right, names)})"
    if isinstance(expr, Position):
        return names[expr.number]
    # MLIR cannot parse the lowest index as a literal.
    return f"({expr + 1} - 1)" if expr == INDEX.lowest else str(expr)


@lru_cache(maxsize=4096)
def parse_map(text: str) -> AffineMap:
    """Reads an `affine_map<...>` as MLIR prints it."""
    inputs, _, results = text.removeprefix("affine_map<").removesuffix(">").partition(" -> ")
    dim_count = inputs.count("d")
    exprs = tuple(parse_expr(expr, dim_count) for expr in syntax.entries(results))
    return AffineMap(dim_count, inputs.count("s"), exprs)


def parse_expr(text: str, dim_count: int) -> Expr:
    """MLIR holds `a - b * 2` as `a + b * -2`, and so does the result."""
    tokens = ["", *reversed(re.findall(r"\w+|\S", text))]

    def negated(expr: Expr) -> Expr:
        if isinstance(expr, Binary) and expr.operator == "*" and isinstance(expr.right, int):
            return Binary("*", expr.left, negated(expr.right))
        return to_signed(-expr, INDEX.width) if isinstance(expr, int) else Binary("*", expr, -1)

    def operand() -> Expr:
        token = tokens.pop()
        if token == "-":
            return negated(operand())
        if token == "(":
            inner = total()
            tokens.pop()
            return inner
        return int(token) if token.isdigit() else Position(int(token[1:]) + dim_count * (token[0] == "s"))

    def term() -> Expr:
        expr = operand()
        while tokens[-1] in ("*", "floordiv", "ceildiv", "mod"):
            expr = Binary(cast(Operator, tokens.pop()), expr, operand())
        return expr

    def total() -> Expr:
        expr = term()
        while tokens[-1] in ("+", "-"):
            expr = Binary("+", expr, term() if tokens.pop() == "+" else negated(term()))
        return expr

    return total()
