"""Proves goals about commutative reductions, by pairing up the summands of BEFORE with those of AFTER.

Each reduction is replaced by its start, combined with one unknown for the total of each summand. Totals whose summands
agree point by point become one unknown, and what is left of the goal is about scalars.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.folds import Fold
from prover.algebra.intervals import Interval
from prover.algebra.logic import FALSE, TRUE
from prover.algebra.rewrite import Rewriter
from prover.algebra.terms import ONE, ZERO, Node, Poly, Term, fresh, fresh_condition, product, subterms
from prover.refinement.prove import goals
from prover.refinement.prove.combiners import Combiner, IntegerSum
from prover.refinement.prove.domains import Domains
from prover.refinement.prove.fold_lemmas import ending_in, folds_in, state_refines
from prover.refinement.prove.subgoals import Subgoals
from prover.refinement.prove.summands import Reduction, Summand, as_reduction, broken_flags, disjuncts

_MAX_ALIGNMENTS = 720
_MAX_CUTS = 32
_MAX_PROOFS_PER_PAIR = 2
_MAX_WRITTEN_OUT = 1024
# Beyond this many written-out iterations the solver is too slow to fail, and only the algebra is asked.
_MAX_FOR_SOLVER = 64


@dataclass(frozen=True, eq=False)
class _Total:
    """Two unknowns, which stand for a summand combined over its whole domain."""

    combiner: Combiner
    bounds: Interval
    forms: Sequence[Summand]
    value: Poly
    poison: Term

    @property
    def state(self) -> list[Node]:
        return [self.value, self.poison]

    def becomes(self, value: Poly, poison: Term) -> dict[Term, Node]:
        return {self.value.atoms[0]: value, self.poison: poison}


def prove_by_totals(prover: Subgoals, goal: Term, facts: Facts) -> bool | None:
    """False rather than None if induction would be slow to fail as well: with many folds, which all commute."""
    totals, seen = Totals(prover, facts), set[Fold]()
    has_many = sum(term.op == "fold" for term in subterms(goal, closed=())) > 2
    while folds := [fold for fold in folds_in(goal) if fold not in seen]:
        seen.update(folds)
        ends: dict[Term, Node] = {}
        for fold in folds:
            reduction = as_reduction(fold, facts)
            if reduction and (end := totals.end(reduction, fold)):
                ends |= ending_in(fold, end)
        goal = Rewriter(facts, ends, deep=True).condition(goal) if ends else goal
    if totals.combiners and (paired := totals.paired(goal, [])):
        scalar = totals.in_one_order(paired[0])
        if scalar is TRUE or (totals.written_out <= _MAX_FOR_SOLVER and prover.attempt(scalar, facts)):
            return True
    return False if has_many and not folds_in(goal) else None


class Totals:
    def __init__(self, prover: Subgoals, facts: Facts) -> None:
        self._prover, self._facts, self._domains = prover, facts, Domains(prover, facts)
        self._open: list[_Total] = []
        # The totals that are known to be on both sides.
        self._shared: list[_Total] = []
        self._not_poison: set[_Total] = set()
        self._nodes: list[Node] = []
        # With the bounds of the values that each combines.
        self.combiners: dict[Combiner, Interval] = {}
        # When each fold applies its combiner at all.
        self.runs: dict[Fold, Term] = {}
        self.written_out = 0

    def end(self, reduction: Reduction, fold: Fold, rounded: Poly | None = None) -> tuple[Poly, Term] | None:
        """The value and the poison of a fold. `rounded` is its real value, if the combiner forgets its rounding."""
        combiner, all_forms = reduction.combiner, [self._domains.forms(summand) for summand in reduction.summands]
        if None in all_forms:
            return None
        self.combiners[combiner] = fold.signature.bounds[0]
        summands = [forms for forms in all_forms if forms]
        ends = [self._total(combiner, fold.signature.bounds[0], forms) for forms in summands]
        value = combiner.combine([reduction.start, *(value for value, _ in ends)])
        self.runs[fold] = runs = logic.any_of(*(_runs(forms[-1]) for forms in summands))
        checked = reduction.start if combiner.is_idempotent else rounded or value
        broken = logic.all_of(runs, broken_flags(reduction.checks, checked, combiner))
        poison = logic.any_of(reduction.start_poison, broken, *(poison for _, poison in ends))
        return logic.ite(runs, value, reduction.start) if combiner.changes_nans else value, poison

    def _total(self, combiner: Combiner, bounds: Interval, forms: Sequence[Summand]) -> tuple[Poly, Term]:
        """Whatever does not vary with the loops is taken out."""
        summand, neutral = forms[-1], combiner.combine([])
        if not summand.loops:
            return logic.ite(summand.guard, summand.value, neutral), logic.all_of(summand.guard, summand.poison)
        fixed, scale = FALSE, ONE
        if not summand.varies(summand.guard):
            flags = set.intersection(*({f for f in disjuncts(form.poison) if not form.varies(f)} for form in forms))
            forms = [replace(form, poison=logic.any_of(*set(disjuncts(form.poison)) - flags)) for form in forms]
            fixed = logic.any_of(*flags)
        if isinstance(combiner, IntegerSum) and len({_scale(form) for form in forms}) == 1 and summand.value.terms:
            scale = _scale(summand)
            forms = [replace(form, value=form.value.divide(scale)[0]) for form in forms]
        summand, runs = forms[-1], _runs(summand)
        if summand.poison is FALSE and not summand.varies(summand.value):
            if combiner.combine([summand.value]) == neutral or summand.value == neutral:
                return neutral, logic.all_of(runs, fixed)
            if not summand.varies(summand.guard) and (combiner.is_idempotent or isinstance(combiner, IntegerSum)):
                value = summand.value if combiner.is_idempotent else summand.value * scale * product(summand.sizes)
                return logic.ite(runs, value, neutral), logic.all_of(runs, fixed)
        self._open.append(total := _Total(combiner, bounds, forms, fresh("acc", bounds), fresh_condition("acc")))
        poison = FALSE if summand.poison is FALSE else total.poison
        return total.value * scale, logic.any_of(poison, logic.all_of(runs, fixed))

    def paired(self, goal: Term, values: Sequence[Poly]) -> tuple[Term, list[Poly]] | None:
        """A goal that implies this one, and the values as they are where it matters. None if a total is left."""
        self._nodes = [goal, *values]
        for _ in range(_MAX_CUTS):
            while self._pair_one(by_algebra=True, cuts=False):
                pass
            if not (self._pair_one(by_algebra=True, cuts=True) or self._pair_one(by_algebra=False, cuts=False)):
                break
        if not all(self._write_out(total) for total in self._open):
            return None
        assert isinstance(self._nodes[0], Term)
        return self._nodes[0], [Poly.of(node) for node in self._nodes[1:]]

    def in_one_order(self, goal: Term) -> Term:
        """Also where the goal combines values outside any loop."""
        for combiner, (low, high) in self.combiners.items():
            inner, ordered = set[Term](), dict[Term, Node]()
            for atom in (term for term in reversed(subterms(goal)) if term.bounds and term not in inner):
                # In a wider type, the neutral element is a value like any other.
                least, most = Poly.of(atom).interval()
                if least < low or most > high:
                    continue
                if atom.op in ("ite", "bvand", "bvor", "bvxor") and len(parts := combiner.operands(Poly.of(atom))) > 1:
                    ordered[atom] = combiner.combine(parts)
                    inner.update(subterms(atom))
            goal = Rewriter(self._facts, ordered, deep=True).condition(goal)
        return goal

    def _substitute(self, mapping: dict[Term, Node]) -> None:
        self._nodes = list(map(Rewriter(self._facts, mapping, deep=False).node, self._nodes))

    def _pair_one(self, by_algebra: bool, cuts: bool) -> bool:
        goal = self._nodes[0]
        assert isinstance(goal, Term)
        helps, hinders = goals.by_polarity(goal)
        befores = [total for total in self._open if total.poison in helps or total.poison not in hinders]
        afters = [total for total in self._open if total.poison in hinders or total.poison not in helps]
        shared = [] if cuts else self._shared
        pairs = (*itertools.product(befores, [*afters, *shared]), *itertools.product(shared, afters))
        for before, after in pairs:
            is_alike = before.combiner.operation == after.combiner.operation and _reads(before) == _reads(after)
            # Where BEFORE has a choice, pairing makes it. So such a total can be paired only once.
            is_choice = any(goals.has_choices(form.value) for form in after.forms)
            if before is not after and is_alike and not is_choice:
                if cuts and self._cut(before, after):
                    return True
                if not cuts and self._refines(before, after, by_algebra):
                    self._identify(before, after, goal)
                    return True
        if not by_algebra:
            for total in self._open:
                if total.poison in helps and total.poison in hinders:
                    self._open.remove(total)
                    self._shared.append(total)
                    return True
        return False

    def _identify(self, before: _Total, after: _Total, goal: Term) -> None:
        """BEFORE's total is poison, or both are the same and neither is poison."""
        self._open = [total for total in self._open if total not in (before, after)]
        self._shared = [*(total for total in self._shared if total not in (before, after)), after]
        is_sure = before.forms[-1].poison is FALSE or before in self._not_poison
        if is_sure or self._facts.assume(before.poison).simplify(goal) is TRUE:
            self._not_poison.add(after)
            self._substitute({**before.becomes(after.value, FALSE), after.poison: FALSE})
        else:
            self._nodes[0] = logic.implies(state_refines(before.state, after.state), goal)

    def _refines(self, before: _Total, after: _Total, by_algebra: bool) -> bool:
        proofs_left = _MAX_PROOFS_PER_PAIR
        for wanted, found in _aligned(before, after):
            same_sizes = logic.all_equal(wanted.sizes, found.sizes)
            if self._facts.simplify(same_sizes) is FALSE:
                continue
            point = [Poly.of(loop) for loop in found.loops]
            for there in [point, *([[found.sizes[0] - 1 - point[0]]] if len(point) == 1 else [])]:
                known = replace(found, guard=TRUE).domain(self._facts)
                claim = known.simplify(
                    state_refines(_at(before, wanted, there, known), _at(after, found, point, known))
                )
                if (claim is TRUE or (not by_algebra and there is point)) and self._domains.holds(same_sizes):
                    if claim is TRUE or (proofs_left > 0 and self._prover.attempt(claim, known)):
                        return True
                    proofs_left -= 1
        return False

    def _cut(self, before: _Total, after: _Total) -> bool:
        """Where one total covers a corner of the other, cuts that corner out."""
        for whole, part in ((before, after), (after, before)):
            for large, small in _aligned(whole, part):
                point, known = [Poly.of(loop) for loop in small.loops], replace(small, guard=TRUE).domain(self._facts)
                gaps = [self._facts.normal(a - b) for a, b in zip(large.sizes, small.sizes, strict=True)]
                if not any(gap.terms for gap in gaps) or any(self._facts.nonnegative(-gap - 1) for gap in gaps):
                    continue
                for shifts in itertools.product(*(dict.fromkeys((ZERO, gap)) for gap in gaps)):
                    there = [at + shift for at, shift in zip(point, shifts, strict=True)]
                    same = logic.equal(_at(whole, large, there, known)[0], _at(part, small, point, known)[0])
                    fits = logic.all_of(*map(logic.nonnegative, (*gaps, *small.sizes)))
                    if known.simplify(same) is TRUE and self._domains.holds(fits):
                        if self._domains.holds(logic.all_of(*map(logic.zero, gaps))):
                            return False
                        return self._divide(whole, _corner_and_rest(large, small.sizes, shifts, self._facts))
        return False

    def _divide(self, whole: _Total, parts: Iterator[Summand]) -> bool:
        all_forms = [self._domains.forms(part) for part in parts]
        assert None not in all_forms
        ends = [self._total(whole.combiner, whole.bounds, forms) for forms in all_forms if forms]
        self._open.remove(whole)
        self._combined(whole, ends)
        return True

    def _combined(self, total: _Total, ends: Sequence[tuple[Poly, Term]]) -> None:
        value = total.combiner.combine([value for value, _ in ends])
        self._substitute(total.becomes(value, logic.any_of(*(poison for _, poison in ends))))

    def _write_out(self, total: _Total) -> bool:
        summand = total.forms[0]
        sizes = [self._facts.normal(size).constant for size in summand.sizes]
        if None in sizes:
            is_empty = self._domains.holds(logic.any_of(*(logic.less(size, 1) for size in summand.sizes)))
            if is_empty:
                self._combined(total, [])
            return is_empty or summand.poison is FALSE
        self.written_out += math.prod(size or 0 for size in sizes)
        if self.written_out > _MAX_WRITTEN_OUT:
            return False
        points = itertools.product(*(range(size or 0) for size in sizes))
        self._combined(total, [_at(total, summand, list(map(Poly.of, point)), self._facts) for point in points])
        return True


