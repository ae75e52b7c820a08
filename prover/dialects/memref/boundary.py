"""Internal ops that turn tensors into memory and back, so that a function on memrefs takes and gives plain values."""

from dataclasses import dataclass
from functools import cached_property

from prover.dialects.bufferization import Materialize
from prover.dialects.linalg.structured import Structured
from prover.dialects.tensor.reshapes import Cast
from prover.ir import affine
from prover.ir.ops import Block, Mixed, Op, Operands, Value
from prover.ir.types import static_shape


@dataclass(frozen=True)
class Lease:
    """What a function may do with a buffer."""

    # Numbers the buffers that the caller holds: arguments, then globals.
    owner: int | None = None
    is_writable: bool = True
    is_freeable: bool = False


@dataclass(frozen=True, eq=False)
class Bind(Op):
    """A new buffer, viewed as the result's type says, in which the view holds `contents`."""

    contents: Value
    # The open entries of the layout; none if nothing looks at them.
    layout: Operands
    lease: Lease


@dataclass(frozen=True, eq=False)
class BindBuffer(Bind):
    """`contents` is the whole buffer, of rank 1. The results are some view of it, and a view of all of it."""

    sizes: Mixed


@dataclass(frozen=True, eq=False)
class FinalContents(Op):
    """What a caller reads through the view. That is poison outside of the buffer, or if the buffer is gone."""

    source: Value


@dataclass(frozen=True, eq=False)
class Owner(Op):
    """The owner in the buffer's lease: -1 for a buffer that the function made, and poison for one that is gone."""

    source: Value


@dataclass(frozen=True, eq=False)
class Positions(Op):
    """Where each element of the view lies in its buffer."""

    source: Value
    # If not, all are 0 in a buffer that the function made.
    counts_new_memory: bool = False


@dataclass(frozen=True, eq=False)
class SameBuffer(Op):
    first: Value
    second: Value
    # If not, it is never true of a buffer that is not writable, since equal constants may or may not share one.
    counts_read_only: bool = False


@dataclass(frozen=True, eq=False)
class Select(Op):
    """`arith.select` on memrefs. A poison condition gives a memref whose only defined use is to read it as a tensor."""

    condition: Value
    then: Value
    otherwise: Value


@dataclass(frozen=True)
class Footprint:
    """The elements that an op touches: at each point of its loops, one of each operand that has a map."""

    # The tensor and the dim that give each loop its size.
    bounds: list[tuple[Value, int]]
    reductions: frozenset[int]
    # By the number of a memref operand. An input that the op does not use has none.
    maps: dict[int, affine.Map]

    def is_one_to_one(self, operand: int) -> bool:
        return set(self.maps[operand]) >= set(map(affine.Position, range(len(self.bounds))))


@dataclass(frozen=True, eq=False)
class OnBuffers(Op):
    """An op that has a meaning on tensors, run on memrefs. It is the one op of `body`.

    The body takes the contents of the operands. It yields the op's results, then the new contents of those `written`.
    """

    operands: Operands
    written: tuple[int, ...]
    body: Block

    @property
    def inner(self) -> Op:
        return self.body.ops[0]

    @property
    def is_to_tensor(self) -> bool:
        return isinstance(self.inner, Cast)

    @property
    def is_copy(self) -> bool:
        return isinstance(self.inner, Materialize) and len(self.operands) == 2

    @cached_property
    def footprint(self) -> Footprint | None:
        """None for an op that does not say which elements it touches."""
        op, tensors = self.inner, self.body.arguments
        if isinstance(op, Materialize | Cast):
            dims = range(len(static_shape(op.source.type)))
            whole: dict[int, affine.Map] = dict.fromkeys(range(len(tensors)), tuple(map(affine.Position, dims)))
            return Footprint([(op.source, dim) for dim in dims], frozenset(), whole)
        if not isinstance(op, Structured) or not set(tensors) <= set(op.reads):
            return None
        bounds: dict[int, tuple[Value, int]] = {}
        maps: dict[int, affine.Map] = {}
        for operand, argument, map_ in zip(op.reads, op.body.arguments, op.maps, strict=True):
            bounds |= {at.number: (operand, dim) for dim, at in enumerate(map_) if isinstance(at, affine.Position)}
            if operand in tensors and (operand in op.outputs or argument in op.body.used_values):
                maps[tensors.index(operand)] = map_
        return Footprint([bounds[loop] for loop in range(op.loop_count)], op.reductions, maps)
