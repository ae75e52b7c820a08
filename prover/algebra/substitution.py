"""Substitutes terms that hold folds themselves, and tensors for the names of carried values.

`Rewriter` leaves the variables of a fold bound, which is right only for replacements that do not mention them. Here a
fold is opened and closed again, so what is put in may depend on its loops, and knows their ranges.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.folds import Fold
from prover.algebra.recurrences import CARRIED, ITERATED, Cell, Recurrence, Template
from prover.algebra.rewrite import Rewriter, close_fold
from prover.algebra.terms import ONE, ZERO, Node, Poly, Term, fresh, fresh_condition, make, subterms

# The element at an index, for use only where the facts hold.
Contents = Callable[[Sequence[Poly], Facts], Cell]

_POSITIONAL = {"var", "quotient", "ite", "wrap", ">=0", "=0", "and", "or", "not"}


def _renewed(variable: Term) -> Node:
    """Accumulators keep their name, by which the prover tells them from indices."""
    return fresh(variable.data, variable.bounds) if variable.bounds else fresh_condition(variable.data)


class Substitution(Rewriter):
    """`contents` is asked under the conditions on indices that guard each read."""

    def __init__(self, facts: Facts, mapping: Mapping[Term, Node], contents: Mapping[Term, Contents] | None = None):
        super().__init__(facts, mapping, deep=False)
        self._known, self._contents = facts, contents or {}
        self._arms: dict[Facts, Substitution] = {facts: self}
        self._cells: dict[tuple[Node, ...], Cell] = {}

    def cell(self, cell: Cell) -> Cell:
        return self.poly(cell[0]), self.condition(cell[1])

    def _reads(self, node: Node) -> bool:
        return not self._contents.keys().isdisjoint(node.variables)

    def _touches(self, term: Term) -> bool:
        return self._reads(term) or super()._touches(term)

    def _stays(self, term: Term) -> bool:
        """What is known of a carried value may be about another iteration."""
        return not self._reads(term) and super()._stays(term)

    def _where(self, condition: Term) -> "Substitution":
        facts = self._known.assume(condition)
        if facts not in self._arms:
            self._arms[facts] = Substitution(facts, self._mapping, self._contents)
        return self._arms[facts]

    def _is_guard(self, condition: Term) -> bool:
        """Of choices by data only equalities count, as in a scatter. Each path of a chain of them is rewritten."""
        allowed = _POSITIONAL | ({"read"} if all(term.op != ">=0" for term in subterms(condition)) else set())
        return not self._reads(condition) and all(term.op in allowed for term in subterms(condition))

    def _is_replaced(self, term: Term) -> bool:
        if term.op in CARRIED:
            return term.poly(0).atom in self._contents
        return term.op in ITERATED and self._touches(term)

    def _replacement(self, term: Term) -> Cell:
        if term.op in ITERATED:
            index = [self.poly(at) for at in term.polys[1 : 1 + term.data.rank]]
            return iterated(opened(term).rewritten(self.node), self.poly(term.poly(0)), index)
        if term.args not in self._cells:
            name, *index = term.polys
            self._cells[term.args] = self._contents[name.atoms[0]]([self.poly(at) for at in index], self._known)
        return self._cells[term.args]

    def _atom(self, atom: Term) -> Poly:
        if self._is_replaced(atom):
            return self._replacement(atom)[0]
        if atom.op == "ite" and self._reads(atom) and self._is_guard(atom.term(0)):
            condition = self.condition(atom.term(0))
            then, otherwise = self._where(condition), self._where(logic.negate(condition))
            if then._known.impossible or otherwise._known.impossible:
                return self.poly(atom.poly(2 if then._known.impossible else 1))
            return logic.ite(condition, then.poly(atom.poly(1)), otherwise.poly(atom.poly(2)))
        return super()._atom(atom)

    def _condition(self, term: Term) -> Term:
        return self._replacement(term)[1] if self._is_replaced(term) else super()._condition(term)

    def _connect(self, parts: Iterable[Term], absorbing: Term) -> Term:
        parts = list(parts)
        guards = [part for part in parts if self._is_guard(part)] if any(map(self._reads, parts)) else []
        if not guards:
            return super()._connect(parts, absorbing)
        guard = super()._connect(guards, absorbing)
        rest = self._where(guard if absorbing is logic.FALSE else logic.negate(guard))
        if rest._known.impossible:
            return absorbing
        others = rest._connect((part for part in parts if part not in guards), absorbing)
        return (logic.all_of if absorbing is logic.FALSE else logic.any_of)(guard, others)

    def _fold(self, fold: Term) -> Term:
        if not self._touches(fold):
            return fold
        old, bound = Fold(fold), fold.data.bound_variables()
        sizes = [self.poly(size) for size in old.sizes]
        point = [fresh("k", variable.bounds) for variable in bound[: len(sizes)]]
        state = [fresh("acc", v.bounds) if v.bounds else fresh_condition("acc") for v in bound[len(sizes) :]]
        renaming = dict(zip(bound, [*point, *state], strict=True))
        inside = Substitution(self._known.within(point, sizes), {**self._mapping, **renaming}, self._contents)
        start, step = list(map(self.node, old.start)), list(map(inside.node, old.step))
        return close_fold(sizes, start, [*point, *state], step, self._known).term


def iterated(recurrence: Recurrence, count: Poly, index: Sequence[Poly]) -> Cell:
    """The element of the first strand after `count` iterations."""
    own, parameters = recurrence.own_variables, recurrence.parameters
    names = {
        variable: make("var", data=f"{role}{number}", bounds=variable.bounds)
        for role, variables in (("own", own), ("parameter", parameters))
        for number, variable in enumerate(variables)
    }
    rename = Substitution(Facts(), {old: Poly.of(new) if new.bounds else new for old, new in names.items()})
    template = Template(recurrence.rewritten(rename.node), tuple(names[parameter] for parameter in parameters))
    return template.at([count, *index, *(Poly.of(p) if p.bounds else logic.ite(p, 1, 0) for p in parameters)])


def opened(term: Term) -> Recurrence:
    """The recurrence of an `iterated` term, with its parameters put in and with new variables of its own."""
    template: Template = term.data
    mapping = {variable: _renewed(variable) for variable in template.recurrence.own_variables}
    for parameter, argument in zip(template.parameters, term.polys[1 + template.rank :], strict=True):
        mapping[parameter] = argument if parameter.bounds else _is_one(argument)
    return template.recurrence.rewritten(Substitution(Facts(), mapping).node)


def _is_one(flag: Poly) -> Term:
    if (atom := flag.atom) and atom.op == "ite" and {atom.poly(1), atom.poly(2)} == {ZERO, ONE}:
        return atom.term(0) if atom.poly(1) == ONE else logic.negate(atom.term(0))
    return logic.equal(flag, 1)
