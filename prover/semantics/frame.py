"""Runs a block symbolically, and collects the named conditions under which it is defined."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, singledispatch

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.logic import FALSE, TRUE
from prover.algebra.terms import Poly, Term
from prover.ir import ops
from prover.ir.assumptions import Assumption
from prover.ir.types import TensorType
from prover.semantics.overflow import Overflows, Risk, Shapes, evidently_fits, fits, size_bounds
from prover.semantics.reading import Reading
from prover.semantics.values import Element, Index, Symbolic, Tensor

# Along a chain of divisions, an element would otherwise carry the conditions of all the earlier ones.
_MAX_HANDED_SUBJECTS = 64


@dataclass(frozen=True)
class Condition:
    holds: Term
    message: str
    op: ops.Op
    # What is known where the condition arises, the earlier conditions included.
    facts: Facts
    # When the op is reached.
    guard: Term = TRUE


@dataclass(frozen=True)
class Wish(Condition):
    """It requires nothing. It tells a search which inputs are worth replaying."""

    wanted: Term = TRUE


@dataclass(frozen=True)
class Everywhere:
    """The conditions of a body, which hold at each point of a box. `visit` gives those of one point."""

    sizes: Sequence[Poly]
    visit: Callable[[Index, Facts], list["Requirement"]]
    op: ops.Op
    facts: Facts
    guard: Term = TRUE


Requirement = Condition | Everywhere
Body = Callable[["Frame", Index], Sequence[Element]]


def quantifier_free(requirements: Iterable[Requirement]) -> Term:
    return logic.all_of(*(logic.implies(r.guard, r.holds) for r in requirements if isinstance(r, Condition)))


@singledispatch
def meaning(op: ops.Op, frame: "Frame") -> Sequence[Symbolic]:
    """An op's meaning registers itself, from the file that is named as that of its description."""
    ops.load_meaning(op, meaning, "semantics")
    return meaning(op, frame)


