"""Runs a compiler on programs, and checks what it did. All of this is for worker processes: it loads MLIR and z3."""

from collections.abc import Sequence
from dataclasses import replace

from prover.compilers.run.batching import count_finished, run_each
from prover.compilers.run.compiler import Compiler
from prover.compilers.run.generic_form import GENERIC, as_held, is_generic
from prover.compilers.run.merging import compile_merged
from prover.compilers.validate.comparing import Case, compare, compiled_pairs, reprinted
from prover.compilers.validate.failures import REJECTED, Program, diagnose, first_error
from prover.compilers.validate.pass_dumps import Step, blamed, trace_each
from prover.compilers.validate.results import OUTPUT, Pending, Trial, digest
from prover.ir.printed import Printed, canonical, module_of, own_name, place_of
from prover.ir.source import Chunk
from prover.refinement.decide import decide
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options, Pair


def compile_and_check(compiler: Compiler, chunks: Sequence[tuple[int, Chunk]], options: Options) -> list[Trial]:
    return _explained(decided(prepare(compiler, chunks, options), options), options)


def check_merged(compiler: Compiler, chunks: Sequence[tuple[int, Chunk]], options: Options) -> list[Trial]:
    """As `compile_and_check`, but quicker, for chunks that are each one function `@f`.

    It stops after the first chunk that hangs the compiler. Many more may, and the finding must not wait for them all.
    """
    programs = {number: Program(number, chunk) for number, chunk in chunks}
    outputs = compile_merged(compiler, {number: one.text for number, one in programs.items()}, options.timeout)
    if outputs is None:
        finished = count_finished(compiler, [one.text for one in programs.values()], options.timeout)
        chunks, outputs = chunks[: finished + 1], {}
    cases = [case for at, output in outputs.items() for case in compare(compiler, programs[at], output, options)]
    trials = decided(cases, options)
    # A finding counts only if the compiler does the same to that program alone.
    findings = [trial.result.chunk for trial in trials if trial.is_finding]
    for at, run in zip(
        findings, run_each(compiler, [programs[at].text for at in findings], options.timeout), strict=True
    ):
        if run.stdout.strip() != outputs.get(at, "").strip():
            outputs.pop(at, None)
    trials = [trial for trial in trials if trial.result.chunk in outputs]
    trials += decided(prepare(compiler, [one for one in chunks if one[0] not in outputs], options), options)
    return [
        replace(trial, is_undefined=True) if _breaks_undefined_program(trial, options) else trial
        for trial in _explained(sorted(trials, key=lambda trial: trial.result.chunk), options)
    ]


def _breaks_undefined_program(trial: Trial, options: Options) -> bool:
    before = Chunk(OUTPUT, trial.before)
    return trial.result.verdict is Verdict.INVALID and any(
        isinstance(found, Pair) and decide(found, options).result.verdict is Verdict.VACUOUS
        for found in compiled_pairs(0, before, before)
    )


def decided(cases: Sequence[Case], options: Options) -> list[Trial]:
    return [case.decided(decide(case.pair, options)) if isinstance(case, Pending) else case for case in cases]


def _explained(trials: Sequence[Trial], options: Options) -> list[Trial]:
    explained = iter(explain([trial for trial in trials if trial.is_finding], options))
    return [next(explained) if trial.is_finding else trial for trial in trials]


def prepare(compiler: Compiler, chunks: Sequence[tuple[int, Chunk]], options: Options) -> list[Case]:
    """Everything up to the proofs."""
    programs = []
    for number, chunk in chunks:
        if isinstance(chunk.content, bytes):
            run = compiler.without_passes().with_flags(GENERIC).run(chunk.content, options.timeout)
            if not run.succeeded:
                blank = Program(number, replace(chunk, content=""))
                return [blank.trial(compiler, Verdict.ERROR, f"{REJECTED}: {first_error(run)}")]
            custom = compiler.without_passes().run(chunk.content, options.timeout).stdout
            (text,) = as_held(compiler.without_passes(), [run.stdout], [custom], options.timeout)
            chunk = replace(chunk, content=text or run.stdout)
        programs.append(Program(number, chunk))
    return [
        part
        for program, cases in zip(programs, _cases(compiler, programs, options), strict=True)
        for case in cases
        for part in (_by_function(program, case, options) if _is_invalid_chunk(case) else [case])
    ]


