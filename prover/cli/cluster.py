"""`--scheduler`, for the commands that can run on a cluster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import click

from prover.cli.report import printable
from prover.workers.opening import Workers, open_pool
from prover.workers.pool import ClusterError

scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Do the work on the Dask cluster with this scheduler."
)


class Failure(click.ClickException):
    """Ends a command that cannot do its work at all."""

    exit_code = 2

    def __init__(self, cause: object) -> None:
        super().__init__("\n".join(map(printable, str(cause).splitlines())))
        self.cause = cause


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    """A pool that is closed afterwards. A cluster that cannot be reached, or is lost, ends the command."""
    try:
        with closing(open_pool(jobs, scheduler)) as pool:
            yield pool
    except ClusterError as error:
        raise Failure(error) from None
