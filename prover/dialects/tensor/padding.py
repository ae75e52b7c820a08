"""Ops that surround a tensor with more elements."""

from typing import Annotated

from prover.ir import codecs
from prover.ir.description import Attribute, Region, Split, describes
from prover.ir.ops import Block, Mixed, Op, Operands, Value


@describes("tensor.pad", ignored=("nofold",))
class Pad(Op):
    source: Value
    low: Annotated[Mixed, Split("static_low")]
    high: Annotated[Mixed, Split("static_high")]
    body: Annotated[Block, Region("tensor.yield")]


@describes("tensor.concat")
class Concat(Op):
    dim: Annotated[int, Attribute("dim", codecs.INTEGER)]
    sources: Operands
