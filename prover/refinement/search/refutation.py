"""Turns a replayed failure into what users read."""

import math
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache

from prover.dialects.linalg.structured import Structured
from prover.dialects.memref.boundary import OnBuffers
from prover.dialects.memref.observations import Observation, Threaded, observation
from prover.interpreter.function import run
from prover.interpreter.machine import Monitor
from prover.interpreter.values import (
    AnyNaN,
    Concrete,
    InconclusiveError,
    Index,
    Scalar,
    SignedNaN,
    UndefinedError,
    element_of,
    ravel,
    shape_of,
    show_shape,
    unravel,
)
from prover.ir.assumptions import IndexOverflow, Legality
from prover.ir.ops import UnsupportedError
from prover.ir.types import MemRefType, ScalarType, TensorType, element_type
from prover.refinement.cuts.kinds import may_keep_unread_outs
from prover.refinement.loops.blame import last_write, where_undefined
from prover.refinement.memref.passing import Passed, as_passed, declared
from prover.refinement.results import Argument, Counterexample, Result, Shown, Verdict
from prover.refinement.search.comparison import Failure
from prover.refinement.tasks import Grid, Outcome, Pair

_ROWS, _COLUMNS = 8, 8
_MAX_LISTED_ELEMENTS = 256
_NEEDS_POISON = "; this needs a poison input"
_NEEDS_OUTS = "; this rests on an unwritten element of `outs` keeping its value, on which MLIR's documents conflict"


def refutation(pair: Pair, failure: Failure, needs_empty: bool | None, needs_poison: bool = False) -> Outcome:
    sides: tuple[Grid, ...] = ()
    what = None if failure.undefined else observation(pair.before, failure.result)
    if what and what.why_unmodelled:
        raise UnsupportedError(f"{what.why_unmodelled}, which is not modelled", pair.after.origin(failure.result))
    is_alias = what is not None and what.is_about_aliasing
    if failure.undefined:
        at = where_undefined(failure.undefined)
        reason, location = f"AFTER is undefined{at}: {failure.undefined}", failure.undefined.op.location
    else:
        type_, location = element_type(pair.before.body.yields[failure.result].type), pair.after.origin(failure.result)
        values = (failure.before, failure.after)
        sides = () if is_alias else tuple(_grid(value, type_, failure.index) for value in values)
        if what and is_alias:
            reason = _aliasing(what, [element_of(value, failure.index) for value in values], pair, failure.index)
        elif failure.obligation == "shape":
            before, after = (show_shape(shape_of(value)) for value in values)
            reason = f"{what} has shape {before} before, {after} after"
        else:
            before, after = (_text(element_of(value, failure.index), type_) for value in values)
            at = f" at {list(failure.index)}" if failure.index else ""
            reason = f"{what}{at} is {before} before, {after} after{last_write(failure)}"
    reason += _NEEDS_POISON * needs_poison + _NEEDS_OUTS * _rests_on_unread_outs(pair, failure)
    passed = as_passed(pair.before, pair.after, failure.input)
    counterexample = Counterexample(
        arguments=tuple(map(_argument, passed)),
        needs_empty=needs_empty,
        obligation="alias" if is_alias else failure.obligation,
        result=what.result if what else None,
        index=failure.index if failure.obligation == "element" else None,
        memory=what.subject if what and what.result is None else None,
    )
    result = Result(
        chunk=pair.chunk,
        function=pair.name,
        verdict=Verdict.REFUTED,
        reason=reason,
        location=location,
        counterexample=counterexample,
    )
    inputs = tuple(_grid(one.datum.for_interpreter(), element_type(one.datum.type), ()) for one in passed)
    return Outcome(result, inputs=inputs, sides=sides)


def _aliasing(what: Observation, values: list[Scalar], pair: Pair, index: Index) -> str:
    if what.kind == "sharing":
        before, after = ("one buffer" if value else "two buffers" for value in values)
        return f"{what.subject} view {before} before, {after} after"
    if what.kind == "positions":
        return f"{what.subject} at {list(index)} is position {values[0]} of its buffer before, {values[1]} after"
    if what.kind == "life":
        return f"{what.subject} of AFTER is a view of memory that is gone"
    if what.result is None:
        return f"AFTER frees {what.subject}, and BEFORE does not"
    names = {None: "memory that is gone", -1: "new memory"} | dict(enumerate(one.name for one in declared(pair.before)))
    return f"{what.subject} is a view of {names[values[0]]} before, of {names[values[1]]} after"


