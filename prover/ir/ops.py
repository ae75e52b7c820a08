"""Values, ops, blocks and functions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from importlib import import_module
from typing import Any

from prover.ir.types import Shape, Type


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
# By name, the text that MLIR prints for each.
Attributes = Mapping[str, str]


def literals(entries: Iterable[object]) -> Shape:
    """What a type shows of a list of literals and operands: None for each operand."""
    return tuple(entry if isinstance(entry, int) else None for entry in entries)


@dataclass(frozen=True, eq=False)
class Op:
    """A subclass holds what the op's meaning depends on. ir/description.py says how it stands in MLIR."""

    name: str
    location: str
    results: tuple[Value, ...]
    # As they were written, so that printing loses nothing. Where a field says otherwise, the field counts.
    properties: Attributes = field(default_factory=dict, kw_only=True, repr=False)
    # MLIR's discardable attributes.
    attributes: Attributes = field(default_factory=dict, kw_only=True, repr=False)

    @classmethod
    @cache
    def own_fields(cls) -> tuple[str, ...]:
        return tuple(own.name for own in fields(cls)[len(fields(Op)) :])

    def _parts(self) -> Iterator[object]:
        for name in self.own_fields():
            content = getattr(self, name)
            yield from content if isinstance(content, tuple) else (content,)

    @cached_property
    def reads(self) -> list[Value]:
        """The op's own operands, without those of its regions."""
        return [part for part in self._parts() if isinstance(part, Value)]

    @cached_property
    def blocks(self) -> list["Block"]:
        return [part for part in self._parts() if isinstance(part, Block)]

    def walk(self) -> Iterator["Op"]:
        """The op itself, and those in its regions at any depth."""
        return Block((), (self,), ()).walk()

    @property
    def is_total(self) -> bool:
        """Defined for all operands, and scalar. A body of such ops need not be checked at every iteration."""
        return False

    def why_unmodelled(self) -> str | None:
        """A reason why this instance, which MLIR accepts, is outside of the op's meanings."""
        return None

    def as_lowerable_ops(self) -> "Block | None":
        """Other ops with the same results, if MLIR cannot lower this one. `mlir-runner` needs them for a finding."""
        return None


@dataclass(frozen=True, eq=False)
class Opaque(Op):
    """An op as MLIR's generic form has it. One that stays so after lifting is not modelled, and may do anything."""

    operands: Operands = ()
    regions: tuple[tuple["Block", ...], ...] = ()
    # As printed: `[^bb1, ^bb2]`. Blocks are numbered within their region.
    successors: str = ""
    # What MLIR's interfaces tell of the op although no attribute does, such as a named op's `indexing_maps`.
    implied: Attributes = field(default_factory=dict)
    # Why an op that has a description is not modelled all the same.
    reason: str = ""

    @cached_property
    def blocks(self) -> list["Block"]:
        return [block for region in self.regions for block in region]

    def why_unmodelled(self) -> str:
        return self.reason or f"{self.name} is not modelled"


@dataclass(frozen=True, eq=False)
class Block:
    arguments: Operands
    ops: tuple[Op, ...]
    yields: Operands
    # The `yield` or `return`, without its operands. Any other terminator is the last of the ops. A block that was
    # built and not read needs none: it gets the one that its op's description names.
    terminator: Opaque | None = None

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
        return replace(self, ops=tuple(reversed(kept)), yields=yields)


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
        raise UnsupportedError(op.why_unmodelled() or f"{op.name} is not modelled", op.location)
