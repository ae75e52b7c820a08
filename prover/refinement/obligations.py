"""What has to be shown for AFTER to refine BEFORE, in order. Each obligation counts on the earlier ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import Poly, Term, fresh
from prover.dialects.memref.observations import observation
from prover.ir.assumptions import Assumption
from prover.ir.ops import Function
from prover.ir.types import ScalarType, element_type
from prover.refinement.instances import with_corners, with_instances, with_same_iteration
from prover.refinement.lanes import unrolled_lanes
from prover.refinement.loops.twins import Twins
from prover.semantics.arith.regrouping import Regrouping
from prover.semantics.arith.rounding import is_nan
from prover.semantics.frame import Condition, Everywhere, Requirement, Wish, quantifier_free
from prover.semantics.function import arbitrary_arguments, run
from prover.semantics.overflow import Risk
from prover.semantics.reading import Reading
from prover.semantics.scf.iteration import LoopConditions
from prover.semantics.values import Element, Index


@dataclass(frozen=True)
class Obligation:
    claim: str
    location: str
    goal: Term
    facts: Facts
    # The element or iteration that the goal is about.
    point: Index = ()


class Problem:
    def __init__(
        self,
        before: Function,
        after: Function,
        reading: Reading,
        given: Facts | None = None,
        models_overflow: bool = False,
    ) -> None:
        """`given` holds of the symbols that the ops of an audit bring along.

        Unless it `models_overflow`, `index` values are mathematical integers, and `assumptions` says if that matters.
        """
        self.before, self.after = before, after
        self.reading, self.legality = reading, reading.legality
        self._given = given or Facts()
        types = [argument.type for argument in before.body.arguments]
        self.arguments = arbitrary_arguments(types, self.legality.has_poison_inputs)
        self._before = run(before, self.arguments, reading, self._given, (), models_overflow)
        self.bodies = [found for found in self._before.requirements if isinstance(found, Everywhere)]
        # True of every input on which BEFORE is defined.
        self.facts = with_corners(self.bodies, self._before.facts)
        for_after = reading.for_after()
        self._after = run(after, self.arguments, for_after, self.facts, self._before.shapes, models_overflow)

    def with_overflow(self) -> "Problem":
        """The same problem, with `index` values of 64 bits and with the bound on sizes among its facts."""
        return Problem(self.before, self.after, self.reading, self._given, models_overflow=True)

    @property
    def wishes(self) -> list[Term]:
        """No proof counts on these, but the interpreter refuses an input that breaks them."""
        return [
            found.wanted for found in (*self._before.requirements, *self._after.requirements) if isinstance(found, Wish)
        ]

    @property
    def loops(self) -> list[LoopConditions]:
        """The outermost ones of both sides, AFTER's first."""
        requirements = (*self._after.requirements, *self._before.requirements)
        return [found for found in requirements if isinstance(found, LoopConditions)]

    @property
    def risks_before(self) -> list[Risk]:
        return list(self._before.overflows.risks)

    @property
    def risks_after(self) -> list[Risk]:
        return list(self._after.overflows.risks)

    @property
    def assumptions(self) -> frozenset[Assumption]:
        """What the obligations that were handed out so far rest on."""
        return self.reading.assumptions | self._before.assumed | self._after.assumed

    def obligations(self) -> Iterator[Obligation]:
        yield from definedness(self._after.requirements, self.bodies)
        facts = self._after.facts
        results = list(enumerate(zip(self._before.results, self._after.results, strict=True)))
        for number, (before, after) in results:
            same_shape = logic.all_equal(before.shape, after.shape)
            yield Obligation(
                f"{observation(self.before, number)} has the same shape", self.after.origin(number), same_shape, facts
            )
            facts = facts.assume(same_shape)
        for number, (before, after) in results:
            claim = f"{observation(self.before, number)} has the same elements"
            type_ = self.before.body.yields[number].type
            lanes = [(lane, facts) for lane in unrolled_lanes(type_, self.before, self.after)]
            for index, known in lanes or [any_point(before.shape, facts)]:
                goal = logic.TRUE
                if not known.impossible:
                    elements = before.at(index, known), after.at(index, known)
                    goal = refines(*elements, element_type(type_), self.reading.assumes_reassoc)
                yield Obligation(claim, self.after.origin(number), goal, known, index)


def any_point(sizes: Index, facts: Facts) -> tuple[list[Poly], Facts]:
    sizes = [facts.normal(size) for size in sizes]
    point = [fresh(f"i{dim}", (0, max(size.interval()[1], 0))) for dim, size in enumerate(sizes)]
    # The sizes go first, so that equalities which need them positive are solved before the point is bounded.
    facts = facts.assume(logic.all_positive(sizes)).assume(logic.in_box(point, sizes))
    return [facts.normal(at) for at in point], facts


def refines(before: Element, after: Element, type_: ScalarType, assumes_reassoc: bool = False) -> Term:
    same = logic.equal(before.value, after.value)
    if type_.kind == "float" and assumes_reassoc:
        same = logic.equal(*(Regrouping(type_).number(element.value) for element in (before, after)))
    elif type_.kind == "float" and same is not logic.TRUE:
        are_nans = (is_nan(element.value, type_.format) for element in (before, after))
        same_sign = logic.either(
            logic.less(before.value, 0), logic.less(after.value, 0), logic.nonnegative(after.value)
        )
        same = logic.any_of(
            same, logic.all_of(before.any_nan, *are_nans, logic.implies(before.nan_is_signed, same_sign))
        )
    return logic.any_of(before.poison, logic.all_of(logic.negate(after.poison), same))


def definedness(
    requirements: Sequence[Requirement],
    given: Sequence[Everywhere],
    point: Index = (),
    sizes: Index = (),
    twins: Twins | None = None,
) -> Iterator[Obligation]:
    """A body's conditions are shown over its whole domain, whether or not its result is used."""

    # Bodies of one size share their point, or each link of a chain would work out all the earlier ones again.
    @cache
    def domain(sizes: tuple[Poly, ...], facts: Facts) -> tuple[list[Poly], Facts, Facts]:
        point, known = any_point(sizes, facts)
        return point, known, with_same_iteration(given, known, point, sizes)

    for requirement in requirements:
        if isinstance(requirement, Condition):
            bodies, facts = given, requirement.facts
            if twins and given:
                if twins.shows(requirement.holds, facts):
                    continue
                bodies, facts = twins.promises.bodies, facts.assume(twins.promises.holds)
            facts = with_instances(bodies, requirement.holds, facts, point, sizes)
            claim = f"{requirement.op.name} is defined: {requirement.message}"
            yield Obligation(claim, requirement.op.location, requirement.holds, facts, point)
        elif isinstance(requirement, LoopConditions):
            inner_point, known = any_point(requirement.sizes, requirement.facts)
            own = Twins(twins, given, requirement, inner_point, known)
            inner = [] if known.impossible else requirement.visit(inner_point, known)
            yield from definedness(inner, given, inner_point, requirement.sizes, own)
        else:
            inner_point, known, as_before = domain(tuple(requirement.sizes), requirement.facts)
            inner = [] if known.impossible else requirement.visit(inner_point, known)
            is_flat = all(isinstance(found, Condition) for found in inner)
            if not is_flat or as_before.decide(quantifier_free(inner)) is not logic.TRUE:
                yield from definedness(inner, given, inner_point, requirement.sizes, twins)
