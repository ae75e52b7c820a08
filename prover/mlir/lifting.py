"""Turns verified MLIR into our IR, and loses nothing of it. An op that is not modelled becomes an opaque op."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from iree.compiler import ir as mlir
from iree.compiler._mlir_libs._mlirDialectsLinalg import get_indexing_maps

from prover.dialects.printer import print_op
from prover.dialects.registry import description_of
from prover.ir import limits, syntax
from prover.ir.graph import defined_values
from prover.ir.ops import Attributes, Block, Function, Op, Opaque, UnsupportedError
from prover.ir.source import Chunk
from prover.ir.types import ScalarType, element_type, why_unmodelled
from prover.mlir.generic_form import GenericFormReader
from prover.mlir.parser import place, position

_CACHED_MAPS = "linalg.memoized_indexing_maps"
# Inherent to some arith ops. On any other they come from a later MLIR, and the bundled one takes them for discardable.
_ARITH_MODIFIERS = {"roundingmode", "fastmath", "overflowFlags", "isExact", "nonNeg"}
_SEGMENTS = {"operandSegmentSizes", "operand_segment_sizes"}
_SSA_NAME = re.compile(rb"%[\w.$-]+")
_STRING_OR_COMMENT = re.compile(rf"({syntax.STRING})|//.*")
_WITH_PROPERTIES = re.compile(r'"([\w.$]+)"\s*\([^()]*\)\s*(?:\[[^][]*\]\s*)?<\s*(#[\w.$]+|\{)')
# These hold other ops and are never described, so meeting one need not import every dialect.
_FUNCTIONS = ("func.func", "util.func")
_CONTAINERS = ("builtin.module", *_FUNCTIONS)
# In an op's `implied`: what the bundled MLIR holds of it is not what was written, so it equals no other op.
MISREAD = "is_misread"


@dataclass(frozen=True)
class Module:
    op: Op
    # The `{-# ... #-}` that holds the blobs of `dense_resource` constants.
    resources: str = ""

    def __str__(self) -> str:
        return print_op(self.op) + self.resources


def lift_module(module: Any, chunk: Chunk) -> Module:
    lifter = Lifter(chunk)
    op = lifter.lift(module.operation)
    return Module(op, resource_section(module) if lifter.has_resources else "")


def resource_section(module: Any) -> str:
    """MLIR's bindings give a blob away only as text."""
    text = module.operation.get_asm(print_generic_op_form=True, assume_verified=True)
    _, start, rest = text.rpartition("\n{-#\n")
    return start + rest if start else ""


class Lifter(GenericFormReader):
    """Lifts the ops of one chunk."""

    def __init__(self, chunk: Chunk) -> None:
        super().__init__()
        text = chunk.content if isinstance(chunk.content, str) else ""
        self._chunk, self._lines, self._written = chunk, text.encode().split(b"\n"), written_properties(text)
        self._named_ops: Iterator[Any] = iter(())
        self._context: Any = None
        self._root: Any = None
        self.has_resources = False
        # A cache that the parser has just filled is not stale. Bytecode or an escape in a name may hide a written one.
        self._may_bring_maps = not text or _CACHED_MAPS in text or "\\" in text
        # Too short to be past the limit on ops, even with those that custom forms leave out.
        self.is_short = 0 < len(text) < limits.MAX_OPS

    def lift(self, op: Any) -> Op:
        """An op that uses no value from outside. MLIR prints it once, which is far quicker than asking op by op."""
        text = op.get_asm(
            print_generic_op_form=True, use_local_scope=True, assume_verified=True, enable_debug_info=True
        )
        self.has_resources |= "dense_resource<" in text
        self._values, self._named_ops, self._context = {}, _named_linalg_ops(op), op.context
        self._root = op
        return self.read(text)

    def implied(self, name: str) -> Attributes:
        if not _is_named_linalg(name) or (maps := get_indexing_maps(op := next(self._named_ops))) is None:
            return {}
        is_stale = self._may_bring_maps and _CACHED_MAPS in op.attributes and maps != _uncached_maps(op)
        return {"indexing_maps": f"[{', '.join(map(str, maps))}]"} | ({"has_stale_maps": "unit"} if is_stale else {})

    def place(self, location: str) -> str:
        return place(self._chunk, location)

    def argument_name(self, location: str, number: int, depth: int) -> str:
        """MLIR forgets the names, but remembers where they stood. Its columns count bytes."""
        at = position(location)
        found = _SSA_NAME.match(self._lines[at[0] - 1], at[1] - 1) if at and 1 <= at[0] <= len(self._lines) else None
        return found[0].decode() if found else f"%arg{number}"

    def is_folded(self, name: str) -> bool:
        description = None if _is_structural(name) else description_of(name)
        return description is not None and description.is_folded

    def finished(self, form: Opaque, depth: int) -> Op:
        if depth > limits.MAX_REGION_DEPTH + (self._root.name == "builtin.module"):
            raise UnsupportedError(f"regions are nested past the limit of {limits.MAX_REGION_DEPTH}", form.location)
        if _is_structural(form.name):
            return form
        description = description_of(form.name)
        if form.name == "memref.get_global":
            form = replace(form, implied=_global_properties(self._root, form.properties["name"]))
        if "has_stale_maps" in form.implied:
            return _misread(form, f"a {form.name} whose `{_CACHED_MAPS}` is out of date is not modelled")
        written = self._written.get(form.name, set()) - form.properties.keys() - _SEGMENTS
        written -= set(description.ignored if description else ())
        checked = written if written and self._context.is_registered_operation(form.name) else ()
        if dropped := {name for name in checked if not _can_hold(form.name, name, self._context)}:
            return _misread(form, f"the attribute `{min(dropped)}` of {form.name} is not modelled")
        if description and (unread := form.attributes.keys() & _ARITH_MODIFIERS):
            return replace(form, reason=f"the attribute `{min(unread)}` of {form.name} is not modelled")
        return description.lifted(form) if description else form


