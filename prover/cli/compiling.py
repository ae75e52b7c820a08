"""What `validate` and `hunt` share: the compiler on the command line, and how a trial is shown."""

import os
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from prover.cli import advice
from prover.cli.cluster import Failure, scheduler_option
from prover.cli.options import gathered, jobs_option, json_option, no_such_option, proof_options
from prover.cli.report import outcome_lines, printable, styled
from prover.cli.saving import save_option
from prover.compilers.hunt.groups import Group
from prover.compilers.run.compiler import CompilerError
from prover.compilers.run.flags import overruled
from prover.compilers.validate.results import Trial
from prover.ir.printed import Printed
from prover.refinement.tasks import Options


class CommandWithFlags(click.Command):
    """What follows `--` is for the compiler. The command gets it as `flags`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        try:
            rest = super().parse_args(ctx, args[:at])
        except click.NoSuchOption as error:
            raise no_such_option(error, args, "Flags for the compiler go after `--`.") from None
        except click.MissingParameter as error:
            raise click.UsageError(error.format_message() + " It goes before `--`." * (at < len(args)), ctx) from None
        ctx.params["flags"] = tuple(args[at + 1 :])
        for flag in overruled(args[at + 1 :]):
            click.echo(printable(f"note: {flag} is not passed on, since this command reads the output"), err=True)
        return rest

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except Failure as failure:
            if not isinstance(failure.cause, CompilerError):
                raise
            own = {name for parameter in self.params for name in parameter.opts if name.startswith("-")}
            hints = [f"hint: {line}" for line in advice.for_compiler(failure.message, ctx.params["flags"], own)]
            raise Failure("\n".join([str(failure.cause), *hints])) from None

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- FLAGS]"]


def anchored(context: click.Context, option: click.Parameter, executable: str | None) -> str | None:
    """A worker may have another working directory."""
    if executable == "":
        raise click.BadParameter("it is empty")
    return os.path.abspath(executable) if executable and os.sep in executable else executable


opt_option = click.option(
    "--opt",
    "executable",
    metavar="EXE",
    callback=anchored,
    help="The compiler: any tool like mlir-opt.  [default: the bundled iree-opt]",
)


@dataclass(frozen=True)
class Settings:
    """How `validate` and `hunt` run the compiler, and what they do with the results."""

    executable: str | None
    flags: tuple[str, ...]
    as_json: bool
    options: Options
    jobs: int | None
    scheduler: str | None
    save: Path | None


compiler_settings = gathered(
    "settings", Settings, opt_option, json_option, proof_options, jobs_option, scheduler_option, save_option
)


def program_lines(title: str, module: str | None, function: str | None) -> list[str]:
    text = Printed.of(module or "").functions().get(function or "", module or "")
    lines = textwrap.dedent(text).strip().splitlines()
    return [f"  {title}:", *(f"    {printable(line)}" for line in lines)] if lines else []


def trial_lines(trial: Trial) -> list[str]:
    is_shown = trial.is_finding and not trial.outcome.is_model
    after = program_lines("after", trial.after, trial.result.function) if is_shown else []
    return [*outcome_lines(trial.outcome), *after]


def group_headline(group: Group) -> str:
    return f"{group.count:>6} {styled(group.smallest.result.verdict)} {printable(group.name)}"


def group_details(group: Group, origin: Sequence[str] = ()) -> list[str]:
    trial = group.smallest.with_result(location=None)
    headline, *rest = trial_lines(trial)
    program = program_lines("smallest program", trial.before, None)
    ways = [f"  {count:>6} {verdict}: {printable(way)}" for (verdict, way), count in group.symptoms.most_common()]
    shows_as = ["  the group shows as:", *ways] if len(ways) > 1 else []
    return [group_headline(group).lstrip(), *program, *origin, f"  {headline}", *rest, *shows_as]
