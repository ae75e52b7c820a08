"""Terms as SMT-LIB over integers. Sizes and offsets are exact; rounding, bitwise ops and folds are unknowns."""

from collections.abc import Hashable

from prover.algebra import words
from prover.algebra.functions import COMMUTATIVE, definition
from prover.algebra.intervals import ANY, HUGE, signed_range
from prover.algebra.terms import Node, Poly, Term, make
from prover.ir.floats import FloatFormat
from prover.semantics.arith.rounding import is_nan

_MAX_TABLE_ENTRIES = 512


def numeral(value: int | float) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def combine(operator: str, parts: list[str], neutral: str) -> str:
    return f"({operator} {' '.join(parts)})" if len(parts) > 1 else parts[0] if parts else neutral


def arithmetic_nan(format_: FloatFormat) -> Term:
    """The one NaN, of unknown bits, that stands for each NaN that arithmetic gives in a format."""
    return make("var", data=f"nan_e{format_.exponent_bits}m{format_.fraction_bits}", bounds=signed_range(format_.width))


class Encoding:
    """The declarations and definitions that the encoded terms need."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._names: dict[Hashable, str] = {}

    def condition(self, term: Term) -> str:
        if term.op in ("true", "false"):
            return term.op
        if term not in self._names:
            if term.op in ("and", "or", "not"):
                self._names[term] = self.define("Bool", f"({term.op} {' '.join(map(self.condition, term.parts))})")
            else:
                self._names[term] = self.leaf_condition(term)
        return self._names[term]

    def leaf_condition(self, term: Term) -> str:
        raise NotImplementedError

    def integer(self, poly: Poly) -> str:
        """An expression whose value in a model is that of `poly`."""
        raise NotImplementedError

    def node(self, node: Node) -> str:
        return self.integer(node) if isinstance(node, Poly) else self.condition(node)

    def define(self, sort: str, expression: str) -> str:
        name = f"t{len(self.lines)}"
        self.lines.append(f"(define-fun {name} () {sort} {expression})")
        return name

    def unknown(self, key: Hashable, label: str, sort: str, arguments: list[tuple[str, str]] | None = None) -> str:
        """Applies the unknown function that `key` names to arguments, each an expression and its sort."""
        arguments = arguments or []
        key = ("function", key, *(sort for _, sort in arguments))
        if key not in self._names:
            self._names[key] = f"{label}_{len(self.lines)}"
            self.lines.append(f"(declare-fun {self._names[key]} ({' '.join(sort for _, sort in arguments)}) {sort})")
        return f"({self._names[key]} {' '.join(text for text, _ in arguments)})" if arguments else self._names[key]

    def axiom(self, expression: str) -> None:
        """Must hold on every input, for some value of the unknown functions."""
        self.lines.append(f"(assert {expression})")


class IntegerEncoding(Encoding):
    def __init__(self, states_huge_bounds: bool) -> None:
        super().__init__()
        self._states_huge_bounds = states_huge_bounds

    def leaf_condition(self, term: Term) -> str:
        if term.op in (">=0", "=0"):
            return f"({term.op[:-1]} {self.integer(term.poly(0))} 0)"
        if term.op == "read.poison":
            return self._function(term, f"arg{term.data}_poison", "Bool")
        if term.op in ("carried.poison", "iterated.poison"):
            return self._function(term, term.op, "Bool")
        return self.unknown(term, term.data if term.op == "var" else term.op, "Bool")

    def integer(self, poly: Poly) -> str:
        products = [
            combine("*", [numeral(coefficient)] * (coefficient != 1) + [self._atom(atom) for atom in monomial], "1")
            for monomial, coefficient in poly.terms.items()
        ]
        return combine("+", products, "0")

    def _function(self, term: Term, label: str, sort: str = "Int", step: int = 1) -> str:
        arguments = [(self.node(arg), "Int") for arg in term.args[::step]]
        return self.unknown((term.op, term.data), label, sort, arguments)

    def _atom(self, atom: Term) -> str:
        if atom not in self._names:
            exact = self._exact(atom)
            self._names[atom] = self.define("Int", exact) if exact else self._constrained(atom)
        return self._names[atom]

    def _exact(self, atom: Term) -> str | None:
        if (plainer := definition(atom)) is not None:
            return self.integer(plainer)
        if atom.op == "ite":
            return f"(ite {' '.join(map(self.node, atom.args))})"
        if atom.op == "wrap":
            half = 1 << (atom.data - 1)
            return f"(- (mod (+ {self.integer(atom.poly(0))} {half}) {2 * half}) {half})"
        if atom.op == "quotient" and (atom.poly(1).constant or 0) > 0:
            return f"(div {' '.join(map(self.node, atom.args))})"
        if atom.op == "merge_nans":
            format_ = atom.data.result.format
            nan, bits = Poly.of(arithmetic_nan(format_)), words.wrap(atom.poly(0), format_.width)
            self.axiom(self.condition(is_nan(nan, format_)))
            return f"(ite {self.condition(is_nan(bits, format_))} {self.integer(nan)} {self.integer(bits)})"
        return None

    def _constrained(self, atom: Term) -> str:
        if atom.op in ("var", "fold.value"):
            name = self.unknown(atom, atom.data if atom.op == "var" else "fold", "Int")
        else:
            name = self.define("Int", self._function(atom, f"arg{atom.data}" if atom.op == "read" else atom.op))
        low, high = atom.bounds or ANY
        for bound, relation in ((low, ">="), (high, "<=")):
            if isinstance(bound, int) and (abs(bound) < HUGE or self._states_huge_bounds):
                self.axiom(f"({relation} {name} {numeral(bound)})")
        if atom.op == "quotient":
            dividend, divisor = map(self.node, atom.args)
            remainder = self.define("Int", f"(- {dividend} (* {divisor} {name}))")
            # Stated outright, the ranges would rule out every input with a divisor of 0.
            self.axiom(f"(ite (> {divisor} 0) (and (<= 0 {remainder}) (< {remainder} {divisor})) (= {name} 0))")
            self.axiom(f"(=> (>= {dividend} 0) (>= {name} 0))")
        elif atom.op == "table" and len(atom.data.entries) <= _MAX_TABLE_ENTRIES:
            offset = self.define("Int", self.node(atom.args[0]))
            for position, entry in enumerate(atom.data.entries):
                self.axiom(f"(=> (= {offset} {position}) (= {name} {numeral(entry)}))")
        elif atom.op in COMMUTATIVE or atom.op in words.BITWISE:
            self.axiom(f"(= {name} {self._function(atom, atom.op, step=-1)})")
        return name
