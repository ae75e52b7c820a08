"""Reads an op's attributes, and makes sure that none with a meaning goes unread."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from iree.compiler import ir as mlir

from prover.ir import affine

_MEANINGLESS = {"library_call", "doc", "nofold", "operandSegmentSizes", "operand_segment_sizes"}
# Inherent to some arith ops. On any other they come from a later MLIR, and the bundled one takes them for discardable.
_ARITH_MODIFIERS = {"roundingmode", "fastmath", "overflowFlags", "isExact", "nonNeg"}

_GENERIC_OP = re.compile(r'"([\w.$]+)"\s*\([^()]*\)\s*<\s*(#[\w.$]+|\{)')
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|//.*|->|>=|<=|[\w.$]+|\S')
_OPERATORS: dict[type, affine.Operator] = {
    mlir.AffineAddExpr: "+",
    mlir.AffineMulExpr: "*",
    mlir.AffineFloorDivExpr: "floordiv",
    mlir.AffineCeilDivExpr: "ceildiv",
    mlir.AffineModExpr: "mod",
}


def written_properties(text: str) -> dict[str, set[str]]:
    """By op name, the keys that generic-form text has in `<{...}>`. The parser silently drops those it doesn't know."""
    keys: dict[str, set[str]] = {}
    for op in _GENERIC_OP.finditer(text):
        if op[2] != "{":
            keys.setdefault(op[1], set()).add(op[2])
            continue
        depth, previous = 1, ","
        for found in _TOKEN.finditer(text, op.end()):
            token = found[0]
            if token.startswith("//"):
                continue
            depth += (token in ("(", "[", "{", "<")) - (token in (")", "]", "}", ">"))
            if depth == 0:
                break
            if depth == 1 and previous == ",":
                keys.setdefault(op[1], set()).add(token.strip('"'))
            previous = token
    return keys


@contextmanager
def detached_copy(op: Any) -> Iterator[Any]:
    copy = op.clone(ip=False).operation
    try:
        yield copy
    finally:
        copy.erase()


def generic_text(op: Any, large_elements_limit: int) -> str:
    """Without regions, and without a larger constant unless it is a splat."""
    # To print an op in place, MLIR would first number every value of its function.
    with detached_copy(op) as copy:
        text: str = copy.get_asm(
            print_generic_op_form=True,
            use_local_scope=True,
            assume_verified=True,
            skip_regions=True,
            large_elements_limit=large_elements_limit,
        )
    return text


class Attributes:
    def __init__(self, op: Any) -> None:
        self._op = op
        self._read = set(_MEANINGLESS)
        # The bindings list a property, such as `disjoint`, only if it is stored as an attribute. The printer has all.
        self._text = generic_text(op, large_elements_limit=0)
        self._inherent = written_properties(self._text).get(op.name, set())

    def accept(self, *names: str) -> None:
        """Marks attributes whose meaning is taken from elsewhere."""
        self._read.update(names)

    def is_set(self, name: str) -> bool:
        """For a unit attribute or property. An unset property prints as `name = false`."""
        return self.has(name) and f"{name} = false" not in self._text.partition("}>")[0]

    def has(self, name: str) -> bool:
        self.accept(name)
        return name in self._inherent or name in self._op.attributes

    def __getitem__(self, name: str) -> Any:
        self.accept(name)
        return self._op.attributes[name]

    def integers(self, name: str) -> tuple[int, ...]:
        return tuple(self[name]) if self.has(name) else ()

    def keywords(self, name: str) -> set[str]:
        """The words of an enum attribute such as `#arith.overflow<nsw, nuw>`."""
        return set(re.findall(r"\w+", str(self[name]).partition("<")[2])) - {"none"} if self.has(name) else set()

    def unread(self, written: set[str]) -> set[str]:
        """The inherent attributes that nothing asked for, among the op's own and those `written` in the text."""
        modifiers = {name for name in _ARITH_MODIFIERS if name in self._op.attributes}
        absent = written - self._inherent - _MEANINGLESS
        dropped = {name for name in absent if name not in self._read or not self._can_hold(name)}
        return (self._inherent - self._read) | (modifiers - self._inherent) | dropped

    @property
    def annotations(self) -> set[str]:
        """The attributes that say nothing of the op's meaning."""
        return {name for name in self._op.attributes if name not in self._inherent or name in ("library_call", "doc")}

    def _can_hold(self, name: str) -> bool:
        """Whether the bundled MLIR has this inherent attribute. It drops a value of the wrong kind only if so."""
        with detached_copy(self._op) as copy:
            copy.attributes[name] = mlir.TypeAttr.get(mlir.NoneType.get(copy.context), copy.context)
            return name not in copy.attributes


def affine_map(map_: Any) -> affine.Map:
    def convert(expr: Any) -> affine.Expr:
        if isinstance(expr, mlir.AffineConstantExpr):
            return int(expr.value)
        if isinstance(expr, mlir.AffineDimExpr):
            return affine.Position(expr.position)
        if isinstance(expr, mlir.AffineSymbolExpr):
            return affine.Position(map_.n_dims + expr.position)
        return affine.Binary(_OPERATORS[type(expr)], convert(expr.lhs), convert(expr.rhs))

    return tuple(convert(expr) for expr in map_.results)
