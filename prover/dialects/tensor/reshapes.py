"""Ops that keep the row-major order of elements, and those that ask about a shape."""

from dataclasses import dataclass

from prover.ir.ops import Groups, Mixed, Op, Value


@dataclass(frozen=True, eq=False)
class Expand(Op):
    source: Value
    groups: Groups
    sizes: Mixed


@dataclass(frozen=True, eq=False)
class Collapse(Op):
    source: Value
    groups: Groups


@dataclass(frozen=True, eq=False)
class Reshape(Op):
    source: Value
    shape: Value


@dataclass(frozen=True, eq=False)
class Cast(Op):
    source: Value


@dataclass(frozen=True, eq=False)
class Dim(Op):
    source: Value
    index: Value


@dataclass(frozen=True, eq=False)
class Rank(Op):
    source: Value
