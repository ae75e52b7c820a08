"""What MLIR and `check` say about a concrete program, or a pair of them."""

from dataclasses import replace

from prover.algebra.terms import term_scope
from prover.dialects.printer import print_function
from prover.folders.audit.reports import Instance
from prover.folders.audit.work import Effort, spend
from prover.ir import ops
from prover.ir.ops import UnsupportedError
from prover.ir.source import Chunk, ReadError
from prover.mlir.modules import custom_form
from prover.mlir.parser import Parser
from prover.refinement.decide import decide
from prover.refinement.memref.signatures import closed
from prover.refinement.obligations import Problem
from prover.refinement.pairing import read_pairs
from prover.refinement.prove.fastmath import readings
from prover.refinement.prove.proof import Prover
from prover.refinement.results import Verdict
from prover.refinement.search.counterexamples import Search
from prover.refinement.smt.solver import Solver
from prover.refinement.tasks import Options, Outcome

_PARSER = Parser()


def readable(function: ops.Function, name: str = "f") -> str:
    """In custom form, unless it does not verify: MLIR has no custom form for that."""
    text = print_function(function, name)
    try:
        return f"{custom_form(text, has_aliases=False).strip()}\n"
    except (ReadError, UnsupportedError):
        return text


def verifies(function: ops.Function) -> bool:
    try:
        _PARSER.parse(Chunk("", print_function(function)))
    except (ReadError, UnsupportedError):
        return False
    return True


def has_quick_proof(before: ops.Function, after: ops.Function, options: Options) -> bool:
    """And is not vacuous. It spends nothing on counterexamples."""
    spend(Effort.PROOF)
    solver, (before, after) = Solver(options.timeout), closed(before, after)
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
    if result.verdict is Verdict.UNSUPPORTED and verifies(before) and not verifies(after):
        # An older MLIR may accept it, but no older MLIR wrote it.
        result = replace(result, verdict=Verdict.INVALID)
    return Instance(
        verdict=result.verdict,
        reason=result.reason,
        before=texts[0],
        after=texts[1],
        counterexample=result.counterexample,
        _outcome=replace(outcome, result=result),
    )
