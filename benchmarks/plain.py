"""The baseline: the same prover without the algebra of division. Quotients and digits go to z3 as `div` and `mod`."""

import contextlib
from collections.abc import Iterable, Sequence
from unittest.mock import patch

from prover.algebra import division
from prover.algebra.facts import Facts
from prover.algebra.intervals import ANY
from prover.algebra.terms import ONE, Poly, Term, make
from prover.ir.source import Chunk
from prover.refinement.decide import decide
from prover.refinement.pairing import read_pairs
from prover.refinement.smt.integers import IntegerEncoding
from prover.refinement.tasks import Options, Pair
from prover.semantics.linalg import pack
from prover.semantics.tensor import reshapes
from prover.semantics.values import Index, Symbolic, Tensor

_exact, _reshape = IntegerEncoding._exact, reshapes.Reshaped.__init__


def _divide(dividend: Poly, divisor: Poly, facts: Facts, depth: int) -> Poly:
    if dividend.constant is not None and divisor.constant:
        return Poly.of(dividend.offset // divisor.offset)
    return dividend if divisor == ONE else Poly.of(division._atom(dividend, divisor))


def _digits(offset: Poly, inner_sizes: Sequence[Poly], facts: Facts) -> list[Poly]:
    found = []
    for size in reversed(inner_sizes):
        found.append(Poly.of(make("mod", offset, size, bounds=ANY)))
        offset = division.quotient(offset, size, facts)
    return [offset, *reversed(found)]


def _encode(encoding: IntegerEncoding, atom: Term) -> str | None:
    if atom.op not in ("quotient", "mod"):
        return _exact(encoding, atom)
    dividend, divisor = map(encoding.node, atom.args)
    return f"(ite (> {divisor} 0) ({'mod' if atom.op == 'mod' else 'div'} {dividend} {divisor}) 0)"


def _one_reshape(tensor: reshapes.Reshaped, source: Symbolic, shape: Index, cuts: Iterable[tuple[int, int]]) -> None:
    _reshape(tensor, Tensor(source.shape, source.at), shape, cuts)


def verdict(before: str, after: str, timeout: float) -> str:
    replacements = [
        (division, "_divide", _divide),
        (division, "digits", _digits),
        (pack, "digits", _digits),
        (IntegerEncoding, "_exact", _encode),
        (reshapes.Reshaped, "__init__", _one_reshape),
    ]
    with contextlib.ExitStack() as stack:
        for owner, name, replacement in replacements:
            stack.enter_context(patch.object(owner, name, replacement))
        (found,) = read_pairs(0, Chunk("before.mlir", before), Chunk("after.mlir", after))
        return (decide(found, Options(timeout)) if isinstance(found, Pair) else found).result.verdict.value
