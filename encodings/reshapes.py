"""Ports of folders that move or drop reshapes, from MLIR's tensor dialect and from IREE."""

import math

from prover.rules import Collapse, Expand, Index, Value, folder, require, tensor

from .grouping import consecutive, is_determined
from .inverses import EXPAND_OF_COLLAPSE


def _expand_then_collapse(x: Value, collapse: Collapse, expand: Expand) -> Value:
    require(collapse.rank > 0)
    sizes, splits, merges = list[Index](), list[int](), list[int]()
    for down, up in zip(collapse.groups, expand.groups, strict=True):
        if len(down) == len(up):
            require((x.shape[down] == expand.shape[up]) & (x.shape[down].dynamic_count <= 1))
        else:
            require(1 in (len(down), len(up)))
        sizes += x.dims(down) if len(down) > len(up) else [expand.sizes[dim] for dim in up]
        splits += [len(up)] if len(down) == 1 else [1] * len(down)
        merges += [len(down)] if len(up) == 1 else [1] * len(up)
    return x.expand_shape(consecutive(splits), sizes).collapse_shape(consecutive(merges))


@folder(EXPAND_OF_COLLAPSE, expected="refuted")
def bubble_expand_through_collapse(x: Value, collapse: Collapse, expand: Expand) -> Value:
    """MLIR's `BubbleUpExpandThroughParallelCollapse`. Groups of equal types cancel, which is wrong on `?x0`."""
    return _expand_then_collapse(x, collapse, expand)


@folder(EXPAND_OF_COLLAPSE, by_default=False)
def bubble_expand_through_collapse_fixed(x: Value, collapse: Collapse, expand: Expand) -> Value:
    """The same, where the product of a group that cancels fixes each of its dims."""
    pairs = zip(collapse.groups, expand.groups, strict=True)
    require(is_determined(x.shape[down]) for down, up in pairs if len(down) == len(up))
    return _expand_then_collapse(x, collapse, expand)


def _without_reshape(x: Value, shape: Value, op: Value) -> Value:
    if isinstance(x, tensor.reshape):
        return tensor.reshape(x.source, shape, type=op.type)
    require(x.type == op.type)
    if x.rank > 1:
        require(isinstance(shape, tensor.from_elements))
        require(size.folded() == dim for size, dim in zip(shape.elements, x.dims(), strict=True))
    return x


@folder("op = reshape(x, shape)", expected="invalid")
def reshape_fold(x: Value, shape: Value, op: Value) -> Value:
    """MLIR's `ReshapeOp::fold`. It skips a reshape above it, even one that kept two static element counts apart."""
    return _without_reshape(x, shape, op)


@folder("op = reshape(x, shape)")
def reshape_fold_fixed(x: Value, shape: Value, op: Value) -> Value:
    """A reshape skips one above it if that verifies, and goes if its shape lists the source's own dims."""
    new = _without_reshape(x, shape, op)
    require(new.verifies)
    return new


@folder("source = generate(); op = extract(source)")
def extract_of_generate(source: Value, op: Value) -> Value:
    """MLIR's `ExtractFromTensorGenerate`: the body runs at that one index."""
    return source.body(op.indices)


def _concat_of_expands(source: Value, op: Expand, divides_at_run_time: bool) -> Value:
    dim = source["dim"]
    outer, *inner = op.groups[dim]
    require(op.shape[inner].is_static)
    factor = math.prod(op.shape[at].size for at in inner)
    require(sum(part.shape[dim].is_dynamic for part in source.sources) <= 1)
    require(part.shape[dim].is_dynamic or part.shape[dim].size % factor == 0 for part in source.sources)  # implied
    rest = op.sizes[outer] - sum(part.shape[dim].size // factor for part in source.sources if part.shape[dim].is_static)
    rows = [
        part.dim(dim) // factor if divides_at_run_time or part.shape[dim].is_static else rest for part in source.sources
    ]
    parts = [
        part.expand_shape(op.groups, [*op.sizes[:outer], count, *op.sizes[outer + 1 :]])
        for part, count in zip(source.sources, rows, strict=True)
    ]
    return tensor.concat(outer, parts, type=op.type)


@folder("source = concat(...); op = expand_shape(source)", expected="crashed")
def expand_through_concat(source: Value, op: Expand) -> Value:
    """IREE's `BubbleExpandThroughConcat`: each part is expanded. It may divide by an inner size of 0."""
    return _concat_of_expands(source, op, divides_at_run_time=True)


@folder("source = concat(...); op = expand_shape(source)", by_default=False)
def expand_through_concat_fixed(source: Value, op: Expand) -> Value:
    """The same, where no inner size is 0 and the parts are as static as the whole. A dynamic part gets the rest."""
    require(~op.shape[op.groups[source["dim"]][1:]].has(0))
    new = _concat_of_expands(source, op, divides_at_run_time=False)
    require(new.verifies)
    return new
