"""Which values of a function depend on the elements of which."""

from collections.abc import Container, Iterable
from functools import cached_property

import networkx

from prover.ir.ops import Function, Op, Value
from prover.ir.types import INDEX, element_type
from prover.refinement.cuts.kinds import computes, data_operands, is_pure, is_tensor, is_weight
from prover.refinement.cuts.lineage import Lineage, lineages


class Dataflow:
    """Of the values outside of all regions."""

    def __init__(self, function: Function) -> None:
        self.function, body = function, function.body
        self.producer: dict[Value, Op] = {result: op for op in body.ops for result in op.results}
        self.position = {value: at for at, value in enumerate((*body.arguments, *self.producer))}
        self.graph = networkx.DiGraph()
        self.graph.add_nodes_from(self.position)
        self.graph.add_edges_from((used, made) for op in body.ops for used in data_operands(op) for made in op.results)
        self.computed = {result for op in body.ops if computes(op) or is_weight(op) for result in op.results}
        sources = [value for value in body.arguments if value.type != INDEX]
        sources += [value for value, op in self.producer.items() if is_weight(op) or not is_pure(op)]
        # A cut would hide all that is known of a tensor that holds no data, such as a shape or zeros.
        self.cuttable = {
            value
            for layer in networkx.bfs_layers(self.graph, sources)
            for value in layer
            if value in self.producer and is_tensor(value) and element_type(value.type) != INDEX
        }

    @cached_property
    def lineage(self) -> dict[Value, Lineage]:
        return lineages(self.function)

    def tensors_read(self, value: Value) -> list[Value]:
        return list(filter(is_tensor, self.graph.predecessors(value)))

    def cone(self, roots: Iterable[Value], stops: Container[Value]) -> tuple[list[Value], list[Value]]:
        """The tensors that make up `roots`, and those at which the way back ends. Both are in the function's order."""
        inner, leaves, todo = set(), set(), list(roots)
        while todo:
            if (value := todo.pop()) in stops or value not in self.producer:
                leaves.add(value)
            elif value not in inner:
                inner.add(value)
                todo += self.tensors_read(value)
        return sorted(inner, key=self.position.__getitem__), sorted(leaves, key=self.position.__getitem__)

    def arguments_behind(self, values: Iterable[Value]) -> list[int]:
        """The positions of the arguments that these depend on, the nearest first."""
        layers = networkx.bfs_layers(self.graph.reverse(copy=False), list(values))
        return [self.position[value] for layer in layers for value in layer if value not in self.producer]
