"""An `scf.for` on memory, as one that carries tensors."""

from collections.abc import Sequence
from dataclasses import replace

from prover.dialects.memref.boundary import Lease
from prover.dialects.memref.building import tensor_of
from prover.dialects.memref.formulas import size_of
from prover.dialects.memref.layouts import completed_layout, is_row_major
from prover.dialects.scf.loops import For
from prover.ir.graph import defined_values
from prover.ir.ops import Block, UnsupportedError, Value
from prover.ir.types import INDEX, element_type, static_shape
from prover.semantics.memref.aliases import is_memref
from prover.semantics.memref.memory import Arm, Memory
from prover.semantics.memref.views import Buffer, View

_HANDED_ON = "a loop is modelled only if each memref that it carries stays the same, or is a whole buffer of its own"


def thread_loop(op: For, run: Arm, scope: Block, memory: Memory) -> None:
    """`run` adds the ops of the body. They write no buffer that `scope` does not."""
    body, aliases, arguments = memory.inner(), memory.aliases, op.body.arguments[1:]
    plain = [at for at, init in enumerate(op.inits) if not is_memref(init)]
    changing = [at for at in range(len(op.inits)) if at not in plain and _changes(op, at, memory)]
    steady = [at for at in range(len(op.inits)) if at not in plain and at not in changing]
    for at in steady:
        body.memrefs[arguments[at]] = memory.memrefs[op.results[at]] = memory.memrefs[op.inits[at]]
    given = _whole_buffers([op.inits[at] for at in changing], memory)
    owner = max((buffer.lease.owner for buffer in given if buffer.lease.owner is not None), default=None)
    lease = Lease(owner, is_freeable=all(buffer.lease.is_freeable for buffer in given))
    written_roots, freed_roots = aliases.written_in(scope), aliases.freed_in(scope)
    written = [buffer for buffer in memory.contents if buffer.roots & written_roots and buffer not in given]
    may_be_freed = any(memory.is_alive[buffer] != 1 for buffer in given) or bool(
        aliases.roots(arguments[at] for at in changing) & freed_roots
    )
    freed = [buffer for buffer in written if buffer.roots & freed_roots]

    def state(of: Memory) -> list[Value]:
        return [*(of.contents[buffer] for buffer in written), *(of.out.index(of.is_alive[buffer]) for buffer in freed)]

    def passed(values: Sequence[Value], of: Memory) -> list[Value]:
        parts = (part for at in changing for part in _parts(of.view(values[at]), values[at], may_be_freed, of))
        return [*(values[at] for at in plain), *state(of), *parts]

    def received(values: Sequence[Value], of: Memory) -> list[Value]:
        of.contents |= {buffer: Value(buffer.type) for buffer in written}
        of.is_alive |= {buffer: Value(INDEX) for buffer in freed}
        of.handed_on |= set(given)
        parts = (part for at in changing for part in _new_memref(values[at], lease, may_be_freed, of))
        return [*(values[at] for at in plain), *state(of), *parts]

    inits, own = passed(op.inits, memory), [op.body.arguments[0], *received(arguments, body)]
    outer, yields = set(memory.contents), run(body)
    body.out.follow(op)
    taken = _whole_buffers([yields[at] for at in changing], body)
    if (
        any(body.memrefs[yields[at]] != memory.memrefs[op.inits[at]] for at in steady)
        or any(buffer in outer or buffer.lease.is_freeable < lease.is_freeable for buffer in taken)
        or outer & body.handed_on - memory.handed_on - set(given)
    ):
        raise UnsupportedError(_HANDED_ON, op.location)
    assert all(body.contents[buffer] is old for buffer, old in memory.contents.items() if buffer not in written)
    carried = passed(yields, body)
    results = tuple(received(op.results, memory))
    memory.out.ops.append(replace(op, results=results, inits=tuple(inits), body=body.out.block(own, carried)))


def _changes(op: For, slot: int, memory: Memory) -> bool:
    """Whether an iteration may get another buffer than the first one did."""
    roots = memory.aliases.roots([op.body.yields[slot]])
    return roots != memory.aliases.roots([op.inits[slot]]) or not roots.isdisjoint(defined_values(op.body))


def _whole_buffers(values: Sequence[Value], memory: Memory) -> list[Buffer]:
    """Each must be one that can be carried as a tensor, with nothing else to tell it from the others."""
    views = [view for value in values if isinstance(view := memory.memrefs[value], View) and not view.steps]
    buffers = [buffer for buffer in map(memory.tracked, views) if buffer.lease.is_writable]
    if len({buffer for buffer in buffers if not buffer.is_flat and not buffer.is_on_stack}) < len(values):
        raise UnsupportedError(_HANDED_ON, memory.out.location)
    return buffers


def _parts(view: View, memref: Value, may_be_freed: bool, memory: Memory) -> list[Value]:
    """What a loop carries for a memref: its contents, and what its type and the loop leave open."""
    layout = () if is_row_major(memref.type) else (view.offset, *view.strides)
    numbers = (*[memory.is_alive[view.buffer]] * may_be_freed, *layout)
    return [memory.out.typed(memory.contents[view.buffer], tensor_of(memref.type)), *map(memory.out.index, numbers)]


def _new_memref(memref: Value, lease: Lease, may_be_freed: bool, memory: Memory) -> list[Value]:
    """Gives the values that stand for its `_parts`."""
    contents, shape, is_alive = Value(tensor_of(memref.type)), static_shape(memref.type), Value(INDEX)
    layout = [] if is_row_major(memref.type) else [Value(INDEX) for _ in range(len(shape) + 1)]
    buffer = memory.new_buffer(memref, contents, lease, is_flat=False)
    sizes = tuple(size_of(contents, dim) if size is None else size for dim, size in enumerate(shape))
    offset, *strides = layout or completed_layout(memref.type, sizes, ())
    memory.is_alive[buffer] = is_alive if may_be_freed else 1
    memory.memrefs[memref] = View(buffer, element_type(memref.type), sizes, offset, tuple(strides))
    return [contents, *[is_alive] * may_be_freed, *layout]
