"""Buffers that change, and strided views of them."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from prover.dialects.memref.boundary import Lease
from prover.interpreter.machine import Monitor, Scope, require
from prover.interpreter.values import Index, Opaque, Scalar, Tensor, TooLargeError, every_index, is_inside, show_shape
from prover.ir.ops import Op, Value
from prover.ir.types import ScalarType

# A larger write stays one block, so that a huge buffer is as cheap as a huge tensor.
_MAX_SPREAD_ELEMENTS = 256
_MAX_LISTED_POSITIONS = 1 << 16


@dataclass(frozen=True)
class Layout:
    offset: int
    sizes: Index
    strides: Index

    def position(self, index: Sequence[int]) -> int:
        return self.offset + sum(at * stride for at, stride in zip(index, self.strides, strict=True))

    @property
    def span(self) -> range:
        """The positions from the lowest to the highest."""
        reaches = [(size - 1) * stride for size, stride in zip(self.sizes, self.strides, strict=True)]
        lowest, highest = (self.offset + sum(pick(reach, 0) for reach in reaches) for pick in (min, max))
        return range(0) if 0 in self.sizes else range(lowest, highest + 1)

    @cached_property
    def _nested_dims(self) -> list[int] | None:
        """The widest step first, if each dim steps over all the narrower ones."""
        dims, reach = (
            sorted((d for d, size in enumerate(self.sizes) if size > 1), key=lambda d: abs(self.strides[d])),
            0,
        )
        for dim in dims:
            if abs(self.strides[dim]) <= reach:
                return None
            reach += (self.sizes[dim] - 1) * abs(self.strides[dim])
        return dims[::-1]

    @cached_property
    def _listed(self) -> dict[int, Index]:
        if math.prod(self.sizes) > _MAX_LISTED_POSITIONS:
            raise TooLargeError("a view with interleaved dims has too many elements")
        return {self.position(index): index for index in every_index(self.sizes)}

    @property
    def overlaps_itself(self) -> bool:
        return self._nested_dims is None and len(self._listed) < math.prod(self.sizes)

    def index_at(self, position: int) -> Index | None:
        if position not in (span := self.span):
            return None
        if self._nested_dims is None:
            return self._listed.get(position)
        rest, index = position - span.start, [0] * len(self.sizes)
        for dim in self._nested_dims:
            steps, rest = divmod(rest, abs(self.strides[dim]))
            index[dim] = steps if self.strides[dim] > 0 else self.sizes[dim] - 1 - steps
        return tuple(index) if not rest and is_inside(index, self.sizes) else None


class Buffer:
    """It keeps every write with its time, since a tensor that was read from it computes its elements later."""

    def __init__(self, extent: int, element: ScalarType, lease: Lease, is_on_stack: bool = False) -> None:
        self.extent, self.element, self.lease, self.is_on_stack = extent, element, lease, is_on_stack
        self.freed_by: Op | None = None
        self.time = 0
        self.stores: dict[int, list[tuple[int, Tensor, Index]]] = {}
        self.blocks: list[tuple[int, Layout, Tensor]] = []
        # The last write, if it was of a whole view.
        self.latest: tuple[Layout, Tensor] | None = None
        # For each run of a parallel loop and each position, the iterations that wrote it and those that read it.
        self._touches: dict[tuple[object, int], tuple[set[Index], set[Index]]] = {}

    def read(self, position: int, time: int) -> Scalar:
        stores = self.stores.get(position, [])
        count = bisect_right(stores, time, key=lambda store: store[0])
        for written, layout, tensor in reversed(self.blocks):
            if count and written < stores[count - 1][0]:
                break
            if written <= time and (index := layout.index_at(position)) is not None:
                return tensor[index]
        return stores[count - 1][1][stores[count - 1][2]] if count else None

    def write(self, layout: Layout, tensor: Tensor, only: Sequence[Index] | None = None) -> None:
        self.time, self.latest = self.time + 1, (layout, tensor) if only is None else None
        if only is None and math.prod(layout.sizes) > _MAX_SPREAD_ELEMENTS:
            self.blocks.append((self.time, layout, tensor))
            return
        for index in every_index(layout.sizes) if only is None else only:
            self.stores.setdefault(layout.position(index), []).append((self.time, tensor, index))

    def touch(self, op: Op, position: int, is_write: bool, monitor: Monitor) -> None:
        for run, iteration in monitor.parallel:
            writers, readers = self._touches.setdefault((run, position), (set(), set()))
            for others, verb in ((writers, "writes"), (readers if is_write else (), "reads")):
                if other := next((other for other in others if other != iteration), None):
                    race = f"{'writes' if is_write else 'reads'} position {position} of a buffer"
                    require(op, False, f"iteration {list(iteration)} {race}, which iteration {list(other)} {verb}")
            (writers if is_write else readers).add(iteration)


class Snapshot(Tensor):
    """The elements of a view as they are now; poison outside of the buffer."""

    def __init__(self, buffer: Buffer, layout: Layout) -> None:
        super().__init__(layout.sizes, self._read)
        self.buffer, self.layout, self.time = buffer, layout, buffer.time

    def _read(self, index: Index) -> Scalar:
        position = self.layout.position(index)
        return self.buffer.read(position, self.time) if 0 <= position < self.buffer.extent else None


@dataclass(frozen=True, eq=False)
class MemRef(Opaque):
    buffer: Buffer
    layout: Layout
    # Where `memref.view` has moved the start of the buffer to. The layout's offset includes it.
    base: int = 0
    is_poison: bool = False

    def contents(self, monitor: Monitor) -> Tensor:
        if self.is_poison:
            return Tensor(self.layout.sizes, lambda _: None)
        if self.buffer.latest and self.buffer.latest[0] == self.layout:
            return self.buffer.latest[1]
        snapshot, span = Snapshot(self.buffer, self.layout), self.layout.span
        return (
            monitor.elements_of(snapshot) if span and span.start >= 0 and span.stop <= self.buffer.extent else snapshot
        )

    def require_usable(self, op: Op, is_write: bool, span: range) -> None:
        buffer = self.buffer
        require(op, buffer.freed_by is None, f"its buffer was freed at {buffer.freed_by and buffer.freed_by.location}")
        require(op, buffer.lease.is_writable or not is_write, "its buffer is read-only")
        outside = span.start if span.start < 0 else span.stop - 1
        is_within = not span or (span.start >= 0 and span.stop <= buffer.extent)
        require(op, is_within, f"position {outside} is outside its buffer of {buffer.extent} elements")

    def checked_position(self, op: Op, index: Sequence[int], is_write: bool, monitor: Monitor) -> int:
        require(
            op, is_inside(index, self.layout.sizes), f"index {list(index)} is outside {show_shape(self.layout.sizes)}"
        )
        position = self.layout.position(index)
        self.require_usable(op, is_write, range(position, position + 1))
        self.buffer.touch(op, position, is_write, monitor)
        return position


def memref(op: Op, value: Value, scope: Scope, may_be_poison: bool = False) -> MemRef:
    content = scope[value]
    assert isinstance(content, MemRef)
    require(op, may_be_poison or not content.is_poison, "a memref is poison")
    return content
