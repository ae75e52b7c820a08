"""Pairs on memory that the model of memory cannot judge."""

from collections.abc import Iterator

from prover.dialects.memref.buffers import GetGlobal
from prover.dialects.memref.layouts import is_modelled
from prover.dialects.memref.views import AssumeAlignment
from prover.ir.graph import defined_values
from prover.ir.ops import Function, Op, UnsupportedError


def require_comparable(before: Function, after: Function) -> None:
    for function in (before, after):
        for value in defined_values(function.body):
            if not is_modelled(value.type):
                raise UnsupportedError(f"the layout of {value.type} is not modelled", function.location)
    _require_same_globals(before, after)
    promised = {}
    for op, argument, alignment in _alignments(before):
        if op in before.body.ops and argument is not None:
            promised[argument] = alignment
    for op, argument, alignment in _alignments(after):
        if argument is None or alignment > promised.get(argument, 0):
            raise UnsupportedError(
                f"addresses are not modelled, so AFTER's {op.name} must be one of BEFORE's, on an argument", op.location
            )


def _require_same_globals(before: Function, after: Function) -> None:
    """A global of unknown contents is one input to both sides, which would hide a change in what it starts as."""
    old = {op.symbol: op for op in before.body.walk() if isinstance(op, GetGlobal)}
    for op in after.body.walk():
        if isinstance(op, GetGlobal) and (twin := old.get(op.symbol)) and None in (op.elements, twin.elements):
            first, second = ((one.is_constant, one.initial_value, one.results[0].type) for one in (op, twin))
            if first != second:
                raise UnsupportedError(f"AFTER changes the global {op.symbol}, which is not modelled", op.location)


def _alignments(function: Function) -> Iterator[tuple[Op, int | None, int]]:
    """Each promise, with the number of the argument that it is about."""
    arguments = {argument: number for number, argument in enumerate(function.body.arguments)}
    for op in function.body.walk():
        if isinstance(op, AssumeAlignment):
            if op.source in arguments:
                arguments[op.results[0]] = arguments[op.source]
            yield op, arguments.get(op.source), op.alignment
