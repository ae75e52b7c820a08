"""Folders of memref views: the twins of the reshape folders, and those of subviews."""

import math

from prover.rules import Dialect, Index, Value, folder, require

from .grouping import is_determined
from .merging import _nesting

memref = Dialect("memref")

COLLAPSE_OF_EXPAND = "expand = memref.expand_shape(x); collapse = memref.collapse_shape(expand)"
EXPAND_OF_COLLAPSE = "collapse = memref.collapse_shape(x); expand = memref.expand_shape(collapse)"


def _as(new: Value, old: Value) -> Value:
    """A new view may know more or less of its layout than the one that it replaces."""
    cast: Value = memref.cast(new, type=old.type)
    return cast


@folder("op = memref.collapse_shape(x) | memref.expand_shape(x)")
def memref_identity_reshape(x: Value, op: Value) -> Value:
    """A reshape that keeps the type does nothing."""
    require(op.type == x.type)
    return x


@folder(COLLAPSE_OF_EXPAND, max_rank=3)
def memref_collapse_of_expand(x: Value, expand: Value, collapse: Value) -> Value:
    """The same groups, with any number of dynamic dims."""
    require(expand.groups == collapse.groups)
    return _as(x, collapse)


@folder(EXPAND_OF_COLLAPSE, max_rank=3)
def memref_expand_of_collapse(x: Value, collapse: Value, expand: Value) -> Value:
    """Equal end types and groups; in a group at most one dynamic dim, and none beside a static 0."""
    require(expand.type == x.type)
    require(expand.groups == collapse.groups)
    require(is_determined(x.shape[group]) for group in expand.groups)
    return x


@folder(EXPAND_OF_COLLAPSE, expected="refuted", max_rank=3)
def memref_expand_of_collapse_to_cast(x: Value, collapse: Value, expand: Value) -> Value:
    """It takes equal groups and compatible shapes to leave only a cast, though the sizes may have moved."""
    require(expand.groups == collapse.groups)
    require(x.shape.is_compatible(expand.shape))
    return _as(x, expand)


@folder("first = memref.collapse_shape(x); second = memref.collapse_shape(first)", max_rank=3)
def memref_compose_collapses(x: Value, first: Value, second: Value) -> Value:
    """Down to rank 0."""
    groups = [[dim for middle in group for dim in first.groups[middle]] for group in second.groups]
    return _as(memref.collapse_shape(x, groups), second)


@folder("first = memref.expand_shape(x); second = memref.expand_shape(first)", max_rank=3)
def memref_compose_expands(x: Value, first: Value, second: Value) -> Value:
    """Up from rank 0."""
    groups = [[dim for middle in group for dim in second.groups[middle]] for group in first.groups]
    return _as(memref.expand_shape(x, groups, second.sizes), second)


@folder(COLLAPSE_OF_EXPAND, max_rank=3)
def memref_compose_collapse_of_expand(x: Value, expand: Value, collapse: Value) -> Value | None:
    """The groups of the expand nest in those of the collapse, or the other way round."""
    if (groups := _nesting(collapse.groups, expand.groups)) is not None:
        return _as(memref.collapse_shape(x, groups), collapse)
    if (groups := _nesting(expand.groups, collapse.groups)) is not None:
        sizes = [math.prod(expand.sizes[dim] for dim in group) for group in collapse.groups]
        return _as(memref.expand_shape(x, groups, sizes), collapse)
    return None


@folder("op = memref.subview(x)")
def trivial_subview(x: Value, op: Value) -> Value:
    """MLIR's `TrivialSubViewOpFolder`: a subview of all of its source is that source, or a cast of it."""
    require(op.rank == x.rank)
    require(offset.folded() == 0 for offset in op.offsets)  # policy
    require(stride.folded() == 1 for stride in op.strides)
    require(dim.is_static and size.folded() == dim.size for size, dim in zip(op.sizes, x.shape, strict=False))
    return _as(x, op)


@folder("first = memref.subview(x); second = memref.subview(first)")
def subview_of_subview(x: Value, first: Value, second: Value) -> Value:
    """Into one, where the first has unit strides."""
    require(stride == 1 for stride in first.strides)
    offsets, sizes, strides = list(first.offsets), list(first.sizes), list(first.strides)
    for at, dim in enumerate(first.kept):
        offsets[dim], sizes[dim], strides[dim] = offsets[dim] + second.offsets[at], second.sizes[at], second.strides[at]
    new = memref.subview(
        x, offsets, sizes, strides, dropped=[*first.dropped, *(first.kept[at] for at in second.dropped)]
    )
    require(new.verifies)
    return _as(new, second)


@folder("view = memref.subview(x); op = memref.load(view)")
def load_of_subview(x: Value, view: Value, op: Value) -> Value:
    """As `--fold-memref-alias-ops`: the load goes to the source."""
    indices: list[Index] = list(view.offsets)
    for at, dim in enumerate(view.kept):
        indices[dim] += op.indices[at] * view.strides[dim]
    loaded: Value = memref.load(x, indices)
    return loaded
