"""How the loops of a rewrite are read."""

from dataclasses import replace

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import Term
from prover.dialects.scf.loops import For
from prover.dialects.scf.parallel import Forall, Parallel, is_order_free
from prover.ir.ops import Block, Function
from prover.refinement.prove.goals import connected
from prover.refinement.smt.integers import IntegerEncoding
from prover.refinement.smt.solver import QUICK_STEPS, Query, Solver
from prover.semantics.reading import Reading


def nest_depth(block: Block) -> int:
    inner = ((op, nested) for op in block.ops for nested in op.blocks)
    return max((isinstance(op, For | Forall | Parallel) + nest_depth(nested) for op, nested in inner), default=0)


def has_loops(*functions: Function) -> bool:
    return any(nest_depth(function.body) for function in functions)


def with_loops(reading: Reading, after: Function, solver: Solver) -> Reading:
    """BEFORE may reduce in any order, and so in that of a sequential loop, unless it has to match one that does not."""

    def shows(claim: Term, facts: Facts) -> bool:
        if facts.impossible or (claim := facts.simplify(claim)) is logic.TRUE:
            return True
        assertions = [*connected(claim, facts.hypotheses()), logic.negate(claim)]
        query = Query(solver, IntegerEncoding(states_huge_bounds=False), assertions)
        holds = query.check(QUICK_STEPS, is_optional=True) == "unsat"
        if holds and solver.emits:
            solver.emit(query.script, "A side condition of a rule for loops; z3 answered unsat.")
        return holds

    combiners = (combiner for op in after.body.walk() if isinstance(op, Parallel) for combiner in op.combiners)
    is_determined = all(is_order_free(combiner, reading.assumes_reassoc) for combiner in combiners)
    return replace(reading, shows=shows, orders_reductions=is_determined)
