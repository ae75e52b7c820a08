"""Reads an op's size rules on dims that may be symbols: what the verifier asks, and which sizes follow."""

import itertools
from collections.abc import Callable, Iterable, Sequence

from prover.algebra import logic
from prover.algebra.division import quotient
from prover.algebra.facts import Facts
from prover.algebra.terms import ZERO
from prover.dialects.verifier import InLoops, LooseSum
from prover.folders.dsl.rows import evaluated
from prover.folders.dsl.shapes import Dim, Shape
from prover.folders.dsl.symbols import Condition, Number, Truth, every, some
from prover.ir import affine, sizes

# None for a dim of the result that is not known yet.
DimAt = Callable[[sizes.Slot], Dim | None]


def _size(dim: Dim) -> Number:
    return Number(dim._size)


def _sum(dims: Sequence[Dim]) -> Dim:
    return Dim(Shape(dims).is_static._term, sum((dim._size for dim in dims), ZERO))


def is_not_negative(dims: Iterable[Dim]) -> Condition:
    return every(dim.is_dynamic | (_size(dim) >= 0) for dim in dims)


def verifies(rule: sizes.Rule, dims: Sequence[Dim]) -> Truth:
    """`dims` are those of the rule's slots. The verifier sees only what is static."""
    match rule:
        case sizes.Mirror():
            return every(dim == dims[0] for dim in dims[1:])
        case sizes.Same():
            return every(itertools.starmap(Dim.is_compatible, itertools.combinations(dims, 2)))
        case sizes.Stretch():
            return (dims[0] == 1) | (dims[0] == dims[1])
        case sizes.Sum():
            total = _sum(dims[1:])
            return dims[0].is_compatible(total) & (dims[0].is_static | total.is_dynamic | isinstance(rule, LooseSum))
        case sizes.Product():
            return dims[0] == Shape(dims[1:]).product
        case sizes.Static():
            return Shape(dims).is_static
        case sizes.SameCount():
            cut = sizes.rank(rule.values[0])
            return Shape(dims[:cut]).product.is_compatible(Shape(dims[cut:]).product)
        case sizes.Inside():
            return _is_inside(*dims)
        case sizes.Tiles():
            return _are_tiles(isinstance(rule, sizes.WholeTiles), *dims)
        case InLoops():
            return _is_in_loops(rule.expr, dims[0], dims[1:])
    return True


def _is_inside(extent: Dim, offset: Dim, size: Dim, stride: Dim) -> Condition:
    unknown, last = extent.is_dynamic | offset.is_dynamic, _size(offset) + (_size(size) - 1) * _size(stride)
    ends_inside = some([unknown, size.is_dynamic, stride.is_dynamic, last < _size(extent)])
    return every([is_not_negative((offset, size)), unknown | (_size(offset) < _size(extent)), ends_inside])


def _are_tiles(are_whole: bool, size: Dim, count: Dim, tile: Dim) -> Condition:
    covered, whole = _size(count) * _size(tile), _size(size)
    suffices = count.is_dynamic | ((covered >= whole) & (covered - _size(tile) < whole))
    has_tile = (_size(tile) > 0) & (size.is_dynamic | (suffices & (_divides(tile, size) if are_whole else True)))
    # Without a static tile, the verifier divides by the number of tiles, even if that is 0.
    has_count = some([not are_whole, size.is_dynamic, count.is_dynamic, (_size(count) > 0) & _divides(count, size)])
    return (tile.is_static & has_tile) | (tile.is_dynamic & has_count)


def _divides(divisor: Dim, dim: Dim) -> Condition:
    return Number(quotient(dim._size, divisor._size, Facts())) * _size(divisor) == _size(dim)


def _is_in_loops(expr: affine.Expr, extent: Dim, loops: Sequence[Dim]) -> Condition:
    """The verifier tries the first and the last iteration, and only where it knows the size of every loop."""
    is_unchecked = some([extent.is_dynamic, extent == 0, *(loop.is_dynamic for loop in loops)])
    if isinstance(expr, affine.Position):
        return is_unchecked | (_size(extent) == _size(loops[expr.number]))
    ends = [evaluated(expr, point) for point in ([Number(ZERO)] * len(loops), [_size(loop) - 1 for loop in loops])]
    return is_unchecked | every((end >= 0) & (end < _size(extent)) for end in ends)


def inferred(axis: sizes.Axis, rules: Sequence[sizes.Rule], dim_at: DimAt) -> tuple[Dim, bool] | None:
    """The most static dim that the rules give, and whether the verifier accepts no other."""
    found = None
    for rule in (rule for rule in rules if axis in rule.slots):
        others = [dim for slot in rule.slots if slot != axis and (dim := dim_at(slot)) is not None]
        is_total = rule.slots[0] == axis and len(others) == len(rule.slots) - 1
        if isinstance(rule, sizes.Mirror) and others:
            return others[0], True
        if isinstance(rule, sizes.Product) and is_total:
            return Shape(others).product, True
        if isinstance(rule, sizes.Sum) and is_total:
            found = _sum(others), False
        elif isinstance(rule, sizes.Same) and others:
            static = logic.any_of(*(dim._static for dim in others))
            first, *rest = others
            for dim in rest:
                first = first.join(dim)
            found = Dim(static, first._size), False
    return found
