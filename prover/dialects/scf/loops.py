"""The sequential loop."""

from typing import Annotated

from prover.ir import codecs
from prover.ir.description import Attribute, Region, describes
from prover.ir.ops import Block, Op, Operands, Value


@describes("scf.for")
class For(Op):
    lower: Value
    upper: Value
    step: Value
    inits: Operands
    # Its arguments are the induction variable and the carried values.
    body: Annotated[Block, Region("scf.yield")]
    is_unsigned: Annotated[bool, Attribute("unsignedCmp", codecs.UNIT, False)] = False
