"""Ops that run one of their regions."""

from dataclasses import dataclass

from prover.ir.ops import Block, Op, Value


@dataclass(frozen=True, eq=False)
class If(Op):
    condition: Value
    then: Block
    otherwise: Block
