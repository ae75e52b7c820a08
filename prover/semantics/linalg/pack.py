"""`linalg.pack` and `linalg.unpack`."""

from prover.algebra import logic
from prover.algebra.division import ceiling_quotient, digits
from prover.algebra.facts import Facts
from prover.algebra.terms import Poly
from prover.dialects.linalg.pack import Pack, Tiling, Unpack
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Element, Index, Symbolic, Tensor, branch


def _checked_tiles(op: Tiling, plain: Index, packed: Index, allows_partial: bool, frame: Frame) -> dict[int, Poly]:
    tiles = dict(zip(op.tiled_dims, frame.indices(op.tiles, "a tile"), strict=True))
    for tile, size in zip(tiles.values(), packed[len(plain) :], strict=True):
        frame.require(logic.at_least(tile, 1), "a tile is positive")
        frame.require(logic.equal(size, tile), "the inner dims are the tiles")
    for dim, outer in zip(op.outer_order, packed, strict=False):
        if dim not in tiles:
            frame.require(logic.equal(outer, plain[dim]), f"both tensors agree on untiled dim {dim}")
        elif allows_partial:
            needed = ceiling_quotient(plain[dim], tiles[dim], frame.facts)
            frame.require(logic.equal(outer, needed), f"dim {dim} has as many tiles as it needs")
        else:
            frame.require(logic.equal(outer * tiles[dim], plain[dim]), f"whole tiles make up dim {dim}")
    return tiles


@meaning.register
def pack(op: Pack, frame: Frame) -> list[Symbolic]:
    source, shape = frame[op.source], frame[op.dest].shape
    tiles = _checked_tiles(op, source.shape, shape, op.padding is not None, frame)
    padding = frame.scalar(op.padding) if op.padding else None

    def element(index: Index, facts: Facts) -> Element:
        plain = [index[op.outer_order.index(dim)] for dim in range(len(source.shape))]
        for (dim, tile), within_tile in zip(tiles.items(), index[len(plain) :], strict=True):
            plain[dim] = plain[dim] * tile + within_tile
        if padding is None:
            return source.at(plain, facts)
        in_source = logic.all_of(*(logic.less(plain[dim], source.shape[dim]) for dim in tiles))
        return branch(in_source, facts, lambda inside: source.at(plain, inside), lambda: padding)

    return [Tensor(shape, element)]


@meaning.register
def unpack(op: Unpack, frame: Frame) -> list[Symbolic]:
    source, shape = frame[op.source], frame[op.dest].shape
    tiles = _checked_tiles(op, shape, source.shape, True, frame)

    def element(index: Index, facts: Facts) -> Element:
        split = {dim: digits(index[dim], [tile], facts) for dim, tile in tiles.items()}
        outer = [split[dim][0] if dim in split else index[dim] for dim in op.outer_order]
        return source.at([*outer, *(within_tile for _, within_tile in split.values())], facts)

    return [Tensor(shape, element)]
