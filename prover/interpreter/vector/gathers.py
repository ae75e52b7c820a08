"""Ops that access one computed position for each lane."""

import math

from prover.dialects.vector.gathers import Gathering, Indexed, Scattering
from prover.interpreter.machine import Scope, determined, execute, require
from prover.interpreter.values import (
    Concrete,
    Index,
    Tensor,
    every_index,
    is_inside,
    ravel,
    show_shape,
    unravel,
)


def _targets(op: Indexed, base: Tensor, scope: Scope) -> dict[Index, Index]:
    """For each lane that is on, the element that it accesses."""
    start, mask = scope.numbers(op, op.indices, "an index"), scope.tensor(op.mask)
    split = op.first_open_dim
    row, line = tuple(start[:split]), base.shape[split:]
    scope.monitor.spend(math.prod(mask.shape))
    targets: dict[Index, Index] = {}
    for lane in every_index(mask.shape):
        if determined(op, mask[lane], "the mask"):
            distance = len(targets) if op.lane_offsets is None else scope.tensor(op.lane_offsets)[lane]
            position = ravel(start[split:], line) + determined(op, distance, "an index")
            fits = is_inside((*row, position), (*base.shape[:split], math.prod(line)))
            require(op, fits, f"lane {list(lane)} is {distance} from {start}, outside {show_shape(base.shape)}")
            targets[lane] = row + unravel(position, line)
    return targets


@execute.register
def gather(op: Gathering, scope: Scope) -> list[Concrete]:
    base, passthru = scope.tensor(op.base), scope.tensor(op.passthru)
    targets = _targets(op, base, scope)
    return [Tensor(passthru.shape, lambda lane: base[targets[lane]] if lane in targets else passthru[lane])]


@execute.register
def scatter(op: Scattering, scope: Scope) -> list[Concrete]:
    base, source = scope.tensor(op.base), scope.tensor(op.source)
    targets = _targets(op, base, scope)
    writers = {target: lane for lane, target in targets.items()}
    require(op, len(writers) == len(targets), "two lanes write one element")
    contents = Tensor(base.shape, lambda index: source[writers[index]] if index in writers else base[index])
    return [contents]
