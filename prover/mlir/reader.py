"""Finds the functions of a chunk, at any depth of nesting."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from prover.ir import limits
from prover.ir.ops import Function, UnsupportedError
from prover.ir.source import Chunk
from prover.mlir.lifting import Lifter
from prover.mlir.parser import Parser, place

_PARSER = Parser()


@dataclass(frozen=True)
class Definition:
    """A function with a body, or the reason why that body is not modelled."""

    name: str
    location: str
    signature: str
    is_public: bool
    content: Function | UnsupportedError


def read_functions(chunk: Chunk) -> dict[str, Definition]:
    """By name, in order. A nested module's name qualifies it (`inner::f`), and a repeat is numbered (`f#2`)."""
    module = _PARSER.parse(chunk)
    lifter = Lifter(chunk)
    definitions: dict[str, Definition] = {}
    seen: Counter[str] = Counter()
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
        is_public = "sym_visibility" not in op.attributes or str(op.attributes["sym_visibility"]) == '"public"'
        definitions[name] = Definition(name, location, str(op.attributes["function_type"]), is_public, content)
    return definitions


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
