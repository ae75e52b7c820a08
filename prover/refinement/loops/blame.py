"""Names the iteration of AFTER in which a counterexample goes wrong."""

from contextlib import suppress

from prover.interpreter.scf.loops import LoopResult
from prover.interpreter.values import InconclusiveError, Index, UndefinedError
from prover.refinement.search.comparison import Failure


def _iteration(values: Index) -> str:
    if len(values) == 1:
        return f"the iteration whose induction variable is {values[0]}"
    return f"the iteration whose induction variables are {list(values)}"


def where_undefined(error: UndefinedError) -> str:
    if error.induction_values:
        return f" in {_iteration(tuple(error.induction_values))}"
    return "".join(f" at iteration {list(point)}" for point in error.points[:1] if point)


def last_write(failure: Failure) -> str:
    """Of a wrong element that a loop of AFTER gives."""
    if isinstance(failure.after, LoopResult):
        with suppress(InconclusiveError, UndefinedError):
            values = failure.after.writer(failure.index)
            if values is None:
                return "; no iteration of AFTER's loop changes it"
            return f"; AFTER last changes it in {_iteration(values)}" if values else ""
    return ""
