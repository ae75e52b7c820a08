"""Float arithmetic on bit patterns. Signs and order are integer facts; whatever rounds is left to the solver."""

from dataclasses import replace

from prover.algebra import logic, words
from prover.algebra.facts import Facts
from prover.algebra.functions import apply
from prover.algebra.logic import FALSE, TRUE
from prover.algebra.terms import Poly, Term
from prover.dialects.arith import kinds as arith_kinds
from prover.dialects.arith.elementwise import Elementwise
from prover.ir.floats import FloatFormat
from prover.ir.types import ScalarType, element_type
from prover.semantics.arith.integers import unsigned
from prover.semantics.arith.rounding import FloatOp, is_nan, magnitude_at_least, merged, unchanged_operand, unmerged
from prover.semantics.frame import Frame
from prover.semantics.values import Element, as_boolean


def _is_finite(bits: Poly, format_: FloatFormat) -> Term:
    return logic.negate(magnitude_at_least(bits, format_.infinity, format_))


def _is_infinite(bits: Poly, format_: FloatFormat) -> Term:
    return logic.any_of(logic.equal(bits, format_.infinity), logic.equal(bits, format_.infinity - format_.sign_bit))


def _rank(bits: Poly, format_: FloatFormat, zeros_differ: bool = False) -> Poly:
    """An integer that is ordered as the floats are."""
    return logic.ite(logic.nonnegative(bits), bits, -bits - format_.sign_bit - zeros_differ)


def _absolute(bits: Poly, format_: FloatFormat, facts: Facts) -> Poly:
    return logic.ite(logic.nonnegative(bits), bits, _negated(bits, format_, facts))


def _negated(bits: Poly, format_: FloatFormat, facts: Facts) -> Poly:
    return words.wrap(bits + format_.sign_bit, format_.width, facts)


def _compare(predicate: str, a: Poly, b: Poly, format_: FloatFormat) -> Term:
    unordered = logic.any_of(is_nan(a, format_), is_nan(b, format_))
    constant = {"false": FALSE, "true": TRUE, "uno": unordered, "ord": logic.negate(unordered)}
    if predicate in constant:
        return constant[predicate]
    a, b = _rank(a, format_), _rank(b, format_)
    relation = {
        "eq": logic.equal(a, b),
        "ne": logic.negate(logic.equal(a, b)),
        "lt": logic.less(a, b),
        "le": logic.at_least(b, a),
        "gt": logic.less(b, a),
        "ge": logic.at_least(a, b),
    }[predicate[1:]]
    return logic.any_of(unordered, relation) if predicate[0] == "u" else logic.all_of(logic.negate(unordered), relation)


def _extreme(kind: str, a: Poly, b: Poly, type_: ScalarType) -> Poly:
    format_ = type_.format
    a, b = sorted((a, b), key=Poly.sort_key)
    a_is_less = logic.less(_rank(a, format_, zeros_differ=True), _rank(b, format_, zeros_differ=True))
    value = logic.ite(a_is_less, a, b) if kind.startswith("min") else logic.ite(a_is_less, b, a)
    if kind.endswith("numf"):
        # Between +0 and -0 either may be chosen; both sides of a rewrite choose alike.
        tie = logic.all_of(logic.zero(_rank(a, format_)), logic.equal(a + b, -format_.sign_bit))
        choice = apply(f"{kind}.zero_sign", [], type_, (0, 1)) * -format_.sign_bit
        value = logic.ite(is_nan(a, format_), b, logic.ite(is_nan(b, format_), a, logic.ite(tie, choice, value)))
    else:
        value = logic.ite(is_nan(a, format_), a, logic.ite(is_nan(b, format_), b, value))
    return merged(value, type_)


def _to_integer(op: Elementwise, a: Poly, source: ScalarType, target: ScalarType) -> Element:
    format_ = source.format
    low, high = (target.lowest, target.highest) if op.kind == "fptosi" else (0, (1 << target.width) - 1)
    # The nearest floats that truncate to something out of range.
    below, above = (
        _rank(Poly.of(format_.encode(*end)), format_) for end in ((low - 1, "downward"), (high + 1, "upward"))
    )
    fits = logic.all_of(logic.less(below, _rank(a, format_)), logic.less(_rank(a, format_), above))
    return Element(FloatOp((source,), target)(op.kind, a), logic.negate(fits))


