"""The modelled ops. Each holds exactly what its meaning depends on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from importlib import import_module
from typing import Any

from prover.ir.types import Type


class UnsupportedError(Exception):
    """Something that is not modelled: an op, an attribute or a type."""

    def __init__(self, what: str, location: str) -> None:
        super().__init__(what, location)
        self.what = what
        self.location = location


@dataclass(frozen=True, eq=False)
class Value:
    type: Type
    name: str = ""
    # Computed from constants alone. MLIR folds such `index` arithmetic at 64 bits, so it wraps.
    is_constant: bool = False


Operands = tuple[Value, ...]
Mixed = tuple[int | Value, ...]
Groups = tuple[tuple[int, ...], ...]


@dataclass(frozen=True, eq=False)
class Op:
    name: str
    location: str
    results: tuple[Value, ...]

    def _parts(self) -> Iterator[object]:
        for field in fields(self)[len(fields(Op)) :]:
            content = getattr(self, field.name)
            yield from content if isinstance(content, tuple) else (content,)

    @property
    def reads(self) -> list[Value]:
        """The op's own operands, without those of its regions."""
        return [part for part in self._parts() if isinstance(part, Value)]

    @property
    def is_total(self) -> bool:
        """Defined for all operands, and scalar. A body of such ops need not be checked at every iteration."""
        return False

    @property
    def blocks(self) -> list["Block"]:
        return [part for part in self._parts() if isinstance(part, Block)]


@dataclass(frozen=True, eq=False)
class Block:
    arguments: Operands
    ops: tuple[Op, ...]
    yields: Operands

    @property
    def is_total(self) -> bool:
        return all(op.is_total for op in self.ops)

    def walk(self) -> Iterator[Op]:
        for op in self.ops:
            yield op
            for block in op.blocks:
                yield from block.walk()

    @cached_property
    def used_values(self) -> set[Value]:
        used = set(self.yields)
        for op in self.ops:
            used.update(op.reads, *(block.used_values for block in op.blocks))
        return used

    @cached_property
    def live_values(self) -> set[Value]:
        """The values that a yield, or a condition for being defined, depends on."""
        return self.cone(range(len(self.yields)), with_partial_ops=True).used_values

    def cone(self, numbers: Sequence[int], with_partial_ops: bool = False) -> "Block":
        """The part of this block that computes the given yields."""
        yields = tuple(self.yields[number] for number in numbers)
        needed, kept = set(yields), []
        for op in reversed(self.ops):
            if not needed.isdisjoint(op.results) or (with_partial_ops and not op.is_total):
                needed.update(op.reads, *(block.used_values for block in op.blocks))
                kept.append(op)
        return Block(self.arguments, tuple(reversed(kept)), yields)


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    location: str
    body: Block

    def origin(self, result: int) -> str:
        """Where the given result is computed."""
        value = self.body.yields[result]
        return next((op.location for op in self.body.ops if value in op.results), self.location)


def load_meaning(op: Op, dispatcher: Any, package: str) -> None:
    """Imports the twin of the op's file in `package`, which registers the op with the dispatcher."""
    if (home := type(op).__module__).startswith("prover.dialects."):
        import_module(home.replace("dialects", package, 1))
    if dispatcher.dispatch(type(op)) is dispatcher.dispatch(object):
        raise UnsupportedError(f"{op.name} is not modelled", op.location)
