"""Proves one goal: by algebra, then case splits, induction, the integer solver, and last the exact bits."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.folds import Fold
from prover.algebra.functions import COMMUTATIVE
from prover.algebra.logic import TRUE
from prover.algebra.rewrite import Rewriter
from prover.algebra.terms import Node, Poly, Term, subterms
from prover.refinement import fold_lemmas, induction
from prover.refinement.fastmath import with_groupings_chosen
from prover.refinement.smt_bits import BitEncoding
from prover.refinement.smt_integers import IntegerEncoding
from prover.refinement.solver import QUICK_STEPS, Answer, Query, Solver
from prover.semantics.rounding import SIGN_OPS, FloatOp, merged

_READS = ("read", "read.undetermined")
_LEAVES = ("fold", *_READS)
_INDEX_OPS = {"var", "quotient", "ite", ">=0", "=0", "and", "or", "not"}
# The integer solver knows all there is to know about these.
_EXACT_OPS = {*_INDEX_OPS, *_READS, "wrap", "true", "false"}
_MAX_READ_PAIRS = 24
_MAX_INDEX_CHOICES = 4
# In queries. One that uses up its steps takes about as long as this many that do not.
_COST_OF_UNKNOWN = 20


@dataclass(frozen=True)
class Stuck:
    """A case that could not be proved, and so a place to look for a counterexample."""

    goal: Term
    facts: Facts


class Prover:
    def __init__(self, solver: Solver, thorough: bool) -> None:
        self.solver = solver
        self.thorough = thorough
        self.stuck: list[Stuck] = []
        # Set when a step took float addition or multiplication to be associative. There is then no proof.
        self.reordered_floats = False
        # The pairs of folds that are being related. A step towards that must not start on the same pair again.
        self.relating: set[tuple[Fold, Fold]] = set()
        self._compared: set[tuple[Poly, Poly]] = set()
        self._steps = solver.thorough_steps if thorough else QUICK_STEPS
        self._cases_left = 20_000 if thorough else 200
        self._queries_left = 20_000 if thorough else 60
        self._unrolling_left = 2048 if thorough else 64

    def prove(self, goal: Term, facts: Facts, tried: frozenset[Term] = frozenset()) -> bool:
        self.solver.milliseconds_left()
        if facts.impossible or (goal := facts.simplify(goal)) is TRUE:
            return True
        if goal.op == "and":
            return all(self.prove(part, facts, tried) for part in goal.parts)
        escapes = [part for part in goal.parts if goal.op == "or" and _is_about_indices(part) and part not in tried]
        if escapes and len(escapes) < len(goal.parts):
            rest = logic.any_of(*(part for part in goal.parts if part not in escapes))
            return self.prove(rest, facts.assume(logic.negate(logic.any_of(*escapes))), tried.union(escapes))
        terms = subterms(goal)
        if (grouped := with_groupings_chosen(goal, terms, facts)) is not goal:
            return self.prove(grouped, facts, tried)
        guard = next((guard for guard in _guards(terms) if guard not in tried), None) if self._cases_left > 0 else None
        has_folds = any(term.op == "fold" for term in terms)
        # The solver is quicker with the many minima and maxima of a tile than a split on each would be.
        is_crowded = sum(term.op == "ite" and _is_about_indices(term) for term in terms) > _MAX_INDEX_CHOICES
        if guard and (has_folds or not (_is_linear(terms) or is_crowded)):
            return self._split(goal, facts, guard, tried)
        if has_folds and (flat := fold_lemmas.flatten_folds(self, goal, facts)) is not goal:
            return self.prove(flat, facts, tried)
        if has_folds and (ordered := induction.with_orders_chosen(self, goal, facts)) is not goal:
            return self.prove(ordered, facts, tried)
        known = induction.relate_folds(self, goal, facts) if has_folds else facts
        answer = self._ask_integers(goal, known)
        if answer == "unsat":
            return True
        if answer == "sat" and all(term.op in _EXACT_OPS for term in subterms(goal, *known.conditions)):
            return self._give_up(goal, known)
        if guard:
            return self._split(goal, facts, guard, tried)
        return self._prove_exactly(goal, known, terms, tried)

    def attempt(self, goal: Term, facts: Facts) -> bool:
        """Like `prove`, for a guess whose failure says nothing about the rewrite."""
        stuck = list(self.stuck)
        proved = self.prove(goal, facts)
        self.stuck = stuck
        return proved

    def _split(self, goal: Term, facts: Facts, guard: Term, tried: frozenset[Term]) -> bool:
        self._cases_left -= 1
        return all(self.prove(goal, facts.assume(case), tried | {guard}) for case in (guard, logic.negate(guard)))

    def _prove_exactly(self, goal: Term, facts: Facts, terms: list[Term], tried: frozenset[Term]) -> bool:
        if any(term.op == "fold" for term in terms):
            for restated in (fold_lemmas.join_folds(self, goal, facts), fold_lemmas.start_sums_at_zero(goal, facts)):
                if restated is not goal and self.attempt(restated, facts):
                    return True
            unrolled, cost = fold_lemmas.unroll_folds(goal, facts, self._unrolling_left)
            if cost and not self.reordered_floats:
                self._unrolling_left -= cost
                return self.prove(unrolled, facts, tried)
        if cases := self._table_cases(terms, facts):
            return all(self.prove(goal, facts.assume(case), tried) for case in cases)
        if not self.thorough:
            # Exact bits are slow, and a search with awkward values finds most faults sooner.
            return self._give_up(goal, facts)
        if not _is_linear(terms) and all(term.op in _EXACT_OPS and term.op != "wrap" for term in terms):
            # The trouble is products of sizes, and in 64 bits those are harder still.
            return self._give_up(goal, facts)
        if (narrowed := self._with_equal_operands(goal, terms, facts)) is not goal:
            return self.prove(narrowed, facts, tried)
        leaves = [Poly.of(term) for term in subterms(goal, closed=_LEAVES) if _is_input(term)]
        hypotheses = [*_about_the_same_values(goal, facts), *self._equal_reads(goal, facts)]
        query = Query(self.solver, BitEncoding(), [*hypotheses, logic.negate(goal)], leaves)
        answer = self._check(query, self._steps * 4, "over bit-vectors and floats")
        if answer == "sat":
            values = [logic.equal(leaf, query.model[leaf]) for leaf in leaves]
            self._give_up(goal, facts.assume(logic.all_of(*values)))
        return answer == "unsat" or self._give_up(goal, facts)

    def _with_equal_operands(self, goal: Term, terms: list[Term], facts: Facts) -> Term:
        """Where `f(a, x)` meets `f(b, x)`, tries `a = b` alone. That spares the exact solver the rest of the body."""
        functions = [term for term in terms if isinstance(term.data, FloatOp) and term.op not in SIGN_OPS]
        for older, newer in itertools.combinations(functions, 2):
            if (older.op, older.data) == (newer.op, newer.data) and older not in subterms(newer):
                pairs = _differing_operands(older, newer)
                # Two plain inputs differ, unless the integer solver could have seen that they do not.
                if len(pairs) == 1 and pairs[0] not in self._compared and any(_is_computed(side) for side in pairs[0]):
                    self._compared.add(pairs[0])
                    type_ = older.data.operands[0]
                    if self.attempt(logic.equal(*(merged(side, type_) for side in pairs[0])), facts):
                        return Rewriter(facts, {newer: Poly.of(older)}, deep=True).condition(goal)
        return goal

    def _table_cases(self, terms: list[Term], facts: Facts) -> list[Term]:
        """Every value of a variable that selects from a constant, if there are few. Together they cover all inputs."""
        for table in (term for term in terms if term.op == "table"):
            for variable in sorted(table.variables, key=lambda variable: variable.serial):
                low, high = facts.interval(Poly.of(variable)) if variable.bounds else (0, math.inf)
                if isinstance(low, int) and isinstance(high, int) and 0 < high - low < self._cases_left:
                    self._cases_left -= high - low + 1
                    return [logic.equal(Poly.of(variable), value) for value in range(low, high + 1)]
        return []

    def _equal_reads(self, goal: Term, facts: Facts) -> Iterator[Term]:
        """The exact solver does not see offsets, so it is told which reads are of one element."""
        reads = [term for term in subterms(goal, *facts.conditions, closed=_LEAVES) if term.op in _READS]
        pairs = [(a, b) for a, b in itertools.combinations(reads, 2) if (a.op, a.data) == (b.op, b.data)]
        undecided = [(a, b) for a, b in pairs if facts.decide(logic.equal(a.poly(0), b.poly(0))) is not logic.FALSE]
        for a, b in undecided[:_MAX_READ_PAIRS]:
            if self._ask_integers(logic.equal(a.poly(0), b.poly(0)), facts) == "unsat":
                yield logic.equal(Poly.of(a), Poly.of(b)) if a.bounds else logic.either(a, b, logic.negate(b))

    def _ask_integers(self, goal: Term, facts: Facts) -> Answer:
        if facts.impossible or facts.decide(goal) is TRUE:
            return "unsat"
        everything = facts.hypotheses()
        related = _connected(goal, everything)
        # Unrelated facts and 64-bit bounds seldom help and often hinder, so they come last.
        attempts = [(related, False, 0), (everything, True, 1), *([(related, False, 2)] if self.thorough else [])]
        answer: Answer = "unknown"
        for hypotheses, states_huge_bounds, seed in attempts:
            query = Query(self.solver, IntegerEncoding(states_huge_bounds), [*hypotheses, logic.negate(goal)])
            latest = self._check(query, self._steps, "over integers", seed)
            if latest == "unsat" or (latest == "sat" and hypotheses is everything):
                return latest
            answer = "sat" if latest == "sat" else answer
        return answer

    def _check(self, query: Query, steps: int, theory: str, seed: int = 0) -> Answer:
        if self._queries_left <= 0:
            return "unknown"
        answer = query.check(steps, seed=seed)
        self._queries_left -= _COST_OF_UNKNOWN if answer == "unknown" else 1
        if self.solver.emits:
            self.solver.emit(query.script, f"One step, {theory}; z3 answered {answer}. Only unsat is conclusive.")
        return answer

    def _give_up(self, goal: Term, facts: Facts) -> bool:
        self.stuck.append(Stuck(goal, facts))
        return False


def _differing_operands(a: Term, b: Term) -> list[tuple[Poly, Poly]]:
    if len(set(a.data.operands)) != 1 or len(a.args) != len(b.args):
        return []
    orders = (b.polys, b.polys[::-1]) if a.op in COMMUTATIVE else (b.polys,)
    return min(([pair for pair in zip(a.polys, order, strict=True) if pair[0] != pair[1]] for order in orders), key=len)


def _is_computed(value: Poly) -> bool:
    return any(atom.op not in ("var", "read") for atom in value.atoms)


def _is_input(term: Term) -> bool:
    return term.op == "read" or (term.op == "var" and term.bounds is not None and not _is_index_variable(term))


def _is_index_variable(term: Term) -> bool:
    """Not an element of a fixed-width type, whose range is that of its width and less than 64 bits wide."""
    return term.bounds is not None and (term.bounds[0] == 0 or term.bounds[0] <= -(1 << 63)) and term.data != "acc"


def _is_about_indices(condition: Term) -> bool:
    return all(term.op in _INDEX_OPS and (term.op != "var" or _is_index_variable(term)) for term in subterms(condition))


def _guards(terms: list[Term]) -> Iterator[Term]:
    """The conditions that choose between arms of a pad, concat, insert or branch, outermost first."""
    choices = [term for term in reversed(terms) if term.op == "ite"]
    yield from (choice.term(0) for choice in choices if _is_about_indices(choice.term(0)))
    # A choice by data is worth a split only if it hides which reduction counts.
    hiding = [choice.term(0) for choice in choices if choice.height]
    for fold in (term for term in terms if term.op == "fold"):
        inside = (term.term(0) for term in subterms(*fold.args) if term.op == "ite")
        # A fact about a bound variable would be taken to hold at every iteration.
        hiding += [condition for condition in inside if condition.variables <= fold.variables]
    yield from (condition for condition in hiding if not condition.height)


def _is_linear(terms: Sequence[Term]) -> bool:
    polys = (arg for term in terms for arg in term.args if isinstance(arg, Poly))
    has_symbolic_divisor = any(term.op == "quotient" and term.poly(1).constant is None for term in terms)
    return not has_symbolic_divisor and all(len(monomial) < 2 for poly in polys for monomial in poly.terms)


def _unknowns(node: Node) -> set[object]:
    return {
        (term.op, term.data) if term.op in _READS else term for term in subterms(node) if term.op in ("var", *_LEAVES)
    }


def _connected(goal: Term, hypotheses: list[Term]) -> list[Term]:
    reached, unknowns = _unknowns(goal), {hypothesis: _unknowns(hypothesis) for hypothesis in hypotheses}
    while linked := [hypothesis for hypothesis, own in unknowns.items() if not own.isdisjoint(reached)]:
        reached.update(*(unknowns.pop(hypothesis) for hypothesis in linked))
    return [hypothesis for hypothesis in hypotheses if hypothesis not in unknowns]


def _about_the_same_values(goal: Term, facts: Facts) -> list[Term]:
    def leaves(condition: Term) -> set[Term]:
        return {term for term in subterms(condition, closed=_LEAVES) if term.op in ("var", *_LEAVES)}

    wanted = leaves(goal)
    return [
        hypothesis
        for hypothesis in facts.hypotheses()
        if not _is_about_indices(hypothesis)
        or (_is_linear(subterms(hypothesis)) and not wanted.isdisjoint(leaves(hypothesis)))
    ]
