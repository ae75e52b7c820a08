"""Inverts an output map: which iterations of a linalg op write a given element."""

from dataclasses import dataclass

from prover.algebra import logic
from prover.algebra.division import quotient
from prover.algebra.facts import Facts
from prover.algebra.terms import ONE, ZERO, Poly, Term
from prover.ir import affine
from prover.semantics.affine import evaluate
from prover.semantics.values import Index


@dataclass(frozen=True)
class Writers:
    # The loops that the element fixes, and the condition for there to be such an iteration at all.
    fixed: dict[int, Poly]
    exist: Term
    # The other loops, outermost first, and what an iteration of them must still satisfy to write the element.
    reduced: list[int]
    equations: list[tuple[affine.Expr, Poly]]

    def point(self, reduced_point: Index) -> list[Poly]:
        loops = self.fixed | dict(zip(self.reduced, reduced_point, strict=True))
        return [loops[loop] for loop in range(len(loops))]


def linear_coefficients(expr: affine.Expr, loop_count: int) -> tuple[dict[int, int], int] | None:
    """The non-zero coefficient of each loop, and the constant term."""
    if affine.divisors(expr):
        return None

    def at_unit(loop: int) -> int:
        return evaluate(expr, [ONE if other == loop else ZERO for other in range(loop_count)], Facts()).offset

    constant = at_unit(-1)
    coefficients = {loop: at_unit(loop) - constant for loop in sorted(affine.positions(expr))}
    return {loop: scale for loop, scale in coefficients.items() if scale}, constant


def find_writers(map_: affine.Map, index: Index, sizes: Index, facts: Facts) -> Writers:
    sizes = [facts.normal(size) for size in sizes]
    fixed = {loop: ZERO for loop, size in enumerate(sizes) if size == ONE}
    equations = []
    for expr, at in zip(map_, index, strict=True):
        if isinstance(expr, affine.Position) and (expr.number not in fixed or sizes[expr.number] == ONE):
            fixed.setdefault(expr.number, at)
        else:
            equations.append((expr, at))
    conditions, open_equations = [], []
    for expr, at in equations:
        solved = _solve(expr, at, fixed, sizes, facts)
        conditions += [logic.in_range(value, sizes[loop]) for loop, value in solved.items()]
        fixed |= solved
    for expr, at in equations:
        if affine.positions(expr) <= fixed.keys():
            conditions.append(logic.equal(evaluate(expr, [fixed.get(k, ZERO) for k in range(len(sizes))], facts), at))
        else:
            open_equations.append((expr, at))
    reduced = [loop for loop in range(len(sizes)) if loop not in fixed]
    return Writers(fixed, logic.all_of(*conditions), reduced, open_equations)


def _solve(expr: affine.Expr, at: Poly, fixed: dict[int, Poly], sizes: Index, facts: Facts) -> dict[int, Poly]:
    """The only values that the unfixed loops of `expr` can have, if it is a mixed-radix number in them."""
    linear = linear_coefficients(expr, len(sizes))
    if linear is None:
        return {}
    coefficients, constant = linear
    rest = at - constant
    unfixed = sorted((loop for loop in coefficients if loop not in fixed), key=lambda loop: -abs(coefficients[loop]))
    for loop, scale in coefficients.items():
        if loop in fixed:
            rest -= fixed[loop] * scale
        elif scale < 0:
            # Count this loop downwards, so that its coefficient is positive.
            rest -= (sizes[loop] - 1) * scale
    solved = {}
    for position, loop in enumerate(unfixed):
        scale = abs(coefficients[loop])
        inner_reach = sum(((sizes[inner] - 1) * abs(coefficients[inner]) for inner in unfixed[position + 1 :]), ZERO)
        if not facts.nonnegative(-inner_reach + scale - 1):
            return {}
        digit = quotient(rest, Poly.of(scale), facts)
        solved[loop] = digit if coefficients[loop] > 0 else sizes[loop] - 1 - digit
        rest -= digit * scale
    return solved
