"""Builds a `linalg.generic` anew with other loops: helpers that several entries share."""

from collections.abc import Mapping, Sequence

from prover.rules import Dim, Element, Generic, Index, Value, generic

from .grouping import consecutive


def with_loop_sizes(op: Generic, sizes: Mapping[int, Dim]) -> Value:
    """Each operand is cast to what is known of its loops."""
    *inputs, output = (
        operand.cast(dim.join(sizes[loop]) for dim, loop in zip(operand.shape, map_, strict=True))
        for operand, map_ in zip(op.operands, op.maps, strict=True)
    )
    return generic(inputs, output, op.maps, op.body)


def with_loops_split(op: Generic, splits: Mapping[int, Sequence[Index]], ready: Mapping[int, Value]) -> Value:
    """A loop in `splits` becomes loops of those sizes. `ready` has, by position, operands that are expanded already."""
    loops = consecutive(len(splits[loop]) if loop in splits else 1 for loop in range(op.loop_count))

    def expanded(operand: Value, map_: Sequence[int]) -> Value:
        sizes = [size for dim, loop in enumerate(map_) for size in splits.get(loop, [operand.dim(dim)])]
        return operand.expand_shape(consecutive(len(loops[loop]) for loop in map_), sizes)

    def old_index(loop: int, index: list[Index]) -> Index:
        position = index[loops[loop][0]]
        for at, inner in enumerate(loops[loop][1:], 1):
            position = position * splits[loop][at] + index[inner]
        return position

    def body(inputs: list[Element], output: Element, index: list[Index]) -> Element:
        return op.body(inputs, output, [old_index(loop, index) for loop in range(op.loop_count)])

    *inputs, output = (ready[at] if at in ready else expanded(op.operands[at], map_) for at, map_ in enumerate(op.maps))
    return generic(inputs, output, [[inner for loop in map_ for inner in loops[loop]] for map_ in op.maps], body)
