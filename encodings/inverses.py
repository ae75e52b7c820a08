"""Reshapes that undo each other."""

from prover.rules import Collapse, Expand, Value, every, folder, require

from .grouping import is_determined

COLLAPSE_OF_EXPAND = "expand = expand_shape(x); collapse = collapse_shape(expand)"
EXPAND_OF_COLLAPSE = "collapse = collapse_shape(x); expand = expand_shape(collapse)"


@folder("op = collapse_shape(x) | expand_shape(x)")
def identity_reshape(x: Value, op: Value) -> Value:
    """A reshape that keeps the type does nothing."""
    require(op.type == x.type)
    return x


@folder(COLLAPSE_OF_EXPAND)
def collapse_of_expand(x: Value, expand: Expand, collapse: Collapse) -> Value:
    """The same groups, with any number of dynamic dims."""
    require(expand.groups == collapse.groups)
    return x


@folder(EXPAND_OF_COLLAPSE)
def expand_of_collapse(x: Value, collapse: Collapse, expand: Expand) -> Value:
    """Equal end types and groups; in a group at most one dynamic dim, and none beside a static 0."""
    require(expand.type == x.type)
    require(expand.groups == collapse.groups)
    require(is_determined(x.shape[group]) for group in expand.groups)
    return x


@folder(EXPAND_OF_COLLAPSE, expected="refuted")
def expand_of_collapse_same_type(x: Value, collapse: Collapse, expand: Expand) -> Value:
    """The folder from before `output_shape`: equal end types are enough."""
    require(expand.type == x.type)
    return x


@folder(COLLAPSE_OF_EXPAND, expected="refuted")
def collapse_of_expand_any_groups(x: Value, expand: Expand, collapse: Collapse) -> Value:
    """A first attempt at a fix: where the expand comes first, it does not compare the groups."""
    require(collapse.type == x.type)
    require(x.rank < expand.rank)
    return x


@folder(EXPAND_OF_COLLAPSE, expected="refuted")
def expand_of_collapse_mlir_22(x: Value, collapse: Collapse, expand: Expand) -> Value:
    """The guard of `foldReshapeOp` in MLIR 22. It is wrong on `?x0`."""
    require(expand.type == x.type)
    each_has_one = every(x.shape[group].dynamic_count < 2 for group in expand.groups)
    require((x.shape.dynamic_count < 2) | ((expand.groups == collapse.groups) & each_has_one))
    return x
