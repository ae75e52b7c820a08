"""The edits that make tiles smaller, in loops and in the transform script that makes them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from prover.dialects.affine import AffineApply
from prover.dialects.arith.constants import Constant
from prover.dialects.scf.loops import For
from prover.dialects.scf.parallel import Forall, Parallel
from prover.generate.shrink.sizes import Resizing
from prover.ir import affine
from prover.ir.codecs import INTEGERS
from prover.ir.graph import rewritten, with_op_replaced, with_regions
from prover.ir.ops import Block, Op

_TILE_PROPERTIES = ("static_sizes", "static_tile_sizes", "static_num_threads", "tile_sizes")


def smaller_tiles(body: Block) -> Iterator[Callable[[], Block]]:
    """A tile size stands in a step, in the maps that give the last tile its size, and in types. All change at once."""
    constants = {op.results[0]: op.elements[0] for op in body.walk() if isinstance(op, Constant) and op.elements}
    steps = [op.step for op in body.walk() if isinstance(op, For)]
    entries = [*steps, *(step for op in body.walk() if isinstance(op, Forall | Parallel) for step in op.steps)]
    tiles = {entry if isinstance(entry, int) else constants.get(entry, 0) for entry in entries}
    for tile in sorted(tiles, reverse=True):
        yield from (partial(_with_tile, body, tile, smaller) for smaller in (2, 3) if smaller < tile)


def _with_tile(body: Block, old: int, new: int) -> Block:
    def lowered(expr: affine.Expr) -> affine.Expr:
        if isinstance(expr, affine.Binary):
            return replace(expr, left=lowered(expr.left), right=lowered(expr.right))
        return {old: new, -old: -new}.get(expr, expr) if isinstance(expr, int) else expr

    def on_op(op: Op) -> list[Op]:
        if isinstance(op, AffineApply):
            return [replace(op, map=tuple(map(lowered, op.map)))]
        if isinstance(op, Forall):
            return [replace(op, steps=tuple(new if step == old else step for step in op.steps))]
        return [op]

    resizing = Resizing(rewritten(body, {}, on_op))
    written = (place for place, number in resizing.numbers.items() if number == old and not isinstance(place, int))
    resizing.numbers |= dict.fromkeys(written, new)
    return resizing.settled()


def smaller_script_tiles(script: Op) -> Iterator[Callable[[], dict[Op, Op | None]]]:
    """Each size in turn becomes 0, which leaves its loop untiled, or 2."""
    for op in script.walk():
        for name in (name for name in _TILE_PROPERTIES if op.properties.get(name, "").startswith("array<")):
            sizes = INTEGERS.parse(op.properties[name])
            for at, smaller in ((at, smaller) for at, size in enumerate(sizes) for smaller in (0, 2) if smaller < size):
                text = INTEGERS.print([*sizes[:at], smaller, *sizes[at + 1 :]])
                yield partial(_in_script, script, op, replace(op, properties={**op.properties, name: text}))


def _in_script(script: Op, old: Op, new: Op) -> dict[Op, Op | None]:
    return {script: with_regions(script, lambda block: with_op_replaced(block, old, new))}
