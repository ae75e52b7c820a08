"""Substitutes into terms, and builds them again under what is known."""

from collections.abc import Iterable, Mapping, Sequence

from prover.algebra import division, logic, words
from prover.algebra.folds import Fold, Signature, make_fold
from prover.algebra.functions import apply
from prover.algebra.knowledge import Knowledge
from prover.algebra.terms import Node, Poly, Term, make


class Rewriter:
    """Replaces terms as `mapping` says, and solved variables by their values. If `deep`, it rebuilds all atoms."""

    def __init__(self, facts: Knowledge, mapping: Mapping[Term, Node], deep: bool) -> None:
        self._facts = facts
        self._mapping = mapping
        self._deep = deep
        self._done: dict[Term, Node] = {}

    def node(self, node: Node) -> Node:
        return self.poly(node) if isinstance(node, Poly) else self.condition(node)

    def poly(self, poly: Poly) -> Poly:
        changed = {}
        for atom in poly.atoms:
            if self._deep or self._touches(atom):
                rebuilt = Poly.of(self._term(atom))
                if rebuilt.atom is not atom:
                    changed[atom] = rebuilt
        return poly.replace(changed) if changed else poly

    def condition(self, condition: Term) -> Term:
        rebuilt = self._term(condition)
        assert isinstance(rebuilt, Term)
        return rebuilt

    def _touches(self, term: Term) -> bool:
        return not (
            self._mapping.keys().isdisjoint(term.variables) and self._facts.solved.keys().isdisjoint(term.variables)
        )

    def _stays(self, term: Term) -> bool:
        """Whether what is known of a term holds of its image. The facts may speak of a variable that is replaced."""
        return not self._mapping or self._mapping.keys().isdisjoint(term.variables)

    def _term(self, term: Term) -> Node:
        if term not in self._done:
            if term in self._mapping:
                replacement = self._mapping[term]
                self._done[term] = self._facts.normal(replacement) if isinstance(replacement, Poly) else replacement
            elif term.op == "fold":
                self._done[term] = self._fold(term)
            elif term.bounds is None:
                self._done[term] = self._facts.compare(self._condition(term))
            else:
                self._done[term] = self._atom(term)
        return self._done[term]

    def _condition(self, term: Term) -> Term:
        if term in self._facts.conditions and self._stays(term):
            return logic.TRUE
        match term.op:
            case ">=0":
                return logic.nonnegative(self._without_idle_arms(self.poly(term.poly(0))))
            case "=0":
                return logic.zero(self.poly(term.poly(0)))
            case "not":
                return logic.negate(self.condition(term.term(0)))
            case "and":
                return self._connect(term.parts, logic.FALSE)
            case "or":
                return self._connect(term.parts, logic.TRUE)
        if term.args and (self._deep or self._touches(term)):
            return make(term.op, *map(self.node, term.args), data=term.data)
        return term

    def _without_idle_arms(self, poly: Poly) -> Poly:
        """Has the sign of `poly`. Where `i < 4` is known, `i < min(4, n)` says no more than `i < n`."""
        for atom in poly.atoms:
            if atom.op == "ite" and (sign := logic.extremum(atom)) and (scale := poly.split(atom)[0].constant):
                cases = [poly.replace({atom: arm}) for arm in atom.polys]
                for idle, other in (cases, cases[::-1]):
                    if self._facts.nonnegative(idle if sign * scale < 0 else -idle - 1):
                        return self._without_idle_arms(other)
        return poly

    def _connect(self, parts: Iterable[Term], absorbing: Term) -> Term:
        rebuilt = []
        for part in parts:
            rebuilt.append(self.condition(part))
            if rebuilt[-1] is absorbing:
                break
        return (logic.any_of if absorbing is logic.TRUE else logic.all_of)(*rebuilt)

    def _atom(self, atom: Term) -> Poly:
        if atom in self._facts.solved:
            return self._facts.solved[atom]
        low, high = self._facts.interval(Poly.of(atom))
        if low == high and self._stays(atom):
            return Poly.of(int(low))
        if atom.op == "var":
            return Poly.of(atom)
        if atom.op == "ite":
            condition = self.condition(atom.term(0))
            if condition is logic.TRUE or condition is logic.FALSE:
                return self.poly(atom.poly(1 if condition is logic.TRUE else 2))
            return logic.ite(condition, self.poly(atom.poly(1)), self.poly(atom.poly(2)))
        if atom.op == "fold.value":
            return Poly.of(make(atom.op, self._term(atom.term(0)), data=atom.data, bounds=atom.bounds))
        args = [self.poly(arg) for arg in atom.polys]
        if atom.op == "quotient":
            return division.quotient(args[0], args[1], self._facts)
        if atom.op == "wrap":
            return words.wrap(args[0], atom.data, self._facts)
        if atom.op == "table":
            return Poly.of(atom.data.at(args[0]))
        if atom.op in words.BITWISE:
            return words.bitwise(atom.op, args[0], args[1], atom.data)
        return apply(atom.op, args, atom.data, atom.bounds)

    def _fold(self, fold: Term) -> Term:
        bound, inner = fold.data.bound_variables(), self
        if not self._mapping.keys().isdisjoint(bound):
            free = {term: node for term, node in self._mapping.items() if term not in bound}
            inner = Rewriter(self._facts, free, self._deep)
        return make_fold(fold.data, [inner.node(arg) for arg in fold.args])


def _variable(node: Node) -> Term:
    variable = node.atom if isinstance(node, Poly) else node
    assert variable is not None and variable.op == "var"
    return variable


def close_fold(
    sizes: Sequence[Poly], start: Sequence[Node], variables: Sequence[Node], step: Sequence[Node], facts: Knowledge
) -> Fold:
    """Binds `variables` in `step`: fresh ones for the loops, then for the value and the flag of each accumulator."""
    level = 1 + max(node.height for node in (*sizes, *start, *step))
    accumulators = [_variable(node).bounds for node in variables[len(sizes) :: 2]]
    signature = Signature(level, len(sizes), tuple(bounds for bounds in accumulators if bounds))
    bound = [Poly.of(term) if term.bounds else term for term in signature.bound_variables()]
    rename = Rewriter(facts, dict(zip(map(_variable, variables), bound, strict=True)), deep=False)
    return Fold(make_fold(signature, [*sizes, *start, *map(rename.node, step)]))


def step_fold(fold: Fold, point: Sequence[Poly], state: Sequence[Node], facts: Knowledge) -> list[Node]:
    """The state that follows `state` at `point`."""
    mapping = dict(zip(fold.signature.bound_variables(), (*point, *state), strict=True))
    return list(map(Rewriter(facts, mapping, deep=False).node, fold.step))
