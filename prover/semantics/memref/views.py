"""A memref as a path from a buffer's tensor to its own elements, and what each view op makes of that path."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import singledispatch

from prover.dialects.memref import views
from prover.dialects.memref.boundary import Lease
from prover.dialects.memref.building import FormulaBuilder
from prover.dialects.memref.formulas import (
    Compute,
    Number,
    all_of,
    any_of,
    at_most,
    either,
    equal,
    in_range,
    is_empty,
    larger,
    quotient,
    remainder,
    times,
    total,
    with_operands,
)
from prover.dialects.memref.layouts import byte_size, is_row_major, row_major, static_layout
from prover.ir.assumptions import Assumption
from prover.ir.ops import Groups, Value
from prover.ir.types import ScalarType, TensorType, Type, element_type, static_shape

Numbers = tuple[Number, ...]


@dataclass(frozen=True, eq=False)
class Buffer:
    # Those of the buffers that it may be. There are several only for one that a loop hands on.
    roots: frozenset[Value]
    number: int
    type: TensorType
    lease: Lease
    # Its tensor has rank 1 and is addressed by offset and strides. Otherwise it has the dims that it was made with.
    is_flat: bool
    is_on_stack: bool = False


@dataclass(frozen=True)
class Slice:
    offsets: Numbers
    sizes: Numbers
    strides: Numbers
    kept: tuple[int, ...]


@dataclass(frozen=True)
class Regroup:
    """Between sizes that are `fine` and the products of their groups."""

    groups: Groups
    fine: Numbers
    coarse: Numbers
    expands: bool


@dataclass(frozen=True)
class Transpose:
    order: tuple[int, ...]


Step = Slice | Regroup | Transpose


@dataclass(frozen=True)
class View:
    buffer: Buffer
    element: ScalarType
    sizes: Numbers
    offset: Number
    strides: Numbers
    # From the buffer's tensor to this view. A flat buffer needs none.
    steps: tuple[Step, ...] = ()
    # Where `memref.view` has moved the start of the buffer to.
    base: Number = 0

    def position(self, index: Sequence[Number]) -> Number:
        return total(self.base, self.offset, *map(times, index, self.strides))

    def lies_within(self, extent: Number) -> Number:
        reaches = [times(total(size, -1), stride) for size, stride in zip(self.sizes, self.strides, strict=True)]
        signs = [at_most(0, stride) for stride in self.strides]
        lowest = total(self.position(()), *(either(up, 0, reach) for up, reach in zip(signs, reaches, strict=True)))
        highest = total(self.position(()), *(either(up, reach, 0) for up, reach in zip(signs, reaches, strict=True)))
        return any_of(is_empty(self.sizes), all_of(at_most(0, lowest), at_most(total(highest, 1), extent)))

    def stepped(self, step: Step, sizes: Sequence[Number], strides: Sequence[Number]) -> "View":
        steps = () if self.buffer.is_flat else (*self.steps, step)
        return replace(self, steps=steps, sizes=tuple(sizes), strides=tuple(strides))


@dataclass(frozen=True)
class Choice:
    """A memref that a branch or a select gave."""

    condition: Value
    then: "View | Choice"
    otherwise: "View | Choice"


def buffers_of(memref: View | Choice) -> list[Buffer]:
    return [memref.buffer] if isinstance(memref, View) else [*buffers_of(memref.then), *buffers_of(memref.otherwise)]


def with_numbers(memref: View | Choice, change: Callable[[Number], Number]) -> View | Choice:
    """`change` must give a value for a value of `i1`."""

    def each(numbers: Numbers) -> Numbers:
        return tuple(map(change, numbers))

    def step(old: Step) -> Step:
        if isinstance(old, Slice):
            return Slice(each(old.offsets), each(old.sizes), each(old.strides), old.kept)
        return replace(old, fine=each(old.fine), coarse=each(old.coarse)) if isinstance(old, Regroup) else old

    if isinstance(memref, Choice):
        condition = change(memref.condition)
        assert isinstance(condition, Value)
        return Choice(condition, with_numbers(memref.then, change), with_numbers(memref.otherwise, change))
    layout = (each(memref.sizes), change(memref.offset), each(memref.strides))
    return View(memref.buffer, memref.element, *layout, tuple(map(step, memref.steps)), change(memref.base))


def require_sizes(sizes: Sequence[Number], out: FormulaBuilder) -> None:
    out.require(all_of(*(at_most(0, size) for size in sizes)), "a size is not negative")


def _steps_evenly(view: View, dims: Sequence[int], innermost: Number) -> Number:
    """Whether the dims lie in memory as one dim with that stride would. A stride that is never used is free."""
    wanted = row_major([view.sizes[dim] for dim in dims], innermost)
    each = (
        any_of(equal(view.strides[dim], by), equal(view.sizes[dim], 1)) for dim, by in zip(dims, wanted, strict=True)
    )
    return any_of(is_empty(view.sizes), all_of(*each))


def as_type(view: View, type_: Type, out: FormulaBuilder, cast: views.Cast | None = None) -> View:
    """Only a cast has its layout checked: MLIR's verifier works out the static strides of the other ops."""
    layout = static_layout(type_)

    def stated(numbers: Sequence[Number], static: Sequence[int | None], role: str, checked: Iterable[int]) -> Numbers:
        for at in checked:
            if (entry := static[at]) is not None:
                out.require(equal(numbers[at], entry), f"{role} is the one that its type states")
        return tuple(number if entry is None else entry for number, entry in zip(numbers, static, strict=True))

    sizes = stated(view.sizes, static_shape(type_), "each size", range(len(view.sizes)))
    (offset,) = stated([view.offset], [layout.offset], "the offset", [0] if cast else [])
    strides = stated(view.strides, layout.strides, "each stride", cast.strided_dims if cast else [])
    view = replace(view, sizes=sizes, offset=offset, strides=strides)
    if is_row_major(type_):
        out.require(_steps_evenly(view, range(len(sizes)), 1), "the result is contiguous, as its type states")
    return view


