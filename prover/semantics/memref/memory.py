"""The state of memory at one point of a block, and the ops that read or change it without a region."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from functools import singledispatch
from itertools import combinations, count

from prover.dialects.memref import boundary, buffers, views
from prover.dialects.memref.boundary import Lease
from prover.dialects.memref.building import FormulaBuilder, tensor_of
from prover.dialects.memref.formulas import (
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
    size_of,
    times,
    total,
    with_operands,
)
from prover.dialects.memref.layouts import byte_size, completed_layout, is_row_major, is_strided
from prover.dialects.memref.threaded import Access, Hold, Wish
from prover.dialects.tensor.builders import Generate
from prover.dialects.tensor.slices import Extract, Insert
from prover.ir.ops import Op, UnsupportedError, Value
from prover.ir.types import INDEX, TensorType, element_type, static_shape
from prover.semantics.memref import steps
from prover.semantics.memref.aliases import Aliases
from prover.semantics.memref.recovery import Recovery
from prover.semantics.memref.views import Buffer, Choice, View, as_type, derive, require_sizes, reshaped


class Memory:
    def __init__(self, aliases: Aliases, is_before: bool, outer: "Memory | None" = None) -> None:
        self.aliases, self.is_before = aliases, is_before
        self.out: FormulaBuilder = FormulaBuilder(outer.out.location if outer else "")
        self.memrefs: ChainMap[Value, View | Choice] = outer.memrefs.new_child() if outer else ChainMap()
        self.contents: dict[Buffer, Value] = dict(outer.contents) if outer else {}
        self.is_alive: dict[Buffer, Number] = dict(outer.is_alive) if outer else {}
        # The buffers whose accesses a race check is about.
        self.watched: frozenset[Buffer] = outer.watched if outer else frozenset()
        # Those that a loop has taken over, so that they may now be any of its results.
        self.handed_on: frozenset[Buffer] = outer.handed_on if outer else frozenset()
        # These are shared by all blocks of a function.
        self.literals: dict[Value, int] = outer.literals if outer else {}
        self.first_views: dict[Buffer, View] = outer.first_views if outer else {}
        self.recovery: Recovery = outer.recovery if outer else Recovery()
        self.unrecovered: set[Value] = outer.unrecovered if outer else set()
        self.last_writes: dict[Buffer, str] = outer.last_writes if outer else {}
        self.counter: count[int] = outer.counter if outer else count()

    def inner(self) -> "Memory":
        return Memory(self.aliases, self.is_before, self)

    def view(self, value: Value) -> View:
        view = self.memrefs[value]
        assert isinstance(view, View)
        return view

    def known(self, entry: int | Value) -> Number:
        return entry if isinstance(entry, int) else self.literals.get(entry, entry)

    def new_buffer(
        self, root: Value, contents: Value, lease: Lease, is_flat: bool, is_on_stack: bool = False
    ) -> Buffer:
        assert isinstance(contents.type, TensorType)
        if is_flat and not is_strided(root.type):
            raise UnsupportedError(f"the positions of the elements of {root.type} are not modelled", self.out.location)
        buffer = Buffer(self.aliases.roots([root]), next(self.counter), contents.type, lease, is_flat, is_on_stack)
        self.contents[buffer], self.is_alive[buffer] = contents, 1
        return buffer

    def tracked(self, view: View) -> Buffer:
        if view.buffer in self.handed_on:
            what = "another use of a buffer that a loop hands on from one iteration to the next is not modelled"
            raise UnsupportedError(what, self.out.location)
        return view.buffer

    def owner(self, view: View) -> int | None:
        if len(self.tracked(view).roots) > 1 and view.buffer.lease.owner is not None:
            raise UnsupportedError("which argument a loop hands on is not modelled", self.out.location)
        return view.buffer.lease.owner

    def require_usable(self, view: View, is_write: bool) -> None:
        self.tracked(view)
        self.require_same_element(view)
        self.out.require(equal(self.is_alive[view.buffer], 1), "the buffer has not been freed")
        self.out.require(int(view.buffer.lease.is_writable or not is_write), "the buffer is not read-only")

    def require_same_element(self, view: View) -> None:
        if view.element != view.buffer.type.element:
            what = f"using one buffer both as {view.element} and as {view.buffer.type.element} is not modelled"
            raise UnsupportedError(what, self.out.location)

    def update(self, buffer: Buffer, contents: Value) -> None:
        self.contents[buffer], self.last_writes[buffer] = contents, self.out.location

    def element_index(self, view: View, index: Sequence[Value], is_write: bool) -> tuple[Value, ...]:
        self.require_usable(view, is_write)
        if view.steps or view.buffer.is_flat:
            self.out.require(all_of(*map(in_range, index, view.sizes)), "the index is in range")
        located = tuple(map(self.out.index, steps.locate(view, index)))
        if view.buffer in self.watched:
            self.out.internal(Access, [], view.buffer.number, located, is_write)
        return located

    def load(self, view: View, index: Sequence[Value], result: Value) -> Value:
        located = self.element_index(view, index, is_write=False)
        self.out.ops.append(Extract(self.out.name, self.out.location, (result,), self.contents[view.buffer], located))
        return result


# It adds the ops of one block, and gives what that yields.
Arm = Callable[[Memory], Sequence[Value]]


@singledispatch
def step(op: Op, memory: Memory) -> None:
    """Each memref operand is one view."""
    raise UnsupportedError(f"{op.name} is not modelled on memrefs", op.location)


@step.register
def _view_op(op: views.ViewOp, memory: Memory) -> None:
    source = memory.view(op.source)
    if isinstance(op, views.Reinterpret) and not source.buffer.is_flat:
        view = _recovered(op, source, memory)
    else:
        view = derive(op, source, memory.out, memory.known)
    cast = op if isinstance(op, views.Cast) else None
    memory.memrefs[op.results[0]] = as_type(view, op.results[0].type, memory.out, cast)
    if memory.is_before and hasattr(op, "sizes"):
        memory.out.internal(Hold, [], op.sizes, op.offsets if isinstance(op, views.Subview) else ())


def _recovered(op: views.Reinterpret, source: View, memory: Memory) -> View:
    """If there is no such reading, the function is threaded again with a flat buffer, and any view will do for now."""
    whole = memory.first_views.get(source.buffer)
    if view := whole and memory.recovery.recovered(op, whole, memory.out):
        return view
    memory.unrecovered |= source.buffer.roots
    return reshaped(source, op.sizes)


@step.register
def _reshape(op: views.Reshape, memory: Memory) -> None:
    source, shape, out = memory.view(op.source), memory.view(op.shape), memory.out
    dims = range(len(static_shape(op.results[0].type)))
    out.require(equal(shape.sizes[0], len(dims)), "the shape has one entry for each dim")
    sizes = [memory.load(shape, [out.index(dim)], Value(shape.element)) for dim in dims]
    require_sizes(sizes, out)
    out.require(equal(times(*sizes), times(*source.sizes)), "the element count stays the same")
    memory.memrefs[op.results[0]] = as_type(reshaped(source, list(map(out.index, sizes))), op.results[0].type, out)


@step.register
def _dim(op: views.Dim, memory: Memory) -> None:
    sizes, dim = memory.view(op.source).sizes, memory.known(op.index)
    memory.out.require(in_range(dim, len(sizes)), "the dim exists")
    memory.out.define(op.results[0], total(*(times(equal(dim, at), size) for at, size in enumerate(sizes))))


@step.register
def _rank(op: views.Rank, memory: Memory) -> None:
    memory.out.define(op.results[0], len(static_shape(op.source.type)))


def _first_view(root: Value, buffer: Buffer, sizes: Sequence[Number], given: Sequence[Number]) -> View:
    offset, *strides = completed_layout(root.type, sizes, given)
    return View(buffer, element_type(root.type), tuple(sizes), offset, tuple(strides))


def _extent(root: Value, sizes: Sequence[Number], given: Sequence[Number]) -> Number:
    """The fewest elements that a buffer needs to hold such a view."""
    if is_row_major(root.type):
        return times(*sizes)
    offset, *strides = completed_layout(root.type, sizes, given)
    reaches = (larger(times(total(size, -1), stride), 0) for size, stride in zip(sizes, strides, strict=True))
    return either(is_empty(sizes), 0, larger(total(offset, 1, *reaches), 0))


@step.register
def _alloc(op: buffers.Alloc, memory: Memory) -> None:
    (root,), out = op.results, memory.out
    is_flat = root in memory.aliases.reinterpreted or (is_strided(root.type) and not is_row_major(root.type))
    element, sizes = memory.aliases.viewed_as.get(root, element_type(root.type)), list[Number](op.sizes)
    if is_flat:
        out.require(all_of(*(at_most(0, size) for size in sizes)), "a size is not negative", op.symbols)
        sizes = [quotient(_extent(root, sizes, op.symbols), byte_size(element) // byte_size(root.type))]
    lease = Lease(is_freeable=not op.is_on_stack)
    buffer = memory.new_buffer(root, out.empty(sizes, element), lease, is_flat, op.is_on_stack)
    memory.memrefs[root] = memory.first_views[buffer] = _first_view(root, buffer, op.sizes, op.symbols)


def _wish_for_valid_layout(view: View, given: Sequence[Value], out: FormulaBuilder) -> None:
    """Strides that nest keep the elements apart."""
    dims = list(zip(view.sizes, view.strides, strict=True))
    nested = (
        any_of(at_most(size, 1), at_most(other, 1), at_most(times(size, stride), by), at_most(times(other, by), stride))
        for (size, stride), (other, by) in combinations(dims, 2)
    )
    positive = (at_most(int(entry is not view.offset), entry) for entry in given)
    out.internal(Wish, [], *with_operands(all_of(*positive, *nested)))


@step.register
def _bind(op: boundary.Bind, memory: Memory) -> None:
    (root,), out = op.results, memory.out
    sizes = [size_of(op.contents, dim) if size is None else size for dim, size in enumerate(static_shape(root.type))]
    is_flat, contents = root in memory.aliases.reinterpreted, out.typed(op.contents, tensor_of(root.type))
    tensor = out.empty([_extent(root, sizes, op.layout)], element_type(root.type)) if is_flat else contents
    view = memory.memrefs[root] = _first_view(
        root, memory.new_buffer(root, tensor, op.lease, is_flat), sizes, op.layout
    )
    memory.first_views[view.buffer] = view
    if op.layout:
        _wish_for_valid_layout(view, op.layout, out)
    if is_flat:
        memory.contents[view.buffer] = steps.write(view, contents, tensor, out, is_apart=True)


@step.register
def _bind_buffer(op: boundary.BindBuffer, memory: Memory) -> None:
    (root, whole), out, extent = op.results, memory.out, size_of(op.contents, 0)
    buffer = memory.new_buffer(root, op.contents, op.lease, is_flat=True)
    view = memory.memrefs[root] = _first_view(root, buffer, op.sizes, op.layout)
    memory.memrefs[whole] = _first_view(whole, buffer, [extent], ())
    require_sizes(op.sizes, out)
    # A buffer of bytes may end in part of an element of the type that it is viewed as.
    ratio = byte_size(whole.type) // byte_size(root.type)
    out.require(view.lies_within(total(times(extent, ratio), ratio - 1)), "it lies in its buffer")
    if memory.is_before:
        out.internal(Hold, [], op.sizes, ())
    if op.layout:
        _wish_for_valid_layout(view, op.layout, out)


@step.register
def _dealloc(op: buffers.Dealloc, memory: Memory) -> None:
    buffer = memory.tracked(memory.view(op.source))
    if len(buffer.roots) > 1 and not buffer.lease.is_freeable:
        raise UnsupportedError("whether the buffer that a loop hands on may be freed is not modelled", op.location)
    memory.out.require(equal(memory.is_alive[buffer], 1), "the buffer has not been freed")
    memory.out.require(int(buffer.lease.is_freeable), "the buffer is one that may be freed")
    memory.is_alive[buffer], memory.last_writes[buffer] = 0, op.location


@step.register
def _load(op: buffers.Load, memory: Memory) -> None:
    memory.load(memory.view(op.source), op.indices, op.results[0])


@step.register
def _store(op: buffers.Store, memory: Memory) -> None:
    view = memory.view(op.dest)
    index, old = memory.element_index(view, op.indices, is_write=True), memory.contents[view.buffer]
    memory.update(view.buffer, memory.out.internal(Insert, [old.type], op.element, old, index)[0])


@step.register
def _positions(op: boundary.Positions, memory: Memory) -> None:
    view, body = memory.view(op.source), FormulaBuilder(op.location)
    point = [Value(INDEX) for _ in view.sizes]
    position = body.index(view.position(point) if op.counts_new_memory or memory.owner(view) is not None else 0)
    sizes = memory.out.mixed(view.sizes)
    memory.out.ops.append(Generate(op.name, op.location, op.results, sizes, body.block(point, [position])))


@step.register
def _same_buffer(op: boundary.SameBuffer, memory: Memory) -> None:
    one, other = memory.view(op.first), memory.view(op.second)
    first, second = memory.tracked(one), memory.tracked(other)
    # The lowering of `bufferization.dealloc` compares the addresses at which they start.
    if op.counts_read_only and first is second and one.base != other.base:
        raise UnsupportedError(f"{op.name} is not modelled on a buffer and a shifted memref.view of it", op.location)
    memory.out.define(op.results[0], int(first is second and (first.lease.is_writable or op.counts_read_only)))
