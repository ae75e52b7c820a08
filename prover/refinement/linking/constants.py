"""Finds the values of resources, large constants and immutable globals. One that has none becomes an input."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from prover.dialects.arith.constants import Constant
from prover.dialects.arith.literals import parse_elements
from prover.dialects.registry import description_of
from prover.dialects.weights import Blob, Weight
from prover.ir import limits, modules, syntax
from prover.ir.description import generic_form
from prover.ir.graph import rewritten, with_regions
from prover.ir.ops import Block, Op, Opaque, Value
from prover.ir.types import MemRefType, TensorType, Type, element_type, static_count, static_shape
from prover.mlir.lifting import MISREAD
from prover.mlir.symbols import GLOBAL_LOADS, RESOURCE, Symbols, target_of

ELIDED = "dense_resource<__elided__>"
# A resource of more elements is a weight.
MAX_LISTED_ELEMENTS = 1024
_MAX_SPARSE_ELEMENTS = 1 << 24
_HEX = 'dense<"0x'
_PARAMETER = re.compile(rf"#(?:flow|stream)\.parameter\.named<((?:{syntax.STRING}::)?{syntax.STRING})> : .*")
_GLOBALS = {"util.global": "initial_value", "ml_program.global": "value"}


@dataclass(frozen=True, eq=False)
class External(Op):
    """A constant whose value is not in the file."""

    # The same on both sides for the same constant. Only `ELIDED` may stand for several.
    label: str
    # A resource's name means nothing outside its file, so one that only AFTER has may be made of BEFORE's.
    is_resource: bool
    # The function that it stands in, unless that is the one being checked.
    callee: str = ""


class Constants:
    """Weights and externals are hoisted, so that each is there once however often it is reached."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._globals: dict[str, Value | None] = {}
        self._callee = ""
        self.hoisted: list[Op] = []

    def resolved(self, block: Block, callee: str = "") -> Block:
        self._callee = callee
        values: dict[Value, Value] = {}
        pruned = self._without_constants(block, values)
        return rewritten(pruned, values) if values else pruned

    def _without_constants(self, block: Block, values: dict[Value, Value]) -> Block:
        ops = []
        for op in block.ops:
            if op.name == "memref.get_global":
                ops.append(self._with_contents(op))
            elif not isinstance(op, Opaque):
                kept = op.blocks and with_regions(op, lambda b: self._without_constants(b, values))
                ops.append(kept or op)
            elif value := self._value(op):
                values[op.results[0]] = value
            else:
                ops.append(op)
        return replace(block, ops=tuple(ops))

    def _with_contents(self, op: Op) -> Op:
        """The `memref.get_global` with the contents, not the name, of the resource that its global starts from."""
        form = generic_form(op)
        found = self._symbols.get(target_of(op))
        text = found.properties.get("initial_value", "") if found else ""
        if not found or MISREAD in form.implied or not (resource := RESOURCE.match(text)):
            return op
        data, type_ = self._symbols.resources.get(resource[1]), op.results[0].type
        if data and static_count(type_) <= limits.MAX_CONSTANT_ELEMENTS:
            text = f'{_HEX}{data.hex()}">{text[resource.end() :]}'
        implied = {**found.properties, "initial_value": self._symbols.resources.by_content(text)}
        return _lifted(replace(form, implied=implied, reason=""))

    def _value(self, op: Opaque) -> Value | None:
        if MISREAD in op.implied or len(op.results) != 1 or op.operands:
            return None
        if op.name == "arith.constant":
            return self._constant(op.properties["value"], op)
        if op.name not in GLOBAL_LOADS or isinstance(op.results[0].type, MemRefType):
            return None
        if (found := self._symbols.get(name := target_of(op))) is None or found.name not in _GLOBALS:
            return None
        if name not in self._globals:
            self._globals[name] = self._global(found, op)
        value = self._globals[name]
        return value if value and value.type == op.results[0].type else None

    def _global(self, found: Op, load: Op) -> Value | None:
        name, type_ = modules.symbol(found), load.results[0].type
        if "is_mutable" in found.properties or name in self._symbols.maybe_written:
            return None
        # A global of a handle, such as a buffer, is immutable although what it stands for is not.
        if found.properties["type"] != str(type_) or element_type(type_).kind == "foreign":
            return None
        text = found.properties.get(_GLOBALS[found.name], "")
        if parameter := _PARAMETER.fullmatch(text):
            return self._hoist(External, load, f"parameter<{parameter[1]}>", False)
        is_elided = text.startswith(ELIDED) and self._symbols.resources.get("__elided__") is None
        if not text or is_elided or text.startswith("#ml_program.extern"):
            return self._hoist(External, load, f"@{name}" + f" = {ELIDED}" * is_elided, is_elided)
        return self._constant(text, load)

    def _constant(self, text: str, op: Op) -> Value | None:
        type_ = op.results[0].type
        if resource := RESOURCE.match(text):
            if not isinstance(type_, TensorType) or text[resource.end() :] != f" : {type_}":
                return None
            data = self._symbols.resources.get(resource[1])
            return (
                self._hoist(External, op, resource[0], True, self._callee) if data is None else self._weight(data, op)
            )
        form = Opaque("arith.constant", op.location, (replace(op.results[0]),), properties={"value": text})
        if isinstance(constant := _lifted(form), Constant):
            return self._hoist(Constant, op, constant.elements)
        if text.startswith(_HEX) and text.endswith(end := f'"> : {type_}'):
            return self._weight(bytes.fromhex(text[len(_HEX) : -len(end)]), op)
        if text.startswith("sparse<") and text.endswith(end := f"> : {type_}"):
            with suppress(ValueError):
                return self._weight(_densified(text[len("sparse<") : -len(end)], type_), op)
        return None

    def _weight(self, data: bytes, op: Op) -> Value | None:
        try:
            blob = Blob.of(data, op.results[0].type)
        except ValueError:
            return None
        is_small = len(blob) <= MAX_LISTED_ELEMENTS
        return self._hoist(Constant, op, blob.elements()) if is_small else self._hoist(Weight, op, blob)

    def _hoist(self, op_class: type[Op], op: Op, *contents: object) -> Value:
        self.hoisted.append(op_class("arith.constant", op.location, (replace(op.results[0]),), *contents))
        return self.hoisted[-1].results[0]


