"""Pairs the functions of a program with those that the compiler made of them."""

from dataclasses import replace
from typing import Any

from prover.compilers.run.compiler import Compiler
from prover.compilers.run.generic_form import GENERIC
from prover.compilers.run.lowering import lowered_pairs
from prover.compilers.validate.failures import Program, first_error, is_from_verifier
from prover.compilers.validate.results import OUTPUT, Pending, Trial, digest, located
from prover.ir.ops import UnsupportedError
from prover.ir.printed import Printed, canonical, module_of, own_name, place_of, unchanged_functions
from prover.ir.source import Chunk, ReadError
from prover.mlir.complaints import MalformedError
from prover.mlir.parser import Parser, print_alone
from prover.refinement.pairing import Parsed, read_pairs
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options, Outcome, Pair, plain_outcome

_PARSER = Parser()

Case = Trial | Pending


def compare(compiler: Compiler, program: Program, output: str, options: Options) -> list[Case]:
    """The compiler accepts both sides, so what our parser cannot read is `unsupported`, unless it is malformed."""
    before, after = _parsed(program.chunk), _parsed(Chunk(OUTPUT, output))
    if before is not None and after is not None:
        return _compare_read(compiler, program, output, before, after, options)
    seconds = options.timeout
    generic = module_of(compiler.with_flags(GENERIC).run(program.text, seconds).stdout)
    if before is not None and generic.strip() and (after := _parsed(Chunk(OUTPUT, generic))) is not None:
        return _compare_read(compiler, program, generic, before, after, options)
    reread = compiler.without_passes().run(generic, seconds)
    if is_from_verifier(reread):
        trial = program.trial(
            compiler, Verdict.INVALID, f"the compiler's verifier rejects AFTER: {first_error(reread)}"
        )
        return [replace(trial, after=generic)]
    old = Printed.of(compiler.without_passes().with_flags(GENERIC).run(program.text, seconds).stdout)
    new = Printed.of(generic)
    if not old.spans or not new.spans:
        return [_unreadable(compiler, program, output, None, program.chunk, Chunk(OUTPUT, output))]
    written = reprinted(program.chunk) or old.functions()
    unchanged, functions = unchanged_functions(old, new), old.functions()
    # One at a time, so that a function which cannot be read takes no other with it.
    return [
        case
        for name, text in functions.items()
        for case in (
            [_unchanged(compiler, program, output, name)]
            if name in unchanged
            else _compare_alone(compiler, program, output, name, written.get(name, text), (old, new), options)
        )
    ]


def _parsed(chunk: Chunk) -> Any:
    try:
        return _PARSER.parse(chunk).operation
    except (ReadError, UnsupportedError):
        return None


def _printed(module: Any, is_generic: bool) -> Printed:
    return Printed.of(print_alone(module, is_generic))


def reprinted(chunk: Chunk) -> dict[str, str] | None:
    """Each function as our MLIR prints it, or None if that cannot read the chunk. Baselines hold digests of these."""
    module = _parsed(chunk)
    return None if module is None else _printed(module, is_generic=False).functions()


def compiled_pairs(
    number: int, before: Chunk, after: Chunk, options: Options | None = None, parsed: Parsed = (None, None)
) -> list[Pair | Outcome]:
    if options and options.lowering:
        return lowered_pairs(options.lowering, options.timeout, number, before, after, is_compiled=True, is_input=True)
    return read_pairs(number, before, after, is_compiled=True, is_input=True, parsed=parsed)


def _compare_read(
    compiler: Compiler, program: Program, output: str, before: Any, after: Any, options: Options
) -> list[Case]:
    old, new = _printed(before, is_generic=True), _printed(after, is_generic=True)
    unchanged = dict.fromkeys(unchanged_functions(old, new))
    if unchanged and len(unchanged) == len(old.spans) and old.surroundings == new.surroundings:
        return [_unchanged(compiler, program, output, name) for name in unchanged]
    written = _printed(before, is_generic=False).functions()
    cases: list[Case] = []
    for found in compiled_pairs(program.number, program.chunk, Chunk(OUTPUT, output), options, (before, after)):
        name = _name(found)
        if name in unchanged:
            cases.append(_unchanged(compiler, program, output, name))
        else:
            cases.append(_case(compiler, program, output, name, written.get(name or "", program.text), found))
    return cases


def _compare_alone(
    compiler: Compiler,
    program: Program,
    output: str,
    name: str,
    function: str,
    sides: tuple[Printed, Printed],
    options: Options,
) -> list[Case]:
    # These texts are in no file, so every place in them becomes that of the function.
    chunks = [
        Chunk(OUTPUT, side.text_of(side.lines_keeping(*(one for one in side.spans if own_name(one) == own_name(name)))))
        for side in sides
    ]
    # A lowering may leave nothing of what our parser cannot read.
    if not options.lowering and any(_parsed(chunk) is None for chunk in chunks):
        return [_unreadable(compiler, program, output, name, *chunks, function=function)]
    place = place_of(program.chunk, name)
    return [
        _case(compiler, program, output, name, function, _renamed(found, name, place))
        for found in compiled_pairs(program.number, chunks[0], chunks[1], options)
        if _name(found) in (name, None)
    ]


def _name(found: Pair | Outcome) -> str | None:
    return found.name if isinstance(found, Pair) else found.result.function


def _renamed(found: Pair | Outcome, name: str, place: str) -> Pair | Outcome:
    if isinstance(found, Pair):
        return replace(found, name=name, location=place)
    return found.with_result(function=name, location=place)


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
    verdict, reason = Verdict.UNSUPPORTED, "no function is found in the compiler's output"
    for side, chunk in zip(("BEFORE", "AFTER"), sides, strict=True):
        try:
            _PARSER.parse(chunk)
        except (ReadError, UnsupportedError) as error:
            reason = f"the compiler's verifier passes {side}, but it cannot be read here, even in generic form: "
            reason += error.args[0]
            if side == "AFTER" and isinstance(error, MalformedError):
                verdict, reason = Verdict.INVALID, error.as_finding
            break
    outcome = plain_outcome(program.number, name, verdict, reason, place_of(program.chunk, name))
    return Trial(outcome, compiler, program.text, output, digest(canonical(function) if function else program.text))
