"""Writes `test.mlir`, a lit test of the pass that has the fault. Runs in a worker.

Nobody knows yet what the fixed pass will print. So a compiler's test forbids only the ops that are wrong, and lets any
other output through. Where the wrong output is a model's and not the pass's own, the test demands that nothing folds.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from prover.dialects.arith.constants import Constant
from prover.dialects.tensor.builders import Empty
from prover.dialects.tensor.reshapes import Cast
from prover.ir import ops
from prover.ir.source import ReadError
from prover.ir.types import TensorType
from prover.mlir.modules import custom_form
from prover.refinement.results import Verdict
from prover.regressions.finding import Finding
from prover.regressions.lit.escaping import as_input, comment, lit_file, literal, shell_words
from prover.regressions.lit.listing import SSA_NAME, Listing, Statement, listing, without_aliases

# A directive, such as CHECK-NOT, and its pattern.
Check = tuple[str, str]

_LINE_BREAK = "{{[[:space:]]+}}"
_ANY_VALUE = "%{{[^ ,]+}}"
_OUTPUT_SHAPE = re.compile(r"output_shape \[(.*?)\].* into \w+<((?:(?:\d+|\?)x)*)")
_ORDERLY_ERROR = [("CHECK", "error:"), ("CHECK-NOT", "Stack dump")]


def pass_test(finding: Finding, undefined_op: int | None) -> str | None:
    """`undefined_op` is the position in AFTER's own block of the op that is undefined, or that holds it.

    None if no checks can be written that the wrong output fails.
    """
    assert finding.before is not None
    # A program that cannot even be taken apart may crash a verifier, which once fixed will reject it.
    may_be_rejected = finding.verdict is Verdict.CRASHED and finding.function is None
    checks = _ORDERLY_ERROR if may_be_rejected else _checks(finding, undefined_op)
    if not checks:
        return None
    flags = [flag for flag in finding.origin.flags if not flag.lstrip("-").startswith("mlir-print-")]
    # Maps then stand in their ops, where checks can see them.
    flags += ["--mlir-print-local-scope"] * any("affine_" in pattern or "#" in pattern for _, pattern in checks)
    width = max(len(directive) for directive, _ in checks)
    lines = [
        f"// {directive:>{width}}: {'  ' * (directive != 'CHECK-LABEL')}{pattern}" for directive, pattern in checks
    ]
    checker = "> %t 2>&1 || FileCheck %s --input-file %t" if may_be_rejected else "| FileCheck %s"
    tool = "iree-opt" if any(re.search(r"(^-*|[(,])iree-", flag) for flag in flags) else "mlir-opt"
    command = f"{tool} %s {shell_words(flags)} {checker}"
    return lit_file([command], [*comment(_purpose(finding)), "", *lines, as_input(finding.before)])


def _purpose(finding: Finding) -> str:
    if finding.verdict is not Verdict.REFUTED:
        fault = "crash" if finding.verdict is Verdict.CRASHED else "produce invalid IR"
        return f"This must not {fault if finding.origin.compiler else 'be folded'}: {finding.reason}"
    assert finding.counterexample
    inputs = ", ".join(
        f"{argument.name} = {argument.value}"
        if argument.shape is None
        else f"{argument.name} of shape {'x'.join(map(str, argument.shape)) or '()'}"
        for argument in finding.counterexample.arguments
    )
    demand = "The rewrite that is ruled out below is wrong." if finding.origin.compiler else "This must not be folded."
    return f"{demand} {f'With {inputs}' if inputs else 'With it'}, {finding.reason}."


def _checks(finding: Finding, undefined_op: int | None) -> list[Check]:
    before = _listing(finding.before, finding.function)
    if before is None:
        return [] if finding.counterexample else _labels(finding.before or "")
    after = _listing(finding.after, finding.function, as_it_stands=finding.origin.compiler is not None)
    if finding.origin.compiler is None:
        options = _must_not_fold(before)
    elif finding.counterexample and after:
        options = _must_not_print(before, after, finding.counterexample.result or 0, undefined_op)
    else:
        malformed = _other_output_shapes(finding.after or "")
        return [] if finding.counterexample else [_label(before.header), *malformed, ("CHECK", "return")]
    # From the most readable to the most exact.
    for checks in options:
        if _passes(checks, before.text) and not (after and _passes(checks, after.text)):
            break
    return checks


def _other_output_shapes(after: str) -> list[Check]:
    """MLIR 22 prints an `output_shape` that differs from the result type without an error, so a check must see it."""
    return [
        ("CHECK-NOT", _ANY_VALUE.join(map(literal, re.split(r"%[\w#.$-]+", found[0]))))
        for found in _OUTPUT_SHAPE.finditer(after)
        if ["?" if "%" in size else size for size in found[1].split(", ") if size] != found[2].split("x")[:-1]
    ]


def _listing(text: str | None, function: str | None, as_it_stands: bool = False) -> Listing | None:
    if text is not None and function is not None:
        with suppress(ReadError, ops.UnsupportedError):
            is_plain = as_it_stands and not re.search(r'\bloc\(|\.func"\(', text)
            return listing(text if is_plain else custom_form(text, text), function)
    return None


def _label(header: str) -> Check:
    symbol = re.search(r'@("(?:[^"\\]|\\.)*"|[\w.$-]+)', header)
    return "CHECK-LABEL", literal(f"{symbol[0]}(") if symbol else "module"


def _labels(text: str) -> list[Check]:
    """Checks for a program that cannot be read. That the compiler gets through it is the whole test."""
    header = re.search(r"\.func\s+(?:public\s+)?@.*", without_aliases(as_input(text)))
    return [_label(header[0] if header else ""), ("CHECK", "}")]


def _opening(function: Listing, names: Sequence[str]) -> tuple[list[Check], dict[str, str]]:
    """The label, and a variable for each argument, as far as the last one among `names`."""
    arguments = [argument.name for argument in function.function.body.arguments]
    count = max((at + 1 for at, name in enumerate(arguments) if name in names), default=0)
    captures = [("CHECK-SAME", f"%[[ARG{at}:[a-zA-Z0-9_]+]]:") for at in range(count)]
    return [_label(function.header), *captures], {name: f"%[[ARG{at}]]" for at, name in enumerate(arguments[:count])}


def _pattern(text: str, variables: Mapping[str, str]) -> str:
    return SSA_NAME.sub(lambda name: variables.get(name[0], name[0]), literal(text))


def _names(statements: Sequence[Statement]) -> list[str]:
    return [name for statement in statements for line in statement.lines for name in SSA_NAME.findall(line)]


def _is_constant(statement: Statement) -> bool:
    return isinstance(statement.op, Constant)


def _must_not_fold(before: Listing) -> Iterator[list[Check]]:
    """Constants and sizes may move or fold without harm, so the first choices leave them out."""
    body = before.function.body
    live = body.cone(range(len(body.yields))).ops
    computing = [each for each in before.statements if each.op is None or (each.op in live and not _is_constant(each))]

    def handles_tensors(op: ops.Op) -> bool:
        moves = any(isinstance(result.type, TensorType) for result in op.results) and not isinstance(op, Empty)
        return moves or any(result in body.yields for result in op.results)

    on_tensors = [statement for statement in computing if statement.op is None or handles_tensors(statement.op)]
    if len(on_tensors) > 2 or len(on_tensors) == len(computing):
        yield _chain(before, on_tensors, in_full=False)
    yield _chain(before, computing, in_full=False)
    yield _chain(before, computing, in_full=True)
    lines = [literal(line) for statement in before.statements for line in statement.lines]
    yield [_label(before.header), *(("CHECK-NEXT", line) for line in lines)]


def _chain(function: Listing, statements: Sequence[Statement], in_full: bool) -> list[Check]:
    """Each op with all that it prints, or else only with the values that link it to the others."""
    checks, variables = _opening(function, _names(statements))
    for statement in statements:
        call = statement.call
        if in_full:
            pattern = _pattern(call, variables)
        else:
            # The pieces alternate between text and names.
            pieces = re.split(f"({SSA_NAME.pattern})", call)
            pattern, gap = literal(call.split()[0]), pieces[0].removeprefix(call.split()[0])
            for name, text in zip(pieces[1::2], pieces[2::2], strict=True):
                if name in variables:
                    pattern, gap = pattern + (gap if gap in (" ", ", ") else "{{.*}}") + variables[name], text
                else:
                    gap += name + text
        definitions = statement.lines[0].removesuffix(call)
        for name in statement.results:
            variable = re.sub(r"\W", "_", name[1:].upper() if name[1].isalpha() else f"V{name[1:]}")
            definitions = re.sub(rf"{re.escape(name)}\b", f"%[[{variable}:[a-z0-9_]+]]", definitions)
            variables[name] = f"%[[{variable}]]"
        checks.append(("CHECK", definitions + pattern))
        checks += [("CHECK", _pattern(line, variables)) for line in statement.lines[1:] if in_full]
    return checks


def _must_not_print(before: Listing, after: Listing, result: int, undefined_op: int | None) -> Iterator[list[Check]]:
    suspects = _suspects(before, after, result, undefined_op)
    first, last = (after.statements.index(suspect) for suspect in (suspects[0], suspects[-1]))
    for statements in (after.statements[first : last + 1], after.statements[first:], after.statements):
        checks, variables = _opening(after, _names(statements))
        lines = [line for statement in statements for line in statement.lines]
        lines[0] = statements[0].call if len(statements) == 1 else lines[0]
        if len(lines) == 1 and statements[0].op:
            # The op alone is the fault, whatever its other operands are called. A constant's name tells its value.
            variables |= dict.fromkeys(
                (name for each in after.statements if not _is_constant(each) for name in each.results), _ANY_VALUE
            )
        ending = "}" if statements[-1].op is None else "return"
        wrong = _LINE_BREAK.join(_pattern(line, variables) for line in lines)
        yield [*checks, ("CHECK-NOT", wrong), *[("CHECK", ending)] * (ending == "return")]


def _suspects(before: Listing, after: Listing, result: int, undefined_op: int | None) -> list[Statement]:
    """The ops that the failure depends on and that BEFORE does not have, in order. Without any, the `return`."""
    body, old = after.function.body, {(each.call, each.lines[1:]) for each in before.statements}
    culprit = None if undefined_op is None else after.statements[undefined_op]
    needed, suspects = set(() if culprit else body.yields[result : result + 1]), []
    for statement in reversed(after.statements):
        if (op := statement.op) is None or (statement is not culprit and needed.isdisjoint(op.results)):
            continue
        is_new = (statement.call, statement.lines[1:]) not in old
        used = {*op.reads, *(value for block in op.blocks for value in block.used_values)}
        # A new op that is undefined is the fault, given the types and sizes that it is called with.
        needed |= {
            value for value in used if not (statement is culprit and is_new and isinstance(value.type, TensorType))
        }
        # A cast changes no value, and the name of an integer constant tells its value wherever it is used.
        is_mute = isinstance(op, Cast) or (_is_constant(statement) and not statement.results[0].startswith("%cst"))
        if is_new and (statement is culprit or not is_mute):
            suspects.append(statement)
    return suspects[::-1] or [after.statements[-1]]


def _passes(checks: Sequence[Check], text: str) -> bool:
    """What FileCheck would say."""
    variables: dict[str, str] = {}
    at = 0
    for directive, pattern in checks:
        regex = ""
        for number, piece in enumerate(re.split(r"(\{\{.*?\}\}|\[\[\w+(?::\[[^]]*\]\+)?\]\])", pattern)):
            name, defines, matches = piece[2:-2].partition(":")
            if number % 2 == 0:
                regex += re.escape(piece)
            elif piece.startswith("{"):
                regex += piece[2:-2].replace("[[:space:]]", r"\s")
            else:
                regex += f"(?P<{name}>{matches})" if defines else re.escape(variables[name])
        found = re.compile(rf"[^\n]*\n{regex}" if directive == "CHECK-NEXT" else regex).search(text, at)
        if bool(found) == (directive == "CHECK-NOT") or (found and directive == "CHECK-NEXT" and found.start() > at):
            return False
        if found:
            at = found.end()
            variables |= found.groupdict()
    return True
