"""Ops that run one of their regions."""

from collections.abc import Iterator
from typing import Annotated

from prover.ir import codecs
from prover.ir.description import Attribute, Region, Regions, describes
from prover.ir.ops import Block, Value
from prover.ir.sizes import Mirror, Rule, Sized, each_dim


class _Choice(Sized):
    def size_rules(self) -> Iterator[Rule]:
        for alike in zip(self.results, *(block.yields for block in self.blocks), strict=True):
            yield from each_dim(Mirror, *alike)


@describes("scf.if")
class If(_Choice):
    condition: Value
    then: Annotated[Block, Region("scf.yield")]
    otherwise: Annotated[Block, Region("scf.yield", is_optional=True)]


@describes("scf.index_switch")
class IndexSwitch(_Choice):
    index: Value
    cases: Annotated[tuple[int, ...], Attribute("cases", codecs.INTEGERS)]
    default: Annotated[Block, Region("scf.yield")]
    arms: Annotated[tuple[Block, ...], Regions("scf.yield")]


@describes("scf.execute_region", ignored=("no_inline",))
class ExecuteRegion(_Choice):
    body: Annotated[Block, Region("scf.yield")]
