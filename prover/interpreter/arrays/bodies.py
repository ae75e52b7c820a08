"""Runs the body of an op for many iterations at once. Arrays of different shapes broadcast against each other."""

import math
from collections.abc import Sequence

import numpy

from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.linalg.structured import LoopIndex
from prover.dialects.tensor.slices import Extract
from prover.interpreter.arrays.lanes import Array, Dense, Lanes, lanes_of
from prover.interpreter.arrays.scalars import on_lanes
from prover.interpreter.machine import Scope
from prover.interpreter.values import Scalar
from prover.ir import ops
from prover.ir.description import Effect, effects
from prover.ir.graph import captured_values
from prover.ir.types import INDEX, ScalarType, element_type


def is_scalar_code(body: ops.Block) -> bool:
    """Whether iterations can run side by side: they make only scalars, and do nothing else."""
    return all(
        effects(op) in Effect.MAY_BE_UNDEFINED and all(isinstance(result.type, ScalarType) for result in op.results)
        for op in body.ops
    )


def operand_lanes(scope: Scope, value: ops.Value) -> Lanes:
    return lanes_of(scope[value], element_type(value.type), scope.monitor.spend)


class Iterations:
    """The values of a body. What it does not define is the same in all iterations, and comes from the scope."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.values: dict[ops.Value, Lanes] = {}
        # What `linalg.index` gives, by loop.
        self.point: Sequence[Array] = ()

    def __getitem__(self, value: ops.Value) -> Lanes:
        if value not in self.values:
            self.values[value] = operand_lanes(self._scope, value)
        return self.values[value]

    def run(self, body: Sequence[ops.Op]) -> None:
        for op in body:
            quick = self._at_once(op)
            self.values.update(zip(op.results, [quick] if quick else self._one_by_one(op), strict=True))

    def _at_once(self, op: ops.Op) -> Lanes | None:
        if isinstance(op, Elementwise):
            return on_lanes(op, [self[operand] for operand in op.operands], self._scope.monitor)
        if isinstance(op, LoopIndex):
            return Lanes(INDEX, self.point[op.loop])
        if isinstance(op, Extract) and isinstance(source := self._scope[op.source], Dense):
            index = [self[at] for at in op.indices]
            bounds = zip(index, source.shape, strict=True)
            if all(at.poison is None and at.bits.min() >= 0 and at.bits.max() < size for at, size in bounds):
                return source.lanes.moved(lambda array: array[tuple(at.bits for at in index)])
        return None

    def _one_by_one(self, op: ops.Op) -> list[Lanes]:
        """The scalar interpreter runs the op once for each distinct set of operands."""
        varying = [
            value for value in captured_values(op) if value in self.values and isinstance(value.type, ScalarType)
        ]
        asks_for_point = any(isinstance(inner, LoopIndex) for block in op.blocks for inner in block.walk())
        columns = [*map(self.__getitem__, varying), *(Lanes(INDEX, at) for at in self.point if asks_for_point)]
        shape = numpy.broadcast_shapes(*(column.bits.shape for column in columns))
        self._scope.monitor.spend(math.prod(shape) // 8)
        block = ops.Block(tuple(varying), (op,), op.results)
        rows = zip(*(column.spread(shape).scalars() for column in columns), strict=True) if columns else [()]
        seen: dict[object, list[Scalar]] = {}
        results = []
        for row in rows:
            if (key := (row, tuple(map(type, row)))) not in seen:
                point = tuple(at or 0 for at in row[len(varying) :])
                seen[key] = self._scope.run_body(block, row[: len(varying)], point)
            results.append(seen[key])
        return [
            Lanes.of(element_type(result.type), column, shape)
            for result, column in zip(op.results, zip(*results, strict=True), strict=True)
        ]


def generated(body: ops.Block, index: Sequence[Array], scope: Scope) -> Lanes:
    """What a body that takes an index yields."""
    iterations = Iterations(scope)
    iterations.values.update({argument: Lanes(INDEX, at) for argument, at in zip(body.arguments, index, strict=True)})
    iterations.run(body.ops)
    return iterations[body.yields[0]]