def _rests_on_unread_outs(pair: Pair, failure: Failure) -> bool:
    """Whether BEFORE would promise nothing here if an `outs` that its body does not read gave only a shape."""
    ops = set((pair.before.on_buffers if isinstance(pair.before, Threaded) else pair.before.body).walk())
    # Of a buffer there is no doubt that it keeps what is not written.
    on_tensors = ops - {op.inner for op in ops if isinstance(op, OnBuffers)}
    if not any(isinstance(op, Structured) and may_keep_unread_outs(op) for op in on_tensors):
        return False
    monitor = Monitor(legality=Legality(index_overflow=IndexOverflow.EXACT), drops_unread_outs=True)
    try:
        results = run(pair.before, [datum.for_interpreter() for datum in failure.input], monitor)
        return failure.obligation == "element" and element_of(results[failure.result], failure.index) is None
    except UndefinedError:
        return True
    except InconclusiveError:
        return False


def _argument(passed: Passed) -> Argument:
    name, datum, layout = passed.declared.name, passed.datum, passed.layout
    type_, count = element_type(datum.type), math.prod(datum.shape)
    if not isinstance(datum.type, TensorType):
        return Argument(name=name, type=str(datum.type), value=_shown(datum.at(0), type_))
    is_listed = count <= _MAX_LISTED_ELEMENTS
    elements = [datum.at(offset) for offset in range(count)] if is_listed else datum.pattern
    overrides = [] if is_listed else sorted(at for at in datum.overrides if 0 <= at < count)
    return Argument(
        name=name,
        type=str(passed.declared.type),
        shape=layout.sizes if layout else datum.shape,
        offset=layout.offset if layout else None,
        strides=layout.strides if layout else None,
        buffer=str(MemRefType(datum.shape, type_)) if passed.is_whole_buffer else None,
        elements=tuple(_shown(element, type_) for element in elements),
        overrides=tuple((offset, _shown(datum.at(offset), type_)) for offset in overrides),
    )


def _hex(bits: int, type_: ScalarType) -> str:
    return f"0x{bits % (1 << type_.width):0{(type_.width + 3) // 4}X}"


# The arguments of a model repeat a few values many times.
@lru_cache(maxsize=4096, typed=True)
def _shown(bits: Scalar, type_: ScalarType) -> Shown:
    if bits is None:
        return None
    if type_.kind in ("index", "integer"):
        return bits % (1 << type_.width) if type_.width == 1 or type_.name.startswith("u") else int(bits)
    if type_.kind == "float" and type_.format.is_finite(bits):
        with suppress(OverflowError):
            if (value := float(type_.format.decode(bits))) == type_.format.decode(bits):
                return math.copysign(value, bits) if bits else 0.0
    return _hex(bits, type_)


@lru_cache(maxsize=4096, typed=True)
def _text(bits: Scalar, type_: ScalarType) -> str:
    shown = _shown(bits, type_)
    if bits is None:
        return "poison"
    if isinstance(shown, float):
        # The fewest digits that give these bits back. An f128 may need more, and is then shown as the f64 that it is.
        spellings = (f"{shown:.{digits}g}" for digits in range(1, 18))
        exact = (text for text in spellings if type_.format.encode(Fraction(text), negative_zero=bits < 0) == bits)
        return repr(float(next(exact, shown)))
    if type_.kind == "float" and not type_.format.is_finite(bits):
        if not type_.format.is_nan(bits):
            return "-inf" if bits < 0 else "inf"
        if isinstance(bits, SignedNaN):
            return "-nan" if bits < 0 else "+nan"
        return "nan" if isinstance(bits, AnyNaN) else f"nan({shown})"
    return str(shown)


def _grid(value: Concrete, type_: ScalarType, focus: Index) -> Grid:
    """Around `focus`, or at the start."""
    shape = shape_of(value)
    if 0 in shape:
        return Grid(shape, (), ())

    def window(at: int, span: int, size: int) -> range:
        start = max(0, min(at - span // 2, size - span))
        return range(start, min(start + span, size))

    def cell(index: Index) -> str:
        try:
            return _text(element_of(value, index), type_)
        except (InconclusiveError, UndefinedError):
            return "..."

    if not shape:
        return Grid((), ((),), ((cell(()),),))
    focus, outer = focus or (0,) * len(shape), shape[:-1]
    rows = [unravel(row, outer) for row in window(ravel(focus[:-1], outer), _ROWS, math.prod(outer))]
    columns = window(focus[-1], _COLUMNS, shape[-1])
    cells = tuple(tuple(cell((*row, column)) for column in columns) for row in rows)
    return Grid(shape, tuple((*row, columns[0]) for row in rows), cells)
