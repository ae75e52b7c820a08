"""Writes `run.mlir`, a program for `mlir-runner` that shows a refutation on real hardware. Runs in a worker."""

import math
import re
from dataclasses import replace

from prover.dialects.memref.observations import observation
from prover.interpreter.values import AnyNaN, Concrete, Scalar, element_of, shape_of, show_shape
from prover.ir import ops
from prover.ir.types import BOOL, ScalarType, TensorType, Type, element_type, scalar_type
from prover.refinement.search.comparison import Failure
from prover.regressions.finding import Finding
from prover.regressions.lit.escaping import comment, lit_file, literal
from prover.regressions.lit.inputs import define_input
from prover.regressions.lit.lines import Lines
from prover.regressions.lit.printers import PRINTED_FLOATS, Printers, as_printed
from prover.regressions.lit.runnable_sides import NotRunnableError, Sides, calls_libm, lowering, whole_program

_MAX_ELEMENTS = 1 << 28
_RUNNER = "mlir-runner -e main --entry-point-result=void --shared-libs=%mlir_runner_utils,%mlir_c_runner_utils"


def reproducer(finding: Finding, before: ops.Function, after: ops.Function, failure: Failure) -> str:
    assert finding.before is not None and finding.after is not None and finding.function is not None
    shapes = [*(datum.shape for datum in failure.input), shape_of(failure.before), shape_of(failure.after)]
    if max(map(math.prod, shapes)) > _MAX_ELEMENTS:
        raise NotRunnableError("its tensors are too large to allocate")
    sides = Sides((finding.before, finding.after), finding.function, before, after, finding.origin.compiler is not None)
    failure = replace(failure, input=sides.as_taken(failure.input))
    names = ["before"] if failure.undefined else ["before", "after"]
    functions = [sides.text(name, failure.input) for name in names]
    is_inexact = any(map(calls_libm, functions))
    main = _Main(sides.judged["before"], failure, is_inexact)
    for name, failing in zip(names, (failure.before, failure.after), strict=False):
        main.run(name, failing)
    if failure.undefined:
        main.state(finding.reason)

    notes = [f"Runs {' and '.join(f'@{name}' for name in names)} on an input where {finding.reason}."]
    notes += ["So AFTER is not run."] * bool(failure.undefined)
    if any(None in (*datum.pattern, *datum.overrides.values()) for datum in failure.input):
        notes.append("Zeros stand for the poison elements of the input.")
    program = whole_program(functions, main.out, main.printers)
    first, second, third = lowering(program)
    commands = [f"mlir-opt %s {first}", f"  {second}", f"  {third}", f"| {_RUNNER}"]
    checks = [f"// CHECK: {literal(line)}" + "{{$}}" for line in main.expected]
    return lit_file([*commands, "| FileCheck %s"], [*comment(" ".join(notes)), "", *checks, "", program])


def _string(text: str) -> str:
    return '"' + re.sub(r'["\\\n]', lambda found: {"\n": r"\n"}.get(found[0], f"\\{found[0]}"), text) + '"'


class _Main:
    def __init__(self, function: ops.Function, failure: Failure, is_inexact: bool) -> None:
        self._function, self._failure, self._is_inexact = function, failure, is_inexact
        # Of the failing element on each side, if it is a float.
        self._bits: list[str] = []
        self.out = Lines()
        self.printers = Printers()
        # The lines that show the difference.
        self.expected: list[str] = []

    def say(self, text: str) -> None:
        self.out.lines.append(f"vector.print str {_string(text)}")

    def state(self, fact: str) -> None:
        """What no run can show."""
        self.say(f"{fact}\n")
        self.expected.append(fact)

    def run(self, side: str, failing: Concrete) -> None:
        """Each side gets inputs of its own, for it may write to them."""
        failure, body = self._failure, self._function.body
        arguments = [define_input(self.out, datum) for datum in failure.input]
        results = [f"%{side}{number}" for number in range(len(body.yields))]
        types = (", ".join(str(value.type) for value in values) for values in (body.arguments, body.yields))
        call = "func.call @{}({}) : ({}) -> ({})".format(side, ", ".join(arguments), *types)
        self.out.lines.append(f"{', '.join(results)} = " * bool(results) + call)
        for number, (result, value) in enumerate(zip(results, body.yields, strict=True)):
            if isinstance(value.type, TensorType):
                self._show(f"{side}: {observation(self._function, number)} has shape ", result, value.type)
            elif failure.undefined or number != failure.result:
                self._show(f"{side}: {observation(self._function, number)} is ", result, value.type)
        if failure.obligation == "shape":
            subject = observation(self._function, failure.result)
            self.expected.append(f"{side}: {subject} has shape {show_shape(shape_of(failing))}")
        elif failure.obligation == "element":
            self._show_element(side, results[failure.result], element_of(failing, failure.index))

    def _show_element(self, side: str, result: str, bits: Scalar) -> None:
        failure, value = self._failure, self._function.body.yields[self._failure.result]
        type_, subject = element_type(value.type), f"{side}: {observation(self._function, failure.result)}"
        if isinstance(value.type, TensorType):
            result = self.out.extract(result, value, [self.out.index(at) for at in failure.index])
            subject += f" at {list(failure.index)}" * bool(failure.index)
        self._show(f"{subject} is ", result, type_)
        if bits is None:
            self.state(f"{subject} is poison, so any value may show")
        elif isinstance(bits, AnyNaN):
            self.state(f"{subject} is a NaN whose bits are open, so any NaN may show")
        elif type_.name not in PRINTED_FLOATS:
            self.expected.append(f"{subject} is {as_printed(bits, type_)}")
        else:
            self._show_bits(subject, result, bits, type_)

    def _show_bits(self, subject: str, element: str, bits: int, type_: ScalarType) -> None:
        """The runner rounds the floats that it prints."""
        as_integer = scalar_type(f"i{type_.width}")
        self._bits.append(self.out.define("bits", f"arith.bitcast {element} : {type_} to {as_integer}"))
        self._show(f"{subject} has bits ", self._bits[-1], as_integer)
        if not self._is_inexact:
            self.expected.append(f"{subject} has bits {bits}")
        elif len(self._bits) == 2:
            differ = self.out.define("differ", f"arith.cmpi ne, {', '.join(self._bits)} : {as_integer}")
            self._show("the bits differ: ", differ, BOOL)
            self.expected.append("the bits differ: 1")

    def _show(self, caption: str, name: str, type_: Type) -> None:
        self.say(caption)
        self.out.lines.append(self.printers.call(name, type_))
        self.say("\n")
