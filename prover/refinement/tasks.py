"""What goes to a worker process, and what comes back. Importing this loads neither MLIR nor z3."""

import pickle
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from prover.ir.assumptions import IndexOverflow, Legality, Lowering
from prover.ir.ops import Function
from prover.refinement.results import Result, Verdict

DEFAULT_TIMEOUT = 30.0
MAX_TIMEOUT = 1_000_000.0


@dataclass(frozen=True)
class Options:
    """The user's options, as far as they bear on the check of one pair."""

    timeout: float = DEFAULT_TIMEOUT
    assume_nonempty: bool = False
    emit_smt: Path | None = None
    assume_reassoc: bool = False
    index_overflow: IndexOverflow = IndexOverflow.INTRODUCED
    # How many processes the proof of one function may use.
    cores: int = 1
    lowering: Lowering | None = None

    @property
    def legality(self) -> Legality:
        return Legality(self.assume_nonempty, self.assume_reassoc, self.index_overflow)

    def under(self, legality: Legality) -> "Options":
        return replace(
            self,
            assume_nonempty=legality.nonempty,
            assume_reassoc=legality.reassoc,
            index_overflow=legality.index_overflow,
        )


@dataclass(frozen=True)
class UnknownOps:
    names: tuple[str, ...]
    # Why the first is not modelled, and where it is.
    reason: str
    location: str
    # An unknown op may never return, so what the two sides do up to it must agree too. Each is sealed as a pair is.
    prefixes: tuple[bytes, ...]


@dataclass(frozen=True)
class Pair:
    """A function of BEFORE and its partner in AFTER, linked and ready to be decided."""

    chunk: int
    # Among the functions of its chunk.
    position: int
    name: str
    location: str
    # Both functions, pickled. Only workers open them, for only they have the stack that deep nesting takes.
    sealed: bytes
    # An attribute of BEFORE that rules out some inputs and is not modelled, so that no input can refute.
    restriction: str | None = None
    # Those that both sides run. Their results are further arguments, and their operands further results.
    unknown_ops: UnknownOps | None = None
    # What any proof of it rests on.
    assumes: tuple[str, ...] = ()
    # BEFORE has `llvm.noundef`, so that no input with poison in it can refute.
    rules_out_poison: bool = False

    @cached_property
    def _functions(self) -> list[Function]:
        return list(pickle.loads(self.sealed))

    @property
    def before(self) -> Function:
        return self._functions[0]

    @property
    def after(self) -> Function:
        return self._functions[1]

    def outcome(self, verdict: Verdict, reason: str, location: str | None = None) -> "Outcome":
        """An outcome for this pair. It points at the function itself, unless a `location` is given."""
        return plain_outcome(self.chunk, self.name, verdict, reason, self.location if location is None else location)


@dataclass(frozen=True)
class Grid:
    """A small window on a value, as text. A row runs along the last dim."""

    shape: tuple[int, ...]
    # The index of each row's first cell.
    starts: tuple[tuple[int, ...], ...]
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Blame:
    """The first op of AFTER whose value has gone wrong, as text."""

    op: str
    difference: str
    # The op of BEFORE whose value it should have.
    original: str
    # One row of each of the two values, and where in each they differ.
    sides: tuple[Grid, ...]
    indices: tuple[tuple[int, ...], tuple[int, ...]] | None


@dataclass(frozen=True)
class Outcome:
    """A result, with what it takes to show it on a terminal."""

    result: Result
    excerpt: str = ""
    inputs: tuple[Grid, ...] = ()
    # The failing result in BEFORE and in AFTER.
    sides: tuple[Grid, ...] = ()
    blame: Blame | None = None
    # Then the inputs are mostly weights, which nobody wants to read.
    is_model: bool = False

    def with_result(self, **changes: Any) -> "Outcome":
        return replace(self, result=replace(self.result, **changes))


def plain_outcome(
    chunk: int, function: str | None, verdict: Verdict, reason: str, location: str | None = None, excerpt: str = ""
) -> Outcome:
    return Outcome(Result(chunk=chunk, function=function, verdict=verdict, reason=reason, location=location), excerpt)
