"""Writes `run.mlir`, a program for `mlir-runner` that shows a refutation on real hardware. Runs in a worker."""

import math
import re
from dataclasses import replace

from prover.dialects.arith import kinds as arith_kinds
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.arith.literals import nested, print_literal
from prover.dialects.memref.observations import Threaded, observation
from prover.dialects.vector.gathers import Indexed
from prover.dialects.vector.shapes import vector_shape
from prover.dialects.vector.transfers import Transfer, why_not_adjacent
from prover.interpreter.values import AnyNaN, Concrete, Scalar, element_of, shape_of, show_shape
from prover.ir import modules, ops
from prover.ir.graph import lowerable, rewritten
from prover.ir.source import Chunk
from prover.ir.types import ScalarType, TensorType, Type, VectorType, element_type, scalar_type
from prover.mlir.lifting import Module
from prover.mlir.modules import custom_form, read_module
from prover.mlir.reader import read_functions
from prover.refinement.linking.pairs import linked
from prover.refinement.memref.passing import Passed, as_passed
from prover.refinement.search.comparison import Failure
from prover.refinement.search.inputs import Datum, Input
from prover.regressions.finding import Finding
from prover.regressions.lit.escaping import as_input, comment, lit_file, literal
from prover.regressions.lit.memory_wrapper import (
    NoLayoutError,
    Wrapper,
    own_symbol,
    with_memory_passes,
    with_plain_conversions,
    with_settable_contents,
)
from prover.regressions.lit.printers import PRINTED_FLOATS, Printers, as_printed
from prover.regressions.lit.runner_workarounds import Lines, runnable
from prover.regressions.lit.vector_lowering import with_vector_passes

_MAX_ELEMENTS = 1 << 28
_MAX_LANES = 1 << 14
_MAX_LISTED = 256
_SYMBOL = re.compile(r'@("[^"]*"|[\w.$-]+)')
_LOWERING = [
    "--one-shot-bufferize=bufferize-function-boundaries --convert-linalg-to-loops --memref-expand",
    "--expand-strided-metadata --lower-affine",
    "--convert-scf-to-cf --convert-to-llvm --reconcile-unrealized-casts",
]
_RUNNER = "mlir-runner -e main --entry-point-result=void --shared-libs=%mlir_runner_utils,%mlir_c_runner_utils"


class NotRunnableError(Exception):
    pass


def reproducer(finding: Finding, before: ops.Function, after: ops.Function, failure: Failure) -> str:
    assert finding.before is not None and finding.after is not None and finding.function is not None
    shapes = [*(datum.shape for datum in failure.input), shape_of(failure.before), shape_of(failure.after)]
    if max(map(math.prod, shapes)) > _MAX_ELEMENTS:
        raise NotRunnableError("its tensors are too large to allocate")
    texts = (finding.before, finding.after)
    old, new = (read_functions(Chunk("", text))[finding.function] for text in texts)
    alone = linked(old, new, is_input=finding.origin.compiler is not None)
    bodies = [_without_handles(side).body for side in (alone.before, alone.after)]
    before, after = _without_handles(before), _without_handles(after)
    inputs = zip(failure.input, before.body.arguments, strict=True)
    failure = replace(failure, input=tuple(replace(datum, type=argument.type) for datum, argument in inputs))
    sides = {"before": finding.before} | ({} if failure.undefined else {"after": finding.after})
    passed = as_passed(before, after, failure.input)
    try:
        functions = [
            _side(_with_body(text, finding.function, body), name, judged, passed, failure.input)
            for (name, text), body, judged in zip(sides.items(), bodies, (before, after), strict=False)
        ]
    except NoLayoutError as error:
        raise NotRunnableError(f"a buffer of type {error} cannot be laid out") from None
    is_inexact = any(map(_calls_libm, functions))
    main = _Main(before, failure, is_inexact)
    for name, failing in zip(sides, (failure.before, failure.after), strict=False):
        main.run(name, failing)
    if failure.undefined:
        main.state(finding.reason)

    notes = [f"Runs {' and '.join(f'@{name}' for name in sides)} on an input where {finding.reason}."]
    notes += ["So AFTER is not run."] * bool(failure.undefined)
    if any(None in (*datum.pattern, *datum.overrides.values()) for datum in failure.input):
        notes.append("Zeros stand for the poison elements of the input.")
    program = "\n\n".join(
        [*functions, "func.func @main() {\n" + "".join(f"  {line}\n" for line in main.out.lines) + "  return\n}"]
    )
    program += "".join(f"\n\n{printer}" for printer in main.printers.functions.values())
    # LLVM has no signedness, and MLIR has no constants of such types.
    program = re.sub(r"(?<![\w%@])((?:[\d?]+x)*)[su](i\d+)\b", r"\1\2", program)
    math_passes = " --convert-math-to-funcs --math-expand-ops=ops=rsqrt --convert-math-to-libm" * is_inexact
    lowering = with_memory_passes(with_vector_passes(_LOWERING, program), program)
    commands = [f"mlir-opt %s {lowering[0]}", f"  {lowering[1]}{math_passes}", f"  {lowering[2]}", f"| {_RUNNER}"]
    checks = [f"// CHECK: {literal(line)}" + "{{$}}" for line in main.expected]
    return lit_file([*commands, "| FileCheck %s"], [*comment(" ".join(notes)), "", *checks, "", program])


