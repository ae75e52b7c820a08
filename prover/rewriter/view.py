"""A look at the ops around one place of a module, lifted into our IR as they are asked for.

It holds MLIR's own handles, so it must not outlive a change to the module.
"""

import itertools
from typing import Any

from iree.compiler import ir as mlir

from prover.dialects.linalg.structured import Structured
from prover.ir import affine, ops
from prover.ir.ops import UnsupportedError
from prover.ir.source import Chunk
from prover.mlir.attributes import Attributes
from prover.mlir.lift import FOLDED, Lifter

_MAX_CONSTANT_OPS = 64


def defining_op(value: Any) -> Any:
    """None for the argument of a block."""
    owner = value.owner
    return None if isinstance(owner, mlir.Block) else owner.operation


def _is_constant(value: Any) -> bool:
    todo, seen = [value], {value}
    while todo:
        op = defining_op(todo.pop())
        if op is None or op.name not in FOLDED:
            return False
        todo += [operand for operand in op.operands if operand not in seen]
        seen.update(op.operands)
        if len(seen) > _MAX_CONSTANT_OPS:
            raise UnsupportedError("a long computation on constants", "")
    return True


class View(Lifter):
    def __init__(self, chunk: Chunk, written: dict[str, set[str]]) -> None:
        super().__init__(chunk, written)
        self.handles: dict[ops.Value, Any] = {}
        self._producers: dict[ops.Value, ops.Op | None] = {}

    def value(self, handle: Any) -> ops.Value:
        return self._values.get(handle) or self.define(handle, "", is_constant=_is_constant(handle))

    def define(self, value: Any, location: str, name: str = "", is_constant: bool = False) -> ops.Value:
        if value not in self._values:
            self.handles[super().define(value, location, name, is_constant)] = value
        return self._values[value]

    def _operands(self, op: Any, location: str) -> ops.Operands:
        return tuple(map(self.value, op.operands))

    def _accept(self, op: ops.Op, attributes: Attributes) -> None:
        """A rewrite would lose what our IR does not hold, so an op that has such a thing is left alone."""
        if attributes.annotations or (op.name == "linalg.generic" and not _has_plain_iterators(op, attributes)):
            raise UnsupportedError("an attribute", op.location)

    def definition(self, value: ops.Value) -> ops.Op | None:
        """The op that defines a value, if it is modelled."""
        if value not in self._producers:
            handle = defining_op(self.handles[value]) if value in self.handles else None
            try:
                self._producers[value] = handle and self.op(handle)
            except UnsupportedError:
                self._producers[value] = None
        return self._producers[value]

    def producer(self, value: ops.Value, name: str) -> ops.Op | None:
        handle = defining_op(self.handles[value]) if value in self.handles else None
        return self.definition(value) if handle and handle.name == name else None

    def has_one_use(self, value: ops.Value) -> bool:
        """A use in another block may run many times, as in a loop, and so counts as many."""
        handle = self.handles[value]
        users, op = [use.owner.operation for use in itertools.islice(handle.uses, 2)], defining_op(handle)
        return len(users) == 1 and users[0].block == (op.block if op else handle.owner)


def _has_plain_iterators(op: ops.Op, attributes: Attributes) -> bool:
    """The loops that index no output are the reductions."""
    assert isinstance(op, Structured)
    written = affine.positions(*itertools.chain(*op.maps[len(op.inputs) :]))
    return all(("parallel" in str(kind)) == (loop in written) for loop, kind in enumerate(attributes["iterator_types"]))
