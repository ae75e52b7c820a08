"""Ports of folders on any `linalg.generic`, from MLIR and from IREE."""

from typing import Any

from prover.rules import (
    Condition,
    Element,
    ExtractSlice,
    Generic,
    Index,
    Map,
    Value,
    folder,
    generic,
    linalg,
    require,
    some,
    tensor,
)

from .grouping import without


def _bounds_each_loop(maps: list[Map], op: Generic) -> bool:
    return len({loop for map_ in maps for loop in map_.loops}) == op.loop_count


@folder("op = linalg.generic(...)", by_default=False)
def reduction_innermost(op: Generic) -> Value:
    """IREE's `MakeReductionInnermostPattern`: the parallel loops come first, each kind in its old order."""
    order = sorted(range(op.loop_count), key=lambda loop: loop in op.reductions)
    require(order != sorted(order))  # policy
    # No proof is found for an output such as `d0 + d1`, which is free of races only where one of the loops runs once.
    require(all(map_.is_projection for map_ in op.maps[len(op.inputs) :]))  # policy
    place = Map(order).inverse()

    def body(inputs: list[Element], outputs: list[Element], index: list[Index]) -> Any:
        return op.body(inputs, outputs, [index[at] for at in place])

    maps = [map_.compose(place) for map_ in op.maps]
    return linalg.generic(op.inputs, op.outputs, maps, body, [place[loop] for loop in op.reductions])


def _yielded_operands(op: Generic) -> list[Value]:
    require(len(set(op.maps)) == 1)
    positions = [op.body.yielded_argument(result) for result in range(len(op.results))]
    require(None not in positions)
    pairs = list(zip((op.operands[at] for at in positions if at is not None), op.results, strict=True))
    require(isinstance(operand, Value) and operand.shape.is_compatible(result.shape) for operand, result in pairs)
    return [operand.cast(result.shape) for operand, result in pairs]


@folder("op = linalg.generic(...)", expected="refuted")
def erase_identity(op: Generic) -> list[Value]:
    """MLIR's `EraseIdentityLinalgOp`: it only copies. With equal maps such as `(d0, d0)`, it copies only a part."""
    return _yielded_operands(op)


@folder("op = linalg.generic(...)")
def erase_identity_fixed(op: Generic) -> list[Value]:
    """The same, where the maps are permutations."""
    require(op.maps[0].is_permutation(op.loop_count))
    return _yielded_operands(op)


def _without_spare_operands(op: Generic) -> list[Value | None]:
    count, operands, maps = len(op.inputs), op.operands, op.maps
    # For each operand that goes, the one that takes its place, or else itself.
    twins: dict[int, int] = {}
    for at in range(len(operands)):
        rest = [own for own in range(len(operands)) if own != at and own not in twins]
        is_dead = (at < count or (rest[-1:] >= [count] and not op.results[at - count].is_used)) and not op.body.uses(at)
        if is_dead and _bounds_each_loop([maps[own] for own in rest], op):
            twins[at] = at
        for own in (own for own in rest if own < at and (own < count) == (at < count) and at not in twins):
            if (
                maps[own] == maps[at]
                and operands[own] == operands[at]
                and (at < count or _writes_the_same(op, own, at))
            ):
                twins[at] = own
    require(len(twins) > 0)  # policy
    kept = [at for at in range(len(operands)) if at not in twins]
    ins, outs = [at for at in kept if at < count], [at for at in kept if at >= count]

    def body(inputs: list[Element], outputs: list[Element], index: list[Index]) -> Any:
        own = dict(zip(kept, (*inputs, *outputs), strict=True))
        given = [own.get(twins.get(at, at)) for at in range(len(operands))]
        yielded = op.body(given[:count], given[count:], index)
        return [yielded[at - count] for at in outs]

    new = op.clone([operands[at] for at in ins], [operands[at] for at in outs], [maps[at] for at in kept], body)
    results = dict(zip(outs, new.results, strict=True))
    return [results.get(twins.get(at, at)) for at in range(count, len(operands))]


def _writes_the_same(op: Generic, one: int, other: int) -> bool:
    count = len(op.inputs)
    return not op.body.uses(other) and op.body.yields_same(one - count, other - count)


@folder("op = linalg.generic(...)", expected="invalid")
def dedup_inputs(op: Generic) -> list[Value | None]:
    """MLIR's `DeduplicateAndRemoveDeadOperandsAndResults`. A dynamic operand may have kept two static sizes apart."""
    return _without_spare_operands(op)


@folder("op = linalg.generic(...)")
def dedup_inputs_fixed(op: Generic) -> list[Value | None]:
    """The same, where what is left verifies."""
    results = _without_spare_operands(op)
    require(result.verifies for result in results if result is not None)
    return results


