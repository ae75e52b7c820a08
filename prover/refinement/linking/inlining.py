"""Puts the body of each callee in place of its call, and the value of each immutable global in place of its load."""

from collections.abc import Sequence
from dataclasses import replace

from prover.ir import limits, modules
from prover.ir.graph import cloned, mapped, rewritten
from prover.ir.ops import Block, Function, Op, Opaque, UnsupportedError, Value
from prover.ir.types import MemRefType, Type, element_type
from prover.mlir.lifting import MISREAD, as_function
from prover.mlir.promises import makes_promises
from prover.mlir.symbols import CALLS, Symbols, target_of
from prover.refinement.linking.constants import Constants


def inlined(function: Function, symbols: Symbols) -> Function:
    """What cannot be put in place stays an opaque op. Raises `UnsupportedError` past a limit."""
    inliner = _Inliner(symbols)
    body = inliner.constants.resolved(function.body)
    if any(isinstance(op, Opaque) for op in body.walk()):
        body = inliner.block(body, {})
    return replace(function, body=replace(body, ops=(*inliner.constants.hoisted, *body.ops)))


def _may_point_to_memory(type_: Type) -> bool:
    return isinstance(type_, MemRefType) or element_type(type_).kind == "foreign"


class _Inliner:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols, self.constants = symbols, Constants(symbols)
        self._bodies: dict[Op, Block] = {}
        self._stack: list[Op] = []
        self._ops_left = limits.MAX_OPS

    def block(self, block: Block, values: dict[Value, Value]) -> Block:
        """`values` gains what stands for the results of calls."""
        ops: list[Op] = []
        for old in block.ops:
            self._ops_left -= 1
            if self._ops_left < 0:
                what = f"with its callees, this function is past the limit of {limits.MAX_OPS} ops"
                raise UnsupportedError(what, old.location)
            ops += self._op(old, values)
        return replace(block, ops=tuple(ops), yields=tuple(values.get(value, value) for value in block.yields))

    def _op(self, old: Op, values: dict[Value, Value]) -> Sequence[Op]:
        if not isinstance(old, Opaque):
            return [mapped(old, lambda value: values.get(value, value), lambda inner: self.block(inner, values))]
        # In the regions of an unknown op, a symbol need not mean what it means here.
        op = mapped(old, lambda value: values.get(value, value), lambda inner: rewritten(inner, values))
        assert isinstance(op, Opaque)
        if op.name not in CALLS or MISREAD in old.implied:
            return [op]
        if (callee := self._symbols.get(target_of(op))) is None:
            return [replace(op, reason="")]
        if reason := self._why_not_inlined(op, callee):
            return [replace(op, reason=reason)]
        if len(self._stack) == limits.MAX_CALL_DEPTH:
            raise UnsupportedError(f"calls are nested past the limit of {limits.MAX_CALL_DEPTH}", op.location)
        if callee not in self._bodies:
            self._bodies[callee] = self.constants.resolved(callee.blocks[0], modules.symbol(callee))
        template = self._bodies[callee]
        self._stack.append(callee)
        body = self.block(cloned(template, dict(zip(template.arguments, op.reads, strict=True))), values)
        self._stack.pop()
        values.update(zip(op.results, body.yields, strict=True))
        return body.ops

    def _why_not_inlined(self, call: Op, callee: Op) -> str | None:
        subject = f"{call.name} of @{modules.symbol(callee)}"
        if not callee.blocks:
            return f"{subject}, which has no body, is not modelled"
        try:
            body = as_function(callee, "").body
        except UnsupportedError as error:
            return f"{subject} is not modelled: {error.what}"
        if callee in self._symbols.called_from(callee):
            return f"{subject}, which is recursive, is not modelled"
        if makes_promises(callee) or makes_promises(call):
            return f"{subject} is not modelled, since an attribute of the call or the callee may be a promise"
        returns_memory = any(_may_point_to_memory(value.type) for value in body.yields)
        if returns_memory and any(op.name.endswith(".alloca") for op in body.walk()):
            return f"{subject}, which may return memory of its own stack, is not modelled"
        return None
