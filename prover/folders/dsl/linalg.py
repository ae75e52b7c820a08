"""Structured ops as a folder sees and builds them: loops over indexing maps, around a body."""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from prover.dialects.linalg import named
from prover.dialects.linalg.structured import GENERIC, Structured
from prover.folders.dsl.bodies import BlockBody, Body, Region
from prover.folders.dsl.building import as_node, placeholder
from prover.folders.dsl.indices import Index
from prover.folders.dsl.nodes import Element, Node
from prover.folders.dsl.operations import Operation
from prover.folders.dsl.rows import Map, Row
from prover.folders.dsl.signatures import stand_in
from prover.folders.dsl.symbols import current_run
from prover.folders.dsl.tracing import untraced
from prover.folders.dsl.types import TENSOR, Type
from prover.folders.dsl.values import Value, as_value
from prover.ir import affine, ops
from prover.ir.codecs import INTEGERS
from prover.ir.description import generic_form

BodyBuilder = Callable[[list[Element], Element, list[Index]], Element]
Maps = Iterable[Iterable[Any]]


def unwritten_loops(op: Structured) -> frozenset[int]:
    """Those in which two iterations may write one element. As reductions they leave the op defined most often."""
    outputs = op.maps[len(op.inputs) :]
    return frozenset(at for at in range(op.loop_count) if any(affine.Position(at) not in map_ for map_ in outputs))


class Loops(Operation):
    _skeleton: Structured

    @cached_property
    def _markings(self) -> list[frozenset[int]]:
        """The sets of loops that may be the reductions. An audit narrows them down as the folder asks."""
        return [self._skeleton.reductions]

    @cached_property
    def _clones(self) -> list["Loops"]:
        """The ops that have this one's iterator types, whatever those turn out to be."""
        return [self]

    def _narrowed(self, key: Callable[[frozenset[int]], Any]) -> Any:
        answer = current_run().choose("iterator types", list(dict.fromkeys(map(key, self._markings))))
        markings = [marking for marking in self._markings if key(marking) == answer]
        for op in self._clones:
            op._markings, op._skeleton = markings, replace(op._skeleton, marked_reductions=markings[0])
        return answer

    def _is_simple(self) -> bool:
        """As the short name `generic` has it."""
        op = self._skeleton
        are_tensors = all(operand._family == TENSOR for operand in self.operands)
        is_plain = len(op.outputs) == 1 and are_tensors and all(map_.is_projection for map_ in self.maps)
        return is_plain and self._narrowed(unwritten_loops(op).__eq__)

    @property
    def reductions(self) -> Row[int]:
        return Row(sorted(self._narrowed(lambda marking: marking)))

    @property
    def is_parallel(self) -> bool:
        """No loop is a reduction."""
        return not self._narrowed(bool)

    @property
    def operands(self) -> Row[Node]:
        return Row((*self._fields["inputs"], *self._fields["outputs"]))

    @property
    def output(self) -> Node:
        if len(outputs := self._fields["outputs"]) != 1:
            raise AttributeError(f"this {self.name} has {len(outputs)} outputs; use `outputs`")
        return as_node(outputs[0])

    @property
    def maps(self) -> Row[Map]:
        """Those of the inputs, then those of the outputs."""
        return Row(map(Map._of, self._skeleton.maps))

    def _listed(self, name: str) -> Row[int]:
        if name not in (properties := generic_form(self._skeleton).properties):
            raise AttributeError(name)
        return Row(
            sorted(INTEGERS.parse(properties[name])) if name == "dimensions" else INTEGERS.parse(properties[name])
        )

    @property
    def permutation(self) -> Row[int]:
        return self._listed("permutation")

    @property
    def dimensions(self) -> Row[int]:
        return self._listed("dimensions")

    def position_of(self, operand: Node) -> int:
        """Where an operand that the pattern names stands among `operands` and `maps`."""
        return [id(own) for own in self.operands].index(id(operand))

    def clone(  # type: ignore[override]
        self,
        inputs: Iterable[Node] | None = None,
        outputs: Iterable[Node] | None = None,
        maps: Maps | None = None,
        body: Callable[..., Any] | None = None,
    ) -> Value:
        """With the same iterator types. An audit then need not tell those apart that make no difference."""
        if self.name != GENERIC and not (maps is None and body is None):
            raise TypeError(f"a {self.name} has fixed maps and a fixed body; build a `linalg.generic`")
        ins, outs = self.inputs if inputs is None else inputs, self.outputs if outputs is None else outputs
        maps, body = self.maps if maps is None else maps, self.body if body is None else body
        result = _structured(self.name, ins, outs, maps, body, self._markings[0], self._skeleton)
        new = result._operation
        new._markings, new._clones = self._markings, self._clones
        self._clones.append(new)
        self._narrowed((unwritten_loops(self._skeleton) | unwritten_loops(new._skeleton)).intersection)
        return result


