"""The parts of the `vectors` family that are more than one drawn op: where a vector comes from, and where it goes."""

import math
from collections.abc import Callable

from prover.dialects.arith.constants import Constant
from prover.dialects.vector.masks import CreateMask
from prover.dialects.vector.shapes import Broadcast, FromElements, vector_shape
from prover.dialects.vector.transfers import TransferRead, TransferWrite
from prover.generate.builder import ELEMENT, ProgramBuilder
from prover.generate.drawing import Step
from prover.ir import affine
from prover.ir.choices import DeadEnd, projections
from prover.ir.ops import Operands, Value
from prover.ir.sizes import rank
from prover.ir.types import BOOL, INDEX, ScalarType, Shape, TensorType, VectorType

_MAX_LISTED = 6


def _index(build: ProgramBuilder) -> Value:
    number = build.draw.first_or((0, 1, None))
    return build.argument(INDEX) if number is None else build.constant(number)


def _window(
    build: ProgramBuilder, shape: tuple[int, ...], base: Value | None = None
) -> tuple[Value, Operands, Value | None, affine.AffineMap, tuple[bool, ...]]:
    """A tensor with room for a vector, and the indices, mask, map and `in_bounds` of a transfer."""
    draw, base_rank = build.draw, rank(base) if base else build.draw.count(len(shape), len(shape) + 1, cost=2)
    # The last dims, in order, come first.
    dims = draw.first_or(
        sorted(projections(base_rank, len(shape)), key=lambda dims: (dims != tuple(sorted(dims)), -sum(dims)))
    )
    sizes = dict(zip(dims, shape, strict=True))
    if base is None:
        extents = (sizes.get(dim, 1) for dim in range(base_rank))
        base = build.argument(TensorType(tuple(draw.first_or((size, None, size + 1)) for size in extents), ELEMENT))
    mask, mask_type = None, VectorType(tuple(sizes[dim] for dim in sorted(dims)), BOOL)
    if shape and draw.maybe():
        bounds = draw.maybe() and tuple(_index(build) for _ in shape)
        mask = build.value(CreateMask, mask_type, bounds) if bounds else build.argument(mask_type)
    map_ = affine.AffineMap(base_rank, 0, tuple(map(affine.Position, dims)))
    return base, tuple(_index(build) for _ in range(base_rank)), mask, map_, tuple(not draw.maybe() for _ in shape)


def _read(build: ProgramBuilder, type_: VectorType, base: Value | None = None) -> Value:
    base, indices, *rest = _window(build, vector_shape(type_), base)
    return build.value(TransferRead, type_, base, indices, build.constant(0, ELEMENT), *rest)


def _written(build: ProgramBuilder, vector: Value) -> Value:
    if isinstance(vector.type, ScalarType):
        raise DeadEnd
    base, *rest = _window(build, vector_shape(vector.type))
    return build.value(TransferWrite, base.type, vector, base, *rest)


def write_and_read(build: ProgramBuilder, vector: Value) -> Value:
    tensor = _written(build, vector)
    return _read(build, VectorType(vector_shape(vector.type), ELEMENT), tensor)


def vector_source(build: ProgramBuilder, shape: Shape) -> Value:
    if not all(shape):
        raise DeadEnd
    type_ = VectorType(shape, ELEMENT)
    count = math.prod(vector_shape(type_))
    match build.draw.first_or(("argument", "read", "splat", "constant", *["elements"] * (count <= _MAX_LISTED))):
        case "read":
            return _read(build, type_)
        case "splat":
            return build.value(Broadcast, type_, build.argument(ELEMENT), shape)
        case "constant":
            return build.value(Constant, type_, tuple(range(1, count + 1)))
        case "elements":
            return build.value(FromElements, type_, tuple(build.argument(ELEMENT) for _ in range(count)))
    return build.argument(type_)


def vector_results(build: ProgramBuilder, values: list[Value]) -> list[Value]:
    return [_written(build, values[-1]) if build.draw.maybe() else values[-1]]


_DRAWN = (
    *("shape_cast", "broadcast", "transpose", "shuffle", "interleave", "multi_reduction"),
    *("extract", "insert", "extract_strided_slice", "insert_strided_slice"),
)
LINKS: tuple[Callable[[ProgramBuilder, Value], Value], ...] = (
    *(Step(f"vector.{name}") for name in _DRAWN),
    write_and_read,
)
