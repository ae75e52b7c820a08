"""Finds the functions of a chunk, at any depth of nesting."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from prover.ir.modules import by_unique_name
from prover.ir.ops import Function, Op, UnsupportedError
from prover.ir.printed import canonical
from prover.ir.source import Chunk, ReadError
from prover.mlir.lifting import Lifter, as_function, modelled, resource_section, written_properties
from prover.mlir.parser import Parser, place, print_alone
from prover.mlir.promises import Promises, promises_of
from prover.mlir.symbols import Resources, Symbols, children, is_function, symbol_of

_PARSER = Parser()
_GENERIC_OP = re.compile(r'"(?:linalg|func)\.\w+"\s*\(|<\s*\{')


@dataclass(frozen=True, eq=False)
class Definition:
    """A function with a body."""

    name: str
    location: str
    signature: str
    visibility: str
    # Or the limit that it is past.
    op: Op | UnsupportedError
    # Without the number of a repeat.
    symbol: str
    # Which of the chunk's nested modules holds it, from 1; or 0.
    module: int
    promises: Promises
    symbols: Symbols
    # An op around it is private, as IREE's executables are, so that it has no user outside the file.
    is_enclosed: bool

    @property
    def is_public(self) -> bool:
        return self.visibility == "public"

    def function(self) -> Function:
        """The function as it is written, perhaps with ops that are not modelled. Raises `UnsupportedError`."""
        if isinstance(self.op, UnsupportedError):
            raise self.op
        return as_function(self.op, self.name)

    @cached_property
    def content(self) -> Function | UnsupportedError:
        """The function if it is modelled on its own, with no call and no global, or else the reason why it is not."""
        try:
            return modelled(self.function())
        except UnsupportedError as error:
            return error


@dataclass(frozen=True)
class Contents:
    functions: dict[str, Definition]
    nested_modules: int
    # The location of each public global and each other op outside the functions, by its name and text.
    other_ops: dict[tuple[str, str], str]


def read_functions(chunk: Chunk) -> dict[str, Definition]:
    """By name, in order. A nested module's name qualifies it (`inner::f`), and a repeat is numbered (`f#2`)."""
    return read_contents(chunk).functions


def read_contents(chunk: Chunk, parsed: Any = None) -> Contents:
    """`parsed` is the chunk's module, if the caller has it already."""
    module = _PARSER.parse(chunk) if parsed is None else parsed
    lifter, resources = Lifter(chunk), Resources(module)
    definitions: dict[str, Definition] = {}
    outer = list(_outer_ops(module.operation))
    modules = {op: number for number, op in enumerate(filter(_is_module, outer), 1)}

    @cache
    def symbols_of(holder: Any) -> Symbols:
        return Symbols(holder, lifter, resources, None if holder.parent is None else symbols_of(holder.parent))

    named = by_unique_name((own_name, (own_name, op)) for own_name, op in _functions(module.operation, ""))
    for name, (own_name, op) in named.items():
        symbols = symbols_of(op.parent)
        lifted: Op | UnsupportedError
        try:
            lifted = symbols.lifted(op)
        except UnsupportedError as error:
            lifted = error
        head = (name, place(chunk, op.location), str(op.attributes["function_type"]), _visibility(op))
        held = (modules.get(op.parent, 0), promises_of(op), symbols, _is_enclosed(op))
        definitions[name] = Definition(*head, lifted, own_name, *held)
    others = (op for op in outer if _visibility(op) == "public" and not _is_module(op))
    texts = {(op.name, resources.by_content(_text(op))): place(chunk, op.location) for op in others}
    return Contents(definitions, len(modules), texts)


def reprint(chunk: Chunk, is_generic: bool) -> str | ReadError | UnsupportedError:
    """The chunk as a compiler would dump it. A chunk that is written in generic form stays in that form."""
    try:
        module = _PARSER.parse(chunk).operation
    except (ReadError, UnsupportedError) as error:
        return error
    text = chunk.content if isinstance(chunk.content, str) else ""
    is_generic = is_generic or bool(_GENERIC_OP.search(text))
    printed = print_alone(module, is_generic)
    kept = written_properties(printed)
    for name, properties in written_properties(text).items():
        if name in kept and (dropped := properties - kept[name]):
            return UnsupportedError(f"the attribute `{min(dropped)}` of {name} is not modelled", chunk.file)
    return printed + resource_section(module) if "dense_resource<" in printed else printed


def _text(op: Any) -> str:
    return canonical(print_alone(op, is_generic=True))


def _visibility(op: Any) -> str:
    return str(op.attributes["sym_visibility"]).strip('"') if "sym_visibility" in op.attributes else "public"


def _is_enclosed(op: Any) -> bool:
    return op.parent is not None and (_visibility(op.parent) == "private" or _is_enclosed(op.parent))


def _is_module(op: Any) -> bool:
    return bool(op.name == "builtin.module" or next(_functions(op, ""), None))


def _outer_ops(parent: Any) -> Iterator[Any]:
    """The ops that are in no function."""
    for op in children(parent):
        if not is_function(op):
            yield op
            yield from _outer_ops(op) if _is_module(op) else ()


def _functions(parent: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for op in children(parent):
        name = symbol_of(op)
        if not is_function(op):
            yield from _functions(op, f"{prefix}{name}::" if name else prefix)
        elif len(op.regions) and len(op.regions[0].blocks):
            yield prefix + name, op
