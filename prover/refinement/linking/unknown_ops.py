"""Takes the unknown ops out of two functions that run the same ones in the same order.

If such an op gets equal operands on both sides, it gives equal results. So its results become arguments, and its
operands become results. An op with an unknown one in its regions is unknown as a whole.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import zip_longest

from prover.dialects.canonical import canonical
from prover.dialects.printer import print_op
from prover.ir import syntax
from prover.ir.graph import defined_values, mapped
from prover.ir.ops import Block, Function, Op, Opaque, Operands, UnsupportedError, Value
from prover.ir.types import MemRefType, ScalarType, TensorType, Type, why_unmodelled
from prover.mlir.lifting import MISREAD
from prover.mlir.symbols import Symbols

# MLIR keeps the attribute of an unknown dialect as text, with any alias in it. A `distinct` number is only local.
_NOT_IN_THE_TEXT = re.compile(rf"{syntax.STRING}|([#!][A-Za-z_][\w$]*(?![\w$.<])|\bdistinct\[)")


@dataclass(frozen=True)
class Separated:
    before: Function
    after: Function
    # BEFORE's, with the reason why each is not modelled.
    ops: list[tuple[Op, str]]
    # The two sides up to an unknown op.
    prefixes: list[tuple[Function, Function]]


def rests_on_other_text(text: str) -> bool:
    return any(found[1] for found in _NOT_IN_THE_TEXT.finditer(text))


def _is_unreadable(type_: Type) -> bool:
    """No modelled op can look into a value of this type."""
    if isinstance(type_, TensorType):
        return "sparse_tensor." in type_.encoding or rests_on_other_text(type_.encoding)
    return isinstance(type_, ScalarType) and type_.name.startswith(("tensor<", "memref<", "vector<"))


def _is_handle(type_: Type) -> bool:
    """An unknown op may read and write any memory, so beside one all ops on memrefs are unknown too."""
    return _is_unreadable(type_) or isinstance(type_, MemRefType)


def _culprit(op: Op, is_foreign: Callable[[Type], bool]) -> tuple[Op, str] | None:
    for inner in op.walk():
        if isinstance(inner, Opaque):
            return inner, inner.why_unmodelled()
        values = (
            *inner.reads,
            *inner.results,
            *(v for block in inner.blocks for v in (*block.arguments, *block.yields)),
        )
        if type_ := next((value.type for value in values if is_foreign(value.type)), None):
            return inner, why_unmodelled(type_) or f"{inner.name} on {type_} is not modelled here"
    return None


def separated(before: Function, after: Function, symbols: tuple[Symbols, Symbols]) -> Separated | None:
    """None if there is no unknown op. Raises `UnsupportedError` unless both sides have the same."""
    found = [[one for op in side.body.ops if (one := _culprit(op, _is_unreadable))] for side in (before, after)]
    if not any(found):
        return None
    old, new = _Side(before, symbols[0]), _Side(after, symbols[1])
    for ours, theirs in zip_longest(old.calls, new.calls):
        if not ours or not theirs or ours.text != theirs.text:
            # One that the other side lacks tells more than one that is only out of step.
            kept = {call.text for call in new.calls}
            odd = (call for call in (ours if ours and ours.text not in kept else theirs, ours, theirs) if call)
            op, reason = (
                next(filter(None, (_culprit(call.op, _is_unreadable) for call in odd)), None)
                or (found[0] or found[1])[0]
            )
            raise UnsupportedError(reason, op.location)
    if old.signature != new.signature:
        raise UnsupportedError(found[0][0][1], found[0][0][0].location)
    prefixes = [(old.up_to(count), new.up_to(count)) for count in range(len(old.calls)) if old.may_fail_after(count)]
    differing = [pair for pair in prefixes if canonical(pair[0].body) != canonical(pair[1].body)]
    return Separated(old.whole(), new.whole(), found[0], differing)


@dataclass(frozen=True)
class _Call:
    op: Op
    # All that it rests on but its operands.
    text: str
    operands: Operands
    # How many modelled ops come before it.
    position: int


class _Side:
    def __init__(self, function: Function, symbols: Symbols) -> None:
        self._function, self._symbols, body = function, symbols, function.body
        self._handles = {
            value: replace(value, type=ScalarType(f"!handle<{value.type}>", "foreign", 64))
            for value in (*body.arguments, *(result for op in body.ops for result in op.results))
            if _is_handle(value.type)
        }
        self._ops: list[Op] = []
        self.calls: list[_Call] = []
        for op in body.ops:
            if _culprit(op, _is_handle):
                self.calls.append(self._call(op))
            else:
                self._ops.append(op)
        self.arguments = self._held((*body.arguments, *(result for call in self.calls for result in call.op.results)))
        self.yields = self._held(body.yields)

    @property
    def signature(self) -> list[list[Type]]:
        return [[value.type for value in values] for values in (self.arguments, self.yields)]

    def _held(self, values: Operands) -> Operands:
        return tuple(self._handles.get(value, value) for value in values)

    def _call(self, op: Op) -> _Call:
        apart, operands = _with_each_use_apart(op)
        # An initializer may have set anything that the op reads.
        initializers = self._symbols.initializers
        grounds = [apart, *initializers, *self._symbols.reachable_from([op, *initializers])]
        text = self._symbols.resources.by_content("".join(map(print_op, grounds)))
        for inner in Block((), tuple(grounds), ()).walk():
            if isinstance(inner, Opaque) and MISREAD in inner.implied:
                raise UnsupportedError(inner.reason, inner.location)
        if rests_on_other_text(text):
            inner, reason = _culprit(op, _is_handle) or (op, "")
            raise UnsupportedError(reason, inner.location)
        return _Call(op, text, self._held(operands), len(self._ops))

    def may_fail_after(self, count: int) -> bool:
        """Otherwise what is shown of the next unknown op, or of the end, holds of this one too."""
        end = self.calls[count + 1].position if count + 1 < len(self.calls) else None
        states_a_size = any(isinstance(result.type, TensorType) for result in self.calls[count].op.results)
        return states_a_size or not all(op.is_total for op in self._ops[self.calls[count].position : end])

    def up_to(self, count: int) -> Function:
        operands = tuple(operand for call in self.calls[: count + 1] for operand in call.operands)
        later = sum(len(call.op.results) for call in self.calls[count:])
        arguments = self.arguments[: len(self.arguments) - later]
        return replace(self._function, body=Block(arguments, tuple(self._ops[: self.calls[count].position]), operands))

    def whole(self) -> Function:
        operands = (operand for call in self.calls for operand in call.operands)
        return replace(self._function, body=Block(self.arguments, tuple(self._ops), (*self.yields, *operands)))


def _with_each_use_apart(op: Op) -> tuple[Op, Operands]:
    """The op with a new value for each use of an outer one, and those uses. A pass may merge equal operands."""
    own, operands = set(defined_values(Block((), (op,), ()))), []

    def use(value: Value) -> Value:
        if value in own:
            return value
        operands.append(value)
        return replace(value)

    def inside(block: Block) -> Block:
        ops = tuple(mapped(inner, use, inside) for inner in block.ops)
        return replace(block, ops=ops, yields=tuple(map(use, block.yields)))

    return mapped(op, use, inside), tuple(operands)
