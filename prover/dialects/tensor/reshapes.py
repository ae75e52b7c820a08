"""Ops that keep the row-major order of elements, and those that ask about a shape."""

from typing import Annotated

from prover.ir import codecs
from prover.ir.description import Attribute, Split, describes
from prover.ir.ops import Groups, Mixed, Op, Value


@describes("tensor.expand_shape")
class Expand(Op):
    source: Value
    groups: Annotated[Groups, Attribute("reassociation", codecs.REASSOCIATION)]
    sizes: Annotated[Mixed, Split("static_output_shape")]


@describes("tensor.collapse_shape")
class Collapse(Op):
    source: Value
    groups: Annotated[Groups, Attribute("reassociation", codecs.REASSOCIATION)]


@describes("tensor.reshape")
class Reshape(Op):
    source: Value
    shape: Value


@describes("tensor.cast")
class Cast(Op):
    source: Value


@describes("tensor.dim")
class Dim(Op):
    source: Value
    index: Value


@describes("tensor.rank")
class Rank(Op):
    source: Value
