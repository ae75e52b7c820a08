"""Turns a verified MLIR function into our IR. Whatever is not modelled raises `UnsupportedError`."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from iree.compiler import ir as mlir
from iree.compiler._mlir_libs._mlirDialectsLinalg import get_indexing_maps

from prover.dialects.affine import AffineApply, Delinearize, Linearize
from prover.dialects.arith import kinds as arith_kinds
from prover.dialects.arith.constants import Constant, Poison
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.linalg.pack import Pack, Tiling, Unpack
from prover.dialects.linalg.structured import LoopIndex, Structured
from prover.dialects.scf.branches import If
from prover.dialects.tensor.builders import Empty, FromElements, Generate, Splat
from prover.dialects.tensor.padding import Concat, Pad
from prover.dialects.tensor.reshapes import Cast, Collapse, Dim, Expand, Rank, Reshape
from prover.dialects.tensor.slices import Extract, ExtractSlice, Insert, InsertSlice
from prover.ir import affine, limits, ops
from prover.ir.floats import IEEE_FORMATS, ROUNDINGS
from prover.ir.ops import UnsupportedError, Value
from prover.ir.source import Chunk
from prover.ir.types import INDEX, ScalarType, TensorType, Type, element_type, static_shape
from prover.mlir.attributes import Attributes, affine_map, detached_copy
from prover.mlir.constants import constant_elements
from prover.mlir.parser import place

_DYNAMIC = -(1 << 63)
_MAX_WIDTH = 4096
_TERMINATORS = {"func.return", "util.return", "linalg.yield", "tensor.yield", "scf.yield"}
_CONSTANTS = {"arith.constant", "index.constant", "index.bool.constant"}
FOLDED = {*_CONSTANTS, *arith_kinds.ELEMENTWISE_KINDS, "affine.apply", "affine.min", "affine.max"}
# MLIR builds a named op's indexing maps and body from these. Reduced loops follow from the maps.
_STRUCTURE = ("indexing_maps", "iterator_types", "strides", "dilations", "cast", "kind", "permutation", "dimensions")
_CACHED_MAPS = "linalg.memoized_indexing_maps"

Head = tuple[str, str, tuple[Value, ...]]


def lift_type(type_: Any, location: str) -> Type:
    if isinstance(type_, mlir.RankedTensorType):
        if type_.rank > limits.MAX_RANK:
            raise UnsupportedError(f"a tensor of rank {type_.rank} is past the limit of {limits.MAX_RANK}", location)
        if "," in str(type_) and type_ != _without_encoding(type_):
            raise UnsupportedError(f"the tensor encoding in {type_} is not modelled", location)
        shape = tuple(None if size == _DYNAMIC else size for size in type_.shape)
        return TensorType(shape, _scalar_type(type_.element_type, location))
    for family, name in (
        (mlir.UnrankedTensorType, "unranked tensors"),
        (mlir.MemRefType | mlir.UnrankedMemRefType, "memrefs"),
        (mlir.VectorType, "vectors"),
    ):
        if isinstance(type_, family):
            raise UnsupportedError(f"{name} are not modelled: {type_}", location)
    return _scalar_type(type_, location)


def _without_encoding(type_: Any) -> Any:
    return mlir.RankedTensorType.get(type_.shape, type_.element_type, loc=mlir.Location.unknown(type_.context))


def _scalar_type(type_: Any, location: str) -> ScalarType:
    name = str(type_)
    if name == "index":
        return INDEX
    if isinstance(type_, mlir.IntegerType):
        if not 1 <= type_.width <= _MAX_WIDTH:
            raise UnsupportedError(f"{name} is not modelled; integers have 1 to {_MAX_WIDTH} bits", location)
        return ScalarType(name, "integer", type_.width)
    # The bindings do not take f80 and f128 for floats.
    if isinstance(type_, mlir.FloatType) or name in ("f80", "f128"):
        width = type_.width if isinstance(type_, mlir.FloatType) else int(name[1:])
        return ScalarType(name, "float" if name in IEEE_FORMATS else "opaque", width)
    if isinstance(type_, mlir.ComplexType):
        part = _scalar_type(type_.element_type, location)
        return ScalarType(name, "foreign" if part.kind == "foreign" else "opaque", 2 * part.width)
    return ScalarType(name, "foreign", 64)


def _mixed(static: Iterable[int | None], dynamic: Iterator[Value]) -> ops.Mixed:
    return tuple(next(dynamic) if entry is None or entry == _DYNAMIC else entry for entry in static)


class Lifter:
    def __init__(self, chunk: Chunk, written: dict[str, set[str]]) -> None:
        self._chunk = chunk
        self._written = written
        self._values: dict[Any, Value] = {}
        self._depth = 0

    def block(self, region: Any, location: str, names: list[str] | None = None) -> ops.Block:
        blocks = list(region.blocks)
        if not blocks:
            return ops.Block((), (), ())
        block = blocks[0]
        arguments = tuple(
            self.define(argument, location, names[number] if names else "")
            for number, argument in enumerate(block.arguments)
        )
        *body, last = (view.operation for view in block.operations)
        if self._depth >= limits.MAX_REGION_DEPTH:
            raise UnsupportedError(f"regions are nested past the limit of {limits.MAX_REGION_DEPTH}", location)
        self._depth += 1
        try:
            lifted = tuple(self.op(op) for op in body)
        finally:
            self._depth -= 1
        if last.name not in _TERMINATORS or len(blocks) > 1:
            what = "a region of several blocks" if last.name in _TERMINATORS else last.name
            raise UnsupportedError(f"{what} is not modelled", place(self._chunk, last.location))
        return ops.Block(arguments, lifted, self._operands(last, location))

    def define(self, value: Any, location: str, name: str = "", is_constant: bool = False) -> Value:
        self._values[value] = lifted = Value(lift_type(value.type, location), name, is_constant)
        return lifted

    def _operands(self, op: Any, location: str) -> ops.Operands:
        try:
            return tuple(self._values[operand] for operand in op.operands)
        except KeyError:
            raise UnsupportedError("a value from outside the function is not modelled", location) from None

    def op(self, op: Any) -> ops.Op:
        name, location = op.name, place(self._chunk, op.location)
        operands = self._operands(op, location)
        is_constant = name in FOLDED and all(operand.is_constant for operand in operands)
        results = tuple(self.define(result, location, is_constant=is_constant) for result in op.results)
        head, attributes = (name, location, results), Attributes(op)
        lifted: ops.Op | None
        if name in arith_kinds.ELEMENTWISE_KINDS:
            lifted = _elementwise(head, operands, attributes)
        elif name in _CONSTANTS:
            attributes.accept("value")
            lifted = _constant(head, op)
        elif name.startswith("linalg."):
            lifted = self._linalg(head, operands, attributes, op)
        elif name.startswith("tensor."):
            lifted = self._tensor(head, operands, attributes, op)
        else:
            lifted = self._other(head, operands, attributes, op)
        if lifted is None:
            raise UnsupportedError(f"{name} is not modelled", location)
        if unread := attributes.unread(self._written.get(name, set())):
            raise UnsupportedError(f"the attribute `{min(unread)}` of {name} is not modelled", location)
        self._accept(lifted, attributes)
        return lifted

    def _accept(self, op: ops.Op, attributes: Attributes) -> None:
        """A subclass may refuse more."""

    def _tensor(self, head: Head, operands: ops.Operands, attributes: Attributes, op: Any) -> ops.Op | None:
        name, location, results = head
        rest = iter(operands)

        def mixed(attribute: str) -> ops.Mixed:
            return _mixed(attributes.integers(attribute), rest)

        def sizes() -> ops.Mixed:
            return _mixed(static_shape(results[0].type), rest)

        def groups() -> ops.Groups:
            return tuple(tuple(dim.value for dim in group) for group in attributes["reassociation"])

        def window() -> tuple[ops.Mixed, ops.Mixed, ops.Mixed]:
            return mixed("static_offsets"), mixed("static_sizes"), mixed("static_strides")

        match name.removeprefix("tensor."):
            case "expand_shape":
                return Expand(*head, next(rest), groups(), mixed("static_output_shape"))
            case "collapse_shape":
                return Collapse(*head, operands[0], groups())
            case "reshape":
                return Reshape(*head, *operands)
            case "cast":
                return Cast(*head, *operands)
            case "dim":
                return Dim(*head, *operands)
            case "rank":
                return Rank(*head, *operands)
            case "empty":
                return Empty(*head, sizes())
            case "splat":
                return Splat(*head, next(rest), sizes())
            case "from_elements":
                return FromElements(*head, operands)
            case "generate":
                return Generate(*head, sizes(), self.block(op.regions[0], location))
            case "extract":
                return Extract(*head, operands[0], operands[1:])
            case "insert":
                return Insert(*head, operands[0], operands[1], operands[2:])
            case "extract_slice":
                return ExtractSlice(*head, next(rest), *window())
            case "insert_slice":
                source, dest = next(rest), next(rest)
                return InsertSlice(*head, source, *window(), dest)
            case "pad":
                body = self.block(op.regions[0], location)
                return Pad(*head, next(rest), mixed("static_low"), mixed("static_high"), body)
            case "concat":
                return Concat(*head, attributes["dim"].value, operands)
        return None

    def _linalg(self, head: Head, operands: ops.Operands, attributes: Attributes, op: Any) -> ops.Op | None:
        name, location, results = head
        if name == "linalg.index":
            return LoopIndex(*head, attributes["dim"].value)
        if name in ("linalg.pack", "linalg.unpack"):
            return _tiling(head, operands, attributes)
        described = get_indexing_maps(op)
        if described is None or len(op.regions) != 1 or not results:
            return None
        if _CACHED_MAPS in op.attributes and described != _uncached_maps(op):
            raise UnsupportedError(f"a {name} whose `{_CACHED_MAPS}` is out of date is not modelled", location)
        attributes.accept(*_STRUCTURE)
        maps = [attribute.value for attribute in described]
        lifted = tuple(affine_map(map_) for map_ in maps)
        body = self.block(op.regions[0], location)
        loops = set(range(maps[0].n_dims))
        bounded = {expr.number for map_ in lifted for expr in map_ if isinstance(expr, affine.Position)}
        if bounded != loops or any(map_.n_symbols for map_ in maps) or len(body.arguments) != len(operands):
            raise UnsupportedError(f"a {name} whose loops do not follow from its operands is not modelled", location)
        if any(not isinstance(by, int) or by < 1 for map_ in lifted for by in affine.divisors(*map_)):
            raise UnsupportedError("an indexing map that divides by other than a positive constant", location)
        inputs, marked = len(operands) - len(results), None
        if name == "linalg.generic":
            marked = frozenset(
                loop for loop, kind in enumerate(attributes["iterator_types"]) if "reduction" in str(kind)
            )
        return Structured(*head, operands[:inputs], operands[inputs:], lifted, len(loops), body, marked)

    def _other(self, head: Head, operands: ops.Operands, attributes: Attributes, op: Any) -> ops.Op | None:
        name, location, results = head
        match name:
            case "ub.poison" if not attributes.has("value") or str(attributes["value"]) == "#ub.poison":
                if None in static_shape(results[0].type):
                    raise UnsupportedError("ub.poison of a dynamic shape is not modelled", location)
                return Poison(*head)
            case "affine.apply" | "affine.min" | "affine.max" if attributes["map"].value.results:
                map_ = attributes["map"].value
                return AffineApply(*head, affine_map(map_), operands, map_.n_dims)
            case "affine.linearize_index" if operands:
                basis = attributes.integers("static_basis")
                count = len(operands) - basis.count(_DYNAMIC)
                mixed = _mixed(basis, iter(operands[count:]))
                return Linearize(*head, operands[:count], mixed, attributes.is_set("disjoint"))
            case "affine.delinearize_index" if results:
                rest = iter(operands)
                return Delinearize(*head, next(rest), _mixed(attributes.integers("static_basis"), rest))
            case "scf.if":
                then, otherwise = (self.block(region, location) for region in op.regions)
                return If(*head, operands[0], then, otherwise)
        return None


def _uncached_maps(op: Any) -> Any:
    """MLIR trusts its cache, which generic form keeps, even when a pass has changed the strides since."""
    with detached_copy(op) as copy:
        del copy.attributes[_CACHED_MAPS]
        return get_indexing_maps(copy)


def _constant(head: Head, op: Any) -> Constant:
    _, location, (result,) = head
    mlir_type = op.results[0].type
    if isinstance(result.type, TensorType):
        mlir_type = mlir_type.element_type
    is_complex = isinstance(mlir_type, mlir.ComplexType)
    parts = [_scalar_type(mlir_type.element_type, location)] * 2 if is_complex else [element_type(result.type)]
    shape = static_shape(result.type)
    count, is_readable = math.prod(size or 0 for size in shape), None not in shape and parts[0].kind != "foreign"
    elements = constant_elements(op, parts, count) if is_readable else None
    if elements is None and count > limits.MAX_CONSTANT_ELEMENTS:
        what = f"a constant of {count} elements is past the limit of {limits.MAX_CONSTANT_ELEMENTS}"
        raise UnsupportedError(f"{what}; make it an argument", location)
    if elements is None:
        raise UnsupportedError(f"this kind of constant of type {result.type} is not modelled", location)
    return Constant(*head, elements)


def _elementwise(head: Head, operands: ops.Operands, attributes: Attributes) -> Elementwise:
    name, location, results = head
    kind = arith_kinds.ELEMENTWISE_KINDS[name]
    types = [element_type(value.type) for value in (*operands, *results)]
    for type_ in types:
        if (type_.kind == "opaque" and kind not in ("select", "bitcast")) or (
            type_.kind == "foreign" and kind != "select"
        ):
            raise UnsupportedError(f"{name} on {type_} is not modelled", location)
    flags: set[str] = set()
    if kind in ("addi", "subi", "muli", "shli", "trunci"):
        flags = attributes.keywords("overflowFlags")
    elif kind in ("divsi", "divui", "shrsi", "shrui"):
        flags = {"exact"} if attributes.is_set("isExact") else set()
    elif kind in ("extui", "index_castui", "uitofp"):
        flags = {"nneg"} if attributes.is_set("nonNeg") else set()
    elif types[0].kind == "float" and kind not in ("bitcast", "fptosi", "fptoui"):
        flags = attributes.keywords("fastmath")
        flags = set(arith_kinds.FASTMATH_FLAGS) if "fast" in flags else flags
    predicate = ""
    if name == "index.cmp":
        (predicate,) = attributes.keywords("pred") - {"cmp_predicate"}
    elif kind in ("cmpi", "cmpf"):
        predicates = arith_kinds.INTEGER_PREDICATES if kind == "cmpi" else arith_kinds.FLOAT_PREDICATES
        predicate = predicates[attributes["predicate"].value]
    rounding = attributes["roundingmode"].value if kind == "truncf" and attributes.has("roundingmode") else 0
    return Elementwise(*head, kind, operands, frozenset(flags), predicate, ROUNDINGS[rounding])


def _tiling(head: Head, operands: ops.Operands, attributes: Attributes) -> Tiling:
    source, dest, *rest = operands
    tiled_dims, static_tiles = attributes.integers("inner_dims_pos"), attributes.integers("static_inner_tiles")
    padding = rest.pop(0) if len(rest) > static_tiles.count(_DYNAMIC) else None
    plain = source if head[0] == "linalg.pack" else dest
    order = attributes.integers("outer_dims_perm") or tuple(range(len(static_shape(plain.type))))
    fields = (*head, source, dest, tiled_dims, _mixed(static_tiles, iter(rest)), order)
    return Pack(*fields, padding) if head[0] == "linalg.pack" else Unpack(*fields)
