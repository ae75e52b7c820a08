"""A `reinterpret_cast` may give a view that is larger than its buffer. Only what an op touches must lie within that."""

from dataclasses import replace

from prover.dialects.memref.boundary import OnBuffers
from prover.dialects.memref.building import FormulaBuilder
from prover.dialects.memref.formulas import Number, all_of, any_of, in_range, larger, negated, smaller, times, total
from prover.dialects.memref.threaded import ForEach
from prover.dialects.tensor.slices import Extract
from prover.dialects.vector.transfers import Transfer
from prover.ir.ops import Value
from prover.ir.types import BOOL, INDEX, static_shape
from prover.semantics.memref.views import View

_MESSAGE = "every element that it touches lies in the buffer"


def require_in_buffer(op: OnBuffers, view: View, extent: Number, is_before: bool, out: FormulaBuilder) -> None:
    """For a view of a flat buffer with this many elements."""
    whole = view.lies_within(extent)
    if op.footprint:
        out.require(whole, "the view lies in its buffer")
    elif isinstance(op.inner, Transfer):
        # That all of the view lies there is enough, and often easier to show.
        _require_of_transfer(op.inner, view, extent, 0 if is_before else whole, out)
    elif not is_before:
        # AFTER must be defined even if it touches every element. BEFORE promises nothing, since it may touch none.
        out.require(whole, "the view lies in its buffer")


def _require_of_transfer(op: Transfer, view: View, extent: Number, unless: Number, out: FormulaBuilder) -> None:
    window = op.window
    if window.mask is None:
        sizes = tuple(
            larger(smaller(lanes, total(size, times(start, -1))), 0) if dim in window.padded else lanes
            for dim, (lanes, start, size) in enumerate(zip(window.shape, op.indices, view.sizes, strict=True))
        )
        part = replace(view, sizes=sizes, offset=total(view.offset, *map(times, op.indices, view.strides)))
        out.require(any_of(unless, part.lies_within(extent)), _MESSAGE)
        return
    steps, body = [Value(INDEX) for _ in window.shape], FormulaBuilder(out.location)
    body.follow(op)
    leading = [0] * (len(static_shape(window.mask.type)) - len(window.spanned))
    lane = (*map(body.index, leading), *(steps[dim] for dim in window.spanned))
    index = list(map(total, op.indices, steps))
    is_touched = all_of(body.internal(Extract, [BOOL], window.mask, lane)[0], *map(in_range, index, view.sizes))
    body.require(any_of(unless, negated(is_touched), in_range(view.position(index), extent)), _MESSAGE)
    out.internal(ForEach, [], window.shape, body.block(steps, ()))
