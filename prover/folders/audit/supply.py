"""The choices and the symbols that an instance is made of."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from prover.algebra import logic
from prover.folders.audit.opaque import OpaqueBody
from prover.folders.audit.path import Path, Role
from prover.folders.bounds import Bounds
from prover.folders.dsl.indices import Index
from prover.folders.dsl.nodes import Node
from prover.folders.dsl.patterns import Operands, Pattern
from prover.folders.dsl.shapes import Dim
from prover.folders.dsl.symbols import Number, Truth
from prover.folders.dsl.types import COMMON_TYPES, TENSOR, Type, known_type
from prover.folders.match.matching import placements
from prover.ir.choices import DeadEnd
from prover.ir.types import Type as IrType
from prover.ir.types import VectorType

T = TypeVar("T")


@dataclass(frozen=True)
class Wanted:
    """What its user asks of a value. None leaves a part open."""

    element: Type | None = None
    rank: int | None = None
    # None for a scalar.
    family: IrType | None = TENSOR
    # A free value that turns out to be the result of the op that is drawn.
    node: Node | None = None


class Supply(ABC):
    """It makes all of its choices before the path is asked anything, so they can be listed without a solver."""

    def __init__(self, path: Path, bounds: Bounds) -> None:
        self.path, self.bounds = path, bounds
        # The least bounds that have the structure.
        self.extent = Bounds(0, 0, simple=True)
        self.assumed: list[Truth] = []

    @abstractmethod
    def operand(self, pattern: Pattern, wanted: Wanted) -> Node: ...

    @abstractmethod
    def body(self, types: Sequence[Type], result_types: Sequence[Type], loop_count: int | None) -> OpaqueBody: ...

    def pick(self, options: Sequence[T]) -> T:
        return self.path.choices.pick(options)

    def reach(self, rank: int = 0, inputs: int = 0, simple: bool = True) -> None:
        self.extent = Bounds(max(rank, self.extent.rank), max(inputs, self.extent.inputs), simple & self.extent.simple)
        if not self.bounds.covers(self.extent):
            raise DeadEnd

    def rank(self, least: int = 0) -> int:
        self.reach(rank := self.pick(range(least, self.bounds.rank + 1)))
        return rank

    def element(self) -> Type:
        return Type(self.path.number("element"))

    def settled(self, element: Type) -> Type:
        """For an op that computes."""
        if element._code.constant is not None:
            return element
        self.path.note_arithmetic(type_ := known_type(self.pick(COMMON_TYPES)))
        self.assumed.append(element == type_)
        return type_

    def dim(self, family: IrType) -> Dim:
        if not isinstance(family, VectorType):
            return Dim(self.path.flag("static"), self.path.number("size"))
        size = self.path.number("size")
        self.assumed.append(Number(size) >= 1)
        return Dim(logic.TRUE, size)

    def index(self, role: Role, may_be_static: bool) -> Index:
        path = self.path
        index = Index(path.flag("static") if may_be_static else logic.FALSE, path.number(role), path.flag("rare"))
        index._is_new, index._reveal = False, lambda pattern: None
        if not may_be_static:
            index._is_poison = logic.all_of(path.flag("rare"), logic.negate(index._constant))
        return index

    def placed(self, listed: Operands) -> list[Pattern]:
        """A pattern for each operand of one field."""
        named = count = len(listed.patterns)
        if listed.has_others:
            count = self.pick(range(named, max(named, self.bounds.inputs) + 1))
            self.reach(inputs=count * (count > named))
        return list(self.pick(list(placements(listed, count))))
