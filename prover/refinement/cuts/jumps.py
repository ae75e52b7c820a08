"""Finds the values that may change by much when a float changes in its last place, or a zero in its sign."""

from collections.abc import Iterable, Iterator
from itertools import product

import networkx

from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.linalg.structured import Structured
from prover.interpreter.arith.latitude import SUMS_AND_PRODUCTS
from prover.ir.ops import Function, Op, Value
from prover.ir.types import element_type
from prover.refinement.cuts.kinds import sees_bits_of_nans

_STEP_FUNCTIONS = {"cmpf", "fptosi", "fptoui", "floor", "ceil", "round", "roundeven", "trunc", "remf", "isnormal"}


def values_that_may_jump(function: Function) -> set[Value]:
    """Moving the sums of a run by a few last places does not tell what another grouping would make of these."""
    ops = list(function.body.walk())
    flow = networkx.DiGraph(edge for op in ops for edge in _edges(op))

    def reached(sources: Iterable[Op]) -> set[Value]:
        results = [result for op in sources for result in op.results if result in flow]
        return {value for layer in networkx.bfs_layers(flow, results) for value in layer}

    scalar_ops = [op for op in ops if isinstance(op, Elementwise)]
    rounded = reached(op for op in ops if _may_round_in_another_way(op))
    steps = (op for op in scalar_ops if op.kind in _STEP_FUNCTIONS and not rounded.isdisjoint(op.reads))
    approximate = (op for op in scalar_ops if "afn" in op.flags and op.kind not in SUMS_AND_PRODUCTS)
    sign_readers = (op for op in ops if sees_bits_of_nans(op) or op.name == "math.atan2")
    return reached([*(op for op in steps if not _only_picks_an_operand(op, function)), *approximate, *sign_readers])


def _may_round_in_another_way(op: Op) -> bool:
    if isinstance(op, Elementwise):
        return op.kind in (*SUMS_AND_PRODUCTS, "divf") or bool(op.flags)
    # The combiner of a vector reduction is no op of its own.
    return op.name.startswith("vector.") and any(element_type(value.type).kind == "float" for value in op.results)


def _only_picks_an_operand(comparison: Elementwise, function: Function) -> bool:
    """As in a ReLU: where the comparison may go either way, the two are nearly the same."""
    (condition,), compared = comparison.results, set(comparison.operands)
    users = [
        op
        for op in function.body.walk()
        if condition in op.reads or any(condition in block.yields for block in op.blocks)
    ]
    is_pick = (isinstance(op, Elementwise) and op.kind == "select" and set(op.operands[1:]) == compared for op in users)
    return comparison.kind == "cmpf" and condition not in function.body.yields and all(is_pick)


def _edges(op: Op) -> Iterator[tuple[Value, Value]]:
    if isinstance(op, Structured) and len(op.results) == len(op.body.yields):
        accumulators = op.body.arguments[len(op.inputs) :]
        yield from zip(op.reads, op.body.arguments, strict=True)
        yield from zip(op.body.yields, accumulators, strict=True)
        yield from zip(accumulators, op.results, strict=True)
    else:
        used = [*op.reads, *(value for block in op.blocks for value in block.used_values)]
        yield from product(used, [*op.results, *(value for block in op.blocks for value in block.arguments)])
