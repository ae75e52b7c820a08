"""The `mlir-prover` command."""

from importlib import import_module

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


class _Commands(click.Group):
    """Imports only the command that runs, and none for `--help`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"prover.cli.{cmd_name}"), cmd_name) if cmd_name in _COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mlir-prover")
def main() -> None:
    """Prove MLIR tensor rewrites for all sizes, or get a small counterexample."""
