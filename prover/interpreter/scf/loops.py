"""`scf.for`, run iteration by iteration."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache

from prover.dialects.scf.loops import For
from prover.interpreter.machine import Monitor, Scope, execute, require
from prover.interpreter.values import (
    Concrete,
    Index,
    Scalar,
    Tensor,
    TooLargeError,
    UndefinedError,
    element_of,
    is_inside,
    shape_of,
)
from prover.ir import ops
from prover.ir.description import Effect, effects
from prover.ir.types import INDEX, TensorType, element_type, to_signed

_HOP, _ALWAYS_RUN, _STEPS_PER_ITERATION = 16, 4, 10
_TOO_LONG = "a loop has too many iterations to run"


class LoopResult(Tensor):
    """`writer` gives the induction variables, outermost first, of the last iteration that changes an element."""

    def __init__(
        self, shape: Index, element: Callable[[Index], Scalar], writer: Callable[[Index], Index | None]
    ) -> None:
        super().__init__(shape, element)
        self.writer = writer


def with_inner_writer(values: Index, updated: Concrete, index: Index) -> Index:
    return (*values, *(updated.writer(index) or () if isinstance(updated, LoopResult) else ()))


def iterations(op: ops.Op, lower: int, upper: int, step: int) -> range:
    require(op, step >= 1, f"the step is {step}")
    return range(lower, upper, step)


def count_of(span: range) -> int:
    """`len` gives up at 2^63."""
    return max(-((span.start - span.stop) // span.step), 0)


class Pace:
    """Tells from the iterations so far how long a loop is going to take."""

    def __init__(self, count: int, monitor: Monitor) -> None:
        self._count, self._monitor, self._steps_at_start = count, monitor, monitor.steps_left

    def steps_to_go(self, done: int) -> int:
        return (self._steps_at_start - self._monitor.steps_left) * (self._count - done) // max(done, 1)

    def require_reachable(self, done: int) -> None:
        """A fault may lie in the first few iterations, so those always run."""
        if done > _ALWAYS_RUN and self.steps_to_go(done) > 2 * self._monitor.steps_left:
            raise TooLargeError(_TOO_LONG)


def check_last_increment(op: ops.Op, span: range, scope: Scope) -> None:
    """Of an `index`. Once it has wrapped, the lowered loop runs on past its bound."""
    if span:
        fits = scope.monitor.index_result(span[-1] + span.step, is_affine=True) is not None
        require(op, fits, f"the induction variable overflows after {span[-1]}")


@contextmanager
def in_iteration(point: Index, values: Index) -> Iterator[None]:
    """`point` counts the iterations from 0, and `values` are the induction variables."""
    try:
        yield
    except UndefinedError as error:
        error.points.insert(0, point)
        error.induction_values[:0] = values
        raise


@execute.register
def for_(op: For, scope: Scope) -> Sequence[Concrete]:
    type_, bounds = element_type(op.lower.type), scope.numbers(op, (op.lower, op.upper, op.step), "a bound or step")
    lower, upper, step = (bound % (1 << type_.width) if op.is_unsigned else bound for bound in bounds)
    span = iterations(op, lower, upper, step)
    if type_ == INDEX and not op.is_unsigned:
        check_last_increment(op, span, scope)
    elif span:
        highest = (1 << type_.width) - 1 if op.is_unsigned else type_.highest
        require(op, span[-1] + step <= highest, f"the induction variable overflows after {span[-1]}")
    return _run(op, span, scope, may_wait=_can_wait(op))


def _iteration(op: For, span: range, number: int, state: Sequence[Concrete], scope: Scope) -> list[Concrete]:
    with in_iteration((number,), (span[number],)):
        return scope.run(op.body, [to_signed(span[number], element_type(op.lower.type).width), *state])


def _run(op: For, span: range, scope: Scope, may_wait: bool) -> Sequence[Concrete]:
    monitor, states = scope.monitor, [[scope[init] for init in op.inits]]
    pace = Pace(count_of(span), monitor)
    for number in range(count_of(span)):
        if may_wait and pace.steps_to_go(number) > _STEPS_PER_ITERATION * monitor.max_iterations:
            return _on_demand(op, span, scope)
        pace.require_reachable(number)
        states.append(_iteration(op, span, number, states[-1], scope))
    return [_result([state[slot] for state in states], span) for slot in range(len(op.inits))]


def _can_wait(op: For) -> bool:
    """The shapes of its results are known beforehand, and it touches no memory."""
    are_tensors = all(isinstance(init.type, TensorType) for init in op.inits)
    return are_tensors and op.keeps_shapes and effects(op) in Effect.MAY_BE_UNDEFINED


def _on_demand(op: For, span: range, scope: Scope) -> Sequence[Concrete]:
    """A long loop runs once an element is asked for. Until then only its first and last iterations are tried."""

    def unknown(index: Index) -> Scalar:
        raise TooLargeError(_TOO_LONG)

    scope.monitor.complete = False
    shapes = [scope.tensor(init).shape for init in op.inits]
    # An op that fails without a look at the carried elements fails in the real run too, unless an earlier one does.
    for number in (1, count_of(span) - 1):
        with suppress(TooLargeError):
            _iteration(op, span, number, [Tensor(shape, unknown) for shape in shapes], scope)
    results = cache(lambda: _run(op, span, scope, may_wait=False))

    def result(slot: int) -> Tensor:
        return LoopResult(
            shapes[slot],
            lambda index: element_of(results()[slot], index),
            lambda index: with_inner_writer((), results()[slot], index),
        )

    return list(map(result, range(len(shapes))))


def _result(history: Sequence[Concrete], span: range) -> Concrete:
    def writer(index: Index) -> Index | None:
        held = [
            state[index] if isinstance(state, Tensor) and is_inside(index, state.shape) else () for state in history
        ]
        last = next((number for number in reversed(range(len(span))) if held[number] != held[number + 1]), None)
        return None if last is None else with_inner_writer((span[last],), history[last + 1], index)

    def element(index: Index) -> Scalar:
        """Each state reads the one before it. Going forward in hops keeps that from filling the stack."""
        for state in history[_HOP::_HOP]:
            if is_inside(index, shape_of(state)):
                element_of(state, index)
        return element_of(history[-1], index)

    return LoopResult(history[-1].shape, element, writer) if isinstance(history[-1], Tensor) else history[-1]
