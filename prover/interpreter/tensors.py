"""The tensor dialect, and `linalg.pack` and `unpack`."""

import math
from collections.abc import Sequence

from prover.interpreter.machine import Scope, determined, execute, require
from prover.interpreter.values import Concrete, Index, Scalar, Tensor, is_inside, ravel, show_shape, unravel
from prover.ir import ops
from prover.ir.types import TensorType, static_shape


def _reshaped(source: Tensor, shape: Sequence[int]) -> list[Concrete]:
    return [Tensor(shape, lambda index: source[unravel(ravel(index, shape), source.shape)])]


def _from_list(op: ops.Op, elements: Sequence[Scalar]) -> list[Concrete]:
    if not isinstance(op.results[0].type, TensorType):
        return [elements[0]]
    shape = [size or 0 for size in op.results[0].type.shape]
    return [Tensor(shape, lambda index: elements[ravel(index, shape) if len(elements) > 1 else 0])]


@execute.register
def expand(op: ops.Expand, scope: Scope) -> list[Concrete]:
    source, shape = scope.tensor(op.source), scope.sizes(op, op.sizes)
    require(op, bool(op.groups) or math.prod(shape) == 1, f"one element cannot become {show_shape(shape)}")
    for group, size in zip(op.groups, source.shape, strict=True):
        parts = [shape[dim] for dim in group]
        require(op, math.prod(parts) == size, f"a dim of size {size} cannot be split into {show_shape(parts)}")
    return _reshaped(source, shape)


@execute.register
def collapse(op: ops.Collapse, scope: Scope) -> list[Concrete]:
    source = scope.tensor(op.source)
    require(op, bool(op.groups) or math.prod(source.shape) == 1, f"{show_shape(source.shape)} is not one element")
    return _reshaped(source, [math.prod(source.shape[dim] for dim in group) for group in op.groups])


@execute.register
def reshape(op: ops.Reshape, scope: Scope) -> list[Concrete]:
    source, entries, rank = scope.tensor(op.source), scope.tensor(op.shape), len(static_shape(op.results[0].type))
    require(op, entries.shape == (rank,), f"the shape has {entries.shape[0]} entries for rank {rank}")
    shape = scope.sizes(op, tuple(determined(op, entries[(dim,)], "a size") for dim in range(rank)))
    same_count = math.prod(shape) == math.prod(source.shape)
    require(op, same_count, f"{show_shape(source.shape)} and {show_shape(shape)} differ in their element count")
    return _reshaped(source, shape)


@execute.register
def cast(op: ops.Cast, scope: Scope) -> list[Concrete]:
    return [scope[op.source]]


@execute.register
def dim(op: ops.Dim, scope: Scope) -> list[Concrete]:
    shape, (position,) = scope.tensor(op.source).shape, scope.numbers(op, (op.index,), "the index")
    require(op, 0 <= position < len(shape), f"a tensor of rank {len(shape)} has no dim {position}")
    return [shape[position]]


@execute.register
def rank(op: ops.Rank, scope: Scope) -> list[Concrete]:
    return [len(scope.tensor(op.source).shape)]


@execute.register
def constant(op: ops.Constant, scope: Scope) -> list[Concrete]:
    return _from_list(op, op.elements)


@execute.register
def poison(op: ops.Poison, scope: Scope) -> list[Concrete]:
    return _from_list(op, [None])


@execute.register
def from_elements(op: ops.FromElements, scope: Scope) -> list[Concrete]:
    return _from_list(op, [scope.scalar(element) for element in op.elements])


@execute.register
def empty(op: ops.Empty, scope: Scope) -> list[Concrete]:
    return [Tensor(scope.sizes(op, op.sizes), lambda _: None)]


@execute.register
def splat(op: ops.Splat, scope: Scope) -> list[Concrete]:
    return [Tensor(scope.sizes(op, op.sizes), lambda _: scope.scalar(op.element))]


@execute.register
def generate(op: ops.Generate, scope: Scope) -> list[Concrete]:
    result = Tensor(scope.sizes(op, op.sizes), lambda index: scope.run_body(op.body, index)[0])
    if not op.body.is_total:
        scope.check_everywhere(result.shape, result.__getitem__)
    return [result]


def _index_into(op: ops.Extract | ops.Insert, tensor: Tensor, scope: Scope) -> Index:
    index = scope.numbers(op, op.indices, "an index")
    require(op, is_inside(index, tensor.shape), f"index {index} is outside {show_shape(tensor.shape)}")
    return tuple(index)


@execute.register
def extract(op: ops.Extract, scope: Scope) -> list[Concrete]:
    source = scope.tensor(op.source)
    return [source[_index_into(op, source, scope)]]


@execute.register
def insert(op: ops.Insert, scope: Scope) -> list[Concrete]:
    dest = scope.tensor(op.dest)
    target = _index_into(op, dest, scope)
    return [Tensor(dest.shape, lambda index: scope.scalar(op.element) if index == target else dest[index])]


def _window(op: ops.Slice, whole: Tensor, scope: Scope) -> list[tuple[int, int, int]]:
    """The offset, size and stride in each dim."""
    offsets, sizes = scope.numbers(op, op.offsets, "an offset"), scope.sizes(op, op.sizes)
    window = list(zip(offsets, sizes, scope.numbers(op, op.strides, "a stride"), strict=True))
    for dim, ((offset, size, stride), extent) in enumerate(zip(window, whole.shape, strict=True)):
        fits = is_inside((offset, offset + (size - 1) * stride), (extent, extent)) if size else 0 <= offset <= extent
        require(op, fits, f"offset {offset}, size {size} and stride {stride} leave dim {dim}, of size {extent}")
    return window


