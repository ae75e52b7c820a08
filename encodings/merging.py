"""Two reshapes that become one."""

import math
from collections.abc import Callable

from prover.rules import Collapse, Condition, Expand, Groups, Shape, Value, folder, require

from .grouping import Grouping, is_determined, splits
from .inverses import COLLAPSE_OF_EXPAND, EXPAND_OF_COLLAPSE


def _composed(coarse: Groups, fine: Groups) -> Grouping:
    return [[dim for middle in group for dim in fine[middle]] for group in coarse]


@folder("first = collapse_shape(x); second = collapse_shape(first)")
def compose_collapses(x: Value, first: Collapse, second: Collapse) -> Value:
    """Down to rank 0."""
    return x.collapse_shape(_composed(second.groups, first.groups))


@folder("first = expand_shape(x); second = expand_shape(first)")
def compose_expands(x: Value, first: Expand, second: Expand) -> Value:
    """Up from rank 0."""
    return x.expand_shape(_composed(first.groups, second.groups), second.sizes)


def _nesting(coarse: Groups, fine: Groups) -> Grouping | None:
    """For each coarse group, the fine groups that make it up."""
    nested = [[at for at, inner in enumerate(fine) if set(inner) <= set(outer)] for outer in coarse]
    return nested if not coarse or sum(map(len, nested)) == len(fine) > 0 else None


@folder(COLLAPSE_OF_EXPAND)
def compose_collapse_of_expand(x: Value, expand: Expand, collapse: Collapse) -> Value | None:
    """The groups of one op nest in those of the other."""
    if (groups := _nesting(collapse.groups, expand.groups)) is not None:
        return x.collapse_shape(groups)
    if (groups := _nesting(expand.groups, collapse.groups)) is not None:
        return x.expand_shape(groups, [math.prod(expand.sizes[dim] for dim in group) for group in collapse.groups])
    return None


def _one_reshape(
    x: Value, collapse: Collapse, expand: Expand, is_safe: Callable[[Shape], Condition | bool]
) -> Value | None:
    """Within each group, it looks for a way to collapse the side with more dims into the other."""
    if collapse.rank == 0 and x.rank == expand.rank:
        require(x.shape.is_compatible(expand.shape))
        return x.cast(expand.shape)
    sides = [(x.shape, collapse.groups or [range(x.rank)]), (expand.shape, expand.groups or [range(expand.rank)])]
    (coarse, coarse_groups), (fine, fine_groups) = sorted(sides, key=lambda side: len(side[0]))
    groups: Grouping = []
    for few, many in zip(coarse_groups, fine_groups, strict=True) if len(coarse) else ():
        require(is_safe(coarse[few]))
        fitting = (split for split in splits(many, len(few)) if coarse[few] == [fine[dims].product for dims in split])
        if (split := next(fitting, None)) is None:
            return None
        groups += split
    return x.expand_shape(groups, expand.sizes) if x.rank < expand.rank else x.collapse_shape(groups)


@folder(EXPAND_OF_COLLAPSE)
def compose_expand_of_collapse(x: Value, collapse: Collapse, expand: Expand) -> Value | None:
    """Into one reshape or a cast, where the types leave no choice of sizes."""
    return _one_reshape(x, collapse, expand, is_determined)


@folder(EXPAND_OF_COLLAPSE, expected="refuted")
def compose_expand_of_collapse_unguarded(x: Value, collapse: Collapse, expand: Expand) -> Value | None:
    """It takes equal sub-shapes to have equal sizes, even with several dynamic dims."""
    return _one_reshape(x, collapse, expand, lambda group: True)


@folder("op = collapse_shape(expand_shape(x))", expected="crashed")
def compose_to_rank_0_unguarded(x: Value, op: Collapse) -> Value:
    """It finds the groups from static shapes, and appends the unit dims left over to the last, though there is none."""
    require(x.rank > op.rank)
    require(x.shape.is_static & op.shape.is_static & ~x.shape.has(0))
    groups: Grouping = []
    pending: list[int] = []
    for dim in range(x.rank):
        pending.append(dim)
        if len(groups) < op.rank and x.shape[pending].product == op.shape[len(groups)]:
            groups, pending = [*groups, pending], []
    require(len(groups) == op.rank)
    if pending:
        groups[-1] += pending
    return x.collapse_shape(groups)
