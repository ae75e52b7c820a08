"""How the sizes of an op belong together, and how to draw an instance of it.

Each op states this once, as data. The shrinker keeps the rules while it makes sizes smaller and takes dims away, a
hunt fills a drawn op with numbers that obey them, and an audit reads them on symbols.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

from prover.ir import affine
from prover.ir.choices import DeadEnd
from prover.ir.ops import Block, Op, Operands, Value
from prover.ir.types import ScalarType, Type, static_shape

T = TypeVar("T")


class Axis(NamedTuple):
    value: Value
    dim: int


class Entry(NamedTuple):
    """An entry of a list in one of the op's fields, such as an offset; or an argument of one of its regions."""

    field: str
    at: int


Slot = Axis | Entry | int


class Rule:
    """A relation between sizes. Each slot is a dim of a value, an entry of the op, or a fixed number."""

    def __init__(self, *slots: Slot) -> None:
        self.slots = slots


class Along(Rule):
    """The slots stand for one dim, whatever their sizes: if one goes, all do."""


class Same(Along):
    """One size at run time. Some of the slots may be static and others dynamic."""


class Mirror(Same):
    """One size, static in all of the slots or in none."""


class Stretch(Along):
    """The first slot is 1, or the size of the second."""


class Sum(Along):
    """The first slot is the sum of the others. Where they are all static, so is it."""


class Inside(Along):
    """An extent, and the offset, size and stride of a slice within it."""


class Tiles(Along):
    """A size, the number of tiles that cover it, and the size of a tile."""


class WholeTiles(Tiles):
    """The last tile is not a partial one."""


class Product(Rule):
    """The first slot is the product of the others, and static exactly when they all are."""


class Static(Rule):
    """None of the slots may be dynamic."""


class Literals(Static):
    """Entries that MLIR holds as attributes. Their op has a meaning for any value of them."""


class SameCount(Rule):
    """Two values have as many elements."""

    def __init__(self, *values: Value) -> None:
        self.values = values
        super().__init__(*(axis for value in values for axis in axes(value)))


class Lists(Rule):
    """The elements of a tensor are the sizes of the slots."""

    def __init__(self, value: Value, *slots: Slot) -> None:
        self.value = value
        super().__init__(*slots)


class Reach(Rule):
    """The first slot has room for an affine expression of loops. The others are the sizes of those loops."""

    def __init__(self, extent: Slot, expr: affine.Expr, loops: Sequence[Slot]) -> None:
        self.expr = expr
        super().__init__(extent, *loops)


def rank(value: Value) -> int:
    return len(static_shape(value.type))


def axes(value: Value) -> list[Axis]:
    return [Axis(value, dim) for dim in range(rank(value))]


def each_dim(kind: type[Rule], *columns: Value | str) -> Iterator[Rule]:
    """One rule for each dim of the shaped values. A name stands for a field with an entry for each dim."""
    shaped = [column for column in columns if isinstance(column, str) or rank(column)]
    for dim in range(min((rank(column) for column in shaped if isinstance(column, Value)), default=0)):
        yield kind(*(Entry(column, dim) if isinstance(column, str) else Axis(column, dim) for column in shaped))


def renumbered(dims: Sequence[int], lost: set[int]) -> tuple[int, ...]:
    """What the dims are called once the lost ones are gone."""
    return tuple(dim - sum(gone < dim for gone in lost) for dim in dims if dim not in lost)


def with_twins(dims: Sequence[int], twinned: set[int]) -> tuple[int, ...]:
    """What the dims are called once some have a twin in front, each after its twin."""
    moved = [(dim + sum(twin <= dim for twin in twinned), dim in twinned) for dim in dims]
    return tuple(new for dim, has_twin in moved for new in range(dim - has_twin, dim + 1))


class Drawer(Protocol):
    """Gives an op's `draw` its choices and its parts. Each size is left open, for the op's rules to fill in."""

    # Of the op to draw.
    name: str
    max_rank: int

    def pick(self, options: Sequence[T], costs: Sequence[int] = ()) -> T:
        """A hunt tries cheap options first, and an audit tries all. With no option, the draw is given up."""

    def tensor(self, field: str, element: ScalarType | None = None, rank: int | None = None) -> Value:
        """A shaped operand, all of whose dims are dynamic. The first one that is asked for is the op's main operand."""

    def scalar(self, field: str, type_: ScalarType) -> Value: ...

    def element(self) -> ScalarType:
        """An element type, for an op that has no operand to take it from."""

    def entries(self, count: int) -> Operands:
        """Offsets, sizes and the like. In a `Mixed` field each may become a literal."""

    def body(
        self, arguments: Sequence[ScalarType], result: ScalarType, loop_count: int = 0, reduces: bool = False
    ) -> Block:
        """A region that computes one element. With loops, it is a linalg body, whose last argument is `outs`."""

    def op(self, op_class: type[Op], results: Sequence[Type], *contents: Any) -> Op: ...


class Narrowing(Protocol):
    """An edit that takes dims away, as an op sees it."""

    def lost(self, value: Value) -> set[int]: ...

    def constant(self, value: Value) -> int | None: ...

    def index(self, number: int) -> Value:
        """A constant that the whole function can use."""

    def replace(self, old: Value, new: Value) -> None: ...


class CannotEditError(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Sized(Op):
    """An op with shaped operands or results."""

    # False if `draw` gives only some of the op's structures, which is enough for a hunt but not for an audit.
    draws_all: ClassVar[bool] = True
    # The operand fields that may be either shaped or a scalar.
    may_be_scalar: ClassVar[tuple[str, ...]] = ()

    def size_rules(self) -> Iterator[Rule]:
        return iter(())

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        """One structure for the op: its ranks, groups, maps and the like."""
        raise DeadEnd

    def without_dims(self, edit: Narrowing) -> dict[str, Any]:
        """The new content of fields that name dims by number. Entries that the rules tie to a lost dim go anyway."""
        return {}

    def with_twin_dims(self, twinned: Callable[[Value], set[int]]) -> dict[str, Any]:
        """The reverse of `without_dims`: each dim that is named gets a unit dim in front of it."""
        if type(self).without_dims is not Sized.without_dims:
            raise CannotEditError
        return {}

    def resized(self) -> Op:
        """The op after an edit has changed its types, for one whose fields must then follow."""
        return self