@singledispatch
def derive(op: views.ViewOp, view: View, out: FormulaBuilder, known: Callable[[int | Value], Number]) -> View:
    """The op's result, given its source. `known` gives the literal that a value is, if it is one."""
    return view


@derive.register
def _subview(op: views.Subview, view: View, out: FormulaBuilder, known: Callable[[int | Value], Number]) -> View:
    step = Slice(
        op.offsets, op.sizes, tuple(map(known, op.strides)), tuple(op.kept_dims(static_shape(op.results[0].type)))
    )
    out.require(all_of(*(at_most(0, size) for size in op.sizes)), "a size is not negative", (*op.offsets, *op.strides))
    return sliced(view, step, out)


def sliced(view: View, step: Slice, out: FormulaBuilder) -> View:
    for dim, (offset, size, stride) in enumerate(zip(step.offsets, step.sizes, step.strides, strict=True)):
        last = in_range(total(offset, times(total(size, -1), stride)), view.sizes[dim])
        ends_fit = (
            at_most(total(offset, size), view.sizes[dim])
            if stride == 1
            else all_of(in_range(offset, view.sizes[dim]), last)
        )
        out.require(all_of(at_most(0, offset), any_of(equal(size, 0), ends_fit)), f"the view is in range in dim {dim}")
    sizes, strides = (
        [step.sizes[dim] for dim in step.kept],
        [times(view.strides[d], step.strides[d]) for d in step.kept],
    )
    view = replace(view, offset=total(view.offset, *map(times, step.offsets, view.strides)))
    if view.steps and isinstance(outer := view.steps[-1], Slice):
        view, step = replace(view, steps=view.steps[:-1]), _composed(outer, step)
    return view.stepped(step, sizes, strides)


def _composed(outer: Slice, inner: Slice) -> Slice:
    offsets, sizes, strides = list(outer.offsets), list(outer.sizes), list(outer.strides)
    for own, dim in enumerate(outer.kept):
        offset = total(offsets[dim], times(inner.offsets[own], strides[dim]))
        # The offset of an empty slice may be anything but negative.
        offsets[dim] = offset if at_most(0, strides[dim]) == 1 else larger(offset, 0)
        sizes[dim], strides[dim] = inner.sizes[own], times(strides[dim], inner.strides[own])
    return Slice(tuple(offsets), tuple(sizes), tuple(strides), tuple(outer.kept[dim] for dim in inner.kept))


