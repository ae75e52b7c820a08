"""Runs both sides on one input. Only what is seen here can be a counterexample."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal

from prover.interpreter.arith.floats import without_zero_sign
from prover.interpreter.function import run
from prover.interpreter.machine import Monitor
from prover.interpreter.values import (
    AnyNaN,
    Concrete,
    InconclusiveError,
    Index,
    Scalar,
    SignedNaN,
    TooLargeError,
    UndefinedError,
    element_of,
    every_index,
    is_inside,
    shape_of,
    unravel,
)
from prover.interpreter.vector.transfers import LeftToTargetError
from prover.ir.assumptions import Legality
from prover.ir.ops import Function
from prover.ir.types import ScalarType, element_type
from prover.refinement.search.inputs import Datum, Input

_SKEWS = range(1, 9)
# Several times too high and too low, and beyond every number.
_APPROXIMATIONS = (1, -1, 1 << 20_000, -1 << 20_000)
_MAX_ELEMENTS = 256
_STEPS_FOR_FURTHER_ELEMENTS = 5_000
_STEPS_FOR_DISPLAY = 20_000
_STEPS_FOR_A_SHORT_RUN = 10_000
_MAX_ITERATIONS = 100_000
_ONLY_ROUNDING = "the only differences found rest on rounding that MLIR leaves open"


@dataclass(frozen=True)
class Failure:
    input: Input
    is_empty: bool
    obligation: Literal["defined", "shape", "element"]
    undefined: UndefinedError | None = None
    result: int = 0
    index: Index = ()
    # The failing result on each side.
    before: Concrete = None
    after: Concrete = None


@dataclass(frozen=True)
class _Arithmetic:
    """How one run computes floats. See `Monitor`."""

    skew: int = 0
    unrounded: bool = False
    approximation: int = 0


_IEEE = _Arithmetic()


class Replayer:
    def __init__(
        self, before: Function, after: Function, legality: Legality, proves_defined: Callable[[Input], bool]
    ) -> None:
        self._before, self._after, self._legality = before, after, legality
        self._proves_defined = proves_defined
        # Why a run that might have shown something did not count.
        self.doubt = ""
        # Such a run showed that no proof exists.
        self.is_unprovable = False
        self.steps_spent = 0
        self._steps_for_a_run, self._last_run, self._steps_in_vain = Monitor.steps_left, Monitor(), 0

    @contextmanager
    def limited_to(self, steps: int) -> Iterator[None]:
        """For each run of one side."""
        usual, self._steps_for_a_run = self._steps_for_a_run, min(steps, self._steps_for_a_run)
        try:
            yield
        finally:
            self._steps_for_a_run = usual

    def _monitor(self, arithmetic: _Arithmetic, **settings: Any) -> Monitor:
        self._last_run = Monitor(self._steps_for_a_run, legality=self._legality, **vars(arithmetic), **settings)
        return self._last_run

    def run_before(
        self, input_: Input, probes: Sequence[Index] = (), arithmetic: _Arithmetic = _IEEE
    ) -> tuple[list[Concrete], Monitor]:
        """Returns only if BEFORE is defined on the input, at every iteration of every body."""
        arguments = [datum.for_interpreter() for datum in input_]
        monitor = self._monitor(arithmetic, probes=probes)
        results = run(self._before, arguments, monitor)
        if not monitor.complete and not self._proves_defined(input_):
            monitor = self._monitor(arithmetic, max_iterations=_MAX_ITERATIONS)
            results = run(self._before, arguments, monitor)
            if not monitor.complete:
                raise TooLargeError("BEFORE has too many iterations to check")
        if self._legality.nonempty and monitor.saw_empty:
            raise InconclusiveError("the input is empty")
        return results, monitor

    def failure(self, input_: Input, probes: Sequence[Index]) -> Failure | None:
        """Raises `UndefinedError` if BEFORE is undefined. `probes` are the elements and iterations to look at first."""
        try:
            found, is_inexact, flags = self._compare(input_, probes, _IEEE)
            if found and (flags or self._legality.reassoc):
                found = self._without_rounding(found, probes)
            if found and (is_inexact or self._legality.reassoc) and not self._survives_rounding(found, probes):
                self.doubt = _ONLY_ROUNDING
                return None
            if found and "afn" in flags and not self._survives_approximation(found, probes):
                self.doubt = "the only differences found rest on an op that afn lets be approximated"
                return None
        except InconclusiveError as error:
            self.doubt = f"a candidate did not count, because {error}"
            if isinstance(error, TooLargeError):
                self._count_unfinished_run()
            self.is_unprovable |= isinstance(error, LeftToTargetError)
            return None
        return found

    def _count_unfinished_run(self) -> None:
        """A loop of constant bounds is too long on every input, so in the end only short runs are tried."""
        steps = max(self._steps_for_a_run - self._last_run.steps_left, 0)
        self.steps_spent, self._steps_in_vain = self.steps_spent + steps, self._steps_in_vain + steps
        if self._steps_in_vain > Monitor.steps_left:
            self._steps_for_a_run = _STEPS_FOR_A_SHORT_RUN

    def rests_on_rounding(self, found: Failure) -> bool:
        """Whether exact sums and products show no failure on its input. False if they cannot be worked out."""
        try:
            return self._without_rounding(found, [found.index]) is None
        except InconclusiveError:
            return False

    def _compare(
        self, input_: Input, probes: Sequence[Index], arithmetic: _Arithmetic
    ) -> tuple[Failure | None, bool, frozenset[str]]:
        """The failure if there is one, whether an inexact op took part, and which fastmath flags did."""
        wanted, first = self.run_before(input_, probes, arithmetic)
        second = self._monitor(arithmetic, is_before=False, probes=probes)
        try:
            results = run(self._after, [datum.for_interpreter() for datum in input_], second)
            found = self._difference(input_, wanted, results, probes, (first, second))
        except UndefinedError as error:
            found = Failure(input_, first.saw_empty, "defined", error)
        if found and (first.saw_extreme_fastmath or second.saw_extreme_fastmath):
            raise InconclusiveError("fastmath flags may permit the difference")
        self.steps_spent += 2 * self._steps_for_a_run - first.steps_left - second.steps_left
        # What is computed from here on is only for display.
        first.steps_left = second.steps_left = _STEPS_FOR_DISPLAY
        return found, first.saw_inexact or second.saw_inexact, first.saw_fastmath | second.saw_fastmath

    def _difference(
        self,
        input_: Input,
        wanted: list[Concrete],
        results: list[Concrete],
        probes: Sequence[Index],
        monitors: Sequence[Monitor],
    ) -> Failure | None:
        is_empty, pairs = monitors[0].saw_empty, list(enumerate(zip(wanted, results, strict=True)))
        for number, (before, after) in pairs:
            if shape_of(before) != shape_of(after):
                return Failure(input_, is_empty, "shape", None, number, (), before, after)
        for number, (before, after) in pairs:
            stop = sum(monitor.steps_left for monitor in monitors) - _STEPS_FOR_FURTHER_ELEMENTS
            for count, index in enumerate(_indices_to_compare(shape_of(before), probes)):
                if count > 1 and sum(monitor.steps_left for monitor in monitors) < stop:
                    break
                elements = [element_of(side, index) for side in (before, after)]
                if monitors[0].unrounded:
                    elements = [_as_number(element, self._type(number)) for element in elements]
                if not _refines(elements[0], elements[1], self._type(number)):
                    return Failure(input_, is_empty, "element", None, number, index, before, after)
        return None

    def _type(self, result: int) -> ScalarType:
        return element_type(self._before.body.yields[result].type)

    def _again(self, found: Failure, probes: Sequence[Index], arithmetic: _Arithmetic) -> Failure | None:
        """The failure in the same place, if it is there in another arithmetic as well."""
        try:
            again = self._compare(found.input, [found.index, *probes], arithmetic)[0]
        except UndefinedError:
            return None
        return again if again and _place(again) == _place(found) else None

    def _without_rounding(self, found: Failure, probes: Sequence[Index]) -> Failure | None:
        """A failure that is also there if sums and products are exact, and so whatever their grouping."""
        plain = tuple(map(_with_one_zero, found.input))
        try:
            exact = self._compare(plain, [found.index, *probes], _Arithmetic(unrounded=True))[0]
        except UndefinedError:
            exact = None
        if exact is None:
            self.doubt = _ONLY_ROUNDING
            return None
        return found if _place(exact) == _place(found) else self._again(exact, probes, _IEEE)

    def _survives_approximation(self, found: Failure, probes: Sequence[Index]) -> bool:
        """Whether BEFORE's side of the failure is the same, however far off the ops with `afn` are."""
        failures = [self._again(found, probes, _Arithmetic(approximation=direction)) for direction in _APPROXIMATIONS]
        return all(
            again is not None
            and (
                found.obligation != "element"
                or element_of(again.before, found.index) == element_of(found.before, found.index)
            )
            for again in failures
        )

    def _survives_rounding(self, found: Failure, probes: Sequence[Index]) -> bool:
        """Whether the failure stays, and the values stay apart, when inexact ops err in either direction."""
        failures = [found]
        for skew in _SKEWS:
            if (again := self._again(found, probes, _Arithmetic(skew))) is None:
                return False
            failures.append(again)
        if found.obligation != "element":
            return True
        type_ = self._type(found.result)
        before = [_ordinal(element_of(failure.before, found.index), type_) for failure in failures]
        after = [_ordinal(element_of(failure.after, found.index), type_) for failure in failures]
        return max(before) < min(after) or max(after) < min(before)


