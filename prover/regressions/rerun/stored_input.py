"""Runs a finding's programs on its stored input, in the interpreter and with no solver. Runs in a worker."""

import itertools
import math
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

from prover.dialects.memref.building import tensor_of
from prover.interpreter.function import run
from prover.interpreter.machine import Monitor
from prover.interpreter.memref.storage import Layout
from prover.interpreter.values import InconclusiveError, Scalar, UndefinedError, element_of, every_index, shape_of
from prover.ir.assumptions import IndexOverflow, Legality
from prover.ir.ops import Function, UnsupportedError, Value
from prover.ir.source import Chunk, ReadError
from prover.ir.types import MemRefType, ScalarType, TensorType, Type, element_type, parse_type, static_shape, to_signed
from prover.mlir.reader import read_functions
from prover.refinement.cuts import differences
from prover.refinement.cuts.blame import with_blame
from prover.refinement.cuts.kinds import is_deep
from prover.refinement.cuts.traces import run_both
from prover.refinement.memref.passing import Passed, as_input, declared
from prover.refinement.pairing import read_pairs
from prover.refinement.results import Argument, Shown, Verdict
from prover.refinement.search.comparison import Failure, Replayer
from prover.refinement.search.inputs import Datum, Input
from prover.refinement.search.refutation import _shown, refutation
from prover.refinement.tasks import Outcome, Pair, plain_outcome
from prover.regressions.finding import Finding
from prover.regressions.store import AFTER, BEFORE, LOWERED, RECORD, Stored

_MAX_STORED_ELEMENTS = 256
_ASK_CHECK = "`mlir-prover check` can tell whether it is right on all inputs"


def replay(stored: Stored) -> tuple[Outcome, dict[str, Any] | None]:
    """What the stored programs show now, and both sides' results if that is a refutation."""
    finding, folder = stored.finding, stored.path

    def outcome(verdict: Verdict, reason: str, file: str) -> tuple[Outcome, None]:
        return plain_outcome(0, finding.function, verdict, reason, str(folder / file)), None

    # Only the compiler or folder itself could show these again: another verifier need not agree with the compiler's.
    is_hearsay = finding.after is None or (finding.verdict is Verdict.INVALID and finding.origin.compiler is not None)
    option = "--opt" if finding.origin.compiler else "--rules"
    main_file = RECORD if finding.before is None else BEFORE
    if is_hearsay and stored.is_unedited:
        return outcome(finding.verdict, f"{finding.reason} (as stored; {option} runs it again)", main_file)
    if finding.after is None:
        edited = f"this finding was edited since it was saved, so only {option} can tell whether it stands"
        return _unreadable_before(finding, folder) or outcome(Verdict.UNKNOWN, edited, main_file)
    if finding.lower is not None and not stored.is_unedited:
        edited = "this finding was edited since it was lowered, so only --opt or `mlir-prover check --lower` can tell"
        return outcome(Verdict.UNKNOWN, edited, main_file)
    if finding.lower is not None and not finding.lowered:
        return outcome(finding.verdict, f"{finding.reason} (as stored)", main_file)
    pair = stored_pair(finding, folder)
    if isinstance(pair, Outcome):
        is_damage = pair.result.verdict is Verdict.INVALID and finding.verdict is not Verdict.INVALID
        if is_damage and finding.function is not None and pair.result.function is not None:
            return outcome(Verdict.ERROR, pair.result.reason, AFTER)
        return pair.with_result(verdict=Verdict.ERROR) if is_damage else pair, None
    if pair is None or finding.counterexample is None:
        return outcome(Verdict.UNKNOWN, f"AFTER is no longer invalid; {_ASK_CHECK}", AFTER)
    try:
        failure = failure_of(finding, pair, stored.is_unedited)
    except ValueError as error:
        return outcome(Verdict.ERROR, f"the stored input does not fit {BEFORE}: {error}", RECORD)
    if isinstance(failure, str):
        return outcome(Verdict.UNKNOWN, failure, AFTER)
    needs_empty = finding.counterexample.needs_empty if stored.is_unedited else None
    refuted = with_blame(refutation(pair, failure, failure.is_empty and needs_empty), pair, failure, finding.legality)
    return refuted, results_of(pair, failure)


def _unreadable_before(finding: Finding, folder: Path) -> tuple[Outcome, None] | None:
    try:
        read_functions(Chunk(str(folder / BEFORE), finding.before or ""))
    except UnsupportedError:
        pass
    except ReadError as error:
        reason = f"BEFORE does not parse or verify: {error.message}"
        return plain_outcome(0, None, Verdict.ERROR, reason, error.location, error.excerpt), None
    return None


def stored_pair(finding: Finding, folder: Path) -> Pair | Outcome | None:
    """The finding's two functions, or why there are none. None if it is about a whole module that now reads."""
    files, judged = LOWERED if finding.lowered else (BEFORE, AFTER), finding.as_judged
    before, after = (
        Chunk(str(folder / files[0]), judged.before or ""),
        Chunk(str(folder / files[1]), judged.after or ""),
    )
    for item in read_pairs(0, before, after, is_input=finding.origin.compiler is not None):
        if (item.name if isinstance(item, Pair) else item.result.function) in (finding.function, None):
            return item
    if finding.function is None:
        return None
    return plain_outcome(0, finding.function, Verdict.ERROR, f"BEFORE has no function @{finding.function}", before.file)


