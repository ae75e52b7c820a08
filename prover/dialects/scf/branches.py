"""Ops that run one of their regions."""

from typing import Annotated

from prover.ir.description import Region, describes
from prover.ir.ops import Block, Op, Value


@describes("scf.if")
class If(Op):
    condition: Value
    then: Annotated[Block, Region("scf.yield")]
    otherwise: Annotated[Block, Region("scf.yield", is_optional=True)]
