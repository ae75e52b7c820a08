"""Prints our IR as MLIR text, in generic form. Every structured op comes out as `linalg.generic`."""

import math
from collections.abc import Iterable, Iterator, Sequence

from prover.dialects.affine import AffineApply, Delinearize, Linearize
from prover.dialects.arith import kinds as arith_kinds
from prover.dialects.arith.constants import Constant
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.linalg.pack import Pack, Tiling
from prover.dialects.linalg.structured import LoopIndex, Structured
from prover.dialects.tensor.padding import Concat, Pad
from prover.dialects.tensor.reshapes import Collapse, Expand
from prover.dialects.tensor.slices import InsertSlice, Slice
from prover.ir import affine, ops
from prover.ir.floats import ROUNDINGS
from prover.ir.types import INDEX, ScalarType, TensorType, element_type, static_shape, to_signed

_DYNAMIC = INDEX.lowest


def print_function(function: ops.Function, name: str = "f") -> str:
    printer, body = _Printer(), function.body
    header = f"func.func @{name}({printer.declare(body.arguments)}) -> ({_types(body.yields)}) {{"
    return "\n".join([header, *printer.block(body, "func.return"), "}", ""])


class _Printer:
    def __init__(self) -> None:
        self._names: dict[ops.Value, str] = {}

    def _list(self, values: Iterable[ops.Value]) -> str:
        return ", ".join(self._names.setdefault(value, f"%v{len(self._names)}") for value in values)

    def declare(self, arguments: ops.Operands) -> str:
        return ", ".join(f"{self._list([argument])}: {argument.type}" for argument in arguments)

    def block(self, block: ops.Block, terminator: str) -> list[str]:
        lines = [line for op in block.ops for line in self._op(op)]
        lines.append(f'"{terminator}"({self._list(block.yields)}) : ({_types(block.yields)}) -> ()')
        return [f"  {line}" for line in lines]

    def _op(self, op: ops.Op) -> Iterator[str]:
        name = "linalg.generic" if isinstance(op, Structured) else op.name
        operands, properties = _operands(op), ", ".join(_properties(op))
        line = f"{self._list(op.results)} = " * bool(op.results) + f'"{name}"({self._list(operands)})'
        line += f" <{{{properties}}}>" * bool(properties)
        for number, block in enumerate(op.blocks):
            yield line + (", {" if number else " ({")
            if block.arguments:
                yield f"^body({self.declare(block.arguments)}):"
            yield from self.block(block, name.partition(".")[0] + ".yield")
            line = "}"
        yield f"{line}{')' * bool(op.blocks)} : ({_types(operands)}) -> ({_types(op.results)})"


def _types(values: Iterable[ops.Value]) -> str:
    return ", ".join(str(value.type) for value in values)


def _dynamic(entries: ops.Mixed) -> list[ops.Value]:
    return [entry for entry in entries if isinstance(entry, ops.Value)]


def _operands(op: ops.Op) -> list[ops.Value]:
    if isinstance(op, InsertSlice):
        return [op.source, op.dest, *_dynamic(op.offsets + op.sizes + op.strides)]
    if isinstance(op, Pack) and op.padding:
        return [op.source, op.dest, op.padding, *_dynamic(op.tiles)]
    return op.reads


def _array(name: str, entries: ops.Mixed, width: int = 64) -> str:
    numbers = ", ".join(str(entry if isinstance(entry, int) else _DYNAMIC) for entry in entries)
    return f"{name} = array<i{width}{': ' * bool(entries)}{numbers}>"


def _segments(*counts: int) -> str:
    return _array("operandSegmentSizes", counts, 32)


