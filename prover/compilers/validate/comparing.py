"""Pairs the functions of a program with those that the compiler made of them."""

from collections.abc import Iterator
from dataclasses import replace

from prover.compilers.run.compiler import Compiler
from prover.compilers.run.printed_functions import Printed, canonical, is_same, module_of, place_of
from prover.compilers.validate.failures import Program, first_error, is_from_verifier
from prover.compilers.validate.results import OUTPUT, Pending, Trial, digest, located
from prover.ir.ops import UnsupportedError
from prover.ir.source import Chunk, ReadError
from prover.mlir.parser import Parser
from prover.mlir.reader import read_functions
from prover.refinement.pairing import read_pairs
from prover.refinement.results import Verdict
from prover.refinement.tasks import Outcome, Pair, plain_outcome

_PARSER = Parser()
_GENERIC = "--mlir-print-op-generic"

Case = Trial | Pending


def compare(compiler: Compiler, program: Program, output: str, seconds: float) -> list[Case]:
    """The compiler accepts both sides, so what our parser cannot read is neither an `error` nor `invalid`."""
    before, after = reprinted(program.chunk), reprinted(Chunk(OUTPUT, output))
    if before is not None and after is not None:
        return _compare_read(compiler, program, output, before, after)
    generic = module_of(compiler.with_flags(_GENERIC).run(program.text, seconds).stdout)
    if before is not None and generic.strip() and (after := reprinted(Chunk(OUTPUT, generic))) is not None:
        return _compare_read(compiler, program, generic, before, after)
    reread = compiler.without_passes().run(generic, seconds)
    if is_from_verifier(reread):
        trial = program.trial(
            compiler, Verdict.INVALID, f"the compiler's verifier rejects AFTER: {first_error(reread)}"
        )
        return [replace(trial, after=generic)]
    if before is None:
        before = Printed.of(
            compiler.without_passes().with_flags(_GENERIC).run(program.text, seconds).stdout
        ).functions()
    after = Printed.of(generic).functions()
    if not before or not after:
        return [_unreadable(compiler, program, output, None, program.chunk, Chunk(OUTPUT, output))]
    # One at a time, so that a function which cannot be read takes no other with it.
    return [
        case
        for name, text in before.items()
        for case in _compare_alone(compiler, program, output, name, text, after.get(name, ""))
    ]


def reprinted(chunk: Chunk) -> dict[str, str] | None:
    """Each function as our MLIR prints it, or None if that cannot read the chunk."""
    try:
        module = _PARSER.parse(chunk)
    except (ReadError, UnsupportedError):
        return None
    return Printed.of(module.operation.get_asm(use_local_scope=True, assume_verified=True)).functions()


def compiled_pairs(number: int, before: Chunk, after: Chunk) -> Iterator[Pair | Outcome]:
    """As `read_pairs`. But a pass may well change the signature of a private function, or of one that it lowers."""
    for found in read_pairs(number, before, after):
        if isinstance(found, Outcome) and found.result.verdict is Verdict.INVALID and (name := found.result.function):
            old, new = read_functions(before)[name], read_functions(after).get(name)
            if new and (not old.is_public or isinstance(new.content, UnsupportedError)):
                reason = f"{found.result.reason}, so the two cannot be compared"
                found = replace(found, result=replace(found.result, verdict=Verdict.UNSUPPORTED, reason=reason))
        yield found


def _compare_read(
    compiler: Compiler, program: Program, output: str, before: dict[str, str], after: dict[str, str]
) -> list[Case]:
    unchanged = {name for name, text in before.items() if is_same(text, after.get(name, ""))}
    if before and len(unchanged) == len(before):
        return [_unchanged(compiler, program, output, name) for name in before]
    cases: list[Case] = []
    for found in compiled_pairs(program.number, program.chunk, Chunk(OUTPUT, output)):
        name = found.name if isinstance(found, Pair) else found.result.function
        if name in unchanged:
            cases.append(_unchanged(compiler, program, output, name))
        else:
            cases.append(_case(compiler, program, output, name, before.get(name or "", program.text), found))
    return cases


def _compare_alone(compiler: Compiler, program: Program, output: str, name: str, before: str, after: str) -> list[Case]:
    if is_same(before, after):
        return [_unchanged(compiler, program, output, name)]
    # These texts are in no file, so every place in them becomes that of the function.
    chunks = Chunk(OUTPUT, before), Chunk(OUTPUT, after)
    sides = [reprinted(chunk) for chunk in chunks]
    if sides[0] is None or sides[1] is None:
        return [_unreadable(compiler, program, output, name, *chunks, function=before)]
    if is_same("".join(sides[0].values()), "".join(sides[1].values())):
        return [_unchanged(compiler, program, output, name)]
    place = place_of(program.chunk, name)
    return [
        _case(compiler, program, output, name, before, _renamed(found, name, place))
        for found in compiled_pairs(program.number, *chunks)
    ]


def _renamed(found: Pair | Outcome, name: str, place: str) -> Pair | Outcome:
    if isinstance(found, Pair):
        return replace(found, name=name, location=place)
    return replace(found, result=replace(found.result, function=name, location=place))


def _case(
    compiler: Compiler, program: Program, output: str, name: str | None, function: str, found: Pair | Outcome
) -> Case:
    identity = digest(canonical(function))
    if isinstance(found, Outcome):
        return located(Trial(found, compiler, program.text, output, identity), place_of(program.chunk, name))
    waiting = plain_outcome(program.number, name, Verdict.UNKNOWN, "it was not checked", found.location)
    return Pending(found, Trial(waiting, compiler, program.text, output, identity))


def _unchanged(compiler: Compiler, program: Program, output: str, name: str) -> Trial:
    place = place_of(program.chunk, name)
    outcome = plain_outcome(program.number, name, Verdict.UNCHANGED, "the compiler left it alone", place)
    return Trial(outcome, compiler, program.text, output)


def _unreadable(
    compiler: Compiler, program: Program, output: str, name: str | None, *sides: Chunk, function: str | None = None
) -> Trial:
    reason = "no function is found in the compiler's output"
    for side, chunk in zip(("BEFORE", "AFTER"), sides, strict=True):
        try:
            _PARSER.parse(chunk)
        except (ReadError, UnsupportedError) as error:
            reason = f"the compiler's verifier passes {side}, but it cannot be read here, even in generic form: "
            reason += error.args[0]
            break
    outcome = plain_outcome(program.number, name, Verdict.UNSUPPORTED, reason, place_of(program.chunk, name))
    return Trial(outcome, compiler, program.text, output, digest(canonical(function) if function else program.text))
