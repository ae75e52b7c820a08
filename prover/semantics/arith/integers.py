"""Integer and `index` arithmetic. Each function gives its results, and when they are poison."""

from collections.abc import Callable
from dataclasses import dataclass

from prover.algebra import logic, words
from prover.algebra.division import quotient
from prover.algebra.facts import Facts
from prover.algebra.functions import apply
from prover.algebra.intervals import ANY, signed_range
from prover.algebra.logic import FALSE, TRUE
from prover.algebra.terms import Poly, Term, product
from prover.dialects.arith import kinds as arith_kinds
from prover.dialects.arith.elementwise import Elementwise
from prover.ir import ops
from prover.ir.types import ScalarType, element_type
from prover.semantics.frame import Frame
from prover.semantics.values import Element, as_boolean, as_condition

_MAX_EXPANDED_POWER = 8
_MAX_SQUARED_POWER = 256
_MAX_EXPANDED_PRODUCT = 10_000
_INDEX_LIKE = ("var", "quotient", ">=0", "and")


def _cases(condition: Term, facts: Facts, then: Callable[[Facts], Poly], otherwise: Callable[[Facts], Poly]) -> Poly:
    condition = facts.decide(condition)
    if condition is TRUE or condition is FALSE:
        return then(facts) if condition is TRUE else otherwise(facts)
    if any(subject.op not in _INDEX_LIKE for subject in condition.subjects):
        # Knowing the sign of an element's value would simplify nothing.
        return logic.ite(condition, then(facts), otherwise(facts))
    return logic.ite(condition, then(facts.assume(condition)), otherwise(facts.assume(logic.negate(condition))))


def minimum(a: Poly, b: Poly, facts: Facts) -> Poly:
    a, b = sorted((a, b), key=Poly.sort_key)
    return b if facts.nonnegative(facts.normal(a - b)) else logic.ite(facts.decide(logic.at_least(b, a)), a, b)


def maximum(a: Poly, b: Poly, facts: Facts) -> Poly:
    a, b = sorted((a, b), key=Poly.sort_key)
    return a if facts.nonnegative(facts.normal(a - b)) else logic.ite(facts.decide(logic.at_least(b, a)), b, a)


def unsigned(value: Poly, width: int, facts: Facts) -> Poly:
    return logic.ite(facts.decide(logic.nonnegative(value)), value, value + (1 << width))


def unsigned_less(a: Poly, b: Poly) -> Term:
    b_is_large = logic.less(b, 0)
    return logic.either(
        logic.less(a, 0), logic.all_of(b_is_large, logic.less(a, b)), logic.any_of(b_is_large, logic.less(a, b))
    )


def _compare(predicate: str, a: Poly, b: Poly) -> Term:
    if predicate in ("eq", "ne"):
        return logic.equal(a, b) if predicate == "eq" else logic.negate(logic.equal(a, b))
    less = logic.less if predicate[0] == "s" else unsigned_less
    strict = less(a, b) if predicate[1:] in ("lt", "ge") else less(b, a)
    return strict if predicate[2] == "t" else logic.negate(strict)


def _multiply(a: Poly, b: Poly) -> Poly:
    """Written out, a chain of products would double in size with each link."""
    is_large = sum(map(len, a.terms)) * sum(map(len, b.terms)) > _MAX_EXPANDED_PRODUCT
    return apply("product", [a, b], None, ANY) if is_large else a * b


def _divide(kind: str, a: Poly, b: Poly, facts: Facts) -> Poly:
    """The quotient of mathematical integers, rounded as `kind` says."""

    def by_positive(a: Poly, b: Poly, facts: Facts) -> Poly:
        if kind.startswith("floor"):
            return quotient(a, b, facts)
        if kind.startswith("ceil"):
            return quotient(a + b - 1, b, facts)
        whole, rest = a.divide(b) if b.terms else (a, a)
        if not rest.terms:
            return whole
        return _cases(logic.nonnegative(a), facts, lambda f: quotient(a, b, f), lambda f: quotient(a + b - 1, b, f))

    a, b = facts.normal(a), facts.normal(b)
    return _cases(logic.nonnegative(b), facts, lambda f: by_positive(a, b, f), lambda f: by_positive(-a, -b, f))