def _rounded(op: Elementwise, args: list[Poly], flags: frozenset[str], frame: Frame) -> list[Poly]:
    result = element_type(op.results[0].type)
    if frame.reading.takes_identities and (same := unchanged_operand(op.kind, args, result, "nsz" in op.flags)):
        return [merged(same, result)]
    types = tuple(element_type(operand.type) for operand in op.operands)
    if frame.reading.reassociates and op.kind in ("addf", "mulf") and "reassoc" in op.flags:
        permitted = tuple(sorted(op.flags & arith_kinds.RELAXING_FLAGS))
        return [FloatOp(types, result, flags=permitted)(f"{op.kind}.reassoc", *args)]
    function = FloatOp(types, result, op.rounding, tuple(sorted(flags)))
    return [function(name, *args) for name in (("sin", "cos") if op.kind == "sincos" else (op.kind,))]


def _exact(op: Elementwise, bits: list[Poly], first: Element, facts: Facts) -> Element | None:
    """The ops that do not round. Those that only touch the sign keep a NaN's bits, and so its `any_nan`."""
    type_ = element_type(op.operands[0].type)
    format_ = type_.format
    a, *others = (unmerged(operand, format_) for operand in bits)
    match op.kind:
        case "negf":
            return Element(_negated(bits[0], format_, facts), FALSE, first.any_nan, first.nan_is_signed)
        case "absf":
            return Element(_absolute(bits[0], format_, facts), FALSE, first.any_nan, TRUE)
        case "copysign":
            size = _absolute(bits[0], format_, facts)
            return Element(
                logic.ite(logic.nonnegative(bits[1]), size, size - format_.sign_bit), FALSE, first.any_nan, TRUE
            )
        case "minimumf" | "maximumf" | "minnumf" | "maxnumf":
            return Element(_extreme(op.kind, a, others[0], type_), any_nan=TRUE)
        case "clampf":
            capped = unmerged(_extreme("minimumf", a, others[1], type_), format_)
            return Element(
                _extreme("maximumf", capped, others[0], type_), _compare("ogt", others[0], others[1], format_), TRUE
            )
        case "fptosi" | "fptoui":
            return _to_integer(op, a, type_, element_type(op.results[0].type))
        case "cmpf":
            answer = _compare(op.predicate, a, others[0], format_)
        case "isnan":
            answer = is_nan(a, format_)
        case "isinf":
            answer = _is_infinite(a, format_)
        case "isfinite":
            answer = _is_finite(a, format_)
        case "isnormal":
            answer = logic.all_of(_is_finite(a, format_), magnitude_at_least(a, 1 << format_.fraction_bits, format_))
        case _:
            return None
    return Element(as_boolean(answer))


def _from_integer(op: Elementwise, a: Poly, facts: Facts) -> Element:
    value = unsigned(a, element_type(op.operands[0].type).width, facts) if op.kind == "uitofp" else a
    result = element_type(op.results[0].type)
    negative = logic.less(a, 0) if "nneg" in op.flags else FALSE
    return Element(FloatOp((), result)("from_integer", value), negative)


def float_op(op: Elementwise, operands: list[Element], frame: Frame) -> list[Element]:
    bits = [frame.facts.normal(operand.value) for operand in operands]
    if op.kind in ("sitofp", "uitofp"):
        return [_from_integer(op, bits[0], frame.facts)]
    types = [element_type(value.type) for value in (*op.operands, *op.results)]
    flags = op.flags & arith_kinds.RELAXING_FLAGS
    flags = frame.reading.flags.get((op.kind, flags), flags)
    exact = _exact(op, bits, operands[0], frame.facts)
    # Of the flags, only `nsz` can change a float that is not rounded.
    if exact is not None and ("nsz" not in flags or types[-1].kind != "float"):
        results = [exact]
    else:
        values = _rounded(op, bits, flags, frame)
        results = [replace(exact, value=value) if exact else Element(value, any_nan=TRUE) for value in values]
    values = [*bits, *(result.value for result in results)]
    floats = [(value, type_.format) for value, type_ in zip(values, types, strict=True) if type_.kind == "float"]
    broken = [
        test(*number)
        for flag, test in (("nnan", is_nan), ("ninf", _is_infinite))
        if flag in op.flags
        for number in floats
    ]
    return [replace(result, poison=logic.any_of(result.poison, *broken)) for result in results]
