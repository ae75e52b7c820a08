"""Tiled kernels for a hunt: as loops, for passes on loops, or as an op and the transform script that tiles it."""

from collections.abc import Sequence
from dataclasses import replace

from prover.dialects.affine import AffineApply
from prover.dialects.linalg.structured import Structured
from prover.dialects.scf.loops import For
from prover.dialects.scf.parallel import Forall, InParallel, ParallelInsertSlice
from prover.dialects.tensor.slices import ExtractSlice, InsertSlice
from prover.generate.builder import ProgramBuilder
from prover.generate.drawing import Step
from prover.generate.slots import written_size
from prover.ir import affine
from prover.ir.choices import DeadEnd
from prover.ir.graph import Builder
from prover.ir.ops import Block, Mixed, Value
from prover.ir.sizes import Axis
from prover.ir.types import INDEX, with_shape

_MARK = "to_tile"
_HANDLE = "!transform.any_op"
_LOOP_HANDLE = '!transform.op<"scf.for">'
# 0 leaves a loop as it is.
_TILE_SIZES = ((2, 0), (0, 1), (1, 1), (3, 1))
# Of the position, the size of the loop and the size of a tile.
_TILE_LENGTH = affine.parse_map("affine_map<(d0)[s0, s1] -> (s0 - d0, s1)>").results


def script(*lines: str) -> str:
    head = f"transform.named_sequence @__transform_main(%root: {_HANDLE} {{transform.readonly}}) {{"
    return "\n".join(["module attributes {transform.with_named_sequence} {", head, *lines, "transform.yield\n}\n}\n"])


def tiled(build: ProgramBuilder, source: Value) -> Value:
    Step("linalg.generic")(build, source)
    op = build.ops.pop()
    assert isinstance(op, Structured)
    tiles = [build.draw.pick(_TILE_SIZES) for _ in range(op.loop_count)]
    if not any(tiles):
        raise DeadEnd
    # Threads that share a reduction would race.
    is_parallel = all(affine.Position(loop) in op.maps[-1] for loop, tile in enumerate(tiles) if tile)
    if not build.scope.has_scripts:
        tiler = _Tiler(build, op, tiles)
        return tiler.in_threads() if is_parallel and build.draw.maybe() else tiler.in_loops()
    if build.script:
        raise DeadEnd
    build.ops.append(replace(op, attributes={_MARK: "unit"}))
    match = f"%op = transform.structured.match attributes {{{_MARK}}} in %root : ({_HANDLE}) -> {_HANDLE}"
    build.script = script(match, *_schedule(build, tiles, is_parallel))
    return op.results[0]


def _schedule(build: ProgramBuilder, tiles: list[int], is_parallel: bool) -> list[str]:
    threads = ["tile_using_forall %op tile_sizes", "tile_using_forall %op num_threads"] * is_parallel
    how = build.draw.first_or(["tile_using_for %op tile_sizes", "fuse %op tile_sizes", *threads])
    count = 1 if how in threads else sum(map(bool, tiles))
    loops = ", ".join(f"%loop{number}" for number in range(count))
    lines = [
        f"%tiled, {loops} = transform.structured.{how} {tiles} : ({_HANDLE}) -> ({', '.join([_HANDLE] * (count + 1))})"
    ]
    then = {
        "peel": f"%first, %last = transform.loop.peel %loop : ({_LOOP_HANDLE}) -> ({_HANDLE}, {_HANDLE})",
        "unroll": f"transform.loop.unroll %loop {{factor = 2}} : {_LOOP_HANDLE}",
        "coalesce": f"%flat = transform.loop.coalesce %loop : ({_LOOP_HANDLE}) -> {_LOOP_HANDLE}",
    }
    if how not in threads and (step := build.draw.first_or(["", "peel", "unroll", *["coalesce"] * (count > 1)])):
        loop = 0 if step == "coalesce" else build.draw.first_or(range(count))
        lines += [f"%loop = transform.cast %loop{loop} : {_HANDLE} to {_LOOP_HANDLE}", then[step]]
    return lines


class _Tiler:
    def __init__(self, build: ProgramBuilder, op: Structured, tiles: Sequence[int]) -> None:
        self._op, self._build = op, build
        axes: dict[int, Axis] = {}
        for operand, map_ in zip((*op.inputs, *op.outputs), op.maps, strict=True):
            for dim, expr in enumerate(map_):
                if not isinstance(expr, affine.Position):
                    raise DeadEnd
                axes.setdefault(expr.number, Axis(operand, dim))
        sizes = {loop: written_size(axis) for loop, axis in axes.items()}
        self._sizes = {
            loop: build.dim(axes[loop]) if size is None else build.constant(size) for loop, size in sizes.items()
        }
        is_dynamic = build.draw.maybe(cost=2)
        self._tiles = {
            loop: build.argument(INDEX) if is_dynamic else build.constant(tile)
            for loop, tile in enumerate(tiles)
            if tile
        }

    def in_loops(self) -> Value:
        loops = list(self._tiles)[:: self._build.draw.first_or((1, -1)[: len(self._tiles)])]
        return self._nest(self._build, loops, {}, self._op.outputs[0])

    def _nest(self, outer: Builder, loops: list[int], positions: dict[int, Value], whole: Value) -> Value:
        if not loops:
            tile, window = self._tile(outer, positions, whole)
            return outer.value(InsertSlice, whole.type, tile, *window, whole)
        inner, position, carried = Builder(), Value(INDEX), Value(whole.type)
        body = inner.block(
            [position, carried], [self._nest(inner, loops[1:], {**positions, loops[0]: position}, carried)]
        )
        bounds = (self._build.constant(0), self._sizes[loops[0]], self._tiles[loops[0]])
        return outer.value(For, whole.type, *bounds, (whole,), body)

    def in_threads(self) -> Value:
        inner, shared = Builder(), Value(self._op.outputs[0].type)
        positions = {loop: Value(INDEX) for loop in self._tiles}
        tile, window = self._tile(inner, positions, shared)
        writes = Builder()
        writes.op(ParallelInsertSlice, [], tile, *window, shared)
        inner.op(InParallel, [], Block((), tuple(writes.ops), ()))
        bounds = ((0,) * len(positions), tuple(self._sizes[loop] for loop in positions), tuple(self._tiles.values()))
        return self._build.value(
            Forall, shared.type, *bounds, self._op.outputs, inner.block([*positions.values(), shared], [])
        )

    def _tile(self, inner: Builder, positions: dict[int, Value], whole: Value) -> tuple[Value, tuple[Mixed, ...]]:
        """The op on one tile, and where that goes."""
        lengths = self._sizes | {
            loop: inner.value(
                AffineApply, INDEX, _TILE_LENGTH, (at, self._sizes[loop], self._tiles[loop]), 1, name="affine.min"
            )
            for loop, at in positions.items()
        }
        parts, window = [], tuple[Mixed, ...]()
        for operand, map_ in zip((*self._op.inputs, whole), self._op.maps, strict=True):
            loops = [expr.number for expr in map_ if isinstance(expr, affine.Position)]
            window = (
                tuple(positions.get(loop, 0) for loop in loops),
                tuple(map(lengths.__getitem__, loops)),
                (1,) * len(loops),
            )
            parts.append(inner.value(ExtractSlice, with_shape(operand.type, [None] * len(loops)), operand, *window))
        inner.ops.append(
            replace(self._op, results=(Value(parts[-1].type),), inputs=tuple(parts[:-1]), outputs=(parts[-1],))
        )
        return inner.ops[-1].results[0], window
