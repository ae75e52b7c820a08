"""What is known at one place: on one arm of a pad, in one branch, inside one loop's domain.

`Facts` never change; `assume` gives new ones. A term simplified under some facts equals the original only where those
facts hold, so the caller uses it nowhere else.
"""

from collections.abc import Sequence

from prover.algebra import logic
from prover.algebra.intervals import HUGE, Interval
from prover.algebra.logic import FALSE, TRUE
from prover.algebra.ranges import Ranges
from prover.algebra.rewrite import Rewriter
from prover.algebra.terms import Monomial, Poly, Term, monomial_quotient

_MAX_REDUCTIONS = 2000
# A larger condition is left to the solver. Looking at it again with each new fact would take quadratic time.
_MAX_PENDING_SUBJECTS = 64


class Facts:
    def __init__(self) -> None:
        self.conditions: dict[Term, None] = {}
        # Variables that equalities eliminated. They occur nowhere else in these facts.
        self.solved: dict[Term, Poly] = {}
        # By size, indices known to lie below it.
        self.indices: dict[Poly, tuple[Poly, ...]] = {}
        self._ranges = Ranges()
        # Conditions that may say more once more is known.
        self._pending: dict[Term, None] = {}
        # Equalities that solve for no variable, by the product that each rewrites.
        self._products: dict[Monomial, Poly] = {}
        # No variable older than one of these serials is solved in terms of one that is not.
        self._scopes: tuple[int, ...] = ()
        self._children: dict[object, Facts] = {}
        self._rewriters: dict[bool, Rewriter] = {}

    @property
    def impossible(self) -> bool:
        return FALSE in self.conditions

    def assume(self, condition: Term) -> "Facts":
        if condition not in self._children:
            decided = self.decide(condition)
            self._children[condition] = self if decided is TRUE or self.impossible else self._copy()._absorb(decided)
        return self._children[condition]

    def within(self, index: Sequence[Poly], shape: Sequence[Poly]) -> "Facts":
        """Takes an index to be in range. Quicker than `assume`, for it draws no conclusions."""
        pairs = zip(index, shape, strict=True)
        new = tuple((at, size) for at, size in pairs if at not in self.indices.get(size, ()))
        if new and new not in self._children:
            self._children[new] = facts = self._copy()
            for at, size in new:
                facts.indices[size] = (at, *facts.indices.get(size, ()))
                for poly in (size - 1, at, size - 1 - at):
                    facts._ranges.learn(poly)
        return self._children[new] if new else self

    def scoped(self, *firsts: Term) -> "Facts":
        """The variables from each of these on will be bound or replaced. They must not spread to older values."""
        facts = self._copy()
        facts._scopes = tuple(first.serial for first in firsts)
        return facts

    def hypotheses(self) -> list[Term]:
        """Together with `equations`, equivalent to all that was assumed."""
        learned = (poly for poly in self._ranges.inequalities() if logic.zero(poly) not in self.conditions)
        return [
            term for term in dict.fromkeys((*self.conditions, *map(logic.nonnegative, learned))) if term is not TRUE
        ]

    def equations(self) -> list[Term]:
        """The conditions that each variable in `solved` equals its value."""
        return [logic.equal(Poly.of(variable), value) for variable, value in self.solved.items()]

    def nonnegative(self, poly: Poly) -> bool:
        return self._ranges.nonnegative(poly)

    def interval(self, poly: Poly) -> Interval:
        return poly.interval(self._ranges.bounds)

    def normal(self, poly: Poly) -> Poly:
        """The polynomial with their values put in for the variables that were solved for."""
        return poly if self.solved.keys().isdisjoint(poly.variables) else self._rewriter(deep=False).poly(poly)

    def decide(self, condition: Term) -> Term:
        """Settles what it can of the comparisons in a condition, without looking inside their atoms."""
        return self._rewriter(deep=False).condition(condition)

    def simplify(self, condition: Term) -> Term:
        """Like `decide`, but builds every atom anew."""
        return self._rewriter(deep=True).condition(condition)

    def compare(self, condition: Term) -> Term:
        """TRUE or FALSE if a condition is known outright, or follows from the ranges; else the condition."""
        if condition in self.conditions:
            return TRUE
        if logic.negate(condition) in self.conditions:
            return FALSE
        if condition.op == ">=0":
            poly = condition.poly(0)
            return TRUE if self.nonnegative(poly) else FALSE if self.nonnegative(-poly - 1) else condition
        if condition.op == "=0":
            poly = condition.poly(0)
            if not self._reduce(poly).terms or (self.nonnegative(poly) and self.nonnegative(-poly)):
                return TRUE
            if self.nonnegative(poly - 1) or self.nonnegative(-poly - 1):
                return FALSE
        return condition

    def _rewriter(self, deep: bool) -> Rewriter:
        if deep not in self._rewriters:
            self._rewriters[deep] = Rewriter(self, {}, deep)
        return self._rewriters[deep]

    def _reduce(self, poly: Poly) -> Poly:
        for _ in range(_MAX_REDUCTIONS):
            rules = (
                lead for lead in reversed(self._products) for m in poly.terms if monomial_quotient(m, lead) is not None
            )
            if (lead := next(rules, None)) is None:
                break
            poly = poly.divide(self._products[lead])[1]
        return poly

    def _copy(self) -> "Facts":
        other = Facts()
        other.conditions, other.solved, other.indices = dict(self.conditions), dict(self.solved), dict(self.indices)
        other._ranges, other._pending, other._products = self._ranges.copy(), dict(self._pending), dict(self._products)
        other._scopes = self._scopes
        return other

    def _absorb(self, decided: Term) -> "Facts":
        """Changes these facts in place, so it is only for a copy that nobody has seen yet."""
        queue = logic.conjuncts(decided)[::-1]
        is_current = True
        while queue and not self.impossible:
            condition = queue.pop() if is_current else self.decide(queue.pop())
            parts = logic.conjuncts(condition)
            if parts == [condition]:
                queue += self._record(condition)
                self._rewriters, is_current = {}, False
            else:
                queue += parts[::-1]
        return self

    def _record(self, condition: Term) -> list[Term]:
        """Adds one condition. Returns those that now have to be taken up (again)."""
        if (stronger := self._strengthen(condition)) is not condition:
            return [stronger]
        if condition.op == "=0" and (variable := _solvable(condition.poly(0), self._scopes)):
            factor, rest = condition.poly(0).split(variable)
            return self._solve(variable, -rest * factor)
        self.conditions[condition] = None
        tightened: list[Term] = []
        if condition.op in (">=0", "=0"):
            poly = condition.poly(0)
            tightened = self._ranges.learn(poly)
            if condition.op == "=0":
                tightened += self._ranges.learn(-poly)
                if poly.lead[1] == 1:
                    self._products[poly.lead[0]] = poly
        again = []
        for atom in tightened:
            low, high = self._ranges.of(atom)
            if low > high:
                return [FALSE]
            if low == high and atom.op == "var" and atom not in self.solved:
                again += self._solve(atom, Poly.of(int(low)))
        again += self._wake(condition, tightened)
        is_small = len(condition.subjects) <= _MAX_PENDING_SUBJECTS
        if condition in self.conditions and condition.op in ("or", "not", "=0") and is_small:
            self._pending[condition] = None
        return again

    def _strengthen(self, condition: Term) -> Term:
        """A condition that is equivalent here, and of more use."""
        if condition.op == ">=0" and len(condition.poly(0).atoms) > 1 and self.nonnegative(-condition.poly(0)):
            return logic.zero(condition.poly(0))
        if condition.op == "not" and condition.term(0).op == "=0":
            for poly in (condition.term(0).poly(0), -condition.term(0).poly(0)):
                if self.nonnegative(poly):
                    return logic.at_least(poly, 1)
        if condition.op == "=0":
            poly = condition.poly(0)
            for atom in next(iter(poly.terms)):
                factor, rest = poly.split(atom)
                if not rest.terms and self.nonnegative(Poly.of(atom) - 1):
                    return logic.zero(factor)
        return condition

    def _wake(self, news: Term, tightened: list[Term]) -> list[Term]:
        """Takes out the pending conditions that the news simplifies, and returns their simpler forms."""
        woken = []
        for pending in [other for other in self._pending if not other.subjects.isdisjoint(news.subjects)]:
            if pending.op == "=0":
                simpler = self._strengthen(pending) if tightened else pending
            else:
                # A condition must not be used to simplify itself.
                del self.conditions[pending]
                simpler = self._strengthen(Rewriter(self, {}, deep=False).condition(pending))
                self.conditions[pending] = None
            if simpler is not pending:
                self._drop(pending)
                woken.append(simpler)
        return woken

    def _drop(self, condition: Term) -> None:
        del self.conditions[condition]
        self._pending.pop(condition, None)

    def _solve(self, variable: Term, value: Poly) -> list[Term]:
        low, high = self._ranges.of(variable)
        stale = [condition for condition in self.conditions if variable in condition.variables]
        for condition in stale:
            self._drop(condition)
        self._ranges.forget(variable)
        self._products = {lead: poly for lead, poly in self._products.items() if variable not in poly.variables}
        replace = Rewriter(Facts(), {variable: value}, deep=False)
        for other, poly in self.solved.items():
            if variable in poly.variables:
                self.solved[other] = replace.poly(poly)
        self.solved[variable] = value
        if abs(low) < HUGE:
            stale.append(logic.at_least(value, int(low)))
        if abs(high) < HUGE:
            stale.append(logic.less(value, int(high) + 1))
        return stale


def _solvable(poly: Poly, scopes: Sequence[int]) -> Term | None:
    """The newest variable that stands alone in `poly`, with a coefficient of 1 or -1, and nowhere else in it."""
    for atom in reversed(poly.atoms):
        if atom.op == "var" and abs(poly.terms.get((atom,), 0)) == 1:
            factor, rest = poly.split(atom)
            escapes = any(atom.serial < scope <= variable.serial for scope in scopes for variable in rest.variables)
            if factor.constant is not None and atom not in rest.variables and not escapes:
                return atom
    return None