class Frame:
    def __init__(self, reading: Reading, facts: Facts, outer: "Frame | None" = None) -> None:
        self.reading = reading
        self.facts = facts
        self.requirements: list[Requirement] = []
        # These two are shared by all frames of a run.
        self.assumed: set[Assumption] = outer.assumed if outer else set()
        self.overflows: Overflows = outer.overflows if outer else Overflows()
        self.shapes: Shapes = outer.shapes if outer else ()
        self.loop_point: Index = outer.loop_point if outer else ()
        self.op: ops.Op = outer.op if outer else ops.Op("an argument", "", ())
        self._values: ChainMap[ops.Value, Symbolic] = outer._values.new_child() if outer else ChainMap()

    def run(self, block: ops.Block, arguments: Sequence[Symbolic] = ()) -> list[Symbolic]:
        for argument, content in zip(block.arguments, arguments, strict=True):
            self._bind(argument, content)
        for op in block.ops:
            self.op = op
            for result, content in zip(op.results, meaning(op, self), strict=True):
                self._bind(result, content)
        return [self[value] for value in block.yields]

    def run_body(self, block: ops.Block, arguments: Sequence[Element]) -> list[Element]:
        return [content.at((), self.facts) for content in self.run(block, arguments)]

    def _bind(self, value: ops.Value, content: Symbolic) -> None:
        if isinstance(value.type, TensorType):
            assert isinstance(content, Tensor)
            for dim, (size, static) in enumerate(zip(content.shape, value.type.shape, strict=True)):
                if static is not None:
                    self.require(logic.equal(size, static), f"dim {dim} has the size that its type states")
                if self.reading.legality.nonempty:
                    self.require(logic.at_least(size, 1), "no tensor is empty")
            # AFTER may be undefined before it holds a tensor, so its sizes bound nothing.
            if self.reading.is_before:
                self.hold(content.shape)
        self._values[value] = content

    def hold(self, shape: Sequence[Poly]) -> None:
        """The run holds a tensor of this shape, which bounds its sizes."""
        shape = tuple(map(self.facts.normal, shape))
        if shape not in self.shapes and any(size.constant is None for size in shape):
            self.shapes += (shape,)
            if self.overflows.are_modelled:
                self.facts = self.facts.assume(size_bounds((shape,)))

    def overflow(self, exact: Poly, is_affine: bool = False) -> Term:
        """When `exact` does not fit in an `index`. Every op that computes an `index` value must ask."""
        if evidently_fits(exact := self.facts.normal(exact), self.facts, self.shapes):
            return FALSE
        self.overflows.risks[Risk(exact, self.facts, self.shapes, is_affine)] = None
        if self.overflows.are_modelled:
            return self.facts.decide(logic.negate(fits(exact)))
        self.rely_on(Assumption.NO_INDEX_OVERFLOW)
        return FALSE

    def __getitem__(self, value: ops.Value) -> Symbolic:
        return self._values[value]

    def scalar(self, value: ops.Value) -> Element:
        content = self[value]
        assert isinstance(content, Element)
        return content

    def determined(self, element: Element, role: str) -> Poly:
        self.require(logic.negate(element.poison), f"{role} is not poison")
        return self.facts.normal(element.value)

    def indices(self, entries: ops.Mixed, role: str) -> list[Poly]:
        return [Poly.of(e) if isinstance(e, int) else self.determined(self.scalar(e), role) for e in entries]

    def sizes(self, entries: ops.Mixed, role: str = "a size") -> list[Poly]:
        sizes = self.indices(entries, role)
        for size in sizes:
            self.require(logic.nonnegative(size), f"{role} is not negative")
        return sizes

    def require(self, holds: Term, message: str, assumption: Assumption | None = None) -> None:
        """The op is undefined unless this holds, so whatever comes later may count on it.

        Where MLIR itself does not demand it, a proof that takes it from BEFORE names the `assumption`.
        """
        known = self.facts.assume(holds)
        if known is not self.facts:
            is_new = assumption and self.reading.is_before and assumption not in self.assumed
            if assumption and is_new and not self.reading.shows(holds, self.facts):
                self.rely_on(assumption)
            self.requirements.append(Condition(holds, message, self.op, self.facts))
            self.facts = known

    def rely_on(self, assumption: Assumption) -> None:
        """The meaning that is being given is right only under this assumption, so a proof must name it."""
        self.assumed.add(assumption)

    def require_everywhere(self, sizes: Sequence[Poly], body: Body) -> None:
        op = self.op

        def visit(point: Index, facts: Facts) -> list[Requirement]:
            inner = Frame(self.reading, facts, self)
            inner.op = op
            body(inner, point)
            return inner.requirements

        self.requirements.append(Everywhere(sizes, visit, op, self.facts))

    def adopt(self, guard: Term, inner: "Frame") -> None:
        """Takes over the requirements of a branch that runs when `guard` holds."""
        guarded = [replace(found, guard=logic.all_of(guard, found.guard)) for found in inner.requirements]
        self.requirements += guarded
        self.facts = self.facts.assume(quantifier_free(guarded))

    def evaluate(self, facts: Facts, body: Callable[["Frame"], Sequence[Element]]) -> Sequence[Element]:
        """The elements that a body gives at one point of its domain."""
        inner = Frame(self.reading, facts, self)
        elements = body(inner)
        if not self.reading.is_before:
            return elements
        # BEFORE's conditions hold here, so this changes nothing. It hands them to the proof, on the right path alone.
        broken = logic.negate(quantifier_free(inner.requirements))
        marked = [replace(element, poison=logic.any_of(element.poison, broken)) for element in elements]
        return elements if any(len(found.poison.subjects) > _MAX_HANDED_SUBJECTS for found in marked) else marked

    def pointwise(self, shape: Sequence[Poly], body: Body, count: int, is_total: bool) -> list[Tensor]:
        """`count` tensors whose elements `body` computes."""
        if not is_total:
            self.require_everywhere(shape, body)

        @cache
        def elements(index: Index, facts: Facts) -> Sequence[Element]:
            return self.evaluate(facts, lambda inner: body(inner, index))

        def result(number: int) -> Tensor:
            return Tensor(shape, lambda index, facts: elements(tuple(index), facts)[number])

        return [result(number) for number in range(count)]
