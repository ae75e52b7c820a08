"""`linalg.pack` and `linalg.unpack`."""

from dataclasses import dataclass
from typing import Annotated

from prover.ir import codecs
from prover.ir.description import Attribute, Computed, Effect, Operand, Read, Split, describes
from prover.ir.ops import Attributes, Mixed, Op, Opaque, Value
from prover.ir.types import static_shape


def _read_order(form: Opaque) -> tuple[int, ...]:
    plain_rank = min(len(static_shape(operand.type)) for operand in form.operands[:2])
    return codecs.INTEGERS.parse(form.properties.get("outer_dims_perm", "array<i64>")) or tuple(range(plain_rank))


def _write_order(op: "Tiling") -> Attributes:
    is_identity = list(op.outer_order) == sorted(op.outer_order)
    return {} if is_identity else {"outer_dims_perm": codecs.INTEGERS.print(op.outer_order)}


@dataclass(frozen=True, eq=False)
class Tiling(Op):
    source: Read
    dest: Annotated[Value, Operand(Effect.READS | Effect.WRITES)]
    tiled_dims: Annotated[tuple[int, ...], Attribute("inner_dims_pos", codecs.INTEGERS)]
    tiles: Annotated[Mixed, Split("static_inner_tiles")]
    # Outer dim i of the packed tensor stands for dim outer_order[i] of the plain one.
    outer_order: Annotated[tuple[int, ...], Computed(_read_order, _write_order, ["outer_dims_perm"])]


@describes("linalg.pack", operand_order=("source", "dest", "padding", "tiles"))
class Pack(Tiling):
    padding: Value | None


@describes("linalg.unpack")
class Unpack(Tiling):
    pass
