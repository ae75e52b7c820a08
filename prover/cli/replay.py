"""`mlir-prover replay`."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click
from click.core import ParameterSource

from prover.cli.cluster import Failure, workers
from prover.cli.compiling import CommandWithFlags, anchored
from prover.cli.options import INTERRUPTED, json_option, proof_options
from prover.cli.report import Report, exit_status, outcome_lines, tally
from prover.compilers.run.compiler import Compiler, CompilerError
from prover.compilers.run.flags import from_user
from prover.folders.dsl.patterns import RuleError
from prover.folders.loading import load_file
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options, Outcome, plain_outcome
from prover.regressions.rerun.findings import Replay
from prover.regressions.store import finding_folders


class _Report(Report):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self.passed_over = 0

    def add_folder(self, path: Path, outcome: Outcome) -> None:
        self.add(outcome)
        if self._as_json:
            self.echo(json.dumps(outcome.result.to_json() | {"path": str(path)}))
        elif outcome.result.verdict is not Verdict.ERROR:
            self.echo("\n".join(outcome_lines(outcome)))

    def finish(self) -> None:
        if not self._as_json and self.verdicts.total() > 1:
            self.echo(tally(self.verdicts))
        if self.passed_over:
            self.echo(f"passed over, as they have no flags for --opt or no rule in --rules: {self.passed_over}", True)
            self.echo("hint: for a finding that has no stored flags, name the passes after `--`", err=True)


def _replay_all(run: Replay, roots: Sequence[Path], report: _Report) -> None:
    for root in roots:
        is_folder = os.path.isdir(root)
        paths = list(finding_folders(root)) if is_folder else []
        if not paths:
            what = "no finding is stored here" if is_folder else "this is not a directory"
            reason = f"{what}; give a directory that --save has written to"
            report.add_folder(root, plain_outcome(0, None, Verdict.ERROR, reason, str(root)))
        for path in paths:
            if replayed := run.folder(path):
                report.add_folder(path, replayed.outcome)
            else:
                report.passed_over += 1


@click.command(
    cls=CommandWithFlags,
    epilog="Exit status: 0 fixed; 1 refuted, invalid or crashed; 2 error; 3 vacuous, unknown or unsupported.",
)
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--opt",
    "executable",
    metavar="EXE",
    callback=anchored,
    help="Run this compiler on each finding, to see whether it is fixed.",
)
@click.option("--rules", "rules_file", metavar="FILE.py", help="Likewise for the folders and lemmas of this file.")
@json_option
@proof_options
def replay(
    folders: tuple[Path, ...],
    flags: tuple[str, ...],
    executable: str | None,
    rules_file: str | None,
    as_json: bool,
    options: Options,
) -> None:
    """Run stored counterexamples again, in the interpreter and with no solver.

    DIR is a directory that --save wrote, or holds such at any depth. With --opt or --rules, that compiler or
    folder runs on each before.mlir, and what it gives is checked anew. FLAGS take the place of the stored ones.
    A finding keeps the options that it was saved with; those given here come on top.

    \b
    Example:
      mlir-prover replay found --opt build/bin/mlir-opt
    """
    if flags and not executable:
        raise click.UsageError("the flags after `--` are for the compiler that --opt names")
    compiler, report = Compiler(executable, from_user(flags)) if executable else None, _Report(as_json)
    is_default = click.get_current_context().get_parameter_source("index_overflow") is ParameterSource.DEFAULT
    overflow = None if is_default else options.index_overflow
    try:
        rules = None if rules_file is None else load_file(rules_file)
        with workers(1, None) as pool:
            _replay_all(Replay(pool, options, compiler, rules, overflow), folders, report)
    except (CompilerError, RuleError) as error:
        raise Failure(error) from None
    except KeyboardInterrupt:
        report.finish()
        click.echo("interrupted", err=True)
        sys.exit(INTERRUPTED)
    report.finish()
    if not report.verdicts:
        raise Failure("nothing was replayed")
    sys.exit(exit_status(report.verdicts))
