"""Prints results as they come: for people, or as JSON Lines."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from prover.cli import advice
from prover.cli.counterexample import describe
from prover.refinement.results import Verdict
from prover.refinement.tasks import Outcome
from prover.workers.progress import listening

if TYPE_CHECKING:
    from rich.progress import Progress

_STATUS = {
    Verdict.PROVED: 0,
    Verdict.UNCHANGED: 0,
    Verdict.REFUTED: 1,
    Verdict.INVALID: 1,
    Verdict.CRASHED: 1,
    Verdict.ERROR: 2,
}
_COLORS = {0: "green", 1: "red", 2: "red", 3: "yellow"}
NOTHING_CHANGED = "note: the passes changed no program, so there was nothing to prove"


def exit_status(verdicts: Iterable[Verdict]) -> int:
    return min({_STATUS.get(verdict, 3) for verdict in verdicts} - {0}, default=0)


def printable(line: str) -> str:
    """Text from users' files must not steer the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in line)


def styled(verdict: Verdict) -> str:
    return click.style(verdict.value, fg=_COLORS[_STATUS.get(verdict, 3)], bold=True)


def tally(verdicts: Counter[Verdict]) -> str:
    return ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in Verdict if verdicts[verdict])


def outcome_lines(outcome: Outcome) -> list[str]:
    result = outcome.result
    place = f"{result.location}: " if result.location else ""
    subject = f" @{result.function}" if result.function is not None else ""
    details = [*outcome.excerpt.splitlines(), *describe(outcome)]
    headline = printable(place) + styled(result.verdict) + printable(f"{subject}: {result.reason}")
    return [headline, *(f"  {printable(line)}".rstrip() for line in details)]


class Report:
    def __init__(self) -> None:
        self.verdicts: Counter[Verdict] = Counter()
        self._bar: Progress | None = None
        self._advice: dict[str | None, None] = {}

    def add(self, outcome: Outcome) -> None:
        self.verdicts[outcome.result.verdict] += 1
        self._advice[advice.for_result(outcome.result)] = None
        if outcome.result.verdict is Verdict.ERROR:
            self.echo("\n".join(outcome_lines(outcome)), err=True)

    def finish(self) -> None:
        pass

    def advise(self) -> None:
        """For the end of a run that people read."""
        for line in filter(None, self._advice):
            self.echo(f"hint: {line}", err=True)

    @contextmanager
    def progress(self) -> Iterator[Callable[[int, int], object]]:
        """Gives a function to call with the number of functions done and their total."""
        if not sys.stderr.isatty():
            yield lambda done, total: None
            return
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

        columns = ("checking", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.description}")
        bar = Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
        )
        task = bar.add_task("", total=None)
        try:
            with bar, listening(lambda stage: bar.update(task, description=stage)):
                self._bar = bar
                yield lambda done, total: bar.update(task, completed=done, total=total, description="")
        finally:
            self._bar = None

    def echo(self, text: str, err: bool = False) -> None:
        if self._bar and self._bar.console.is_interactive:
            # The bar is one line, with the cursor at its end. It is drawn again at its next refresh.
            click.echo("\r\x1b[2K", err=True, nl=False)
        click.echo(text, err=err)


class JsonReport(Report):
    def add(self, outcome: Outcome) -> None:
        super().add(outcome)
        self.echo(json.dumps(outcome.result.to_json()))


class TerminalReport(Report):
    _unchecked: tuple[str, ...] = ()

    def add(self, outcome: Outcome) -> None:
        super().add(outcome)
        self._unchecked = outcome.result.unchecked
        if outcome.result.verdict not in (Verdict.ERROR, Verdict.UNCHANGED):
            self.echo("\n".join(outcome_lines(outcome)))

    def finish(self) -> None:
        if self._unchecked:
            self.echo(printable(f"{tally(self.verdicts)}; not checked: {', '.join(self._unchecked)}"))
        elif self.verdicts.total() > 1 or self.verdicts[Verdict.UNCHANGED]:
            self.echo(tally(self.verdicts))
        self.advise()
