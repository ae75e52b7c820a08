"""`mlir-prover audit`."""

import json
import linecache
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import click

from prover.cli.cluster import Failure, scheduler_option, workers
from prover.cli.compiling import CommandWithFlags, anchored
from prover.cli.counterexample import describe
from prover.cli.options import INTERRUPTED, jobs_option, json_option, proof_options
from prover.cli.report import Report, exit_status, printable, styled, tally
from prover.cli.saving import Saving, save_option
from prover.compilers.folder_comparison import Comparison, compare
from prover.compilers.run.compiler import Compiler, CompilerError, complaint
from prover.folders.audit.auditing import Auditor
from prover.folders.audit.reports import FUNNEL, AuditResult, Instance
from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.patterns import RuleError
from prover.folders.loading import catalog, find, load_file
from prover.ir.assumptions import in_words
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options


@click.command(
    cls=CommandWithFlags,
    epilog="Exit status: 0 proved; 1 refuted, invalid or crashed, or the compiler differs; 2 error; "
    "3 vacuous or unknown. With no argument: 0 if each entry gets its expected verdict, else 1.",
)
@click.argument("names", nargs=-1, metavar="[NAME | FILE.py]...")
@click.option("--list", "only_lists", is_flag=True, help="Say what each rule is, and audit none.")
@click.option(
    "--max-rank",
    type=click.IntRange(min=0),
    metavar="N",
    help="Audit up to rank N, and not up to each rule's own rank.",
)
@click.option("--no-repair", is_flag=True, help="Do not search for a guard that makes an unsound folder sound.")
@click.option("--opt", "executable", metavar="EXE", callback=anchored, help="Compare each folder with this compiler.")
@json_option
@proof_options
@jobs_option
@scheduler_option
@save_option
def audit(
    names: tuple[str, ...],
    only_lists: bool,
    max_rank: int | None,
    no_repair: bool,
    executable: str | None,
    as_json: bool,
    options: Options,
    jobs: int | None,
    scheduler: str | None,
    save: Path | None,
    flags: tuple[str, ...],
) -> None:
    """Prove or refute folders and lemmas, for all sizes up to a rank.

    NAME is an entry of the catalog, and FILE.py has your own rules. With neither, the whole catalog is audited.
    FLAGS name the pass that --opt EXE runs on the instances, and that the lit tests of --save run.
    """
    results: list[AuditResult] = []
    saving, report, disagrees = Saving(save), Report(), False
    if flags and not (executable or save):
        if any(word.startswith("-") and not word.endswith(".py") for word in flags):
            raise click.UsageError("the flags after `--` are for --opt EXE, or for the tests that --save DIR writes")
        names, flags = (*names, *flags), ()
    compiler = executable and Compiler(executable, flags)

    def show(lines: list[str]) -> None:
        if not as_json:
            report.echo("\n".join(lines))

    try:
        rules = _named(names) if names else [r for r in catalog().values() if only_lists or not r._is_proof_guarded]
        rules = [rule if max_rank is None else replace(rule, _max_rank=max_rank) for rule in rules]
        if only_lists:
            for rule in rules:
                click.echo(json.dumps(_entry(rule)) if as_json else "\n".join(map(printable, _entry_lines(rule))))
            return
        if compiler and (problem := complaint(compiler, options.timeout)):
            raise Failure(CompilerError(problem))
        if compiler and not flags:
            click.echo("note: no pass runs; name the pass to compare with after `--`", err=True)
        with workers(jobs, scheduler) as pool, report.progress() as on_progress:
            auditor = Auditor(pool, options)
            for rule, result in zip(rules, auditor.audit(rules, on_progress, bool(compiler)), strict=True):
                results.append(result)
                for failure in result.failures:
                    saving.add_rule(rule, failure, flags)
                show(_lines(rule, result, in_full=bool(names) or result.verdict is not result.expected))
                shown: dict[str, object] = {}
                if compiler and rule._pattern:
                    comparison = compare(compiler, result._programs, pool, options)
                    disagrees |= bool(comparison.differences)
                    show(_indented(_comparison_lines(comparison)))
                    shown["compiler"] = comparison.to_json()
                if names and not no_repair and result._can_be_repaired:
                    result = auditor.repaired(rule, result)
                    show(_indented(_repair_lines(result)))
                if as_json:
                    report.echo(json.dumps(result.to_json() | shown))
    except RuleError as error:
        raise Failure(error) from None
    except KeyboardInterrupt:
        click.echo("interrupted", err=True)
        sys.exit(INTERRUPTED)
    unexpected = sum(result.verdict is not result.expected for result in results)
    if len(results) > 1 and not as_json:
        expectation = "" if names else f"; {unexpected} not as expected" if unexpected else "; all as expected"
        click.echo(tally(Counter(result.verdict for result in results)) + expectation)
    unsaved = saving.finish(options, jobs, scheduler)
    if disagrees:
        sys.exit(1)
    if names:
        sys.exit(exit_status([*(result.verdict for result in results), *unsaved]))
    sys.exit(1 if unexpected else exit_status(unsaved))