def _properties(op: ops.Op) -> list[str]:
    match op:
        case Constant():
            return [f"value = {_constant(op)}"]
        case Elementwise():
            return list(_modifiers(op))
        case AffineApply():
            return [f"map = {_map(op.map, op.dim_count, len(op.operands))}"]
        case Linearize():
            segments = _segments(len(op.indices), len(_dynamic(op.basis)))
            return [*["disjoint"] * op.disjoint, segments, _array("static_basis", op.basis)]
        case Delinearize():
            return [_array("static_basis", op.basis)]
        case Expand() | Collapse():
            sizes = [_array("static_output_shape", op.sizes)] if isinstance(op, Expand) else []
            return [f"reassociation = {[list(group) for group in op.groups]}", *sizes]
        case Slice():
            window = {"static_offsets": op.offsets, "static_sizes": op.sizes, "static_strides": op.strides}
            tensors = [1, 1] if isinstance(op, InsertSlice) else [1]
            counts = (len(_dynamic(entries)) for entries in window.values())
            return [_segments(*tensors, *counts), *(_array(*named) for named in window.items())]
        case Pad():
            segments = _segments(1, len(_dynamic(op.low)), len(_dynamic(op.high)))
            return [segments, _array("static_low", op.low), _array("static_high", op.high)]
        case Concat():
            return [f"dim = {op.dim}"]
        case LoopIndex():
            return [f"dim = {op.loop}"]
        case Tiling():
            layout = {
                "inner_dims_pos": op.tiled_dims,
                "outer_dims_perm": op.outer_order,
                "static_inner_tiles": op.tiles,
            }
            arrays = [_array(*named) for named in layout.items()]
            if isinstance(op, Pack):
                return [_segments(1, 1, int(bool(op.padding)), len(_dynamic(op.tiles))), *arrays]
            return arrays
        case Structured():
            kinds = ("reduction" if loop in op.reductions else "parallel" for loop in range(op.loop_count))
            return [
                f"indexing_maps = [{', '.join(_map(map_, op.loop_count, op.loop_count) for map_ in op.maps)}]",
                f"iterator_types = [{', '.join(f'#linalg.iterator_type<{kind}>' for kind in kinds)}]",
                _segments(len(op.inputs), len(op.outputs)),
            ]
    return []


def _modifiers(op: Elementwise) -> Iterator[str]:
    if op.name == "index.cmp":
        yield f"pred = #index<cmp_predicate {op.predicate}>"
    elif op.predicate:
        predicates = arith_kinds.INTEGER_PREDICATES if op.kind == "cmpi" else arith_kinds.FLOAT_PREDICATES
        yield f"predicate = {predicates.index(op.predicate)}"
    if op.rounding != ROUNDINGS[0]:
        yield f"roundingmode = {ROUNDINGS.index(op.rounding)} : i32"
    if flags := op.flags & arith_kinds.OVERFLOW_FLAGS:
        yield f"overflowFlags = #arith.overflow<{', '.join(sorted(flags))}>"
    if flags := op.flags & arith_kinds.FASTMATH_FLAGS:
        yield f"fastmath = #arith.fastmath<{', '.join(sorted(flags))}>"
    yield from (name for flag, name in (("exact", "isExact"), ("nneg", "nonNeg")) if flag in op.flags)


def _map(map_: affine.Map, dim_count: int, position_count: int) -> str:
    names = [f"d{at}" if at < dim_count else f"s{at - dim_count}" for at in range(position_count)]

    def text(expr: affine.Expr) -> str:
        if isinstance(expr, affine.Binary):
            return f"({text(expr.left)} {expr.operator} {text(expr.right)})"
        if isinstance(expr, affine.Position):
            return names[expr.number]
        return f"({expr + 1} - 1)" if expr == INDEX.lowest else str(expr)

    dims, symbols = ", ".join(names[:dim_count]), ", ".join(names[dim_count:])
    return f"affine_map<({dims})[{symbols}] -> ({', '.join(map(text, map_))})>"


def _constant(op: Constant) -> str:
    type_, element = op.results[0].type, element_type(op.results[0].type)
    literals = [_literal(bits, element) for bits in op.elements]
    if not isinstance(type_, TensorType):
        return literals[0] if element.width == 1 else f"{literals[0]} : {type_}"
    shape = [size or 0 for size in static_shape(type_)]
    return f"dense<{'' if 0 in shape else _nested(literals, shape) if len(literals) > 1 else literals[0]}> : {type_}"


def _nested(literals: Sequence[str], shape: Sequence[int]) -> str:
    if not shape:
        return literals[0]
    step = math.prod(shape[1:])
    return f"[{', '.join(_nested(literals[at : at + step], shape[1:]) for at in range(0, len(literals), step))}]"


def _literal(bits: int, type_: ScalarType) -> str:
    if type_.name == "i1":
        return "true" if bits else "false"
    if type_.kind in ("index", "integer"):
        return str(bits % (1 << type_.width) if type_.name.startswith("u") else bits)
    if type_.name.startswith("complex<"):
        name, width = type_.name.removeprefix("complex<").removesuffix(">"), type_.width // 2
        part = ScalarType(name, "integer" if "i" in name[:2] else "opaque", width)
        halves = (bits << width, bits)
        return f"({', '.join(_literal(to_signed(half >> width, width), part) for half in halves)})"
    return f"0x{bits % (1 << type_.width):X}"
