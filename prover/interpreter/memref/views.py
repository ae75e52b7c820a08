"""View ops, as arithmetic on an offset, sizes and strides."""

import math
from collections.abc import Sequence
from dataclasses import replace

from prover.dialects.memref import views
from prover.dialects.memref.layouts import byte_size, is_row_major, static_layout
from prover.interpreter.machine import Scope, determined, execute, require
from prover.interpreter.memref.storage import Layout, MemRef, memref
from prover.interpreter.tensor.reshapes import collapsed_shape, require_split
from prover.interpreter.tensor.slices import checked_window
from prover.interpreter.values import Concrete, Index, TooLargeError, show_shape
from prover.ir.assumptions import SIZE_BOUND
from prover.ir.ops import Op
from prover.ir.types import element_type, static_shape


def dense_strides(sizes: Sequence[int], innermost: int = 1) -> Index:
    return tuple(innermost * math.prod(sizes[dim + 1 :]) for dim in range(len(sizes)))


def _is_even(layout: Layout, dims: Sequence[int], innermost: int) -> bool:
    """Whether counting through these dims moves by `innermost` each time."""
    wanted = dense_strides([layout.sizes[dim] for dim in dims], innermost)
    pairs = zip(dims, wanted, strict=True)
    return 0 in layout.sizes or all(layout.sizes[dim] == 1 or layout.strides[dim] == by for dim, by in pairs)


def held(view: MemRef, scope: Scope) -> MemRef:
    scope.monitor.saw_empty |= 0 in view.layout.sizes
    if math.prod(filter(None, view.layout.sizes)) >= SIZE_BOUND:
        raise TooLargeError("the sizes of a memref multiply to 2^48 or more")
    return view


def _result(op: Op, source: MemRef, layout: Layout, scope: Scope) -> list[Concrete]:
    type_ = op.results[0].type
    stated, offset = static_layout(type_), layout.offset - source.base
    found = f"the view has sizes {list(layout.sizes)}, strides {list(layout.strides)} and offset {offset}"
    pairs = list(zip(static_shape(type_), layout.sizes, strict=True))
    if isinstance(op, views.Cast):
        pairs += [(stated.offset, offset), *((stated.strides[at], layout.strides[at]) for at in op.strided_dims)]
    require(op, all(static in (None, actual) for static, actual in pairs), f"{found}, but its type is {type_}")
    # The verifier has worked these out. They differ from ours only in a dim of size 1 or an empty view.
    strides = tuple(
        own if static is None else static for static, own in zip(stated.strides, layout.strides, strict=True)
    )
    layout = Layout(layout.offset if stated.offset is None else source.base + stated.offset, layout.sizes, strides)
    is_true = not is_row_major(type_) or _is_even(layout, range(len(strides)), 1)
    require(op, is_true, f"{found}, but its type {type_} is contiguous")
    return [held(replace(source, layout=layout), scope)]


@execute.register
def subview(op: views.Subview, scope: Scope) -> list[Concrete]:
    source = memref(op, op.source, scope)
    window, kept = checked_window(op, source.layout.sizes, scope), op.kept_dims(static_shape(op.results[0].type))
    offsets, sizes, steps = ([entries[column] for entries in window] for column in range(3))
    strides = tuple(source.layout.strides[dim] * steps[dim] for dim in kept)
    layout = Layout(source.layout.position(offsets), tuple(sizes[dim] for dim in kept), strides)
    return _result(op, source, layout, scope)


@execute.register
def expand(op: views.Expand, scope: Scope) -> list[Concrete]:
    source, sizes = memref(op, op.source, scope), tuple(scope.sizes(op, op.sizes))
    require_split(op, source.layout.sizes, sizes)
    if is_row_major(op.source.type) or not op.groups:
        strides = dense_strides(sizes)
    else:
        groups = zip(op.groups, source.layout.strides, strict=True)
        strides = sum((dense_strides([sizes[dim] for dim in group], stride) for group, stride in groups), ())
    return _result(op, source, Layout(source.layout.offset, sizes, strides), scope)


