"""Reads a whole module and prints it again, losing nothing that the text said."""

import re
from typing import Any

from iree.compiler import ir as mlir

from prover.ir.source import Chunk, ReadError
from prover.mlir.attributes import written_properties
from prover.mlir.parser import BUNDLED, Parser

_LOCATION = re.compile(r'"(?:[^"\\\n]|\\.)*"|//.*|\b(loc)\(')
_GENERIC_OP = re.compile(r'"\w+\.[\w.$]+"\s*\(')


def _generic_form(module: Any) -> str:
    return str(module.operation.get_asm(print_generic_op_form=True))


def read_module(chunk: Chunk) -> tuple[Any, dict[str, set[str]]]:
    """With the properties that the text gives each kind of op."""
    module = Parser().parse(chunk, may_skip_scripts=False)
    written = written_properties(chunk.content) if isinstance(chunk.content, str) else {}
    for name, kept in written_properties(_generic_form(module)).items() if written else ():
        if lost := {key for key in written.get(name, set()) - kept if key[0] != "#" and key != "operand_segment_sizes"}:
            message = f"{BUNDLED} does not know the property `{min(lost)}` of {name}, and would drop it"
            raise ReadError(message, chunk.place(1, 1))
    return module, written


def write_module(module: Any, chunk: Chunk) -> str:
    """With locations if the chunk has any. In custom form, unless that leaves out something that generic form said."""
    try:
        module.operation.verify()
    except mlir.MLIRError as error:
        raise ReadError(f"the rewritten program does not verify, which is a bug of ours: {error}") from None
    source = chunk.content if isinstance(chunk.content, str) else None
    has_locations = source is None or any(found[1] for found in _LOCATION.finditer(source))
    text = module.operation.get_asm(enable_debug_info=has_locations, assume_verified=True)
    if (source is None or _GENERIC_OP.search(source)) and not _says_the_same(text, module):
        text = module.operation.get_asm(enable_debug_info=has_locations, print_generic_op_form=True)
    return f"{text.rstrip()}\n"


def _says_the_same(text: str, module: Any) -> bool:
    try:
        return _generic_form(Parser().parse(Chunk("", text), may_skip_scripts=False)) == _generic_form(module)
    except ReadError:
        return False
