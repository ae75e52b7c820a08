"""The options and arguments that several commands share."""

import os
import sys
from collections.abc import Callable
from dataclasses import fields, replace
from difflib import get_close_matches
from functools import wraps
from pathlib import Path
from typing import Any

import click

from prover.ir.assumptions import IndexOverflow, Lowering
from prover.ir.source import read_limited
from prover.refinement.batch import Source, Text
from prover.refinement.tasks import DEFAULT_TIMEOUT, MAX_TIMEOUT, Options

INTERRUPTED = 130
PASSES_ARE_FOR_VALIDATE = "To check a compiler's passes, use `mlir-prover validate FILE -- FLAGS`."

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def source(name: str) -> Source:
    return Text("<stdin>", read_limited(sys.stdin.buffer)) if name == "-" else Path(name)


def spread(option: str, words: list[str], is_further: Callable[[str], object]) -> list[str]:
    """`option a b` as `option a option b`, which is how click takes several values."""
    spelled: list[str] = []
    for word in words:
        spelled += [option, word] if spelled[-2:-1] == [option] and is_further(word) else [word]
    return spelled


def no_such_option(error: click.NoSuchOption, words: list[str], advice: str) -> click.UsageError:
    """Names the whole word, where click takes `-cse` for the option `-c`. Only a near miss gets a suggestion."""
    word = next((word for word in words if word.startswith(error.option_name)), error.option_name).partition("=")[0]
    near = get_close_matches(word, error.possibilities or (), n=1, cutoff=0.8)
    return click.UsageError(
        f"No such option {word!r}. " + (f"Did you mean {near[0]!r}?" if near else advice), error.ctx
    )


def gathered(name: str, kind: type, *options: Decorator) -> Decorator:
    """Several options as one. The command gets their values as the dataclass `kind`, in its parameter `name`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathering(**values: Any) -> Any:
            own = {field.name: values.pop(field.name) for field in fields(kind) if field.name in values}
            return command(**values, **{name: kind(**own)})

        decorated: Command = gathering
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


def with_lowering(options: Options, pipeline: str | None, executable: str | None) -> Options:
    # A worker may have another working directory.
    executable = os.path.abspath(executable) if executable and os.sep in executable else executable
    return options if pipeline is None else replace(options, lowering=Lowering(pipeline, executable))


def _checked_timeout(context: click.Context, option: click.Parameter, seconds: float) -> float:
    if not 0 < seconds <= MAX_TIMEOUT:
        raise click.BadParameter(f"it must be above 0 and at most {MAX_TIMEOUT:.0f}")
    return seconds


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines, and nothing else, on stdout.")
timeout_option = click.option(
    "--timeout",
    type=float,
    default=DEFAULT_TIMEOUT,
    show_default=True,
    metavar="SECONDS",
    callback=_checked_timeout,
    help="The time limit of each proof.",
)
jobs_option = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=1),
    metavar="N",
    help="Use at most N worker processes.  [default: all cores]",
)
lower_option = click.option(
    "--lower",
    metavar="tosa|stablehlo|torch|PIPELINE",
    help="Lower both sides before they are compared. A proof then assumes that the lowering is right.",
)
# Every option that changes a proof. The command gets them as `options`.
proof_options = gathered(
    "options",
    Options,
    timeout_option,
    click.option(
        "--assume-nonempty", is_flag=True, help="Rule out inputs on which a tensor of BEFORE has a size of 0."
    ),
    click.option(
        "--assume-reassoc", is_flag=True, help="Let float sums and products be regrouped, reordered, fused and padded."
    ),
    click.option(
        "--index-overflow",
        type=click.Choice(IndexOverflow, case_sensitive=False),
        default=IndexOverflow.INTRODUCED.value,
        show_default=True,
        help="Which overflow of `index` counts: none, what AFTER introduces, or all.",
    ),
)