def _named(names: tuple[str, ...]) -> list[Rule]:
    return [rule for name in names for rule in (load_file(name).values() if name.endswith(".py") else find([name]))]


def _entry(rule: Rule) -> dict[str, object]:
    return {
        "name": rule.name,
        "kind": "lemma" if rule._pattern is None else "proof-guarded folder" if rule._is_proof_guarded else "folder",
        "expected": rule._expected.value,
        "max_rank": rule._floor.rank,
        "summary": " ".join((rule._function.__doc__ or "").split("\n\n")[0].split()),
        "fixes": rule._fixes,
    }


def _entry_lines(rule: Rule) -> Iterator[str]:
    entry = _entry(rule)
    scope = "proved where it is applied" if rule._is_proof_guarded else str(rule._expected)
    yield f"{rule.name}: {entry['kind']}, {scope}"
    for text in (str(entry["summary"]), rule._fixes and f"Fixes: {rule._fixes}."):
        yield from textwrap.wrap(text, 116, initial_indent="  ", subsequent_indent="  ")


def _lines(rule: Rule, result: AuditResult, in_full: bool) -> list[str]:
    name, verdict = printable(result.name), styled(result.verdict)
    if not in_full:
        found = result.failures[0].counterexample if result.failures else None
        remark = " (as expected)" * (result.verdict is not Verdict.PROVED)
        remark += in_words(result.assumes)
        remark += ", only with empty tensors" * bool(found and found.needs_empty)
        return [f"{name}: {verdict}{remark}, {result._coverage}; instances: {result.instances}"]
    counts = ", ".join(f"{result.funnel.get(verdict, 0)} {verdict}" for verdict in FUNNEL)
    passed = f"{sum(result.funnel.values())} passed the {'guard' if rule._pattern else 'premises'}"
    details = [f"{result.structures} structures, {result.instances} instances, {passed}: "]
    details[0] += counts
    if result.verdict is not Verdict.PROVED:
        details += [f"covered: {result._coverage}"]
    for sample in result.sampled:
        size = f"{sample.bounds.in_words(rule._counts_inputs)}, of which {sample.structures} structures were sampled"
        details += [f"not covered: {size}" + f"; one is undecided: {sample.undecided}" * bool(sample.undecided)]
    details += [f"fixed: {fixed}" for fixed in (rule._fixes, *result._notes) if fixed]
    for place in result.unreached:
        file, _, line = place.rpartition(":")
        details += [f"no instance reached {place}: {linecache.getline(file, int(line)).strip()}"]
    for failure in result.failures:
        shown = instance_lines(failure)
        details += [f"{'smallest ' * bool(shown)}{failure.verdict}: {failure.reason}", *shown]
    if result.smallest_missed:
        details += [f"missed folds: {result.missed}; the smallest:", *instance_lines(result.smallest_missed)]
    return [f"{name}: {verdict}" + ("" if result.failures else printable(f": {result.reason}")), *_indented(details)]


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {printable(line)}".rstrip() for line in lines]


def _repair_lines(result: AuditResult) -> Iterator[str]:
    if result.repair is None:
        yield "no repair was found"
    else:
        yield f"repair, proved by an audit of its own, {result._repair_covers}; put it first in the folder:"
        yield from (f"    {line}" for line in result.repair.splitlines())


def _comparison_lines(comparison: Comparison) -> Iterator[str]:
    counts = (
        f"{comparison.agreeing} of {comparison.programs} programs, and both rewrite {comparison.rewritten} of those"
    )
    yield f"{comparison.compiler} does as the folder does on {counts}"
    for found in comparison.differences:
        yield f"{found.count} where {found.kind}; the smallest:"
        for title, text in (("before", found.before), ("the folder", found.folder), ("the compiler", found.compiler)):
            yield from (f"  {title}:", *(f"    {line}" for line in text.splitlines())) if text else ()


def instance_lines(instance: Instance) -> list[str]:
    lines = []
    for side, text in (("before", instance.before), ("after", instance.after)):
        lines += [f"{side}:", *(f"  {line}" for line in text.splitlines())] if text else []
    for picked in instance.picks:
        for kind, parts in picked.items():
            shown = "[" + ", ".join("?" if part is None else str(part) for part in parts) + "]"
            lines.append(f"{kind}: {shown}")
    return [f"  {line}" for line in (*lines, *(describe(instance._outcome) if instance._outcome else ()))]
