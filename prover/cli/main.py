"""The `mlir-prover` command."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import click

# Each is a function of that name, in a module of that name.
_COMMANDS = {
    "check": "Prove or refute one rewrite, given as MLIR before and after.",
    "audit": "Prove or refute folders and lemmas that are written in Python.",
    "opt": "Rewrite MLIR, applying only what is proved.",
    "validate": "Check what a real compiler does to your files.",
    "hunt": "Search a real compiler for miscompiles.",
    "replay": "Run stored counterexamples again.",
}


def load(name: str) -> click.Command | None:
    return getattr(import_module(f"prover.cli.{name}"), name) if name in _COMMANDS else None


@contextmanager
def _telling_status() -> Iterator[None]:
    """Click would end with 1 in each of these cases, and that status tells of a wrong rewrite."""
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(130)
    except MemoryError:
        click.echo("Error: out of memory; give smaller files, or elide their weights", err=True)
        sys.exit(2)
    except OSError as error:
        is_closed_pipe = isinstance(error, BrokenPipeError)
        if not is_closed_pipe:
            with suppress(OSError):
                click.echo(f"Error: {error}", err=True)
        # What is left in the buffers would fail again as Python exits.
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        sys.exit(141 if is_closed_pipe else 2)


class _Commands(click.Group):
    """Imports only the command that runs, and none for `--help`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load(cmd_name)

    @_telling_status()
    def main(self, *arguments: Any, **keywords: Any) -> Any:
        return super().main(*arguments, **keywords)

    @_telling_status()
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args)

    @_telling_status()
    def invoke(self, ctx: click.Context) -> Any:
        return super().invoke(ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mlir-prover")
def main() -> None:
    """Prove MLIR tensor rewrites for all sizes, or get a small counterexample."""
