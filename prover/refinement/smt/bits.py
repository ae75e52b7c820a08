"""Terms as SMT-LIB over bit-vectors and floats. Arithmetic is exact; reads and unbounded integers are unknowns."""

import re

from prover.algebra import words
from prover.algebra.functions import definition
from prover.algebra.intervals import ANY, Interval
from prover.algebra.terms import Poly, Term
from prover.ir.floats import FloatFormat
from prover.refinement.smt.integers import Encoding, arithmetic_nan, combine
from prover.semantics.arith.regrouping import Regrouping
from prover.semantics.arith.rounding import FloatOp, is_nan

_MAX_WIDTH = 8200
_MAX_TABLE_ENTRIES = 256
_MODES = {"to_nearest_even": "RNE", "downward": "RTN", "upward": "RTP", "toward_zero": "RTZ", "to_nearest_away": "RNA"}
_FLOAT_FUNCTIONS = {
    "addf": "fp.add RNE",
    "subf": "fp.sub RNE",
    "mulf": "fp.mul RNE",
    "divf": "fp.div RNE",
    "fma": "fp.fma RNE",
    "sqrt": "fp.sqrt RNE",
    "ceil": "fp.roundToIntegral RTP",
    "floor": "fp.roundToIntegral RTN",
    "trunc": "fp.roundToIntegral RTZ",
    "round": "fp.roundToIntegral RNA",
    "roundeven": "fp.roundToIntegral RNE",
}
_FLOAT_AND_BITS = re.compile(
    r"(\(define-fun (\w+) \(\) \(_ FloatingPoint (\d+ \d+)\) .*\n)"
    r"\(define-fun (\w+) \(\) (\(_ BitVec \d+\)) \(fp\.to_ieee_bv \2\)\)"
)


def in_standard_form(script: str) -> str:
    """Only z3 has `fp.to_ieee_bv`, and it is twice as quick with that as with the standard way to get at the bits."""
    return _FLOAT_AND_BITS.sub(r"\1(declare-fun \4 () \5)\n(assert (= ((_ to_fp \3) \4) \2))", script)


def _width(*spans: Interval) -> int | None:
    """Enough bits to hold all of them as signed numbers."""
    ends = [end for span in spans for end in span]
    widths = [(end if end >= 0 else ~end).bit_length() + 1 for end in ends if isinstance(end, int)]
    return max(widths) if len(widths) == len(ends) and max(widths) <= _MAX_WIDTH else None


def _sort(width: int) -> str:
    return f"(_ BitVec {width})"


def _literal(value: int, width: int) -> str:
    return f"(_ bv{value % (1 << width)} {width})"


def _to_float(format_: FloatFormat) -> str:
    return f"(_ to_fp {format_.exponent_bits} {format_.fraction_bits + 1})"


