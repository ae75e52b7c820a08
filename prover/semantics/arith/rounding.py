"""Float functions as terms: NaNs, constant folding, and the operands that come out unchanged."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.functions import HasShortcuts, apply
from prover.algebra.intervals import signed_range
from prover.algebra.terms import Poly, Term
from prover.algebra.words import wrap
from prover.ir.floats import FloatFormat, Rounding
from prover.ir.types import ScalarType, to_signed

_ARITHMETIC: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": operator.truediv,
    "remf": lambda a, b: a - math.trunc(a / b) * b,
}
# Every math library gives these exactly. By function: the operand, and the result.
_EXACT_POINTS = {
    **dict.fromkeys(("exp", "exp2", "cos", "cosh", "erfc"), (0, 1)),
    **dict.fromkeys(("log", "log2", "log10", "acos", "acosh"), (1, 0)),
    **dict.fromkeys(("sin", "tan", "asin", "atan", "sinh", "tanh", "asinh", "atanh", "erf", "expm1", "log1p"), (0, 0)),
}
# These see the bits of a NaN operand. To all other float functions one NaN is as good as another.
SIGN_OPS = frozenset({"negf", "absf", "copysign"})


@dataclass(frozen=True)
class FloatOp(HasShortcuts):
    """What identifies a float function, besides its name. With `flags` it has no exact meaning."""

    operands: tuple[ScalarType, ...]
    result: ScalarType
    rounding: Rounding = "to_nearest_even"
    flags: tuple[str, ...] = ()
    # Set while the prover may still choose among the values that `flags` permit: the flags to read if it does not.
    fallback: tuple[str, ...] | None = None

    def __call__(self, op: str, *args: Poly) -> Poly:
        return apply(op, args, self, signed_range(self.result.width))

    def shortcut(self, op: str, args: Sequence[Poly]) -> Poly | None:
        typed = zip(args, self.operands, strict=False)
        plain = [unmerged(arg, type_.format) if type_.kind == "float" else arg for arg, type_ in typed]
        if plain and plain != list(args) and op not in SIGN_OPS:
            return self(op, *plain)
        if self.flags:
            return None
        if op == "merge_nans":
            return args[0] if is_nan(args[0], self.result.format) is logic.FALSE else None
        if (
            all(arg.constant is not None for arg in args)
            and (folded := self._fold(op, [arg.offset for arg in args])) is not None
        ):
            return Poly.of(folded)
        format_ = self.result.format if op in ("mulf", "divf") else None
        if format_ and (a := unnegated(args[0], format_)) and (b := unnegated(args[1], format_)):
            return self(op, a, b)
        inner = args[0].atom
        if op == "truncf" and inner and inner.op == "extf" and inner.data == FloatOp((self.result,), self.operands[0]):
            return merged(inner.poly(0), self.result)
        same = unchanged_operand(op, args, self.result, ignores_zero_sign=False)
        return None if same is None else merged(same, self.result)

    def _fold(self, op: str, bits: list[int]) -> int | None:
        """The common cases. The solver folds the rest."""
        if op == "from_integer":
            return self.result.format.encode(bits[0])
        source, negative = self.operands[0].format, [operand < 0 for operand in bits]
        if op in ("extf", "truncf") and source.magnitude(bits[0]) == source.infinity:
            return self.result.format.with_sign(self.result.format.infinity, negative[0])
        if op in _EXACT_POINTS and bits[0] == source.encode(_EXACT_POINTS[op][0]):
            return source.encode(_EXACT_POINTS[op][1])
        if op not in (*_ARITHMETIC, "extf", "truncf", "fptosi", "fptoui") or not all(map(source.is_finite, bits)):
            return None
        a, b = source.decode(bits[0]), source.decode(bits[-1])
        if op in ("fptosi", "fptoui"):
            return to_signed(math.trunc(a), self.result.width)
        if op in ("extf", "truncf"):
            return self.result.format.encode(a, self.rounding, negative[0])
        if op in ("divf", "remf") and b == 0:
            return None
        zero_signs = {"addf": all(negative), "subf": negative == [True, False], "remf": negative[0]}
        return source.encode(_ARITHMETIC[op](a, b), negative_zero=zero_signs.get(op, negative[0] != negative[1]))


def magnitude_at_least(bits: Poly, bound: int, format_: FloatFormat) -> Term:
    negative = logic.all_of(logic.less(bits, 0), logic.at_least(bits, bound - format_.sign_bit))
    return logic.any_of(logic.at_least(bits, bound), negative)


def is_nan(bits: Poly, format_: FloatFormat) -> Term:
    return magnitude_at_least(unmerged(bits, format_), format_.infinity + 1, format_)


def is_finite(bits: Poly, format_: FloatFormat) -> Term:
    return logic.negate(magnitude_at_least(bits, format_.infinity, format_))


def is_infinite(bits: Poly, format_: FloatFormat) -> Term:
    return logic.any_of(logic.equal(bits, format_.infinity), logic.equal(bits, format_.infinity - format_.sign_bit))


def is_zero(bits: Poly, format_: FloatFormat) -> Term:
    return logic.any_of(logic.zero(bits), logic.equal(bits, -format_.sign_bit))


def negated(bits: Poly, format_: FloatFormat, facts: Facts | None = None) -> Poly:
    return wrap(bits + format_.sign_bit, format_.width, facts)


def unnegated(bits: Poly, format_: FloatFormat) -> Poly | None:
    """The `x` of `-x`."""
    atom = bits.atom
    if atom and (atom.op, atom.data) == ("wrap", format_.width) and atom.poly(0).offset == -format_.sign_bit:
        return wrap(atom.poly(0) + format_.sign_bit, format_.width)
    return None


def merged(bits: Poly, type_: ScalarType) -> Poly:
    """The same number, but a NaN becomes the one that arithmetic gives."""
    return FloatOp((type_,), type_)("merge_nans", bits)


def unmerged(bits: Poly, format_: FloatFormat) -> Poly:
    """The same number, but perhaps another NaN. After a bitcast the format differs, and so does what a NaN is."""
    atom = bits.atom
    return atom.poly(0) if atom and atom.op == "merge_nans" and atom.data.result.format == format_ else bits


def unchanged_operand(op: str, args: Sequence[Poly], type_: ScalarType, ignores_zero_sign: bool) -> Poly | None:
    """The `x` of `x * 1`, `x / 1`, `x + -0` and `x - 0`."""
    if op not in ("addf", "subf", "mulf", "divf"):
        return None
    zeros = [0, -type_.format.sign_bit]
    neutral = (
        [type_.format.encode(1)] if op in ("mulf", "divf") else zeros if ignores_zero_sign else [zeros[op == "addf"]]
    )
    if args[1].constant in neutral:
        return args[0]
    return args[1] if op in ("addf", "mulf") and args[0].constant in neutral else None
