"""Prints our IR as MLIR text, in generic form."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from prover.ir.description import generic_form
from prover.ir.ops import Attributes, Block, Function, Op, Opaque, Operands, Value


def print_function(function: Function, name: str = "f") -> str:
    printer, body = Printer(), replace(function.body, terminator=Opaque("func.return", "", ()))
    header = f"func.func @{name}({printer.declare(body.arguments)}) -> ({_types(body.yields)}) {{"
    return "\n".join([header, *printer.body(body, "  "), "}", ""])


def print_op(op: Op) -> str:
    """An op that uses no value from outside, such as a module."""
    return "\n".join([*Printer().op(op, ""), ""])


class Printer:
    def __init__(self) -> None:
        self._names: dict[Value, str] = {}

    def _list(self, values: Iterable[Value]) -> str:
        return ", ".join(self._names.setdefault(value, f"%v{len(self._names)}") for value in values)

    def declare(self, arguments: Operands) -> str:
        return ", ".join(f"{self._list([argument])}: {argument.type}" for argument in arguments)

    def body(self, block: Block, indent: str) -> Iterator[str]:
        for op in block.ops:
            yield from self.op(op, indent)
        if block.terminator:
            yield from self.op(replace(block.terminator, operands=block.yields), indent)

    def op(self, op: Op, indent: str) -> Iterator[str]:
        form = generic_form(op)
        line = f"{self._list(op.results)} = " * bool(op.results) + f'"{op.name}"({self._list(form.operands)})'
        line += form.successors
        if form.properties:
            # The properties of an unregistered op may be any one attribute, which has no name.
            line += f" <{form.properties.get('') or _dictionary(form.properties)}>"
        for number, region in enumerate(form.regions):
            yield indent + line + (", {" if number else " ({")
            for label, block in enumerate(region):
                if label or block.arguments or not (block.ops or block.terminator):
                    yield f"{indent}^bb{label}({self.declare(block.arguments)}):"
                yield from self.body(block, indent + "  ")
            line = "}"
        line += ")" * bool(form.regions) + f" {_dictionary(form.attributes)}" * bool(form.attributes)
        yield f"{indent}{line} : ({_types(form.operands)}) -> ({_types(op.results)})"


def _types(values: Iterable[Value]) -> str:
    return ", ".join(str(value.type) for value in values)


def _dictionary(attributes: Attributes) -> str:
    entries = (name if text == "unit" else f"{name} = {text}" for name, text in sorted(attributes.items()))
    return f"{{{', '.join(entries)}}}"