class BitEncoding(Encoding):
    def __init__(self) -> None:
        super().__init__()
        self._floats: dict[tuple[Term | None, FloatFormat], str] = {}

    def leaf_condition(self, term: Term) -> str:
        if term.op in (">=0", "=0"):
            added = Poly({monomial: c for monomial, c in term.poly(0).terms.items() if c > 0})
            taken = added - term.poly(0)
            if width := _width(added.interval(), taken.interval()):
                return f"({'=' if term.op == '=0' else 'bvsge'} {self.bits(added, width)} {self.bits(taken, width)})"
        return self.unknown(term, "condition", "Bool")

    def integer(self, poly: Poly) -> str:
        return self.bits(poly, _width(poly.interval()) or 64)

    def bits(self, poly: Poly, width: int) -> str:
        """The low `width` bits."""
        products = []
        for monomial, coefficient in poly.terms.items():
            factors = [self._resized(atom, width) for atom in monomial]
            products.append(
                combine("bvmul", [_literal(coefficient, width)] * (coefficient != 1) + factors, _literal(1, width))
            )
        return combine("bvadd", products, _literal(0, width))

    def _resized(self, atom: Term, width: int) -> str:
        own = _width(atom.bounds or ANY)
        if own is None:
            return self.unknown((atom, width), "unbounded", _sort(width))
        if atom not in self._names:
            self._names[atom] = self.define(_sort(own), self._atom(atom, own))
        return _resize(self._names[atom], own, width)

    def _atom(self, atom: Term, width: int) -> str:
        if (plainer := definition(atom)) is not None:
            return self.bits(plainer, width)
        if isinstance(atom.data, Regrouping):
            arguments = [(self.bits(operand, width), _sort(width)) for operand in atom.polys]
            return self.unknown((atom.op, atom.data), atom.op, _sort(width), arguments)
        if atom.op == "ite":
            then, otherwise = self.bits(atom.poly(1), width), self.bits(atom.poly(2), width)
            return f"(ite {self.condition(atom.term(0))} {then} {otherwise})"
        if atom.op == "wrap":
            return self.bits(atom.poly(0), width)
        if atom.op in words.BITWISE:
            return f"({atom.op} {self.bits(atom.poly(0), width)} {self.bits(atom.poly(1), width)})"
        if atom.op in ("ctlz", "cttz", "ctpop"):
            return self._count(atom, width)
        if isinstance(atom.data, FloatOp) and not atom.data.flags and (exact := self._float_op(atom, atom.data)):
            return exact
        operands = atom.polys
        wide = _width((0, _MAX_TABLE_ENTRIES), *(operand.interval() for operand in operands))
        if atom.op == "quotient" and wide:
            return _resize(self._quotient(operands[0], operands[1], wide + 1), wide + 1, width)
        if atom.op == "table" and wide and len(atom.data.entries) <= _MAX_TABLE_ENTRIES:
            offset, chosen = (
                self.define(_sort(wide), self.bits(operands[0], wide)),
                _literal(atom.data.entries[0], width),
            )
            for position, entry in enumerate(atom.data.entries):
                chosen = f"(ite (= {offset} {_literal(position, wide)}) {_literal(entry, width)} {chosen})"
            return chosen
        if isinstance(atom.data, FloatOp) and atom.data.operands:
            operand_width = max(type_.width for type_ in atom.data.operands)
            arguments = [(self.bits(operand, operand_width), _sort(operand_width)) for operand in operands]
            return self.unknown((atom.op, atom.data), atom.op, _sort(width), arguments)
        name, (low, high) = (
            self.unknown(atom, atom.data if atom.op == "var" else atom.op, _sort(width)),
            atom.bounds or ANY,
        )
        self.axiom(f"(and (bvsle {_literal(int(low), width)} {name}) (bvsle {name} {_literal(int(high), width)}))")
        return name

    def _quotient(self, dividend: Poly, divisor: Poly, width: int) -> str:
        n, d, zero = self.bits(dividend, width), self.bits(divisor, width), _literal(0, width)
        if (divisor.constant or 0) > 0 and divisor.offset.bit_count() == 1:
            return f"(bvashr {n} {_literal(divisor.offset.bit_length() - 1, width)})"
        # For negative n, floor(n / d) is ~(~n / d).
        floored = f"(ite (bvslt {n} {zero}) (bvnot (bvudiv (bvnot {n}) {d})) (bvudiv {n} {d}))"
        return f"(ite (bvsle {d} {zero}) {zero} {floored})"

    def _count(self, atom: Term, width: int) -> str:
        word = self.define(_sort(atom.data), self.bits(atom.poly(0), atom.data))
        is_set = [f"(= ((_ extract {bit} {bit}) {word}) #b1)" for bit in range(atom.data)]
        if atom.op == "ctpop":
            return combine("bvadd", [f"(ite {bit} {_literal(1, width)} {_literal(0, width)})" for bit in is_set], "")
        count = _literal(atom.data, width)
        for skipped, bit in reversed(list(enumerate(is_set if atom.op == "cttz" else is_set[::-1]))):
            count = f"(ite {bit} {_literal(skipped, width)} {count})"
        return count

    def _float(self, poly: Poly, format_: FloatFormat) -> str:
        bits = self.bits(poly, format_.width)
        return self._floats.get((poly.atom, format_)) or f"({_to_float(format_)} {bits})"

    def _float_op(self, atom: Term, op: FloatOp) -> str | None:
        formats = [type_.format for type_ in (*op.operands, op.result) if type_.kind == "float"]
        if any(format_.exponent_bits > format_.fraction_bits + 1 for format_ in formats):
            # z3 refuses to compute in such a format, f8E5M2 for one.
            return None
        if atom.op == "from_integer":
            width = _width(atom.poly(0).interval())
            value = width and f"({_to_float(op.result.format)} RNE {self.bits(atom.poly(0), width + 1)})"
            return self._rounded(atom, value, op.result.format) if value else None
        if atom.op not in (*_FLOAT_FUNCTIONS, "merge_nans", "extf", "truncf", "fptosi", "fptoui"):
            return None
        operands = " ".join(self._float(atom.poly(at), type_.format) for at, type_ in enumerate(op.operands))
        if atom.op in ("fptosi", "fptoui"):
            return f"((_ fp.to_{atom.op[4]}bv {op.result.width}) RTZ {operands})"
        function = _FLOAT_FUNCTIONS.get(atom.op, f"{_to_float(op.result.format)} {_MODES[op.rounding]}")
        return self._rounded(
            atom, operands if atom.op == "merge_nans" else f"({function} {operands})", op.result.format
        )

    def _rounded(self, atom: Term, value: str, format_: FloatFormat) -> str:
        name = self.define(f"(_ FloatingPoint {format_.exponent_bits} {format_.fraction_bits + 1})", value)
        bits = self.define(_sort(format_.width), f"(fp.to_ieee_bv {name})")
        self._floats[atom, format_] = name
        nan = Poly.of(arithmetic_nan(format_))
        self.axiom(self.condition(is_nan(nan, format_)))
        return f"(ite (fp.isNaN {name}) {self.bits(nan, format_.width)} {bits})"


def _resize(expression: str, own: int, width: int) -> str:
    if own == width:
        return expression
    return (
        f"((_ sign_extend {width - own}) {expression})" if own < width else f"((_ extract {width - 1} 0) {expression})"
    )
