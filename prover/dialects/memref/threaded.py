"""Internal ops on tensors that stand for what memory does, in a function whose buffers have become tensors."""

from dataclasses import dataclass

from prover.dialects.memref.formulas import Number
from prover.ir.assumptions import Assumption
from prover.ir.ops import Block, Mixed, Op, Operands, Value


@dataclass(frozen=True, eq=False)
class Window(Op):
    buffer: Value
    offset: int | Value
    sizes: Mixed
    strides: Mixed


@dataclass(frozen=True, eq=False)
class ReadWindow(Window):
    """The elements of a strided view of a tensor of rank 1; poison outside of it."""


@dataclass(frozen=True, eq=False)
class WriteWindow(Window):
    """The tensor of rank 1, with `source` written through a strided view. Undefined if that view overlaps itself."""

    source: Value
    # The view has a layout that is given to the program, and is known not to overlap itself.
    is_apart: bool = False


@dataclass(frozen=True, eq=False)
class Permute(Op):
    source: Value
    # Dim i of the result is dim order[i] of the source.
    order: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Access(Op):
    """Has no effect. It tells the `RaceFree` around it that this element of a buffer is read or written."""

    buffer: int
    index: Mixed
    is_write: bool


@dataclass(frozen=True, eq=False)
class ForEach(Op):
    """Runs the body at each point of a box, for its conditions and accesses alone."""

    sizes: Mixed
    body: Block


@dataclass(frozen=True, eq=False)
class RaceFree(ForEach):
    """Undefined if the body writes an element at one point that it reads or writes at another."""

    message: str
    # Whether two writes are a race, too.
    counts_writes: bool = True
    # If not, the body is defined all the same, but not modelled. Then BEFORE has to show it as well as AFTER.
    is_promised: bool = True


@dataclass(frozen=True, eq=False)
class Hold(Op):
    """The run holds a view with these sizes and offsets, of which a proof assumes what it does of a tensor slice's."""

    sizes: Mixed
    offsets: Mixed


@dataclass(frozen=True, eq=False)
class Wish(Op):
    """Has no effect. The interpreter accepts an input only where this holds, so a search had better make it hold."""

    formula: Number
    operands: Operands


@dataclass(frozen=True, eq=False)
class Assume(Op):
    """Has no effect. The function means what it says only under this assumption, so a proof must name it."""

    assumption: Assumption
