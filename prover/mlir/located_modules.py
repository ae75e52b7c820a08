"""Reads a whole module and prints it again, losing nothing that the text said."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from prover.dialects.printer import Printer
from prover.ir.ops import Op, Operands
from prover.ir.source import Chunk, ReadError
from prover.mlir.complaints import BUNDLED
from prover.mlir.lifting import Lifter, Module, lift_module, written_properties
from prover.mlir.older_constants import with_bits_listed
from prover.mlir.parser import Parser

_LOCATION = re.compile(r'"(?:[^"\\\n]|\\.)*"|//.*|\b(loc)\(')
_GENERIC_OP = re.compile(r'"\w+\.[\w.$]+"\s*\(')


def _generic_form(module: Any) -> str:
    return str(module.operation.get_asm(print_generic_op_form=True))


class _LocatingLifter(Lifter):
    def place(self, location: str) -> str:
        return location

    def argument_name(self, location: str, number: int, depth: int) -> str:
        return location


class _LocatingPrinter(Printer):
    def op(self, op: Op, indent: str) -> Iterator[str]:
        *lines, last = super().op(op, indent)
        yield from (*lines, f"{last} {op.location or 'loc(unknown)'}")

    def declare(self, arguments: Operands) -> str:
        declared = (Printer.declare(self, (argument,)) for argument in arguments)
        return ", ".join(f"{text} {own.name or 'loc(unknown)'}" for text, own in zip(declared, arguments, strict=True))


def read_module(chunk: Chunk) -> Module:
    """The location of each op, and the name of each argument, is MLIR's own `loc(...)`."""
    module = Parser().parse(chunk, may_skip_scripts=False)
    written = written_properties(chunk.content) if isinstance(chunk.content, str) else {}
    for name, kept in written_properties(_generic_form(module)).items() if written else ():
        if lost := {key for key in written.get(name, set()) - kept if key[0] != "#" and key != "operand_segment_sizes"}:
            message = f"{BUNDLED} does not know the property `{min(lost)}` of {name}, and would drop it"
            raise ReadError(message, chunk.place(1, 1))
    lifter = _LocatingLifter(chunk)
    op = lifter.lift(module.operation)
    return replace(lift_module(module, chunk), op=op) if lifter.has_resources else Module(op)


def write_module(lifted: Module, chunk: Chunk) -> str:
    """With locations if the chunk has any. In custom form, unless that leaves out something that generic form said.

    Raises `ReadError` if the module does not verify.
    """
    printed = "\n".join([*_LocatingPrinter().op(lifted.op, ""), lifted.resources])
    module = Parser().parse(Chunk(chunk.file, printed), may_skip_scripts=False)
    source = chunk.content if isinstance(chunk.content, str) else None
    has_locations = source is None or any(found[1] for found in _LOCATION.finditer(source))
    text = module.operation.get_asm(enable_debug_info=has_locations, assume_verified=True)
    if (source is None or _GENERIC_OP.search(source)) and not _says_the_same(text, module):
        text = module.operation.get_asm(enable_debug_info=has_locations, print_generic_op_form=True)
    return f"{with_bits_listed(text).rstrip()}\n"


def _says_the_same(text: str, module: Any) -> bool:
    try:
        return _generic_form(Parser().parse(Chunk("", text), may_skip_scripts=False)) == _generic_form(module)
    except ReadError:
        return False
