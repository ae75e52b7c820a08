"""The ops of the linalg dialect as steps of a generated program."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from prover.generate.builder import ELEMENT, Builder, Size, Tensor, listed, static
from prover.ir.choices import DeadEnd, projections

_TILES = ((2, 0), (1, 1), (3, 1), (4, 2))


@dataclass
class _Loops:
    """The loops of a `linalg.generic`, and what the operands so far say of their sizes."""

    sizes: list[Size] = field(default_factory=list)
    # An operand and dim that has each loop's size.
    witnesses: dict[int, tuple[Tensor, int]] = field(default_factory=dict)

    def add(self, size: Size) -> int:
        self.sizes.append(size)
        return len(self.sizes) - 1

    def shape(self, build: Builder, loops: Sequence[int]) -> list[Size]:
        """Operands may differ in which sizes they know, but never disagree."""
        shape = []
        for loop in loops:
            is_known = loop in self.witnesses or self.sizes[loop] is not None
            shape.append(build.knowing(self.sizes[loop]) if is_known else build.size())
            self.sizes[loop] = self.sizes[loop] if shape[-1] is None else shape[-1]
        return shape

    def witness(self, tensor: Tensor, loops: Sequence[int]) -> None:
        self.witnesses = {loop: (tensor, dim) for dim, loop in enumerate(loops)} | self.witnesses

    def extent(self, build: Builder, loop: int) -> str:
        return build.dim(*self.witnesses[loop]) if loop in self.witnesses else build.dynamic()


def _projection(build: Builder, loop_count: int, needed: set[int]) -> tuple[int, ...]:
    """Each loop that is left out costs 1, and so does a permutation."""
    return build.draw.pick(
        lambda: [
            (loops, loop_count - rank + (list(loops) != sorted(loops)))
            for rank in range(min(loop_count, build.scope.max_rank) + 1)
            for loops in projections(loop_count, rank)
            if needed <= set(loops)
        ]
    )


def _first_access(build: Builder, source: Tensor, loops: _Loops) -> tuple[list[str], list[int]]:
    """How the source is read: by a loop, at 0, or through a window as a convolution does. Also the windows' loops."""
    exprs, windows = [], []
    for dim, size in enumerate(source.shape):
        kind = build.draw.pick((("loop", 0), ("zero", 2), ("window", 2), ("strided", 3)))
        if kind == "loop":
            loops.witnesses[loop := loops.add(size)] = source, dim
            exprs.append(f"d{loop}")
        elif size == 0:
            raise DeadEnd
        elif kind == "zero":
            exprs.append("0")
        else:
            stride = 1 if kind == "window" else 2
            width = build.draw.pick([(width, width - 1) for width in (1, 2, 3) if size is None or width <= size])
            outer = loops.add(None if size is None else (size - width) // stride + 1)
            windows.append(loops.add(width))
            exprs.append(f"d{outer}{' * 2' * (stride == 2)} + d{windows[-1]}")
    return exprs, windows


def generic(build: Builder, source: Tensor) -> Tensor:
    loops = _Loops()
    exprs, windows = _first_access(build, source, loops)
    for _ in range(build.draw.count(0, max(0, build.scope.max_rank - len(loops.sizes)))):
        loops.add(None)
    count, inputs, maps = len(loops.sizes), [source], [exprs]
    if windows or build.draw.maybe():
        read = tuple(windows) or _projection(build, count, set())
        inputs.append(build.input(loops.shape(build, read)))
        loops.witness(inputs[-1], read)
        maps.append([f"d{loop}" for loop in read])
    free = [loop for loop in range(count) if loop not in windows]
    needed = {at for at, loop in enumerate(free) if loop not in loops.witnesses}
    written = [free[at] for at in _projection(build, len(free), needed)]
    shape = loops.shape(build, written)
    if build.draw.maybe():
        sizes = [loops.extent(build, loop) if size is None else size for loop, size in zip(written, shape, strict=True)]
        out = build.empty(sizes)
        out = build.fill(out, build.constant(0, ELEMENT)) if len(written) < count else out
    else:
        out = build.input(shape)
    maps.append([f"d{loop}" for loop in written])
    dims = ", ".join(f"d{loop}" for loop in range(count))
    indexing = listed(f"affine_map<({dims}) -> ({', '.join(map_)})>" for map_ in maps)
    kinds = listed('"parallel"' if loop in written else '"reduction"' for loop in range(count))
    names, types = ", ".join(one.name for one in inputs), ", ".join(one.type for one in inputs)
    lines = [
        f"linalg.generic {{indexing_maps = {indexing}, iterator_types = {kinds}}}",
        f"    ins({names} : {types}) outs({out}) {{",
        *_body(build, len(inputs), count, is_reduction=len(written) < count),
        "} ->",
    ]
    return build.tensor("\n".join(lines), shape)


def _body(build: Builder, input_count: int, loop_count: int, is_reduction: bool) -> list[str]:
    """It depends on every input, and on their order. It may also read a loop's index, and `outs`."""
    arguments = ["%a", "%b"][:input_count]
    ops = [f"%e = arith.subi %a, %b : {ELEMENT}" if input_count > 1 else f"%e = arith.muli %a, %a : {ELEMENT}"]
    result = "%e"
    if (loop := build.draw.first_or([None, *range(loop_count)])) is not None:
        ops += [f"%i = linalg.index {loop} : index", f"%j = arith.index_cast %i : index to {ELEMENT}"]
        ops.append(f"%f = arith.xori {result}, %j : {ELEMENT}")
        result = "%f"
    if is_reduction or build.draw.maybe():
        ops.append(f"%g = arith.addi %out, {result} : {ELEMENT}")
        result = "%g"
    header = f"^bb0({', '.join(f'{name}: {ELEMENT}' for name in (*arguments, '%out'))}):"
    return [header, *(f"  {op}" for op in (*ops, f"linalg.yield {result} : {ELEMENT}"))]


def _init(build: Builder, sizes: Sequence[Size], source: Tensor, dims: Sequence[int | None]) -> Tensor:
    """An argument, or an empty tensor whose dynamic sizes are those `dims` of the source."""
    if not build.draw.maybe():
        return build.input(sizes)
    return build.empty(
        [
            size if size is not None else build.dynamic() if dim is None else build.dim(source, dim)
            for size, dim in zip(sizes, dims, strict=True)
        ]
    )


def _named(build: Builder, op: str, source: Tensor, init: Tensor, attribute: str) -> Tensor:
    return Tensor(build.value(f"linalg.{op} ins({source}) outs({init}) {attribute}"), init.shape)


def transpose(build: Builder, source: Tensor) -> Tensor:
    order = build.draw.pick(lambda: [(order, 0) for order in projections(source.rank, source.rank)[1:]])
    init = _init(build, [source.shape[dim] for dim in order], source, order)
    return _named(build, "transpose", source, init, f"permutation = {listed(order)}")


def broadcast(build: Builder, source: Tensor) -> Tensor:
    added = build.draw.pick([(dim, 0) for dim in range(source.rank + 1) if source.rank < build.scope.max_rank])
    shape, dims = list(source.shape), list[int | None](range(source.rank))
    shape.insert(added, build.size())
    dims.insert(added, None)
    return _named(build, "broadcast", source, _init(build, shape, source, dims), f"dimensions = [{added}]")


def fill(build: Builder, source: Tensor) -> Tensor:
    return build.fill(source, build.argument(ELEMENT, "v") if build.draw.maybe() else build.constant(0, ELEMENT))


@dataclass(frozen=True)
class _Layout:
    tiled: tuple[int, ...]
    tiles: tuple[int | str, ...]
    # Outer dim i of the packed tensor stands for dim order[i] of the plain one.
    order: tuple[int, ...]

    def __str__(self) -> str:
        permutation = f"outer_dims_perm = {listed(self.order)} " * (list(self.order) != sorted(self.order))
        return f"{permutation}inner_dims_pos = {listed(self.tiled)} inner_tiles = {listed(self.tiles)}"

    def tile(self, dim: int) -> Size:
        return static(self.tiles[self.tiled.index(dim)]) if dim in self.tiled else 1


def _layout(build: Builder, rank: int, tiles: Sequence[int | str]) -> _Layout:
    tiled = build.draw.pick(lambda: [(dims, int(list(dims) != sorted(dims))) for dims in projections(rank, len(tiles))])
    return _Layout(tiled, tuple(tiles), build.draw.first_or(projections(rank, rank)))


def _packed(build: Builder, source: Tensor) -> tuple[Tensor, _Layout]:
    count = build.draw.count(1, min(source.rank, build.scope.max_rank - source.rank))
    layout = _layout(build, source.rank, [build.entry(_TILES) for _ in range(count)])
    outer, is_partial = [], False
    for dim in layout.order:
        size, tile = source.shape[dim], layout.tile(dim)
        outer.append(build.knowing(None if size is None or tile is None else -(-size // tile)))
        is_partial |= bool(size and tile and size % tile)
    padding = f"padding_value({build.constant(0, ELEMENT)} : {ELEMENT}) " if is_partial or build.draw.maybe() else ""
    if build.draw.maybe():
        dest = build.empty([*(build.dynamic() if size is None else size for size in outer), *layout.tiles])
    else:
        dest = build.input([*outer, *map(static, layout.tiles)])
    op = f"{build.scope.pack_dialect}.pack {source.name} {padding}{layout} into {dest.name} : {source.type} ->"
    return build.tensor(op, dest.shape), layout


def _unpacked(build: Builder, source: Tensor, layout: _Layout) -> Tensor:
    shape = []
    for dim in range(len(layout.order)):
        size, tile = source.shape[layout.order.index(dim)], layout.tile(dim)
        if size and tile and tile > 1:
            # The last tile may be a partial one.
            shape.append(build.draw.first_or((size * tile, size * tile - 1, None)))
        else:
            shape.append(build.knowing(None if size is None or tile is None else size * tile))
    dest = _init(build, shape, source, [None] * len(shape))
    return build.tensor(
        f"{build.scope.pack_dialect}.unpack {source.name} {layout} into {dest.name} : {source.type} ->", shape
    )


def pack(build: Builder, source: Tensor) -> Tensor:
    return _packed(build, source)[0]


def unpack(build: Builder, source: Tensor) -> Tensor:
    rank = source.rank - build.draw.count(1, source.rank // 2)
    if 0 in source.shape[rank:]:
        raise DeadEnd
    tiles = [build.dynamic(_TILES) if size is None else size for size in source.shape[rank:]]
    return _unpacked(build, source, _layout(build, rank, tiles))


def pack_and_unpack(build: Builder, source: Tensor) -> Tensor:
    """With one layout and the same tile operands, which separate steps would seldom have."""
    return _unpacked(build, *_packed(build, source))
