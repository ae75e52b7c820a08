"""A printed function, line by line, with the op that each line belongs to. Runs in a worker."""

import re
from dataclasses import dataclass

from prover.ir import modules, ops
from prover.mlir.modules import read_module

SSA_NAME = re.compile(r"%[\w.$-]+")
_ALIAS = re.compile(r"^([#!][\w$]+) = (.*)\n", re.MULTILINE)


@dataclass(frozen=True)
class Statement:
    """An op of the function's own block, with its regions. The `return` has no op."""

    op: ops.Op | None
    lines: tuple[str, ...]

    @property
    def results(self) -> list[str]:
        return SSA_NAME.findall(self.lines[0].partition(" = ")[0]) if self.op and self.op.results else []

    @property
    def call(self) -> str:
        """The first line, from the op's name on."""
        return self.lines[0].partition(" = ")[2] if self.results else self.lines[0]


@dataclass(frozen=True)
class Listing:
    function: ops.Function
    header: str
    statements: tuple[Statement, ...]

    @property
    def text(self) -> str:
        return "\n".join([self.header, *(line for statement in self.statements for line in statement.lines)])


def without_aliases(text: str) -> str:
    """As `--mlir-print-local-scope` prints it."""
    while found := _ALIAS.search(text):
        use = re.compile(re.escape(found[1]) + r"(?![\w$.])")
        text = use.sub(found[2].replace("\\", r"\\"), text[: found.start()] + text[found.end() :])
    return text


def line_of(location: str) -> int:
    return int(location.split(":")[-2]) - 1


def listing(text: str, function: str) -> Listing | None:
    """`text` is in custom form and without locations, as MLIR prints it. None unless the function has one block."""
    text = without_aliases(text)
    found = modules.functions(read_module(text).op).get(function)
    if found is None or not modules.has_one_block(found):
        return None
    lines, body = [line.strip() for line in text.split("\n")], found.blocks[0]
    header, starts = line_of(found.location), [line_of(op.location) for op in body.ops]
    end = next(at for at in range(max(starts, default=header), len(lines)) if re.match(r"(\w+\.)?return\b", lines[at]))
    bounds = zip([*body.ops, None], [*starts, end], [*starts, end, end + 1][1:], strict=True)
    statements = tuple(Statement(op, tuple(lines[start:stop])) for op, start, stop in bounds)
    return Listing(ops.Function(function, found.location, body), lines[header], statements)
