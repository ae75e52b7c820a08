"""Loops written as Python and turned into MLIR, and a check in which only the proof rules have a say."""

import ast
import re
from contextlib import ExitStack
from unittest.mock import patch

from prover.refinement.cuts import differences, sample_runs
from prover.refinement.loops.boundary_runs import BoundaryRuns
from prover.refinement.prove.proof import Prover
from prover.refinement.search.comparison import Replayer
from prover.refinement.search.counterexamples import Search
from tests.support import check_one

ARGUMENTS = {
    **dict.fromkeys("xy", "tensor<?xi32>"),
    **dict.fromkeys("zw", "i32"),
    **dict.fromkeys("nmp", "index"),
    **dict.fromkeys("uv", "tensor<?xf32>"),
    **dict.fromkeys("abc", "f32"),
}
_OPERATORS = {ast.Add: "addi", ast.Sub: "subi", ast.Mult: "muli", ast.BitXor: "xori", ast.BitAnd: "andi"}
_OPERATORS |= {ast.BitOr: "ori", ast.FloorDiv: "floordivsi", ast.Mod: "remsi"}
_PREDICATES = {ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "slt", ast.LtE: "sle", ast.Gt: "sgt", ast.GtE: "sge"}
_CASTS = {"index": "index_cast", "i32": "index_cast", "bits": "bitcast"}


def without_runs(before, after, is_thorough=False, **options):
    """`check` runs a few inputs first, and those would hide a rule that is wrong. By default it tries briefly."""
    searches = ("counterexample", "counterexample_at_small_sizes", "counterexample_at_extremes")
    silenced = [(Replayer, "failure"), (differences, "failure"), *((Search, name) for name in searches)]
    silenced += [
        (sample_runs.SampleRuns, "search"),
        (sample_runs.SampleRuns, "search_if_apart"),
        *[(Prover, "_prove_exactly")] * (not is_thorough),
    ]
    start = Prover.__init__

    def briefly(self, solver, thorough):
        start(self, solver, thorough=thorough and is_thorough)
        self._queries_left, self._cases_left = 8, 8

    with ExitStack() as stack:
        for owner, name in silenced:
            stack.enter_context(patch.object(owner, name, lambda *_, **__: None))
        stack.enter_context(patch.object(BoundaryRuns, "failure", None))
        stack.enter_context(patch.object(Search, "counterexample_by_chance", None))
        stack.enter_context(patch.object(Search, "before_is_defined_somewhere", lambda _: True))
        stack.enter_context(patch.object(Prover, "__init__", briefly))
        return check_one(before, after, **options)


def sketch(text, flags="none"):
    """`sketch("for i in range(n): z += x[i]\\nreturn z")`. It has the `ARGUMENTS`, and its float ops have the flags.

    A call other than `len`, `zeros` and the casts is the `arith` op of that name; `nsw(a + b)` adds that flag.
    """
    *statements, last = ast.parse(text).body
    writer = _Writer(flags)
    scope = {name: (f"%{name}", type_) for name, type_ in ARGUMENTS.items()}
    writer.block(statements, scope)
    result, type_ = writer.value(last.value, scope)
    signature = ", ".join(f"%{name}: {type_}" for name, type_ in ARGUMENTS.items())
    return "\n".join([f"func.func @f({signature}) -> {type_} {{", *writer.lines, f"return {result} : {type_}", "}"])


def _element(type_):
    return re.sub(r"tensor<\?x|>", "", type_)


def _assigned(statement, scope):
    nodes = (node for node in ast.walk(statement) if isinstance(getattr(node, "ctx", None), ast.Store))
    targets = (node.value if isinstance(node, ast.Subscript) else node for node in nodes)
    names = (target.id for target in targets if isinstance(target, ast.Name))
    return [name for name in dict.fromkeys(names) if name in scope]


