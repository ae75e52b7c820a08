"""The operations whose reductions may run in any order: associative, commutative, and with a neutral element."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from prover.algebra import logic, words
from prover.algebra.facts import Facts
from prover.algebra.intervals import Interval, signed_range
from prover.algebra.terms import ONE, ZERO, Poly, Term
from prover.ir.types import ScalarType
from prover.semantics.arith.extremes import Extreme
from prover.semantics.arith.integers import unsigned_less
from prover.semantics.arith.regrouping import PRODUCT, SUM, Regrouping
from prover.semantics.values import as_boolean, as_condition


class Combiner(ABC):
    is_idempotent = False
    # Whether `combine([x])` may be another NaN than `x`, and that counts as a change.
    changes_nans = False

    @abstractmethod
    def operands(self, value: Poly) -> list[Poly]:
        """Values that combine to this one. If it is not made by this operation, the value alone."""

    @abstractmethod
    def combine(self, operands: Sequence[Poly]) -> Poly:
        """Of no operands, the neutral element."""

    @property
    def operation(self) -> Hashable:
        """Equal for combiners that combine alike."""
        return self

    @property
    def float_type(self) -> ScalarType | None:
        return None


def _wrapped(value: Poly, width: int | None) -> Poly:
    return words.wrap(value, width) if width else value


def _unwrapped(value: Poly, width: int | None) -> Poly:
    atom = value.atom
    return atom.poly(0) if atom and (atom.op, atom.data) == ("wrap", width) else value


@dataclass(frozen=True)
class IntegerSum(Combiner):
    # None for mathematical integers.
    width: int | None

    def operands(self, value: Poly) -> list[Poly]:
        return [Poly({monomial: c}) for monomial, c in _unwrapped(value, self.width).terms.items()]

    def combine(self, operands: Sequence[Poly]) -> Poly:
        return _wrapped(sum(operands, ZERO), self.width)


@dataclass(frozen=True)
class IntegerProduct(Combiner):
    width: int | None

    def operands(self, value: Poly) -> list[Poly]:
        factors, rest = [], _unwrapped(value, self.width)
        for atom in rest.atoms:
            while rest.terms and not rest.split(atom)[1].terms:
                factors.append(Poly.of(atom))
                rest = rest.split(atom)[0]
        return factors if rest == ONE else [*factors, rest]

    def combine(self, operands: Sequence[Poly]) -> Poly:
        return functools.reduce(lambda a, b: _wrapped(a * b, self.width), operands, _wrapped(ONE, self.width))


@dataclass(frozen=True)
class Bitwise(Combiner):
    op: str
    width: int

    @property
    def is_idempotent(self) -> bool:  # type: ignore[override]
        return self.op != "bvxor"

    def operands(self, value: Poly) -> list[Poly]:
        atom = value.atom
        if atom and (atom.op, atom.data) == (self.op, self.width):
            return [operand for part in atom.polys for operand in self.operands(part)]
        return [value]

    def combine(self, operands: Sequence[Poly]) -> Poly:
        flat = [part for operand in operands for part in self.operands(operand)]
        ordered = sorted(set(flat) if self.is_idempotent else flat, key=Poly.sort_key)
        neutral = Poly.of(-1 if self.op == "bvand" else 0)
        return functools.reduce(lambda a, b: words.bitwise(self.op, a, b, self.width), ordered, neutral)


@dataclass(frozen=True)
class Connective(Combiner):
    """`and` or `or` on `i1`."""

    op: str
    is_idempotent = True

    def operands(self, value: Poly) -> list[Poly]:
        condition = as_condition(value)
        if as_boolean(condition) != value:
            return [value]
        bits = {as_condition(Poly.of(atom)): Poly.of(atom) for atom in condition.subjects if atom.bounds == (-1, 0)}
        return [
            bits.get(part) or as_boolean(part) for part in (condition.parts if condition.op == self.op else [condition])
        ]

    def combine(self, operands: Sequence[Poly]) -> Poly:
        return as_boolean((logic.all_of if self.op == "and" else logic.any_of)(*map(as_condition, operands)))


@dataclass(frozen=True)
class IntegerExtreme(Combiner):
    is_maximum: bool
    is_signed: bool
    width: int
    is_idempotent = True

    def operands(self, value: Poly) -> list[Poly]:
        atom = value.atom
        if not atom or atom.op != "ite":
            return [value]
        a, b = atom.polys
        wins, ties = self._beats(a, b), logic.negate(self._beats(b, a))
        is_extreme = value in (logic.ite(wins, a, b), logic.ite(ties, a, b))
        if not is_extreme and not self.is_signed and (a.constant is None) != (b.constant is None):
            # An unsigned comparison with a constant may have been simplified, but not so for each sign alone.
            is_negative = logic.less(a if a.constant is None else b, 0)
            signs = [Facts().assume(sign) for sign in (is_negative, logic.negate(is_negative))]
            is_extreme = any(
                all(known.decide(atom.term(0)) is known.decide(test) for known in signs) for test in (wins, ties)
            )
        return list(dict.fromkeys([*self.operands(a), *self.operands(b)])) if is_extreme else [value]

    def combine(self, operands: Sequence[Poly]) -> Poly:
        ends = signed_range(self.width) if self.is_signed else (0, -1)
        neutral = Poly.of(int(ends[not self.is_maximum]))
        found = {part for operand in operands for part in self.operands(operand)} - {neutral}
        ordered = sorted(found, key=Poly.sort_key) or [neutral]
        return functools.reduce(lambda a, b: logic.ite(self._beats(a, b), a, b), ordered)

    def _beats(self, a: Poly, b: Poly) -> Term:
        return (logic.less if self.is_signed else unsigned_less)(*((b, a) if self.is_maximum else (a, b)))


@dataclass(frozen=True)
class FloatExtreme(Combiner):
    extreme: Extreme
    is_idempotent = True

    @property
    def changes_nans(self) -> bool:  # type: ignore[override]
        return not self.extreme.ignores_zero_sign

    def operands(self, value: Poly) -> list[Poly]:
        return self.extreme.operands(value)

    def combine(self, operands: Sequence[Poly]) -> Poly:
        return self.extreme(*operands)

    @property
    def float_type(self) -> ScalarType:
        return self.extreme.type


@dataclass(frozen=True)
class FloatArithmetic(Combiner):
    """A sum or a product that does not round."""

    op: str
    regrouping: Regrouping

    def operands(self, value: Poly) -> list[Poly]:
        return self.regrouping.operands(self.op, value)

    def combine(self, operands: Sequence[Poly]) -> Poly:
        return self.regrouping.shortcut(self.op, operands)

    @property
    def operation(self) -> Hashable:
        return self.op, self.regrouping

    @property
    def float_type(self) -> ScalarType:
        return self.regrouping.type


def combiners_of(value: Poly, bounds: Interval) -> Iterator[Combiner]:
    """Those that may have made a value that lies within `bounds`."""
    width = bounds[1].bit_length() + 1 if isinstance(bounds[1], int) else None
    atom = value.atom
    if atom is None or atom.op == "wrap":
        yield from (IntegerSum(width), IntegerProduct(width))
    elif isinstance(atom.data, Regrouping) and atom.op in (SUM, PRODUCT):
        yield FloatArithmetic(atom.op, atom.data)
    elif isinstance(atom.data, Extreme):
        yield FloatExtreme(atom.data)
    elif atom.op in words.BITWISE and atom.data == width:
        yield Bitwise(atom.op, atom.data)
    elif atom.op == "ite" and width == 1:
        yield from map(Connective, ("and", "or"))
    elif atom.op == "ite" and width:
        yield from (IntegerExtreme(high, signed, width) for high in (True, False) for signed in (True, False))
