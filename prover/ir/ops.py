"""The modelled ops. Each holds exactly what its meaning depends on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

from prover.ir import affine, catalog
from prover.ir.floats import Rounding
from prover.ir.types import TensorType, Type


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
        if any(isinstance(result.type, TensorType) for result in self.results):
            return False
        if isinstance(self, Elementwise):
            return self.kind not in catalog.PARTIAL
        if isinstance(self, AffineApply):
            return all(isinstance(by, int) and by > 0 for by in affine.divisors(*self.map))
        return isinstance(self, Constant | Poison | LoopIndex)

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


@dataclass(frozen=True, eq=False)
class Constant(Op):
    elements: tuple[int, ...]  # Row-major; a single one for a splat.


@dataclass(frozen=True, eq=False)
class Poison(Op):
    pass


@dataclass(frozen=True, eq=False)
class Elementwise(Op):
    """An op of `arith`, `math` or `index`, on scalars or on each element of tensors."""

    kind: str
    operands: Operands
    flags: frozenset[str] = frozenset()
    predicate: str = ""
    rounding: Rounding = "to_nearest_even"


@dataclass(frozen=True, eq=False)
class AffineApply(Op):
    """`affine.apply`, `min` or `max`."""

    map: affine.Map
    operands: Operands
    dim_count: int


@dataclass(frozen=True, eq=False)
class Linearize(Op):
    indices: Operands
    basis: Mixed
    disjoint: bool


@dataclass(frozen=True, eq=False)
class Delinearize(Op):
    index: Value
    basis: Mixed


@dataclass(frozen=True, eq=False)
class Expand(Op):
    source: Value
    groups: Groups
    sizes: Mixed


@dataclass(frozen=True, eq=False)
class Collapse(Op):
    source: Value
    groups: Groups


@dataclass(frozen=True, eq=False)
class Reshape(Op):
    source: Value
    shape: Value


@dataclass(frozen=True, eq=False)
class Cast(Op):
    source: Value


@dataclass(frozen=True, eq=False)
class Dim(Op):
    source: Value
    index: Value


@dataclass(frozen=True, eq=False)
class Rank(Op):
    source: Value


@dataclass(frozen=True, eq=False)
class Empty(Op):
    sizes: Mixed


@dataclass(frozen=True, eq=False)
class Splat(Op):
    element: Value
    sizes: Mixed


@dataclass(frozen=True, eq=False)
class FromElements(Op):
    elements: Operands


@dataclass(frozen=True, eq=False)
class Generate(Op):
    sizes: Mixed
    body: Block


@dataclass(frozen=True, eq=False)
class Extract(Op):
    source: Value
    indices: Operands


@dataclass(frozen=True, eq=False)
class Insert(Op):
    element: Value
    dest: Value
    indices: Operands


@dataclass(frozen=True, eq=False)
class Slice(Op):
    source: Value
    offsets: Mixed
    sizes: Mixed
    strides: Mixed

    def kept_dims(self, shape: tuple[int | None, ...]) -> list[int]:
        """The dims that a rank-reduced `shape` keeps. Where several unit dims could go, the elements are the same."""
        kept: list[int] = []
        for dim, size in enumerate(self.sizes):
            if len(kept) < len(shape) and shape[len(kept)] == (size if isinstance(size, int) else None):
                kept.append(dim)
            elif size != 1:
                break
        else:
            if len(kept) == len(shape):
                return kept
        raise UnsupportedError(f"a {self.name} whose type does not follow its sizes", self.location)


@dataclass(frozen=True, eq=False)
class ExtractSlice(Slice):
    pass


@dataclass(frozen=True, eq=False)
class InsertSlice(Slice):
    dest: Value


@dataclass(frozen=True, eq=False)
class Pad(Op):
    source: Value
    low: Mixed
    high: Mixed
    body: Block


@dataclass(frozen=True, eq=False)
class Concat(Op):
    dim: int
    sources: Operands


@dataclass(frozen=True, eq=False)
class Tiling(Op):
    source: Value
    dest: Value
    tiled_dims: tuple[int, ...]
    tiles: Mixed
    outer_order: tuple[int, ...]  # Outer dim i of the packed tensor stands for dim outer_order[i] of the plain one.


@dataclass(frozen=True, eq=False)
class Pack(Tiling):
    padding: Value | None


@dataclass(frozen=True, eq=False)
class Unpack(Tiling):
    pass


@dataclass(frozen=True, eq=False)
class Structured(Op):
    """`linalg.generic`, and every named op that MLIR describes by indexing maps and a body."""

    inputs: Operands
    outputs: Operands
    maps: tuple[affine.Map, ...]
    loop_count: int
    body: Block


@dataclass(frozen=True, eq=False)
class LoopIndex(Op):
    loop: int


@dataclass(frozen=True, eq=False)
class If(Op):
    condition: Value
    then: Block
    otherwise: Block
