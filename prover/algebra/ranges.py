"""Shows that a polynomial is not negative, from known inequalities. It may fail to, but is never wrong.

The newest atom is eliminated first, by one of its bounds, as in Fourier-Motzkin elimination. An index is newer than
the sizes that bound it, and a quotient is newer than what was divided.
"""

from collections.abc import Iterator

from prover.algebra import logic
from prover.algebra.intervals import ANY, HUGE, Interval
from prover.algebra.terms import Poly, Term

_STEPS = 30
_STEPS_PER_ATOM = 6
_MAX_STEPS = 200
_PROJECTIONS = 4
_ATOMS_PER_STEP = 64


class Ranges:
    def __init__(self) -> None:
        self.bounds: dict[Term, Interval] = {}
        # Polynomials known not to be negative, under their newest atom.
        self._known: dict[Term, tuple[Poly, ...]] = {}
        self._answers: dict[Poly, bool] = {}
        self._steps = 0

    def copy(self) -> "Ranges":
        other = Ranges()
        other.bounds, other._known = dict(self.bounds), dict(self._known)
        return other

    def of(self, atom: Term) -> Interval:
        return self.bounds.get(atom) or atom.bounds or ANY

    def learn(self, poly: Poly, projections: int = _PROJECTIONS) -> list[Term]:
        """Records `poly >= 0`. Returns the atoms whose constant bounds it tightened."""
        if not poly.atoms:
            return []
        if self._answers:
            self._answers = {}
        atom = poly.atoms[-1]
        factor, rest = poly.split(atom)
        low, high = self.of(atom)
        if factor.constant and rest.constant is not None:
            scale, offset = factor.constant, rest.constant
            tightened = (max(low, -(offset // scale)), high) if scale > 0 else (low, min(high, offset // -scale))
            self.bounds[atom] = tightened
            return [atom] if tightened != (low, high) else []
        if poly in self._known.get(atom, ()):
            return []
        self._known[atom] = (poly, *self._known.get(atom, ()))
        if rest.constant is not None and rest.constant < 0:
            # A positive product of factors that are not negative has no zero among them.
            factors = [Poly.of(atom), factor]
            if all(part.interval(self.bounds)[0] >= 0 for part in factors):
                return [tightened for part in factors for tightened in self.learn(part - 1)]
        # What follows for the older atoms alone would be missed by eliminating the newest first.
        extreme = high if (factor.constant or 0) > 0 else low
        if projections and factor.constant and isinstance(extreme, int) and abs(extreme) < HUGE:
            return self.learn(rest + factor * extreme, projections - 1)
        return []

    def inequalities(self) -> Iterator[Poly]:
        """All that was learned."""
        for polys in self._known.values():
            yield from polys
        for atom, (low, high) in self.bounds.items():
            if isinstance(low, int):
                yield Poly.of(atom) - low
            if isinstance(high, int):
                yield -Poly.of(atom) + high

    def forget(self, variable: Term) -> None:
        self._answers = {}
        self.bounds = {atom: bounds for atom, bounds in self.bounds.items() if variable not in atom.variables}
        for atom, polys in list(self._known.items()):
            if atom.serial >= variable.serial and any(variable in poly.variables for poly in polys):
                self._known[atom] = tuple(poly for poly in polys if variable not in poly.variables)

    def nonnegative(self, poly: Poly) -> bool:
        if (answer := self._answers.get(poly)) is None:
            self._steps = min(_STEPS + _STEPS_PER_ATOM * len(poly.atoms), _MAX_STEPS)
            answer = self._answers[poly] = self._show(poly)
        return answer

    def _show(self, poly: Poly) -> bool:
        low, high = poly.interval(self.bounds)
        if low >= 0 or high < 0:
            return low >= 0
        if poly in self._answers:
            return self._answers[poly]
        if poly in self._known.get(poly.atoms[-1], ()):
            return True
        self._steps -= 1 + sum(map(len, poly.terms)) // _ATOMS_PER_STEP
        return self._steps >= 0 and any(map(self._show, self._lower_bounds(poly)))

    def _lower_bounds(self, poly: Poly) -> Iterator[Poly]:
        """Polynomials with less of the newest atom. If any of them is not negative, neither is `poly`."""
        atom = poly.atoms[-1]
        factor, rest = poly.split(atom)
        if atom.op == "var" and atom not in self._known and min(map(abs, self.of(atom))) >= HUGE:
            return
        sign = 1 if self._show(factor) else -1 if self._show(-factor) else 0
        for known in self._about(atom):
            if self._steps < 0:
                return
            known_factor = known.split(atom)[0]
            multiple, remainder = factor.divide(known_factor)
            if not remainder.terms:
                if self._show(multiple):
                    yield poly - multiple * known
            elif sign and self._show(scale := known_factor * sign):
                # For integers, `scale * (poly + 1) >= 1` gives `poly >= 0`.
                yield scale * (poly + 1) - 1 - factor * known * sign
        extreme = self.of(atom)[0 if sign > 0 else 1]
        if sign and isinstance(extreme, int) and abs(extreme) < HUGE:
            yield rest + factor * extreme
        if atom.op == "ite" and atom not in factor.atoms and self._show(rest + factor * atom.poly(1)):
            yield rest + factor * atom.poly(2)

    def _about(self, atom: Term) -> Iterator[Poly]:
        yield from self._known.get(atom, ())
        if atom.op == "quotient" and self._show(atom.poly(1) - 1):
            remainder = atom.poly(0) - atom.poly(1) * Poly.of(atom)
            yield remainder
            yield atom.poly(1) - 1 - remainder
        elif atom.op == "ite" and (sign := logic.extremum(atom)):
            yield from ((Poly.of(atom) - arm) * sign for arm in atom.polys)
