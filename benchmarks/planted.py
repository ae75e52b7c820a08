"""Plants bugs in the proof rules, one at a time, and lists those that no test notices.

A bug drops one side condition: the proof of a lemma always succeeds, or one reason for an early `return None`,
`continue` or `raise` never holds. The tests run once, to learn in which of them each condition makes a difference. Only
those can notice its bug, and they run again in a fork that has it.

usage: python benchmarks/planted.py RULE_FILE... -- PYTEST_ARGUMENT...
"""

import ast
import builtins
import os
import signal
import sys
import time
from collections import Counter, defaultdict
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

# The tests of one bug are tried in pytest's order, until they have together taken this long without it.
_SECONDS_OF_TESTS = 6.0
_SECONDS_TO_HANG = 60
_PROOFS = ("shows", "attempt", "prove", "holds")
_HOOK = "_side_condition"


def _gives_up(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Return):
        return statement.value is None or ast.unparse(statement.value) in ("None", "False")
    return isinstance(statement, ast.Raise | ast.Continue)


class _Planter(ast.NodeTransformer):
    """Passes each side condition of a file through the hook, and adds its description to `sites`."""

    def __init__(self, file: Path, sites: list[str]) -> None:
        self._file, self._sites = file, sites

    def _hooked(self, condition: ast.expr, forced: bool) -> ast.expr:
        self._sites.append(f"{self._file}:{condition.lineno}: `{ast.unparse(condition)}` is always {forced}")
        arguments = [ast.Constant(len(self._sites) - 1), condition, ast.Constant(forced)]
        return ast.copy_location(ast.Call(ast.Name(_HOOK, ast.Load()), arguments, []), condition)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        is_proof = isinstance(node.func, ast.Attribute) and node.func.attr in _PROOFS
        return self._hooked(node, True) if is_proof else node

    def visit_If(self, node: ast.If) -> ast.stmt:
        self.generic_visit(node)
        if len(node.body) == 1 and _gives_up(node.body[0]):
            test = node.test
            reasons = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or) else [test]
            hooked = [one if _HOOK in ast.unparse(one) else self._hooked(one, False) for one in reasons]
            node.test = ast.BoolOp(ast.Or(), hooked) if len(hooked) > 1 else hooked[0]
        return node


class _Trials:
    """A plugin of pytest."""

    def __init__(self, sites: list[str]) -> None:
        self._sites, self._met, self._planted = sites, set[int](), -1

    def side_condition(self, site: int, value: Any, forced: bool) -> Any:
        if bool(value) != forced:
            self._met.add(site)
        return forced if site == self._planted else value

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        tests = defaultdict[int, list[tuple[float, pytest.Item]]](list)
        for item in session.items:
            self._met, started = set(), time.process_time()
            if _passes(item):
                for site in self._met:
                    tests[site].append((time.process_time() - started, item))
        fates = Counter[str]()
        for site, description in enumerate(self._sites):
            fates[fate := self._fate(site, tests[site])] += 1
            print(f"{fate}: {description}", flush=True)
        print(f"of {fates.total()} bugs: {dict(fates)}")
        return True

    def _fate(self, site: int, tests: list[tuple[float, pytest.Item]]) -> str:
        if not tests:
            return "never met"
        if child := os.fork():
            return "noticed" if os.waitpid(child, 0)[1] else "survives"
        self._planted, spent = site, 0.0
        signal.alarm(_SECONDS_TO_HANG)
        for seconds, item in tests:
            if not _passes(item):
                os._exit(1)
            if (spent := spent + seconds) > _SECONDS_OF_TESTS:
                break
        os._exit(0)


def _passes(item: pytest.Item) -> bool:
    return not any(report.failed for report in runtestprotocol(item, log=False))


def main(files: list[Path], arguments: list[str]) -> int:
    sites, planted, plain = list[str](), dict[Path, CodeType](), SourceFileLoader.get_code
    for file in files:
        tree = ast.fix_missing_locations(_Planter(file, sites).visit(ast.parse(file.read_text())))
        planted[file.resolve()] = compile(tree, file, "exec")

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        return planted.get(Path(self.path).resolve()) or plain(self, fullname)

    setattr(SourceFileLoader, "get_code", get_code)  # noqa: B010
    setattr(builtins, _HOOK, (trials := _Trials(sites)).side_condition)
    # To rewrite assertions, pytest would load the prover's modules by itself.
    return pytest.main(["-q", "-s", "--assert=plain", "--tb=no", "-p", "no:cacheprovider", *arguments], [trials])


if __name__ == "__main__":
    split = sys.argv.index("--")
    sys.exit(main(list(map(Path, sys.argv[1:split])), sys.argv[split + 1 :]))
