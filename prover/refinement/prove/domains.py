"""Brings the loops of a summand into a normal form, by changes of variable that keep the set of its iterations."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace

from prover.algebra import logic
from prover.algebra.division import ceiling_quotient, quotient
from prover.algebra.facts import Facts
from prover.algebra.intervals import NATURAL
from prover.algebra.logic import FALSE, TRUE
from prover.algebra.rewrite import Rewriter
from prover.algebra.terms import ONE, ZERO, Poly, Term, fresh, subterms
from prover.refinement.prove.subgoals import Subgoals
from prover.refinement.prove.summands import Summand

_MAX_LOOPS = 12


class Domains:
    def __init__(self, prover: Subgoals, facts: Facts) -> None:
        self._prover, self._facts = prover, facts
        self._answers: dict[Term, bool] = {}

    def holds(self, condition: Term) -> bool:
        condition = self._facts.simplify(condition)
        if condition not in self._answers:
            self._answers[condition] = condition is not FALSE and self._prover.attempt(condition, self._facts)
        return self._answers[condition]

    def forms(self, summand: Summand) -> list[Summand] | None:
        """The same summand with ever fewer loops. Empty if it has no iterations; None if its loops form no box."""
        if (boxed := self._boxed(summand)) is None:
            return None
        forms = [self._tightened(boxed)]
        while len(forms[0].loops) < _MAX_LOOPS and (finer := self._split(forms[0])):
            forms = [self._tightened(finer)]
        while coarser := self._merged(forms[-1]):
            # A form that still has a guard on a pair of loops is of no use beside one that has not.
            forms = [*(form for form in forms if form.guard is TRUE), self._tightened(coarser)]
        return [] if forms[-1].domain(self._facts).impossible else forms

    def _boxed(self, summand: Summand) -> Summand | None:
        """A size that depends on outer loops, as that of a last tile does, becomes a fixed one and a guard."""
        sizes, guards = [], [summand.guard]
        for position, (loop, size) in enumerate(zip(summand.loops, summand.sizes, strict=True)):
            limits = list(self._limits(size)) if summand.varies(size) else [size]
            fixed = [limit for limit in limits if not summand.varies(limit)]
            if not fixed:
                outer = logic.in_box(map(Poly.of, summand.loops[:position]), summand.sizes[:position])
                if not isinstance(most := self._facts.assume(outer).interval(size)[1], int):
                    return None
                fixed = [Poly.of(most)]
            sizes.append(fixed[0])
            guards += [logic.less(Poly.of(loop), limit) for limit in limits if limit != fixed[0]]
        return replace(summand, sizes=tuple(sizes), guard=logic.all_of(*guards))

    def _limits(self, size: Poly) -> Iterator[Poly]:
        """A natural number is below `size` exactly if it is below all of these."""
        atom = size.atom
        if atom and atom.op == "ite":
            a, b = atom.polys
            cases = [(self._facts.assume(atom.term(0)), a, b), (self._facts.assume(logic.negate(atom.term(0))), b, a)]
            if all(known.decide(logic.at_least(other, chosen)) is TRUE for known, chosen, other in cases):
                yield from (*self._limits(a), *self._limits(b))
                return
            if ZERO in (a, b) and all(known.decide(logic.at_least(one, other)) is TRUE for known, one, other in cases):
                yield from self._limits(a + b)
                return
        yield size

    def _with(self, summand: Summand, loops: Mapping[Term, Poly], values: Mapping[Term, Poly]) -> Summand:
        """The summand over other loops, given with their sizes. `values` says what the old ones are."""
        moved = summand.rewritten(Rewriter(self._facts, values, deep=False))
        moved = replace(moved, loops=tuple(loops), sizes=tuple(loops.values()))
        guard = Rewriter(replace(moved, guard=TRUE).domain(self._facts), {}, deep=True).condition(moved.guard)
        moved = replace(moved, guard=guard)
        return replace(moved.rewritten(Rewriter(moved.domain(self._facts), {}, deep=True)), guard=guard)

    def _tightened(self, summand: Summand) -> Summand:
        """Without loops of one iteration, and without guards that only bound one loop."""
        loops = dict(zip(summand.loops, summand.sizes, strict=True))
        for loop, size in loops.items():
            if self._facts.normal(size) == ONE:
                return self._tightened(self._with(summand, _without(loops, loop), {loop: ZERO}))
        guards = logic.conjuncts(summand.guard)
        for guard, loop in itertools.product((guard for guard in guards if guard.op == ">=0"), loops):
            factor, rest = guard.poly(0).split(loop)
            if factor.constant and not summand.varies(rest):
                unguarded = replace(summand, guard=logic.all_of(*(other for other in guards if other is not guard)))
                if factor.constant < 0:
                    skipped, size = ZERO, self._least(quotient(rest, -factor, self._facts) + 1, loops[loop])
                else:
                    skipped = -self._least(-ceiling_quotient(-rest, factor, self._facts), ZERO)
                    size = loops[loop] - skipped
                moved = fresh("k", NATURAL)
                others = {**_without(loops, loop), moved.atoms[0]: size}
                return self._tightened(self._with(unguarded, others, {loop: moved + skipped}))
        return summand

    def _least(self, a: Poly, b: Poly) -> Poly:
        is_first = self._facts.decide(logic.at_least(b, a))
        if is_first is FALSE or self._facts.nonnegative(self._facts.normal(a - b)):
            return b
        return a if self.holds(is_first) else b if self.holds(logic.at_least(a, b)) else logic.ite(is_first, a, b)

    def _split(self, summand: Summand) -> Summand | None:
        """A loop whose digits are taken, as after a collapse, becomes one loop for each."""
        loops = dict(zip(summand.loops, summand.sizes, strict=True))
        for term in subterms(summand.value, summand.guard, closed=()):
            loop = term.poly(0).atom if term.op == "quotient" else None
            if loop and loop in loops and not summand.varies(width := term.poly(1)):
                count, rest = loops[loop].divide(width) if width.terms else (ZERO, ONE)
                if not rest.terms and width.variables <= loops[loop].variables and self.holds(logic.nonnegative(width)):
                    outer, inner = fresh("k", NATURAL), fresh("k", NATURAL)
                    finer = {**_without(loops, loop), outer.atoms[0]: count, inner.atoms[0]: width}
                    return self._with(summand, finer, {loop: outer * width + inner})
        return None

    def _merged(self, summand: Summand) -> Summand | None:
        """Two loops that occur only as `tile * width + within` become one."""
        loops = dict(zip(summand.loops, summand.sizes, strict=True))
        for tile, within in itertools.permutations(loops, 2):
            position, width = fresh("k", NATURAL), loops[within]
            moved = summand.rewritten(Rewriter(self._facts, {within: position - Poly.of(tile) * width}, deep=False))
            is_gone = all(tile not in node.variables for node in (moved.guard, moved.value, moved.poison))
            if is_gone and (self._facts.nonnegative(loops[tile]) or self.holds(logic.nonnegative(width))):
                coarser = {**_without(_without(loops, tile), within), position.atoms[0]: loops[tile] * width}
                return self._with(moved, coarser, {})
        return None


def _without(loops: Mapping[Term, Poly], loop: Term) -> dict[Term, Poly]:
    return {other: size for other, size in loops.items() if other is not loop}
