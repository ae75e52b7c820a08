"""Programs on which the bundled compiler goes wrong, and a stand-in compiler with faults made to order."""

import json
import shlex
import sys

from prover.compilers.run.compiler import _bundled
from tests.stored import command, script


def right(name="right"):
    return f"func.func @{name}(%x: i32) -> i32 {{\n  %r = arith.subi %x, %x : i32\n  return %r : i32\n}}\n"


def untouched(name="untouched"):
    return f"func.func @{name}(%x: i32) -> i32 {{\n  return %x : i32\n}}\n"


def miscompiled(name="wrong"):
    """`--canonicalize` folds this to its argument."""
    return f"""func.func @{name}(%x: tensor<?x0xi32>, %n: index) -> tensor<?x0xi32> {{
  %0 = tensor.collapse_shape %x [[0, 1]] : tensor<?x0xi32> into tensor<?xi32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [%n, 0] : tensor<?xi32> into tensor<?x0xi32>
  return %1 : tensor<?x0xi32>
}}
"""


# `--linalg-fold-unit-extent-dims` makes IR of this that does not verify.
BROKEN = """func.func @broken(%x: tensor<1x?xi32>, %v: i32) -> tensor<?x?xi32> {
  %c0 = arith.constant 0 : index
  %0 = tensor.pad %x low[%c0, 0] high[0, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %v : i32
  } : tensor<1x?xi32> to tensor<?x?xi32>
  return %0 : tensor<?x?xi32>
}
"""

# The bundled compiler, until `--canonicalize` reaches a chunk with @crash or @hang. `edits` change what it prints.
_STAND_IN = """
import os, re, subprocess, sys, time
text, flags = sys.stdin.read(), sys.argv[1:]
fault = re.search(r"@(crash|hang)", text) if "--canonicalize" in flags else None
if fault:
    text = text[: fault.start()].rpartition("// -----")[0]
run = subprocess.run([{bundled!r}, *flags], input=text, stdout=subprocess.PIPE, text=True)
for old, new in {edits!r}.items() if "--canonicalize" in flags else ():
    run.stdout = run.stdout.replace(old, new)
if fault and fault[1] == "hang":
    print(os.getpid(), file=open({pids!r}, "a"), flush=True)
    time.sleep(100)
if fault:
    print("Fold.cpp:7: Assertion `rank > 0' failed.", file=sys.stderr, flush=True)
    os.kill(os.getpid(), 9)
print(run.stdout, end="")
sys.exit(run.returncode)
"""


def stand_in(folder, edits=None):
    """Behind a shell script, as users' builds often are. Each process that hangs notes its id in `folder/hung`."""
    source = folder / "stand_in.py"
    source.write_text(_STAND_IN.format(bundled=_bundled(), edits=edits or {}, pids=str(folder / "hung")))
    return script(folder / "my-opt", f'{shlex.join([sys.executable, "-SI", str(source)])} "$@"; exit $?')


def lit_file(folder, *chunks, name="test.mlir"):
    (folder / name).write_text("// -----\n".join(chunks))
    return folder / name


def validated(*arguments):
    """The exit status, and the JSON lines."""
    run = command("validate", "--json", *arguments)
    return run.exit_code, [json.loads(line) for line in run.stdout.splitlines()]


def verdicts(lines):
    return [(line["chunk"], line["function"], line["verdict"]) for line in lines]
