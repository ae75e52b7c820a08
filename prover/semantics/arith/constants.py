"""Constants and poison."""

from prover.algebra.division import linearize
from prover.algebra.terms import ZERO
from prover.algebra.words import Table
from prover.dialects.arith.constants import Constant, Poison
from prover.ir.types import TensorType
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import POISON, Element, Symbolic, Tensor, static_sizes


@meaning.register
def constant(op: Constant, frame: Frame) -> list[Symbolic]:
    sizes, table = static_sizes(op.results[0].type), Table(op.elements)
    if not isinstance(op.results[0].type, TensorType):
        return [Element(table.at(ZERO))]
    return [Tensor(sizes, lambda index, _: Element(table.at(linearize(index, sizes))))]


@meaning.register
def poison(op: Poison, frame: Frame) -> list[Symbolic]:
    is_tensor = isinstance(op.results[0].type, TensorType)
    return [Tensor(static_sizes(op.results[0].type), POISON.at) if is_tensor else POISON]
