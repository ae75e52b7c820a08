"""A compiler in the style of `mlir-opt`, run in a subprocess."""

import os
import re
import shlex
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from prover.compilers.run.processes import TooMuchOutputError, communicate

BUNDLED_NAME = "iree-opt"
# One thread makes crashes repeatable, and local scope makes each printed function stand alone.
_ONE_THREAD, _LOCAL_SCOPE = "--mlir-disable-threading", "--mlir-print-local-scope"
_NAMED_RESOURCE = re.compile(r"dense_resource<(?!__elided__>)")
_SHELL_SIGNAL_BASE = 128
_NOT_MLIR = "~not-mlir"


class CompilerError(Exception):
    """The compiler is missing, or rejects its flags."""


@dataclass(frozen=True)
class Run:
    # None if it was stopped at the limit on time or on output.
    status: int | None
    stdout: str
    stderr: str
    is_too_long: bool = False

    @property
    def succeeded(self) -> bool:
        return self.status == 0

    @property
    def died(self) -> bool:
        """It crashed or hung, as opposed to reporting an error."""
        return self.status not in (0, 1) or bool(re.search(r"^(LLVM ERROR: |Stack dump:)", self.stderr, re.MULTILINE))

    @property
    def signal(self) -> str | None:
        """A wrapper script passes a signal on as a status above 128."""
        if self.status is not None:
            with suppress(ValueError):
                return signal.Signals(-self.status if self.status < 0 else self.status - _SHELL_SIGNAL_BASE).name
        return None


@dataclass(frozen=True)
class Compiler:
    """An `executable` of None is the bundled `iree-opt`, wherever the machine that runs it has that."""

    executable: str | None = None
    flags: tuple[str, ...] = ()

    def __str__(self) -> str:
        return shlex.join([self.executable or BUNDLED_NAME, *self.flags])

    def with_flags(self, *flags: str) -> "Compiler":
        return Compiler(self.executable, (*self.flags, *flags))

    def without_passes(self) -> "Compiler":
        """The same compiler with only the flags that it needs to read, verify and print a program."""
        reading = r"--?(allow-unregistered-dialect|no-implicit-module|load-dialect-plugin=|irdl-file=)"
        return Compiler(self.executable, tuple(flag for flag in self.flags if re.match(reading, flag)))

    def run(self, program: str | bytes, seconds: float) -> Run:
        run = self._run(program, seconds, _LOCAL_SCOPE)
        if run.died or not _NAMED_RESOURCE.search(run.stdout):
            return run
        # Local scope leaves out the blobs of resources.
        whole = self._run(program, seconds)
        return replace(run, stdout=whole.stdout) if whole.status == run.status and "\n{-#\n" in whole.stdout else run

    def _run(self, program: str | bytes, seconds: float, *printing: str) -> Run:
        try:
            process = subprocess.Popen(
                [self.executable or _bundled(), *self.flags, _ONE_THREAD, *printing],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # Looking up source lines for a backtrace can take many seconds.
                env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
            )
        except OSError as error:
            raise CompilerError(f"cannot run {self.executable or BUNDLED_NAME}: {error.strerror}") from None
        with process:
            try:
                given = program.encode() if isinstance(program, str) else program
                status, stdout, stderr = communicate(process, given, seconds)
            except TooMuchOutputError:
                return Run(None, "", "", is_too_long=True)
        return Run(status, stdout.decode(errors="replace"), stderr.decode(errors="replace"))


def complaint(compiler: Compiler, seconds: float) -> str | None:
    """What the compiler says if it cannot start or rejects the flags. Passes that fail on some input are not that."""
    try:
        run = compiler.run("", seconds)
        if run.succeeded and (probe := compiler.run(_NOT_MLIR, seconds)).succeeded and _NOT_MLIR not in probe.stdout:
            return f"{compiler} takes no notice of its input; it must read stdin, and exit with 1 on an error"
        if run.status in (0, None) or run.signal:
            return None
        # This is printed once the flags are read, and before the passes run.
        if "Pass Manager with" in compiler.with_flags("--dump-pass-pipeline").run("", seconds).stderr:
            return None
    except CompilerError as error:
        return str(error)
    return run.stderr.strip() or f"{compiler} exits with status {run.status} on an empty input"


def refusal(compiler: Compiler, program: str, seconds: float) -> str | None:
    """What the compiler says if it reports an error on this program."""
    run = compiler.run(program, seconds)
    return None if run.succeeded or run.died else run.stderr.strip() or f"{compiler} exits with status 1"


@cache
def _bundled() -> str:
    """The binary itself: the script of that name starts Python first."""
    package = find_spec("iree.compiler")
    assert package and package.origin
    return str(Path(package.origin).parent / "_mlir_libs" / BUNDLED_NAME)
