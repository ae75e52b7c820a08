"""Reads all elements of a view at once, for a run on whole arrays."""

import math
from collections.abc import Callable

import numpy

from prover.interpreter.arrays.lanes import Array, Dense, Lanes, lanes_of, storage
from prover.interpreter.memref.storage import Layout, Snapshot


def _positions(layout: Layout) -> Array:
    steps = (at * stride for at, stride in zip(numpy.indices(layout.sizes, sparse=True), layout.strides, strict=True))
    return numpy.broadcast_to(sum(steps, numpy.asarray(layout.offset)), layout.sizes)


def gathered(snapshot: Snapshot, spend: Callable[[int], None]) -> Dense:
    """For a view that lies within its buffer."""
    buffer, type_ = snapshot.buffer, snapshot.buffer.element
    bits, poison = numpy.zeros(buffer.extent, storage(type_)), numpy.ones(buffer.extent, bool)
    times = numpy.zeros(buffer.extent, int)
    blocks = [block for block in buffer.blocks if block[0] <= snapshot.time]
    covering = [at for at, (_, layout, _) in enumerate(blocks) if math.prod(layout.sizes) == buffer.extent]
    for time, layout, tensor in blocks[max(covering, default=0) :]:
        lanes, where = lanes_of(tensor, type_, spend).tagged(), _positions(layout)
        bits[where], poison[where], times[where] = lanes.bits, lanes.is_poison, time
    stored = [
        at for at, stores in buffer.stores.items() if any(times[at] < store[0] <= snapshot.time for store in stores)
    ]
    spend(len(stored))
    lanes = Lanes.of(type_, [buffer.read(position, snapshot.time) for position in stored], [len(stored)])
    bits[stored], poison[stored] = lanes.bits, lanes.is_poison
    where = _positions(snapshot.layout)
    found = numpy.asarray(poison[where])
    return Dense(Lanes(type_, numpy.asarray(bits[where]), found if found.any() else None))
