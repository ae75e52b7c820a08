"""The indexing maps and the bodies of named linalg ops, for those that can be drawn and built by name."""

from collections.abc import Sequence

from prover.dialects.arith.elementwise import build_arith
from prover.dialects.arith.kinds import Kind
from prover.dialects.linalg.indexing import broadcast_maps, projection, transpose_maps
from prover.ir.affine import Binary, Expr, Map, Position
from prover.ir.graph import Builder
from prover.ir.ops import Block, Value
from prover.ir.types import BOOL, ScalarType

# Their bodies yield their one input.
MOVING = ("linalg.fill", "linalg.copy", "linalg.transpose", "linalg.broadcast")
# The loops in their order, and then the subscripts of each operand.
CONTRACTIONS = {
    "linalg.dot": ("k", "k", "k", ""),
    "linalg.matvec": ("mk", "m k", "k", "m"),
    "linalg.vecmat": ("nk", "k", "k n", "n"),
    "linalg.matmul": ("mnk", "m k", "k n", "m n"),
    "linalg.batch_matvec": ("bmk", "b m k", "b k", "b m"),
    "linalg.batch_matmul": ("bmnk", "b m k", "b k n", "b m n"),
    "linalg.conv_1d": ("wk", "w+k", "k", "w"),
    "linalg.conv_2d": ("hwjk", "h+j w+k", "j k", "h w"),
}
# What each computes on floats, and on integers.
BINARY: dict[str, tuple[Kind, Kind]] = {
    "linalg.add": ("addf", "addi"),
    "linalg.sub": ("subf", "subi"),
    "linalg.mul": ("mulf", "muli"),
    "linalg.div": ("divf", "divsi"),
    "linalg.max": ("maximumf", "maxsi"),
    "linalg.min": ("minimumf", "minsi"),
}
NAMES = (*MOVING, *CONTRACTIONS, *BINARY)


def named_maps(name: str, result_rank: int, dims: Sequence[int] = ()) -> tuple[Map, ...]:
    """`dims` are the permutation of a transpose, or the dimensions that a broadcast adds."""
    if name in CONTRACTIONS:
        loops, *operands = CONTRACTIONS[name]
        return tuple(tuple(_subscript(text, loops) for text in operand.split()) for operand in operands)
    if name == "linalg.transpose":
        return transpose_maps(dims)
    if name == "linalg.broadcast":
        return broadcast_maps(result_rank, dims)
    identity = projection(range(result_rank))
    return ((), identity) if name == "linalg.fill" else (identity,) * (3 if name in BINARY else 2)


def _subscript(text: str, loops: str) -> Expr:
    first, *rest = (Position(loops.index(loop)) for loop in text.split("+"))
    return Binary("+", first, rest[0]) if rest else first


def named_body(name: str, element: ScalarType) -> Block:
    """Where all operands have this element type."""
    build, arguments = Builder(), [Value(element) for _ in range(2 if name in MOVING else 3)]

    def binary(like: str, left: Value, right: Value) -> Value:
        on_bits: dict[str, Kind] = {"linalg.add": "ori", "linalg.mul": "andi"} if element == BOOL else {}
        kind = on_bits.get(like) or BINARY[like][element.kind != "float"]
        return build_arith(build, kind, element, left, right)

    if name in MOVING:
        return build.block(arguments, arguments[:1])
    if name in BINARY:
        return build.block(arguments, [binary(name, *arguments[:2])])
    return build.block(arguments, [binary("linalg.add", arguments[2], binary("linalg.mul", *arguments[:2]))])
