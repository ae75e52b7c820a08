"""Casts, and reshapes of what has no elements to move."""

import math

from prover.rules import Cast, Collapse, Constant, Empty, Expand, Value, empty, folder, require


@folder("op = cast(x)")
def identity_cast(x: Value, op: Cast) -> Value:
    """A cast that keeps the type does nothing."""
    require(op.type == x.type)
    return x


@folder("op = cast(cast(x))")
def chained_casts(x: Value, op: Cast) -> Value:
    """Into one, where the end types are compatible."""
    require(x.shape.is_compatible(op.shape))
    return x.cast(op.shape)


@folder("cast = cast(x); op = collapse_shape(cast)")
def collapse_of_cast(x: Value, cast: Cast, op: Collapse) -> Value:
    """A cast that only forgets static sizes moves below the collapse."""
    require(was.is_static | dim.is_dynamic for was, dim in zip(x.shape, cast.shape, strict=True))  # policy
    new = x.collapse_shape(op.groups).cast(op.shape)
    require(new.verifies)
    return new


@folder("constant = constant(); op = collapse_shape(constant) | expand_shape(constant)")
def reshape_of_constant(constant: Constant, op: Value) -> Value:
    """A constant of the new shape, unless that would store its elements twice."""
    require(op.shape.is_static)
    require(constant.is_splat | constant.has_one_use)  # policy
    return constant.with_shape(op.shape)


@folder("source = empty(); op = collapse_shape(source) | expand_shape(source)")
def reshape_of_empty(source: Empty, op: Collapse | Expand) -> Value:
    """A `tensor.empty` of the new shape."""
    if isinstance(op, Expand):
        return empty(op.sizes, op.element)
    return empty([math.prod(source.sizes[dim] for dim in group) for group in op.groups], op.element)
