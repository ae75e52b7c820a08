"""Gives one pair of functions its verdict."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace

from prover.algebra.terms import LimitError, term_scope
from prover.dialects.cf import Assert
from prover.ir.assumptions import Assumption, Legality, in_words, names
from prover.ir.limits import MAX_LOOP_DEPTH
from prover.ir.ops import UnsupportedError
from prover.refinement.cuts.kinds import is_deep
from prover.refinement.linking.verdicts import around_unknown_ops
from prover.refinement.loops.reading import nest_depth
from prover.refinement.refine import ADVICE, Finding, Open, Proof, refine
from prover.refinement.results import Verdict
from prover.refinement.search.comparison import Failure
from prover.refinement.search.counterexamples import Search
from prover.refinement.smt.solver import Solver
from prover.refinement.tasks import Options, Outcome, Pair


def decide(pair: Pair, options: Options) -> Outcome:
    started = time.perf_counter()
    safe_name = re.sub(r"[^A-Za-z0-9_]+", "_", pair.name)[:60]
    solver = Solver(
        options.timeout, options.emit_smt and options.emit_smt / f"{pair.chunk}-{pair.position}-{safe_name}"
    )
    try:
        with term_scope():
            outcome = around_unknown_ops(pair, lambda part: _decide(part, options, solver))
    except UnsupportedError as error:
        outcome = pair.outcome(Verdict.UNSUPPORTED, error.what, error.location)
    except LimitError as error:
        outcome = pair.outcome(Verdict.UNKNOWN, f"{error}; {ADVICE}")
    except RecursionError:
        reason = "the chain of ops is too long; split the rewrite into smaller steps"
        outcome = pair.outcome(Verdict.UNKNOWN, reason)
    return outcome.with_result(seconds=time.perf_counter() - started)


def decide_while_quick(pairs: Sequence[Pair], options: Options, seconds: float) -> list[Outcome]:
    """The outcomes of the first few pairs. None but the first is begun after so many seconds."""
    end, outcomes = time.perf_counter() + seconds, []
    for pair in pairs:
        outcomes.append(decide(pair, options))
        if time.perf_counter() > end:
            break
    return outcomes


def _finding(pair: Pair, legality: Legality, solver: Solver, cores: int) -> tuple[Finding, Search | None]:
    """A proof, a refutation or neither; and a search that can tell whether BEFORE is defined anywhere.

    There is no search if a run has already shown that it is.
    """
    before, after = pair.before, pair.after
    if not is_deep(before) and not is_deep(after):
        return refine(before, after, legality, solver)
    # Small pairs do not wait for networkx to load.
    from prover.refinement.cuts.sweep import refine_in_regions

    return refine_in_regions(before, after, legality, solver, cores)


def _decide(pair: Pair, options: Options, solver: Solver) -> Outcome:
    if max(nest_depth(side.body) for side in (pair.before, pair.after)) > MAX_LOOP_DEPTH:
        raise UnsupportedError(f"loops are nested past the limit of {MAX_LOOP_DEPTH}", pair.location)
    legality = options.legality
    found, search = _finding(pair, legality, solver, options.cores)
    if isinstance(found, Failure) and pair.rules_out_poison and any(datum.has_poison for datum in found.input):
        found, _ = _finding(pair, replace(legality, has_poison_inputs=False), solver, options.cores)
        if not isinstance(found, Failure):
            reason = "the sides differ on a poison input, which `llvm.noundef` may rule out"
            return pair.outcome(Verdict.UNSUPPORTED, reason)
    if isinstance(found, Failure) and pair.restriction:
        return pair.outcome(Verdict.UNSUPPORTED, f"the sides differ on an input that {pair.restriction} may rule out")
    if isinstance(found, Failure):
        # A proof does not wait for the array interpreter to load.
        from prover.refinement.witnesses import refuted

        return refuted(pair, found, legality, lambda narrower: _finding(pair, narrower, solver, options.cores)[0])
    is_defined = search is None or search.before_is_defined_somewhere()
    if is_defined is False:
        return pair.outcome(
            Verdict.VACUOUS,
            f"BEFORE is undefined on every {'non-empty ' * legality.nonempty}input, so nothing is shown",
        )
    if isinstance(found, Open):
        return pair.outcome(Verdict.UNKNOWN, found.reason, found.location)
    if search and is_defined is None:
        doubt = f" ({search.replayer.doubt})" * bool(search.replayer.doubt)
        return pair.outcome(
            Verdict.UNKNOWN,
            f"AFTER refines BEFORE, but no input was found on which BEFORE is defined{doubt}; {ADVICE}",
        )
    return _proved(pair, found)


def _proved(pair: Pair, proof: Proof) -> Outcome:
    # A proof does not look at each body, so it cannot tell whether there is an assertion in one.
    asserts = any(isinstance(op, Assert) for op in pair.before.body.walk())
    assumes = (*proof.assumes, *pair.assumes, *[Assumption.ASSERTS_HOLD] * asserts)
    reason = "for all sizes and values" + in_words(assumes)
    outcome = pair.outcome(Verdict.PROVED, reason)
    return outcome.with_result(assumes=names(assumes))
