"""The `mlir-prover` command."""

from importlib import import_module

import click

# Each is a function of that name, in a module of that name.
_COMMANDS = ("check", "audit", "opt", "validate", "hunt", "replay")


class _Commands(click.Group):
    """Imports only the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"prover.cli.{cmd_name}"), cmd_name) if cmd_name in _COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mlir-prover")
def main() -> None:
    """Prove MLIR tensor rewrites for all sizes, or get a small counterexample."""
