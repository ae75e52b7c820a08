"""Runs a folder or a lemma again, on a stored case."""

from collections.abc import Iterable, Mapping
from typing import Any

from prover.folders.audit.lemmas import RecordedPick, apply_lemma
from prover.folders.checking import readable
from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.patterns import RuleError
from prover.folders.dsl.symbols import Run, Undecided
from prover.folders.match.application import Crash, apply_folder
from prover.folders.match.concrete import ConcreteLowering
from prover.folders.match.matching import FunctionProgram, matches
from prover.ir import ops
from prover.ir.source import Chunk, ReadError
from prover.mlir.reader import read_functions


def rerun_folder(rule: Rule, before: str) -> str | Crash | None:
    """The function after the folder has replaced its first result. None if the folder leaves it alone."""
    contents = [definition.content for definition in read_functions(Chunk("before", before)).values()]
    if len(contents) != 1 or not isinstance(function := contents[0], ops.Function) or not function.body.yields:
        raise ReadError("expected one function of modelled ops, with a result")
    if rule._pattern is None:
        raise RuleError(f"`{rule.name}` is a lemma, not a folder", rule._location)
    for match in matches(rule._pattern, function.body.yields[0], FunctionProgram(function)):
        try:
            application = apply_folder(rule, match, Run())
        except Undecided as error:
            raise RuleError(str(error)) from None
        if application.crash:
            return application.crash
        if not application.is_declined:
            lowering = ConcreteLowering()
            lowering.seal()
            return readable(lowering.after(function, application.value), function.name)
    return None


def rerun_lemma(rule: Rule, picks: Iterable[Mapping[str, Any]]) -> bool | Crash | None:
    """Whether the claim holds of these picks. None if the premises do not."""
    try:
        application = apply_lemma(rule, RecordedPick(picks), Run())
    except Undecided as error:
        raise RuleError(str(error)) from None
    return application.crash or (None if application.is_declined else bool(application.value))
