"""An op that has a meaning on tensors, run on the contents of views."""

from collections.abc import Sequence

from prover.dialects.memref.boundary import OnBuffers
from prover.dialects.memref.building import FormulaBuilder
from prover.dialects.memref.formulas import (
    Number,
    from_affine,
    size_of,
)
from prover.dialects.memref.threaded import Access, ForEach, RaceFree
from prover.dialects.vector.transfers import Transfer
from prover.ir import affine
from prover.ir.graph import rewritten
from prover.ir.ops import Op, UnsupportedError, Value
from prover.ir.types import INDEX
from prover.semantics.memref import steps
from prover.semantics.memref.extents import require_in_buffer
from prover.semantics.memref.memory import Memory
from prover.semantics.memref.views import View

_APART = "no iteration reads an element that another one writes"


def run_on_buffers(op: OnBuffers, memory: Memory) -> None:
    operands, out = [memory.view(operand) for operand in op.operands], memory.out
    for number, view in enumerate(operands):
        memory.require_usable(view, number in op.written)
        if view.buffer.is_flat:
            require_in_buffer(op, view, size_of(memory.contents[view.buffer], 0), memory.is_before, out)
    if op.is_copy and operands[0] == operands[1]:
        return
    values = dict(zip(op.body.yields, op.results, strict=False))
    for argument, view in zip(op.body.arguments, operands, strict=True):
        values[argument] = out.typed(steps.read(view, memory.contents[view.buffer], out), argument.type)
    body = rewritten(op.body, values)
    out.ops += body.ops
    _check_accesses(op, operands, values, memory)
    for number, result in zip(op.written, body.yields[len(op.results) :], strict=True):
        view = operands[number]
        memory.update(view.buffer, steps.write(view, result, memory.contents[view.buffer], out))


def _check_accesses(op: OnBuffers, operands: list[View], tensors: dict[Value, Value], memory: Memory) -> None:
    """The op on tensors reads all before it writes. That is right if no iteration reads what another one writes."""
    footprint, out = op.footprint, memory.out
    touched = list(footprint.maps if footprint else range(len(operands)))
    sharing = [(w, n) for w in op.written for n in touched if n != w and operands[n].buffer is operands[w].buffer]
    if footprint is None:
        if sharing:
            raise UnsupportedError(
                f"{op.name} is not modelled where it writes a buffer that it also reads", op.location
            )
        # AFTER must not race even if it touches more. BEFORE may count only on what it is known to touch.
        for number, view in enumerate(operands):
            if view.buffer in memory.watched and not memory.is_before:
                _may_touch(op.inner, view, number in op.written, out)
        return
    sizes = [size_of(tensors.get(tensor, tensor), dim) for tensor, dim in footprint.bounds]
    accesses = {number: (operands[number], map_, number in op.written) for number, map_ in footprint.maps.items()}
    if watched := [access for access in accesses.values() if access[0].buffer in memory.watched]:
        _for_each(ForEach, sizes, watched, out)
    for written, other in sharing:
        is_in_place = accesses[written][:2] == accesses[other][:2] and footprint.is_one_to_one(written)
        if other in op.written:
            raise UnsupportedError(f"{op.name} is not modelled with two outputs in one buffer", op.location)
        if not is_in_place:
            both = [accesses[written], accesses[other]]
            _for_each(RaceFree, sizes, both, out, _APART, False, not footprint.reductions)


def _may_touch(op: Op, view: View, is_write: bool, out: FormulaBuilder) -> None:
    """A transfer touches no more than its window, and any other op no more than the view."""
    extent, start = (op.window.shape, op.indices) if isinstance(op, Transfer) else (view.sizes, ())
    dims = range(len(view.sizes))
    box = (affine.Binary("+", affine.Position(dim), affine.Position(len(dims) + dim) if start else 0) for dim in dims)
    _for_each(ForEach, extent, [(view, tuple(box), is_write)], out, symbols=start)


def _for_each(
    op_class: type[ForEach],
    sizes: Sequence[Number],
    accesses: Sequence[tuple[View, affine.Map, bool]],
    out: FormulaBuilder,
    *rest: object,
    symbols: Sequence[Value] = (),
) -> None:
    point, body = [Value(INDEX) for _ in sizes], FormulaBuilder(out.location)
    for view, map_, is_write in accesses:
        index = steps.locate(view, [from_affine(expr, [*point, *symbols]) for expr in map_])
        body.internal(Access, [], view.buffer.number, body.mixed(index), is_write)
    out.internal(op_class, [], out.mixed(sizes), body.block(point, ()), *rest)
