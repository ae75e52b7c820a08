"""The element types that an elementwise op takes and gives, for drawing one."""

from itertools import product

from prover.dialects.arith.kinds import ELEMENTWISE_KINDS, INEXACT_MATH
from prover.ir.types import BOOL, INDEX, ScalarType, scalar_type

Signature = tuple[tuple[ScalarType, ...], tuple[ScalarType, ...]]

_INTEGERS = tuple(map(scalar_type, ("i32", "i8", "i1", "i64")))
_FLOATS = tuple(map(scalar_type, ("f32", "f16", "f64")))
_ON_INTEGERS = {"absi", "ctlz", "ctpop", "cttz", "ipowi"}
_OPERAND_COUNTS = {"negf": 1, "atan2": 2, "copysign": 2, "ipowi": 2, "powf": 2, "clampf": 3, "fma": 3}


def _conversions(kind: str) -> list[tuple[ScalarType, ScalarType]]:
    if kind.startswith(("ext", "trunc")) and kind != "trunc":
        pairs = product(_FLOATS if kind.endswith("f") else _INTEGERS, repeat=2)
        return [(a, b) for a, b in pairs if (a.width < b.width if kind.startswith("ext") else a.width > b.width)]
    if kind.startswith("index_cast"):
        return [*product(_INTEGERS, [INDEX]), *product([INDEX], _INTEGERS)]
    if kind == "bitcast":
        return [(a, b) for a, b in product((*_FLOATS, *_INTEGERS), repeat=2) if a.width == b.width]
    if kind.endswith("tofp"):
        return list(product(_INTEGERS, _FLOATS))
    return list(product(_FLOATS, _INTEGERS)) if kind.startswith("fpto") else []


def signatures(name: str) -> list[Signature]:
    kind, dialect = ELEMENTWISE_KINDS[name], name.partition(".")[0]
    if conversions := _conversions(kind):
        return [((source,), (result,)) for source, result in conversions]
    if kind == "select":
        return [((BOOL, type_, type_), (type_,)) for type_ in (*_FLOATS, *_INTEGERS, INDEX)]
    if kind == "fpowi":
        return [((base, power), (base,)) for base, power in product(_FLOATS, _INTEGERS)]
    is_float = kind not in _ON_INTEGERS and (dialect == "math" or kind in INEXACT_MATH or kind.endswith("f"))
    types = (INDEX,) if dialect == "index" else _FLOATS if is_float else (*_INTEGERS, *[INDEX] * (dialect == "arith"))
    count = _OPERAND_COUNTS.get(kind, 1 if dialect == "math" else 2)

    def results(type_: ScalarType) -> tuple[ScalarType, ...]:
        if kind.startswith(("cmp", "is")):
            return (BOOL,)
        return (type_, BOOL) if kind == "addui_extended" else (type_,) * (1 + kind.endswith(("_extended", "sincos")))

    return [((type_,) * count, results(type_)) for type_ in types]
