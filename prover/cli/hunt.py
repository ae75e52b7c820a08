"""`mlir-prover hunt`."""

import json
import math
import sys
import time
from collections import Counter

import click
from click.core import ParameterSource

from prover.cli.cluster import Failure, workers
from prover.cli.compiling import CommandWithFlags, Settings, compiler_settings, group_details, group_headline
from prover.cli.hunt_from import hunt_from
from prover.cli.options import INTERRUPTED, spread
from prover.cli.report import NOTHING_CHANGED, Report, exit_status, tally
from prover.cli.saving import Saving
from prover.compilers.hunt.hunting import Coverage, Hunt
from prover.compilers.run.compiler import Compiler, CompilerError
from prover.compilers.run.flags import from_user
from prover.compilers.validate.jobs import require
from prover.compilers.validate.results import Trial
from prover.generate.families import FAMILIES
from prover.refinement.results import Verdict
from prover.refinement.tasks import MAX_TIMEOUT

_MAX_RANK = 6


class _HuntCommand(CommandWithFlags):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--family a b` is short for `--family a --family b`, and likewise `--from`."""
        at = args.index("--") if "--" in args else len(args)
        spelled = spread("--family", args[:at], lambda word: not word.startswith("-"))
        spelled = spread("--from", spelled, lambda word: word == "-" or not word.startswith("-"))
        ctx.allow_extra_args = True
        if extra := super().parse_args(ctx, [*spelled, *args[at:]]):
            advice = "Tests to vary go after --from, and flags for the compiler after `--`."
            raise click.UsageError(f"Got the unexpected argument {extra[0]!r}. {advice}", ctx)
        return []


class _Report(Report):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def add_trial(self, family: str, trial: Trial) -> None:
        if self._as_json and trial.is_finding:
            programs = {"family": family, "group": trial.group, "before": trial.before, "after": trial.after}
            self.echo(json.dumps(trial.to_json() | programs))

    def summarize(self, hunt: Hunt, max_rank: int, seconds: float, cut_by: str) -> None:
        groups = hunt.groups.all()
        for group in groups:
            if not self._as_json or not group.smallest.is_finding:
                self._say(*group_details(group), "")
        self._say(*map(group_headline, groups), *[""] * bool(groups))
        self._say(*(line for coverage in hunt.coverage for line in _coverage_lines(coverage, max_rank, cut_by)))
        programs = sum(coverage.programs for coverage in hunt.coverage)
        findings = [group.count for group in groups if group.smallest.is_finding]
        self._say(f"programs: {programs} in {seconds:.1f} s; findings: {sum(findings)}; likely causes: {len(findings)}")

    def _say(self, *lines: str) -> None:
        for line in lines:
            self.echo(line, err=self._as_json)


def _coverage_lines(coverage: Coverage, max_rank: int, cut_by: str) -> list[str]:
    counts = [tally(coverage.verdicts), f"{coverage.rejected} not accepted by the compiler" * bool(coverage.rejected)]
    if coverage.is_complete:
        extent = f"all {coverage.programs} programs"
    elif coverage.programs:
        extent = (
            f"all programs below size {coverage.size}, and {coverage.of_that_size} of that size; {cut_by} cut the rest"
        )
    else:
        extent = f"no program; {cut_by} cut them all"
    return [f"{coverage.family}, to rank {max_rank}: {extent}", *[f"  {', '.join(filter(None, counts))}"] * any(counts)]


def _checked_budget(context: click.Context, option: click.Parameter, seconds: float) -> float:
    if not seconds > 0:
        raise click.BadParameter("it must be above 0")
    return min(seconds, MAX_TIMEOUT)


@click.command(
    cls=_HuntCommand,
    # The programs are tiny, and a hang must show well within the default budget.
    context_settings={"default_map": {"timeout": 5}},
    epilog="Exit status: 0 nothing found; 1 a finding; 2 error; 3 some program unknown or unsupported.",
)
@click.option(
    "--family",
    "families",
    type=click.Choice(list(FAMILIES)),
    multiple=True,
    metavar="F...",
    help=f"Generate programs of these kinds: {', '.join(FAMILIES)}.  [default: all]",
)
@click.option("--from", "files", multiple=True, metavar="FILE...", help="Vary the functions of these tests instead.")
@click.option(
    "--max-rank",
    type=click.IntRange(1, _MAX_RANK),
    default=4,
    show_default=True,
    metavar="N",
    help="The highest rank of a generated tensor.",
)
@click.option(
    "--budget",
    type=float,
    default=60,
    show_default=True,
    callback=_checked_budget,
    metavar="SECONDS",
    help="The time limit of the whole hunt; `inf` for none.",
)
@click.option("--programs", type=click.IntRange(1), metavar="N", help="With --from: stop after so many variations.")
@click.option("--seed", type=int, default=0, show_default=True, help="The random seed.")
@compiler_settings
def hunt(
    families: tuple[str, ...],
    files: tuple[str, ...],
    max_rank: int,
    budget: float,
    programs: int | None,
    seed: int,
    settings: Settings,
) -> None:
    """Generate small programs, smallest first, and check what a compiler's passes do to each.

    FLAGS name the passes. With --from, the programs are variations of your own tests, and without FLAGS their RUN
    lines name the passes.

    \b
    Examples:
      mlir-prover hunt --from my-pattern.mlir --opt mlir-opt --save found
      mlir-prover hunt --family slices --opt mlir-opt -- --canonicalize
    """
    context = click.get_current_context()

    def is_given(name: str) -> bool:
        return context.get_parameter_source(name) is ParameterSource.COMMANDLINE

    if files and (families or is_given("max_rank")):
        raise click.UsageError("--family and --max-rank are for generated programs, and do not go with --from")
    if programs and not files:
        raise click.UsageError("--programs needs --from; limit a hunt in families with --budget SECONDS")
    if files:
        seconds = MAX_TIMEOUT if programs and not is_given("budget") else budget
        hunt_from(files, seconds, programs or math.inf, seed, settings)
    else:
        _hunt_families(families, max_rank, budget, seed, settings)


def _hunt_families(families: tuple[str, ...], max_rank: int, budget: float, seed: int, settings: Settings) -> None:
    compiler, report = Compiler(settings.executable, from_user(settings.flags)), _Report(settings.as_json)
    if not settings.flags:
        raise click.UsageError("name the passes after `--`, as in `mlir-prover hunt -- --canonicalize`")
    run, started, is_interrupted = None, time.monotonic(), False
    options, saving = settings.options, Saving(settings.save)
    try:
        with workers(settings.jobs, settings.scheduler) as pool, report.progress() as on_progress:
            require(pool, compiler, options.timeout)
            names = list(dict.fromkeys(families or FAMILIES))
            run = Hunt(pool, compiler, names, max_rank, seed, options)
            for family, trial in run.trials(budget):
                if trial:
                    report.add_trial(family, trial)
                    saving.add_trial(trial, is_generated=True)
                on_progress(int(time.monotonic() - started), int(budget))
    except CompilerError as error:
        raise Failure(error) from None
    except KeyboardInterrupt:
        is_interrupted = True
    except Failure:
        if run:
            report.summarize(run, max_rank, time.monotonic() - started, "the loss of the cluster")
        raise
    if run:
        report.summarize(run, max_rank, time.monotonic() - started, "Ctrl-C" if is_interrupted else "the budget")
    saving.finish(options, settings.jobs, settings.scheduler)
    if is_interrupted or not run:
        sys.exit(INTERRUPTED)
    verdicts = sum((coverage.verdicts for coverage in run.coverage), Counter[Verdict]())
    if not verdicts:
        raise Failure("no program was checked; try a larger --budget or --max-rank")
    if set(verdicts) == {Verdict.UNCHANGED}:
        click.echo(f"{NOTHING_CHANGED}; --from FILE starts from a test that they do change", err=True)
    # A generated program that is undefined everywhere says nothing against the compiler.
    sys.exit(exit_status(set(verdicts) - {Verdict.VACUOUS}))
