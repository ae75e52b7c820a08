"""Memory that comes from a tensor or from the caller, what the caller sees of it, and ops on tensors run on it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from prover.dialects.memref import boundary
from prover.dialects.memref.boundary import Footprint, OnBuffers
from prover.dialects.memref.layouts import byte_size, static_layout
from prover.interpreter.affine import evaluate
from prover.interpreter.machine import Scope, determined, execute, require
from prover.interpreter.memref.buffers import first_layout
from prover.interpreter.memref.storage import Buffer, Layout, MemRef, memref
from prover.interpreter.memref.views import held
from prover.interpreter.values import (
    Concrete,
    InconclusiveError,
    Index,
    Scalar,
    Tensor,
    element_of,
    every_index,
    shape_of,
)
from prover.ir.types import element_type


def _callers_layout(op: boundary.Bind, sizes: Sequence[int], scope: Scope) -> Layout:
    """A layout that MLIR forbids, or in which two elements meet, is no fault of either side."""
    type_, given = op.results[0].type, scope.numbers(op, op.layout, "a layout")
    layout = first_layout(type_, sizes, given)
    strides = given[static_layout(type_).offset is None :]
    if min(strides, default=1) < 1 or min(layout.offset, layout.span.start) < 0 or layout.overlaps_itself:
        raise InconclusiveError(f"strides {list(layout.strides)} and offset {layout.offset} are no layout for {type_}")
    return layout


@execute.register
def bind(op: boundary.Bind, scope: Scope) -> list[Concrete]:
    contents = scope.tensor(op.contents)
    layout = _callers_layout(op, contents.shape, scope)
    buffer = Buffer(layout.span.stop, element_type(op.contents.type), op.lease)
    buffer.write(layout, contents)
    return [MemRef(buffer, layout)]


@execute.register
def bind_buffer(op: boundary.BindBuffer, scope: Scope) -> list[Concrete]:
    contents = scope.tensor(op.contents)
    layout, whole = _callers_layout(op, scope.sizes(op, op.sizes), scope), Layout(0, contents.shape, (1,))
    # Bytes that fill no element of the buffer's type may follow the last one.
    is_within = layout.span.stop * byte_size(op.results[0].type) // byte_size(op.contents.type) <= contents.shape[0]
    require(op, is_within, "it does not lie in its buffer")
    buffer = Buffer(contents.shape[0], element_type(op.contents.type), op.lease)
    buffer.write(whole, contents)
    return [held(MemRef(buffer, layout), scope), MemRef(buffer, whole)]


def _is_gone(buffer: Buffer) -> bool:
    return buffer.is_on_stack or buffer.freed_by is not None


@execute.register
def final_contents(op: boundary.FinalContents, scope: Scope) -> list[Concrete]:
    view = memref(op, op.source, scope, may_be_poison=True)
    return [Tensor(view.layout.sizes, lambda _: None) if _is_gone(view.buffer) else view.contents(scope.monitor)]


@execute.register
def owner(op: boundary.Owner, scope: Scope) -> list[Concrete]:
    buffer = memref(op, op.source, scope).buffer
    return [None if _is_gone(buffer) else -1 if buffer.lease.owner is None else buffer.lease.owner]


@execute.register
def positions(op: boundary.Positions, scope: Scope) -> list[Concrete]:
    view = memref(op, op.source, scope)
    counts = op.counts_new_memory or view.buffer.lease.owner is not None
    return [Tensor(view.layout.sizes, view.layout.position if counts else lambda _: 0)]


@execute.register
def same_buffer(op: boundary.SameBuffer, scope: Scope) -> list[Concrete]:
    first, second = memref(op, op.first, scope).buffer, memref(op, op.second, scope).buffer
    return [-int(first is second and (first.lease.is_writable or op.counts_read_only))]


@execute.register
def select(op: boundary.Select, scope: Scope) -> list[Concrete]:
    condition = scope.scalar(op.condition)
    view = memref(op, op.otherwise if condition == 0 else op.then, scope, may_be_poison=True)
    return [replace(view, is_poison=True) if condition is None else view]


@execute.register
def on_buffers(op: OnBuffers, scope: Scope) -> list[Concrete]:
    views = [memref(op, operand, scope, op.is_to_tensor) for operand in op.operands]
    for number, view in enumerate(views):
        view.require_usable(op, number in op.written, view.layout.span if op.footprint else range(0))
    if op.is_copy and (views[0].buffer, views[0].layout) == (views[1].buffer, views[1].layout):
        return []
    for number in op.written:
        require(op, not views[number].layout.overlaps_itself, "the view that it writes overlaps itself")
    if op.footprint is None and (scope.monitor.parallel or not all(map(_lies_in_buffer, views))):
        return _run_and_watch(op, views, scope)
    contents = [view.contents(scope.monitor) for view in views]
    yielded = scope.run(op.body, contents)
    if op.footprint:
        shapes = {argument: tensor.shape for argument, tensor in zip(op.body.arguments, contents, strict=True)}
        sizes = [
            (shapes[value] if value in shapes else shape_of(scope[value]))[dim] for value, dim in op.footprint.bounds
        ]
        _check_accesses(op, op.footprint, sizes, views, scope)
    for number, tensor in zip(op.written, yielded[len(op.results) :], strict=True):
        assert isinstance(tensor, Tensor)
        views[number].buffer.write(views[number].layout, tensor)
    return yielded[: len(op.results)]


def _lies_in_buffer(view: MemRef) -> bool:
    span = view.layout.span
    return not span or (span.start >= 0 and span.stop <= view.buffer.extent)


def _check_accesses(
    op: OnBuffers, footprint: Footprint, sizes: Sequence[int], views: Sequence[MemRef], scope: Scope
) -> None:
    """The result on tensors is right only if no iteration reads what another one writes."""

    def touched(number: int) -> list[tuple[Index, int]]:
        found = []
        for point in every_index(sizes):
            scope.monitor.spend()
            index = [
                determined(op, evaluate(op, expr, point, scope.monitor), "an index") for expr in footprint.maps[number]
            ]
            found.append((point, views[number].layout.position(index)))
        return found

    for number in footprint.maps if scope.monitor.parallel else ():
        for _, position in touched(number):
            views[number].buffer.touch(op, position, number in op.written, scope.monitor)
    for written, read in ((w, r) for w in op.written for r in footprint.maps if r not in op.written):
        one, other = views[written].layout, views[read].layout
        is_in_place = (one, footprint.maps[written]) == (other, footprint.maps[read]) and footprint.is_one_to_one(read)
        are_apart = one.span.stop <= other.span.start or other.span.stop <= one.span.start
        if views[written].buffer is not views[read].buffer or is_in_place or are_apart:
            continue
        writers = defaultdict(list)
        for point, position in touched(written):
            writers[position].append(point)
        clashes = [
            (point, writer) for point, position in touched(read) for writer in writers[position] if writer != point
        ]
        for reader, writer in clashes:
            is_race = any(
                reader[loop] != writer[loop] for loop in range(len(sizes)) if loop not in footprint.reductions
            )
            require(op, not is_race, f"iteration {list(reader)} reads an element that iteration {list(writer)} writes")
        if clashes:
            raise InconclusiveError(f"{op.name} reduces into memory that it also reads")


class _Unwritten(int):
    """Stands in a destination, to show which of its elements an op hands on."""


def _run_and_watch(op: OnBuffers, views: Sequence[MemRef], scope: Scope) -> list[Concrete]:
    """For an op that does not say which elements it touches, where they might race or lie outside of the buffer."""

    def watched(view: MemRef) -> Tensor:
        contents = view.contents(scope.monitor)

        def element(index: Index) -> Scalar:
            view.checked_position(op, index, False, scope.monitor)
            return contents[index]

        return Tensor(contents.shape, element)

    marked = [
        Tensor(v.layout.sizes, lambda _: _Unwritten(1)) if n in op.written else v.contents(scope.monitor)
        for n, v in enumerate(views)
    ]
    trial, yielded = scope.run(op.body, marked), scope.run(op.body, list(map(watched, views)))
    results = yielded[: len(op.results)]
    for result in results:
        for index in every_index(shape_of(result)):
            element_of(result, index)
    for number, tried, tensor in zip(op.written, trial[len(results) :], yielded[len(results) :], strict=True):
        assert isinstance(tensor, Tensor)
        scope.monitor.spend(len(views[number].layout.span))
        indices = [index for index in every_index(tensor.shape) if not isinstance(element_of(tried, index), _Unwritten)]
        for index in indices:
            tensor[index]
            views[number].checked_position(op, index, True, scope.monitor)
        views[number].buffer.write(views[number].layout, tensor, indices)
    return results
