"""Patterns: a few SSA statements in Python's syntax, such as `collapse = collapse_shape(x); op = cast(collapse)`."""

import ast
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from prover.folders.dsl.linalg import Body

_ARITY = {
    "collapse_shape": 1,
    "expand_shape": 1,
    "cast": 1,
    "extract_slice": 1,
    "insert_slice": 2,
    "dim": 1,
    "empty": 0,
    "constant": 0,
    "broadcast": 1,
}
LINALG = ("generic", "elementwise", "broadcast")


class RuleError(Exception):
    """A folder or lemma is not written as the API asks. `location` is the user's file and line, once known."""

    def __init__(self, message: str, location: str | None = None) -> None:
        super().__init__(message, location)
        self.message, self.location = message, location

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" if self.location else self.message


@dataclass(frozen=True)
class Pattern:
    """An op over patterns, `either` of several, or any `value`."""

    kind: str
    name: str = ""
    operands: tuple["Pattern", ...] = ()
    # The rest is for linalg ops.
    has_other_inputs: bool = False
    outs: "Pattern | None" = None
    body: Body | None = None

    def walk(self) -> Iterator["Pattern"]:
        yield self
        for part in (*self.operands, *([self.outs] if self.outs else [])):
            yield from part.walk()

    @property
    def names(self) -> set[str]:
        return {part.name for part in self.walk()} - {""}

    @property
    def root_kinds(self) -> list[str]:
        return [kind for part in self.operands for kind in part.root_kinds] if self.kind == "either" else [self.kind]


ANY_VALUE = Pattern("value")


def parse_pattern(text: str, scope: Mapping[str, object]) -> Pattern:
    """`scope` has the bodies that the pattern names."""
    try:
        statements = ast.parse(textwrap.dedent(text).strip()).body
    except SyntaxError as error:
        raise RuleError(f"the pattern does not parse: {error.msg}") from None
    bound: dict[str, Pattern] = {}
    root = ANY_VALUE
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Call() | ast.BinOp() as value):
                root = replace(_pattern(value, bound, scope), name=name)
                if bound.setdefault(name, root) is not root:
                    raise RuleError(f"the pattern uses `{name}` before this statement defines it")
            case _:
                raise RuleError(f"expected `name = op(...)` in the pattern, not `{ast.unparse(statement)}`")
    if root is ANY_VALUE:
        raise RuleError("the pattern is empty")
    if unused := bound.keys() - root.names:
        raise RuleError(f"`{min(unused)}` does not lead to the last op of the pattern, which is the one replaced")
    return root


def _pattern(node: ast.expr, bound: dict[str, Pattern], scope: Mapping[str, object]) -> Pattern:
    match node:
        case ast.Name(name):
            return bound.setdefault(name, Pattern("value", name))
        case ast.BinOp(ast.Call() | ast.BinOp() as left, ast.BitOr(), ast.Call() as right):
            sides = tuple(_pattern(side, bound, scope) for side in (left, right))
            if sides[0].names != sides[1].names:
                raise RuleError("both sides of `|` in a pattern must bind the same names")
            return Pattern("either", operands=sides)
        case ast.Call(ast.Name(kind), arguments, keywords) if kind in (*_ARITY, *LINALG):
            named = [part for part in arguments if not (isinstance(part, ast.Constant) and part.value is ...)]
            op = Pattern(kind, "", tuple(_pattern(part, bound, scope) for part in named), len(named) < len(arguments))
            if kind in _ARITY and (len(named) != _ARITY[kind] or op.has_other_inputs):
                raise RuleError(f"in a pattern, `{kind}` takes {_ARITY[kind]} tensor operands")
            for keyword in keywords:
                op = _with_keyword(op, keyword, bound, scope)
            if any("dim" in part.root_kinds for part in (*op.operands, op.outs or ANY_VALUE)):
                raise RuleError("`dim` gives no tensor, so it can only be the last op of a pattern")
            return op
    known = ", ".join(dict.fromkeys((*_ARITY, *LINALG)))
    raise RuleError(f"`{ast.unparse(node)}` is not a name or an op of a pattern; the ops are {known}")


def _with_keyword(op: Pattern, keyword: ast.keyword, bound: dict[str, Pattern], scope: Mapping[str, object]) -> Pattern:
    if keyword.arg == "outs" and op.kind in LINALG:
        return replace(op, outs=_pattern(keyword.value, bound, scope))
    if keyword.arg != "body" or op.kind not in ("generic", "elementwise"):
        raise RuleError(f"in a pattern, `{op.kind}` has no `{keyword.arg}=`")
    body = scope.get(ast.unparse(keyword.value))
    if not isinstance(body, Body):
        raise RuleError(f"`{ast.unparse(keyword.value)}` is not a Body that is defined above the folder")
    if op.has_other_inputs or len(body._types) - 1 != len(op.operands):
        raise RuleError(f"the body `{ast.unparse(keyword.value)}` takes {len(body._types) - 1} inputs")
    return replace(op, body=body)
