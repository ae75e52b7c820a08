"""Finds values for the symbols of an audit. It asks many small questions, so one z3 context serves them all."""

import math
import re
from collections.abc import Sequence

import z3

from prover.algebra.terms import Node, Poly, Term
from prover.folders.audit.work import Effort, spend, spend_steps
from prover.folders.dsl.symbols import Undecided
from prover.refinement.smt.integers import IntegerEncoding
from prover.refinement.smt.solver import parse_values, steps_taken

Model = dict[Term, int]

_STEPS = 2_000_000
# z3 does not count all of its work in steps.
_MILLISECONDS = 20_000


def evaluate(node: Node, model: Model) -> int:
    """A symbol that is newer than the model has the lowest value that is not negative."""
    if isinstance(node, Poly):
        return sum(c * math.prod(evaluate(atom, model) for atom in monomial) for monomial, c in node.terms.items())
    if node.op == "var":
        return model.get(node, int(max(node.bounds[0], 0)) if node.bounds else 0)
    values = (evaluate(arg, model) for arg in node.args)
    match node.op:
        case "and" | "true":
            return all(values)
        case "or" | "false":
            return any(values)
        case "not" | "=0":
            return not next(values)
        case ">=0":
            return next(values) >= 0
        case "ite":
            return evaluate(node.args[1 if next(values) else 2], model)
    assert node.op == "quotient"
    dividend, divisor = values
    return dividend // divisor if divisor > 0 else 0


class ModelFinder:
    def __init__(self) -> None:
        self._context = z3.Context()
        self._encoding = IntegerEncoding(states_huge_bounds=False)
        self._lines_sent = self._steps_taken = 0
        self._run("(set-option :produce-unsat-cores true)(push)")

    def forget(self) -> None:
        """Drops the terms seen so far."""
        self._encoding, self._lines_sent = IntegerEncoding(states_huge_bounds=False), 0
        self._run("(pop)(push)")

    def find(self, conditions: Sequence[Term], symbols: Sequence[Term], wishes: Sequence[Term] = ()) -> Model | None:
        """None if the conditions cannot hold. It grants the wishes that it can, the earlier ones first."""
        spend(Effort.MODEL)
        encoding = self._encoding
        asserted = [f"(assert {encoding.condition(condition)})" for condition in conditions]
        for number, wish in enumerate(wishes):
            asserted.append(f"(declare-const w{number} Bool)(assert (=> w{number} {encoding.condition(wish)}))")
        wanted = [encoding.node(Poly.of(symbol) if symbol.bounds else symbol) for symbol in symbols]
        self._run("\n".join([*encoding.lines[self._lines_sent :], "(push)", *asserted]))
        self._lines_sent = len(encoding.lines)
        try:
            if not self._is_satisfiable(list(range(len(wishes)))):
                return None
            values = self._run("".join(f"(eval {text} :completion true)" for text in wanted))
            return dict(zip(symbols, parse_values(values), strict=True))
        finally:
            self._run("(pop)")

    def _is_satisfiable(self, wishes: list[int]) -> bool:
        while True:
            limits = f"(set-option :timeout {_MILLISECONDS})(set-option :rlimit {_STEPS})"
            answer = self._run(f"{limits}(check-sat-assuming ({' '.join(f'w{number}' for number in wishes)}))").strip()
            taken = steps_taken(self._run("(set-option :rlimit 0)(get-info :rlimit)"))
            spend_steps(taken - self._steps_taken)
            self._steps_taken = taken
            if answer == "sat":
                return True
            if answer == "unsat":
                core = [int(number) for number in re.findall(r"\d+", self._run("(get-unsat-core)"))] if wishes else []
                if not core:
                    return False
                wishes.remove(max(core))
            elif wishes:
                wishes = []
            else:
                raise Undecided("the solver's step limit was reached on a question about sizes; simplify the guard")

    def _run(self, commands: str) -> str:
        return str(z3.Z3_eval_smtlib2_string(self._context.ref(), commands))
