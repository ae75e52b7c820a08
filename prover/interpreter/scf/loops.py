"""`scf.for`, run iteration by iteration."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from prover.dialects.scf.loops import For
from prover.interpreter.machine import Scope, execute, require
from prover.interpreter.values import Concrete, Index, Tensor, TooLargeError, UndefinedError, is_inside
from prover.ir import ops
from prover.ir.types import INDEX, element_type, to_signed


class LoopResult(Tensor):
    """`writer` gives the induction variables, outermost first, of the last iteration that changes an element."""

    def __init__(self, final: Tensor, writer: Callable[[Index], Index | None]) -> None:
        super().__init__(final.shape, final.__getitem__)
        self.writer = writer


def with_inner_writer(values: Index, updated: Concrete, index: Index) -> Index:
    return (*values, *(updated.writer(index) or () if isinstance(updated, LoopResult) else ()))


def iterations(op: ops.Op, lower: int, upper: int, step: int, scope: Scope) -> range:
    require(op, step >= 1, f"the step is {step}")
    if (upper - lower) // step > scope.monitor.steps_left:
        raise TooLargeError("a loop has too many iterations to run")
    return range(lower, upper, step)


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
    span = iterations(op, lower, upper, step, scope)
    if type_ == INDEX and not op.is_unsigned:
        check_last_increment(op, span, scope)
    elif span:
        highest = (1 << type_.width) - 1 if op.is_unsigned else type_.highest
        require(op, span[-1] + step <= highest, f"the induction variable overflows after {span[-1]}")
    states = [[scope[init] for init in op.inits]]
    for number, value in enumerate(span):
        with in_iteration((number,), (value,)):
            states.append(scope.run(op.body, [to_signed(value, type_.width), *states[-1]]))
    return [_result([state[slot] for state in states], span) for slot in range(len(op.inits))]


def _result(history: Sequence[Concrete], span: range) -> Concrete:
    def writer(index: Index) -> Index | None:
        held = [
            state[index] if isinstance(state, Tensor) and is_inside(index, state.shape) else () for state in history
        ]
        last = next((number for number in reversed(range(len(span))) if held[number] != held[number + 1]), None)
        return None if last is None else with_inner_writer((span[last],), history[last + 1], index)

    return LoopResult(history[-1], writer) if isinstance(history[-1], Tensor) else history[-1]
