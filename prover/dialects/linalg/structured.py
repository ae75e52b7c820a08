"""`linalg.generic`, and every named op that has indexing maps and a body."""

from dataclasses import replace
from typing import Annotated

from prover.ir import affine, codecs
from prover.ir.description import Attribute, Computed, Effect, NotModelledError, Region, Variadic, describes
from prover.ir.ops import Attributes, Block, Op, Opaque, Operands
from prover.ir.types import ScalarType, static_shape

GENERIC = "linalg.generic"
_MAPS = codecs.list_of(codecs.AFFINE_MAP)
_ITERATORS = codecs.list_of(codecs.keyword("#linalg.iterator_type<{}>"))
_WITHOUT_SEGMENTS = ("linalg.transpose", "linalg.broadcast", "linalg.reduce", "linalg.map")
# MLIR builds a named op's indexing maps and body from these.
_BEHIND_MAPS_AND_BODY = ("strides", "dilations", "cast", "kind")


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
    if form.name != GENERIC:
        return None
    return frozenset(
        at for at, kind in enumerate(_ITERATORS.parse(form.properties["iterator_types"])) if kind != "parallel"
    )


def _output_count(form: Opaque) -> int:
    return len(form.operands) // 2 if form.name == "linalg.reduce" else 1


@describes(
    GENERIC,
    "linalg.*",
    ignored=("library_call", "doc", *_BEHIND_MAPS_AND_BODY),
    has_segments=lambda op: op.name not in _WITHOUT_SEGMENTS,
)
class Structured(Op):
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


@describes("linalg.index")
class LoopIndex(Op):
    loop: Annotated[int, Attribute("dim", codecs.INTEGER)]

    @property
    def is_total(self) -> bool:
        return True
