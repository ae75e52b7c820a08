"""For `run.mlir`: each side as a function that `mlir-runner` can call, and the passes that lower it."""

import math
import re
from dataclasses import replace

from prover.dialects.arith import kinds as arith_kinds
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.memref.observations import Threaded
from prover.dialects.vector.gathers import Indexed, Scatter
from prover.dialects.vector.shapes import vector_shape
from prover.dialects.vector.transfers import Transfer, why_not_adjacent
from prover.ir import modules, ops
from prover.ir.graph import lowerable, rewritten
from prover.ir.source import Chunk
from prover.ir.types import ScalarType, VectorType, element_type, scalar_type
from prover.mlir.lifting import Module
from prover.mlir.modules import custom_form, read_module
from prover.mlir.reader import read_functions
from prover.refinement.linking.pairs import linked
from prover.refinement.memref.passing import Passed, as_passed
from prover.refinement.search.inputs import Input
from prover.regressions.lit.escaping import as_input
from prover.regressions.lit.lines import Lines
from prover.regressions.lit.memory_wrapper import (
    NoLayoutError,
    Wrapper,
    own_symbol,
    with_memory_passes,
    with_plain_conversions,
    with_settable_contents,
)
from prover.regressions.lit.printers import Printers
from prover.regressions.lit.runner_workarounds import runnable
from prover.regressions.lit.vector_lowering import with_vector_passes

_MAX_LANES = 1 << 14
_SYMBOL = re.compile(r'@("[^"]*"|[\w.$-]+)')
# The runner wraps each function that is not internal, and LLVM can crash on the wrapper for such an argument.
_TAKES_ONE_BIT_ROWS = re.compile(r"^(func\.func (?!.* attributes ).*x1xi1>.*) \{$", re.MULTILINE)
_LOWERING = [
    "--one-shot-bufferize=bufferize-function-boundaries --convert-linalg-to-loops --memref-expand",
    "--expand-strided-metadata --lower-affine",
    "--convert-scf-to-cf --convert-to-llvm --reconcile-unrealized-casts",
]


class NotRunnableError(Exception):
    pass


class Sides:
    def __init__(
        self, texts: tuple[str, str], function: str, before: ops.Function, after: ops.Function, is_input: bool
    ) -> None:
        """`before` and `after` are what the prover judged, of the `function` in `texts`."""
        old, new = (read_functions(Chunk("", text))[function] for text in texts)
        alone = linked(old, new, is_input=is_input)
        self.judged = {"before": _without_handles(before), "after": _without_handles(after)}
        self._function = function
        self._sources = {"before": (texts[0], alone.before), "after": (texts[1], alone.after)}

    def as_taken(self, input_: Input) -> Input:
        """With the types that the runnable functions take."""
        arguments = zip(input_, self.judged["before"].body.arguments, strict=True)
        return tuple(replace(datum, type=argument.type) for datum, argument in arguments)

    def text(self, side: str, input_: Input) -> str:
        """`@before` or `@after`, and what it uses. The input decides how its memrefs are laid out."""
        source, function = self._sources[side]
        program = _with_body(source, self._function, _without_handles(function).body)
        passed = as_passed(self.judged["before"], self.judged["after"], input_)
        try:
            return _side(program, side, self.judged[side], passed, input_)
        except NoLayoutError as error:
            raise NotRunnableError(f"a buffer of type {error} cannot be laid out") from None


def whole_program(functions: list[str], main: Lines, printers: Printers) -> str:
    program = "\n\n".join([*functions, main.as_function("@main()", "return"), *printers.functions.values()])
    program = _TAKES_ONE_BIT_ROWS.sub(r"\1 attributes {llvm.linkage = #llvm.linkage<internal>} {", program)
    # LLVM has no signedness, and MLIR has no constants of such types.
    return re.sub(r"(?<![\w%@])((?:[\d?]+x)*)[su](i\d+)\b", r"\1\2", program)


def lowering(program: str) -> list[str]:
    """The flags of `mlir-opt`, as three lines of a shell command."""
    math_passes = " --convert-math-to-funcs --math-expand-ops=ops=rsqrt --convert-math-to-libm" * calls_libm(program)
    first, second, third = with_memory_passes(with_vector_passes(_LOWERING, program), program)
    return [first, second + math_passes, third]


def calls_libm(program: str) -> bool:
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
        if isinstance(op, Scatter) and why_not_adjacent(op, op.base):
            raise NotRunnableError(f"MLIR does not lower a {op.name} on {op.base.type}")