def _calls_libm(program: str) -> bool:
    return not {*arith_kinds.INEXACT_MATH, "ipowi"}.isdisjoint(re.findall(r"= math\.(\w+)", program))


def _without_handles(function: ops.Function) -> ops.Function:
    """The runner knows no fences. An integer stands for each such argument that nothing uses."""
    body = function.body
    unused = (one for one in body.arguments if one not in body.used_values and isinstance(one.type, ScalarType))
    values = {one: replace(one, type=scalar_type("i64")) for one in unused if element_type(one.type).kind == "foreign"}
    return replace(function, body=rewritten(body, values)) if values else function


def _with_body(text: str, function: str, body: ops.Block) -> tuple[Module, ops.Op]:
    """The module, and in it a `func.func` of the body that was judged, with its callees and constants in place."""
    module = read_module(text)
    old = modules.functions(module.op)[function]
    assert isinstance(old, ops.Opaque)
    returning = replace(old.blocks[0], terminator=ops.Opaque("func.return", "", ()))
    properties = {name: old.properties[name] for name in ("sym_name", "function_type")}
    new = modules.with_body(replace(old, name="func.func", regions=((returning,),), properties=properties), body)
    return replace(module, op=modules.with_ops_replaced(module.op, {old: new})), new


def _side(program: tuple[Module, ops.Op], name: str, judged: ops.Function, passed: list[Passed], input_: Input) -> str:
    """The function and the symbols that it uses, with nothing that only its own compiler knows."""
    module, found = program
    others = [op for op in modules.with_symbols_used(found, module.op) if op is not found]
    symbols = {f"@{modules.symbol(op)}": own_symbol(name, modules.symbol(op)) for op in others}
    own_name = f"{name}.on_memory" if isinstance(judged, Threaded) else name
    alone = modules.module_of([*map(with_settable_contents, others), modules.renamed(found, own_name)])
    alone = with_plain_conversions(alone, judged, input_) if isinstance(judged, Threaded) else alone
    kept = rewritten(lowerable(alone.blocks[0]), {}, lambda op: [_without_annotations(op)]).ops
    text = as_input(custom_form(str(replace(module, op=modules.module_of([*kept]))), has_aliases=False).rstrip())
    content = read_functions(Chunk("", text))[own_name].content
    assert isinstance(content, ops.Function)
    _require_runnable(content)
    text = _SYMBOL.sub(lambda use: symbols.get("@" + use[1].strip('"'), use[0]), runnable(text, content))
    if isinstance(judged, Threaded):
        text += "\n\n" + Wrapper(name, judged, passed, found, [*symbols.values()]).text
    return text


def _without_annotations(op: ops.Op) -> ops.Op:
    def kept(attributes: ops.Attributes) -> ops.Attributes:
        dropped = ("arg_attrs", "res_attrs", "tied_operands", "sym_visibility", "doc")
        return {name: text for name, text in attributes.items() if "." not in name and name not in dropped}

    return replace(op, properties=kept(op.properties), attributes=kept(op.attributes))


