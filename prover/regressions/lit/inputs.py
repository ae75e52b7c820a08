"""For `run.mlir`: the ops that build one argument of an input."""

import math

from prover.dialects.arith.literals import nested, print_literal
from prover.interpreter.values import Scalar
from prover.ir import ops
from prover.ir.types import ScalarType, TensorType, VectorType, element_type
from prover.refinement.search.inputs import Datum
from prover.regressions.lit.lines import Lines
from prover.regressions.lit.printers import PRINTED_FLOATS

_MAX_LISTED = 256


def define_input(out: Lines, datum: Datum) -> str:
    element = element_type(datum.type)
    exact, count = TensorType(datum.shape, element), math.prod(datum.shape)
    if not isinstance(datum.type, TensorType):
        return _scalar(out, datum.at(0), element)
    if isinstance(datum.type, VectorType):
        exact = datum.type
    if count == 0:
        tensor = out.define("input", f"tensor.empty() : {exact}")
    elif count <= _MAX_LISTED or isinstance(exact, VectorType):
        entries = nested([_constant(datum.at(offset), element) for offset in range(count)], datum.shape)
        tensor = out.define("input", f"arith.constant dense<{entries}> : {exact}")
    else:
        tensor = _repeated(out, datum, exact)
    return tensor if exact == datum.type else out.define("input", f"tensor.cast {tensor} : {exact} to {datum.type}")


def _scalar(out: Lines, bits: Scalar, type_: ScalarType) -> str:
    if type_.name.startswith("complex"):
        holder = out.define("input", f"arith.constant dense<{_constant(bits, type_)}> : tensor<{type_}>")
        return out.define("input", f"tensor.extract {holder}[] : tensor<{type_}>")
    return out.define("input", f"arith.constant {_constant(bits, type_)}" + f" : {type_}" * (type_.width > 1))


def _repeated(out: Lines, datum: Datum, exact: TensorType) -> str:
    body, element = out.nested(), exact.element
    period = ops.Value(TensorType((len(datum.pattern),), element))
    entries = ", ".join(_constant(bits, element) for bits in datum.pattern)
    pattern = out.define("pattern", f"arith.constant dense<[{entries}]> : {period.type}")
    index, offset = [body.fresh("i") for _ in datum.shape], body.index(0)
    for at, size in zip(index, datum.shape, strict=True):
        offset = body.arith("addi", body.arith("muli", offset, size), at)
    found = body.extract(pattern, period, [body.arith("remui", offset, len(datum.pattern))])
    for overridden, bits in datum.overrides.items():
        is_here = body.arith("cmpi eq,", offset, overridden)
        found = body.define("element", f"arith.select {is_here}, {_scalar(out, bits, element)}, {found} : {element}")
    body.lines.append(f"tensor.yield {found} : {element}")
    out.generate(tensor := out.fresh("input"), exact, [], index, body)
    return tensor


def _constant(bits: Scalar, type_: ScalarType) -> str:
    """In decimal, where that is exact."""
    if type_.name in PRINTED_FLOATS and type_.format.is_finite(bits or 0):
        return f"{math.copysign(type_.format.decode(bits or 0), bits or 0):.17e}".replace("00000000000000e", "e")
    return print_literal(bits or 0, ScalarType(type_.name.lstrip("su"), type_.kind, type_.width))
