"""Runs both sides on one input with whole arrays, and keeps every value. What they do alike is computed once."""

import math
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy

from prover.dialects.memref.boundary import OnBuffers
from prover.dialects.memref.observations import Threaded
from prover.interpreter.arrays.lanes import Array, Dense, Lanes, lanes_of
from prover.interpreter.arrays.monitor import ArrayMonitor
from prover.interpreter.function import run
from prover.interpreter.machine import Scope
from prover.interpreter.values import Concrete, InconclusiveError, Tensor, TooLargeError, UndefinedError
from prover.ir.assumptions import Legality
from prover.ir.ops import Function, Op, Value
from prover.ir.types import TensorType, element_type
from prover.refinement.cuts.kinds import Forms, is_tensor, least_work
from prover.refinement.search.inputs import Datum, Input

_MAX_INPUT_ELEMENTS, _MAX_BYTES = 1 << 27, 2 << 30
_BRIEF = {"steps_left": 20_000, "max_work": 10_000_000, "max_elements": 1 << 20}


def cleared(lanes: Lanes) -> Array:
    """The bits, with 0 for poison."""
    return lanes.bits if lanes.poison is None else numpy.where(lanes.poison, 0, lanes.bits)


def fingerprint(lanes: Lanes) -> Hashable:
    """Stays the same when the elements are reshaped or transposed."""
    bits = cleared(lanes)
    if not bits.size:
        return lanes.type, 0
    return lanes.type, bits.size, bits.flat[0], bits.flat[-1], int(bits.sum(dtype=bits.dtype))


def are_equal(a: Lanes, b: Lanes) -> bool:
    return numpy.array_equal(cleared(a), cleared(b)) and (
        a.poison is b.poison or numpy.array_equal(a.is_poison, b.is_poison)
    )