def _require_runnable(function: ops.Function) -> None:
    for value in (*function.body.arguments, *(result for op in function.body.walk() for result in op.results)):
        if isinstance(value.type, VectorType) and math.prod(vector_shape(value.type)) > _MAX_LANES:
            raise NotRunnableError(f"LLVM takes too long over a {value.type}")
        # LLVM does not keep the bits of every f80.
        if (element := element_type(value.type)).kind == "foreign" or element.name == "f80":
            raise NotRunnableError(f"the runner cannot hold every value of type {element}")
    if any(isinstance(op, Elementwise) and op.rounding != "to_nearest_even" for op in function.body.walk()):
        raise NotRunnableError("the runner ignores rounding modes")
    for op in function.body.walk():
        if isinstance(op, Transfer | Indexed) and (width := element_type(op.base.type).width) & (width - 1 | 7):
            raise NotRunnableError(f"the runner packs a vector of {element_type(op.base.type)}, but not a buffer")
        if isinstance(op, Indexed) and why_not_adjacent(op, op.base):
            raise NotRunnableError(f"MLIR does not lower a {op.name} on {op.base.type}")


def _string(text: str) -> str:
    return '"' + re.sub(r'["\\\n]', lambda found: {"\n": r"\n"}.get(found[0], f"\\{found[0]}"), text) + '"'


def _constant(bits: Scalar, type_: ScalarType) -> str:
    """In decimal, where that is exact."""
    if type_.name in PRINTED_FLOATS and type_.format.is_finite(bits or 0):
        return f"{math.copysign(type_.format.decode(bits or 0), bits or 0):.17e}".replace("00000000000000e", "e")
    return print_literal(bits or 0, ScalarType(type_.name.lstrip("su"), type_.kind, type_.width))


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
        arguments = [self._input(datum) for datum in failure.input]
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
        as_integer = ScalarType(f"i{type_.width}", "integer", type_.width)
        self._bits.append(self.out.define("bits", f"arith.bitcast {element} : {type_} to {as_integer}"))
        self._show(f"{subject} has bits ", self._bits[-1], as_integer)
        if not self._is_inexact:
            self.expected.append(f"{subject} has bits {bits}")
        elif len(self._bits) == 2:
            differ = self.out.define("differ", f"arith.cmpi ne, {', '.join(self._bits)} : {as_integer}")
            self._show("the bits differ: ", differ, ScalarType("i1", "integer", 1))
            self.expected.append("the bits differ: 1")

    def _input(self, datum: Datum) -> str:
        out, element = self.out, element_type(datum.type)
        exact, count = TensorType(datum.shape, element), math.prod(datum.shape)
        if not isinstance(datum.type, TensorType):
            return self._scalar(datum.at(0), element)
        if isinstance(datum.type, VectorType):
            exact = datum.type
        if count == 0:
            tensor = out.define("input", f"tensor.empty() : {exact}")
        elif count <= _MAX_LISTED or isinstance(exact, VectorType):
            entries = nested([_constant(datum.at(offset), element) for offset in range(count)], datum.shape)
            tensor = out.define("input", f"arith.constant dense<{entries}> : {exact}")
        else:
            tensor = self._repeated(datum, exact)
        return tensor if exact == datum.type else out.define("input", f"tensor.cast {tensor} : {exact} to {datum.type}")

    def _scalar(self, bits: Scalar, type_: ScalarType) -> str:
        if type_.name.startswith("complex"):
            holder = self.out.define("input", f"arith.constant dense<{_constant(bits, type_)}> : tensor<{type_}>")
            return self.out.define("input", f"tensor.extract {holder}[] : tensor<{type_}>")
        return self.out.define("input", f"arith.constant {_constant(bits, type_)}" + f" : {type_}" * (type_.width > 1))

    def _repeated(self, datum: Datum, exact: TensorType) -> str:
        out, body, element = self.out, self.out.nested(), exact.element
        period = ops.Value(TensorType((len(datum.pattern),), element))
        entries = ", ".join(_constant(bits, element) for bits in datum.pattern)
        pattern = out.define("pattern", f"arith.constant dense<[{entries}]> : {period.type}")
        index, offset = [body.fresh("i") for _ in datum.shape], body.index(0)
        for at, size in zip(index, datum.shape, strict=True):
            offset = body.arith("addi", body.arith("muli", offset, size), at)
        found = body.extract(pattern, period, [body.arith("remui", offset, len(datum.pattern))])
        for overridden, bits in datum.overrides.items():
            is_here = body.arith("cmpi eq,", offset, overridden)
            found = body.define(
                "element", f"arith.select {is_here}, {self._scalar(bits, element)}, {found} : {element}"
            )
        body.lines.append(f"tensor.yield {found} : {element}")
        out.generate(tensor := out.fresh("input"), exact, [], index, body)
        return tensor

    def _show(self, caption: str, name: str, type_: Type) -> None:
        self.say(caption)
        self.out.lines.append(self.printers.call(name, type_))
        self.say("\n")
