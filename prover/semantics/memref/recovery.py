"""Reads a `reinterpret_cast` of AFTER as the subview or reshape that a lowering made it from.

A buffer then keeps its dims, in which loops over tiles are linear. The reading is only a guess: that it gives the same
offset and strides, and stays within the buffer, is left for the proof to show.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import groupby, product

from prover.dialects.affine import AffineApply
from prover.dialects.arith.constants import Constant
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.memref import views
from prover.dialects.memref.building import FormulaBuilder
from prover.dialects.memref.formulas import Formula, Number, all_of, equal, from_affine, size_of, times, total
from prover.dialects.memref.layouts import row_major
from prover.dialects.tensor.reshapes import Dim
from prover.ir.ops import Op, Value
from prover.ir.types import INDEX, static_shape
from prover.semantics.memref.views import Slice, Transpose, View, expanded, require_sizes, reshaped, sliced

_MAX_TERMS = 32
# A monomial has each of its factors with its power.
_Monomial = frozenset[tuple[Number, int]]
_Sum = dict[_Monomial, int]


class Recovery:
    def __init__(self) -> None:
        self._known: dict[Value, _Sum] = {}

    def learn(self, op: Op, source: View | None = None) -> None:
        """Notes what an op gives, if that is a polynomial in earlier values. `source` is its memref operand."""
        numbers: Sequence[Number] = ()
        match op:
            case views.Metadata() if source:
                numbers = (source.offset, *source.sizes, *source.strides)
            case views.Dim() | Dim() if (dim := _number(self._sum(op.index))) in range(
                len(static_shape(op.source.type))
            ):
                assert isinstance(dim, int)
                numbers = [source.sizes[dim] if source else size_of(op.source, dim)]
            case Constant() if op.results[0].type == INDEX:
                numbers = op.elements
            case AffineApply() if len(op.map) == 1 and op.is_total:
                numbers = [from_affine(op.map[0], op.operands)]
            case Elementwise(kind="addi" | "muli") if op.results[0].type == INDEX:
                numbers = [(total if op.kind == "addi" else times)(*op.operands)]
        for result, number in zip(reversed(op.results), reversed(numbers), strict=False):
            self._known[result] = self._sum(number)

    def _sum(self, number: Number) -> _Sum:
        if isinstance(number, int):
            return {frozenset(): number} if number else {}
        if isinstance(number, Value) and number in self._known:
            return self._known[number]
        if isinstance(number, Formula) and number.operator in ("+", "*"):
            parts = list(map(self._sum, number.parts))
            if number.operator == "+" and sum(map(len, parts)) <= _MAX_TERMS:
                return reduce(_plus, parts)
            if number.operator == "*" and math.prod(map(len, parts)) <= _MAX_TERMS:
                return reduce(_times, parts)
        return {frozenset([(number, 1)]): 1}

    def recovered(self, op: views.Reinterpret, whole: View, out: FormulaBuilder) -> View | None:
        """`whole` is the view that the buffer was made with."""
        require_sizes(op.sizes, out)
        view = self._as_reshape(op, whole, out) or self._as_subview(op, whole, out)
        if view:
            pairs = zip((view.offset, *view.strides), (*op.offsets, *op.strides), strict=True)
            out.require(
                all_of(*(equal(*pair) for pair in pairs)), "it is a part of its source", (*op.offsets, *op.strides)
            )
        return view

    def _as_reshape(self, op: views.Reinterpret, whole: View, out: FormulaBuilder) -> View | None:
        old, new = ([whole.offset, *whole.strides, times(*whole.sizes)], [*op.offsets, *op.strides, times(*op.sizes)])
        dense = [[whole.offset, *row_major(sizes), old[-1]] for sizes in (whole.sizes, op.sizes)]
        if len(op.sizes) == len(whole.sizes) or [[*map(self._sum, numbers)] for numbers in (old, new)] != [
            [*map(self._sum, numbers)] for numbers in dense
        ]:
            return None
        out.require(all_of(*map(equal, [*old[:-1], new[-1]], dense[0])), "it is a reshape of its source")
        return reshaped(whole, op.sizes)

    def _as_subview(self, op: views.Reinterpret, whole: View, out: FormulaBuilder) -> View | None:
        steps = list(map(self._sum, whole.strides))
        if any(len(step) != 1 for step in steps):
            return None
        # The widest first, so that a term goes to the outermost dim whose stride divides it.
        dims = sorted(range(len(steps)), key=lambda dim: (whole.sizes[dim] == 1, _narrowness(steps[dim])))
        rest, offsets = self._sum(total(op.offsets[0], times(whole.offset, -1))), dict[int, Number]()
        for dim in dims:
            multiple, rest = _divided(rest, steps[dim])
            offsets[dim] = _number(multiple)
        # For each dim of the result, the dim of the buffer that it runs along, and by how much.
        along = []
        for stride in map(self._sum, op.strides):
            fitting = ((dim, *_divided(stride, steps[dim])) for dim in dims)
            along += [(dim, _number(multiple)) for dim, multiple, left in fitting if not left][:1]
        groups = [(dim, tuple(own)) for dim, own in groupby(range(len(along)), key=lambda at: along[at][0])]
        kept = sorted(dict(groups))
        if rest or len(along) != len(op.sizes) or len(kept) != len(groups):
            return None
        sizes = {dim: times(*(op.sizes[at] for at in own)) for dim, own in groups}
        if len(kept) < len(steps) and any(self._exceeds(size, whole.sizes[dim]) for dim, size in sizes.items()):
            return None
        strides = {dim: along[own[-1]][1] for dim, own in groups}
        starts, counts, skips = (
            tuple(entries.get(dim, 1) for dim in range(len(steps))) for entries in (offsets, sizes, strides)
        )
        view = sliced(whole, Slice(starts, counts, skips, tuple(kept)), out)
        order = tuple(kept.index(dim) for dim, _ in groups)
        if order != tuple(range(len(order))):
            view = view.stepped(Transpose(order), [view.sizes[at] for at in order], [view.strides[at] for at in order])
        return expanded(view, tuple(own for _, own in groups), op.sizes) if len(groups) < len(along) else view

    def _exceeds(self, size: Number, extent: Number) -> bool:
        """As the size of collapsed dims does that of the last of them."""
        if len(divisor := self._sum(extent)) != 1:
            return False
        multiple, rest = _divided(self._sum(size), divisor)
        is_static = isinstance(size, int) and isinstance(extent, int)
        return bool(multiple) and (_number(multiple) != 1 or (is_static and bool(rest))) and (is_static or not rest)


def _plus(a: _Sum, b: _Sum) -> _Sum:
    return {monomial: factor for monomial in a | b if (factor := a.get(monomial, 0) + b.get(monomial, 0))}


def _times(a: _Sum, b: _Sum) -> _Sum:
    pairs = product(a.items(), b.items())
    terms = ({frozenset((Counter(dict(m)) + Counter(dict(n))).items()): c * d} for (m, c), (n, d) in pairs)
    return reduce(_plus, terms, {})


def _narrowness(step: _Sum) -> tuple[int, int]:
    ((monomial, factor),) = step.items()
    return -sum(power for _, power in monomial), -abs(factor)


def _divided(dividend: _Sum, divisor: _Sum) -> tuple[_Sum, _Sum]:
    """The quotient and the remainder, for a divisor of one term."""
    ((by, scale),) = divisor.items()
    quotient, rest = {}, dict(dividend)
    for monomial, factor in dividend.items():
        powers, wanted = Counter(dict(monomial)), Counter(dict(by))
        count = factor // scale if factor % scale == 0 or (not monomial and factor > 0) else 0
        if count and powers >= wanted:
            quotient[frozenset((powers - wanted).items())] = count
            rest = _plus(rest, {monomial: -count * scale})
    return quotient, rest


def _number(terms: _Sum) -> Number:
    return total(*(times(c, *(factor for factor, power in m for _ in range(power))) for m, c in terms.items()))
