"""An op as a folder sees it. All that is particular to the op comes from its description."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from prover.dialects.verifier import verifier_rules
from prover.folders.dsl import sizes
from prover.folders.dsl.nodes import Node, Part
from prover.folders.dsl.rows import Row, as_row
from prover.folders.dsl.shapes import Dim, as_dim
from prover.folders.dsl.symbols import Truth, every
from prover.ir import ops
from prover.ir.ops import UnsupportedError
from prover.ir.sizes import Axis, Rule, Slot

# What size rules raise where the lists and ranks of an op do not fit each other.
MALFORMED = (IndexError, ValueError, UnsupportedError)


class Operation(Part):
    """A folder meets it through its results, which pass on the attributes that they lack themselves."""

    # The kinds that have more attributes than their fields, each with the test of whether an op is one.
    _kinds: list[tuple[Callable[[ops.Op], bool], type["Operation"]]] = []  # noqa: RUF012
    # Builds an op like this one, given its name and fields.
    _build: Callable[..., Node]
    # What else must hold for it to verify.
    _demands: Sequence[Truth] = ()

    def __init__(self, skeleton: ops.Op, fields: Mapping[str, Any]) -> None:
        """`skeleton` has the structure, with stand-ins for operands. `fields` has the nodes and the regions."""
        self._skeleton, self._fields = skeleton, dict(fields)
        self._parts = tuple(part for content in fields.values() for part in each(content) if isinstance(part, Part))
        self._results: list[Node] = []

    @staticmethod
    def _of(skeleton: ops.Op, fields: Mapping[str, Any]) -> "Operation":
        return next((kind for fits, kind in Operation._kinds if fits(skeleton)), Operation)(skeleton, fields)

    def _define(self, results: Sequence[Node]) -> None:
        self._results, self._is_complete = list(results), True
        for number, result in enumerate(results):
            result._operation, result._number, result._parts = self, number, (self,)

    @property
    def name(self) -> str:
        return self._skeleton.name

    @property
    def results(self) -> Row[Node]:
        return Row(self._results)

    def clone(self, **changes: Any) -> Node:
        """Builds the op anew, with some fields changed."""
        fields = {name: self._field(name) for name in self._skeleton.own_fields()}
        return type(self)._build(self.name, **(fields | changes), _like=self._skeleton)

    def _field(self, name: str) -> Any:
        if name not in self._skeleton.own_fields():
            raise AttributeError(f"{self.name} has no `{name}`; it has {', '.join(self._skeleton.own_fields())}")
        content = self._fields[name] if name in self._fields else getattr(self._skeleton, name)
        return as_row(getattr(content, "_body", content))

    def __getattr__(self, name: str) -> Any:
        if name[0] == "_":
            raise AttributeError(name)
        return self._field(name)

    @cached_property
    def _operands(self) -> dict[ops.Value, Node]:
        """By their stand-ins."""
        pairs = (zip(each(getattr(self._skeleton, name)), each(own), strict=True) for name, own in self._fields.items())
        return {stand_in: node for pair in pairs for stand_in, node in pair if isinstance(stand_in, ops.Value)}

    @cached_property
    def _rules(self) -> list[Rule]:
        return list(verifier_rules(self._skeleton))

    def _dim_at(self, slot: Slot) -> Dim | None:
        """None for a result that is not defined yet, and for the argument of a region."""
        if isinstance(slot, int):
            return as_dim(slot)
        if not isinstance(slot, Axis):
            is_region = isinstance(getattr(self._skeleton, slot.field), ops.Block)
            return None if is_region else self._fields[slot.field][slot.at]._dim
        if slot.value in self._operands:
            return self._operands[slot.value].shape[slot.dim]
        return self._results[self._skeleton.results.index(slot.value)].shape[slot.dim] if self._results else None

    def _verifies(self) -> Truth:
        return self._verification

    @cached_property
    def _verification(self) -> Truth:
        if self._skeleton.why_unmodelled():
            return False
        try:
            rules = [(rule, list(map(self._dim_at, rule.slots))) for rule in self._rules]
        except MALFORMED:
            return False
        fits = (sizes.verifies(rule, [dim for dim in dims if dim is not None]) for rule, dims in rules)
        return every([*self._demands, *fits, *(sizes.is_not_negative(result.shape) for result in self._results)])


def each(content: Any) -> tuple[Any, ...]:
    """Of a field that holds a list, one thing or none."""
    return () if content is None else content if isinstance(content, tuple) else (content,)