def failure_of(finding: Finding, pair: Pair, is_unedited: bool) -> Failure | str:
    """How AFTER fails on the stored input, or why that shows nothing. Raises `ValueError` if it does not fit."""
    assert finding.counterexample
    if pair.restriction:
        return f"{pair.restriction} may rule out the stored input; {_ASK_CHECK}"
    arguments, values = finding.counterexample.arguments, declared(pair.before)
    if len(arguments) != len(values):
        raise ValueError(f"it has {len(arguments)} arguments, and the function has {len(values)}")
    input_ = as_input(pair.before, pair.after, list(map(_passed, arguments, values)))
    if is_deep(pair.before) or is_deep(pair.after):
        rerun = partial(run_both, (pair.before, pair.after), input_, finding.legality, None)
        if traced := differences.failure(rerun(0), rerun):
            return traced
    # Where BEFORE has too many iterations to run, its conditions were proved before it was saved.
    replayer = Replayer(pair.before, pair.after, finding.legality, lambda _: is_unedited)
    probes = [point for point in (finding.counterexample.index, finding.iteration) if point is not None]
    try:
        failure = replayer.failure(input_, probes)
    except UndefinedError as error:
        return f"BEFORE is undefined on the stored input: {error}"
    return failure or replayer.doubt or f"the stored input no longer shows a difference; {_ASK_CHECK}"


def _passed(argument: Argument, value: Value) -> Passed:
    if not isinstance(value.type, MemRefType):
        return Passed(value, _datum(argument, value.type))
    shape, offset, strides = argument.shape, argument.offset, argument.strides
    if argument.type != str(value.type) or shape is None or offset is None or len(strides or ()) != len(shape):
        raise ValueError(f"{argument.name} is no {value.type}")
    type_, layout = tensor_of(value.type), Layout(offset, shape, strides or ())
    if argument.buffer is None:
        return Passed(value, _datum(replace(argument, type=str(type_)), type_), layout)
    _datum(replace(argument, type=str(type_), elements=(None,), overrides=()), type_)
    extent, whole = static_shape(buffer := parse_type(argument.buffer)), TensorType((None,), element_type(buffer))
    contents = replace(argument, type=str(whole), shape=tuple(-1 if size is None else size for size in extent))
    return Passed(value, _datum(contents, whole), layout, is_whole_buffer=True)


def _datum(argument: Argument, type_: Type) -> Datum:
    shape, static = argument.shape or (), static_shape(type_)
    if argument.type != str(type_) or (argument.shape is None) == isinstance(type_, TensorType):
        raise ValueError(f"{argument.name} is no {type_}")
    fits = all(size >= 0 and stated in (None, size) for size, stated in zip(shape, static, strict=False))
    if len(shape) != len(static) or not fits:
        raise ValueError(f"{argument.name} has shape {list(shape)}, which no {type_} has")
    elements = (argument.value,) if argument.shape is None else argument.elements
    if not elements and 0 not in shape:
        raise ValueError(f"{argument.name} has no elements")
    element = element_type(type_)
    overrides = {offset: _bits(shown, element) for offset, shown in argument.overrides}
    return Datum(type_, shape, tuple(_bits(shown, element) for shown in elements) or (0,), overrides)


def _bits(shown: Shown, type_: ScalarType) -> Scalar:
    if shown is None:
        return None
    if isinstance(shown, str):
        with suppress(ValueError):
            if shown.startswith("0x") and int(shown, 16) >> type_.width == 0:
                return to_signed(int(shown, 16), type_.width)
    elif type_.kind == "float" and abs(shown) < math.inf:
        return type_.format.encode(Fraction(shown), negative_zero=shown == 0 and math.copysign(1, shown) < 0)
    elif type_.kind in ("index", "integer") and isinstance(shown, int) and type_.lowest <= shown < 1 << type_.width:
        return to_signed(shown, type_.width)
    raise ValueError(f"{shown!r} is no {type_}")


def results_of(pair: Pair, failure: Failure) -> dict[str, Any]:
    after = None if failure.undefined else _results(pair.after, failure.input)
    return {"before": _results(pair.before, failure.input), "after": after}


def _results(function: Function, input_: Input) -> list[dict[str, Any]]:
    # The input has been judged already. These are the values that a machine computes from it.
    legality, results = Legality(index_overflow=IndexOverflow.EXACT), []
    traced = run_both((function, function), input_, legality).before.results if is_deep(function) else None
    values = traced or run(function, [datum.for_interpreter() for datum in input_], Monitor(legality=legality))
    for value, yielded in zip(values, function.body.yields, strict=True):
        elements: list[Shown] = []
        with suppress(InconclusiveError, UndefinedError):
            for index in itertools.islice(every_index(shape_of(value)), _MAX_STORED_ELEMENTS):
                elements.append(_shown(element_of(value, index), element_type(yielded.type)))
        content: dict[str, Any] = {"shape": list(shape_of(value)), "elements": elements}
        if not isinstance(yielded.type, TensorType):
            content = {"value": elements[0]}
        results.append({"type": str(yielded.type), **content})
    return results
