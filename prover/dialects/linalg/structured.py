"""`linalg.generic`, and every named op that has indexing maps and a body."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import Annotated, Any, ClassVar

from prover.dialects.linalg import indexing, named
from prover.ir import affine, codecs
from prover.ir.choices import DeadEnd, projections
from prover.ir.description import Attribute, Computed, Effect, NotModelledError, Region, Variadic, describes
from prover.ir.graph import with_regions
from prover.ir.ops import Attributes, Block, Op, Opaque, Operands, Value
from prover.ir.sizes import (
    Axis,
    CannotEditError,
    Drawer,
    Mirror,
    Narrowing,
    Reach,
    Rule,
    Same,
    Sized,
    each_dim,
    rank,
    renumbered,
    with_twins,
)
from prover.ir.types import ScalarType, element_type, static_shape

GENERIC = "linalg.generic"
_MAPS = codecs.list_of(codecs.AFFINE_MAP)
_ITERATORS = codecs.list_of(codecs.keyword("#linalg.iterator_type<{}>"))
# These have no `operandSegmentSizes`, and their verifiers want a size to be static in all operands or in none.
_WITHOUT_SEGMENTS = ("linalg.transpose", "linalg.broadcast", "linalg.reduce", "linalg.map")
# MLIR builds a named op's indexing maps and body from these.
_BEHIND_MAPS_AND_BODY = ("strides", "dilations", "cast", "kind")
# These reduce the same loops whatever their `indexing_maps` are, so an output map may leave out a parallel one.
_FIXED_REDUCTIONS: dict[str, set[int]] = {
    "linalg.elementwise": set(),
    "linalg.matmul": {2},
    "linalg.batch_matmul": {3},
    "linalg.batch_reduce_matmul": {0, 3},
}


def _indexing_maps(form: Opaque) -> tuple[affine.AffineMap, ...]:
    text = form.implied.get("indexing_maps") or form.properties.get("indexing_maps")
    if not text or len(form.regions) != 1 or not (maps := _MAPS.parse(text)):
        raise NotModelledError(f"{form.name} is not modelled")
    if any(map_.symbol_count for map_ in maps):
        raise NotModelledError(f"a {form.name} whose loops do not follow from its operands is not modelled")
    return tuple(maps)


class _Maps(Computed):
    def write(self, content: tuple[affine.Map, ...], op: "Structured", form: Opaque) -> Attributes:
        if op.name == "linalg.transpose":
            order = sorted(range(op.loop_count), key=lambda dim: min(affine.positions(content[0][dim])))
            return {"permutation": codecs.INTEGERS.print(order)}
        if op.name in ("linalg.broadcast", "linalg.reduce"):
            narrow = affine.positions(*min(content, key=len))
            dims = [at for at in range(op.loop_count) if at not in narrow]
            written = codecs.INTEGERS.parse(op.properties.get("dimensions", "array<i64>"))
            return {"dimensions": codecs.INTEGERS.print(written if sorted(written) == dims else dims)}
        if op.name != GENERIC and "indexing_maps" not in op.properties:
            return {}
        return {"indexing_maps": _MAPS.print([affine.AffineMap(op.loop_count, 0, map_) for map_ in content])}


class _Iterators(Computed):
    def write(self, content: object, op: "Structured", form: Opaque) -> Attributes:
        kinds = ["reduction" if loop in op.reductions else "parallel" for loop in range(op.loop_count)]
        return {"iterator_types": _ITERATORS.print(kinds)} if op.name == GENERIC else {}


def _marked_reductions(form: Opaque) -> frozenset[int] | None:
    if form.name == GENERIC:
        kinds = _ITERATORS.parse(form.properties["iterator_types"])
        return frozenset(at for at, kind in enumerate(kinds) if kind != "parallel")
    if (fixed := _FIXED_REDUCTIONS.get(form.name)) is None:
        return None
    output = _indexing_maps(form)[-1]
    return None if fixed == set(range(output.dim_count)) - affine.positions(*output.results) else frozenset(fixed)


def _output_count(form: Opaque) -> int:
    return len(form.operands) // 2 if form.name == "linalg.reduce" else 1


@describes(
    GENERIC,
    "linalg.*",
    ignored=("library_call", "doc", *_BEHIND_MAPS_AND_BODY),
    has_segments=lambda op: op.name not in _WITHOUT_SEGMENTS,
)
class Structured(Sized):
    inputs: Annotated[Operands, Variadic(Effect.READS)]
    outputs: Annotated[Operands, Variadic(Effect.READS | Effect.WRITES, _output_count)]
    maps: Annotated[
        tuple[affine.Map, ...],
        _Maps(
            lambda form: tuple(map_.results for map_ in _indexing_maps(form)),
            names=["indexing_maps", "permutation", "dimensions"],
        ),
    ]
    loop_count: Annotated[int, Computed(lambda form: _indexing_maps(form)[0].dim_count)]
    body: Annotated[Block, Region("linalg.yield")]
    # The loops that `iterator_types` marks as reductions. By default, those that index no output.
    marked_reductions: Annotated[frozenset[int] | None, _Iterators(_marked_reductions, names=["iterator_types"])] = None

    never_drawn: ClassVar = "the operands of a named linalg op have one element type, and its maps are the default ones"

    @property
    def reductions(self) -> frozenset[int]:
        if self.marked_reductions is not None:
            return self.marked_reductions
        written = affine.positions(*(expr for map_ in self.maps[len(self.inputs) :] for expr in map_))
        return frozenset(range(self.loop_count)) - written

    def generalized(self) -> "Structured":
        return replace(self, name=GENERIC, properties={}, attributes={})

    def why_unmodelled(self) -> str | None:
        exprs = [expr for map_ in self.maps for expr in map_]
        bounded = {expr.number for expr in exprs if isinstance(expr, affine.Position)}
        ranks = [len(static_shape(operand.type)) for operand in self.reads]
        if (
            bounded != set(range(self.loop_count))
            or len(self.body.arguments) != len(ranks)
            or list(map(len, self.maps)) != ranks
        ):
            return f"a {self.name} whose loops do not follow from its operands is not modelled"
        if not self.outputs or not all(isinstance(argument.type, ScalarType) for argument in self.body.arguments):
            return f"{self.name} is not modelled without an output, or with a body that takes vectors"
        if any(not isinstance(by, int) or by < 1 for by in affine.divisors(*exprs)):
            return "an indexing map that divides by other than a positive constant"
        return None

    def accesses(self) -> list[tuple[Axis, affine.Expr]]:
        operands = zip(self.reads, self.maps, strict=True)
        return [(Axis(operand, dim), expr) for operand, map_ in operands for dim, expr in enumerate(map_)]

    def loop_axes(self) -> list[list[Axis]]:
        """For each loop, the dims that it indexes on its own."""
        accesses = self.accesses()
        return [[axis for axis, expr in accesses if expr == affine.Position(at)] for at in range(self.loop_count)]

    def size_rules(self) -> Iterator[Rule]:
        loops = self.loop_axes()
        yield from ((Mirror if self.name in _WITHOUT_SEGMENTS else Same)(*axes) for axes in loops)
        for axis, expr in self.accesses():
            if not isinstance(expr, affine.Position):
                yield Reach(axis, expr, [axes[0] for axes in loops])
        for output, result in zip(self.outputs, self.results, strict=False):
            yield from each_dim(Mirror, output, result)

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        if drawer.name != GENERIC:
            return cls._draw_named(drawer)
        first = drawer.tensor("inputs")
        element = element_type(first.type)
        (*read, written), count = indexing.draw_maps(drawer, rank(first))
        inputs = (first, *(drawer.tensor("inputs", element, len(map_)) for map_ in read[1:]))
        output = drawer.tensor("outputs", element, len(written))
        body = drawer.body([element] * (len(inputs) + 1), element, count, reduces=len(written) < count)
        return drawer.op(cls, [output.type], inputs, (output,), (*read, written), count, body)

    @classmethod
    def _draw_named(cls, drawer: Drawer) -> Op:
        name = drawer.name
        if name not in named.NAMES:
            raise DeadEnd
        if name == "linalg.fill":
            output = drawer.tensor("outputs")
            inputs = [drawer.scalar("inputs", element_type(output.type))]
            maps = named.named_maps(name, rank(output))
        else:
            fixed = named.named_maps(name, 0) if name in named.CONTRACTIONS else None
            first = drawer.tensor("inputs", rank=len(fixed[0]) if fixed else None)
            maps, element = fixed or _draw_maps_by_rank(drawer, rank(first)), element_type(first.type)
            inputs = [first, *(drawer.tensor("inputs", element, len(map_)) for map_ in maps[1:-1])]
            output = drawer.tensor("outputs", element, len(maps[-1]))
        count = len(affine.positions(*(expr for map_ in maps for expr in map_)))
        body = named.named_body(name, element_type(output.type))
        return drawer.op(cls, [output.type], tuple(inputs), (output,), maps, count, body)

    def without_dims(self, edit: Narrowing) -> dict[str, Any]:
        lost = {at for at, axes in enumerate(self.loop_axes()) if any(dim in edit.lost(v) for v, dim in axes)}

        def moved(loop: int) -> affine.Expr:
            return 0 if loop in lost else affine.Position(*renumbered([loop], lost))

        def with_indices_moved(block: Block) -> Block:
            ops = []
            for op in block.ops:
                if not isinstance(op, LoopIndex):
                    ops.append(op if isinstance(op, Structured) else with_regions(op, with_indices_moved))
                elif op.loop in lost:
                    edit.replace(op.results[0], edit.index(0))
                else:
                    ops.append(replace(op, loop=renumbered([op.loop], lost)[0]))
            return replace(block, ops=tuple(ops))

        maps = tuple(
            tuple(affine.substituted(expr, moved) for dim, expr in enumerate(map_) if dim not in edit.lost(operand))
            for operand, map_ in zip(self.reads, self.maps, strict=True)
        )
        if self.name == "linalg.transpose" and not maps[0]:
            # MLIR takes the largest entry of the empty permutation, and allocates that much.
            raise CannotEditError
        return {
            "maps": maps,
            "loop_count": self.loop_count - len(lost),
            "body": with_indices_moved(self.body),
            "marked_reductions": frozenset(renumbered(sorted(self.reductions), lost)),
        }

    def with_twin_dims(self, twinned: Callable[[Value], set[int]]) -> dict[str, Any]:
        loops = {at for at, axes in enumerate(self.loop_axes()) if any(dim in twinned(v) for v, dim in axes)}

        def exprs(expr: affine.Expr, has_twin: bool) -> affine.Map:
            if isinstance(expr, affine.Position):
                return indexing.projection(with_twins([expr.number], loops))
            return (*[0] * has_twin, affine.substituted(expr, lambda at: affine.Position(with_twins([at], loops)[-1])))

        maps = tuple(
            tuple(new for dim, expr in enumerate(map_) for new in exprs(expr, dim in twinned(operand)))
            for operand, map_ in zip(self.reads, self.maps, strict=True)
        )
        ops = (
            replace(op, loop=with_twins([op.loop], loops)[-1]) if isinstance(op, LoopIndex) else op
            for op in self.body.ops
        )
        return {
            "maps": maps,
            "loop_count": self.loop_count + len(loops),
            "body": replace(self.body, ops=tuple(ops)),
            "marked_reductions": frozenset(with_twins(sorted(self.reductions), loops)),
        }


def moving(source: Value, output: Value, maps: tuple[affine.Map, affine.Map]) -> tuple[Any, ...]:
    """The fields of a fill, a transpose or a broadcast, whose body yields its input."""
    arguments = (Value(element_type(source.type)), Value(element_type(output.type)))
    return (source,), (output,), maps, len(maps[1]), Block(arguments, (), arguments[:1])


def _draw_maps_by_rank(drawer: Drawer, source_rank: int) -> tuple[affine.Map, ...]:
    """A transpose or a broadcast that does nothing is valid, but rare."""
    if drawer.name == "linalg.transpose":
        # One of rank 0 crashes MLIR.
        orders = projections(source_rank, source_rank) if source_rank else []
        return indexing.transpose_maps(drawer.pick(orders, [6, *[0] * (len(orders) - 1)]))
    if drawer.name != "linalg.broadcast":
        return named.named_maps(drawer.name, source_rank)
    ranks = range(source_rank, drawer.max_rank + 1)
    count = drawer.pick(ranks, [6, *range(0, 2 * len(ranks) - 2, 2)])
    return indexing.broadcast_maps(count, drawer.pick(list(combinations(range(count), count - source_rank))))


@describes("linalg.index")
class LoopIndex(Op):
    loop: Annotated[int, Attribute("dim", codecs.INTEGER)]

    @property
    def is_total(self) -> bool:
        return True
