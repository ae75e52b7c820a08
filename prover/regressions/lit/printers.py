"""The MLIR functions with which `run.mlir` prints values."""

import re
from collections.abc import Sequence

from prover.ir import ops
from prover.ir.types import INDEX, ScalarType, TensorType, Type, element_type, scalar_type, to_signed
from prover.regressions.lit.lines import Lines

PRINTED_FLOATS = ("f16", "bf16", "f32", "f64")
_MAX_PRINTED = 256


class Printers:
    def __init__(self) -> None:
        self.functions: dict[Type, str] = {}

    def call(self, name: str, type_: Type) -> str:
        symbol = "@print_" + re.sub(r"\W+", "_", str(type_).replace("?", "D")).strip("_")
        if type_ not in self.functions:
            self.functions[type_] = ""
            out = Lines()
            if isinstance(type_, TensorType):
                self._tensor_printer(type_, out)
            else:
                self._scalar_printer(element_type(type_), out)
            self.functions[type_] = out.as_function(f"private {symbol}(%x: {type_})", "return")
        return f"func.call {symbol}({name}) : ({type_}) -> ()"

    def _tensor_printer(self, type_: TensorType, out: Lines) -> None:
        """The shape, and the first elements. The runner's own printer shows an element even of an empty tensor."""
        value, count = ops.Value(type_), out.index(1)
        sizes = [out.index(out.dim("%x", value, dim)) for dim in range(len(type_.shape))]
        for dim, size in enumerate(sizes):
            out.lines += [*['vector.print str "x"'] * bool(dim), self.call(size, INDEX)]
            count = out.arith("muli", count, size)
        out.lines.append(f'vector.print str "{"()" * (not sizes)}\\n  elements:"')
        body, index = out.nested(), list[str]()
        rest = offset = out.fresh("offset")
        for size in reversed(sizes):
            index.insert(0, body.arith("remui", rest, size))
            rest = body.arith("divui", rest, size)
        body.lines += ['vector.print str " "', self.call(body.extract("%x", value, index), type_.element)]
        stop = out.arith("minui", count, _MAX_PRINTED)
        out.region(f"scf.for {offset} = {out.index(0)} to {stop} step {out.index(1)} {{", body)

    def _scalar_printer(self, type_: ScalarType, out: Lines) -> None:
        name, word = "%x", scalar_type("i64")
        if type_.name.startswith("complex"):
            part = _part(type_)
            real, imaginary = (out.define(half, f"complex.{half} %x : {type_}") for half in ("re", "im"))
            out.lines += [self.call(real, part), 'vector.print str ","', self.call(imaginary, part)]
            return
        if type_.kind == "index":
            name, type_ = out.define("signed", "arith.index_cast %x : index to i64"), word
        elif type_.kind != "integer" and type_.name not in PRINTED_FLOATS:
            name = out.define("bits", f"arith.bitcast %x : {type_} to i{type_.width}")
            type_ = scalar_type(f"i{type_.width}")
        if type_.width <= word.width:
            out.lines.append(f"vector.print {name} : {type_} punctuation <no_punctuation>")
            return
        for shift in _words(type_):
            amount = out.define("shift", f"arith.constant {shift} : {type_}")
            shifted = out.define("shifted", f"arith.shrsi {name}, {amount} : {type_}")
            out.lines.append(self.call(out.define("word", f"arith.trunci {shifted} : {type_} to i64"), word))
            out.lines += ['vector.print str ":"'] * bool(shift)


def _part(complex_: ScalarType) -> ScalarType:
    name = complex_.name.removeprefix("complex<").removesuffix(">")
    return ScalarType(name, "float" if name in PRINTED_FLOATS else "integer", complex_.width // 2)


def _words(type_: ScalarType) -> Sequence[int]:
    """The runner prints at most 64 bits at a time. These are the shifts, the highest first."""
    return range(0, type_.width, 64)[::-1]


def as_printed(bits: int, type_: ScalarType) -> str:
    if type_.name.startswith("complex"):
        part = _part(type_)
        return ",".join(as_printed(to_signed(bits >> shift, part.width), part) for shift in (0, part.width))
    if type_.name in PRINTED_FLOATS:
        return f"{float(type_.format.decode(bits)):g}" if type_.format.is_finite(bits) else "nan"
    return ":".join(str(to_signed(bits >> shift, 64) if type_.width > 1 else -bits) for shift in _words(type_))
