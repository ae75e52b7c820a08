"""Runs a whole function on symbolic arguments."""

from collections.abc import Sequence
from dataclasses import dataclass

from prover.algebra.division import linearize
from prover.algebra.facts import Facts
from prover.algebra.intervals import signed_range
from prover.algebra.logic import FALSE
from prover.algebra.terms import Poly, fresh, fresh_condition, make
from prover.ir.assumptions import Assumption
from prover.ir.ops import Function
from prover.ir.types import INDEX, ScalarType, TensorType, Type, element_type, static_shape
from prover.semantics.frame import Frame, Requirement
from prover.semantics.overflow import Overflows, Shapes
from prover.semantics.reading import Reading
from prover.semantics.values import Element, Index, Symbolic, Tensor


@dataclass(frozen=True)
class Run:
    results: list[Symbolic]
    requirements: list[Requirement]
    # What is known if the run is defined.
    facts: Facts
    shapes: Shapes
    # Elements are worked out on demand, so these two grow as the results are read.
    assumed: set[Assumption]
    overflows: Overflows


def run(
    function: Function,
    arguments: Sequence[Symbolic],
    reading: Reading,
    facts: Facts,
    shapes: Shapes = (),
    models_overflow: bool = False,
) -> Run:
    """`shapes` are those of further tensors that are known to be held."""
    frame = Frame(reading, facts)
    frame.overflows.are_modelled = models_overflow
    for shape in (*(argument.shape for argument in arguments), *shapes):
        frame.hold(shape)
    results = frame.run(function.body, arguments)
    return Run(results, frame.requirements, frame.facts, frame.shapes, frame.assumed, frame.overflows)


def arbitrary_arguments(types: Sequence[Type], may_be_poison: bool = True) -> list[Symbolic]:
    # Sizes are made first. An equality then eliminates the newer scalar, and shapes stay plain variables.
    shapes = [
        [
            fresh(f"arg{number}_dim{dim}", (0, INDEX.highest)) if size is None else Poly.of(size)
            for dim, size in enumerate(static_shape(type_))
        ]
        for number, type_ in enumerate(types)
    ]
    return [
        _arbitrary_tensor(number, shapes[number], type_.element, may_be_poison)
        if isinstance(type_, TensorType)
        else Element(
            fresh(f"arg{number}", signed_range(element_type(type_).width)),
            fresh_condition(f"arg{number}_poison") if may_be_poison else FALSE,
        )
        for number, type_ in enumerate(types)
    ]


def _arbitrary_tensor(number: int, shape: Index, type_: ScalarType, may_be_poison: bool) -> Tensor:
    """An unknown function of the row-major offset."""

    def element(index: Index, facts: Facts) -> Element:
        offset = linearize(index, [facts.normal(size) for size in shape])
        value = make("read", offset, data=number, bounds=signed_range(type_.width))
        return Element(Poly.of(value), make("read.poison", offset, data=number) if may_be_poison else FALSE)

    return Tensor(shape, element)
