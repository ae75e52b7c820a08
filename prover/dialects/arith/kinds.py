"""Which elementwise ops are modelled, under which kind, and what their predicates and flags are called."""

SIGNED_DIVISIONS = frozenset({"divsi", "remsi", "ceildivsi", "floordivsi"})
DIVISIONS = SIGNED_DIVISIONS | {"divui", "remui", "ceildivui"}
# Undefined for some operands.
PARTIAL = DIVISIONS | {"ipowi"}

# MLIR does not say how these round.
INEXACT_MATH = frozenset(
    "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp2 expm1 fpowi log log10 log1p log2 powf "  # noqa: SIM905
    "rsqrt sin sincos sinh tan tanh".split()
)

_ARITH = DIVISIONS | set(
    "addi subi muli andi ori xori shli shrsi shrui maxsi maxui minsi minui cmpi select addui_extended "  # noqa: SIM905
    "mulsi_extended mului_extended extsi extui trunci index_cast index_castui bitcast addf subf mulf divf remf negf "
    "maximumf minimumf maxnumf minnumf cmpf extf truncf sitofp uitofp fptosi fptoui".split()
)
_MATH = INEXACT_MATH | set(
    "absf absi ceil clampf copysign ctlz ctpop cttz floor fma ipowi isfinite isinf isnan isnormal round roundeven "  # noqa: SIM905
    "sqrt trunc".split()
)
_INDEX = {
    name: name + "i"
    for name in "add sub mul and or xor shl shrs shru maxs maxu mins minu cmp "  # noqa: SIM905
    "divs divu rems remu ceildivs ceildivu floordivs".split()
} | {"casts": "index_cast", "castu": "index_castui"}

ELEMENTWISE_KINDS = (
    {f"arith.{kind}": kind for kind in _ARITH}
    | {f"math.{kind}": kind for kind in _MATH}
    | {f"index.{name}": kind for name, kind in _INDEX.items()}
    | {"tensor.bitcast": "bitcast"}
)

# In the order of MLIR's enums.
INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
)

OVERFLOW_FLAGS = frozenset({"nsw", "nuw"})
# These fastmath flags permit another value; `nnan` and `ninf` make it undetermined instead.
RELAXING_FLAGS = frozenset({"reassoc", "nsz", "arcp", "contract", "afn"})
FASTMATH_FLAGS = RELAXING_FLAGS | {"nnan", "ninf"}
