"""What a memref's type says of its strides and offset."""

import math
from collections.abc import Sequence
from functools import lru_cache

from prover.dialects.memref.formulas import Number, from_affine, larger, times, total
from prover.ir import affine
from prover.ir.types import MemRefType, Strided, Type, element_type


def open_layout(rank: int) -> Strided:
    return Strided((None,) * rank, None)


def static_product(*factors: int | None) -> int | None:
    return 0 if 0 in factors else None if None in factors else math.prod(filter(None, factors))


@lru_cache(maxsize=1024)
def static_layout(type_: Type) -> Strided:
    """A map that is not strided leaves everything open."""
    assert isinstance(type_, MemRefType)
    if type_.layout is None:
        # MLIR leaves the strides outside of a dim of size 0 open.
        shape = [size or None for size in type_.shape]
        return Strided(tuple(static_product(*shape[dim + 1 :]) for dim in range(len(shape))))
    if isinstance(type_.layout, Strided):
        return type_.layout
    return _as_strided(affine.parse_map(type_.layout)) or open_layout(len(type_.shape))


def _as_strided(map_: affine.AffineMap) -> Strided | None:
    """The strides of a map that sums multiples of the dims, a constant, and at most one symbol as the offset."""
    parts = [part for expr in map_.results for part in affine.subexpressions(expr) if isinstance(part, affine.Binary)]
    if len(map_.results) != 1 or any(
        p.operator != "+" and (p.operator != "*" or not isinstance(p.right, int)) for p in parts
    ):
        return None
    count = map_.dim_count + map_.symbol_count
    units = (from_affine(map_.results[0], [int(at == unit) for at in range(count)]) for unit in range(-1, count))
    offset, *moved = (value for value in units if isinstance(value, int))
    strides = tuple(value - offset for value in moved[: map_.dim_count])
    if not map_.symbol_count:
        return Strided(strides, offset)
    return Strided(strides, None) if (offset, moved[map_.dim_count :]) == (0, [1]) else None


def is_strided(type_: Type) -> bool:
    layout = type_.layout if isinstance(type_, MemRefType) else None
    return not isinstance(layout, str) or _as_strided(affine.parse_map(layout)) is not None


def is_modelled(type_: Type) -> bool:
    """A map that only permutes the dims keeps the elements apart, and MLIR lets no op ask for its strides."""
    if not isinstance(type_, MemRefType) or not isinstance(type_.layout, str) or is_strided(type_):
        return True
    map_, dims = affine.parse_map(type_.layout), range(len(type_.shape))
    return (
        not map_.symbol_count
        and len(map_.results) == len(dims)
        and set(map_.results) == set(map(affine.Position, dims))
    )


def is_row_major(type_: Type) -> bool:
    """The identity layout promises contiguous rows, which `strided<[?, 1]>` does not."""
    return isinstance(type_, MemRefType) and type_.layout is None


def row_major(sizes: Sequence[Number], innermost: Number = 1) -> list[Number]:
    return [times(innermost, *sizes[dim + 1 :]) for dim in range(len(sizes))]


def completed_layout(type_: Type, sizes: Sequence[Number], given: Sequence[Number]) -> list[Number]:
    """The offset, then the strides. If none of the open entries is `given`, they are as dense as the type allows."""
    layout, rest = static_layout(type_), iter(given)
    if is_row_major(type_):
        return [0, *row_major(sizes)]
    if given:
        return [next(rest) if entry is None else entry for entry in (layout.offset, *layout.strides)]
    reaches = (times(larger(total(size, -1), 0), abs(by or 0)) for size, by in zip(sizes, layout.strides, strict=True))
    span, strides = total(1, *reaches), []
    for size, stride in zip(reversed(sizes), reversed(layout.strides), strict=True):
        strides.append(span if stride is None else stride)
        span = times(span, larger(size, 1)) if stride is None else span
    return [layout.offset or 0, *reversed(strides)]


def byte_size(type_: Type) -> int:
    """The bytes that one element takes. LLVM pads it to a power of two."""
    return 1 << ((element_type(type_).width + 7) // 8 - 1).bit_length()
