"""Which elementwise ops are modelled, under which kind, and what their predicates and flags are called."""

from typing import Any, Literal, get_args

# fmt: off
_SignedDivision = Literal["divsi", "remsi", "ceildivsi", "floordivsi"]
_Division = Literal[_SignedDivision, "divui", "remui", "ceildivui"]
_Arith = Literal[
    _Division, "addi", "subi", "muli", "andi", "ori", "xori", "shli", "shrsi", "shrui", "maxsi", "maxui", "minsi",
    "minui", "cmpi", "select", "addui_extended", "mulsi_extended", "mului_extended", "extsi", "extui", "trunci",
    "index_cast", "index_castui", "bitcast", "addf", "subf", "mulf", "divf", "remf", "negf", "maximumf", "minimumf",
    "maxnumf", "minnumf", "cmpf", "extf", "truncf", "sitofp", "uitofp", "fptosi", "fptoui",
]
# MLIR does not say how these round.
_InexactMath = Literal[
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "erf", "erfc", "exp", "exp2",
    "expm1", "fpowi", "log", "log10", "log1p", "log2", "powf", "rsqrt", "sin", "sincos", "sinh", "tan", "tanh",
]
_Math = Literal[
    _InexactMath, "absf", "absi", "ceil", "clampf", "copysign", "ctlz", "ctpop", "cttz", "floor", "fma", "ipowi",
    "isfinite", "isinf", "isnan", "isnormal", "round", "roundeven", "sqrt", "trunc",
]
# In the order of MLIR's enums.
_IntegerPredicate = Literal["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
_FloatPredicate = Literal[
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true",
]
# fmt: on

Kind = Literal[_Arith, _Math]
Predicate = Literal[_IntegerPredicate, _FloatPredicate, ""]

SIGNED_DIVISIONS = frozenset[Kind](get_args(_SignedDivision))
DIVISIONS = frozenset[Kind](get_args(_Division))
# Undefined for some operands.
PARTIAL = DIVISIONS | {"ipowi"}
INEXACT_MATH = frozenset[Kind](get_args(_InexactMath))
INTEGER_PREDICATES: tuple[Predicate, ...] = get_args(_IntegerPredicate)
FLOAT_PREDICATES: tuple[Predicate, ...] = get_args(_FloatPredicate)

_INDEX: dict[str, Any] = {
    name: name + "i"
    for name in "add sub mul and or xor shl shrs shru maxs maxu mins minu cmp "  # noqa: SIM905
    "divs divu rems remu ceildivs ceildivu floordivs".split()
} | {"casts": "index_cast", "castu": "index_castui"}

ELEMENTWISE_KINDS: dict[str, Kind] = {
    **{f"arith.{kind}": kind for kind in get_args(_Arith)},
    **{f"math.{kind}": kind for kind in get_args(_Math)},
    **{f"index.{name}": kind for name, kind in _INDEX.items()},
    "tensor.bitcast": "bitcast",
}

OVERFLOW_FLAGS = frozenset({"nsw", "nuw"})
# These fastmath flags permit another value; `nnan` and `ninf` make it poison instead.
RELAXING_FLAGS = frozenset({"reassoc", "nsz", "arcp", "contract", "afn"})
FASTMATH_FLAGS = RELAXING_FLAGS | {"nnan", "ninf"}
