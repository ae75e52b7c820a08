"""Cuts single functions out of modules, as text. Runs in a worker."""

import re
from contextlib import suppress
from dataclasses import replace

from prover.ir import modules
from prover.ir.ops import Op, UnsupportedError
from prover.ir.source import Chunk, ReadError
from prover.mlir.modules import custom_form, read_module
from prover.regressions.finding import CannotSaveError

_OPS_IN_A_NAME = 3
NO_FUNCTION = "module {\n}\n"


def name_after_ops(function: Op) -> str:
    """A name such as `expand_shape_of_collapse_shape`, as MLIR's own tests have."""
    ops = [op for op in reversed(modules.children(function)) if op.name != "arith.constant"]
    telling = [op for op in ops if op.name != "tensor.empty" and (op is ops[0] or op.name != "tensor.dim")]
    words = dict.fromkeys(re.sub(r"\W", "_", op.name.partition(".")[2], flags=re.ASCII) for op in telling)
    return "_of_".join(list(words)[:_OPS_IN_A_NAME]) or "identity"


def isolate(content: str | bytes, function: str | None, new_name: str | None = None) -> tuple[str, str] | None:
    """A module of this function and the symbols that it uses, and its name there.

    An empty `new_name` names it after its ops. Without a `function`, it is the module's only one. None if it cannot
    stand alone, or if the text cannot be read.
    """
    with suppress(ReadError, UnsupportedError):
        module = read_module(content)
        named = modules.functions(module.op)
        if function is None:
            if len(named) != 1:
                return None
            (function,) = named
        if (found := named.get(function)) is None:
            return NO_FUNCTION, function
        kept = found if new_name is None else modules.renamed(found, new_name or name_after_ops(found))
        ops = [kept if op is found else op for op in modules.with_symbols_used(found, module.op)]
        return custom_form(str(replace(module, op=modules.module_of(ops))), content), modules.symbol(kept)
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
        return custom_form(chunk.content)
    except ReadError:
        return ascii(chunk.content) + "\n"
