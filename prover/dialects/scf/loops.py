"""The sequential loop."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated

from prover.dialects.affine import AffineApply, Delinearize
from prover.dialects.arith.constants import Constant
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.linalg.structured import Structured
from prover.dialects.scf.parallel import Forall
from prover.dialects.tensor.slices import Insert, InsertSlice
from prover.ir import affine, codecs
from prover.ir.description import Attribute, Region, describes
from prover.ir.ops import Block, Op, Operands, Value
from prover.ir.sizes import Mirror, Rule, Sized, each_dim
from prover.ir.types import ScalarType, static_shape

_DIVISIONS = {"divsi", "divui", "floordivsi", "remsi", "remui"}


@describes("scf.for")
class For(Sized):
    lower: Value
    upper: Value
    step: Value
    inits: Operands
    # Its arguments are the induction variable and the carried values.
    body: Annotated[Block, Region("scf.yield")]
    is_unsigned: Annotated[bool, Attribute("unsignedCmp", codecs.UNIT, False)] = False

    def size_rules(self) -> Iterator[Rule]:
        for carried in zip(self.inits, self.body.arguments[1:], self.body.yields, self.results, strict=True):
            yield from each_dim(Mirror, *carried)

    @cached_property
    def keeps_shapes(self) -> bool:
        """Whether it is plain from the ops that no carried tensor changes its shape."""
        pairs = zip(self.body.arguments[1:], self.body.yields, strict=True)
        return all(None not in static_shape(held.type) or _shaped_by(value, self.body) is held for held, value in pairs)

    @cached_property
    def divisions(self) -> Block:
        """The part of the body that divides the induction variable, where that needs no carried value."""
        unknown, kept = set(self.body.arguments[1:]), []
        for op in self.body.ops:
            is_plain = isinstance(op, Constant | Elementwise | AffineApply | Delinearize)
            if is_plain and isinstance(op.results[0].type, ScalarType) and unknown.isdisjoint(op.reads):
                kept.append(op)
            else:
                unknown.update(op.results)
        quotients = tuple(value for op in kept if _divides(op) for value in op.results)
        return Block(self.body.arguments[:1], tuple(kept), quotients).cone(range(len(quotients)))


def _divides(op: Op) -> bool:
    if isinstance(op, AffineApply):
        return bool(affine.divisors(*op.map))
    return isinstance(op, Delinearize) or (isinstance(op, Elementwise) and op.kind in _DIVISIONS)


def _shaped_by(value: Value, block: Block) -> Value:
    """Follows a value back through the ops of a block whose results have the shapes of their destinations."""
    for op in reversed(block.ops):
        if value in op.results:
            if isinstance(op, Insert | InsertSlice):
                value = op.dest
            elif isinstance(op, Structured):
                value = op.outputs[op.results.index(value)]
            elif isinstance(op, Forall) or (isinstance(op, For) and op.keeps_shapes):
                value = op.inits[op.results.index(value)]
    return value
