"""The index ops of the affine dialect."""

from typing import Annotated

from prover.ir import affine, codecs
from prover.ir.description import Attribute, Computed, Split, describes
from prover.ir.ops import Attributes, Mixed, Op, Opaque, Operands, Value
from prover.ir.types import ScalarType


def _map(form: Opaque) -> affine.AffineMap:
    return affine.parse_map(form.properties["map"])


class _Map(Computed):
    def write(self, content: affine.Map, op: "AffineApply", form: Opaque) -> Attributes:
        return {"map": str(affine.AffineMap(op.dim_count, len(op.operands) - op.dim_count, content))}


@describes("affine.apply", "affine.min", "affine.max", is_folded=True)
class AffineApply(Op):
    map: Annotated[affine.Map, _Map(lambda form: _map(form).results, names=["map"])]
    operands: Operands
    dim_count: Annotated[int, Computed(lambda form: _map(form).dim_count)]

    @property
    def is_total(self) -> bool:
        return all(isinstance(by, int) and by > 0 for by in affine.divisors(*self.map))

    def why_unmodelled(self) -> str | None:
        return None if self.map else f"{self.name} is not modelled without a result in its map"


def _why_not_on_scalars(op: Op) -> str | None:
    is_plain = op.reads and op.results and isinstance(op.results[0].type, ScalarType)
    return None if is_plain else f"{op.name} is not modelled without an index, or on vectors"


@describes("affine.linearize_index")
class Linearize(Op):
    indices: Operands
    basis: Annotated[Mixed, Split("static_basis")]
    disjoint: Annotated[bool, Attribute("disjoint", codecs.UNIT, False)]

    why_unmodelled = _why_not_on_scalars


@describes("affine.delinearize_index")
class Delinearize(Op):
    index: Value
    basis: Annotated[Mixed, Split("static_basis")]

    why_unmodelled = _why_not_on_scalars
