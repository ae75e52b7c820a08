"""Reshapes that move through `linalg.generic`, and generics that fuse."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from prover.rules import Collapse, Dim, Element, Expand, Generic, Index, Value, folder, generic, require, some

from .grouping import consecutive, without
from .loops import with_loop_sizes, with_loops_split


@folder("op = generic(...)")
def refine_generic_operands(op: Generic) -> Value:
    """What one operand knows statically of a loop, casts tell the others. Reshapes can then move through."""
    sizes: dict[int, Dim] = {}
    dims = [
        pair
        for operand, map_ in zip(op.operands, op.maps, strict=True)
        for pair in zip(map_, operand.shape, strict=True)
    ]
    for loop, dim in dims:
        sizes[loop] = sizes.get(loop, dim).join(dim)
    require(some(dim.is_dynamic & sizes[loop].is_static for loop, dim in dims))  # policy
    new = with_loop_sizes(op, sizes).cast(op.shape)
    require(new.verifies)
    return new


@folder("producer = elementwise(...); op = generic(producer, ...)", max_inputs=1)
def fuse_elementwise(producer: Generic, op: Generic) -> Value:
    """The producer's body is computed where its element is read."""
    require(producer.has_one_use & ~producer.body.reads_output)
    at = op.position_of(producer)
    loops = dict(zip(producer.maps[-1], op.maps[at], strict=True))
    maps = [*op.maps[:at], *([loops[loop] for loop in map_] for map_ in producer.maps[:-1]), *op.maps[at + 1 :]]
    require({loop for map_ in maps for loop in map_} == set(range(op.loop_count)))

    def body(inputs: list[Element], output: Element, index: list[Index]) -> Element:
        end = at + len(producer.inputs)
        produced = producer.body(inputs[at:end], index=[index[loops[loop]] for loop in range(producer.loop_count)])
        return op.body([*inputs[:at], produced, *inputs[end:]], output, index)

    new = generic([*op.inputs[:at], *producer.inputs, *op.inputs[at + 1 :]], op.output, maps, body)
    require(new.verifies)
    return new


@folder("source = linalg.transpose(x) | linalg.broadcast(x); op = linalg.generic(source, ...)")
def fuse_transpose_or_broadcast(x: Value, source: Generic, op: Generic) -> Value:
    """The generic reads the source of the named op, through another map."""
    at = op.position_of(source)
    maps = [*op.maps[:at], source.maps[0].compose(op.maps[at]), *op.maps[at + 1 :]]
    require({loop for map_ in maps for loop in map_.loops} == set(range(op.loop_count)))
    new = op.clone(inputs=[*op.inputs[:at], x, *op.inputs[at + 1 :]], maps=maps)
    require(new.verifies)
    return new


@folder("fill = linalg.fill(value); op = linalg.generic(fill, ...)")
def fuse_fill(value: Element, fill: Value, op: Generic) -> Value:
    """The body takes the value of the fill."""
    at = op.position_of(fill)
    maps = op.maps[:at] + op.maps[at + 1 :]
    require({loop for map_ in maps for loop in map_.loops} == set(range(op.loop_count)))

    def body(inputs: list[Element], outputs: list[Element], index: list[Index]) -> Any:
        return op.body([*inputs[:at], value, *inputs[at:]], outputs, index)

    new = op.clone(inputs=op.inputs[:at] + op.inputs[at + 1 :], maps=maps, body=body)
    require(new.verifies)
    return new


def _require_provable(op: Generic, loops: Iterable[int]) -> None:
    """No proof is found that a partial body stays defined on the running values of a reshaped reduction."""
    require(set(loops) <= set(op.maps[-1]) or op.body.is_speculatable)


def _collapse_moved_down(x: Value, collapse: Collapse, op: Generic) -> Value:
    require(0 < collapse.rank < x.rank)  # policy
    at = op.position_of(collapse)
    splits = {loop: x.dims(group) for loop, group in zip(op.maps[at], collapse.groups, strict=True) if len(group) > 1}
    _require_provable(op, splits)
    groups = consecutive(len(splits[loop]) if loop in splits else 1 for loop in op.maps[-1])
    return with_loops_split(op, splits, {at: x}).collapse_shape(groups)


@folder("collapse = collapse_shape(x); op = generic(collapse, ...)")
def fuse_collapse_by_expansion(x: Value, collapse: Collapse, op: Generic) -> Value:
    """The generic takes the source of the collapse, and has more loops."""
    new = _collapse_moved_down(x, collapse, op)
    require(new.verifies)
    return new


