"""Ops that make a tensor out of scalars, or out of nothing."""

from dataclasses import dataclass

from prover.ir.ops import Block, Mixed, Op, Operands, Value


@dataclass(frozen=True, eq=False)
class Empty(Op):
    sizes: Mixed


@dataclass(frozen=True, eq=False)
class Splat(Op):
    element: Value
    sizes: Mixed


@dataclass(frozen=True, eq=False)
class FromElements(Op):
    elements: Operands


@dataclass(frozen=True, eq=False)
class Generate(Op):
    sizes: Mixed
    body: Block
