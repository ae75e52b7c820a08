"""Float arithmetic on bit patterns. Signs and order are integer facts; whatever rounds is left to the solver."""

from dataclasses import replace

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.logic import FALSE, TRUE
from prover.algebra.terms import Poly, Term
from prover.dialects.arith import kinds as arith_kinds
from prover.dialects.arith.elementwise import Elementwise
from prover.ir.floats import FloatFormat
from prover.ir.types import ScalarType, element_type
from prover.semantics.arith import extremes, regrouping
from prover.semantics.arith.extremes import Extreme, rank
from prover.semantics.arith.integers import unsigned
from prover.semantics.arith.regrouping import Regrouping
from prover.semantics.arith.rounding import (
    SIGN_OPS,
    FloatOp,
    is_finite,
    is_infinite,
    is_nan,
    is_zero,
    magnitude_at_least,
    merged,
    negated,
    unchanged_operand,
    unmerged,
)
from prover.semantics.frame import Frame
from prover.semantics.reading import EVEN_IF_EMPTY, Reading
from prover.semantics.values import Element, as_boolean


def _absolute(bits: Poly, format_: FloatFormat, facts: Facts) -> Poly:
    return logic.ite(logic.nonnegative(bits), bits, negated(bits, format_, facts))


def _compare(predicate: str, a: Poly, b: Poly, format_: FloatFormat) -> Term:
    unordered = logic.any_of(is_nan(a, format_), is_nan(b, format_))
    constant = {"false": FALSE, "true": TRUE, "uno": unordered, "ord": logic.negate(unordered)}
    if predicate in constant:
        return constant[predicate]
    a, b = rank(a, format_), rank(b, format_)
    relation = {
        "eq": logic.equal(a, b),
        "ne": logic.negate(logic.equal(a, b)),
        "lt": logic.less(a, b),
        "le": logic.at_least(b, a),
        "gt": logic.less(b, a),
        "ge": logic.at_least(a, b),
    }[predicate[1:]]
    return logic.any_of(unordered, relation) if predicate[0] == "u" else logic.all_of(logic.negate(unordered), relation)


def _extreme(kind: str, a: Poly, b: Poly, type_: ScalarType, reading: Reading) -> Poly:
    extreme = Extreme(kind, type_, reading.assumes_reassoc)
    if reading.zero_tie is None or not kind.endswith("numf"):
        return extreme(a, b)
    ordered = Poly.of(-type_.format.sign_bit if kind == "minnumf" else 0)
    return merged(extreme.of_two(a, b, {"first": a, "second": b, "ordered": ordered}[reading.zero_tie]), type_)


def _to_integer(op: Elementwise, a: Poly, source: ScalarType, target: ScalarType) -> Element:
    format_ = source.format
    low, high = (target.lowest, target.highest) if op.kind == "fptosi" else (0, (1 << target.width) - 1)
    # The nearest floats that truncate to something out of range.
    below, above = (
        rank(Poly.of(format_.encode(*end)), format_) for end in ((low - 1, "downward"), (high + 1, "upward"))
    )
    fits = logic.all_of(logic.less(below, rank(a, format_)), logic.less(rank(a, format_), above))
    return Element(FloatOp((source,), target)(op.kind, a), logic.negate(fits))


def _identity(op: Elementwise, args: list[Poly], type_: ScalarType, reading: Reading) -> Poly | None:
    """A simpler value that the op's flags permit."""
    if "nsz" in op.flags and op.kind in ("mulf", "subf", "divf"):
        zeros = [arg for arg in args if is_zero(arg, type_.format) is TRUE]
        if op.kind == "subf" and args[0] in zeros and not reading.leaves_choices_open:
            return negated(args[1], type_.format)
        # Unless the result is a zero it is a NaN, and so poison.
        if zeros and "nnan" in op.flags and (op.kind == "mulf" or (op.kind == "divf" and args[0] in zeros)):
            return zeros[0]
    return unchanged_operand(op.kind, args, type_, "nsz" in op.flags)


