"""Spells the ops on memrefs with the few that both the interpreter and the semantics know."""

from collections.abc import Sequence
from dataclasses import replace
from functools import singledispatch

from prover.dialects import bufferization
from prover.dialects.affine import AffineApply
from prover.dialects.memref import buffers, views
from prover.dialects.memref.boundary import Bind, Lease, OnBuffers, SameBuffer, Select
from prover.dialects.memref.building import FormulaBuilder, tensor_of
from prover.dialects.memref.formulas import Number, all_of, any_of, negated, smaller
from prover.dialects.memref.layouts import is_row_major
from prover.dialects.scf.branches import If
from prover.dialects.scf.loops import For
from prover.dialects.scf.parallel import Forall, Parallel, Reduce
from prover.dialects.tensor import reshapes
from prover.dialects.tensor.slices import Extract
from prover.dialects.vector.masks import Mask
from prover.ir import affine
from prover.ir.description import BY_CLASS, Effect, accesses, effects
from prover.ir.graph import captured_values, mapped, rewritten
from prover.ir.ops import Block, Op, Operands, UnsupportedError, Value
from prover.ir.types import BOOL, INDEX, MemRefType, Strided, element_type
from prover.semantics.memref.aliases import BRANCHES, is_memref, touches_memory, written_by

_KNOWN = views.ViewOp | views.Dim | views.Rank | buffers.Alloc | buffers.Dealloc | buffers.Load | buffers.Store
_CONTROL = For | Forall | Parallel | Reduce
_IN_A_BODY = "is not modelled in a body that runs for each element"


def simplified(block: Block) -> Block:
    """`to_buffer` and `get_global` must be gone already."""
    out = FormulaBuilder()
    for op in block.ops:
        out.follow(op)
        if isinstance(op, _CONTROL) or op.name in BRANCHES:
            out.ops.append(mapped(op, lambda value: value, simplified))
        elif isinstance(op, _KNOWN | Bind) or not touches_memory(op):
            out.ops.append(op)
        elif isinstance(op, Mask):
            out.ops += simplified(rewritten(op.lowered, dict(zip(op.lowered.yields, op.results, strict=True)))).ops
        else:
            _spell(op, out)
    return replace(block, ops=tuple(out.ops))


@singledispatch
def _spell(op: Op, out: FormulaBuilder) -> None:
    if op.name == "arith.select":
        out.ops.append(Select(op.name, op.location, op.results, *op.reads))
    elif type(op) not in BY_CLASS or effects(op) & Effect.UNKNOWN or any(map(is_memref, op.results)):
        raise UnsupportedError(f"{op.name} is not modelled on memrefs", op.location)
    else:
        out.ops.append(_on_buffers(op))


def _on_buffers(op: Op) -> OnBuffers:
    """Each use of a memref gets a tensor of its own, so that an op may name one buffer twice."""
    declared = accesses(op)
    if sum(map(is_memref, op.reads)) != len(declared):
        raise UnsupportedError(f"{op.name} is not modelled on memrefs", op.location)
    operands: list[Value] = []
    tensors: list[Value] = []

    def contents(value: Value) -> Value:
        if not is_memref(value):
            return value
        operands.append(value)
        tensors.append(Value(tensor_of(value.type)))
        return tensors[-1]

    def in_region(block: Block) -> Block:
        if other := next((one for one in block.walk() if any(map(is_memref, (*written_by(one), *one.results)))), None):
            raise UnsupportedError(f"{other.name} {_IN_A_BODY}", other.location)
        inside = [value for inner in block.ops for value in captured_values(inner) if is_memref(value)]
        return rewritten(block, {value: contents(value) for value in dict.fromkeys(inside)}, _read_as_tensor)

    inner = mapped(op, contents, in_region)
    parts = BY_CLASS[type(op)].operand_parts.items()
    targets = [v for name, part in parts if part.access & Effect.WRITES for v in part.operands(getattr(inner, name))]
    written = tuple(tensors.index(target) for target in targets if target in tensors)
    results = (*map(replace, op.results), *(Value(tensors[number].type) for number in written))
    body = Block(tuple(tensors), (replace(inner, results=results),), results)
    return OnBuffers(op.name, op.location, op.results, tuple(operands), written, body)