def _runs(summand: Summand) -> Term:
    """Whether the domain has a point. That is left unknown under a guard that varies."""
    guard = fresh_condition("acc") if summand.varies(summand.guard) else summand.guard
    return logic.all_of(guard, *(logic.at_least(size, 1) for size in summand.sizes))


def _scale(summand: Summand) -> Poly:
    """The factors of a monomial that do not vary."""
    if len(summand.value.terms) != 1:
        return ONE
    ((monomial, coefficient),) = summand.value.terms.items()
    return Poly({tuple(atom for atom in monomial if not summand.varies(atom)): coefficient})


def _reads(total: _Total) -> set[object]:
    return {term.data for term in subterms(total.forms[-1].value, closed=()) if term.op == "read"}


def _at(total: _Total, summand: Summand, point: Sequence[Poly], facts: Facts) -> tuple[Poly, Term]:
    here = summand.rewritten(Rewriter(facts, dict(zip(summand.loops, point, strict=True)), deep=False))
    value = logic.ite(here.guard, here.value, total.combiner.combine([]))
    return total.combiner.combine([value]), logic.all_of(here.guard, here.poison)


def _aligned(one: _Total, other: _Total) -> Iterator[tuple[Summand, Summand]]:
    """A form of each with as many loops, the first with its loops in each order."""
    for moved, kept in itertools.product(reversed(one.forms), reversed(other.forms)):
        if len(moved.loops) == len(kept.loops):
            orders = itertools.permutations(zip(moved.loops, moved.sizes, strict=True))
            for order in itertools.islice(orders, _MAX_ALIGNMENTS):
                loops, sizes = zip(*order, strict=True)
                yield replace(moved, loops=loops, sizes=sizes), kept


def _corner_and_rest(whole: Summand, corner: Sequence[Poly], shifts: Sequence[Poly], facts: Facts) -> Iterator[Summand]:
    """Boxes that tile the whole. In each loop the corner is at the start if its shift is 0, and else at the end."""

    def box(offsets: Sequence[Poly], sizes: Sequence[Poly]) -> Summand:
        moved = {loop: Poly.of(loop) + offset for loop, offset in zip(whole.loops, offsets, strict=False)}
        return replace(whole.rewritten(Rewriter(facts, moved, deep=False)), sizes=tuple(sizes))

    yield box(shifts, corner)
    for loop, (size, kept, shift) in enumerate(zip(whole.sizes, corner, shifts, strict=True)):
        offsets = [*shifts[:loop], ZERO if shift.terms else kept]
        yield box(offsets, [*corner[:loop], size - kept, *whole.sizes[loop + 1 :]])