def _rounded(op: Elementwise, args: list[Poly], flags: frozenset[str], reading: Reading) -> list[Poly]:
    result = element_type(op.results[0].type)
    if reading.takes_identities and (same := _identity(op, args, result, reading)):
        return [merged(same, result)]
    if reading.assumes_reassoc and op.kind in regrouping.KINDS:
        unrounded = Regrouping(result)
        return [unrounded.with_constants_folded(unrounded.arithmetic(op.kind, args))]
    types = tuple(element_type(operand.type) for operand in op.operands)
    function = FloatOp(types, result, op.rounding, tuple(sorted(flags)))
    if reading.leaves_choices_open and (permitted := op.flags & arith_kinds.RELAXING_FLAGS):
        permitted |= {EVEN_IF_EMPTY} if reading.regroups_empty_sums else set()
        function = replace(function, flags=tuple(sorted(permitted)), fallback=function.flags)
    return [function(name, *args) for name in (("sin", "cos") if op.kind == "sincos" else (op.kind,))]


def _exact(op: Elementwise, bits: list[Poly], first: Element, frame: Frame) -> Element | None:
    """The ops that do not round. Those that only touch the sign keep a NaN's bits, and so its `any_nan`."""
    type_ = element_type(op.operands[0].type)
    format_, facts, reading = type_.format, frame.facts, frame.reading
    a, *others = (unmerged(operand, format_) for operand in bits)
    match op.kind:
        case "negf":
            return Element(negated(bits[0], format_, facts), FALSE, first.any_nan, first.nan_is_signed)
        case "absf":
            return Element(_absolute(bits[0], format_, facts), FALSE, first.any_nan, TRUE)
        case "copysign":
            size = _absolute(bits[0], format_, facts)
            return Element(
                logic.ite(logic.nonnegative(bits[1]), size, size - format_.sign_bit), FALSE, first.any_nan, TRUE
            )
        case "minimumf" | "maximumf" | "minnumf" | "maxnumf":
            return Element(_extreme(op.kind, a, others[0], type_, reading), any_nan=TRUE)
        case "clampf":
            capped = _extreme("minimumf", a, others[1], type_, reading)
            clamped = _extreme("maximumf", capped, others[0], type_, reading)
            return Element(clamped, _compare("ogt", others[0], others[1], format_), TRUE)
        case "fptosi" | "fptoui":
            return _to_integer(op, a, type_, element_type(op.results[0].type))
        case "cmpf":
            answer = _compare(op.predicate, a, others[0], format_)
        case "isnan":
            answer = is_nan(a, format_)
        case "isinf":
            answer = is_infinite(a, format_)
        case "isfinite":
            answer = is_finite(a, format_)
        case "isnormal":
            answer = logic.all_of(is_finite(a, format_), magnitude_at_least(a, 1 << format_.fraction_bits, format_))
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
    numbers = bits
    if frame.reading.assumes_reassoc:
        flags -= {"nsz"}
        if op.kind not in SIGN_OPS:
            typed = zip(bits, types, strict=False)
            numbers = [Regrouping(type_).number(value) if type_.kind == "float" else value for value, type_ in typed]
    exact = _exact(op, numbers, operands[0], frame)
    # Of the flags, only `nsz` can change a float that is not rounded.
    if exact is not None and ("nsz" not in flags or types[-1].kind != "float"):
        results = [exact]
    else:
        values = _rounded(op, numbers, flags, frame.reading)
        results = [replace(exact, value=value) if exact else Element(value, any_nan=TRUE) for value in values]
    # A minimum or maximum is one of its operands.
    values = [*bits, *(result.value for result in results if op.kind not in extremes.KINDS)]
    floats = [(value, type_.format) for value, type_ in zip(values, types, strict=False) if type_.kind == "float"]
    broken = [
        test(*number)
        for flag, test in (("nnan", is_nan), ("ninf", is_infinite))
        if flag in op.flags
        for number in floats
    ]
    return [replace(result, poison=logic.any_of(result.poison, *broken)) for result in results]