Operation._kinds.append((lambda op: isinstance(op, Structured), Loops))


@untraced
def skeleton_of(name: str, inputs: Sequence[Node], outputs: Sequence[Node], maps: Sequence[affine.Map]) -> Structured:
    ins, outs, results = (tuple(map(placeholder, nodes)) for nodes in (inputs, outputs, outputs))
    loop_count = 1 + max(affine.positions(*(expr for map_ in maps for expr in map_)), default=-1)
    body = ops.Block(tuple(ops.Value(stand_in(0)) for _ in (*ins, *outs)), (), ())
    skeleton = Structured(name, "", results, ins, outs, tuple(maps), loop_count, body)
    return replace(skeleton, marked_reductions=unwritten_loops(skeleton))


def _structured(
    name: str,
    inputs: Iterable[Node],
    outputs: Iterable[Node],
    maps: Maps,
    body: Callable[..., Any],
    reductions: Iterable[int] | None = None,
    like: Structured | None = None,
) -> Value:
    ins, outs = tuple(map(as_node, inputs)), tuple(map(as_value, outputs))
    if not outs:
        raise ValueError("a linalg op needs an output")
    skeleton = skeleton_of(name, ins, outs, [Map(map_)._exprs for map_ in maps])
    if reductions is not None:
        skeleton = replace(skeleton, marked_reductions=frozenset(map(operator.index, reductions)))
    region = Region(
        [node.element for node in (*ins, *outs)],
        skeleton.loop_count,
        lambda arguments, index: body(arguments[: len(ins)], arguments[len(ins) :], index),
        body if isinstance(body, Body) else None,
    )
    operation = Loops(
        replace(skeleton, properties=like.properties if like else {}), {"inputs": ins, "outputs": outs, "body": region}
    )
    fits = (value.element == output.element for value, output in zip(region.yielded, outs, strict=False))
    operation._demands = [len(region.yielded) == len(outs), *fits]
    operation._define(results := [Value(output.shape, output.element) for output in outs])
    return results[0]


def generic(inputs: Iterable[Value], output: Value, maps: Maps, body: BodyBuilder) -> Value:
    """Builds a `linalg.generic` with one result. `body(inputs, output, index)` gives the element to yield."""
    return _structured(GENERIC, inputs, [output], maps, lambda ins, outs, index: body(ins, outs[0], index))


def fixed_body(name: str, element: Type) -> Body:
    """That of a named op. One that only moves its input does so whatever the type."""
    if name not in named.MOVING:
        return BlockBody(named.named_body(name, element._settled()), 1, 0)
    body = BlockBody(named.named_body(name, stand_in(0)), 1, 0)
    body._types, body._result_types = [element, element], [element]
    return body


def build_structured(name: str, /, *given: Any, **more: Any) -> Value:
    """`generic(inputs, outputs, maps, body, reductions)`, or a named op of its operands and then its attribute."""
    if name == GENERIC:
        return _structured(name, *given, **more)
    if name not in named.NAMES:
        raise TypeError(f"{name} cannot be built by name; use `clone` on a matched one")
    *inputs, output = (operand for operand in given if isinstance(operand, Node))
    dims = [operator.index(dim) for part in (*given, *more.values()) if not isinstance(part, Node) for dim in part]
    if name == "linalg.transpose" and sorted(dims) != list(range(len(dims))):
        raise ValueError(f"{dims} is no permutation")
    maps = map(Map._of, named.named_maps(name, output.rank, dims))
    return _structured(name, inputs, [output], maps, fixed_body(name, output.element))
