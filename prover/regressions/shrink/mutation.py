"""Changes MLIR ops in place, and tells how their dims and their lists of sizes belong together. Runs in a worker."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from iree.compiler import ir as mlir
from iree.compiler._mlir_libs._mlirDialectsLinalg import get_indexing_maps

from prover.dialects.arith import kinds as arith_kinds
from prover.ir import affine
from prover.ir.types import INDEX
from prover.mlir.attributes import affine_map
from prover.regressions.programs import children, descendants

DYNAMIC = INDEX.lowest
# A value, and one of its dims.
Axis = tuple[Any, int]

RESHAPES = ("tensor.expand_shape", "tensor.collapse_shape")
SLICES = ("tensor.extract_slice", "tensor.insert_slice")
TILINGS = ("linalg.pack", "linalg.unpack")
WINDOW = ("static_offsets", "static_sizes", "static_strides")
_SAME_SHAPE = {*arith_kinds.ELEMENTWISE_KINDS, "tensor.cast", "tensor.insert"}


class CannotEditError(Exception):
    pass


def is_used(value: Any) -> bool:
    return any(True for _ in value.uses)


def shape(value: Any) -> list[int]:
    return list(value.type.shape) if isinstance(value.type, mlir.RankedTensorType) else []


def tensors(function: Any) -> list[Any]:
    ops = [function, *descendants(function)]
    blocks = (block for op in ops for region in op.regions for block in region.blocks)
    values = [*(argument for block in blocks for argument in block.arguments), *(r for op in ops for r in op.results)]
    return [value for value in values if shape(value)]


def set_shape(value: Any, sizes: Sequence[int]) -> None:
    if list(sizes) == shape(value):
        return
    type_ = mlir.RankedTensorType.get(list(sizes), value.type.element_type)
    if isinstance(value, mlir.OpResult) and value.owner.name == "arith.constant":
        content = value.owner.attributes["value"]
        if not getattr(content, "is_splat", False):
            raise CannotEditError
        value.owner.attributes["value"] = mlir.DenseElementsAttr.get_splat(type_, content.get_splat_value())
    value.set_type(type_)


def set_signature(function: Any) -> None:
    inputs = [argument.type for argument in function.regions[0].blocks[0].arguments]
    type_ = mlir.FunctionType.get(inputs, [value.type for value in children(function)[-1].operands])
    if type_ != function.attributes["function_type"].value:
        function.attributes["function_type"] = mlir.TypeAttr.get(type_)
        for name in {"arg_attrs", "res_attrs"} & set(attributes(function)):
            del function.attributes[name]


def attributes(op: Any) -> dict[str, Any]:
    return {op.attributes[at].name: op.attributes[at].attr for at in range(len(op.attributes))}


def rebuild(op: Any, operands: Sequence[Any], segments: Sequence[int] = ()) -> None:
    """The bindings cannot change the number of an op's operands, so a new op takes its place."""
    kept = attributes(op) | ({"operandSegmentSizes": mlir.DenseI32ArrayAttr.get(segments)} if segments else {})
    types = [result.type for result in op.results]
    new = mlir.Operation.create(op.name, types, operands, kept, regions=len(op.regions), ip=mlir.InsertionPoint(op))
    for old_region, region in zip(op.regions, new.regions, strict=True):
        for block in list(old_region.blocks):
            block.append_to(region)
    for old, result in zip(op.results, new.results, strict=True):
        old.replace_all_uses_with(result)
    op.erase()


def integers(op: Any, name: str) -> list[int]:
    return list(op.attributes[name]) if name in op.attributes else []


def constant_of(value: Any) -> int | None:
    is_constant = isinstance(value, mlir.OpResult) and value.owner.name == "arith.constant"
    return int(value.owner.attributes["value"].value) if is_constant and str(value.type) == "index" else None


def dps_inputs(op: Any) -> int:
    return int(op.attributes["operandSegmentSizes"][0])


def groups(op: Any) -> list[list[int]]:
    return [[dim.value for dim in group] for group in op.attributes["reassociation"]]


def reshape_ends(op: Any) -> tuple[Any, Any]:
    """The expanded value, and the collapsed one."""
    ends = op.results[0], op.operands[0]
    return ends if op.name == "tensor.expand_shape" else ends[::-1]


def slice_ends(op: Any) -> tuple[Any, Any, list[int]]:
    """The whole, the part, and the dim of the whole that each dim of the part stands for."""
    is_extract = op.name == "tensor.extract_slice"
    whole, part = (op.operands[0], op.results[0]) if is_extract else (op.operands[1], op.operands[0])
    kept: list[int] = []
    for dim, size in enumerate(integers(op, "static_sizes")):
        if shape(part)[len(kept) : len(kept) + 1] == [size]:
            kept.append(dim)
    return whole, part, kept


def tiling_ends(op: Any) -> tuple[Any, Any, list[int]]:
    """The plain value, the packed one, and the plain dim that each outer dim stands for."""
    plain, packed = list(op.operands)[:2][:: 1 if op.name == "linalg.pack" else -1]
    return plain, packed, integers(op, "outer_dims_perm") or list(range(len(shape(plain))))


def loops(op: Any) -> list[list[Axis]]:
    """For each loop of a linalg op, the dims that it indexes on its own."""
    # MLIR works out the maps on trust that the op is valid.
    op.verify()
    maps = [each.value for each in get_indexing_maps(op) or ()]
    found: list[list[Axis]] = [[] for _ in range(maps[0].n_dims if maps else 0)]
    for map_, operand in zip(maps, op.operands, strict=False):
        for dim, expr in enumerate(affine_map(map_)[: len(shape(operand))]):
            if isinstance(expr, affine.Position):
                found[expr.number].append((operand, dim))
    return found


def _aligned(*values: Any) -> Iterator[list[Axis]]:
    shaped = [value for value in values if shape(value)]
    with suppress(IndexError):
        yield from ([(value, dim) for value in shaped] for dim in range(len(shape(shaped[0]))))


def equal_axes(op: Any) -> Iterator[list[Axis]]:
    """Dims that have one size at run time."""
    if op.name in _SAME_SHAPE:
        yield from _aligned(*op.operands, *op.results)
    elif op.name == "tensor.insert_slice":
        yield from _aligned(op.operands[1], *op.results)
    elif op.name in TILINGS:
        yield from _aligned(op.operands[1], *op.results)
        (plain, packed, order), tiled = tiling_ends(op), integers(op, "inner_dims_pos")
        yield from ([(plain, dim), (packed, outer)] for outer, dim in enumerate(order) if dim not in tiled)
    elif op.name == "tensor.concat":
        yield from (axes for axes in _aligned(*op.operands, *op.results) if axes[0][1] != op.attributes["dim"].value)
    elif op.name == "scf.if":
        yields = [block.operations[len(block.operations) - 1] for region in op.regions for block in region.blocks]
        for values in zip(op.results, *(each.operands for each in yields), strict=False):
            yield from _aligned(*values)
    elif op.name.startswith("linalg.") and len(op.results):
        yield from loops(op)
        for output, result in zip(list(op.operands)[-len(op.results) :], op.results, strict=False):
            yield from _aligned(output, result)


def parallel_axes(op: Any) -> Iterator[list[Axis]]:
    """Dims that stand for one another, whatever their sizes."""
    yield from equal_axes(op)
    if op.name in ("tensor.pad", "tensor.concat"):
        yield from _aligned(*op.operands, *op.results)
    elif op.name in SLICES:
        whole, part, kept = slice_ends(op)
        yield from ([(whole, dim), (part, at)] for at, dim in enumerate(kept))
