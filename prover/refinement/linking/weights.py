"""Relates the weights of AFTER to those of BEFORE, by their contents alone."""

import itertools
from dataclasses import replace

from prover.dialects.arith.constants import Constant
from prover.dialects.linalg.indexing import transpose_maps
from prover.dialects.linalg.structured import Structured, moving
from prover.dialects.tensor.builders import Empty
from prover.dialects.weights import Blob, Weight
from prover.ir import limits
from prover.ir.graph import Builder
from prover.ir.ops import Function, Op
from prover.ir.types import element_type, static_shape

_MAX_RANK_TO_PERMUTE = 5
_MAX_FOLDED_ELEMENTS = 1 << 22


def with_weights_related(before: Function, after: Function) -> tuple[Function, Function]:
    """One that only a pass has made is a transpose of an old one, or else has its elements listed if they are few."""
    old, new = ([op for op in side.body.ops if isinstance(op, Weight)] for side in (before, after))
    blobs = {op.blob: op.blob for op in old}
    changes: dict[Op, list[Op]] = {}
    shared: set[Blob] = set()
    for op in new:
        if op.blob in blobs:
            # One object for both sides, so that its bytes go to a worker once.
            changes[op] = [replace(op, blob=blobs[op.blob])]
            shared.add(op.blob)
        elif found := next(filter(None, (_as_transpose(op, source) for source in old)), None):
            changes[op] = found
            shared.update(inner.blob for inner in found if isinstance(inner, Weight))
    alone = [[op for op in side if op not in changes and op.blob not in shared] for side in (old, new)]
    # What only one side has may have been folded into small constants, and only its elements can show that.
    is_folded = not all(alone) and sum(len(op.blob) for side in alone for op in side) <= _MAX_FOLDED_ELEMENTS
    for op in (*alone[0], *alone[1]):
        if is_folded or len(op.blob) <= limits.MAX_CONSTANT_ELEMENTS:
            changes[op] = [Constant(op.name, op.location, op.results, op.blob.elements())]

    def changed(function: Function) -> Function:
        ops = tuple(new_op for op in function.body.ops for new_op in changes.get(op, [op]))
        return replace(function, body=replace(function.body, ops=ops))

    return (changed(before), changed(after)) if changes else (before, after)


def _as_transpose(op: Weight, source: Weight) -> list[Op] | None:
    types = (source.results[0].type, op.results[0].type)
    old, new = ([size or 0 for size in static_shape(type_)] for type_ in types)
    if element_type(types[0]) != element_type(types[1]) or sorted(old) != sorted(new):
        return None
    for order in itertools.permutations(range(len(old))) if len(old) <= _MAX_RANK_TO_PERMUTE else ():
        if [old[dim] for dim in order] == new and _is_transpose(op.blob, source.blob, old, order):
            out = Builder(op.location)
            operands = out.value(Weight, types[0], source.blob, name=op.name), out.value(Empty, types[1], tuple(new))
            return [
                *out.ops,
                Structured("linalg.transpose", op.location, op.results, *moving(*operands, transpose_maps(order))),
            ]
    return None


def _is_transpose(blob: Blob, source: Blob, shape: list[int], order: tuple[int, ...]) -> bool:
    # Only functions with weights wait for numpy to load.
    import numpy

    turned = numpy.frombuffer(source.data, f"V{source.step}").reshape(shape).transpose(order)
    return blob.data.startswith(turned.flat[:64].tobytes()) and turned.tobytes() == blob.data