@dataclass(frozen=True)
class _Arithmetic:
    op: Elementwise
    type: ScalarType
    frame: Frame

    @property
    def facts(self) -> Facts:
        return self.frame.facts

    def _may_wrap(self, exact: Poly) -> bool:
        if self.type.kind != "index" or self.op.results[0].is_constant or exact.constant is not None:
            return True
        return self.frame.overflow(exact) is not FALSE

    def fit(self, exact: Poly) -> Poly:
        return words.wrap(exact, self.type.width, self.facts) if self._may_wrap(exact) else exact

    def unsigned(self, value: Poly) -> Poly:
        return unsigned(value, self.type.width, self.facts)

    def on_unsigned(self, compute: Callable[[Poly, Poly, Facts], Poly], a: Poly, b: Poly) -> Poly:
        """For ops whose result is no greater than their first operand."""
        width = self.type.width
        return _cases(
            logic.all_of(logic.nonnegative(a), logic.nonnegative(b)),
            self.facts,
            lambda facts: compute(a, b, facts),
            lambda facts: words.wrap(
                compute(unsigned(a, width, facts), unsigned(b, width, facts), facts), width, facts
            ),
        )

    def breaks_flags(self, signed_result: Poly, unsigned_result: Poly, width: int) -> Term:
        broken = []
        if "nsw" in self.op.flags and (width < self.type.width or self._may_wrap(signed_result)):
            broken.append(logic.negate(logic.in_range(signed_result + (1 << width - 1), Poly.of(1 << width))))
        if "nuw" in self.op.flags:
            too_large = logic.at_least(unsigned_result, 1 << width)
            if width == self.type.width and not self._may_wrap(signed_result):
                # Where the signed and unsigned results are one number, it fits.
                too_large = logic.all_of(too_large, logic.negate(logic.equal(unsigned_result, signed_result)))
            broken += [logic.less(unsigned_result, 0), too_large]
        return logic.any_of(*broken)

    def ring(self, compute: Callable[[Poly, Poly], Poly], a: Poly, b: Poly, unsigned_b: Poly | None = None) -> Element:
        as_unsigned = compute(self.unsigned(a), unsigned_b or self.unsigned(b)) if "nuw" in self.op.flags else a
        exact = compute(a, b)
        return Element(self.fit(exact), self.breaks_flags(exact, as_unsigned, self.type.width))

    def divide(self, a: Poly, b: Poly) -> Element:
        kind = self.op.kind

        def compute(a: Poly, b: Poly, facts: Facts) -> Poly:
            whole = _divide(kind, a, b, facts)
            return a - whole * b if kind.startswith("rem") else whole

        value = compute(a, b, self.facts) if kind in arith_kinds.SIGNED_DIVISIONS else self.on_unsigned(compute, a, b)
        if "exact" not in self.op.flags:
            return Element(value)
        read = self.unsigned if kind == "divui" else lambda value: value
        return Element(value, logic.negate(logic.equal(read(value) * read(b), read(a))))

    def shift(self, a: Poly, amount: Poly) -> Element:
        width = self.type.width
        scale = words.Table(tuple(1 << bits for bits in range(width))).at(amount)
        if self.op.kind == "shli":
            shifted = self.ring(Poly.__mul__, a, scale, scale)
        else:
            whole = quotient(a, scale, self.facts)
            inexact = logic.negate(logic.equal(whole * scale, a)) if "exact" in self.op.flags else FALSE
            if self.op.kind == "shrui":
                whole = self.on_unsigned(lambda a, _, facts: quotient(a, scale, facts), a, scale)
            shifted = Element(whole, inexact)
        too_far = logic.negate(logic.in_range(amount, Poly.of(width)))
        return Element(shifted.value, logic.any_of(too_far, shifted.poison))

    def bitwise(self, a: Poly, b: Poly) -> Poly:
        kind, width = self.op.kind, self.type.width
        if width == 1:
            p, q = as_condition(a), as_condition(b)
            results = {
                "andi": logic.all_of(p, q),
                "ori": logic.any_of(p, q),
                "xori": logic.either(p, logic.negate(q), q),
            }
            return as_boolean(results[kind])
        for mask, other in ((a.constant, b), (b.constant, a)):
            if kind == "andi" and mask is not None and mask > 0 and mask & (mask + 1) == 0:
                return other - quotient(other, Poly.of(mask + 1), self.facts) * (mask + 1)
        return words.bitwise("bv" + kind.removesuffix("i"), a, b, width)

    def resize(self, a: Poly) -> Element:
        width = element_type(self.op.results[0].type).width
        negative = logic.less(a, 0) if "nneg" in self.op.flags else FALSE
        if width < self.type.width:
            broken = self.breaks_flags(a, self.unsigned(a), width)
            return Element(words.wrap(a, width, self.facts), logic.any_of(negative, broken))
        return Element(self.unsigned(a) if width > self.type.width and self.op.kind.endswith("ui") else a, negative)

    def extended(self, a: Poly, b: Poly) -> list[Element]:
        modulus, width = Poly.of(1 << self.type.width), self.type.width
        if self.op.kind == "addui_extended":
            carry = as_boolean(logic.at_least(self.unsigned(a) + self.unsigned(b), modulus))
            return [Element(words.wrap(a + b, width, self.facts)), Element(carry)]
        full = a * b if self.op.kind == "mulsi_extended" else self.unsigned(a) * self.unsigned(b)
        return [Element(words.wrap(half, width, self.facts)) for half in (a * b, quotient(full, modulus, self.facts))]

    def power(self, base: Poly, exponent: Poly) -> Poly:
        if exponent.constant is not None and 0 <= exponent.constant <= _MAX_EXPANDED_POWER:
            return self.fit(product([base] * exponent.constant))
        if base.constant is None and exponent.constant is not None and 0 < exponent.constant <= _MAX_SQUARED_POWER:
            root = self.power(base, Poly.of(exponent.constant // 2))
            square = self.fit(_multiply(root, root))
            return self.fit(_multiply(square, base)) if exponent.constant % 2 else square
        if base.constant is not None and exponent.constant is not None and exponent.constant > 0:
            return self.fit(Poly.of(pow(base.constant, exponent.constant, 1 << self.type.width)))
        return apply("ipowi", [base, exponent], self.type.width, signed_range(self.type.width))


def _require_defined(op: Elementwise, a: Element, b: Element, frame: Frame) -> None:
    def may_be(element: Element, condition: Term) -> Term:
        # A poison operand may be refined to the worst value, and that must not make a defined op undefined.
        return logic.any_of(element.poison, condition)

    if op.kind == "ipowi":
        divides_by_zero = logic.all_of(may_be(a, logic.zero(a.value)), may_be(b, logic.less(b.value, 0)))
        frame.require(logic.negate(divides_by_zero), "zero is not raised to a negative power")
        return
    divisor = frame.determined(b, "a divisor")
    frame.require(logic.negate(logic.zero(divisor)), "the divisor is not zero")
    if op.kind in arith_kinds.SIGNED_DIVISIONS:
        is_lowest = may_be(a, logic.equal(a.value, element_type(op.operands[0].type).lowest))
        frame.require(
            logic.negate(logic.all_of(is_lowest, logic.equal(divisor, -1))), "the lowest integer is not divided by -1"
        )


def integer_op(op: Elementwise, operands: list[Element], frame: Frame) -> list[Element]:
    if op.kind in arith_kinds.PARTIAL:
        _require_defined(op, operands[0], operands[1], frame)
    facts = frame.facts
    on = _Arithmetic(op, element_type(op.operands[0].type), frame)
    a, b = facts.normal(operands[0].value), facts.normal(operands[-1].value)
    match op.kind:
        case "addi" | "subi" | "muli":
            return [on.ring({"addi": Poly.__add__, "subi": Poly.__sub__, "muli": _multiply}[op.kind], a, b)]
        case kind if kind in arith_kinds.DIVISIONS:
            return [on.divide(a, b)]
        case "shli" | "shrsi" | "shrui":
            return [on.shift(a, b)]
        case "extsi" | "extui" | "trunci" | "index_cast" | "index_castui":
            return [on.resize(a)]
        case "addui_extended" | "mulsi_extended" | "mului_extended":
            return on.extended(a, b)
        case "andi" | "ori" | "xori":
            value = on.bitwise(a, b)
        case "minsi" | "maxsi":
            value = (minimum if op.kind == "minsi" else maximum)(a, b, facts)
        case "minui" | "maxui":
            a, b = sorted((a, b), key=Poly.sort_key)
            value = logic.ite(facts.decide(_compare("ult" if op.kind == "minui" else "ugt", a, b)), a, b)
        case "cmpi":
            value = as_boolean(facts.decide(_compare(op.predicate, a, b)))
        case "absi":
            value = on.fit(maximum(a, -a, facts))
        case "ipowi":
            value = on.power(a, b)
        case "ctlz" | "cttz" | "ctpop":
            value = on.fit(apply(op.kind, [a], on.type.width, (0, on.type.width)))
        case _:
            raise ops.UnsupportedError(f"{op.name} on {on.type} is not modelled", op.location)
    return [Element(value)]
