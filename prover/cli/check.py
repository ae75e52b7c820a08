"""`mlir-prover check`."""

import sys
from pathlib import Path

import click

from prover.cli.options import (
    INTERRUPTED,
    jobs_option,
    json_option,
    lower_option,
    proof_options,
    source,
    with_lowering,
)
from prover.cli.report import JsonReport, TerminalReport, exit_status, printable
from prover.cli.saving import CommandWithPassFlags, Saving, save_option
from prover.refinement.batch import Batch
from prover.refinement.tasks import Options


@click.command(
    cls=CommandWithPassFlags,
    epilog="Exit status: 0 proved; 1 refuted or invalid; 2 error; 3 vacuous, unknown or unsupported.",
)
@click.argument("before")
@click.argument("after", required=False)
@json_option
@proof_options
@lower_option
@click.option("--opt", "executable", metavar="EXE", help="The compiler for --lower PIPELINE.")
@jobs_option
@click.option(
    "--emit-smt",
    type=click.Path(writable=True, path_type=Path),
    metavar="DIR",
    help="Write the proof's queries to DIR, as SMT-LIB.",
)
@save_option
def check(
    before: str,
    after: str | None,
    as_json: bool,
    options: Options,
    lower: str | None,
    executable: str | None,
    jobs: int | None,
    save: Path | None,
    flags: tuple[str, ...],
) -> None:
    """Prove or refute that AFTER is a legal rewrite of BEFORE.

    Functions pair up by name, within chunks split by `// -----`. With one file, @src is compared with @tgt.
    The last file may also be a log of --mlir-print-ir-after-all or -before-all: then each pass is checked.
    Either file may be `-`, for stdin. With --save, FLAGS name the pass that the stored lit test runs.

    \b
    Examples:
      mlir-prover check before.mlir after.mlir
      mlir-prover check input.mlir passes.log
    """
    if before == after == "-":
        raise click.UsageError("only one of BEFORE and AFTER can be stdin")
    if executable and lower is None:
        raise click.UsageError("--opt is only for --lower; `validate` runs a compiler's passes")
    options = with_lowering(options, lower, executable)
    report, batch = JsonReport() if as_json else TerminalReport(), None
    saving = Saving(save)
    try:
        batch = Batch(source(before), None if after is None else source(after), options, jobs)
        with report.progress() as on_progress:
            for outcome in batch.outcomes(on_progress):
                report.add(outcome)
                saving.add_check(outcome.result, batch.sides(outcome.result.chunk), flags)
    except KeyboardInterrupt:
        decided, undecided = batch.interrupt() if batch else ([], 0)
        for outcome in decided:
            report.add(outcome)
        report.finish()
        click.echo("interrupted" + f"; not checked: {undecided}" * bool(undecided) + saving.loss, err=True)
        sys.exit(INTERRUPTED)
    report.finish()
    for note in batch.notes:
        click.echo(printable(note), err=True)
    sys.exit(exit_status([*report.verdicts, *saving.finish(options, jobs)]))
