"""`--save DIR`, for every command that finds faults."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from prover.cli.cluster import Failure, workers
from prover.cli.options import INTERRUPTED, PASSES_ARE_FOR_VALIDATE, no_such_option
from prover.cli.report import exit_status, printable
from prover.ir.source import Chunk
from prover.refinement.results import Result, Verdict
from prover.refinement.tasks import Options
from prover.workers.pool import WorkerError

if TYPE_CHECKING:
    from prover.compilers.validate.results import Trial
    from prover.folders.audit.reports import Instance
    from prover.folders.dsl.definitions import Rule
    from prover.regressions.finding import Finding
    from prover.regressions.saver import Saver


def _writable(context: click.Context, option: click.Parameter, folder: Path | None) -> Path | None:
    """Says so now, and not after a long run."""
    if folder is not None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise click.BadParameter(printable(f"cannot make the folder {folder}: {error.strerror}")) from None
    return folder


save_option = click.option(
    "--save",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    callback=_writable,
    metavar="DIR",
    help="Store each wrong rewrite or crash in DIR, as a regression test.",
)


class CommandWithPassFlags(click.Command):
    """With `--save`, what follows `--` names the pass under test. The command gets it as `flags`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own = args[: args.index("--")] if "--" in args else args
        flags = args[len(own) + 1 :]
        if not any(word.partition("=")[0] == "--save" for word in own):
            if any(word.startswith("-") and word != "-" and not os.path.exists(word) for word in flags):
                purpose = "the flags after `--` are for the test that --save DIR writes"
                raise click.UsageError(f"{purpose}. {PASSES_ARE_FOR_VALIDATE}", ctx)
            own, flags = args, []
        try:
            rest = super().parse_args(ctx, list(own))
        except click.NoSuchOption as error:
            raise no_such_option(error, own, PASSES_ARE_FOR_VALIDATE) from None
        ctx.params["flags"] = tuple(flags)
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- FLAGS]"]


class Saving:
    """Gathers the findings of a run, and stores them at its end, so that reducing them does not hold the run up."""

    def __init__(self, root: Path | None) -> None:
        self._root = root
        self._waiting: list[tuple[str, Callable[[Saver], Finding]]] = []

    @property
    def loss(self) -> str:
        """For the message of a run that ends before `finish`."""
        return f"; findings not saved: {len(self._waiting)}" * bool(self._waiting)

    def add_check(self, result: Result, sides: tuple[Chunk, Chunk | None] | None, flags: tuple[str, ...]) -> None:
        if sides:
            self._add_result(result, lambda saver: saver.of_check(result, *sides, flags))

    def add_trial(self, trial: "Trial", is_generated: bool = False) -> None:
        self._add_result(trial.result, lambda saver: saver.of_trial(trial, is_generated))

    def add_rule(self, rule: "Rule", failure: "Instance", flags: tuple[str, ...] = ()) -> None:
        if self._root and exit_status([failure.verdict]) == 1:
            self._waiting.append((f"the finding of {rule.name}", lambda saver: saver.of_rule(rule, failure, flags)))

    def _add_result(self, result: Result, finding: Callable[["Saver"], "Finding"]) -> None:
        if self._root and exit_status([result.verdict]) == 1:
            self._waiting.append((f"the finding at {result.location}", finding))

    def finish(self, options: Options, jobs: int | None, scheduler: str | None = None) -> list[Verdict]:
        """An `error` for each finding that could not be saved. Tells of folders on stderr, for stdout may be data."""
        if not self._root or not self._waiting:
            return []
        try:
            return self._save_all(self._root, options, jobs, scheduler)
        except OSError as error:
            raise Failure(f"cannot save in {self._root}: {error.strerror}") from None
        except KeyboardInterrupt:
            click.echo("interrupted; some findings are not saved", err=True)
            sys.exit(INTERRUPTED)

    def _save_all(self, root: Path, options: Options, jobs: int | None, scheduler: str | None) -> list[Verdict]:
        from prover.regressions.saver import Saver

        errors, told = [], set()
        with ExitStack() as stack:
            pool = stack.enter_context(workers(jobs, scheduler))
            saver, threads = Saver(root, pool, options), ThreadPoolExecutor(pool.size)
            # The threads end once the pool is closed.
            stack.callback(threads.shutdown, wait=False, cancel_futures=True)
            for subject, reduced in [(subject, threads.submit(finding, saver)) for subject, finding in self._waiting]:
                try:
                    saved = saver.save(reduced.result())
                except (OSError, WorkerError) as error:
                    errors.append(Verdict.ERROR)
                    click.echo(printable(f"error: cannot save {subject}: {error}"), err=True)
                    continue
                if saved.path not in told:
                    told.add(saved.path)
                    news = f"{'saved' if saved.is_new else 'already saved:'} {saved.path}"
                    click.echo(printable("; ".join((news, *saved.notes))), err=True)
        return errors
