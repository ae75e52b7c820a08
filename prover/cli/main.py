"""The `mlir-prover` command."""

import click

from prover.cli.check import check


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mlir-prover")
def main() -> None:
    """Prove MLIR tensor rewrites for all sizes, or get a small counterexample."""


main.add_command(check)