def _dense(datum: Datum) -> Concrete:
    if not isinstance(datum.type, TensorType):
        return datum.for_interpreter()
    count, type_ = math.prod(datum.shape), datum.type.element
    overrides = {offset: value for offset, value in datum.overrides.items() if 0 <= offset < count}
    elements = [*datum.pattern, *overrides.values()]
    lanes = Lanes.of(type_, elements, [len(elements)])

    def written_out(array: Array) -> Array:
        whole = numpy.tile(array[: len(datum.pattern)], count // len(datum.pattern) + 1)[:count]
        whole[list(overrides)] = array[len(datum.pattern) :]
        return whole.reshape(datum.shape)

    return Dense(lanes.moved(written_out))


class _Shelf:
    """The tensors of one run of both sides. Equal ones are one object."""

    def __init__(self) -> None:
        self.results: dict[Hashable, Sequence[Concrete]] = {}
        self._tensors: dict[Hashable, list[Dense]] = {}
        self._memory: set[int] = set()
        self._bytes = 0

    def keep(self, lanes: Lanes) -> Dense:
        alike = self._tensors.setdefault((lanes.bits.shape, fingerprint(lanes)), [])
        if not (equal := [tensor for tensor in alike if are_equal(tensor.lanes, lanes)]):
            alike += (equal := [Dense(lanes)])
            self._count(equal[0].lanes.bits)
        return equal[0]

    def _count(self, array: Array) -> None:
        """A transpose or a broadcast shares the memory of its source."""
        owner = array.base if isinstance(array.base, numpy.ndarray) else array
        self._bytes += owner.nbytes * (id(owner) not in self._memory)
        self._memory.add(id(owner))
        if self._bytes > _MAX_BYTES:
            raise TooLargeError("the tensors are too large to keep")


@dataclass(kw_only=True)
class Trace(ArrayMonitor):
    """The run of one side."""

    function: Function
    forms: Forms
    shelf: _Shelf
    # Of the arguments, and of the ops outside of all regions, for as far as the run got.
    values: dict[Value, Concrete] = field(default_factory=dict)
    results: list[Concrete] = field(default_factory=list)
    stop: UndefinedError | InconclusiveError | None = None

    def start(self, arguments: Sequence[Concrete]) -> None:
        self._outermost = set(self.function.body.ops)
        self.values.update(zip(self.function.body.arguments, arguments, strict=True))
        if isinstance(self.function, Threaded):
            # This run gives the values to pair up. Only the next, on buffers, says what the function does.
            with suppress(UndefinedError, InconclusiveError):
                Scope(self).run(self.function.body, arguments)
            self._outermost.update(op.inner for op in self.function.on_buffers.ops if isinstance(op, OnBuffers))
        try:
            self.results = run(self.function, arguments, self)
            if not self.complete:
                raise TooLargeError("a body has too many iterations to check")
        except (UndefinedError, InconclusiveError) as error:
            self.stop = error

    def execute(self, op: Op, scope: Scope) -> Sequence[Concrete]:
        if op not in self._outermost:
            return super().execute(op, scope)
        if not any(map(is_tensor, op.results)):
            results = super().execute(op, scope)
        else:
            form = self.forms[op]
            key = (form.kind, *((type(scope[value]), scope[value]) for value in form.operands)) if form.is_pure else op
            if key not in self.shelf.results:
                computed = zip(op.results, super().execute(op, scope), strict=True)
                self.shelf.results[key] = [self._kept(value, content) for value, content in computed]
            results = self.shelf.results[key] if form.is_pure else self.shelf.results.pop(key)
        self.values.update(zip(op.results, results, strict=True))
        return results

    def elements_of(self, view: Tensor) -> Tensor:
        dense = super().elements_of(view)
        return self.shelf.keep(dense.lanes) if isinstance(dense, Dense) else dense

    def _kept(self, value: Value, content: Concrete) -> Concrete:
        if not is_tensor(value) or not isinstance(content, Tensor):
            return content
        return self.shelf.keep(lanes_of(content, element_type(value.type), self.spend))

    @property
    def may_regroup(self) -> bool:
        return self.legality.reassoc or bool(self.saw_fastmath)

    def lanes(self, value: Value) -> Lanes | None:
        content = self.values.get(value)
        return content.lanes if isinstance(content, Dense) else None


@dataclass(frozen=True)
class Runs:
    input: Input
    before: Trace
    after: Trace

    @property
    def work(self) -> int:
        return self.before.work + self.after.work


def run_both(
    functions: Sequence[Function],
    input_: Input,
    legality: Legality,
    forms: Forms | None = None,
    skew: int = 0,
    is_brief: bool = False,
) -> Runs:
    """AFTER is not run where BEFORE is undefined. With a skew, the ops that `afn` lets be far off are so."""
    shared = {"forms": forms or Forms(), "shelf": _Shelf(), "legality": legality, "skew": skew}
    settings: dict[str, Any] = shared | {"approximation": skew and (-1) ** skew} | (_BRIEF if is_brief else {})
    before, after = (Trace(function=side, is_before=not at, **settings) for at, side in enumerate(functions))
    try:
        count = sum(math.prod(datum.shape) for datum in input_)
        if count > _MAX_INPUT_ELEMENTS or least_work(before.function) > before.max_work:
            raise TooLargeError("the model is too large to run")
        arguments = [
            before.shelf.keep(given.lanes) if isinstance(given, Dense) else given for given in map(_dense, input_)
        ]
    except InconclusiveError as error:
        before.stop = after.stop = error
        return Runs(input_, before, after)
    before.start(arguments)
    if legality.nonempty and before.saw_empty:
        before.stop = InconclusiveError("the input is empty")
    if skew and before.saw_fastmath:
        # The sums of AFTER have no flags to tell that they are one grouping of many.
        after.legality = replace(legality, reassoc=True)
    if not isinstance(before.stop, UndefinedError):
        after.start(arguments)
    return Runs(input_, before, after)