@execute.register
def collapse(op: views.Collapse, scope: Scope) -> list[Concrete]:
    source = memref(op, op.source, scope)
    old, stated = source.layout, static_layout(op.results[0].type).strides
    sizes = collapsed_shape(op, old.sizes)
    strides = tuple(
        old.strides[dim] if static is None else static for dim, static in zip(op.innermost, stated, strict=True)
    )
    for group, stride in zip(op.groups, strides, strict=True):
        why = f"dims {list(group)} are not contiguous in sizes {list(old.sizes)} with strides {list(old.strides)}"
        require(op, is_row_major(op.source.type) or _is_even(old, group, stride), why)
    return _result(op, source, Layout(old.offset, sizes, strides), scope)


@execute.register
def same_view(op: views.Cast | views.AssumeAlignment, scope: Scope) -> list[Concrete]:
    source = memref(op, op.source, scope)
    return _result(op, source, source.layout, scope)


@execute.register
def transpose(op: views.Transpose, scope: Scope) -> list[Concrete]:
    source = memref(op, op.source, scope)
    sizes, strides = (tuple(old[dim] for dim in op.order) for old in (source.layout.sizes, source.layout.strides))
    return _result(op, source, Layout(source.layout.offset, sizes, strides), scope)


@execute.register
def reshape(op: views.Reshape, scope: Scope) -> list[Concrete]:
    source, shape, rank = (
        memref(op, op.source, scope),
        memref(op, op.shape, scope),
        len(static_shape(op.results[0].type)),
    )
    require(op, shape.layout.sizes == (rank,), f"the shape has {shape.layout.sizes[0]} entries for rank {rank}")
    for dim in range(rank):
        shape.checked_position(op, (dim,), False, scope.monitor)
    sizes = scope.sizes(
        op, tuple(determined(op, shape.contents(scope.monitor)[(dim,)], "a size") for dim in range(rank))
    )
    why = f"{show_shape(source.layout.sizes)} and {show_shape(sizes)} differ in their element count"
    require(op, math.prod(sizes) == math.prod(source.layout.sizes), why)
    return _result(op, source, Layout(source.layout.offset, tuple(sizes), dense_strides(sizes)), scope)


@execute.register
def view_of_bytes(op: views.ViewOfBytes, scope: Scope) -> list[Concrete]:
    source, sizes, type_ = memref(op, op.source, scope), scope.sizes(op, op.sizes), op.results[0].type
    shift = source.base + scope.numbers(op, (op.shift,), "the shift")[0]
    base, misalignment = divmod(shift, byte_size(type_))
    require(op, not misalignment, f"a shift of {shift} bytes does not suit {element_type(type_)}")
    # A buffer is only ever used with one element type, so it can hold elements of that type in place of bytes.
    if source.buffer.element.name == "i8":
        source.buffer.extent, source.buffer.element = source.buffer.extent // byte_size(type_), element_type(type_)
    return _result(op, replace(source, base=base), Layout(base, tuple(sizes), dense_strides(sizes)), scope)


@execute.register
def reinterpret(op: views.Reinterpret, scope: Scope) -> list[Concrete]:
    source, (offset,) = memref(op, op.source, scope), scope.numbers(op, op.offsets, "the offset")
    sizes, strides = scope.sizes(op, op.sizes), scope.numbers(op, op.strides, "a stride")
    return _result(op, source, Layout(source.base + offset, tuple(sizes), tuple(strides)), scope)


@execute.register
def metadata(op: views.Metadata, scope: Scope) -> list[Concrete]:
    source = memref(op, op.source, scope)
    numbers = (source.layout.offset - source.base, *source.layout.sizes, *source.layout.strides)
    start = replace(source, layout=Layout(source.base, (), ()))
    return [start, *(scope.monitor.index_result(number, is_affine=True) for number in numbers)]


@execute.register
def dim(op: views.Dim, scope: Scope) -> list[Concrete]:
    sizes, (position,) = memref(op, op.source, scope).layout.sizes, scope.numbers(op, (op.index,), "the index")
    require(op, 0 <= position < len(sizes), f"a memref of rank {len(sizes)} has no dim {position}")
    return [sizes[position]]


@execute.register
def rank(op: views.Rank, scope: Scope) -> list[Concrete]:
    return [len(memref(op, op.source, scope).layout.sizes)]
