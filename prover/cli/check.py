"""`mlir-prover check`."""

import sys
from pathlib import Path

import click

from prover.cli.report import JsonReport, TerminalReport, exit_status
from prover.refinement.batch import Batch, Source, Text
from prover.refinement.tasks import DEFAULT_TIMEOUT, MAX_TIMEOUT, Options

_INTERRUPTED = 130


def _source(name: str) -> Source:
    return Text("<stdin>", sys.stdin.buffer.read()) if name == "-" else Path(name)


@click.command(epilog="Exit status: 0 proved; 1 refuted or invalid; 2 error; 3 vacuous, unknown or unsupported.")
@click.argument("before")
@click.argument("after", required=False)
@click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object per function, and nothing else, on stdout."
)
@click.option(
    "--timeout", type=float, default=DEFAULT_TIMEOUT, show_default=True, metavar="SECONDS", help="For each function."
)
@click.option(
    "--jobs", "-j", type=click.IntRange(min=1), metavar="N", help="Worker processes, at most.  [default: all cores]"
)
@click.option("--assume-nonempty", is_flag=True, help="Rule out inputs on which a tensor of BEFORE has a size of 0.")
@click.option(
    "--emit-smt", type=click.Path(path_type=Path), metavar="DIR", help="Write the proof's queries there, as SMT-LIB."
)
def check(
    before: str,
    after: str | None,
    as_json: bool,
    timeout: float,
    jobs: int | None,
    assume_nonempty: bool,
    emit_smt: Path | None,
) -> None:
    """Prove or refute that AFTER is a legal rewrite of BEFORE.

    Functions pair up by name, within chunks split by `// -----`. With one file, @src is compared with @tgt.
    Either file may be `-`, for stdin.
    """
    if before == after == "-":
        raise click.UsageError("only one of BEFORE and AFTER can be stdin")
    if not 0 < timeout <= MAX_TIMEOUT:
        raise click.BadParameter(f"it must be above 0 and at most {MAX_TIMEOUT:.0f}", param_hint="--timeout")
    report, batch = JsonReport() if as_json else TerminalReport(), None
    try:
        options = Options(timeout, assume_nonempty, emit_smt)
        batch = Batch(_source(before), None if after is None else _source(after), options, jobs)
        with report.progress() as on_progress:
            for outcome in batch.outcomes(on_progress):
                report.add(outcome)
    except KeyboardInterrupt:
        decided, undecided = batch.interrupt() if batch else ([], 0)
        for outcome in decided:
            report.add(outcome)
        report.finish()
        click.echo("interrupted" + f"; not checked: {undecided}" * bool(undecided), err=True)
        sys.exit(_INTERRUPTED)
    report.finish()
    sys.exit(exit_status(report.verdicts))
