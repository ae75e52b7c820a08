"""Symbolic values. A tensor is a shape and a function from an index to an element; nothing is unrolled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.intervals import ANY, Interval, signed_range
from prover.algebra.logic import FALSE, TRUE
from prover.algebra.terms import ZERO, Poly, Term
from prover.ir.types import ScalarType, Type, static_shape

Index = Sequence[Poly]


@dataclass(frozen=True)
class Element:
    value: Poly
    # Where this holds the value means nothing, and no result may depend on it.
    poison: Term = FALSE
    # The value comes from float arithmetic, so if it is a NaN, any other NaN will do.
    any_nan: Term = FALSE
    # Its sign was set afterwards, so that other NaN must have the same sign.
    nan_is_signed: Term = FALSE

    @property
    def shape(self) -> tuple[Poly, ...]:
        return ()

    def at(self, index: Index, facts: Facts) -> "Element":
        """A scalar operand is the same at every index."""
        return self


POISON = Element(ZERO, TRUE)


class Tensor:
    def __init__(self, shape: Sequence[Poly], element: Callable[[Index, Facts], Element]) -> None:
        self.shape = tuple(shape)
        self.element = element
        self._seen: dict[tuple[tuple[Poly, ...], Facts], Element] = {}

    def at(self, index: Index, facts: Facts) -> Element:
        """The caller may use the result only where `facts` hold and the index is in range: both are relied on."""
        index = tuple(map(facts.normal, index))
        facts = facts.within(index, [facts.normal(size) for size in self.shape])
        if (index, facts) not in self._seen:
            self._seen[index, facts] = self.element(index, facts)
        return self._seen[index, facts]


Symbolic = Element | Tensor


def merge(condition: Term, then: Element, otherwise: Element) -> Element:
    poison = logic.either(condition, then.poison, otherwise.poison)
    if TRUE in (then.poison, otherwise.poison):
        return replace(otherwise if then.poison is TRUE else then, poison=poison)
    any_nan = logic.either(condition, then.any_nan, otherwise.any_nan)
    nan_is_signed = logic.either(condition, then.nan_is_signed, otherwise.nan_is_signed)
    return Element(logic.ite(condition, then.value, otherwise.value), poison, any_nan, nan_is_signed)


def branch(
    condition: Term, facts: Facts, then: Callable[[Facts], Element], otherwise: Callable[[], Element]
) -> Element:
    """`then` gets to know the condition, and only `then`."""
    condition = facts.decide(condition)
    if condition is FALSE or facts.assume(condition).impossible:
        return otherwise()
    taken = then(facts.assume(condition))
    return taken if condition is TRUE else merge(condition, taken, otherwise())


def pick(position: Poly, choices: Sequence[Element], facts: Facts) -> Element:
    """`choices[position]`, for a position in range."""
    if len(choices) < 2:
        return choices[0] if choices else POISON
    half = len(choices) // 2
    in_first_half = facts.decide(logic.less(position, half))
    if in_first_half is TRUE:
        return pick(position, choices[:half], facts)
    second = pick(position - half, choices[half:], facts)
    return second if in_first_half is FALSE else merge(in_first_half, pick(position, choices[:half], facts), second)


def static_sizes(type_: Type) -> list[Poly]:
    return [Poly.of(size) for size in static_shape(type_) if size is not None]


def value_range(type_: ScalarType) -> Interval:
    """The bounds of a computed value. `index` arithmetic is on mathematical integers."""
    return ANY if type_.kind == "index" else signed_range(type_.width)


def as_condition(value: Poly) -> Term:
    """Whether an `i1` is true."""
    atom = value.atom
    if atom is not None and atom.op == "ite" and {atom.poly(1).constant, atom.poly(2).constant} == {0, -1}:
        return atom.term(0) if atom.poly(1).constant else logic.negate(atom.term(0))
    return logic.less(value, 0)


def as_boolean(condition: Term) -> Poly:
    return logic.ite(condition, -1, 0)


def joined(condition: Term, then: Symbolic, otherwise: Symbolic) -> Symbolic:
    if isinstance(then, Element) and isinstance(otherwise, Element):
        return merge(condition, then, otherwise)

    def element(index: Index, facts: Facts) -> Element:
        return branch(
            condition,
            facts,
            lambda taken: then.at(index, taken),
            lambda: otherwise.at(index, facts.assume(logic.negate(condition))),
        )

    return Tensor([logic.ite(condition, *sizes) for sizes in zip(then.shape, otherwise.shape, strict=True)], element)
