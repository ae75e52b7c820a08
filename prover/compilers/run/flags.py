"""Decides which flags reach the compiler. Those that a file gives are not trusted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prover.compilers.run.compiler import Compiler

# How the input is split and the output is printed is ours to say.
_OURS = re.compile(
    r"o|split-input-file|output-split-marker|verify-(diagnostics|each|roundtrip)|emit-bytecode.*|dump-pass-pipeline"
    r"|mlir-(print|elide|pretty|timing|pass-statistics|disable-threading|use-nameloc).*"
)
_HARMLESS = {"allow-unregistered-dialect", "no-implicit-module"}
_WITH_SEPARATE_VALUE = {"o", "p", "pass-pipeline", "load-dialect-plugin", "load-pass-plugin", "irdl-file"}
# In the name of a pass or of one of its options, such a word tells of a file or of another program.
_REACHES_OUT = re.compile(
    r"(?<![a-z])(file(name)?s?|paths?|dir(ectory)?|dump|snapshot|reproducer|command|cmd|opts|tool(kit)?|plugins?"
    r"|binary|serialize|executables|link|import|export)(?![a-z])|[/\\]|%[tT]"
)
# Only reads a transform script, which the file could as well hold itself.
_TRANSFORM_LIBRARY = re.compile(r"transform-library-paths=[^\s{}()]*")
_PIPELINE = re.compile(r'\bmlir_reproducer:\s*\{[^"]*?\bpipeline:\s*"((?:[^"\\]|\\.)*)"')


class RefusedFlagError(Exception):
    pass


@dataclass(frozen=True)
class Offer:
    """What a compiler lists in its help."""

    passes: frozenset[str]
    options: frozenset[str]


def offer(compiler: Compiler, seconds: float) -> Offer:
    listing = Compiler(compiler.executable, ("--help-hidden",)).run("", seconds).stdout
    names = (frozenset(re.findall(rf"^ {{{depth}}}--?([\w.-]+)", listing, re.MULTILINE)) for depth in (6, 2))
    return Offer(*names)


def _named(arguments: Sequence[str], are_ours: bool = False) -> Iterator[tuple[str | None, str]]:
    """The arguments to pass on, or with `are_ours` those to drop. Each comes after its name, if it is a flag."""
    rest = iter(arguments)
    for argument in rest:
        name = argument.lstrip("-").partition("=")[0] if argument.startswith("-") else None
        if name in _WITH_SEPARATE_VALUE and "=" not in argument:
            argument += "=" + next(rest, "")
        if bool(name and _OURS.fullmatch(name)) == are_ours:
            yield name, argument


def from_user(arguments: Sequence[str]) -> tuple[str, ...]:
    return tuple(argument for _, argument in _named(arguments))


def overruled(arguments: Sequence[str]) -> list[str]:
    """The flags that `from_user` drops, except `--split-input-file`: the input is split anyway."""
    return [argument for _, argument in _named(arguments, are_ours=True) if not argument.endswith("split-input-file")]


def _reproducer_flags(program: str) -> list[str]:
    """`--run-reproducer` takes its passes from the file, so they get the scrutiny of a RUN line."""
    pipelines = _PIPELINE.findall(program)
    if len(set(pipelines)) != 1 or "\\" in pipelines[0] or _REACHES_OUT.search(pipelines[0]):
        raise RefusedFlagError(
            "--run-reproducer needs one pipeline in the file, which writes no file and runs no program; "
            "if you trust it, give the flags after `--`"
        )
    return [f"--pass-pipeline={pipelines[0]}"]


def from_file(arguments: Sequence[str], offered: Offer, program: str = "") -> tuple[tuple[str, ...], list[str]]:
    """The passes, and what is left out. A flag that the compiler does not know stays, for the compiler to reject."""
    flags, ignored = [], []
    for name, argument in _named(arguments):
        if name in _HARMLESS:
            flags.append(argument)
        elif name == "run-reproducer":
            flags += _reproducer_flags(program)
        elif not name or (name in offered.options and name not in {"p", "pass-pipeline", *offered.passes}):
            ignored.append(argument)
        elif _REACHES_OUT.search(_TRANSFORM_LIBRARY.sub("", argument)):
            raise RefusedFlagError(
                f"{argument} may write a file or run a program, so it is not taken from a RUN line; "
                "if you trust it, give the flags after `--`"
            )
        else:
            flags.append(argument)
    return tuple(flags), ignored
