"""Where the elements of a value come from, whatever its layout and however its ops are fused."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import or_

from prover.dialects.arith.constants import Constant
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.linalg.structured import Structured
from prover.dialects.weights import Weight
from prover.ir.ops import Block, Function, Op, Value
from prover.ir.types import INDEX
from prover.refinement.cuts.kinds import data_operands, is_weight

_BITS_FOR_WEIGHTS = 4093


@dataclass(frozen=True)
class Lineage:
    # One bit for each argument. Weights share theirs by chance.
    arguments: int = 0
    # The longest chain of scalar ops on data that leads here, and the last of them.
    depth: int = 0
    last: str = ""

    def distance(self, other: "Lineage") -> tuple[int, bool, int]:
        return (self.arguments ^ other.arguments).bit_count(), self.last != other.last, abs(self.depth - other.depth)


def _joined(parts: Iterable[Lineage]) -> Lineage:
    parts = [Lineage(), *parts]
    deepest = max(parts, key=lambda part: part.depth)
    return Lineage(reduce(or_, (part.arguments for part in parts)), deepest.depth, deepest.last)


def _bit_of(weight: Op) -> int:
    assert isinstance(weight, Weight | Constant)
    return (int(weight.blob.digest, 16) if isinstance(weight, Weight) else hash(weight.elements)) % _BITS_FOR_WEIGHTS


def lineages(function: Function) -> dict[Value, Lineage]:
    found = {value: Lineage(1 << at, 1) for at, value in enumerate(function.body.arguments) if value.type != INDEX}

    def of(value: Value) -> Lineage:
        return found.get(value, Lineage())

    def visit(block: Block) -> list[Lineage]:
        for op in block.ops:
            if isinstance(op, Structured) and len(op.results) == len(op.body.yields):
                found.update(zip(op.body.arguments, map(of, op.reads), strict=True))
                found.update(zip(op.results, visit(op.body), strict=True))
                continue
            whole = _joined(map(of, data_operands(op)))
            for inner in op.blocks:
                found.update((argument, whole) for argument in inner.arguments if argument.type != INDEX)
                whole = _joined([whole, *visit(inner)])
            if isinstance(op, Elementwise) and whole.depth:
                whole = Lineage(whole.arguments, whole.depth + 1, op.kind)
            found.update(dict.fromkeys(op.results, Lineage(1 << _bit_of(op), 1) if is_weight(op) else whole))
        return list(map(of, block.yields))

    visit(function.body)
    return {value: of(value) for value in (*function.body.arguments, *found)}
