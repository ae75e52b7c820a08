"""Ops that move a vector from or to a window of a tensor or memref."""

import math

from prover.dialects.vector.shapes import vector_shape
from prover.dialects.vector.transfers import Load, Reading, Store, Transfer, Writing
from prover.interpreter.machine import Scope, determined, execute, require
from prover.interpreter.values import (
    Concrete,
    InconclusiveError,
    Index,
    Scalar,
    Tensor,
    element_of,
    is_inside,
    ravel,
    show_shape,
    unravel,
)


class LeftToTargetError(InconclusiveError):
    """AFTER does what the prover takes to be undefined, but no run would show a fault."""


class _Window:
    """The elements that a transfer moves. A step is a distance from the first of them, in each dim of the base."""

    def __init__(self, op: Transfer, scope: Scope) -> None:
        self.op, self.base = op, scope.tensor(op.base)
        self.start = scope.numbers(op, op.indices, "an index")
        self.mask = None if op.window.mask is None else scope.tensor(op.window.mask)
        corners = (0,) * len(self.start), tuple(size - 1 for size in op.window.shape)
        if isinstance(op, Load | Store) and not scope.monitor.is_before and self._runs_into_next_row(corners[1]):
            raise LeftToTargetError(f"MLIR leaves a {op.name} that passes the end of a row to the target")
        if self.mask is None:
            for corner in corners:
                self.target(corner)
        else:
            scope.check_everywhere(op.window.shape, self.target)

    def _runs_into_next_row(self, steps: Index) -> bool:
        last, shape = [at + step for at, step in zip(self.start, steps, strict=True)], self.base.shape
        if is_inside(last, shape) or not is_inside([*self.start[:-1], *last[:-1]], shape[:-1] * 2):
            return False
        return ravel(self.start, shape) >= 0 and ravel(last, shape) < math.prod(shape)

    def target(self, steps: Index) -> Index | None:
        """None for a lane that is masked off or in the padding."""
        if self.mask is not None:
            lane = unravel(ravel(steps, self.op.window.shape), self.mask.shape)
            if not determined(self.op, self.mask[lane], "the mask"):
                return None
        target = tuple(at + step for at, step in zip(self.start, steps, strict=True))
        limits = zip(target, self.base.shape, strict=True)
        fits = all(at >= 0 and (at < size or dim in self.op.window.padded) for dim, (at, size) in enumerate(limits))
        require(self.op, fits, f"index {list(target)} is outside {show_shape(self.base.shape)}")
        return target if is_inside(target, self.base.shape) else None


@execute.register
def read(op: Reading, scope: Scope) -> list[Concrete]:
    window = _Window(op, scope)
    fallback = None if op.fallback is None else scope[op.fallback]

    def element(lane: Index) -> Scalar:
        steps = [0] * len(window.start)
        for dim, at in zip(op.window.dims, lane, strict=True):
            if dim is not None:
                steps[dim] = at
        target = window.target(tuple(steps))
        return element_of(fallback, lane) if target is None else window.base[target]

    return [Tensor(vector_shape(op.results[0].type), element)]


@execute.register
def write(op: Writing, scope: Scope) -> list[Concrete]:
    window, source = _Window(op, scope), scope.tensor(op.source)

    def element(index: Index) -> Scalar:
        steps = tuple(at - start for at, start in zip(index, window.start, strict=True))
        if is_inside(steps, op.window.shape) and window.target(steps) is not None:
            return source[[0 if dim is None else steps[dim] for dim in op.window.dims]]
        return window.base[index]

    return [Tensor(window.base.shape, element)]
