"""The families of programs that a hunt generates. Each program is a source, a chain of steps, and what it returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from prover.generate import linalg_steps as linalg
from prover.generate import tensor_steps as tensor
from prover.generate.builder import ELEMENT, SIZES, Builder, Scope, Size, Tensor, listed
from prover.generate.enumeration import Costed, Draw, smallest_first
from prover.ir.choices import DeadEnd

Step = Callable[[Builder, Tensor], Tensor]

_STEP_COST = 2
_RESHAPES = (tensor.collapse, tensor.expand)
_SLICES = (tensor.extract_slice, tensor.insert_slice)
_RARER = (tensor.insert_into, tensor.round_trip)


@dataclass(frozen=True)
class Family:
    # Every program has one of these steps.
    core: tuple[Step, ...]
    neighbours: tuple[Step, ...] = ()
    lengths: tuple[int, int] = (1, 3)
    # Whether the source may be other than an argument, and the result other than the last tensor.
    has_varied_ends: bool = True
    sizes: Costed[Size] = SIZES
    # Below this rank no core step is possible, which a search would take for ever to find out.
    least_rank: int = 1

    def programs(self, scope: Scope, seed: int = 0) -> Iterator[tuple[int, str]]:
        """Each program after its size, smallest first."""
        if scope.max_rank < self.least_rank:
            return iter(())
        scope = replace(scope, sizes=self.sizes) if scope.sizes is SIZES else scope
        return smallest_first(lambda draw: self._program(draw, scope), seed)

    def _program(self, draw: Draw, scope: Scope) -> str:
        options = [(step, int(step in self.neighbours or step in _RARER)) for step in (*self.core, *self.neighbours)]
        steps = [draw.pick(options) for _ in range(draw.count(*self.lengths, cost=_STEP_COST))]
        if set(steps).isdisjoint(self.core):
            raise DeadEnd
        build = Builder(draw, scope)
        shape = build.shape()
        tensors = [_source(build, shape) if self.has_varied_ends else build.input(shape)]
        for step in steps:
            tensors.append(step(build, tensors[-1]))
        return build.text(_results(build, tensors) if self.has_varied_ends else [(tensors[-1].name, tensors[-1].type)])


def _source(build: Builder, shape: tuple[Size, ...]) -> Tensor:
    if None in shape or 0 in shape or not build.draw.maybe(cost=2):
        return tensor.destination(build, shape)
    numbers = iter(range(1, 1 << 30))

    def nested(sizes: tuple[Size, ...]) -> str:
        return listed(nested(sizes[1:]) for _ in range(sizes[0] or 0)) if sizes else str(next(numbers))

    is_splat = set(shape) - {1} and build.draw.maybe(cost=0)
    return build.tensor(f"arith.constant dense<{7 if is_splat else nested(shape)}> :", shape)


def _results(build: Builder, tensors: list[Tensor]) -> list[tuple[str, str]]:
    last = tensors[-1]
    kind = build.draw.pick([("tensor", 0), ("dim", 1), ("element", 2), *[("shared", 2)] * (len(tensors) > 2)])
    if kind == "dim":
        dim = build.draw.pick([(dim, 0) for dim, size in enumerate(last.shape) if size is None])
        return [(build.dim(last, dim), "index")]
    if kind == "element":
        if 0 in last.shape:
            raise DeadEnd
        indices = listed(build.argument("index", "at") for _ in last.shape)
        return [(build.value(f"tensor.extract {last.name}{indices} : {last.type}"), ELEMENT)]
    # A second use keeps a producer alive.
    return [(one.name, one.type) for one in (tensors[-2:] if kind == "shared" else [last])]


FAMILIES = {
    "reshape-pairs": Family(
        _RESHAPES, lengths=(2, 2), has_varied_ends=False, sizes=((None, 0), (0, 1), (1, 1), (2, 1), (3, 2), (4, 2))
    ),
    "reshape-chains": Family((*_RESHAPES, tensor.cast), (tensor.reshape,), lengths=(1, 4)),
    "slices": Family((*_SLICES, tensor.insert_into, tensor.round_trip), (*_RESHAPES, tensor.cast)),
    "fusion": Family(
        (linalg.generic,),
        (*_RESHAPES, tensor.cast, tensor.extract_slice, tensor.pad, linalg.transpose, linalg.broadcast, linalg.fill),
        lengths=(2, 3),
    ),
    "unit-dims": Family(
        (linalg.generic,),
        (*_RESHAPES, *_SLICES, tensor.pad),
        lengths=(1, 2),
        sizes=((1, 0), (None, 1), (2, 1), (0, 3), (3, 3), (4, 3)),
    ),
    "pad-concat": Family((tensor.pad, tensor.concat), (*_RESHAPES, *_SLICES, tensor.cast)),
    "pack": Family(
        (linalg.pack, linalg.unpack, linalg.pack_and_unpack),
        (*_RESHAPES, tensor.cast, tensor.pad, tensor.extract_slice, linalg.transpose, linalg.generic),
        least_rank=2,
    ),
}