@folder("collapse = collapse_shape(x); op = elementwise(collapse, ...)", expected="invalid")
def fuse_by_expansion_unchecked(x: Value, collapse: Collapse, op: Generic) -> Value:
    """It does not ask whether the other operands can be expanded, and so expands `?` into `1x1`."""
    return _collapse_moved_down(x, collapse, op)


@folder(
    "collapse = collapse_shape(x); other = collapse_shape(y); op = linalg.batch_matmul(collapse, other)", max_rank=4
)
def fuse_collapses_into_matmul(x: Value, collapse: Collapse, other: Collapse, op: Generic) -> Value:
    """Several batch dims that were collapsed for a `batch_matmul` become the loops of a generic."""
    require(collapse.groups == other.groups and len(collapse.groups[0]) == x.rank - 2)  # policy
    new = _collapse_moved_down(x, collapse, op)
    require(new.verifies)
    return new


@folder("op = generic(...); expand = expand_shape(op)")
def fuse_expand_by_expansion(op: Generic, expand: Expand) -> Value:
    """The generic computes the expanded result, and has more loops."""
    require(op.has_one_use & (0 < op.rank < expand.rank))
    groups = zip(op.maps[-1], expand.groups, strict=True)
    splits = {loop: [expand.sizes[dim] for dim in group] for loop, group in groups if len(group) > 1}
    new = with_loops_split(op, splits, {})
    require(new.verifies)
    return new


def _is_run_of(loops: Sequence[int], map_: Sequence[int]) -> bool:
    return set(loops).isdisjoint(map_) or any(list(map_[at : at + len(loops)]) == loops for at in range(len(map_)))


@folder("expand = expand_shape(x); op = generic(expand, ...)", by_default=False)
def fuse_by_collapsing(x: Value, expand: Expand, op: Generic) -> Value:
    """The generic takes the source of the expand, and has fewer loops. It undoes fusion by expansion."""
    require(0 < x.rank < expand.rank)
    at = op.position_of(expand)
    runs = [[op.maps[at][dim] for dim in group] for group in expand.groups]
    require(_is_run_of(run, map_) for run in runs for map_ in op.maps)
    require(run[0] in op.maps[-1] or _is_run_of(run, range(op.loop_count)) for run in runs)
    _require_provable(op, (loop for run in runs for loop in run[1:]))
    runs = sorted([*runs, *([loop] for loop in range(op.loop_count) if loop not in op.maps[at])])
    firsts, sizes = [run[0] for run in runs], dict(zip(op.maps[at], expand.sizes, strict=True))
    maps = [[firsts.index(loop) for loop in map_ if loop in firsts] for map_ in op.maps]
    groups = [consecutive(len(runs[loop]) for loop in map_) for map_ in maps]

    def body(inputs: list[Element], output: Element, index: list[Index]) -> Element:
        old = {}
        for position, run in zip(index, runs, strict=True):
            for step, loop in enumerate(run):
                inner = (
                    position // math.prod(sizes[later] for later in run[step + 1 :]) if loop != run[-1] else position
                )
                old[loop] = inner % sizes[loop] if step else inner
        return op.body(inputs, output, [old[loop] for loop in range(op.loop_count)])

    *inputs, output = (x if n == at else operand.collapse_shape(groups[n]) for n, operand in enumerate(op.operands))
    new = generic(inputs, output, maps, body).expand_shape(groups[-1], op.output.dims())
    require(new.verifies)
    return new


@folder("op = generic(...)", by_default=False)
def drop_unit_dims(op: Generic) -> Value:
    """A loop that some operand says has one iteration goes. Fusion by expansion would bring it back."""
    accesses = list(zip(op.operands, op.maps, strict=True))
    loops = [
        loop
        for loop in range(op.loop_count)
        if not some(operand.shape[map_.index(loop)] == 1 for operand, map_ in accesses if loop in map_)
    ]
    require(len(loops) < op.loop_count)  # policy
    _require_provable(op, range(op.loop_count))
    groups = [without([dim for dim, loop in enumerate(map_) if loop not in loops], len(map_)) for map_ in op.maps]

    def body(inputs: list[Element], output: Element, index: list[Index]) -> Element:
        return op.body(inputs, output, [index[loops.index(n)] if n in loops else 0 for n in range(op.loop_count)])

    *inputs, output = map(Value.collapse_shape, op.operands, groups)
    maps = [[loops.index(loop) for loop in map_ if loop in loops] for map_ in op.maps]
    new = generic(inputs, output, maps, body).expand_shape(groups[-1], op.output.dims())
    require(new.verifies)
    return new
