"""Float sums and products in a normal form that forgets their rounding, and with it their grouping.

Nothing else is forgotten: `x - x` and `x * 0` may be NaN, so nothing cancels, and products are not multiplied out.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from prover.algebra import logic
from prover.algebra.functions import HasShortcuts
from prover.algebra.intervals import signed_range
from prover.algebra.terms import Poly, Term, make
from prover.ir.types import ScalarType
from prover.semantics.arith.rounding import FloatOp, is_zero, merged, negated, unmerged, unnegated

SUM, PRODUCT, NEGATIVE, NUMBER = "float_sum", "float_product", "float_negative", "float_number"
# The ops that are made of sums and products.
KINDS = frozenset({"addf", "subf", "mulf", "fma"})
# Repeated doubling or squaring would otherwise give exponentially many.
_MAX_OPERANDS = 4096


@dataclass(frozen=True)
class Regrouping(HasShortcuts):
    type: ScalarType
    # Without this, only fusing is forgotten: `fma(a, b, c)` is `a * b + c`.
    reassociates: bool = True
    ignores_zero_sign: bool = True

    def shortcut(self, op: str, args: Sequence[Poly]) -> Poly:
        if op in (SUM, PRODUCT):
            return self.sum(args) if op == SUM else self.product(args)
        return self.negative(args[0]) if op == NEGATIVE else self.number(args[0])

    def definition(self, atom: Term) -> Poly | None:
        if atom.op in (SUM, PRODUCT):
            return None
        bits = negated(atom.poly(0), self.type.format) if atom.op == NEGATIVE else atom.poly(0)
        value = merged(bits, self.type)
        return logic.ite(is_zero(bits, self.type.format), 0, value) if self.ignores_zero_sign else value

    def arithmetic(self, kind: str, args: Sequence[Poly]) -> Poly:
        if kind == "mulf":
            return self.product(args)
        if kind == "fma":
            return self.sum([self.product(args[:2]), args[2]])
        return self.sum([args[0], self.negative(args[1])] if kind == "subf" else args)

    def with_constants_folded(self, value: Poly) -> Poly:
        """Groups the constants of a sum or product together, and rounds as that grouping does."""
        for op, kind in ((SUM, "addf"), (PRODUCT, "mulf")):
            operands = self.operands(op, value)
            constants = [operand for operand in operands if operand.constant is not None]
            if len(constants) > 1:
                folded = functools.reduce(functools.partial(FloatOp((self.type,) * 2, self.type), kind), constants)
                return self.shortcut(op, [folded, *(operand for operand in operands if operand.constant is None)])
        return value

    def number(self, bits: Poly) -> Poly:
        """The same number, with one NaN, and with one zero if its sign is ignored."""
        format_ = self.type.format
        bits = unmerged(bits, format_)
        if bits.constant is not None:
            return Poly.of(0) if self.ignores_zero_sign and not format_.magnitude(bits.offset) else bits
        if bits.atom and bits.atom.data == self:
            return bits
        positive = unnegated(bits, format_)
        return self._atom(NUMBER, [bits]) if positive is None else self.negative(positive)

    def negative(self, value: Poly) -> Poly:
        value = self.number(value)
        if value.constant is not None:
            return self.number(negated(value, self.type.format))
        if inner := self._parts(NEGATIVE, value):
            return inner[0]
        # The sum of 1 and -1 is +0 in either order.
        if self.ignores_zero_sign and (terms := self._parts(SUM, value)):
            return self.sum([self.negative(term) for term in terms])
        return self._atom(NEGATIVE, [value])

    def sum(self, terms: Sequence[Poly]) -> Poly:
        return self._joined(SUM, [self.number(term) for term in terms])

    def product(self, factors: Sequence[Poly]) -> Poly:
        sizes, is_negative = [], False
        for factor in map(self.number, factors):
            has_sign = bool(self._parts(NEGATIVE, factor)) or (factor.constant or 0) < 0
            sizes.append(self.negative(factor) if has_sign else factor)
            is_negative ^= has_sign
        size = self._joined(PRODUCT, sizes)
        return self.negative(size) if is_negative else size

    def neutral(self, op: str) -> Poly:
        format_ = self.type.format
        return self.number(Poly.of(-format_.sign_bit if op == SUM else format_.encode(1)))

    def operands(self, op: str, value: Poly) -> list[Poly]:
        """Those of a sum or a product, as they were before `number`. Anything else is its own only operand."""
        return [(self._parts(NUMBER, part) or [part])[0] for part in self._parts(op, value) or [value]]

    def _joined(self, op: str, operands: list[Poly]) -> Poly:
        flat = [part for operand in operands for part in self._parts(op, operand) or [operand]]
        operands = flat if self.reassociates and len(flat) <= _MAX_OPERANDS else operands
        neutral, format_ = self.neutral(op), self.type.format
        operands = [operand for operand in operands if operand != neutral]
        if len(operands) < 2:
            return operands[0] if operands else neutral
        is_finite = all(factor.constant is not None and format_.is_finite(factor.offset) for factor in operands)
        if op == PRODUCT and is_finite and Poly.of(0) in operands:
            return Poly.of(0)
        return self._atom(op, sorted(operands, key=Poly.sort_key))

    def _parts(self, op: str, value: Poly) -> list[Poly]:
        atom = value.atom
        return atom.polys if atom and atom.op == op and atom.data == self else []

    def _atom(self, op: str, args: Sequence[Poly]) -> Poly:
        return Poly.of(make(op, *args, data=self, bounds=signed_range(self.type.width)))
