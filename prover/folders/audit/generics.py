"""Draws a `linalg.generic` for an audit. Unlike a hunt, which needs only some, it must reach every structure."""

import itertools
from collections.abc import Sequence

from prover.dialects.linalg.indexing import projection
from prover.dialects.linalg.structured import GENERIC
from prover.folders.audit.supply import Supply, Wanted
from prover.folders.dsl.bodies import Region
from prover.folders.dsl.linalg import Loops, fixed_body, skeleton_of
from prover.folders.dsl.nodes import Node
from prover.folders.dsl.operations import Operation
from prover.folders.dsl.patterns import ANY_VALUE, Form, Operands, Pattern
from prover.folders.dsl.rows import Map
from prover.folders.dsl.types import TENSOR, Type
from prover.folders.dsl.values import Value
from prover.ir import affine
from prover.ir.choices import DeadEnd, projections


def draw_generic(supply: Supply, pattern: Pattern, wanted: Wanted) -> tuple[Operation, list[Node]]:
    inputs, outputs = _operands(supply, pattern, wanted)
    operands, is_general = (*inputs, *outputs), pattern.form is Form.ANY
    has_any_maps = is_general and not supply.bounds.simple
    loop_count = supply.rank(0 if has_any_maps else max(operand.rank for operand in operands))
    if pattern.form in (Form.ELEMENTWISE, Form.BROADCAST) and outputs[0].rank != loop_count:
        raise DeadEnd
    maps = _maps(supply, [operand.rank for operand in operands], loop_count, has_any_maps)
    written = [Map._of(map_) for map_ in maps[len(inputs) :]]
    if len(set(written)) > 1 and not all(map_.is_permutation(loop_count) for map_ in written):
        raise DeadEnd
    types = [operand.element for operand in operands]
    if pattern.form is Form.BROADCAST:
        body = fixed_body("linalg.copy", types[0])
    else:
        body = pattern.body or supply.body(types, types[len(inputs) :], loop_count)
    skeleton = skeleton_of(GENERIC, inputs, outputs, maps)
    operation = Loops(skeleton, {"inputs": inputs, "outputs": outputs, "body": Region.of(body)})
    if is_general:
        operation._markings = _markings(skeleton.reductions, loop_count, allows_races=len(outputs) == 1)
    return operation, [Value(output.shape, output.element) for output in outputs]


def _operands(supply: Supply, pattern: Pattern, wanted: Wanted) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
    is_general, listed = pattern.form is Form.ANY, pattern.operands.get("inputs", Operands((), has_others=True))
    ins, is_free = supply.placed(listed), is_general and not supply.bounds.simple
    if "outputs" in pattern.operands:
        outs = supply.placed(pattern.operands["outputs"])
    else:
        counted = max(len(ins) * (len(ins) > len(listed.patterns)), 1)
        extra = supply.pick(range(max(supply.bounds.inputs - counted, 0) + 1)) if is_free else 0
        supply.reach(inputs=(counted + extra) * bool(extra), simple=not extra)
        outs = [ANY_VALUE] * (1 + extra)
    if not outs or (len(outs) > 1 and not is_general):
        raise DeadEnd
    types: Sequence[Type | None] = pattern.body._types if pattern.body else [None] * (len(ins) + len(outs))
    families = (TENSOR, None) if is_free else (TENSOR,)
    inputs = tuple(
        supply.operand(part, Wanted(type_, family=supply.pick(families)))
        for part, type_ in zip(ins, types, strict=False)
    )
    supply.reach(simple=all(operand._family == TENSOR for operand in inputs))
    if len(outs) > 1:
        return inputs, tuple(supply.operand(part, Wanted()) for part in outs)
    element = inputs[0].element if pattern.form is Form.BROADCAST else types[-1] if pattern.body else wanted.element
    return inputs, (supply.operand(outs[0], Wanted(element, wanted.rank)),)


def _maps(supply: Supply, ranks: Sequence[int], loop_count: int, is_general: bool) -> list[affine.Map]:
    """Projections. In a general op, one subscript of one map, which may recur, repeats a loop, is 0 or is a sum."""
    dims = [(operand, dim) for operand, rank in enumerate(ranks) for dim in range(rank)]
    odd = supply.pick([None, *dims]) if is_general else None
    supply.reach(simple=odd is None)
    maps: list[affine.Map] = []
    for operand, rank in enumerate(ranks):
        is_odd = odd is not None and odd[0] == operand
        repeats = [maps[odd[0]]] if odd is not None and odd[0] < operand and ranks[odd[0]] == rank else []
        map_ = supply.pick([*map(projection, projections(loop_count, rank - is_odd)), *repeats])
        if odd is not None and is_odd:
            sums = (affine.Binary("+", *pair) for pair in itertools.combinations(projection(range(loop_count)), 2))
            map_ = (*map_[: odd[1]], supply.pick([*map_[: odd[1]], 0, *sums]), *map_[odd[1] :])
        maps.append(map_)
    if len({loop for map_ in maps for loop in Map._of(map_).loops}) != loop_count:
        raise DeadEnd
    return maps


def _markings(unwritten: frozenset[int], loop_count: int, allows_races: bool) -> list[frozenset[int]]:
    """Those without a race come first. Until the folder asks, the first stands for all, as the most defined."""
    loops = range(loop_count)
    subsets = (frozenset(subset) for count in range(loop_count + 1) for subset in itertools.combinations(loops, count))
    return sorted(
        (marks for marks in subsets if allows_races or marks >= unwritten), key=lambda marks: not marks >= unwritten
    )
