"""Screens the operands of TOSA and StableHLO ops while they are lowered.

A lowering runs the folders of these dialects. They would make of BEFORE what the folder under test has made of it,
and so hide its fault. Behind a screen, an operand is neither a constant nor the result of another op.
"""

import re
from typing import Any

from iree.compiler import ir as mlir

from prover.ir.source import Chunk
from prover.mlir.parser import Parser

_PARSER = Parser()
_SCREEN = "prover.screen"
# A conversion also folds the ops that it leaves as they are.
_DIALECTS = ("tosa", "stablehlo", "tensor", "linalg", "arith")
# How many leading operands are data, if not two. The lowering needs to see the constants among the others.
_DATA_OPERANDS = {"tosa.select": 3, "tosa.negate": 1, "tosa.avg_pool2d": 1, "tosa.rescale": 1, "tosa.table": 1}


def with_screens(chunk: Chunk) -> str:
    """Its locations are places in the chunk. Raises `ReadError` or `UnsupportedError`."""
    module = _PARSER.parse(chunk)
    for op in _ops(module):
        for at, operand in enumerate(op.operands):
            if _needs_screen(op.name, at, operand):
                place: dict[str, Any] = {"loc": op.location, "ip": mlir.InsertionPoint(op)}
                op.operands[at] = mlir.Operation.create(_SCREEN, [operand.type], [operand], **place).result
    return _text(module, has_places=True)


def _needs_screen(name: str, at: int, operand: Any) -> bool:
    type_, dialect = str(operand.type), name.partition(".")[0]
    # The lowering converts unsigned types, and could not convert a screen.
    if dialect not in _DIALECTS or not type_.startswith("tensor<") or re.search(r"ui\d+>", type_):
        return False
    if getattr(operand.owner, "name", "") not in ("tosa.const", "stablehlo.constant", "arith.constant"):
        return not name.endswith((".return", ".yield", ".parallel_insert_slice"))
    return dialect == "tosa" and (name == "tosa.concat" or at < _DATA_OPERANDS.get(name, 2))


def without_screens(text: str, has_places: bool) -> str:
    module = _PARSER.parse(Chunk("", text))
    for op in _ops(module):
        if op.name == _SCREEN and op.result.type == op.operands[0].type:
            op.result.replace_all_uses_with(op.operands[0])
            op.erase()
    return _text(module, has_places)


def _ops(module: Any) -> list[Any]:
    found: list[Any] = []

    def visit(op: Any) -> Any:
        found.append(op)
        return mlir.WalkResult.ADVANCE

    module.operation.walk(visit)
    return found


def _text(module: Any, has_places: bool) -> str:
    return str(module.operation.get_asm(enable_debug_info=has_places, assume_verified=True))
