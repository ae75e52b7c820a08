"""The term language: integer polynomials over atoms, and conditions.

Every element, whatever its type, is an integer: `index` as it is, everything else as its bits in two's complement.
Every term has one meaning on every input, whatever was known when it was built. Terms are interned, so `is` compares.
"""

import itertools
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

from prover.algebra import intervals
from prover.algebra.intervals import Interval

_MAX_PRODUCT_TERMS = 100_000
_MAX_DEGREE = 1000


class LimitError(Exception):
    """The work passed a limit; the message says which."""


class Term:
    """An integer atom if it has `bounds`, which hold on every input. Otherwise a condition or a fold."""

    __slots__ = ("_subjects", "args", "bounds", "data", "height", "op", "serial", "variables")

    def __init__(self, op: str, args: tuple["Node", ...], data: Any, bounds: Interval | None) -> None:
        self.op = op
        self.args = args
        self.data = data
        self.bounds = bounds
        self.serial = next(_serials)
        self.variables: frozenset[Term] = frozenset((self,)) if op == "var" else _variables_of(args)
        # How deeply folds nest inside. Those in the template of a loop count, or they would capture its arguments.
        self.height: int = max([getattr(data, "height", 0), *map(_height, args)])
        self._subjects: frozenset[Term] | None = None

    @property
    def subjects(self) -> frozenset["Term"]:
        """The atoms and flags that this is about. A read is about its value, and not about its offset."""
        if self._subjects is None:
            inner = [part for arg in self.args for part in (arg.atoms if isinstance(arg, Poly) else [arg])]
            is_open = self.op in ("and", "or", "not", ">=0", "=0", "quotient")
            self._subjects = frozenset((self,)).union(*(part.subjects for part in inner if is_open))
        return self._subjects

    def poly(self, position: int) -> "Poly":
        arg = self.args[position]
        assert isinstance(arg, Poly)
        return arg

    def term(self, position: int) -> "Term":
        arg = self.args[position]
        assert isinstance(arg, Term)
        return arg

    @property
    def polys(self) -> list["Poly"]:
        return [arg for arg in self.args if isinstance(arg, Poly)]

    @property
    def parts(self) -> list["Term"]:
        return [arg for arg in self.args if isinstance(arg, Term)]

    def __repr__(self) -> str:
        if self.op == "var":
            return f"{self.data}.{self.serial}"
        return f"{self.op}{'' if self.data is None else [self.data]}{list(self.args)}"


Monomial = tuple[Term, ...]  # Oldest atom first; a power repeats its atom.
by_age = attrgetter("serial")
_height, _variables = attrgetter("height"), attrgetter("variables")


def _variables_of(nodes: Sequence["Node"]) -> frozenset[Term]:
    return nodes[0].variables if len(nodes) == 1 else frozenset().union(*map(_variables, nodes))


def monomial_order(monomial: Monomial) -> list[int]:
    """Lexicographic, with newer atoms weighing more."""
    return [atom.serial for atom in reversed(monomial)]


def monomial_quotient(monomial: Monomial, divisor: Monomial) -> Monomial | None:
    rest = list(monomial)
    for atom in divisor:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


