"""The cf dialect's assertion."""

from typing import Annotated

from prover.ir import codecs
from prover.ir.description import Attribute, describes
from prover.ir.ops import Op, Value


@describes("cf.assert")
class Assert(Op):
    condition: Value
    # With its quotes.
    message: Annotated[str, Attribute("msg", codecs.TEXT)]
