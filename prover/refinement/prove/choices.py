"""Chooses, among the values that fastmath flags permit an op of BEFORE, one that AFTER has.

The choice replaces the term. As a fact it could be made twice, and would then make two values of AFTER equal.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.folds import Fold
from prover.algebra.intervals import Interval
from prover.algebra.rewrite import Rewriter
from prover.algebra.terms import Node, Poly, Term, subterms
from prover.refinement.prove import goals
from prover.refinement.prove.combiners import Combiner, FloatArithmetic
from prover.refinement.prove.fold_lemmas import slots
from prover.refinement.prove.subgoals import Subgoals
from prover.refinement.prove.summands import as_reduction, broken_flags, disjuncts
from prover.refinement.prove.totals import Totals
from prover.semantics.arith import regrouping
from prover.semantics.arith.regrouping import PRODUCT, SUM, Regrouping
from prover.semantics.arith.rounding import FloatOp, merged, unmerged, unnegated
from prover.semantics.reading import EVEN_IF_EMPTY

_MAX_CANDIDATES, _MAX_CANDIDATES_FOR_SOLVER = 64, 4
# What an op is made of.
_OPERATIONS = {
    "addf": {SUM},
    "subf": {SUM},
    "mulf": {PRODUCT},
    "fma": {SUM, PRODUCT},
    "divf": {PRODUCT, "reciprocal"},
    "negf": set[str](),
}


@dataclass(eq=False)
class _Tree:
    """Reads the ops at the top of a value as far as `flags` let them be rearranged. All below stays as it is."""

    form: Regrouping
    flags: frozenset[str]
    # For a value of AFTER: the tree of BEFORE that it has to match, and the terms that are exact there.
    model: "_Tree | None" = None
    exact: frozenset[Term] = frozenset()
    operations: set[str] = field(default_factory=set)
    opened: list[Term] = field(default_factory=list)
    _done: dict[tuple[Poly, bool], Poly] = field(default_factory=dict)
    # The poison of the reductions that were taken apart.
    ends: dict[Term, Node] = field(default_factory=dict)

    def read(self, value: Poly, totals: Totals | None = None, facts: Facts | None = None) -> Poly:
        """With `totals`, reductions are taken apart as well."""
        key = unmerged(value, self.form.type.format), totals is None
        if key not in self._done:
            self._done[key] = self._read(key[0], totals, facts)
        return self._done[key]

    def _read(self, value: Poly, totals: Totals | None, facts: Facts | None) -> Poly:
        form, atom = self.form, value.atom
        if (positive := unnegated(value, form.type.format)) is not None:
            return form.negative(self.read(positive, totals, facts))
        if atom and atom.op == "fold.value" and totals and facts and atom.term(0) not in self.exact:
            fold = Fold(atom.term(0))
            reduction = as_reduction(fold, facts, self._combiners)
            start = reduction and self.read(reduction.start, totals, facts)
            if reduction and start and (end := totals.end(replace(reduction, start=start), fold, value)):
                self.ends |= {flag: end[1] for _, flag in slots(fold.end)}
                return end[0]
        if not atom or not self._may_open(atom):
            return form.number(value)
        self.opened.append(atom)
        self.operations |= _OPERATIONS[atom.op]
        if atom.op == "divf":
            return form.product([self.read(atom.poly(0), totals, facts), self._reciprocal(atom.poly(1))])
        operands = [self.read(operand, totals, facts) for operand in atom.polys]
        return form.negative(operands[0]) if atom.op == "negf" else form.arithmetic(atom.op, operands)

    def _may_open(self, atom: Term) -> bool:
        if not isinstance(atom.data, FloatOp) or atom.op not in _OPERATIONS or atom.data.result != self.form.type:
            return False
        if not self.flags >= {"fma": {"contract"}, "divf": {"arcp"}}.get(atom.op, set()):
            return False
        if self.model is None:
            return goals.is_choice(atom) and self.flags <= set(atom.data.flags)
        is_permitted = self.flags >= set(atom.data.flags) and _OPERATIONS[atom.op] <= self.model.operations
        return is_permitted and atom not in self.exact

    def _reciprocal(self, divisor: Poly) -> Poly:
        """Marked unless it is a constant, so that an exact `1 / x` of BEFORE is not taken for it."""
        type_ = self.form.type
        divide = FloatOp((type_, type_), type_, flags=("reciprocal",) * (divisor.constant is None))
        return divide("divf", Poly.of(type_.format.encode(1)), divisor)

    def _combiners(self, value: Poly, bounds: Interval) -> Iterator[Combiner]:
        if self.form.reassociates:
            yield from (_Flagged(op, self.form, self) for op in (SUM, PRODUCT))


@dataclass(frozen=True)
class _Flagged(FloatArithmetic):
    """A sum or a product that does round, but whose flags let it be regrouped."""

    tree: _Tree

    def operands(self, value: Poly) -> list[Poly]:
        return super().operands(self.tree.read(value))


def with_a_value_chosen(prover: Subgoals, goal: Term, terms: Sequence[Term], facts: Facts) -> Term:
    """Settles one choice. Those inside a reduction that has no match are left to the induction."""
    if not goals.has_choices(goal):
        return goal
    fixed = [(term, _inputs(term)) for term in reversed(terms) if term.bounds and not goals.has_choices(term)]
    for term in _in_turn(terms):
        inside, inputs = frozenset(subterms(term, closed=())), _inputs(term)
        alike = [other for other, own in fixed if own == inputs and other.bounds == term.bounds and other not in inside]
        # `negf` keeps the bits of a NaN, whatever its flags.
        candidates = [other for other in alike if other.op != "ite" and term.op != "negf"]
        for asks_solver, limit in ((False, _MAX_CANDIDATES), (True, _MAX_CANDIDATES_FOR_SOLVER)):
            for other in candidates[:limit]:
                if chosen := _matched(prover, goal, term, other, facts, asks_solver):
                    return chosen
        if goals.is_choice(term):
            return Rewriter(facts, {term: _by_itself(term, alike)}, deep=True).condition(goal)
    return goal


def _in_turn(terms: Sequence[Term]) -> list[Term]:
    """A tree of sums and products is settled from its top, but only after the trees that lie below its leaves."""
    open_ = [term for term in terms if goals.is_choice(term) or (term.op == "fold.value" and goals.has_choices(term))]
    users = (term for term in terms if term.bounds and term.op not in ("wrap", "merge_nans"))
    ends = (user for user in users if not (goals.is_choice(user) and user.op in _OPERATIONS))
    below = {atom for user in ends for operand in user.polys for atom in operand.atoms}
    tops = [term for term in open_ if term in below and term.op != "truncf"]
    return list(dict.fromkeys((*tops, *reversed(open_))))


def _inputs(term: Term) -> set[object]:
    reads = {leaf.data for leaf in subterms(term, closed=()) if leaf.op == "read"}
    return reads | {leaf for leaf in subterms(term, closed=goals.LEAVES) if goals.is_input(leaf) and leaf.op == "var"}


def _by_itself(choice: Term, alike: Sequence[Term]) -> Poly:
    data: FloatOp = choice.data
    # MLIR lets `contract` drop the rounding between a `truncf` and an `extf` that undoes it.
    if (inner := _undone_truncation(choice)) and not any(map(_undone_truncation, alike)):  # noqa: SIM102
        if goals.is_choice(inner) and "contract" in set(data.flags) & set(inner.data.flags):
            return merged(inner.poly(0), data.result)
    return replace(data, flags=data.fallback or (), fallback=None)(choice.op, *choice.polys)


def _undone_truncation(term: Term) -> Term | None:
    inner = term.poly(0).atom if term.op == "extf" else None
    return inner if inner and inner.op == "truncf" and inner.data.operands == (term.data.result,) else None


def _matched(prover: Subgoals, goal: Term, choice: Term, other: Term, facts: Facts, asks_solver: bool) -> Term | None:
    """The goal with `other` for the choice, if that is one of its permitted values."""
    inside = subterms(choice, closed=())
    ops = [term.data for term in inside if goals.is_choice(term) and term.op in _OPERATIONS]
    outermost = [op for op in reversed(ops) if (op.result.lowest, op.result.highest) == choice.bounds]
    for type_, flags in dict.fromkeys((op.result, frozenset(op.flags)) for op in outermost):
        form, totals = Regrouping(type_, "reassoc" in flags, "nsz" in flags), Totals(prover, facts)
        before = _Tree(form, flags)
        wanted = before.read(Poly.of(choice), totals, facts)
        if not before.opened or wanted == form.number(Poly.of(choice)):
            continue
        after = _Tree(form, flags, before, frozenset(inside))
        found = after.read(Poly.of(other), totals, facts)
        replaced = _until_stable(Rewriter(facts, {**before.ends, **after.ends}, deep=True), goal)
        if (paired := totals.paired(logic.implies(_spreading(after), replaced), [wanted, found])) is None:
            continue
        replaced, (wanted, found) = paired
        excuses = [part for part in disjuncts(goal) if choice not in subterms(part)]
        is_plain = found in (wanted, form.with_constants_folded(wanted))
        if is_plain or (asks_solver and prover.attempt(logic.any_of(*excuses, logic.equal(wanted, found)), facts)):
            chosen = Poly.of(other)
            if choice.op == "fold.value" and EVEN_IF_EMPTY not in flags:
                # Flags permit nothing where no op runs: an empty sum is its start, even if that is -0 or a NaN.
                fold = Fold(choice.term(0))
                chosen = logic.ite(totals.runs[fold], chosen, Poly.of(fold.start[0]))
            return Rewriter(facts, {choice: chosen}, deep=True).condition(replaced)
    return None


def _until_stable(rewriter: Rewriter, goal: Term) -> Term:
    """The poison of one reduction may hold that of another, from which it starts."""
    while (further := rewriter.condition(goal)) is not goal:
        goal = further
    return goal


def _spreading(tree: _Tree) -> Term:
    """A sum or product of a NaN is a NaN, and one of an infinity is not finite. `nnan` and `ninf` rest on that."""
    adding = FloatArithmetic(SUM, tree.form)
    return logic.all_of(
        *(
            logic.implies(broken_flags(checks, operand, adding), broken_flags(checks, Poly.of(node), adding))
            for node in tree.opened
            if node.op in regrouping.KINDS and all(variable.data != "acc" for variable in node.variables)
            for operand in node.polys
            for checks in (frozenset({"nnan"}), frozenset({"nnan", "ninf"}))
        )
    )
