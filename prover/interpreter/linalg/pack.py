"""`linalg.pack` and `linalg.unpack`."""

from prover.dialects.linalg.pack import Pack, Tiling, Unpack
from prover.interpreter.machine import Scope, execute, require
from prover.interpreter.values import Concrete, Index, Scalar, Tensor, is_inside, show_shape


def _tile_of_each_dim(op: Tiling, plain: Index, packed: Index, scope: Scope) -> list[int]:
    tiles = scope.numbers(op, op.tiles, "a tile")
    require(op, min(tiles, default=1) >= 1, f"a tile in {tiles} is not positive")
    by_dim = [tiles[op.tiled_dims.index(dim)] if dim in op.tiled_dims else 1 for dim in range(len(plain))]
    expected = (*(-(-plain[dim] // by_dim[dim]) for dim in op.outer_order), *tiles)
    mismatch = f"{show_shape(plain)} in tiles of {tiles} is {show_shape(expected)}, not {show_shape(packed)}"
    require(op, packed == expected, mismatch)
    return by_dim


@execute.register
def pack(op: Pack, scope: Scope) -> list[Concrete]:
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
def unpack(op: Unpack, scope: Scope) -> list[Concrete]:
    source, shape = scope.tensor(op.source), scope.tensor(op.dest).shape
    tiles = _tile_of_each_dim(op, shape, source.shape, scope)

    def element(index: Index) -> Scalar:
        outer = [index[dim] // tiles[dim] for dim in op.outer_order]
        return source[outer + [index[dim] % tiles[dim] for dim in op.tiled_dims]]

    return [Tensor(shape, element)]