def _cases(compiler: Compiler, programs: Sequence[Program], options: Options) -> list[list[Case]]:
    seconds = options.timeout
    runs = list(zip(programs, run_each(compiler, [program.text for program in programs], seconds), strict=True))
    failures = iter(diagnose(compiler, [(program, run) for program, run in runs if not run.succeeded], seconds))
    outputs = {program: module_of(run.stdout) for program, run in runs if run.succeeded}
    held = dict(
        zip(outputs, as_held(compiler, [one.text for one in outputs], [*outputs.values()], seconds), strict=True)
    )
    return [
        _compared(compiler, program, held[program], options) if run.succeeded else [next(failures)]
        for program, run in runs
    ]


def _compared(compiler: Compiler, program: Program, output: str | None, options: Options) -> list[Case]:
    if output is None:
        return [program.trial(compiler, Verdict.ERROR, f"the compiler fails only with {GENERIC}, or only at times")]
    return compare(compiler, program, output, options)


def trial_of(case: Case) -> Trial:
    return case.trial if isinstance(case, Pending) else case


def _is_invalid_chunk(case: Case) -> bool:
    return isinstance(case, Trial) and case.result.verdict is Verdict.INVALID and case.result.function is None


def _by_function(program: Program, case: Case, options: Options) -> list[Case]:
    """One broken function leaves the whole chunk without output, so each is compiled again on its own."""
    whole = trial_of(case)
    if len(functions := reprinted(program.chunk) or {}) == 1:
        ((name, text),) = functions.items()
        return [replace(whole, digest=digest(canonical(text))).with_result(function=name)]
    module = Printed.of(whole.compiler.without_passes().run(program.text, options.timeout).stdout)
    singles = [Program(program.number, Chunk(OUTPUT, module.keeping(name))) for name in module.spans]
    parts: list[Case] = []
    for (name, text), cases in zip(module.functions().items(), _cases(whole.compiler, singles, options), strict=True):
        place = place_of(program.chunk, name)
        for part in cases:
            if own_name(trial_of(part).result.function or name) == own_name(name):
                trial = replace(trial_of(part), digest=digest(canonical(functions.get(name, text))))
                trial = trial.with_result(function=name, location=place)
                pair = replace(part.pair, name=name, location=place) if isinstance(part, Pending) else None
                parts.append(Pending(pair, trial) if pair else trial)
    return parts if any(trial_of(part).result.verdict is Verdict.INVALID for part in parts) else [whole]


def explain(findings: Sequence[Trial], options: Options) -> list[Trial]:
    """Narrows findings of one compiler to their own function, and names the first pass that goes wrong."""
    findings = [_narrowed(finding, options.timeout) for finding in findings]
    wanted = [finding for finding in findings if _lacks_culprit(finding)]
    form = [GENERIC] * any(is_generic(finding.after or "") for finding in wanted)
    programs = [finding.before for finding in wanted]
    traces = iter(trace_each(wanted[0].compiler.with_flags(*form), programs, options.timeout) if wanted else [])
    return [_with_culprit(found, next(traces), options) if _lacks_culprit(found) else found for found in findings]


def _lacks_culprit(finding: Trial) -> bool:
    return finding.culprit is None and finding.result.function is not None and finding.after is not None


def _narrowed(finding: Trial, seconds: float) -> Trial:
    name = finding.result.function
    if name is None or finding.before.count(".func") < 2:
        return finding
    before = Printed.of(finding.compiler.without_passes().run(finding.before, seconds).stdout)
    if name not in before.spans or len(before.spans) == 1:
        return finding
    after = Printed.of(finding.after or "")
    return replace(finding, before=before.keeping(name), after=finding.after and after.keeping(name))


def _with_culprit(finding: Trial, steps: list[Step], options: Options) -> Trial:
    """Each pass is held against BEFORE itself. What the last one gives is already known to be wrong."""
    name, previous = own_name(finding.result.function or ""), None
    for step in steps:
        if step is steps[-1] or (step.after != previous and _is_wrong(finding.before, step.after, name, options)):
            return blamed(finding, step)
        previous = step.after
    return finding


def _is_wrong(before: str, after: str | None, name: str, options: Options) -> bool:
    # A dump has no blobs, so it borrows those of BEFORE.
    _, start, blobs = before.rpartition("{-#")
    after = (after or "") + (start + blobs if start and "{-#" not in (after or "") else "")
    for found in compiled_pairs(0, Chunk(OUTPUT, before), Chunk(OUTPUT, after), options):
        result = (decide(found, options) if isinstance(found, Pair) else found).result
        if own_name(result.function or "") == name and result.verdict in (Verdict.REFUTED, Verdict.INVALID):
            return True
    return False
