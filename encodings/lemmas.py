"""Claims about shapes alone."""

import itertools
import math

from prover.rules import Condition, Groups, Pick, Shape, every, lemma, require

from .grouping import is_determined


def _has_one_expansion(pick: Pick, result: Shape, groups: Groups) -> Condition:
    one, other = pick.sizes(result), pick.sizes(result)
    require(math.prod(one[dim] for dim in group) == math.prod(other[dim] for dim in group) for group in groups)
    return every(a == b for a, b in zip(one, other, strict=True))


@lemma()
def expand_is_determined(pick: Pick) -> Condition:
    """With no `output_shape`, one dynamic dim in a group, and no static 0 beside it, fix the result's sizes."""
    result = pick.shape()
    groups = pick.groups(len(result))
    require(is_determined(result[group]) for group in groups)
    return _has_one_expansion(pick, result, groups)


@lemma(expected="refuted")
def multi_dynamic_expand_is_determined(pick: Pick) -> Condition:
    """The same, with up to two dynamic dims in a group."""
    result = pick.shape()
    groups = pick.groups(len(result))
    require((result[group].dynamic_count <= 2) & ~result[group].has(0) for group in groups)
    return _has_one_expansion(pick, result, groups)


@lemma()
def rank_0_drops_only_units(pick: Pick) -> Condition:
    """A tensor that can be reshaped to rank 0 has only unit dims."""
    sizes = pick.sizes(pick.shape())
    require(math.prod(sizes) == 1)
    return every(size == 1 for size in sizes)


def _three_shapes(pick: Pick) -> list[Shape]:
    first = pick.shape()
    return [first, pick.shape(len(first)), pick.shape(len(first))]


def _share_a_runtime_shape(shapes: list[Shape]) -> Condition:
    # If any sizes fit them all, these do.
    sizes = [a.join(b).join(c).join(1) for a, b, c in zip(*shapes, strict=True)]
    return every(shape.is_compatible(sizes) for shape in shapes)


@lemma(expected="refuted")
def compatible_with_first_suffices(pick: Pick) -> Condition:
    """Three types that are compatible with the first have a runtime shape in common. Not so `?`, `4` and `7`."""
    shapes = _three_shapes(pick)
    require(shape.is_compatible(shapes[0]) for shape in shapes)
    return _share_a_runtime_shape(shapes)


@lemma()
def pairwise_compatible_suffices(pick: Pick) -> Condition:
    """Three types that are compatible in pairs have a runtime shape in common."""
    shapes = _three_shapes(pick)
    require(a.is_compatible(b) for a, b in itertools.combinations(shapes, 2))
    return _share_a_runtime_shape(shapes)
