"""Respells the ops that MLIR cannot lower, or lowers to something else than they mean. Runs in a worker."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import replace

from prover.dialects.arith.constants import Poison
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.linalg.pack import Pack, Tiling, Unpack
from prover.dialects.memref.layouts import static_layout
from prover.dialects.memref.views import Subview
from prover.dialects.tensor.reshapes import Collapse, Expand
from prover.dialects.tensor.slices import ExtractSlice, InsertSlice, Slice
from prover.dialects.vector.gathers import Gather
from prover.dialects.vector.shapes import vector_shape
from prover.dialects.vector.transfers import TransferWrite, why_not_adjacent
from prover.ir import ops
from prover.ir.ops import literals
from prover.ir.types import MemRefType, TensorType, Type, element_type, static_shape
from prover.regressions.lit.lines import Lines
from prover.regressions.lit.listing import line_of

_OPERAND = re.compile(r"%[\w.$-]+(?:#\d+)?")


def runnable(text: str, function: ops.Function) -> str:
    """`function` was read from `text`, which is in custom form as MLIR prints it."""
    lines, numbers = text.split("\n"), itertools.count()
    for op in function.body.walk():
        if why := _obstacle(op):
            line = lines[line_of(op.location)]
            definitions, _, call = line.strip().partition(" = ")
            stand_in = Lines(numbers)
            _respell(op, definitions, call, stand_in)
            note = [f"// {why}, so the next lines stand for:", f"//   {line.strip()}"]
            indent = line[: len(line) - len(line.lstrip())]
            lines[line_of(op.location)] = "\n".join(indent + each for each in (*note, *stand_in.lines))
    return "\n".join(lines)


def _obstacle(op: ops.Op) -> str | None:
    if isinstance(op, Expand | Collapse):
        shape = static_shape((op.results[0] if isinstance(op, Expand) else op.source).type)
        if isinstance(op, Expand) and None in shape:
            groups = [[shape[dim] for dim in group] for group in op.groups]
            if any(group.count(None) > 1 or (None in group and 0 in group) for group in groups):
                return "MLIR's lowering ignores output_shape and cannot work out these sizes"
        if (None in shape and not op.groups) or 0 in shape:
            return "MLIR cannot lower this reshape"
    if (
        isinstance(op, ExtractSlice | InsertSlice)
        and 1 in (shape := static_shape(_part(op).type))
        and len(shape) < len(op.sizes)
    ):
        return "MLIR's bufferization may drop the wrong unit dim of this slice"
    if isinstance(op, Subview) and _has_ambiguous_dims(op):
        return "MLIR's lowering may drop the wrong unit dim of this subview"
    if isinstance(op, TransferWrite) and op.mask and isinstance(op.base.type, TensorType):
        return "MLIR's bufferization may lose the lanes that this mask leaves alone"
    if isinstance(op, Gather) and why_not_adjacent(op, op.base):
        return "MLIR does not lower a gather from a memref with this layout"
    if isinstance(op, Elementwise) and op.kind == "select" and not isinstance(op.operands[0].type, TensorType):
        return None
    on_tensors = any(type(result.type) is TensorType for result in op.results)
    if isinstance(op, Tiling) or (on_tensors and isinstance(op, Elementwise | Poison)):
        return f"MLIR does not bufferize {op.name}"
    return None


def _has_ambiguous_dims(op: Subview) -> bool:
    """MLIR tells the dropped dims by their strides, and dynamic ones all look alike."""
    type_ = op.results[0].type
    shape = static_shape(type_)
    return 1 in shape and len(shape) < len(op.sizes) and None in static_layout(type_).strides


def _respell(op: ops.Op, definitions: str, call: str, out: Lines) -> None:
    names = _OPERAND.findall(call)
    if isinstance(op, Expand | Collapse):
        _reshape(op, definitions, names, out)
    elif isinstance(op, Subview):
        _reinterpreted(op, definitions, call, names[0], out)
    elif isinstance(op, TransferWrite):
        copy = out.define("copy", f"bufferization.alloc_tensor() copy({names[1]}) : {op.base.type}")
        out.lines.append(f"{definitions} = {call.replace(f'{names[1]}[', f'{copy}[', 1)}")
    elif isinstance(op, Gather):
        _lane_by_lane(op, definitions, names, out)
    elif isinstance(op, Slice):
        _full_rank_slice(op, definitions, call, names, out)
    elif isinstance(op, Tiling):
        _tiling(op, definitions, names, out)
    elif isinstance(op, Elementwise):
        _elementwise(op, definitions.split(", "), call, names, out)
    else:
        out.lines.append(f"{definitions} = tensor.empty() : {op.results[0].type}")


def _reshape(op: Expand | Collapse, result: str, names: list[str], out: Lines) -> None:
    source, dynamic = names[0], iter(names[1:])
    if isinstance(op, Expand):
        sizes = [size if isinstance(size, int) else next(dynamic) for size in op.sizes]
    else:
        sizes = [_product([out.dim(source, op.source, dim) for dim in group], out) for group in op.groups]
    out.lines.append(f"{result} = {_reshaped(source, op.source.type, sizes, op.results[0].type, out)}")


def _reshaped(source: str, source_type: Type, sizes: Sequence[int | str], type_: Type, out: Lines) -> str:
    shape_type = f"tensor<{len(sizes)}xindex>"
    entries = ", ".join(map(out.index, sizes))
    shape = out.define(
        "shape", f"tensor.from_elements {entries} : {shape_type}" if sizes else f"tensor.empty() : {shape_type}"
    )
    return f"tensor.reshape {source}({shape}) : ({source_type}, {shape_type}) -> {type_}"


def _part(op: Slice) -> ops.Value:
    return op.source if isinstance(op, InsertSlice) else op.results[0]


def _full_rank_slice(op: Slice, result: str, call: str, names: list[str], out: Lines) -> None:
    part, lists = _part(op).type, re.findall(r"\[.*?\]", call)[:3]
    window, numbers = " ".join(lists), [int(size) if size.isdigit() else size for size in lists[1][1:-1].split(", ")]
    full = TensorType(literals(numbers), element_type(part))
    if isinstance(op, InsertSlice):
        source = out.define("part", _reshaped(names[0], part, numbers, full, out))
        out.lines.append(f"{result} = {op.name} {source} into {names[1]}{window} : {full} into {op.dest.type}")
    else:
        source = out.define("part", f"{op.name} {names[0]}{window} : {op.source.type} to {full}")
        kept = [numbers[dim] for dim in op.kept_dims(static_shape(part))]
        out.lines.append(f"{result} = {_reshaped(source, full, kept, part, out)}")


def _reinterpreted(op: Subview, result: str, call: str, source: str, out: Lines) -> None:
    assert isinstance(op.source.type, MemRefType)
    offsets, sizes, steps = (
        [entry if entry.startswith("%") else int(entry) for entry in entries.split(", ")]
        for entries in re.findall(r"\[(.*?)\]", call)[:3]
    )
    parts, count, type_ = out.fresh("layout"), len(sizes), op.results[0].type
    buffer = replace(op.source.type, shape=(), layout=None)
    types = f"{op.source.type} -> {buffer}{', index' * (1 + 2 * count)}"
    out.lines.append(f"{parts}:{2 + 2 * count} = memref.extract_strided_metadata {source} : {types}")
    offset, outer = f"{parts}#1", [f"{parts}#{2 + count + dim}" for dim in range(count)]
    for at, stride in zip(offsets, outer, strict=True):
        offset = out.arith("addi", offset, out.arith("muli", at, stride))
    kept, layout = op.kept_dims(static_shape(type_)), static_layout(type_)
    strides = [
        out.arith("muli", outer[dim], steps[dim]) if known is None else known
        for dim, known in zip(kept, layout.strides, strict=True)
    ]
    lists = [offset if layout.offset is None else layout.offset], [sizes[dim] for dim in kept], strides
    view = "offset: [{}], sizes: [{}], strides: [{}]".format(*(", ".join(map(str, each)) for each in lists))
    out.lines.append(f"{result} = memref.reinterpret_cast {parts}#0 to {view} : {buffer} to {type_}")


def _lane_by_lane(op: Gather, result: str, names: list[str], out: Lines) -> None:
    base, *outer, last, distances, mask, passthru = names
    type_, found = op.passthru.type, []
    element, offset = element_type(type_), element_type(op.distances.type)
    for lane in map(list, itertools.product(*map(range, vector_shape(type_)))):
        is_on = out.define("on", f"vector.extract {mask}{lane} : i1 from {op.mask.type}")
        other = out.define("other", f"vector.extract {passthru}{lane} : {element} from {type_}")
        then = out.nested()
        distance = then.define("distance", f"vector.extract {distances}{lane} : {offset} from {op.distances.type}")
        if offset.kind != "index":
            distance = then.define("distance", f"arith.index_cast {distance} : {offset} to index")
        index = ", ".join([*outer, then.arith("addi", last, distance)])
        loaded = then.define("element", f"memref.load {base}[{index}] : {op.base.type}")
        then.lines.append(f"scf.yield {loaded} : {element}")
        found.append(out.fresh("element"))
        out.region(f"{found[-1]} = scf.if {is_on} -> {element} {{", then, "} else {")
        out.lines += [f"  scf.yield {other} : {element}", "}"]
    out.lines.append(f"{result} = vector.from_elements {', '.join(found)} : {type_}")


def _product(factors: list[int | str], out: Lines) -> int | str:
    product: int | str = math.prod(factor for factor in factors if isinstance(factor, int))
    for factor in factors:
        if isinstance(factor, str):
            product = factor if product == 1 else out.arith("muli", product, factor)
    return product


def _dynamic_sizes(result: ops.Value, like: str, like_value: ops.Value, out: Lines) -> list[str]:
    dims = (dim for dim, size in enumerate(static_shape(result.type)) if size is None)
    return [out.index(out.dim(like, like_value, dim)) for dim in dims]


def _elementwise(op: Elementwise, results: list[str], call: str, names: list[str], out: Lines) -> None:
    operands = dict(zip(names, op.operands, strict=True))
    tensors = {name: value for name, value in operands.items() if isinstance(value.type, TensorType)}
    on_scalars = re.sub(r"tensor<(?:[\d?]+x)*(complex<\w+>|\w+)>", r"\1", call).replace(
        "tensor.bitcast", "arith.bitcast"
    )
    for number, result in enumerate(op.results):
        body = out.nested()
        index = [body.fresh("i") for _ in static_shape(result.type)]
        elements = {name: body.extract(name, value, index) for name, value in tensors.items()}
        scalars = [body.fresh("result") for _ in op.results]
        renamed = _OPERAND.sub(lambda name: elements.get(name[0], name[0]), on_scalars)  # noqa: B023
        body.lines += [
            f"{', '.join(scalars)} = {renamed}",
            f"tensor.yield {scalars[number]} : {element_type(result.type)}",
        ]
        out.generate(
            results[number], result.type, _dynamic_sizes(result, *next(iter(tensors.items())), out), index, body
        )


def _tiling(op: Tiling, result: str, names: list[str], out: Lines) -> None:
    source, *between, dest = names
    padding = between.pop(0) if isinstance(op, Pack) and op.padding else None
    tiles = {
        dim: tile if isinstance(tile, int) else between.pop(0)
        for dim, tile in zip(op.tiled_dims, op.tiles, strict=True)
    }
    body, element = out.nested(), element_type(op.source.type)
    index = [body.fresh("i") for _ in static_shape(op.dest.type)]
    if isinstance(op, Unpack):
        outer = [body.arith("divui", index[dim], tiles[dim]) if dim in tiles else index[dim] for dim in op.outer_order]
        found = body.extract(source, op.source, outer + [body.arith("remui", index[dim], tiles[dim]) for dim in tiles])
    else:
        plain = [index[op.outer_order.index(dim)] for dim in range(len(op.outer_order))]
        for (dim, tile), inner in zip(tiles.items(), index[len(plain) :], strict=True):
            plain[dim] = body.arith("addi", body.arith("muli", plain[dim], tile), inner)
        found = _padded(op, source, plain, padding, body) if padding else body.extract(source, op.source, plain)
    body.lines.append(f"tensor.yield {found} : {element}")
    out.generate(result, op.results[0].type, _dynamic_sizes(op.results[0], dest, op.dest, out), index, body)


def _padded(op: Tiling, source: str, index: list[str], padding: str, out: Lines) -> str:
    inside, element = out.define("inside", "arith.constant true"), element_type(op.source.type)
    for dim in op.tiled_dims:
        fits = out.arith("cmpi ult,", index[dim], out.dim(source, op.source, dim))
        inside = out.define("inside", f"arith.andi {inside}, {fits} : i1")
    found, then = out.fresh("element"), out.nested()
    then.lines.append(f"scf.yield {then.extract(source, op.source, index)} : {element}")
    out.region(f"{found} = scf.if {inside} -> {element} {{", then, "} else {")
    out.lines += [f"  scf.yield {padding} : {element}", "}"]
    return found
