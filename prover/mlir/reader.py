"""Finds the functions of a chunk, at any depth of nesting."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from prover.ir import limits
from prover.ir.ops import Function, UnsupportedError
from prover.ir.printed import canonical
from prover.ir.source import Chunk, ReadError
from prover.mlir.lifting import Lifter, written_properties
from prover.mlir.parser import Parser, place
from prover.mlir.promises import Promises, promises_of

_PARSER = Parser()
_GENERIC_OP = re.compile(r'"(?:linalg|func)\.\w+"\s*\(|<\s*\{')


@dataclass(frozen=True)
class Definition:
    """A function with a body, or the reason why that body is not modelled."""

    name: str
    location: str
    signature: str
    is_public: bool
    content: Function | UnsupportedError
    # Without the number of a repeat.
    symbol: str
    # Which of the chunk's nested modules holds it, from 1; or 0.
    module: int
    promises: Promises


@dataclass(frozen=True)
class Contents:
    functions: dict[str, Definition]
    nested_modules: int
    # The location of each public global and each other op outside the functions, by its name and text.
    other_ops: dict[tuple[str, str], str]


def read_functions(chunk: Chunk) -> dict[str, Definition]:
    """By name, in order. A nested module's name qualifies it (`inner::f`), and a repeat is numbered (`f#2`)."""
    return read_contents(chunk).functions


def read_contents(chunk: Chunk) -> Contents:
    module = _PARSER.parse(chunk)
    lifter = Lifter(chunk)
    definitions: dict[str, Definition] = {}
    seen: Counter[str] = Counter()
    outer = list(_outer_ops(module.operation))
    modules = {op: number for number, op in enumerate(filter(_is_module, outer), 1)}
    for own_name, op in _functions(module.operation, ""):
        name = own_name
        while name in definitions:
            seen[own_name] += 1
            name = f"{own_name}#{seen[own_name] + 1}"
        location = place(chunk, op.location)
        content: Function | UnsupportedError
        try:
            if op.name not in ("func.func", "util.func"):
                raise UnsupportedError(f"{op.name} is not modelled", location)
            if any(islice(_inner_ops(op), limits.MAX_OPS, None)):
                what = f"this function is past the limit of {limits.MAX_OPS} ops"
                raise UnsupportedError(f"{what}; split it into smaller ones", location)
            content = lifter.function(op, name)
        except UnsupportedError as error:
            content = error
        signature, holder = str(op.attributes["function_type"]), modules.get(op.parent, 0)
        definitions[name] = Definition(
            name, location, signature, _is_public(op), content, own_name, holder, promises_of(op)
        )
    others = (op for op in outer if _is_public(op) and not _is_module(op))
    return Contents(definitions, len(modules), {(op.name, _text(op)): place(chunk, op.location) for op in others})


def reprint(chunk: Chunk, is_generic: bool) -> str | ReadError | UnsupportedError:
    """As a compiler would dump it, in generic form also where it is written in that."""
    try:
        module = _PARSER.parse(chunk).operation
    except (ReadError, UnsupportedError) as error:
        return error
    text = chunk.content if isinstance(chunk.content, str) else ""
    is_generic = is_generic or bool(_GENERIC_OP.search(text))
    printed: str = module.get_asm(print_generic_op_form=is_generic, use_local_scope=True, assume_verified=True)
    kept = written_properties(printed)
    for name, properties in written_properties(text).items():
        if name in kept and (dropped := properties - kept[name]):
            return UnsupportedError(f"the attribute `{min(dropped)}` of {name} is not modelled", chunk.file)
    return printed


def _text(op: Any) -> str:
    return canonical(op.get_asm(print_generic_op_form=True, use_local_scope=True, assume_verified=True))


def _is_public(op: Any) -> bool:
    return "sym_visibility" not in op.attributes or str(op.attributes["sym_visibility"]) == '"public"'


def _is_module(op: Any) -> bool:
    return bool(op.name == "builtin.module" or next(_functions(op, ""), None))


def _outer_ops(parent: Any) -> Iterator[Any]:
    """Those that are in no function."""
    for op in _children(parent):
        if not op.name.startswith("transform.") and "function_type" not in op.attributes:
            yield op
            yield from _outer_ops(op) if _is_module(op) else ()


def _children(parent: Any) -> Iterator[Any]:
    return (view.operation for region in parent.regions for block in region.blocks for view in block.operations)


def _inner_ops(parent: Any) -> Iterator[Any]:
    todo = [parent]
    while todo:
        for op in _children(todo.pop()):
            yield op
            todo.append(op)


def _functions(parent: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for op in _children(parent):
        if op.name.startswith("transform."):
            continue
        name = str(op.attributes["sym_name"]).strip('"') if "sym_name" in op.attributes else ""
        if "function_type" not in op.attributes:
            yield from _functions(op, f"{prefix}{name}::" if name else prefix)
        elif len(op.regions) and len(op.regions[0].blocks):
            yield prefix + name, op
