"""`mlir-prover validate`."""

import json
import sys
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import click

from prover.cli.cluster import Failure, workers
from prover.cli.compiling import CommandWithFlags, Settings, compiler_settings, trial_lines
from prover.cli.options import INTERRUPTED, lower_option, source, with_lowering
from prover.cli.report import NOTHING_CHANGED, Report, exit_status, printable, tally
from prover.cli.saving import Saving
from prover.compilers.run.compiler import Compiler, CompilerError
from prover.compilers.validate.baseline import Baseline, BaselineError
from prover.compilers.validate.failures import REJECTED
from prover.compilers.validate.jobs import Job, Note, Planner, Problem
from prover.compilers.validate.results import Trial
from prover.compilers.validate.validation import Validation
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options, plain_outcome
from prover.workers.opening import Workers


class _Report(Report):
    """Its `verdicts` leave out those that the baseline knows."""

    def __init__(self, as_json: bool, baseline: Baseline | None, saving: Saving) -> None:
        super().__init__()
        self._as_json, self._baseline, self._saving = as_json, baseline, saving
        self._heading: Job | None = None
        self.known: Counter[Verdict] = Counter()

    def start(self, job: Job) -> None:
        for flag in job.ignored:
            self.note(job.file, f"{flag} is not a pass, so it is not passed on")
        if job.compiler == job.compiler.without_passes():
            self.note(job.file, "no pass runs, so the compiler only reads and prints")

    def note(self, location: str, message: str) -> None:
        self.echo(printable(f"{location}: note: {message}"), err=True)

    def add_note(self, note: Note) -> None:
        if self._baseline and note.follows_error:
            self._baseline.note_error(note.file)
        self.note(note.location, note.message)

    def add_problem(self, problem: Problem) -> None:
        if self._baseline:
            self._baseline.note_error(problem.file)
        headline, _, rest = problem.message.partition("\n")
        outcome = plain_outcome(0, None, Verdict.ERROR, headline, problem.location, rest)
        self.add(outcome)
        self._add_json(Trial(outcome, Compiler(), ""), problem.file, known=False)

    def add_trial(self, job: Job, trial: Trial) -> None:
        known = bool(self._baseline and self._baseline.knows(job, trial))
        self.known[trial.result.verdict] += known
        self._saving.add_trial(trial)
        if not known:
            self.add(trial.outcome)
        self._add_json(trial, job.file, known)
        if not self._as_json and not known and trial.result.verdict not in (Verdict.UNCHANGED, Verdict.ERROR):
            if self._heading is not job:
                self._heading = job
                self.echo(click.style(printable(f"{job.file}: {job.compiler}"), bold=True))
            self.echo("\n".join(trial_lines(trial)))

    def _add_json(self, trial: Trial, file: str, known: bool) -> None:
        if self._as_json:
            self.echo(json.dumps(trial.to_json() | {"file": file, "known": known}))

    def finish(self) -> None:
        known = f"{self.known.total()} known from the baseline ({tally(self.known)})"
        counts = [tally(self.verdicts), known * bool(self.known.total())]
        if not self._as_json and any(counts):
            self.echo(", ".join(filter(None, counts)))
            self.advise()
            if set(self.verdicts + self.known) == {Verdict.UNCHANGED}:
                self.echo(NOTHING_CHANGED, err=True)


def _started(
    pool: Workers, plans: Iterator[Job | Problem | Note], options: Options
) -> Iterator[Problem | Note | tuple[Job, Validation]]:
    """A few jobs are started ahead of the one that is being reported."""
    ahead: deque[Problem | Note | tuple[Job, Validation]] = deque()
    for plan in plans:
        if isinstance(plan, Job):
            ahead.append((plan, Validation(pool, plan.compiler, list(enumerate(plan.chunks)), options)))
        else:
            ahead.append(plan)
        if len(ahead) > pool.size:
            yield ahead.popleft()
    yield from ahead


def _report_job(report: _Report, job: Job, validation: Validation) -> None:
    report.start(job)
    trials = validation.trials()
    # If every chunk fails alike, the cause is in the flags, as with a transform library that is missing.
    alike: list[Trial] = []
    for trial in trials:
        is_failed_pass = trial.result.verdict is Verdict.ERROR and not trial.result.reason.startswith(REJECTED)
        if not is_failed_pass or (alike and trial.result.reason != alike[0].result.reason):
            for one in chain(alike, [trial], trials):
                report.add_trial(job, one)
            return
        alike.append(trial)
    if alike:
        more = f" (in all {len(alike)} chunks)" * (len(alike) > 1)
        report.add_trial(job, alike[0].with_result(reason=alike[0].result.reason + more))
    else:
        report.note(job.file, "there is no function to compare")


def _validate_all(pool: Workers, planner: Planner, files: Sequence[str], options: Options, report: _Report) -> None:
    plans = (plan for file in files for plan in planner.plan(source(file)))
    with report.progress() as on_progress:
        for item in _started(pool, plans, options):
            file = item[0].file if isinstance(item, tuple) else item.file
            on_progress(next((at for at, name in enumerate(files) if str(Path(name)) == file), 0), len(files))
            if isinstance(item, Problem):
                report.add_problem(item)
            elif isinstance(item, Note):
                report.add_note(item)
            else:
                _report_job(report, *item)
    if not report.verdicts.total() + report.known.total():
        report.add_problem(Problem(files[0], "there is no function to compare", files[0]))


@click.command(
    cls=CommandWithFlags,
    epilog="Exit status: 0 proved or unchanged; 1 refuted, invalid or crashed; 2 error; "
    "3 vacuous, unknown or unsupported.",
)
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--baseline",
    "baseline_path",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE",
    help="Fail only on results that are not in this file. It is written if it does not exist.",
)
@click.option("--update-baseline", is_flag=True, help="Accept this run's results into the baseline.")
@lower_option
@compiler_settings
def validate(
    files: tuple[str, ...], baseline_path: Path | None, update_baseline: bool, lower: str | None, settings: Settings
) -> None:
    """Run a compiler on each FILE, and check what it did to each function.

    FLAGS name the passes. Without them, the passes come from the file's RUN lines. A FILE of `-` is stdin.
    --timeout also limits each run of the compiler.

    \b
    Example:
      mlir-prover validate test.mlir --opt mlir-opt -- --canonicalize
    """
    if update_baseline and baseline_path is None:
        raise click.UsageError("--update-baseline needs --baseline FILE")
    options, saving = with_lowering(settings.options, lower, settings.executable), Saving(settings.save)
    try:
        baseline = Baseline(baseline_path) if baseline_path else None
        report = _Report(settings.as_json, baseline, saving)
        try:
            with workers(settings.jobs, settings.scheduler) as pool:
                planner = Planner(pool, settings.executable, settings.flags, options.timeout)
                _validate_all(pool, planner, files, options, report)
        except KeyboardInterrupt:
            report.finish()
            click.echo("interrupted" + saving.loss, err=True)
            sys.exit(INTERRUPTED)
        report.finish()
        if baseline and (update_baseline or not baseline.exists):
            click.echo(printable(f"{baseline.path}: written; known results: {baseline.write()}"), err=True)
        elif baseline and baseline.gone:
            advice = f"known results that no longer occur: {len(baseline.gone)}; --update-baseline drops them"
            click.echo(printable(f"{baseline.path}: {advice}"), err=True)
    except (BaselineError, CompilerError) as error:
        raise Failure(error) from None
    report.verdicts.update(saving.finish(options, settings.jobs, settings.scheduler))
    sys.exit(exit_status(verdict for verdict in report.verdicts if verdict is Verdict.ERROR or not update_baseline))