class _Writer:
    def __init__(self, flags):
        self.lines, self._flags = [], flags

    def _emit(self, text, type_):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}", type_

    def block(self, statements, scope):
        for node in statements:
            if isinstance(node, ast.For | ast.If):
                self._region(node, scope)
            elif isinstance(node, ast.Assert):
                self.lines.append(f'cf.assert {self.value(node.test, scope)[0]}, ""')
            elif isinstance(node, ast.AugAssign):
                self._assign(node.target, ast.BinOp(node.target, node.op, node.value), scope)
            elif isinstance(node.targets[0], ast.Tuple):
                values = [self.value(part, scope) for part in node.value.elts]
                scope.update(zip((name.id for name in node.targets[0].elts), values, strict=True))
            else:
                self._assign(node.targets[0], node.value, scope)

    def _assign(self, target, node, scope):
        if isinstance(target, ast.Name):
            scope[target.id] = self.value(node, scope, scope.get(target.id, ("", "index"))[1])
            return
        dest, type_ = scope[target.value.id]
        value, at = self.value(node, scope, _element(type_))[0], self.value(target.slice, scope)[0]
        scope[target.value.id] = self._emit(f"tensor.insert {value} into {dest}[{at}] : {type_}", type_)

    def _region(self, node, scope):
        names, inner = _assigned(node, scope), dict(scope)
        types = ", ".join(scope[name][1] for name in names)
        if isinstance(node, ast.For):
            given = node.iter.args
            bounds = [ast.Constant(0)] * (len(given) == 1) + given + [ast.Constant(1)] * (len(given) < 3)
            lower, upper, step = (self.value(bound, scope)[0] for bound in bounds)
            tag = f"%r{len(self.lines)}"
            inner |= {name: (f"{tag}{name}", scope[name][1]) for name in names} | {node.target.id: (f"{tag}_", "index")}
            carried = ", ".join(f"{inner[name][0]} = {scope[name][0]}" for name in names)
            head, arms = f"scf.for {tag}_ = {lower} to {upper} step {step} iter_args({carried})", [node.body]
        else:
            head, arms = f"scf.if {self.value(node.test, scope)[0]}", [node.body, node.orelse]
            tag = f"%r{len(self.lines)}"
        self.lines.append(f"{tag}:{len(names)} = {head} -> ({types})")
        for number, arm in enumerate(arms):
            self.lines.append("else {" if number else "{")
            self.block(arm, own := dict(inner))
            self.lines.append(f"scf.yield {', '.join(own[name][0] for name in names)} : {types} }}")
        scope.update({name: (f"{tag}#{at}", scope[name][1]) for at, name in enumerate(names)})

    def _alike(self, nodes, scope, wanted):
        """A literal takes the type of the other operand."""
        values = {node: self.value(node, scope, wanted) for node in nodes if not isinstance(node, ast.Constant)}
        type_ = next((type_ for _, type_ in values.values()), wanted)
        return ", ".join((values.get(node) or self.value(node, scope, type_))[0] for node in nodes), type_

    def _arithmetic(self, kind, nodes, scope, wanted, flag=""):
        operands, type_ = self._alike(nodes, scope, wanted)
        if _element(type_) == "f32":
            kind, flag = kind.removesuffix("i").removesuffix("f") + "f", f"fastmath<{self._flags}>"
        return self._emit(f"arith.{kind} {operands} {flag} : {type_}", type_)

    def value(self, node, scope, wanted="index"):
        match node:
            case ast.Name(name):
                return scope[name]
            case ast.Constant(number):
                type_ = "f32" if isinstance(number, float) else wanted
                return self._emit(f"arith.constant {number:{'e' if type_ == 'f32' else 'd'}} : {type_}", type_)
            case ast.BinOp(left, operator, right):
                return self._arithmetic(_OPERATORS[type(operator)], [left, right], scope, wanted)
            case ast.Compare(left, [relation], [right]):
                (operands, type_), predicate = self._alike([left, right], scope, "index"), _PREDICATES[type(relation)]
                kind = f"cmpf u{predicate[-2:]}" if _element(type_) == "f32" else f"cmpi {predicate}"
                return self._emit(f"arith.{kind}, {operands} : {type_}", type_.replace(_element(type_), "i1"))
            case ast.IfExp(test, then, otherwise):
                (operands, type_), condition = self._alike([then, otherwise], scope, wanted), self.value(test, scope)
                return self._emit(f"arith.select {condition[0]}, {operands} : {condition[1]}, {type_}", type_)
            case ast.Subscript(source, ast.Slice(None, size)):
                (tensor, type_), size = self.value(source, scope), self.value(size, scope)[0]
                return self._emit(f"tensor.extract_slice {tensor}[0] [{size}] [1] : {type_} to {type_}", type_)
            case ast.Subscript(source, at):
                (tensor, type_), at = self.value(source, scope), self.value(at, scope)[0]
                return self._emit(f"tensor.extract {tensor}[{at}] : {type_}", _element(type_))
        return self._call(node.func.id, node.args, scope, wanted)

    def _call(self, name, arguments, scope, wanted):
        first = arguments[0]
        if name == "nsw":
            return self._arithmetic(
                _OPERATORS[type(first.op)], [first.left, first.right], scope, wanted, "overflow<nsw>"
            )
        if len(arguments) > 1:
            return self._arithmetic(name, arguments, scope, wanted)
        value, type_ = self.value(first, scope)
        if name == "len":
            return self._emit(f"tensor.dim {value}, {self.value(ast.Constant(0), scope)[0]} : {type_}", "index")
        if name == "zeros":
            zero = self.value(ast.Constant(0), scope, "i32")[0]
            return self._emit(f"tensor.splat {zero}[{value}] : tensor<?xi32>", "tensor<?xi32>")
        target = "i32" if name == "bits" else name
        return self._emit(f"arith.{_CASTS[name]} {value} : {type_} to {target}", target)
