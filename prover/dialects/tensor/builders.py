"""Ops that make a tensor out of scalars, or out of nothing."""

from typing import Annotated

from prover.ir.description import Region, ResultSizes, describes
from prover.ir.ops import Block, Mixed, Op, Operands, Value


@describes("tensor.empty")
class Empty(Op):
    sizes: Annotated[Mixed, ResultSizes()]


@describes("tensor.splat")
class Splat(Op):
    element: Value
    sizes: Annotated[Mixed, ResultSizes()]


@describes("tensor.from_elements")
class FromElements(Op):
    elements: Operands


@describes("tensor.generate")
class Generate(Op):
    sizes: Annotated[Mixed, ResultSizes()]
    body: Annotated[Block, Region("tensor.yield")]