def _read_as_tensor(op: Op) -> Sequence[Op]:
    """In the body of an op such as `linalg.generic`."""
    if isinstance(op, buffers.Load):
        return [Extract(op.name, op.location, op.results, op.source, op.indices)]
    if isinstance(op, views.Dim):
        return [reshapes.Dim(op.name, op.location, op.results, op.source, op.index)]
    if type(op).__module__.startswith((buffers.__package__, bufferization.__name__)) or op.name.startswith("vector."):
        raise UnsupportedError(f"{op.name} {_IN_A_BODY}", op.location)
    return [op]


def to_tensor(source: Value, out: FormulaBuilder, result: Value | None = None) -> Value:
    result = result or Value(tensor_of(source.type))
    contents, seen = Value(tensor_of(source.type)), replace(result)
    body = Block((contents,), (reshapes.Cast(out.name, out.location, (seen,), contents),), (seen,))
    out.ops.append(OnBuffers(out.name, out.location, (result,), (source,), (), body))
    return result


def overwrite(source: Value, dest: Value, out: FormulaBuilder) -> None:
    """`source` is a tensor or a memref."""
    contents = [Value(tensor_of(value.type)) for value in (source, dest) if is_memref(value)]
    new = Value(contents[-1].type)
    inner = bufferization.Materialize(out.name, out.location, (new,), *[source, *contents][-2:])
    operands = (source, dest)[-len(contents) :]
    out.internal(OnBuffers, [], operands, (len(operands) - 1,), Block(tuple(contents), (inner,), (new,)))


@_spell.register
def _to_tensor(op: bufferization.ToTensor, out: FormulaBuilder) -> None:
    to_tensor(op.source, out, op.results[0])


@_spell.register
def _copy(op: buffers.Copy, out: FormulaBuilder) -> None:
    overwrite(op.source, op.dest, out)


@_spell.register
def _clone(op: bufferization.Clone, out: FormulaBuilder) -> None:
    out.ops.append(Bind(op.name, op.location, op.results, to_tensor(op.source, out), (), Lease(is_freeable=True)))


@_spell.register
def _realloc(op: buffers.Realloc, out: FormulaBuilder) -> None:
    (result,) = op.results
    assert isinstance(result.type, MemRefType) and is_row_major(result.type)
    out.ops.append(buffers.Alloc(op.name, op.location, op.results, op.sizes))
    kept = out.index(smaller(out.value(views.Dim, INDEX, op.source, out.index(0)), op.sizes[0]))
    type_ = MemRefType((None,), element_type(result.type), Strided((1,)))
    old, new = (out.internal(views.Subview, [type_], whole, (0,), (kept,), (1,))[0] for whole in (op.source, result))
    overwrite(old, new, out)
    out.internal(buffers.Dealloc, [], op.source)


def _indices(map_: affine.AffineMap, operands: Operands, out: FormulaBuilder) -> Operands:
    return tuple(out.value(AffineApply, INDEX, (expr,), operands, map_.dim_count) for expr in map_.results)


@_spell.register
def _affine_load(op: buffers.AffineLoad, out: FormulaBuilder) -> None:
    indices = _indices(op.map, op.operands, out)
    out.ops.append(buffers.Load(op.name, op.location, op.results, op.source, indices))


@_spell.register
def _affine_store(op: buffers.AffineStore, out: FormulaBuilder) -> None:
    out.internal(buffers.Store, [], op.element, op.dest, _indices(op.map, op.operands, out))


@_spell.register
def _dealloc_unless_retained(op: bufferization.DeallocUnlessRetained, out: FormulaBuilder) -> None:
    def same(first: Value, second: Value) -> Number:
        return out.internal(SameBuffer, [BOOL], first, second, True)[0]

    owned = list(zip(op.owned, op.conditions, strict=True))
    for result, retained in zip(op.results, op.retained, strict=True):
        out.define(result, any_of(*(all_of(is_owned, same(memref, retained)) for memref, is_owned in owned)))
    for number, (memref, is_owned) in enumerate(owned):
        is_freed = any_of(*(all_of(was_owned, same(memref, earlier)) for earlier, was_owned in owned[:number]))
        is_kept = any_of(is_freed, *(same(memref, retained) for retained in op.retained))
        free = Block((), (buffers.Dealloc(op.name, op.location, (), memref),), ())
        out.op(If, [], out.define(Value(BOOL), all_of(is_owned, negated(is_kept))), free, Block((), (), ()))
