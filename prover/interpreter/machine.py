"""Runs blocks. Every condition is checked when its op runs; only element values wait until they are asked for."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import singledispatch

from prover.interpreter.values import (
    Concrete,
    Index,
    IndexOverflowError,
    Scalar,
    Tensor,
    TooLargeError,
    TooManyStepsError,
    UndefinedError,
    every_index,
    is_inside,
    show_shape,
)
from prover.ir import ops
from prover.ir.assumptions import SIZE_BOUND, IndexOverflow, Legality
from prover.ir.types import INDEX, TensorType, to_signed


@dataclass
class Monitor:
    """The limits of one run, and what it came across."""

    steps_left: int = 400_000
    # A body with more iterations is checked only at its corners and at `probes`, and the run is not `complete`.
    max_iterations: int = 2048
    probes: Sequence[Index] = ()
    # Where MLIR leaves the rounding open: 0 takes the nearest value, 1 errs up, 2 down, others seed a mix.
    skew: int = 0
    legality: Legality = field(default_factory=Legality)
    is_before: bool = True
    # The other reading of MLIR's documents: an `outs` that the body does not read gives only a shape.
    drops_unread_outs: bool = False
    # Float sums and products are exact, and every zero is +0.
    unrounded: bool = False
    # The results of ops with `afn` are far too high if this is positive, and far too low if it is negative.
    approximation: int = 0

    # For each parallel loop that is running, outermost first: an object for this run of it, and the iteration.
    parallel: list[tuple[object, Index]] = field(default_factory=list)

    complete: bool = True
    saw_empty: bool = False
    saw_inexact: bool = False
    saw_extreme_fastmath: bool = False
    # A float op made an infinity or a NaN of finite operands. Arrays are watched for it only under a skew.
    saw_overflow: bool = False
    saw_fastmath: frozenset[str] = frozenset()
    _mix: random.Random = field(init=False)

    def __post_init__(self) -> None:
        self._mix = random.Random(self.skew)

    def spend(self, steps: int = 1) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise TooManyStepsError

    def afford(self, steps: int) -> None:
        """Gives up at once on work that is known to take at least so many steps."""
        if self.steps_left < steps:
            raise TooManyStepsError

    def execute(self, op: ops.Op, scope: "Scope") -> Sequence[Concrete]:
        """Every op of the run comes through here, so that a subclass can compute it in another way."""
        return execute(op, scope)

    def elements_of(self, view: Tensor) -> Tensor:
        """What an op gets that reads a memref as a whole, so that a subclass can fetch it all at once."""
        return view

    def error_direction(self) -> int:
        self.saw_inexact = True
        return (0, 1, -1)[self.skew] if self.skew < 3 else self._mix.choice((1, -1))

    def index_result(self, exact: int, is_affine: bool = False) -> Scalar:
        """What an op gives that computes this `index` value."""
        if INDEX.lowest <= exact <= INDEX.highest:
            return exact
        mode = self.legality.index_overflow
        if mode == IndexOverflow.EXACT or (mode == IndexOverflow.INTRODUCED and not (self.is_before or is_affine)):
            return None if is_affine else to_signed(exact, INDEX.width)
        raise IndexOverflowError("index arithmetic overflows")

    def points_to_check(self, sizes: Sequence[int]) -> list[Index]:
        if math.prod(sizes) <= self.max_iterations:
            return list(every_index(sizes))
        self.complete = False
        return [(0,) * len(sizes), tuple(size - 1 for size in sizes), *(p for p in self.probes if is_inside(p, sizes))]


@singledispatch
def execute(op: ops.Op, scope: "Scope") -> Sequence[Concrete]:
    """An op's meaning registers itself, from the file that is named as that of its description."""
    ops.load_meaning(op, execute, "interpreter")
    return execute(op, scope)


class Scope:
    def __init__(self, monitor: Monitor, outer: "Scope | None" = None, loop_point: Index = ()) -> None:
        self.monitor = monitor
        self.loop_point = loop_point
        self._outer = outer
        self._values: dict[ops.Value, Concrete] = {}

    def run(
        self, block: ops.Block, arguments: Sequence[Concrete] = (), loop_point: Index | None = None
    ) -> list[Concrete]:
        inner = Scope(self.monitor, self, self.loop_point if loop_point is None else loop_point)
        self.monitor.spend(1 + len(block.ops))
        for argument, content in zip(block.arguments, arguments, strict=True):
            inner._bind(argument, content)
        for op in block.ops:
            for result, content in zip(op.results, self.monitor.execute(op, inner), strict=True):
                if isinstance(content, Tensor):
                    _check_shape(op, result, content.shape)
                inner._bind(result, content)
        return [inner[value] for value in block.yields]

    def run_body(self, block: ops.Block, arguments: Sequence[Scalar], loop_point: Index | None = None) -> list[Scalar]:
        return [_scalar(content) for content in self.run(block, arguments, loop_point)]

    def check_everywhere(self, sizes: Sequence[int], visit: Callable[[Index], object]) -> None:
        for point in self.monitor.points_to_check(sizes):
            try:
                visit(point)
            except UndefinedError as error:
                error.points.insert(0, point)
                raise

    def _bind(self, value: ops.Value, content: Concrete) -> None:
        if isinstance(content, Tensor):
            self.monitor.saw_empty |= 0 in content.shape
            if math.prod(filter(None, content.shape)) >= SIZE_BOUND:
                raise TooLargeError("the sizes of a tensor multiply to 2^48 or more")
        self._values[value] = content

    def __getitem__(self, value: ops.Value) -> Concrete:
        return self._values[value] if value in self._values or self._outer is None else self._outer[value]

    def scalar(self, value: int | ops.Value) -> Scalar:
        return value if isinstance(value, int) else _scalar(self[value])

    def tensor(self, value: ops.Value) -> Tensor:
        content = self[value]
        assert isinstance(content, Tensor)
        return content

    def numbers(self, op: ops.Op, entries: ops.Mixed, role: str) -> list[int]:
        return [determined(op, self.scalar(entry), role) for entry in entries]

    def sizes(self, op: ops.Op, entries: ops.Mixed, role: str = "a size") -> list[int]:
        sizes = self.numbers(op, entries, role)
        require(op, min(sizes, default=0) >= 0, f"{role} in {sizes} is negative")
        return sizes


def _scalar(content: Concrete) -> Scalar:
    assert content is None or isinstance(content, int)
    return content


def _check_shape(op: ops.Op, result: ops.Value, shape: Index) -> None:
    assert isinstance(result.type, TensorType)
    fits = all(static in (None, size) for static, size in zip(result.type.shape, shape, strict=True))
    require(op, fits, f"the result has shape {show_shape(shape)}, but its type is {result.type}")


def require(op: ops.Op, holds: bool, otherwise: str) -> None:
    if not holds:
        raise UndefinedError(op, otherwise)


def determined(op: ops.Op, value: Scalar, role: str) -> int:
    if value is None:
        raise UndefinedError(op, f"{role} is poison")
    return value
