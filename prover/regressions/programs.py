"""Cuts single functions out of modules, as text. Runs in a worker."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from iree.compiler import ir as mlir

from prover.ir.ops import UnsupportedError
from prover.ir.source import Chunk, ReadError
from prover.mlir.parser import Parser
from prover.mlir.reader import _functions
from prover.regressions.finding import CannotSaveError

_PARSER = Parser()
_PLAIN_MODULE = re.compile(r"^module \{\n(.*)^\}\n", re.MULTILINE | re.DOTALL)
_OPS_IN_A_NAME = 3
NO_FUNCTION = "module {\n}\n"


def parse(content: str | bytes) -> Any:
    return _PARSER.parse(Chunk("", content))


def functions(module: Any) -> dict[str, Any]:
    """By the names that results go by."""
    found: dict[str, Any] = {}
    seen: Counter[str] = Counter()
    for name, op in _functions(module.operation, ""):
        seen[name] += 1
        found[name + f"#{seen[name]}" * (seen[name] > 1)] = op
    return found


def children(op: Any) -> list[Any]:
    return [view.operation for region in op.regions for block in region.blocks for view in block.operations]


def descendants(op: Any) -> Iterator[Any]:
    for child in children(op):
        yield child
        yield from descendants(child)


def printed(module: Any, like: str | bytes = "") -> str:
    """`like` is the text that it came from, whose compiler may know `pack` by its older name only."""
    text = _PLAIN_MODULE.sub(lambda found: textwrap.dedent(found[1]) or found[0], str(module))
    if isinstance(like, str) and re.search(r"\btensor\.(un)?pack\b", like):
        return re.sub(r"= linalg\.((un)?pack )", r"= tensor.\1", text)
    return text


def name_after_ops(function: Any) -> str:
    """Such as `expand_shape_of_collapse_shape`, as MLIR's own tests are named."""
    ops = [op for op in reversed(children(function)[:-1]) if op.name != "arith.constant"]
    telling = [op for op in ops if op.name != "tensor.empty" and (op is ops[0] or op.name != "tensor.dim")]
    words = dict.fromkeys(re.sub(r"\W", "_", op.name.partition(".")[2], flags=re.ASCII) for op in telling)
    return "_of_".join(list(words)[:_OPS_IN_A_NAME]) or "identity"


def isolate(content: str | bytes, function: str | None, new_name: str | None = None) -> tuple[str, str] | None:
    """A module that has this function alone, and its name there. An empty `new_name` names it after its ops.

    Without a `function`, it is the module's only one. None if it cannot stand alone, or if the text cannot be read.
    """
    with suppress(ReadError, UnsupportedError, mlir.MLIRError):
        module = parse(content)
        named = functions(module)
        if function is None:
            if len(named) != 1:
                return None
            (function,) = named
        if (found := named.get(function)) is None:
            return NO_FUNCTION, function
        with module.context, mlir.Location.unknown():
            alone = mlir.Module.create()
            copy = found.clone(mlir.InsertionPoint(alone.body))
            if new_name is not None:
                copy.attributes["sym_name"] = mlir.StringAttr.get(new_name or name_after_ops(found))
            alone.operation.verify()
            return printed(alone, content), next(iter(functions(alone)))
    return None


def cut_out(before: Chunk, after: Chunk | None, function: str | None) -> tuple[str, str, str | None]:
    """BEFORE, AFTER and the function's name, for one result of `check`. Without `after`, it is `@src` and `@tgt`."""
    other, other_function, new_name = after or before, function, None
    if function is not None and after is None:
        other_function, new_name = re.sub(r"src(?=(#\d+)?$)", "tgt", function), ""
    if function is not None and other_function is not None and (first := isolate(before.content, function, new_name)):
        if second := isolate(other.content, other_function, None if new_name is None else first[1]):
            return first[0], second[0], first[1]
        if after is not None:
            return _as_text(before), _as_text(after), function
    if after is None:
        raise CannotSaveError("@src and @tgt cannot be taken apart, since they use other symbols")
    return _as_text(before), _as_text(after), function


def _as_text(chunk: Chunk) -> str:
    if isinstance(chunk.content, str):
        return chunk.content
    try:
        return printed(parse(chunk.content))
    except ReadError:
        return ascii(chunk.content) + "\n"
