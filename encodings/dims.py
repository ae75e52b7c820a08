"""`tensor.dim` of an op becomes arithmetic on its operands, so that the op can die."""

import math

from prover.rules import Collapse, DimOf, Empty, Expand, ExtractSlice, Generic, Index, Number, Value, folder, require


@folder("op = dim(x)")
def dim_of_static_size(x: Value, op: DimOf) -> Number:
    """A constant."""
    require(x.shape[op.position].is_static)
    return x.shape[op.position].size


@folder("expand = expand_shape(x); op = dim(expand)")
def dim_of_expand(expand: Expand, op: DimOf) -> Index:
    """Its entry of `output_shape`."""
    return expand.sizes[op.position]


@folder("collapse = collapse_shape(x); op = dim(collapse)")
def dim_of_collapse(x: Value, collapse: Collapse, op: DimOf) -> Index | int:
    """The product of its group."""
    return math.prod(x.dims(collapse.groups[op.position]))


@folder("op = dim(cast(x))")
def dim_of_cast(x: Value, op: DimOf) -> Index:
    """The same dim of the source."""
    return x.dim(op.position)


@folder("source = empty(); op = dim(source)")
def dim_of_empty(source: Empty, op: DimOf) -> Index:
    """The size that it was given."""
    return source.sizes[op.position]


@folder("source = extract_slice(x); op = dim(source)", max_rank=3)
def dim_of_slice(source: ExtractSlice, op: DimOf) -> Index:
    """The size that it was given."""
    return source.sizes[source.kept[op.position]]


@folder("source = generic(...); op = dim(source)", max_inputs=1)
def dim_of_generic(source: Generic, op: DimOf) -> Index:
    """The same dim of the output."""
    return source.output.dim(op.position)


@folder("source = linalg.fill() | linalg.transpose() | linalg.batch_matmul(); op = dim(source)")
def dim_of_named_op(source: Generic, op: DimOf) -> Index:
    """The same dim of the output."""
    return source.output.dim(op.position)
