"""Compiles a batch of programs into one module, runs it with mlir-runner, and reads back shapes and bits."""

import math
import platform
import subprocess
from pathlib import Path

from tests.runner import values
from tests.runner.program import Type, join

_TO_LOOPS = [
    "--transform-interpreter",
    "--test-transform-dialect-erase-schedule",
    "--convert-elementwise-to-linalg",
    "--one-shot-bufferize=bufferize-function-boundaries",
    "--convert-linalg-to-loops",
    "--memref-expand",
    "--expand-strided-metadata",
    "--affine-expand-index-ops",
    "--lower-affine",
    "--convert-math-to-funcs",
    # Not every libm has `rsqrt`.
    "--math-expand-ops=ops=rsqrt",
]
_TO_LLVM = [
    "--convert-scf-to-cf",
    # Not --arith-expand, whose `maximumf` and `minimumf` take the two zeros for equal.
    "--convert-arith-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
_LIBRARIES = ("libmlir_runner_utils.so", "libmlir_c_runner_utils.so")
# These instructions flush denormals to zero when they round to bf16, so results would depend on the host.
_CPU_FLAGS = ["--mattr=-avx512bf16,-avxneconvert"] if platform.machine() == "x86_64" else []


def _printer_name(type_):
    return f"@print_{type_.element}" + ("" if type_.dims is None else f"_{len(type_.dims)}")


def _erased(type_):
    return type_ if type_.dims is None else Type(type_.element, (None,) * len(type_.dims))


def _scalar_printer(element):
    """The runner's own printers round floats, and show an element of an empty tensor."""
    value, integer, lines = "%x", f"i{values.width(element)}", []
    if element != integer:
        lines.append(f"%bits = arith.{'index_cast' if element == 'index' else 'bitcast'} %x : {element} to {integer}")
        value = "%bits"
    if integer != "i64":
        lines.append(f"%wide = arith.extsi {value} : {integer} to i64")
        value = "%wide"
    return [*lines, f"func.call @printI64({value}) : (i64) -> ()", "func.call @printNewline() : () -> ()"]


def _tensor_printer(type_):
    rank = range(len(type_.dims))
    lines = [f"%c{number} = arith.constant {number} : index" for number in range(len(rank) + 2)]
    for dim in rank:
        lines += [f"%n{dim} = tensor.dim %x, %c{dim} : {type_}", f"func.call @print_index(%n{dim}) : (index) -> ()"]
    lines += [f"scf.for %i{dim} = %c0 to %n{dim} step %c1 {{" for dim in rank]
    lines.append(f"%e = tensor.extract %x[{join(f'%i{dim}' for dim in rank)}] : {type_}")
    return [*lines, f"func.call @print_{type_.element}(%e) : ({type_.element}) -> ()", "}" * len(rank)]


def _printers(programs):
    types = {_erased(result.type) for program in programs for result in program.results}
    types |= {Type("index"), *(Type(type_.element) for type_ in types)}
    yield "func.func private @printI64(i64)\nfunc.func private @printNewline()"
    for type_ in sorted(types, key=str):
        body = _scalar_printer(type_.element) if type_.dims is None else _tensor_printer(type_)
        yield "\n".join([f"func.func {_printer_name(type_)}(%x: {type_}) {{", *body, "return\n}"])


def _caller(program, name):
    lines = []
    for argument in program.arguments:
        value, element = argument.value, argument.value.type.element
        if value.type.dims is None:
            suffix = "" if element == "i1" else f" : {element}"
            lines.append(f"{value} = arith.constant {values.literal(argument.elements[0], element)}{suffix}")
            continue
        exact, content = Type(element, argument.shape), values.dense(argument.elements, argument.shape, element)
        lines.append(f"{value}_exact = arith.constant {content} : {exact}")
        lines.append(f"{value} = tensor.cast {value}_exact : {exact} to {value.type}")
    operands, types = [argument.value for argument in program.arguments], [result.type for result in program.results]
    signature = f"({join(operand.type for operand in operands)}) -> ({join(types)})"
    lines.append(f"%r:{len(types)} = func.call @{name}({join(operands)}) : {signature}")
    for number, type_ in enumerate(types):
        shown = f"%r#{number}"
        if type_ != _erased(type_):
            lines.append(f"%shown{number} = tensor.cast {shown} : {type_} to {_erased(type_)}")
            shown = f"%shown{number}"
        lines.append(f"func.call {_printer_name(type_)}({shown}) : ({_erased(type_)}) -> ()")
    return "\n".join([f"func.func @call_{name}() {{", *lines, "return\n}"])


def _module(programs, script):
    names = [f"program{number}" for number in range(len(programs))]
    return "\n".join(
        [
            "module attributes {transform.with_named_sequence} {",
            *_printers(programs),
            *(program.text(name) for program, name in zip(programs, names, strict=True)),
            *(_caller(program, name) for program, name in zip(programs, names, strict=True)),
            "func.func @main() {",
            *(f"func.call @call_{name}() : () -> ()" for name in names),
            "return\n}",
            "transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {",
            script,
            "transform.yield\n}\n}",
        ]
    )


def _output(command, text):
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, f"{command[0]} exited with {done.returncode}:\n{done.stderr[:3000]}"
    return done.stdout


class Runner:
    def __init__(self, opt, runner):
        folder = Path(runner).resolve().parent.parent / "lib"
        libraries = ",".join(str(min(folder.glob(f"{name}*"))) for name in _LIBRARIES)
        self._opt = [opt, "--mlir-disable-threading", "--verify-each=false"]
        self._runner = [runner, "--O0", *_CPU_FLAGS, "--entry-point-result=void", f"--shared-libs={libraries}"]

    def printed_numbers(self, functions):
        """For functions on memrefs, with a `@main` that calls `@printI64` and `@printNewline`."""
        module = f"{functions}\nfunc.func private @printI64(i64)\nfunc.func private @printNewline()"
        passes = ["--convert-linalg-to-loops", "--expand-strided-metadata", "--lower-affine", *_TO_LLVM]
        return list(map(int, _output(self._runner, _output([*self._opt, *passes], module)).split()))

    def run(self, programs, script="", math_pass="--convert-math-to-llvm", around=((), ())):
        """For each program, the shape and the elements of each result.

        `script` is transform ops on `%root`. `around` has passes to run before and after the lowering to loops.
        """
        lowered = _output(
            [*self._opt, *around[0], *_TO_LOOPS, *around[1], math_pass, *_TO_LLVM], _module(programs, script)
        )
        numbers = map(int, _output(self._runner, lowered).split())

        def read(type_):
            shape = tuple(next(numbers) for _ in type_.dims or ())
            return shape, [next(numbers) for _ in range(math.prod(shape))]

        results = [[read(result.type) for result in program.results] for program in programs]
        assert next(numbers, None) is None, "the runner printed more than the results"
        return results
