"""Ops that surround a tensor with more elements."""

from dataclasses import dataclass

from prover.ir.ops import Block, Mixed, Op, Operands, Value


@dataclass(frozen=True, eq=False)
class Pad(Op):
    source: Value
    low: Mixed
    high: Mixed
    body: Block


@dataclass(frozen=True, eq=False)
class Concat(Op):
    dim: int
    sources: Operands
