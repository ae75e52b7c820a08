"""Patterns: a few SSA statements in Python's syntax, such as `collapse = collapse_shape(x); op = cast(collapse)`."""

import ast
import difflib
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from prover.dialects.linalg.structured import GENERIC, Structured
from prover.dialects.registry import all_descriptions, description_of
from prover.folders.dsl.bodies import Body
from prover.folders.dsl.signatures import described, signature_of, value_fields
from prover.ir.description import OptionalOperand, Variadic


class RuleError(Exception):
    """A folder or lemma is not written as the API asks. `location` is the user's file and line, once known."""

    def __init__(self, message: str, location: str | None = None) -> None:
        super().__init__(message, location)
        self.message, self.location = message, location

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" if self.location else self.message


class Form(Enum):
    """The instances of an op that a short name stands for."""

    ANY = auto()
    # A `linalg.generic` with one result, tensor operands, projections as maps and the iterator types that follow.
    SIMPLE = auto()
    # One of those that reduces nothing, and one that also only copies.
    ELEMENTWISE = auto()
    BROADCAST = auto()
    # A `tensor.dim` whose position is a constant in range.
    CONSTANT_POSITION = auto()


SHORT_NAMES = {
    "generic": (GENERIC, Form.SIMPLE),
    "elementwise": (GENERIC, Form.ELEMENTWISE),
    "broadcast": (GENERIC, Form.BROADCAST),
    "dim": ("tensor.dim", Form.CONSTANT_POSITION),
    "constant": ("arith.constant", Form.ANY),
}


@dataclass(frozen=True)
class Operands:
    """The patterns for one field of an op."""

    patterns: tuple["Pattern", ...]
    # `...` lets further operands stand anywhere among them.
    has_others: bool = False


@dataclass(frozen=True, eq=False)
class Pattern:
    """An op, one of several `options`, or with neither any value."""

    op: str = ""
    form: Form = Form.ANY
    name: str = ""
    # A field that is left out may hold anything.
    operands: Mapping[str, Operands] = field(default_factory=dict)
    options: tuple["Pattern", ...] = ()
    body: Body | None = None

    def walk(self) -> Iterator["Pattern"]:
        yield self
        for part in (*self.options, *(part for listed in self.operands.values() for part in listed.patterns)):
            yield from part.walk()

    @property
    def names(self) -> set[str]:
        return {part.name for part in self.walk()} - {""}

    @property
    def roots(self) -> list["Pattern"]:
        return [root for option in self.options for root in option.roots] if self.options else [self]


ANY_VALUE = Pattern()


def parse_pattern(text: str, scope: Mapping[str, object]) -> Pattern:
    """`scope` has the bodies that the pattern names."""
    try:
        statements = ast.parse(textwrap.dedent(text).strip()).body
    except SyntaxError as error:
        if found := re.search(r"\w+\.(?:for|if|while|assert)\b", text):
            raise RuleError(f"a pattern cannot have control flow, such as {found[0]}") from None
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


def named_op(written: str) -> Pattern:
    """A name without a dialect is a short name, or else an op of `tensor`."""
    name, form = SHORT_NAMES.get(written, (written if "." in written else f"tensor.{written}", Form.ANY))
    if description_of(name) is None:
        known = [name for found in all_descriptions() for name in found.names]
        close = difflib.get_close_matches(name, known, n=1)
        advice = f"did you mean `{close[0]}`? " * bool(close)
        raise RuleError(f"`{written}` is not an op that is modelled; {advice}the ops are those of `check`")
    return Pattern(name, form)


def _pattern(node: ast.expr, bound: dict[str, Pattern], scope: Mapping[str, object]) -> Pattern:
    match node:
        case ast.Name(name):
            return bound.setdefault(name, Pattern(name=name))
        case ast.BinOp(ast.Call() | ast.BinOp() as left, ast.BitOr(), ast.Call() as right):
            sides = tuple(_pattern(side, bound, scope) for side in (left, right))
            if sides[0].names != sides[1].names:
                raise RuleError("both sides of `|` in a pattern must bind the same names")
            return Pattern(options=sides)
        case ast.Call(ast.Name() | ast.Attribute() as function, arguments, keywords):
            op = named_op(ast.unparse(function))
            if (signature := signature_of(op.op)) and not signature.results:
                raise RuleError(f"a pattern cannot have a {op.op}: a folder replaces results, and this op has none")
            listed = {
                field: Operands(
                    tuple(_pattern(part, bound, scope) for part in parts if not _is_ellipsis(part)),
                    any(map(_is_ellipsis, parts)),
                )
                for field, parts in _by_field(op, ast.unparse(function), arguments, keywords).items()
            }
            op = replace(op, operands=listed)
            body = next((keyword.value for keyword in keywords if keyword.arg == "body"), None)
            return op if body is None else _with_body(op, ast.unparse(body), scope)
    raise RuleError(f"`{ast.unparse(node)}` is not a name or an op of a pattern")


def _is_ellipsis(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is ...


def _by_field(
    op: Pattern, written: str, arguments: list[ast.expr], keywords: list[ast.keyword]
) -> dict[str, list[ast.expr]]:
    """The arguments are the op's operands in order, less its offsets, sizes and the like. A list takes all the rest."""
    parts, rest, found = value_fields(described(op.op)), list(arguments), dict[str, list[ast.expr]]()
    for name, part in parts.items():
        is_list = isinstance(part, Variadic)
        if rest or (name == "inputs" and op.form is not Form.ANY):
            found[name], rest = (rest, []) if is_list else (rest[:1], rest[1:])
    for keyword in (keyword for keyword in keywords if keyword.arg != "body"):
        name = ("outputs" if "outputs" in parts else "dest") if keyword.arg == "outs" else keyword.arg or ""
        if name not in parts or name in found:
            raise RuleError(f"in a pattern, `{written}` has no `{keyword.arg}=`")
        found[name] = keyword.value.elts if isinstance(keyword.value, ast.List) else [keyword.value]
    single = (found[name] for name, part in parts.items() if name in found and not isinstance(part, Variadic))
    is_unary = op.form in (Form.BROADCAST, Form.CONSTANT_POSITION)
    if (
        rest
        or any(len(given) != 1 or _is_ellipsis(given[0]) for given in single)
        or (is_unary and (len(arguments) != 1 or _is_ellipsis(arguments[0])))
    ):
        fields = (name + " (optional)" * isinstance(part, OptionalOperand) for name, part in parts.items())
        wanted = "one operand" if is_unary else ", ".join(fields) or "no operands"
        raise RuleError(f"in a pattern, `{written}` takes {wanted}")
    return found


def _with_body(op: Pattern, name: str, scope: Mapping[str, object]) -> Pattern:
    if described(op.op).op_class is not Structured or op.form not in (Form.SIMPLE, Form.ELEMENTWISE):
        raise RuleError("in a pattern, only `generic` and `elementwise` have `body=`")
    if not isinstance(body := scope.get(name), Body):
        raise RuleError(f"`{name}` is not a Body that is defined above the folder")
    if op.operands["inputs"].has_others or body._input_count != len(op.operands["inputs"].patterns):
        raise RuleError(f"the body `{name}` takes {body._input_count} inputs")
    return replace(op, body=body)
