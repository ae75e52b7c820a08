"""Proves one goal: by algebra, then case splits, induction, the integer solver, and last the exact bits."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.folds import Fold
from prover.algebra.logic import TRUE
from prover.algebra.rewrite import Rewriter
from prover.algebra.terms import Poly, Term, make, subterms
from prover.refinement.loops.lockstep import relate_recurrences, with_a_recurrence_chosen
from prover.refinement.loops.ranges import with_folds_cut
from prover.refinement.prove import fold_lemmas, goals, induction
from prover.refinement.prove.choices import with_a_value_chosen
from prover.refinement.prove.totals import prove_by_totals
from prover.refinement.smt.bits import BitEncoding, in_standard_form
from prover.refinement.smt.integers import IntegerEncoding
from prover.refinement.smt.solver import QUICK_STEPS, Answer, Query, Solver
from prover.semantics.arith.rounding import SIGN_OPS, FloatOp, merged

_MAX_READ_PAIRS, _MAX_UNIFIED_PAIRS = 24, 4
_MAX_SHORT_ITERATIONS = 128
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
        escapes = [
            part for part in goal.parts if goal.op == "or" and goals.is_about_indices(part) and part not in tried
        ]
        if escapes and len(escapes) < len(goal.parts):
            rest = logic.any_of(*(part for part in goal.parts if part not in escapes))
            return self.prove(rest, facts.assume(logic.negate(logic.any_of(*escapes))), tried.union(escapes))
        terms = subterms(goal)
        guard = (
            next((guard for guard in goals.guards(terms) if guard not in tried), None) if self._cases_left > 0 else None
        )
        has_folds = any(term.op == "fold" for term in terms)
        # The solver is quicker with the many minima and maxima of a tile than a split on each would be.
        is_crowded = sum(term.op == "ite" and goals.is_about_indices(term) for term in terms) > _MAX_INDEX_CHOICES
        if guard and (has_folds or not (goals.is_linear(terms) or is_crowded)):
            return self._split(goal, facts, guard, tried)
        if goals.multiplies_data(terms) and (unified := self._with_one_read_each(goal, terms, facts)) is not goal:
            return self.prove(unified, facts, tried)
        if has_folds and not self.thorough and (plain := self._written_out(goal, facts)):
            return self.prove(plain, facts, tried)
        if (chosen := with_a_value_chosen(self, goal, terms, facts)) is not goal:
            return self.prove(chosen, facts, tried)
        is_shown = prove_by_totals(self, goal, facts) if has_folds else None
        if is_shown or (is_shown is False and not self.thorough):
            return is_shown or self._give_up(goal, facts)
        if has_folds and (flat := fold_lemmas.flatten_folds(self, goal, facts)) is not goal:
            return self.prove(flat, facts, tried)
        if has_folds and (ordered := induction.with_orders_chosen(self, goal, facts)) is not goal:
            return self.prove(ordered, facts, tried)
        if (chosen := with_a_recurrence_chosen(self, goal, facts)) is not goal:
            return self.prove(chosen, facts, tried)
        if has_folds and any(self.attempt(cut, facts) for cut in with_folds_cut(self, goal, facts)):
            return True
        known = induction.relate_folds(self, goal, facts) if has_folds else facts
        known = relate_recurrences(self, goal, known)
        answer = self._ask_integers(goal, known)
        if answer == "unsat":
            return True
        if answer == "sat" and goals.is_exact_in_integers(subterms(goal, *known.conditions)):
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

    def _with_one_read_each(self, goal: Term, terms: list[Term], facts: Facts) -> Term:
        """Asks about offsets alone. With products of elements in a query, the solver is slow to see them equal."""
        reads = [term for term in terms if term.op in goals.READS]
        offsets = dict.fromkeys((read.data, read.poly(0)) for read in reads)
        pairs = [(a, b) for (one, a), (other, b) in itertools.combinations(offsets, 2) if one == other]
        undecided = (pair for pair in dict.fromkeys(pairs) if facts.decide(logic.equal(*pair)) is not logic.FALSE)
        for kept, gone in itertools.islice(undecided, _MAX_UNIFIED_PAIRS):
            if self._ask_integers(logic.equal(kept, gone), facts) == "unsat":
                moved = {read: make(read.op, kept, data=read.data, bounds=read.bounds) for read in reads}
                same = {old: Poly.of(new) if new.bounds else new for old, new in moved.items() if old.poly(0) == gone}
                return Rewriter(facts, same, deep=True).condition(goal)
        return goal

    def _written_out(self, goal: Term, facts: Facts) -> Term | None:
        """For short reductions, as those of vectors are. On floats the lemmas are slow to fail, and this is not."""
        plain = fold_lemmas.without_short_folds(goal, facts, _MAX_SHORT_ITERATIONS)
        return plain if plain and (plain is TRUE or any(isinstance(t.data, FloatOp) for t in subterms(plain))) else None

    def _split(self, goal: Term, facts: Facts, guard: Term, tried: frozenset[Term]) -> bool:
        self._cases_left -= 1
        return all(self.prove(goal, facts.assume(case), tried | {guard}) for case in (guard, logic.negate(guard)))

    def _prove_exactly(self, goal: Term, facts: Facts, terms: list[Term], tried: frozenset[Term]) -> bool:
        if any(term.op == "fold" for term in terms):
            if (joined := fold_lemmas.join_folds(self, goal, facts)) is not goal and self.attempt(joined, facts):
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
        if (
            not goals.is_linear(terms)
            and goals.is_exact_in_integers(terms)
            and all(term.op != "wrap" for term in terms)
        ):
            # The trouble is products of sizes, and in 64 bits those are harder still.
            return self._give_up(goal, facts)
        if (narrowed := self._with_equal_operands(goal, terms, facts)) is not goal:
            return self.prove(narrowed, facts, tried)
        leaves = [Poly.of(term) for term in subterms(goal, closed=goals.LEAVES) if goals.is_input(term)]
        hypotheses = [*goals.about_the_same_values(goal, facts), *self._equal_reads(goal, facts)]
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
                pairs = goals.differing_operands(older, newer)
                # Two plain inputs differ, unless the integer solver could have seen that they do not.
                if (
                    len(pairs) == 1
                    and pairs[0] not in self._compared
                    and any(goals.is_computed(side) for side in pairs[0])
                ):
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
        reads = [term for term in subterms(goal, *facts.conditions, closed=goals.LEAVES) if term.op in goals.READS]
        pairs = [(a, b) for a, b in itertools.combinations(reads, 2) if (a.op, a.data) == (b.op, b.data)]
        undecided = [(a, b) for a, b in pairs if facts.decide(logic.equal(a.poly(0), b.poly(0))) is not logic.FALSE]
        for a, b in undecided[:_MAX_READ_PAIRS]:
            if self._ask_integers(logic.equal(a.poly(0), b.poly(0)), facts) == "unsat":
                yield logic.equal(Poly.of(a), Poly.of(b)) if a.bounds else logic.either(a, b, logic.negate(b))

    def _ask_integers(self, goal: Term, facts: Facts) -> Answer:
        if facts.impossible or facts.decide(goal) is TRUE:
            return "unsat"
        everything = facts.hypotheses()
        related = goals.connected(goal, everything)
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
            note = f"One step, {theory}; z3 answered {answer}. Only unsat is conclusive."
            self.solver.emit(in_standard_form(query.script), note)
        return answer

    def _give_up(self, goal: Term, facts: Facts) -> bool:
        self.stuck.append(Stuck(goal, facts))
        return False
