"""Ops that run one of their regions."""

from typing import Annotated

from prover.ir import codecs
from prover.ir.description import Attribute, Region, Regions, describes
from prover.ir.ops import Block, Op, Value


@describes("scf.if")
class If(Op):
    condition: Value
    then: Annotated[Block, Region("scf.yield")]
    otherwise: Annotated[Block, Region("scf.yield", is_optional=True)]


@describes("scf.index_switch")
class IndexSwitch(Op):
    index: Value
    cases: Annotated[tuple[int, ...], Attribute("cases", codecs.INTEGERS)]
    default: Annotated[Block, Region("scf.yield")]
    arms: Annotated[tuple[Block, ...], Regions("scf.yield")]


@describes("scf.execute_region", ignored=("no_inline",))
class ExecuteRegion(Op):
    body: Annotated[Block, Region("scf.yield")]