def _require_one_element(sizes: Sequence[Number], out: FormulaBuilder) -> None:
    out.require(all_of(*(equal(size, 1) for size in sizes)), "a rank-0 reshape has one element")


def expanded(view: View, groups: Groups, sizes: Sequence[Number]) -> View:
    strides = [
        by for group, at in zip(groups, view.strides, strict=True) for by in row_major([sizes[d] for d in group], at)
    ]
    return view.stepped(Regroup(groups, tuple(sizes), view.sizes, True), sizes, strides or [1] * len(sizes))


def collapsed(view: View, groups: Groups, strides: Sequence[Number]) -> View:
    sizes = tuple(times(*(view.sizes[dim] for dim in group)) for group in groups)
    return view.stepped(Regroup(groups, view.sizes, sizes, False), sizes, strides)


def reshaped(view: View, sizes: Sequence[Number]) -> View:
    """For a contiguous view, and sizes that hold as many elements."""
    row = collapsed(view, (tuple(range(len(view.sizes))),), [1]) if view.sizes else expanded(view, (), [1])
    return expanded(row, (tuple(range(len(sizes))),), sizes) if sizes else collapsed(row, (), [])


@derive.register
def _expand(op: views.Expand, view: View, out: FormulaBuilder, known: object) -> View:
    require_sizes(op.sizes, out)
    _require_one_element(() if op.groups else op.sizes, out)
    for group, size in zip(op.groups, view.sizes, strict=True):
        out.require(equal(times(*(op.sizes[dim] for dim in group)), size), "each group multiplies to the source size")
    result = expanded(view, op.groups, op.sizes)
    return replace(result, strides=tuple(row_major(op.sizes))) if is_row_major(op.source.type) else result


@derive.register
def _collapse(op: views.Collapse, view: View, out: FormulaBuilder, known: object) -> View:
    _require_one_element(() if op.groups else view.sizes, out)
    stated = static_layout(op.results[0].type).strides
    strides = [view.strides[dim] if by is None else by for dim, by in zip(op.innermost, stated, strict=True)]
    for group, stride in zip(op.groups, strides, strict=True):
        if not is_row_major(op.source.type):
            out.require(_steps_evenly(view, group, stride), "the dims of each group are contiguous")
    return collapsed(view, op.groups, strides)


@derive.register
def _transpose(op: views.Transpose, view: View, out: FormulaBuilder, known: object) -> View:
    return view.stepped(
        Transpose(op.order), [view.sizes[dim] for dim in op.order], [view.strides[dim] for dim in op.order]
    )


@derive.register
def _reinterpret(
    op: views.Reinterpret, view: View, out: FormulaBuilder, known: Callable[[int | Value], Number]
) -> View:
    out.require(all_of(*(at_most(0, size) for size in op.sizes)), "a size is not negative", (*op.offsets, *op.strides))
    return replace(view, offset=op.offsets[0], sizes=op.sizes, strides=tuple(map(known, op.strides)))


@derive.register
def _view_of_bytes(
    op: views.ViewOfBytes, view: View, out: FormulaBuilder, known: Callable[[int | Value], Number]
) -> View:
    type_, shift = op.results[0].type, total(view.base, known(op.shift))
    require_sizes(op.sizes, out)
    is_aligned = equal(remainder(shift, byte_size(type_)), 0)
    out.require(is_aligned, "the shift is a multiple of the element's size", [shift], Assumption.ALIGNED)
    return View(
        view.buffer, element_type(type_), op.sizes, 0, tuple(row_major(op.sizes)), (), quotient(shift, byte_size(type_))
    )


@derive.register
def _metadata(op: views.Metadata, view: View, out: FormulaBuilder, known: object) -> View:
    for result, number in zip(op.results[1:], (view.offset, *view.sizes, *view.strides), strict=True):
        out.ops.append(Compute(op.name, op.location, (result,), *with_operands(number), is_seen=True))
    return replace(view, sizes=(), offset=0, strides=(), steps=())
