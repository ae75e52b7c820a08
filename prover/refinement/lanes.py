"""Finds the vectors that are best compared lane by lane."""

import itertools
import math

from prover.algebra.terms import Poly
from prover.dialects.vector.shapes import FromElements, Shuffle, vector_shape
from prover.dialects.vector.slices import Insert, InsertStridedSlice
from prover.ir.ops import Function
from prover.ir.types import Type, VectorType

_MAX_LANES = 2048
_LANES_FOR_EACH_PIECE = 16


def unrolled_lanes(type_: Type, *functions: Function) -> list[list[Poly]]:
    """Every lane, if the functions put vectors together from about that many pieces. Otherwise none.

    At a symbolic index each piece is a case, and cases multiply along a chain. At a constant one there are no cases.
    """
    # The vectors of an audit have open sizes.
    if not isinstance(type_, VectorType) or None in type_.shape:
        return []
    pieces = sum(
        len(op.picks) if isinstance(op, Shuffle) else len(op.reads) - (not isinstance(op, FromElements))
        for function in functions
        for op in function.body.walk()
        if isinstance(op, Shuffle | FromElements | Insert | InsertStridedSlice)
    )
    shape = vector_shape(type_)
    if math.prod(shape) > min(_MAX_LANES, pieces * _LANES_FOR_EACH_PIECE):
        return []
    return [list(map(Poly.of, lane)) for lane in itertools.product(*map(range, shape))]
