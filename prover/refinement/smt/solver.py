"""Asks z3. Effort is counted in z3's own steps, so answers do not depend on load; the clock is only a backstop."""

import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from prover.algebra.terms import LimitError, Node, Term
from prover.ir.types import to_signed
from prover.refinement.smt.integers import Encoding, IntegerEncoding

if TYPE_CHECKING:
    import z3

Answer = Literal["sat", "unsat", "unknown"]
Model = dict[Node, int]

QUICK_STEPS = 150_000
_THOROUGH_STEPS_PER_SECOND = 150_000
_MAX_STEPS = 1 << 31
_INTEGER_TACTIC = "(then simplify propagate-values (using-params smt :random_seed {seed} :arith.nl.nra {nra}))"
# Far more than the quick steps take. z3 does not count all of its work, and one query must not eat the whole limit.
_QUICK_MILLISECONDS = 2000


class Solver:
    """The budget of one function, and the folder that its queries are written to."""

    def __init__(self, timeout: float, emit_prefix: Path | None = None) -> None:
        self.timeout = timeout
        self.thorough_steps = min(max(2 * QUICK_STEPS, int(timeout * _THOROUGH_STEPS_PER_SECOND)), _MAX_STEPS)
        self.topic = ""
        # The steps that z3 has counted, in all queries.
        self.steps_taken = 0
        self._deadline = time.monotonic() + timeout
        self._emit_prefix = emit_prefix
        self._emitted = 0

    @property
    def emits(self) -> bool:
        return self._emit_prefix is not None

    def milliseconds_left(self) -> int:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise LimitError(f"the time limit of {self.timeout:g} s was reached")
        return int(left * 1000) + 1

    def emit(self, script: str, note: str) -> Path | None:
        if self._emit_prefix is None:
            return None
        self._emitted += 1
        header = "".join(f"; {ascii(line)[1:-1]}\n" for line in (self.topic, note))
        path = Path(f"{self._emit_prefix}-{self._emitted:03}.smt2")
        path.write_text(f"{header}(set-logic ALL)\n{script}\n(check-sat)\n", encoding="ascii")
        return path


class Query:
    """Some assertions, checked as often as needed with further ones. A model gives the values of `wanted`."""

    def __init__(
        self, solver: Solver, encoding: Encoding, assertions: Sequence[Term], wanted: Sequence[Node] = ()
    ) -> None:
        self._solver = solver
        self._encoding = encoding
        self._wanted = {node: encoding.node(node) for node in wanted}
        for assertion in assertions:
            encoding.axiom(encoding.condition(assertion))
        self._context: z3.Context | None = None
        self._lines_sent = self._steps_taken = 0
        self.model: Model = {}

    @property
    def script(self) -> str:
        return "\n".join(self._encoding.lines)

    def check(self, steps: int, further: Sequence[Term] = (), seed: int = 0, is_optional: bool = False) -> Answer:
        """An optional query goes without z3's solver for real polynomials, which is where it most often runs away."""
        # Most small pairs are proved without z3, and do not wait for it to load.
        import z3

        asserted = "".join(f"(assert {self._encoding.condition(term)})" for term in further)
        self._run("\n".join(self._encoding.lines[self._lines_sent :]) + "(push)" + asserted)
        self._lines_sent = len(self._encoding.lines)
        milliseconds = self._solver.milliseconds_left()
        milliseconds = min(milliseconds, _QUICK_MILLISECONDS) if steps <= QUICK_STEPS else milliseconds
        limits = f"(set-option :timeout {milliseconds})(set-option :rlimit {steps})"
        tactic = _INTEGER_TACTIC.format(seed=seed, nra=str(not is_optional).lower())
        tactic = tactic if isinstance(self._encoding, IntegerEncoding) else "default"
        try:
            output = self._run(f"{limits}(check-sat-using {tactic})").strip()
        except z3.Z3Exception:
            # Some tactics report a limit, or a formula that they cannot take, as an error.
            output = "unknown"
        taken = steps_taken(self._run("(set-option :rlimit 0)(set-option :timeout 4294967295)(get-info :rlimit)"))
        self._solver.steps_taken, self._steps_taken = self._solver.steps_taken + taken - self._steps_taken, taken
        if output == "sat" and self._wanted:
            values = self._run("".join(f"(eval {text} :completion true)" for text in self._wanted.values()))
            self.model = dict(zip(self._wanted, parse_values(values), strict=True))
        self._run("(pop)")
        self._solver.milliseconds_left()
        return "sat" if output == "sat" else "unsat" if output == "unsat" else "unknown"

    def _run(self, commands: str) -> str:
        import z3

        self._context = self._context or z3.Context()
        return str(z3.Z3_eval_smtlib2_string(self._context.ref(), commands))


def steps_taken(text: str) -> int:
    """What z3 answers to `(get-info :rlimit)`."""
    return int(text.strip().removeprefix("(:rlimit").removesuffix(")"))


_VALUE = re.compile(r"\(-\s+\d+\)|\S+")


def parse_values(text: str) -> list[int]:
    """What z3 answers to a row of `eval` commands."""
    return list(map(_value, _VALUE.findall(text)))


def _value(text: str) -> int:
    if text in ("true", "false"):
        return int(text == "true")
    if text.startswith("#"):
        return to_signed(int("0" + text[1:], 0), (len(text) - 2) * (4 if text[1] == "x" else 1))
    return -int(text[2:-1]) if text.startswith("(") else int(text)
