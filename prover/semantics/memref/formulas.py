"""Formulas as polynomials and conditions."""

from collections.abc import Sequence
from functools import reduce

from prover.algebra import logic
from prover.algebra.division import quotient
from prover.algebra.facts import Facts
from prover.algebra.terms import ZERO, Poly, Term, product
from prover.dialects.memref.formulas import Compute, Formula, Number, Require
from prover.ir.affine import Position
from prover.ir.ops import Value
from prover.ir.types import BOOL
from prover.semantics.arith.integers import maximum, minimum
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Element, Symbolic, as_boolean, as_condition


class Evaluation:
    def __init__(self, operands: Sequence[Value], frame: Frame) -> None:
        self._operands, self._frame = operands, frame

    @property
    def _facts(self) -> Facts:
        return self._frame.facts

    def poison(self, number: Number) -> Term:
        if isinstance(number, Position):
            return self._frame.scalar(self._operands[number.number]).poison
        is_open = isinstance(number, Formula) and number.operator not in ("dim", "frozen")
        return logic.any_of(*map(self.poison, number.parts)) if isinstance(number, Formula) and is_open else logic.FALSE

    def condition(self, number: Number) -> Term:
        match number:
            case Position(at) if self._operands[at].type == BOOL:
                return as_condition(self._frame.scalar(self._operands[at]).value)
            case Formula("and", parts):
                return logic.all_of(*map(self.condition, parts))
            case Formula("or", parts):
                return logic.any_of(*map(self.condition, parts))
            case Formula("==", (a, b)):
                return logic.equal(self.value(a), self.value(b))
            case Formula("<=", (a, b)):
                return logic.at_least(self.value(b), self.value(a))
            case Formula("frozen", (part,)):
                return logic.any_of(self.poison(part), self.condition(part))
        return logic.negate(logic.zero(self.value(number)))

    def value(self, number: Number) -> Poly:
        match number:
            case int():
                return Poly.of(number)
            case Position(at) if self._operands[at].type != BOOL:
                return self._facts.normal(self._frame.scalar(self._operands[at]).value)
            case Formula("dim", (Position(at), int(dim))):
                return self._facts.normal(self._frame[self._operands[at]].shape[dim])
            case Formula("+", parts):
                return sum(map(self.value, parts), ZERO)
            case Formula("*", parts):
                return product(map(self.value, parts))
            case Formula("//", (a, b)):
                divisor = self.value(b)
                return quotient(self.value(a), divisor, self._facts.within([ZERO], [divisor]))
            case Formula("min" | "max" as name, parts):
                pick = minimum if name == "min" else maximum
                return reduce(lambda a, b: pick(a, b, self._facts), map(self.value, parts))
            case Formula("if", (condition, then, otherwise)):
                return logic.ite(self._facts.decide(self.condition(condition)), self.value(then), self.value(otherwise))
        return logic.ite(self._facts.decide(self.condition(number)), 1, 0)


@meaning.register
def compute(op: Compute, frame: Frame) -> list[Symbolic]:
    formula = Evaluation(op.operands, frame)
    poison = formula.poison(op.formula)
    if op.results[0].type == BOOL:
        return [Element(as_boolean(frame.facts.decide(formula.condition(op.formula))), poison)]
    value = formula.value(op.formula)
    return [Element(value, logic.any_of(poison, frame.overflow(value, is_affine=True)) if op.is_seen else poison)]


@meaning.register
def require(op: Require, frame: Frame) -> list[Symbolic]:
    for operand in op.operands:
        if isinstance(content := frame[operand], Element):
            frame.determined(content, "an index, size, offset or stride")
    frame.require(Evaluation(op.operands, frame).condition(op.formula), op.message, op.assumption)
    return []
