"""Ops that make a mask, and the op that applies one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Annotated

from prover.dialects.arith.constants import Poison
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.arith.kinds import Kind
from prover.dialects.vector.gathers import Gather
from prover.dialects.vector.reductions import Accumulating, MaskedAccumulation
from prover.dialects.vector.shapes import vector_shape
from prover.dialects.vector.transfers import TransferRead, TransferWrite
from prover.ir import codecs
from prover.ir.description import Attribute, Region, describes
from prover.ir.ops import Block, Op, Operands, Value
from prover.ir.sizes import Along, Mirror, Rule, Sized, axes, each_dim


@describes("vector.create_mask")
class CreateMask(Sized):
    bounds: Operands

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(Along, self.results[0], "bounds")


@describes("vector.constant_mask")
class ConstantMask(Sized):
    bounds: Annotated[tuple[int, ...], Attribute("mask_dim_sizes", codecs.INTEGERS)]

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(Along, self.results[0], "bounds")

    def resized(self) -> Op:
        return replace(self, bounds=tuple(map(min, self.bounds, vector_shape(self.results[0].type) or (1,))))


@describes("vector.mask")
class Mask(Sized):
    mask: Value
    passthru: Value | None
    # One op, or none.
    body: Annotated[Block, Region("vector.yield")]

    @cached_property
    def lowered(self) -> Block:
        """Ops that do the same when they run in this op's place."""
        ops: list[Op] = []
        yields, passthru = self.body.yields, self.passthru

        def elementwise(kind: Kind, *operands: Value) -> Value:
            ops.append(Elementwise(self.name, self.location, (Value(operands[-1].type),), kind, operands))
            return ops[-1].results[0]

        for op in self.body.ops:
            if isinstance(op, TransferRead | TransferWrite):
                ops.append(replace(op, mask=self.mask))
            elif isinstance(op, Accumulating):
                ops.append(MaskedAccumulation(op.name, op.location, op.results, op.nest, self.mask))
            elif isinstance(op, Gather):
                both = elementwise("andi", self.mask, op.mask)
                ops.append(replace(op, mask=both))
                if passthru is None:
                    ops.append(Poison(self.name, self.location, (passthru := Value(op.passthru.type),)))
        if passthru is not None:
            yields = (elementwise("select", self.mask, yields[0], passthru),)
        return Block((), tuple(ops), yields)

    def as_lowerable_ops(self) -> Block | None:
        """Where the masked op was spelled out as several, only the last stays under the mask."""
        if len(self.body.ops) < 2:
            return None
        *others, last = self.body.ops
        return Block((), (*others, replace(self, body=replace(self.body, ops=(last,)))), self.results)

    def size_rules(self) -> Iterator[Rule]:
        for pair in zip(self.body.yields, self.results, strict=True):
            yield from each_dim(Mirror, *pair)
        lanes = axes(self.results[0]) if self.results else []
        for op in self.body.ops:
            if isinstance(op, TransferRead | TransferWrite):
                lanes = op.lane_axes()
            elif isinstance(op, Accumulating):
                lanes = [alike[0] for alike in op.loop_axes()]
        yield from map(Mirror, axes(self.mask), lanes)
        if self.passthru:
            yield from each_dim(Mirror, self.mask, self.passthru)

    def why_unmodelled(self) -> str | None:
        lanes = vector_shape(self.mask.type)
        if self.passthru and [vector_shape(value.type) for value in self.results] != [lanes]:
            return f"a {self.name} whose passthru does not have the shape of its mask is not modelled"
        for op in self.body.ops:
            is_maskable = (
                isinstance(op, Gather)
                or (isinstance(op, TransferRead | TransferWrite) and op.mask is None)
                or (isinstance(op, Accumulating) and op.nest.sizes == lanes)
            )
            if not is_maskable:
                return op.why_unmodelled() or f"{op.name} under this {self.name} is not modelled"
        return None
