"""Draws the indexing maps of structured ops, and gives those of the named ops that only move elements."""

from collections.abc import Iterable, Sequence

from prover.ir.affine import Binary, Expr, Map, Position
from prover.ir.choices import projections
from prover.ir.sizes import Drawer


def projection(loops: Iterable[int]) -> Map:
    return tuple(map(Position, loops))


def transpose_maps(permutation: Sequence[int]) -> tuple[Map, Map]:
    """Dim i of the result is dim permutation[i] of the input."""
    loops = range(len(permutation))
    return projection(sorted(loops, key=permutation.__getitem__)), projection(loops)


def broadcast_maps(result_rank: int, dimensions: Sequence[int]) -> tuple[Map, Map]:
    loops = range(result_rank)
    return projection(loop for loop in loops if loop not in dimensions), projection(loops)


def draw_maps(drawer: Drawer, first_rank: int) -> tuple[list[Map], int]:
    """The maps of a `linalg.generic` with one or two inputs and one output, and its number of loops."""
    first, windows, count = _draw_first_map(drawer, first_rank)
    bounded = {expr.number for expr in first if isinstance(expr, Position)}
    more = range(max(0, drawer.max_rank - count) + 1)
    count += drawer.pick(more, more)
    maps = [first]
    has_second_input = bool(windows) or drawer.pick((False, True), (0, 1))
    if has_second_input:
        read = windows or _draw_projection(drawer, range(count), set())
        maps.append(projection(read))
        bounded.update(read)
    free = [loop for loop in range(count) if loop not in windows]
    return [*maps, projection(_draw_projection(drawer, free, set(free) - bounded))], count


def _draw_first_map(drawer: Drawer, rank: int) -> tuple[Map, list[int], int]:
    """Each dim is read by a loop, at 0, or through a window as in a convolution. Also the windows' loops."""
    exprs: list[Expr] = []
    windows, count = [], 0
    for _ in range(rank):
        kind = drawer.pick(("loop", "zero", "window", "strided"), (0, 2, 2, 3))
        if kind in ("loop", "zero"):
            exprs.append(Position(count) if kind == "loop" else 0)
            count += kind == "loop"
        else:
            start = Position(count) if kind == "window" else Binary("*", Position(count), 2)
            exprs.append(Binary("+", start, Position(count + 1)))
            windows.append(count + 1)
            count += 2
    return tuple(exprs), windows, count


def _draw_projection(drawer: Drawer, loops: Sequence[int], needed: set[int]) -> list[int]:
    """Each loop that is left out costs 1, and so does a permutation."""
    ranks = range(min(len(loops), drawer.max_rank) + 1)
    options = [[loops[at] for at in picked] for rank in ranks for picked in projections(len(loops), rank)]
    options = [option for option in options if needed.issubset(option)]
    return drawer.pick(options, [len(loops) - len(option) + (option != sorted(option)) for option in options])
