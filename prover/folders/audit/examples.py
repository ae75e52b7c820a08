"""The concrete program that a model makes of an instance, and what MLIR, the folder and `check` say about it."""

from dataclasses import replace
from functools import cached_property

from prover.algebra.terms import term_scope
from prover.dialects.canonical import expression
from prover.dialects.printer import print_function
from prover.folders.audit.models import Model
from prover.folders.audit.reports import Instance
from prover.folders.audit.work import Effort, spend
from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.nodes import Node
from prover.folders.dsl.symbols import Run
from prover.folders.match.application import Application, Match, apply_folder
from prover.folders.match.concrete import ConcreteLowering
from prover.folders.match.matching import FunctionProgram, matches
from prover.ir import ops
from prover.ir.source import Chunk, ReadError
from prover.mlir.parser import Parser
from prover.refinement.decide import decide
from prover.refinement.obligations import Problem
from prover.refinement.pairing import read_pairs
from prover.refinement.prove.fastmath import readings
from prover.refinement.prove.proof import Prover
from prover.refinement.search.counterexamples import Search
from prover.refinement.smt.solver import Solver
from prover.refinement.tasks import Options, Outcome

_PARSER = Parser()


def readable(function: ops.Function, name: str = "f") -> str:
    """In custom form, unless it does not verify: MLIR has no custom form for that."""
    text = print_function(function, name)
    try:
        module = _PARSER.parse(Chunk("", text))
    except ReadError:
        return text
    return f"{module.body.operations[0].operation.get_asm(use_local_scope=True).strip()}\n"


def verifies(function: ops.Function) -> bool:
    try:
        _PARSER.parse(Chunk("", print_function(function)))
    except ReadError:
        return False
    return True


def has_quick_proof(before: ops.Function, after: ops.Function, options: Options) -> bool:
    """And is not vacuous. It spends nothing on counterexamples."""
    spend(Effort.PROOF)
    solver = Solver(options.timeout)
    with term_scope():
        problem = Problem(before, after, next(readings(before, after, options.legality)))
        prover = Prover(solver, thorough=False)
        is_proved = all(prover.prove(obligation.goal, obligation.facts) for obligation in problem.obligations())
        return is_proved and not prover.reordered_floats and bool(Search(problem, solver).before_is_defined_somewhere())


def checked(before: ops.Function, after: ops.Function, options: Options) -> Instance:
    """What `check` says about the printed pair."""
    spend(Effort.CHECK)
    texts = readable(before), readable(after)
    (found,) = read_pairs(0, Chunk("before", texts[0]), Chunk("after", texts[1]))
    outcome = found if isinstance(found, Outcome) else decide(found, options)
    result = replace(outcome.result, function=None, seconds=0.0)
    return Instance(
        verdict=result.verdict,
        reason=result.reason,
        before=texts[0],
        after=texts[1],
        counterexample=result.counterexample,
        _outcome=replace(outcome, result=result),
    )


class Example:
    def __init__(self, match: Match, replacement: Node | None, model: Model, variant: int = 0) -> None:
        self._match, self._replacement, self._model, self._variant = match, replacement, model, variant
        self._lowering = ConcreteLowering(model, variant)
        self.before = self._lowering.program(match.root)

    @cached_property
    def after(self) -> ops.Function:
        assert self._replacement is not None
        return self._lowering.after(self.before, self._replacement)

    def behaves_as(self, rule: Rule, symbolic: Application) -> bool:
        """Whether the folder, run on this program, does what it did on the symbols."""
        assert rule._pattern
        lowering = ConcreteLowering(self._model, self._variant)
        program = lowering.program(self._match.root)
        for match in matches(rule._pattern, program.body.yields[0], FunctionProgram(program)):
            concrete = apply_folder(rule, match, Run())
            if concrete.is_declined or symbolic.is_declined or concrete.crash or symbolic.crash:
                if (concrete.is_declined, bool(concrete.crash)) == (symbolic.is_declined, bool(symbolic.crash)):
                    return True
            else:
                numbers: dict[object, int] = {}
                after = lowering.after(program, concrete.value)
                if expression(after.body, numbers) == expression(self.after.body, numbers):
                    return True
        return False
