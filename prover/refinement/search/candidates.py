"""Asks the solver for small inputs that satisfy some conditions. They are only candidates until they are replayed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.rewrite import Rewriter
from prover.algebra.terms import ZERO, Node, Poly, Term, subterms
from prover.ir.types import element_type
from prover.refinement.obligations import Problem
from prover.refinement.search.inputs import Input, counting, ones
from prover.refinement.smt.integers import IntegerEncoding
from prover.refinement.smt.solver import QUICK_STEPS, Model, Query, Solver
from prover.semantics.values import Element, Index

_MAX_GUESS = 1 << 24
_SMALL_BOXES = (2, 16)


@dataclass(frozen=True)
class Candidate:
    # With the solver's values only where BEFORE's conditions mention them, and with all of its values.
    plain: Input
    modelled: Input
    point: tuple[int, ...]


class Candidates:
    def __init__(
        self, problem: Problem, solver: Solver, facts: Facts, condition: Term, point: Index, steps: int
    ) -> None:
        self._problem, self._facts, self._steps = problem, facts, steps
        self._types = [argument.type for argument in problem.before.body.arguments]
        self._point = [facts.normal(at) for at in point]
        self._shapes = [[facts.normal(size) for size in argument.shape] for argument in problem.arguments]
        self._scalars = {
            number: Element(facts.normal(argument.value), argument.poison)
            for number, argument in enumerate(problem.arguments)
            if isinstance(argument, Element)
        }
        hypotheses = facts.hypotheses()
        sizes = [size for shape in self._shapes for size in shape]
        numbers = [*sizes, *self._point, *(scalar.value for scalar in self._scalars.values())]
        terms = subterms(condition, *hypotheses, *numbers)
        self._constrained = set(subterms(*hypotheses, *numbers[: len(sizes)], *facts.solved.values()))
        # The unknown tensors that stand for cuts are numbered after the arguments.
        self._reads = [term for term in terms if term.op.startswith("read") and term.data < len(self._types)]
        self._flags = [
            *(scalar.poison for scalar in self._scalars.values()),
            *(r for r in self._reads if not r.bounds),
        ]
        indices = [
            self._scalars[n].value
            for n, type_ in enumerate(self._types)
            if n in self._scalars and element_type(type_).kind == "index"
        ]
        # What shrinking is about: every size and index that is still free.
        self._free = [
            Poly.of(term) for term in subterms(*sizes, *indices, closed=("fold", "read")) if term.op in ("var", "read")
        ]
        self._sizes = [size for size in dict.fromkeys(sizes) if size.constant is None]
        self._cost = sum((logic.ite(logic.nonnegative(v), v, v * -2) for v in (*self._free, *self._point)), ZERO)
        wanted: list[Node] = [*numbers, self._cost, *self._flags, *(read.poly(0) for read in self._reads)]
        wanted += [Poly.of(read) for read in self._reads if read.bounds]
        self._query = Query(solver, IntegerEncoding(states_huge_bounds=True), [*hypotheses, condition], wanted)

    def impossible(self) -> bool:
        return self._query.check(self._steps) == "unsat"

    def find(self, least_size: int, determined: bool = True, shrinks: bool = True) -> Candidate | None:
        wishes = [logic.at_least(size, min(least_size, 1)) for size in self._sizes]
        wishes += map(self._facts.decide, self._problem.wishes)
        wishes += map(logic.negate, self._flags) if determined else ()
        if least_size > 1:
            wishes += self._granted([logic.at_least(size, least_size) for size in self._sizes], wishes)
        for box in (*(least_size * box or box for box in _SMALL_BOXES), None):
            bounds = [logic.in_range(v + box, Poly.of(2 * box + 1)) for v in self._free] if box else []
            if self._query.check(self._steps, [*wishes, *bounds]) == "sat":
                return self._read(self._shrunk([*wishes, *bounds]) if shrinks else self._query.model)
        return None

    def _granted(self, wishes: list[Term], given: list[Term]) -> list[Term]:
        """As many of the wishes as can hold together. Some sizes cannot grow, and must not keep the others small."""
        if self._query.check(QUICK_STEPS, [*given, *wishes], is_optional=True) == "sat":
            return wishes
        if len(wishes) < 2:
            return []
        first = self._granted(wishes[: len(wishes) // 2], given)
        return first + self._granted(wishes[len(wishes) // 2 :], given + first)

    def ladder(self, thorough: bool) -> Iterator[Candidate]:
        """Candidates of growing size, and then empty or poison ones.

        Where the solver sees only an abstraction, a fault may need more than size 1.
        """
        sizes = (1, 2, 3, *((5, 9) if thorough else ()), 0) if self._sizes else (1,)
        rungs = [*((size, True) for size in sizes), (1, False), (0, False)]
        seen: list[Candidate] = []
        for least_size, determined in rungs:
            if least_size > 1 and not seen:
                continue
            if (found := self.find(least_size, determined)) and found not in seen:
                seen.append(found)
                yield found

    def _shrunk(self, wishes: Sequence[Term]) -> Model:
        best, too_low = self._query.model, -1
        while too_low + 1 < best[self._cost]:
            # Doubling from below finds a small model quickly, even when the first one is astronomical.
            limit = min((too_low + best[self._cost]) // 2, 4 * too_low + 64)
            if self._query.check(QUICK_STEPS, [*wishes, logic.less(self._cost, limit + 1)], is_optional=True) == "sat":
                best = self._query.model
            else:
                too_low = limit
        return best

    def _read(self, model: Model) -> Candidate:
        base = counting(self._types, [tuple(model[size] for size in shape) for shape in self._shapes])
        needed: list[dict[int, int | None]] = [{} for _ in base]
        everything: list[dict[int, int | None]] = [{} for _ in base]
        for number, scalar in self._scalars.items():
            everything[number][0] = None if model[scalar.poison] else model[scalar.value]
            is_free = scalar.value.atom is not None and scalar.value.atom not in self._constrained
            if element_type(self._types[number]).kind == "index" or not is_free:
                needed[number][0] = model[scalar.value]
        # A poison element overrides its own value, so the flags come last.
        for read in sorted(self._reads, key=lambda read: read.bounds is None):
            offset = model[read.poly(0)]
            if read.bounds or model[read]:
                everything[read.data][offset] = model[Poly.of(read)] if read.bounds else None
            if read.bounds and read in self._constrained:
                needed[read.data][offset] = model[Poly.of(read)]
        plain, modelled = (
            tuple(replace(datum, overrides=values) for datum, values in zip(base, overrides, strict=True))
            for overrides in (needed, everything)
        )
        return Candidate(plain, modelled, tuple(model[at] for at in self._point))


def guessed(problem: Problem) -> Input | None:
    """An input made without the solver. Each free size and index is as near to 1 as its bounds allow."""
    facts, types = problem.facts, [argument.type for argument in problem.before.body.arguments]
    shapes = [[facts.normal(size) for size in argument.shape] for argument in problem.arguments]
    indices = {
        number: facts.normal(argument.value)
        for number, argument in enumerate(problem.arguments)
        if isinstance(argument, Element) and element_type(types[number]).kind == "index"
    }
    polys = [*(size for shape in shapes for size in shape), *indices.values()]
    ranges = {free: facts.interval(Poly.of(free)) for poly in polys for free in poly.variables if free.bounds}
    chosen = {free: Poly.of(int(max(low, min(1, high)))) for free, (low, high) in ranges.items()}
    rewriter = Rewriter(Facts(), chosen, deep=False)
    values = {poly: rewriter.poly(poly) for poly in polys}
    if facts.impossible or any(
        value.constant is None or not 0 <= value.offset <= _MAX_GUESS for value in values.values()
    ):
        return None
    sizes = [tuple(values[size].offset for size in shape) for shape in shapes]
    if any(math.prod(filter(None, shape)) > _MAX_GUESS for shape in sizes):
        return None
    return tuple(
        replace(datum, shape=shape, pattern=(values[indices[number]].offset,) if number in indices else datum.pattern)
        for number, (datum, shape) in enumerate(zip(ones(types, 1), sizes, strict=True))
    )
