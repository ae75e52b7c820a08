"""A weight is an unknown function of the row-major offset, one for each content."""

from prover.algebra.division import linearize
from prover.algebra.facts import Facts
from prover.algebra.intervals import signed_range
from prover.algebra.terms import Poly, make
from prover.dialects.weights import Weight
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Element, Index, Symbolic, Tensor, static_sizes


@meaning.register
def weight(op: Weight, frame: Frame) -> list[Symbolic]:
    sizes, blob = static_sizes(op.results[0].type), op.blob

    def element(index: Index, facts: Facts) -> Element:
        offset = facts.normal(linearize(index, sizes))
        if offset.constant is not None and 0 <= offset.constant < len(blob):
            return Element(Poly.of(blob[offset.constant]))
        return Element(Poly.of(make("weight", offset, data=(blob.digest, blob.width), bounds=signed_range(blob.width))))

    return [Tensor(sizes, element)]
