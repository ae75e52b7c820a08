"""The families of programs that a hunt generates. Each program is a source, a chain of steps, and what it returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce

from prover.dialects.arith.constants import Constant
from prover.generate import vector_links, view_links
from prover.generate.builder import ELEMENT, SIZES, ProgramBuilder, Scope
from prover.generate.drawing import Step, drawable_steps
from prover.generate.enumeration import Costed, Draw, smallest_first
from prover.generate.tiling_family import tiled
from prover.ir.choices import DeadEnd
from prover.ir.ops import Value
from prover.ir.types import Shape, Size, TensorType, static_count, static_shape

Link = Callable[[ProgramBuilder, Value], Value]

_STEP_COST = 2


def _chained(*steps: Step) -> Link:
    return lambda build, source: reduce(lambda value, step: step(build, value), steps, source)


def _either(*links: Link) -> Link:
    return lambda build, source: build.draw.first_or(links, cost=0)(build, source)


def _any_op(build: ProgramBuilder, source: Value) -> Value:
    return build.draw.first_or(drawable_steps("tensor", "linalg"), cost=0)(build, source)


_RESHAPES = (Step("tensor.collapse_shape"), Step("tensor.expand_shape"))
_EXTRACT, _INSERT = _SLICES = (Step("tensor.extract_slice"), Step("tensor.insert_slice"))
_INSERT_INTO = replace(_INSERT, field="dest")
_CAST, _PAD, _GENERIC = Step("tensor.cast"), Step("tensor.pad"), Step("linalg.generic")
_PACK, _UNPACK, _TRANSPOSE = Step("linalg.pack"), Step("linalg.unpack"), Step("linalg.transpose")
# A slice that goes back to where it came from, or an insert that is read again.
_ROUND_TRIP = _either(
    _chained(_EXTRACT, replace(_INSERT, echoes=True)), _chained(_INSERT_INTO, replace(_EXTRACT, echoes=True))
)
_RARER = (_INSERT_INTO, _ROUND_TRIP)


def tensor_argument(build: ProgramBuilder, shape: Shape) -> Value:
    return build.argument(TensorType(shape, ELEMENT))


def _any_source(build: ProgramBuilder, shape: Shape) -> Value:
    type_ = TensorType(shape, ELEMENT)
    if None in shape or 0 in shape or not build.draw.maybe(cost=2):
        return build.destination(type_)
    count = static_count(type_)
    return build.value(Constant, type_, (7,) if count > 1 and build.draw.maybe(cost=0) else tuple(range(1, count + 1)))


def last_value(build: ProgramBuilder, values: list[Value]) -> list[Value]:
    return values[-1:]


def _any_results(build: ProgramBuilder, tensors: list[Value]) -> list[Value]:
    last = tensors[-1]
    kind = build.draw.pick([("tensor", 0), ("dim", 1), ("element", 2), *[("shared", 2)] * (len(tensors) > 2)])
    if kind == "dim":
        return [build.dynamic_dim(last)]
    if kind == "element":
        if 0 in static_shape(last.type):
            raise DeadEnd
        return [Step("tensor.extract")(build, last)]
    # A second use keeps a producer alive.
    return tensors[-2:] if kind == "shared" else [last]


@dataclass(frozen=True)
class Family:
    # Every program has one of these steps.
    core: tuple[Link, ...]
    neighbours: tuple[Link, ...] = ()
    lengths: tuple[int, int] = (1, 3)
    source: Callable[[ProgramBuilder, Shape], Value] = _any_source
    # From the source and the value of each step.
    results: Callable[[ProgramBuilder, list[Value]], list[Value]] = _any_results
    sizes: Costed[Size] = SIZES
    # Below this rank no core step is possible, which a search would take for ever to find out.
    least_rank: int = 1

    def programs(self, scope: Scope, seed: int = 0) -> Iterator[tuple[int, str]]:
        """Each program after its size, smallest first, in generic form."""
        if scope.max_rank < self.least_rank:
            return iter(())
        scope = replace(scope, sizes=self.sizes) if scope.sizes is SIZES else scope
        built = smallest_first(lambda draw: self._program(draw, scope), seed)
        return ((size, build.text(results)) for size, (build, results) in built)

    @cached_property
    def _steps(self) -> Costed[Link]:
        return [(step, int(step in self.neighbours or step in _RARER)) for step in (*self.core, *self.neighbours)]

    def _program(self, draw: Draw, scope: Scope) -> tuple[ProgramBuilder, list[Value]]:
        steps = [draw.pick(self._steps) for _ in range(draw.count(*self.lengths, cost=_STEP_COST))]
        if set(steps).isdisjoint(self.core):
            raise DeadEnd
        build = ProgramBuilder(draw, scope)
        values = [self.source(build, tuple(build.size() for _ in range(build.rank())))]
        for step in steps:
            values.append(step(build, values[-1]))
        return build, self.results(build, values)


FAMILIES = {
    "reshape-pairs": Family(
        _RESHAPES,
        lengths=(2, 2),
        source=tensor_argument,
        results=last_value,
        sizes=((None, 0), (0, 1), (1, 1), (2, 1), (3, 2), (4, 2)),
    ),
    "reshape-chains": Family((*_RESHAPES, _CAST), (Step("tensor.reshape"),), lengths=(1, 4)),
    "slices": Family((*_SLICES, *_RARER), (*_RESHAPES, _CAST)),
    "fusion": Family(
        (_GENERIC,),
        (*_RESHAPES, _CAST, _EXTRACT, _PAD, _TRANSPOSE, Step("linalg.broadcast"), Step("linalg.fill")),
        lengths=(2, 3),
    ),
    "unit-dims": Family(
        (_GENERIC,),
        (*_RESHAPES, *_SLICES, _PAD),
        lengths=(1, 2),
        sizes=((1, 0), (None, 1), (2, 1), (0, 3), (3, 3), (4, 3)),
    ),
    "pad-concat": Family((_PAD, Step("tensor.concat")), (*_RESHAPES, *_SLICES, _CAST)),
    "pack": Family(
        (_PACK, _UNPACK, _chained(_PACK, replace(_UNPACK, echoes=True))),
        (*_RESHAPES, _CAST, _PAD, _EXTRACT, _TRANSPOSE, _GENERIC),
        least_rank=2,
    ),
    "views": Family(view_links.LINKS, source=view_links.view_source, results=view_links.view_results),
    "vectors": Family(
        vector_links.LINKS,
        lengths=(2, 3),
        source=vector_links.vector_source,
        results=vector_links.vector_results,
        sizes=((2, 0), (1, 1), (3, 2), (4, 2), (6, 3)),
    ),
    "tiling": Family(
        (tiled,),
        (_GENERIC, Step("linalg.fill"), _PAD, _TRANSPOSE, *_RESHAPES, _EXTRACT),
        lengths=(1, 2),
        sizes=((None, 0), (4, 1), (5, 1), (1, 2), (0, 3)),
    ),
    "any-ops": Family((_any_op,), lengths=(1, 2)),
}
