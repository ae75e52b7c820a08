"""Takes a commutative reduction apart: its start, and summands that each range over one flat box of loops.

"Summand" stands for the operand of any combiner, be that a sum, a maximum or a conjunction.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.folds import Fold
from prover.algebra.intervals import ANY, NATURAL, Interval
from prover.algebra.logic import FALSE, TRUE
from prover.algebra.rewrite import Rewriter, step_fold
from prover.algebra.terms import ONE, Node, Poly, Term, fresh, subterms
from prover.refinement.prove import goals
from prover.refinement.prove.combiners import Combiner, IntegerSum, combiners_of
from prover.refinement.prove.fold_lemmas import any_state, slots
from prover.semantics.arith.rounding import is_infinite, is_nan

# The combiners that may have made a value within some bounds.
Guess = Callable[[Poly, Interval], Iterator[Combiner]]

_MAX_CASES = 64


@dataclass(frozen=True)
class Summand:
    """`value` and `poison` at each point of a box where the guard holds. A size below 1 leaves the box empty."""

    loops: tuple[Term, ...]
    sizes: tuple[Poly, ...]
    guard: Term
    value: Poly
    poison: Term

    def domain(self, facts: Facts) -> Facts:
        return facts.assume(logic.in_box(map(Poly.of, self.loops), self.sizes)).assume(self.guard)

    def varies(self, node: Node) -> bool:
        return not node.variables.isdisjoint(self.loops)

    def rewritten(self, rewriter: Rewriter) -> "Summand":
        guard, poison = rewriter.condition(self.guard), rewriter.condition(self.poison)
        return replace(self, guard=guard, value=rewriter.poly(self.value), poison=poison)


@dataclass(frozen=True)
class Reduction:
    combiner: Combiner
    start: Poly
    start_poison: Term
    # One for each operand that some step combines, even if that is neutral.
    summands: tuple[Summand, ...]
    # `nnan`, and perhaps `ninf` as well: each step is poison if it breaks these. The summands leave out what shows in
    # the final value of a sum or product, or in the start of a minimum or maximum.
    checks: frozenset[str]


class _NotCommutativeError(Exception):
    pass


def broken_flags(checks: frozenset[str], value: Poly, combiner: Combiner) -> Term:
    type_, tests = combiner.float_type, {"nnan": is_nan, "ninf": is_infinite}
    return logic.any_of(*(tests[flag](value, type_.format) for flag in checks if type_))


def disjuncts(condition: Term) -> list[Term]:
    return condition.parts if condition.op == "or" else [] if condition is FALSE else [condition]


def as_reduction(fold: Fold, facts: Facts, guess: Guess = combiners_of) -> Reduction | None:
    bounds, *others = fold.signature.bounds
    if others or not (bounds == ANY or (isinstance(bounds[1], int) and bounds[0] == -bounds[1] - 1)):
        return None
    for combiner in _guesses(fold, bounds, guess):
        if reduction := _reduction(fold, combiner, facts):
            return reduction
    return None


def _guesses(fold: Fold, bounds: Interval, guess: Guess) -> list[Combiner]:
    """Looks for the first op that takes the accumulator, through choices and inner loops."""
    accumulator = fold.signature.bound_variables()[-2]
    found, todo = [], [Poly.of(fold.step[0])]
    while todo:
        value = todo.pop()
        atom = value.atom
        if accumulator not in value.variables or atom is accumulator:
            continue
        if atom and atom.op == "ite" and accumulator not in atom.term(0).variables:
            todo += atom.polys
        elif atom and atom.op == "fold.value" and len(atom.term(0).data.bounds) == 1:
            found += _guesses(Fold(atom.term(0)), bounds, guess)
        else:
            found += [combiner for combiner in guess(value, bounds) if len(combiner.operands(value)) > 1]
    return list(dict.fromkeys(found))


def _reduction(fold: Fold, combiner: Combiner, facts: Facts) -> Reduction | None:
    try:
        return _Steps(fold, combiner, facts).reduction()
    except _NotCommutativeError:
        return None


class _Steps:
    def __init__(self, fold: Fold, combiner: Combiner, facts: Facts) -> None:
        self._fold, self._combiner, self._facts = fold, combiner, facts
        self._state = any_state(fold)
        ((self._total, self._flag),) = slots(self._state)
        self._cases_left = _MAX_CASES
        self._checks: set[frozenset[str]] = set()

    def reduction(self) -> Reduction:
        point = [fresh("k", NATURAL) for _ in self._fold.sizes]
        ((value, poison),) = slots(step_fold(self._fold, point, self._state, self._facts))
        step = Summand(tuple(at.atoms[0] for at in point), tuple(self._fold.sizes), TRUE, value, poison)
        summands = [summand for case in self._cases(step) for summand in self._added(case)]
        nodes: list[Node] = []
        for found in summands:
            nodes += (*found.sizes, found.guard, found.value, found.poison)
        if len(self._checks) > 1 or any(map(self._is_running, nodes)):
            raise _NotCommutativeError
        ((start, start_poison),) = slots(self._fold.start)
        return Reduction(self._combiner, start, start_poison, tuple(summands), next(iter(self._checks), frozenset()))

    def _is_running(self, node: Node) -> bool:
        return self._flag in node.variables or self._total.atoms[0] in node.variables

    def _cases(self, step: Summand) -> Iterator[Summand]:
        """The step under each of its guards, such as those of a pad or a mask."""
        known = step.domain(self._facts)
        if known.impossible:
            return
        step = replace(step.rewritten(Rewriter(known, {}, deep=True)), guard=step.guard)
        condition = next((found for found in self._conditions(step) if known.decide(found) is found), None)
        if condition is None:
            yield step
            return
        self._cases_left -= 1
        if self._cases_left < 0:
            raise _NotCommutativeError
        for case in (condition, logic.negate(condition)):
            yield from self._cases(replace(step, guard=logic.all_of(step.guard, case)))

    def _conditions(self, step: Summand) -> Iterator[Term]:
        for choice in (term for term in reversed(subterms(step.value, closed=goals.LEAVES)) if term.op == "ite"):
            condition = choice.term(0)
            if goals.is_about_indices(condition):
                for test in (term for term in subterms(condition, closed=("quotient",)) if step.varies(term)):
                    if test.op in (">=0", "=0"):
                        yield from (logic.nonnegative(test.poly(0) * sign) for sign in (1, -1)[: 1 + (test.op == "=0")])
            elif self._is_running(choice) and not self._is_running(condition):
                yield condition

    def _added(self, step: Summand) -> list[Summand]:
        """What one step adds to the accumulator. The rest of it must not depend on the accumulator."""
        flags, summands, operands = disjuncts(step.poison), [], []
        is_bare = step.value == self._total or _fold_of(step.value) is not None
        todo = [step.value] if is_bare else self._combiner.operands(step.value)
        if not is_bare:
            flags = self._without_checks(flags, step.value)
        while todo:
            operand = todo.pop()
            scale, fold = self._scaled_fold(operand)
            inner = fold and _reduction(fold, self._combiner, step.domain(self._facts))
            if not fold or not inner or fold.end[1] not in flags or (inner.checks and self._checks - {inner.checks}):
                operands.append(operand)
                continue
            self._checks |= {inner.checks} if inner.summands else set()
            flags = [*(flag for flag in flags if flag is not fold.end[1]), *disjuncts(inner.start_poison)]
            if self._combiner.is_idempotent and not is_bare:
                # The inner result is its start, or an operand that was checked.
                tests = disjuncts(broken_flags(inner.checks, operand, self._combiner))
                flags = [flag for flag in flags if flag not in tests]
                flags += disjuncts(broken_flags(inner.checks, inner.start, self._combiner))
            if is_bare and inner.start != self._total and not _fold_of(inner.start):
                is_bare, flags = False, self._without_checks(flags, inner.start)
            todo += [start * scale for start in ([inner.start] if is_bare else self._combiner.operands(inner.start))]
            summands += [_nested(step, summand, scale) for summand in inner.summands]
        if self._total not in operands or self._flag not in flags:
            raise _NotCommutativeError
        operands.remove(self._total)
        flags.remove(self._flag)
        if is_bare and not flags:
            return summands
        if is_bare and (self._combiner.changes_nans or any(self._checks)):
            raise _NotCommutativeError
        return [*summands, *_with_own_poison(step, operands or [self._combiner.combine([])], flags)]

    def _scaled_fold(self, operand: Poly) -> tuple[Poly, Fold | None]:
        """An integer sum takes a factor of an inner sum into it."""
        for atom in operand.atoms if isinstance(self._combiner, IntegerSum) else [operand.atom]:
            if atom and (fold := _fold_of(Poly.of(atom))) and fold.signature.bounds == self._fold.signature.bounds:
                scale, rest = operand.split(atom)
                if not rest.terms and atom not in scale.atoms:
                    return scale, fold
        return ONE, None

    def _without_checks(self, flags: list[Term], value: Poly) -> list[Term]:
        """The poison of a step, without the tests of `nnan` and `ninf` that depend on the accumulator.

        In a sum or product a NaN stays a NaN, and an infinity never becomes finite, so the final value tells.
        """
        checks, operands = frozenset[str](), set(self._combiner.operands(value))
        checked = operands if self._combiner.is_idempotent else {value}
        for wanted in (frozenset({"nnan"}), frozenset({"nnan", "ninf"})):
            tests = {test for part in checked for test in disjuncts(broken_flags(wanted, part, self._combiner))}
            checks = wanted if tests and tests <= set(flags) else checks
        self._checks.add(checks)
        if not checks:
            return flags
        if self._combiner.is_idempotent:
            return [flag for flag in flags if flag not in disjuncts(broken_flags(checks, self._total, self._combiner))]
        parts = (Poly.of(term) for term in subterms(value) if term.bounds == self._fold.signature.bounds[0])
        implied = {
            test
            for part in parts
            if set(self._combiner.operands(part)) <= operands
            for test in disjuncts(broken_flags(checks, part, self._combiner))
        }
        return [flag for flag in flags if flag not in implied]


def _fold_of(value: Poly) -> Fold | None:
    atom = value.atom
    is_single = atom and atom.op == "fold.value" and len(atom.term(0).data.bounds) == 1
    return Fold(atom.term(0)) if atom and is_single else None


def _nested(outer: Summand, inner: Summand, scale: Poly) -> Summand:
    loops, sizes = (*outer.loops, *inner.loops), (*outer.sizes, *inner.sizes)
    return Summand(loops, sizes, logic.all_of(outer.guard, inner.guard), inner.value * scale, inner.poison)


def _with_own_poison(step: Summand, operands: Sequence[Poly], flags: Sequence[Term]) -> Iterator[Summand]:
    """Each flag goes to the operands that read what it is about, or else to all."""

    def sources(node: Node) -> set[object]:
        leaves = (term for term in subterms(node, closed=goals.LEAVES) if term.op in goals.LEAVES)
        return {term if term.op == "fold" else (term.data, term.args) for term in leaves}

    read = [sources(operand) for operand in operands]
    everything = set().union(*read)
    for operand, own in zip(operands, read, strict=True):
        poison = (flag for flag in flags if not own.isdisjoint(sources(flag)) or everything.isdisjoint(sources(flag)))
        yield replace(step, value=operand, poison=logic.any_of(*poison))
