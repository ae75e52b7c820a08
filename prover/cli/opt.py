"""`mlir-prover opt`."""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from prover.cli.audit import instance_lines
from prover.cli.cluster import Failure
from prover.cli.options import INTERRUPTED, jobs_option, no_such_option, proof_options, source, spread
from prover.cli.report import printable, styled
from prover.cli.saving import Saving, save_option
from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.patterns import RuleError
from prover.folders.loading import find, load_file
from prover.ir.assumptions import in_words
from prover.ir.files import write_output
from prover.refinement.tasks import Options
from prover.rewriter.api import RewriteError, default_folders, rewrite_source
from prover.rewriter.results import RewriteResult, Step

_BUDGET_REACHED = 3


class _CommandWithNames(click.Command):
    """`--folders` takes each following word that looks like a name and is no file."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = spread("--folders", args, lambda word: re.fullmatch(r"\w[\w-]*", word) and not os.path.isfile(word))
        try:
            return super().parse_args(ctx, words)
        except click.NoSuchOption as error:
            advice = "This command runs folders, and no passes; `mlir-prover audit --list` names them."
            raise no_such_option(error, args, advice) from None


@click.command(cls=_CommandWithNames, epilog="Exit status: 0 written; 2 error; 3 written, but out of budget.")
@click.argument("file", default="-")
@click.option("-o", "output", default="-", metavar="OUT", help="Where the MLIR goes.  [default: stdout]")
@click.option(
    "--folders", "names", multiple=True, metavar="NAME...", help="Run these folders, and not the default ones."
)
@click.option("--rules", metavar="FILE.py", help="Run the folders of this file, and not the default ones.")
@click.option("--explain", is_flag=True, help="List each rewrite on stderr, applied or declined.")
@click.option(
    "--json", "as_json", is_flag=True, help="List each rewrite on stdout, as JSON Lines. The MLIR goes only to OUT."
)
@click.option(
    "--max-rewrites",
    type=click.IntRange(min=0),
    metavar="N",
    help="Stop after N rewrites in a chunk.  [default: 100, and 10 for each op]",
)
@proof_options
@jobs_option
@save_option
def opt(
    file: str,
    output: str,
    names: tuple[str, ...],
    rules: str | None,
    explain: bool,
    as_json: bool,
    max_rewrites: int | None,
    options: Options,
    jobs: int | None,
    save: Path | None,
) -> None:
    """Rewrite MLIR, applying a folder only where that application is proved.

    FILE may be `-`, for stdin. By default the catalog's sound folders run, until nothing changes.
    """
    try:
        folders = _chosen(names, rules)
        result = rewrite_source(source(file), folders, options, max_rewrites, jobs)
        if output != "-" or not as_json:
            _write(result.text, output)
    except (RewriteError, RuleError) as error:
        raise Failure(error) from None
    except KeyboardInterrupt:
        click.echo("interrupted", err=True)
        sys.exit(INTERRUPTED)
    if as_json:
        for step in result.steps:
            click.echo(json.dumps(step.to_json()))
    guesses = {rule.name for rule in folders if rule._is_proof_guarded}
    for line in _report(result, guesses, explain, shows_steps=not as_json):
        click.echo(line, err=True)
    saving, by_name = Saving(save), {rule.name: rule for rule in folders}
    for step in result.steps:
        if step.instance and step.folder not in guesses:
            saving.add_rule(by_name[step.folder], step.instance)
    if saving.finish(options, jobs):
        raise Failure("the MLIR is written, but some findings are not saved")
    sys.exit(_BUDGET_REACHED if result.stop_reason == "budget" else 0)


def _chosen(names: tuple[str, ...], rules: str | None) -> list[Rule]:
    own = {name: rule for name, rule in load_file(rules).items() if rule._pattern} if rules else {}
    if rules and not own:
        raise RuleError("it has lemmas, but no folder", rules)
    return find(own.get(name, name) for name in names) or list(own.values()) or default_folders()


def _write(text: str, output: str) -> None:
    try:
        write_output(output, text)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Failure(f"cannot write {output}: {error.strerror}") from None


def _report(result: RewriteResult, guesses: set[str], explain: bool, shows_steps: bool) -> Iterator[str]:
    """A proof-guarded folder is often declined, and that is no news."""
    for step in result.steps if shows_steps else ():
        is_news = not step.applied and step.folder not in guesses
        if explain or is_news:
            yield _headline(step, step.folder in guesses)
        if is_news and step.instance:
            yield from (printable(line).rstrip() for line in instance_lines(step.instance))
    applied = [step.folder for step in result.steps if step.applied]
    if result.assumes:
        yield f"the output refines the input{in_words(result.assumes)}"
    if result.stop_reason == "budget":
        last = printable(", ".join(sorted(set(applied[-10:]))))
        advice = f" Do the last folders undo each other ({last})? If not, raise --max-rewrites." * bool(last)
        yield f"stopped: the budget of rewrites ran out after {len(applied)}.{advice}"
    elif explain:
        yield f"stopped at a fixed point: {len(applied)} applied, {len(result.steps) - len(applied)} declined"


def _headline(step: Step, is_guess: bool) -> str:
    action = f"{'applied' if step.applied else 'declined'} {step.folder}{' (proof-guarded)' * is_guess}"
    reason = in_words(step.assumes) if step.applied else printable(f": {step.reason}")
    return f"{printable(f'{step.location}: {action}')}: {styled(step.verdict)} in {step.seconds * 1000:.0f} ms{reason}"
