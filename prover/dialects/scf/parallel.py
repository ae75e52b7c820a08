"""Loops whose iterations may run in any order, and their terminators."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Annotated

from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.tensor.slices import ExtractSlice, InsertSlice, Slice
from prover.ir.description import Region, Regions, Split, describes
from prover.ir.graph import captured_values
from prover.ir.ops import Block, Mixed, Op, Operands, Value
from prover.ir.sizes import Mirror, Rule, Sized, each_dim
from prover.ir.types import ScalarType

_ORDER_FREE = {"addi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui", "minimumf", "maximumf"}
_FREE_UNDER_REASSOC = {"addf", "mulf", "minnumf", "maxnumf"}
# Whether these are kept depends on the partial results.
_PROMISES = {"nsw", "nuw", "nnan", "ninf"}


@describes("tensor.parallel_insert_slice", operand_order=("source", "dest", "offsets", "sizes", "strides"))
class ParallelInsertSlice(Slice):
    dest: Value

    def size_rules(self) -> Iterator[Rule]:
        return self.window_rules(self.dest, self.source)

    def into(self, dest: Value) -> InsertSlice:
        """The same write as an op with a result."""
        window = (self.offsets, self.sizes, self.strides)
        return InsertSlice(self.name, self.location, (Value(dest.type),), self.source, *window, dest)


@describes("scf.forall.in_parallel")
class InParallel(Op):
    body: Annotated[Block, Region(None)]


@describes("scf.forall", ignored=("mapping",))
class Forall(Sized):
    lower: Annotated[Mixed, Split("staticLowerBound")]
    upper: Annotated[Mixed, Split("staticUpperBound")]
    steps: Annotated[Mixed, Split("staticStep")]
    inits: Operands
    # Its arguments are the induction variables and the shared tensors.
    body: Annotated[Block, Region(None)]

    def why_unmodelled(self) -> str | None:
        last = self.body.ops[-1]
        if not isinstance(last, InParallel):
            return last.why_unmodelled()
        other = next((op for op in last.body.ops if not isinstance(op, ParallelInsertSlice)), None)
        return f"{other.name} in {last.name} is not modelled" if other else None

    def size_rules(self) -> Iterator[Rule]:
        for shared in zip(self.inits, self.shared, self.results, strict=True):
            yield from each_dim(Mirror, *shared)

    @property
    def shared(self) -> Operands:
        return self.body.arguments[len(self.lower) :]

    @property
    def writes(self) -> list[ParallelInsertSlice]:
        return [op for op in self.body.ops[-1].blocks[0].ops if isinstance(op, ParallelInsertSlice)]

    @cached_property
    def iteration(self) -> Block:
        """The body as that of an `scf.for`: it yields the shared tensors, with its own writes alone."""
        latest, inserts = {value: value for value in self.shared}, []
        for write in self.writes:
            inserts.append(write.into(latest[write.dest]))
            (latest[write.dest],) = inserts[-1].results
        return Block(self.body.arguments, (*self.body.ops[:-1], *inserts), tuple(latest.values()))

    def reads_only_own_tiles(self, shared: Value) -> bool:
        """Whether each use of a shared tensor plainly stays within what the same iteration writes."""
        own = [(write.offsets, write.sizes, write.strides) for write in self.writes if write.dest is shared]
        return all(write.source is not shared for write in self.writes) and all(
            op.name == "tensor.dim" or (isinstance(op, ExtractSlice) and (op.offsets, op.sizes, op.strides) in own)
            for op in self.body.ops[:-1]
            if shared in captured_values(op)
        )


@describes("scf.reduce")
class Reduce(Op):
    operands: Operands
    combiners: Annotated[tuple[Block, ...], Regions("scf.reduce.return")]

    def why_unmodelled(self) -> str | None:
        is_plain = all(isinstance(operand.type, ScalarType) for operand in self.operands) and all(
            combiner.is_total for combiner in self.combiners
        )
        if is_plain and not captured_values(replace(self, operands=())):
            return None
        return f"an {self.name} is modelled only on scalars, with regions that use no outer value and cannot fail"


@describes("scf.parallel")
class Parallel(Op):
    lower: Operands
    upper: Operands
    steps: Operands
    inits: Operands
    body: Annotated[Block, Region(None)]

    def why_unmodelled(self) -> str | None:
        return self.body.ops[-1].why_unmodelled()

    @property
    def combiners(self) -> list[Block]:
        return self.body.ops[-1].blocks

    @cached_property
    def iteration(self) -> Block:
        """The body, which yields what it has to be reduced."""
        return Block(self.body.arguments, self.body.ops[:-1], tuple(self.body.ops[-1].reads))


def is_order_free(combiner: Block, assumes_reassoc: bool) -> bool:
    """Associative and commutative, so that every order of the iterations gives one result."""
    match combiner.ops:
        case (Elementwise() as op,) if op.results == combiner.yields and set(op.operands) == set(combiner.arguments):
            is_free = op.kind in _ORDER_FREE or (assumes_reassoc and op.kind in _FREE_UNDER_REASSOC)
            return is_free and op.flags.isdisjoint(_PROMISES)
    return False
