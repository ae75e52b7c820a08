"""Linalg ops: the loops that index the outputs run side by side, and the reduced loops run in their order."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeGuard

import numpy

from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.linalg.structured import Structured
from prover.interpreter.arrays.bodies import Iterations, is_scalar_code, operand_lanes
from prover.interpreter.arrays.lanes import Array, Dense, Lanes, has_floats
from prover.interpreter.arrays.scalars import is_regrouped, with_error
from prover.interpreter.machine import Scope
from prover.interpreter.values import Index, Tensor, shape_of
from prover.ir import affine, ops
from prover.ir.graph import captured_values
from prover.ir.types import ScalarType, TensorType

# By an argument of the body.
State = dict[ops.Value, Lanes]

# So many lanes at a time stay in the processor's cache, and hide the cost of a call.
_LANES_AT_ONCE = 1 << 16
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
    "mod": operator.mod,
}


def loop_sizes(op: Structured, scope: Scope) -> list[int] | None:
    """None unless the op is plainly defined but for its body, and each element has iterations of its own."""
    operands = (*op.inputs, *op.outputs)
    if not op.outputs or not all(isinstance(operand.type, ScalarType | TensorType) for operand in operands):
        return None
    shapes = [shape_of(scope[operand]) for operand in operands]
    accesses = [pair for map_, shape in zip(op.maps, shapes, strict=True) for pair in zip(map_, shape, strict=True)]
    found = [{size for expr, size in accesses if expr == affine.Position(loop)} for loop in range(op.loop_count)]
    if any(len(sizes) != 1 or 0 in sizes for sizes in found) or not is_scalar_code(op.body):
        return None
    sizes, kept = [min(sizes) for sizes in found], affine.positions(*op.maps[-1])
    for map_, shape in list(zip(op.maps, shapes, strict=True))[len(op.inputs) :]:
        loops = [expr for expr, size in zip(map_, shape, strict=True) if (expr, size) != (0, 1)]
        if len(loops) != len(kept) or set(loops) != set(map(affine.Position, kept)):
            return None
    if any(size > 1 and loop not in kept and loop not in op.reductions for loop, size in enumerate(sizes)):
        return None
    return sizes if all(_is_in_range(expr, extent, sizes) for expr, extent in accesses) else None


def _is_in_range(expr: affine.Expr, extent: int, sizes: Sequence[int]) -> bool:
    if isinstance(expr, affine.Position):
        return True
    # Larger numbers could overflow on the way.
    is_small = all(abs(part) < 1 << 16 for part in affine.subexpressions(expr) if isinstance(part, int))
    if not is_small or not all(isinstance(by, int) and by > 0 for by in affine.divisors(expr)):
        return False
    if math.prod(sizes[loop] for loop in affine.positions(expr)) > 1 << 24:
        return False
    at = numpy.asarray(_evaluated(expr, numpy.indices(sizes, sparse=True)))
    return bool(at.min() >= 0 and at.max() < extent)


def _evaluated(expr: affine.Expr, point: Sequence[Array]) -> Any:
    if isinstance(expr, affine.Binary):
        return _OPERATORS[expr.operator](_evaluated(expr.left, point), _evaluated(expr.right, point))
    return expr if isinstance(expr, int) else point[expr.number]


class LoopNest:
    """Arrays here have one axis for all the reduced loops, in their order, and then one for each other loop."""

    def __init__(self, op: Structured, sizes: Sequence[int], scope: Scope, spend: Callable[[int, int], None]) -> None:
        self._op, self._scope, self._spend = op, scope, spend
        self._parallel = _longest_run_last(op, sizes)
        self._shape = tuple(sizes[loop] for loop in self._parallel)
        reduced = [loop for loop in range(op.loop_count) if loop not in self._parallel]
        self._steps = math.prod(sizes[loop] for loop in reduced)
        self._reduced, self._sizes = reduced, sizes
        self._accumulators = op.body.arguments[len(op.inputs) :]

    def results(self) -> list[Tensor]:
        op, body = self._op, self._op.body
        point = self._point()
        read = {
            argument: self._read(operand, map_, point)
            for argument, operand, map_ in zip(body.arguments, (*op.inputs, *op.outputs), op.maps, strict=True)
            if argument in body.used_values
        }
        state = {argument: read.pop(argument) for argument in self._accumulators if argument in read}
        state = self._contracted(read, state) or self._folded(read, state, point)
        outputs = zip(self._accumulators, op.outputs, op.maps[len(op.inputs) :], strict=True)
        return [self._written(state[argument], map_, shape_of(self._scope[out])) for argument, out, map_ in outputs]

    def _folded(self, read: State, state: State, point: Sequence[Array]) -> State:
        free, carried = _split(self._op.body, set(state))
        iterations, stride = Iterations(self._scope), max(1, _LANES_AT_ONCE // math.prod(self._shape))
        for start in range(0, self._steps, stride):
            count = min(stride, self._steps - start)
            iterations.values.update({argument: _steps(lanes, start, count) for argument, lanes in read.items()})
            iterations.point = [at[start : start + count] if len(at) > 1 else at for at in point]
            iterations.run(free)
            state = self._accumulated(iterations, carried, state, count) or self._stepped(
                iterations, carried, state, count
            )
        return state

    def _contracted(self, read: State, state: State) -> State | None:
        """A short cut for a large matmul or convolution, which is nearly all the work of a network."""
        body = self._op.body.ops
        if len(body) != 2 or len(self._accumulators) != 1 or math.prod(self._shape) < _LANES_AT_ONCE // 16:
            return None
        product, factors = body[0], [read[value] for value in body[0].reads if value in read]
        if not _is_plain(product, "mulf") or len(factors) != 2 or any(lanes.poison is not None for lanes in factors):
            return None
        if not (summation := self._summation(body[1:], state)) or summation[1] is not product.results[0]:
            return None
        (start,) = state.values()
        total = numpy.array(numpy.broadcast_to(start.floats, (1, *self._shape))[0])
        term = numpy.empty_like(total)
        # numpy would copy short rows into its buffer, which costs more than it saves.
        buffer = numpy.setbufsize(16)
        try:
            for a, b in zip(*(_each_step(lanes.floats, self._steps) for lanes in factors), strict=True):
                total += numpy.multiply(a, b, term)
        finally:
            numpy.setbufsize(buffer)
        return self._summed(summation[0], start, total[None], [lanes.floats for lanes in factors])

    def _point(self) -> list[Array]:
        _, *others = numpy.indices((1, *self._shape), sparse=True)
        steps = numpy.indices([self._sizes[loop] for loop in self._reduced])
        point = dict(zip(self._parallel, others, strict=True))
        point |= {loop: at.reshape(-1, *[1] * len(others)) for loop, at in zip(self._reduced, steps, strict=True)}
        return [point[loop] for loop in range(self._op.loop_count)]

    def _read(self, operand: ops.Value, map_: affine.Map, point: Sequence[Array]) -> Lanes:
        lanes = operand_lanes(self._scope, operand)
        loops = [expr.number for expr in map_ if isinstance(expr, affine.Position)]
        order = [*self._reduced, *self._parallel]
        used_steps = {loop in loops for loop in self._reduced}
        if len(set(loops)) < len(map_) or len(used_steps) > 1:
            index = tuple(numpy.asarray(_evaluated(expr, point)) for expr in map_)
            axes = (1,) * (1 + len(self._shape))
            shape = numpy.broadcast_shapes(axes, *(at.shape for at in index))
            self._spend(0, math.prod(shape))
            return lanes.moved(lambda array: numpy.ascontiguousarray(array[index]).reshape(shape))
        shape = (
            self._steps if True in used_steps else 1,
            *(self._sizes[at] if at in loops else 1 for at in self._parallel),
        )
        permutation = sorted(range(len(loops)), key=lambda dim: order.index(loops[dim]))
        view = lanes.moved(lambda array: array.transpose(permutation).reshape(shape))
        return view.moved(_compact) if self._steps > 1 else view

    def _summation(self, carried: Sequence[ops.Op], state: State) -> tuple[Elementwise, ops.Value] | None:
        """The op and its term, if all that a step does to the one accumulator is a plain float addition."""
        if len(carried) != 1 or len(state) != 1 or self._op.body.yields != carried[0].results:
            return None
        op, ((accumulator, start),) = carried[0], state.items()
        terms = [operand for operand in op.reads if operand is not accumulator]
        is_native = has_floats(start.type) and start.type.name != "bf16" and start.poison is None
        return (op, terms[0]) if _is_plain(op, "addf") and is_native and len(terms) == 1 else None

    def _summed(self, op: Elementwise, start: Lanes, total: Array, factors: Sequence[Array]) -> State:
        """Each term is a product of the `factors`. A sum errs by last places of its largest term."""
        monitor = self._scope.monitor
        if monitor.skew and is_regrouped(op, monitor):
            largest = numpy.maximum(math.prod(abs(factor).max(0) for factor in factors), abs(start.floats))
            total = total + largest * numpy.finfo(total.dtype).eps * monitor.error_direction()
            monitor.saw_overflow |= not numpy.isfinite(total).all()
        lanes = Lanes.of_floats(start.type, total)
        return {self._accumulators[0]: with_error(op, lanes, monitor) if is_regrouped(op, monitor) else lanes}

    def _accumulated(self, iterations: Iterations, carried: Sequence[ops.Op], state: State, count: int) -> State | None:
        if not (summation := self._summation(carried, state)) or (terms := iterations[summation[1]]).poison is not None:
            return None
        (start,) = state.values()
        rows = numpy.broadcast_to(terms.floats, (count, *self._shape))
        total = start.floats + rows[:1]
        for row in rows[1:]:
            total += row
        return self._summed(summation[0], start, total, [rows])

    def _stepped(self, iterations: Iterations, carried: Sequence[ops.Op], state: State, count: int) -> State:
        one = Iterations(self._scope)
        wanted = {*self._op.body.yields, *(value for op in carried for value in captured_values(op))}
        given = {value: iterations.values[value] for value in wanted if value in iterations.values}
        self._spend(count * len(carried) * _LANES_AT_ONCE // 8, 0)
        for step in range(count) if carried or state else [count - 1]:
            one.values.update({value: _steps(lanes, step, 1) for value, lanes in given.items()} | state)
            one.point = [at[step : step + 1] if len(at) > 1 else at for at in iterations.point]
            one.run(carried)
            state = {
                argument: one[value] for argument, value in zip(self._accumulators, self._op.body.yields, strict=True)
            }
        return state

    def _written(self, lanes: Lanes, map_: affine.Map, shape: Index) -> Dense:
        axes = [1 + self._parallel.index(expr.number) for expr in map_ if isinstance(expr, affine.Position)]
        full = lanes.tagged().spread((1, *self._shape))
        return Dense(full.moved(lambda array: array.transpose(0, *axes).reshape(shape)))


def _is_plain(op: ops.Op, kind: str) -> TypeGuard[Elementwise]:
    return isinstance(op, Elementwise) and op.kind == kind and not op.flags and op.rounding == "to_nearest_even"


def _each_step(array: Array, steps: int) -> Array:
    return numpy.broadcast_to(array, (steps, *array.shape[1:]))


def _compact(array: Array) -> Array:
    """In row-major order, without writing out what is only repeated."""
    return numpy.ascontiguousarray(array[tuple(slice(None if stride else 1) for stride in array.strides)])


def _steps(lanes: Lanes, start: int, count: int) -> Lanes:
    return lanes.moved(lambda array: array[start : start + count] if array.ndim and len(array) > 1 else array)


def _longest_run_last(op: Structured, sizes: Sequence[int]) -> list[int]:
    """The loops that index the outputs. numpy is quick where the last axes are long, and alike in each operand."""
    loops = [expr.number for expr in op.maps[-1] if isinstance(expr, affine.Position)]
    if len(loops) == op.loop_count:
        return loops
    users = {loop: tuple(loop in affine.positions(*map_) for map_ in op.maps) for loop in loops}
    run = {loop: math.prod(sizes[other] for other in loops if users[other] == users[loop]) for loop in loops}
    return sorted(loops, key=lambda loop: (run[loop], users[loop]))


def _split(body: ops.Block, running: set[ops.Value]) -> tuple[list[ops.Op], list[ops.Op]]:
    """The ops that do not wait for earlier iterations, and those that do."""
    free, carried = [], []
    for op in body.ops:
        if running.isdisjoint(captured_values(op)):
            free.append(op)
        else:
            carried.append(op)
            running.update(op.results)
    return free, carried
