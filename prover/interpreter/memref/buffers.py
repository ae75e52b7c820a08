"""Allocating, freeing, loading and storing."""

from collections.abc import Sequence

from prover.dialects.memref.boundary import Lease
from prover.dialects.memref.buffers import Alloc, Dealloc, Load, Store
from prover.dialects.memref.layouts import completed_layout
from prover.interpreter.machine import Scope, execute, require
from prover.interpreter.memref.storage import Buffer, Layout, MemRef, memref
from prover.interpreter.memref.views import held
from prover.interpreter.values import Concrete, Tensor
from prover.ir.types import Type, element_type


def first_layout(type_: Type, sizes: Sequence[int], given: Sequence[int]) -> Layout:
    offset, *strides = (entry for entry in completed_layout(type_, sizes, given) if isinstance(entry, int))
    return Layout(offset, tuple(sizes), tuple(strides))


@execute.register
def alloc(op: Alloc, scope: Scope) -> list[Concrete]:
    type_ = op.results[0].type
    layout = first_layout(type_, scope.sizes(op, op.sizes), scope.numbers(op, op.symbols, "a symbol"))
    buffer = Buffer(
        max(layout.span.stop, 0), element_type(type_), Lease(is_freeable=not op.is_on_stack), op.is_on_stack
    )
    return [held(MemRef(buffer, layout), scope)]


@execute.register
def dealloc(op: Dealloc, scope: Scope) -> list[Concrete]:
    view = memref(op, op.source, scope)
    view.require_usable(op, False, range(0))
    require(op, view.buffer.lease.is_freeable, "its buffer is on the stack, is a global or belongs to a tensor")
    view.buffer.freed_by = op
    return []


@execute.register
def load(op: Load, scope: Scope) -> list[Concrete]:
    view = memref(op, op.source, scope)
    position = view.checked_position(op, scope.numbers(op, op.indices, "an index"), False, scope.monitor)
    return [view.buffer.read(position, view.buffer.time)]


@execute.register
def store(op: Store, scope: Scope) -> list[Concrete]:
    view, element = memref(op, op.dest, scope), scope.scalar(op.element)
    position = view.checked_position(op, scope.numbers(op, op.indices, "an index"), True, scope.monitor)
    view.buffer.write(Layout(position, (), ()), Tensor((), lambda _: element))
    return []
