"""Changes a module in place, and keeps the list of places that are still to be looked at."""

from collections.abc import Callable, Collection, Hashable, Iterator
from typing import Any

from iree.compiler import ir as mlir

from prover.dialects.printer import print_function
from prover.ir.ops import Function, UnsupportedError
from prover.ir.types import INDEX
from prover.rewriter.excerpt import Excerpt
from prover.rewriter.view import View, defining_op

# A new one of these may give way to its twin. Operands, result type and this attribute are all there is to it.
_SHARED = {
    "arith.constant": "value",
    "affine.apply": "map",
    "tensor.dim": None,
    "tensor.cast": None,
    "tensor.collapse_shape": "reassociation",
    "tensor.expand_shape": "reassociation",
}


def _blocks(op: Any) -> Iterator[Any]:
    return (block for region in op.regions for block in region.blocks)


def inner_ops(op: Any) -> Iterator[Any]:
    for block in _blocks(op):
        for view in block.operations:
            yield view.operation
            yield from inner_ops(view.operation)


def _is_shareable(op: Any) -> bool:
    return op.name in _SHARED and (op.name != "arith.constant" or isinstance(op.result.type, mlir.IndexType))


def _is_used(value: Any) -> bool:
    return next(iter(value.uses), None) is not None


class Editor:
    """An op goes by its first result, and is forgotten before it is erased: a stale handle would crash MLIR."""

    def __init__(self, module: Any, roots: Collection[str], new_view: Callable[[], View]) -> None:
        self._module, self._roots, self._new_view = module, roots, new_view
        self._pending: dict[Any, None] = {}
        self._new: set[Any] = set()

    def sweep(self) -> Iterator[Any]:
        """Each value that a folder might replace, from the top. What a change touches comes next."""
        self._schedule(list(inner_ops(self._module.operation)))
        while self._pending:
            if _is_used(value := self._pending.popitem()[0]):
                yield value

    def _schedule(self, found: list[Any]) -> None:
        for op in reversed(found):
            if op.name in self._roots and len(op.results) == 1:
                self._pending.pop(op.result, None)
                self._pending[op.result] = None

    def replace(self, excerpt: Excerpt) -> str | None:
        """Puts the patch in the place of the root. If MLIR refuses it there, nothing changes, and this says why."""
        handles = excerpt.view.handles
        old = handles[excerpt.root]
        root = defining_op(old)
        scratch = mlir.Module.parse(print_function(Function("patch", "", excerpt.patch)), self._module.context)
        body = scratch.body.operations[0].regions[0].blocks[0]
        *added, terminator = [view.operation for view in body.operations]
        for argument, value in zip(body.arguments, excerpt.patch.arguments, strict=True):
            argument.replace_all_uses_with(handles[value])
        new = terminator.operands[0]
        terminator.erase()
        for op in added:
            op.move_before(root)
            _relocate(op, root.location)
        uses = [(use.owner.operation, use.operand_number) for use in old.uses]
        old.replace_all_uses_with(new)
        try:
            # Some verifiers mind where an index comes from.
            for op in (*added, *(_users([user for user, _ in uses]) if excerpt.root.type == INDEX else ())):
                op.verify()
        except mlir.MLIRError as error:
            for user, number in uses:
                user.operands[number] = old
            for op in reversed(added):
                op.erase()
            return str(error.error_diagnostics[0].message) if error.error_diagnostics else "it does not verify"
        self._new.update(op.result for op in added if _is_shareable(op))
        self._schedule([*added, *(user for user, _ in reversed(uses))])
        self._erase_dead(root)
        return None

    def _erase_dead(self, first: Any) -> None:
        """And whatever only it used, if that is modelled, and so known to have no effect."""
        todo = {first.results[0]: first}
        while todo:
            op = todo.popitem()[1]
            if any(map(_is_used, op.results)) or not (op is first or self._is_modelled(op)):
                continue
            parts = [op, *inner_ops(op)]
            producers = (defining_op(operand) for part in parts for operand in part.operands)
            todo |= {producer.results[0]: producer for producer in producers if producer}
            for value in (part.results[0] for part in parts if len(part.results)):
                todo.pop(value, None)
                self._pending.pop(value, None)
                self._new.discard(value)
            op.erase()

    def _is_modelled(self, op: Any) -> bool:
        try:
            self._new_view().op(op)
        except UnsupportedError:
            return False
        return True

    def share_twins(self) -> None:
        """Each patch brings its own sizes and reshapes. Those that its block has already are not kept twice."""
        for parent in [self._module.operation, *(op for op in inner_ops(self._module.operation) if len(op.regions))]:
            for block in _blocks(parent):
                earlier: dict[Hashable, Any] = {}
                for op in list(filter(_is_shareable, (view.operation for view in block.operations))):
                    attribute = _SHARED[op.name] and op.attributes[_SHARED[op.name]]
                    twin = earlier.setdefault((op.name, attribute, op.result.type, *op.operands), op.result)
                    if twin != op.result and op.result in self._new:
                        op.result.replace_all_uses_with(twin)
                        self._new.discard(op.result)
                        op.erase()


def _relocate(op: Any, location: Any) -> None:
    for part in (op, *inner_ops(op)):
        part.location = location
        for block in _blocks(part):
            for argument in block.arguments:
                argument.set_location(location)


def _users(direct: list[Any]) -> Iterator[Any]:
    """And those behind `affine.apply`, which the affine dialect looks through."""
    todo, seen = list(direct), set()
    while todo:
        yield (op := todo.pop())
        if op.name == "affine.apply" and op.result not in seen:
            seen.add(op.result)
            todo += [use.owner.operation for use in op.result.uses]