def _place(failure: Failure) -> tuple[str, int, Index]:
    return failure.obligation, failure.result, failure.index


def _as_number(value: Scalar, type_: ScalarType) -> Scalar:
    """The value with all NaNs made one, and both zeros."""
    if value is None or type_.kind != "float":
        return value
    return type_.format.quiet_nan if type_.format.is_nan(value) else without_zero_sign(int(value), type_)


def _with_one_zero(datum: Datum) -> Datum:
    def plain(value: Scalar) -> Scalar:
        return None if value is None else without_zero_sign(value, element_type(datum.type))

    overrides = {offset: plain(value) for offset, value in datum.overrides.items()}
    return replace(datum, pattern=tuple(map(plain, datum.pattern)), overrides=overrides)


def _ordinal(value: Scalar, type_: ScalarType) -> int:
    """Ordered as the values are. NaN, and beyond it a poison value, come last."""
    if value is None or (type_.kind == "float" and type_.format.is_nan(value)):
        return type_.highest + 1 + (value is None)
    return -type_.format.magnitude(value) - 1 if type_.kind == "float" and value < 0 else value


def _refines(before: Scalar, after: Scalar, type_: ScalarType) -> bool:
    if before is None or after is None:
        return before is None
    if not isinstance(before, AnyNaN) or not type_.format.is_nan(after):
        return before == after
    return not isinstance(before, SignedNaN) or (type(after) is not AnyNaN and (before < 0) == (after < 0))


def _indices_to_compare(shape: Index, probes: Sequence[Index]) -> Iterator[Index]:
    yield from (probe for probe in probes if is_inside(probe, shape))
    count = math.prod(shape)
    if count <= _MAX_ELEMENTS:
        yield from every_index(shape)
    else:
        yield from (unravel(offset, shape) for offset in (0, count - 1, *range(1, count, count // _MAX_ELEMENTS | 1)))
