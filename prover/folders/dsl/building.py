"""Builds any described op from its fields, and works out the type of its result."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING, fields
from typing import Any

from prover.folders.dsl import sizes
from prover.folders.dsl.bodies import Region, scalar
from prover.folders.dsl.indices import as_index, as_indices
from prover.folders.dsl.nodes import Element, Node
from prover.folders.dsl.operations import MALFORMED, Operation, each
from prover.folders.dsl.shapes import Dim, Shape
from prover.folders.dsl.signatures import described, is_derived, is_stand_in, signature_of, stand_in, value_fields
from prover.folders.dsl.symbols import Number, Truth
from prover.folders.dsl.tracing import untraced
from prover.folders.dsl.types import Type, as_element, coded_element, family_of, known_type, with_element
from prover.folders.dsl.windows import dropped_dims
from prover.folders.memref.layouts import result_family
from prover.ir import description, ops
from prover.ir.sizes import Axis, Entry, axes
from prover.ir.types import BOOL, INDEX, ScalarType, element_type, with_shape
from prover.ir.types import Type as IrType

NewValue = Callable[[Shape, Type, IrType], Node]


def placeholder(node: Node) -> ops.Value:
    """Of the node's rank, with every dim dynamic."""
    code = node.element._code.constant
    element = stand_in(0) if code is None else coded_element(code)
    if node._family is None:
        return ops.Value(element)
    return ops.Value(with_element(with_shape(node._family, [None] * node.rank), element))


def as_node(given: Any) -> Node:
    if not isinstance(given, Node | Number | int):
        raise TypeError(f"expected a value, not a {type(given).__name__}")
    return given if isinstance(given, Node) else as_index(given)


def _plain(content: Any) -> Any:
    """An attribute as our IR has it."""
    if isinstance(content, str | bool | frozenset | set) or content is None:
        return frozenset(content) if isinstance(content, set) else content
    return tuple(map(_plain, content)) if isinstance(content, Iterable) else operator.index(content)


