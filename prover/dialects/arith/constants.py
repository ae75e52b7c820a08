"""Constants and poison."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from typing import Annotated

from prover.dialects.arith.literals import parse_elements, print_elements
from prover.ir import limits
from prover.ir.description import Computed, NotModelledError, describes
from prover.ir.ops import Attributes, Op, Opaque
from prover.ir.sizes import Rule, Sized, Static, axes
from prover.ir.types import ScalarType, static_count, static_shape

# No literal of one element is longer.
_LONGEST_SPLAT = 4096


def _read(form: Opaque) -> tuple[int, ...]:
    text, type_ = form.properties["value"], form.results[0].type
    count = static_count(type_)
    if count > limits.MAX_CONSTANT_ELEMENTS and len(text) > _LONGEST_SPLAT:
        what = f"a constant of {count} elements is past the limit of {limits.MAX_CONSTANT_ELEMENTS}"
        raise NotModelledError(f"{what}; make it an argument")
    try:
        return parse_elements(text, type_)
    except ValueError:
        raise NotModelledError(f"this kind of constant of type {type_} is not modelled") from None


def _write(op: "Constant") -> Attributes:
    return {"value": print_elements(op.elements, op.results[0].type)}


@describes("arith.constant", "index.constant", "index.bool.constant", is_folded=True)
class Constant(Sized):
    # Row-major; a single one for a splat.
    elements: Annotated[tuple[int, ...], Computed(_read, _write, ["value"])]

    def _parts(self) -> Iterator[object]:
        """There may be millions of elements, and none is a value."""
        return iter(())

    @property
    def is_total(self) -> bool:
        return isinstance(self.results[0].type, ScalarType)

    def size_rules(self) -> Iterator[Rule]:
        yield Static(*axes(self.results[0]))

    def resized(self) -> Op:
        count = static_count(self.results[0].type)
        return (
            self if len(self.elements) == 1 else replace(self, elements=tuple(islice(cycle(self.elements), count or 1)))
        )


@describes("ub.poison", ignored=("value",))
class Poison(Sized):
    @property
    def is_total(self) -> bool:
        return isinstance(self.results[0].type, ScalarType)

    def size_rules(self) -> Iterator[Rule]:
        yield Static(*axes(self.results[0]))

    def why_unmodelled(self) -> str | None:
        if self.properties.get("value", "#ub.poison") != "#ub.poison":
            return "ub.poison is not modelled with an attribute of another dialect"
        return "ub.poison of a dynamic shape is not modelled" if None in static_shape(self.results[0].type) else None