def _lifted(form: Opaque) -> Op:
    description = description_of(form.name)
    assert description
    return description.lifted(form)


def _densified(text: str, type_: Type) -> bytes:
    """The bytes of a sparse constant, from its `indices, values`. All other elements are 0.

    Raises `ValueError`, also for an index that is listed twice.
    """
    shape, element = [size or 0 for size in static_shape(type_)], element_type(type_)
    if not 0 < math.prod(shape) <= _MAX_SPARSE_ELEMENTS or not shape or element.name == "f8E8M0FNU":
        raise ValueError
    step = (element.width + 7) // 8
    data = bytearray(math.prod(shape) * step)
    indices, values = syntax.split(text) or ("[]", "")
    # One number stands for an index with that number in each dim.
    numbers = [int(number) for number in re.findall(r"-?\d+", indices)] * (1 if "[" in indices else len(shape))
    points = list(zip(*[iter(numbers)] * len(shape), strict=True))
    listed = TensorType((len(points),), element)
    elements = parse_elements(f"dense<{values}> : {listed}", listed)
    if len(set(points)) != len(points):
        raise ValueError
    for number, point in enumerate(points):
        start = sum(at * math.prod(shape[dim + 1 :]) for dim, at in enumerate(point)) * step
        data[start : start + step] = (elements[number % len(elements)] % (1 << element.width)).to_bytes(step, "little")
    return bytes(data)