def _fused(producer: Generic, op: Generic, keeps_outputs: bool) -> list[Value]:
    at, count = op.position_of(producer), len(producer.inputs)
    number = [result is producer for result in producer.results].index(True)
    require(producer.has_one_use & (sum(result.is_used for result in producer.results) == 1))  # policy
    require(producer.maps[count + number].is_permutation(producer.loop_count) and producer.is_parallel)
    loops = producer.maps[count + number].inverse().compose(op.maps[at])
    theirs = [map_.compose(loops) for map_ in producer.maps]
    maps = [*op.maps[:at], *theirs[:count], *op.maps[at + 1 : len(op.inputs)]]
    is_bounded = _bounds_each_loop([*maps, *op.maps[len(op.inputs) :]], op)
    require(is_bounded or op.is_parallel)  # implied
    # An output of the producer stays if the body reads it, or if a loop would have no size without it.
    kept = [own for own in range(len(producer.results)) if not is_bounded or producer.body.uses(count + own)]
    require(keeps_outputs or not kept)
    maps += [*(theirs[count + own] for own in kept), *op.maps[len(op.inputs) :]]
    require(_bounds_each_loop(maps, op))  # implied

    def body(inputs: list[Element], outputs: list[Element], index: list[Index]) -> Any:
        read = [outputs[kept.index(own)] if own in kept else None for own in range(len(producer.results))]
        produced = producer.body(inputs[at : at + count], read, loops.apply(index))
        yielded = op.body([*inputs[:at], produced[number], *inputs[at + count :]], outputs[len(kept) :], index)
        return [*(produced[own] for own in kept), *yielded]

    inputs = [*op.inputs[:at], *producer.inputs, *op.inputs[at + 1 :]]
    new = op.clone(inputs, [*(producer.outputs[own] for own in kept), *op.outputs], maps, body)
    return new.results[len(kept) :]


PRODUCER_AND_CONSUMER = "producer = linalg.generic(...); op = linalg.generic(producer, ...)"


@folder(PRODUCER_AND_CONSUMER, expected="refuted")
def fuse_elementwise_ops(producer: Generic, op: Generic) -> list[Value]:
    """MLIR's `fuseElementwiseOps`. Static sizes may clash, and a producer that reads its output may run twice."""
    return _fused(producer, op, keeps_outputs=True)


@folder(PRODUCER_AND_CONSUMER)
def fuse_elementwise_ops_fixed(producer: Generic, op: Generic) -> list[Value]:
    """The same, where no output of the producer is needed and the result verifies."""
    results = _fused(producer, op, keeps_outputs=False)
    is_plain = op.maps[op.position_of(producer)].is_projection
    # MLIR simplifies `d0 + 0` to `d0`, which asks for equal sizes where a larger one did.
    require(is_plain or all(isinstance(at, int) or at.constant is not None for map_ in producer.maps for at in map_))
    # No proof is found that a partial body stays defined where its indices are other than the consumer's loops.
    require(is_plain or producer.body.is_speculatable or not producer.body.uses_index)  # policy
    require(results[0].verifies)
    return results


def _extends_bits(op: Generic) -> Condition | bool:
    widths = [operand.element.width for operand in op.inputs if operand.rank == op.loop_count]
    return op.is_parallel and some(width < op.element.width for width in widths)


def _on_slices(op: Generic, window: ExtractSlice) -> Value:
    require(len(op.results) == 1 and all(map_.is_projection for map_ in op.maps))
    require(op.has_one_use | _extends_bits(op))  # policy
    require(window.strides == [1] * op.rank)
    parts = dict(zip(op.maps[-1], zip(window.offsets, window.sizes, strict=True), strict=True))

    def sliced(operand: Value, map_: Map) -> Value:
        ranges = [parts.get(loop, (0, operand.dim(dim))) for dim, loop in enumerate(map_)]
        if parts.keys().isdisjoint(map_):
            return operand
        return operand.extract_slice([at for at, _ in ranges], [size for _, size in ranges], [1] * operand.rank)

    def body(inputs: list[Element], output: Element, index: list[Index]) -> Element:
        return op.body(inputs, output, [at + parts[loop][0] if loop in parts else at for loop, at in enumerate(index)])

    *inputs, output = map(sliced, op.operands, op.maps)
    return generic(inputs, output, op.maps, body).collapse_shape(without(window.dropped, op.rank))


@folder("op = linalg.generic(...); window = extract_slice(op)", expected="invalid")
def slice_through_generic(op: Generic, window: ExtractSlice) -> Value:
    """IREE's `BubbleUpExtract`: the generic runs on slices. One of an operand with static sizes may not verify."""
    return _on_slices(op, window)


@folder("op = linalg.generic(...); window = extract_slice(op)", by_default=False)
def slice_through_generic_fixed(op: Generic, window: ExtractSlice) -> Value:
    """The same, where the slices verify."""
    new = _on_slices(op, window)
    require(new.verifies)
    return new


def _computed_at(producer: Generic, op: Element, loop_indices: Map) -> Element:
    is_transpose = producer.rank > 1 and len(producer.inputs) == 1 and producer.body.yielded_argument() == 0
    require(_extends_bits(producer) | is_transpose)  # policy
    point = producer.maps[-1].inverse().apply(op.indices)
    *inputs, output = map(tensor.extract, producer.operands, (map_.apply(point) for map_ in producer.maps))
    return producer.body(inputs, output, loop_indices.apply(op.indices))


EXTRACT_OF_ELEMENTWISE = "producer = elementwise(...); op = extract(producer)"


@folder(EXTRACT_OF_ELEMENTWISE, expected="refuted", max_rank=3, max_inputs=1)
def gather_fusion(producer: Generic, op: Element) -> Element:
    """IREE's `GatherFusionPattern`: the body of a transposing or widening generic runs on extracted elements.

    The body's `linalg.index` goes through the output's map and not through its inverse, which is wrong from rank 3.
    """
    return _computed_at(producer, op, producer.maps[-1])


@folder(EXTRACT_OF_ELEMENTWISE)
def gather_fusion_fixed(producer: Generic, op: Element) -> Element:
    """The same, through the inverse."""
    return _computed_at(producer, op, producer.maps[-1].inverse())
