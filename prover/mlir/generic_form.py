"""Reads the generic form that MLIR's printer writes: one op, block label or end of a region on each line."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, TypeVar, cast

from prover.ir import syntax
from prover.ir.ops import Attributes, Block, Op, Opaque, Operands, Value
from prover.ir.types import Type, parse_type

_HEAD = re.compile(rf"(?:(%[^ :]+)(?::\d+)? = )?({syntax.STRING})\(([^)]*)\)(\[[^]]*\])?")
_PLAIN_LOCATION = re.compile(r'loc\("-":\d+:\d+\)')
_LABEL = re.compile(r"\s*\^.*:(  //.*)?", re.DOTALL)
_YIELDS = (".yield", ".return")
_LONGEST_CACHED = 2000
_T = TypeVar("_T")


@dataclass
class _OpenBlock:
    arguments: Operands = ()
    ops: list[Op] = field(default_factory=list)

    def closed(self) -> Block:
        last = self.ops[-1] if self.ops else None
        if isinstance(last, Opaque) and last.name.endswith(_YIELDS) and not (last.results or last.regions):
            return Block(self.arguments, tuple(self.ops[:-1]), last.operands, replace(last, operands=()))
        return Block(self.arguments, tuple(self.ops), ())


@dataclass
class _OpenOp:
    head: re.Match[str]
    properties: Attributes
    implied: Attributes
    regions: list[list[_OpenBlock]] = field(default_factory=list)


class GenericFormReader:
    """Makes opaque ops. A subclass says what they become."""

    def __init__(self) -> None:
        self._values: dict[str, Value] = {}

    def implied(self, name: str) -> Attributes:
        """Called for each op in the order of the text."""
        return {}

    def place(self, location: str) -> str:
        return location

    def argument_name(self, location: str, number: int, depth: int) -> str:
        return ""

    def is_folded(self, name: str) -> bool:
        return False

    def finished(self, form: Opaque, depth: int) -> Op:
        return form

    def read(self, text: str) -> Op:
        """One op, printed with its locations and without aliases."""
        stack: list[_OpenOp] = []
        for line in _lines(text):
            if line.startswith("^"):
                stack[-1].regions[-1].append(_OpenBlock(self._arguments(line, len(stack))))
                continue
            if line == "}, {":
                stack[-1].regions.append([])
                continue
            if line.startswith("})"):
                opened, tail = stack.pop(), line[2:]
            else:
                head = _HEAD.match(line)
                assert head, line[:200]
                rest, location = (line[head.end() :], "") if line.endswith("({") else _located(line[head.end() :])
                properties, tail = _cached(_properties, rest)
                opened = _OpenOp(head, properties, self.implied(head[2][1:-1]))
                if tail == " ({":
                    opened.regions.append([])
                    stack.append(opened)
                    continue
            tail, location = _located(tail) if opened.regions else (tail, location)
            op = self.finished(self._closed(opened, tail, location), len(stack))
            if not stack:
                return op
            region = stack[-1].regions[-1]
            if not region:
                region.append(_OpenBlock())
            region[-1].ops.append(op)
        raise AssertionError("the text ends within an op")

    def _value(self, name: str, type_: Type, own_name: str = "", is_constant: bool = False) -> Value:
        """Names are unique in generic form. A value may be used before it is defined, as in a loop of branches."""
        if name not in self._values:
            self._values[name] = Value(type_, own_name, is_constant)
        return self._values[name]

    def _arguments(self, line: str, depth: int) -> Operands:
        label = re.match(r"\^\w+", line)
        assert label
        if line[label.end()] != "(":
            return ()
        arguments = []
        for number, entry in enumerate(syntax.entries(line[label.end() : syntax.end_of_bracket(line, label.end())])):
            declaration, location = _located(entry)
            name, _, type_ = declaration.partition(": ")
            arguments.append(self._value(name, parse_type(type_), self.argument_name(location, number, depth)))
        return tuple(arguments)

    def _closed(self, opened: _OpenOp, tail: str, location: str) -> Opaque:
        result, name, used, successors = opened.head.groups("")
        attributes, operand_types, result_types = _cached(_signature, tail)
        operands = tuple(map(self._value, used.split(", "), operand_types))
        is_constant = self.is_folded(name[1:-1]) and all(operand.is_constant for operand in operands)
        names = [result] if len(result_types) == 1 else [f"{result}#{at}" for at in range(len(result_types))]
        results = tuple(self._value(*named, "", is_constant) for named in zip(names, result_types, strict=True))
        regions = tuple(tuple(block.closed() for block in region) for region in opened.regions)
        written: dict[str, Any] = {"properties": opened.properties, "attributes": attributes}
        return Opaque(
            name[1:-1], self.place(location), results, operands, regions, successors, opened.implied, **written
        )


def _lines(text: str) -> Iterator[str]:
    """An attribute of an unknown dialect keeps its line breaks."""
    pending = ""
    for line in text.split("\n"):
        pending += line
        if pending.endswith(("({", "}, {")) or _ends_an_op_or_a_label(pending):
            yield pending.lstrip()
            pending = ""
        else:
            pending += "\n"


def _ends_an_op_or_a_label(line: str) -> bool:
    return (line.endswith(")") and " loc(" in line) or bool(_LABEL.fullmatch(line))


def _located(text: str) -> tuple[str, str]:
    """The text without the location that ends it, and that location."""
    start = text.rfind(" loc(")
    if not _PLAIN_LOCATION.fullmatch(text, start + 1):
        starts = (found.start() for found in re.finditer(rf"{syntax.STRING}| loc\(", text) if found[0][0] == " ")
        start = next(at for at in starts if syntax.end_of_bracket(text, at + 4) == len(text))
    return text[:start], text[start + 1 :]


def _cached(parse: Callable[[str], _T], text: str) -> _T:
    """Most ops repeat another's attributes and types. A weight is not worth keeping."""
    return parse(text) if len(text) > _LONGEST_CACHED else cast(_T, _remembered(parse, text))


@lru_cache(maxsize=8192)
def _remembered(parse: Callable[[str], object], text: str) -> object:
    return parse(text)


def _properties(text: str) -> tuple[Attributes, str]:
    """The properties that the text starts with, if any, and the text after them."""
    if not text.startswith(" <"):
        return {}, text
    end = syntax.end_of_bracket(text, 1)
    inner = text[2 : end - 1]
    return syntax.dictionary(inner) if inner.startswith("{") else {"": inner}, text[end:]


def _signature(text: str) -> tuple[Attributes, list[Type], list[Type]]:
    """Reads ` {attributes} : (operand types) -> result types`."""
    end = syntax.end_of_bracket(text, 1) if text.startswith(" {") else 0
    operands_end = syntax.end_of_bracket(text, end + len(" : "))
    results = text[operands_end + len(" -> ") :]
    return (
        syntax.dictionary(text[1:end]) if end else {},
        list(map(parse_type, syntax.entries(text[end + len(" : ") : operands_end]))),
        list(map(parse_type, syntax.entries(results) if results.startswith("(") else [results])),
    )