class Poly:
    """A polynomial in normal form: equal polynomials compare equal."""

    __slots__ = ("_atoms", "_hash", "_variables", "terms")

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = terms
        self._hash: int | None = None
        self._atoms: list[Term] | None = None
        self._variables: frozenset[Term] | None = None

    @staticmethod
    def of(value: "int | Term | Poly") -> "Poly":
        if isinstance(value, Poly):
            return value
        return Poly({(value,): 1} if isinstance(value, Term) else {(): value} if value else {})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Poly) and self.terms == other.terms

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def _plus(self, other: "Poly | int", sign: int) -> "Poly":
        added = {(): other} if isinstance(other, int) and other else Poly.of(other).terms
        terms = self.terms.copy()
        for monomial, coefficient in added.items():
            if total := terms.get(monomial, 0) + sign * coefficient:
                terms[monomial] = total
            else:
                del terms[monomial]
        return Poly(terms)

    def __add__(self, other: "Poly | int") -> "Poly":
        return self._plus(other, 1)

    def __sub__(self, other: "Poly | int") -> "Poly":
        return self._plus(other, -1)

    def __neg__(self) -> "Poly":
        return Poly({monomial: -c for monomial, c in self.terms.items()})

    def __mul__(self, other: "Poly | int") -> "Poly":
        if isinstance(other, int):
            if other == 1:
                return self
            return Poly({monomial: c * other for monomial, c in self.terms.items()} if other else {})
        if (scale := other.constant) is not None:
            return self * scale
        if (scale := self.constant) is not None:
            return other * scale
        if len(self.terms) * len(other.terms) > _MAX_PRODUCT_TERMS:
            raise LimitError(f"a size or offset has more than {_MAX_PRODUCT_TERMS} terms")
        terms: dict[Monomial, int] = {}
        for left, a in self.terms.items():
            for right, b in other.terms.items():
                monomial = tuple(sorted(left + right, key=by_age)) if left and right else left or right
                if len(monomial) > _MAX_DEGREE:
                    raise LimitError(f"a size or offset has a degree above {_MAX_DEGREE}")
                terms[monomial] = terms.get(monomial, 0) + a * b
        return Poly({monomial: c for monomial, c in terms.items() if c})

    @property
    def constant(self) -> int | None:
        """The value, if this is a constant."""
        if len(self.terms) > 1:
            return None
        return self.terms.get(()) if self.terms else 0

    @property
    def offset(self) -> int:
        return self.terms.get((), 0)

    @property
    def atom(self) -> Term | None:
        """The atom, if this is nothing else."""
        if len(self.terms) == 1:
            ((monomial, coefficient),) = self.terms.items()
            if len(monomial) == coefficient == 1:
                return monomial[0]
        return None

    @property
    def atoms(self) -> list[Term]:
        """Oldest first."""
        if self._atoms is None:
            self._atoms = sorted(set().union(*self.terms), key=by_age)
        return self._atoms

    @property
    def variables(self) -> frozenset[Term]:
        if self._variables is None:
            self._variables = _variables_of(self.atoms)
        return self._variables

    @property
    def height(self) -> int:
        return max(map(_height, self.atoms), default=0)

    @property
    def lead(self) -> tuple[Monomial, int]:
        monomial = max(self.terms, key=monomial_order)
        return monomial, self.terms[monomial]

    @property
    def content(self) -> int:
        """The greatest common divisor of the coefficients, without the constant term."""
        return math.gcd(*(coefficient for monomial, coefficient in self.terms.items() if monomial))

    def sort_key(self) -> list[tuple[list[int], int]]:
        return sorted((monomial_order(monomial), coefficient) for monomial, coefficient in self.terms.items())

    def split(self, atom: Term) -> tuple["Poly", "Poly"]:
        """`factor` and `rest`, such that this is `factor * atom + rest` and `rest` lacks the atom."""
        factor, rest = {}, {}
        for monomial, coefficient in self.terms.items():
            if atom in monomial:
                at = monomial.index(atom)
                factor[monomial[:at] + monomial[at + 1 :]] = coefficient
            else:
                rest[monomial] = coefficient
        return Poly(factor), Poly(rest)

    def divide(self, divisor: "Poly") -> tuple["Poly", "Poly"]:
        """`quotient` and `rest`, such that this is `quotient * divisor + rest` as polynomials."""
        lead, lead_coefficient = divisor.lead
        quotient, rest = ZERO, self
        while True:
            step = Poly(
                {
                    factor: coefficient // lead_coefficient
                    for monomial, coefficient in rest.terms.items()
                    if coefficient // lead_coefficient and (factor := monomial_quotient(monomial, lead)) is not None
                }
            )
            if not step.terms:
                return quotient, rest
            quotient, rest = quotient + step, rest - step * divisor

    def replace(self, replacements: Mapping[Term, "Poly"]) -> "Poly":
        """Replaces atoms where they stand in this polynomial, but not inside other atoms."""
        kept = {monomial: c for monomial, c in self.terms.items() if not any(atom in replacements for atom in monomial)}
        result = Poly(kept)
        for monomial, coefficient in self.terms.items():
            if monomial not in kept:
                others = Poly({tuple(atom for atom in monomial if atom not in replacements): coefficient})
                result += product(replacements[atom] for atom in monomial if atom in replacements) * others
        return result

    def interval(self, tighter: Mapping[Term, Interval] | None = None) -> Interval:
        """This is the hottest loop of a proof, so the sum and the scaling are spelled out."""
        low = high = 0
        has_low = has_high = True
        for monomial, coefficient in self.terms.items():
            span = None
            for atom in monomial:
                bounds = (tighter and tighter.get(atom)) or atom.bounds or intervals.ANY
                span = intervals.multiply(span, bounds) if span else bounds
            least, most = span or (1, 1)
            if coefficient < 0:
                least, most = most, least
            if isinstance(least, int):
                low += coefficient * least
            else:
                has_low = False
            if isinstance(most, int):
                high += coefficient * most
            else:
                has_high = False
        return low if has_low else -math.inf, high if has_high else math.inf

    def __repr__(self) -> str:
        return " + ".join("*".join(map(repr, (c, *monomial))) for monomial, c in self.terms.items()) or "0"


Node = Term | Poly

_serials = itertools.count()
_interned: dict[Hashable, Term] = {}

ZERO = Poly({})
ONE = Poly({(): 1})


def product(factors: Iterable[Poly]) -> Poly:
    result = ONE
    for factor in factors:
        result *= factor
    return result


def make(op: str, *args: Node, data: Hashable = None, bounds: Interval | None = None) -> Term:
    key = (op, args, data, bounds)
    if (term := _interned.get(key)) is None:
        term = _interned[key] = Term(op, args, data, bounds)
    return term


def fresh(name: str, bounds: Interval) -> Poly:
    return Poly.of(Term("var", (), name, bounds))


def fresh_condition(name: str) -> Term:
    return Term("var", (), name, None)


def subterms(*roots: Node, closed: Iterable[str] = ("fold",)) -> list[Term]:
    """Each term once, parts before wholes. It does not look inside terms whose op is `closed`."""
    found: dict[Term, None] = {}

    def visit(node: Node) -> None:
        if isinstance(node, Poly):
            for atom in node.atoms:
                visit(atom)
        elif node not in found:
            if node.op not in closed:
                for arg in node.args:
                    visit(arg)
            found[node] = None

    for root in roots:
        visit(root)
    return list(found)


@contextmanager
def term_scope() -> Iterator[None]:
    """Keeps the terms built inside apart from all others, so that one check neither slows nor steers the next."""
    global _interned
    outer, _interned = _interned, {}
    try:
        yield
    finally:
        _interned = outer