@execute.register
def extract_slice(op: ops.ExtractSlice, scope: Scope) -> list[Concrete]:
    source = scope.tensor(op.source)
    window = _window(op, source, scope)
    full = Tensor(
        [size for _, size, _ in window],
        lambda index: source[[offset + at * stride for at, (offset, _, stride) in zip(index, window, strict=True)]],
    )
    return _reshaped(full, [full.shape[dim] for dim in op.kept_dims(static_shape(op.results[0].type))])


@execute.register
def insert_slice(op: ops.InsertSlice, scope: Scope) -> list[Concrete]:
    source, dest = scope.tensor(op.source), scope.tensor(op.dest)
    window = _window(op, dest, scope)
    sizes = [size for _, size, _ in window]
    expected = tuple(sizes[dim] for dim in op.kept_dims(static_shape(op.source.type)))
    require(op, source.shape == expected, f"the source is {show_shape(source.shape)}, the slice {show_shape(expected)}")
    overlaps = 0 not in sizes and any(stride == 0 and size > 1 for _, size, stride in window)
    require(op, not overlaps, "a stride of 0 writes an element twice")

    def element(index: Index) -> Scalar:
        steps = []
        for at, (offset, size, stride) in zip(index, window, strict=True):
            step, missed = divmod(at - offset, stride) if stride else (0, at - offset)
            if missed or not 0 <= step < size:
                return dest[index]
            steps.append(step)
        return source[unravel(ravel(steps, sizes), source.shape)]

    return [Tensor(dest.shape, element)]


@execute.register
def pad(op: ops.Pad, scope: Scope) -> list[Concrete]:
    source, low, high = scope.tensor(op.source), scope.sizes(op, op.low, "a pad"), scope.sizes(op, op.high, "a pad")

    def unpadded(index: Index) -> list[int]:
        return [at - before for at, before in zip(index, low, strict=True)]

    def element(index: Index) -> Scalar:
        return (
            source[unpadded(index)] if is_inside(unpadded(index), source.shape) else scope.run_body(op.body, index)[0]
        )

    result = Tensor([sum(parts) for parts in zip(low, source.shape, high, strict=True)], element)
    if not op.body.is_total:
        scope.check_everywhere(result.shape, lambda index: is_inside(unpadded(index), source.shape) or result[index])
    return [result]


@execute.register
def concat(op: ops.Concat, scope: Scope) -> list[Concrete]:
    sources = [scope.tensor(source) for source in op.sources]

    def with_dim(index: Index, at: int) -> Index:
        return (*index[: op.dim], at, *index[op.dim + 1 :])

    agree = len({with_dim(source.shape, 0) for source in sources}) == 1
    require(
        op, agree, f"shapes {', '.join(show_shape(source.shape) for source in sources)} disagree outside dim {op.dim}"
    )

    def element(index: Index) -> Scalar:
        at, rest = index[op.dim], iter(sources)
        while at >= (source := next(rest)).shape[op.dim]:
            at -= source.shape[op.dim]
        return source[with_dim(index, at)]

    return [Tensor(with_dim(sources[0].shape, sum(source.shape[op.dim] for source in sources)), element)]


def _tile_of_each_dim(op: ops.Tiling, plain: Index, packed: Index, scope: Scope) -> list[int]:
    tiles = scope.numbers(op, op.tiles, "a tile")
    require(op, min(tiles, default=1) >= 1, f"a tile in {tiles} is not positive")
    by_dim = [tiles[op.tiled_dims.index(dim)] if dim in op.tiled_dims else 1 for dim in range(len(plain))]
    expected = (*(-(-plain[dim] // by_dim[dim]) for dim in op.outer_order), *tiles)
    mismatch = f"{show_shape(plain)} in tiles of {tiles} is {show_shape(expected)}, not {show_shape(packed)}"
    require(op, packed == expected, mismatch)
    return by_dim


@execute.register
def pack(op: ops.Pack, scope: Scope) -> list[Concrete]:
    source, shape = scope.tensor(op.source), scope.tensor(op.dest).shape
    tiles = _tile_of_each_dim(op, source.shape, shape, scope)
    for size, tile in zip(source.shape, tiles, strict=True):
        require(
            op,
            op.padding is not None or size % tile == 0,
            f"tiles of {tile} leave a rest of {size}, and no padding value",
        )

    def element(index: Index) -> Scalar:
        plain = [0] * len(tiles)
        for at, dim in zip(index, op.outer_order, strict=False):
            plain[dim] = at * tiles[dim]
        for at, dim in zip(index[len(tiles) :], op.tiled_dims, strict=True):
            plain[dim] += at
        return source[plain] if op.padding is None or is_inside(plain, source.shape) else scope.scalar(op.padding)

    return [Tensor(shape, element)]


@execute.register
def unpack(op: ops.Unpack, scope: Scope) -> list[Concrete]:
    source, shape = scope.tensor(op.source), scope.tensor(op.dest).shape
    tiles = _tile_of_each_dim(op, shape, source.shape, scope)

    def element(index: Index) -> Scalar:
        outer = [index[dim] // tiles[dim] for dim in op.outer_order]
        return source[outer + [index[dim] % tiles[dim] for dim in op.tiled_dims]]

    return [Tensor(shape, element)]
