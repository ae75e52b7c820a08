"""Looks at a goal to choose how to go on: what it is about, where to split it, which facts bear on it."""

from collections.abc import Iterator, Sequence

from prover.algebra.facts import Facts
from prover.algebra.functions import COMMUTATIVE
from prover.algebra.recurrences import ITERATED
from prover.algebra.terms import Node, Poly, Term, subterms
from prover.semantics.arith.rounding import FloatOp

READS = ("read", "read.poison")
LEAVES = ("fold", *READS)
_INDEX_OPS = {"var", "quotient", "ite", ">=0", "=0", "and", "or", "not"}
# The integer solver knows all there is to know about these.
_EXACT_OPS = {*_INDEX_OPS, *READS, "wrap", "true", "false"}


def differing_operands(a: Term, b: Term) -> list[tuple[Poly, Poly]]:
    if len(set(a.data.operands)) != 1 or len(a.args) != len(b.args):
        return []
    orders = (b.polys, b.polys[::-1]) if a.op in COMMUTATIVE else (b.polys,)
    return min(([pair for pair in zip(a.polys, order, strict=True) if pair[0] != pair[1]] for order in orders), key=len)


def is_choice(term: Term) -> bool:
    """An op of BEFORE whose fastmath flags permit several values, of which none is chosen yet."""
    return isinstance(term.data, FloatOp) and term.data.fallback is not None


def has_choices(node: Node) -> bool:
    terms = subterms(node, closed=())
    loops = {term.data for term in terms if term.op in ITERATED}
    return any(map(is_choice, terms)) or any(has_choices(part) for loop in loops for part in loop.recurrence.nodes)


def by_polarity(claim: Term) -> tuple[set[Term], set[Term]]:
    """The conditions whose truth helps the claim, and those whose truth hinders it."""
    found: dict[bool, set[Term]] = {True: set(), False: set()}
    todo = [(claim, True)]
    while todo:
        term, is_positive = todo.pop()
        if term not in found[is_positive]:
            found[is_positive].add(term)
            if term.op in ("and", "or", "not"):
                todo += [(part, is_positive != (term.op == "not")) for part in term.parts]
    return found[True], found[False]


def is_computed(value: Poly) -> bool:
    return any(atom.op not in ("var", "read") for atom in value.atoms)


def is_input(term: Term) -> bool:
    return term.op == "read" or (term.op == "var" and term.bounds is not None and not _is_index_variable(term))


def _is_index_variable(term: Term) -> bool:
    """A size, a position or an `index` argument. An `i64` argument passes for one, which only steers the search."""
    return term.bounds is not None and (term.bounds[0] == 0 or term.bounds[0] <= -(1 << 63)) and term.data != "acc"


def is_about_indices(condition: Term) -> bool:
    return all(term.op in _INDEX_OPS and (term.op != "var" or _is_index_variable(term)) for term in subterms(condition))


def guards(terms: list[Term]) -> Iterator[Term]:
    """The conditions that choose between arms of a pad, concat, insert or branch, outermost first."""
    choices = [term for term in reversed(terms) if term.op == "ite"]
    yield from (choice.term(0) for choice in choices if is_about_indices(choice.term(0)))
    # A choice by data is worth a split only if it hides which reduction counts.
    hiding = [choice.term(0) for choice in choices if choice.height]
    for fold in (term for term in terms if term.op == "fold"):
        inside = (term.term(0) for term in subterms(*fold.args) if term.op == "ite")
        # A fact about a bound variable would be taken to hold at every iteration.
        hiding += [condition for condition in inside if condition.variables <= fold.variables]
    yield from (condition for condition in hiding if not condition.height)


def is_linear(terms: Sequence[Term]) -> bool:
    polys = (arg for term in terms for arg in term.args if isinstance(arg, Poly))
    has_symbolic_divisor = any(term.op == "quotient" and term.poly(1).constant is None for term in terms)
    return not has_symbolic_divisor and all(len(monomial) < 2 for poly in polys for monomial in poly.terms)


def multiplies_data(terms: Sequence[Term]) -> bool:
    return any(term.op == "wrap" and max(map(len, term.poly(0).terms)) > 1 for term in terms)


def _unknowns(node: Node) -> set[object]:
    return {
        (term.op, term.data) if term.op in READS else term for term in subterms(node) if term.op in ("var", *LEAVES)
    }


def connected(goal: Term, hypotheses: list[Term]) -> list[Term]:
    reached, unknowns = _unknowns(goal), {hypothesis: _unknowns(hypothesis) for hypothesis in hypotheses}
    while linked := [hypothesis for hypothesis, own in unknowns.items() if not own.isdisjoint(reached)]:
        reached.update(*(unknowns.pop(hypothesis) for hypothesis in linked))
    return [hypothesis for hypothesis in hypotheses if hypothesis not in unknowns]


def about_the_same_values(goal: Term, facts: Facts) -> list[Term]:
    def leaves(condition: Term) -> set[Term]:
        return {term for term in subterms(condition, closed=LEAVES) if term.op in ("var", *LEAVES)}

    wanted = leaves(goal)
    return [
        hypothesis
        for hypothesis in facts.hypotheses()
        if not is_about_indices(hypothesis)
        or (is_linear(subterms(hypothesis)) and not wanted.isdisjoint(leaves(hypothesis)))
    ]


def is_exact_in_integers(terms: Sequence[Term]) -> bool:
    return all(term.op in _EXACT_OPS for term in terms)
