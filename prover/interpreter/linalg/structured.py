"""Linalg ops as the loop nests that MLIR's documentation describes."""

import math
from collections import defaultdict
from collections.abc import Sequence

from prover.dialects.linalg.structured import LoopIndex, Structured
from prover.interpreter.affine import evaluate
from prover.interpreter.machine import Scope, determined, execute, require
from prover.interpreter.values import (
    Concrete,
    Index,
    Scalar,
    Tensor,
    UndefinedError,
    element_of,
    every_index,
    is_inside,
    shape_of,
)
from prover.ir import affine, ops

# By output and index, the elements written so far.
Written = dict[tuple[int, Index], Scalar]


@execute.register
def loop_index(op: LoopIndex, scope: Scope) -> list[Concrete]:
    return [scope.loop_point[op.loop]]


@execute.register
def structured(op: Structured, scope: Scope) -> list[Concrete]:
    nest = _LoopNest(op, scope)
    nest.check_accesses()
    if not op.body.is_total:
        nest.check_body()
    for output in range(len(op.outputs)):
        nest.check_races(output)
    return [nest.result(output) for output in range(len(op.outputs))]


class _LoopNest:
    def __init__(self, op: Structured, scope: Scope) -> None:
        self.op, self.scope = op, scope
        self.operands = [scope[operand] for operand in (*op.inputs, *op.outputs)]
        self.first_output = len(op.inputs)
        self.accesses = [
            access
            for map_, operand in zip(op.maps, self.operands, strict=True)
            for access in zip(map_, shape_of(operand), strict=True)
        ]
        self.sizes = []
        for loop in range(op.loop_count):
            sizes = sorted({size for expr, size in self.accesses if expr == affine.Position(loop)})
            require(op, len(sizes) == 1, f"the operands disagree on the size of loop {loop}: {sizes}")
            self.sizes += sizes
        self.divided = [(expr, extent) for expr, extent in self.accesses if affine.divisors(expr)]

    def check_accesses(self) -> None:
        for expr, extent in self.accesses if 0 not in self.sizes else ():
            if not isinstance(expr, affine.Position):
                self._check_access(expr, extent)

    def _check_access(self, expr: affine.Expr, extent: int) -> None:
        spans = [size if loop in affine.positions(expr) else 1 for loop, size in enumerate(self.sizes)]
        if affine.divisors(expr):
            self.scope.check_everywhere(spans, lambda point: self._check_position(expr, extent, point))
            return
        # Without division, the extremes lie at corners.
        for corner in every_index([min(span, 2) for span in spans]):
            self._check_position(expr, extent, [far * (span - 1) for far, span in zip(corner, spans, strict=True)])

    def _check_position(self, expr: affine.Expr, extent: int, point: Sequence[int]) -> None:
        (at,) = self._index((expr,), point)
        require(self.op, 0 <= at < extent, f"iteration {list(point)} accesses position {at} of a dim of size {extent}")

    def check_body(self) -> None:
        outputs = range(len(self.op.outputs))
        reads_outputs = any(self._is_read(output, self.op.body) for output in outputs)
        if reads_outputs and math.prod(self.sizes) > self.scope.monitor.max_iterations:
            # A single iteration cannot be tried, for it needs all the earlier ones.
            self.scope.monitor.complete = False
            return
        written: Written = {}
        self.scope.check_everywhere(self.sizes, lambda point: self._iterate(self.op.body, outputs, point, written))

    def check_races(self, output: int) -> None:
        """Iterations that differ in a parallel loop may write one element only blindly, and with one value."""
        op, map_ = self.op, self.op.maps[self.first_output + output]
        parallel = [loop for loop, size in enumerate(self.sizes) if size > 1 and loop not in op.reductions]
        if 0 in self.sizes or all(affine.Position(loop) in map_ for loop in parallel):
            return
        body, is_read = op.body.cone([output]), self._is_read(output, op.body)
        used = [own for own, argument in zip(op.maps, body.arguments, strict=True) if argument in body.used_values]
        # That of a nested op may name a loop that this one lacks.
        indexed = [inner.loop for inner in body.walk() if isinstance(inner, LoopIndex) and inner.loop < op.loop_count]
        deciding = sorted({*indexed, *affine.positions(*(expr for own in used for expr in own))})
        # By element, the places in the parallel loops that wrote it, and what they wrote.
        places: dict[Index, set[Index]] = defaultdict(set)
        values: dict[Index, set[Scalar | Index]] = defaultdict(set)
        for point in self._points_that_may_race():
            index, written = self._index(map_, point), Written()
            places[index].add(tuple(point[loop] for loop in parallel))
            if not is_read:
                self._iterate(body, [output], point, written)
                value = written[output, index]
                # Poison is the same only where it has the same source.
                values[index].add(tuple(point[loop] for loop in deciding) if value is None else value)
            if len(places[index]) > 1 and (is_read or len(values[index]) > 1):
                action = "read and write" if is_read else "write different values to"
                raise UndefinedError(
                    op, f"iterations of a loop marked parallel {action} element {list(index)} of result {output}"
                )

    def _points_that_may_race(self) -> list[Index]:
        """All of them, or else the corners and the probes, each with some neighbours."""
        monitor, count = self.scope.monitor, len(self.sizes)
        points = monitor.points_to_check(self.sizes)
        if math.prod(self.sizes) <= monitor.max_iterations:
            return points
        points += [probe[:count] for probe in monitor.probes]
        moved = [(*at[:loop], step, *at[loop + 1 :]) for at in points for loop in range(count) for step in (0, 1)]
        return [point for point in dict.fromkeys((*points, *moved)) if is_inside(point, self.sizes)]

    def _index(self, map_: affine.Map, point: Sequence[int]) -> Index:
        return tuple(
            determined(self.op, evaluate(self.op, expr, point, self.scope.monitor), "an index") for expr in map_
        )

    def _is_read(self, output: int, body: ops.Block) -> bool:
        return body.arguments[self.first_output + output] in body.live_values

    def _iterate(self, body: ops.Block, outputs: Sequence[int], point: Index, written: Written) -> None:
        # In a large nest these were checked only at a sample of the iterations.
        for expr, extent in self.divided:
            self._check_position(expr, extent, point)
        indices = [self._index(map_, point) for map_ in self.op.maps]
        arguments: list[Scalar] = []
        for number, (operand, index) in enumerate(zip(self.operands, indices, strict=True)):
            key = (number - self.first_output, index)
            is_used = body.arguments[number] in body.live_values
            arguments.append(written[key] if key in written else element_of(operand, index) if is_used else None)
        for output, value in zip(outputs, self.scope.run_body(body, arguments, point), strict=True):
            written[output, indices[self.first_output + output]] = value

    def result(self, output: int) -> Tensor:
        involved = [output]
        while True:
            body = self.op.body.cone(involved)
            more = [
                other for other in range(len(self.op.outputs)) if other not in involved and self._is_read(other, body)
            ]
            if not more:
                break
            involved += more
        maps = [self.op.maps[self.first_output + other] for other in involved]
        # Iterations that differ in a loop that indexes all these outputs never touch one element.
        apart = {
            expr.number: dim
            for dim, expr in enumerate(maps[0])
            if isinstance(expr, affine.Position) and all(expr in map_ for map_ in maps)
        }
        initial = self.operands[self.first_output + output]

        def element(index: Index) -> Scalar:
            written: Written = {}
            sizes = [1 if loop in apart else size for loop, size in enumerate(self.sizes)]
            self.scope.monitor.afford(math.prod(sizes))
            for steps in every_index(sizes):
                point = tuple(index[apart[loop]] if loop in apart else step for loop, step in enumerate(steps))
                self._iterate(body, involved, point, written)
            if (output, index) in written:
                return written[output, index]
            is_dropped = self.scope.monitor.drops_unread_outs and not self._is_read(output, self.op.body)
            return None if is_dropped else element_of(initial, index)

        return Tensor(shape_of(initial), element)