def _misread(form: Opaque, reason: str) -> Opaque:
    return replace(form, reason=reason, implied={**form.implied, MISREAD: "unit"})


def as_function(op: Op, name: str) -> Function:
    """Raises `UnsupportedError` unless the op is a function of one block, which returns."""
    if op.name not in _FUNCTIONS:
        raise UnsupportedError(f"{op.name} is not modelled", op.location)
    body, *others = op.blocks
    if others or not body.terminator or body.terminator.name not in ("func.return", "util.return"):
        require_modelled(body, op.location)
        raise UnsupportedError(
            "a function of several blocks, or one that does not return, is not modelled", op.location
        )
    return Function(name, op.location, body)


def modelled(function: Function) -> Function:
    require_modelled(function.body, function.location)
    return function


def _global_properties(function: Any, symbol: str) -> Attributes:
    """The properties of the `memref.global` of this name next to a function."""
    siblings = (view.operation for view in function.parent.regions[0].blocks[0]) if function.parent else ()
    for op in siblings:
        if (
            op.name == "memref.global"
            and str(mlir.FlatSymbolRefAttr.get(op.opview.sym_name.value, op.context)) == symbol
        ):
            return {
                name: str(op.attributes[name])
                for name in ("type", "constant", "initial_value")
                if name in op.attributes
            }
    return {}


def _is_structural(name: str) -> bool:
    return name in _CONTAINERS or name.endswith((".yield", ".return"))


def _is_named_linalg(name: str) -> bool:
    return name.startswith("linalg.") and name not in ("linalg.generic", "linalg.yield", "linalg.index")


def _named_linalg_ops(root: Any) -> Iterator[Any]:
    """The named linalg ops in the order of the text. Nothing is walked until the first is asked for."""
    found: list[Any] = []

    def visit(op: Any) -> Any:
        if _is_named_linalg(op.name):
            found.append(op)
        return mlir.WalkResult.ADVANCE

    root.walk(visit, mlir.WalkOrder.PRE_ORDER)
    yield from found


def _uncached_maps(op: Any) -> Any:
    """MLIR trusts its cache, which generic form keeps, even when a pass has changed the strides since."""
    copy = op.clone(ip=False).operation
    try:
        del copy.attributes[_CACHED_MAPS]
        return get_indexing_maps(copy)
    finally:
        copy.erase()


def written_properties(text: str) -> dict[str, set[str]]:
    """By op name, the keys that generic-form text has in `<{...}>`. The parser silently drops those it doesn't know."""
    keys: dict[str, set[str]] = {}
    text = limits.without_blobs(text)
    text = _STRING_OR_COMMENT.sub(r"\1", text) if "//" in text and '"' in text else text
    for op in _WITH_PROPERTIES.finditer(text):
        if op[2] != "{":
            keys.setdefault(op[1], set()).add(op[2])
            continue
        entries = syntax.entries(text[op.start(2) : syntax.end_of_bracket(text, op.start(2))])
        keys.setdefault(op[1], set()).update(entry.partition("=")[0].strip().strip('"') for entry in entries)
    return keys


@lru_cache(maxsize=256)
def _can_hold(op_name: str, name: str, context: Any) -> bool:
    """Whether the bundled MLIR has this inherent attribute. It drops a value of the wrong kind only if so."""
    with context, mlir.Location.unknown():
        op = mlir.Operation.create(op_name, ip=False)
        op.attributes[name] = mlir.TypeAttr.get(mlir.NoneType.get(context))
        return name not in op.attributes


def require_modelled(body: Block, location: str) -> None:
    """Raises `UnsupportedError` for the first op or type of a function's body that is not modelled."""
    for argument in body.arguments:
        if reason := why_unmodelled(argument.type):
            raise UnsupportedError(reason, location)
    known = set(defined_values(body))
    for op in body.walk():
        for value in (*op.results, *(argument for block in op.blocks for argument in block.arguments)):
            if reason := why_unmodelled(value.type):
                raise UnsupportedError(reason, op.location)
        if isinstance(op, Opaque):
            raise UnsupportedError(op.why_unmodelled(), op.location)
    # As an element, a vector is a foreign scalar, which no op could turn into a vector of ours.
    types = {value.type for value in known}
    shaped = {str(type_) for type_ in types if not isinstance(type_, ScalarType)}
    if nested := sorted(str(type_) for type_ in types if element_type(type_).name in shaped):
        raise UnsupportedError(f"the elements of {nested[0]} are not modelled", location)