def _bound(name: str, positional: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """By field. The arguments are in the order of the description's fields."""
    found = described(name)
    own = [field for field in found.parts if not is_derived(found, field)]
    if (
        own
        and isinstance(found.parts[own[0]], description.Variadic)
        and isinstance(positional[:1] and positional[0], Node)
    ):
        positional = [positional]
    defaults = {field.name: field.default for field in fields(found.op_class) if field.default is not MISSING}
    defaults |= {field: None for field, part in found.parts.items() if isinstance(part, description.OptionalOperand)}
    given = defaults | dict(zip(own, positional, strict=False)) | dict(named)
    if len(positional) > len(own) or set(own) - given.keys() or named.keys() - found.parts.keys():
        raise TypeError(f"{name} is built from {', '.join(own) or 'nothing'}")
    derived = {
        field: part.read(ops.Opaque(name, "", ()), ()) for field, part in found.parts.items() if field not in own
    }
    return {field: given[field] for field in own} | derived


class Building:
    """One new op. Its result is like that of the description's sample, and as static as the size rules allow."""

    def __init__(self, name: str, positional: Sequence[Any], named: dict[str, Any], new_value: NewValue) -> None:
        self._name, self._description, self._new_value = name, described(name), new_value
        parts = self._description.parts
        asked = {key: named.pop(key, None) for key in ("shape", "element", "type", "dropped") if key not in parts}
        self._like: ops.Op | None = named.pop("_like", None)
        self._given = _bound(name, positional, named)
        whole: Type | None = asked.get("type")
        shape = asked.get("shape") if whole is None else whole._shape
        self._shape = None if shape is None else Shape(shape)
        self._element = Type(whole._code) if whole is not None else asked.get("element")
        self._whole, self._dropped = whole, asked.get("dropped")
        self._nodes: dict[str, Any] = {}
        self._contents = {field: self._content(field, part) for field, part in parts.items()}
        self._operands = [node for field in value_fields(self._description) for node in each(self._nodes.get(field))]

    def _content(self, field: str, part: description.Part) -> Any:
        """As the skeleton has it."""
        given = self._given[field]
        if isinstance(part, description.ResultSizes):
            self._nodes[field] = entries = as_indices(given)
            dropped = self._dropped_dims(entries) if field == "sizes" else ()
            return tuple(1 if dim in dropped else ops.Value(INDEX) for dim in range(len(entries)))
        if isinstance(part, description.Variadic):
            self._nodes[field] = tuple(map(as_node, given))
            return tuple(map(placeholder, self._nodes[field]))
        if isinstance(part, description.OperandPart) and given is not None:
            self._nodes[field] = as_node(given)
            return placeholder(self._nodes[field])
        return ops.Block((), (), ()) if isinstance(part, description.Region) else _plain(given)

    def _dropped_dims(self, entries: Sequence[Any]) -> Sequence[int]:
        if self._dropped is None and "dest" in self._given:
            return dropped_dims(entries, as_node(self._given["source"]).shape)
        return list(map(operator.index, self._dropped or ()))

    def result(self) -> Node:
        element, family, demands = self._types()
        if self._description.is_folded:
            for type_ in (element, *(node.element for node in self._operands)):
                type_._settled()
        operation, shape = self._shaped(element, family)
        result = scalar(element) if family is None else self._new_value(shape, element, family)
        if self._shape is not None:
            result._claims = tuple(dim._static for dim in shape)
        regions = {
            field: self._region(field, operation)
            for field, part in self._description.parts.items()
            if isinstance(part, description.Region)
        }
        operation = Operation._of(operation._skeleton, self._nodes | regions)
        for region in regions.values():
            demands += [len(region.yielded) == 1, region.yielded[0].element == element]
        operation._demands = demands
        operation._define([result])
        return result

    @untraced
    def _types(self) -> tuple[Type, IrType | None, list[Truth]]:
        """The element type and the family of the result, and what the operands must have in common."""
        signature, demands = signature_of(self._name), list[Truth]()
        elements: dict[ScalarType, Type] = {}
        for field, types in signature.operands.items() if signature and not self._description.is_folded else ():
            for node in each(self._nodes.get(field)):
                own = element_type(types[0])
                if field not in getattr(self._description.op_class, "may_be_scalar", ()):
                    demands.append((node._family is None) == isinstance(types[0], ScalarType))
                if is_stand_in(own) or node._family is None:
                    demands.append(
                        node.element == elements.setdefault(own, node.element if is_stand_in(own) else known_type(own))
                    )
        first = next((node for node in self._operands if node._family), None)
        if signature and not self._description.is_folded:
            sample = signature.results[0]
            own = element_type(sample)
            element = elements.get(own) if is_stand_in(own) else known_type(own)
            family = first._family if first and not isinstance(sample, ScalarType) else family_of(sample)
            family = family and result_family(self._description.op_class, family)
        else:
            element, family = self._operands[-1].element if self._operands else None, first and first._family
            is_test = signature and element_type(signature.results[0]) == BOOL != element_type(
                signature.operands["operands"][0]
            )
            element = known_type(BOOL) if is_test else element
        if self._element is None and element is None:
            raise TypeError(f"the type of this {self._name} does not follow from its operands; give `element=`")
        element = as_element(element if self._element is None else self._element)
        return element, family if self._whole is None else self._whole._family, demands

    def _operation(self, element: Type, family: IrType | None, rank: int) -> Operation:
        like = Element(element) if family is None else self._new_value(Shape([None] * rank), element, family)
        properties = self._like.properties if self._like else {}
        skeleton = self._description.op_class(
            self._name, "", (placeholder(like),), properties=properties, **self._contents
        )
        return Operation._of(skeleton, self._nodes)

    @untraced
    def _shaped(self, element: Type, family: IrType | None) -> tuple[Operation, Shape]:
        """The result has the highest rank at which the rules give each of its dims."""
        if self._shape is not None or family is None:
            shape = Shape(()) if self._shape is None else self._shape
            return self._operation(element, family, len(shape)), shape
        lengths = [len(content) for content in self._nodes.values() if isinstance(content, tuple)]
        ranks = [node.rank for node in self._operands]
        for rank in reversed(range(max([sum(ranks[:2]), *ranks, *lengths]) + 1)):
            operation = self._operation(element, family, rank)
            if (dims := _inferred_dims(operation)) is not None:
                return operation, Shape(dims)
        # The op does not verify, and MLIR will say why.
        shape = self._operands[-1].shape if self._operands else Shape(())
        return self._operation(element, family, len(shape)), shape

    def _region(self, field: str, operation: Operation) -> Region:
        """It takes the indices of the element that it gives."""
        given, slots = self._given[field], (slot for rule in operation._rules for slot in rule.slots)
        count = len({slot for slot in slots if isinstance(slot, Entry) and slot.field == field})
        build = (lambda *_: given) if isinstance(given, Node) else (lambda indices, _: given(indices))
        return Region([known_type(INDEX)] * count, 0, build, None)


def _inferred_dims(operation: Operation) -> list[Dim] | None:
    try:
        rules = operation._rules
        for slot in (slot for rule in rules for slot in rule.slots):
            operation._dim_at(slot)
    except MALFORMED:
        return None
    result = operation._skeleton.results[0]
    if any(isinstance(s, Axis) and s.value is result and s not in axes(result) for rule in rules for s in rule.slots):
        return None
    found = [sizes.inferred(axis, rules, operation._dim_at) for axis in axes(result)]
    return [pair[0] for pair in found if pair] if all(found) else None
