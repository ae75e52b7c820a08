"""The order of floats, and their minima and maxima, which do not depend on grouping."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from prover.algebra import logic
from prover.algebra.functions import HasShortcuts, apply
from prover.algebra.intervals import signed_range
from prover.algebra.terms import Poly, Term, make
from prover.ir.floats import FloatFormat
from prover.ir.types import ScalarType
from prover.semantics.arith.regrouping import NUMBER, Regrouping
from prover.semantics.arith.rounding import is_nan, is_zero, merged, unmerged

KINDS = frozenset({"minimumf", "maximumf", "minnumf", "maxnumf"})


def rank(bits: Poly, format_: FloatFormat, zeros_differ: bool = False) -> Poly:
    """An integer that is ordered as the floats are."""
    return logic.ite(logic.nonnegative(bits), bits, -bits - format_.sign_bit - zeros_differ)


@dataclass(frozen=True)
class Extreme(HasShortcuts):
    kind: str
    type: ScalarType
    ignores_zero_sign: bool = False

    def __call__(self, *args: Poly) -> Poly:
        format_ = self.type.format
        found = {operand for arg in args for operand in self.operands(arg)} - {self.neutral}
        constants = sorted((operand for operand in found if operand.constant is not None), key=Poly.sort_key)
        if len(constants) > 1 and (folded := self._written_out(constants)).constant is not None:
            found = found.difference(constants) | {folded}
        if self.kind.endswith("numf"):
            found = {operand for operand in found if is_nan(operand, format_) is not logic.TRUE}
        if len(found) < 2:
            return self._settled(found.pop() if found else self.neutral)
        operands = sorted(found, key=Poly.sort_key)
        return Poly.of(make(self.kind, *operands, data=self, bounds=signed_range(self.type.width)))

    def shortcut(self, op: str, args: Sequence[Poly]) -> Poly:
        return self(*args)

    def definition(self, atom: Term) -> Poly:
        return self._settled(self._written_out(atom.polys))

    @property
    def neutral(self) -> Poly:
        format_ = self.type.format
        is_nan_ignored = self.kind.endswith("numf")
        return Poly.of(format_.quiet_nan if is_nan_ignored else format_.with_sign(format_.infinity, "max" in self.kind))

    def operands(self, value: Poly) -> list[Poly]:
        value = unmerged(value, self.type.format)
        atom = value.atom
        if atom and self.ignores_zero_sign and (atom.op, atom.data) == (NUMBER, Regrouping(self.type)):
            return self.operands(atom.poly(0))
        return atom.polys if atom and atom.data == self else [value]

    def of_two(self, a: Poly, b: Poly, tie: Poly | None = None) -> Poly:
        """`minnumf` and `maxnumf` may give either of +0 and -0. By default both sides of a rewrite choose alike."""
        format_ = self.type.format
        a_is_less = logic.less(rank(a, format_, zeros_differ=True), rank(b, format_, zeros_differ=True))
        value = logic.ite(a_is_less, a, b) if self.kind.startswith("min") else logic.ite(a_is_less, b, a)
        if not self.kind.endswith("numf"):
            return logic.ite(is_nan(a, format_), a, logic.ite(is_nan(b, format_), b, value))
        if tie is None:
            tie = apply(f"{self.kind}.zero_sign", [], self.type, (0, 1)) * -format_.sign_bit
        is_tie = logic.all_of(is_zero(a, format_), logic.equal(a + b, -format_.sign_bit))
        return logic.ite(is_nan(a, format_), b, logic.ite(is_nan(b, format_), a, logic.ite(is_tie, tie, value)))

    def _written_out(self, operands: Sequence[Poly]) -> Poly:
        return functools.reduce(self.of_two, operands)

    def _settled(self, bits: Poly) -> Poly:
        return Regrouping(self.type).number(bits) if self.ignores_zero_sign else merged(bits, self.type)
