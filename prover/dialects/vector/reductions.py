"""Ops that combine lanes with an accumulator."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from typing import Annotated, Any

from prover.dialects.arith import kinds
from prover.dialects.arith.elementwise import build_arith
from prover.dialects.arith.kinds import FASTMATH_FLAGS
from prover.dialects.vector.combining import StepBuilder, combiner, neutral
from prover.dialects.vector.shapes import remapped, vector_shape
from prover.ir import affine, codecs, syntax
from prover.ir.description import Attribute, describes
from prover.ir.graph import Builder
from prover.ir.ops import Block, Op, Value
from prover.ir.sizes import Axis, Drawer, Mirror, Narrowing, Rule, Sized, axes, each_dim, rank, renumbered, with_twins
from prover.ir.types import ScalarType, VectorType, element_type

Loops = tuple[int, ...]

_KIND = codecs.keyword("#vector.kind<{}>")
_ITERATORS = codecs.list_of(codecs.keyword("#vector.iterator_type<{}>"))
_FASTMATH = codecs.Codec(
    lambda text: FASTMATH_FLAGS if "<fast>" in text else frozenset(syntax.entries(text)) - {"none"},
    lambda flags: f"#arith.fastmath<{','.join(sorted(flags)) or 'none'}>",
)
Kind = Annotated[str, Attribute("kind", _KIND)]
KindOrAdd = Annotated[str, Attribute("kind", _KIND, "add")]
Flags = Annotated[frozenset[str], Attribute("fastmath", _FASTMATH, frozenset())]


@dataclass(frozen=True)
class Nest:
    """Loops of fixed sizes. Each lane of the result runs `step` over the loops that do not index it, in order."""

    sizes: tuple[int, ...]
    # Each with the loops that index it.
    inputs: tuple[tuple[Value, Loops], ...]
    kept: Loops
    # The accumulator, the bits of a neutral element, or None for poison.
    start: Value | int | None
    step: Block

    @property
    def reduced(self) -> Loops:
        return tuple(loop for loop in range(len(self.sizes)) if loop not in self.kept)


def _why_not_combined(op: Op, kind: str) -> str | None:
    type_ = element_type(op.results[0].type)
    return None if combiner(kind, type_) else f"{op.name} with <{kind}> on {type_} is not modelled"


class Accumulating(Sized):
    @cached_property
    def nest(self) -> Nest:
        raise NotImplementedError

    @property
    def element(self) -> ScalarType:
        return element_type(self.results[0].type)

    def loop_axes(self) -> list[list[Axis]]:
        """For each loop, the dims that it indexes."""
        nest = self.nest
        accesses = [
            *nest.inputs,
            *((value, nest.kept) for value in (nest.start, *self.results) if isinstance(value, Value)),
        ]
        return [
            [Axis(value, loops.index(loop)) for value, loops in accesses if loop in loops]
            for loop in sorted({loop for _, loops in accesses for loop in loops})
        ]

    def size_rules(self) -> Iterator[Rule]:
        return (Mirror(*alike) for alike in self.loop_axes())

    def _reducing(self, source: Value, dims: Loops, start: Value | int, kind: str, flags: frozenset[str]) -> Nest:
        sizes, builder = vector_shape(source.type), StepBuilder(self, self.element)
        loops = tuple(range(rank(source)))
        step = builder.accumulated(kind, builder.lane(self.element), flags)
        return Nest(sizes, ((source, loops),), tuple(loop for loop in loops if loop not in dims), start, step)


@dataclass(frozen=True, eq=False)
class MaskedAccumulation(Op):
    """Skips the iterations at which the mask is off."""

    nest: Nest
    mask: Value


@describes("vector.reduction")
class Reduction(Accumulating):
    source: Value
    acc: Value | None
    kind: Kind
    flags: Flags = frozenset()

    @cached_property
    def nest(self) -> Nest:
        start = self.acc or neutral(self.kind, self.element, self.flags)
        return self._reducing(self.source, (0,), start, self.kind, self.flags)

    def why_unmodelled(self) -> str | None:
        return _why_not_combined(self, self.kind)


@describes("vector.multi_reduction")
class MultiReduction(Accumulating):
    source: Value
    acc: Value
    kind: Kind
    dims: Annotated[Loops, Attribute("reduction_dims", codecs.INTEGERS)]

    draws_all = False

    @cached_property
    def nest(self) -> Nest:
        return self._reducing(self.source, self.dims, self.acc, self.kind, frozenset())

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        element, kept = element_type(source.type), drawer.pick(range(rank(source)))
        dims = drawer.pick(list(combinations(range(rank(source)), rank(source) - kept)))
        acc = drawer.tensor("acc", element, kept) if kept else drawer.scalar("acc", element)
        return drawer.op(cls, [acc.type], source, acc, "add", dims)

    def without_dims(self, edit: Narrowing) -> dict[str, Any]:
        return {"dims": renumbered(self.dims, edit.lost(self.source))}

    def with_twin_dims(self, twinned: Callable[[Value], set[int]]) -> dict[str, Any]:
        return {"dims": with_twins(self.dims, twinned(self.source))}

    def why_unmodelled(self) -> str | None:
        if not self.dims:
            return f"a {self.name} of no dims is not modelled: MLIR folds it to its source, without the accumulator"
        if len(set(self.dims) & set(range(len(vector_shape(self.source.type))))) != len(self.dims):
            return f"a {self.name} of a dim that is repeated or does not exist is not modelled"
        return _why_not_combined(self, self.kind)


@describes("vector.contract")
class Contract(Accumulating):
    lhs: Value
    rhs: Value
    acc: Value
    maps: Annotated[tuple[affine.AffineMap, ...], Attribute("indexing_maps", codecs.list_of(codecs.AFFINE_MAP))]
    iterators: Annotated[tuple[str, ...], Attribute("iterator_types", _ITERATORS)]
    kind: KindOrAdd = "add"

    @cached_property
    def _loops(self) -> list[Loops]:
        return [tuple(at.number for at in map_.results if isinstance(at, affine.Position)) for map_ in self.maps]

    @cached_property
    def _loop_sizes(self) -> list[tuple[int, int]]:
        operands = zip(self._loops, (self.lhs, self.rhs, self.acc), strict=True)
        return sorted({pair for loops, value in operands for pair in zip(loops, vector_shape(value.type), strict=True)})

    @cached_property
    def nest(self) -> Nest:
        # MLIR's lowerings add the products in different orders, with and without fma.
        flags = frozenset(("reassoc", "contract") if self.kind in ("add", "mul") else ())
        builder = StepBuilder(self, self.element)
        lhs, rhs = (builder.lane(element_type(value.type)) for value in (self.lhs, self.rhs))
        step = builder.accumulated(self.kind, builder.combine("mul", lhs, rhs, flags), flags)
        inputs = (self.lhs, self._loops[0]), (self.rhs, self._loops[1])
        return Nest(tuple(size for _, size in self._loop_sizes), inputs, self._loops[2], self.acc, step)

    def as_lowerable_ops(self) -> Block | None:
        """MLIR lowers only some contractions that widen their operands."""
        builder = Builder(self.location)
        kind: kinds.Kind = "extf" if self.element.kind == "float" else "extsi"

        def widened(value: Value) -> Value:
            wide = VectorType(vector_shape(value.type), self.element)
            return value if value.type == wide else build_arith(builder, kind, wide, value)

        wide = replace(self, lhs=widened(self.lhs), rhs=widened(self.rhs))
        return Block((), (*builder.ops, wide), self.results) if builder.ops else None

    def without_dims(self, edit: Narrowing) -> dict[str, Any]:
        lost = self._loops_of(edit.lost)
        return self._with_loops(
            [int(loop not in lost) for loop in range(len(self.iterators))], partial(renumbered, lost=lost)
        )

    def with_twin_dims(self, twinned: Callable[[Value], set[int]]) -> dict[str, Any]:
        twins = self._loops_of(twinned)
        return self._with_loops(
            [1 + (loop in twins) for loop in range(len(self.iterators))], partial(with_twins, twinned=twins)
        )

    def _loops_of(self, dims: Callable[[Value], set[int]]) -> set[int]:
        return {loop for loop, ((value, dim), *_) in enumerate(self.loop_axes()) if dim in dims(value)}

    def _with_loops(self, copies: list[int], names: Callable[[list[int]], Loops]) -> dict[str, Any]:
        iterators = tuple(kind for kind, count in zip(self.iterators, copies, strict=True) for _ in range(count))
        return {
            "maps": tuple(remapped(map_.results, len(iterators), names) for map_ in self.maps),
            "iterators": iterators,
        }

    def why_unmodelled(self) -> str | None:
        for type_ in (element_type(value.type) for value in (self.lhs, self.rhs)):
            if type_ != self.element and (type_.kind != self.element.kind or type_.width >= self.element.width):
                return f"a {self.name} of {type_} into {self.element} is not modelled"
        parallel = [loop for loop, iterator in enumerate(self.iterators) if iterator == "parallel"]
        if (
            list(map(len, self._loops)) != [len(vector_shape(value.type)) for value in self.reads]
            or [loop for loop, _ in self._loop_sizes] != list(range(len(self.iterators)))
            or sorted(self._loops[2]) != parallel
        ):
            return f"a {self.name} whose maps, iterators and sizes disagree is not modelled"
        return _why_not_combined(self, self.kind)


def _multiply_add(op: Accumulating, kind: str) -> Block:
    builder = StepBuilder(op, op.element)
    lhs, rhs = builder.lane(op.element), builder.lane(op.element)
    if len(op.reads) == 2:
        return builder.block(builder.combine("mul", lhs, rhs))
    if (kind, op.element.kind) == ("add", "float"):
        return builder.block(builder.apply("fma", [lhs, rhs, builder.arguments[0]]))
    return builder.accumulated(kind, builder.combine("mul", lhs, rhs))


@describes("vector.outerproduct")
class OuterProduct(Accumulating):
    lhs: Value
    rhs: Value
    acc: Value | None
    kind: KindOrAdd = "add"

    @cached_property
    def nest(self) -> Nest:
        sizes = vector_shape(self.results[0].type)
        loops = tuple(range(len(sizes)))
        inputs = (self.lhs, loops[:1]), (self.rhs, loops[1:])
        return Nest(sizes, inputs, loops, self.acc, _multiply_add(self, self.kind))

    def why_unmodelled(self) -> str | None:
        if any(element_type(value.type) != self.element for value in self.reads):
            return f"a {self.name} of several element types is not modelled"
        return _why_not_combined(self, self.kind)


@describes("vector.fma")
class Fma(Accumulating):
    lhs: Value
    rhs: Value
    acc: Value

    @cached_property
    def nest(self) -> Nest:
        sizes = vector_shape(self.acc.type)
        loops = tuple(range(len(sizes)))
        return Nest(sizes, ((self.lhs, loops), (self.rhs, loops)), loops, self.acc, _multiply_add(self, "add"))

    def why_unmodelled(self) -> str | None:
        return _why_not_combined(self, "add")


@describes("vector.scan")
class Scan(Sized):
    source: Value
    initial: Value
    kind: Kind
    dim: Annotated[int, Attribute("reduction_dim", codecs.INTEGER)]
    inclusive: Annotated[bool, Attribute("inclusive", codecs.BOOLEAN)]

    @cached_property
    def step(self) -> Block:
        builder = StepBuilder(self, type_ := element_type(self.source.type))
        return builder.accumulated(self.kind, builder.lane(type_))

    def size_rules(self) -> Iterator[Rule]:
        yield from each_dim(Mirror, self.source, self.results[0])
        others = (axis for axis in axes(self.source) if axis.dim != self.dim)
        yield from map(Mirror, others, axes(self.initial), axes(self.results[1]))

    def without_dims(self, edit: Narrowing) -> dict[str, Any]:
        return {"dim": self.dim - sum(dim < self.dim for dim in edit.lost(self.source))}

    def with_twin_dims(self, twinned: Callable[[Value], set[int]]) -> dict[str, Any]:
        return {"dim": with_twins([self.dim], twinned(self.source))[-1]}

    def why_unmodelled(self) -> str | None:
        if not 0 <= self.dim < len(vector_shape(self.source.type)):
            return f"a {self.name} along a dim that does not exist is not modelled"
        return _why_not_combined(self, self.kind)
